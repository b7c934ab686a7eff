//! Possible apps, whose views may not have been analyzed yet.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::layout::PackageVariant;
use crate::model::facts::UnverifiedFlow;
use crate::model::{App, Server, Tool};
use crate::source::imports::is_script;
use crate::source::{AnalysisError, Location};
use crate::view::View;
use crate::worker::WorkerPool;

/// An app and its view, if it has one.
#[derive(Clone, Debug)]
pub struct AppCandidate {
    pub app: App,
    pub view: Option<View>,
    pub confidence: DiscoveryConfidence,
    pub variant: PackageVariant,
    /// Why all or part of the HTML is unavailable.
    pub missing_html: Option<AnalysisError>,
    /// Static evaluation did not resolve the HTML, although it may exist in the project.
    pub is_unresolved: bool,
    /// HTML file names that occur in the server code.
    pub path_hints: Vec<PathBuf>,
    /// If set, this is no app of its own: its facts are merged into the preceding candidate.
    pub merge_role: Option<MergeRole>,
    /// A bundler has yet to compile `view`.
    pub is_source: bool,
    /// The existing build of `view`.
    pub build_path: Option<PathBuf>,
    pub is_served_verbatim: bool,
    /// The server sends `view` only during development.
    pub is_for_development: bool,
    /// Added to the facts of `view`.
    pub unverified_flows: Vec<UnverifiedFlow>,
}

/// How a view relates to the one that its facts are merged into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeRole {
    /// Another build of the same view.
    Build,
    /// The source page that the view was built from.
    Source,
    /// A module that may be bundled into the view. It contributes only source locations.
    Module,
    /// Another page that the same URI serves, or a missing part of the page.
    Alternative,
}

/// The confidence that a candidate is an app.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DiscoveryConfidence {
    /// A server registers it, or the user named it.
    Registered,
    /// The configuration pairs it with its metadata.
    Paired,
    /// Its own scripts match the bridge prefilter.
    Likely,
    /// It is an app only if analysis finds bridge code in it.
    Possible,
    /// Not an app, but possibly the source of a module in a bundle.
    Module,
}

impl AppCandidate {
    pub fn new(app: App, view: Option<View>) -> Self {
        Self {
            app,
            view,
            confidence: DiscoveryConfidence::Registered,
            variant: PackageVariant::default(),
            missing_html: None,
            is_unresolved: false,
            path_hints: Vec::new(),
            merge_role: None,
            is_source: false,
            build_path: None,
            is_served_verbatim: false,
            is_for_development: false,
            unverified_flows: Vec::new(),
        }
    }

    /// Whether this is an unregistered script, as opposed to a page.
    pub fn is_script(&self) -> bool {
        self.confidence == DiscoveryConfidence::Possible
            && matches!(&self.view, Some(View::File { path, .. }) if is_script(path))
    }

    pub fn analyze_view(self, workers: &WorkerPool) -> App {
        App {
            facts: self.view.map(|view| view.analyze(workers)),
            ..self.app
        }
    }
}

/// Returns a key that is equal for views that produce the same facts at the same locations.
pub fn get_view_key(view: &View) -> (&Path, String, &str) {
    match view {
        View::File { path, .. } => (path, String::new(), ""),
        View::Html { text, .. } => {
            let Location { path, bytes, .. } = text.locate(0..0);
            (
                Path::new(""),
                format!("{path}:{}", bytes.start),
                text.as_str(),
            )
        }
    }
}

/// The apps and tools that discovery found in one directory.
pub struct CandidateSet {
    /// Complete except for its `apps` and `tools` fields.
    pub server: Server,
    pub candidates: Vec<AppCandidate>,
    pub tools: Vec<(PackageVariant, Tool)>,
}
