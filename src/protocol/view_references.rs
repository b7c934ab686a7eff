//! Finds references to views in tools, resource lists and tool results.

use std::collections::HashSet;

use serde_json::Value;

use super::snapshot::{Exchange, Snapshot, iter_strings};

/// Iterates over the URIs that a tool or result binds, including under keys that hosts ignore.
pub fn iter_bound_uris(owner: &Value) -> impl Iterator<Item = &str> {
    let meta_objects = [
        &owner["_meta"],
        &owner["meta"],
        &owner["annotations"]["_meta"],
    ];
    let keys = meta_objects.into_iter().flat_map(|meta| {
        [
            &meta["ui"]["resourceUri"],
            &meta["ui/resourceUri"],
            &meta["openai/outputTemplate"],
        ]
    });
    keys.filter_map(Value::as_str)
}

pub fn has_view(tool: &Value) -> bool {
    iter_bound_uris(tool).next().is_some()
}

pub fn model_can_call(tool: &Value) -> bool {
    let meta = &tool["_meta"];
    match &meta["ui"]["visibility"] {
        Value::Null => meta["openai/visibility"] != "private",
        visibility => iter_strings(visibility).any(|audience| audience == "model"),
    }
}

/// Whether `resource` (a list entry, a link or a read item) is a view.
pub fn is_view(resource: &Value) -> bool {
    let get_lowercase = |key| {
        resource[key]
            .as_str()
            .unwrap_or_default()
            .to_ascii_lowercase()
    };
    let mime_type = get_lowercase("mimeType");
    get_lowercase("uri").starts_with("ui://")
        || get_lowercase("uriTemplate").starts_with("ui://")
        || mime_type.contains("mcp-app")
        || mime_type.contains("skybridge")
}

/// Iterates over the views that the result of `call` embeds.
pub fn iter_embedded_views(call: &Exchange) -> impl Iterator<Item = &Value> {
    let resources = call
        .get_array("content")
        .iter()
        .map(|block| &block["resource"]);
    resources.filter(|resource| is_view(resource))
}

/// Iterates over the URIs that the result of `call` binds or links to.
pub fn iter_referenced_uris(call: &Exchange) -> impl Iterator<Item = &str> {
    let links = call
        .get_array("content")
        .iter()
        .filter(|block| is_view(block));
    let bound = call.result.iter().flat_map(iter_bound_uris);
    bound.chain(links.filter_map(|link| link["uri"].as_str()))
}

/// Lists the distinct URIs of referenced views that were neither read nor embedded.
pub fn list_unread_uris(snapshot: &Snapshot) -> Vec<String> {
    let calls = || snapshot.filter_exchanges("tools/call");
    let listed = snapshot.iter_resources().filter(|entry| is_view(entry));
    let embedded = calls()
        .flat_map(iter_embedded_views)
        .filter_map(|item| item["uri"].as_str());
    let embedded: HashSet<_> = embedded.collect();
    let referenced = (snapshot.iter_tools().flat_map(iter_bound_uris))
        .chain(listed.filter_map(|entry| entry["uri"].as_str()))
        .chain(
            calls()
                .flat_map(iter_referenced_uris)
                .filter(|uri| !embedded.contains(uri)),
        );
    let reads = snapshot.filter_exchanges("resources/read");
    let mut seen: HashSet<_> = reads.filter_map(Exchange::get_read_uri).collect();
    referenced
        .filter(|uri| seen.insert(uri))
        .map(str::to_owned)
        .collect()
}
