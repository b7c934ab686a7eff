//! Lists the hard rejects of a server, and the findings that only `--strict` would make errors.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::{ServerReport, Verdict};
use crate::model::finding::{Finding, Severity};
use crate::model::text::{format_code, format_location};

pub struct HardRejects {
    /// One description for each rule that has a hard reject with the severity `Error`.
    pub errors: Vec<String>,
    /// Text to show if `errors` is empty.
    pub placeholder: &'static str,
    /// One description for each rule and lower severity that `--strict` would raise to `Error`.
    pub strict_errors: Vec<(Severity, String)>,
}

impl HardRejects {
    pub fn from_server_report(server_report: &ServerReport) -> Self {
        let mut groups = BTreeMap::<_, Vec<&Finding>>::new();
        for &finding in &server_report.findings {
            if get_hard_reject_label(finding, server_report).is_some() {
                let group = groups.entry((Reverse(finding.severity), finding.rule));
                group.or_default().extend(finding.iter_occurrences());
            }
        }
        let descriptions = groups
            .into_values()
            .map(|it| (it[0].severity, describe_group(&it)));
        let (errors, strict_errors): (Vec<_>, _) =
            descriptions.partition(|(severity, _)| *severity == Severity::Error);
        let has_suppressed_hard_reject = (server_report.suppressed.iter())
            .any(|it| it.finding.is_hard_reject() && it.finding.severity == Severity::Error);
        Self {
            errors: errors.into_iter().map(|(_, text)| text).collect(),
            strict_errors,
            placeholder: match server_report.get_verdict() {
                _ if server_report.options.selected_rules.is_some() => "Not checked.",
                _ if has_suppressed_hard_reject => "None, excluding suppressed findings.",
                Verdict::Incomplete => "None in the analyzed input.",
                Verdict::Reject => "None. The verdict is due to errors of other rules.",
                Verdict::Pass | Verdict::Review => "None.",
            },
        }
    }
}

/// Returns the label to show beside `finding`. A severity from the config also holds under `--strict`.
pub fn get_hard_reject_label(finding: &Finding, report: &ServerReport) -> Option<&'static str> {
    match finding.severity {
        _ if !finding.is_hard_reject() => None,
        Severity::Error => Some("hard reject"),
        _ if report.options.severity_overrides.contains_key(finding.rule) => None,
        _ => Some("an error under `--strict`"),
    }
}

fn describe_group(findings: &[&Finding]) -> String {
    let first = findings[0];
    let other_locations = match findings.len() - 1 {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    format!(
        "{} (`{}` at {}{other_locations}).",
        first.get_rule_documentation().summary.trim_end_matches('.'),
        first.rule,
        format_code(&format_location(&first.location))
    )
}
