//! The `broken-handshake` checks for views that never start the handshake, and for what single
//! hosts need.

use rustc_hash::FxHashSet;

use super::methods::{INITIALIZE, INITIALIZED, SIZE_CHANGED};
use crate::model::bridge::BridgeFaultKind;
use crate::model::facts::{LoadKind, MessageReceiver, ViewFacts};
use crate::model::finding::{Finding, Severity};
use crate::model::{App, Json};
use crate::policy::hosts::{Host, HostFeature, cite_hosts};
use crate::source::imports::is_script;
use crate::source::{HOLE, Location};

pub const START_HELP: &str = "Send `ui/initialize` on load and `ui/notifications/initialized` \
    after the response, or use `App` from `@modelcontextprotocol/ext-apps`.";
/// Parts of a script's URL that suggest a bridge.
const BRIDGE_HINTS: [&str; 8] = [
    "mcp", "app", "bridge", "sdk", "widget", "openai", "client", "main",
];

/// Whether the view works only through `window.openai`, or has ChatGPT's MIME type.
pub fn is_chatgpt_only(app: &App, facts: &ViewFacts) -> bool {
    let bridge = &facts.bridge;
    has_skybridge_type(app)
        || bridge.uses_openai && !bridge.uses_sdk && !bridge.sends_method(INITIALIZE)
}

fn has_skybridge_type(app: &App) -> bool {
    let mut types = app
        .item
        .iter()
        .chain(&app.entry)
        .filter_map(|it| it.get("mimeType"));
    types
        .next()
        .and_then(Json::as_str)
        .is_some_and(|it| it.contains("skybridge"))
}

/// Whether every message that the view may send to the host is known.
pub fn are_messages_known(facts: &ViewFacts) -> bool {
    let library_loads: FxHashSet<_> = (facts.loads.iter())
        .filter(|load| load.kind == LoadKind::Script && is_library_url(&load.url))
        .map(|load| &load.location)
        .collect();
    facts.errors.is_empty()
        && facts
            .unanalyzed_scripts
            .iter()
            .all(|it| library_loads.contains(it))
        && facts
            .bridge
            .calls
            .iter()
            .all(|call| call.method.as_str().is_some())
}

/// Whether `url` looks like a released library that has no bridge: versioned or minified.
fn is_library_url(url: &str) -> bool {
    let url = url.to_ascii_lowercase();
    let Some((_, path)) = url
        .strip_prefix("https://")
        .and_then(|rest| rest.split_once('/'))
    else {
        return false;
    };
    let has_version = path
        .split('@')
        .skip(1)
        .any(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    (has_version || path.ends_with("min.js"))
        && !url.contains(HOLE)
        && !BRIDGE_HINTS.iter().any(|hint| path.contains(hint))
}

/// Checks a view that uses no SDK and sends no `ui/initialize`.
pub fn check_missing_handshake(app: &App, facts: &ViewFacts, hosts: &[Host]) -> Option<Finding> {
    let bridge = &facts.bridge;
    if bridge.uses_mcp_ui || has_skybridge_type(app) && bridge.notification_wait.is_none() {
        return None;
    }
    if let Some(location) = &bridge.openai_use {
        let host_names = cite_hosts(hosts, |it| it.find_feature_denial(HostFeature::OpenaiApi))?;
        let message = format!(
            "The view reaches its host only through `window.openai`, which is not defined in {host_names}, so it stays blank there."
        );
        return Some(
            Finding::new(Severity::Error, location, message, START_HELP)
                .with_subject("window.openai"),
        );
    }
    if let Some(location) = bridge
        .notification_wait
        .as_ref()
        .or(find_host_listener(app, facts))
    {
        let message = format!(
            "The view never sends `{INITIALIZE}` but waits for the host, so the host sends no tool data and the view stays blank."
        );
        return Some(
            Finding::new(Severity::Error, location, message, START_HELP).with_subject(INITIALIZE),
        );
    }
    let host_names = cite_hosts(hosts, |it| it.find_feature_denial(HostFeature::StaticViews))?;
    let message = format!(
        "The view never sends `{INITIALIZE}`. It stays hidden in {host_names} until it sends `{INITIALIZED}`, even if it needs no data."
    );
    (!is_script(app.path.as_ref()) || app.uri.is_some()).then(|| {
        Finding::new(Severity::Warning, &app.location, message, START_HELP).with_subject("static")
    })
}

/// Returns a message listener of a registered view, unless it may be for a frame of the view.
fn find_host_listener<'a>(app: &App, facts: &'a ViewFacts) -> Option<&'a Location> {
    let has_other_sender = facts.loads.iter().any(|load| load.kind == LoadKind::Frame)
        || (facts.post_message_calls.iter()).any(|post| {
            matches!(
                post.receiver,
                MessageReceiver::Frame | MessageReceiver::OwnWindow
            )
        });
    let listener = facts.listeners.first()?;
    (app.uri.is_some() && app.late_binding.is_none() && !has_other_sender)
        .then_some(&listener.location)
}

pub fn check_size_reports(facts: &ViewFacts, hosts: &[Host]) -> Option<Finding> {
    let host_names = cite_hosts(hosts, |it| {
        it.find_feature_denial(HostFeature::AutomaticSizing)
    })?;
    let bridge = &facts.bridge;
    let location = if bridge.uses_sdk {
        let mut faults = bridge.faults.iter();
        &faults
            .find(|it| it.kind == BridgeFaultKind::AutoResizeDisabled)?
            .location
    } else {
        let request = bridge.iter_calls(INITIALIZE).next()?;
        are_messages_known(facts).then_some(&request.location)?
    };
    let finding = Finding::new(
        Severity::Note,
        location,
        format!(
            "The view never reports its size, so it is clipped to a default height in {host_names}."
        ),
        format!(
            "Send `{SIZE_CHANGED}` with the `height` from a `ResizeObserver`, or use the SDK's `autoResize`."
        ),
    );
    (!bridge.sends_method(SIZE_CHANGED)).then(|| finding.with_subject(SIZE_CHANGED))
}
