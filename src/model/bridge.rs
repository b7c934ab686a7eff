//! Facts about how a view communicates with its host, and what it expects of the host's sandbox.

use serde::{Deserialize, Serialize};

use super::Json;
use super::facts::Trigger;
use crate::source::Location;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bridge {
    /// The view bundles or imports the official SDK, which does the handshake.
    pub uses_sdk: bool,
    /// The view uses `window.openai`.
    pub uses_openai: bool,
    /// The first use of `window.openai`.
    pub openai_use: Option<Location>,
    /// The view sends the messages of MCP-UI, which has no `ui/initialize`.
    pub uses_mcp_ui: bool,
    /// Where hand-written code waits for a notification from the host.
    pub notification_wait: Option<Location>,
    pub calls: Vec<BridgeCall>,
    pub faults: Vec<BridgeFault>,
    pub sandbox_uses: Vec<SandboxUse>,
    /// The page has a `color-scheme` meta element.
    pub declares_color_scheme: bool,
}

/// A request or notification to the host, sent directly or through a library method.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BridgeCall {
    /// The call that determines `method`, which need not be the `postMessage` call.
    pub location: Location,
    /// A string, or unknown.
    pub method: Json,
    pub params: Option<Json>,
    pub trigger: Trigger,
    /// Not through the SDK or `window.openai`.
    pub is_handwritten: bool,
    pub details: CallDetails,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallDetails {
    /// The host receives `params` unchanged, so the protocol's schema applies to them.
    pub has_wire_params: bool,
    /// A hand-written message has no `jsonrpc` member.
    pub lacks_version: bool,
    /// Whether a hand-written message has an `id`, if that is known.
    pub has_id: Option<bool>,
    /// Tool data reaches `params`. Computed only for automatic messages and links.
    pub has_tool_data: bool,
    /// The call is in an event handler that calls `preventDefault`.
    pub replaces_default_action: bool,
}

/// A use of the bridge that is wrong whatever its messages contain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BridgeFault {
    pub location: Location,
    pub kind: BridgeFaultKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BridgeFaultKind {
    /// No code calls `connect` on this `App`.
    NeverConnected,
    /// The first handler of this SDK event is set after the handshake.
    LateHandler(String),
    /// This method is sent before the handshake is complete.
    EarlyCall(String),
    /// The `App` option `autoResize` is false.
    AutoResizeDisabled,
    /// A message handler rejects every origin that is not `http:` or `https:`.
    HttpOriginsOnly,
}

/// A use of a browser feature that needs a flag in the iframe's `sandbox` attribute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SandboxUse {
    pub location: Location,
    pub feature: SandboxFeature,
    /// The API or attribute, such as `window.open` or `target="_blank"`.
    pub api: String,
    /// A click on a link causes it, so a handler can cancel it.
    pub is_link: bool,
    /// It is in a branch or an error handler, so it may be a fallback.
    pub is_conditional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SandboxFeature {
    NewWindow,
    TopNavigation,
    Download,
    Dialog,
    FormSubmission,
    Storage,
}

impl Bridge {
    pub fn iter_calls<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a BridgeCall> {
        (self.calls.iter()).filter(move |call| call.method.as_str() == Some(method))
    }

    pub fn sends_method(&self, method: &str) -> bool {
        self.iter_calls(method).next().is_some()
    }

    /// Whether the view has a bridge equivalent for `usage`, which replaces it or is tried first.
    pub fn has_replacement(&self, usage: &SandboxUse) -> bool {
        let method = match usage.feature {
            SandboxFeature::NewWindow | SandboxFeature::TopNavigation => "ui/open-link",
            SandboxFeature::Download => "ui/download-file",
            _ => return false,
        };
        self.iter_calls(method).any(|call| {
            usage.is_conditional || usage.is_link && call.details.replaces_default_action
        })
    }
}

impl SandboxFeature {
    /// Classifies the `target` of a link or of `window.open`. Other names may be those of frames.
    pub fn from_target(target: &str) -> Option<Self> {
        match &*target.to_ascii_lowercase() {
            "_blank" | "_new" => Some(Self::NewWindow),
            "_top" | "_parent" => Some(Self::TopNavigation),
            _ => None,
        }
    }
}
