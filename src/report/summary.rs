//! Display names and count summaries shared by all formats.

use std::collections::BTreeMap;
use std::path::Path;

use crate::engine::{ServerReport, SuppressedFinding, SuppressionReason};
use crate::model::finding::{Finding, Severity};
use crate::model::text::{self, format_count, format_list};
use crate::model::{App, InputKind, Server};
use crate::policy::format_holes;

impl App {
    /// Returns the app's URI, or else its path.
    pub fn get_display_name(&self) -> String {
        format_holes(self.uri.as_deref().unwrap_or(&self.path))
    }
}

impl Server {
    /// Adds the server's own name or resolves the directory name, as `.` or `node index.js` is unclear.
    pub fn get_display_name(&self) -> String {
        let path = Path::new(&self.name);
        let handshake = self.wire.as_ref().and_then(|wire| wire.handshake.as_ref());
        if let Some(identity) = handshake.and_then(|handshake| handshake.server_info.as_ref()) {
            return format!("{} ({identity})", self.name);
        }
        let has_no_file_name = self.input_kind == InputKind::Project && path.file_name().is_none();
        let directory = has_no_file_name.then(|| path.canonicalize().ok()).flatten();
        match directory.as_deref().and_then(Path::file_name) {
            Some(name) => name.to_string_lossy().into_owned(),
            None => self.name.clone(),
        }
    }
}

impl InputKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Project => "project",
            Self::Archive => "archive",
            Self::Saved => "saved",
            Self::Live => "live",
        }
    }
}

impl SuppressionReason {
    /// Returns the JSON value and the phrase that follows "suppressed" in text.
    pub fn get_labels(&self) -> (&'static str, &'static str) {
        match self {
            Self::Comment { .. } => ("comment", "by a comment"),
            Self::Accepted { .. } => ("accepted", "as accepted in the config"),
            Self::RuleDisabled => ("off", "as turned off in the config"),
            Self::Deselected => ("deselected", "by the rule selection"),
            Self::PerFileIgnore => ("per-file-ignore", "by `per-file-ignores`"),
            Self::Baseline => ("baseline", "by the baseline"),
        }
    }

    pub fn get_justification(&self) -> Option<&str> {
        match self {
            Self::Comment { reason }
            | Self::Accepted {
                justification: reason,
            } => Some(reason),
            Self::RuleDisabled | Self::Deselected | Self::PerFileIgnore | Self::Baseline => None,
        }
    }
}

/// Returns the number of `findings` of each severity, most severe first.
pub fn count_by_severity<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
) -> [(Severity, usize); 3] {
    let mut counts = [0; 3];
    for finding in findings {
        counts[finding.severity as usize] += 1;
    }
    Severity::DESCENDING.map(|severity| (severity, counts[severity as usize]))
}

/// Formats the counts of `items`, such as `2 errors, 1 note`.
pub fn summarize_findings<'a>(items: impl IntoIterator<Item = &'a Finding>) -> String {
    let nonzero_counts = count_by_severity(items)
        .into_iter()
        .filter(|&(_, finding_count)| finding_count > 0);
    let labels: Vec<_> = nonzero_counts
        .map(|(severity, finding_count)| format_count(finding_count, severity.as_str()))
        .collect();
    if labels.is_empty() {
        "no findings".to_owned()
    } else {
        labels.join(", ")
    }
}

/// Formats counts such as `3 suppressed: 1 by a comment, 2 by the baseline`. `None` if empty.
pub fn summarize_suppressed<'a>(
    items: impl IntoIterator<Item = &'a SuppressedFinding>,
) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for entry in items {
        *counts.entry(entry.suppression.get_labels().1).or_default() += 1;
    }
    let total: usize = counts.values().sum();
    if counts.len() < 2 {
        return counts
            .keys()
            .next()
            .map(|label| format!("{total} suppressed {label}"));
    }
    let kinds = counts
        .iter()
        .map(|(label, finding_count)| format!("{finding_count} {label}"));
    Some(format!("{total} suppressed: {}", format_list(kinds)))
}

/// Lists the locations of `finding.repeats`, as in "Also at `a.js:3:1`, `a.js:9:1` and 2 more."
pub fn summarize_repeats(finding: &Finding, max_locations: usize) -> Option<String> {
    let repeats = finding.list_distinct_repeats();
    let locations = (repeats.iter().take(max_locations))
        .map(|repeat| text::format_code(&text::format_location(&repeat.location)));
    let locations = Vec::from_iter(locations).join(", ");
    match repeats.len() {
        0 => None,
        count if count <= max_locations => Some(format!("Also at {locations}.")),
        count => Some(format!(
            "Also at {locations} and {} more.",
            count - max_locations
        )),
    }
}

/// Formats the number of servers with each verdict, most severe first.
pub fn summarize_verdicts(server_reports: &[ServerReport]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for server_report in server_reports {
        *counts.entry(server_report.get_verdict()).or_default() += 1;
    }
    let counts = counts.iter().rev();
    let counts =
        format_list(counts.map(|(verdict, count)| format!("{count} {}", verdict.as_str())));
    format!("The most severe of the servers' verdicts: {counts}.")
}
