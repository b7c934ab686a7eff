//! The Streamable HTTP transport: one POST per message, with a JSON or event stream response.

use serde_json::Value;
use ureq::Body;
use ureq::http::{HeaderMap, HeaderValue, Method, Response, header};
use url::Url;

use super::client::{HttpClient, read_body};
use super::event_stream::{self, EventStream, is_event_stream};
use crate::client::deadline::Deadline;
use crate::client::error::ClientError;
use crate::client::response::TransportResponse;
use crate::client::rpc::{self, Message, MessageReader, RpcResult};

const SESSION_ID_HEADER: &str = "mcp-session-id";

pub struct HttpTransport {
    client: HttpClient,
    url: Url,
    pub session_id: Option<HeaderValue>,
}

impl HttpTransport {
    pub fn new(url: Url) -> Self {
        Self {
            client: HttpClient::default(),
            url,
            session_id: None,
        }
    }

    pub fn post_message(
        &mut self,
        message: &Value,
        headers: &HeaderMap,
        reader: &mut MessageReader,
        deadline: Deadline,
    ) -> Result<TransportResponse, ClientError> {
        let response = self.send_request(&Method::POST, headers, &message.to_string(), deadline)?;
        // Some legacy servers also send a session ID with an error status, and then discard it.
        if let Some(session_id) = response.headers().get(SESSION_ID_HEADER)
            && response.status().is_success()
        {
            self.session_id = Some(session_id.clone());
        }
        let mut reply = TransportResponse::from_http_response(&response);
        let (status, body) = (response.status(), response.into_body());
        let limit = reader.limits.max_message_bytes;
        if status == 401 || status == 202 && is_event_stream(&body) {
            return Ok(reply);
        }
        if is_event_stream(&body) {
            let stream = EventStream::new(body, limit);
            reply.rpc_result = match self.read_stream(stream, message, headers, reader, deadline) {
                Err(ClientError::Interrupted)
                    if message["id"].is_null() || !status.is_success() =>
                {
                    None
                }
                result => Some(result?),
            };
        } else if let Message::Response { id, rpc_result } =
            reader.read_message(&read_body(body, limit, deadline)?)?
        {
            // An error may have no id, and a gateway's error page may have any.
            let may_differ = rpc_result.is_err() && (id.is_null() || !status.is_success());
            reply.has_wrong_id = id != message["id"] && !message["id"].is_null() && !may_differ;
            reply.rpc_result = Some(rpc_result);
        }
        Ok(reply)
    }

    /// Ignores errors: a server may reject the DELETE, and the session then expires.
    pub fn end_session(self, headers: &HeaderMap, deadline: Deadline) {
        if self.session_id.is_some() {
            let _ = self.send_request(&Method::DELETE, headers, "", deadline);
        }
    }

    pub fn send_request(
        &self,
        method: &Method,
        headers: &HeaderMap,
        body: &str,
        deadline: Deadline,
    ) -> Result<Response<Body>, ClientError> {
        let mut headers = headers.clone();
        if let Some(session_id) = &self.session_id {
            headers.insert(SESSION_ID_HEADER, session_id.clone());
        }
        (self.client).send_request(method, &self.url, &headers, body.as_bytes(), deadline)
    }

    fn read_stream(
        &self,
        mut stream: EventStream,
        request: &Value,
        headers: &HeaderMap,
        reader: &mut MessageReader,
        deadline: Deadline,
    ) -> Result<RpcResult, ClientError> {
        let send_response = |response: &Value| {
            self.send_request(&Method::POST, headers, &response.to_string(), deadline)
                .map(drop)
        };
        let is_resumable = rpc::is_legacy_request(request) && !request["id"].is_null();
        loop {
            match stream.read_response(request, reader, deadline, send_response) {
                Err(ClientError::Interrupted) if is_resumable => {
                    self.resume_stream(&mut stream, headers, deadline)?;
                }
                result => return result,
            }
        }
    }

    /// A legacy (2025) server may close a stream after an event id, and continue it on a GET.
    fn resume_stream(
        &self,
        stream: &mut EventStream,
        headers: &HeaderMap,
        deadline: Deadline,
    ) -> Result<(), ClientError> {
        let last_event_id = (stream.get_last_event_id())
            .and_then(|id| HeaderValue::from_bytes(id.as_bytes()).ok())
            .ok_or(ClientError::Interrupted)?;
        if !deadline.try_sleep(stream.retry_delay) {
            return Err(deadline.create_error());
        }
        let mut headers = headers.clone();
        headers.remove(header::CONTENT_TYPE);
        headers.insert(
            header::ACCEPT,
            HeaderValue::from_static(event_stream::MIME_TYPE),
        );
        headers.insert("last-event-id", last_event_id);
        let response = self.send_request(&Method::GET, &headers, "", deadline)?;
        if !response.status().is_success() || !is_event_stream(response.body()) {
            return Err(ClientError::Interrupted);
        }
        stream.resume_with(response.into_body());
        Ok(())
    }
}
