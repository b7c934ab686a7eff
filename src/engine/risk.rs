//! Selects the riskiest security assumption of a server and describes it in one sentence.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{Report, ServerReport, coverage};
use crate::model::facts::{LoadKind, Permission, ResourceLoad, SenderCheck, TaintSource};
use crate::model::finding::{Finding, Severity};
use crate::model::text::{format_code, format_location};
use crate::model::{App, Server};
use crate::policy::{AccessSummary, DeclaredPolicy, DomainList, format_holes};
use crate::rules::INCOMPLETE_RULE_ID;
use crate::source::Location;

const NO_APPS_MESSAGE: &str = "No assumption applies, because no app was found.";
const HOST_SANDBOX_ASSUMPTION: &str = "The verdict assumes only that the host enforces its sandbox and CSP, because no domain, sensor permission or mutating tool call was found.";

struct RankedAssumption {
    /// A lower rank is riskier.
    rank: (Reverse<Severity>, usize),
    assumption: String,
}

/// The assumption behind each rule's findings, riskiest first. In a template, `{location}` is the
/// finding's location and `{subject}` is the result of [`get_finding_subject`].
#[rustfmt::skip]
const FINDING_ASSUMPTIONS: &[(&str, &str)] = &[
    ("code-injection", "The app assumes that {subject} is never malicious, because it is executed as code at {location}."),
    ("missing-origin-check", "The view assumes that only the host sends it messages, but the handler at {location} accepts any origin."),
    ("weak-origin-check", "The view assumes that no attacker controls an origin such as {subject}, which passes the sender check at {location}."),
    ("html-injection", "The app assumes that {subject} never contains markup, because it is parsed as HTML at {location}, where an injected script has all of the view's access."),
    ("url-injection", "The app assumes that {subject} never contains a `javascript:` URL, because it is used as a URL at {location}."),
    ("unverified-sink", "The verdict assumes that the code called at {location}, which the analysis could not follow, escapes the tool data that it gets."),
    ("csp-injection", "The app assumes that the host sanitizes the entry {subject}, which otherwise overrides the view's CSP."),
    ("unconsented-action", "The view assumes that the user consents to the action at {location}, which it performs without user confirmation."),
    ("embedded-secret", "The app assumes that everyone who can read the view is authorized to use the credential at {location}."),
    ("resource-domain-allows-scripts", "The app assumes that everyone who can publish at {subject} is trusted, because `resourceDomains` allows their scripts to run in the view."),
    ("broad-connect-domain", "The app assumes that every server matching {subject} can be trusted with the view's data, because `connectDomains` allows requests to it."),
    ("unjustified-permission", "The app assumes that {subject} is never misused, but it requests that permission without a visible user action that needs it."),
    ("credential-form", "The app assumes that users will not mistake the form at {location} for one of the host's forms."),
    ("broad-frame-domain", "The app assumes that every page at {subject} is safe to embed or load in the view."),
    ("external-script", "The view assumes that {subject} never serves malicious code, because it executes the script loaded at {location}."),
    ("csp-bypass", "The app assumes that no private data is sent at {location}, which the CSP does not restrict."),
    ("wildcard-target", "The view assumes that the receiver of the message posted at {location} is always the host, but any origin can read that message."),
    ("insecure-domain", "The app assumes that the network and the server at {subject} are trusted."),
    ("destructive-tool-exposed", "The server assumes that no view calls the destructive tool at {location}, but every view is allowed to."),
    ("source-only-check", "The view assumes that its parent window is always the host, because the handler at {location} does not check the origin."),
    ("policy-drift", "The verdict assumes that the change at {location} is as safe as the previously reviewed version."),
    (INCOMPLETE_RULE_ID, "The verdict assumes that the input at {location}, which could not be analyzed, is harmless."),
];

/// Names of the tools that are annotated as read-only.
type ReadOnlyTools<'a> = HashSet<&'a str>;

/// Assumptions that apply even to an app without findings, riskiest first.
const GRANT_ASSUMPTIONS: &[fn(&App, &ReadOnlyTools) -> Option<String>] = &[
    describe_sensor_grant,
    describe_remote_code_grant,
    describe_mutating_tool_call,
    describe_connect_grant,
    describe_frame_or_base_uri_grant,
    describe_unknown_policy,
    describe_parent_window_trust,
];

fn find_riskiest_assumption(server_report: &ServerReport) -> RankedAssumption {
    find_assumption_in_findings(server_report)
        .unwrap_or_else(|| find_assumption_in_grants(server_report.server))
}

/// Includes suppressed findings, because a suppression is a deliberate assumption.
fn find_assumption_in_findings(server_report: &ServerReport) -> Option<RankedAssumption> {
    let findings = server_report
        .iter_all_findings()
        .filter(|finding| finding.severity > Severity::Note);
    let ranked_findings = findings.filter_map(|finding| {
        let index = FINDING_ASSUMPTIONS
            .iter()
            .position(|(rule, _)| *rule == finding.rule)?;
        Some(((Reverse(finding.severity), index), finding))
    });
    let (rank, finding) = ranked_findings.min_by_key(|(rank, _)| *rank)?;
    let subject = finding
        .app_index
        .and_then(|app| get_finding_subject(finding, &server_report.server.apps[app]));
    let subject = subject.unwrap_or_else(|| format_code(&finding.subject));
    let segments = FINDING_ASSUMPTIONS[rank.1]
        .1
        .split("{location}")
        .map(|segment| segment.replace("{subject}", &subject));
    let assumption = segments
        .collect::<Vec<_>>()
        .join(&format_code(&format_location(&finding.location)));
    Some(RankedAssumption { rank, assumption })
}

fn find_assumption_in_grants(server: &Server) -> RankedAssumption {
    let read_only_tools = server
        .tools
        .iter()
        .filter(|tool| tool.is_read_only() == Some(true));
    let read_only_tools = read_only_tools
        .filter_map(|tool| tool.name.as_deref())
        .collect();
    let first_match = GRANT_ASSUMPTIONS
        .iter()
        .enumerate()
        .find_map(|(index, describe_grant)| {
            Some((
                index,
                server
                    .apps
                    .iter()
                    .find_map(|app| describe_grant(app, &read_only_tools))?,
            ))
        });
    let (index, assumption) = first_match.unwrap_or_else(|| match server.apps[..] {
        [] => (usize::MAX, NO_APPS_MESSAGE.to_owned()),
        _ => (GRANT_ASSUMPTIONS.len(), HOST_SANDBOX_ASSUMPTION.to_owned()),
    });
    RankedAssumption {
        rank: (Reverse(Severity::Note), index),
        assumption,
    }
}

/// Describes the domain, permission, origin or taint source that `finding` refers to.
fn get_finding_subject(finding: &Finding, app: &App) -> Option<String> {
    let is_finding_location =
        |location: &Location| location.sort_key() == finding.location.sort_key();
    if let Some(entry) = DeclaredPolicy::from_metadata(&app.metadata)
        .iter_entries()
        .find(|entry| is_finding_location(entry.location))
    {
        return Some(format_code(&format_holes(entry.text)));
    }
    if let Some(permission) = finding.subject.split(' ').find_map(Permission::from_key) {
        return Some(permission.description().to_owned());
    }
    let mut flows = app
        .facts
        .iter()
        .flat_map(|facts| &facts.flows)
        .chain(&app.server_flows);
    if let Some(flow) = flows.find(|flow| is_finding_location(&flow.location)) {
        let source_description = match flow.taint_source {
            TaintSource::ToolInput => "a tool's input",
            TaintSource::ToolResult => "a tool's result",
            TaintSource::Message => "a message's data",
            TaintSource::ExternalData => "external data",
        };
        return Some(source_description.to_owned());
    }
    let facts = app.facts.as_ref()?;
    let weak_origin = facts
        .listeners
        .iter()
        .find_map(|listener| match &listener.sender_check {
            SenderCheck::Weak {
                check,
                bypass_origin,
            } if is_finding_location(&listener.location) || is_finding_location(check) => {
                Some(bypass_origin.clone())
            }
            _ => None,
        });
    weak_origin
        .as_deref()
        .map(format_code)
        .or_else(|| format_first_origin(app, |load| is_finding_location(&load.location)))
}

fn describe_sensor_grant(app: &App, _: &ReadOnlyTools) -> Option<String> {
    let requests = DeclaredPolicy::from_metadata(&app.metadata)
        .permissions
        .items;
    let sensor_request = requests
        .iter()
        .find(|request| request.permission != Permission::ClipboardWrite)?;
    let (view_name, sensor_name) = (
        format_app_name(app),
        sensor_request.permission.description(),
    );
    Some(format!(
        "The verdict assumes that {view_name} uses {sensor_name} only as the user expects, because a granted permission is available to all of the view's code."
    ))
}

fn describe_remote_code_grant(app: &App, _: &ReadOnlyTools) -> Option<String> {
    let origin = format_first_origin(app, |load| {
        load.kind == LoadKind::Script && !load.possibly_unreachable
    })
    .or_else(|| format_first_entry(app, DomainList::Resource))?;
    Some(format!(
        "The verdict assumes that {origin} never serves malicious code, because its scripts can run in {}.",
        format_app_name(app)
    ))
}

fn describe_mutating_tool_call(app: &App, read_only_tools: &ReadOnlyTools) -> Option<String> {
    let calls = app.facts.as_ref()?.bridge.calls.iter();
    let tool = calls
        .filter_map(|call| call.get_tool_name())
        .find(|tool| !read_only_tools.contains(tool))?;
    let (view_name, tool) = (format_app_name(app), format_code(tool));
    Some(format!(
        "The verdict assumes that the host obtains the user's consent when {view_name} calls {tool}, which is not known to be read-only."
    ))
}

fn describe_connect_grant(app: &App, _: &ReadOnlyTools) -> Option<String> {
    let find_contacted_origin = || {
        format_first_origin(app, |load| {
            load.kind.governing_list() == Some(DomainList::Connect) && !load.possibly_unreachable
        })
    };
    let origin = format_first_entry(app, DomainList::Connect).or_else(find_contacted_origin)?;
    Some(format!(
        "The verdict assumes that {origin} can be trusted with the data of {}, because the view can send requests to it.",
        format_app_name(app)
    ))
}

fn describe_frame_or_base_uri_grant(app: &App, _: &ReadOnlyTools) -> Option<String> {
    let entry = format_first_entry(app, DomainList::Frame)
        .or_else(|| format_first_entry(app, DomainList::BaseUri))?;
    Some(format!(
        "The verdict assumes that pages at {entry} are safe to embed or load in {}.",
        format_app_name(app)
    ))
}

fn describe_unknown_policy(app: &App, _: &ReadOnlyTools) -> Option<String> {
    (!coverage::is_policy_known(app)).then(|| {
        format!(
            "The verdict assumes that {} is served with narrow domain lists and permissions, because its metadata is not fully known.",
            format_app_name(app)
        )
    })
}

fn describe_parent_window_trust(app: &App, _: &ReadOnlyTools) -> Option<String> {
    let mut listeners = app.facts.as_ref()?.listeners.iter();
    listeners
        .any(|listener| listener.sender_check == SenderCheck::SourceOnly)
        .then(|| {
            format!(
                "The verdict assumes that the parent window is always the host, because {} accepts its messages without an origin check.",
                format_app_name(app)
            )
        })
}

fn format_app_name(app: &App) -> String {
    format_code(&app.get_display_name())
}

fn format_first_entry(app: &App, list: DomainList) -> Option<String> {
    let entries = DeclaredPolicy::from_metadata(&app.metadata).get_entries(list);
    entries
        .first()
        .map(|entry| format_code(&format_holes(entry.text)))
}

fn format_first_origin(app: &App, predicate: impl Fn(&ResourceLoad) -> bool) -> Option<String> {
    let mut loads = AccessSummary::from_app(app, &[])
        .loads
        .into_iter()
        .filter(|load_verdict| predicate(load_verdict.load));
    loads.find_map(|load_verdict| Some(format_code(&format_holes(&load_verdict.origin?))))
}

impl Report {
    /// Describes the riskiest origin, permission or consent assumption across all servers.
    pub fn describe_riskiest_assumption(&self) -> String {
        let server_reports = self.group_by_server();
        let risks = server_reports.iter().map(|server_report| {
            (
                find_riskiest_assumption(server_report),
                server_report.server,
            )
        });
        match risks.min_by_key(|(risk, _)| risk.rank) {
            Some((risk, _)) if server_reports.len() == 1 => risk.assumption,
            Some((risk, server)) => {
                format!(
                    "{} This applies to the server {}.",
                    risk.assumption,
                    format_code(&server.get_display_name())
                )
            }
            None => NO_APPS_MESSAGE.to_owned(),
        }
    }
}

impl ServerReport<'_> {
    pub fn describe_riskiest_assumption(&self) -> String {
        find_riskiest_assumption(self).assumption
    }
}
