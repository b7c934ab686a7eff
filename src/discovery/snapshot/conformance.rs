//! Derives a server's protocol conformance from its snapshot.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::locations::{locate_key, locate_response, to_located_json};
use super::{probes, results};
use crate::model::Tool;
use crate::model::wire::{
    Envelope, FallbackBehavior, HandshakeResult, ListError, MODERN_VERSION, Notification,
    ToolFallback, Transport, WireObservations,
};
use crate::protocol::snapshot::{Exchange, Snapshot, describe_error, iter_strings, truncate_text};
use crate::protocol::view_references;
use crate::secrets::REDACTED;
use crate::source::SourceFile;

/// `tools` must be the tools of `snapshot`, in the same order.
pub fn collect_observations(snapshot: &Snapshot, tools: &[Tool]) -> WireObservations {
    let handshake = extract_handshake(snapshot);
    let stateless = handshake
        .as_ref()
        .is_some_and(|handshake| handshake.stateless);
    let is_url = snapshot.server.starts_with("https://") || snapshot.server.starts_with("http://");
    let session_exchange = snapshot.exchanges.iter().find(|exchange| exchange.session);
    let templates = (snapshot.filter_exchanges("resources/templates/list"))
        .flat_map(|page| page.get_array("resourceTemplates"))
        .filter(|template| view_references::is_view(template));
    let transport = snapshot.transport.unwrap_or(Transport::Http);
    let mut envelopes = if stateless {
        check_envelopes(snapshot)
    } else {
        Vec::new()
    };
    envelopes.extend(
        snapshot
            .wrong_id_methods
            .iter()
            .map(|method| create_wrong_id_envelope(method)),
    );
    WireObservations {
        transport: snapshot.transport,
        url: (is_url && !snapshot.server.contains(REDACTED)).then(|| snapshot.server.clone()),
        handshake,
        session: session_exchange.map(|exchange| {
            locate_key(
                &to_located_json(&exchange.format_label(), &json!({"Mcp-Session-Id": "…"})),
                "Mcp-Session-Id",
            )
        }),
        stray_output: (snapshot.stray_output.as_ref())
            .map(|line| SourceFile::new("stdout", line.clone()).locate(0..line.len())),
        envelopes,
        notification: extract_notification(snapshot),
        resources_list: count_listed_resources(snapshot),
        templates: templates
            .filter_map(|template| template["uriTemplate"].as_str())
            .map(truncate_text)
            .collect(),
        calls: results::collect_call_results(snapshot),
        fallbacks: collect_fallbacks(snapshot, tools),
        probes: probes::evaluate_probes(&snapshot.probes, transport, stateless),
        ..WireObservations::default()
    }
}

pub fn extract_handshake(snapshot: &Snapshot) -> Option<HandshakeResult> {
    let find_successful = |method| {
        snapshot
            .filter_exchanges(method)
            .find(|exchange| exchange.result.is_some())
    };
    let (discovered, initialized) = (
        find_successful("server/discover"),
        find_successful("initialize"),
    );
    let exchange = initialized.or(discovered)?;
    let negotiated_version = initialized.map(|exchange| {
        exchange
            .get("protocolVersion")
            .as_str()
            .unwrap_or("no version")
    });
    let offered_versions = discovered
        .into_iter()
        .flat_map(|exchange| iter_strings(exchange.get("supportedVersions")));
    let mut supported_versions: Vec<_> = offered_versions
        .chain(negotiated_version)
        .map(truncate_text)
        .collect();
    supported_versions.sort();
    supported_versions.dedup();
    let info = match initialized {
        Some(exchange) => exchange.get("serverInfo"),
        None => &exchange.get("_meta")["io.modelcontextprotocol/serverInfo"],
    };
    let server_info = info["name"].as_str().map(|name| {
        truncate_text(format!("{name} {}", info["version"].as_str().unwrap_or_default()).trim())
    });
    let result = to_located_json(&exchange.method, exchange.result.as_ref()?);
    Some(HandshakeResult {
        location: locate_key(
            &result,
            if negotiated_version.is_some() {
                "protocolVersion"
            } else {
                "supportedVersions"
            },
        ),
        stateless: negotiated_version.is_none(),
        version: truncate_text(negotiated_version.unwrap_or(MODERN_VERSION)),
        supported_versions,
        server_info,
        capabilities: result.get("capabilities").cloned(),
    })
}

fn check_envelopes(snapshot: &Snapshot) -> Vec<Envelope> {
    const METHODS: [&str; 6] = [
        "server/discover",
        "tools/list",
        "resources/list",
        "resources/templates/list",
        "resources/read",
        "tools/call",
    ];
    let check_envelope = |method| {
        let successful_exchanges = || {
            snapshot
                .filter_exchanges(method)
                .filter(|exchange| exchange.result.is_some())
        };
        let invalid_exchange =
            successful_exchanges().find(|exchange| !list_invalid_fields(exchange).is_empty());
        let exchange = invalid_exchange.or(successful_exchanges().next())?;
        Some(Envelope {
            location: locate_response(exchange),
            method: method.to_owned(),
            invalid_fields: list_invalid_fields(exchange),
        })
    };
    METHODS.into_iter().filter_map(check_envelope).collect()
}

fn create_wrong_id_envelope(method: &str) -> Envelope {
    let method = truncate_text(method);
    Envelope {
        location: locate_key(&to_located_json(&method, &json!({"id": "…"})), "id"),
        method,
        invalid_fields: vec!["id"],
    }
}

fn list_invalid_fields(exchange: &Exchange) -> Vec<&'static str> {
    if exchange.needs_input() {
        return Vec::new();
    }
    let is_uncacheable = exchange.method == "tools/call";
    let scope = exchange.get("cacheScope").as_str();
    let ttl = exchange.get("ttlMs").as_f64();
    let fields = [
        ("resultType", exchange.get("resultType") == "complete"),
        (
            "ttlMs",
            is_uncacheable || ttl.is_some_and(|ttl| ttl >= 0.0 && ttl.fract() == 0.0),
        ),
        (
            "cacheScope",
            is_uncacheable || matches!(scope, Some("public" | "private")),
        ),
    ];
    fields
        .into_iter()
        .filter(|(_, valid)| !valid)
        .map(|(field, _)| field)
        .collect()
}

fn extract_notification(snapshot: &Snapshot) -> Option<Notification> {
    let exchange =
        (snapshot.exchanges.iter()).find(|it| it.method.starts_with("notifications/"))?;
    Some(Notification {
        method: truncate_text(&exchange.method),
        response: exchange.has_response().then(|| locate_response(exchange)),
    })
}

fn count_listed_resources(snapshot: &Snapshot) -> Option<Result<usize, ListError>> {
    let pages = || snapshot.filter_exchanges("resources/list");
    if let Some(list_error) = pages().find_map(|page| get_list_error(page, "resources")) {
        return Some(Err(list_error));
    }
    is_list_complete(pages(), "resources").then(|| Ok(snapshot.iter_resources().count()))
}

fn collect_fallbacks(
    snapshot: &Snapshot,
    tools: &[Tool],
) -> Option<Result<Vec<ToolFallback>, ListError>> {
    let pages = || snapshot.exchanges.iter().filter(|page| page.without_apps);
    let view_tools = (snapshot.iter_tools().zip(tools)).filter(|(listed, _)| {
        view_references::has_view(listed) && view_references::model_can_call(listed)
    });
    let view_tools: Vec<_> = view_tools.map(|(_, tool)| tool).collect();
    if let Some(list_error) = pages().find_map(|page| get_list_error(page, "tools")) {
        return Some(Err(list_error));
    }
    let has_no_view_tools =
        view_tools.is_empty() && is_list_complete(snapshot.filter_exchanges("tools/list"), "tools");
    if !has_no_view_tools && !is_list_complete(pages(), "tools") {
        return None;
    }
    let tools_without_apps: HashMap<_, &Value> = (pages().flat_map(|page| page.get_array("tools")))
        .map(|tool| (tool["name"].as_str(), tool))
        .collect();
    let create_fallback = |tool: &Tool| ToolFallback {
        location: locate_key(&tool.definition, "name"),
        tool: truncate_text(tool.name.as_deref().unwrap_or_default()),
        without_apps: match tools_without_apps.get(&tool.name.as_deref()) {
            None => FallbackBehavior::Unlisted,
            Some(listed) if view_references::has_view(listed) => FallbackBehavior::KeepsBinding,
            Some(_) => FallbackBehavior::PlainTool,
        },
    };
    Some(Ok(view_tools.into_iter().map(create_fallback).collect()))
}

/// Returns the error if `page` is an error response or its result has no array at `key`.
pub fn get_list_error(page: &Exchange, key: &str) -> Option<ListError> {
    let reason = match (&page.error, &page.result) {
        (Some(error), _) => describe_error(error),
        (_, Some(result)) if !result[key].is_array() => format!("the result has no `{key}` list"),
        _ => return None,
    };
    Some(ListError {
        location: locate_response(page).into(),
        reason,
    })
}

/// Whether `pages` ends with a valid last page: an array at `key` and no `nextCursor`.
pub fn is_list_complete<'a>(pages: impl Iterator<Item = &'a Exchange>, key: &str) -> bool {
    (pages.last()).is_some_and(|page| page.get(key).is_array() && page.get("nextCursor").is_null())
}
