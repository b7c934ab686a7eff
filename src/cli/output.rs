//! Writes command output to a file, standard output or standard error.

use std::env;
use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Context;
use clap::ColorChoice;

use crate::model::text;
use crate::report::TerminalOptions;
use crate::source::atomic_write::write_file_atomically;

/// Limits the line length for readability. Files and pipes always use this width.
const MAX_WIDTH: u16 = 100;
const MIN_WIDTH: u16 = 40;

/// Writes `content` to `file`, or to standard output if it is `None` or `-`. Ignores a broken pipe.
pub fn write_output(file: Option<&Path>, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    match file.filter(|path| *path != "-") {
        Some(path) => write_file_atomically(path, content.as_ref())
            .with_context(|| format!("cannot write {}", path.display())),
        None => match io::stdout().lock().write_all(content.as_ref()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write to standard output"),
        },
    }
}

/// Prints `message` to standard error, ignoring write errors.
pub fn print_to_stderr(message: &str) {
    let message = text::escape_workflow_commands(&text::sanitize_lines(message));
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// Appends `markdown` to the summary of the current GitHub Actions step, if there is one.
pub fn append_to_step_summary(markdown: &str) {
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return;
    };
    let file = OpenOptions::new().append(true).create(true).open(&path);
    if let Err(error) = file.and_then(|mut file| file.write_all(markdown.as_bytes())) {
        print_to_stderr(&format!(
            "warning: cannot write {}: {error}",
            path.display()
        ));
    }
}

/// The color and width settings for `file`, or for standard output if it is `None`.
pub fn detect_terminal(file: Option<&Path>, color_choice: ColorChoice) -> TerminalOptions {
    let is_terminal = file.is_none() && io::stdout().is_terminal();
    let is_color_disabled = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|name| name == "dumb");
    let window_size = is_terminal.then(terminal_size::terminal_size).flatten();
    TerminalOptions {
        use_color: color_choice == ColorChoice::Always
            || color_choice == ColorChoice::Auto && is_terminal && !is_color_disabled,
        width: window_size
            .map_or(MAX_WIDTH, |(width, _)| width.0.clamp(MIN_WIDTH, MAX_WIDTH))
            .into(),
        show_notes: false,
    }
}
