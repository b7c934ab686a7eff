//! Describes the observed behavior of a server and its apps, for each review section.

use super::access_diagram::{AccessCategory, AccessDiagram};
use super::{ObservationGroup, ReviewField, bridge, identity};
use crate::engine::coverage::REQUIRES_AUDIT_MESSAGE;
use crate::model::text::{format_code, format_count, format_list};
use crate::model::wire::{CheckOutcome, WireObservations};
use crate::model::{App, Json, JsonValue, Server, Tool};
use crate::policy::{DeclaredPolicy, format_holes};
use crate::rules::documentation::Section;

const NOT_CHECKED: &str = "not checked";

/// `diagrams` is parallel to `server.apps`.
pub fn collect_observations(
    section: Section,
    server: &Server,
    diagrams: &[AccessDiagram],
) -> Vec<ObservationGroup> {
    let create_server_group = |fields| {
        vec![ObservationGroup {
            subject: None,
            fields,
        }]
    };
    let create_unchecked_fields = |reason| vec![ReviewField::not_checked(reason)];
    let create_app_groups =
        |describe_app: &dyn Fn(usize, &App) -> Vec<ReviewField>| match server.apps[..] {
            [] => create_server_group(create_unchecked_fields("no view was found")),
            _ => (server.apps.iter().enumerate())
                .map(|(app_index, app)| ObservationGroup {
                    subject: Some(format_code(&app.get_display_name())),
                    fields: describe_app(app_index, app),
                })
                .collect(),
        };
    let protocol_fields = server
        .wire
        .as_ref()
        .map(|wire| describe_protocol(section, wire));
    match section {
        Section::CoreWire | Section::Discovery | Section::Result | Section::Fallback => {
            create_server_group(
                protocol_fields.unwrap_or_else(|| create_unchecked_fields(REQUIRES_AUDIT_MESSAGE)),
            )
        }
        Section::Tool => create_server_group(describe_tools(server)),
        Section::Resource => {
            let mut groups =
                create_app_groups(&|app_index, app| describe_resource(app_index, app, server));
            groups.extend(
                protocol_fields
                    .filter(|fields| !fields.is_empty())
                    .into_iter()
                    .flat_map(create_server_group),
            );
            groups
        }
        Section::Bridge => create_app_groups(&|_, app| {
            app.facts.as_ref().map_or_else(
                || create_unchecked_fields("the view was not read"),
                bridge::describe_bridge,
            )
        }),
        Section::Security => {
            create_app_groups(&|app_index, app| describe_security(app, &diagrams[app_index]))
        }
        Section::Verification => Vec::new(),
    }
}

fn describe_protocol(section: Section, wire: &WireObservations) -> Vec<ReviewField> {
    let handshake = wire.handshake.as_ref();
    let properties = match section {
        Section::CoreWire => vec![
            (
                "Transport",
                wire.transport.map(|transport| transport.to_string()),
            ),
            (
                "Protocol version",
                handshake.map(|handshake| format_code(&handshake.version)),
            ),
            (
                "Versions offered",
                handshake.map(|handshake| {
                    format_list(
                        handshake
                            .supported_versions
                            .iter()
                            .map(|version| format_code(version)),
                    )
                }),
            ),
        ],
        Section::Discovery => {
            let capabilities = handshake.and_then(|handshake| handshake.capabilities.as_ref());
            vec![
                (
                    "Server name",
                    handshake.map(|handshake| {
                        format_list(handshake.server_info.as_deref().map(format_code))
                    }),
                ),
                (
                    "Capabilities",
                    capabilities.map(|capabilities| {
                        format_list(
                            capabilities
                                .members()
                                .iter()
                                .map(|member| format_code(&member.key)),
                        )
                    }),
                ),
            ]
        }
        _ => Vec::new(),
    };
    let properties = properties
        .into_iter()
        .map(|(label, value)| ReviewField::new(label, value.as_deref().unwrap_or(NOT_CHECKED)));
    let checks = wire
        .run_checks()
        .into_iter()
        .filter(|check| check.section == section.title());
    let checks = checks.map(|check| {
        let outcome = match check.outcome {
            CheckOutcome::Passed => "yes",
            CheckOutcome::Failed => "no",
            CheckOutcome::NotChecked => NOT_CHECKED,
        };
        ReviewField::new(&check.name, format!("{outcome} ({})", check.detail))
    });
    properties.chain(checks).collect()
}

fn describe_tools(server: &Server) -> Vec<ReviewField> {
    let has_ui_metadata =
        |tool: &&Tool| tool.iter_bindings().next().is_some() || tool.get_meta(&["ui"]).is_some();
    let (ui_tools, other_tools): (Vec<_>, Vec<_>) = server.tools.iter().partition(has_ui_metadata);
    let format_tool_name =
        |tool: &Tool| format_code(tool.name.as_deref().unwrap_or(bridge::UNKNOWN_TOOL_NAME));
    let mut fields: Vec<_> = ui_tools
        .into_iter()
        .map(|tool| ReviewField::new(&format_tool_name(tool), describe_tool(tool)))
        .collect();
    if !other_tools.is_empty() {
        fields.push(ReviewField::new(
            "Tools with no view",
            format_list(other_tools.into_iter().map(format_tool_name)),
        ));
    }
    match (server.tools.is_empty(), server.all_tools_known) {
        (true, true) => fields.push(ReviewField::new("Tools", "none")),
        (true, false) => fields.push(ReviewField::not_checked("no tool definition was found")),
        (false, false) => fields.push(ReviewField::not_checked(
            "whether the server has more tools",
        )),
        (false, true) => {}
    }
    fields
}

fn describe_tool(tool: &Tool) -> String {
    let view = tool
        .iter_bindings()
        .next()
        .map_or("has no view".to_owned(), |uri| {
            format!("renders {}", format_json_value(uri))
        });
    let callers = match (tool.is_visible_to("model"), tool.is_visible_to("app")) {
        (Some(true), Some(true)) => "the model and views may call it",
        (Some(true), Some(false)) => "only the model may call it",
        (Some(false), Some(true)) => "only views may call it",
        (Some(false), Some(false)) => "neither the model nor views may call it",
        _ => "its visibility is computed at run time",
    };
    let effect = match tool.is_read_only() {
        _ if tool.get_destructive_hint().is_some() => "marked destructive",
        Some(true) => "marked read-only",
        Some(false) => "not marked read-only",
        None => "its annotations are computed at run time",
    };
    format!("{view}; {callers}; {effect}")
}

fn describe_resource(app_index: usize, app: &App, server: &Server) -> Vec<ReviewField> {
    let mut fields = Vec::new();
    match app.read_error.as_ref().or(app.content_error.as_ref()) {
        Some(reason) => fields.push(ReviewField::new("No view", reason)),
        None if app.uri.as_ref().is_some_and(|uri| *uri != app.path) => {
            fields.push(ReviewField::new("File", format_code(&app.path)))
        }
        None => {}
    }
    fields.extend(identity::describe_view_content(app));
    let mime_type = app
        .item
        .iter()
        .chain(&app.entry)
        .find_map(|json| json.get("mimeType"));
    fields.push(ReviewField::new(
        "MIME type",
        mime_type.map_or("not found in the input".to_owned(), format_json_value),
    ));
    let domain = DeclaredPolicy::from_metadata(&app.metadata).domain;
    fields.extend(domain.map(|domain| {
        ReviewField::new("Dedicated origin (`ui.domain`)", format_json_value(domain))
    }));
    if let Some(wire) = &server.wire {
        fields.push(ReviewField::new(
            "In `resources/list`",
            if app.entry.is_some() { "yes" } else { "no" },
        ));
        if let Some(cache_policy) = wire
            .cache_policies
            .iter()
            .find(|cache_policy| cache_policy.app_index == app_index)
        {
            let ttl_text = cache_policy
                .ttl_ms
                .map_or_else(String::new, |ms| format!(", for {ms} ms"));
            fields.push(ReviewField::new(
                "Cache scope",
                format_json_value(&cache_policy.scope) + &ttl_text,
            ));
        }
    }
    fields
}

fn describe_security(app: &App, diagram: &AccessDiagram) -> Vec<ReviewField> {
    let mut fields: Vec<_> = diagram
        .categories
        .iter()
        .map(AccessCategory::to_review_field)
        .collect();
    if let Some(facts) = &app.facts {
        let mut descriptions = match facts.flows.len() + app.server_flows.len() {
            0 if !facts.unverified_flows.is_empty() => Vec::new(),
            0 if facts.has_unanalyzed_code() => vec!["none in the analyzed code".to_owned()],
            0 => vec!["none found".to_owned()],
            flow_count => vec![format!("at {}", format_count(flow_count, "location"))],
        };
        if !facts.unverified_flows.is_empty() {
            let flows = format_count(facts.unverified_flows.len(), "flow");
            descriptions.push(format!("{NOT_CHECKED}: {flows} that could not be verified"));
        }
        fields.push(ReviewField::from_values(
            "Unescaped tool data",
            descriptions,
        ));
    }
    if !diagram.caveats.is_empty() {
        fields.push(ReviewField::new("Note", diagram.caveats.join(" ")));
    }
    fields
}

fn format_json_value(json: &Json) -> String {
    match &json.value {
        JsonValue::String(text) => format_code(&format_holes(text)),
        JsonValue::Unknown => "a value computed at run time".to_owned(),
        _ => "a non-string value".to_owned(),
    }
}
