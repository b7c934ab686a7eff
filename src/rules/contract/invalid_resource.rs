use rustc_hash::FxHashSet;

use crate::fix::edit;
use crate::model::finding::{Finding, Fix, RootCause, Severity};
use crate::model::{App, Json, MIME_TYPE, OPENAI_BINDING, Server};
use crate::policy::format_holes;
use crate::rules::{FindingCollector, RuleContext};
use crate::source::{HOLE, Location};

const UI_SCHEME: &str = "ui://";
const SKYBRIDGE_MIME_TYPE: &str = "text/html+skybridge";

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let server = context.server;
    let chatgpt_variants = collect_chatgpt_variants(server);
    for (index, app) in context.apps() {
        let uri = app.uri.as_deref();
        let scheme_finding = uri.and_then(|uri| check_scheme(uri, &app.location));
        let is_chatgpt_variant = uri.is_some_and(|uri| chatgpt_variants.contains(uri));
        for finding in [
            scheme_finding,
            check_content(app),
            check_name(app).filter(|_| server.wire.is_some()),
            check_item_uri(app, server.wire.is_some()),
            check_mime_type(app, is_chatgpt_variant),
        ]
        .into_iter()
        .flatten()
        {
            findings.report_for_app(index, finding);
        }
    }
    let mut seen: FxHashSet<_> = server
        .apps
        .iter()
        .filter_map(|app| app.uri.as_deref())
        .collect();
    for binding in server.tools.iter().flat_map(|tool| tool.iter_bindings()) {
        if let Some(finding) = check_template_binding(binding) {
            findings.report_for_server(finding);
        }
        let uri = binding.as_str().filter(|uri| seen.insert(uri));
        if let Some(finding) = uri.and_then(|uri| check_scheme(uri, &binding.location)) {
            findings.report_for_server(finding);
        }
    }
}

/// Collects the URIs that tools bind only for ChatGPT while binding a different view for other hosts.
fn collect_chatgpt_variants(server: &Server) -> FxHashSet<&str> {
    let chatgpt_variants = server.tools.iter().filter_map(|tool| {
        let variant_uri = tool.get_meta(&[OPENAI_BINDING])?.as_str()?;
        (tool.iter_bindings().next()?.as_str() != Some(variant_uri)).then_some(variant_uri)
    });
    chatgpt_variants.collect()
}

fn check_scheme(uri: &str, location: &Location) -> Option<Finding> {
    let known_prefix = uri.split_once(HOLE).map(|(known, _)| known);
    let may_be_valid = uri.starts_with(UI_SCHEME)
        || known_prefix.is_some_and(|known_prefix| UI_SCHEME.starts_with(known_prefix));
    (!may_be_valid).then(|| {
        Finding::new(
            Severity::Error,
            location,
            format!(
                "`{}` is not a `ui://` URI, so hosts do not render it as a view.",
                format_holes(uri)
            ),
            "Give the resource a URI such as `ui://server/view.html`, and bind the tool to that.",
        )
        .with_subject(format_holes(uri))
    })
}

fn check_template_binding(binding: &Json) -> Option<Finding> {
    let uri = binding.as_str()?;
    let (variable, _) = uri.split_once('{')?.1.split_once('}')?;
    let finding = Finding::new(
        Severity::Warning,
        &binding.location,
        format!(
            "The tool binds the URI template `{uri}`. Hosts do not expand it, so the server gets the literal text `{{{variable}}}`."
        ),
        "Bind a fixed URI, and pass the value to the view in the tool's result.",
    );
    Some(
        finding
            .with_subject(uri)
            .with_root_cause(RootCause::in_server(uri)),
    )
}

fn check_name(app: &App) -> Option<Finding> {
    let entry = app.entry.as_ref()?;
    entry.get("name").and_then(Json::as_str).is_none().then(|| {
        Finding::new(
            Severity::Error,
            &entry.location,
            "The `resources/list` entry has no `name`, so clients that validate the list reject it.",
            "Give the resource a `name`.",
        )
        .with_subject("name")
    })
}

fn check_item_uri(app: &App, is_wire: bool) -> Option<Finding> {
    let is_exact = |uri: &&str| !uri.contains(HOLE) && !uri.contains('{');
    let (item, uri) = (app.item.as_ref()?, app.uri.as_deref().filter(is_exact)?);
    let (severity, location, message) = match item.get("uri") {
        Some(json) => (
            Severity::Warning,
            &json.location,
            format!(
                "A read of `{uri}` returns an item with the URI `{}`, so hosts that match the URI find no view.",
                json.as_str().filter(|&item_uri| item_uri != uri)?
            ),
        ),
        None if is_wire => (
            Severity::Error,
            &item.location,
            "The `resources/read` item has no `uri`, so clients that validate the result reject it.".to_owned(),
        ),
        None => return None,
    };
    let help = format!("Set the item's `uri` to `{uri}`.");
    Some(Finding::new(severity, location, message, help).with_subject("uri"))
}

fn check_content(app: &App) -> Option<Finding> {
    let reason = app.content_error.as_ref()?.trim_end_matches('.');
    let finding = Finding::new(
        Severity::Error,
        &app.location,
        format!("The resource has no valid HTML content ({reason}), so hosts render nothing."),
        "Return one item in `contents`, with the HTML as `text` or in base64 as `blob`.",
    );
    Some(finding.with_subject("content"))
}

fn check_mime_type(app: &App, is_chatgpt_variant: bool) -> Option<Finding> {
    let [read_type, listed_type] =
        [&app.item, &app.entry].map(|json| json.as_ref()?.get("mimeType"));
    let is_invalid = |json: &&Json| json.is_known() && json.as_str() != Some(MIME_TYPE);
    let mut invalid_types: Vec<&Json> = read_type
        .into_iter()
        .chain(listed_type)
        .filter(is_invalid)
        .collect();
    invalid_types.dedup_by_key(|json| &json.location);
    let help = format!("Set `mimeType` to exactly `{MIME_TYPE}`.");
    let Some(first) = invalid_types.first() else {
        let item = app
            .item
            .as_ref()
            .filter(|item| item.is_absent_at(&["mimeType"]) && app.content_error.is_none())?;
        let message =
            "The `resources/read` item has no `mimeType`, so hosts do not render it as a view.";
        return Some(
            Finding::new(Severity::Error, &item.location, message, help).with_subject("mimeType"),
        );
    };
    let actual_type = first
        .as_str()
        .map_or("not a string".to_owned(), |text| format!("`{text}`"));
    let is_skybridge = first.as_str() == Some(SKYBRIDGE_MIME_TYPE);
    let (severity, consequence) = match read_type.and_then(Json::as_str) {
        _ if is_skybridge && is_chatgpt_variant => return None,
        Some(MIME_TYPE) => (
            Severity::Warning,
            " in `resources/list`, so hosts that rely on the listing miss the view",
        ),
        _ if is_skybridge => (Severity::Warning, ", which only ChatGPT renders as a view"),
        _ => (
            Severity::Error,
            ", so hosts do not render the resource as a view",
        ),
    };
    let edits = invalid_types
        .iter()
        .map(|json| edit::replace_string(json, MIME_TYPE));
    // The standard MIME type exposes a ChatGPT-specific view to hosts in which it may not work.
    let fix =
        Fix::from_edits("Correct the MIME type", edits).map(|fix| fix.with_opt_in(is_skybridge));
    let finding = Finding::new(
        severity,
        &first.location,
        format!("The MIME type is {actual_type}{consequence}."),
        help,
    );
    let finding = (invalid_types[1..].iter()).fold(finding, |finding, json| {
        finding.with_related(&json.location, "also invalid in `resources/list`")
    });
    Some(finding.with_subject("mimeType").with_fix(fix))
}
