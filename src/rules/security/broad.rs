//! Helpers shared by the three rules on overly broad entries.

use std::collections::BTreeSet;

use crate::model::facts::ResourceLoad;
use crate::model::finding::{Finding, RootCause, Severity};
use crate::policy::{Breadth, EntryUsage, ResolvedUrl};

/// `action` describes what the entry allows the view to do, such as "send data to".
pub fn check_entry_breadth(usage: &EntryUsage, action: &str) -> Option<Finding> {
    let entry = &usage.entry;
    let (severity, scope) = match entry.classify_breadth() {
        Breadth::Exact => return None,
        Breadth::Shared(class) => (Severity::Warning, format!("{class}, which anyone can use")),
        Breadth::Wildcard => (
            Severity::Warning,
            "any subdomain, including abandoned ones and those that serve user content".to_owned(),
        ),
        Breadth::Unbounded => (
            Severity::Error,
            "domains that anyone can register".to_owned(),
        ),
    };
    let help = format_help(usage);
    let root_cause = RootCause::in_app(format!("{} {scope} {help}", entry.key))
        .with_label(super::format_url(entry.text));
    Some(super::create_entry_finding(
        entry,
        severity,
        &format!(
            "is too broad: it allows the view, and any code injected into it, to {action} {scope}."
        ),
        help,
    ).with_root_cause(root_cause))
}

fn format_help(usage: &EntryUsage) -> String {
    const MAX_SUGGESTED_ENTRIES: usize = 6;
    let entry = &usage.entry;
    let get_minimal_entry = |load: &&ResourceLoad| {
        ResolvedUrl::resolve(&load.url, None)
            .as_remote()?
            .to_minimal_entry(entry.list)
    };
    let minimal_entries: BTreeSet<_> = usage.loads.iter().filter_map(get_minimal_entry).collect();
    if (1..=MAX_SUGGESTED_ENTRIES).contains(&minimal_entries.len())
        && !minimal_entries.contains(entry.text)
    {
        let quoted_entries: Vec<_> = minimal_entries
            .iter()
            .map(|text| format!("\"{text}\""))
            .collect();
        return format!(
            "Replace it with the entries that the view needs. The analysis found:\n{}",
            quoted_entries.join(", ")
        );
    }
    match entry.classify_breadth() {
        Breadth::Shared(_) => "Add the path of your own package, bucket or endpoint, ending in `/`, or use a domain that you control.".to_owned(),
        _ => "Replace it with the exact origins that the view needs; `mcp-app-lint suggest` lists them.".to_owned(),
    }
}
