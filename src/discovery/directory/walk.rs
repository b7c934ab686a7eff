//! Walks a directory tree without following links, and records why a file is skipped.

use std::ffi::OsString;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use super::ignore_rules::{IgnoreRules, build_matcher};
use crate::discovery::InputRequest;
use crate::discovery::layout::is_test_file;
use crate::source::paths::{has_install_directory, is_dependency_directory};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScanScope {
    /// A working tree: ignore files apply, and hidden directories are skipped.
    Project,
    /// A published package: every file is scanned.
    Package,
    /// One file and the files that it references.
    File,
}

/// Why discovery does not start from a file. If several reasons apply, the greatest is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    Test,
    Hidden,
    Dependency,
    Ignored,
}

/// An entry that is not a directory.
pub struct WalkedFile {
    pub path: PathBuf,
    pub file_type: FileType,
    pub skip_reason: Option<SkipReason>,
}

#[derive(Default)]
pub struct WalkResult {
    pub files: Vec<WalkedFile>,
    pub unreadable_directories: Vec<(PathBuf, io::Error)>,
}

pub struct DirectoryWalker {
    root: PathBuf,
    is_working_tree: bool,
    excludes: Option<Gitignore>,
    ancestor_rules: IgnoreRules,
}

/// What the entries of a directory inherit from it.
#[derive(Clone)]
struct DirectoryState {
    rules: IgnoreRules,
    skip_reason: Option<SkipReason>,
}

impl DirectoryWalker {
    pub fn new(root: &Path, scope: ScanScope, request: &InputRequest) -> Self {
        let is_working_tree = scope == ScanScope::Project;
        let globs = request.exclude.iter().map(|it| it.trim_start_matches("./"));
        Self {
            root: root.to_owned(),
            is_working_tree,
            excludes: (request.exclude_root.canonicalize().ok())
                .and_then(|exclude_root| build_matcher(&exclude_root, globs)),
            ancestor_rules: match is_working_tree {
                true => IgnoreRules::from_ancestors(root),
                false => IgnoreRules::default(),
            },
        }
    }

    /// Lists every file, except in excluded directories, dependencies and skipped caches.
    pub fn walk_tree(&self) -> WalkResult {
        let mut result = WalkResult::default();
        let mut pending_directories = vec![(self.root.clone(), self.create_root_state())];
        while let Some((directory, mut state)) = pending_directories.pop() {
            let entries = match read_directory(&directory) {
                Ok(entries) => entries,
                Err(error) => {
                    if state.skip_reason.is_none() {
                        result.unreadable_directories.push((directory, error));
                    }
                    continue;
                }
            };
            let is_cache = state.skip_reason.is_some() && has_entry(&entries, "CACHEDIR.TAG");
            if is_cache || self.holds_dependencies(&directory, &entries) {
                continue;
            }
            self.load_ignore_files(&directory, &entries, &mut state);
            for (name, file_type) in entries {
                let (path, is_directory) = (directory.join(name), file_type.is_dir());
                if self.is_excluded(&path, is_directory) {
                    continue;
                }
                let skip_reason = self.get_skip_reason(&path, is_directory, &state);
                if !is_directory {
                    result.files.push(WalkedFile {
                        path,
                        file_type,
                        skip_reason,
                    });
                } else if !is_managed_directory(&path) {
                    let rules = state.rules.clone();
                    pending_directories.push((path, DirectoryState { rules, skip_reason }));
                }
            }
        }
        result
    }

    /// Returns the reason to skip the file `path`, which need not exist. A path that is excluded
    /// or outside the root counts as ignored.
    pub fn classify_file(&self, path: &Path) -> Option<SkipReason> {
        let Ok(relative_path) = path.strip_prefix(&self.root) else {
            return Some(SkipReason::Ignored);
        };
        let (mut current_path, mut state) = (self.root.clone(), self.create_root_state());
        for name in relative_path {
            let entries = read_directory(&current_path).unwrap_or_default();
            if self.holds_dependencies(&current_path, &entries) {
                state.skip_reason = state.skip_reason.max(Some(SkipReason::Dependency));
            }
            self.load_ignore_files(&current_path, &entries, &mut state);
            current_path.push(name);
            let is_directory = current_path != path;
            if self.is_excluded(&current_path, is_directory) {
                return Some(SkipReason::Ignored);
            }
            state.skip_reason = self.get_skip_reason(&current_path, is_directory, &state);
        }
        state.skip_reason
    }

    fn create_root_state(&self) -> DirectoryState {
        DirectoryState {
            rules: self.ancestor_rules.clone(),
            skip_reason: None,
        }
    }

    fn load_ignore_files(&self, directory: &Path, entries: &Entries, state: &mut DirectoryState) {
        if self.is_working_tree && state.skip_reason != Some(SkipReason::Ignored) {
            (state.rules).enter_directory(directory, |name| has_entry(entries, name));
        }
    }

    fn get_skip_reason(
        &self,
        path: &Path,
        is_directory: bool,
        parent: &DirectoryState,
    ) -> Option<SkipReason> {
        if parent.skip_reason == Some(SkipReason::Ignored) {
            return parent.skip_reason;
        }
        let is_hidden = self.is_working_tree
            && (path.file_name()).is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let own_reason = match parent.rules.is_ignored(path, is_directory) {
            Some(true) => Some(SkipReason::Ignored),
            None if is_hidden => Some(SkipReason::Hidden),
            _ => (!is_directory && is_test_file(path, &self.root)).then_some(SkipReason::Test),
        };
        own_reason.max(parent.skip_reason)
    }

    fn is_excluded(&self, path: &Path, is_directory: bool) -> bool {
        self.excludes.as_ref().is_some_and(|excludes| {
            path.starts_with(excludes.path()) && excludes.matched(path, is_directory).is_ignore()
        })
    }

    /// Several distributions in one directory are installed dependencies, as in a bundle's `lib/`.
    fn holds_dependencies(&self, directory: &Path, entries: &Entries) -> bool {
        let distributions = entries.iter().filter(|(name, file_type)| {
            file_type.is_dir() && name.as_encoded_bytes().ends_with(b".dist-info")
        });
        directory != self.root
            && (is_managed_directory(directory)
                || self.is_working_tree && has_entry(entries, "pyvenv.cfg")
                || distributions.count() > 1)
    }
}

impl ScanScope {
    /// Distinguishes an installed or unpacked package from a working tree.
    pub fn from_root(root: &Path) -> Self {
        let is_npm_package = |directory: &Path| {
            directory.ends_with("package")
                && directory.join("package.json").exists()
                && !directory.join(".gitignore").exists()
        };
        let is_python_metadata =
            |name: &Path| name == "PKG-INFO" || name.extension() == Some("dist-info".as_ref());
        let mut names = root.read_dir().into_iter().flatten().flatten();
        let is_package = has_install_directory(root)
            || !root.join(".git").exists()
                && (is_npm_package(root)
                    || is_npm_package(&root.join("package"))
                    || names.any(|entry| is_python_metadata(entry.file_name().as_ref())));
        if is_package {
            Self::Package
        } else {
            Self::Project
        }
    }
}

type Entries = [(OsString, FileType)];

fn read_directory(directory: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    (directory.read_dir()?)
        .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))))
        .collect()
}

fn has_entry(entries: &Entries, expected_name: &str) -> bool {
    entries.iter().any(|(name, _)| name == expected_name)
}

/// Whether a package manager, Git or Python owns the content of `directory`.
fn is_managed_directory(directory: &Path) -> bool {
    is_dependency_directory(directory)
        || directory.ends_with(".git")
        || directory.ends_with("__pycache__")
}
