//! Loads a config file together with the files that its `extends` key names.

use std::path::{Path, PathBuf};

use super::file::ConfigParser;
use super::{Config, create_read_error, read_source, to_display_path};
use crate::source::AnalysisError;

/// Bounds the recursion depth.
const MAX_CHAIN_LENGTH: usize = 32;

#[derive(Default)]
pub struct ConfigLoader {
    pub config: Config,
    /// Every file that was named, including one that could not be read. Canonical if it exists.
    pub visited_paths: Vec<PathBuf>,
    /// The chain of files that are being loaded, from the outermost.
    active_paths: Vec<PathBuf>,
}

impl ConfigLoader {
    /// Applies the files that `path` extends, in order, and then `path` itself, to `self.config`.
    pub fn apply_file(&mut self, path: &Path) -> Result<(), AnalysisError> {
        let canonical_path = canonicalize_if_present(path);
        self.visited_paths.push(canonical_path.clone());
        let source = read_source(path)?;
        let root = std::path::absolute(path)
            .and_then(|path| path.with_file_name("").canonicalize())
            .map_err(|error| create_read_error(&source.path, &error))?;
        let parser = ConfigParser {
            source: &source,
            root,
            is_inherited: !self.active_paths.is_empty(),
        };
        let file = parser.parse_file()?;
        self.active_paths.push(canonical_path);
        for reference in file.iter_extended_files() {
            let base_path = parser.root.join(reference.get_ref().replace('\\', "/"));
            let base_path = canonicalize_if_present(&base_path);
            if let Some(cycle) = self.describe_cycle(&base_path) {
                let cause = format!("`extends` forms a cycle: {cycle}");
                return Err(parser.create_error(
                    &reference,
                    cause,
                    "Remove one of these `extends`.",
                ));
            }
            if self.active_paths.len() >= MAX_CHAIN_LENGTH {
                let cause =
                    format!("`extends` forms a chain of more than {MAX_CHAIN_LENGTH} files");
                return Err(parser.create_error(&reference, cause, "Merge some of the files."));
            }
            // Opening a FIFO would block.
            if !base_path.is_file() {
                self.visited_paths.push(base_path);
                return Err(parser.create_error(
                    &reference,
                    format!("`extends` names `{reference}`, which is not a file"),
                    "Give a path that is relative to the directory of this config file.",
                ));
            }
            if !self.visited_paths.contains(&base_path) {
                self.apply_file(&base_path)?;
                self.config.inherited_paths.push(base_path);
            }
        }
        self.active_paths.pop();
        parser.apply_settings(file, &mut self.config)
    }

    fn describe_cycle(&self, path: &PathBuf) -> Option<String> {
        let start = self.active_paths.iter().position(|active| active == path)?;
        let names: Vec<_> = (self.active_paths[start..].iter().chain([path]))
            .map(|path| format!("`{}`", to_display_path(path).display()))
            .collect();
        Some(names.join(" -> "))
    }
}

fn canonicalize_if_present(path: &Path) -> PathBuf {
    path.canonicalize()
        .unwrap_or_else(|_| crate::source::paths::normalize_path(path))
}
