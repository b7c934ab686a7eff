//! Reads JSON that was saved from a server: a snapshot, or the result of a read or a tool call.

use std::sync::Arc;

use super::result::DiscoveryResult;
use super::{InputRequest, comparison_data, resource_item};
use crate::model::{InputKind, Json};
use crate::source::{AnalysisError, Location, SourceFile, digest};
use crate::worker::WorkerPool;

pub fn load_saved_json(
    source: &Arc<SourceFile>,
    request: &InputRequest,
    workers: &WorkerPool,
) -> DiscoveryResult {
    let mut discovery = discover_apps(source, workers);
    if request.is_comparison
        && discovery.server.wire.is_some()
        && let Ok(snapshot) = serde_json::from_str(&source.text)
    {
        comparison_data::collect_from_snapshot(&mut discovery.server, &snapshot);
    }
    // A checkout may convert the line endings, which changes no JSON value.
    let sha256 = digest::hash_text(&source.text.replace("\r\n", "\n"));
    discovery.server.artifact.sha256 = Some(sha256);
    discovery
}

fn discover_apps(source: &Arc<SourceFile>, workers: &WorkerPool) -> DiscoveryResult {
    if let Some(server) = super::snapshot::load_snapshot(source, workers) {
        return server.into();
    }
    let to_failure = |error| DiscoveryResult::from_error(&source.path, InputKind::Saved, error);
    let json = match Json::parse(source) {
        Ok(json) => json,
        Err(error) => return to_failure(error),
    };
    if let Some(version) = json.get("snapshotVersion") {
        return to_failure(AnalysisError::new(
            version.location.clone(),
            "`snapshotVersion` is not a single integer",
            "Save the snapshot again with `audit --save`.",
        ));
    }
    let result = unwrap_result(&json);
    let mut discovery = DiscoveryResult::new(&source.path, InputKind::Saved);
    for item in get_read_items(result).iter().filter(|item| is_view(item)) {
        discovery.candidates.push(resource_item::create_candidate(
            item.clone(),
            None,
            Some(source),
        ));
    }
    for (block, item) in iter_embedded_items(result).filter(|(_, item)| is_view(item)) {
        let mut candidate = resource_item::create_candidate(item.clone(), None, Some(source));
        candidate.app.late_binding = Some(block.location.clone());
        discovery.candidates.push(candidate);
    }
    if discovery.candidates.is_empty() {
        return to_failure(AnalysisError::new(
            Location::file_start(&source.path),
            "nothing to lint: the JSON is neither a snapshot nor a result that contains a `ui://` resource or HTML",
            "Pass a saved `resources/read` result. For metadata alone, use `check VIEW --meta FILE`.",
        ));
    }
    discovery
}

/// Returns the `result` of a JSON-RPC response, or else `json` itself.
pub(super) fn unwrap_result(json: &Json) -> &Json {
    json.get("result").unwrap_or(json)
}

/// Returns the `contents` of a read result, or `result` itself if it is a single item.
fn get_read_items(result: &Json) -> &[Json] {
    match result.get("contents") {
        Some(contents) => contents.items(),
        None if result.get("text").or(result.get("blob")).is_some() => std::slice::from_ref(result),
        None => &[],
    }
}

/// Iterates over the `(content block, resource)` pairs in a tool result.
pub(super) fn iter_embedded_items(result: &Json) -> impl Iterator<Item = (&Json, &Json)> {
    let blocks = result.get("content").map_or(&[][..], Json::items);
    (blocks.iter()).filter_map(|block| Some((block, block.get("resource")?)))
}

pub(super) fn is_view(item: &Json) -> bool {
    let has_prefix = |key, prefix: &str| {
        let text = item.get(key).and_then(Json::as_str).unwrap_or_default();
        (text.get(..prefix.len())).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    };
    has_prefix("uri", "ui://")
        || has_prefix("uriTemplate", "ui://")
        || has_prefix("mimeType", "text/html")
}
