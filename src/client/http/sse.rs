//! The deprecated HTTP+SSE transport (2024): one POST per message, and one stream for all responses.

use serde_json::Value;
use ureq::http::{HeaderMap, HeaderValue, Method, header};
use url::Url;

use super::client::{HttpClient, require_same_origin};
use super::event_stream::{self, ENDPOINT_EVENT, EventStream, is_event_stream};
use super::read_deadline::ReadDeadline;
use crate::client::deadline::Deadline;
use crate::client::error::ClientError;
use crate::client::response::TransportResponse;
use crate::client::rpc::MessageReader;

pub struct SseTransport {
    client: HttpClient,
    /// The URL that the `endpoint` event named.
    message_url: Url,
    stream: EventStream,
    read_deadline: ReadDeadline,
}

impl SseTransport {
    /// The inner error is a response that is not an event stream, such as a 401.
    pub fn open(
        url: &Url,
        user_headers: &HeaderMap,
        max_message_bytes: u64,
        deadline: Deadline,
    ) -> Result<Result<Self, TransportResponse>, ClientError> {
        let mut headers = user_headers.clone();
        headers.insert(
            header::ACCEPT,
            HeaderValue::from_static(event_stream::MIME_TYPE),
        );
        let read_deadline = ReadDeadline::new(deadline);
        let response = HttpClient::with_read_deadline(read_deadline.clone()).send_request(
            &Method::GET,
            url,
            &headers,
            b"",
            deadline,
        )?;
        let reply = TransportResponse::from_http_response(&response);
        if !response.status().is_success() || !is_event_stream(response.body()) {
            return Ok(Err(reply));
        }
        let mut stream = EventStream::new(response.into_body(), max_message_bytes);
        let event = stream.read_event(deadline)?;
        let message_url = url.join(event.data.trim()).ok();
        let Some(message_url) = message_url.filter(|_| event.event == ENDPOINT_EVENT) else {
            return Ok(Err(reply));
        };
        Ok(Ok(Self {
            client: HttpClient::default(),
            message_url: require_same_origin(message_url, url)?,
            stream,
            read_deadline,
        }))
    }

    pub fn post_message(
        &mut self,
        message: &Value,
        headers: &HeaderMap,
        reader: &mut MessageReader,
        deadline: Deadline,
    ) -> Result<TransportResponse, ClientError> {
        let post = |message: &Value| {
            let body = message.to_string();
            (self.client).send_request(
                &Method::POST,
                &self.message_url,
                headers,
                body.as_bytes(),
                deadline,
            )
        };
        let response = post(message)?;
        let mut reply = TransportResponse::from_http_response(&response);
        if response.status().is_success() && !message["id"].is_null() {
            self.read_deadline.set(deadline);
            let send_response = |response: &Value| post(response).map(drop);
            reply.rpc_result =
                Some(
                    self.stream
                        .read_response(message, reader, deadline, send_response)?,
                );
        }
        Ok(reply)
    }
}
