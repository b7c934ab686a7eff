//! User configuration: the config file, suppression comments and the baseline.

pub mod accept;
mod allow;
pub mod baseline;
mod file;
mod inheritance;
pub mod limits;
mod names;
mod options;
pub mod selection;
mod selection_keys;
pub mod suppress;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

pub use file::generate_schema;
use inheritance::ConfigLoader;
pub use names::suggest_name;
pub use options::Options;

use crate::discovery::InputRequest;
use crate::source::limits::{Limits, MIB};
use crate::source::paths::is_in_installed_package;
use crate::source::{AnalysisError, Location, SourceFile};

pub const FILE_NAME: &str = "mcp-app-lint.toml";
const MAX_FILE_BYTES: u64 = 64 * MIB;

/// A validated config file. The default value is used when there is no file.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Excludes the baseline, which [`Config::load_options`] reads.
    options: Options,
    pub limits: Limits,
    /// The text of each `[[library]]` table.
    pub library_models: Vec<String>,
    pub baseline: Option<PathBuf>,
    exclude: Vec<String>,
    view_pairs: Vec<(PathBuf, PathBuf)>,
    /// The files that were loaded through `extends`.
    inherited_paths: Vec<PathBuf>,
}

impl Config {
    /// Loads the config that applies to the file or directory at `path`.
    pub fn for_path(path: &Path) -> Result<Self, AnalysisError> {
        Self::find_file(path).map_or_else(|| Ok(Self::default()), |file| Self::from_file(&file))
    }

    /// Finds the nearest config file at or above `path`, stopping at the repository root. An
    /// installed package is third-party code, and has none.
    pub fn find_file(path: &Path) -> Option<PathBuf> {
        if is_in_installed_package(path) {
            return None;
        }
        // A file that is open in an editor may not exist on disk yet.
        let absolute = std::path::absolute(path).ok()?;
        let start = absolute
            .ancestors()
            .find_map(|path| path.canonicalize().ok())?;
        for directory in start.ancestors() {
            let file = directory.join(FILE_NAME);
            if file.is_file() {
                return Some(file);
            }
            if directory.join(".git").exists() {
                break;
            }
        }
        None
    }

    pub fn from_file(path: &Path) -> Result<Self, AnalysisError> {
        let mut loader = ConfigLoader::default();
        loader.apply_file(path).map(|()| loader.config)
    }

    /// Lists the config file at `path` and the files that it extends, up to the first invalid one.
    pub fn list_chain_paths(path: &Path) -> Vec<PathBuf> {
        let mut loader = ConfigLoader::default();
        let _ = loader.apply_file(path);
        loader.visited_paths.push(path.to_owned());
        loader.visited_paths
    }

    /// The config file and the files that it names.
    pub fn iter_file_paths(&self) -> impl Iterator<Item = &Path> {
        let paired_paths = self.view_pairs.iter().flat_map(|(view, meta)| [view, meta]);
        let named_paths = paired_paths
            .chain(&self.baseline)
            .chain(&self.inherited_paths)
            .map(PathBuf::as_path);
        named_paths.chain(self.options.config_name.as_deref().map(Path::new))
    }

    /// Builds the input loading request for `paths`.
    pub fn create_load_request(&self, paths: Vec<PathBuf>) -> InputRequest {
        InputRequest {
            paths,
            metadata_pairs: (self.view_pairs.iter())
                .map(|(view, meta)| (view.clone(), to_display_path(meta)))
                .collect(),
            exclude: self.exclude.clone(),
            exclude_root: self.options.root_directory.clone(),
            ..InputRequest::default()
        }
    }

    /// Returns the lint options, with the baseline loaded.
    pub fn load_options(&self) -> Result<Options, AnalysisError> {
        let baseline = self.baseline.as_deref().map(baseline::Baseline::from_file);
        Ok(Options {
            baseline: Arc::new(baseline.transpose()?.unwrap_or_default()),
            limits: self.limits,
            ..self.options.clone()
        })
    }
}

/// Makes `path` relative to the working directory if it is inside it, for reports.
fn to_display_path(path: &Path) -> PathBuf {
    let working_directory = Path::new(".").canonicalize().unwrap_or_default();
    path.strip_prefix(working_directory)
        .unwrap_or(path)
        .to_owned()
}

fn read_source(path: &Path) -> Result<Arc<SourceFile>, AnalysisError> {
    let name = to_display_path(path).display().to_string();
    let file = fs::File::open(path).map_err(|error| create_read_error(&name, &error))?;
    SourceFile::read(&name, file, MAX_FILE_BYTES)
}

fn create_read_error(name: &str, error: &io::Error) -> AnalysisError {
    AnalysisError::new(
        Location::file_start(name),
        format!("cannot be read: {error}"),
        "Check the path and its permissions.",
    )
}

/// Joins `relative` to `root`. Returns `None` if it escapes `root` through `..` or a symlink.
fn resolve_inside_root(root: &Path, relative: &str) -> Option<PathBuf> {
    let relative = PathBuf::from(relative.replace('\\', "/"));
    let is_descending = |component| matches!(component, Component::Normal(_) | Component::CurDir);
    if !relative.components().all(is_descending) {
        return None;
    }
    let path = root.join(relative);
    let path = path.canonicalize().unwrap_or(path);
    path.starts_with(root).then_some(path)
}
