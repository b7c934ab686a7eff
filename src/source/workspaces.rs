//! Resolves imports of the packages in an npm, pnpm, Yarn or Bun workspace, installed or not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use super::FileRoot;
use super::imports::{is_script, resolve_script_import};
use super::paths::{OUTPUT_DIRECTORIES, has_install_directory, is_dependency_directory};

/// The directory depth that `**` matches in a workspace pattern.
const MAX_WILDCARD_DEPTH: usize = 4;
/// The conditions of `exports` that are followed, in order of preference.
const CONDITIONS: [&str; 8] = [
    "source",
    "development",
    "browser",
    "import",
    "module",
    "default",
    "node",
    "require",
];
const DEPENDENCY_SECTIONS: [&str; 3] = ["dependencies", "devDependencies", "peerDependencies"];

/// Package directories by name.
type PackageMap = BTreeMap<String, PathBuf>;

pub struct WorkspaceResolver<'a> {
    files: &'a FileRoot,
    /// The local packages that the manifests in each directory declare.
    packages_by_directory: BTreeMap<PathBuf, PackageMap>,
}

impl<'a> WorkspaceResolver<'a> {
    pub fn new(files: &'a FileRoot) -> Self {
        Self {
            files,
            packages_by_directory: BTreeMap::new(),
        }
    }

    /// Returns the canonical path of the module, preferring its source to its build.
    pub fn resolve_import(&mut self, importer: &Path, specifier: &str) -> Option<PathBuf> {
        let (name, subpath) = split_specifier(specifier)?;
        let package = self.find_package(importer, name)?;
        let manifest = read_manifest(&package, self.files);
        let mut targets = Vec::new();
        collect_export_targets(&manifest["exports"], subpath, &mut targets);
        if subpath.is_empty() {
            let fields = ["source", "module", "main"].map(|key| manifest[key].as_str());
            targets.extend(fields.into_iter().flatten().map(str::to_owned));
        }
        targets.extend([format!("./{subpath}"), format!("src/{subpath}")]);
        let sources = targets.iter().filter_map(|it| get_source_path(it));
        sources.chain(targets.iter().cloned()).find_map(|target| {
            let path =
                resolve_script_import(&package.join("package.json"), &format!("./{target}"))?;
            (self.files.resolve_file(&path).ok()).filter(|path| is_script(path))
        })
    }

    fn find_package(&mut self, importer: &Path, name: &str) -> Option<PathBuf> {
        let files = self.files;
        let mut directories = (importer.ancestors().skip(1))
            .take_while(|directory| directory.starts_with(&files.root));
        // A package manager links a workspace package, and copies one from a registry.
        let installed_path = (directories.clone())
            .find_map(|it| it.join("node_modules").join(name).canonicalize().ok());
        if let Some(path) = installed_path {
            let is_local = !has_install_directory(path.strip_prefix(&files.root).ok()?);
            return is_local.then_some(path);
        }
        directories.find_map(|directory| {
            let packages = self.packages_by_directory.entry(directory.to_owned());
            let packages = packages.or_insert_with(|| list_local_packages(directory, files));
            packages.get(name).cloned()
        })
    }
}

/// Splits `@scope/name/sub/path` into the package name and the subpath, which may be empty.
fn split_specifier(specifier: &str) -> Option<(&str, &str)> {
    if specifier.is_empty() || specifier.starts_with(['.', '/', '#']) || specifier.contains(':') {
        return None;
    }
    let mut separators = specifier.match_indices('/');
    Some(
        match separators.nth(usize::from(specifier.starts_with('@'))) {
            Some((offset, _)) => (&specifier[..offset], &specifier[offset + 1..]),
            None => (specifier, ""),
        },
    )
}

fn read_manifest(directory: &Path, files: &FileRoot) -> Value {
    let source = files.read(&directory.join("package.json")).ok();
    (source.and_then(|it| serde_json::from_str(&it.text).ok())).unwrap_or_default()
}

/// Lists the members of the workspace in `directory`, and the dependencies that it names by path.
fn list_local_packages(directory: &Path, files: &FileRoot) -> PackageMap {
    let manifest = read_manifest(directory, files);
    let workspaces = &manifest["workspaces"];
    let pnpm_manifest = files.read(&directory.join("pnpm-workspace.yaml")).ok();
    let patterns: Vec<_> = (workspaces.as_array().or(workspaces["packages"].as_array()))
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .chain(
            pnpm_manifest
                .iter()
                .flat_map(|it| parse_pnpm_patterns(&it.text)),
        )
        .collect();
    let mut packages = PackageMap::new();
    for member in find_members(directory, &patterns) {
        if let Some(name) = read_manifest(&member, files)["name"].as_str() {
            packages.entry(name.to_owned()).or_insert(member);
        }
    }
    let sections = DEPENDENCY_SECTIONS.map(|section| manifest[section].as_object());
    for (name, requirement) in sections.into_iter().flatten().flatten() {
        match requirement.as_str().and_then(|it| it.split_once(':')) {
            Some(("file" | "link" | "portal", path)) => {
                packages.insert(name.clone(), directory.join(path));
            }
            Some(("workspace", path)) if path.starts_with('.') => {
                packages.insert(name.clone(), directory.join(path));
            }
            _ => {}
        }
    }
    packages
}

/// Returns the items of the top-level `packages` sequence, in block or flow style.
fn parse_pnpm_patterns(yaml: &str) -> Vec<&str> {
    let mut lines = yaml.lines().skip_while(|it| !it.starts_with("packages:"));
    let first_line = lines.next().map(|line| &line["packages:".len()..]);
    (first_line.into_iter())
        .chain(lines.take_while(|line| !line.starts_with(char::is_alphabetic)))
        .filter_map(|line| line.split('#').next())
        .flat_map(|line| line.trim().trim_start_matches("- ").split(','))
        .map(|item| item.trim_matches([' ', '[', ']', '"', '\'']))
        .filter(|item| !item.is_empty())
        .collect()
}

/// Returns the directories under `root` that match `patterns`, of which `!` marks exclusions.
fn find_members(root: &Path, patterns: &[&str]) -> Vec<PathBuf> {
    let (excluded, included): (Vec<&str>, Vec<&str>) =
        patterns.iter().partition(|it| it.starts_with('!'));
    let mut members = Vec::new();
    for pattern in included.iter().map(|it| trim_pattern(it)) {
        let parts: Vec<_> = pattern.split('/').collect();
        let literal_count = (parts
            .iter()
            .position(|it| it.contains(['*', '?', '{', '['])))
        .unwrap_or(parts.len());
        let depth = match pattern.contains("**") {
            true => MAX_WILDCARD_DEPTH,
            false => parts.len() - literal_count,
        };
        let mut directories = vec![root.join(parts[..literal_count].join("/"))];
        for _ in 0..depth {
            let children = directories
                .iter()
                .flat_map(|it| list_subdirectories(it))
                .collect();
            members.append(&mut std::mem::replace(&mut directories, children));
        }
        members.extend(directories);
    }
    let [included, excluded] = [included, excluded].map(|it| compile_patterns(&it));
    members.retain(|member| {
        (member.strip_prefix(root)).is_ok_and(|it| included.is_match(it) && !excluded.is_match(it))
    });
    members.sort();
    members
}

fn list_subdirectories(directory: &Path) -> Vec<PathBuf> {
    (directory.read_dir().into_iter().flatten().flatten())
        .filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()))
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .filter(|path| !is_dependency_directory(path))
        .collect()
}

fn trim_pattern(pattern: &str) -> &str {
    let pattern = pattern.trim_start_matches('!').trim_start_matches("./");
    pattern.trim_end_matches('/')
}

fn compile_patterns(patterns: &[&str]) -> GlobSet {
    let globs = patterns.iter().filter_map(|pattern| {
        let mut builder = GlobBuilder::new(trim_pattern(pattern));
        builder.literal_separator(true).build().ok()
    });
    GlobSet::new(globs).unwrap_or_default()
}

/// Adds the paths that the `exports` member of a manifest gives for `subpath` to `targets`.
fn collect_export_targets(exports: &Value, subpath: &str, targets: &mut Vec<String>) {
    let entries = exports.as_object().into_iter().flatten();
    let mut entries: Vec<_> = entries.filter(|(key, _)| key.starts_with('.')).collect();
    if entries.is_empty() && subpath.is_empty() {
        return collect_conditional_targets(exports, "", targets);
    }
    // An exact key precedes the patterns, and the pattern with the longest prefix the others.
    entries.sort_by_key(|(key, _)| std::cmp::Reverse(key.find('*').unwrap_or(usize::MAX)));
    for (key, target) in entries {
        let key = key.trim_start_matches('.').trim_start_matches('/');
        let wildcard_text = match key.split_once('*') {
            Some((prefix, suffix)) => (subpath.strip_prefix(prefix))
                .and_then(|rest| rest.strip_suffix(suffix))
                .filter(|text| !text.is_empty()),
            None => (key == subpath).then_some(""),
        };
        if let Some(text) = wildcard_text {
            return collect_conditional_targets(target, text, targets);
        }
    }
}

fn collect_conditional_targets(target: &Value, wildcard_text: &str, targets: &mut Vec<String>) {
    let alternatives: Vec<_> = match target {
        Value::String(path) => return targets.push(path.replace('*', wildcard_text)),
        Value::Array(items) => items.iter().collect(),
        _ => CONDITIONS.iter().filter_map(|it| target.get(it)).collect(),
    };
    for alternative in alternatives {
        collect_conditional_targets(alternative, wildcard_text, targets);
    }
}

/// Maps a build output such as `dist/esm/a.js` to `src/a`. Returns `None` for any other path.
fn get_source_path(target: &str) -> Option<String> {
    let (directory, rest) = target.trim_start_matches("./").split_once('/')?;
    let rest = match rest.split_once('/') {
        Some(("esm" | "es" | "cjs" | "src", rest)) => rest,
        _ => rest,
    };
    let stem = rest.split('.').next()?;
    (OUTPUT_DIRECTORIES.contains(&directory)).then(|| format!("src/{stem}"))
}
