//! Detects whether a server uses the stateless or the legacy (2025) protocol.

use std::time::Duration;

use serde_json::{Value, json};

use super::connection::Connection;
use super::error::ClientError;
use super::oauth::{AuthTrigger, Authenticator};
use super::rpc::RpcResult;
use crate::model::wire::{MODERN_VERSION, Transport};
use crate::protocol::error_codes::{HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION};
use crate::protocol::snapshot::{Exchange, iter_strings};

const DISCOVER: &str = "server/discover";

/// Some legacy servers never respond to an unknown method.
const DISCOVER_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns the `server/discover` or `initialize` exchange that opened the connection.
pub fn perform_handshake(connection: &mut Connection) -> Result<Exchange, ClientError> {
    let is_stdio = connection.transport.kind == Transport::Stdio;
    let timeout = is_stdio.then(|| DISCOVER_TIMEOUT.min(connection.limits.request_timeout / 2));
    let mut discover_result = send_discover_request(connection, timeout);
    // A server may show more to a user who is logged in, even if it never asks for a token.
    if (connection.authenticator.as_ref()).is_some_and(Authenticator::is_login_pending)
        && !matches!(
            discover_result,
            Err(ClientError::Unreachable(_) | ClientError::AuditTimeout(_))
        )
        && connection.request_authorization(AuthTrigger::UserRequest)?
    {
        discover_result = send_discover_request(connection, timeout);
    }
    let mut discover_timed_out = false;
    match discover_result {
        Ok(rpc_result) if supports_stateless_protocol(&rpc_result)? => {
            return create_handshake_exchange(connection, DISCOVER, rpc_result);
        }
        // A rate limit does not indicate the protocol version.
        Err(error @ ClientError::HttpStatus(429)) => return Err(error),
        Ok(_)
        | Err(ClientError::HttpStatus(_) | ClientError::Interrupted | ClientError::SseEndpoint) => {
        }
        Err(ClientError::Timeout(_)) if is_stdio => discover_timed_out = true,
        Err(ClientError::Exited(_)) => connection.close(),
        Err(error) => return Err(error),
    }
    let mut rpc_result = initialize_with_sse_fallback(connection);
    if discover_timed_out && matches!(rpc_result, Err(ClientError::Exited(_))) {
        rpc_result = connection.initialize();
    }
    if let Some(late_result) = connection.transport.take_late_result()
        && supports_stateless_protocol(&late_result)?
    {
        // The server was only slow to start. Restart it: `initialize` may have put it in legacy mode.
        connection.close();
        connection.legacy_version = None;
        connection.take_notification_exchange();
        let rpc_result = send_discover_request(connection, None)?;
        return create_handshake_exchange(connection, DISCOVER, rpc_result);
    }
    create_handshake_exchange(connection, "initialize", rpc_result?)
}

fn initialize_with_sse_fallback(connection: &mut Connection) -> Result<RpcResult, ClientError> {
    let result = connection.initialize();
    if !matches!(
        result,
        Err(ClientError::HttpStatus(400 | 404 | 405) | ClientError::SseEndpoint)
    ) {
        return result;
    }
    connection.close();
    connection.transport.kind = Transport::Sse;
    match connection.initialize() {
        // The URL has no event stream either, so the first error is the relevant one.
        Err(ClientError::HttpStatus(_)) if !connection.transport.is_open() => {
            connection.transport.kind = Transport::Http;
            result
        }
        sse_result => sse_result,
    }
}

/// Retries `method` after `initialize`, for a server that advertised the stateless protocol but
/// rejected `method`. Returns the `initialize` exchange if the retry succeeds.
pub fn retry_as_legacy(connection: &mut Connection, method: &str) -> Option<Exchange> {
    let rpc_result = connection.initialize().ok().filter(Result::is_ok);
    if let Some(rpc_result) = rpc_result
        && let Ok(Ok(_)) = connection.send_request(method, &json!({}), &Value::Null)
    {
        return create_handshake_exchange(connection, "initialize", rpc_result).ok();
    }
    if !connection.is_stateless() {
        connection.close();
        connection.legacy_version = None;
    }
    None
}

fn send_discover_request(
    connection: &mut Connection,
    timeout: Option<Duration>,
) -> Result<RpcResult, ClientError> {
    let send = |connection: &mut Connection| {
        connection.send_with_retries(DISCOVER, &json!({}), &Value::Null, timeout)
    };
    match send(connection) {
        Err(ClientError::Interrupted) => send(connection),
        reply => reply,
    }?
    .into_rpc_result()
}

/// Returns `Ok(false)` if the caller should fall back to `initialize`.
fn supports_stateless_protocol(rpc_result: &RpcResult) -> Result<bool, ClientError> {
    let versions: Vec<_> = match rpc_result {
        Ok(result) => iter_strings(&result["supportedVersions"]).collect(),
        Err(error) => match error["code"].as_i64() {
            Some(UNSUPPORTED_VERSION) => iter_strings(&error["data"]["supported"]).collect(),
            Some(HEADER_MISMATCH | MISSING_CAPABILITY) => {
                return Err(ClientError::from_handshake_error(error));
            }
            _ => Vec::new(),
        },
    };
    if !versions.is_empty() && versions.iter().all(|&version| version > MODERN_VERSION) {
        return Err(ClientError::UnsupportedVersion(versions.join(", ")));
    }
    Ok(rpc_result.is_ok() && versions.contains(&MODERN_VERSION))
}

fn create_handshake_exchange(
    connection: &Connection,
    method: &str,
    rpc_result: RpcResult,
) -> Result<Exchange, ClientError> {
    let result = rpc_result.map_err(|error| ClientError::from_handshake_error(&error))?;
    Ok(Exchange {
        session: connection.transport.has_session(),
        ..Exchange::from_response(method, Ok(result))
    })
}
