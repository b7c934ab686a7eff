//! Sanitizes untrusted text for output, and provides text helpers shared by all formats.
//!
//! Messages are prose with `code` spans between backticks. Each format escapes both, so a backtick
//! in the input can change only the font.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;

use crate::secrets;
use crate::source::Location;

/// Returns `true` for control, bidirectional and invisible characters.
pub fn is_unsafe_character(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Returns `text` as one line, with unsafe characters escaped and secrets masked.
pub fn sanitize_line(text: &str) -> String {
    let mut sanitized = String::with_capacity(text.len());
    for character in secrets::mask_secrets(text).chars() {
        match character {
            '\t' => sanitized.push(' '),
            _ if is_unsafe_character(character) => sanitized.extend(character.escape_default()),
            _ => sanitized.push(character),
        }
    }
    sanitized
}

/// Like [`sanitize_line`], but preserves line breaks.
pub fn sanitize_lines(text: &str) -> String {
    secrets::mask_secrets(text)
        .lines()
        .map(sanitize_line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Serializes `value` as indented JSON, with secrets masked and unsafe characters escaped.
pub fn to_sanitized_json(value: &impl Serialize) -> String {
    let mut value = serde_json::to_value(value).expect("reports have only string keys");
    mask_strings(&mut value);
    let mut text = String::new();
    for character in format!("{value:#}\n").chars() {
        if is_unsafe_character(character) && character != '\n' {
            for unit in character.encode_utf16(&mut [0; 2]) {
                text += &format!("\\u{unit:04x}");
            }
        } else {
            text.push(character);
        }
    }
    replace_inline_commands(&text, "#\\u0023")
}

/// Escapes `::command::` and `##[command]`, which a CI runner would execute from the job log.
pub fn escape_workflow_commands(text: &str) -> String {
    replace_inline_commands(&replace_line_commands(text, "\\::"), "#·")
}

/// Like [`escape_workflow_commands`], with character references that leave the page's text unchanged.
pub fn escape_workflow_commands_in_html(html: &str) -> String {
    replace_inline_commands(&replace_line_commands(html, "&#58;:"), "#&#35;")
}

/// Replaces the `::` that starts a line, which a runner also ends at a carriage return.
fn replace_line_commands(text: &str, replacement: &str) -> String {
    let lines =
        text.split_inclusive(['\n', '\r'])
            .map(|line| match line.trim_start().starts_with("::") {
                true => Cow::Owned(line.replacen("::", replacement, 1)),
                false => Cow::Borrowed(line),
            });
    lines.collect()
}

/// Replaces the `##` of GitHub's and Azure's commands, which count anywhere in a line.
fn replace_inline_commands(text: &str, replacement: &str) -> String {
    (text.replace("##[", &format!("{replacement}[")))
        .replace("##vso[", &format!("{replacement}vso["))
}

fn mask_strings(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = secrets::mask_secrets(text) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_strings),
        Value::Object(members) => members.values_mut().for_each(mask_strings),
        _ => {}
    }
}

/// Formats `text` as a code span of a message.
pub fn format_code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'"))
}

/// Sanitizes `message`, then applies `render_prose` to its prose and `render_code` to its code spans.
pub fn render_message(
    message: &str,
    render_prose: impl Fn(&str) -> String,
    render_code: impl Fn(&str) -> String,
) -> String {
    let message = sanitize_line(message);
    let mut rest = message.as_str();
    let mut output = String::new();
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code_span, after)) = after.split_once('`')
    {
        output += &render_prose(before);
        if !code_span.is_empty() {
            output += &render_code(code_span);
        }
        rest = after;
    }
    output + &render_prose(rest)
}

/// Splits `help` into prose (the first line) and example code (any further lines).
pub fn split_help(help: &str) -> (&str, Option<String>) {
    match help.trim_end().split_once('\n') {
        Some((prose, code)) => (prose, Some(sanitize_lines(code.trim_start_matches('\n')))),
        None => (help, None),
    }
}

pub fn format_location(location: &Location) -> String {
    format!("{}:{}:{}", location.path, location.line, location.column)
}

/// Formats `count` with a pluralized `noun`: `1 app`, `2 apps`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Removes duplicates from `items`, preserving order. Returns `["none"]` if `items` is empty.
pub fn deduplicate_or_none(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    let items: Vec<_> = items
        .into_iter()
        .filter(|item| seen.insert(item.clone()))
        .collect();
    if items.is_empty() {
        vec!["none".to_owned()]
    } else {
        items
    }
}

pub fn format_list(items: impl IntoIterator<Item = String>) -> String {
    deduplicate_or_none(items).join(", ")
}
