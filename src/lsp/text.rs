//! A document's text, with conversions to and from LSP positions in UTF-16 code units.

use std::cell::OnceCell;
use std::ops;
use std::sync::Arc;

use gen_lsp_types::{Position, Range, TextDocumentContentChangeEvent as Change};

use crate::source::{Location, SourceFile};

const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct DocumentText {
    /// Includes the byte order mark if the editor sent one.
    source: Arc<SourceFile>,
    /// The byte offsets of the characters that are surrogate pairs in UTF-16.
    surrogate_offsets: OnceCell<Vec<usize>>,
}

impl From<Arc<SourceFile>> for DocumentText {
    fn from(source: Arc<SourceFile>) -> Self {
        Self {
            source,
            surrogate_offsets: OnceCell::new(),
        }
    }
}

impl DocumentText {
    pub fn new(text: String) -> Self {
        SourceFile::new("", text).into()
    }

    /// The text that the engine analyzes, without a byte order mark.
    pub fn as_str(&self) -> &str {
        let text = &self.source.text;
        text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
    }

    pub fn with_change(&self, change: Change) -> Self {
        Self::new(match change {
            Change::TextDocumentContentChangeWholeDocument(whole) => whole.text,
            Change::TextDocumentContentChangePartial(part) => {
                let start = self.get_offset(part.range.start);
                let end = self.get_offset(part.range.end).max(start);
                let text = &self.source.text;
                [&text[..start], &part.text, &text[end..]].concat()
            }
        })
    }

    pub fn get_range(&self, location: &Location) -> Range {
        let has_bom = self.get_bom_length() > 0;
        let to_position =
            |line, column| self.get_position(line, column + u32::from(has_bom && line == 1));
        Range::new(
            to_position(location.line, location.column),
            to_position(location.end_line, location.end_column),
        )
    }

    /// The range to underline: only the first line, so that a multiline finding stays readable.
    pub fn get_first_line_range(&self, location: &Location) -> Range {
        let range = self.get_range(location);
        if location.end_line == location.line {
            return range;
        }
        let end = self.source.get_line_range(location.line).end;
        let column = self.source.locate(end..end).column;
        Range::new(
            range.start,
            self.get_position(location.line, column).max(range.start),
        )
    }

    /// Converts a byte range of [`DocumentText::as_str`] to an LSP range.
    pub fn convert_byte_range(&self, bytes: &ops::Range<usize>) -> Range {
        let bom_length = self.get_bom_length();
        let location = self
            .source
            .locate(bytes.start + bom_length..bytes.end + bom_length);
        Range::new(
            self.get_position(location.line, location.column),
            self.get_position(location.end_line, location.end_column),
        )
    }

    /// The offset in [`DocumentText::as_str`] of the start of the first line of `location`.
    pub fn get_line_start(&self, location: &Location) -> usize {
        let line = self.source.get_line_range(location.line);
        line.start.saturating_sub(self.get_bom_length())
    }

    fn get_bom_length(&self) -> usize {
        self.source.text.len() - self.as_str().len()
    }

    /// `line` and `column` are 1-based, and `column` counts characters.
    fn get_position(&self, line: u32, column: u32) -> Position {
        let bytes = self.source.get_line_range(line);
        let surrogate_offsets = self.get_surrogate_offsets();
        let on_line = &surrogate_offsets[surrogate_offsets
            .partition_point(|&offset| offset < bytes.start)
            ..surrogate_offsets.partition_point(|&offset| offset < bytes.end)];
        let extra_units =
            on_line.partition_point(|&offset| self.source.locate(offset..offset).column < column);
        Position::new(
            line.saturating_sub(1),
            column.saturating_sub(1) + extra_units as u32,
        )
    }

    /// Clamps `position` to the end of its line, or of the text.
    fn get_offset(&self, position: Position) -> usize {
        let line = self.source.get_line_range(position.line.saturating_add(1));
        let mut unit_count = 0;
        let mut characters = self.source.text[line.clone()].char_indices();
        let matched = characters.find(|(_, character)| {
            unit_count += character.len_utf16();
            unit_count > position.character as usize
        });
        matched.map_or(line.end, |(offset, _)| line.start + offset)
    }

    fn get_surrogate_offsets(&self) -> &[usize] {
        self.surrogate_offsets.get_or_init(|| {
            // Their UTF-8 encoding starts with a byte from F0 to F4.
            let bytes = self.source.text.as_bytes();
            let mut offsets: Vec<_> = memchr::memchr3_iter(0xF0, 0xF1, 0xF2, bytes)
                .chain(memchr::memchr2_iter(0xF3, 0xF4, bytes))
                .collect();
            offsets.sort_unstable();
            offsets
        })
    }
}

#[cfg(test)]
mod tests {
    use gen_lsp_types::TextDocumentContentChangePartial;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TEXT_PATTERN: &str = "(a|é|€|😀|\u{10FFFF}|\n|\r\n){0,12}";

    /// Reference implementation: the position at the end of `before`.
    fn compute_end_position(before: &str) -> Position {
        let last_line = before.rsplit('\n').next().unwrap();
        Position::new(
            before.matches('\n').count() as u32,
            last_line.encode_utf16().count() as u32,
        )
    }

    fn replace_range(text: &DocumentText, range: Range, replacement: &str) -> String {
        let change = TextDocumentContentChangePartial::new(range, None, replacement.into());
        text.with_change(change.into()).as_str().to_owned()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn positions_count_utf16_units(
            bom in "\u{feff}?", before in TEXT_PATTERN, inside in TEXT_PATTERN, after in TEXT_PATTERN,
        ) {
            let text = DocumentText::new(format!("{bom}{before}{inside}{after}"));
            let bytes = before.len()..before.len() + inside.len();
            let range = Range::new(
                compute_end_position(&format!("{bom}{before}")),
                compute_end_position(&format!("{bom}{before}{inside}")),
            );
            let engine_source = SourceFile::new("", text.as_str().to_owned());
            prop_assert_eq!(text.get_range(&engine_source.locate(bytes.clone())), range);
            prop_assert_eq!(text.convert_byte_range(&bytes), range);
            prop_assert_eq!(replace_range(&text, range, "new"), format!("{before}new{after}"));
        }
    }

    #[test]
    fn clamps_out_of_range_positions() {
        let text = DocumentText::new("a\r\nb".into());
        let range = Range::new(Position::new(0, 9), Position::new(u32::MAX, u32::MAX));
        assert_eq!(replace_range(&text, range, "!"), "a!");
    }
}
