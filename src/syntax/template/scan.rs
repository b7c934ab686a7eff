//! Finds delimiters in JavaScript that is embedded in a template.

use memchr::{memchr, memmem};

/// Returns the first offset in `code` that satisfies `is_match` and is outside all brackets,
/// strings, comments and regular expressions.
pub fn find_top_level(code: &str, mut is_match: impl FnMut(usize) -> bool) -> Option<usize> {
    let bytes = code.as_bytes();
    let mut open_brackets = Vec::new();
    let (mut offset, mut previous) = (0, b'(');
    while let Some(&byte) = bytes.get(offset) {
        if open_brackets.is_empty() && code.is_char_boundary(offset) && is_match(offset) {
            return Some(offset);
        }
        let rest = &bytes[offset + 1..];
        let is_in_template = open_brackets.last() == Some(&b'`');
        offset += 1 + match (byte, rest.first()) {
            (b'\\', _) => 1,
            (b'`', _) if is_in_template => open_brackets.pop().map_or(0, |_| 0),
            (b'$', Some(b'{')) if is_in_template => {
                open_brackets.push(b'{');
                1
            }
            _ if is_in_template => 0,
            (b'(' | b'[' | b'{' | b'`', _) => {
                open_brackets.push(byte);
                0
            }
            (b')' | b']' | b'}', _) => open_brackets.pop().map_or(0, |_| 0),
            (b'/', Some(b'/')) => memchr(b'\n', rest)?,
            (b'/', Some(b'*')) => memmem::find(&rest[1..], b"*/")? + 3,
            (b'/', _) if b"(,=:[!&|?{;>".contains(&previous) => measure_literal(rest, byte)?,
            (b'"' | b'\'', _) => measure_literal(rest, byte)?,
            _ => 0,
        };
        if !byte.is_ascii_whitespace() {
            previous = byte;
        }
    }
    None
}

/// Returns the length of the string or regular expression in `rest`, including `delimiter`.
fn measure_literal(rest: &[u8], delimiter: u8) -> Option<usize> {
    let (mut offset, mut is_in_class) = (0, false);
    loop {
        match *rest.get(offset)? {
            b'\\' => offset += 1,
            b'[' if delimiter == b'/' => is_in_class = true,
            b']' => is_in_class = false,
            byte if byte == delimiter && !is_in_class => return Some(offset + 1),
            _ => {}
        }
        offset += 1;
    }
}

/// Returns the offsets of `keyword` at the top level of `code`, where it is a separate word.
pub fn find_keywords(code: &str, keyword: &str) -> Vec<usize> {
    let is_word_character =
        |character: char| character.is_alphanumeric() || "_$.".contains(character);
    let mut offsets = Vec::new();
    find_top_level(code, |offset| {
        let is_keyword = (code[offset..].strip_prefix(keyword))
            .is_some_and(|rest| !rest.starts_with(is_word_character))
            && !code[..offset].ends_with(is_word_character);
        offsets.extend(is_keyword.then_some(offset));
        false
    });
    offsets
}
