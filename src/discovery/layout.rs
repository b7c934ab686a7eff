//! Classifies a file by its path in the project.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::source::HOLE;
use crate::source::paths::OUTPUT_DIRECTORIES;

const COMMONJS_DIRECTORIES: [&str; 3] = ["cjs", "commonjs", "umd"];
const TEST_DIRECTORIES: [&str; 14] = [
    "test",
    "tests",
    "__tests__",
    "__mocks__",
    "spec",
    "e2e",
    "fixtures",
    "__fixtures__",
    "testdata",
    "test-d",
    "type-tests",
    "__typetests__",
    "__test-utils__",
    "cypress",
];
/// Parts of the file names of unit, type and end-to-end tests, and of stories.
const TEST_NAME_PARTS: [&str; 12] = [
    ".test.",
    ".spec.",
    "_test.",
    ".test-d.",
    ".spec-d.",
    ".type-test.",
    ".typetest.",
    ".tst.",
    ".e2e-spec.",
    ".cy.",
    ".stories.",
    "conftest.",
];
const PYTHON_MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "requirements.txt"];
const MANIFESTS: [&str; 10] = [
    "package.json",
    "pyproject.toml",
    "setup.py",
    "go.mod",
    "Cargo.toml",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "composer.json",
    "Gemfile",
];
/// File and directory names that do not distinguish one view from another.
const GENERIC_NAMES: [&str; 9] = [
    "index", "src", "public", "static", "ui", "html", "min", "template", "assets",
];

/// Words that a view's file name may end in although its URI does not.
const GENERIC_SUFFIXES: [&str; 4] = ["widget", "view", "page", "template"];

/// The copy of a package's code that a file belongs to. Findings prefer the earliest variant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BuildVariant {
    #[default]
    Source,
    Built,
    CommonJs,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PackageVariant {
    /// The directory of the nearest manifest above any build output.
    #[serde(with = "crate::source::path_serde")]
    pub package: PathBuf,
    pub build_variant: BuildVariant,
}

impl PackageVariant {
    pub fn from_path(path: &Path, root: &Path) -> Self {
        let mut variant = Self {
            package: root.to_owned(),
            build_variant: BuildVariant::Source,
        };
        let extension = path.extension().unwrap_or_default();
        let may_be_compiler_output = !["ts", "tsx", "mts", "cts"]
            .iter()
            .any(|it| extension == *it);
        // A view's `package.json` may be inside a Python package.
        let is_package = |directory: &Path| match extension == "py" {
            true => PYTHON_MANIFESTS
                .iter()
                .any(|name| directory.join(name).exists()),
            false => has_manifest(directory),
        };
        let (mut directory, mut in_source) = (root.to_owned(), false);
        for part in iter_directory_names(path, root) {
            directory.push(part);
            in_source |= part == "src";
            let is_output = is_output_directory(part) && !(part == "lib" && in_source);
            if COMMONJS_DIRECTORIES.contains(&part) {
                variant.build_variant = BuildVariant::CommonJs;
            } else if is_output && may_be_compiler_output {
                variant.build_variant = variant.build_variant.max(BuildVariant::Built);
            } else if variant.build_variant == BuildVariant::Source && is_package(&directory) {
                variant.package.clone_from(&directory);
            }
        }
        if extension == "cjs" {
            variant.build_variant = BuildVariant::CommonJs;
        }
        variant
    }
}

pub fn has_manifest(directory: &Path) -> bool {
    MANIFESTS.iter().any(|name| directory.join(name).exists())
}

fn is_output_directory(name: &str) -> bool {
    OUTPUT_DIRECTORIES.contains(&name)
        || matches!(name, "esm" | "target" | "bundle")
        || name.ends_with("-dist")
}

pub fn is_test_file(path: &Path, root: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    find_test_directory(path, root).is_some()
        || name.starts_with("test_")
        || TEST_NAME_PARTS.iter().any(|part| name.contains(part))
}

/// Returns the name of the outermost test directory under `root` that contains `path`.
pub fn find_test_directory<'a>(path: &'a Path, root: &Path) -> Option<&'a str> {
    iter_directory_names(path, root).find(|name| TEST_DIRECTORIES.contains(name))
}

/// Returns the normalized file and directory names of `path`, innermost first. The first name is
/// equal for `ui://app/order-list`, `OrderList.html` and `dist/order_list/index.html`.
pub fn get_view_names(path: &Path) -> Vec<String> {
    let names = path.iter().rev().map(|part| {
        let part = part.to_string_lossy();
        let stem = part.split(['.', '?', '#']).next().unwrap_or_default();
        // A hole after a name is a hash or a version.
        let stem = stem.split(HOLE).next().unwrap_or_default();
        let name = stem.replace(['-', '_'], "").to_lowercase();
        let base_name = GENERIC_SUFFIXES.iter().find_map(|it| name.strip_suffix(it));
        base_name
            .filter(|it| !it.is_empty())
            .map_or(name.clone(), str::to_owned)
    });
    let is_distinctive = |name: &String| {
        !(name.is_empty() || GENERIC_NAMES.contains(&&**name) || is_output_directory(name))
    };
    names.filter(is_distinctive).collect()
}

fn iter_directory_names<'a>(
    path: &'a Path,
    root: &Path,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let relative_directory = path.strip_prefix(root).ok().and_then(Path::parent);
    relative_directory
        .into_iter()
        .flatten()
        .filter_map(|part| part.to_str())
}

/// Returns the name by which code refers to the file: its stem, or the directory of an index file.
pub fn get_reference_name(path: &Path) -> &str {
    let mut stems = (path.iter().rev()).filter_map(|part| part.to_str()?.split('.').next());
    stems.find(|stem| *stem != "index").unwrap_or_default()
}
