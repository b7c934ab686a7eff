//! Renders one line for each location of a finding, for `grep` and an editor's error list.

use super::{TerminalOptions, human, summary};
use crate::engine::Report;
use crate::model::finding::{Finding, Severity};
use crate::model::text;

pub fn render_report(report: &Report, terminal: &TerminalOptions) -> String {
    let is_shown = |finding: &&Finding| terminal.show_notes || finding.severity > Severity::Note;
    let findings = report.findings.iter().filter(is_shown);
    let mut findings: Vec<_> = findings.flat_map(Finding::iter_occurrences).collect();
    findings.sort_by_key(|finding| (finding.server_index, finding.location.sort_key()));
    let finding_lines = findings.into_iter().map(|finding| {
        let server = &report.servers[finding.server_index];
        // The paths of a live server are URIs and method names, which do not identify it.
        let is_ambiguous = report.servers.len() > 1 && server.wire.is_some();
        let suffix = is_ambiguous.then(|| format!(" ({})", server.get_display_name()));
        format!(
            "{}: {}[{}] {}{}",
            text::format_location(&finding.location),
            finding.severity.as_str(),
            finding.rule,
            finding.message,
            suffix.unwrap_or_default()
        )
    });
    let verdict_line = format!(
        "Verdict: {} ({})",
        report.get_verdict().as_str(),
        summary::summarize_findings(&report.findings)
    );
    let lines = finding_lines
        .chain(human::summarize_counts(report, terminal))
        .chain([verdict_line]);
    let lines = lines.map(|line| text::sanitize_line(&line) + "\n");
    text::escape_workflow_commands(&String::from_iter(lines))
}
