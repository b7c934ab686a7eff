//! `mcp-app-lint-ignore RULE: reason` comments.
//!
//! They are matched in a file's raw text, since one file may nest Python, HTML, CSS and JS.

use std::ops::RangeInclusive;

use memchr::memmem;

use crate::rules::{INCOMPLETE_RULE_ID, Rule};
use crate::source::{Location, SourceFile};

pub const MARKER: &str = "mcp-app-lint-ignore";

/// The opening delimiter of each comment syntax, and its closing delimiter if it has one.
const COMMENT_DELIMITERS: [(&str, Option<&str>); 5] = [
    ("<!--", Some("-->")),
    ("//", None),
    ("#", None),
    ("/*", Some("*/")),
    ("*", Some("*/")),
];

/// The maximum number of blank or comment lines between a suppression and the code it covers.
const MAX_GAP_LINES: u32 = 20;

/// One directive of a comment. A comment that names several rules yields one for each.
#[derive(Debug)]
pub struct SuppressionComment {
    pub location: Location,
    /// The comment covers findings that start on these lines.
    pub lines: RangeInclusive<u32>,
    pub directive: Result<SuppressionDirective, DirectiveError>,
}

#[derive(Debug)]
pub struct SuppressionDirective {
    pub rule: &'static str,
    pub reason: String,
}

/// Why a suppression comment is invalid.
#[derive(Debug)]
pub struct DirectiveError {
    pub cause: String,
    pub help: String,
}

pub fn find_suppression_comments(source: &SourceFile) -> Vec<SuppressionComment> {
    let mut comments = Vec::new();
    for start in memmem::find_iter(source.text.as_bytes(), MARKER) {
        let end = start + MARKER.len();
        let marker = source.locate(start..end);
        // A minified line contains a whole bundle, so the comment may come from a dependency.
        if marker.is_minified {
            continue;
        }
        let line = source.get_line_range(marker.line);
        let Some((body, is_standalone)) =
            extract_comment_body(&source.text[line.start..start], &source.text[end..line.end])
        else {
            continue;
        };
        let location = source.locate(start..end + body.trim_end().len());
        let lines = if is_standalone {
            find_covered_lines(source, location.line)
        } else {
            location.line..=location.line
        };
        let create_comment = |directive| SuppressionComment {
            location: location.clone(),
            lines: lines.clone(),
            directive,
        };
        match parse_directives(body) {
            Ok(directives) => comments.extend(directives.into_iter().map(Ok).map(create_comment)),
            Err(error) => comments.push(create_comment(Err(error))),
        }
    }
    comments
}

/// Returns the comment text after the marker, and whether the line has no code.
/// `before` and `after` are the parts of the line around the marker.
fn extract_comment_body<'a>(before: &str, after: &'a str) -> Option<(&'a str, bool)> {
    let before = before.trim_end();
    let (opener, closer) = COMMENT_DELIMITERS
        .iter()
        .find(|(opener, _)| before.ends_with(opener))?;
    let before = before[..before.len() - opener.len()].trim_end_matches(['/', '*', '#']);
    let (body, rest) = closer
        .and_then(|closer| after.split_once(closer))
        .unwrap_or((after, ""));
    Some((
        body,
        is_opening_delimiter_only(before.trim()) && matches!(rest.trim(), "" | "}"),
    ))
}

/// Whether `line_prefix` is empty or only opens a script, a style, a string or JSX braces.
fn is_opening_delimiter_only(line_prefix: &str) -> bool {
    let last_tag = line_prefix
        .rsplit('<')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let opens_block = ["script", "style"]
        .iter()
        .any(|tag| last_tag.starts_with(tag))
        && last_tag.ends_with('>');
    let opens_string = ["\"\"\"", "'''", "`"]
        .iter()
        .any(|quote| line_prefix.ends_with(quote) && line_prefix.matches(quote).count() % 2 == 1);
    matches!(line_prefix, "" | "{") || opens_block || opens_string
}

fn find_covered_lines(source: &SourceFile, comment_line: u32) -> RangeInclusive<u32> {
    let is_code = |line: &u32| {
        let text = source.text[source.get_line_range(*line)].trim();
        let first_word = text.split_whitespace().next().unwrap_or_default();
        let is_comment_line = |opener, closer| {
            text.starts_with(opener)
                && text
                    .split_once(closer)
                    .is_none_or(|(_, rest)| matches!(rest, "" | "}"))
        };
        !(matches!(first_word, "" | "#" | "*" | "*/" | "-->")
            || text.starts_with("//")
            || is_comment_line("/*", "*/")
            || is_comment_line("{/*", "*/")
            || is_comment_line("<!--", "-->"))
    };
    let last_line = comment_line + MAX_GAP_LINES;
    let code_line = (comment_line + 1..last_line)
        .find(is_code)
        .unwrap_or(last_line);
    comment_line + 1..=find_tag_end_line(source, code_line)
}

/// A comment cannot appear between attributes, so a comment above a tag covers the whole tag.
fn find_tag_end_line(source: &SourceFile, first_line: u32) -> u32 {
    let get_line_text = |line: u32| source.text[source.get_line_range(line)].trim_start();
    let name = get_line_text(first_line).strip_prefix('<');
    if !name.is_some_and(|name| name.starts_with(char::is_alphabetic)) {
        return first_line;
    }
    let (mut quote, mut previous) = (None, ' ');
    let mut ends_tag = |character| {
        match quote {
            None if matches!(character, '"' | '\'') => quote = Some(character),
            Some(open) if open == character => quote = None,
            _ => {}
        }
        // In JSX, an attribute may contain `=>` outside quotes.
        let before = std::mem::replace(&mut previous, character);
        character == '>' && quote.is_none() && before != '='
    };
    let mut lines = first_line..first_line + MAX_GAP_LINES;
    lines
        .find(|&line| get_line_text(line).chars().any(&mut ends_tag))
        .unwrap_or(first_line)
}

fn parse_directives(body: &str) -> Result<Vec<SuppressionDirective>, DirectiveError> {
    let create_error = |cause: &str| DirectiveError {
        cause: cause.to_owned(),
        help: format!("Write it as `{MARKER} RULE: why this is safe`."),
    };
    let (names, reason) = body.split_once(':').unwrap_or((body, ""));
    if names.trim().is_empty() || !names.starts_with(char::is_whitespace) {
        return Err(create_error("it names no rule"));
    }
    let reason = reason.trim();
    if reason.is_empty() {
        return Err(create_error("it gives no reason"));
    }
    let parse_directive = |name: &str| match Rule::find_by_name(name) {
        Err(help) => Err(DirectiveError {
            cause: format!("the rule `{name}` does not exist"),
            help,
        }),
        Ok(rule) if rule.id == INCOMPLETE_RULE_ID => Err(DirectiveError {
            cause: format!("`{INCOMPLETE_RULE_ID}` cannot be suppressed"),
            help: "Delete the comment, and fix the cause of the incomplete analysis.".to_owned(),
        }),
        Ok(rule) => Ok(SuppressionDirective {
            rule: rule.id,
            reason: reason.to_owned(),
        }),
    };
    names
        .split([',', ' ', '\t'])
        .filter(|name| !name.is_empty())
        .map(parse_directive)
        .collect()
}
