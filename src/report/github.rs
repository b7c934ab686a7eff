//! Workflow commands, which GitHub Actions shows as annotations.

use super::repository_paths::RepositoryPaths;
use super::{markdown, summary};
use crate::engine::Report;
use crate::model::finding::{Finding, Severity};
use crate::model::text;

/// GitHub shows this many annotations of each level for one step. The log has all of them.
const MAX_ANNOTATIONS_PER_LEVEL: usize = 10;
/// GitHub rejects a step summary of more than 1 MiB.
const MAX_STEP_SUMMARY_BYTES: usize = 1_000_000;
/// GitHub truncates a long annotation, and the help comes after the locations.
const MAX_REPEAT_LOCATIONS: usize = 20;

pub fn render_report(report: &Report) -> String {
    let paths = RepositoryPaths::from_working_directory();
    let annotations =
        (report.findings.iter()).map(|finding| render_annotation(finding, report, &paths));
    let hidden_line = match count_hidden_annotations(report) {
        0 => None,
        count => Some(format!(
            "mcp-app-lint: {} not shown, since GitHub's limit is {MAX_ANNOTATIONS_PER_LEVEL} of each level. \
             See this log or the job summary.\n",
            text::format_count(count, "annotation")
        )),
    };
    annotations
        .chain(hidden_line)
        .chain([format_summary_line(report)])
        .collect()
}

/// Lists the findings in Markdown. Returns `None` if GitHub shows all of them as annotations.
pub fn render_step_summary(report: &Report) -> Option<String> {
    (count_hidden_annotations(report) > 0).then(|| {
        let list = markdown::render_finding_list(report, MAX_STEP_SUMMARY_BYTES);
        format!("\n## {}\n{list}", format_summary_line(report))
    })
}

fn count_hidden_annotations(report: &Report) -> usize {
    let counts = summary::count_by_severity(&report.findings).into_iter();
    counts
        .map(|(_, count)| count.saturating_sub(MAX_ANNOTATIONS_PER_LEVEL))
        .sum()
}

/// The runner interprets `##[` anywhere in a plain line, so this line contains no input text.
fn format_summary_line(report: &Report) -> String {
    format!(
        "mcp-app-lint: {} ({}{})\n",
        report.get_verdict().as_str(),
        summary::summarize_findings(&report.findings),
        summary::summarize_suppressed(&report.suppressed)
            .map_or_else(String::new, |description| format!("; {description}")),
    )
}

fn render_annotation(finding: &Finding, report: &Report, paths: &RepositoryPaths) -> String {
    let level = match finding.severity {
        Severity::Note => "notice",
        severity => severity.as_str(),
    };
    let (location, server) = (&finding.location, &report.servers[finding.server_index]);
    let mut properties = format!(
        "file={},line={},endLine={}",
        escape_property(
            &paths
                .to_relative_path(&location.path, server)
                .to_string_lossy()
        ),
        location.line,
        location.end_line
    );
    // GitHub accepts columns only for single-line annotations.
    if location.line == location.end_line {
        properties += &format!(",col={},endColumn={}", location.column, location.end_column);
    }
    // The job log shows only the message, so the message repeats the location.
    let mut lines = vec![text::sanitize_line(&format!(
        "{}: {}",
        text::format_location(location),
        finding.message
    ))];
    if report.servers.len() > 1 {
        lines.push(text::sanitize_line(&format!("Server: {}", server.name)));
    }
    let related = finding.related.iter();
    lines.extend(related.map(|related| {
        text::sanitize_line(&format!(
            "{}: {}",
            text::format_location(&related.location),
            related.message
        ))
    }));
    lines.extend(
        summary::summarize_repeats(finding, MAX_REPEAT_LOCATIONS)
            .map(|line| text::sanitize_line(&line)),
    );
    lines.push(text::sanitize_lines(&finding.help));
    format!(
        "::{level} {properties},title={}::{}\n",
        finding.rule,
        escape_data(&lines.join("\n"))
    )
}

fn escape_data(sanitized_text: &str) -> String {
    text::escape_workflow_commands(sanitized_text)
        .replace('%', "%25")
        .replace('\n', "%0A")
}

fn escape_property(value: &str) -> String {
    escape_data(&text::sanitize_line(value))
        .replace(':', "%3A")
        .replace(',', "%2C")
}
