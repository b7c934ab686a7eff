//! Finds the files that match a path template such as `views/{name}/index`.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::layout::is_test_file;
use crate::source::FileRoot;
use crate::source::paths::is_dependency_directory;

/// In order of preference.
const SCRIPT_EXTENSIONS: [&str; 7] = ["tsx", "jsx", "ts", "js", "mjs", "vue", "svelte"];

/// Returns each of `paths` that matches `template` under `directory`, with the text of its `{name}`.
/// `*` matches within a path component and `**/` any directories. A template without an extension
/// matches any script extension.
pub fn match_template(
    template: &str,
    directory: &Path,
    paths: &[PathBuf],
) -> Vec<(String, PathBuf)> {
    let mut pattern = regex::escape(template)
        .replacen(r"\{name\}", "(?<name>[^/]+)", 1)
        .replace(r"\{name\}", "(?<repeated_name>[^/]+)")
        .replace(r"\*\*/", "(?:.*/)?")
        .replace(r"\*", "[^/]*");
    if Path::new(template).extension().is_none() {
        pattern += &format!(r"\.(?:{})", SCRIPT_EXTENSIONS.join("|"));
    }
    let regex = Regex::new(&format!("^{pattern}$")).expect("a test checks every template");
    let match_path = |path: &PathBuf| {
        let relative_path = path
            .strip_prefix(directory)
            .ok()?
            .to_str()?
            .replace('\\', "/");
        let captures = regex.captures(&relative_path)?;
        let name = &captures["name"];
        let is_consistent = (captures.name("repeated_name")).is_none_or(|it| it.as_str() == name);
        let is_source = !name.ends_with(".d") && !is_test_file(path, directory);
        (is_consistent && is_source).then(|| (name.to_owned(), path.clone()))
    };
    paths.iter().filter_map(match_path).collect()
}

/// Finds the script whose path without its extension is `stem`.
pub fn find_script(stem: &Path, files: &FileRoot) -> Option<PathBuf> {
    (SCRIPT_EXTENSIONS.iter()).find_map(|extension| {
        files
            .resolve_file(&stem.with_added_extension(extension))
            .ok()
    })
}

/// Lists the files under `directory`, sorted, including unsaved ones. Links are not followed.
pub fn list_files(directory: &Path, files: &FileRoot) -> Vec<PathBuf> {
    let unsaved_paths = files.unsaved_buffers.keys();
    let mut paths = Vec::from_iter(
        unsaved_paths
            .filter(|it| it.starts_with(directory))
            .cloned(),
    );
    let is_inside_root = (directory.canonicalize()).is_ok_and(|it| it.starts_with(&files.root));
    let mut directories = Vec::from_iter(is_inside_root.then(|| directory.to_owned()));
    while let Some(directory) = directories.pop() {
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if !kind.is_dir() => paths.push(entry.path()),
                Ok(_) if !is_dependency_directory(&entry.path()) => directories.push(entry.path()),
                _ => {}
            }
        }
    }
    paths.sort();
    paths.dedup();
    paths
}
