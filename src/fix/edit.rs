//! Edits to JavaScript, Python and JSON literals, which may themselves be embedded in a string.
//!
//! Each function inspects the source text and returns `None` for unsupported syntax, such as a
//! computed key, a keyword argument or a concatenated string.

use std::ops::Range;

use super::quoting::{
    get_literal_quote, get_source_text, is_at_line_end, is_preceded_by, select_quote,
};
use crate::model::finding::Edit;
use crate::model::{Json, Member};
use crate::source::{Excerpt, Location};

/// Renames `member` to `key`, which must be an identifier unless the old key is quoted.
pub fn rename_key(member: &Member, key: &str) -> Option<Edit> {
    let location = &member.key_location;
    let old_text = get_source_text(location)?;
    let following_text = location.excerpt.text[location.excerpt.highlight.end..].trim_start();
    let is_unquoted = old_text == member.key && is_identifier(key);
    match following_text.chars().next() {
        Some(':') if is_unquoted => Some(create_edit(location, 0..old_text.len(), key)),
        Some(':') => replace_quoted(location, &member.key, key),
        // `{ name }` is shorthand for `{ name: name }`.
        Some(',' | '}') | None
            if is_unquoted && is_preceded_by(location, &['{', ',']) != Some(false) =>
        {
            Some(create_edit(location, 0..0, format!("{key}: ")))
        }
        _ => None,
    }
}

/// Replaces the content of a string literal with `value`, which must need no escaping.
pub fn replace_string(string: &Json, value: &str) -> Option<Edit> {
    replace_quoted(&string.location, string.as_str()?, value)
}

/// Wraps a string literal in an array. Returns `None` if it contains several delimited items.
pub fn wrap_in_list(string: &Json) -> Option<Edit> {
    let (location, old_text) = (&string.location, get_source_text(&string.location)?);
    let is_single_item =
        get_literal_quote(location).is_some() && !old_text.contains([' ', ',', ';']);
    (is_single_item && is_member_value(location))
        .then(|| create_edit(location, 0..old_text.len(), format!("[{old_text}]")))
}

/// Replaces `value`, an inline single-line member value, with an object that maps each string
/// literal in `keys` to an empty object.
pub fn replace_with_key_set(value: &Json, keys: &[Json]) -> Option<Edit> {
    let old_text = get_source_text(&value.location).filter(|_| is_member_value(&value.location))?;
    let format_member = |key: &Json| {
        get_literal_quote(&key.location)?;
        Some(format!("{}: {{}}", get_source_text(&key.location)?))
    };
    let members: Vec<String> = keys.iter().map(format_member).collect::<Option<_>>()?;
    let text = format!("{{{}}}", members.join(", "));
    (value.location.escape_syntax.is_none())
        .then(|| create_edit(&value.location, 0..old_text.len(), text))
}

/// Inserts `members`, JSON without escapes, at the start of the literal `object`. The quote style
/// is copied from `reference_literal`, a nearby string literal, where that is safe.
pub fn add_members(object: &Json, members: &str, reference_literal: &Location) -> Option<Edit> {
    let location = &object.location;
    let rest = &location.excerpt.text[location.excerpt.highlight.start..];
    let brace = ["{{", "{"]
        .into_iter()
        .find(|brace| rest.starts_with(brace))?;
    let quote = select_quote(
        location,
        is_at_line_end(location, brace.len()),
        reference_literal,
    )?;
    let has_quoted_keys = |member: &Member| get_literal_quote(&member.key_location).is_some();
    let mut text = members.to_owned();
    if object
        .members()
        .first()
        .is_none_or(|first| !has_quoted_keys(first))
    {
        text = unquote_keys(&text);
    }
    // No object literal starts with two braces, so this one is inside a format string.
    if brace == "{{" {
        text = text.replace('{', "{{").replace('}', "}}");
    }
    let separator = if rest[brace.len()..].trim_start().starts_with('}') {
        " "
    } else {
        ","
    };
    let text = format!(" {}{separator}", text.replace('"', quote));
    Some(create_edit(location, brace.len()..brace.len(), text))
}

/// Inserts `code` after the opening `brace`. `code` must need no escaping in any string literal.
pub fn insert_after_brace(brace: &Location, code: &str) -> Option<Edit> {
    let end = get_source_text(brace)
        .filter(|old_text| old_text.ends_with('{'))?
        .len();
    Some(create_edit(brace, end..end, format!(" {code}")))
}

/// Inserts `code` before `location`. `code` must need no escaping in any string literal.
pub fn insert_before(location: &Location, code: &str) -> Edit {
    create_edit(location, 0..0, code)
}

/// Returns `true` if `location` is an assignment such as `window.onmessage = …`.
pub fn is_handler_assignment(location: &Location) -> bool {
    find_onmessage_range(location).is_some()
}

/// Turns `onmessage = f` into `addEventListener("message", f)`. `body` starts the function's body.
pub fn convert_assignment_to_listener(location: &Location, body: &Location) -> Option<[Edit; 2]> {
    let property = find_onmessage_range(location)?;
    // If the excerpt is truncated, the end offset is reliable only when `location` contains `body`.
    let contains_function =
        location.path == body.path && location.bytes.contains(&body.bytes.start);
    if get_source_text(location).is_none() && !contains_function {
        return None;
    }
    let quote = select_quote(
        location,
        body.line == location.line && is_at_line_end(body, body.bytes.len()),
        location,
    )?;
    let end = Location {
        line: location.end_line,
        column: location.end_column,
        bytes: location.bytes.end..location.bytes.end,
        excerpt: Excerpt::default(),
        ..location.clone()
    };
    let call = format!("addEventListener({quote}message{quote}, ");
    Some([
        create_edit(location, property, call),
        insert_before(&end, ")"),
    ])
}

/// Returns the byte range of `onmessage = `, relative to the start of `location`.
fn find_onmessage_range(location: &Location) -> Option<Range<usize>> {
    let text = location
        .excerpt
        .text
        .get(location.excerpt.highlight.clone())?;
    let (target, value) = text.split_once('=')?;
    let object = target.trim_end().strip_suffix("onmessage")?;
    (object.split('.').all(is_identifier))
        .then(|| object.len()..text.len() - value.trim_start().len())
}

fn unquote_keys(json: &str) -> String {
    let unquote = |part: &str| match part
        .strip_suffix("\":")
        .and_then(|rest| rest.rsplit_once('"'))
    {
        Some((prefix, key)) => format!("{prefix}{key}:"),
        None => part.to_owned(),
    };
    json.split_inclusive("\":").map(unquote).collect()
}

fn replace_quoted(location: &Location, old_text: &str, new_text: &str) -> Option<Edit> {
    let literal = get_source_text(location)?;
    let quote_length = get_literal_quote(location)?.len();
    let content_range = quote_length..literal.len() - quote_length;
    (literal[content_range.clone()].replace("\\/", "/") == old_text)
        .then(|| create_edit(location, content_range, new_text))
}

/// Excludes constant initializers, because other uses of a constant may depend on its type.
fn is_member_value(location: &Location) -> bool {
    is_preceded_by(location, &[':']) == Some(true)
}

fn is_identifier(key: &str) -> bool {
    key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Replaces `range`, which is relative to the start of `location` and must be inside its excerpt.
fn create_edit(location: &Location, range: Range<usize>, text: impl Into<String>) -> Edit {
    let start = location.excerpt.highlight.start;
    let get_column = |offset| {
        location.column + location.excerpt.text[start..start + offset].chars().count() as u32
    };
    Edit {
        location: Location {
            column: get_column(range.start),
            end_line: location.line,
            end_column: get_column(range.end),
            bytes: location.bytes.start + range.start..location.bytes.start + range.end,
            excerpt: Excerpt {
                highlight: start + range.start..start + range.end,
                ..location.excerpt.clone()
            },
            ..location.clone()
        },
        text: text.into(),
    }
}
