//! The tool data that the host sends to a view.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::events::InferredShape;
use super::schema::{generate_object, generate_string};
use crate::model::browser::{RecordedTool, SampleSource};
use crate::protocol::view_references::iter_bound_uris;

/// Of each array, only the first items get markers.
const MAX_VISITED_ITEMS: usize = 5;
const MAX_NESTING_DEPTH: usize = 32;
/// The members of a content block that the protocol constrains.
const PROTOCOL_KEYS: [&str; 7] = [
    "type",
    "mimeType",
    "data",
    "blob",
    "annotations",
    "icons",
    "resultType",
];

/// Serializes to the `ChatConfig` of `host/chat.js`.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    pub tool_input: Value,
    pub tool_result: Value,
    /// Responses to the view's own calls, by tool name. Any other call gets `tool_result`.
    pub tool_results: BTreeMap<String, Value>,
    #[serde(skip)]
    pub source: SampleSource,
}

#[derive(Debug, Deserialize)]
pub struct InferredField {
    /// Starts with `input` or `result`. A number stands for the items of an array.
    path: Vec<Value>,
    pub kind: FieldKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FieldKind {
    String,
    Number,
    /// A string such as `error`, whose presence selects another branch of the view.
    Failure,
}

impl Sample {
    /// Prefers `given_result`, then a recorded call of a tool that is bound to `view_uri`, then its schema.
    pub fn from_best_source(
        given_result: Option<&Value>,
        tools: &[RecordedTool],
        view_uri: Option<&str>,
    ) -> Self {
        let is_bound = |tool: &&RecordedTool| {
            let owners = [&tool.definition].into_iter().chain(&tool.result);
            owners
                .flat_map(iter_bound_uris)
                .any(|uri| Some(uri) == view_uri)
        };
        let main_tool = (tools.iter().filter(is_bound)).min_by_key(|tool| {
            (
                tool.result.is_none(),
                tool.definition["outputSchema"].is_null(),
            )
        });
        let (tool_result, source) = (given_result.map(|it| (it.clone(), SampleSource::File)))
            .or_else(|| create_result(main_tool?))
            .unwrap_or_else(|| (wrap_data(json!({})), SampleSource::Inferred));
        let other_results = (tools.iter())
            .filter(|tool| {
                main_tool.is_none_or(|main| main.definition["name"] != tool.definition["name"])
            })
            .filter_map(|tool| {
                Some((
                    tool.definition["name"].as_str()?.to_owned(),
                    create_result(tool)?.0,
                ))
            });
        Self {
            tool_input: main_tool.map_or(json!({}), |it| {
                generate_object(&it.definition["inputSchema"])
            }),
            tool_result,
            tool_results: other_results.collect(),
            source,
        }
    }

    /// Returns the text block of a generated result, which is its `structuredContent` as JSON.
    pub fn get_generated_text(&self) -> Option<&str> {
        let is_generated = matches!(
            self.source,
            SampleSource::OutputSchema | SampleSource::Inferred
        );
        self.tool_result["content"][0]["text"]
            .as_str()
            .filter(|_| is_generated)
    }

    /// Adds the fields of `shape` that `is_selected` accepts.
    pub fn add_fields(&mut self, shape: &InferredShape, is_selected: impl Fn(FieldKind) -> bool) {
        for field in shape.fields.iter().filter(|field| is_selected(field.kind)) {
            let name = field
                .path
                .iter()
                .rev()
                .find_map(Value::as_str)
                .unwrap_or_default();
            let leaf = match field.kind {
                FieldKind::Number => 1.into(),
                FieldKind::String | FieldKind::Failure => generate_string(name).into(),
            };
            match &field.path[..] {
                [root, path @ ..] if root == "input" => {
                    insert_missing(&mut self.tool_input, path, leaf)
                }
                [_, path @ ..] => insert_missing(&mut self.tool_result, path, leaf),
                [] => {}
            }
        }
        if self.get_generated_text().is_some() {
            let data = &mut self.tool_result["structuredContent"];
            if *data == json!({}) {
                data["text"] = generate_string("text").into();
            }
            self.tool_result["content"][0]["text"] = match shape.is_text_parsed {
                true => data.to_string().into(),
                false => generate_string("content").into(),
            };
        }
    }

    /// Calls `visit` with the field name and the value of each string, also inside JSON text.
    pub fn visit_strings(&mut self, visit: &mut impl FnMut(&str, &mut String)) {
        visit_result(&mut self.tool_result, "", visit);
        visit_value(&mut self.tool_input, "arguments", 0, visit);
        for (name, result) in &mut self.tool_results {
            visit_result(result, &format!("{name}()"), visit);
        }
    }
}

fn create_result(tool: &RecordedTool) -> Option<(Value, SampleSource)> {
    let generate_result = || {
        let schema = tool.definition.get("outputSchema")?;
        Some((
            wrap_data(generate_object(schema)),
            SampleSource::OutputSchema,
        ))
    };
    (tool
        .result
        .clone()
        .map(|result| (result, SampleSource::ToolCall)))
    .or_else(generate_result)
}

fn wrap_data(data: Value) -> Value {
    json!({"content": [{"type": "text", "text": data.to_string()}], "structuredContent": data, "_meta": {}})
}

fn insert_missing(target: &mut Value, path: &[Value], leaf: Value) {
    let Some((key, rest)) = path
        .split_first()
        .filter(|_| path.len() <= MAX_NESTING_DEPTH)
    else {
        if target.is_null() {
            *target = leaf;
        }
        return;
    };
    if target.is_null() {
        *target = if key.is_string() {
            json!({})
        } else {
            json!([null])
        };
    }
    match (target, key.as_str()) {
        (Value::Object(members), Some(key)) => {
            insert_missing(members.entry(key).or_insert(Value::Null), rest, leaf)
        }
        (Value::Array(items), None) => items
            .iter_mut()
            .for_each(|item| insert_missing(item, rest, leaf.clone())),
        _ => {}
    }
}

fn visit_result(result: &mut Value, prefix: &str, visit: &mut impl FnMut(&str, &mut String)) {
    let data = result["structuredContent"].clone();
    let data_field = join_field(prefix, "structuredContent");
    for (key, value) in result.as_object_mut().into_iter().flatten() {
        let field = join_field(prefix, key);
        match value {
            Value::Array(blocks) if key == "content" => {
                for (index, block) in blocks.iter_mut().enumerate().take(MAX_VISITED_ITEMS) {
                    // A copy of `structuredContent` gets the same markers, so that the two stay equal.
                    if parse_container(block["text"].as_str().unwrap_or_default()).as_ref()
                        == Some(&data)
                    {
                        visit_value(&mut block["text"], &data_field, 0, visit);
                    } else {
                        visit_block(block, &format!("{field}[{index}]"), visit);
                    }
                }
            }
            _ if PROTOCOL_KEYS.contains(&key.as_str()) => {}
            _ => visit_value(value, &field, 0, visit),
        }
    }
}

fn visit_block(block: &mut Value, field: &str, visit: &mut impl FnMut(&str, &mut String)) {
    for (key, value) in block.as_object_mut().into_iter().flatten() {
        match key.as_str() {
            "resource" => visit_block(value, &join_field(field, key), visit),
            key if PROTOCOL_KEYS.contains(&key) => {}
            _ => visit_value(value, &join_field(field, key), 0, visit),
        }
    }
}

fn visit_value(
    value: &mut Value,
    field: &str,
    depth: usize,
    visit: &mut impl FnMut(&str, &mut String),
) {
    match value {
        _ if depth > MAX_NESTING_DEPTH => {}
        Value::String(text) => match parse_container(text) {
            Some(mut container) => {
                visit_value(&mut container, field, depth + 1, visit);
                *text = container.to_string();
            }
            None => visit(field, text),
        },
        Value::Array(items) => {
            for item in items.iter_mut().take(MAX_VISITED_ITEMS) {
                visit_value(item, &format!("{field}[]"), depth + 1, visit);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                visit_value(member, &join_field(field, key), depth + 1, visit);
            }
        }
        _ => {}
    }
}

/// Parses `text` if it is a JSON object or array.
fn parse_container(text: &str) -> Option<Value> {
    (text.trim_start().starts_with(['{', '['])).then(|| serde_json::from_str(text).ok())?
}

fn join_field(parent: &str, key: &str) -> String {
    match parent {
        "" => key.to_owned(),
        _ => format!("{parent}.{key}"),
    }
}
