use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{EscapeSyntax, HOLE, Location, SourceFile};

/// Text that was sliced, decoded or concatenated from files. Every offset maps to its source file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MappedText {
    buffer: Buffer,
    /// Never empty.
    sources: Vec<Arc<SourceFile>>,
    /// In text order, from offset 0. Never empty.
    segments: Vec<Segment>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Buffer {
    /// A range of the only source, so that slicing a plain file copies nothing.
    Shared(Range<usize>),
    Owned(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Segment {
    start: usize,
    source_index: usize,
    bytes: Range<usize>,
    /// Maps byte for byte. Otherwise every offset in the segment maps to all of `bytes`.
    is_verbatim: bool,
    escape_syntax: Option<EscapeSyntax>,
}

impl From<Arc<SourceFile>> for MappedText {
    fn from(source: Arc<SourceFile>) -> Self {
        let bytes = 0..source.text.len();
        Self {
            buffer: Buffer::Shared(bytes.clone()),
            sources: vec![source],
            segments: vec![Segment {
                start: 0,
                source_index: 0,
                bytes,
                is_verbatim: true,
                escape_syntax: None,
            }],
        }
    }
}

impl MappedText {
    pub fn as_str(&self) -> &str {
        match &self.buffer {
            Buffer::Shared(bytes) => &self.sources[0].text[bytes.clone()],
            Buffer::Owned(text) => text,
        }
    }

    /// The files that the text came from.
    pub fn sources(&self) -> &[Arc<SourceFile>] {
        &self.sources
    }

    /// For serializing a file once for many texts. The list must be restored before any other use.
    pub fn sources_mut(&mut self) -> &mut Vec<Arc<SourceFile>> {
        &mut self.sources
    }

    pub fn locate(&self, range: Range<usize>) -> Location {
        let origin = self.merge_segments(range);
        Location {
            escape_syntax: origin.escape_syntax,
            ..self.sources[origin.source_index].locate(origin.bytes)
        }
    }

    /// The `is_minified` of the location at `offset`, without the cost of its excerpt and columns.
    pub fn is_minified_at(&self, offset: usize) -> bool {
        let origin = self.merge_segments(offset..offset);
        self.sources[origin.source_index].is_minified_at(origin.bytes.start)
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let buffer = match &self.buffer {
            Buffer::Shared(bytes) => {
                Buffer::Shared(bytes.start + range.start..bytes.start + range.end)
            }
            Buffer::Owned(text) => Buffer::Owned(text[range.clone()].to_owned()),
        };
        Self {
            buffer,
            sources: self.sources.clone(),
            segments: self.slice_segments(range, 0).collect(),
        }
    }

    /// Returns `text`, mapped to all of `range`.
    pub fn map_replacement(&self, range: Range<usize>, text: &str) -> Self {
        Self {
            buffer: Buffer::Owned(text.to_owned()),
            sources: self.sources.clone(),
            segments: vec![self.merge_segments(range)],
        }
    }

    /// Returns a hole, mapped to the expression at `range`.
    pub fn map_hole(&self, range: Range<usize>) -> Self {
        self.map_replacement(range, HOLE)
    }

    /// Maps `value`, which a parser decoded, to the string literal content at `range`.
    pub fn map_decoded_literal(
        &self,
        range: Range<usize>,
        value: &str,
        escape_syntax: EscapeSyntax,
    ) -> Self {
        let raw = &self.as_str()[range.clone()];
        let effective_syntax = escape_syntax.get_effective_syntax(raw, value);
        let mut segments = Vec::new();
        let (mut raw_offset, mut value_offset) = (0, 0);
        while raw_offset < raw.len() && value_offset < value.len() {
            let (raw_rest, value_rest) = (&raw[raw_offset..], &value[value_offset..]);
            let text_offset = range.start + raw_offset;
            let common_prefix = raw_rest.char_indices().zip(value_rest.chars()).take_while(
                |&((offset, raw_character), value_character)| {
                    raw_character == value_character
                        && effective_syntax
                            .measure_escape(&raw_rest[offset..], &value_rest[offset..])
                            .is_none()
                },
            );
            let (raw_length, length) = match common_prefix
                .map(|(_, character)| character.len_utf8())
                .sum()
            {
                0 => {
                    let first_character_length = |text: &str| text.ceil_char_boundary(1);
                    let lengths = effective_syntax
                        .measure_escape(raw_rest, value_rest)
                        .unwrap_or((
                            first_character_length(raw_rest),
                            first_character_length(value_rest),
                        ));
                    if lengths.1 > 0 {
                        segments.push(Segment {
                            start: value_offset,
                            ..self.merge_segments(text_offset..text_offset + lengths.0)
                        });
                    }
                    lengths
                }
                length => {
                    segments.extend(
                        self.slice_segments(text_offset..text_offset + length, value_offset),
                    );
                    (length, length)
                }
            };
            raw_offset += raw_length;
            value_offset += length;
        }
        if value_offset < value.len() || segments.is_empty() {
            segments.push(Segment {
                start: value_offset,
                ..self.merge_segments(range.start + raw_offset..range.end)
            });
        }
        for segment in &mut segments {
            segment.escape_syntax.get_or_insert(escape_syntax);
        }
        Self {
            buffer: Buffer::Owned(value.to_owned()),
            sources: self.sources.clone(),
            segments,
        }
    }

    pub fn push(&mut self, other: &Self) {
        let offset = self.as_str().len();
        if offset == 0 {
            return self.clone_from(other);
        }
        if other.as_str().is_empty() {
            return;
        }
        match &mut self.buffer {
            Buffer::Owned(text) => text.push_str(other.as_str()),
            Buffer::Shared(_) => {
                self.buffer = Buffer::Owned([self.as_str(), other.as_str()].concat())
            }
        }
        let indices: Vec<usize> = other
            .sources
            .iter()
            .map(|source| self.intern_source(source))
            .collect();
        self.segments
            .extend(other.segments.iter().map(|segment| Segment {
                start: segment.start + offset,
                source_index: indices[segment.source_index],
                ..segment.clone()
            }));
    }

    fn intern_source(&mut self, source: &Arc<SourceFile>) -> usize {
        self.sources
            .iter()
            .position(|existing| Arc::ptr_eq(existing, source))
            .unwrap_or_else(|| {
                self.sources.push(source.clone());
                self.sources.len() - 1
            })
    }

    /// Returns the segments that cover `range`, trimmed to it and rebased to begin at `start`.
    fn slice_segments(&self, range: Range<usize>, start: usize) -> impl Iterator<Item = Segment> {
        self.segments[self.find_covering_segments(&range)]
            .iter()
            .map(move |segment| Segment {
                start: start + segment.start.saturating_sub(range.start),
                bytes: segment.map_range(&range),
                ..segment.clone()
            })
    }

    fn find_covering_segments(&self, range: &Range<usize>) -> Range<usize> {
        let first = self
            .segments
            .partition_point(|segment| segment.start <= range.start)
            - 1;
        first
            ..self
                .segments
                .partition_point(|segment| segment.start < range.end)
                .max(first + 1)
    }

    /// Returns one segment for all of `range`, truncated if the range ends in another file.
    fn merge_segments(&self, range: Range<usize>) -> Segment {
        let covering_segments = &self.segments[self.find_covering_segments(&range)];
        let (first, last) = (
            &covering_segments[0],
            &covering_segments[covering_segments.len() - 1],
        );
        let mut bytes = first.map_range(&range);
        if last.source_index == first.source_index {
            bytes.end = bytes.end.max(last.map_range(&range).end);
        }
        if range.is_empty() {
            bytes.end = bytes.start;
        }
        Segment {
            start: 0,
            bytes,
            is_verbatim: false,
            ..*first
        }
    }
}

impl Segment {
    fn map_range(&self, range: &Range<usize>) -> Range<usize> {
        if !self.is_verbatim {
            return self.bytes.clone();
        }
        let map_offset = |offset: usize| {
            (self.bytes.start + offset.saturating_sub(self.start)).min(self.bytes.end)
        };
        map_offset(range.start)..map_offset(range.end)
    }
}
