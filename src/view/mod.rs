//! Extracts `ViewFacts` from a view's HTML, CSS and scripts.

mod components;
pub mod markup;
mod page;
pub mod script;
mod script_loader;
mod source_map;
mod workers;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::markup::Page;
use self::script_loader::DocumentScripts;
use crate::libraries::Registry;
use crate::model::facts::ViewFacts;
use crate::source::imports::is_script;
use crate::source::limits::Limits;
use crate::source::{AnalysisError, FileRoot, Location, MappedText, encoding};
use crate::worker::{Job, WorkerPool, schedule};

const SMALL_VIEW_BYTES: u64 = 32_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum View {
    /// An HTML, JS, TS, Vue or Svelte file (selected by extension) and the local scripts that it references.
    File {
        #[serde(with = "crate::source::path_serde")]
        path: PathBuf,
        files: FileRoot,
    },
    /// HTML from any other source. Local scripts are resolved against `directory`.
    Html {
        text: MappedText,
        #[serde(with = "crate::source::path_serde")]
        directory: Option<(PathBuf, FileRoot)>,
    },
}

impl View {
    pub fn get_files_mut(&mut self) -> Option<&mut FileRoot> {
        match self {
            Self::File { files, .. } => Some(files),
            Self::Html { directory, .. } => directory.as_mut().map(|(_, files)| files),
        }
    }

    /// Analyzes the view in a worker process. Errors are recorded in the returned facts.
    pub fn analyze(&self, workers: &WorkerPool) -> ViewFacts {
        let start_location = match self {
            Self::File { path, files } => Location::file_start(&files.get_display_path(path)),
            Self::Html { text, .. } => text.locate(0..0),
        };
        let max_bytes = workers.limits.max_view_bytes;
        let result = match self {
            Self::Html { text, .. } if text.as_str().len() as u64 > max_bytes => {
                Err(AnalysisError::too_large(start_location, max_bytes))
            }
            _ => workers.run(
                &ViewJob {
                    view: self.clone(),
                    library_models: workers.library_models.clone(),
                },
                &start_location,
            ),
        };
        let mut facts = result.unwrap_or_else(|error| ViewFacts {
            errors: vec![error],
            ..ViewFacts::default()
        });
        if workers.retains_pages {
            facts.pages = self.read_page(&facts, max_bytes).into_iter().collect();
        }
        facts
    }
}

#[derive(Serialize, Deserialize)]
pub struct ViewJob {
    view: View,
    library_models: Vec<String>,
}

impl Job for ViewJob {
    type Output = ViewFacts;

    fn is_small(&self) -> bool {
        let byte_count = match &self.view {
            View::File { path, .. } => schedule::get_file_size(path),
            View::Html { text, .. } => text.as_str().len() as u64,
        };
        byte_count < SMALL_VIEW_BYTES
    }

    fn run(self, limits: &Limits) -> ViewFacts {
        self.view
            .analyze_in_process(limits, &Registry::new(&self.library_models))
    }
}

impl View {
    /// Hostile input can overflow the stack here, so only a worker or a test may call this.
    pub fn analyze_in_process(self, limits: &Limits, registry: &Registry) -> ViewFacts {
        let mut facts = ViewFacts::default();
        match self {
            Self::Html { text, directory } => {
                let local_files = directory
                    .as_ref()
                    .map(|(directory, files)| (directory.as_path(), files));
                analyze_html(&text, local_files, limits, registry, &mut facts);
            }
            Self::File { path, files } if is_script(&path) => {
                let page = Page::default();
                let code = DocumentScripts::from_file(&path, &files, limits, registry, &mut facts);
                script::analyze_scripts(&code, &page, limits, registry, &mut facts);
                source_map::apply_source_maps(&code.tree, &files, &mut facts);
            }
            Self::File { path, files } => match files.read(&path) {
                Ok(source) if source.text.trim().is_empty() => {
                    facts.errors.push(AnalysisError::new(
                        source.locate(0..0),
                        "nothing to lint: the file is empty",
                        "Check that the build wrote the view.",
                    ))
                }
                Ok(source) => analyze_html(
                    &source.into(),
                    path.parent().map(|directory| (directory, &files)),
                    limits,
                    registry,
                    &mut facts,
                ),
                Err(error) => facts.errors.push(error),
            },
        }
        facts
    }
}

fn analyze_html(
    html: &MappedText,
    local_files: Option<(&Path, &FileRoot)>,
    limits: &Limits,
    registry: &Registry,
    facts: &mut ViewFacts,
) {
    script_loader::record_source(html, facts);
    if let Some(reason) = encoding::describe_non_html(html.as_str()) {
        facts.errors.push(AnalysisError::new(
            html.locate(0..0),
            format!("the view is not HTML text: {reason}"),
            "Serve the view as uncompressed HTML in UTF-8.",
        ));
    }
    let page = markup::analyze_markup(html, local_files, limits, facts);
    let mut pending_pages = vec![&page];
    while let Some(page) = pending_pages.pop() {
        let code = DocumentScripts::from_page(page, local_files, limits, registry, facts);
        script::analyze_scripts(&code, page, limits, registry, facts);
        if let Some((_, files)) = local_files {
            source_map::apply_source_maps(&code.tree, files, facts);
        }
        pending_pages.extend(&page.frames);
    }
}
