//! Decodes the bytes of a file, and recognizes content that is not HTML text.

use std::borrow::Cow;

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8};

use super::HOLE;

/// The length of the resource header in the WHATWG MIME Sniffing standard.
const SNIFFED_BYTES: usize = 1445;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DecodeError {
    #[error("the text is UTF-16 without a byte order mark, or UTF-32")]
    WideCharacters,
    #[error("the encoding `{0}` in the coding declaration is not supported")]
    UnsupportedEncoding(String),
}

/// Decodes the file `path` as UTF-8, unless a byte order mark or a Python coding declaration names
/// another encoding. Invalid bytes become U+FFFD, as in Node.js and browsers.
pub fn decode_text<'a>(path: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, DecodeError> {
    let text = get_declared_encoding(path, bytes)?.decode(bytes).0;
    match has_wide_characters(text.as_bytes()) {
        true => Err(DecodeError::WideCharacters),
        false => Ok(text),
    }
}

/// Like `decode_text`, but keeps the ASCII content of UTF-16 and UTF-32, so that a search finds
/// the file and reading it reports the encoding.
pub fn decode_for_search<'a>(path: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, DecodeError> {
    match decode_text(path, bytes) {
        Err(DecodeError::WideCharacters) => Ok(UTF_8.decode(bytes).0.replace('\0', "").into()),
        result => result,
    }
}

/// Returns why `text` is not HTML, which a parser would accept as a page without any script.
pub fn describe_non_html(text: &str) -> Option<&'static str> {
    let bytes = text.trim_start().as_bytes();
    let is_tag_at = |offset: usize| matches!(bytes[offset..], [b'<', next, ..] if next.is_ascii_alphabetic() || b"!?".contains(&next));
    let is_binary = |byte: &u8| matches!(byte, 0..=8 | 0x0B | 0x0E..=0x1A | 0x1C..=0x1F);
    if is_tag_at(0) {
        None
    } else if bytes.iter().take(SNIFFED_BYTES).any(is_binary) {
        Some("it is binary data, or text in an encoding other than UTF-8")
    } else if text.contains(HOLE) || memchr::memchr_iter(b'<', bytes).any(is_tag_at) {
        None
    } else {
        Some("it contains no tag")
    }
}

/// Returns the declared encoding if each character maps back to its own bytes, or else UTF-8.
pub fn get_editable_encoding(path: &str, bytes: &[u8]) -> &'static Encoding {
    let is_reversible = |encoding: &&'static Encoding| {
        ![UTF_8, ISO_2022_JP].contains(encoding)
            && encoding.encode(&encoding.decode(bytes).0).0 == bytes
    };
    (get_declared_encoding(path, bytes)
        .ok()
        .filter(is_reversible))
    .unwrap_or(UTF_8)
}

/// Returns the encoding that a Python file declares in its first two lines (PEP 263), or UTF-8.
fn get_declared_encoding(path: &str, bytes: &[u8]) -> Result<&'static Encoding, DecodeError> {
    let is_python = (path.rsplit_once('.')).is_some_and(|(_, it)| it.eq_ignore_ascii_case("py"));
    match is_python.then(|| find_coding_declaration(bytes)).flatten() {
        Some(name) => get_python_encoding(&name).ok_or(DecodeError::UnsupportedEncoding(name)),
        None => Ok(UTF_8),
    }
}

fn find_coding_declaration(bytes: &[u8]) -> Option<String> {
    let first_line_end = memchr::memchr2(b'\r', b'\n', bytes).unwrap_or(bytes.len());
    let (first_line, rest) = bytes.split_at(first_line_end);
    let rest = (rest.strip_prefix(b"\r\n").or(rest.get(1..))).unwrap_or_default();
    let second_line = rest.split(|byte| b"\r\n".contains(byte)).next()?;
    [first_line, second_line]
        .into_iter()
        .map(<[u8]>::trim_ascii_start)
        .take_while(|line| line.first().is_none_or(|&byte| byte == b'#'))
        .find_map(|line| {
            memchr::memmem::find_iter(line, b"coding").find_map(|offset| {
                let [b':' | b'=', value @ ..] = &line[offset + "coding".len()..] else {
                    return None;
                };
                let name: String = (value.trim_ascii_start().iter())
                    .take_while(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
                    .map(|&byte| char::from(byte))
                    .collect();
                (!name.is_empty()).then_some(name)
            })
        })
}

/// Maps a Python codec name to the WHATWG encoding that decodes it.
fn get_python_encoding(name: &str) -> Option<&'static Encoding> {
    let name = name.to_ascii_lowercase().replace('_', "-");
    let label = match &*name {
        name if name.starts_with("utf-8-") => "utf-8",
        name if name.starts_with("latin-1-") || name.starts_with("iso-8859-1-") => "latin1",
        "u8" | "utf" | "cp65001" => "utf-8",
        "latin" | "iso-latin-1" => "latin1",
        "latin9" | "latin-9" => "iso-8859-15",
        "cp874" => "windows-874",
        "cp932" | "shiftjis" | "mskanji" => "shift_jis",
        "cp936" | "euc-cn" => "gbk",
        "cp949" | "euckr" | "uhc" => "euc-kr",
        "cp950" => "big5",
        "eucjp" | "ujis" => "euc-jp",
        "iso2022-jp" => "iso-2022-jp",
        "mac-roman" | "macroman" => "macintosh",
        "mac-cyrillic" => "x-mac-cyrillic",
        name => name,
    };
    [
        label.to_owned(),
        label.replace('-', "_"),
        label.replace('-', ""),
    ]
    .iter()
    .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
}

/// Whether `bytes` start with printable ASCII characters that are padded with NUL bytes.
fn has_wide_characters(bytes: &[u8]) -> bool {
    let Some(prefix) = bytes.first_chunk::<16>() else {
        return false;
    };
    let characters = || prefix.iter().filter(|&&byte| byte != 0);
    matches!(characters().count(), 4 | 8)
        && prefix
            .as_chunks::<2>()
            .0
            .iter()
            .all(|pair| pair.contains(&0))
        && characters().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
}
