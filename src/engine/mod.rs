//! Runs the rules on each server and builds the report, for both the CLI and the language server.

mod comparison;
mod confirmation;
mod content_hash;
pub mod coverage;
mod development;
mod fingerprint;
mod grant_fixes;
mod grouping;
mod pinned_scripts;
mod redact;
mod report;
mod risk;
mod suppress;

use std::cmp::Reverse;
use std::sync::Arc;

pub use comparison::find_new_errors;
use fingerprint::FingerprintGenerator;
pub use report::{Report, ServerReport, SuppressedFinding, SuppressionReason, Verdict};

use crate::config::Options;
use crate::model::Server;
use crate::model::finding::{Finding, Severity};
use crate::rules;
use crate::rules::documentation::RuleDocumentation;
use crate::rules::{INCOMPLETE_RULE_ID, RuleContext};

pub fn lint_servers(servers: Vec<Server>, options: &Options) -> Report {
    let options = Arc::new(options.clone());
    lint_with_per_server_options(servers.into_iter().map(|server| (server, options.clone())))
}

/// Like [`lint_servers`], but each server has its own options.
pub fn lint_with_per_server_options(
    servers: impl IntoIterator<Item = (Server, Arc<Options>)>,
) -> Report {
    let mut report = Report::default();
    let mut fingerprints = FingerprintGenerator::default();
    for (server_index, (server, options)) in servers.into_iter().enumerate() {
        let mut classified_findings = run_configured_rules(&server, &options);
        classified_findings.retain(|(finding, _)| options.is_rule_selected(finding.rule));
        redact::redact_findings(&mut classified_findings, &server);
        // Suppressed findings sort last, so they do not shift the fingerprints of reported ones.
        classified_findings.sort_by(|(a, a_suppression), (b, b_suppression)| {
            (a_suppression.is_some(), get_sort_key(a))
                .cmp(&(b_suppression.is_some(), get_sort_key(b)))
        });
        let mut findings: Vec<_> = classified_findings
            .iter_mut()
            .map(|(finding, _)| finding)
            .collect();
        let baseline_matches = fingerprints.assign_fingerprints(&mut findings, &server, &options);
        for ((mut finding, suppression), is_in_baseline) in
            classified_findings.into_iter().zip(baseline_matches)
        {
            finding.server_index = server_index;
            match suppression.or(is_in_baseline.then_some(SuppressionReason::Baseline)) {
                Some(suppression) if finding.rule != INCOMPLETE_RULE_ID => {
                    report.suppressed.push(SuppressedFinding {
                        finding,
                        suppression,
                    });
                }
                _ => report.findings.push(finding),
            }
        }
        report.servers.push(server);
        report.options.push(options);
    }
    report
        .findings
        .sort_by_key(|finding| Reverse(finding.severity));
    // Last, so that suppressions, the baseline and fingerprints apply to each location.
    report.findings = grouping::group_by_root_cause(report.findings);
    report
}

/// Runs every rule, and applies the severities and suppressions of `options`.
fn run_configured_rules(server: &Server, options: &Options) -> suppress::ClassifiedFindings {
    let context = RuleContext {
        server,
        hosts: &options.hosts,
        directories: &options.directories,
        strict: options.strict,
        allow_lists: &options.allow_lists,
    };
    let mut findings = rules::run_rules(&context);
    confirmation::apply_browser_runs(&mut findings, &context);
    // A third party could define `process.env` at run time so that such a branch runs.
    if is_first_party(server, options) {
        development::lower_development_findings(&mut findings, server);
    }
    findings
        .iter_mut()
        .for_each(|finding| apply_severity_overrides(finding, options));
    grant_fixes::attach_grant_fixes(&mut findings, server, options);
    for finding in &mut findings {
        let is_unserved = (finding.app_index).is_some_and(|index| server.apps[index].is_unserved);
        if is_unserved && finding.rule != INCOMPLETE_RULE_ID {
            finding.severity = Severity::Note;
        }
    }
    pinned_scripts::remove_fixes_of_pinned_scripts(&mut findings, server);
    suppress::apply_suppressions(deduplicate_findings(findings), server, options)
}

/// Whether `server` is the user's own code, whose comments and build-mode tests are trusted.
fn is_first_party(server: &Server, options: &Options) -> bool {
    server.input_kind.is_editable() && !options.untrusted
}

impl Finding {
    pub fn get_rule_documentation(&self) -> &'static RuleDocumentation {
        let rule = rules::find_rule(self.rule);
        rule.expect("a finding names a registered rule")
            .documentation()
    }

    /// Returns `true` if the finding is a hard reject, which `--strict` raises to an error.
    pub fn is_hard_reject(&self) -> bool {
        self.get_rule_documentation().hard_reject
            && (!self.strict_exempt || self.severity == Severity::Error)
    }
}

/// Sets `finding.severity` from `options.severity_overrides`, or else from `options.strict`.
fn apply_severity_overrides(finding: &mut Finding, options: &Options) {
    if let Some(&Some(severity)) = options.severity_overrides.get(finding.rule) {
        finding.severity = severity;
    } else if options.strict && finding.is_hard_reject() {
        finding.severity = Severity::Error;
    }
}

/// Apps that share a script or policy produce duplicates. Keeps the most severe of each.
fn deduplicate_findings(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| {
        let get_rank = |finding: &Finding| (Reverse(finding.severity), finding.evidence.is_none());
        (get_identity_key(a), get_rank(a)).cmp(&(get_identity_key(b), get_rank(b)))
    });
    findings.dedup_by(|later, first| get_identity_key(later) == get_identity_key(first));
    findings
}

fn get_identity_key(finding: &Finding) -> impl Ord {
    let location = &finding.location;
    // If the byte range or the subject is empty, the message is needed to distinguish findings.
    let is_ambiguous = location.bytes.is_empty() || finding.subject.is_empty();
    (
        location.sort_key(),
        finding.rule,
        &finding.subject,
        is_ambiguous.then_some(&finding.message),
    )
}

fn get_sort_key(finding: &Finding) -> impl Ord {
    (Reverse(finding.severity), get_identity_key(finding))
}
