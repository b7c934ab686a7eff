//! Finds the files that a package runs: its manifest's entry points and what they reference.
//!
//! The scan is lexical and overestimates. It only decides which skipped files are linted anyway.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use serde_json::Value;

use crate::source::FileRoot;
use crate::source::imports::{is_script, resolve_python_import};
use crate::source::paths::normalize_path;

/// The members of `package.json`, and of an MCP bundle's `manifest.json`, that name code to run.
const ENTRY_POINT_MEMBERS: [&str; 13] = [
    "/bin",
    "/main",
    "/module",
    "/exports",
    "/imports",
    "/server",
    "/scripts/prestart",
    "/scripts/start",
    "/scripts/poststart",
    "/scripts/serve",
    "/scripts/preinstall",
    "/scripts/install",
    "/scripts/postinstall",
];
const DEFAULT_ENTRY_POINTS: [&str; 2] = ["index.js", "server.js"];
const SCRIPT_SUFFIXES: [&str; 7] = ["", ".js", ".ts", ".tsx", ".jsx", "/index.js", "/index.ts"];

static RELATIVE_PATH: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"["'`]\.\.?/[^"'`\n]+["'`]"#));
static PYTHON_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"(?-u)\b(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([\w\s,]*|[\w., \t]+)")
});
/// The module in an entry point such as `name = "package.module:main"`.
static PYTHON_ENTRY_POINT: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"(?-u)=[ \t]*["']?([\w.]+):\w"#));

/// An unresolved reference. The references to one target from one directory are equal.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Reference {
    /// An absolute path, which may lack its extension.
    Script(PathBuf),
    PythonModule {
        directory: PathBuf,
        name: String,
    },
}

pub fn is_manifest(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        matches!(
            name.as_encoded_bytes(),
            b"package.json"
                | b"manifest.json"
                | b"pyproject.toml"
                | b"setup.cfg"
                | b"entry_points.txt"
                | b"__main__.py"
        )
    })
}

/// Returns the canonical paths of `manifests` and of the source files that are reachable from them.
pub fn collect_reachable_files(manifests: Vec<PathBuf>, files: &FileRoot) -> BTreeSet<PathBuf> {
    let (mut reachable_paths, mut seen_references) = (BTreeSet::new(), BTreeSet::new());
    let mut pending_paths = manifests;
    while !pending_paths.is_empty() {
        pending_paths.retain(|path| reachable_paths.insert(path.clone()));
        let mut references: Vec<_> = (pending_paths.par_iter())
            .filter_map(|path| Some(list_references(path, &files.read(path).ok()?.text)))
            .flatten_iter()
            .collect();
        references.retain(|reference| seen_references.insert(reference.clone()));
        pending_paths = (references.par_iter())
            .flat_map_iter(|reference| match reference {
                Reference::Script(path) => Vec::from_iter(resolve_script_path(path, files)),
                Reference::PythonModule { directory, name } => {
                    resolve_python_modules(&directory.join("importer"), name, files)
                }
            })
            .collect();
    }
    reachable_paths
}

fn list_references(path: &Path, text: &str) -> Vec<Reference> {
    let directory = path.with_file_name("");
    let refer_to_script = |it: &str| Reference::Script(normalize_path(&directory.join(it)));
    let refer_to_module = |directory: &Path, name: &str| Reference::PythonModule {
        directory: directory.to_owned(),
        name: name.to_owned(),
    };
    match path.extension().and_then(|it| it.to_str()) {
        Some("json") => {
            let manifest: Value = serde_json::from_str(text).unwrap_or_default();
            (list_manifest_paths(&manifest).into_iter())
                .map(refer_to_script)
                .collect()
        }
        Some("toml" | "cfg" | "txt") => (PYTHON_ENTRY_POINT.captures_iter(text))
            .flat_map(|captures| {
                [&directory, &directory.join("src")].map(|it| refer_to_module(it, &captures[1]))
            })
            .collect(),
        Some("py") => (list_python_imports(text).iter())
            .map(|name| refer_to_module(&directory, name))
            .collect(),
        _ => (RELATIVE_PATH.find_iter(text))
            .map(|literal| refer_to_script(&text[literal.start() + 1..literal.end() - 1]))
            .collect(),
    }
}

/// Returns the strings in `ENTRY_POINT_MEMBERS`, and their words, since some are shell commands.
fn list_manifest_paths(manifest: &Value) -> Vec<&str> {
    let mut paths = DEFAULT_ENTRY_POINTS.to_vec();
    let mut pending_values: Vec<_> = (ENTRY_POINT_MEMBERS.iter())
        .filter_map(|pointer| manifest.pointer(pointer))
        .collect();
    while let Some(value) = pending_values.pop() {
        match value {
            Value::String(text) => {
                let text = text.trim_start_matches("${__dirname}/");
                paths.push(text);
                paths.extend(text.split([' ', '"', '\'', '=', ';', '&']));
            }
            Value::Array(items) => pending_values.extend(items),
            Value::Object(members) => pending_values.extend(members.values()),
            _ => {}
        }
    }
    paths
}

/// Returns each imported module, and each imported name as a possible submodule.
fn list_python_imports(text: &str) -> BTreeSet<String> {
    let mut modules = BTreeSet::new();
    for captures in PYTHON_IMPORT.captures_iter(text) {
        let package = captures.get(1).map_or("", |it| it.as_str());
        let needs_separator = !(package.is_empty() || package.ends_with('.'));
        let separator = if needs_separator { "." } else { "" };
        let names = captures[2].trim_start_matches('(').split(',');
        let names = names.filter_map(|name| name.split_whitespace().next());
        modules.extend(names.map(|name| format!("{package}{separator}{name}")));
        modules.extend((!package.is_empty()).then(|| package.to_owned()));
    }
    modules
}

/// Resolves `module` and its parent packages, which an import also runs.
fn resolve_python_modules(importer: &Path, module: &str, files: &FileRoot) -> Vec<PathBuf> {
    const MAX_PACKAGE_DEPTH: usize = 16;
    let level = module.len() - module.trim_start_matches('.').len();
    let separator_offsets = module.match_indices('.').map(|(offset, _)| offset);
    (separator_offsets.skip(level).take(MAX_PACKAGE_DEPTH))
        .chain([module.len()])
        .filter_map(|end| resolve_python_import(importer, &module[..end], files))
        .collect()
}

/// `oxc_resolver` is not used: it reads manifests without a limit, so it runs only in workers.
fn resolve_script_path(path: &Path, files: &FileRoot) -> Option<PathBuf> {
    let append_suffix = |suffix: &&str| {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        PathBuf::from(name)
    };
    let typescript_source = (path
        .extension()
        .and_then(|it| it.to_str()?.strip_suffix("js")))
    .map(|prefix| path.with_extension(format!("{prefix}ts")));
    (SCRIPT_SUFFIXES.iter().map(append_suffix))
        .chain(typescript_source)
        .find_map(|path| files.resolve_file(&path).ok())
        .filter(|path| is_script(path) || path.extension().is_none_or(|it| it == "py"))
}

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
