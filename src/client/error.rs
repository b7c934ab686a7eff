//! Client errors, and the help text for each.

use std::time::Duration;

use serde_json::Value;

use crate::source::limits::MIB;

/// The number of failed requests after which no more are sent, to bound the total wait.
pub const MAX_FAILURES: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("the command could not be started: {0}")]
    Spawn(std::io::Error),
    #[error("the server could not be reached: {0}")]
    Unreachable(String),
    #[error("the request timed out after {} s", .0.as_secs_f64())]
    Timeout(Duration),
    #[error("the audit exceeded its time limit of {} s", .0.as_secs_f64())]
    AuditTimeout(Duration),
    #[error("the server {0} before it responded")]
    Exited(String),
    #[error("the stream ended before a JSON-RPC response was received")]
    Interrupted,
    #[error("the server sent a message larger than the size limit of {} MiB", to_mebibytes(*.0))]
    MessageTooLarge(u64),
    #[error("the server's responses exceed the memory limit of {} MiB", to_mebibytes(*.0))]
    MemoryLimitExceeded(u64),
    #[error("the server sent too much output before the response")]
    ExcessiveOutput,
    #[error("the server sent a message that is not valid JSON: {0}")]
    InvalidJson(String),
    #[error("the server returned HTTP {0}: credentials are missing or were rejected")]
    Unauthorized(u16),
    #[error("the server returned HTTP 403: the token lacks the scope `{0}`")]
    InsufficientScope(String),
    #[error("the server sent the `endpoint` event of the HTTP+SSE transport instead of a response")]
    SseEndpoint,
    #[error("the server still returned only a `requestState` after {0} requests")]
    TooManyRoundTrips(usize),
    #[error("the server returned HTTP {0} with no JSON-RPC response")]
    HttpStatus(u16),
    #[error("the server redirects to another origin, {0}")]
    CrossOriginRedirect(String),
    #[error("the server redirects in a loop")]
    RedirectLoop,
    #[error("the server rejected the handshake: {0}")]
    HandshakeRejected(String),
    #[error("the server offers only unsupported protocol versions: {0}")]
    UnsupportedVersion(String),
    #[error("the server repeats a cursor, so the list never ends")]
    CursorLoop,
    #[error("the list exceeds the limit of {0} pages")]
    TooManyPages(usize),
    #[error("the audit was aborted after too many consecutive failed requests")]
    TooManyFailures,
    #[error("the login failed: {0:#}")]
    Login(anyhow::Error),
}

impl ClientError {
    /// The message is truncated later, after credentials are redacted.
    pub fn from_handshake_error(error: &Value) -> Self {
        let message = error["message"].as_str().unwrap_or_default();
        Self::HandshakeRejected(format!("error {}, {message}", error["code"]))
    }

    pub fn get_help(&self) -> &'static str {
        match self {
            Self::Spawn(_) => {
                "Check the command's name and working directory, and that it is on the PATH. It is not run by a shell, so pass its arguments separately and its variables with `--env`."
            }
            Self::Unreachable(_) => {
                "Check the URL and the proxy settings. A private CA must be in the system's store."
            }
            Self::Timeout(_) => "Check that the target is an MCP server, or raise `--timeout`.",
            Self::AuditTimeout(_) => "If you trust the server, raise `--limit audit-time`.",
            Self::Exited(_) => {
                "Run the command directly to check it. It gets a minimal environment, so pass required variables with `--env`."
            }
            Self::MessageTooLarge(_) => "If you trust the server, raise `--limit message-size`.",
            Self::MemoryLimitExceeded(_) => {
                "If you trust the server, raise `--limit archive-size`."
            }
            Self::TooManyPages(_) => "If you trust the server, raise `--limit list-pages`.",
            Self::Unauthorized(_) | Self::HttpStatus(403) => {
                "Use `--login`, `--bearer-env` or `--header`."
            }
            Self::InsufficientScope(_) => {
                "Use a token that has this scope, or `--login` with a client that may request it."
            }
            Self::HttpStatus(429) => "The server limits the request rate. Audit it again later.",
            Self::HttpStatus(200..300 | 404 | 405) => {
                "Give the URL of the Streamable HTTP endpoint, which often ends in `/mcp`."
            }
            Self::CrossOriginRedirect(_) => {
                "The redirect was not followed. If you trust that origin, audit it directly."
            }
            Self::UnsupportedVersion(_) => {
                "Use a release of mcp-app-lint that supports one of these versions."
            }
            Self::CursorLoop => "The server must omit `nextCursor` from the last page.",
            Self::TooManyFailures => "Fix the preceding failures, and audit again.",
            Self::Login(_) => "Try again, or pass a token with `--bearer-env`.",
            Self::Interrupted
            | Self::SseEndpoint
            | Self::TooManyRoundTrips(_)
            | Self::ExcessiveOutput
            | Self::InvalidJson(_)
            | Self::HttpStatus(_)
            | Self::RedirectLoop
            | Self::HandshakeRejected(_) => "Check the server's log, and audit again.",
        }
    }
}

fn to_mebibytes(bytes: u64) -> f64 {
    bytes as f64 / MIB as f64
}
