//! Extracts the schemas, the hidden text and the contents of tool results from a snapshot.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::locations::{locate_key, to_located_json};
use crate::model::hidden_text::find_hidden_characters;
use crate::model::server_facts::{HiddenText, ServerFacts};
use crate::model::{HEADER_ANNOTATION, Json};
use crate::protocol::snapshot::{Exchange, Snapshot, truncate_text};
use crate::protocol::view_references;
use crate::secrets::{self, REDACTED_PRIVATE, Secret};
use crate::source::{MappedText, SourceFile};

/// The depth of `enum` values in `{ properties: { name: { enum: […] } } }`.
const SCHEMA_OUTLINE_DEPTH: usize = 4;
/// Maximum number of hidden texts that are reported.
const MAX_HIDDEN_TEXTS: usize = 100;

/// Returns the parts of the schemas of `tool` that rules read. A whole schema may be large.
pub fn extract_schemas(path: &str, tool: &Value) -> Option<Json> {
    let mut schemas = Map::new();
    if let Some(schema) = tool.get("inputSchema") {
        schemas.extend(prune_schema(schema, 0).map(|it| ("inputSchema".to_owned(), it)));
    }
    if !tool["outputSchema"].is_null() {
        schemas.insert("outputSchema".to_owned(), "…".into());
    }
    let text = format!("{:#}", Value::Object(schemas));
    Json::parse(&SourceFile::new(&format!("{path}/schemas"), text)).ok()
}

/// Keeps the values down to `SCHEMA_OUTLINE_DEPTH`, and deeper subschemas that have a header annotation.
fn prune_schema(schema: &Value, depth: usize) -> Option<Value> {
    let (pruned, child_count): (Value, _) = match schema {
        Value::Object(members) if members.contains_key(HEADER_ANNOTATION) => {
            return Some(schema.clone());
        }
        Value::Object(members) => {
            let is_description =
                |key: &str, value: &Value| key == "description" && value.is_string();
            let kept: Map<_, _> = (members.iter())
                .filter(|(key, value)| depth == 1 || !is_description(key, value))
                .filter_map(|(key, value)| Some((key.clone(), prune_schema(value, depth + 1)?)))
                .collect();
            let child_count = kept.len();
            (kept.into(), child_count)
        }
        Value::Array(items) => {
            let kept: Vec<_> = items
                .iter()
                .filter_map(|it| prune_schema(it, depth + 1))
                .collect();
            let child_count = kept.len();
            (kept.into(), child_count)
        }
        scalar => (scalar.clone(), 0),
    };
    (depth <= SCHEMA_OUTLINE_DEPTH || child_count > 0).then_some(pruned)
}

pub fn collect_server_facts(snapshot: &Snapshot) -> ServerFacts {
    let mut facts = ServerFacts::default();
    let texts = &mut facts.hidden_texts;
    for exchange in &snapshot.exchanges {
        let list_key = match exchange.method.as_str() {
            "server/discover" | "initialize" => {
                let instructions = exchange.get("instructions");
                collect_hidden_texts(&exchange.method, "instructions", instructions, texts);
                continue;
            }
            "tools/list" => "tools",
            "prompts/list" => "prompts",
            "resources/list" => "resources",
            "resources/templates/list" => "resourceTemplates",
            _ => continue,
        };
        for entry in exchange.get_array(list_key) {
            let name = truncate_text(entry["name"].as_str().unwrap_or_default());
            collect_hidden_texts(&format!("{}#{name}", exchange.method), "", entry, texts);
        }
    }
    let view_tool_names: HashSet<_> = (snapshot.iter_tools())
        .filter(|tool| view_references::has_view(tool))
        .map(|tool| tool["name"].as_str())
        .collect();
    for call in snapshot.filter_exchanges("tools/call") {
        facts.result_secrets.extend(find_result_secrets(call));
        let is_link = |block: &Value| block["type"] == "resource_link";
        if call.get_array("content").iter().any(is_link)
            && view_tool_names.contains(&call.name.as_deref())
        {
            let block = to_located_json(&call.format_label(), &json!({"type": "resource_link"}));
            facts.resource_links.push(locate_key(&block, "type"));
        }
    }
    facts
}

/// Searches the strings and keys in `value`, which is the member `field` of the definition at `path`.
fn collect_hidden_texts(path: &str, field: &str, value: &Value, texts: &mut Vec<HiddenText>) {
    let mut check_text = |text: &str| {
        let hidden_characters = find_hidden_characters(text);
        if !hidden_characters.is_empty() && texts.len() < MAX_HIDDEN_TEXTS {
            let field = truncate_text(field);
            let source = SourceFile::new(&format!("{path}/{field}"), json!(text).to_string());
            texts.push(HiddenText {
                location: source.locate(0..source.text.len()),
                field,
                hidden_characters,
            });
        }
    };
    match value {
        Value::String(text) => check_text(text),
        Value::Array(items) => {
            (items.iter()).for_each(|item| collect_hidden_texts(path, field, item, texts))
        }
        Value::Object(members) => {
            members.keys().for_each(|key| check_text(key));
            (members.iter()).for_each(|(key, value)| collect_hidden_texts(path, key, value, texts));
        }
        _ => {}
    }
}

fn find_result_secrets(call: &Exchange) -> Vec<Secret> {
    let is_scanned = |block: &&Value| {
        // An embedded view is scanned with the other views. Image and audio blocks have no text.
        !view_references::is_view(&block["resource"])
            && !matches!(block["type"].as_str(), Some("image" | "audio"))
    };
    let result = json!({
        "content": call.get_array("content").iter().filter(is_scanned).collect::<Vec<_>>(),
        "structuredContent": call.get("structuredContent"),
        "_meta": call.get("_meta"),
    });
    let source = SourceFile::new(
        &format!("{}/result", call.format_label()),
        format!("{result:#}"),
    );
    let text = MappedText::from(source);
    let mut result_secrets = secrets::find_secrets(&text);
    result_secrets.extend(find_redacted_credential(&text));
    result_secrets
}

/// Locates the first occurrence in `text` of a credential that the audit sent and then redacted.
pub fn find_redacted_credential(text: &MappedText) -> Option<Secret> {
    let start = memchr::memmem::find(text.as_str().as_bytes(), REDACTED_PRIVATE.as_bytes())?;
    Some(Secret {
        location: text.locate(start..start + REDACTED_PRIVATE.len()),
        kind: "credential of the caller".to_owned(),
    })
}
