//! The malformed requests of `--probe`, and the responses that a snapshot records.

use serde::{Deserialize, Serialize};

use crate::model::wire::Transport;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProbeKind {
    HeaderMismatch,
    UnsupportedVersion,
    MissingCapabilities,
    UnknownMethod,
    ForeignOrigin,
    Get,
    Delete,
    WrongContentType,
    WrongAccept,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeResponse {
    pub probe: ProbeKind,
    /// The HTTP status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The JSON-RPC error's code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i64>,
    /// Why no response was received.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

impl ProbeKind {
    pub const ALL: [Self; 9] = [
        Self::HeaderMismatch,
        Self::UnsupportedVersion,
        Self::MissingCapabilities,
        Self::UnknownMethod,
        Self::ForeignOrigin,
        Self::Get,
        Self::Delete,
        Self::WrongContentType,
        Self::WrongAccept,
    ];

    /// Returns why this probe does not apply to a server with this `transport` and `stateless` mode.
    pub fn get_skip_reason(self, transport: Transport, stateless: bool) -> Option<&'static str> {
        let is_http = transport == Transport::Http;
        match self {
            Self::UnknownMethod => None,
            _ if transport == Transport::Sse => Some("it needs Streamable HTTP"),
            Self::UnsupportedVersion if is_http || stateless => None,
            Self::UnsupportedVersion => {
                Some("a 2025 server negotiates its version in `initialize`")
            }
            Self::MissingCapabilities if stateless => None,
            Self::MissingCapabilities => Some("a 2025 server gets capabilities in `initialize`"),
            _ if !is_http => Some("it needs HTTP"),
            Self::HeaderMismatch if !stateless => Some("a 2025 server has no such header"),
            Self::Get | Self::Delete if !stateless => Some("a 2025 server may accept it"),
            _ => None,
        }
    }

    /// Returns the probe's name and the risk of an incorrect response.
    pub fn get_name_and_risk(self) -> (&'static str, &'static str) {
        match self {
            Self::HeaderMismatch => (
                "a header that contradicts the body",
                "a gateway that trusts `Mcp-Method` may forward a different method",
            ),
            Self::UnsupportedVersion => (
                "an unsupported version",
                "a client cannot tell which version to retry with",
            ),
            Self::MissingCapabilities => (
                "a request without client capabilities",
                "a client may receive messages that it does not support",
            ),
            Self::UnknownMethod => (
                "an unknown method",
                "a client cannot distinguish an unsupported method from a server error",
            ),
            Self::ForeignOrigin => (
                "a foreign `Origin`",
                "a web page may reach the server by DNS rebinding",
            ),
            Self::Get => ("GET", "an older client may wait indefinitely for a stream"),
            Self::Delete => (
                "DELETE",
                "an older client may assume that it supports sessions",
            ),
            Self::WrongContentType => (
                "a wrong `Content-Type`",
                "a web page can send it requests with no preflight",
            ),
            Self::WrongAccept => (
                "a wrong `Accept`",
                "a client may receive a content type that it cannot parse",
            ),
        }
    }
}
