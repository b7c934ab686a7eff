//! The engine's findings and the verdict derived from them.

use std::sync::Arc;

use crate::config::Options;
use crate::model::Server;
use crate::model::finding::{Finding, Severity};
use crate::rules::INCOMPLETE_RULE_ID;

#[derive(Default)]
pub struct Report {
    pub servers: Vec<Server>,
    /// The options of each server, parallel to `servers`.
    pub options: Vec<Arc<Options>>,
    /// Sorted by descending severity, then by server and location. One for each root cause.
    pub findings: Vec<Finding>,
    pub suppressed: Vec<SuppressedFinding>,
}

/// A finding that is counted but does not affect the verdict.
pub struct SuppressedFinding {
    pub finding: Finding,
    pub suppression: SuppressionReason,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SuppressionReason {
    Comment { reason: String },
    Accepted { justification: String },
    RuleDisabled,
    Deselected,
    PerFileIgnore,
    Baseline,
}

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Pass,
    Review,
    Reject,
    Incomplete,
}

/// The subset of a report that belongs to one server.
pub struct ServerReport<'a> {
    pub server: &'a Server,
    pub options: &'a Options,
    pub findings: Vec<&'a Finding>,
    pub suppressed: Vec<&'a SuppressedFinding>,
}

impl Report {
    pub fn get_verdict(&self) -> Verdict {
        Verdict::from_findings(&self.findings)
    }

    /// The reported findings and their repeats: one for each location.
    pub fn iter_occurrences(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().flat_map(Finding::iter_occurrences)
    }

    pub fn group_by_server(&self) -> Vec<ServerReport<'_>> {
        let empty_reports = self
            .servers
            .iter()
            .zip(&self.options)
            .map(|(server, options)| ServerReport {
                server,
                options,
                findings: Vec::new(),
                suppressed: Vec::new(),
            });
        let mut server_reports: Vec<_> = empty_reports.collect();
        for finding in &self.findings {
            server_reports[finding.server_index].findings.push(finding);
        }
        for suppressed in &self.suppressed {
            server_reports[suppressed.finding.server_index]
                .suppressed
                .push(suppressed);
        }
        server_reports
    }

    /// Returns `true` if a finding is at or above the `fail_on` severity of its server.
    pub fn has_failing_finding(&self) -> bool {
        let get_threshold = |server_index: usize| {
            self.options[server_index]
                .fail_on
                .unwrap_or(Severity::Error)
        };
        self.findings
            .iter()
            .any(|finding| finding.severity >= get_threshold(finding.server_index))
    }

    /// Returns `true` if the report lists changes between two snapshots instead of reviewing one.
    pub fn is_comparison(&self) -> bool {
        self.options
            .iter()
            .any(|options| options.selected_rules.is_some())
    }

    /// Suppresses every finding except `analysis-incomplete`.
    pub fn suppress_all(&mut self, suppression: SuppressionReason) {
        let findings = self
            .findings
            .extract_if(.., |finding| finding.rule != INCOMPLETE_RULE_ID)
            .flat_map(|mut finding| {
                let repeats = std::mem::take(&mut finding.repeats);
                std::iter::once(finding).chain(repeats)
            });
        self.suppressed
            .extend(findings.map(|finding| SuppressedFinding {
                finding,
                suppression: suppression.clone(),
            }));
    }
}

impl ServerReport<'_> {
    pub fn get_verdict(&self) -> Verdict {
        Verdict::from_findings(self.findings.iter().copied())
    }

    /// The reported findings, then the suppressed ones.
    pub fn iter_all_findings(&self) -> impl Iterator<Item = &Finding> {
        let suppressed = self.suppressed.iter().map(|suppressed| &suppressed.finding);
        self.findings.iter().copied().chain(suppressed)
    }
}

impl Verdict {
    fn from_findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let verdicts = findings.into_iter().map(|finding| match finding.severity {
            _ if finding.rule == INCOMPLETE_RULE_ID => Self::Incomplete,
            Severity::Error => Self::Reject,
            Severity::Warning => Self::Review,
            Severity::Note => Self::Pass,
        });
        verdicts.max().unwrap_or(Self::Pass)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Review => "review",
            Self::Reject => "reject",
            Self::Incomplete => "incomplete",
        }
    }
}
