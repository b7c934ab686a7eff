//! The format-independent review of one server, rendered as Markdown or HTML.
//!
//! Its strings are messages as defined in [`text`](crate::model::text): unsanitized, with `code` spans.

pub mod access_diagram;
pub mod access_index;
mod bridge;
mod checks;
mod contract;
mod diagram_builder;
mod field;
mod hard_rejects;
pub mod identity;
pub mod inventory;
mod tools;

use access_diagram::AccessDiagram;
pub use checks::{CheckResult, collect_check_results, get_outcome_name};
pub use field::ReviewField;
pub use hard_rejects::HardRejects;

use super::summary;
use crate::engine::{ServerReport, Verdict};
use crate::model::finding::{Finding, Severity};
use crate::model::text::{format_code, format_location};
use crate::model::wire::CheckOutcome;
use crate::rules::documentation::Section;

pub struct Review<'a> {
    pub name: String,
    /// The package, digest, audit date and linter version.
    pub identity: ObservationGroup,
    pub verdict: Verdict,
    /// What the verdict means, and the counts behind it.
    pub rationale: String,
    /// Notes on the policy, the target hosts and how the input was read.
    pub remarks: Vec<String>,
    pub hard_rejects: HardRejects,
    pub diagrams: Vec<AccessDiagram>,
    pub sections: Vec<ReviewSection<'a>>,
    pub checks: Vec<CheckResult>,
    pub riskiest_assumption: String,
}

pub struct ReviewSection<'a> {
    pub section: Section,
    pub observations: Vec<ObservationGroup>,
    /// Each finding, with its label if it is a hard reject.
    pub findings: Vec<(&'a Finding, Option<&'static str>)>,
    /// The suppressed findings, with their reasons.
    pub suppressed: Vec<String>,
}

/// Observations about the server, or about the app named by `subject`.
pub struct ObservationGroup {
    pub subject: Option<String>,
    pub fields: Vec<ReviewField>,
}

impl<'a> Review<'a> {
    pub fn from_server_report(server_report: &ServerReport<'a>) -> Self {
        let checks = collect_check_results(server_report);
        let tools = tools::ToolIndex::from_server(server_report.server);
        let apps = server_report.server.apps.iter();
        let diagrams: Vec<_> = apps
            .map(|app| diagram_builder::build_access_diagram(app, server_report, &tools))
            .collect();
        let build_section = |section| ReviewSection {
            section,
            observations: contract::collect_observations(section, server_report.server, &diagrams),
            findings: (server_report.findings.iter().copied())
                .filter(|finding| finding.get_rule_documentation().section == section)
                .map(|finding| {
                    (
                        finding,
                        hard_rejects::get_hard_reject_label(finding, server_report),
                    )
                })
                .collect(),
            suppressed: describe_suppressed_findings(server_report, section),
        };
        Self {
            name: server_report.server.get_display_name(),
            identity: ObservationGroup {
                subject: None,
                fields: identity::describe_artifact(server_report.server),
            },
            verdict: server_report.get_verdict(),
            rationale: describe_rationale(server_report, &checks),
            remarks: collect_remarks(server_report),
            hard_rejects: HardRejects::from_server_report(server_report),
            sections: Section::ALL.map(build_section).into(),
            riskiest_assumption: server_report.describe_riskiest_assumption(),
            diagrams,
            checks,
        }
    }
}

fn describe_rationale(server_report: &ServerReport, checks: &[CheckResult]) -> String {
    let meaning = match server_report.get_verdict() {
        Verdict::Pass if server_report.server.apps.is_empty() => "This server has no apps",
        Verdict::Pass => "The completed checks reported no errors or warnings",
        Verdict::Review => "The warnings need manual review",
        Verdict::Reject => "The errors must be fixed before approval",
        Verdict::Incomplete => {
            "Some input could not be read or analyzed, so findings may be missing"
        }
    };
    let mut counts = vec![summary::summarize_findings(
        server_report.findings.iter().copied(),
    )];
    counts.extend(summary::summarize_suppressed(
        server_report.suppressed.iter().copied(),
    ));
    let unchecked_count = checks
        .iter()
        .filter(|row| row.outcome == CheckOutcome::NotChecked)
        .count();
    if unchecked_count > 0 {
        counts.push(format!(
            "{unchecked_count} of {} checks not completed",
            checks.len()
        ));
    }
    format!("{meaning} ({}).", counts.join("; "))
}

fn collect_remarks(server_report: &ServerReport) -> Vec<String> {
    let options = server_report.options;
    let policy = if options.strict { "strict" } else { "default" };
    let hosts: Vec<_> = options.hosts.iter().map(|host| host.name()).collect();
    let hosts = match hosts[..] {
        [] => "no specific host".to_owned(),
        _ => hosts.join(", "),
    };
    let config = (options.config_name.as_ref()).map_or_else(String::new, |name| {
        format!(", with settings from {}", format_code(name))
    });
    let settings = format!("Checked under the {policy} policy, for {hosts}{config}.");
    let overrides = options.severity_overrides.iter().map(|(rule, severity)| {
        format!("`{rule}` to {}", severity.map_or("off", Severity::as_str))
    });
    let overrides: Vec<_> = overrides.collect();
    let overrides =
        (!overrides.is_empty()).then(|| format!("The config sets {}.", overrides.join(", ")));
    [settings]
        .into_iter()
        .chain(overrides)
        .chain(options.rule_selection.describe_deselected_rules())
        .chain(server_report.server.remarks.iter().cloned())
        .collect()
}

fn describe_suppressed_findings(server_report: &ServerReport, section: Section) -> Vec<String> {
    let section_findings = server_report
        .suppressed
        .iter()
        .filter(|suppressed| suppressed.finding.get_rule_documentation().section == section);
    section_findings
        .map(|suppressed| {
            let (finding, mechanism) = (&suppressed.finding, suppressed.suppression.get_labels().1);
            let reason = suppressed
                .suppression
                .get_justification()
                .map_or_else(String::new, |reason| format!(": “{reason}”"));
            let (severity, location) = (
                finding.severity.as_str(),
                format_code(&format_location(&finding.location)),
            );
            format!(
                "`{}` ({severity}) at {location}, {mechanism}{reason}",
                finding.rule
            )
        })
        .collect()
}
