//! Applies what `--browser` observed: confirms the findings that it reproduced, and adds the rest.

mod attempts;
mod bridge;
mod injections;

use crate::model::browser::BrowserRun;
use crate::model::finding::Finding;
use crate::rules::RuleContext;
use crate::source::Location;

/// Changes nothing if no view was run.
pub fn apply_browser_runs(findings: &mut Vec<Finding>, context: &RuleContext) {
    let mut has_runs = false;
    for (app_index, _, facts) in context.views() {
        let mut app_findings = AppFindings {
            findings,
            app_index,
        };
        for run in &facts.browser_runs {
            has_runs = true;
            injections::confirm_injections(&mut app_findings, run, facts);
            bridge::confirm_forgeries(&mut app_findings, run);
            bridge::confirm_handshake_failure(&mut app_findings, run);
        }
    }
    if has_runs {
        attempts::confirm_attempts(findings, context);
    }
}

/// The findings of a server, of which only those of one app are read and changed.
struct AppFindings<'a> {
    findings: &'a mut Vec<Finding>,
    app_index: usize,
}

impl AppFindings<'_> {
    /// Returns the indices of the findings of `rules` that `is_match` accepts.
    fn find_indices(&self, rules: &[&str], is_match: impl Fn(&Finding) -> bool) -> Vec<usize> {
        let is_selected = |finding: &Finding| {
            finding.app_index == Some(self.app_index)
                && rules.contains(&finding.rule)
                && is_match(finding)
        };
        (0..self.findings.len())
            .filter(|&index| is_selected(&self.findings[index]))
            .collect()
    }

    /// Confirms the findings at `indices`. Returns `false` if there are none.
    fn confirm_findings(&mut self, indices: &[usize], evidence: &str) -> bool {
        for &index in indices {
            self.findings[index]
                .evidence
                .get_or_insert_with(|| evidence.to_owned());
        }
        !indices.is_empty()
    }

    fn add_finding(&mut self, rule: &'static str, evidence: String, finding: Finding) {
        self.findings.push(Finding {
            rule,
            app_index: Some(self.app_index),
            evidence: Some(evidence),
            ..finding
        });
    }
}

/// Returns whether a frame of `stack` starts inside `location`.
fn is_on_stack(location: &Location, stack: &[Location]) -> bool {
    stack
        .iter()
        .any(|frame| frame.path == location.path && location.bytes.contains(&frame.bytes.start))
}

/// Starts a sentence of evidence.
fn format_setting(run: &BrowserRun) -> String {
    match run.host_name {
        Some(name) => format!("In the browser, under {name}'s policy,"),
        None => "In the browser,".to_owned(),
    }
}
