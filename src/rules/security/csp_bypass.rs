use super::{format_url, get_reachability_severity, get_reachability_suffix};
use crate::model::facts::{Feature, LoadKind};
use crate::model::finding::{Finding, RootCause};
use crate::policy::{AccessSummary, LoadVerdict};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app, facts) in context.views() {
        for finding in AccessSummary::from_app(app, context.hosts)
            .loads
            .iter()
            .filter_map(check_outbound_navigation)
        {
            findings.report_for_app(index, finding);
        }
        for usage in facts
            .features
            .iter()
            .filter(|usage| usage.feature == Feature::WebRtc)
        {
            let message = format!(
                "The view uses WebRTC, which bypasses `connectDomains` and can send data to any server.{}",
                get_reachability_suffix(usage.possibly_unreachable)
            );
            let help =
                "Send the data over a WebSocket to a declared origin, or through a tool call.";
            findings.report_for_app(
                index,
                Finding::new(
                    get_reachability_severity(usage.possibly_unreachable),
                    &usage.location,
                    message,
                    help,
                )
                .with_subject("WebRTC")
                .with_root_cause(RootCause::in_app("WebRTC")),
            );
        }
    }
}

fn check_outbound_navigation(load_verdict: &LoadVerdict) -> Option<Finding> {
    let (action, help) = match load_verdict.kind {
        LoadKind::FormAction => (
            "This form bypasses the CSP by submitting to",
            "Remove the action, and send the data with a tool call or a `fetch` to a declared origin.",
        ),
        LoadKind::Navigation => (
            "The view bypasses the CSP by navigating to",
            "Ask the host to open the link with `ui/open-link`.",
        ),
        _ => return None,
    };
    let target = match &load_verdict.origin {
        Some(origin) => format!("`{}`", format_url(origin)),
        None if load_verdict.is_unresolved() => "a URL that is computed at run time".to_owned(),
        None => return None,
    };
    let load = load_verdict.load;
    let subject = format!("{} {target}", load_verdict.kind.description());
    let message = format!(
        "{action} {target}, so data can be sent to an undeclared origin.{}",
        get_reachability_suffix(load.possibly_unreachable)
    );
    Some(
        Finding::new(
            get_reachability_severity(load.possibly_unreachable),
            &load.location,
            message,
            help,
        )
        .with_root_cause(RootCause::in_app(&subject))
        .with_subject(subject),
    )
}
