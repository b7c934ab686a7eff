//! Renders a rule's documentation for a terminal.

use super::terminal::{BOLD, CYAN, DIM, TerminalOptions};
use crate::rules::Rule;

/// The output remains Markdown, so that it can be piped. Color is added if `terminal.use_color`.
pub fn render_rule_documentation(rule: &Rule, terminal: &TerminalOptions) -> String {
    let documentation = rule.documentation();
    let mut attributes = vec![
        format!("Section: {}", documentation.section),
        format!("default: up to {}", documentation.severity.as_str()),
    ];
    attributes.extend(
        documentation
            .hard_reject
            .then(|| "a hard reject".to_owned()),
    );
    attributes.extend(documentation.cwe.iter().map(|cwe| format!("CWE-{cwe}")));
    let body = documentation.render_markdown();
    let (title, body) = body.split_once('\n').unwrap_or_default();
    let markdown = format!(
        "{title}\n\n{}\n{}.\n\n{}",
        documentation.summary,
        attributes.join("; "),
        body.trim_start()
    );
    let mut is_in_code_block = false;
    let lines = markdown.lines().map(|line| {
        let is_fence = line.starts_with("```");
        is_in_code_block ^= is_fence;
        let styled_line = match line {
            _ if is_fence => terminal.apply_style(DIM, line),
            _ if is_in_code_block => terminal.apply_style(CYAN, line),
            _ if line.starts_with('#') => terminal.apply_style(BOLD, line),
            _ => line.to_owned(),
        };
        styled_line + "\n"
    });
    lines.collect()
}
