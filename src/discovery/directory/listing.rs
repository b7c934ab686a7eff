//! Lists the files in a directory that may be relevant to an app.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::prefilter::{FileKind, PrefilterFlags};
use super::reachability;
use super::skipped_files::SkippedFiles;
pub use super::walk::ScanScope;
use super::walk::{DirectoryWalker, SkipReason, WalkedFile};
use crate::discovery::InputRequest;
use crate::source::{AnalysisError, FileRoot, Location, encoding};

#[derive(Clone, Debug, PartialEq)]
pub struct ListedFile {
    pub kind: FileKind,
    pub flags: PrefilterFlags,
}

#[derive(Clone, Debug)]
pub struct FileListing {
    pub files: FileRoot,
    pub scope: ScanScope,
    /// Every HTML page, and every other file that has a prefilter flag set, unless it is skipped.
    pub entries: BTreeMap<PathBuf, ListedFile>,
    /// The views in the directory that the configuration pairs with a metadata file.
    pub paired_views: Vec<PathBuf>,
    /// If not empty, only the apps that may use one of these canonical paths are needed.
    pub named_files: Vec<PathBuf>,
    pub skipped_files: Box<SkippedFiles>,
    pub errors: Vec<AnalysisError>,
}

/// `Ok(None)` for a file that is not relevant.
type ScanResult = io::Result<Option<ListedFile>>;

impl FileListing {
    pub fn from_file(path: &Path, kind: FileKind, files: FileRoot) -> Self {
        let mut listing = Self::new(files, ScanScope::File);
        listing.record_scan(path, scan_file(path, kind, &listing.files));
        listing
    }

    pub fn from_directory(files: FileRoot, scope: ScanScope, request: &InputRequest) -> Self {
        let mut listing = Self::new(files, scope);
        listing.named_files.clone_from(&request.named_files);
        let walker = DirectoryWalker::new(&listing.files.root, scope, request);
        let walk = walker.walk_tree();
        for (directory, error) in walk.unreadable_directories {
            listing.record_scan(&directory, Err(error));
        }
        let (regular_files, special_files): (Vec<_>, Vec<_>) =
            (walk.files.into_iter()).partition(|file| file.file_type.is_file());
        listing.add_regular_files(&regular_files);
        for file in special_files.iter().filter(|it| it.skip_reason.is_none()) {
            listing.add_special_file(&file.path);
        }
        listing.add_reachable_files(&regular_files, &walker);
        listing.errors.sort_by_cached_key(AnalysisError::to_string);
        let views = request
            .metadata_pairs
            .iter()
            .map(|(view, _)| view.canonicalize().unwrap_or_else(|_| view.clone()));
        listing.paired_views = views
            .filter(|view| view.starts_with(&listing.files.root))
            .collect();
        for path in request.unsaved.keys().filter(|path| !path.exists()) {
            listing.refresh_file(path, request);
        }
        if let Some(root) = &request.enclosing_root {
            let depth = listing.files.root.iter().count() - root.iter().count();
            let label = Path::new(&listing.files.display_prefix)
                .ancestors()
                .nth(depth);
            listing.files.display_prefix = format!("{}/", label.unwrap_or(root).display());
            listing.files.root.clone_from(root);
        }
        listing
    }

    /// Rescans `path`. Returns `true` if the set of views may have changed.
    pub fn refresh_file(&mut self, path: &Path, request: &InputRequest) -> bool {
        self.files.unsaved_buffers = request.unsaved.clone();
        let old_entry = self.entries.remove(path);
        let is_in_scope = || {
            let walker = DirectoryWalker::new(&self.files.root, self.scope, request);
            self.scope != ScanScope::File && walker.classify_file(path).is_none()
        };
        if let Some(kind) = get_file_kind(path)
            && self.files.resolve_file(path).is_ok()
            && let Ok(Some(listed)) = scan_file(path, kind, &self.files)
            && (old_entry.is_some() || is_in_scope())
        {
            self.entries.insert(path.to_owned(), listed);
        }
        let new_entry = self.entries.get(path);
        old_entry.as_ref() != new_entry
            || new_entry.is_some_and(|it| it.kind == FileKind::OtherLanguage)
    }

    fn new(files: FileRoot, scope: ScanScope) -> Self {
        Self {
            files,
            scope,
            entries: BTreeMap::new(),
            paired_views: Vec::new(),
            named_files: Vec::new(),
            skipped_files: Box::default(),
            errors: Vec::new(),
        }
    }

    fn add_regular_files(&mut self, regular_files: &[WalkedFile]) {
        let scans: Vec<_> = (regular_files.par_iter())
            .filter_map(|file| {
                let kind = get_file_kind(&file.path)?;
                (kind == FileKind::Page || file.skip_reason <= Some(SkipReason::Test))
                    .then(|| (file, scan_file(&file.path, kind, &self.files)))
            })
            .collect();
        for (file, scan) in scans {
            if file.skip_reason.is_none() {
                self.record_scan(&file.path, scan);
            } else if let Ok(Some(ListedFile { kind, flags })) = scan {
                let display_path = self.files.get_display_path(&file.path);
                if flags.references_app {
                    self.skipped_files.test_sources.insert(display_path);
                } else if kind == FileKind::Page && flags.has_bridge {
                    self.skipped_files.views.insert(display_path);
                }
            }
        }
    }

    /// Handles a symbolic link, a device or a FIFO. A link is listed under the path of its target.
    fn add_special_file(&mut self, path: &Path) {
        let kind = get_file_kind(path);
        let display_path = self.files.get_display_path(path);
        match (kind, self.files.resolve_file(path)) {
            (Some(kind), Ok(target)) => self.add_skipped_file(&target, kind),
            (Some(FileKind::Page), Err(error)) => self.errors.push(AnalysisError::new(
                Location::file_start(&display_path),
                format!("the link or special file `{display_path}` was not read: {error}"),
                "Check a directory that contains its target, or add it to `exclude` in mcp-app-lint.toml.",
            )),
            (Some(_), Err(_)) => drop(self.skipped_files.unfollowed_paths.insert(display_path)),
            (None, _) => {
                let target = path.canonicalize();
                if target.is_ok_and(|it| it.is_dir() && !it.starts_with(&self.files.root)) {
                    self.skipped_files.unfollowed_paths.insert(display_path);
                }
            }
        }
    }

    /// Adds the server code that a package runs from a test, hidden or dependency directory.
    fn add_reachable_files(&mut self, regular_files: &[WalkedFile], walker: &DirectoryWalker) {
        let manifests = (regular_files.iter())
            .filter(|file| file.skip_reason.is_none() && reachability::is_manifest(&file.path))
            .map(|file| file.path.clone());
        let mut paths = reachability::collect_reachable_files(manifests.collect(), &self.files);
        for file in regular_files.iter().filter(|it| it.skip_reason.is_none()) {
            // `add_regular_files` has scanned it.
            if file.path.extension().is_some() {
                paths.remove(&file.path);
            }
        }
        for path in paths {
            // An executable in `bin` often has no extension.
            let kind = get_file_kind(&path)
                .or_else(|| path.extension().is_none().then_some(FileKind::Script));
            if let Some(kind) = kind.filter(|_| !self.entries.contains_key(&path))
                && let Ok(Some(mut listed)) = scan_file(&path, kind, &self.files)
            {
                match walker.classify_file(&path) {
                    Some(SkipReason::Ignored) => continue,
                    // A vendored SDK has bridge code, but is not a view.
                    Some(SkipReason::Dependency) => listed.flags.has_bridge = false,
                    _ => {}
                }
                self.record_scan(&path, Ok(Some(listed)));
            }
        }
    }

    fn add_skipped_file(&mut self, path: &Path, kind: FileKind) {
        if !self.entries.contains_key(path) {
            self.record_scan(path, scan_file(path, kind, &self.files));
        }
    }

    fn record_scan(&mut self, path: &Path, scan: ScanResult) {
        let display_path = self.files.get_display_path(path);
        match scan {
            Ok(None) => {}
            Ok(Some(listed)) => {
                self.skipped_files.test_sources.remove(&display_path);
                self.skipped_files.views.remove(&display_path);
                self.entries.insert(path.to_owned(), listed);
            }
            Err(error) => self.errors.push(AnalysisError::new(
                Location::file_start(&display_path),
                format!("failed to read `{display_path}`: {error}"),
                "Check its permissions and encoding, or add it to `exclude` in mcp-app-lint.toml.",
            )),
        }
    }

    /// Iterates over the entries under `directory`.
    pub fn iter_entries_under(
        &self,
        directory: &Path,
    ) -> impl Iterator<Item = (&PathBuf, &ListedFile)> {
        let range = (Bound::Included(directory), Bound::Unbounded);
        (self.entries.range::<Path, _>(range))
            .take_while(move |(path, _)| path.starts_with(directory))
    }

    /// Whether the file at `path` contains each of `words`.
    pub fn mentions_all(&self, path: &Path, words: &[&str]) -> bool {
        (self.files.read(path)).is_ok_and(|it| words.iter().all(|word| it.text.contains(word)))
    }
}

/// Like `FileKind::from_path`, also for a file name that is not UTF-8.
pub fn get_file_kind(path: &Path) -> Option<FileKind> {
    FileKind::from_path(Path::new(&*path.file_name()?.to_string_lossy()))
}

fn scan_file(path: &Path, kind: FileKind, files: &FileRoot) -> ScanResult {
    let mut bytes = Vec::with_capacity(32 << 10);
    let mut flags = match files.unsaved_buffers.get(path) {
        Some(text) => PrefilterFlags::from_bytes(kind, text.as_bytes()),
        None => {
            (File::open(path)?.take(files.max_bytes.saturating_add(1))).read_to_end(&mut bytes)?;
            let text = encoding::decode_for_search(&path.to_string_lossy(), &bytes);
            PrefilterFlags::from_bytes(kind, text.map_err(io::Error::other)?.as_bytes())
        }
    };
    // Content past `max_bytes` was not scanned. Keep the file, so that reading it reports the limit.
    if bytes.len() as u64 > files.max_bytes {
        flags.has_bridge |= kind == FileKind::Page;
        flags.may_register = true;
    }
    Ok(
        (kind == FileKind::Page || flags != PrefilterFlags::default())
            .then_some(ListedFile { kind, flags }),
    )
}
