use super::{apply_mitigation, format_url, get_reachability_severity, get_reachability_suffix};
use crate::model::facts::{LoadKind, LoadMitigation};
use crate::model::finding::{Finding, RootCause, Severity};
use crate::policy::AccessSummary;
use crate::rules::loopback::is_loopback_url;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        for load_verdict in AccessSummary::from_app(app, context.hosts).loads {
            let (LoadKind::Script | LoadKind::Worker, Some(remote)) =
                (load_verdict.kind, load_verdict.resolved_url.as_remote())
            else {
                continue;
            };
            let load = load_verdict.load;
            let (severity, risk, help) = match (
                load.has_integrity,
                has_exact_version(remote.path.known_prefix()),
            ) {
                (true, _) if load.is_no_cors => (
                    get_reachability_severity(load.possibly_unreachable),
                    "It has `integrity` but no `crossorigin`, so the browser cannot verify it and blocks it.",
                    "Add `crossorigin=\"anonymous\"` beside `integrity`, or bundle the script into the view.",
                ),
                (true, true) => (
                    Severity::Note,
                    "It is pinned by version and integrity hash, but its code was not analyzed.",
                    "Bundle it into the view to have it analyzed.",
                ),
                (true, false) => (
                    get_reachability_severity(load.possibly_unreachable),
                    "The URL has no exact version, so the next release will fail the integrity check and break the view.",
                    "Put an exact version in the URL, or bundle the script into the view.",
                ),
                (false, _) => (
                    get_reachability_severity(load.possibly_unreachable),
                    "It has no integrity hash, so whoever controls that URL can change the code after review and read all of the view's data.",
                    "Bundle it into the view, or pin an exact version and add `integrity` and `crossorigin=\"anonymous\"`. For an import, put the hash in an import map's `integrity`.",
                ),
            };
            let url = format_url(&load.url);
            let message = format!(
                "The view loads an external script from `{url}`. {risk}{}",
                get_reachability_suffix(load.possibly_unreachable)
            );
            let finding = Finding::new(severity, &load.location, message, help)
                .with_root_cause(RootCause::in_app(&load.url))
                .with_subject(url);
            // A view can fake the build mode. The engine lowers such findings for first-party code.
            let is_trusted_mitigation = load.mitigation != Some(LoadMitigation::DevelopmentOnly)
                || is_loopback_url(&load.url);
            let finding = match is_trusted_mitigation {
                true => apply_mitigation(finding, load),
                false => finding,
            };
            findings.report_for_app(index, finding);
        }
    }
}

/// Whether `path` contains a three-part version, as in `@1.2.3`, or a commit or content hash.
fn has_exact_version(path: &str) -> bool {
    let has_semantic_version = path
        .split(|c: char| !c.is_ascii_digit() && c != '.' && !"^~".contains(c))
        .any(|text| {
            text.split('.')
                .take_while(|number| number.parse::<u32>().is_ok())
                .count()
                >= 3
        });
    has_semantic_version
        || path
            .split(|c: char| !c.is_ascii_hexdigit())
            .any(|digits| digits.len() >= 32)
}
