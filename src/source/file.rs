use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ruff_text_size::TextSize;
use serde::{Deserialize, Serialize};

use super::{Excerpt, Location};

const EXCERPT_BYTES_BEFORE: usize = 48;
const EXCERPT_BYTES_AFTER: usize = 96;
/// A line with more bytes than this is considered minified.
pub const MINIFIED_LINE_LENGTH: usize = 1000;
const CHECKPOINT_INTERVAL: usize = 1024;

/// The text of a file and its display path.
#[derive(Debug, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: Arc<str>,
    pub text: String,
    #[serde(skip)]
    line_index: OnceLock<LineIndex>,
}

#[derive(Debug)]
struct LineIndex {
    lines: ruff_source_file::LineIndex,
    /// The character count before each multiple of `CHECKPOINT_INTERVAL` bytes, for fast column
    /// lookup in long lines.
    character_counts: Vec<usize>,
}

impl SourceFile {
    pub fn new(path: &str, text: String) -> Arc<Self> {
        Arc::new(Self {
            path: path.into(),
            text,
            line_index: OnceLock::new(),
        })
    }

    /// Decodes as a browser does: UTF-8, unless a byte order mark says otherwise.
    pub fn decode(path: &str, bytes: &[u8]) -> Arc<Self> {
        Self::new(path, encoding_rs::UTF_8.decode(bytes).0.into_owned())
    }

    pub fn locate(&self, bytes: Range<usize>) -> Location {
        let start = self.text.floor_char_boundary(bytes.start);
        let end = self.text.ceil_char_boundary(bytes.end).max(start);
        let (line, column) = self.get_line_and_column(start);
        let (end_line, end_column) = self.get_line_and_column(end);
        let line_bytes = self.get_line_range(line);
        Location {
            path: self.path.clone(),
            line,
            column,
            end_line,
            end_column,
            bytes: start..end,
            is_minified: self.is_minified_at(start),
            excerpt: self.create_excerpt(line_bytes, start..end),
            escape_syntax: None,
        }
    }

    pub(super) fn is_minified_at(&self, offset: usize) -> bool {
        let line = (self.get_line_index().lines).line_index(TextSize::new(offset as u32));
        self.get_line_range(line.get() as u32).len() > MINIFIED_LINE_LENGTH
    }

    /// Returns the byte range of a 1-based line, without its terminator. Empty past the last line.
    pub fn get_line_range(&self, line_number: u32) -> Range<usize> {
        let starts = self.get_line_index().lines.line_starts();
        let get_line_start = |line: usize| {
            starts
                .get(line)
                .map_or(self.text.len(), |start| start.to_usize())
        };
        let start = get_line_start((line_number as usize).saturating_sub(1));
        let text = &self.text[start..get_line_start(line_number as usize)];
        start..start + text.trim_end_matches(['\r', '\n']).len()
    }

    fn get_line_and_column(&self, offset: usize) -> (u32, u32) {
        let lines = &self.get_line_index().lines;
        let line = lines.line_index(TextSize::new(offset as u32));
        let line_start = lines.line_start(line, &self.text).to_usize();
        let column =
            self.count_characters_before(offset) - self.count_characters_before(line_start);
        (line.get() as u32, column as u32 + 1)
    }

    fn count_characters_before(&self, offset: usize) -> usize {
        let checkpoint = offset / CHECKPOINT_INTERVAL;
        self.get_line_index().character_counts[checkpoint]
            + count_characters(&self.text.as_bytes()[checkpoint * CHECKPOINT_INTERVAL..offset])
    }

    fn create_excerpt(&self, line: Range<usize>, bytes: Range<usize>) -> Excerpt {
        let start = bytes.start.min(line.end);
        let excerpt_start = self
            .text
            .ceil_char_boundary(start.saturating_sub(EXCERPT_BYTES_BEFORE))
            .max(line.start);
        let excerpt_end = self
            .text
            .floor_char_boundary(start + EXCERPT_BYTES_AFTER)
            .min(line.end);
        Excerpt {
            text: self.text[excerpt_start..excerpt_end].to_owned(),
            highlight: start - excerpt_start..bytes.end.min(excerpt_end) - excerpt_start,
            is_start_truncated: !self.text[line.start..excerpt_start].trim_end().is_empty(),
            is_end_truncated: excerpt_end < line.end,
        }
    }

    fn get_line_index(&self) -> &LineIndex {
        self.line_index.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let totals = bytes.chunks(CHECKPOINT_INTERVAL).scan(0, |total, chunk| {
                *total += count_characters(chunk);
                Some(*total)
            });
            LineIndex {
                lines: ruff_source_file::LineIndex::from_source_text(&self.text),
                character_counts: [0].into_iter().chain(totals).collect(),
            }
        })
    }
}

fn count_characters(bytes: &[u8]) -> usize {
    if bytes.is_ascii() {
        return bytes.len();
    }
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}
