//! Converts a view's events into the located observations of a `BrowserRun`.

use std::collections::HashSet;

use serde_json::Value;

use super::events::ViewEvent;
use super::pages::{VIEW_ORIGIN, VIEW_URL};
use super::payloads::Marker;
use super::schema::SAMPLE_HOSTNAME;
use super::stack::{locate_frames, locate_top_frame};
use crate::model::browser::{
    BrowserRun, HandshakeFailure, InjectionKind, ObservedAction, ObservedInjection, ObservedLoad,
    ViewPage,
};
use crate::model::facts::LoadKind;
use crate::model::text::format_code;
use crate::protocol::snapshot::truncate_text;
use crate::secrets::mask_secrets;

/// Of each kind, per run.
const MAX_OBSERVATION_COUNT: usize = 200;
const ACTION_METHODS: [&str; 4] = [
    "tools/call",
    "ui/open-link",
    "ui/message",
    "ui/download-file",
];

/// Makes text from the view fit for a report.
fn clean_text(text: &str) -> String {
    truncate_text(&mask_secrets(text))
}

/// The query and the fragment may hold tool data or credentials.
fn clean_url(url: &str) -> String {
    clean_text(url.split(['?', '#']).next().unwrap_or_default())
}

/// Records the loads and the requests to the host among `events`.
pub fn record_attempts(
    run: &mut BrowserRun,
    page: &ViewPage,
    events: &[ViewEvent],
    has_gesture: bool,
) {
    for event in events {
        match event {
            ViewEvent::Message { message, stack } => {
                record_action(run, page, message, stack, has_gesture)
            }
            ViewEvent::Load { url, stack, .. } if url.ends_with("eval") && !url.contains(':') => {
                if run.blocked_evaluations.len() < MAX_OBSERVATION_COUNT {
                    run.blocked_evaluations.push(locate_top_frame(page, stack));
                }
            }
            ViewEvent::Load {
                directive,
                url,
                is_blocked,
                stack,
            } => {
                if let Some(kind) = get_load_kind(directive, url) {
                    record_load(run, page, kind, url, *is_blocked, stack);
                }
            }
            // A frame's request also has a `Load` event, with only its origin.
            ViewEvent::Navigation { url }
                if !(run.loads.iter())
                    .any(|it| it.kind == LoadKind::Frame && url.starts_with(&it.url)) =>
            {
                record_load(run, page, LoadKind::Navigation, url, false, "");
            }
            _ => {}
        }
    }
}

fn record_action(
    run: &mut BrowserRun,
    page: &ViewPage,
    message: &Value,
    stack: &str,
    has_gesture: bool,
) {
    let Some(method) = message["method"]
        .as_str()
        .filter(|it| ACTION_METHODS.contains(it))
    else {
        return;
    };
    let target = match (
        message["params"]["name"].as_str(),
        message["params"]["url"].as_str(),
    ) {
        (Some(name), _) if method == "tools/call" => clean_text(name),
        (_, url) => clean_url(url.unwrap_or_default()),
    };
    let is_known = (run.actions.iter()).any(|it| it.method == method && it.target == target);
    if !is_known && run.actions.len() < MAX_OBSERVATION_COUNT {
        run.actions.push(ObservedAction {
            location: locate_top_frame(page, stack),
            method: method.to_owned(),
            target,
            has_gesture,
        });
    }
}

fn record_load(
    run: &mut BrowserRun,
    page: &ViewPage,
    kind: LoadKind,
    url: &str,
    is_blocked: bool,
    stack: &str,
) {
    if url.starts_with(VIEW_ORIGIN) || url.contains(SAMPLE_HOSTNAME) {
        return;
    }
    // A report has only the scheme of a `blob:` or `data:` URL, without the colon.
    let url = clean_url(url) + if url.contains(':') { "" } else { ":" };
    if let Some(load) = run
        .loads
        .iter_mut()
        .find(|it| it.kind == kind && it.url == url)
    {
        load.is_blocked |= is_blocked;
    } else if run.loads.len() < MAX_OBSERVATION_COUNT {
        run.loads.push(ObservedLoad {
            location: locate_top_frame(page, stack),
            kind,
            url,
            is_blocked,
        });
    }
}

fn get_load_kind(directive: &str, url: &str) -> Option<LoadKind> {
    Some(match directive.split('-').next()? {
        // A page's own policy may block inline code.
        _ if url == "inline" || url.is_empty() => return None,
        "script" => LoadKind::Script,
        "style" => LoadKind::Style,
        "img" => LoadKind::Image,
        "media" => LoadKind::Media,
        "font" => LoadKind::Font,
        "connect" if url.starts_with("ws") => LoadKind::Socket,
        "connect" => LoadKind::Connect,
        "worker" => LoadKind::Worker,
        "frame" => LoadKind::Frame,
        "object" => LoadKind::Object,
        "base" => LoadKind::Base,
        _ => return None,
    })
}

/// Records the markers that ran among `events`.
pub fn record_injections(
    run: &mut BrowserRun,
    page: &ViewPage,
    events: &[ViewEvent],
    markers: &[Marker],
    needs_gesture: bool,
) {
    let mut seen_calls = HashSet::new();
    for event in events {
        let ViewEvent::Marker {
            marker_id,
            stack,
            element_sink,
            last_sink,
        } = event
        else {
            continue;
        };
        let Some(marker) = markers.get(*marker_id) else {
            continue;
        };
        // Evaluated code runs at once, so the marker's own stack has the sink.
        let is_evaluated = stack.contains("eval at")
            || marker.kind == InjectionKind::Code
                && element_sink.is_none()
                && stack.contains(VIEW_URL);
        let sink_call = element_sink
            .as_ref()
            .or(last_sink.as_ref())
            .filter(|_| !is_evaluated);
        let (kind, sink, stack) = match (sink_call, marker.kind) {
            (Some(call), _) if call.is_markup => (InjectionKind::Html, &*call.name, &call.stack),
            (Some(call), InjectionKind::Code) => (InjectionKind::Code, &*call.name, &call.stack),
            (Some(call), _) => (InjectionKind::Url, &*call.name, &call.stack),
            (None, InjectionKind::Url) if !is_evaluated => (InjectionKind::Url, "location", stack),
            (None, InjectionKind::Html) if !is_evaluated => (InjectionKind::Html, "markup", stack),
            (None, _) => (InjectionKind::Code, "eval", stack),
        };
        if run.injections.len().max(seen_calls.len()) >= MAX_OBSERVATION_COUNT
            || !seen_calls.insert((marker_id, stack))
        {
            continue;
        }
        let (field, stack) = (clean_text(&marker.field), locate_frames(page, stack));
        if !(run.injections.iter())
            .any(|it| it.field == field && it.kind == kind && it.stack == stack)
        {
            run.injections.push(ObservedInjection {
                kind,
                field,
                payload: marker.payload.clone(),
                sink: clean_text(sink),
                stack,
                needs_gesture,
            });
        }
    }
}

/// Explains why the handshake among `events` did not complete.
pub fn diagnose_handshake(page: &ViewPage, events: &[ViewEvent]) -> HandshakeFailure {
    let find_call_stack = |method: &str| {
        events.iter().find_map(|event| match event {
            ViewEvent::Message { message, stack } if message["method"] == method => {
                Some(stack.as_str())
            }
            _ => None,
        })
    };
    let invalid_field_lists = events.iter().filter_map(|event| match event {
        ViewEvent::Initialize { invalid_fields } => Some(invalid_fields),
        _ => None,
    });
    let stack = find_call_stack("ui/initialize").or(find_call_stack("initialize"));
    let cause = match invalid_field_lists.min_by_key(|fields| fields.len()) {
        Some(fields) if fields.is_empty() => {
            "it never sent `ui/notifications/initialized`".to_owned()
        }
        Some(fields) => format!(
            "its `ui/initialize` has no valid {}",
            format_code(&clean_text(&fields.join(", ")))
        ),
        None if stack.is_some() => "it sent no `ui/initialize` in JSON-RPC 2.0".to_owned(),
        None => "it never sent `ui/initialize`".to_owned() + &describe_exception(events),
    };
    HandshakeFailure {
        location: locate_top_frame(page, stack.unwrap_or_default()),
        cause,
        is_protocol_error: stack.is_some(),
    }
}

/// Returns a clause that starts with a comma and names the first uncaught exception, or nothing.
pub fn describe_exception(events: &[ViewEvent]) -> String {
    let first_line = events.iter().find_map(|event| match event {
        ViewEvent::Exception { description } => description.lines().next(),
        _ => None,
    });
    first_line.map_or_default(|line| format!(", and threw {}", format_code(&clean_text(line))))
}

/// Returns a clause that names the first script that was requested and not served.
pub fn describe_missing_script(events: &[ViewEvent]) -> Option<String> {
    let is_bare_import = |event: &ViewEvent| matches!(event, ViewEvent::Exception { description } if description.contains("Failed to resolve module specifier"));
    if events.iter().any(is_bare_import) {
        return Some("it imports a package, so it must be built first".to_owned());
    }
    let url = events.iter().find_map(|event| match event {
        ViewEvent::MissingScript { url } => Some(url),
        _ => None,
    })?;
    Some(match url.strip_prefix(VIEW_ORIGIN) {
        Some(path) => format!(
            "its script {} is not part of the input",
            format_code(&clean_url(path))
        ),
        None => format!(
            "its script {} was not downloaded (`--fetch-scripts` downloads declared scripts from public addresses)",
            format_code(&clean_url(url))
        ),
    })
}
