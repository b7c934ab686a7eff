//! Converts a snapshot into a server. Live audits share this code, so both give the same findings.

mod apps;
mod conformance;
mod coverage_gaps;
mod locations;
mod probes;
mod results;
mod server_facts;

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::model::browser::RecordedTool;
use crate::model::{Artifact, InputKind, Server, Tool};
use crate::protocol::snapshot::{Snapshot, VERSION, estimate_parsed_size, truncate_text};
use crate::source::{AnalysisError, Location, SourceFile};
use crate::worker::WorkerPool;

const SAVE_AGAIN_HELP: &str = "Save it again with `audit --save`.";

/// Returns `None` if `source` is not a JSON snapshot. An invalid one gives a server with an error.
pub fn load_snapshot(source: &Arc<SourceFile>, workers: &WorkerPool) -> Option<Server> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct VersionHeader {
        snapshot_version: u64,
    }
    let header: VersionHeader = serde_json::from_str(&source.text).ok()?;
    let server = match parse_snapshot(
        source,
        header.snapshot_version,
        workers.limits.max_archive_bytes,
    ) {
        Ok(snapshot) => to_server(&snapshot, workers),
        Err(error) => Server {
            errors: vec![error],
            ..Server::new("", InputKind::Live)
        },
    };
    Some(match server.name.is_empty() {
        true => Server {
            name: source.path.to_string(),
            ..server
        },
        false => server,
    })
}

fn parse_snapshot(
    source: &SourceFile,
    version: u64,
    max_bytes: u64,
) -> Result<Snapshot, AnalysisError> {
    let file_location = Location::file_start(&source.path);
    if version != VERSION {
        return Err(AnalysisError::new(
            file_location,
            format!("unsupported snapshot version {version}; expected version {VERSION}"),
            "Use the release of mcp-app-lint that saved it, or audit the server again.",
        ));
    }
    if estimate_parsed_size(source.text.as_bytes()) > max_bytes {
        return Err(AnalysisError::too_large(file_location, max_bytes));
    }
    let snapshot: Snapshot = serde_json::from_str(&source.text).map_err(|error| {
        AnalysisError::new(
            source.locate(source.get_line_range(error.line() as u32)),
            format!("not a valid snapshot: {error}"),
            SAVE_AGAIN_HELP,
        )
    })?;
    if snapshot.exchanges.is_empty() {
        return Err(AnalysisError::new(
            file_location,
            "the snapshot has no exchanges",
            SAVE_AGAIN_HELP,
        ));
    }
    Ok(snapshot)
}

/// Analyzes the views in `snapshot`. Their text is not retained.
pub fn to_server(snapshot: &Snapshot, workers: &WorkerPool) -> Server {
    let tools: Vec<_> = snapshot.iter_tools().map(create_tool).collect();
    let mut wire = conformance::collect_observations(snapshot, &tools);
    let apps = apps::analyze_apps(snapshot, &mut wire, workers);
    wire.unread_views = coverage_gaps::list_unread_views(snapshot);
    wire.has_views =
        !(apps.is_empty() && wire.unread_views.is_empty() && wire.templates.is_empty());
    let errors = coverage_gaps::collect_errors(snapshot);
    let templates = wire.templates.iter();
    let remarks = templates
        .map(|uri| format!("The template `{uri}` was not checked, since it needs arguments."))
        .collect();

    Server {
        apps,
        tools,
        all_tools_known: conformance::is_list_complete(
            snapshot.filter_exchanges("tools/list"),
            "tools",
        ),
        artifact: Artifact {
            audit_date: snapshot.audit_date.clone(),
            ..Artifact::default()
        },
        facts: server_facts::collect_server_facts(snapshot),
        wire: Some(wire),
        recorded_tools: match workers.retains_pages {
            true => collect_recorded_tools(snapshot),
            false => Vec::new(),
        },
        remarks,
        errors,
        ..Server::new(&snapshot.server, InputKind::Live)
    }
}

/// Whether `snapshot` has a usable response to every request of an audit.
pub fn is_complete(snapshot: &Snapshot) -> bool {
    coverage_gaps::collect_errors(snapshot).is_empty()
}

fn collect_recorded_tools(snapshot: &Snapshot) -> Vec<RecordedTool> {
    let mut first_successful_calls = HashMap::new();
    for call in snapshot.filter_exchanges("tools/call") {
        if results::get_failure_reason(call).is_none() {
            (first_successful_calls.entry(call.name.as_deref())).or_insert(call);
        }
    }
    let create_recorded_tool = |definition: &Value| RecordedTool {
        definition: definition.clone(),
        result: (first_successful_calls.get(&definition["name"].as_str()))
            .and_then(|call| call.result.clone().filter(Value::is_object)),
    };
    snapshot.iter_tools().map(create_recorded_tool).collect()
}

fn create_tool(definition: &Value) -> Tool {
    let name = definition["name"].as_str();
    let path = format!("tools/list#{}", truncate_text(name.unwrap_or_default()));
    Tool {
        name: name.map(str::to_owned),
        definition: locations::to_located_json(&path, definition),
        details: server_facts::extract_schemas(&path, definition),
    }
}
