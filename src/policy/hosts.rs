//! The host profiles of `rules/hosts.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::facts::Permission;

static PROFILES: LazyLock<BTreeMap<Host, HostProfile>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/hosts.toml"))
        .expect("the embedded host profiles are valid")
});

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    clap::ValueEnum,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    Claude,
    Chatgpt,
    Vscode,
    Goose,
    M365,
}

/// A host's catalog of apps, which has requirements for submissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Directory {
    Chatgpt,
    Claude,
}

/// A fact that is `None`, or absent from `allows`, is unknown.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostProfile {
    allows: BTreeMap<HostFeature, ProfileFact<bool>>,
    drops: Option<ProfileFact<Vec<String>>>,
    grants: Option<ProfileFact<Vec<String>>>,
    strips_paths: Option<ProfileFact<bool>>,
    prefers_openai_csp: Option<ProfileFact<bool>>,
    /// `openai/widgetCSP` applies if the resource has no `ui.csp`.
    reads_openai_csp: Option<ProfileFact<bool>>,
    may_ignore_standard_csp: Option<ProfileFact<bool>>,
}

/// A feature that a host may lack or block regardless of the app's metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostFeature {
    Eval,
    WebAssembly,
    BlobWorkers,
    BlobImages,
    DataFonts,
    Frames,
    BaseUri,
    Popups,
    TopNavigation,
    Downloads,
    Modals,
    Forms,
    Storage,
    /// `window.openai`
    OpenaiApi,
    /// Showing a view that does no handshake.
    StaticViews,
    /// Fitting the frame to a view that does not report its size.
    AutomaticSizing,
    /// Delivering a tool result that has a `resource_link` block to the view.
    ResourceLinks,
    /// Policy entries without a scheme.
    BareHostnames,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ProfileFact<T> {
    value: T,
    basis: EvidenceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EvidenceKind {
    Documented,
    Source,
    Reported,
}

impl Directory {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chatgpt => Host::Chatgpt.name(),
            Self::Claude => Host::Claude.name(),
        }
    }
}

impl Host {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "Claude",
            Self::Chatgpt => "ChatGPT",
            Self::Vscode => "VS Code",
            Self::Goose => "Goose",
            Self::M365 => "Microsoft 365 Copilot",
        }
    }

    pub fn profile(self) -> &'static HostProfile {
        &PROFILES[&self]
    }
}

/// Each `find_*` method returns the evidence for a known restriction, or `None` if none is known.
impl HostProfile {
    pub fn find_feature_denial(&self, feature: HostFeature) -> Option<EvidenceKind> {
        get_evidence_if(self.allows.get(&feature), |allowed| !allowed)
    }

    pub fn find_permission_denial(&self, permission: Permission) -> Option<EvidenceKind> {
        get_evidence_if(self.grants.as_ref(), |keys| {
            !keys.iter().any(|key| key == permission.key())
        })
    }

    pub fn find_entry_removal(&self, entry: &str) -> Option<EvidenceKind> {
        get_evidence_if(self.drops.as_ref(), |dropped| {
            dropped.iter().any(|text| text.eq_ignore_ascii_case(entry))
        })
    }

    pub fn may_ignore_standard_csp(&self) -> bool {
        (self.may_ignore_standard_csp.as_ref()).is_some_and(|fact| fact.value)
    }

    pub fn strips_paths(&self) -> bool {
        self.strips_paths.as_ref().is_some_and(|fact| fact.value)
    }

    pub fn reads_openai_csp(&self) -> bool {
        self.reads_openai_csp
            .as_ref()
            .is_some_and(|fact| fact.value)
    }

    pub fn prefers_openai_csp(&self) -> bool {
        self.prefers_openai_csp
            .as_ref()
            .is_some_and(|fact| fact.value)
    }
}

fn get_evidence_if<T>(
    fact: Option<&ProfileFact<T>>,
    predicate: impl Fn(&T) -> bool,
) -> Option<EvidenceKind> {
    fact.filter(|fact| predicate(&fact.value))
        .map(|fact| fact.basis)
}

/// Lists the `hosts` for which `get_evidence` returns a value, as in
/// "Claude (documented) and Goose (per source code)".
pub fn cite_hosts(
    hosts: &[Host],
    get_evidence: impl Fn(&HostProfile) -> Option<EvidenceKind>,
) -> Option<String> {
    let citations = hosts.iter().filter_map(|host| {
        let evidence = match get_evidence(host.profile())? {
            EvidenceKind::Documented => "documented",
            EvidenceKind::Source => "per source code",
            EvidenceKind::Reported => "reported",
        };
        Some(format!("{} ({evidence})", host.name()))
    });
    citations.reduce(|joined, next| format!("{joined} and {next}"))
}
