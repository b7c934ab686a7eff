//! The Content Security Policy that a host builds from the declared lists.

use rustc_hash::FxHashSet;

use super::hosts::Host;
use super::resolved_url::ResolvedUrl;
use super::source_expression::MatchResult;
use super::{DeclaredCsp, DeclaredPolicy, DomainEntry, DomainList, SourceLists};
use crate::model::facts::LoadKind;

/// Ordered by restrictiveness, so `max` gives the worst verdict among several hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CspVerdict {
    Allowed,
    /// CSP does not apply: a form submission or a navigation.
    NotApplicable,
    Unknown,
    Blocked,
}

impl LoadKind {
    /// The domain list that can allow this kind of load.
    pub fn governing_list(self) -> Option<DomainList> {
        match self {
            Self::Script
            | Self::Style
            | Self::Image
            | Self::Media
            | Self::Font
            | Self::AnyResource
            | Self::Worker => Some(DomainList::Resource),
            Self::Connect | Self::Socket => Some(DomainList::Connect),
            Self::Frame => Some(DomainList::Frame),
            Self::Base => Some(DomainList::BaseUri),
            Self::Object | Self::FormAction | Self::Navigation => None,
        }
    }

    /// The noun phrase used in messages, such as "a script".
    pub fn description(self) -> &'static str {
        match self {
            Self::Script => "a script",
            Self::Style => "a style sheet",
            Self::Image => "an image",
            Self::Media => "audio or video",
            Self::Font => "a font",
            Self::AnyResource => "a resource",
            Self::Connect => "a request",
            Self::Socket => "a WebSocket",
            Self::Worker => "a worker",
            Self::Frame => "a frame",
            Self::Object => "an embedded object",
            Self::Base => "a base URL",
            Self::FormAction => "a form submission",
            Self::Navigation => "a navigation",
        }
    }
}

impl<'a> DeclaredPolicy<'a> {
    /// Returns the CSP that `host` reads. If `host` is `None`, `openai/widgetCSP` applies only when
    /// `ui.csp` is absent.
    pub fn get_effective_csp(&self, host: Option<Host>) -> &DeclaredCsp<'a> {
        let prefers_openai = host.map_or(self.csp.location.is_none(), |host| {
            host.profile().prefers_openai_csp()
                || host.profile().reads_openai_csp() && self.csp.location.is_none()
        });
        if prefers_openai && self.openai_csp.location.is_some() {
            &self.openai_csp
        } else {
            &self.csp
        }
    }
}

pub struct EnforcedPolicy {
    sources: SourceLists,
    is_complete: [bool; 4],
}

impl EnforcedPolicy {
    pub fn new(declared: &DeclaredPolicy, host: Option<Host>) -> Self {
        let csp = declared.get_effective_csp(host);
        let profile = host.map(Host::profile);
        let mut seen = FxHashSet::default();
        let retained_entries: Vec<DomainEntry> = DomainList::ALL
            .iter()
            .map(|&list| &csp.get_list(list).items)
            // One character outside ASCII makes the browser ignore the whole directive.
            .filter(|entries| entries.iter().all(|entry| entry.text.is_ascii()))
            .flatten()
            .filter(|entry| seen.insert((entry.list, entry.text)))
            .filter(|entry| {
                profile.is_none_or(|profile| profile.find_entry_removal(entry.text).is_none())
            })
            .copied()
            .collect();
        // An entry with `;` injects directives, whose effect depends on the host's directive order.
        let has_injection = retained_entries
            .iter()
            .any(|entry| entry.text.contains(';'));
        let sources = SourceLists::new(
            &retained_entries,
            profile.is_some_and(|profile| profile.strips_paths()),
        );
        let is_complete = DomainList::ALL.map(|list| {
            csp.get_list(list).is_complete && !has_injection && !sources.exceeds_limit(list)
        });
        Self {
            sources,
            is_complete,
        }
    }

    pub fn evaluate_load(&self, kind: LoadKind, resolved_url: &ResolvedUrl) -> CspVerdict {
        use LoadKind::{AnyResource, Base, FormAction, Frame, Image, Media, Navigation};
        let list = match (kind, kind.governing_list()) {
            (FormAction | Navigation, _) => return CspVerdict::NotApplicable,
            (_, Some(list)) => list,
            _ if *resolved_url == ResolvedUrl::Unknown => return CspVerdict::Unknown,
            _ => return CspVerdict::Blocked,
        };
        match resolved_url {
            ResolvedUrl::Unknown => CspVerdict::Unknown,
            ResolvedUrl::Sandbox if kind == Base => CspVerdict::Allowed,
            ResolvedUrl::Sandbox => CspVerdict::Blocked,
            ResolvedUrl::Local(scheme) => match (&**scheme, kind) {
                ("data", Image | Media | AnyResource) | ("about", Frame) => CspVerdict::Allowed,
                _ if self
                    .sources
                    .find_scheme_sources(list, scheme)
                    .next()
                    .is_some() =>
                {
                    CspVerdict::Allowed
                }
                // It may be a download link.
                (_, AnyResource) => CspVerdict::Unknown,
                ("data" | "blob" | "file" | "ui", _) => CspVerdict::Blocked,
                _ => CspVerdict::Unknown,
            },
            ResolvedUrl::Remote(url) => match self
                .sources
                .find_matches(list, url)
                .map(|(_, match_result)| match_result)
                .max()
            {
                Some(MatchResult::Yes) => CspVerdict::Allowed,
                // It may be a frame, or a prefetch, which any list allows.
                None if kind == AnyResource
                    && DomainList::ALL
                        .iter()
                        .any(|&list| self.sources.find_matches(list, url).next().is_some()) =>
                {
                    CspVerdict::Unknown
                }
                None if self.is_complete[list as usize] && url.to_origin().is_some() => {
                    CspVerdict::Blocked
                }
                _ => CspVerdict::Unknown,
            },
        }
    }
}
