//! Inspects the source text of a location through its excerpt.

use crate::source::{EscapeSyntax, Location};

const QUOTES: [&str; 9] = [
    "\"", "'", "`", "\\\"", "\\'", "\\`", "&quot;", "&#39;", "&apos;",
];

/// Returns the source text at `location`, or `None` if its excerpt is truncated.
pub fn get_source_text(location: &Location) -> Option<&str> {
    (location
        .excerpt
        .text
        .get(location.excerpt.highlight.clone()))
    .filter(|text| text.len() == location.bytes.len())
}

/// Returns the delimiter of the string literal at `location`, including any escaping.
pub fn get_literal_quote(location: &Location) -> Option<&'static str> {
    let literal = get_source_text(location)?;
    QUOTES.into_iter().find(|quote| {
        (literal.strip_prefix(quote))
            .and_then(|rest| rest.strip_suffix(quote))
            .is_some_and(|content| !content.contains(quote))
    })
}

/// Returns the quote, escaped as needed, for a string literal that is inserted at `location`.
pub fn select_quote(
    location: &Location,
    is_line_end: bool,
    reference_literal: &Location,
) -> Option<&'static str> {
    let has_same_context = reference_literal.path == location.path
        && reference_literal.escape_syntax == location.escape_syntax;
    let reference_quote = get_literal_quote(reference_literal)
        .filter(|quote| has_same_context && !quote.ends_with('`'));
    // Only template literals and triple-quoted strings span lines, and both accept any quote.
    let accepts_any_quote = location.escape_syntax.is_none()
        || (is_line_end && location.escape_syntax != Some(EscapeSyntax::Html));
    match location.escape_syntax {
        _ if accepts_any_quote => reference_quote.or(Some("\"")),
        _ if reference_quote.is_some() && reference_literal.line == location.line => {
            reference_quote
        }
        Some(EscapeSyntax::Html) => Some("&quot;"),
        Some(EscapeSyntax::Python { raw: true, .. }) => None,
        _ => Some("\\\""),
    }
}

/// Returns whether one of `characters` precedes `location`, or `None` at the start of a line.
pub fn is_preceded_by(location: &Location, characters: &[char]) -> Option<bool> {
    let before = location.excerpt.text[..location.excerpt.highlight.start].trim_end();
    Some(characters.contains(&before.chars().last()?))
}

/// Returns `true` if only whitespace follows the first `length` bytes of `location` on its line.
pub fn is_at_line_end(location: &Location, length: usize) -> bool {
    let rest = location
        .excerpt
        .text
        .get(location.excerpt.highlight.start + length..);
    !location.excerpt.is_end_truncated && rest.is_some_and(|rest| rest.trim().is_empty())
}
