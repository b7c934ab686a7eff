//! Extracts apps from server source. Matching is structural, since bundlers rename SDK functions.

mod bindings;
mod build_config;
mod bundled_dependencies;
mod containers;
mod definition_text;
mod definitions;
mod embedded;
mod extractor;
mod framework_layout;
mod framework_views;
mod html;
mod injection;
mod items;
mod modules;
mod registrations;
mod requests;
mod resources;
mod selectors;
mod server_facts;
mod source_text;
mod tables;
mod tool_details;
mod tools;
mod variants;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::build_config::{BuildConfig, BuildConfigTask};
pub use self::definition_text::DefinitionTextTask;
use self::extractor::AppExtractor;
use self::framework_layout::{ActiveRule, find_active_rules};
use self::modules::ModuleGraph;
use super::directory::prefilter::{FileKind, PrefilterFlags};
use super::languages;
use super::registration::{Extraction, Page};
use super::runtime::{RuntimeLog, ServerRuntime};
use crate::source::limits::Limits;
use crate::source::{FileRoot, SourceFile};
use crate::syntax::Script;
use crate::worker::Job;

/// The worker job that extracts apps and tools from one package's server source.
#[derive(Serialize, Deserialize)]
pub struct ExtractionTask {
    pub files: FileRoot,
    #[serde(with = "crate::source::path_serde")]
    pub package: PathBuf,
    /// Entry points: the files that may register something. Other files are loaded through imports.
    #[serde(with = "crate::source::path_serde")]
    pub paths: Vec<PathBuf>,
}

/// An `Extraction` whose texts refer to their files by index, so that each file is serialized once.
#[derive(Serialize, Deserialize)]
pub struct PackedExtraction {
    extraction: Extraction,
    source_files: Vec<Arc<SourceFile>>,
    /// The indices into `source_files` for each text of `extraction`.
    source_indices: Vec<Vec<usize>>,
}

impl From<Extraction> for PackedExtraction {
    fn from(mut extraction: Extraction) -> Self {
        let mut source_files = indexmap::IndexMap::new();
        let mut intern_source =
            |it: Arc<SourceFile>| source_files.insert_full(Arc::as_ptr(&it), it).0;
        let source_indices = (extraction.iter_texts_mut())
            .map(|text| {
                std::mem::take(text.sources_mut())
                    .into_iter()
                    .map(&mut intern_source)
                    .collect()
            })
            .collect();
        Self {
            extraction,
            source_files: source_files.into_values().collect(),
            source_indices,
        }
    }
}

impl From<PackedExtraction> for Extraction {
    fn from(mut packed: PackedExtraction) -> Self {
        for (text, indices) in packed
            .extraction
            .iter_texts_mut()
            .zip(packed.source_indices)
        {
            let sources = indices.iter().map(|&it| packed.source_files[it].clone());
            text.sources_mut().extend(sources);
        }
        packed.extraction
    }
}

impl Job for ExtractionTask {
    type Output = PackedExtraction;

    fn run(self, _: &Limits) -> PackedExtraction {
        let (other_paths, paths): (Vec<_>, Vec<_>) = (self.paths.iter().cloned())
            .partition(|path| FileKind::from_path(path) == Some(FileKind::OtherLanguage));
        let mut extraction = Extraction::default();
        if !paths.is_empty() {
            extraction = self.evaluate_modules(&paths);
        }
        if !other_paths.is_empty() {
            extraction.facts.has_computed_tools = true;
            let (package, files) = (&self.package, &self.files);
            extraction.append(languages::extract_registrations(
                &other_paths,
                package,
                files,
            ));
        }
        extraction.into()
    }
}

impl ExtractionTask {
    /// Extracts the registrations in JavaScript, TypeScript and Python.
    fn evaluate_modules(&self, paths: &[PathBuf]) -> Extraction {
        let mut modules = ModuleGraph::load(paths, &self.files);
        let rules = find_active_rules(&modules.tree, &self.package, &self.files);
        let file_rules = rules.iter().filter(|it| it.rule.calls.is_empty());
        modules.add_entry_points(file_rules.flat_map(|it| &it.entries).map(|it| &it.1));
        let (mut extraction, mut log) = self.extract_apps(&modules, &rules);
        // Most workspace packages have no part in a registration, so they are parsed on demand.
        if extraction.has_unresolved_part() && modules.add_workspace_packages() {
            (extraction, log) = self.extract_apps(&modules, &rules);
        }
        // The JSON files that the code parses are known only after a first pass.
        if !log.requested_json_files.is_empty() {
            modules.add_entry_points(&log.requested_json_files);
            (extraction, log) = self.extract_apps(&modules, &rules);
        }
        let locations = (extraction.registrations.iter().map(|it| &it.location))
            .chain(extraction.tools.iter().map(|it| &it.definition.location));
        let mut sources =
            modules.collect_transitive_imports(locations.map(|location| &*location.path).collect());
        let static_pages: BTreeSet<_> = (extraction.iter_pages())
            .filter_map(|page| match page {
                Page::File { paths, .. } => paths.first(),
                _ => None,
            })
            .collect();
        let read_files = (log.read_files.iter()).filter(|(path, _)| {
            !extraction.registrations.is_empty() && !static_pages.contains(path)
        });
        sources.extend(read_files.map(|(_, source)| source.path.to_string()));
        extraction.sources = sources.into_iter().collect();
        extraction.errors.extend(modules.errors);
        extraction
    }

    fn extract_apps(
        &self,
        modules: &ModuleGraph,
        rules: &[ActiveRule],
    ) -> (Extraction, RuntimeLog) {
        let runtime = ServerRuntime::new(&self.files, &self.package);
        let mut extractor = AppExtractor::new(&modules.tree, &runtime, &self.files);
        let mut extraction = Extraction::default();
        extractor.collect_framework_views(rules, &mut extraction);
        let mentions_view = |script: &Script| {
            let flags =
                PrefilterFlags::from_bytes(FileKind::Script, script.text.as_str().as_bytes());
            flags.references_app || flags.embeds_view
        };
        // Most users of a framework declare no view.
        if !rules.is_empty()
            && extraction.registrations.is_empty()
            && extraction.tools.is_empty()
            && !modules.tree.scripts().iter().any(mentions_view)
        {
            return (extraction, RuntimeLog::default());
        }
        extractor.collect_resources(&mut extraction.registrations);
        let bound_names: BTreeSet<_> = extraction.tools.iter().map(|it| it.name.clone()).collect();
        let tools = extractor.collect_tools().into_iter();
        (extraction.tools).extend(tools.filter(|tool| !bound_names.contains(&tool.name)));
        extraction.facts = extractor.collect_server_facts(&extraction.tools);
        // A framework may also make a tool of each file in a directory.
        extraction.facts.has_computed_tools |= rules.iter().any(|it| it.rule.calls.is_empty());
        extraction.errors = extractor.errors;
        let mut log = runtime.log.take();
        if !extraction.registrations.is_empty() {
            extraction.errors.append(&mut log.errors);
        }
        for registration in &mut extraction.registrations {
            (registration.added_domains).extend_from_slice(&log.development_domains);
        }
        (extraction, log)
    }
}
