//! Discovers the apps in a directory: those that the server source registers, and unregistered
//! views that are detected by content.

mod build_variants;
mod candidate_resolution;
mod extraction_cache;
mod fact_merging;
mod ignore_rules;
mod listing;
mod page_merging;
pub mod prefilter;
mod reachability;
mod relevance;
mod skipped_files;
mod unregistered;
mod unserved_pages;
mod view_detection;
mod walk;

use std::collections::BTreeSet;
use std::path::Path;

pub use candidate_resolution::resolve_candidates;
use extraction_cache::ExtractionCache;
pub use listing::{FileListing, ScanScope, get_file_kind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::InputRequest;
use super::candidate::{CandidateSet, DiscoveryConfidence};
use super::layout::PackageVariant;
use super::registration::{Page, Registration};
use super::resolver::{self, BuildConfigCache};
use crate::model::Server;
use crate::worker::WorkerPool;

#[derive(Clone)]
pub struct DirectoryInput {
    pub listing: FileListing,
    extraction_cache: ExtractionCache,
    build_configs: BuildConfigCache,
}

impl From<FileListing> for DirectoryInput {
    fn from(listing: FileListing) -> Self {
        Self {
            listing,
            extraction_cache: ExtractionCache::default(),
            build_configs: BuildConfigCache::default(),
        }
    }
}

impl DirectoryInput {
    pub fn discover_apps(&mut self, server: Server, workers: &WorkerPool) -> CandidateSet {
        let mut discovery = CandidateSet {
            server,
            candidates: Vec::new(),
            tools: Vec::new(),
        };
        discovery.server.errors.clone_from(&self.listing.errors);
        let listing = &self.listing;
        self.extraction_cache.extract_missing(listing, workers);
        let mut registrations = Vec::new();
        for (variant, extraction) in self.extraction_cache.iter() {
            registrations.extend(extraction.registrations.iter().map(|it| (variant, it)));
            let tools = extraction.tools.iter().cloned();
            (discovery.tools).extend(tools.map(|tool| (variant.clone(), tool)));
            let server = &mut discovery.server;
            server.sources.extend_from_slice(&extraction.sources);
            server.errors.extend_from_slice(&extraction.errors);
            server.facts.append(extraction.facts.clone());
        }
        remove_redundant_registrations(&mut registrations);
        let configs = &mut self.build_configs;
        resolver::resolve_registrations(&registrations, listing, configs, workers, &mut discovery);
        discovery.server.sources.extend(configs.iter_sources());
        let views = unregistered::collect_unregistered_views(listing, &mut discovery);
        let views: Vec<_> = views.iter().map(|(variant, it)| (variant, it)).collect();
        resolver::resolve_registrations(&views, listing, configs, workers, &mut discovery);
        let remarks = listing.skipped_files.format_remarks(&discovery);
        discovery.server.remarks.extend(remarks);
        discovery
    }

    /// Updates the caches for `changed_path`. Returns `true` if discovery must run again.
    pub fn refresh_file(&mut self, changed_path: &Path, request: &InputRequest) -> bool {
        let name = self.listing.files.get_display_path(changed_path);
        changed_path.starts_with(&self.listing.files.root)
            && self.listing.refresh_file(changed_path, request)
                | self.extraction_cache.invalidate_file(changed_path, &name)
                | self.build_configs.invalidate_file(changed_path)
    }
}

/// Removes what one package's extraction found only in part, or repeats from a package it imports.
fn remove_redundant_registrations(registrations: &mut Vec<(&PackageVariant, &Registration)>) {
    let served = (registrations.iter().map(|it| it.1))
        .filter(|it| !it.pages.is_empty() && it.confidence == DiscoveryConfidence::Registered);
    let served_uris: BTreeSet<_> = served.clone().map(|it| &it.uri).collect();
    let served_pages: FxHashSet<_> =
        (served.flat_map(|it| &it.pages).map(Page::get_identity)).collect();
    let mut first_packages = FxHashMap::default();
    registrations.retain(|&(variant, it)| {
        let is_mention = it.pages.is_empty() && it.item.is_none() && it.entry.is_none();
        let is_served_string = it.confidence == DiscoveryConfidence::Likely
            && (it.pages.iter()).all(|page| served_pages.contains(&page.get_identity()));
        let pages: Vec<_> = it.pages.iter().map(Page::get_identity).collect();
        let first_package = first_packages.entry((&it.location, &it.uri, pages));
        let is_repeated = *first_package.or_insert(&variant.package) != &variant.package;
        !(is_mention && served_uris.contains(&it.uri) || is_served_string || is_repeated)
    });
}
