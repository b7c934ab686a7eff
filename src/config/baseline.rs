//! The baseline: recorded findings that do not fail a run.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::names::CliValue;
use super::read_source;
use crate::model::finding::{Finding, Severity};
use crate::model::{Json, text};
use crate::source::{AnalysisError, Location};

const VERSION: u32 = 2;
/// Its fingerprints have no package name, and its entries no path.
const LEGACY_VERSION: u32 = 1;

#[derive(Debug, Default)]
pub struct Baseline {
    version: u32,
    entries_by_fingerprint: HashMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<T> {
    baseline_version: u32,
    findings: T,
}

/// `rule` and `subject` are informational, for reviewing changes to the file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    rule: String,
    #[serde(default)]
    pub path: String,
    subject: String,
    severity: CliValue<Severity>,
    fingerprint: String,
}

impl Baseline {
    pub fn from_file(path: &Path) -> Result<Self, AnalysisError> {
        const HELP: &str = "Write it with `mcp-app-lint check --write-baseline FILE`.";
        let source = read_source(path).map_err(|error| AnalysisError {
            help: HELP.to_owned(),
            ..error
        })?;
        Json::parse(&source)?;
        let create_error =
            |cause, help| AnalysisError::new(Location::file_start(&source.path), cause, help);
        let create_format_error = |error| create_error(format!("not a baseline: {error}"), HELP);
        let file: File<serde_json::Value> =
            serde_json::from_str(&source.text).map_err(create_format_error)?;
        if ![LEGACY_VERSION, VERSION].contains(&file.baseline_version) {
            let cause = format!(
                "this mcp-app-lint supports versions {LEGACY_VERSION} and {VERSION} of the baseline, not {}",
                file.baseline_version
            );
            return Err(create_error(
                cause,
                "Upgrade mcp-app-lint, or write the baseline again.",
            ));
        }
        let entries: Vec<Entry> =
            serde_json::from_value(file.findings).map_err(create_format_error)?;
        let keyed_entries = entries
            .into_iter()
            .map(|entry| (entry.fingerprint.clone(), entry));
        Ok(Self {
            version: file.baseline_version,
            entries_by_fingerprint: keyed_entries.collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.entries_by_fingerprint.is_empty()
    }

    pub fn is_legacy(&self) -> bool {
        self.version == LEGACY_VERSION
    }

    /// Returns `None` if `severity` is higher than the recorded one.
    pub fn find_entry(&self, fingerprint: &str, severity: Severity) -> Option<&Entry> {
        (self.entries_by_fingerprint.get(fingerprint)).filter(|entry| severity <= entry.severity.0)
    }

    /// Returns the baseline's JSON. It has no source positions, so moving code does not change it.
    pub fn serialize_findings(findings: &[Finding]) -> String {
        let mut findings: Vec<_> = findings
            .iter()
            .flat_map(Finding::iter_occurrences)
            .collect();
        findings.sort_by_key(|finding| (finding.rule, &finding.subject, &finding.fingerprint));
        let entries = findings.into_iter().map(|finding| Entry {
            rule: finding.rule.to_owned(),
            path: finding.fingerprint_path.clone(),
            subject: finding.subject.clone(),
            severity: CliValue(finding.severity),
            fingerprint: finding.fingerprint.clone(),
        });
        text::to_sanitized_json(&File {
            baseline_version: VERSION,
            findings: entries.collect::<Vec<_>>(),
        })
    }
}
