//! The result of discovery for one input path, and its invalidation after an edit.

use std::collections::BTreeMap;
use std::path::Path;

use super::candidate::{AppCandidate, CandidateSet, get_view_key};
use super::directory::DirectoryInput;
use super::layout::PackageVariant;
use super::project::BuildConfigTask;
use super::{InputRequest, directory, placeholders};
use crate::model::facts::ViewFacts;
use crate::model::{InputKind, Server, Tool};
use crate::source::imports::is_script;
use crate::source::{AnalysisError, FileRoot, MappedText};
use crate::view::View;
use crate::worker::{WorkerPool, schedule};

/// The result of discovery for one input path.
pub struct DiscoveryResult {
    /// Complete except for its `apps` and `tools` fields.
    pub server: Server,
    pub candidates: Vec<AppCandidate>,
    pub tools: Vec<(PackageVariant, Tool)>,
    input_source: InputSource,
}

/// The input that a `DiscoveryResult` was read from.
enum InputSource {
    /// An input that editor changes do not affect.
    Immutable,
    File(FileRoot),
    Directory(DirectoryInput),
}

/// The stage that must run again after a file change.
pub enum Invalidation {
    Unaffected,
    Analysis,
    /// Discovery, reusing the cached directory state if there is one.
    Discovery(Option<Box<DirectoryInput>>),
}

impl From<Server> for DiscoveryResult {
    fn from(server: Server) -> Self {
        Self {
            server,
            candidates: Vec::new(),
            tools: Vec::new(),
            input_source: InputSource::Immutable,
        }
    }
}

impl DiscoveryResult {
    pub fn new(name: &str, input_kind: InputKind) -> Self {
        Server::new(name, input_kind).into()
    }

    pub fn from_error(name: &str, input_kind: InputKind, error: AnalysisError) -> Self {
        let mut discovery = Self::new(name, input_kind);
        discovery.server.errors.push(error);
        discovery
    }

    pub fn with_file_source(self, files: FileRoot) -> Self {
        let input_source = InputSource::File(files);
        Self {
            input_source,
            ..self
        }
    }

    pub fn from_directory(
        mut directory: DirectoryInput,
        name: &str,
        input_kind: InputKind,
        workers: &WorkerPool,
    ) -> Self {
        let CandidateSet {
            server,
            candidates,
            tools,
        } = directory.discover_apps(Server::new(name, input_kind), workers);
        Self {
            server,
            candidates,
            tools,
            input_source: InputSource::Directory(directory),
        }
    }

    /// Analyzes every view that has no facts yet. A view that several apps share is analyzed once.
    pub fn analyze_views(&mut self, workers: &WorkerPool) {
        let mut pending_views = BTreeMap::<_, (&View, Vec<&mut Option<ViewFacts>>)>::new();
        for candidate in self
            .candidates
            .iter_mut()
            .filter(|it| it.app.facts.is_none())
        {
            if let Some(view) = &candidate.view {
                let (_, fact_slots) = pending_views
                    .entry(get_view_key(view))
                    .or_insert((view, Vec::new()));
                fact_slots.push(&mut candidate.app.facts);
            }
        }
        let (views, fact_slots): (Vec<_>, Vec<_>) = pending_views.into_values().unzip();
        let may_be_template = self.server.input_kind != InputKind::Saved;
        let facts = schedule::map_largest_first(
            &views,
            |view| get_view_size(view),
            |view| match view.analyze(workers) {
                facts if may_be_template && may_have_placeholders(&facts) => {
                    analyze_as_template(view, workers).unwrap_or(facts)
                }
                facts => facts,
            },
        );
        for (fact_slots, facts) in fact_slots.into_iter().zip(facts) {
            let copies = std::iter::repeat_n(facts, fact_slots.len());
            (fact_slots.into_iter().zip(copies)).for_each(|(slot, facts)| *slot = Some(facts));
        }
    }

    pub fn to_server(&self) -> Server {
        self.input_source.build_server(
            self.server.clone(),
            self.candidates.clone(),
            self.tools.clone(),
        )
    }

    pub fn into_server(self) -> Server {
        self.input_source
            .build_server(self.server, self.candidates, self.tools)
    }

    pub fn get_listing(&self) -> Option<&directory::FileListing> {
        match &self.input_source {
            InputSource::Directory(directory) => Some(&directory.listing),
            _ => None,
        }
    }

    /// Returns `None` for an input that is not read from the file system.
    pub fn get_display_path(&self, path: &Path) -> Option<String> {
        match &self.input_source {
            InputSource::Immutable => None,
            InputSource::File(files) => Some(files.get_display_path(path)),
            InputSource::Directory(it) => Some(it.listing.files.get_display_path(path)),
        }
    }

    /// Drops the facts that depend on `changed_path`.
    pub fn invalidate_file(&mut self, changed_path: &Path, request: &InputRequest) -> Invalidation {
        let Some(name) = self.get_display_path(changed_path) else {
            return Invalidation::Unaffected;
        };
        let mut invalidation = Invalidation::Unaffected;
        for AppCandidate { app, view, .. } in &mut self.candidates {
            let is_view = app.path == name && matches!(view, Some(View::File { .. }));
            if is_view || (app.facts.as_ref()).is_some_and(|it| it.sources.contains(&name)) {
                app.facts = None;
                invalidation = Invalidation::Analysis;
            }
        }
        match &mut self.input_source {
            InputSource::Directory(directory) => {
                // The aliases of the views in that directory may have changed.
                if let Some(configured) = BuildConfigTask::get_configured_directory(changed_path) {
                    let files = &directory.listing.files;
                    (self.candidates.iter_mut())
                        .filter(|it| {
                            it.is_source
                                && files
                                    .resolve_display_path(&it.app.path)
                                    .starts_with(configured)
                        })
                        .for_each(|it| it.app.facts = None);
                }
                match directory.refresh_file(changed_path, request) {
                    true => Invalidation::Discovery(Some(Box::new(directory.clone()))),
                    false => invalidation,
                }
            }
            _ if self.server.name == name => Invalidation::Discovery(None),
            _ => invalidation,
        }
    }

    /// Updates every view with the editor's unsaved text from `request`.
    pub fn update_unsaved_text(&mut self, request: &InputRequest) {
        let views = self.candidates.iter_mut().filter_map(|it| it.view.as_mut());
        for files in views.filter_map(View::get_files_mut) {
            files.unsaved_buffers = request.unsaved.clone();
        }
    }

    /// Reuses the facts from `previous` for the views that are unchanged.
    pub fn with_facts_from(mut self, previous: &Self) -> Self {
        let cached_facts: BTreeMap<_, _> = (previous.candidates.iter())
            .filter_map(|it| Some((get_view_key(it.view.as_ref()?), it.app.facts.as_ref()?)))
            .collect();
        for AppCandidate { app, view, .. } in &mut self.candidates {
            let facts = view
                .as_ref()
                .and_then(|view| cached_facts.get(&get_view_key(view)));
            app.facts = facts.map(|&facts| facts.clone());
        }
        self
    }
}

impl InputSource {
    fn build_server(
        &self,
        mut server: Server,
        candidates: Vec<AppCandidate>,
        tools: Vec<(PackageVariant, Tool)>,
    ) -> Server {
        match self {
            Self::Directory(it) => {
                directory::resolve_candidates(&mut server, candidates, tools, &it.listing)
            }
            _ => server.apps.extend(candidates.into_iter().map(|it| it.app)),
        }
        server
    }
}

fn may_have_placeholders(facts: &ViewFacts) -> bool {
    !facts.errors.is_empty()
        || facts
            .loads
            .iter()
            .any(|load| placeholders::contains_opening_delimiter(&load.url))
}

/// Analyzes `view` with template placeholders replaced by holes. `None` if errors remain.
fn analyze_as_template(view: &View, workers: &WorkerPool) -> Option<ViewFacts> {
    let (text, directory) = match view {
        View::Html { text, directory } => {
            (placeholders::replace_with_holes(text)?, directory.clone())
        }
        View::File { path, .. } if is_script(path) => return None,
        View::File { path, files } => (
            placeholders::replace_with_holes(&MappedText::from(files.read(path).ok()?))?,
            Some((path.with_file_name(""), files.clone())),
        ),
    };
    Some(View::Html { text, directory }.analyze(workers)).filter(|facts| facts.errors.is_empty())
}

fn get_view_size(view: &View) -> u64 {
    match view {
        View::File { path, .. } => schedule::get_file_size(path),
        View::Html { text, .. } => text.as_str().len() as u64,
    }
}
