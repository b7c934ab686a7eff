use rustc_hash::FxHashMap;

use super::{create_entry_finding, format_url};
use crate::model::finding::{RootCause, Severity};
use crate::policy::{AccessSummary, UsageStatus};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let app_entries = context.apps().map(|(index, app)| {
        (
            index,
            app,
            AccessSummary::from_app(app, context.hosts).entries,
        )
    });
    let apps: Vec<_> = app_entries.collect();
    // Apps often share one list literal, and an entry that any of them needs must stay in it.
    let mut combined_usage = FxHashMap::default();
    for entry_usage in apps.iter().flat_map(|(.., entries)| entries) {
        let combined = combined_usage
            .entry((entry_usage.entry.location, entry_usage.entry.text))
            .or_insert(entry_usage.usage);
        *combined = entry_usage.usage.min(*combined);
    }
    for (index, _, entries) in apps.iter().filter(|(_, app, _)| app.facts.is_some()) {
        // Entries that are not valid source expressions are reported by other rules.
        for entry_usage in entries
            .iter()
            .filter(|entry_usage| entry_usage.entry.parse_expressions().next().is_some())
        {
            let (severity, description, help) = match (
                entry_usage.usage,
                combined_usage[&(entry_usage.entry.location, entry_usage.entry.text)],
            ) {
                (UsageStatus::Used, _) | (UsageStatus::PossiblyUsed, UsageStatus::Used) => continue,
                (UsageStatus::PossiblyUsed, _) => (
                    Severity::Note,
                    "is not used by any resolved load. A URL computed at run time, or unanalyzed code, may use it.",
                    "Remove it if the view does not need it.",
                ),
                (UsageStatus::Unused, UsageStatus::Unused) => (
                    Severity::Warning,
                    "is not used by the view. It only gives injected code access to another origin.",
                    "Remove it. Requests that the server makes need no entry.",
                ),
                (UsageStatus::Unused, _) => (
                    Severity::Note,
                    "is not used by this view, but another view that shares the list may need it.",
                    "Declare a separate list for each view.",
                ),
            };
            let entry = &entry_usage.entry;
            let root_cause = RootCause::in_app(format!("{} {description}", entry.key))
                .with_label(format_url(entry.text));
            findings.report_for_app(
                *index,
                create_entry_finding(entry, severity, description, help)
                    .with_root_cause(root_cause),
            );
        }
    }
}
