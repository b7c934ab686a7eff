use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::EscapeSyntax;

/// A range in a file. It includes an excerpt, so the file's text need not stay in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub path: Arc<str>,
    /// Lines and columns start at 1 and count characters. The end is exclusive.
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    /// Offsets into the file's decoded text, which has no byte order mark.
    pub bytes: Range<usize>,
    pub excerpt: Excerpt,
    /// The escape syntax that replacement text needs, if the range is inside a string literal.
    pub escape_syntax: Option<EscapeSyntax>,
    /// The line is long enough to be considered minified.
    pub is_minified: bool,
}

/// A short part of a location's first line. `text` is not sanitized for display.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Excerpt {
    pub text: String,
    /// The byte range of `text` that the location covers.
    pub highlight: Range<usize>,
    pub is_start_truncated: bool,
    pub is_end_truncated: bool,
}

impl Location {
    /// The start of the file `path`, for when no more precise location exists.
    pub fn file_start(path: &str) -> Self {
        Self {
            path: path.into(),
            line: 1,
            column: 1,
            end_line: 1,
            end_column: 1,
            bytes: 0..0,
            excerpt: Excerpt::default(),
            escape_syntax: None,
            is_minified: false,
        }
    }

    /// Orders by path, line and column.
    pub fn sort_key(&self) -> (&str, u32, u32) {
        (&self.path, self.line, self.column)
    }
}

/// A failure to read, parse or fully analyze an input. Reported as `analysis-incomplete`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{}:{}:{}: {cause}", location.path, location.line, location.column)]
pub struct AnalysisError {
    pub location: Box<Location>,
    pub cause: String,
    pub help: String,
}

impl AnalysisError {
    pub fn new(location: Location, cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            location: Box::new(location),
            cause: cause.into(),
            help: help.into(),
        }
    }
}
