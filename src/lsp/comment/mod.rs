//! Builds a suppression comment in the syntax that is valid above a finding's line.
//!
//! The context may be Python, JS, JSX, HTML, an inline script or style, or any of these in a string.

mod markup;
mod strings;

use std::path::Path;

use oxc_span::SourceType;
use serde::{Deserialize, Serialize};

use super::text::DocumentText;
use crate::config::suppress::MARKER;
use crate::fix::Replacement;
use crate::model::finding::Finding;
use crate::rules::INCOMPLETE_RULE_ID;
use crate::source::limits::Limits;
use crate::worker::{Job, WorkerPool};

const PLACEHOLDER_REASON: &str = "TODO say why this is safe";
const UNSUPPRESSIBLE_RULES: [&str; 2] = [INCOMPLETE_RULE_ID, "unused-suppression"];

/// Returns `None` if no comment can be inserted, or if it would not suppress `finding`.
pub fn create_suppression_edit(
    finding: &Finding,
    path: &Path,
    text: &DocumentText,
    workers: &WorkerPool,
) -> Option<Replacement> {
    let location = &finding.location;
    if location.is_minified || UNSUPPRESSIBLE_RULES.contains(&finding.rule) {
        return None;
    }
    let job = FindInsertionPoint {
        extension: path.extension()?.to_str()?.to_ascii_lowercase(),
        text: text.as_str().to_owned(),
        line_start: text.get_line_start(location),
        is_in_string: location.escape_syntax.is_some(),
    };
    let (start, syntax) = workers.run(&job, location).ok()??;

    let line = &job.text[start..];
    let indentation = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
    let line_ending = if job.text.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let (opener, closer) = syntax.get_delimiters();
    Some(Replacement {
        bytes: start..start,
        text: format!(
            "{indentation}{opener} {MARKER} {}: {PLACEHOLDER_REASON}{closer}{line_ending}",
            finding.rule
        ),
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CommentSyntax {
    Hash,
    DoubleSlash,
    Block,
    Jsx,
    Html,
}

impl CommentSyntax {
    fn get_delimiters(self) -> (&'static str, &'static str) {
        match self {
            Self::Hash => ("#", ""),
            Self::DoubleSlash => ("//", ""),
            Self::Block => ("/*", " */"),
            Self::Jsx => ("{/*", " */}"),
            Self::Html => ("<!--", " -->"),
        }
    }
}

/// The syntactic context at an offset.
enum InsertionContext {
    CommentAllowed(CommentSyntax),
    /// Inside a multiline string whose content starts at this offset.
    String(usize),
    /// Inside an HTML tag that starts at this offset.
    Tag(usize),
    CommentForbidden,
}

/// Finds the offset and syntax for a suppression comment. Runs in a worker because it parses.
#[derive(Serialize, Deserialize)]
pub struct FindInsertionPoint {
    extension: String,
    text: String,
    line_start: usize,
    /// Whether the finding is inside a string literal, which then contains view code.
    is_in_string: bool,
}

impl Job for FindInsertionPoint {
    type Output = Option<(usize, CommentSyntax)>;

    fn run(self, _limits: &Limits) -> Self::Output {
        let mut start = self.line_start;
        let mut context = self.get_context(start);
        if let InsertionContext::Tag(tag_start) = context {
            start = self.text[..tag_start]
                .rfind(['\r', '\n'])
                .map_or(0, |end| end + 1);
            context = self.get_context(start);
        }
        match context {
            InsertionContext::CommentAllowed(syntax) => Some((start, syntax)),
            _ => None,
        }
    }
}

impl FindInsertionPoint {
    fn get_context(&self, offset: usize) -> InsertionContext {
        let outer_context = match self.extension.as_str() {
            "css" => InsertionContext::CommentAllowed(CommentSyntax::Block),
            "py" => strings::get_python_context(&self.text, offset),
            extension => match SourceType::from_extension(extension) {
                Ok(source_type) => strings::get_javascript_context(&self.text, source_type, offset),
                // HTML templates and components use many file extensions.
                _ if matches!(extension, "html" | "vue" | "svelte")
                    || self.text.trim_start().starts_with('<') =>
                {
                    markup::get_html_context(&self.text, 0..offset)
                }
                _ => InsertionContext::CommentForbidden,
            },
        };
        let InsertionContext::String(start) = outer_context else {
            return outer_context;
        };
        let opens_tag = |start_offset: usize| {
            let is_blank = |character: char| character.is_whitespace() || character == '\\';
            self.text[start_offset..]
                .trim_start_matches(is_blank)
                .starts_with('<')
        };
        if opens_tag(start) || opens_tag(offset) {
            markup::get_html_context(&self.text, start..offset)
        } else if self.is_in_string {
            // A fragment of a script or style sheet.
            InsertionContext::CommentAllowed(CommentSyntax::Block)
        } else {
            InsertionContext::CommentForbidden
        }
    }
}
