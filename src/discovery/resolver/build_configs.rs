//! Loads the build configuration of directories in workers, once per directory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::iter_parent_directories;
use crate::discovery::project::{BuildConfig, BuildConfigTask};
use crate::source::{FileRoot, ImportAlias, Location};
use crate::worker::WorkerPool;

/// `None` for a directory without build configuration.
#[derive(Clone, Default)]
pub struct BuildConfigCache(BTreeMap<PathBuf, Option<Arc<BuildConfig>>>);

impl BuildConfigCache {
    pub fn load<'a>(
        &mut self,
        directories: impl Iterator<Item = &'a Path>,
        files: &FileRoot,
        workers: &WorkerPool,
    ) {
        let pending: BTreeSet<_> = directories.filter(|it| !self.0.contains_key(*it)).collect();
        let load_directory = |directory: &Path| {
            let task = BuildConfigTask::from_directory(directory, files)?;
            // Without the configuration, the source or its imports are reported as not found.
            let config = workers.run(&task, &Location::file_start("")).ok()?;
            Some(Arc::new(config))
        };
        let configs: Vec<_> = (pending.into_par_iter())
            .map(|directory| (directory.to_owned(), load_directory(directory)))
            .collect();
        self.0.extend(configs);
    }

    pub fn get(&self, directory: &Path) -> Option<&BuildConfig> {
        self.0.get(directory)?.as_deref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &BuildConfig> {
        self.0.values().filter_map(Option::as_deref)
    }

    pub fn iter_sources(&self) -> impl Iterator<Item = String> {
        self.iter().flat_map(|config| config.sources.clone())
    }

    /// Returns the aliases that apply to the imports of `entry`, innermost configuration first.
    pub fn collect_aliases(
        &mut self,
        entry: &Path,
        files: &FileRoot,
        workers: &WorkerPool,
    ) -> Vec<ImportAlias> {
        let directories = iter_parent_directories(entry, &files.root);
        self.load(directories.clone(), files, workers);
        (directories.filter_map(|directory| self.get(directory)))
            .flat_map(|config| config.aliases.clone())
            .collect()
    }

    /// Drops the configuration that `path` may belong to. Returns `true` if there was any.
    pub fn invalidate_file(&mut self, path: &Path) -> bool {
        let directory = BuildConfigTask::get_configured_directory(path);
        directory.is_some_and(|directory| self.0.remove(directory).is_some())
    }
}
