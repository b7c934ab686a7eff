//! Finds the byte ranges of tags and raw text, following the HTML standard's tokenizer. html5ever
//! reports no positions and would copy every script.

use std::ops::Range;

use memchr::{memchr, memmem};

pub struct AttributeSpan {
    pub name: Range<usize>,
    /// Excludes the quotes.
    pub value: Range<usize>,
}

/// Calls `on_attribute` for each attribute of the tag at `start`. Returns the tag's end offset, or
/// `None` if the tag is unterminated.
pub fn scan_tag(
    text: &[u8],
    start: usize,
    mut on_attribute: impl FnMut(AttributeSpan),
) -> Option<usize> {
    let find_from = |start_offset: usize, predicate: fn(u8) -> bool| {
        Some(
            start_offset
                + text[start_offset..]
                    .iter()
                    .position(|&byte| predicate(byte))?,
        )
    };
    let mut offset = find_from(start + 2, is_name_terminator)?;
    loop {
        offset = find_from(offset, |byte| byte != b'/' && !byte.is_ascii_whitespace())?;
        if text[offset] == b'>' {
            return Some(offset + 1);
        }
        let name = offset..find_from(offset + 1, |byte| is_name_terminator(byte) || byte == b'=')?;
        let mut value = name.end..name.end;
        offset = find_from(name.end, |byte| !byte.is_ascii_whitespace())?;
        if text[offset] == b'=' {
            offset = find_from(offset + 1, |byte| !byte.is_ascii_whitespace())?;
            if matches!(text[offset], b'"' | b'\'') {
                value = offset + 1..offset + 1 + memchr(text[offset], &text[offset + 1..])?;
                offset = value.end + 1;
            } else {
                value =
                    offset..find_from(offset, |byte| byte == b'>' || byte.is_ascii_whitespace())?;
                offset = value.end;
            }
        }
        on_attribute(AttributeSpan { name, value });
    }
}

/// Returns the offset of the end tag of the raw text element `name` (such as `style` or `title`),
/// or `text.len()` if there is none.
pub fn find_raw_text_end(text: &[u8], start_offset: usize, name: &str) -> usize {
    memmem::find_iter(&text[start_offset..], "</")
        .map(|offset| start_offset + offset)
        .find(|&offset| starts_with_tag_name(&text[offset + 2..], name))
        .unwrap_or(text.len())
}

/// Like [`find_raw_text_end`], but handles the double-escaped state: between `<!--` and `-->`, a
/// `<script>` causes the next `</script>` to be ignored.
pub fn find_script_end(text: &[u8], mut start_offset: usize) -> usize {
    let mut end = find_raw_text_end(text, start_offset, "script");
    while let Some(comment_offset) = memmem::find(&text[start_offset..end], b"<!--") {
        let mut is_double_escaped = false;
        // The opening dashes can also be the closing dashes, as in `<!-->`.
        let escape_start = start_offset + comment_offset + 2;
        let escape_end = (escape_start..text.len()).find(|&offset| match &text[offset..] {
            [b'-', b'-', b'>', ..] => true,
            [b'<', b'/', rest @ ..] if starts_with_tag_name(rest, "script") => {
                !std::mem::take(&mut is_double_escaped)
            }
            [b'<', rest @ ..] => {
                is_double_escaped |= starts_with_tag_name(rest, "script");
                false
            }
            _ => false,
        });
        start_offset = escape_end.unwrap_or(text.len());
        if start_offset > end {
            end = find_raw_text_end(text, start_offset, "script");
        }
    }
    end
}

fn starts_with_tag_name(text: &[u8], name: &str) -> bool {
    text.get(name.len())
        .copied()
        .is_some_and(is_name_terminator)
        && text[..name.len()].eq_ignore_ascii_case(name.as_bytes())
}

fn is_name_terminator(byte: u8) -> bool {
    matches!(byte, b'/' | b'>') || byte.is_ascii_whitespace()
}
