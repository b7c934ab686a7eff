//! Creates registrations for the files that may be views although no server code references them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::listing::{FileListing, ListedFile, ScanScope};
use super::prefilter::{self, FileKind};
use crate::discovery::candidate::{CandidateSet, DiscoveryConfidence};
use crate::discovery::layout::PackageVariant;
use crate::discovery::registration::{Page, Registration};
use crate::discovery::{resource_item, saved_json};
use crate::model::{Json, Metadata};
use crate::source::{AnalysisError, FileRoot, Location, MappedText};
use crate::view::View;

/// Returns the configured views, and the views that are detected by content, that `discovery` lacks.
pub fn collect_unregistered_views(
    listing: &FileListing,
    discovery: &mut CandidateSet,
) -> Vec<(PackageVariant, Registration)> {
    let files = &listing.files;
    let mut views = Vec::new();
    let add_view = |views: &mut Vec<_>, path: &Path, registration| {
        views.push((PackageVariant::from_path(path, &files.root), registration));
    };
    let mut claimed_paths: BTreeSet<_> =
        (discovery.candidates.iter().map(|it| it.app.path.clone())).collect();
    for path in &listing.paired_views {
        if claimed_paths.insert(files.get_display_path(path)) {
            let registration = register_file(path, DiscoveryConfidence::Paired, files);
            add_view(&mut views, path, registration);
        }
    }
    claimed_paths.extend(discovery.server.sources.iter().cloned());
    for path in list_files_with_embedded_pages(listing, discovery) {
        match register_embedded_pages(path, files) {
            Ok(pages) => (pages.into_iter()).for_each(|it| add_view(&mut views, path, it)),
            Err(error) => discovery.server.errors.push(error),
        }
    }
    let (pages, scripts): (Vec<_>, Vec<_>) = (listing.entries.iter())
        .filter(|(path, _)| !claimed_paths.contains(&files.get_display_path(path)))
        .filter(|(_, listed)| !listed.flags.is_host())
        .partition(|(_, listed)| listed.kind == FileKind::Page);
    for (path, listed) in pages {
        let confidence = match listed.flags.has_bridge {
            true => DiscoveryConfidence::Likely,
            false if listing.may_load_bridge(path) => DiscoveryConfidence::Possible,
            false => continue,
        };
        add_view(&mut views, path, register_file(path, confidence, files));
    }
    let packages_with_page: BTreeSet<_> = (discovery.candidates.iter())
        .filter(|candidate| candidate.view.is_some())
        .map(|candidate| &candidate.variant)
        .chain(views.iter().map(|(variant, _)| variant))
        .map(|variant| variant.package.clone())
        .collect();
    for (path, listed) in scripts.into_iter().filter(|it| is_bridge_script(it.1)) {
        // A script is a view by itself only in a package without a page, such as a library.
        let package = PackageVariant::from_path(path, &files.root).package;
        let confidence = match packages_with_page.contains(&package) {
            true if listed.flags.is_minified => continue,
            true => DiscoveryConfidence::Module,
            false => DiscoveryConfidence::Possible,
        };
        add_view(&mut views, path, register_file(path, confidence, files));
    }
    views
}

/// A script that references an app is server code, unless it is a bundle that includes the SDK.
fn is_bridge_script(ListedFile { kind, flags }: &ListedFile) -> bool {
    matches!(kind, FileKind::Script | FileKind::Component)
        && flags.has_bridge
        && (flags.is_minified || !flags.references_app)
}

/// Parsing a server file claims it, but only a registration claims the pages in its strings.
fn list_files_with_embedded_pages<'a>(
    listing: &'a FileListing,
    discovery: &CandidateSet,
) -> Vec<&'a PathBuf> {
    let mut registered_paths = BTreeSet::new();
    for view in discovery.candidates.iter().flat_map(|it| &it.view) {
        match view {
            View::File { path, .. } => _ = registered_paths.insert(path.clone()),
            View::Html { text, .. } => registered_paths.extend(
                (text.sources().iter()).map(|it| listing.files.resolve_display_path(&it.path)),
            ),
        }
    }
    (listing.entries.iter())
        .filter(|(_, listed)| listed.kind == FileKind::OtherLanguage && listed.flags.has_bridge)
        .map(|(path, _)| path)
        .filter(|path| !registered_paths.contains(*path))
        .collect()
}

impl FileListing {
    /// Whether a local script of `page` may lead to bridge code.
    pub fn may_load_bridge(&self, page: &Path) -> bool {
        let scripts = (self.entries.get(page).into_iter()).flat_map(|it| &it.flags.local_scripts);
        let mut paths = scripts.filter_map(|it| self.files.resolve_url_path(page.parent()?, it));
        paths.any(|path| self.may_import_bridge(&path))
    }

    pub fn may_import_bridge(&self, script: &Path) -> bool {
        // A script that needs compiling may import from anywhere in its package.
        let import_root = match script.extension().and_then(|it| it.to_str()) {
            Some("ts" | "tsx" | "jsx") => {
                PackageVariant::from_path(script, &self.files.root).package
            }
            _ => script.with_file_name(""),
        };
        self.scope == ScanScope::File
            || (self.iter_entries_under(&import_root))
                .any(|(_, listed)| listed.flags.has_view_bridge() && listed.kind != FileKind::Page)
    }
}

fn register_file(path: &Path, confidence: DiscoveryConfidence, files: &FileRoot) -> Registration {
    let is_paired = confidence == DiscoveryConfidence::Paired;
    let entry = read_sidecar_entry(path, files).filter(|_| !is_paired);
    let uri = (entry.as_ref()).and_then(|it| Some(it.get("uri")?.as_str()?.to_owned()));
    let location = match &entry {
        Some(entry) => entry.location.clone(),
        None => Location::file_start(&files.get_display_path(path)),
    };
    Registration {
        pages: vec![Page::Detected(path.to_owned())],
        has_unknown_item: entry.is_none(),
        entry,
        confidence,
        ..Registration::new(uri, location)
    }
}

/// Reads the resource entry that some build tools write next to `view`, with extension `.json`.
fn read_sidecar_entry(view: &Path, files: &FileRoot) -> Option<Json> {
    let entry = Json::parse(&files.read(&view.with_extension("json")).ok()?).ok()?;
    let has_metadata = matches!(
        resource_item::resolve_metadata(None, Some(&entry)),
        Metadata::Known(_)
    );
    (saved_json::is_view(&entry) && (has_metadata || entry.get("uri").is_some())).then_some(entry)
}

fn register_embedded_pages(
    path: &Path,
    files: &FileRoot,
) -> Result<Vec<Registration>, AnalysisError> {
    let file_text = MappedText::from(files.read(path)?);
    let register_page = |text: MappedText| {
        let (location, directory) = (text.locate(0..0), Some(path.with_file_name("")));
        Registration {
            pages: vec![Page::Inline { text, directory }],
            has_unknown_item: true,
            confidence: DiscoveryConfidence::Likely,
            ..Registration::new(None, location)
        }
    };
    let ranges = prefilter::find_embedded_pages(file_text.as_str());
    Ok(ranges
        .map(|it| register_page(file_text.slice(it)))
        .collect())
}
