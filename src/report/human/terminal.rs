//! Terminal capabilities, styles and line wrapping.

use clap::builder::styling::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const RED: Style = AnsiColor::Red.on_default().bold();

#[derive(Clone, Copy, Debug)]
pub struct TerminalOptions {
    pub use_color: bool,
    /// In characters, at least 40.
    pub width: usize,
    pub show_notes: bool,
}

impl TerminalOptions {
    pub fn apply_style(&self, style: Style, text: &str) -> String {
        let style = if self.use_color { style } else { Style::new() };
        format!("{style}{text}{style:#}")
    }
}

/// Wraps `line` at spaces, but never inside a `code` span, which users may copy.
pub fn wrap_line(line: &str, width: usize, indent: &str) -> String {
    let mut is_in_code_span = false;
    let words = line.split(|character| {
        is_in_code_span ^= character == '`';
        character == ' ' && !is_in_code_span
    });
    let (mut wrapped, mut column) = (String::new(), 0);
    for word in words {
        let length = word.chars().count();
        if column > 0 && column + 1 + length > width {
            wrapped += "\n";
            wrapped += indent;
            column = indent.len();
        } else if column > 0 {
            wrapped += " ";
            column += 1;
        }
        wrapped += word;
        column += length;
    }
    wrapped
}
