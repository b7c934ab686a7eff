//! The observed protocol behavior of a live server.

mod checks;

use std::fmt;

pub use checks::{CheckOutcome, WireCheck};
use serde::{Deserialize, Serialize};

use super::{EXTENSION, Json};
use crate::source::Location;

/// The stateless revision of the protocol.
pub const MODERN_VERSION: &str = "2026-07-28";

/// A field is `None` if it was not observed.
#[derive(Clone, Debug, Default)]
pub struct WireObservations {
    pub transport: Option<Transport>,
    /// The exact URL. `None` if a credential was redacted from it.
    pub url: Option<String>,
    pub handshake: Option<HandshakeResult>,
    /// Where an HTTP server issued a session id.
    pub session: Option<Location>,
    /// The first line on a stdio server's stdout that was not a JSON-RPC message.
    pub stray_output: Option<Location>,
    /// One for each method on a stateless server, and one for each method with a wrong response id.
    pub envelopes: Vec<Envelope>,
    pub notification: Option<Notification>,
    /// The number of listed resources, or the error from `resources/list`.
    pub resources_list: Option<Result<usize, ListError>>,
    /// A tool, a resource list or a tool result references a view.
    pub has_views: bool,
    /// The `ui://` templates. Their views cannot be read without arguments.
    pub templates: Vec<String>,
    /// The views that were not read, each with the reason.
    pub unread_views: Vec<(String, &'static str)>,
    pub cache_policies: Vec<CachePolicy>,
    /// The tools that `--call` named.
    pub calls: Vec<ToolCallResult>,
    /// One for each tool that has a view and that the model can call; or why the tools could not
    /// be listed without the extension.
    pub fallbacks: Option<Result<Vec<ToolFallback>, ListError>>,
    /// Empty without `--probe`.
    pub probes: Vec<ProbeResult>,
}

impl WireObservations {
    pub fn advertises_resources(&self) -> bool {
        let handshake = self.handshake.as_ref();
        handshake.is_some_and(|handshake| handshake.advertises_capability(&["resources"]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Http,
    /// The deprecated transport of 2024.
    Sse,
}

impl fmt::Display for Transport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Stdio => "stdio",
            Self::Http => "Streamable HTTP",
            Self::Sse => "HTTP+SSE",
        })
    }
}

/// The response to `server/discover`, or else to `initialize`.
#[derive(Clone, Debug)]
pub struct HandshakeResult {
    pub location: Location,
    /// The server could be used without `initialize`.
    pub stateless: bool,
    /// The negotiated protocol version.
    pub version: String,
    /// Every protocol version that the server reported.
    pub supported_versions: Vec<String>,
    /// The server's self-reported name and version.
    pub server_info: Option<String>,
    pub capabilities: Option<Json>,
}

impl HandshakeResult {
    pub fn supports_modern_version(&self) -> bool {
        self.supported_versions
            .iter()
            .any(|version| version == MODERN_VERSION)
    }

    pub fn advertises_capability(&self, path: &[&str]) -> bool {
        let capability = self
            .capabilities
            .as_ref()
            .and_then(|json| json.get_path(path));
        capability.is_some_and(|json| json.value != super::JsonValue::Null)
    }

    pub fn advertises_apps(&self) -> bool {
        self.advertises_capability(&["extensions", EXTENSION])
    }
}

#[derive(Clone, Debug)]
pub struct Envelope {
    /// The first result that has an invalid field, or else the first result.
    pub location: Location,
    pub method: String,
    /// The required fields that are missing or invalid.
    pub invalid_fields: Vec<&'static str>,
}

/// A notification that the audit sent.
#[derive(Clone, Debug)]
pub struct Notification {
    pub method: String,
    /// The JSON-RPC response, which a notification must not receive.
    pub response: Option<Location>,
}

/// An error or malformed response to a list request.
#[derive(Clone, Debug)]
pub struct ListError {
    pub location: Box<Location>,
    pub reason: String,
}

/// How a view's `resources/read` result may be cached.
#[derive(Clone, Debug)]
pub struct CachePolicy {
    /// An index into the server's apps.
    pub app_index: usize,
    /// The result's `cacheScope`.
    pub scope: Json,
    pub ttl_ms: Option<u64>,
    /// The view contains the caller's credential, or differs for a caller without it.
    pub differs_by_caller: bool,
}

#[derive(Clone, Debug)]
pub struct ToolCallResult {
    pub location: Location,
    pub tool: String,
    pub content: ResultContent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResultContent {
    /// Text that a host without Apps can show.
    Text,
    NoText,
    /// Text that only refers to the view, or is the view's markup.
    Placeholder,
    /// The result cannot be classified, as with an error or an input request. Contains the reason.
    Inconclusive(String),
}

/// How a tool is listed for a client without the Apps extension.
#[derive(Clone, Debug)]
pub struct ToolFallback {
    /// The tool, as listed with the extension.
    pub location: Location,
    pub tool: String,
    pub without_apps: FallbackBehavior,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FallbackBehavior {
    PlainTool,
    KeepsBinding,
    Unlisted,
}

/// The result of sending a request that the server should reject.
#[derive(Clone, Debug)]
pub struct ProbeResult {
    pub location: Location,
    /// What was sent, such as "an unknown method".
    pub name: String,
    pub outcome: CheckOutcome,
    /// The response, or why the request was not sent.
    pub detail: String,
    /// The expected response.
    pub expected: &'static str,
    /// The consequence of an incorrect response.
    pub risk: &'static str,
    /// The specification lets a server accept it.
    pub may_accept: bool,
}
