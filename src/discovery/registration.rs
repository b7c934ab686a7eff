//! The record that every extractor produces for one `ui://` resource.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::candidate::DiscoveryConfidence;
pub use crate::model::AddedDomain;
use crate::model::facts::{TaintFlow, UnverifiedFlow};
use crate::model::server_facts::ServerFacts;
use crate::model::{Json, Tool, UnsetOption};
use crate::source::{AnalysisError, HOLE, Location, MappedText, path_serde};

/// The display name of the sink of a flow into a page that server code builds.
pub const SERVER_HTML_SINK: &str = "the HTML that the server sends";

/// The output of an extractor for one package.
#[derive(Default, Serialize, Deserialize)]
pub struct Extraction {
    pub registrations: Vec<Registration>,
    pub tools: Vec<Tool>,
    pub facts: ServerFacts,
    /// Display paths of the server files that were read. A change to one repeats the extraction.
    pub sources: Vec<String>,
    pub errors: Vec<AnalysisError>,
}

/// One resource that a server registers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registration {
    /// `None` if it is computed at run time. May contain a `HOLE`.
    pub uri: Option<String>,
    /// The registration call, annotation or class.
    pub location: Location,
    /// Every page that the URI can serve. If empty, the resolver matches a page by the URI.
    pub pages: Vec<Page>,
    /// The `resources/read` item in wire form, without `text` and `blob`: `mimeType` and `_meta`.
    /// Use an open object, or an unknown `_meta`, for what could not be read.
    pub item: Option<Json>,
    /// The `resources/list` entry in wire form.
    pub entry: Option<Json>,
    /// The domains that the framework adds to the author's policy.
    pub added_domains: Vec<AddedDomain>,
    pub unset_options: Vec<UnsetOption>,
    /// The tool result that references this view, if no tool definition binds it.
    pub late_binding: Option<Location>,
    /// Taint flows into the HTML that server code builds.
    pub server_flows: Vec<TaintFlow>,
    /// The values in that HTML that may be tool arguments, in a language without taint analysis.
    pub unverified_flows: Vec<UnverifiedFlow>,
    /// Why the SDK does not send the handler's result as HTML.
    pub content_error: Option<String>,
    /// Unresolved code builds the read item, so it may have metadata that `entry` lacks.
    pub has_unknown_item: bool,
    /// A `Page::File` is sent exactly as it is read, so nothing inlines the files that it loads.
    pub is_served_verbatim: bool,
    pub confidence: DiscoveryConfidence,
}

/// Where the HTML of a resource comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Page {
    /// HTML from string literals or a rendered template, with a `HOLE` for each computed part.
    Inline {
        text: MappedText,
        /// The absolute directory in which relative script URLs are resolved.
        #[serde(with = "path_serde")]
        directory: Option<PathBuf>,
    },
    /// Like `Inline`, with the scripts that the server reads into it. A missing one is a `HOLE`.
    Shell {
        text: MappedText,
        #[serde(with = "path_serde")]
        directory: Option<PathBuf>,
        bundles: Vec<FileReference>,
    },
    /// A file that the server reads or embeds. It may be a template, or unbuilt output.
    File {
        /// Alternative paths; the first that exists is used. A relative path is matched as a suffix
        /// of the project's files. A component may contain a `HOLE`, which matches any text.
        #[serde(with = "path_serde")]
        paths: Vec<PathBuf>,
        /// The expression or directive that names the file.
        location: Location,
    },
    /// The absolute path of a module that a framework or bundler compiles into the page.
    Module(#[serde(with = "path_serde")] PathBuf),
    /// Like `Module`, with the code that mounts it. `{entry0}` in `bootstrap` is its specifier.
    Component {
        #[serde(with = "path_serde")]
        path: PathBuf,
        bootstrap: String,
    },
    /// A page that the server downloads. `url` may contain a `HOLE`.
    Download { url: String, location: Location },
    /// A page that the client loads in a frame from this URL, as with MCP-UI's `externalUrl`.
    Frame { url: String, location: Location },
    /// The canonical path of a page or script that is a view by its content or by configuration.
    Detected(#[serde(with = "path_serde")] PathBuf),
    /// A page that a dependency supplies, so the project contains no source for it.
    Dependency,
    /// The expression that produces the HTML could not be evaluated.
    Unresolved(Location),
    /// The page exists, but could not be read.
    Failed(AnalysisError),
}

/// A path in server code, in the form that `Page::File` describes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileReference {
    #[serde(with = "path_serde")]
    pub path: PathBuf,
    pub location: Location,
}

impl Extraction {
    pub fn append(&mut self, other: Self) {
        self.registrations.extend(other.registrations);
        self.tools.extend(other.tools);
        self.facts.append(other.facts);
        self.sources.extend(other.sources);
        self.errors.extend(other.errors);
    }

    pub fn iter_pages(&self) -> impl Iterator<Item = &Page> {
        self.registrations.iter().flat_map(|it| &it.pages)
    }

    /// Whether a registration has a URI, page or policy that evaluation did not resolve.
    pub fn has_unresolved_part(&self) -> bool {
        self.registrations.iter().any(|it| {
            let mut policies = (it.item.iter().chain(&it.entry)).filter_map(|it| it.get("_meta"));
            it.uri.is_none()
                || it.has_unknown_item
                || it
                    .pages
                    .iter()
                    .all(|page| matches!(page, Page::Unresolved(_)))
                || policies.any(|meta| !meta.is_known())
        })
    }

    pub fn iter_texts_mut(&mut self) -> impl Iterator<Item = &mut MappedText> {
        let pages = self.registrations.iter_mut().flat_map(|it| &mut it.pages);
        pages.filter_map(|page| match page {
            Page::Inline { text, .. } | Page::Shell { text, .. } => Some(text),
            _ => None,
        })
    }
}

impl Page {
    /// Returns a key that is equal for pages with the same content at the same location.
    pub fn get_identity(&self) -> (Option<Location>, &str, &[PathBuf]) {
        match self {
            Self::Inline { text, .. } | Self::Shell { text, .. } => {
                (Some(text.locate(0..0)), text.as_str(), &[])
            }
            Self::File { paths, .. } => (None, "", paths),
            Self::Module(path) | Self::Component { path, .. } | Self::Detected(path) => {
                (None, "", std::slice::from_ref(path))
            }
            Self::Download { url, .. } | Self::Frame { url, .. } => (None, url, &[]),
            Self::Failed(error) => (None, &error.cause, &[]),
            Self::Dependency | Self::Unresolved(_) => (None, "", &[]),
        }
    }
}

impl Registration {
    pub fn new(uri: Option<String>, location: Location) -> Self {
        Self {
            uri,
            location,
            pages: Vec::new(),
            item: None,
            entry: None,
            added_domains: Vec::new(),
            unset_options: Vec::new(),
            late_binding: None,
            server_flows: Vec::new(),
            unverified_flows: Vec::new(),
            content_error: None,
            has_unknown_item: false,
            is_served_verbatim: false,
            confidence: DiscoveryConfidence::Registered,
        }
    }

    pub fn format_uri(&self) -> String {
        self.uri.as_deref().unwrap_or(HOLE).replace(HOLE, "{…}")
    }
}
