//! Applies fixes to one file, preserving every byte outside the edits.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io, iter};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::unified_diff::{DiffLimitation, UnifiedDiff, create_unified_diff};
use super::{Replacement, SkipReason, merge_fixes};
use crate::model::finding::Fix;
use crate::source::atomic_write::write_file_atomically;
use crate::source::encoding::get_editable_encoding;

/// A range of a file's raw bytes, and the bytes that replace it.
pub(super) type ByteReplacement = (Range<usize>, Vec<u8>);

#[derive(Debug)]
pub struct FileChange {
    /// The path as it appears in reports.
    pub path: Arc<str>,
    /// The title of each applied fix.
    pub fix_titles: Vec<String>,
    original_bytes: Vec<u8>,
    /// Sorted, with offsets into the decoded text.
    replacements: Vec<Replacement>,
}

impl FileChange {
    pub(super) fn new(path: &Arc<str>, fixes: &[&Fix]) -> Result<Self, SkipReason> {
        let to_skip_reason = |error: io::Error| SkipReason::Unreadable(error.to_string());
        let file_path = Path::new(&**path);
        let original_bytes = fs::read(file_path).map_err(to_skip_reason)?;
        let encoding = get_editable_encoding(path, &original_bytes);
        let text = encoding.decode(&original_bytes).0;
        let (applied_fixes, replacements) = merge_fixes(fixes, file_path, &text)?;
        if file_path
            .metadata()
            .map_err(to_skip_reason)?
            .permissions()
            .readonly()
        {
            return Err(SkipReason::ReadOnly);
        }
        Ok(Self {
            path: path.clone(),
            fix_titles: applied_fixes.iter().map(|fix| fix.title.clone()).collect(),
            replacements,
            original_bytes,
        })
    }

    pub fn to_unified_diff(&self) -> UnifiedDiff {
        let create_diff = |bytes: &[u8]| {
            create_unified_diff(
                &self.path,
                bytes,
                &encode_replacements(&self.path, bytes, &self.replacements),
            )
        };
        match UTF_8.decode(&self.original_bytes) {
            (_, encoding, _) if encoding == UTF_8 => create_diff(&self.original_bytes),
            (text, ..) => UnifiedDiff {
                limitation: Some(DiffLimitation::Transcoded),
                ..create_diff(text.as_bytes())
            },
        }
    }

    /// Replaces the file atomically. Symbolic links to it are preserved.
    pub fn write_to_disk(&self) -> io::Result<()> {
        let path = Path::new(&*self.path);
        if fs::read(path)? != self.original_bytes {
            return Err(io::Error::other(SkipReason::Changed));
        }
        write_file_atomically(
            path,
            &apply_replacements(&self.path, &self.original_bytes, &self.replacements),
        )
    }
}

fn apply_replacements(path: &str, bytes: &[u8], replacements: &[Replacement]) -> Vec<u8> {
    splice_bytes(bytes, &encode_replacements(path, bytes, replacements))
}

pub(super) fn splice_bytes(bytes: &[u8], replacements: &[ByteReplacement]) -> Vec<u8> {
    let mut output = Vec::new();
    let mut copied_offset = 0;
    for (range, inserted) in replacements {
        output.extend(&bytes[copied_offset..range.start]);
        output.extend(inserted);
        copied_offset = range.end;
    }
    output.extend(&bytes[copied_offset..]);
    output
}

/// Converts `replacements` (sorted, with offsets into the decoded text) to the encoding of `bytes`.
fn encode_replacements(
    path: &str,
    bytes: &[u8],
    replacements: &[Replacement],
) -> Vec<ByteReplacement> {
    let (encoding, bom_length) =
        Encoding::for_bom(bytes).unwrap_or_else(|| (get_editable_encoding(path, bytes), 0));
    let text = &encoding.decode(bytes).0;
    let mut char_widths = iter_char_widths(&bytes[bom_length..], text, encoding);
    let (mut decoded_offset, mut raw_offset) = (0, bom_length);
    let mut advance_to = |offset: usize| {
        while decoded_offset < offset
            && let Some((decoded_width, raw_width)) = char_widths.next()
        {
            decoded_offset += decoded_width;
            raw_offset += raw_width;
        }
        raw_offset.min(bytes.len())
    };
    let encode_replacement = |replacement: &Replacement| {
        let range = advance_to(replacement.bytes.start)..advance_to(replacement.bytes.end);
        (range, encode_text(&replacement.text, encoding))
    };
    replacements.iter().map(encode_replacement).collect()
}

/// Yields the byte length of each character as `(in text, in bytes)`.
fn iter_char_widths<'a>(
    bytes: &'a [u8],
    text: &'a str,
    encoding: &'static Encoding,
) -> Box<dyn Iterator<Item = (usize, usize)> + 'a> {
    if encoding != UTF_8 {
        return Box::new(
            text.chars()
                .map(move |c| (c.len_utf8(), encode_text(&c.to_string(), encoding).len())),
        );
    }
    Box::new(bytes.utf8_chunks().flat_map(|chunk| {
        let invalid_widths = (
            char::REPLACEMENT_CHARACTER.len_utf8(),
            chunk.invalid().len(),
        );
        iter::repeat_n((1, 1), chunk.valid().len())
            .chain((invalid_widths.1 > 0).then_some(invalid_widths))
    }))
}

fn encode_text(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    match encoding {
        _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => encoding.encode(text).0.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Returns `bytes` with the first "OLD" in its decoded text replaced by "new".
    fn replace_marker(bytes: &[u8]) -> Vec<u8> {
        let text = UTF_8.decode(bytes).0;
        let start = text.find("OLD").unwrap();
        let replacement = Replacement {
            bytes: start..start + 3,
            text: "new".to_owned(),
        };
        apply_replacements("", bytes, &[replacement])
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn preserves_invalid_utf8_bytes(head: Vec<u8>, tail: Vec<u8>) {
            let file = |word: &[u8]| [b"<", &*head, b" ", word, &tail].concat();
            prop_assert_eq!(replace_marker(&file(b"OLD")), file(b"new"));
        }

        #[test]
        fn preserves_encoding_and_byte_order_mark(
            head: String,
            tail: String,
            encoding in prop::sample::select(vec![UTF_8, UTF_16BE, UTF_16LE]),
        ) {
            let file = |word| encode_text(&format!("\u{feff}{head} {word}{tail}"), encoding);
            prop_assert_eq!(replace_marker(&file("OLD")), file("new"));
        }
    }
}
