//! Appends items to a container, keeping its layout, trailing comma and comments.

use std::ops::Range;

use regex::regex;

use super::addition::Addition;
use super::target::{Container, Language, Target};
use crate::model::finding::Edit;
use crate::model::spelling::normalize_name;

/// A range of the target's file, and the text that replaces it.
type TextEdit = (Range<usize>, String);

pub fn create_edits(target: &Target, addition: &Addition) -> Option<Vec<Edit>> {
    let (mut imports, mut edits, mut items) = (Vec::new(), Vec::new(), Vec::new());
    let mut keys = addition.members.iter();
    for item in addition.render_items(target, &mut imports) {
        let member = keys
            .next()
            .map(|(key, value)| (key, value, find_key(key, target)));
        match member {
            // The key is present with a value that is not serialized, such as `csp=None`.
            Some((key, value, KeyOccurrence::Member { value_start })) => {
                let null_literal = regex!(r"(?-u)^(None|null|undefined)\b");
                let length = null_literal.find(&target.source.text[value_start..])?.len();
                let value = value.render_member_value(key, target, &mut Vec::new());
                edits.push((value_start..value_start + length, value));
            }
            Some((.., KeyOccurrence::Nested)) => return None,
            _ => items.push(item),
        }
    }
    match target.container {
        _ if items.is_empty() => {}
        Container::Variable { is_shorthand } => {
            edits.push(spread_variable(target, &items, is_shorthand));
        }
        _ => edits.extend(append_items(target, &items)?),
    }
    let insertions = imports.into_iter().filter_map(|import| import.insertion);
    edits.extend(insertions.map(|(offset, text)| (offset..offset, text)));
    let has_crlf = target.source.text.contains("\r\n");
    let create_edit = |(bytes, text): TextEdit| Edit {
        location: target.source.locate(bytes),
        text: match has_crlf {
            true => text.replace('\n', "\r\n"),
            false => text,
        },
    };
    Some(edits.into_iter().map(create_edit).collect())
}

enum KeyOccurrence {
    Absent,
    /// `value_start` is an offset in the target's file.
    Member {
        value_start: usize,
    },
    /// Only inside a nested expression, which may be spread into the container.
    Nested,
}

/// Finds any spelling of `key` in the container's text, outside strings and comments.
fn find_key(key: &str, target: &Target) -> KeyOccurrence {
    let tokens = regex!(
        r#"(?xs)
        (?<key> [[:word:]]+ | "[[:word:]/]+" | '[[:word:]/]+' ) [[:space:]]* [:=] [[:space:]]*
        | """.*?""" | '''.*?''' | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | `(?:\\.|[^`\\])*`
        | (?://|\#)[^\n]* | /\*.*?\*/
        | [\[\](){}]"#
    );
    let key = normalize_name(key);
    let (mut depth, mut occurrence) = (0, KeyOccurrence::Absent);
    for token in tokens.captures_iter(target.get_text()) {
        let is_key = (token.name("key"))
            .is_some_and(|name| normalize_name(name.as_str().trim_matches(['"', '\''])) == key);
        match &token[0] {
            "[" | "(" | "{" => depth += 1,
            "]" | ")" | "}" => depth -= 1,
            _ if is_key && depth == 1 => {
                let value_start = target.bytes.start + token.get_match().end();
                return KeyOccurrence::Member { value_start };
            }
            _ if is_key => occurrence = KeyOccurrence::Nested,
            _ => {}
        }
    }
    occurrence
}

fn spread_variable(target: &Target, items: &[String], is_shorthand: bool) -> TextEdit {
    let (name, items) = (target.get_text(), items.join(", "));
    let text = match target.language {
        Language::Python => format!("[*{name}, {items}]"),
        _ if is_shorthand => format!("{name}: [...{name}, {items}]"),
        _ => format!("[...{name}, {items}]"),
    };
    (target.bytes.clone(), text)
}

fn append_items(target: &Target, items: &[String]) -> Option<Vec<TextEdit>> {
    let (text, start) = (target.get_text(), target.bytes.start);
    let interior = text.strip_suffix([']', '}', ')'])?;
    let content = interior.trim_end();
    let is_multiline = interior[content.len()..].contains('\n');
    let code = match is_multiline {
        true => strip_trailing_comments(content, target.language)?,
        false => content,
    };
    // The comma before a block comment cannot be located without parsing.
    if code.ends_with("*/") {
        return None;
    }
    let (code_end, content_end) = (start + code.len(), start + content.len());
    let is_empty = code.ends_with(['[', '{', '(']);
    if is_empty && code == content {
        let is_padded = code.ends_with('{') && target.language != Language::Python;
        let padding = if is_padded { " " } else { "" };
        let text = format!("{padding}{}{padding}", items.join(", "));
        return Some(vec![(code_end..start + interior.len(), text)]);
    }
    let separator = match is_multiline {
        true => format!("\n{}", get_item_indentation(text)),
        false => " ".to_owned(),
    };
    let appended = format!("{separator}{}", items.join(&format!(",{separator}")));
    let insert_at = |offset: usize, text: String| (offset..offset, text);
    Some(match is_empty || code.ends_with(',') {
        true => vec![insert_at(content_end, appended + ",")],
        false if code == content => vec![insert_at(code_end, format!(",{appended}"))],
        false => vec![
            insert_at(code_end, ",".to_owned()),
            insert_at(content_end, appended),
        ],
    })
}

fn get_item_indentation(container: &str) -> &str {
    let mut lines = container.lines().skip(1);
    let line = (lines.find(|line| !line.trim().is_empty())).unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

/// Returns `None` if a comment marker may be inside a multi-line string or a regular expression.
fn strip_trailing_comments(mut text: &str, language: Language) -> Option<&str> {
    let marker = match language {
        Language::Json => return Some(text),
        Language::JavaScript => "//",
        Language::Python => "#",
    };
    loop {
        let line_start = text.rfind('\n').map_or(0, |index| index + 1);
        let line = &text[line_start..];
        let tokens = regex!(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|//|#"#);
        let Some(comment) = tokens.find_iter(line).find(|it| it.as_str() == marker) else {
            return Some(text);
        };
        let (code, comment) = line.split_at(comment.start());
        let ends_string = ["\"\"\"", "'''"].iter().any(|it| comment.contains(it))
            || comment.matches('`').count() % 2 == 1;
        if ends_string || code.ends_with('\\') {
            return None;
        }
        text = text[..line_start + code.len()].trim_end();
    }
}
