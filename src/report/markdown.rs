//! Renders the review as Markdown.

use super::review::{
    CheckResult, HardRejects, ObservationGroup, Review, ReviewSection, get_outcome_name,
};
use super::snippet::Snippet;
use super::summary;
use crate::engine::{Report, ServerReport};
use crate::model::finding::Finding;
use crate::model::text;
use crate::model::text::{format_code, format_location};
use crate::rules::documentation::Section;

const EXCERPT_WIDTH: usize = 120;

pub fn render_report(report: &Report) -> String {
    let server_reports = report.group_by_server();
    let mut blocks: Vec<_> = server_reports
        .iter()
        .flat_map(|server_report| render_review(&Review::from_server_report(server_report)))
        .collect();
    if server_reports.len() != 1 {
        blocks.splice(0..0, render_overview(report, &server_reports));
        blocks.push("---".to_owned());
        blocks.push(format!(
            "**Riskiest assumption across all servers:** {}",
            render_inline(&report.describe_riskiest_assumption())
        ));
    }
    blocks.retain(|block| !block.is_empty());
    text::escape_workflow_commands(&blocks.join("\n\n")) + "\n"
}

/// Renders the findings as a list of at most `max_bytes`, followed by the number of omitted ones.
pub fn render_finding_list(report: &Report, max_bytes: usize) -> String {
    let mut list = String::new();
    for (index, finding) in report.findings.iter().enumerate() {
        let location = text::format_code(&text::format_location(&finding.location));
        let severity = finding.severity.as_str();
        let item = render_inline(&format!(
            "{severity} `{}` at {location}: {}",
            finding.rule, finding.message
        ));
        if list.len() + item.len() > max_bytes {
            return format!("{list}- and {} more\n", report.findings.len() - index);
        }
        list += &format!("- {item}\n");
    }
    list
}

fn render_overview(report: &Report, server_reports: &[ServerReport]) -> [String; 3] {
    let rows = server_reports.iter().map(|server_report| {
        [
            format_code(&server_report.server.get_display_name()),
            server_report.get_verdict().as_str().to_owned(),
            server_report.server.apps.len().to_string(),
            summary::summarize_findings(server_report.findings.iter().copied()),
        ]
    });
    [
        format!(
            "# MCP App review of {}",
            text::format_count(server_reports.len(), "server")
        ),
        format!(
            "**Verdict: {}.** {}",
            report.get_verdict().as_str(),
            summary::summarize_verdicts(server_reports)
        ),
        render_table(["Server", "Verdict", "Apps", "Findings"], rows),
    ]
}

fn render_hard_rejects(hard_rejects: &HardRejects) -> Vec<String> {
    let errors = hard_rejects.errors.iter();
    let mut blocks = vec![
        match hard_rejects.errors[..] {
            [] => format!("**Hard rejects:** {}", hard_rejects.placeholder),
            _ => "**Hard rejects:**".to_owned(),
        },
        join_lines(errors.map(|text| format!("- {}", render_inline(text)))),
    ];
    if !hard_rejects.strict_errors.is_empty() {
        let items = (hard_rejects.strict_errors.iter())
            .map(|(severity, text)| format!("- {}: {}", severity.as_str(), render_inline(text)));
        blocks.extend([
            "**Errors only under `--strict`:**".to_owned(),
            join_lines(items),
        ]);
    }
    blocks
}

fn render_review(review: &Review) -> Vec<String> {
    let mut blocks = vec![
        format!(
            "# MCP App review: {}",
            render_inline(&format_code(&review.name))
        ),
        format!(
            "**Verdict: {}.** {}",
            review.verdict.as_str(),
            render_inline(&review.rationale)
        ),
        render_group(&review.identity),
        render_inline(&review.remarks.join(" ")),
    ];
    blocks.extend(render_hard_rejects(&review.hard_rejects));
    for review_section in &review.sections {
        blocks.push(format!("## {}", review_section.section));
        if review_section.section == Section::Verification {
            blocks.push(render_checks(&review.checks));
        }
        blocks.extend(render_section(review_section));
    }
    blocks.push(format!(
        "**Riskiest assumption:** {}",
        render_inline(&review.riskiest_assumption)
    ));
    blocks
}

fn render_section(review_section: &ReviewSection) -> Vec<String> {
    let mut blocks = vec![join_lines(
        review_section.observations.iter().map(render_group),
    )];
    if !review_section.findings.is_empty() {
        blocks.push("**Findings**".to_owned());
        blocks.extend(review_section.findings.iter().copied().map(render_finding));
    }
    if !review_section.suppressed.is_empty() {
        blocks.push("**Suppressed**".to_owned());
        blocks.push(join_lines(
            review_section
                .suppressed
                .iter()
                .map(|description| format!("- {}", render_inline(description))),
        ));
    }
    blocks
}

fn render_group(group: &ObservationGroup) -> String {
    let indent = if group.subject.is_some() { "  " } else { "" };
    let subject = group
        .subject
        .iter()
        .map(|subject| format!("- {}", render_inline(subject)));
    let fields = group.fields.iter().map(|field| {
        let values: String = match &field.values[..] {
            [value] => format!(" {}", render_inline(value)),
            values => values
                .iter()
                .map(|value| format!("\n{indent}  - {}", render_inline(value)))
                .collect(),
        };
        format!("{indent}- {}:{values}", render_inline(&field.label))
    });
    join_lines(subject.chain(fields))
}

fn render_finding((finding, label): (&Finding, Option<&str>)) -> String {
    let suffix = label.map_or_else(String::new, |label| format!(", {label}"));
    let mut blocks = vec![format!(
        "- **{}{suffix}** `{}` at {}: {}",
        finding.severity.as_str(),
        finding.rule,
        render_inline(&format_code(&format_location(&finding.location))),
        render_inline(&finding.message),
    )];
    blocks.extend(
        Snippet::from_excerpt(&finding.location.excerpt, EXCERPT_WIDTH)
            .map(|snippet| render_code_block(&snippet.text)),
    );
    let bullet = if finding.is_flow { "1." } else { "-" };
    blocks.push(join_lines(finding.related.iter().map(|related| {
        format!(
            "  {bullet} {}: {}",
            render_inline(&format_code(&format_location(&related.location))),
            render_inline(&related.message)
        )
    })));
    blocks.extend(
        summary::summarize_repeats(finding, usize::MAX)
            .map(|line| format!("  {}", render_inline(&line))),
    );
    let (prose, example) = text::split_help(&finding.help);
    blocks.push(format!("  Fix: {}", render_inline(prose)));
    blocks.extend(example.as_deref().map(render_code_block));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

fn render_checks(rows: &[CheckResult]) -> String {
    let to_cells = |row: &CheckResult| {
        [
            row.name.clone(),
            get_outcome_name(row.outcome).to_owned(),
            row.detail.clone(),
        ]
    };
    render_table(["Check", "Result", "Detail"], rows.iter().map(to_cells))
}

fn render_table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    // A pipe ends a cell even inside code.
    let render_cell = |message: String| {
        text::render_message(&message, escape_markdown, |code| {
            render_code_span(code).replace('|', "\\|")
        })
    };
    let rows = rows.map(|row| format!("| {} |", row.map(render_cell).join(" | ")));
    join_lines(
        [
            format!("| {} |", header.join(" | ")),
            "|---".repeat(N) + "|",
        ]
        .into_iter()
        .chain(rows),
    )
}

fn join_lines(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join("\n")
}

/// Renders `sanitized_text` as a code block in a list item, with a fence that the text cannot close.
fn render_code_block(sanitized_text: &str) -> String {
    let longest_run = sanitized_text
        .split(|character| character != '`')
        .map(str::len)
        .max();
    let fence = "`".repeat(longest_run.unwrap_or(0).max(2) + 1);
    join_lines(
        format!("{fence}\n{sanitized_text}\n{fence}")
            .lines()
            .map(|line| format!("  {line}")),
    )
}

fn render_inline(message: &str) -> String {
    text::render_message(message, escape_markdown, render_code_span)
}

fn render_code_span(code: &str) -> String {
    format!("`{code}`")
}

fn escape_markdown(prose: &str) -> String {
    let mut escaped = String::with_capacity(prose.len());
    for character in prose.chars() {
        if "\\`*_[]<>|#~&$@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    // Markdown renderers autolink bare URLs.
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}
