//! Extracts registrations from servers in Go, C#, Java, Kotlin, Rust, PHP and Ruby.
//!
//! `lower` converts each language to one representation, `interpreter` runs it with the models in
//! `library` and `sdk`, and `registrations` converts the protocol messages that it created.

mod entry_points;
mod interpreter;
mod ir;
mod json;
mod language;
mod library;
mod lower;
mod prefilter;
mod program;
mod registrations;
mod request_data;
mod role;
mod sdk;
mod value;

use std::path::{Path, PathBuf};

use self::interpreter::Interpreter;
use self::language::Language;
pub use self::prefilter::may_register_view;
use self::program::Program;
use super::registration::Extraction;
use crate::source::{AnalysisError, FileRoot};

/// Runs in a worker. `paths` are the files under the `package` directory that passed the prefilter.
pub fn extract_registrations(paths: &[PathBuf], package: &Path, files: &FileRoot) -> Extraction {
    let paths: Vec<_> = paths
        .iter()
        .filter(|it| Language::from_path(it).is_some())
        .cloned()
        .collect();
    if paths.is_empty() {
        return Extraction::default();
    }
    let mut interpreter = Interpreter::new(Program::read(&paths, package, files));
    let messages = entry_points::collect_messages(&mut interpreter, paths.len());
    let program = &interpreter.program;
    let tools = registrations::collect_tools(&messages);
    let registrations = registrations::collect_registrations(&messages, &tools, program);
    let parsed_paths = program
        .lowered_files
        .keys()
        .map(|&index| &program.sources[index].path);
    let mut errors = program.errors.clone();
    for span in program
        .lowered_files
        .values()
        .flat_map(|it| &it.unparsed_spans)
    {
        if prefilter::may_contain_policy(span.as_str()) {
            errors.push(AnalysisError::new(
                span.locate(),
                "this code has a syntax error or is nested too deeply, and may register a view",
                "Fix the syntax. If it is valid, use `audit` to check the live server.",
            ));
        }
    }
    let sources = parsed_paths
        .chain(&interpreter.read_paths)
        .map(ToString::to_string)
        .collect();
    Extraction {
        registrations,
        tools,
        sources,
        errors,
        ..Extraction::default()
    }
}
