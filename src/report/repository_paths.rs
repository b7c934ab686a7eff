//! Converts report paths to the repository-relative paths that GitHub requires.

use std::env;
use std::path::{Path, PathBuf};

use crate::model::{InputKind, Server};
use crate::source::paths::normalize_path;

pub struct RepositoryPaths {
    working_directory: PathBuf,
    /// The root of the Git repository, or else the working directory.
    root: PathBuf,
}

impl RepositoryPaths {
    pub fn from_working_directory() -> Self {
        let working_directory = env::current_dir().unwrap_or_default();
        let mut ancestors = working_directory.ancestors();
        let root = ancestors.find(|directory| directory.join(".git").exists());
        Self {
            root: root.unwrap_or(&working_directory).to_owned(),
            working_directory,
        }
    }

    /// Returns `name` unchanged if it is outside the root or is not a path, as on a live server.
    pub fn to_relative_path(&self, name: &str, server: &Server) -> PathBuf {
        let absolute_path = normalize_path(&self.working_directory.join(name));
        let is_path = server.input_kind != InputKind::Live && !name.contains("://");
        match absolute_path.strip_prefix(&self.root) {
            Ok(path) if is_path && !path.is_empty() => path,
            _ => Path::new(name),
        }
        .to_owned()
    }
}
