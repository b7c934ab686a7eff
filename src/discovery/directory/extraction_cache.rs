//! Extracts apps from server source in workers, one task per package and build variant.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::listing::{FileListing, ScanScope};
use super::prefilter::FileKind;
use super::relevance::may_use_file;
use crate::discovery::layout::PackageVariant;
use crate::discovery::project::ExtractionTask;
use crate::discovery::registration::{Extraction, Page};
use crate::source::Location;
use crate::worker::{WorkerPool, schedule};

/// Extraction results with their entry points. The language server keeps them between changes.
#[derive(Clone, Default)]
pub struct ExtractionCache(BTreeMap<PackageVariant, (Vec<PathBuf>, Arc<Extraction>)>);

impl ExtractionCache {
    /// Drops stale results, and runs the extractions that `listing` needs and the cache lacks.
    pub fn extract_missing(&mut self, listing: &FileListing, workers: &WorkerPool) {
        let mut groups = group_entry_points(listing);
        (self.0).retain(|variant, (paths, _)| groups.get(variant) == Some(paths));
        groups.retain(|variant, _| !self.0.contains_key(variant));
        if listing.named_files.is_empty() {
            return self.run_extractions(groups.into_iter().collect(), listing, workers);
        }
        // Other servers are needed only if the file's own package turns out to serve no page.
        for assumes_own_server in [true, false] {
            let has_own_server = |package: &Path| {
                assumes_own_server
                    || (self.iter()).any(|(variant, extraction)| {
                        variant.package == package && extraction.iter_pages().next().is_some()
                    })
            };
            let needed_groups = groups.extract_if(.., |variant, paths| {
                (listing.named_files.iter()).any(|file| {
                    may_use_file(&variant.package, paths, file, listing, has_own_server)
                })
            });
            let needed_groups = needed_groups.collect();
            self.run_extractions(needed_groups, listing, workers);
        }
    }

    fn run_extractions(
        &mut self,
        pending_groups: Vec<(PackageVariant, Vec<PathBuf>)>,
        listing: &FileListing,
        workers: &WorkerPool,
    ) {
        let extractions = schedule::map_largest_first(
            &pending_groups,
            |(_, paths)| paths.iter().map(|path| schedule::get_file_size(path)).sum(),
            |(variant, paths)| {
                let task = ExtractionTask {
                    files: listing.files.clone(),
                    package: variant.package.clone(),
                    paths: paths.clone(),
                };
                let location = Location::file_start(&listing.files.get_display_path(&paths[0]));
                workers
                    .run(&task, &location)
                    .map(Extraction::from)
                    .unwrap_or_else(|error| Extraction {
                        errors: vec![error],
                        ..Extraction::default()
                    })
            },
        );
        for ((variant, paths), extraction) in pending_groups.into_iter().zip(extractions) {
            self.0.insert(variant, (paths, Arc::new(extraction)));
        }
    }

    /// Drops the results that depend on `path`, whose display name is `name`. Returns `true` if any
    /// were dropped.
    pub fn invalidate_file(&mut self, path: &Path, name: &str) -> bool {
        let previous_count = self.0.len();
        self.0.retain(|_, (paths, extraction)| {
            // The resolver locates pages, but only extraction inserts a bundle into its shell.
            let mut bundles = extraction.iter_pages().flat_map(|page| match page {
                Page::Shell { bundles, .. } => &bundles[..],
                _ => &[],
            });
            !(paths.iter().any(|it| it == path)
                || extraction.sources.iter().any(|it| it == name)
                || extraction
                    .errors
                    .iter()
                    .any(|it| *it.location.path == *name)
                || bundles.any(|bundle| path.ends_with(&bundle.path)))
        });
        self.0.len() < previous_count
    }

    pub fn iter(&self) -> impl Iterator<Item = (&PackageVariant, &Extraction)> {
        self.0
            .iter()
            .map(|(variant, (_, extraction))| (variant, &**extraction))
    }
}

/// Groups entry point files by package variant, for the packages that reference an app.
fn group_entry_points(listing: &FileListing) -> BTreeMap<PackageVariant, Vec<PathBuf>> {
    let mut groups = BTreeMap::<PackageVariant, Vec<PathBuf>>::new();
    let mut packages_with_apps = BTreeSet::new();
    for (path, listed) in &listing.entries {
        let flags = &listed.flags;
        let references_app = flags.references_app || flags.embeds_view || flags.imports_framework;
        if (references_app || flags.may_register) && listed.kind != FileKind::Page {
            let variant = PackageVariant::from_path(path, &listing.files.root);
            if references_app || listing.scope == ScanScope::File {
                packages_with_apps.insert(variant.package.clone());
            }
            groups.entry(variant).or_default().push(path.clone());
        }
    }
    groups.retain(|variant, _| packages_with_apps.contains(&variant.package));
    groups
}
