//! Classifies the content that a tool result provides to a host that cannot display its view.

use std::collections::HashMap;

use serde_json::Value;

use super::locations::{locate_key, to_located_json};
use crate::model::wire::{ResultContent, ToolCallResult};
use crate::protocol::snapshot::{Exchange, Snapshot, describe_error, truncate_text};
use crate::protocol::view_references;

const VIEW_WORDS: &str = "app component ui view widget";
const FILLER_WORDS: &str = "a above an attached been below check details displayed displaying for \
    has here in interactive is loaded look open opened please ready rendered rendering result \
    results see showing shown successfully the";

pub fn collect_call_results(snapshot: &Snapshot) -> Vec<ToolCallResult> {
    let tools: HashMap<_, _> = snapshot
        .iter_tools()
        .map(|tool| (tool["name"].as_str(), tool))
        .collect();
    let calls = snapshot.filter_exchanges("tools/call");
    calls
        .map(|call| classify_call(call, tools.get(&call.name.as_deref()).copied()))
        .collect()
}

fn classify_call(call: &Exchange, tool: Option<&Value>) -> ToolCallResult {
    let name = call.name.as_deref().unwrap_or_default();

    let has_view = tool.is_none_or(view_references::has_view)
        || view_references::iter_referenced_uris(call).next().is_some()
        || view_references::iter_embedded_views(call).next().is_some();
    let content = match (get_failure_reason(call), classify_content(call)) {
        (Some(reason), _) => ResultContent::Inconclusive(reason),
        (_, ResultContent::Text) => ResultContent::Text,
        _ if !tool.is_none_or(view_references::model_can_call) => {
            ResultContent::Inconclusive("only views call this tool".into())
        }
        _ if !has_view => ResultContent::Inconclusive("the tool has no view".into()),
        (_, content) => content,
    };
    ToolCallResult {
        location: locate_key(
            &to_located_json(
                &call.format_label(),
                call.result.as_ref().unwrap_or_default(),
            ),
            "content",
        ),
        tool: truncate_text(name),
        content,
    }
}

pub fn get_failure_reason(call: &Exchange) -> Option<String> {
    if let Some(error) = &call.error {
        Some(format!(
            "the call returned an error: {}",
            describe_error(error)
        ))
    } else if call.get("isError") == true {
        Some(format!(
            "the tool failed: {}",
            truncate_text(iter_text_blocks(call).next().unwrap_or("no reason given"))
        ))
    } else if call.needs_input() {
        Some("the tool asks for user input".into())
    } else {
        call.result
            .is_none()
            .then(|| "the call received no response".into())
    }
}

fn classify_content(call: &Exchange) -> ResultContent {
    match iter_text_blocks(call).map(is_placeholder).min() {
        None => ResultContent::NoText,
        Some(true) => ResultContent::Placeholder,
        Some(false) => ResultContent::Text,
    }
}

fn iter_text_blocks(call: &Exchange) -> impl Iterator<Item = &str> {
    let non_view_blocks = call
        .get_array("content")
        .iter()
        .filter(|block| !view_references::is_view(&block["resource"]));
    let texts = non_view_blocks.flat_map(|block| [&block["text"], &block["resource"]["text"]]);
    texts
        .filter_map(Value::as_str)
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// Whether `text` only refers to the view, or is its markup or a stringified object.
fn is_placeholder(text: &str) -> bool {
    let text = truncate_text(text).to_lowercase();
    let contains_word = |list: &str, word| list.split_whitespace().any(|listed| listed == word);
    let words = || {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
    };
    let only_refers_to_view = words().any(|word| contains_word(VIEW_WORDS, word))
        && words().all(|word| contains_word(VIEW_WORDS, word) || contains_word(FILLER_WORDS, word));
    only_refers_to_view
        || text == "[object object]"
        || text.starts_with("ui://") && !text.contains(char::is_whitespace)
        || text.starts_with("<!doctype html")
        || text.starts_with("<html")
}
