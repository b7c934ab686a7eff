//! Builds the rows of the Verification table.

use crate::engine::ServerReport;
use crate::engine::coverage::{REQUIRES_AUDIT_MESSAGE, VERIFICATION_CHECKS};
use crate::model::finding::{Finding, Severity};
use crate::model::wire::{self, CheckOutcome};
use crate::report::summary;
use crate::rules::iter_rules;

pub struct CheckResult {
    pub name: String,
    pub outcome: CheckOutcome,
    pub detail: String,
}

pub fn get_outcome_name(outcome: CheckOutcome) -> &'static str {
    match outcome {
        CheckOutcome::Passed => "passed",
        CheckOutcome::Failed => "failed",
        CheckOutcome::NotChecked => "not checked",
    }
}

pub fn collect_check_results(server_report: &ServerReport) -> Vec<CheckResult> {
    let create_skipped_result = |name: &str, reason: &str| CheckResult {
        name: name.to_owned(),
        outcome: CheckOutcome::NotChecked,
        detail: reason.to_owned(),
    };
    let mut results = match (
        server_report.options.selected_rules,
        &server_report.server.wire,
    ) {
        (Some(rules), _) => vec![
            evaluate_check("No drift since the old version", rules, None, server_report),
            create_skipped_result(
                "The new version itself",
                "`diff` only compares; use `check`",
            ),
        ],
        (None, Some(wire)) => wire
            .run_checks()
            .into_iter()
            .map(CheckResult::from)
            .collect(),
        (None, None) => vec![create_skipped_result(
            "Protocol, discovery, results and fallback",
            REQUIRES_AUDIT_MESSAGE,
        )],
    };
    for check in VERIFICATION_CHECKS {
        let rule_ids = iter_rules().map(|rule| rule.id);
        let rules: Vec<_> = rule_ids.filter(|rule| check.includes_rule(rule)).collect();
        if rules
            .iter()
            .all(|rule| server_report.options.is_rule_selected(rule))
        {
            let coverage_gap = check.find_coverage_gap(server_report.server);
            let mut result = evaluate_check(check.name, &rules, coverage_gap, server_report);
            if let Some(exclusion) = check.describe_exclusion(server_report.server) {
                result.detail += &format!("; {exclusion}");
            }
            results.push(result);
        }
    }
    results
}

impl From<wire::WireCheck> for CheckResult {
    fn from(check: wire::WireCheck) -> Self {
        Self {
            name: check.name,
            outcome: check.outcome,
            detail: check.detail,
        }
    }
}

/// A check fails if `rules` have a warning or an error, even a suppressed one.
fn evaluate_check(
    name: &str,
    rules: &[&str],
    coverage_gap: Option<String>,
    server_report: &ServerReport,
) -> CheckResult {
    let belongs_to_check = |finding: &&Finding| rules.contains(&finding.rule);
    let mut findings = server_report.iter_all_findings().filter(belongs_to_check);
    let outcome = match coverage_gap {
        _ if findings.any(|finding| finding.severity > Severity::Note) => CheckOutcome::Failed,
        Some(_) => CheckOutcome::NotChecked,
        None => CheckOutcome::Passed,
    };
    let reported: Vec<_> = server_report
        .findings
        .iter()
        .copied()
        .filter(belongs_to_check)
        .collect();
    let reported = (!reported.is_empty()).then(|| summary::summarize_findings(reported));
    let suppressed = server_report
        .suppressed
        .iter()
        .copied()
        .filter(|suppressed| belongs_to_check(&&suppressed.finding));
    let details: Vec<_> = [
        reported,
        summary::summarize_suppressed(suppressed),
        coverage_gap,
    ]
    .into_iter()
    .flatten()
    .collect();
    CheckResult {
        name: name.to_owned(),
        outcome,
        detail: if details.is_empty() {
            "no findings".to_owned()
        } else {
            details.join("; ")
        },
    }
}
