use serde::{Deserialize, Serialize};

use super::Json;
use super::browser::RecordedTool;
use super::server_facts::ServerFacts;
use super::wire::WireObservations;
use crate::model::facts::{TaintFlow, ViewFacts};
use crate::source::package_name::Package;
use crate::source::{AnalysisError, Location};

#[derive(Clone, Debug)]
pub struct Server {
    /// The path, URL or command that the user gave, without credentials.
    pub name: String,
    pub input_kind: InputKind,
    /// The name in the manifest of an archive.
    pub package_name: Option<String>,
    pub artifact: Artifact,
    pub apps: Vec<App>,
    pub tools: Vec<Tool>,
    /// `tools` is complete. This can rarely be established from source code.
    pub all_tools_known: bool,
    pub facts: ServerFacts,
    /// Live servers and snapshots only.
    pub wire: Option<WireObservations>,
    /// The same, and only for `--browser`.
    pub recorded_tools: Vec<RecordedTool>,
    /// Display names of the server source files that were analyzed.
    pub sources: Vec<String>,
    /// Notes for the report on how the input was loaded, one sentence each.
    pub remarks: Vec<String>,
    pub errors: Vec<AnalysisError>,
    /// Empty unless the server was loaded for `diff`.
    pub comparison: Box<super::comparison::ComparisonData>,
}

/// Identifies the input in a review. A field is `None` if the input does not have it.
#[derive(Clone, Debug, Default)]
pub struct Artifact {
    pub package: Option<Package>,
    /// The SHA-256 of the archive, snapshot or saved result.
    pub sha256: Option<String>,
    /// The UTC date of the audit, as `YYYY-MM-DD`.
    pub audit_date: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// Views and scripts named on the command line.
    Files,
    Project,
    Archive,
    /// A saved MCP result.
    Saved,
    /// An audit, or its snapshot.
    Live,
}

impl InputKind {
    /// Whether these are the user's own files, where suppression comments and fixes apply.
    pub fn is_editable(self) -> bool {
        matches!(self, Self::Files | Self::Project)
    }
}

impl Server {
    pub fn new(name: impl Into<String>, input_kind: InputKind) -> Self {
        Self {
            name: name.into(),
            input_kind,
            package_name: None,
            artifact: Artifact::default(),
            apps: Vec::new(),
            tools: Vec::new(),
            all_tools_known: false,
            facts: ServerFacts::default(),
            wire: None,
            recorded_tools: Vec::new(),
            sources: Vec::new(),
            remarks: Vec::new(),
            errors: Vec::new(),
            comparison: Box::default(),
        }
    }

    /// The display paths of the analyzed server and view sources, with duplicates.
    pub fn iter_source_names(&self) -> impl Iterator<Item = &str> {
        let views = self.apps.iter().filter_map(|app| app.facts.as_ref());
        let view_sources = views.flat_map(|facts| &facts.sources);
        view_sources.chain(&self.sources).map(String::as_str)
    }

    /// Like [`Self::iter_source_names`], with the files that could not be analyzed.
    pub fn iter_file_names(&self) -> impl Iterator<Item = &str> {
        let views = self.apps.iter().filter_map(|app| app.facts.as_ref());
        let errors = views.flat_map(|facts| &facts.errors).chain(&self.errors);
        (self.iter_source_names())
            .chain(self.apps.iter().map(|app| app.path.as_str()))
            .chain(errors.map(|error| &*error.location.path))
    }
}

/// One view with its metadata.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct App {
    pub uri: Option<String>,
    /// The HTML's file name, or its URI on a live server.
    pub path: String,
    /// The resource's registration or read item, or else the start of the view.
    pub location: Location,
    /// The effective metadata.
    pub metadata: Metadata,
    /// The `resources/read` item, without its `text` or `blob`.
    pub item: Option<Json>,
    /// The `resources/list` entry.
    pub entry: Option<Json>,
    /// `None` if there was nothing to analyze. The reason is in `read_error`, `content_error` or
    /// the server's `errors`.
    pub facts: Option<ViewFacts>,
    /// The error that the server returned for `resources/read`.
    pub read_error: Option<String>,
    /// Why the returned item contains no view.
    pub content_error: Option<String>,
    /// The tool result that references this view, if no tool definition binds it.
    pub late_binding: Option<Location>,
    /// Taint flows from tool arguments into the HTML that server code builds.
    pub server_flows: Vec<TaintFlow>,
    /// The domains that the server's framework adds to `metadata`.
    pub added_domains: Vec<AddedDomain>,
    pub unset_options: Vec<UnsetOption>,
    /// The page lies beside a server that does not serve it, so its findings are only notes.
    pub is_unserved: bool,
}

/// A framework's `csp` or `permissions` option that the author has not set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnsetOption {
    pub key: String,
    /// The options object to which `key` can be added.
    pub owner: Json,
}

/// An origin that a framework adds to one list of the policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddedDomain {
    /// A key of `_meta.ui.csp`, such as `resourceDomains`.
    pub list: String,
    pub domain: String,
}

impl App {
    pub fn new(location: Location) -> Self {
        Self {
            uri: None,
            path: location.path.to_string(),
            location,
            metadata: Metadata::Unknown,
            item: None,
            entry: None,
            facts: None,
            read_error: None,
            content_error: None,
            late_binding: None,
            server_flows: Vec::new(),
            added_domains: Vec::new(),
            unset_options: Vec::new(),
            is_unserved: false,
        }
    }
}

/// A resource's `_meta`. Unknown metadata is not empty metadata.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Metadata {
    Unknown,
    /// The resource is known to have none.
    Absent,
    /// The `_meta` object, holding `ui` and `openai/*` keys. Parts of it may be unknown.
    Known(Json),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    pub name: Option<String>,
    /// In the shape of a `tools/list` entry (`_meta`, `annotations`), without its schemas.
    pub definition: Json,
    /// The title, description and schemas that `definition` omits. `None` if they were not read.
    pub details: Option<Json>,
}
