//! Renders the report for a terminal.

mod diagnostic;
mod documentation;
mod terminal;

use clap::builder::styling::Style;
pub use documentation::render_rule_documentation;
pub use terminal::TerminalOptions;
use terminal::{BOLD, DIM, wrap_line};

use super::summary;
use crate::engine::{Report, ServerReport, Verdict, coverage};
use crate::fix;
use crate::model::finding::{Finding, Severity};
use crate::model::text;
use crate::model::text::{format_code, format_count};

pub fn render_report(report: &Report, terminal: &TerminalOptions) -> String {
    let is_shown = |severity| terminal.show_notes || severity > Severity::Note;
    let mut blocks: Vec<_> = (report.findings.iter())
        .filter(|finding| is_shown(finding.severity))
        .map(|finding| {
            let server = &report.servers[finding.server_index];
            // A path that starts with the server's name already identifies the server.
            let needs_server_name =
                report.servers.len() > 1 && !finding.location.path.starts_with(&server.name);
            diagnostic::render_finding(
                finding,
                needs_server_name
                    .then(|| server.get_display_name())
                    .as_deref(),
                terminal,
            )
        })
        .collect();
    let server_reports = report.group_by_server();
    let mut summary_lines = match &server_reports[..] {
        _ if report.is_comparison() => Vec::new(),
        [server_report] => describe_checked_input(server_report),
        _ => {
            blocks.push(render_server_table(&server_reports, terminal));
            let get_prefixed_remarks = |server_report: &ServerReport| {
                let name = format_code(&server_report.server.get_display_name());
                collect_remarks(server_report)
                    .into_iter()
                    .map(move |remark| format!("{name}: {remark}"))
            };
            server_reports
                .iter()
                .flat_map(get_prefixed_remarks)
                .collect()
        }
    };
    summary_lines.extend(summarize_counts(report, terminal));
    let summary_lines = summary_lines
        .iter()
        .map(|line| wrap_line(&text::sanitize_line(line), terminal.width, "  ") + "\n");
    blocks.push(summary_lines.collect::<String>() + &render_verdict(report, terminal));
    text::escape_workflow_commands(&blocks.join("\n"))
}

fn describe_checked_input(server_report: &ServerReport) -> Vec<String> {
    let server = server_report.server;
    let mut remarks = collect_remarks(server_report);
    let app_count_text = format_count(server.apps.len(), "app");
    match (&server.apps[..], remarks.first_mut()) {
        ([], _) if server_report.get_verdict() == Verdict::Incomplete => {}
        ([], _) => remarks.insert(0, format!("{} has no apps.", format_code(&server.name))),
        (_, Some(first)) if first.starts_with(&app_count_text) => first.insert_str(0, "Checked "),
        ([app], _) => remarks.insert(
            0,
            format!("Checked {}.", format_code(&app.get_display_name())),
        ),
        _ => remarks.insert(0, format!("Checked {app_count_text}.")),
    }
    remarks
}

fn collect_remarks(server_report: &ServerReport) -> Vec<String> {
    let config = (server_report.options.config_name.iter())
        .map(|name| format!("Settings are from {}.", format_code(name)));
    let coverage_gaps = coverage::list_coverage_gaps(server_report.server).into_iter();
    let coverage_gaps = coverage_gaps.map(|gap| format!("Partial coverage: {gap}."));
    let bare_count = format_count(server_report.server.apps.len(), "app") + ".";
    let remarks = server_report
        .server
        .remarks
        .iter()
        .filter(|remark| **remark != bare_count);
    remarks
        .cloned()
        .chain(config)
        .chain(coverage_gaps)
        .collect()
}

/// Summarizes the suppressed findings, the hidden notes and the findings that `--fix` can fix.
pub fn summarize_counts(report: &Report, terminal: &TerminalOptions) -> Option<String> {
    let suppressed =
        summary::summarize_suppressed(&report.suppressed).map(|description| description + ".");
    let has_notes = (report.findings.last()).is_some_and(|last| last.severity == Severity::Note);
    let notes = (has_notes && !terminal.show_notes).then(|| "`--verbose` shows the notes.".into());
    let fix_hints = [(false, "--fix"), (true, "--fix --unsafe-fixes")].map(|(is_opt_in, flags)| {
        let has_fix = |finding: &Finding| {
            fix::get_applicable_fix(&report.servers[finding.server_index], finding)
                .is_some_and(|fix| fix.is_opt_in == is_opt_in)
        };
        let findings = (report.findings.iter()).filter(|it| it.iter_occurrences().any(has_fix));
        match findings.count() {
            0 => None,
            count => Some(format!(
                "{} can be fixed with `{flags}`.",
                format_count(count, "finding")
            )),
        }
    });
    let sentences: Vec<_> = [suppressed, notes]
        .into_iter()
        .chain(fix_hints)
        .flatten()
        .collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn render_verdict(report: &Report, terminal: &TerminalOptions) -> String {
    let verdict = report.get_verdict();
    let findings = summary::summarize_findings(&report.findings);
    if report.is_comparison() && verdict != Verdict::Incomplete {
        let description = match report.findings.len() {
            0 => "No changes.".to_owned(),
            change_count => format!("{}: {findings}.", format_count(change_count, "change")),
        };
        return terminal.apply_style(get_verdict_style(verdict), &description) + "\n";
    }
    let label = terminal.apply_style(BOLD, "Verdict:");
    let line = format!(
        "{label} {} ({findings})\n",
        terminal.apply_style(get_verdict_style(verdict), verdict.as_str())
    );
    if report.servers.iter().all(|server| server.apps.is_empty()) {
        return line;
    }
    const RISK_LABEL: &str = "Riskiest assumption:";
    let risk = format!(
        "{RISK_LABEL} {}",
        text::sanitize_line(&report.describe_riskiest_assumption())
    );
    line + &wrap_line(&risk, terminal.width, "  ").replacen(
        RISK_LABEL,
        &terminal.apply_style(BOLD, RISK_LABEL),
        1,
    ) + "\n"
}

fn render_server_table(server_reports: &[ServerReport], terminal: &TerminalOptions) -> String {
    let header = terminal.apply_style(DIM, "Verdict     Apps  Errors  Warnings  Notes  Server");
    let rows = server_reports.iter().map(|server_report| {
        let [errors, warnings, notes] =
            summary::count_by_severity(server_report.findings.iter().copied())
                .map(|(_, finding_count)| finding_count);
        format!(
            "{}  {:>4}  {errors:>6}  {warnings:>8}  {notes:>5}  {}\n",
            terminal.apply_style(
                get_verdict_style(server_report.get_verdict()),
                &format!("{:<10}", server_report.get_verdict().as_str())
            ),
            server_report.server.apps.len(),
            text::sanitize_line(&server_report.server.get_display_name()),
        )
    });
    format!("{header}\n{}", rows.collect::<String>())
}

fn get_verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => terminal::GREEN,
        Verdict::Review => terminal::YELLOW,
        Verdict::Reject | Verdict::Incomplete => terminal::RED,
    }
}
