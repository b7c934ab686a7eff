//! What a server and its views contain and access, as data for the JSON report and the access index.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::bridge;
use crate::model::facts::{Permission, Trigger, ViewFacts};
use crate::model::text::format_location;
use crate::model::{AddedDomain, App, Tool};
use crate::policy::hosts::Host;
use crate::policy::{
    AccessSummary, CspVerdict, DomainList, LoadVerdict, entry_covers, format_holes,
};

/// A field is `None` if it is computed at run time.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolInventory<'a> {
    name: Option<&'a str>,
    resource_uris: Vec<Option<&'a str>>,
    visible_to_model: Option<bool>,
    visible_to_app: Option<bool>,
    read_only: Option<bool>,
    destructive: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ViewInventory<'a> {
    libraries: &'a BTreeSet<String>,
    bridges: Vec<&'static str>,
    /// `None` stands for a method that is computed at run time.
    bridge_methods: BTreeSet<Option<&'a str>>,
    tool_calls: Vec<ToolCall<'a>>,
    origins: Vec<OriginAccess>,
    permission_uses: Vec<PermissionUse>,
    unanalyzed_code: Vec<String>,
}

#[derive(Serialize)]
struct ToolCall<'a> {
    name: Option<&'a str>,
    trigger: &'static str,
}

#[derive(Serialize)]
struct PermissionUse {
    permission: &'static str,
    trigger: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OriginAccess {
    origin: Option<String>,
    list: Option<&'static str>,
    status: &'static str,
    possibly_unreachable: bool,
}

impl<'a> ToolInventory<'a> {
    pub fn from_tool(tool: &'a Tool) -> Self {
        let uris: BTreeSet<_> = tool.iter_bindings().map(|uri| uri.as_str()).collect();
        Self {
            name: tool.name.as_deref(),
            resource_uris: Vec::from_iter(uris),
            visible_to_model: tool.is_visible_to("model"),
            visible_to_app: tool.is_visible_to("app"),
            read_only: tool.is_read_only(),
            destructive: tool.get_destructive_hint().is_some(),
        }
    }
}

impl<'a> ViewInventory<'a> {
    /// Returns `None` if the view was not read.
    pub fn from_app(app: &'a App, hosts: &[Host]) -> Option<Self> {
        let facts = app.facts.as_ref()?;
        let tool_calls = bridge::collect_tool_triggers(facts).into_iter();
        let tool_calls = tool_calls.map(|(name, trigger)| ToolCall {
            name,
            trigger: get_trigger_name(trigger),
        });
        let permission_uses = Permission::ALL.into_iter().filter_map(|permission| {
            Some(PermissionUse {
                permission: permission.key(),
                trigger: get_trigger_name(find_permission_trigger(facts, permission)?),
            })
        });
        let calls = facts.bridge.calls.iter();
        Some(Self {
            libraries: &facts.libraries,
            bridges: Vec::from_iter(bridge::iter_implementations(facts).map(|(name, _)| name)),
            bridge_methods: calls.map(|call| call.method.as_str()).collect(),
            tool_calls: tool_calls.collect(),
            origins: collect_origins(app, hosts),
            permission_uses: permission_uses.collect(),
            unanalyzed_code: list_unanalyzed_locations(facts),
        })
    }
}

fn collect_origins(app: &App, hosts: &[Host]) -> Vec<OriginAccess> {
    let mut reachability = BTreeMap::<_, bool>::new();
    for load in AccessSummary::from_app(app, hosts).loads {
        if load.origin.is_none() && !load.is_unresolved() {
            continue;
        }
        let status = match load.verdict {
            _ if find_added_domain(app, &load).is_some() => "allowed",
            CspVerdict::Allowed => "allowed",
            CspVerdict::Blocked => "blocked",
            CspVerdict::NotApplicable => "unrestricted",
            CspVerdict::Unknown => "unknown",
        };
        let origin = load.origin.as_deref().map(format_holes);
        let key = (origin, load.kind.governing_list(), status);
        *reachability.entry(key).or_default() |= !load.load.possibly_unreachable;
    }
    let create_access =
        |((origin, list, status), is_reachable): ((_, Option<_>, _), bool)| OriginAccess {
            origin,
            list: list.map(DomainList::key),
            status,
            possibly_unreachable: !is_reachable,
        };
    reachability.into_iter().map(create_access).collect()
}

/// Returns the domain that allows `load` and that the framework adds to the declared policy.
pub fn find_added_domain<'a>(app: &'a App, load: &LoadVerdict) -> Option<&'a AddedDomain> {
    let (list, origin) = (load.kind.governing_list()?, load.origin.as_ref()?);
    let mut added_domains = app.added_domains.iter();
    added_domains.find(|added| added.list == list.key() && entry_covers(&added.domain, origin))
}

/// Returns the trigger that needs the least interaction among the definite uses of `permission`.
pub fn find_permission_trigger(facts: &ViewFacts, permission: Permission) -> Option<Trigger> {
    let uses = (facts.capabilities.iter()).filter(|usage| {
        usage.permission == permission && !usage.is_uncertain && !usage.possibly_unreachable
    });
    let triggers = uses.map(|usage| usage.trigger);
    triggers.min_by_key(|&trigger| bridge::rank_trigger(trigger))
}

pub fn list_unanalyzed_locations(facts: &ViewFacts) -> Vec<String> {
    let errors = facts.errors.iter().map(|error| &*error.location);
    let locations = facts.unanalyzed_scripts.iter().chain(errors);
    locations.map(format_location).collect()
}

fn get_trigger_name(trigger: Trigger) -> &'static str {
    match trigger {
        Trigger::Automatic => "automatic",
        Trigger::HiddenControl => "hidden-control",
        Trigger::Gesture => "gesture",
        Trigger::Unknown => "unknown",
    }
}
