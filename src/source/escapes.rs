//! Measures escape sequences, to align a string literal with the value that a parser decoded.

use serde::{Deserialize, Serialize};

/// The escape syntax of a kind of string literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum EscapeSyntax {
    Js,
    Json,
    Python { raw: bool, formatted: bool },
    Html,
}

impl EscapeSyntax {
    /// Returns the syntax that decodes `raw` to `value`. A tagged template with an invalid escape
    /// sequence keeps its backslashes, like a raw Python string.
    pub(super) fn get_effective_syntax(self, raw: &str, value: &str) -> Self {
        let [raw_bytes, value_bytes] =
            [raw, value].map(|text| text.bytes().filter(|byte| !b"\r\n".contains(byte)));
        match self {
            Self::Js if raw_bytes.eq(value_bytes) => Self::Python {
                raw: true,
                formatted: false,
            },
            _ => self,
        }
    }

    /// If `raw` starts with an escape sequence, returns its byte length in `raw` and the byte
    /// length of its decoded form at the start of `value`.
    pub(super) fn measure_escape(self, raw: &str, value: &str) -> Option<(usize, usize)> {
        let character_length = value.chars().next().map_or(0, char::len_utf8);
        match (self, raw.as_bytes()) {
            (_, [b'\r', b'\n', ..]) if !value.starts_with('\r') => Some((2, character_length)),
            (Self::Html, [b'&', ..]) => measure_html_entity(raw, value),
            (Self::Html, [0, ..]) => Some((1, character_length)),
            (
                Self::Python {
                    formatted: true, ..
                },
                [b'{', b'{', ..] | [b'}', b'}', ..],
            ) => Some((2, character_length)),
            (Self::Html | Self::Python { raw: true, .. }, _) => None,
            _ if let Some(length) = self.measure_line_continuation(raw) => Some((length, 0)),
            (_, [b'\\', ..]) => Some((
                1 + self.measure_backslash_escape(&raw[1..], character_length)?,
                character_length,
            )),
            _ => None,
        }
    }

    fn measure_line_continuation(self, raw: &str) -> Option<usize> {
        let rest = raw.strip_prefix('\\')?;
        match rest.chars().next()? {
            '\r' if rest.starts_with("\r\n") => Some(3),
            '\r' | '\n' => Some(2),
            '\u{2028}' | '\u{2029}' if self == Self::Js => Some(4),
            _ => None,
        }
    }

    fn measure_backslash_escape(self, rest: &str, value_length: usize) -> Option<usize> {
        let is_python = matches!(self, Self::Python { .. });
        let length = match rest.chars().next()? {
            'u' => {
                let mut length = measure_unicode_escape(rest)?;
                let digits = rest.get(1..length)?.trim_matches(['{', '}']);
                // A four-byte character whose first escape fits in 16 bits is a surrogate pair.
                if value_length == 4 && u16::from_str_radix(digits, 16).is_ok() {
                    while let Some(gap_length) = self.measure_line_continuation(&rest[length..]) {
                        length += gap_length;
                    }
                    length += 1 + measure_unicode_escape(rest.get(length + 1..)?)?;
                }
                length
            }
            'x' => 3,
            'U' if is_python => 9,
            'N' if is_python => rest.find('}')? + 1,
            // JavaScript ends an octal escape before it would exceed `\377`.
            first @ '0'..='7' => rest
                .bytes()
                .take(if first > '3' && !is_python { 2 } else { 3 })
                .take_while(|digit| (b'0'..=b'7').contains(digit))
                .count(),
            // Python keeps the backslash of an unrecognized escape sequence.
            other if is_python && !"\\'\"abfnrtv".contains(other) => return None,
            other => other.len_utf8(),
        };
        rest.is_char_boundary(length).then_some(length)
    }
}

/// Returns the length of the `uXXXX` or `u{X…}` at the start of `text`.
fn measure_unicode_escape(text: &str) -> Option<usize> {
    match text.starts_with("u{") {
        true => text.find('}').map(|end| end + 1),
        false => Some(5),
    }
}

fn measure_html_entity(raw: &str, value: &str) -> Option<(usize, usize)> {
    let name_length = raw[1..]
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'#')
        .count();
    let length = 1 + name_length + usize::from(raw[1 + name_length..].starts_with(';'));
    let raw_entity = &raw[..length];
    let decoded = html_escape::decode_html_entities(raw_entity);
    if decoded != raw_entity && value.starts_with(&*decoded) {
        return Some((length, decoded.len()));
    }
    // Browsers also decode a few entities that lack their semicolon.
    (!value.starts_with(raw_entity))
        .then(|| (length, value.chars().next().map_or(0, char::len_utf8)))
}
