//! Builds the HTTP request headers for a JSON-RPC message.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, header};

use super::rpc::VERSION_KEY;

pub const VERSION: &str = "mcp-protocol-version";
pub const METHOD: &str = "mcp-method";

/// `negotiated_version` comes from `initialize`. `schema` is the called tool's input schema.
pub fn build_request_headers(
    message: &Value,
    negotiated_version: Option<&str>,
    schema: &Value,
) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(
        header::CONTENT_TYPE,
        encode_header_value("application/json"),
    );
    headers.insert(
        header::ACCEPT,
        encode_header_value("application/json, text/event-stream"),
    );
    let params = &message["params"];
    let stateless_version = params["_meta"][VERSION_KEY].as_str();
    if let Some(version) = stateless_version.or(negotiated_version) {
        headers.insert(VERSION, encode_header_value(version));
    }
    if stateless_version.is_some() {
        headers.insert(
            METHOD,
            encode_header_value(message["method"].as_str().unwrap_or_default()),
        );
        if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            headers.insert("mcp-name", encode_header_value(name));
        }
        add_parameter_headers(schema, &params["arguments"], &mut headers);
    }
    headers
}

/// Adds an `mcp-param-*` header for each argument that `schema` annotates with `x-mcp-header`.
fn add_parameter_headers(schema: &Value, argument: &Value, headers: &mut HeaderMap) {
    let text = match argument {
        Value::Object(members) => {
            for (key, value) in members {
                add_parameter_headers(&schema["properties"][key], value, headers);
            }
            return;
        }
        Value::Null | Value::Array(_) => return,
        Value::String(text) => text.clone(),
        scalar => scalar.to_string(),
    };
    if let Some(name) = schema["x-mcp-header"].as_str()
        && let Ok(name) = HeaderName::try_from(format!("mcp-param-{name}"))
    {
        headers.insert(name, encode_header_value(&text));
    }
}

pub fn encode_header_value(text: &str) -> HeaderValue {
    let is_plain_ascii = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let value = match is_plain_ascii {
        true => HeaderValue::from_str(text),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).try_into(),
    };
    value.expect("printable ASCII is a header value")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn encodes_values_as_in_specification_examples() {
        assert_eq!(encode_header_value("ui://a/b.html"), "ui://a/b.html");
        assert_eq!(encode_header_value(" padded "), "=?base64?IHBhZGRlZCA=?=");
        assert_eq!(
            encode_header_value("Hello, 世界"),
            "=?base64?SGVsbG8sIOS4lueVjA==?="
        );
        assert_eq!(
            encode_header_value("line1\nline2"),
            "=?base64?bGluZTEKbGluZTI=?="
        );
        assert_eq!(
            encode_header_value("=?base64?literal?="),
            "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="
        );
    }

    #[test]
    fn copies_annotated_arguments_to_headers() {
        let schema = json!({"properties": {
            "place": {"properties": {"zone": {"x-mcp-header": "Zone"}}},
            "empty": {"x-mcp-header": "Empty"},
            "broken": {"x-mcp-header": "a\r\nb"},
        }});
        let message = json!({"method": "tools/call", "params": {
            "name": "show",
            "arguments": {"place": {"zone": 7}, "empty": null, "broken": "x"},
            "_meta": {VERSION_KEY: "2026-07-28"},
        }});
        let headers = build_request_headers(&message, None, &schema);
        assert_eq!(headers["mcp-name"], "show");
        assert_eq!(headers["mcp-param-zone"], "7");
        assert_eq!(headers.len(), 6);
    }
}
