//! Computes the minimal metadata that a view needs, and how it differs from the declared metadata.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::access::evaluate_loads;
use super::{
    AccessSummary, CspVerdict, DeclaredPolicy, DomainList, LoadVerdict, ResolvedUrl, UsageStatus,
    entry_covers, format_holes,
};
use crate::model::facts::{LoadMitigation, Permission, ViewFacts};
use crate::model::text::{format_code, format_count, format_list};
use crate::model::{App, Metadata};
use crate::source::Location;

#[derive(Default)]
pub struct MinimalPolicy<'a> {
    lists: BTreeMap<DomainList, BTreeSet<String>>,
    permissions: BTreeSet<Permission>,
    /// Sorted by kind, then in source order.
    pub notes: Vec<(NoteKind, &'a Location, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoteKind {
    /// The author must resolve it manually.
    Unresolved,
    /// A load or call that the view probably does not need.
    Omitted,
    /// A declared grant that the suggestion lacks.
    Dropped,
}

impl NoteKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unresolved => "unresolved",
            Self::Omitted => "omitted",
            Self::Dropped => "dropped",
        }
    }
}

impl<'a> MinimalPolicy<'a> {
    pub fn from_view(app: &'a App, facts: &'a ViewFacts) -> Self {
        let mut policy = Self::default();
        let declared = DeclaredPolicy::from_metadata(&app.metadata);
        let unknown_policy = DeclaredPolicy::from_metadata(&Metadata::Unknown);
        let (library_loads, loads): (Vec<_>, Vec<_>) =
            evaluate_loads(&facts.loads, &unknown_policy, &[])
                .into_iter()
                .partition(|it| it.load.library.is_some() && it.origin.is_none());
        policy.add_loads(&loads, &declared);
        policy.summarize_library_loads(&library_loads);
        policy.add_permissions(facts, &declared);
        for location in &facts.unanalyzed_scripts {
            let message = "this script was not analyzed and may need more entries";
            policy.add_note(NoteKind::Unresolved, location, message);
        }
        policy.list_dropped_grants(app, &declared);
        (policy.notes).sort_by_key(|(kind, location, _)| (*kind, location.sort_key()));
        policy.notes.dedup();
        policy
    }

    fn add_note(&mut self, kind: NoteKind, location: &'a Location, message: impl Into<String>) {
        self.notes.push((kind, location, message.into()));
    }

    /// Adds the entries of `loads`. A load that the view does not need counts only if `declared` allows it.
    fn add_loads(&mut self, loads: &[LoadVerdict<'a>], declared: &DeclaredPolicy) {
        let mut omitted_entries = BTreeMap::new();
        for evaluated in loads {
            let (load, list) = (evaluated.load, evaluated.kind.governing_list());
            let url = evaluated.resolved_url.as_remote();
            let entry = list
                .zip(url)
                .and_then(|(list, url)| url.to_minimal_entry(list));
            let Some((list, entry)) = list.zip(entry) else {
                let message = describe_unresolved_load(evaluated);
                (self.notes).extend(message.map(|it| (NoteKind::Unresolved, &load.location, it)));
                continue;
            };
            let is_declared = || {
                let entries = declared.get_entries(list);
                entries.iter().any(|it| entry_covers(it.text, &entry))
            };
            if load.mitigation.is_none() || is_declared() {
                self.lists.entry(list).or_default().insert(entry);
            } else {
                omitted_entries.entry((list, entry)).or_insert(load);
            }
        }
        for ((list, entry), load) in omitted_entries {
            if !self.lists.get(&list).is_some_and(|it| it.contains(&entry)) {
                let code = match load.mitigation {
                    Some(LoadMitigation::DevelopmentOnly) => "a development-only branch",
                    Some(LoadMitigation::WorkerFallback) => "a worker with a fallback",
                    _ => "bundled code that is never called",
                };
                let message = format!(
                    "`{entry}` is loaded only by {code}; if the view needs it, add it to `{}`",
                    list.key()
                );
                self.add_note(NoteKind::Omitted, &load.location, message);
            }
        }
    }

    /// Adds one note for all the loads inside bundled libraries that have no known origin.
    fn summarize_library_loads(&mut self, loads: &[LoadVerdict<'a>]) {
        let loads: Vec<_> = loads
            .iter()
            .filter(|it| it.is_unresolved())
            .map(|it| it.load)
            .collect();
        let libraries = loads.iter().filter_map(|load| load.library.as_deref());
        if let Some(first) = loads.first() {
            let message = format!(
                "{} inside {}; add the origin of any URL that the app passes in",
                format_count(loads.len(), "computed URL"),
                format_list(libraries.map(format_code))
            );
            self.add_note(NoteKind::Omitted, &first.location, message);
        }
    }

    fn add_permissions(&mut self, facts: &'a ViewFacts, declared: &DeclaredPolicy) {
        let (needed_uses, possible_uses): (Vec<_>, Vec<_>) =
            facts.capabilities.iter().partition(|it| {
                !it.is_uncertain && !it.possibly_unreachable
                    || declared.requests_permission(it.permission)
            });
        (self.permissions).extend(needed_uses.iter().map(|usage| usage.permission));
        for usage in possible_uses {
            let kind = match usage.possibly_unreachable {
                true => NoteKind::Omitted,
                false => NoteKind::Unresolved,
            };
            if !self.permissions.contains(&usage.permission) {
                let message = format!(
                    "this call may need the permission `{}`",
                    usage.permission.key()
                );
                self.add_note(kind, &usage.location, message);
            }
        }
    }

    fn list_dropped_grants(&mut self, app: &'a App, declared: &DeclaredPolicy<'a>) {
        for usage in AccessSummary::from_app(app, &[]).entries {
            let entry = usage.entry;
            let suggested = || self.lists.get(&entry.list).into_iter().flatten();
            let narrower = Vec::from_iter(suggested().filter(|it| entry_covers(entry.text, it)));
            let reason = match usage.usage {
                _ if suggested().any(|it| entry_covers(it, entry.text)) => continue,
                _ if !narrower.is_empty() => {
                    let entries = narrower.iter().map(|it| format_code(it));
                    format!("is narrowed to {}", format_list(entries))
                }
                UsageStatus::Unused => "is unused".to_owned(),
                _ => "has no resolved use; keep it if a computed URL or unanalyzed code needs it"
                    .to_owned(),
            };
            let text = format_code(&format_holes(entry.text));
            let message = format!("{text} in `{}` {reason}", entry.key);
            self.add_note(NoteKind::Dropped, entry.location, message);
        }
        let reason = match app
            .facts
            .as_ref()
            .is_some_and(ViewFacts::has_unanalyzed_code)
        {
            true => "has no resolved use; keep it if unanalyzed code needs it",
            false => "is unused",
        };
        for requested in &declared.permissions.items {
            if !self.permissions.contains(&requested.permission) {
                let message = format!("the permission `{}` {reason}", requested.permission.key());
                self.add_note(NoteKind::Dropped, requested.location, message);
            }
        }
    }

    /// The value of `_meta.ui`.
    pub fn to_json(&self) -> Value {
        let csp: Map<_, _> = self
            .lists
            .iter()
            .map(|(list, entries)| (list.key().to_owned(), json!(entries)))
            .collect();
        let permissions: Map<_, _> = self
            .permissions
            .iter()
            .map(|permission| (permission.key().to_owned(), json!({})))
            .collect();
        json!({ "csp": csp, "permissions": permissions })
    }
}

/// Returns `None` if the load needs no entry.
fn describe_unresolved_load(evaluated: &LoadVerdict) -> Option<String> {
    let description = evaluated.kind.description();
    Some(
        match (evaluated.kind.governing_list(), &evaluated.resolved_url) {
            (Some(list), _) if evaluated.is_unresolved() => format!(
                "the URL of {description} is computed at run time; add its origin to `{}`",
                list.key()
            ),
            _ if evaluated.verdict != CspVerdict::Blocked
                || evaluated.load.mitigation.is_some() =>
            {
                return None;
            }
            (_, ResolvedUrl::Sandbox) => format!(
                "`{}` is relative; inline it or make it absolute",
                format_holes(&evaluated.load.url)
            ),
            _ => format!("no domain entry can allow {description} with this URL"),
        },
    )
}
