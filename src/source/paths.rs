//! Path conventions and lexical path operations.

use std::path::{Component, Path, PathBuf};

use super::HOLE;

/// The directories that a compiler or bundler commonly writes to, in search order.
pub const OUTPUT_DIRECTORIES: [&str; 4] = ["dist", "build", "lib", "out"];

/// The directories into which a package manager installs third-party code.
const INSTALL_DIRECTORIES: [&str; 4] = [
    "node_modules",
    "site-packages",
    "dist-packages",
    "bower_components",
];

/// The files with which Go, Composer and Bundler mark a `vendor` directory as theirs.
const VENDOR_MARKERS: [&str; 3] = ["modules.txt", "autoload.php", "bundle/ruby"];

/// Returns `true` if a package manager installs third-party code into `directory`.
pub fn is_dependency_directory(directory: &Path) -> bool {
    let has_marker = || VENDOR_MARKERS.iter().any(|it| directory.join(it).exists());
    let name = directory.file_name().unwrap_or_default();
    INSTALL_DIRECTORIES.iter().any(|it| name == *it) || name == "vendor" && has_marker()
}

/// Returns `true` if a component of `path` is an install directory. Does not access the file system.
pub fn has_install_directory(path: &Path) -> bool {
    (path.iter()).any(|part| INSTALL_DIRECTORIES.iter().any(|name| part == *name))
}

/// Returns `true` if `path`, as written or with its links resolved, is in an install directory.
pub fn is_in_installed_package(path: &Path) -> bool {
    let paths = [std::path::absolute(path), path.canonicalize()]
        .into_iter()
        .flatten();
    (paths.map(|path| normalize_path(&path))).any(|path| has_install_directory(&path))
}

/// Returns `true` if a tool writes every file in a directory named `name`.
pub fn is_generated_directory(name: &str) -> bool {
    match name {
        // Many projects keep handwritten source in `lib`.
        "lib" => false,
        "generated" | ".next" | ".nuxt" | ".output" | ".svelte-kit" => true,
        _ => OUTPUT_DIRECTORIES.contains(&name) || INSTALL_DIRECTORIES.contains(&name),
    }
}

/// Removes each `.`, and each `..` together with the known component before it.
pub fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if normalized.file_name().is_some_and(|name| name != HOLE) => {
                normalized.pop();
            }
            Component::CurDir => {}
            part => normalized.push(part),
        }
    }
    normalized
}

/// Returns the existing path that `to_string_lossy` converts to `path`, if `path` contains U+FFFD.
/// The evaluator holds paths as strings, and so loses the bytes of a name that is not UTF-8.
pub fn restore_lossy_path(path: &Path) -> Option<PathBuf> {
    let is_lossy = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
    if !is_lossy(&path.to_string_lossy()) {
        return None;
    }
    let mut restored_path = PathBuf::new();
    for name in path {
        match name.to_str().filter(|name| is_lossy(name)) {
            Some(lossy_name) => {
                let mut entries = (restored_path.read_dir().ok()?.flatten())
                    .filter(|entry| entry.file_name().to_string_lossy() == lossy_name);
                restored_path = entries.next().filter(|_| entries.next().is_none())?.path();
            }
            None => restored_path.push(name),
        }
    }
    Some(restored_path)
}
