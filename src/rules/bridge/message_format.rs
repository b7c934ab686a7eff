//! Validates a message to the host against JSON-RPC and the schemas of the Apps protocol.

use crate::model::bridge::BridgeCall;
use crate::model::{DISPLAY_MODES, Json, JsonValue};

#[derive(Clone, Copy)]
enum ParamType {
    String,
    Number,
    Array,
    OneOf(&'static [&'static str]),
}

/// The method, a key of its `params`, the key's type, and whether the key is required.
const PARAMS: [(&str, &str, ParamType, bool); 10] = [
    ("tools/call", "name", ParamType::String, true),
    ("resources/read", "uri", ParamType::String, true),
    ("ui/open-link", "url", ParamType::String, true),
    ("ui/message", "content", ParamType::Array, true),
    ("ui/message", "role", ParamType::OneOf(&["user"]), true),
    ("ui/download-file", "contents", ParamType::Array, true),
    (
        "ui/update-model-context",
        "content",
        ParamType::Array,
        false,
    ),
    (
        "ui/request-display-mode",
        "mode",
        ParamType::OneOf(DISPLAY_MODES),
        true,
    ),
    (
        "ui/notifications/size-changed",
        "width",
        ParamType::Number,
        false,
    ),
    (
        "ui/notifications/size-changed",
        "height",
        ParamType::Number,
        false,
    ),
];

/// What is wrong with a message, as a predicate, and how to repair it.
pub struct FormatFault {
    pub description: String,
    pub help: String,
}

impl FormatFault {
    fn new(description: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            description: description.into(),
            help: help.into(),
        }
    }
}

/// `method` is a method that views may send.
pub fn check_envelope(call: &BridgeCall, method: &str) -> Option<FormatFault> {
    let is_notification = method.contains("notifications/");
    match call.details.has_id {
        _ if call.details.lacks_version => Some(FormatFault::new(
            "has no `jsonrpc` member",
            "Add `jsonrpc: \"2.0\"` to every message.",
        )),
        Some(false) if !is_notification => Some(FormatFault::new(
            "is a request without an `id`",
            "Add a unique `id`. The response has the same one.",
        )),
        Some(true) if is_notification => Some(FormatFault::new(
            "is a notification with an `id`",
            "Remove the `id`, which makes it a request.",
        )),
        _ => None,
    }
}

pub fn check_params(call: &BridgeCall, method: &str) -> Option<FormatFault> {
    let mut expected_params = PARAMS
        .iter()
        .filter(|it| it.0 == method && call.details.has_wire_params);
    expected_params.find_map(|&(_, key, param_type, is_required)| {
        let params = call.params.as_ref();
        let description = match params.and_then(|params| params.get(key)) {
            Some(json) if param_type.accepts_value(json) => return None,
            Some(_) => format!("has an invalid `params.{key}`"),
            None if is_required && params.is_none_or(|it| it.is_absent_at(&[key])) => {
                format!("has no `params.{key}`")
            }
            None => return None,
        };
        let help = format!(
            "Pass an object whose `{key}` is {}.",
            param_type.describe_values()
        );
        Some(FormatFault::new(description, help))
    })
}

impl ParamType {
    fn accepts_value(self, json: &Json) -> bool {
        match (self, &json.value) {
            (_, JsonValue::Unknown | JsonValue::Null)
            | (Self::String, JsonValue::String(_))
            | (Self::Number, JsonValue::Number(_))
            | (Self::Array, JsonValue::Array(_)) => true,
            (Self::OneOf(values), JsonValue::String(_)) => {
                json.as_str().is_none_or(|text| values.contains(&text))
            }
            _ => false,
        }
    }

    fn describe_values(self) -> String {
        match self {
            Self::String => "a string".to_owned(),
            Self::Number => "a number".to_owned(),
            Self::Array => "an array of content blocks".to_owned(),
            Self::OneOf(values) => format!("`{}`", values.join("` or `")),
        }
    }
}
