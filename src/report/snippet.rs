//! Source excerpts, sanitized and truncated for display.

use std::ops::Range;

use crate::model::text::sanitize_line;
use crate::source::Excerpt;

/// A sanitized excerpt, truncated to a maximum width.
pub struct Snippet {
    pub text: String,
    pub highlight_range: Range<usize>,
}

impl Snippet {
    /// Returns only the highlighted part of `excerpt`, truncated to `width`.
    pub fn get_highlighted_text(excerpt: &Excerpt, width: usize) -> Option<String> {
        let highlighted = Excerpt {
            text: excerpt.text.get(excerpt.highlight.clone())?.to_owned(),
            is_end_truncated: excerpt.is_end_truncated
                && excerpt.highlight.end == excerpt.text.len(),
            ..Excerpt::default()
        };
        Self::from_excerpt(&highlighted, width).map(|snippet| snippet.text)
    }

    /// Returns `None` if `excerpt` has no text to show.
    pub fn from_excerpt(excerpt: &Excerpt, width: usize) -> Option<Self> {
        let sanitize_range = |bytes| excerpt.text.get(bytes).map(sanitize_line);
        let Range { start, end } = excerpt.highlight;
        let (before, highlighted, after) = (
            sanitize_range(0..start)?,
            sanitize_range(start..end)?,
            sanitize_range(end..excerpt.text.len())?,
        );
        let before = before.trim_start();
        let count_chars = |text: &str| text.chars().count();
        let prefix_width = width
            .saturating_sub(count_chars(&highlighted) + count_chars(&after))
            .max(width / 4);
        let skipped_count = count_chars(before).saturating_sub(prefix_width);
        let mut text = String::from(if excerpt.is_start_truncated || skipped_count > 0 {
            "…"
        } else {
            ""
        });
        text.extend(before.chars().skip(skipped_count));
        let highlight_range = text.len()..text.len() + highlighted.len();
        text += &highlighted;
        text += after.trim_end();
        let end_offset = text
            .char_indices()
            .nth(width)
            .map_or(text.len(), |(offset, _)| offset);
        let is_truncated = excerpt.is_end_truncated || end_offset < text.len();
        text.truncate(end_offset);
        text += if is_truncated { "…" } else { "" };
        let highlight_range =
            highlight_range.start.min(end_offset)..highlight_range.end.min(end_offset);
        (!text.is_empty()).then_some(Self {
            text,
            highlight_range,
        })
    }
}
