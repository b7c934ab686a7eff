use super::{apply_mitigation, get_reachability_severity, get_reachability_suffix};
use crate::model::facts::{Feature, FeatureUse, LoadKind};
use crate::model::finding::{Finding, RootCause, Severity};
use crate::policy::hosts::{Host, HostFeature, cite_hosts};
use crate::policy::{
    AccessSummary, CspVerdict, DeclaredPolicy, LoadVerdict, RequestedPermission, ResolvedUrl,
};
use crate::rules::{FindingCollector, RuleContext};
use crate::source::Location;

const SPECIFICATION_POLICY: &str = "the specification's policy";

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let hosts = context.hosts;
    for location in &context.server.facts.resource_links {
        if let Some(finding) = check_resource_link(location, hosts) {
            findings.report_for_server(finding);
        }
    }
    for (index, app, facts) in context.views() {
        let (access, declared) = (
            AccessSummary::from_app(app, hosts),
            DeclaredPolicy::from_metadata(&app.metadata),
        );
        let features = facts
            .features
            .iter()
            .filter_map(|usage| check_feature(usage, hosts));
        let loads = access.loads.iter().filter_map(|load_verdict| {
            check_local_url(load_verdict, hosts)
                .or_else(|| check_unsupported_list(load_verdict, hosts))
                .map(|finding| apply_mitigation(finding, load_verdict.load))
        });
        let permissions = declared
            .permissions
            .items
            .iter()
            .filter_map(|requested| check_permission(requested, hosts));
        for finding in features.chain(loads).chain(permissions) {
            findings.report_for_app(index, finding);
        }
    }
}

fn check_resource_link(location: &Location, hosts: &[Host]) -> Option<Finding> {
    let blockers = cite_hosts(hosts, |it| {
        it.find_feature_denial(HostFeature::ResourceLinks)
    })?;
    let message = format!(
        "The result has a `resource_link` block, so it may not reach the view in {blockers}."
    );
    let help = "Put the link in `structuredContent` or in a text block.";
    Some(Finding::new(Severity::Note, location, message, help).with_subject("resource_link"))
}

fn check_feature(usage: &FeatureUse, hosts: &[Host]) -> Option<Finding> {
    let (host_feature, description, help) = match usage.feature {
        _ if usage.is_guarded => return None,
        Feature::Eval => (
            HostFeature::Eval,
            "`eval` or `Function`",
            "Compile the code at build time, or use the library's CSP-safe build.",
        ),
        Feature::SdkEvalOption => (
            HostFeature::Eval,
            "`eval` through `allowUnsafeEval`",
            "Remove the option. The SDK then validates messages without compiling code.",
        ),
        Feature::WebAssembly => (
            HostFeature::WebAssembly,
            "WebAssembly",
            "Use a JavaScript build, or do the work in a tool on the server.",
        ),
        Feature::WebRtc => return None,
    };
    Some(create_blocked_finding(
        &usage.location,
        usage.possibly_unreachable,
        description,
        &describe_blockers(Some(host_feature), hosts)?,
        help,
    ))
}

fn check_local_url(load_verdict: &LoadVerdict, hosts: &[Host]) -> Option<Finding> {
    let (ResolvedUrl::Local(scheme), CspVerdict::Blocked, Some(_)) = (
        &load_verdict.resolved_url,
        load_verdict.verdict,
        load_verdict.kind.governing_list(),
    ) else {
        return None;
    };
    let (host_feature, help) = match (&**scheme, load_verdict.kind) {
        ("blob", LoadKind::Worker) => (
            Some(HostFeature::BlobWorkers),
            "Run the code on the main thread, or in a tool on the server.",
        ),
        ("blob", LoadKind::Image) => (
            Some(HostFeature::BlobImages),
            "Use a `data:` URL, which every host allows for images.",
        ),
        ("data", LoadKind::Font) => (
            Some(HostFeature::DataFonts),
            "Serve the font from an origin in `resourceDomains`, or use a system font.",
        ),
        (_, LoadKind::Media) => (
            None,
            "Use a `data:` URL, or serve the file from an origin in `resourceDomains`.",
        ),
        (_, LoadKind::Frame) => (None, "Put the page in the frame's `srcdoc`."),
        (_, LoadKind::Connect) => (
            None,
            "Decode the data in the script instead of fetching it.",
        ),
        _ => (
            None,
            "Inline the content, or serve it from a declared origin.",
        ),
    };
    let description = format!("{} from a `{scheme}:` URL", load_verdict.kind.description());
    Some(create_blocked_finding(
        &load_verdict.load.location,
        load_verdict.load.possibly_unreachable,
        &description,
        &describe_blockers(host_feature, hosts)?,
        help,
    ))
}

fn check_unsupported_list(load_verdict: &LoadVerdict, hosts: &[Host]) -> Option<Finding> {
    let (host_feature, help) = match load_verdict.kind {
        _ if load_verdict.verdict == CspVerdict::Allowed
            && load_verdict.resolved_url.as_remote().is_none() =>
        {
            return None;
        }
        LoadKind::Frame => (
            HostFeature::Frames,
            "Show the content in the view itself, or open it with `ui/open-link`.",
        ),
        LoadKind::Base => (
            HostFeature::BaseUri,
            "Remove `<base>` and write absolute URLs.",
        ),
        _ => return None,
    };
    let blockers = cite_hosts(hosts, |profile| profile.find_feature_denial(host_feature))?;
    Some(create_blocked_finding(
        &load_verdict.load.location,
        load_verdict.load.possibly_unreachable,
        load_verdict.kind.description(),
        &blockers,
        help,
    ))
}

fn check_permission(requested: &RequestedPermission, hosts: &[Host]) -> Option<Finding> {
    let key = requested.permission.key();
    let blockers = cite_hosts(hosts, |profile| {
        profile.find_permission_denial(requested.permission)
    })?;
    let message = format!(
        "`{key}` is not granted by {blockers}, so calls that need this permission fail there."
    );
    Some(
        Finding::new(
            Severity::Warning,
            requested.location,
            message,
            "Handle the permission error, and provide a fallback.",
        )
        .with_subject(key),
    )
}

/// Names what blocks `host_feature`: the specification if `hosts` is empty, and otherwise the `hosts`
/// known to block it.
fn describe_blockers(host_feature: Option<HostFeature>, hosts: &[Host]) -> Option<String> {
    if hosts.is_empty() {
        return Some(SPECIFICATION_POLICY.to_owned());
    }
    cite_hosts(hosts, |profile| profile.find_feature_denial(host_feature?))
}

fn create_blocked_finding(
    location: &Location,
    possibly_unreachable: bool,
    description: &str,
    blockers: &str,
    help: &str,
) -> Finding {
    let message = format!(
        "The view uses {description}, which is blocked by {blockers}. No domain entry can allow it.{}",
        get_reachability_suffix(possibly_unreachable)
    );
    Finding::new(
        get_reachability_severity(possibly_unreachable),
        location,
        message,
        help,
    )
    .with_subject(description)
    .with_root_cause(RootCause::in_app(description))
}
