//! Removes the user's credentials from an audit's output without changing its findings.
//!
//! The findings of the server's original responses are authoritative. Usually the redacted snapshot
//! has the same findings, and the report is made from it, so that it cannot contain a credential.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;

use clap::ValueEnum;

use crate::config::Options;
use crate::discovery::snapshot::to_server;
use crate::engine::{self, Report};
use crate::model::Server;
use crate::model::finding::Severity;
use crate::policy::hosts::Host;
use crate::protocol::redaction::redact_exchange;
use crate::protocol::snapshot::Snapshot;
use crate::rules::{self, RuleContext};
use crate::secrets::{KnownValue, replace_known_values};
use crate::worker::WorkerPool;

/// Each costs one more analysis.
const MAX_API_NAME_TRIALS: usize = 4;
const ALTERED_REMARK: &str = "A credential that you passed is part of the code that the server returned, so a snapshot of this audit cannot be checked in full.";
const SECRET_RULE_ID: &str = "embedded-secret";

pub struct AuditResult {
    /// Contains no credential.
    server: Server,
    /// Set if `server` does not have the findings of the original responses.
    original: Option<OriginalAnalysis>,
}

struct OriginalAnalysis {
    server: Server,
    /// The values to mask in its findings.
    credentials: Vec<KnownValue>,
}

impl From<Server> for AuditResult {
    fn from(server: Server) -> Self {
        Self {
            server,
            original: None,
        }
    }
}

impl AuditResult {
    /// Applies `update` to the redacted server, and to the original one if it is kept.
    pub fn update_servers(&mut self, update: impl Fn(&mut Server)) {
        self.iter_servers_mut().for_each(update);
    }

    pub fn iter_servers_mut(&mut self) -> impl Iterator<Item = &mut Server> {
        let original_server = self.original.as_mut().map(|original| &mut original.server);
        std::iter::once(&mut self.server).chain(original_server)
    }
}

pub fn lint_results(results: Vec<AuditResult>, options: &Options) -> Report {
    let mut replacements = Vec::new();
    let servers = results
        .into_iter()
        .enumerate()
        .map(|(index, result)| match result.original {
            Some(original) => {
                replacements.push((index, result.server, original.credentials));
                original.server
            }
            None => result.server,
        });
    let mut report = engine::lint_servers(servers.collect(), options);
    for (index, redacted_server, credentials) in replacements {
        report.redact_server(index, redacted_server, &credentials);
    }
    report
}

/// Returns the snapshot to save, and its analysis.
pub fn analyze_and_redact(
    mut snapshot: Snapshot,
    values: Vec<KnownValue>,
    workers: &WorkerPool,
) -> (Snapshot, AuditResult) {
    let credentials = select_occurring_values(&mut snapshot, values);
    let mut original = to_server(&snapshot, workers);
    if credentials.is_empty() {
        return (snapshot, original.into());
    }
    let analyze_without = |values: &[&KnownValue]| {
        let (redacted, changed_indices) = redact_snapshot(&snapshot, values);
        (to_server(&redacted, workers), redacted, changed_indices)
    };
    let mut redacted_values: Vec<_> = credentials.iter().collect();
    let (server, mut redacted, changed_indices) = analyze_without(&redacted_values);
    copy_detected_secrets(&server, &mut original);
    let expected = summarize_findings(&original);
    if summarize_findings(&server) == expected {
        return (redacted, server.into());
    }
    // A value that the analysis needs, and that has the form of an API name, is part of the code.
    let api_names: Vec<_> = redacted_values
        .extract_if(.., |value| value.may_be_api_name())
        .collect();
    let try_redacting = |values: &[&KnownValue]| {
        let (server, redacted, _) = analyze_without(values);
        (summarize_findings(&server) == expected).then(|| (redacted, server.into()))
    };
    if (1..=MAX_API_NAME_TRIALS).contains(&api_names.len())
        && let Some(mut result) = try_redacting(&redacted_values)
    {
        for value in api_names {
            redacted_values.push(value);
            match try_redacting(&redacted_values) {
                Some(stricter_result) => result = stricter_result,
                None => drop(redacted_values.pop()),
            }
        }
        return result;
    }
    for index in changed_indices {
        redacted.exchanges[index].altered_by_redaction = true;
    }
    let original = Some(OriginalAnalysis {
        server: original,
        credentials,
    });
    let mut result = AuditResult { server, original };
    result.update_servers(|server| server.remarks.push(ALTERED_REMARK.to_owned()));
    (redacted, result)
}

/// Leaves `snapshot` unchanged.
fn select_occurring_values(snapshot: &mut Snapshot, values: Vec<KnownValue>) -> Vec<KnownValue> {
    if values.is_empty() {
        return values;
    }
    let (remaining, occurring) = (RefCell::new(values), RefCell::new(Vec::new()));
    for exchange in &mut snapshot.exchanges {
        redact_exchange(exchange, &|text| {
            let is_in_text = |value: &mut KnownValue| !value.find_ranges(text).is_empty();
            occurring
                .borrow_mut()
                .extend(remaining.borrow_mut().extract_if(.., is_in_text));
            Cow::Borrowed(text)
        });
    }
    occurring.into_inner()
}

/// Also returns the indices of the exchanges that changed.
fn redact_snapshot(snapshot: &Snapshot, values: &[&KnownValue]) -> (Snapshot, Vec<usize>) {
    let mut redacted = snapshot.clone();
    let exchanges = redacted.exchanges.iter_mut().enumerate();
    let changed_indices = exchanges.filter_map(|(index, exchange)| {
        redact_exchange(exchange, &|text| {
            replace_known_values(text, values.iter().copied())
        })
        .then_some(index)
    });
    let changed_indices = changed_indices.collect();
    (redacted, changed_indices)
}

/// The caller's credential is recognized in a view by its placeholder, which `original` lacks.
fn copy_detected_secrets(redacted: &Server, original: &mut Server) {
    if original.facts.result_secrets.is_empty() {
        (original.facts.result_secrets).clone_from(&redacted.facts.result_secrets);
    }
    for (redacted_app, app) in redacted.apps.iter().zip(&mut original.apps) {
        if let (Some(redacted_facts), Some(facts)) = (&redacted_app.facts, &mut app.facts)
            && facts.secrets.is_empty()
        {
            facts.secrets.clone_from(&redacted_facts.secrets);
        }
    }
}

/// Returns the rule, severity, app and count of the findings, for every host, since a
/// snapshot may be checked with other options than its audit had.
fn summarize_findings(server: &Server) -> BTreeSet<(&'static str, Severity, Option<usize>, usize)> {
    let mut keys: Vec<_> = [&[], Host::value_variants()]
        .into_iter()
        .flat_map(|hosts| {
            rules::run_rules(&RuleContext {
                server,
                hosts,
                directories: &[],
                strict: false,
                allow_lists: &[],
            })
        })
        .map(|finding| (finding.rule, finding.severity, finding.app_index))
        .collect();
    keys.sort_unstable();
    let summarize_group = |group: &[(&'static str, Severity, Option<usize>)]| {
        let (rule, severity, app_index) = group[0];
        // Only the first placeholder in a view is reported.
        (
            rule,
            severity,
            app_index,
            if rule == SECRET_RULE_ID {
                1
            } else {
                group.len()
            },
        )
    };
    keys.chunk_by(PartialEq::eq).map(summarize_group).collect()
}
