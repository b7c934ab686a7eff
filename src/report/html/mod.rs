//! Renders the review as one self-contained HTML page, with no scripts or external resources.

mod access_diagram;
mod browser;
mod finding;
mod overview;

use super::review::{
    CheckResult, HardRejects, ObservationGroup, Review, ReviewSection, get_outcome_name,
};
use crate::engine::{Report, Verdict};
use crate::model::finding::Severity;
use crate::model::text;
use crate::model::wire::CheckOutcome;
use crate::rules::documentation::Section;

const TITLE_PREFIX: &str = "<title>MCP App review: ";
const STYLE: &str = include_str!("style.css");

pub fn render_report(report: &Report) -> String {
    let server_reports = report.group_by_server();
    let (title, overview, summary_link) = match &server_reports[..] {
        [server_report] => (
            sanitize_and_escape(&server_report.server.get_display_name()),
            String::new(),
            "",
        ),
        _ => (
            text::format_count(server_reports.len(), "server"),
            overview::render_overview(report, &server_reports),
            " <a href=\"#summary\">Summary</a>",
        ),
    };
    let reviews = render_each(
        server_reports.iter().enumerate(),
        |(index, server_report)| {
            render_review(
                index,
                &Review::from_server_report(server_report),
                &browser::render_browser_runs(server_report.server),
                summary_link,
            )
        },
    );
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
{TITLE_PREFIX}{title}</title>
<style>
{STYLE}</style>
<main>
{overview}{reviews}<footer>mcp-app-lint {version}. Views are executed only under <code>--browser</code>.</footer>
</main>
</html>
"#,
        version = env!("CARGO_PKG_VERSION"),
    )
}

/// Returns `true` if `prefix` is the start of a page that [`render_report`] wrote.
pub fn is_html_report(prefix: &str) -> bool {
    prefix.starts_with("<!doctype html>") && prefix.contains(TITLE_PREFIX)
}

fn render_review(index: usize, review: &Review, browser_runs: &str, summary_link: &str) -> String {
    let format_anchor = |section: Section| {
        format!(
            "s{index}-{}",
            section.title().to_lowercase().replace(' ', "-")
        )
    };
    let table_of_contents = render_each(&review.sections, |review_section| {
        let max_severity = review_section
            .findings
            .first()
            .map(|(finding, _)| finding.severity);
        let count_badge = max_severity.map(|max_severity| {
            render_badge(
                get_severity_class(max_severity),
                &review_section.findings.len().to_string(),
            )
        });
        format!(
            "<a href=\"#{}\">{}{}</a>\n",
            format_anchor(review_section.section),
            review_section.section,
            count_badge.unwrap_or_default()
        )
    });
    let sections = render_each(&review.sections, |review_section| {
        let table = (review_section.section == Section::Verification)
            .then(|| render_checks(&review.checks));
        let (id, name) = (
            format_anchor(review_section.section),
            review_section.section,
        );
        format!(
            "<section id=\"{id}\">\n<h2>{name}</h2>\n<div>\n{}{}</div>\n</section>\n",
            table.unwrap_or_default(),
            render_section(review_section)
        )
    });
    format!(
        "<article id=\"s{index}\">\n{}{}<div class=\"identity\">{}</div>\n<p class=\"remarks\">{}</p>\n{}{browser_runs}{}<nav>\n{table_of_contents}</nav>\n{sections}</article>\n",
        render_title(&review.name, summary_link),
        render_verdict(
            review.verdict,
            &review.rationale,
            &review.riskiest_assumption
        ),
        render_group(&review.identity),
        render_inline(&review.remarks.join(" ")),
        render_hard_rejects(&review.hard_rejects),
        render_each(&review.diagrams, access_diagram::render_diagram),
    )
}

fn render_hard_rejects(hard_rejects: &HardRejects) -> String {
    let render_item = |severity: Severity, text: &str| {
        let badge = render_badge(get_severity_class(severity), severity.as_str());
        format!("<li>{badge} <span>{}</span>\n", render_inline(text))
    };
    let errors = render_each(&hard_rejects.errors, |text| {
        render_item(Severity::Error, text)
    });
    let strict_errors = render_each(&hard_rejects.strict_errors, |(severity, text)| {
        render_item(*severity, text)
    });
    format!(
        "<h3>Hard rejects</h3>\n{}{}",
        wrap_non_empty("ul", "rejects", &errors)
            .unwrap_or_else(|| format!("<p class=\"rejects\">{}</p>\n", hard_rejects.placeholder)),
        render_each(wrap_non_empty("ul", "rejects", &strict_errors), |list| {
            format!("<h3>Errors only under <code>--strict</code></h3>\n{list}")
        }),
    )
}

fn render_title(name: &str, link: &str) -> String {
    format!(
        "<header><p>MCP App review{link}</p><h1>{}</h1></header>\n",
        sanitize_and_escape(name)
    )
}

fn render_verdict(verdict: Verdict, rationale: &str, assumption: &str) -> String {
    format!(
        "<div class=\"verdict {}\">\n<div><h3>Verdict</h3><strong>{}</strong><p>{}</p></div>\n<div><h3>Riskiest assumption</h3><p>{}</p></div>\n</div>\n",
        get_verdict_class(verdict),
        verdict.as_str(),
        render_inline(rationale),
        render_inline(assumption),
    )
}

fn render_section(review_section: &ReviewSection) -> String {
    let suppressed = render_each(&review_section.suppressed, |description| {
        format!("<li>{}\n", render_inline(description))
    });
    let suppressed = wrap_non_empty("ul", "suppressed", &suppressed)
        .map(|list| format!("<h3>Suppressed</h3>\n{list}"));
    render_each(&review_section.observations, render_group)
        + &render_each(
            review_section.findings.iter().copied(),
            finding::render_finding,
        )
        + &suppressed.unwrap_or_default()
}

fn render_group(group: &ObservationGroup) -> String {
    let subject = render_each(&group.subject, |subject| {
        format!("<h4>{}</h4>\n", render_inline(subject))
    });
    let fields = render_each(&group.fields, |field| {
        let values = render_each(&field.values, |value| {
            format!("<dd>{}", render_inline(value))
        });
        format!("<dt>{}{values}\n", render_inline(&field.label))
    });
    format!("{subject}<dl>\n{fields}</dl>\n")
}

fn render_checks(rows: &[CheckResult]) -> String {
    let rows = render_each(rows, |row| {
        let color_class = match row.outcome {
            CheckOutcome::Passed => "good",
            CheckOutcome::Failed => "bad",
            CheckOutcome::NotChecked => "unknown",
        };
        format!(
            "<tr><td>{}<td>{}<td>{}\n",
            render_inline(&row.name),
            render_badge(color_class, get_outcome_name(row.outcome)),
            render_inline(&row.detail)
        )
    });
    format!("<table>\n<thead><tr><th>Check<th>Result<th>Detail\n<tbody>\n{rows}</table>\n")
}

fn get_verdict_class(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "good",
        Verdict::Review => "warn",
        Verdict::Reject | Verdict::Incomplete => "bad",
    }
}

fn get_severity_class(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "bad",
        Severity::Warning => "warn",
        Severity::Note => "info",
    }
}

fn render_badge(color_class: &str, label: &str) -> String {
    format!("<span class=\"badge {color_class}\">{label}</span>")
}

fn render_each<T>(
    items: impl IntoIterator<Item = T>,
    render_item: impl FnMut(T) -> String,
) -> String {
    items.into_iter().map(render_item).collect()
}

/// Wraps `markup` in a `tag` element. Returns `None` if `markup` is empty.
fn wrap_non_empty(tag: &str, class: &str, markup: &str) -> Option<String> {
    (!markup.is_empty()).then(|| format!("<{tag} class=\"{class}\">\n{markup}</{tag}>\n"))
}

/// Renders `message` as HTML. Input text may appear only between tags, and only through this
/// function or [`sanitize_and_escape`].
fn render_inline(message: &str) -> String {
    text::render_message(message, escape_html, |code| {
        format!("<code>{}</code>", escape_html(code))
    })
}

fn sanitize_and_escape(text: &str) -> String {
    escape_html(&text::sanitize_line(text))
}

fn escape_html(sanitized_text: &str) -> String {
    html_escape::encode_text(sanitized_text).into_owned()
}
