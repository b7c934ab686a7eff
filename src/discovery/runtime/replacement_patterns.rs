//! Detects a file that is corrupted because the code passes it to `replace` as a replacement string.

use std::sync::LazyLock;

use regex::Regex;

use super::ServerRuntime;
use super::regex_replace::RegexMatch;
use crate::dataflow::{Evaluator, Expr, Text, Value};
use crate::source::{AnalysisError, MappedText};

static JAVASCRIPT_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:&&|[$&`'])").expect("the pattern is valid"));
static PYTHON_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\[\\0-9A-Za-z]").expect("the pattern is valid"));

/// The sequences that are special in a replacement string.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PatternSyntax {
    None,
    JavaScript,
    /// That of `re.sub`.
    Python,
}

impl ServerRuntime<'_> {
    /// Logs an error for each file in `replacement` that has a pattern whose expansion breaks it.
    pub(super) fn check_inserted_files(
        &self,
        evaluator: &mut Evaluator,
        replacement: Value,
        regex_match: &RegexMatch,
        syntax: PatternSyntax,
        site: Expr,
    ) {
        let mut pending_values = vec![replacement];
        while let Some(value) = pending_values.pop() {
            match value {
                Value::Text(id) if evaluator.consume_step() => match evaluator.get_text(id) {
                    Text::Concatenation(parts) => {
                        pending_values.extend(parts.iter().flat_map(|it| it.values.iter()));
                    }
                    Text::Mapped(text) => {
                        let call_location = evaluator.tree.locate(site.node);
                        let mut log = self.log.borrow_mut();
                        let is_file = (text.sources().first())
                            .is_some_and(|it| log.find_read_path(it).is_some());
                        if is_file
                            && log.errors.iter().all(|it| *it.location != call_location)
                            && let Some(cause) = describe_corruption(text, regex_match, syntax)
                        {
                            (log.errors).push(AnalysisError::new(call_location, cause, HELP));
                        }
                    }
                    Text::Derived { .. } => {}
                },
                _ => {}
            }
        }
    }
}

const HELP: &str =
    "Pass a function that returns the replacement, whose result is inserted verbatim.";

fn describe_corruption(
    text: &MappedText,
    regex_match: &RegexMatch,
    syntax: PatternSyntax,
) -> Option<String> {
    // `$&` mostly occurs in a string literal, which only some inserted text terminates.
    let matched_text = regex_match.group(0)?;
    let ends_string = matched_text.contains(['"', '\'', '\n']) || matched_text.contains("</script");
    let pattern = match syntax {
        PatternSyntax::None => None,
        PatternSyntax::Python => PYTHON_PATTERN.find(text.as_str()),
        PatternSyntax::JavaScript => (JAVASCRIPT_PATTERN.find_iter(text.as_str()))
            .find(|it| it.as_str() != "$$" && (it.as_str() != "$&" || ends_string)),
    }?;
    let location = text.locate(pattern.range());
    Some(format!(
        "this call expands the replacement pattern {} at `{}:{}:{}`, so the server sends a corrupted copy of that file",
        &pattern.as_str()[..2],
        location.path,
        location.line,
        location.column
    ))
}
