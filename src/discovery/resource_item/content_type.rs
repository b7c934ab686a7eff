//! Detects resource content that is not HTML text.

use serde::de::IgnoredAny;

/// The length of the prefix that the WHATWG MIME Sniffing standard inspects.
const SNIFFED_BYTES: usize = 1445;

/// Whether `text` has the start of a tag, a comment or a doctype.
pub fn has_markup(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'<', bytes).any(|offset| {
        (bytes.get(offset + 1)).is_some_and(|next| next.is_ascii_alphabetic() || *next == b'!')
    })
}

/// Returns a predicate such as "is JSON" if `text` is not HTML.
pub fn describe_non_html_text(text: &str) -> Option<&'static str> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.starts_with(['{', '[', '"']) && serde_json::from_str::<IgnoredAny>(text).is_ok() {
        Some("is JSON")
    } else if has_markup(text) {
        None
    } else if url::Url::parse(text).is_ok_and(|url| url.has_host()) {
        Some("is a URL")
    } else {
        Some("has no HTML tag")
    }
}

/// Returns a predicate such as "is binary data" if `bytes` is not UTF-8 text, which hosts expect.
pub fn describe_non_html_blob(bytes: &[u8]) -> Option<&'static str> {
    let prefix = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    let is_binary = |byte: &u8| matches!(byte, 0..=8 | 0x0b | 0x0e..=0x1a | 0x1c..=0x1f);
    match prefix
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(prefix)
        .trim_ascii_start()
    {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..0x80, 0, _, 0, ..] | [0, 1..0x80, 0, _, ..] => {
            Some("is UTF-16 instead of UTF-8")
        }
        [b'<', ..] => None,
        [b'%', b'P', b'D', b'F', ..] => Some("is a PDF document"),
        prefix => prefix.iter().any(is_binary).then_some("is binary data"),
    }
}
