//! The files that discovery skipped although they may belong to an app.

use std::collections::BTreeSet;

use crate::discovery::candidate::CandidateSet;

const MAX_LISTED_PATHS: usize = 3;

/// Display paths, by category.
#[derive(Clone, Debug, Default)]
pub struct SkippedFiles {
    /// Test source that references an app.
    pub test_sources: BTreeSet<String>,
    /// Pages with bridge code in test, ignored or hidden paths.
    pub views: BTreeSet<String>,
    /// Links that leave the root or have no target, devices and FIFOs.
    pub unfollowed_paths: BTreeSet<String>,
}

impl SkippedFiles {
    /// Returns one remark per category, without the files that `discovery` reached by reference.
    pub fn format_remarks(&self, discovery: &CandidateSet) -> Vec<String> {
        let used_paths: BTreeSet<_> = (discovery.candidates.iter().map(|it| &it.app.path))
            .chain(&discovery.server.sources)
            .collect();
        let mut remarks = Vec::new();
        remarks.extend(match self.test_sources.len() {
            0 => None,
            1 => Some("Skipped 1 test file that references an app.".to_owned()),
            count => Some(format!("Skipped {count} test files that reference an app.")),
        });
        remarks.extend(format_path_list(
            &Vec::from_iter(self.views.iter().filter(|it| !used_paths.contains(it))),
            "test, ignored or hidden file that looks like a view",
            "test, ignored or hidden files that look like views",
        ));
        remarks.extend(format_path_list(
            &Vec::from_iter(&self.unfollowed_paths),
            "path that does not resolve to a regular file inside the root directory",
            "paths that do not resolve to regular files inside the root directory",
        ));
        remarks
    }
}

fn format_path_list(paths: &[&String], singular: &str, plural: &str) -> Option<String> {
    let mut names: Vec<_> = (paths.iter().take(MAX_LISTED_PATHS))
        .map(|path| format!("`{path}`"))
        .collect();
    if paths.len() > MAX_LISTED_PATHS {
        names.push(format!("and {} more", paths.len() - MAX_LISTED_PATHS));
    }
    let description = if paths.len() == 1 { singular } else { plural };
    (!paths.is_empty()).then(|| {
        format!(
            "Skipped {} {description}: {}.",
            paths.len(),
            names.join(", ")
        )
    })
}
