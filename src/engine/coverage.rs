//! Preconditions of each check, so that a check with missing input is never reported as passed.

use crate::model::facts::ViewFacts;
use crate::model::text::format_count;
use crate::model::{App, InputKind, Server};
use crate::policy::{AccessSummary, DeclaredPolicy, DomainList, LoadVerdict};
use crate::rules::find_rule;

pub const REQUIRES_AUDIT_MESSAGE: &str = "requires a live server; use `audit`";

/// One row of the Verification table. Protocol checks are in `model::wire`.
pub struct VerificationCheck {
    pub name: &'static str,
    preconditions: &'static [Precondition],
}

#[derive(Clone, Copy, PartialEq)]
enum Precondition {
    Views,
    Metadata,
    Resources,
    Tools,
    AllTools,
    LiveServer,
    ToolResults,
    Caching,
    /// Every script was analyzed, except imports of modeled libraries.
    OwnScripts,
    /// Every script was analyzed. A check needs this if a library's own loads or calls affect it.
    AllScripts,
    AllUrls,
    AllFlows,
    AllPolicies,
    MimeTypes,
}

use Precondition::*;

const fn define_check(
    name: &'static str,
    preconditions: &'static [Precondition],
) -> VerificationCheck {
    VerificationCheck {
        name,
        preconditions,
    }
}

pub const VERIFICATION_CHECKS: &[VerificationCheck] = &[
    define_check("Tool metadata", &[Tools]),
    define_check(
        "UI binding declared in the tool definition",
        &[Tools, ToolResults],
    ),
    define_check("Tool visibility", &[Tools, Views, AllTools, AllScripts]),
    define_check("Bound resources are readable", &[LiveServer]),
    define_check("Resource URI, type and content", &[Resources, MimeTypes]),
    define_check("Resource metadata", &[Metadata]),
    define_check("Cache scope", &[LiveServer, Caching]),
    define_check("Message targets", &[Views, OwnScripts]),
    define_check("Sender checks", &[Views, OwnScripts]),
    define_check("Handshake and methods", &[Views, AllScripts]),
    define_check("Consent for actions", &[Views, Tools, OwnScripts]),
    define_check("Domain lists", &[Metadata]),
    define_check(
        "Loads match the policy",
        &[Views, Metadata, AllScripts, AllUrls],
    ),
    define_check(
        "Permissions match their use",
        &[Views, Metadata, AllScripts],
    ),
    define_check("Remote code", &[Views]),
    define_check("Tool data in HTML and code", &[Views, OwnScripts]),
    define_check("CSP bypasses", &[Views, OwnScripts]),
    define_check("Features that hosts block", &[Views, OwnScripts]),
    define_check("Secrets and credential forms", &[Views, OwnScripts]),
    define_check(
        "Analysis completeness",
        &[AllScripts, AllFlows, AllPolicies],
    ),
];

impl VerificationCheck {
    /// Returns `true` if the documentation of `rule` has this check's name as its `check`.
    pub fn includes_rule(&self, rule: &str) -> bool {
        find_rule(rule).is_some_and(|rule| rule.documentation().check.as_deref() == Some(self.name))
    }

    /// Describes the first precondition that `server` does not meet.
    pub fn find_coverage_gap(&self, server: &Server) -> Option<String> {
        self.preconditions
            .iter()
            .find_map(|precondition| precondition.find_coverage_gap(server))
    }

    /// Describes the input that this check disregards, which is not a coverage gap.
    pub fn describe_exclusion(&self, server: &Server) -> Option<String> {
        if self.preconditions.contains(&OwnScripts) {
            return describe_modeled_imports(server, "covered by a model only");
        }
        let description = "computed inside bundled libraries not counted";
        self.preconditions.contains(&AllUrls).then(|| {
            describe_total_count(server, "URL", description, |app, _| {
                count_loads(app, |load| load.is_library_internal())
            })
        })?
    }
}

/// Returns `true` if `rule` had its inputs. Otherwise its suppressions cannot be reported as unused.
pub fn has_required_inputs(rule: &str, server: &Server) -> bool {
    let checks = VERIFICATION_CHECKS
        .iter()
        .filter(|check| check.includes_rule(rule));
    let is_input = |precondition: &&Precondition| {
        !matches!(
            precondition,
            OwnScripts | AllScripts | AllUrls | ToolResults | MimeTypes
        )
    };
    let mut inputs = checks
        .flat_map(|check| check.preconditions)
        .filter(is_input);
    server.errors.is_empty()
        && inputs.all(|precondition| precondition.find_coverage_gap(server).is_none())
}

/// Returns the coverage gaps that even the terminal summary must show.
pub fn list_coverage_gaps(server: &Server) -> Vec<String> {
    // For a project, `server.remarks` already lists the metadata that is computed at run time.
    let has_standalone_views =
        server.input_kind == InputKind::Files && server.apps.iter().any(|app| app.facts.is_some());
    let metadata_gap = Metadata
        .find_coverage_gap(server)
        .filter(|_| has_standalone_views);
    metadata_gap
        .into_iter()
        .chain(AllScripts.find_coverage_gap(server))
        .collect()
}

impl Precondition {
    fn find_coverage_gap(self, server: &Server) -> Option<String> {
        let wire = server.wire.as_ref();
        let gap_if = |is_missing: bool, reason: &str| is_missing.then(|| reason.to_owned());
        match self {
            Views => describe_affected_apps(server, "could not be fully analyzed", |app| {
                app.facts
                    .as_ref()
                    .is_none_or(|facts| !facts.errors.is_empty())
            }),
            Metadata => describe_affected_apps(server, get_missing_metadata_hint(server), |app| {
                !is_policy_known(app)
            }),
            Resources => describe_affected_apps(server, "had no resource entry", |app| {
                app.item.is_none() && app.entry.is_none()
            }),
            Tools => gap_if(
                server.tools.is_empty() && !server.all_tools_known,
                "no tool definition was found",
            ),
            AllTools => gap_if(!server.all_tools_known, "the tool list may be incomplete"),
            LiveServer => gap_if(wire.is_none(), REQUIRES_AUDIT_MESSAGE),
            ToolResults => gap_if(wire?.calls.is_empty(), "no tool was called; use `--call`"),
            Caching => gap_if(
                wire?.cache_policies.is_empty(),
                "no view was read with a `cacheScope`",
            ),
            OwnScripts => describe_total_count(server, "script", "not analyzed", |_, facts| {
                facts
                    .unanalyzed_scripts
                    .len()
                    .saturating_sub(facts.modeled_import_count)
            }),
            AllScripts => OwnScripts.find_coverage_gap(server).or_else(|| {
                describe_modeled_imports(server, "not analyzed beyond the model; build the view")
            }),
            AllFlows => describe_total_count(server, "flow", "not verified", |_, facts| {
                facts.unverified_flows.len()
            }),
            AllPolicies if server.apps.is_empty() => None,
            AllPolicies => Metadata.find_coverage_gap(server),
            MimeTypes => describe_affected_apps(server, "had no literal MIME type", |app| {
                let mut resources = app.item.iter().chain(&app.entry);
                !resources.any(|it| it.get("mimeType").is_some_and(|value| value.is_known()))
            }),
            AllUrls => describe_total_count(server, "URL", "computed at run time", |app, _| {
                count_loads(app, |load| {
                    load.is_unresolved() && !load.is_library_internal()
                })
            }),
        }
    }
}

fn describe_modeled_imports(server: &Server, description: &str) -> Option<String> {
    describe_total_count(server, "library import", description, |_, facts| {
        facts.modeled_import_count
    })
}

fn count_loads(app: &App, predicate: impl Fn(&LoadVerdict) -> bool) -> usize {
    let loads = AccessSummary::from_app(app, &[]).loads;
    loads.into_iter().filter(predicate).count()
}

pub fn is_policy_known(app: &App) -> bool {
    let declared = DeclaredPolicy::from_metadata(&app.metadata);
    declared.permissions.is_complete
        && DomainList::ALL
            .into_iter()
            .all(|list| declared.is_complete(list))
}

pub fn get_missing_metadata_hint(server: &Server) -> &'static str {
    match server.input_kind {
        InputKind::Files => "had no metadata; pass it with `--meta`",
        InputKind::Project | InputKind::Archive => {
            "had metadata that could not be resolved statically; use `audit`"
        }
        InputKind::Saved | InputKind::Live => "had no metadata",
    }
}

fn describe_affected_apps(
    server: &Server,
    description: &str,
    is_affected: impl Fn(&App) -> bool,
) -> Option<String> {
    match (
        server.apps.iter().filter(|app| is_affected(app)).count(),
        server.apps.len(),
    ) {
        (_, 0) => Some("no view was found".to_owned()),
        (0, _) => None,
        (_, 1) => Some(format!("the view {description}")),
        (affected_count, app_count) => Some(format!(
            "{affected_count} of {app_count} views {description}"
        )),
    }
}

fn describe_total_count(
    server: &Server,
    noun: &str,
    description: &str,
    count_in_app: impl Fn(&App, &ViewFacts) -> usize,
) -> Option<String> {
    let total: usize = server
        .apps
        .iter()
        .filter_map(|app| Some(count_in_app(app, app.facts.as_ref()?)))
        .sum();
    (total > 0).then(|| format!("{} {description}", format_count(total, noun)))
}
