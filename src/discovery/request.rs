//! The paths to load, and the settings that affect discovery.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct InputRequest {
    /// Files, directories, archives, or `-` for standard input.
    pub paths: Vec<PathBuf>,
    /// Metadata for the views among `paths`.
    pub metadata_path: Option<PathBuf>,
    /// Pairs of a view and its metadata file, from the configuration.
    pub metadata_pairs: Vec<(PathBuf, PathBuf)>,
    /// Globs to exclude from directories, relative to `exclude_root`.
    pub exclude: Vec<String>,
    pub exclude_root: PathBuf,
    /// An editor's unsaved text, by canonical path.
    pub unsaved: Arc<BTreeMap<PathBuf, String>>,
    /// Lint a file in `paths` only if directory discovery would detect it as an app or part of one.
    pub detect_apps: bool,
    /// Directories contain third-party code, so their ignore files have no effect.
    pub untrusted: bool,
    /// A directory above the one in `paths`. Files in it are read when referenced, but not searched.
    pub enclosing_root: Option<PathBuf>,
    /// If not empty, a directory is searched only for the apps that may use these canonical paths.
    pub named_files: Vec<PathBuf>,
    /// The command has several inputs, so a package without an app is not an error.
    pub is_batch: bool,
    /// The servers are loaded for `diff`, in which a package without an app is not an error either.
    pub is_comparison: bool,
    /// Counts the loaded inputs.
    pub progress_bar: Option<indicatif::ProgressBar>,
}

impl InputRequest {
    pub fn advance_progress(&self, input_count: usize) {
        if let Some(progress_bar) = &self.progress_bar {
            progress_bar.inc(input_count as u64);
        }
    }
}
