//! The snapshot format: an audit's requests and the server's raw responses.

use std::collections::BTreeSet;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::probe::ProbeResponse;
use crate::model::wire::Transport;

pub const VERSION: u64 = 1;

/// Estimated memory use of one parsed JSON value, including its location.
const BYTES_PER_JSON_VALUE: u64 = 400;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub snapshot_version: u64,
    /// The URL or command.
    #[serde(default)]
    pub server: String,
    /// The UTC date of the audit, as `YYYY-MM-DD`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_date: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<Transport>,
    pub exchanges: Vec<Exchange>,
    /// The first line on stdout that was not a JSON-RPC message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stray_output: Option<String>,
    /// The methods whose response had another `id` than the request.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub wrong_id_methods: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub probes: Vec<ProbeResponse>,
}

/// A request with its result, error or failure, or a notification, which should have none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    pub method: String,
    /// The URI that was read, or the tool that was called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The request was sent without the Apps extension capability.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub without_apps: bool,
    /// A request without the user's credentials received a different result.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub differs_by_caller: bool,
    /// The response included a session id.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub session: bool,
    /// Redacting a credential from the result may have changed its findings.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub altered_by_redaction: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

/// Why a request received no response.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub cause: String,
    #[serde(default)]
    pub help: String,
}

impl Snapshot {
    /// Returns the content of the snapshot's file.
    pub fn to_file_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("a snapshot has only string keys") + "\n"
    }

    /// Iterates over the exchanges for `method` that were sent with the Apps extension.
    pub fn filter_exchanges<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a Exchange> {
        let exchanges = self.exchanges.iter();
        exchanges.filter(move |exchange| exchange.method == method && !exchange.without_apps)
    }

    pub fn iter_tools(&self) -> impl Iterator<Item = &Value> {
        self.filter_exchanges("tools/list")
            .flat_map(|page| page.get_array("tools"))
    }

    pub fn iter_resources(&self) -> impl Iterator<Item = &Value> {
        self.filter_exchanges("resources/list")
            .flat_map(|page| page.get_array("resources"))
    }
}

impl Exchange {
    pub fn new(method: &str) -> Self {
        Self {
            method: method.to_owned(),
            ..Self::default()
        }
    }

    pub fn from_response(method: &str, response: Result<Value, Value>) -> Self {
        let (result, error) = match response {
            Ok(result) => (Some(result), None),
            Err(error) => (None, Some(error)),
        };
        Self {
            result,
            error,
            ..Self::new(method)
        }
    }

    /// Returns `method#name`, or `method` if there is no name.
    pub fn format_label(&self) -> String {
        match &self.name {
            Some(name) => format!("{}#{}", self.method, truncate_text(name)),
            None => self.method.clone(),
        }
    }

    /// Returns the result's member `key`, or null.
    pub fn get(&self, key: &str) -> &Value {
        self.result
            .as_ref()
            .map_or(&Value::Null, |result| &result[key])
    }

    /// Returns the result's array `key`, or an empty slice.
    pub fn get_array(&self, key: &str) -> &[Value] {
        get_array_items(self.get(key))
    }

    /// Returns the URI of a `resources/read`: its `name`, or else that of its first item.
    pub fn get_read_uri(&self) -> Option<&str> {
        (self.name.as_deref()).or(self.get("contents")[0]["uri"].as_str())
    }

    pub fn has_response(&self) -> bool {
        self.result.is_some() || self.error.is_some()
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error.as_ref()?["code"].as_i64()
    }

    pub fn needs_input(&self) -> bool {
        self.get("resultType") == "input_required"
    }
}

pub fn get_array_items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

pub fn iter_strings(array: &Value) -> impl Iterator<Item = &str> {
    get_array_items(array).iter().filter_map(Value::as_str)
}

/// Formats a JSON-RPC error as its truncated message and its code.
pub fn describe_error(error: &Value) -> String {
    let message = error["message"]
        .as_str()
        .map_or_else(|| error.to_string(), str::to_owned);
    match error["code"].as_i64() {
        Some(code) => format!("{} (error {code})", truncate_text(&message)),
        None => truncate_text(&message),
    }
}

pub fn truncate_text(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Estimates the memory use of `json` after parsing, in bytes. Many small values can take a hundred
/// times the length of the text.
pub fn estimate_parsed_size(json: &[u8]) -> u64 {
    let mut value_count = 1;
    let mut rest = json;
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b',' | b'[' | b'{' => value_count += 1,
            b'"' => rest = skip_string(rest),
            _ => {}
        }
    }
    json.len() as u64 + value_count * BYTES_PER_JSON_VALUE
}

fn skip_string(mut rest: &[u8]) -> &[u8] {
    while let Some(offset) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[offset] == b'"' {
            return &rest[offset + 1..];
        }
        rest = rest.get(offset + 2..).unwrap_or_default();
    }
    &[]
}
