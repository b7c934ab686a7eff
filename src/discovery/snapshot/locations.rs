//! Assigns source locations to a server's JSON, for use in findings.
//!
//! Each tool, resource and response is printed as a separate virtual file, so a finding has the
//! same location in a live audit and in its snapshot.

use serde_json::{Value, json};

use crate::model::{Json, JsonValue};
use crate::protocol::snapshot::Exchange;
use crate::source::{Location, SourceFile};

/// Keys that no rule reads and whose values may be large.
const OMITTED_KEYS: [&str; 4] = ["inputSchema", "outputSchema", "icons", "structuredContent"];
/// Keys whose values are analyzed separately and may contain a secret.
const ELIDED_KEYS: [&str; 3] = ["text", "blob", "data"];

pub fn to_located_json(path: &str, value: &Value) -> Json {
    let source = SourceFile::new(path, format!("{:#}", prune_json(value)));
    Json::parse(&source).unwrap_or_else(|error| Json {
        value: JsonValue::Unknown,
        location: *error.location,
    })
}

/// Like `to_located_json`, but restores the item's elided content.
pub fn to_located_item(path: &str, item: &Value) -> Json {
    let mut json = to_located_json(path, item);
    if let JsonValue::Object { members, .. } = &mut json.value {
        for member in members {
            if let Some(text) = item[&member.key].as_str() {
                member.value.value = JsonValue::String(text.to_owned());
            }
        }
    }
    json
}

/// Returns the location of the error message, or else of the result.
pub fn locate_response(exchange: &Exchange) -> Location {
    let response = match (&exchange.error, &exchange.result) {
        (Some(error), _) => json!({"error": {"code": error["code"], "message": error["message"]}}),
        (None, result) => json!({"result": result.as_ref().map(|_| json!({}))}),
    };
    let json = to_located_json(&exchange.format_label(), &response);
    let member = json.get_path(&["error", "message"]).or(json.get("result"));
    member.unwrap_or(&json).location.clone()
}

/// Returns the location of `key`, or of `json` if it has no such key.
pub fn locate_key(json: &Json, key: &str) -> Location {
    json.get_member(key)
        .map_or(&json.location, |member| &member.key_location)
        .clone()
}

fn prune_json(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(prune_json).collect(),
        Value::Object(members) => {
            let kept = members
                .iter()
                .filter(|(key, _)| !OMITTED_KEYS.contains(&key.as_str()));
            let pruned = kept.map(|(key, value)| match key.as_str() {
                "_meta" => (key.clone(), value.clone()),
                name if value.is_string() && ELIDED_KEYS.contains(&name) => {
                    (key.clone(), "…".into())
                }
                _ => (key.clone(), prune_json(value)),
            });
            pruned.collect()
        }
        scalar => scalar.clone(),
    }
}
