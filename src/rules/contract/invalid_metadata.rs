use super::grants::grants_nothing;
use super::schema::{RESOURCE_META, Schema, TOOL_META};
use super::unknown_keys::check_unknown_keys;
use crate::fix::edit;
use crate::model::finding::{Finding, Fix, Severity};
use crate::model::{DISPLAY_MODES, Json, JsonValue, Metadata};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        let effective_meta = match &app.metadata {
            Metadata::Known(meta) => Some(meta),
            Metadata::Unknown | Metadata::Absent => None,
        };
        let listed_meta =
            (app.entry.as_ref().and_then(|entry| entry.get("_meta"))).filter(|listed_meta| {
                effective_meta.is_none_or(|meta| !meta.eq_ignoring_location(listed_meta))
            });
        for meta in effective_meta.into_iter().chain(listed_meta) {
            for finding in validate_value(meta, RESOURCE_META, "_meta")
                .into_iter()
                .chain(check_preferred_mode(meta))
            {
                findings.report_for_app(index, finding);
            }
        }
    }
    for meta in context
        .server
        .tools
        .iter()
        .filter_map(|tool| tool.get_meta(&[]))
    {
        for finding in validate_value(meta, TOOL_META, "_meta") {
            findings.report_for_server(finding);
        }
    }
}

fn validate_value(json: &Json, schema: Schema, path: &str) -> Vec<Finding> {
    match (&json.value, schema) {
        (JsonValue::Unknown | JsonValue::Null, _)
        | (_, Schema::Any)
        | (JsonValue::String(_), Schema::String)
        | (JsonValue::Bool(_), Schema::Boolean)
        | (JsonValue::Object { .. }, Schema::EmptyObject) => Vec::new(),
        (JsonValue::String(_), Schema::DisplayMode) => {
            Vec::from_iter(check_display_mode(json, path))
        }
        (JsonValue::Array(items), Schema::Entrypoints) => {
            Vec::from_iter(items.iter().find_map(|item| check_entrypoint(item, path)))
        }
        (JsonValue::Array(items), Schema::StringArray | Schema::DisplayModes) => {
            let item_schema = match schema {
                Schema::DisplayModes => Schema::DisplayMode,
                _ => Schema::String,
            };
            let path = format!("{path}[]");
            items
                .iter()
                .flat_map(|item| validate_value(item, item_schema, &path))
                .collect()
        }
        (
            JsonValue::Object { .. },
            Schema::FlagSet(_) | Schema::ClosedObject(_) | Schema::OpenObject(_),
        ) => {
            let known_members = schema
                .properties()
                .iter()
                .filter_map(|key| Some((key, json.get(key.name)?)));
            let nested_findings = known_members.flat_map(|(key, value)| {
                validate_value(value, key.schema, &format!("{path}.{}", key.name))
            });
            nested_findings
                .chain(check_unknown_keys(json, schema, path))
                .collect()
        }
        _ => vec![create_type_mismatch_finding(json, schema, path)],
    }
}

fn check_display_mode(json: &Json, path: &str) -> Option<Finding> {
    let mode = json.as_str().filter(|mode| !DISPLAY_MODES.contains(mode))?;
    let finding = Finding::new(
        Severity::Error,
        &json.location,
        format!("`{mode}` in `{path}` is not a display mode, so hosts ignore or reject it."),
        format!("Use {}.", Schema::DisplayMode.description()),
    );
    Some(finding.with_subject(format!("{path} {mode}")))
}

fn check_preferred_mode(meta: &Json) -> Option<Finding> {
    let preferred = meta.get_path(&["ui", "preferredDisplayMode"])?;
    let available = meta.get_path(&["ui", "availableDisplayModes"])?;
    let mode = preferred
        .as_str()
        .filter(|mode| DISPLAY_MODES.contains(mode))?;
    let is_excluded = matches!(available.value, JsonValue::Array(_))
        && available.is_known()
        && available
            .items()
            .iter()
            .all(|item| item.as_str() != Some(mode));
    is_excluded.then(|| {
        Finding::new(
            Severity::Warning,
            &preferred.location,
            format!("The preferred display mode `{mode}` is not in `availableDisplayModes`, so hosts do not use it."),
            "Add it to the list, or prefer a mode that is in it.",
        )
        .with_related(&available.location, "the available modes")
        .with_subject("_meta.ui.preferredDisplayMode")
    })
}

fn check_entrypoint(item: &Json, path: &str) -> Option<Finding> {
    let is_valid = match item.get("type") {
        Some(json) => matches!(json.value, JsonValue::String(_) | JsonValue::Unknown),
        None => !item.is_absent_at(&["type"]),
    };
    (!is_valid).then(|| {
        Finding::new(
            Severity::Error,
            &item.location,
            format!(
                "An item of `{path}` is not an object with a `type`, so hosts ignore or reject it."
            ),
            format!("Use {}.", Schema::Entrypoints.description()),
        )
        .with_subject(format!("{path}[]"))
    })
}

fn create_type_mismatch_finding(json: &Json, schema: Schema, path: &str) -> Finding {
    let is_empty_set =
        matches!(schema, Schema::FlagSet(_)) && json.value == JsonValue::Array(Vec::new());
    let actual_type = match json.value {
        JsonValue::Bool(_) => "a boolean",
        JsonValue::Number(_) => "a number",
        JsonValue::String(_) => "a string",
        JsonValue::Array(_) => "an array",
        _ => "an object",
    };
    let (edit, help) = match (schema, &json.value) {
        (Schema::EmptyObject, JsonValue::Bool(false)) => (None, "Remove the key.".to_owned()),
        (schema, value) => {
            let edit = match (schema, value) {
                (Schema::StringArray | Schema::DisplayModes, JsonValue::String(_)) => {
                    edit::wrap_in_list(json)
                }
                (Schema::FlagSet(_), JsonValue::Array(items)) => {
                    edit::replace_with_key_set(json, items)
                }
                (Schema::EmptyObject, JsonValue::Bool(true)) => {
                    edit::replace_with_key_set(json, &[])
                }
                _ => None,
            };
            (edit, format!("Use {}.", schema.description()))
        }
    };
    let fix = Fix::from_edits(format!("Correct the type of `{path}`"), [edit]);
    Finding::new(
        if is_empty_set {
            Severity::Warning
        } else {
            Severity::Error
        },
        &json.location,
        format!("`{path}` has the wrong type ({actual_type}), so hosts ignore or reject it."),
        help,
    )
    .with_subject(path)
    .with_fix(fix.map(|fix| fix.with_opt_in(!grants_nothing(json))))
}
