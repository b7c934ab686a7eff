//! The input of a view's run in a browser, and what the run observed.

use std::sync::Arc;

use serde_json::Value;

use super::facts::{LoadKind, ResourceLoad};
use crate::source::{Location, MappedText, SourceFile};

/// A view's document. It is retained only for `--browser`.
#[derive(Clone, Debug)]
pub struct ViewPage {
    pub html: MappedText,
    /// The local scripts and style sheets that were analyzed as part of the view.
    pub assets: Vec<Arc<SourceFile>>,
    /// A script is in a language that browsers do not run.
    pub needs_build: bool,
}

/// A tool of a live server or a snapshot. It is retained only for `--browser`.
#[derive(Clone, Debug)]
pub struct RecordedTool {
    /// The `tools/list` entry, with its schemas.
    pub definition: Value,
    /// The result of a successful `--call`.
    pub result: Option<Value>,
}

/// What one page did under one host's policy and over one bridge.
#[derive(Clone, Debug, Default)]
pub struct BrowserRun {
    /// `None` stands for the specification's policy.
    pub host_name: Option<&'static str>,
    pub bridge: BridgeKind,
    pub sample_source: SampleSource,
    /// Why the view was not exercised, as a clause. `None` if it got tool data and rendered something.
    pub skip_reason: Option<String>,
    /// A string of the sample appeared in the page or ran as script.
    pub is_sample_used: bool,
    /// The view looked for `window.openai`.
    pub reads_openai: bool,
    /// A JPEG image in Base64.
    pub screenshot: Option<String>,
    pub injections: Vec<ObservedInjection>,
    pub forgeries: Vec<AcceptedForgery>,
    pub loads: Vec<ObservedLoad>,
    /// Where the policy blocked `eval` or WebAssembly.
    pub blocked_evaluations: Vec<Location>,
    pub actions: Vec<ObservedAction>,
    pub handshake_failure: Option<HandshakeFailure>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BridgeKind {
    #[default]
    Apps,
    OpenAi,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SampleSource {
    File,
    ToolCall,
    OutputSchema,
    #[default]
    Inferred,
}

/// A marker in the tool's data that ran as script in the view's origin.
#[derive(Clone, Debug)]
pub struct ObservedInjection {
    pub kind: InjectionKind,
    /// Such as `structuredContent.items[].name`.
    pub field: String,
    pub payload: String,
    /// Such as `innerHTML`.
    pub sink: String,
    /// The call stack at the sink, innermost first. Never empty.
    pub stack: Vec<Location>,
    pub needs_gesture: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InjectionKind {
    Html,
    Url,
    Code,
}

/// A tool result from another app, whose data the view displayed or sent on.
#[derive(Clone, Debug)]
pub struct AcceptedForgery {
    pub sender_origin: String,
    /// The stack frames that read the message. Never empty.
    pub stack: Vec<Location>,
}

#[derive(Clone, Debug)]
pub struct ObservedLoad {
    pub location: Location,
    pub kind: LoadKind,
    /// Without query and fragment. For a `blob:` or `data:` URL, only the scheme.
    pub url: String,
    /// The policy blocked it. Otherwise a real host would have sent the request.
    pub is_blocked: bool,
}

/// A tool call, link, chat message or download that the view requested from the host.
#[derive(Clone, Debug)]
pub struct ObservedAction {
    pub location: Location,
    pub method: String,
    /// The tool's name or the link's URL, or else empty.
    pub target: String,
    pub has_gesture: bool,
}

#[derive(Clone, Debug)]
pub struct HandshakeFailure {
    pub location: Location,
    /// A clause, such as "it never sent `ui/initialize`".
    pub cause: String,
    /// The view sent a wrong step. A view that sends none may only lack something that a real host has.
    pub is_protocol_error: bool,
}

impl BridgeKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Apps => "apps",
            Self::OpenAi => "openai",
        }
    }
}

impl SampleSource {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::ToolCall => "call",
            Self::OutputSchema => "schema",
            Self::Inferred => "inferred",
        }
    }
}

impl From<&ObservedLoad> for ResourceLoad {
    fn from(load: &ObservedLoad) -> Self {
        Self {
            location: load.location.clone(),
            kind: load.kind,
            url: load.url.clone(),
            has_integrity: false,
            possibly_unreachable: false,
            is_local_file: false,
            is_no_cors: false,
            mitigation: None,
            library: None,
        }
    }
}

impl ObservedAction {
    /// Returns a verb phrase in the past tense, such as "called the tool `search`".
    pub fn describe_action(&self) -> String {
        let target = super::text::format_code(&self.target);
        match &*self.method {
            "tools/call" => format!("called the tool {target}"),
            "ui/open-link" => format!("asked the host to open {target}"),
            "ui/message" => "sent a chat message".to_owned(),
            _ => "asked the host to download a file".to_owned(),
        }
    }
}
