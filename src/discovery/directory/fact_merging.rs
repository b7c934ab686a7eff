//! Merges the facts of two copies of the same code, so that each finding is reported once.
//!
//! Facts are matched by content, so a fact that occurs in only one copy is kept.

use std::collections::BTreeMap;
use std::mem::discriminant;

use crate::discovery::candidate::MergeRole;
use crate::model::facts::{LoadKind, ResourceLoad, ViewFacts};
use crate::model::{Json, JsonValue};

pub fn merge_facts(facts: &mut ViewFacts, other: ViewFacts, role: MergeRole) {
    if matches!(role, MergeRole::Build | MergeRole::Alternative) {
        facts.pages.extend(other.pages);
    }
    facts
        .development_branches
        .extend(other.development_branches);
    let mut loads = other.loads;
    if matches!(role, MergeRole::Source | MergeRole::Module) {
        loads.retain(|load| !is_bundled_asset(load));
    }
    let adopted_flags = [
        merge_fact_lists(
            &mut facts.post_message_calls,
            other.post_message_calls,
            role,
            |it| format!("{:?}", (&it.target_origin, it.is_sdk)),
        ),
        merge_fact_lists(&mut facts.listeners, other.listeners, role, |it| {
            format!("{:?}", (discriminant(&it.sender_check), it.is_sdk))
        }),
        merge_fact_lists(
            &mut facts.unverified_flows,
            other.unverified_flows,
            role,
            |it| it.sink.as_ref().map(|(name, _)| name.clone()),
        ),
        merge_fact_lists(&mut facts.flows, other.flows, role, |it| it.sink.clone()),
        merge_fact_lists(&mut facts.loads, loads, role, |it| {
            (it.kind, it.url.clone())
        }),
        merge_fact_lists(&mut facts.capabilities, other.capabilities, role, |it| {
            it.permission
        }),
        merge_fact_lists(&mut facts.features, other.features, role, |it| {
            format!("{:?}", (it.feature, it.is_guarded))
        }),
        merge_fact_lists(&mut facts.secrets, other.secrets, role, |it| {
            it.kind.clone()
        }),
        merge_fact_lists(
            &mut facts.credential_fields,
            other.credential_fields,
            role,
            |it| it.credential_description.clone(),
        ),
        merge_fact_lists(&mut facts.bridge.faults, other.bridge.faults, role, |it| {
            it.kind.clone()
        }),
        merge_fact_lists(
            &mut facts.bridge.sandbox_uses,
            other.bridge.sandbox_uses,
            role,
            |it| it.api.clone(),
        ),
        merge_fact_lists(&mut facts.bridge.calls, other.bridge.calls, role, |it| {
            let tool = it
                .params
                .as_ref()
                .and_then(|params| params.get("name")?.as_str());
            format!("{:?}", (it.method.as_str(), tool, it.is_handwritten))
        }),
    ];
    if role != MergeRole::Module || adopted_flags.contains(&true) {
        facts.sources.extend(other.sources);
        facts.sources.sort();
        facts.sources.dedup();
    }
    // The digests identify what is served, so a build's replace those of its source.
    if role == MergeRole::Build && !other.digests.is_empty() {
        facts.digests.clear();
    }
    if matches!(role, MergeRole::Build | MergeRole::Alternative) {
        facts.digests.extend(other.digests);
        facts.libraries.extend(other.libraries);
    }
    if role == MergeRole::Alternative {
        let bridge = &mut facts.bridge;
        bridge.uses_sdk |= other.bridge.uses_sdk;
        bridge.uses_openai |= other.bridge.uses_openai;
        bridge.uses_mcp_ui |= other.bridge.uses_mcp_ui;
        bridge.openai_use = bridge.openai_use.take().or(other.bridge.openai_use);
        bridge.notification_wait = bridge
            .notification_wait
            .take()
            .or(other.bridge.notification_wait);
        facts.mentioned_hostnames.extend(other.mentioned_hostnames);
        facts.unanalyzed_scripts.extend(other.unanalyzed_scripts);
        facts.modeled_import_count += other.modeled_import_count;
        facts.has_unresolved_markup |= other.has_unresolved_markup;
        facts.errors.extend(other.errors);
    } else if role == MergeRole::Build && facts.errors.is_empty() {
        facts.errors = other.errors;
    }
}

/// Whether `load` is a relative asset URL, which the bundler resolves at build time.
pub fn is_bundled_asset(load: &ResourceLoad) -> bool {
    load.kind != LoadKind::Connect && !load.url.contains(':') && !load.url.starts_with("//")
}

/// For each `key`, keeps the facts of the list that has more; `role` breaks ties. A `Module` only
/// replaces an equal number of facts, and an `Alternative` only adds facts.
/// Returns `true` if any fact was taken from `incoming`.
fn merge_fact_lists<T, K: Ord>(
    existing: &mut Vec<T>,
    incoming: Vec<T>,
    role: MergeRole,
    key: impl Fn(&T) -> K,
) -> bool {
    let mut counts = BTreeMap::<K, (usize, usize)>::new();
    (existing.iter()).for_each(|fact| counts.entry(key(fact)).or_default().0 += 1);
    (incoming.iter()).for_each(|fact| counts.entry(key(fact)).or_default().1 += 1);
    let prefers_incoming = |fact: &T| {
        let (existing_count, incoming_count) = counts[&key(fact)];
        match role {
            MergeRole::Build => incoming_count > existing_count,
            MergeRole::Source => incoming_count >= existing_count,
            MergeRole::Module => incoming_count == existing_count,
            MergeRole::Alternative => true,
        }
    };
    existing.retain(|fact| role == MergeRole::Alternative || !prefers_incoming(fact));
    let kept_count = existing.len();
    existing.extend(incoming.into_iter().filter(prefers_incoming));
    existing.len() > kept_count
}

/// Whether every known part of `copy` is present in `json` with the same value.
pub fn subsumes_json(json: &Json, copy: &Json) -> bool {
    match (&json.value, &copy.value) {
        (_, JsonValue::Unknown) => true,
        (JsonValue::Array(items), JsonValue::Array(copies)) => {
            (copies.iter()).all(|copy| items.iter().any(|item| subsumes_json(item, copy)))
        }
        (JsonValue::Object { .. }, JsonValue::Object { members, .. }) => {
            members.iter().all(|copy| {
                json.get(&copy.key)
                    .is_some_and(|it| subsumes_json(it, &copy.value))
            })
        }
        (value, copied) => value == copied,
    }
}
