//! Diffs the domains and permissions that a view's metadata grants.

use std::collections::HashSet;

use super::Difference;
use crate::model::comparison::ChangeDirection;
use crate::model::text::{format_code, format_list};
use crate::model::{App, Json, Metadata};
use crate::policy::source_lists::MAX_SOURCES_PER_LIST;
use crate::policy::{
    DeclaredCsp, DeclaredPolicy, DomainEntry, DomainList, format_holes, is_entry_allowed,
};
use crate::source::{HOLE, Location};

/// Returns what the `resources/list` entry newly grants. A host may read it instead of the item.
pub fn diff_listed_grants(old: &App, new: &App) -> Vec<Difference> {
    let get_listed_metadata = |app: &App| {
        let meta = app.entry.as_ref().and_then(|entry| entry.get("_meta"));
        meta.cloned().map_or(Metadata::Absent, Metadata::Known)
    };
    let listed = get_listed_metadata(new);
    let unreviewed = diff_grants(&old.metadata, &listed, &new.location).into_iter();
    let unreviewed: HashSet<_> = unreviewed
        .map(|difference| difference.description)
        .collect();
    let mut differences = diff_grants(&get_listed_metadata(old), &listed, &new.location);
    differences.retain(|it| {
        it.direction != ChangeDirection::Narrower && unreviewed.contains(&it.description)
    });
    differences
}

/// Reports the parts of the new policy that are only known at run time, unless the old policy had
/// the same ones and `has_same_source` is `true`.
pub fn diff_unread_grants(old: &App, new: &App, has_same_source: bool) -> Option<Difference> {
    let [old_keys, new_keys] = [old, new].map(|app| {
        let policy = DeclaredPolicy::from_metadata(&app.metadata);
        let lists = DomainList::ALL
            .into_iter()
            .filter(|&list| !policy.is_complete(list));
        let permissions = (!policy.permissions.is_complete).then_some("permissions");
        Vec::from_iter(
            lists
                .map(DomainList::key)
                .chain(permissions)
                .map(format_code),
        )
    });
    let added_keys: Vec<_> = new_keys
        .iter()
        .filter(|key| !old_keys.contains(key))
        .cloned()
        .collect();
    let (direction, description) = match (
        added_keys.is_empty(),
        new_keys.is_empty() || has_same_source,
    ) {
        (false, _) => (
            ChangeDirection::Wider,
            format!(
                "may now allow more: {} can no longer be read",
                format_list(added_keys)
            ),
        ),
        (true, false) => (
            ChangeDirection::Other,
            format!(
                "may have changed {}, which neither version has as a literal",
                format_list(new_keys)
            ),
        ),
        (true, true) => return None,
    };
    Some(Difference::new(direction, &new.location, description))
}

pub fn diff_grants(old: &Metadata, new: &Metadata, view_location: &Location) -> Vec<Difference> {
    let (before, after) = (
        DeclaredPolicy::from_metadata(old),
        DeclaredPolicy::from_metadata(new),
    );
    let mut differences = Vec::new();
    // A domain moved between `ui.csp` and `openai/widgetCSP` is new to hosts that read only one key.
    for (old_csp, new_csp) in [
        (&before.csp, &after.csp),
        (get_chatgpt_csp(&before), get_chatgpt_csp(&after)),
    ] {
        for list in DomainList::ALL {
            let (old_entries, new_entries) =
                (&old_csp.get_list(list).items, &new_csp.get_list(list).items);
            differences.extend(
                find_uncovered_entries(new_entries, old_entries).map(|entry| {
                    let description = format!(
                        "may now {} `{}`",
                        describe_access(list),
                        format_holes(entry.text)
                    );
                    Difference::new(ChangeDirection::Wider, entry.location, description)
                }),
            );
            differences.extend(
                find_uncovered_entries(old_entries, new_entries)
                    .filter(|_| new_csp.get_list(list).is_complete)
                    .map(|entry| {
                        let description = format!(
                            "may no longer {} `{}`",
                            describe_access(list),
                            format_holes(entry.text)
                        );
                        Difference::new(
                            ChangeDirection::Narrower,
                            new_csp.location.unwrap_or(view_location),
                            description,
                        )
                    }),
            );
        }
    }
    for requested in after
        .permissions
        .items
        .iter()
        .filter(|requested| !before.requests_permission(requested.permission))
    {
        let description = format!("now asks for {}", requested.permission.description());
        differences.push(Difference::new(
            ChangeDirection::Wider,
            requested.location,
            description,
        ));
    }
    for requested in before.permissions.items.iter().filter(|requested| {
        after.permissions.is_complete && !after.requests_permission(requested.permission)
    }) {
        let description = format!("no longer asks for {}", requested.permission.description());
        differences.push(Difference::new(
            ChangeDirection::Narrower,
            view_location,
            description,
        ));
    }
    match (
        before.domain.and_then(Json::as_str),
        after.domain.and_then(Json::as_str),
    ) {
        (old_domain, new_domain) if old_domain == new_domain => {}
        (_, new_domain) => differences.push(Difference::new(
            ChangeDirection::Other,
            after
                .domain
                .map_or(view_location, |domain| &domain.location),
            new_domain.map_or("no longer asks for an origin of its own".into(), |domain| {
                format!("now asks to run on the origin `{domain}`")
            }),
        )),
    }
    let mut seen = HashSet::new();
    differences.retain(|difference| seen.insert(difference.description.clone()));
    differences
}

fn get_chatgpt_csp<'a, 'b>(declared: &'a DeclaredPolicy<'b>) -> &'a DeclaredCsp<'b> {
    match declared.openai_csp.location {
        Some(_) => &declared.openai_csp,
        None => &declared.csp,
    }
}

/// Returns the `entries` that no entry of `others` covers.
fn find_uncovered_entries<'a>(
    entries: &'a [DomainEntry],
    others: &'a [DomainEntry],
) -> impl Iterator<Item = &'a DomainEntry<'a>> {
    let other_texts: HashSet<_> = others.iter().map(|other| other.text).collect();
    let known_others = others.iter().filter(|other| !other.text.contains(HOLE));
    let mut sources = Vec::from_iter(known_others.flat_map(DomainEntry::parse_expressions));
    // Matching is quadratic, so a list above the limit is compared only by its text.
    if sources.len() > MAX_SOURCES_PER_LIST {
        sources.clear();
    }
    (entries.iter()).filter(move |entry| {
        !other_texts.contains(entry.text) && !is_entry_allowed(entry.text, &sources)
    })
}

fn describe_access(list: DomainList) -> &'static str {
    match list {
        DomainList::Connect => "connect to",
        DomainList::Resource => "load scripts and other resources from",
        DomainList::Frame => "embed frames from",
        DomainList::BaseUri => "resolve its URLs against",
    }
}
