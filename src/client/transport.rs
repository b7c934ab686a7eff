//! Delivers single messages to one server, over whichever transport it uses.

use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderMap, Method};

use super::deadline::Deadline;
use super::error::ClientError;
use super::http::sse::SseTransport;
use super::http::streamable::HttpTransport;
use super::response::TransportResponse;
use super::rpc::{MessageReader, RpcResult};
use super::stdio::StdioTransport;
use super::target::Target;
use crate::model::wire::Transport;
use crate::source::limits::Limits;

const END_SESSION_TIMEOUT: Duration = Duration::from_secs(2);

enum OpenTransport {
    Stdio(StdioTransport),
    Http(HttpTransport),
    Sse(SseTransport),
}

/// Opens on the first message, and again after `close`.
pub struct LazyTransport {
    pub target: Target,
    pub kind: Transport,
    reader: MessageReader,
    open_transport: Option<OpenTransport>,
    /// The first line on a server process's stdout that was not a JSON-RPC message.
    pub non_rpc_line: Option<String>,
    /// The tail of the last server process's stderr.
    pub stderr: String,
    /// A response to a notification. On stdio it is known only after `close`.
    pub notification_result: Option<RpcResult>,
}

impl LazyTransport {
    pub fn new(target: Target, limits: Limits) -> Self {
        Self {
            kind: match target {
                Target::Stdio(_) => Transport::Stdio,
                Target::Http(_) => Transport::Http,
            },
            target,
            reader: MessageReader::new(limits),
            open_transport: None,
            non_rpc_line: None,
            stderr: String::new(),
            notification_result: None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.open_transport.is_some()
    }

    pub fn has_session(&self) -> bool {
        matches!(&self.open_transport, Some(OpenTransport::Http(http)) if http.session_id.is_some())
    }

    /// Takes the response to a server process's first request, if it arrived after the timeout.
    pub fn take_late_result(&mut self) -> Option<RpcResult> {
        match &mut self.open_transport {
            Some(OpenTransport::Stdio(stdio)) => stdio.late_result.take(),
            _ => None,
        }
    }

    /// Sends a request or a notification. `headers` override the user's headers of the same name.
    pub fn send_message(
        &mut self,
        message: &Value,
        headers: &HeaderMap,
        deadline: Deadline,
    ) -> Result<TransportResponse, ClientError> {
        deadline.get_remaining_time()?;
        self.reader.begin_request();
        let headers = self.merge_headers(headers);
        let limit = self.reader.limits.max_message_bytes;
        let transport = match (self.open_transport.take(), &self.target) {
            (Some(transport), _) => transport,
            (None, Target::Stdio(command)) => {
                OpenTransport::Stdio(StdioTransport::open(command, limit)?)
            }
            (None, Target::Http(endpoint)) if self.kind == Transport::Sse => {
                match SseTransport::open(&endpoint.url, &endpoint.headers, limit, deadline)? {
                    Ok(sse) => OpenTransport::Sse(sse),
                    Err(response) => return Ok(response),
                }
            }
            (None, Target::Http(endpoint)) => {
                OpenTransport::Http(HttpTransport::new(endpoint.url.clone()))
            }
        };
        let reader = &mut self.reader;
        match self.open_transport.insert(transport) {
            OpenTransport::Http(http) => http.post_message(message, &headers, reader, deadline),
            OpenTransport::Sse(sse) => sse.post_message(message, &headers, reader, deadline),
            OpenTransport::Stdio(stdio) if message["id"].is_null() => {
                stdio.send_notification(message);
                Ok(TransportResponse::default())
            }
            OpenTransport::Stdio(stdio) => Ok(TransportResponse {
                rpc_result: Some(stdio.send_request(message, deadline, reader)?),
                ..TransportResponse::default()
            }),
        }
    }

    /// Sends a request without a body. Returns `None` unless Streamable HTTP is open.
    pub fn send_empty_request(
        &self,
        method: &Method,
        headers: &HeaderMap,
        deadline: Deadline,
    ) -> Option<Result<TransportResponse, ClientError>> {
        let OpenTransport::Http(http) = self.open_transport.as_ref()? else {
            return None;
        };
        let response = http.send_request(method, &self.merge_headers(headers), "", deadline);
        Some(response.map(|response| TransportResponse::from_http_response(&response)))
    }

    /// Stops the server process or ends the session. `headers` are sent with the latter.
    pub fn close(&mut self, headers: &HeaderMap) {
        match self.open_transport.take() {
            Some(OpenTransport::Stdio(mut stdio)) => {
                self.stderr = stdio.get_stderr_tail();
                self.non_rpc_line = self.non_rpc_line.take().or(stdio.non_rpc_line.take());
                self.notification_result = stdio
                    .notification_result
                    .take()
                    .or(self.notification_result.take());
            }
            Some(OpenTransport::Http(http)) => {
                // Independent of the audit's deadline, so that an expired audit leaves no session.
                let timeout = END_SESSION_TIMEOUT.min(self.reader.limits.request_timeout);
                http.end_session(&self.merge_headers(headers), Deadline::for_request(timeout));
            }
            Some(OpenTransport::Sse(_)) | None => {}
        }
    }

    fn merge_headers(&self, headers: &HeaderMap) -> HeaderMap {
        let mut merged = match &self.target {
            Target::Http(endpoint) => endpoint.headers.clone(),
            Target::Stdio(_) => HeaderMap::new(),
        };
        merged.extend(headers.clone());
        merged
    }
}
