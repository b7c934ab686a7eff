//! Recognizes a directory of snapshots and archives, each of which is an input of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use same_file::Handle;
use serde::de::IgnoredAny;

use crate::cli::overwrite::is_replaceable;
use crate::discovery::archive::ArchiveFormat;
use crate::discovery::{get_file_kind, layout};
use crate::source::SourceFile;
use crate::source::atomic_write::refers_to;

/// A top-level key of a snapshot or of a saved result.
const MEMBER_KEYS: [&str; 4] = ["snapshotVersion", "exchanges", "contents", "result"];

pub struct Collection {
    /// Sorted by path.
    pub members: Vec<PathBuf>,
    /// JSON files of another kind, and links that leave the directory.
    pub skipped_paths: Vec<PathBuf>,
    /// The directory must also be checked as a project.
    pub has_source_files: bool,
}

impl Collection {
    /// Returns `None` for a directory with a package manifest or without members. Beside source
    /// files, only the top level is searched, since deeper files may be their test data.
    pub fn from_directory(directory: &Path, max_bytes: u64) -> Option<Self> {
        if !directory.is_dir() || layout::has_manifest(directory) {
            return None;
        }
        let is_source_file = |path: &Path| {
            get_file_kind(path).is_some() && !(path.is_file() && is_replaceable(path))
        };
        // Project discovery reports an unreadable directory.
        let has_source_files =
            iter_files(directory, None).any(|path| path.is_none_or(|path| is_source_file(&path)));
        let root = directory.canonicalize().ok()?;
        let candidates: Vec<_> = iter_files(directory, has_source_files.then_some(1))
            .flatten()
            .filter(|path| is_archive(path) || has_extension(path, "json"))
            // A shell creates the file of a redirection before the command starts.
            .filter(|path| !(path.is_file() && refers_to(path, Handle::stdout())))
            .collect();
        let (members, skipped_paths): (Vec<_>, _) = candidates.into_par_iter().partition(|path| {
            path.canonicalize()
                .is_ok_and(|target| target.starts_with(&root) && target.is_file())
                && (is_archive(path) || is_json_member(path, has_source_files, max_bytes))
        });
        (!members.is_empty()).then_some(Self {
            members,
            skipped_paths,
            has_source_files,
        })
    }
}

/// Skips hidden paths. Yields `None` for a directory that cannot be read.
fn iter_files(directory: &Path, max_depth: Option<usize>) -> impl Iterator<Item = Option<PathBuf>> {
    let mut builder = ignore::WalkBuilder::new(directory);
    builder
        .standard_filters(false)
        .hidden(true)
        .max_depth(max_depth)
        .sort_by_file_name(Ord::cmp);
    let paths = builder
        .build()
        .map(|entry| entry.ok().map(ignore::DirEntry::into_path));
    paths.filter(|path| !path.as_deref().is_some_and(Path::is_dir))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

fn is_archive(path: &Path) -> bool {
    ArchiveFormat::from_path(path).is_some()
        && (!has_extension(path, "gz") || has_extension(&path.with_extension(""), "tar"))
}

/// A file that cannot be read may be a damaged snapshot, so it is a member and reports its error.
fn is_json_member(path: &Path, has_source_files: bool, max_bytes: u64) -> bool {
    let Ok(source) = SourceFile::open("", path, max_bytes) else {
        return true;
    };
    let is_snapshot = source.text.contains("\"snapshotVersion\"");
    if is_snapshot || has_source_files {
        return is_snapshot;
    }
    match serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&source.text) {
        Ok(members) => MEMBER_KEYS.iter().any(|key| members.contains_key(*key)),
        Err(error) => !error.is_data(),
    }
}
