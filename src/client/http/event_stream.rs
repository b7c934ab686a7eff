//! Reads JSON-RPC messages from a stream of server-sent events.

use std::io::{BufRead, BufReader};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use sse_core::{MessageEvent, SseDecoder, SseEvent};
use ureq::{Body, BodyReader};

use super::client::convert_read_error;
use crate::client::deadline::Deadline;
use crate::client::error::ClientError;
use crate::client::rpc::{self, Message, MessageReader, RpcResult};

pub const MIME_TYPE: &str = "text/event-stream";
/// The first event of the HTTP+SSE transport.
pub const ENDPOINT_EVENT: &str = "endpoint";
const DEFAULT_RETRY_DELAY: Duration = Duration::from_millis(250);

pub struct EventStream {
    body: BufReader<BodyReader<'static>>,
    decoder: SseDecoder,
    max_message_bytes: u64,
    /// The bytes read since the last response.
    byte_count: u64,
    /// How long to wait before resuming.
    pub retry_delay: Duration,
}

pub fn is_event_stream(body: &Body) -> bool {
    (body.mime_type()).is_some_and(|name| name.eq_ignore_ascii_case(MIME_TYPE))
}

impl EventStream {
    pub fn new(body: Body, max_message_bytes: u64) -> Self {
        let limit = NonZeroUsize::MIN.saturating_add(max_message_bytes as usize);
        Self {
            body: BufReader::new(body.into_reader()),
            decoder: SseDecoder::with_limit(limit),
            max_message_bytes,
            byte_count: 0,
            retry_delay: DEFAULT_RETRY_DELAY,
        }
    }

    pub fn get_last_event_id(&self) -> Option<Arc<str>> {
        self.decoder.last_event_id().cloned()
    }

    /// Continues the stream with the body of a new response.
    pub fn resume_with(&mut self, body: Body) {
        self.body = BufReader::new(body.into_reader());
        self.decoder.reconnect();
    }

    /// Reads up to the response to `request`, and passes the responses to the server's own requests
    /// to `send_response`. Returns [`ClientError::Interrupted`] if the stream ends first.
    pub fn read_response(
        &mut self,
        request: &Value,
        reader: &mut MessageReader,
        deadline: Deadline,
        send_response: impl Fn(&Value) -> Result<(), ClientError>,
    ) -> Result<RpcResult, ClientError> {
        loop {
            let event = self.read_event(deadline)?;
            if event.event == ENDPOINT_EVENT {
                return Err(ClientError::SseEndpoint);
            }
            match reader.read_message(event.data.as_bytes())? {
                Message::Response { id, rpc_result }
                    if id == request["id"] || id.is_null() || request["id"].is_null() =>
                {
                    self.byte_count = 0;
                    return Ok(rpc_result);
                }
                Message::Request { id, method } if rpc::is_legacy_request(request) => {
                    send_response(&rpc::respond_to_server_request(&id, &method))?;
                }
                _ => {}
            }
        }
    }

    pub fn read_event(&mut self, deadline: Deadline) -> Result<MessageEvent, ClientError> {
        loop {
            let mut chunk =
                (self.body.fill_buf()).map_err(|error| convert_read_error(error, deadline))?;
            let length = chunk.len();
            if length == 0 {
                return self
                    .take_unterminated_event()
                    .ok_or(ClientError::Interrupted);
            }
            let event = self.decoder.next(&mut chunk);
            let consumed_length = length - chunk.len();
            self.body.consume(consumed_length);
            self.byte_count += consumed_length as u64;
            match event {
                Some(Err(_)) => return Err(ClientError::MessageTooLarge(self.max_message_bytes)),
                // Allows one maximum-size message, preceded by the same amount of other data.
                _ if self.byte_count > 2 * self.max_message_bytes => {
                    return Err(ClientError::ExcessiveOutput);
                }
                Some(Ok(SseEvent::Message(event))) => return Ok(event),
                Some(Ok(SseEvent::Retry(delay))) => {
                    self.retry_delay = Duration::from_millis(delay.into())
                }
                None => {}
            }
        }
    }

    /// Returns a final event that lacks only its blank line. The id of a truncated event is discarded.
    fn take_unterminated_event(&mut self) -> Option<MessageEvent> {
        let last_event_id = self.get_last_event_id();
        match self.decoder.next(&mut &b"\n\n"[..]) {
            Some(Ok(SseEvent::Message(event)))
                if serde_json::from_str::<serde::de::IgnoredAny>(&event.data).is_ok() =>
            {
                Some(event)
            }
            _ => {
                self.decoder.reconnect_with_id(last_event_id);
                None
            }
        }
    }
}
