//! Builds and parses JSON-RPC messages, and enforces size, count and memory limits on them.

use serde_json::{Value, json};

use super::error::ClientError;
use crate::model::wire::MODERN_VERSION;
use crate::model::{EXTENSION, MIME_TYPE};
use crate::protocol::error_codes::METHOD_NOT_FOUND;
use crate::protocol::snapshot::estimate_parsed_size;
use crate::source::limits::Limits;

pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const CLIENT_INFO_KEY: &str = "io.modelcontextprotocol/clientInfo";

/// The maximum number of messages and non-RPC lines before a response.
const MAX_MESSAGES_PER_REQUEST: usize = 100_000;

/// A result, or a JSON-RPC error object.
pub type RpcResult = Result<Value, Value>;

#[derive(Debug, PartialEq)]
pub enum Message {
    /// `id` is null if the response has no ID.
    Response {
        id: Value,
        rpc_result: RpcResult,
    },
    Request {
        id: Value,
        method: String,
    },
    Notification,
    /// Output that is not JSON-RPC, such as a log line.
    NonRpc,
}

/// Reads all the messages of one audit.
pub struct MessageReader {
    pub limits: Limits,
    /// The estimated memory use of all responses so far.
    retained_bytes: u64,
    /// The number and total size of the messages read since `begin_request`.
    message_count: usize,
    byte_count: u64,
}

impl MessageReader {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            retained_bytes: 0,
            message_count: 0,
            byte_count: 0,
        }
    }

    pub fn begin_request(&mut self) {
        (self.message_count, self.byte_count) = (0, 0);
    }

    pub fn read_message(&mut self, bytes: &[u8]) -> Result<Message, ClientError> {
        if bytes.len() as u64 > self.limits.max_message_bytes {
            return Err(ClientError::MessageTooLarge(self.limits.max_message_bytes));
        }
        if self.message_count > MAX_MESSAGES_PER_REQUEST
            || self.byte_count > self.limits.max_message_bytes
        {
            return Err(ClientError::ExcessiveOutput);
        }
        self.message_count += 1;
        self.byte_count += bytes.len() as u64;
        let retained_bytes = self.retained_bytes + estimate_parsed_size(bytes);
        if retained_bytes > self.limits.max_archive_bytes {
            return Err(ClientError::MemoryLimitExceeded(
                self.limits.max_archive_bytes,
            ));
        }
        let message = parse_message(bytes)?;
        if matches!(message, Message::Response { .. }) {
            self.retained_bytes = retained_bytes;
        }
        Ok(message)
    }
}

fn parse_message(bytes: &[u8]) -> Result<Message, ClientError> {
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(bytes);
    let mut members = match serde_json::from_str(&text) {
        Ok(Value::Object(members)) => members,
        Err(error) if text.starts_with('{') && text.contains("\"jsonrpc\"") => {
            return Err(ClientError::InvalidJson(error.to_string()));
        }
        _ => return Ok(Message::NonRpc),
    };
    let mut take_member = |key| members.remove(key).filter(|value| !value.is_null());
    let (id, result) = (take_member("id"), take_member("result"));
    if take_member("jsonrpc").is_none() && (id.is_none() || result.is_none()) {
        return Ok(Message::NonRpc);
    }
    let rpc_result = match (take_member("method"), take_member("error"), result) {
        (_, Some(error), _) => Err(error),
        (_, _, Some(result)) => Ok(result),
        (Some(Value::String(method)), ..) => {
            return Ok(id.map_or(Message::Notification, |id| Message::Request { id, method }));
        }
        _ => Ok(Value::Null),
    };
    Ok(Message::Response {
        id: id.unwrap_or_default(),
        rpc_result,
    })
}

/// Returns the `requestState` of an `input_required` result that asks the user nothing.
pub fn get_continuation_state(rpc_result: &RpcResult) -> Option<&Value> {
    let result = rpc_result.as_ref().ok()?;
    let has_requests = match &result["inputRequests"] {
        Value::Object(requests) => !requests.is_empty(),
        requests => !requests.is_null(),
    };
    let state = &result["requestState"];
    (result["resultType"] == "input_required" && !has_requests && !state.is_null()).then_some(state)
}

/// Builds the `_meta` of a request in the stateless protocol.
pub fn build_request_meta(advertises_apps: bool) -> Value {
    json!({
        VERSION_KEY: MODERN_VERSION,
        CAPABILITIES_KEY: build_client_capabilities(advertises_apps),
        CLIENT_INFO_KEY: build_client_info(),
    })
}

pub fn build_initialize_params(version: &str, advertises_apps: bool) -> Value {
    json!({
        "protocolVersion": version,
        "capabilities": build_client_capabilities(advertises_apps),
        "clientInfo": build_client_info(),
    })
}

fn build_client_capabilities(advertises_apps: bool) -> Value {
    match advertises_apps {
        true => json!({"extensions": {EXTENSION: {"mimeTypes": [MIME_TYPE]}}}),
        false => json!({}),
    }
}

fn build_client_info() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

/// Whether the outgoing `request` uses the legacy (2025) protocol.
pub fn is_legacy_request(request: &Value) -> bool {
    request["params"]["_meta"][VERSION_KEY].is_null()
}

/// Builds the response to a request from a legacy server. Only `ping` is supported.
pub fn respond_to_server_request(id: &Value, method: &str) -> Value {
    match method {
        "ping" => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
        _ => json!({"jsonrpc": "2.0", "id": id,
                    "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}),
    }
}

#[cfg(test)]
mod tests;
