//! Turns registrations into app candidates: locates each page, and pairs builds with their source.

mod build_configs;
mod pages;
mod routes;
mod script_elements;
mod source_index;
mod source_views;

use std::path::{Path, PathBuf};

pub use build_configs::BuildConfigCache;
pub use script_elements::contains_loopback_url;

use self::pages::{BuildOutput, LocatedPage, PageLocator};
use self::source_index::{SourceIndex, SourceMatch};
use super::candidate::{AppCandidate, CandidateSet, MergeRole};
use super::directory::FileListing;
use super::layout::PackageVariant;
use super::registration::Registration;
use super::resource_item::resolve_metadata;
use crate::model::{App, Metadata};
use crate::source::HOLE;
use crate::view::View;
use crate::worker::WorkerPool;

/// Adds one candidate per page of each registration, and one per source of those pages.
pub fn resolve_registrations(
    registrations: &[(&PackageVariant, &Registration)],
    listing: &FileListing,
    configs: &mut BuildConfigCache,
    workers: &WorkerPool,
    discovery: &mut CandidateSet,
) {
    let located_pages: Vec<_> = (registrations.iter())
        .map(|(variant, registration)| {
            let locator = PageLocator {
                listing,
                package: &variant.package,
                registration,
            };
            locator.locate_pages()
        })
        .collect();
    let outputs: Vec<_> = (located_pages.iter().flatten())
        .flat_map(|page| &page.outputs)
        .collect();
    let server_packages = registrations.iter().map(|it| &*it.0.package).collect();
    let source_matches = match outputs.is_empty() {
        true => Vec::new(),
        false => SourceIndex::new(listing, server_packages, &outputs, configs, workers)
            .match_outputs(&outputs),
    };
    let mut source_matches = source_matches.into_iter();
    let mut builder = CandidateBuilder {
        listing,
        configs,
        workers,
        remarks: &mut discovery.server.remarks,
    };
    for (&(variant, registration), pages) in registrations.iter().zip(located_pages) {
        let mut candidates = Vec::new();
        for page in pages {
            let matches = source_matches.by_ref().take(page.outputs.len()).collect();
            candidates.extend(builder.create_candidates(registration, page, matches));
        }
        let is_unresolved = (candidates.iter()).all(|it| it.is_unresolved);
        // The first candidate that has a view represents the app.
        let primary_index = candidates.iter().position(|it| it.view.is_some());
        candidates[..=primary_index.unwrap_or(0)].rotate_right(1);
        for (index, mut candidate) in candidates.into_iter().enumerate() {
            candidate.variant = variant.clone();
            candidate.is_unresolved = is_unresolved;
            if index == 0 {
                candidate.merge_role = None;
                (candidate.unverified_flows).clone_from(&registration.unverified_flows);
                candidate.app = create_app(registration, candidate.app.path);
            }
            discovery.candidates.push(candidate);
        }
    }
}

struct CandidateBuilder<'a> {
    listing: &'a FileListing,
    configs: &'a mut BuildConfigCache,
    workers: &'a WorkerPool,
    remarks: &'a mut Vec<String>,
}

impl CandidateBuilder<'_> {
    /// `matches` has one element per output of `page`. The result is not empty.
    fn create_candidates(
        &mut self,
        registration: &Registration,
        page: LocatedPage,
        matches: Vec<Vec<SourceMatch>>,
    ) -> Vec<AppCandidate> {
        let mut served = self.create_candidate(registration, page.view, page.source_path);
        served.missing_html = page.error;
        served.is_served_verbatim = page.is_served_verbatim && !self.has_bundler(&served);
        served.is_for_development = page.is_for_development;
        self.add_remark(page.remark);
        let (mut built_sources, mut unbuilt_sources) = (Vec::new(), Vec::new());
        for (output, matches) in page.outputs.into_iter().zip(matches) {
            let is_complete = !matches.is_empty() && matches.iter().all(|it| it.is_complete);
            for source in matches {
                let mut candidate = self.create_source_candidate(registration, &output, source);
                if output.exists {
                    candidate.merge_role = Some(MergeRole::Source);
                    candidate.build_path = Some(output.path.clone());
                    built_sources.push(candidate);
                } else {
                    unbuilt_sources.push(candidate);
                }
            }
            if !is_complete && served.missing_html.is_none() {
                served.is_unresolved = output.missing_error.is_some() && output.path.is_relative();
                served.missing_html = output.missing_error;
            }
            served.path_hints.push(output.path);
        }
        let mut candidates = vec![served];
        candidates.extend(built_sources.into_iter().chain(unbuilt_sources));
        candidates
    }

    fn create_source_candidate(
        &mut self,
        registration: &Registration,
        output: &BuildOutput,
        source: SourceMatch,
    ) -> AppCandidate {
        let files = &self.listing.files;
        let name = files.get_display_path(&source.path);
        let output_name = files.get_display_path(&output.path).replace(HOLE, "*");
        self.add_remark(match (output.exists, output.path.is_absolute()) {
            (true, _) => None,
            (false, true) => Some(format!(
                "`{output_name}` is not built, so its source `{name}` was checked."
            )),
            (false, false) => Some(format!(
                "`{}` was paired with `{name}` by name.",
                registration.format_uri()
            )),
        });
        let view = match &source.inlined_module {
            Some(module) => source_views::create_page_with_module(&source.path, module, files),
            None => source_views::create_file_view(&source.path, files),
        };
        let source_path = source.needs_build.then_some(source.path);
        self.create_candidate(registration, Some(view), source_path)
    }

    /// `source_path` is the entry file, if a bundler has yet to compile `view`.
    fn create_candidate(
        &mut self,
        registration: &Registration,
        mut view: Option<View>,
        source_path: Option<PathBuf>,
    ) -> AppCandidate {
        let files = &self.listing.files;
        if let (Some(path), Some(view_files)) =
            (&source_path, view.as_mut().and_then(View::get_files_mut))
        {
            view_files.import_aliases = self.configs.collect_aliases(path, files, self.workers);
        }
        let mut app = App::new(registration.location.clone());
        match &view {
            Some(View::File { path, files }) => app.path = files.get_display_path(path),
            Some(View::Html { text, .. }) => app.path = text.locate(0..0).path.to_string(),
            None => {}
        }
        AppCandidate {
            confidence: registration.confidence,
            merge_role: Some(MergeRole::Alternative),
            is_source: source_path.is_some(),
            ..AppCandidate::new(app, view)
        }
    }

    /// Whether a bundler is configured for the page, and so may inline the files that it loads.
    fn has_bundler(&mut self, candidate: &AppCandidate) -> bool {
        let Some(View::File { path, files }) = &candidate.view else {
            return false;
        };
        let directories = iter_parent_directories(path, &files.root);
        self.configs.load(directories.clone(), files, self.workers);
        directories
            .filter_map(|directory| self.configs.get(directory))
            .any(|config| config.has_bundler)
    }

    fn add_remark(&mut self, remark: Option<String>) {
        let new_remark = remark.filter(|remark| !self.remarks.contains(remark));
        self.remarks.extend(new_remark);
    }
}

fn create_app(registration: &Registration, path: String) -> App {
    let Registration { item, entry, .. } = registration;
    App {
        uri: (registration.uri.as_ref()).map(|uri| uri.replace(HOLE, "{…}")),
        path,
        metadata: match resolve_metadata(item.as_ref(), entry.as_ref()) {
            Metadata::Absent if registration.has_unknown_item => Metadata::Unknown,
            metadata => metadata,
        },
        item: item.clone(),
        entry: entry.clone(),
        late_binding: registration.late_binding.clone(),
        server_flows: registration.server_flows.clone(),
        content_error: registration.content_error.clone(),
        added_domains: registration.added_domains.clone(),
        unset_options: registration.unset_options.clone(),
        ..App::new(registration.location.clone())
    }
}

/// Iterates over the directories that contain `path`, from the innermost up to `root`.
fn iter_parent_directories<'a>(
    path: &'a Path,
    root: &'a Path,
) -> impl Iterator<Item = &'a Path> + Clone {
    (path.ancestors().skip(1)).take_while(move |directory| directory.starts_with(root))
}

fn count_common_components(a: &Path, b: &Path) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Keeps the `items` that have the greatest `key`.
fn retain_maxima<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let maximum = items.iter().map(&key).max();
    items.retain(|item| Some(key(item)) == maximum);
}
