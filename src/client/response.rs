//! What a transport received for one message.

use std::time::{Duration, SystemTime};

use ureq::http::{HeaderMap, Response};

use super::error::ClientError;
use super::http::challenge::BearerChallenge;
use super::http::client::get_header_text;
use super::rpc::RpcResult;

/// The delay before each retry of a transient failure that has no `Retry-After`.
pub const RETRY_DELAYS: [Duration; 3] = [
    Duration::from_millis(250),
    Duration::from_millis(500),
    Duration::from_secs(1),
];

#[derive(Default)]
pub struct TransportResponse {
    /// The HTTP status. `None` on stdio.
    pub status: Option<u16>,
    pub rpc_result: Option<RpcResult>,
    /// `None` if there is no `WWW-Authenticate` header.
    pub challenge: Option<BearerChallenge>,
    pub retry_after: Option<Duration>,
    /// The response's `id` differs from the request's.
    pub has_wrong_id: bool,
}

impl TransportResponse {
    /// Reads the status and the headers, but not the body.
    pub fn from_http_response<Body>(response: &Response<Body>) -> Self {
        let headers = response.headers();
        Self {
            status: Some(response.status().as_u16()),
            challenge: BearerChallenge::from_headers(headers),
            retry_after: read_retry_after(headers),
            ..Self::default()
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient_failure(&self) -> bool {
        matches!(
            (self.status, &self.rpc_result),
            (Some(429 | 503), _) | (Some(500 | 502 | 504..), None)
        )
    }

    pub fn into_rpc_result(self) -> Result<RpcResult, ClientError> {
        match (
            self.status.unwrap_or_default(),
            self.challenge,
            self.rpc_result,
        ) {
            (403, Some(challenge), _) => Err(match challenge.get_missing_scope() {
                Some(scope) => ClientError::InsufficientScope(scope.to_owned()),
                None => ClientError::Unauthorized(403),
            }),
            (401, ..) => Err(ClientError::Unauthorized(401)),
            (status @ (403 | 429), ..) | (status, _, None) => Err(ClientError::HttpStatus(status)),
            (.., Some(rpc_result)) => Ok(rpc_result),
        }
    }
}

pub fn read_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = get_header_text(headers, "retry-after")?;
    text.trim()
        .parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(|| {
            let time = httpdate::parse_http_date(text).ok()?;
            Some(time.duration_since(SystemTime::now()).unwrap_or_default())
        })
}
