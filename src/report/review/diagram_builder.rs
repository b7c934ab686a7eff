//! Builds an app's access diagram from its declared policy and its view facts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ptr;

use super::access_diagram::{
    AccessCategory, AccessDiagram, AccessEdge, AccessGrant, AccessTarget, EdgeState, GrantWarning,
};
use super::bridge::rank_trigger;
use super::inventory::{find_added_domain, find_permission_trigger};
use super::tools::ToolIndex;
use crate::config::Options;
use crate::engine::{ServerReport, coverage};
use crate::model::facts::{Permission, ViewFacts};
use crate::model::text::{format_code, format_list};
use crate::model::{App, Server};
use crate::policy::{
    AccessSummary, Breadth, CspVerdict, DeclaredPolicy, DomainList, EntryUsage, LoadVerdict,
    ResolvedUrl, UsageStatus, entry_covers, format_holes,
};

pub fn build_access_diagram(
    app: &App,
    server_report: &ServerReport,
    tools: &ToolIndex,
) -> AccessDiagram {
    let builder = DiagramBuilder {
        app,
        declared: DeclaredPolicy::from_metadata(&app.metadata),
        server: server_report.server,
        options: server_report.options,
    };
    let access_summary = AccessSummary::from_app(app, &server_report.options.hosts);
    let mut categories =
        Vec::from(DomainList::ALL.map(|list| builder.build_domain_category(list, &access_summary)));
    let ungoverned_loads = access_summary
        .loads
        .iter()
        .filter(|load_verdict| load_verdict.kind.governing_list().is_none());
    let ungoverned_edges = create_ungranted_edges(ungoverned_loads, false);
    if !ungoverned_edges.is_empty() {
        categories.push(AccessCategory::new(
            "Not restricted by the CSP",
            None,
            ungoverned_edges,
            true,
        ));
    }
    categories.push(builder.build_permission_category());
    let mut caveats = Vec::new();
    if !coverage::is_policy_known(app) {
        caveats.push(format!(
            "The view {}.",
            coverage::get_missing_metadata_hint(server_report.server)
        ));
    }
    if app.facts.is_none() {
        caveats.push("The view was not read, so its access is unknown.".to_owned());
    } else if builder.has_unanalyzed_code() {
        caveats.push(
            "Some of the view's code was not analyzed and may access other targets.".to_owned(),
        );
    }
    AccessDiagram {
        app_name: app.get_display_name(),
        categories,
        tools: tools.build_category(app),
        caveats,
    }
}

struct DiagramBuilder<'a> {
    app: &'a App,
    declared: DeclaredPolicy<'a>,
    server: &'a Server,
    options: &'a Options,
}

impl DiagramBuilder<'_> {
    fn has_unanalyzed_code(&self) -> bool {
        self.app
            .facts
            .as_ref()
            .is_none_or(ViewFacts::has_unanalyzed_code)
    }

    fn create_grant(&self, entry_text: &str, warning: Option<GrantWarning>) -> AccessGrant {
        let acceptance = self.options.acceptances.iter().find(|acceptance| {
            acceptance.accepts_entry(entry_text, self.server, &self.app.location.path)
        });
        AccessGrant {
            names: vec![format_code(&format_holes(entry_text))],
            warning,
            justification: acceptance.map(|acceptance| acceptance.justification.clone()),
        }
    }

    fn build_domain_category(
        &self,
        list: DomainList,
        access_summary: &AccessSummary,
    ) -> AccessCategory {
        let loads = access_summary
            .loads
            .iter()
            .filter(|load_verdict| load_verdict.kind.governing_list() == Some(list));
        // One load can access two origins: a style sheet and the fonts that it references.
        let mut verdicts_by_load = HashMap::<_, Vec<_>>::new();
        for load_verdict in loads.clone() {
            verdicts_by_load
                .entry(ptr::from_ref(load_verdict.load))
                .or_default()
                .push(load_verdict);
        }
        let create_edge = |entry_usage: &EntryUsage| {
            let load_verdicts = entry_usage.loads.iter().filter_map(|&load| {
                let verdicts = verdicts_by_load.get(&ptr::from_ref(load))?;
                let is_allowed = |verdict: &&&LoadVerdict| {
                    verdict
                        .origin
                        .as_ref()
                        .is_some_and(|origin| entry_covers(entry_usage.entry.text, origin))
                };
                verdicts
                    .iter()
                    .find(is_allowed)
                    .or(verdicts.first())
                    .copied()
            });
            AccessEdge {
                grant: Some(self.create_grant(
                    entry_usage.entry.text,
                    get_breadth_warning(entry_usage.entry.classify_breadth()),
                )),
                targets: collect_targets(load_verdicts),
                state: entry_usage.usage.into(),
            }
        };
        let entries = access_summary
            .entries
            .iter()
            .filter(|entry_usage| entry_usage.entry.list == list);
        let is_known = self.declared.is_complete(list);
        let added_domains = self.app.added_domains.iter();
        let framework_edges =
            (added_domains.filter(|added| added.list == list.key())).map(|added| {
                let is_allowed =
                    |load: &&LoadVerdict| find_added_domain(self.app, load) == Some(added);
                let targets = collect_targets(loads.clone().filter(is_allowed));
                let warning = GrantWarning {
                    description: "added by the framework".to_owned(),
                    is_unbounded: false,
                };
                AccessEdge {
                    grant: Some(self.create_grant(&added.domain, Some(warning))),
                    state: match targets.is_empty() {
                        true => EdgeState::PossiblyUsed,
                        false => EdgeState::Used,
                    },
                    targets,
                }
            });
        let other_loads =
            (loads.clone()).filter(|load| find_added_domain(self.app, load).is_none());
        let edges = entries
            .map(create_edge)
            .chain(framework_edges)
            .chain(create_ungranted_edges(other_loads, is_known))
            .collect();
        AccessCategory::new(get_list_name(list), Some(list.key()), edges, is_known)
    }

    fn build_permission_category(&self) -> AccessCategory {
        let edges = Permission::ALL.into_iter().filter_map(|permission| {
            let (state, usage) = classify_permission(self.app, permission)?;
            let target = usage.map(|usage| AccessTarget {
                name: permission.description().to_owned(),
                usage: usage.to_owned(),
            });
            let is_requested = self.declared.requests_permission(permission);
            Some(AccessEdge {
                grant: is_requested.then(|| self.create_grant(permission.key(), None)),
                targets: target.into_iter().collect(),
                state,
            })
        });
        let is_complete = self.declared.permissions.is_complete;
        AccessCategory::new("Device", Some("permissions"), edges.collect(), is_complete)
    }
}

/// Returns the state of `permission` and the description of its trigger, or `None` if `app`
/// neither requests nor uses it.
pub fn classify_permission(
    app: &App,
    permission: Permission,
) -> Option<(EdgeState, Option<&'static str>)> {
    let declared = DeclaredPolicy::from_metadata(&app.metadata);
    let facts = app.facts.as_ref();
    let trigger = facts.and_then(|facts| find_permission_trigger(facts, permission));
    let may_be_used = facts.is_none_or(|facts| {
        facts.has_unanalyzed_code()
            || facts
                .capabilities
                .iter()
                .any(|it| it.permission == permission)
    });
    let state = match (declared.requests_permission(permission), trigger) {
        (true, Some(_)) => EdgeState::Used,
        (true, None) if may_be_used => EdgeState::PossiblyUsed,
        (true, None) => EdgeState::Unused,
        (false, Some(_)) if declared.permissions.is_complete => EdgeState::Blocked,
        (false, Some(_)) => EdgeState::Unknown,
        (false, None) => return None,
    };
    Some((state, trigger.map(|trigger| rank_trigger(trigger).1)))
}

/// Returns `None` for an allowed load, a local file and a library's internal load.
pub fn classify_ungranted_load(load: &LoadVerdict, is_policy_known: bool) -> Option<EdgeState> {
    match load.verdict {
        _ if load.load.is_local_file => None,
        CspVerdict::Allowed => None,
        CspVerdict::Blocked => Some(EdgeState::Blocked),
        CspVerdict::NotApplicable => Some(EdgeState::Ungoverned),
        CspVerdict::Unknown if load.is_library_internal() => None,
        CspVerdict::Unknown if is_policy_known => Some(EdgeState::Unresolved),
        CspVerdict::Unknown => Some(EdgeState::Unknown),
    }
}

pub fn get_list_name(list: DomainList) -> &'static str {
    match list {
        DomainList::Connect => "Requests",
        DomainList::Resource => "Scripts, styles and media",
        DomainList::Frame => "Frames",
        DomainList::BaseUri => "Base URL",
    }
}

impl From<UsageStatus> for EdgeState {
    fn from(status: UsageStatus) -> Self {
        match status {
            UsageStatus::Used => Self::Used,
            UsageStatus::PossiblyUsed => Self::PossiblyUsed,
            UsageStatus::Unused => Self::Unused,
        }
    }
}

fn get_breadth_warning(breadth: Breadth) -> Option<GrantWarning> {
    let description = match breadth {
        Breadth::Exact => return None,
        Breadth::Shared(service) => format!("{service}, usable by any third party"),
        Breadth::Wildcard => "matches every subdomain".to_owned(),
        Breadth::Unbounded => "matches domains that anyone can register".to_owned(),
    };
    Some(GrantWarning {
        description,
        is_unbounded: breadth == Breadth::Unbounded,
    })
}

/// Creates edges for the `loads` that no policy entry is known to allow.
fn create_ungranted_edges<'a>(
    loads: impl Iterator<Item = &'a LoadVerdict<'a>>,
    is_policy_known: bool,
) -> Vec<AccessEdge> {
    let mut loads_by_state = BTreeMap::<_, Vec<_>>::new();
    for load_verdict in loads {
        if let Some(state) = classify_ungranted_load(load_verdict, is_policy_known) {
            loads_by_state.entry(state).or_default().push(load_verdict);
        }
    }
    let create_edge = |(state, loads)| AccessEdge {
        grant: None,
        targets: collect_targets(loads),
        state,
    };
    loads_by_state.into_iter().map(create_edge).collect()
}

/// Groups `loads` by origin, listing the load kinds of each.
fn collect_targets<'a>(loads: impl IntoIterator<Item = &'a LoadVerdict<'a>>) -> Vec<AccessTarget> {
    let mut loads_by_origin = BTreeMap::<_, (BTreeSet<_>, bool)>::new();
    for load_verdict in loads {
        let name = match (&load_verdict.origin, &load_verdict.resolved_url) {
            (Some(origin), _) => format_code(&format_holes(origin)),
            (None, ResolvedUrl::Sandbox) => "a relative URL".to_owned(),
            (None, ResolvedUrl::Local(scheme)) => format!("a `{scheme}:` URL"),
            (None, _) => "a computed URL".to_owned(),
        };
        let (kinds, is_reachable) = loads_by_origin.entry(name).or_default();
        kinds.insert(load_verdict.kind);
        *is_reachable |= !load_verdict.load.possibly_unreachable;
    }
    let targets = loads_by_origin
        .into_iter()
        .map(|(name, (kinds, is_reachable))| {
            let suffix = if is_reachable {
                ""
            } else {
                ", in possibly unreachable code"
            };
            AccessTarget {
                name,
                usage: format_list(kinds.iter().map(|kind| kind.description().to_owned())) + suffix,
            }
        });
    targets.collect()
}
