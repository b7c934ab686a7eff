//! Extracts and analyzes the views in a snapshot.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use serde_json::Value;

use super::locations::{locate_key, locate_response, to_located_item, to_located_json};
use super::server_facts::find_redacted_credential;
use crate::discovery::{AppCandidate, resource_item};
use crate::model::facts::ViewFacts;
use crate::model::wire::{CachePolicy, WireObservations};
use crate::model::{App, Metadata};
use crate::protocol::snapshot::{Exchange, Snapshot, describe_error, truncate_text};
use crate::protocol::view_references;
use crate::source::{AnalysisError, Location};
use crate::view::View;
use crate::worker::{WorkerPool, schedule};

/// A response that should contain a view, and the item that contains it.
struct ServedView<'a> {
    exchange: &'a Exchange,
    item: Option<&'a Value>,
    /// The matching `resources/list` entry.
    entry: Option<&'a Value>,
    uri: &'a str,
}

/// Analyzes the views, and records their cache policies in `wire`.
pub fn analyze_apps(
    snapshot: &Snapshot,
    wire: &mut WireObservations,
    workers: &WorkerPool,
) -> Vec<App> {
    let served_views = collect_served_views(snapshot);
    let late_bindings = collect_late_bindings(snapshot);
    let deadline = Instant::now() + workers.limits.audit_timeout;
    let apps = schedule::map_largest_first(&served_views, ServedView::get_content_size, |served| {
        let mut candidate = served.to_candidate();
        candidate.app.uri = Some(served.uri.to_owned());
        candidate.app.late_binding = late_bindings.get(served.uri).cloned();
        if candidate.view.is_some() && Instant::now() >= deadline {
            return skip_analysis(candidate.app);
        }
        analyze_view(candidate, workers)
    });
    let cache_policies = served_views
        .iter()
        .enumerate()
        .filter_map(|(app_index, served)| served.get_cache_policy(app_index));
    wire.cache_policies = cache_policies.collect();
    apps
}

fn collect_served_views(snapshot: &Snapshot) -> Vec<ServedView<'_>> {
    let mut entries: HashMap<_, _> = (snapshot.iter_resources())
        .filter_map(|entry| Some((entry["uri"].as_str()?, entry)))
        .collect();
    let mut served_views = Vec::new();
    let mut add_view = |exchange, item, uri| {
        // Only a URI's first item gets the entry: a copy per item would let a server exhaust memory.
        let entry = entries.remove(uri);
        served_views.push(ServedView {
            exchange,
            item,
            entry,
            uri,
        });
    };
    for read in snapshot.filter_exchanges("resources/read") {
        let mut items = (read.get_array("contents").iter()).filter(|_| !read.altered_by_redaction);
        let first = items.next();
        let uri = read.get_read_uri();
        add_view(read, first, uri.unwrap_or_default());
        // Hosts differ in which item they use, so every HTML item is linted.
        for item in items.filter(|item| may_be_html(item)) {
            add_view(read, Some(item), uri.unwrap_or_default());
        }
    }
    for call in snapshot
        .filter_exchanges("tools/call")
        .filter(|call| !call.altered_by_redaction)
    {
        for item in view_references::iter_embedded_views(call) {
            add_view(call, Some(item), item["uri"].as_str().unwrap_or_default());
        }
    }
    served_views
}

fn may_be_html(item: &Value) -> bool {
    (item["mimeType"].as_str()).is_none_or(|name| name.to_ascii_lowercase().contains("html"))
}

/// Locates the views that a tool result references or embeds and that no tool definition binds.
fn collect_late_bindings(snapshot: &Snapshot) -> HashMap<&str, Location> {
    let bound_uris: HashSet<_> = snapshot
        .iter_tools()
        .flat_map(view_references::iter_bound_uris)
        .collect();
    let mut late_bindings = HashMap::new();
    for call in snapshot.filter_exchanges("tools/call") {
        let result = to_located_json(
            &call.format_label(),
            call.result.as_ref().unwrap_or_default(),
        );
        let referenced = view_references::iter_referenced_uris(call).map(|uri| (uri, "_meta"));
        let embedded = view_references::iter_embedded_views(call);
        let embedded = embedded.map(|item| (item["uri"].as_str().unwrap_or_default(), "content"));
        for (uri, key) in referenced
            .chain(embedded)
            .filter(|(uri, _)| !bound_uris.contains(uri))
        {
            late_bindings
                .entry(uri)
                .or_insert_with(|| locate_key(&result, key));
        }
    }
    late_bindings
}

impl ServedView<'_> {
    fn get_content_size(&self) -> u64 {
        let content = self
            .item
            .and_then(|item| item["text"].as_str().or(item["blob"].as_str()));
        content.map_or(0, |text| text.len() as u64)
    }

    fn to_candidate(&self) -> AppCandidate {
        let entry = (self.entry).map(|entry| {
            to_located_json(
                &format!("resources/list#{}", truncate_text(self.uri)),
                entry,
            )
        });
        let exchange = self.exchange;
        if let Some(item) = self.item {
            return resource_item::create_candidate(
                to_located_item(&exchange.format_label(), item),
                entry,
                None,
            );
        }
        let has_result =
            exchange.result.is_some() && !exchange.needs_input() && !exchange.altered_by_redaction;
        let app = App {
            path: self.uri.to_owned(),
            metadata: match resource_item::resolve_metadata(None, entry.as_ref()) {
                Metadata::Absent => Metadata::Unknown,
                listed => listed,
            },
            entry,
            read_error: exchange.error.as_ref().map(describe_error),
            content_error: has_result.then(|| "its `contents` has no items".to_owned()),
            ..App::new(locate_response(exchange))
        };
        AppCandidate::new(app, None)
    }

    fn get_cache_policy(&self, app_index: usize) -> Option<CachePolicy> {
        let exchange = self.exchange;
        let scope = exchange.get("cacheScope").as_str()?;
        let result = to_located_json(
            &exchange.format_label(),
            &serde_json::json!({"cacheScope": scope}),
        );
        Some(CachePolicy {
            app_index,
            scope: result.get("cacheScope")?.clone(),
            ttl_ms: exchange.get("ttlMs").as_u64(),
            differs_by_caller: exchange.differs_by_caller,
        })
    }
}

fn skip_analysis(app: App) -> App {
    let error = AnalysisError::new(
        Location::file_start(&app.path),
        "the view was not analyzed, because the server's other views exceeded the time limit",
        "If you trust the server, raise `--limit audit-time`.",
    );
    let facts = ViewFacts {
        errors: vec![error],
        ..ViewFacts::default()
    };
    App {
        facts: Some(facts),
        ..app
    }
}

fn analyze_view(candidate: AppCandidate, workers: &WorkerPool) -> App {
    let Some(View::Html { text, .. }) = &candidate.view else {
        return candidate.app;
    };
    let credential = find_redacted_credential(text);
    let mut app = candidate.analyze_view(workers);
    if let Some(facts) = &mut app.facts {
        facts.secrets.extend(credential);
    }
    app
}
