//! Sends the invalid requests of `--probe`. None of them modifies server state.

use serde_json::{Value, json};
use ureq::http::{Method, header};

use super::connection::Connection;
use super::error::{ClientError, MAX_FAILURES};
use super::headers::{self, encode_header_value};
use super::response::TransportResponse;
use super::rpc::{CAPABILITIES_KEY, VERSION_KEY};
use crate::model::wire::Transport;
use crate::protocol::probe::{ProbeKind, ProbeResponse};

const INVALID_VERSION: &str = "1999-01-01";

pub fn run_probes(connection: &mut Connection) -> Vec<ProbeResponse> {
    let (transport, is_stateless) = (connection.transport.kind, connection.is_stateless());
    let mut results: Vec<ProbeResponse> = Vec::new();
    for probe in ProbeKind::ALL {
        let failed_probes = results.iter().filter(|result| result.failure.is_some());
        if probe.get_skip_reason(transport, is_stateless).is_some()
            || failed_probes.count() == MAX_FAILURES
        {
            continue;
        }
        // A stdio server may fix its protocol version on the first request, so restart it.
        if probe == ProbeKind::UnsupportedVersion && transport == Transport::Stdio {
            connection.close();
        }
        let (status, rpc_result, failure) = match send_probe(connection, probe) {
            Ok(reply) => (reply.status, reply.rpc_result, None),
            Err(error) => (None, None, Some(error.to_string())),
        };
        let code = rpc_result.and_then(|rpc_result| rpc_result.err()?["code"].as_i64());
        results.push(ProbeResponse {
            probe,
            status,
            code,
            failure,
        });
    }
    results
}

fn send_probe(
    connection: &mut Connection,
    kind: ProbeKind,
) -> Result<TransportResponse, ClientError> {
    connection.ensure_initialized()?;
    let method = match kind {
        ProbeKind::UnknownMethod => "mcp-app-lint/unknown",
        _ => "tools/list",
    };
    let mut message = connection.create_message(method, json!({}));
    if let Some(Value::Object(meta)) = message["params"].get_mut("_meta") {
        match kind {
            ProbeKind::UnsupportedVersion => {
                meta.insert(VERSION_KEY.into(), INVALID_VERSION.into())
            }
            ProbeKind::MissingCapabilities => meta.remove(CAPABILITIES_KEY),
            _ => None,
        };
    }
    let mut headers = connection.build_headers(&message, &Value::Null);
    let invalid_header = match kind {
        ProbeKind::HeaderMismatch => Some((headers::METHOD, "resources/list")),
        ProbeKind::UnsupportedVersion => Some((headers::VERSION, INVALID_VERSION)),
        ProbeKind::ForeignOrigin => Some((header::ORIGIN.as_str(), "https://foreign.invalid")),
        ProbeKind::WrongContentType => Some((header::CONTENT_TYPE.as_str(), "text/plain")),
        ProbeKind::WrongAccept => Some((header::ACCEPT.as_str(), "text/plain")),
        _ => None,
    };
    if let Some((name, value)) = invalid_header {
        headers.insert(name, encode_header_value(value));
    }
    let deadline = connection.create_request_deadline();
    let http_method = match kind {
        ProbeKind::Get => Some(Method::GET),
        ProbeKind::Delete => Some(Method::DELETE),
        _ => None,
    };
    let transport = &mut connection.transport;
    let reply = (http_method
        .and_then(|method| transport.send_empty_request(&method, &headers, deadline)))
    .unwrap_or_else(|| transport.send_message(&message, &headers, deadline));
    connection.close_on_error(reply)
}
