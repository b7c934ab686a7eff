//! Finds the packages of a monorepo that can be linted without the rest of it.

use std::path::{Path, PathBuf};

use crate::discovery::layout::has_manifest;

/// With fewer apps, linting the whole project on each edit is fast enough.
const MIN_APP_COUNT: usize = 8;

/// Returns the innermost package around `path` that has apps and shares no file with another app.
/// Each element of `app_files` lists the canonical paths of one app.
pub fn find_independent_package(
    path: &Path,
    root: &Path,
    app_files: &[Vec<&Path>],
) -> Option<PathBuf> {
    let is_independent = |directory: &&Path| {
        let is_inside = |file: &&Path| file.starts_with(directory);
        let mut apps = app_files.iter().filter(|files| files.iter().any(is_inside));
        apps.clone().next().is_some() && apps.all(|files| files.iter().all(is_inside))
    };
    (path.ancestors().skip(1))
        .take_while(|directory| *directory != root && app_files.len() >= MIN_APP_COUNT)
        .filter(|directory| has_manifest(directory))
        .find(is_independent)
        .map(Path::to_owned)
}
