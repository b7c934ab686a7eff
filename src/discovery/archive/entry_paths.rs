//! Maps entry names to the paths that they are installed at.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::ArchiveFormat;

/// Normalizes `name`. Returns `None` if it is empty, is absolute or contains `..`.
pub fn sanitize_entry_path(name: &str) -> Option<PathBuf> {
    let mut relative_path = PathBuf::new();
    for component in Path::new(&name.replace('\\', "/")).components() {
        match component {
            Component::Normal(part) => relative_path.push(part),
            Component::CurDir => {}
            Component::ParentDir | Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    (relative_path != Path::new("")).then_some(relative_path)
}

/// Like `sanitize_entry_path`, and moves a wheel's `NAME.data/purelib/` to the root, as pip does.
pub fn get_install_path(name: &str, format: ArchiveFormat) -> Option<PathBuf> {
    let path = sanitize_entry_path(name)?;
    let mut parts = path.iter();
    let is_library = format == ArchiveFormat::Wheel
        && (parts.next()).is_some_and(|it| it.as_encoded_bytes().ends_with(b".data"))
        && (parts.next()).is_some_and(|it| it == "purelib" || it == "platlib")
        && !parts.as_path().is_empty();
    Some(if is_library { parts.as_path() } else { &path }.to_owned())
}

/// Returns a key that is equal for paths that name one file on Linux, macOS or Windows.
pub fn get_collision_key(path: &Path) -> String {
    let names = path.iter().map(|name| {
        let name = name.to_string_lossy().to_uppercase().to_lowercase();
        name.trim_end_matches(['.', ' ']).nfd().collect::<String>()
    });
    names.collect::<Vec<_>>().join("/")
}

/// npm removes the first component of every name, whatever it is. If `names` are those of an npm
/// package, returns two top-level directories that npm merges and tar keeps apart.
pub fn find_merged_directories(names: &[String], format: ArchiveFormat) -> Option<[&str; 2]> {
    let split_names = || names.iter().filter_map(|name| name.split_once('/'));
    if names.iter().any(|name| name == "package/package.json") {
        let (directory, _) = split_names().find(|(directory, _)| *directory != "package")?;
        return Some(["package", directory]);
    }
    if format != ArchiveFormat::Tgz || split_names().all(|(_, rest)| rest != "package.json") {
        return None;
    }
    let mut directories_by_key = BTreeMap::new();
    split_names().find_map(|(directory, rest)| {
        let key = get_collision_key(&sanitize_entry_path(rest)?);
        let previous_directory = directories_by_key.insert(key, directory)?;
        (previous_directory != directory).then_some([previous_directory, directory])
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn sanitized_entry_path_has_only_normal_components(path in r"(\.\.|\.|a|/|\\){0,8}") {
            let mut parts = sanitize_entry_path(&path).into_iter().flat_map(|relative_path| {
                relative_path.components().map(|part| matches!(part, Component::Normal(_))).collect::<Vec<_>>()
            });
            prop_assert!(parts.all(|is_normal| is_normal));
        }
    }
}
