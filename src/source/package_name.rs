//! Reads a package's name and version from its manifest.

use std::path::{Path, PathBuf};

use super::SourceFile;
use super::limits::MIB;

const MAX_MANIFEST_BYTES: u64 = 4 * MIB;

#[derive(Clone, Debug, serde::Serialize)]
pub struct Package {
    pub name: String,
    pub version: Option<String>,
}

impl Package {
    fn new(name: Option<&str>, version: Option<&str>) -> Option<Self> {
        Some(Self {
            name: name?.trim().to_owned(),
            version: version.map(|version| version.trim().to_owned()),
        })
    }
}

pub fn find_package_name(directory: &Path) -> Option<String> {
    find_package(directory).map(|package| package.name)
}

/// Returns the innermost package that contains `directory`, within its repository.
pub fn find_package(directory: &Path) -> Option<Package> {
    for ancestor in directory.ancestors() {
        let package = read_package(ancestor);
        if package.is_some() || ancestor.join(".git").exists() {
            return package;
        }
    }
    None
}

/// Returns the package that an archive unpacked into `root`.
pub fn read_archive_package(root: &Path) -> Option<Package> {
    let entries = root.read_dir().ok()?.flatten();
    let mut directories: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    // A tarball has one top-level directory, and a wheel has one for its metadata.
    if directories.len() > 1 {
        directories.retain(|path| path.extension() == Some("dist-info".as_ref()));
        directories.sort();
    }
    read_package(root)
        .or_else(|| read_json_package(&root.join("manifest.json")))
        .or_else(|| read_package(directories.first()?))
}

/// Normalizes the name of a Python project, as PEP 503 defines.
pub fn normalize_python_name(name: &str) -> String {
    let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-").to_ascii_lowercase()
}

fn read_package(directory: &Path) -> Option<Package> {
    let read_headers = |file_name| {
        let text = read_manifest(&directory.join(file_name))?;
        let mut headers = text.lines().take_while(|line| !line.is_empty());
        let version = headers
            .clone()
            .find_map(|line| line.strip_prefix("Version:"));
        Package::new(headers.find_map(|line| line.strip_prefix("Name:")), version)
    };
    let read_pyproject = || {
        let table: toml::Table = read_manifest(&directory.join("pyproject.toml"))?
            .parse()
            .ok()?;
        let get_field = |key| table.get("project")?.get(key)?.as_str();
        let package = Package::new(get_field("name"), get_field("version"))?;
        // An sdist has a dynamic version only in its `PKG-INFO`.
        let version = package
            .version
            .or_else(|| read_headers("PKG-INFO")?.version);
        Some(Package { version, ..package })
    };
    read_json_package(&directory.join("package.json"))
        .or_else(read_pyproject)
        .or_else(|| ["PKG-INFO", "METADATA"].into_iter().find_map(read_headers))
}

fn read_json_package(path: &Path) -> Option<Package> {
    let manifest: serde_json::Value = serde_json::from_str(&read_manifest(path)?).ok()?;
    Package::new(manifest["name"].as_str(), manifest["version"].as_str())
}

fn read_manifest(path: &Path) -> Option<String> {
    // Opening a named pipe would block.
    let source = path
        .is_file()
        .then(|| SourceFile::open("", path, MAX_MANIFEST_BYTES));
    Some(source?.ok()?.text.clone())
}
