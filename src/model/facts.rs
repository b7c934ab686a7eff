//! Facts extracted from a view's HTML, CSS and scripts. Rules query these and never parse.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use super::bridge::{Bridge, BridgeCall};
use crate::model::browser::{BrowserRun, ViewPage};
use crate::secrets::Secret;
use crate::source::{AnalysisError, Location, digest};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewFacts {
    pub post_message_calls: Vec<PostMessageCall>,
    pub listeners: Vec<MessageListener>,
    /// The code compares a method name with a request that only a host has to answer.
    pub handles_view_requests: bool,
    pub bridge: Bridge,
    pub loads: Vec<ResourceLoad>,
    /// Hostnames of the URLs in script strings, whether or not they are loaded.
    pub mentioned_hostnames: BTreeSet<String>,
    pub capabilities: Vec<CapabilityUse>,
    pub features: Vec<FeatureUse>,
    pub flows: Vec<TaintFlow>,
    pub unverified_flows: Vec<UnverifiedFlow>,
    /// A script builds markup from a value that is not known, so it may load anything.
    pub has_unresolved_markup: bool,
    pub secrets: Vec<Secret>,
    pub credential_fields: Vec<CredentialField>,
    /// Code that runs in the view but was not analyzed: remote or missing scripts, packages, holes.
    pub unanalyzed_scripts: Vec<Location>,
    /// How many of `unanalyzed_scripts` are imports of a package that has a library model.
    pub modeled_import_count: usize,
    /// Code that a production build removes.
    pub development_branches: Vec<Location>,
    /// The page's own CSP allows scripts by hash, so an edited script would be blocked.
    pub has_script_hashes: bool,
    /// The display paths of the view's files.
    pub sources: Vec<String>,
    /// The SHA-256 of the view's HTML and of each local script.
    pub digests: BTreeSet<String>,
    /// The npm names of the packages that were recognized in the view's scripts.
    pub libraries: BTreeSet<String>,
    /// If not empty, the other facts are incomplete.
    pub errors: Vec<AnalysisError>,
    /// The view's documents, from their analysis until `--browser` has run them.
    #[serde(skip)]
    pub pages: Vec<ViewPage>,
    #[serde(skip)]
    pub browser_runs: Vec<BrowserRun>,
}

impl ViewFacts {
    /// Returns the digest of the view's only file, or else the digest of its sorted `digests`, one per line.
    pub fn compute_digest(&self) -> Option<String> {
        match self.digests.len() {
            0 | 1 => self.digests.first().cloned(),
            _ => Some(digest::hash_text(&String::from_iter(
                self.digests.iter().flat_map(|digest| [digest, "\n"]),
            ))),
        }
    }
}

/// A `postMessage` call on a window. Workers, ports and channels are excluded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PostMessageCall {
    pub location: Location,
    pub receiver: MessageReceiver,
    pub target_origin: TargetOrigin,
    /// The call is in a transport that matches the official SDK's structure.
    pub is_sdk: bool,
    /// No event that runs the call was found. Set only if the script has other calls.
    pub possibly_unreachable: bool,
}

/// Ordered by increasing risk of a wildcard target origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MessageReceiver {
    /// Also `event.source` once it is verified.
    Parent,
    /// The view's own window.
    OwnWindow,
    /// Unresolved. It must be a window, because the call has a target origin.
    Unknown,
    Top,
    Opener,
    /// A child frame, a sibling or a pop-up.
    Frame,
    UnverifiedSource,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TargetOrigin {
    Wildcard,
    /// `"*"` only until the origin of a verified sender is known.
    WildcardUntilKnown,
    /// Only these literal origins.
    Literal(Vec<String>),
    Other,
}

/// Stands for a sender of any origin whose `event.source` is null.
pub const NULL_SOURCE_BYPASS: &str = "event.source === null";

/// A `message` event handler on the window that uses the event's data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MessageListener {
    /// The location of the registration.
    pub location: Location,
    /// The sender check on the least guarded path to a use of the data.
    pub sender_check: SenderCheck,
    /// The use at the end of that path.
    pub use_location: Location,
    /// The listener is in a transport that matches the official SDK's structure.
    pub is_sdk: bool,
    /// Where a check can be inserted into a hand-written handler.
    pub entry: Option<HandlerEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SenderCheck {
    /// `ineffective_check` is the location of a sender test that guards no use, if any.
    None {
        ineffective_check: Option<Location>,
    },
    Weak {
        check: Location,
        /// An origin that passes `check`, or [`NULL_SOURCE_BYPASS`].
        bypass_origin: String,
    },
    SourceOnly,
    /// The origin is verified. `literals` is empty unless only literal origins are accepted.
    Origin {
        also_checks_source: bool,
        literals: Vec<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HandlerEntry {
    pub event: EventParameter,
    /// The first character of the handler's body: a block's brace, or an expression.
    pub body: Location,
    pub is_block: bool,
    /// A name of the global object that no declaration shadows in the body, such as `window`.
    pub global_name: String,
    /// The handler may also be called with arguments other than window message events.
    pub has_other_callers: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum EventParameter {
    Named(String),
    /// Holds the location of the pattern's opening brace.
    Destructured(Location),
}

/// What causes code to run. Ordered by precedence, from `Automatic` to `Unknown`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trigger {
    /// Reachable from page load, a timer or a host message, without a user gesture.
    Automatic,
    /// Reachable only from gestures on a hidden control.
    HiddenControl,
    /// Reachable only from user gestures.
    Gesture,
    /// No call path was found. The code may be unreachable.
    Unknown,
}

/// A URL that the view loads, connects to or navigates to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResourceLoad {
    pub location: Location,
    pub kind: LoadKind,
    /// As written, with a [`HOLE`](crate::source::HOLE) for each unknown part.
    pub url: String,
    pub has_integrity: bool,
    /// A classic script without `crossorigin`, whose `integrity` a browser cannot verify cross-origin.
    pub is_no_cors: bool,
    /// Why the view probably works even if the load is blocked.
    pub mitigation: Option<LoadMitigation>,
    /// In bundled code to which no call path was found.
    pub possibly_unreachable: bool,
    /// A local file that was read as part of the view; a build or the server may inline it.
    pub is_local_file: bool,
    /// The bundled package whose code contains the load.
    pub library: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoadMitigation {
    /// In a dead branch, or in bundled code that no chain of calls, handlers and effects leads to.
    Uncalled,
    DevelopmentOnly,
    /// The view tests whether workers start, and handles the failure.
    WorkerFallback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum LoadKind {
    Script,
    Style,
    Image,
    Media,
    Font,
    /// A `src` or `href` on an element whose tag is unknown.
    AnyResource,
    /// `fetch`, XHR, `EventSource` and beacons.
    Connect,
    Socket,
    Worker,
    Frame,
    Object,
    Base,
    FormAction,
    /// The view navigates itself, by script or by a meta refresh.
    Navigation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CapabilityUse {
    pub location: Location,
    pub permission: Permission,
    pub trigger: Trigger,
    /// The arguments do not determine whether `permission` is required.
    pub is_uncertain: bool,
    /// The code handles a denial with an API that needs no permission.
    pub has_fallback: bool,
    /// In bundled code to which no call path was found.
    pub possibly_unreachable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Permission {
    Camera,
    Microphone,
    Geolocation,
    ClipboardWrite,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeatureUse {
    pub location: Location,
    pub feature: Feature,
    /// The code only detects the feature or has a fallback, so it works if the feature is blocked.
    pub is_guarded: bool,
    /// In bundled code to which no call path was found.
    pub possibly_unreachable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Feature {
    Eval,
    /// The SDK's `allowUnsafeEval` option.
    SdkEvalOption,
    WebAssembly,
    WebRtc,
}

/// Tainted data that reaches a sink without the escaping that its injection context requires.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaintFlow {
    pub location: Location,
    /// The display name, such as `innerHTML` or `eval`.
    pub sink: String,
    pub injection_context: InjectionContext,
    pub taint_source: TaintSource,
    /// From the taint source to the last step before the sink. Never empty.
    pub path: Vec<FlowStep>,
    /// The data was escaped, but not sufficiently for `injection_context`.
    pub is_partially_escaped: bool,
    /// Only a value that is not a string gets through. `location` is where an escaper skips it.
    pub is_non_string: bool,
}

/// Tainted data that may reach a sink, where the analysis could show neither that it does nor that
/// it does not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnverifiedFlow {
    /// The operation at which the analysis stopped.
    pub location: Location,
    pub reason: UnverifiedReason,
    /// The function or package that was not analyzed, as the code names it.
    pub callee: String,
    /// The display name and location of the sink, unless it is inside `callee`.
    pub sink: Option<(String, Location)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnverifiedReason {
    /// The data enters a function or an object whose behavior is not known.
    UnresolvedOperation,
    /// The step budget ran out.
    Complexity,
    /// A dependency without a model gets the data and renders something.
    UnmodeledRenderer,
    /// A bundled library has a sink that its model does not account for.
    ModifiedLibrary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FlowStep {
    pub location: Location,
    pub label: String,
}

/// The syntactic context into which tainted data is inserted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum InjectionContext {
    /// Between tags, or the whole markup.
    Markup,
    QuotedAttribute,
    /// Inside a tag, outside quotes.
    Tag,
    /// At the start of a link's or frame's URL, where `javascript:` runs.
    UrlAttribute,
    /// In an event-handler attribute or a script element of the markup.
    ScriptInMarkup,
    /// The sink itself runs code: `eval`, a script's text or URL, a handler attribute.
    Code,
    /// The start of a URL that a click opens.
    Link,
    /// The start of a URL that a frame or the view itself navigates to.
    Navigation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TaintSource {
    ToolInput,
    ToolResult,
    Message,
    /// What a server gets at run time from a command, the network, a device or a data file.
    ExternalData,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CredentialField {
    pub location: Location,
    /// Such as "a password".
    pub credential_description: String,
}
