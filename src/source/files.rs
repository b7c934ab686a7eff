use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::paths::restore_lossy_path;
use super::{AnalysisError, Location, SourceFile, encoding};
use crate::source::limits::MIB;

/// The directory that an input may read from. Paths are absolute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileRoot {
    /// Canonical. Files outside it are never read, whether through `..` or a symlink.
    #[serde(with = "crate::source::path_serde")]
    pub root: PathBuf,
    /// Replaces `root` in display paths. Empty, or ends with a separator.
    pub display_prefix: String,
    /// The text of unsaved editor buffers, keyed by canonical path.
    pub unsaved_buffers: Arc<BTreeMap<PathBuf, String>>,
    pub max_bytes: u64,
    /// The aliases of the bundler that compiles the view.
    pub import_aliases: Vec<ImportAlias>,
}

/// Makes the specifier `prefix`, and those that start with it and a slash, relative to `target`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportAlias {
    pub prefix: String,
    #[serde(with = "super::path_serde")]
    pub target: PathBuf,
}

impl FileRoot {
    /// Returns `path` as reports display it.
    pub fn get_display_path(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(relative) if relative.is_empty() && self.display_prefix.is_empty() => ".".to_owned(),
            Ok(relative) => {
                let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
                format!("{}{}", self.display_prefix, parts.join("/"))
            }
            Err(_) => path.display().to_string(),
        }
    }

    /// The inverse of [`Self::get_display_path`].
    pub fn resolve_display_path(&self, name: &str) -> PathBuf {
        self.root
            .join(name.strip_prefix(&self.display_prefix).unwrap_or(name))
    }

    /// Resolves the decoded path of a URL in a page in `directory`. `/` is the root of a development
    /// server or bundler: the nearest directory, from `directory` upward, that has the file.
    pub fn resolve_url_path(&self, directory: &Path, url_path: &str) -> Option<PathBuf> {
        let Some(relative_path) = url_path.strip_prefix('/') else {
            return self.resolve_file(&directory.join(url_path)).ok();
        };
        (directory
            .ancestors()
            .take_while(|it| it.starts_with(&self.root)))
        .find_map(|base| self.resolve_file(&base.join(relative_path)).ok())
    }

    /// Canonicalizes `path`. Fails unless it is a regular file inside `root`.
    pub fn resolve_file(&self, path: &Path) -> io::Result<PathBuf> {
        if self.unsaved_buffers.contains_key(path) {
            return Ok(path.to_owned());
        }
        // Most probed paths do not exist, and `canonicalize` makes one system call per component.
        let path = (path.metadata().and_then(|_| path.canonicalize()))
            .or_else(|error| restore_lossy_path(path).ok_or(error)?.canonicalize())?;
        if !path.starts_with(&self.root) {
            return Err(io::Error::other("the path is outside the root directory"));
        }
        if !path.is_file() {
            return Err(io::Error::other("the path is not a regular file"));
        }
        Ok(path)
    }

    pub fn read(&self, path: &Path) -> Result<Arc<SourceFile>, AnalysisError> {
        let to_read_error = |error| create_read_error(&self.get_display_path(path), &error);
        let canonical_path = self.resolve_file(path).map_err(to_read_error)?;
        let display_path = self.get_display_path(&canonical_path);
        match self.unsaved_buffers.get(&canonical_path) {
            Some(text) => SourceFile::read(&display_path, text.as_bytes(), self.max_bytes),
            None => SourceFile::open(&display_path, &canonical_path, self.max_bytes),
        }
    }
}

impl SourceFile {
    /// Reads and decodes a stream of at most `max_bytes`.
    pub fn read(path: &str, stream: impl Read, max_bytes: u64) -> Result<Arc<Self>, AnalysisError> {
        Self::read_into(Vec::new(), path, stream, max_bytes)
    }

    /// Like [`Self::read`], for the file at `path`, which reports display as `display_path`.
    pub fn open(
        display_path: &str,
        path: &Path,
        max_bytes: u64,
    ) -> Result<Arc<Self>, AnalysisError> {
        let file = fs::File::open(path).map_err(|error| create_read_error(display_path, &error))?;
        let size = file
            .metadata()
            .map_or(0, |metadata| metadata.len())
            .min(max_bytes);
        Self::read_into(
            Vec::with_capacity(size as usize + 1),
            display_path,
            file,
            max_bytes,
        )
    }

    fn read_into(
        mut bytes: Vec<u8>,
        path: &str,
        stream: impl Read,
        max_bytes: u64,
    ) -> Result<Arc<Self>, AnalysisError> {
        stream
            .take(max_bytes.saturating_add(1))
            .read_to_end(&mut bytes)
            .map_err(|error| create_read_error(path, &error))?;
        if bytes.len() as u64 > max_bytes {
            return Err(AnalysisError::too_large(
                Location::file_start(path),
                max_bytes,
            ));
        }
        match encoding::decode_text(path, &bytes) {
            Ok(text) => Ok(Self::new(path, text.into_owned())),
            Err(error) => Err(AnalysisError::new(
                Location::file_start(path),
                format!("failed to decode `{path}`: {error}"),
                "Save the file as UTF-8.",
            )),
        }
    }
}

impl AnalysisError {
    pub fn too_large(location: Location, max_bytes: u64) -> Self {
        Self::new(
            location,
            format!(
                "the input exceeds the size limit of {} MiB",
                max_bytes as f64 / MIB as f64
            ),
            "Reduce the size, or raise the limit with `--limit`.",
        )
    }
}

fn create_read_error(path: &str, error: &io::Error) -> AnalysisError {
    AnalysisError::new(
        Location::file_start(path),
        format!("failed to read `{path}`: {error}"),
        "Check the path and its permissions.",
    )
}
