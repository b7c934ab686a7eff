use rustc_hash::FxHashSet;
use url::Url;

use crate::model::bridge::BridgeFaultKind;
use crate::model::facts::{LoadKind, MessageReceiver, SenderCheck, TargetOrigin, ViewFacts};
use crate::model::finding::{Finding, RootCause, Severity};
use crate::rules::{FindingCollector, RuleContext};
use crate::source::Location;

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        for fault in facts
            .bridge
            .faults
            .iter()
            .filter(|it| it.kind == BridgeFaultKind::HttpOriginsOnly)
        {
            let finding = Finding::new(
                Severity::Note,
                &fault.location,
                "This check rejects hosts whose origin is `null` or has a custom scheme, so the view may stay blank.",
                "Remove it. Check that `event.source` is `window.parent`, and pin the origin of the first message.",
            );
            findings.report_for_app(index, finding.with_subject("scheme"));
        }
        let frame_origins = collect_frame_origins(facts);
        for listener in &facts.listeners {
            if let SenderCheck::Origin { literals, .. } = &listener.sender_check
                && !literals.iter().all(|origin| frame_origins.contains(origin))
            {
                let finding = create_finding(
                    &listener.location,
                    "This handler hardcodes the host's origin as",
                    literals,
                );
                findings.report_for_app(index, finding);
            }
        }
        for post in &facts.post_message_calls {
            if let TargetOrigin::Literal(origins) = &post.target_origin
                && matches!(
                    post.receiver,
                    MessageReceiver::Parent | MessageReceiver::Top
                )
            {
                findings.report_for_app(
                    index,
                    create_finding(
                        &post.location,
                        "This `postMessage` call hardcodes the host's origin as",
                        origins,
                    ),
                );
            }
        }
    }
}

/// Collects the origins of the view's own frames, which the view may legitimately hardcode.
fn collect_frame_origins(facts: &ViewFacts) -> FxHashSet<String> {
    let loaded_origins = (facts
        .loads
        .iter()
        .filter(|load| load.kind == LoadKind::Frame))
    .filter_map(|load| Some(Url::parse(&load.url).ok()?.origin().ascii_serialization()));
    let target_origins = facts.post_message_calls.iter().flat_map(|post| {
        match (&post.target_origin, post.receiver) {
            (TargetOrigin::Literal(origins), MessageReceiver::Frame) => origins.clone(),
            _ => Vec::new(),
        }
    });
    loaded_origins.chain(target_origins).collect()
}

fn create_finding(location: &Location, message_prefix: &str, origins: &[String]) -> Finding {
    let origins = origins.join("`, `");
    Finding::new(
        Severity::Note,
        location,
        format!(
            "{message_prefix} `{origins}`. The parent's origin differs by host and is often a sandbox origin, \
            so the view may stay blank."
        ),
        "Read the origin at run time: it is `event.origin` of the first message whose \
        `event.source` is `window.parent`.",
    )
    .with_root_cause(RootCause::in_app(&origins))
    .with_subject(origins)
}
