//! Maps the frames of a V8 stack trace to source locations.

use std::sync::LazyLock;

use regex::Regex;

use super::pages::VIEW_URL;
use super::requests::find_asset;
use crate::model::browser::ViewPage;
use crate::source::Location;

const MAX_FRAME_COUNT: usize = 24;

static FRAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(https://[!-'*-~]+):([0-9]+):([0-9]+)").expect("the pattern is valid")
});

/// Returns the frames that lie in `page`, innermost first. If none does, returns the page's start.
pub fn locate_frames(page: &ViewPage, stack: &str) -> Vec<Location> {
    match iter_frames(page, stack).collect::<Vec<_>>() {
        locations if locations.is_empty() => vec![page.html.locate(0..0)],
        locations => locations,
    }
}

pub fn locate_top_frame(page: &ViewPage, stack: &str) -> Location {
    (iter_frames(page, stack).next()).unwrap_or_else(|| page.html.locate(0..0))
}

fn iter_frames(page: &ViewPage, stack: &str) -> impl Iterator<Item = Location> {
    let locate_frame = |captures: regex::Captures| {
        let (_, [url, line, column]) = captures.extract();
        let (line, column) = (line.parse().ok()?, column.parse().ok()?);
        if url.split(['#', '?']).next() == Some(VIEW_URL) {
            return Some(
                page.html
                    .locate(find_token(page.html.as_str(), line, column)?),
            );
        }
        let asset = find_asset(page, url)?;
        Some(asset.locate(find_token(&asset.text, line, column)?))
    };
    FRAME_PATTERN
        .captures_iter(stack)
        .take(MAX_FRAME_COUNT)
        .filter_map(locate_frame)
}

/// Returns the bytes of the identifier or character at a 1-based `line` and UTF-16 `column`.
/// Chromium gives column 0 for markup, which stands for the start of the line.
fn find_token(text: &str, line: usize, column: usize) -> Option<std::ops::Range<usize>> {
    let line_start = match line.checked_sub(2) {
        Some(index) => memchr::memchr_iter(b'\n', text.as_bytes()).nth(index)? + 1,
        None => 0,
    };
    let (mut start, mut remaining_units) = (line_start, column.saturating_sub(1));
    while remaining_units > 0 {
        // A minified line is mostly ASCII, where a byte is a unit.
        let bytes = &text.as_bytes()[start..text.len().min(start.saturating_add(remaining_units))];
        let (byte_count, unit_count) = match encoding_rs::Encoding::ascii_valid_up_to(bytes) {
            0 => text[start..]
                .chars()
                .next()
                .map(|it| (it.len_utf8(), it.len_utf16()))?,
            length => (length, length),
        };
        start += byte_count;
        remaining_units = remaining_units.saturating_sub(unit_count);
    }
    let first = text[start..].chars().next()?;
    let name_length =
        text[start..].find(|it: char| !it.is_alphanumeric() && it != '_' && it != '$');
    Some(start..start + name_length.unwrap_or(0).max(first.len_utf8()))
}

#[cfg(test)]
mod tests {
    use super::find_token;

    #[test]
    fn finds_tokens_by_utf16_column() {
        let text = "a\r\n'é😀'; sink(1)";
        let get_token = |line, column| find_token(text, line, column).map(|bytes| &text[bytes]);
        assert_eq!(get_token(2, 8), Some("sink"));
        assert_eq!(get_token(2, 0), Some("'"));
        assert_eq!(get_token(2, usize::MAX), None);
        assert_eq!(get_token(3, 1), None);
    }
}
