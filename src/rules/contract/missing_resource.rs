use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::finding::{Finding, Severity};
use crate::model::{App, InputKind, Json, Server};
use crate::rules::{FindingCollector, RuleContext};
use crate::source::HOLE;

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let server = context.server;
    let bindings: Vec<&Json> = server
        .tools
        .iter()
        .flat_map(|tool| tool.iter_bindings())
        .collect();
    // Reversed, so that the map keeps the first binding of each URI.
    let bindings_by_uri: FxHashMap<&str, &Json> = bindings
        .iter()
        .rev()
        .filter_map(|&binding| Some((binding.as_str()?, binding)))
        .collect();
    for (index, app) in context.apps() {
        if let (Some(uri), Some(reason)) = (&app.uri, &app.read_error) {
            let binding = bindings_by_uri.get(uri.as_str());
            let finding = Finding::new(
                Severity::Error,
                binding.map_or(&app.location, |binding| &binding.location),
                format!(
                    "`{uri}` cannot be read ({}), so hosts render no view.",
                    reason.trim_end_matches('.')
                ),
                "Register a resource under exactly this URI, or correct the URI.",
            );
            let finding = match binding {
                Some(_) => finding.with_related(&app.location, "the server's response"),
                None => finding,
            };
            findings.report_for_app(index, finding.with_subject(uri));
        }
    }
    let all_bindings_known = bindings.iter().all(|binding| binding.as_str().is_some());
    if let Some(registered_uris) = collect_registered_uris(server).filter(|_| all_bindings_known)
        && let Some(unbound_app) = server
            .apps
            .iter()
            .find(|app| is_unbound(app, &bindings_by_uri))
    {
        for binding in bindings {
            if let Some(uri) = binding
                .as_str()
                .filter(|uri| !registered_uris.contains(uri))
            {
                findings.report_for_server(create_unregistered_finding(uri, binding, unbound_app));
            }
        }
    }
}

/// Returns the view URIs registered in a server's source code, or `None` if any is not fully known.
fn collect_registered_uris(server: &Server) -> Option<FxHashSet<&str>> {
    let is_exact = |uri: &&str| !uri.contains(HOLE) && !uri.contains('{');
    let uris = server
        .apps
        .iter()
        .map(|app| app.uri.as_deref().filter(is_exact));
    matches!(server.input_kind, InputKind::Project | InputKind::Archive).then(|| uris.collect())?
}

/// Whether no tool binds `app`. A registration may go unrecognized, so an unmatched binding is
/// reported only if there is also an unbound view, which suggests that the two were meant to match.
fn is_unbound(app: &App, bindings_by_uri: &FxHashMap<&str, &Json>) -> bool {
    app.late_binding.is_none()
        && app
            .uri
            .as_deref()
            .is_some_and(|uri| !bindings_by_uri.contains_key(uri))
}

fn create_unregistered_finding(uri: &str, binding: &Json, unbound_app: &App) -> Finding {
    let unbound_uri = unbound_app.uri.as_deref().unwrap_or_default();
    Finding::new(
        Severity::Error,
        &binding.location,
        format!("No resource is registered as `{uri}`, so hosts render no view."),
        format!("Register it, or bind `{unbound_uri}`, which no tool references."),
    )
    .with_related(
        &unbound_app.location,
        format!("`{unbound_uri}` is registered here"),
    )
    .with_subject(uri)
}
