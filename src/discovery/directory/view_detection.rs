//! Classifies a candidate as a view or not, based on its facts.

use super::listing::FileListing;
use crate::discovery::candidate::{AppCandidate, DiscoveryConfidence};
use crate::model::facts::{MessageReceiver, ViewFacts};

pub fn is_view(candidate: &AppCandidate, listing: &FileListing) -> bool {
    match (candidate.confidence, &candidate.app.facts) {
        (DiscoveryConfidence::Registered | DiscoveryConfidence::Paired, _) => true,
        (_, None) => false,
        (_, Some(facts)) if is_host_page(facts) || has_only_host_code(facts, listing) => false,
        (DiscoveryConfidence::Module, _) => true,
        (DiscoveryConfidence::Possible, Some(facts)) => has_bridge(facts),
        (DiscoveryConfidence::Likely, Some(facts)) => {
            has_bridge(facts)
                || facts
                    .post_message_calls
                    .iter()
                    .any(|post| post.receiver == MessageReceiver::Parent)
                || !facts.errors.is_empty()
                || !facts.unanalyzed_scripts.is_empty()
        }
    }
}

fn has_bridge(facts: &ViewFacts) -> bool {
    let bridge = &facts.bridge;
    bridge.uses_sdk
        || bridge.uses_openai
        || bridge.notification_wait.is_some()
        || !bridge.calls.is_empty()
}

/// Whether the files of `facts` implement a host, and none of them addresses a parent window.
fn has_only_host_code(facts: &ViewFacts, listing: &FileListing) -> bool {
    let mut flags = (facts.sources.iter())
        .filter_map(|name| {
            listing
                .entries
                .get(&listing.files.resolve_display_path(name))
        })
        .map(|listed| &listed.flags);
    flags.clone().any(|it| it.has_host_code) && !flags.any(|it| it.has_view_code)
}

/// Whether `facts` describe a host page or sandbox proxy: the host side of the protocol.
fn is_host_page(facts: &ViewFacts) -> bool {
    let mut methods = facts
        .bridge
        .calls
        .iter()
        .filter_map(|call| call.method.as_str());
    let posts_to = |receiver| {
        facts
            .post_message_calls
            .iter()
            .any(|post| post.receiver == receiver)
    };
    (posts_to(MessageReceiver::Frame)
        || posts_to(MessageReceiver::OwnWindow) && facts.handles_view_requests)
        && !posts_to(MessageReceiver::Parent)
        && !facts.bridge.uses_sdk
        && !facts.bridge.uses_openai
        || methods.any(|method| {
            method.starts_with("ui/notifications/sandbox-")
                || method.starts_with("ui/notifications/tool-")
        })
}

/// Whether `candidate` is a framework's generic shell page, such as one served in development.
pub fn is_generic_shell(candidate: &AppCandidate) -> bool {
    let app = &candidate.app;
    let name = app
        .uri
        .as_deref()
        .map(|uri| uri.trim_start_matches("ui://"));
    candidate.confidence == DiscoveryConfidence::Registered
        && app.late_binding.is_none()
        && name.is_none_or(|name| !name.contains(char::is_alphanumeric))
        && (app.facts.as_ref())
            .is_some_and(|facts| !facts.bridge.uses_sdk && !facts.unanalyzed_scripts.is_empty())
}

/// Whether `candidate` is a development page that runs the code of `app` against a mock host.
pub fn is_dev_harness(candidate: &AppCandidate, app: &AppCandidate) -> bool {
    let (Some(candidate_facts), Some(app_facts)) = (&candidate.app.facts, &app.app.facts) else {
        return false;
    };
    candidate.confidence == DiscoveryConfidence::Possible
        && app.confidence == DiscoveryConfidence::Registered
        && candidate_facts
            .sources
            .iter()
            .filter(|it| app_facts.sources.contains(it))
            .count()
            * 2
            > candidate_facts.sources.len()
}
