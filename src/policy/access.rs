//! Compares the origins that an app declares with the origins that it loads from.

use super::enforced::{CspVerdict, EnforcedPolicy};
use super::hosts::Host;
use super::resolved_url::{RemoteUrl, ResolvedUrl, UrlComponent};
use super::source_expression::MatchResult;
use super::{DeclaredPolicy, DomainEntry, DomainList, SourceLists, domains};
use crate::model::App;
use crate::model::facts::{InjectionContext, LoadKind, ResourceLoad, TaintFlow, ViewFacts};
use crate::source::HOLE;

pub struct AccessSummary<'a> {
    pub entries: Vec<EntryUsage<'a>>,
    pub loads: Vec<LoadVerdict<'a>>,
}

pub struct EntryUsage<'a> {
    pub entry: DomainEntry<'a>,
    pub loads: Vec<&'a ResourceLoad>,
    pub usage: UsageStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UsageStatus {
    Used,
    /// An unresolved URL or unanalyzed code might use the entry.
    PossiblyUsed,
    Unused,
}

pub struct LoadVerdict<'a> {
    pub load: &'a ResourceLoad,
    /// Equals `load.kind`, except for the fonts that a known style sheet loads transitively.
    pub kind: LoadKind,
    pub resolved_url: ResolvedUrl,
    /// The entry that would allow the load. `None` if the URL is unresolved or not remote.
    pub origin: Option<String>,
    /// The most restrictive verdict among the selected hosts.
    pub verdict: CspVerdict,
    /// The host that gave the verdict.
    pub host: Option<Host>,
}

impl<'a> AccessSummary<'a> {
    /// If `hosts` is empty, the specification's policy applies.
    pub fn from_app(app: &'a App, hosts: &[Host]) -> Self {
        let declared = DeclaredPolicy::from_metadata(&app.metadata);
        let loads = app.facts.as_ref().map_or(Vec::new(), |facts| {
            evaluate_loads(&facts.loads, &declared, hosts)
        });
        let entries: Vec<_> = declared.iter_entries().collect();
        let sources = SourceLists::new(&entries, false);
        let has_unknown_loads = DomainList::ALL.map(|list| {
            sources.exceeds_limit(list)
                || app
                    .facts
                    .as_ref()
                    .is_none_or(|facts| may_have_unknown_loads(list, facts, &loads))
        });
        let usages = entries.into_iter().map(|entry| EntryUsage {
            entry,
            loads: Vec::new(),
            usage: if has_unknown_loads[entry.list as usize]
                || entry.parse_expressions().next().is_none()
            {
                UsageStatus::PossiblyUsed
            } else {
                UsageStatus::Unused
            },
        });
        let mut summary = Self {
            entries: usages.collect(),
            loads,
        };
        if let Some(facts) = &app.facts {
            summary.mark_mentioned_entries(facts, &sources);
        }
        summary.mark_used_entries(&sources);
        summary
    }

    /// A script that mentions a hostname may load from it through an unrecognized API.
    fn mark_mentioned_entries(&mut self, facts: &ViewFacts, sources: &SourceLists) {
        for hostname in facts
            .mentioned_hostnames
            .iter()
            .map(|hostname| UrlComponent::new(hostname))
        {
            for (index, expression) in DomainList::ALL
                .into_iter()
                .flat_map(|list| sources.get_expressions(list))
            {
                if expression.hostname.name().is_some()
                    && expression.hostname.match_hostname(&hostname) != MatchResult::No
                {
                    self.entries[*index].usage = UsageStatus::PossiblyUsed;
                }
            }
        }
    }

    fn mark_used_entries(&mut self, sources: &SourceLists) {
        for evaluated in &self.loads {
            let entry_indices: Vec<usize> =
                match (evaluated.kind.governing_list(), &evaluated.resolved_url) {
                    (Some(list), ResolvedUrl::Remote(url)) if evaluated.origin.is_some() => sources
                        .find_matches(list, url)
                        .map(|(index, _)| index)
                        .collect(),
                    (Some(list), ResolvedUrl::Local(scheme)) => {
                        sources.find_scheme_sources(list, scheme).collect()
                    }
                    _ => continue,
                };
            for index in entry_indices {
                self.entries[index].loads.push(evaluated.load);
                self.entries[index].usage = UsageStatus::Used;
            }
        }
    }
}

impl LoadVerdict<'_> {
    /// Whether too little of the URL is known to determine its origin.
    pub fn is_unresolved(&self) -> bool {
        matches!(
            self.resolved_url,
            ResolvedUrl::Unknown | ResolvedUrl::Remote(_)
        ) && self.origin.is_none()
    }

    /// Whether a bundled library computes the URL of a resource, as React does for a preload hint.
    /// A request is excluded, since a library such as axios sends it on the app's behalf.
    pub fn is_library_internal(&self) -> bool {
        self.load.library.is_some()
            && self.kind.governing_list() == Some(DomainList::Resource)
            && self.is_unresolved()
    }
}

pub(super) fn evaluate_loads<'a>(
    loads: &'a [ResourceLoad],
    declared: &DeclaredPolicy,
    hosts: &[Host],
) -> Vec<LoadVerdict<'a>> {
    let target_hosts = hosts
        .iter()
        .copied()
        .map(Some)
        .chain(hosts.is_empty().then_some(None));
    let policies: Vec<_> = target_hosts
        .map(|host| (host, EnforcedPolicy::new(declared, host)))
        .collect();
    let evaluate = |load, kind, resolved_url: ResolvedUrl| {
        let verdicts = policies
            .iter()
            .map(|(host, policy)| (policy.evaluate_load(kind, &resolved_url), *host));
        let (verdict, host) = verdicts.max().unwrap_or((CspVerdict::Unknown, None));
        LoadVerdict {
            load,
            kind,
            origin: resolved_url.as_remote().and_then(RemoteUrl::to_origin),
            resolved_url,
            verdict,
            host,
        }
    };
    // The first `<base>` applies, unless the policy blocks it.
    let base = loads.iter().find(|load| load.kind == LoadKind::Base);
    let base = base.filter(|&base| {
        evaluate(base, base.kind, resolve_load_url(base, None)).verdict != CspVerdict::Blocked
    });
    let mut verdicts = Vec::new();
    for load in loads {
        let resolved_url = resolve_load_url(load, base.filter(|_| load.kind != LoadKind::Base));
        let font_hostname = resolved_url
            .as_remote()
            .filter(|_| load.kind == LoadKind::Style)
            .and_then(|url| domains::get_font_hostname(url.hostname.known_prefix()));
        verdicts.push(evaluate(load, load.kind, resolved_url));
        verdicts.extend(font_hostname.map(|hostname| {
            let url = format!("https://{hostname}/{HOLE}");
            evaluate(load, LoadKind::Font, ResolvedUrl::resolve(&url, None))
        }));
    }
    verdicts
}

fn resolve_load_url(load: &ResourceLoad, base: Option<&ResourceLoad>) -> ResolvedUrl {
    let mut resolved_url = ResolvedUrl::resolve(&load.url, base.map(|base| &*base.url));
    if let (LoadKind::Socket, ResolvedUrl::Remote(url)) = (load.kind, &mut resolved_url) {
        url.scheme = url.scheme.replace("http", "ws");
    }
    resolved_url
}

/// Whether the view may have loads governed by `list` besides the resolved ones.
fn may_have_unknown_loads(list: DomainList, facts: &ViewFacts, loads: &[LoadVerdict]) -> bool {
    let sets_only_url = |flow: &TaintFlow| {
        matches!(
            flow.injection_context,
            InjectionContext::Link | InjectionContext::Navigation
        )
    };
    let builds_markup = facts.has_unresolved_markup || !facts.flows.iter().all(sets_only_url);
    let may_hide_loads = |evaluated: &LoadVerdict| match evaluated.kind {
        LoadKind::Style if evaluated.resolved_url.as_remote().is_some() => {
            list == DomainList::Resource
        }
        LoadKind::AnyResource => {
            matches!(list, DomainList::Resource | DomainList::Frame) && evaluated.is_unresolved()
        }
        LoadKind::Worker => matches!(list, DomainList::Resource | DomainList::Connect),
        kind => kind.governing_list() == Some(list) && evaluated.is_unresolved(),
    };
    facts.has_unanalyzed_code()
        || builds_markup && list == DomainList::Resource
        || loads.iter().any(may_hide_loads)
}

impl ViewFacts {
    /// Whether some of the view's code was not analyzed, so that a missing fact proves nothing.
    pub fn has_unanalyzed_code(&self) -> bool {
        !self.unanalyzed_scripts.is_empty() || !self.errors.is_empty()
    }
}
