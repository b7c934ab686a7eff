//! Detects the input type of a command-line path and runs discovery on it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use serde::de::IgnoredAny;

use super::archive::ArchiveFormat;
use super::candidate::{AppCandidate, DiscoveryConfidence};
use super::directory::prefilter::FileKind;
use super::directory::{FileListing, ScanScope, get_file_kind};
use super::result::DiscoveryResult;
use super::{InputRequest, archive, completion, saved_json};
use crate::model::{App, InputKind, Server};
use crate::source::limits::Limits;
use crate::source::package_name::{find_package, read_archive_package};
use crate::source::temporary::TemporaryDirectory;
use crate::source::{AnalysisError, FileRoot, Location, MappedText, SourceFile, digest};
use crate::view::View;
use crate::worker::WorkerPool;

const STDIN_NAME: &str = "<stdin>";
const PROJECT_MARKERS: [&str; 3] = ["package.json", "pyproject.toml", ".git"];

pub fn discover_input(
    path: &Path,
    request: &InputRequest,
    workers: &WorkerPool,
) -> DiscoveryResult {
    try_discover_input(path, request, workers).unwrap_or_else(|error| {
        DiscoveryResult::from_error(&get_display_name(path), InputKind::Files, error)
    })
}

fn try_discover_input(
    path: &Path,
    request: &InputRequest,
    workers: &WorkerPool,
) -> Result<DiscoveryResult, AnalysisError> {
    let limits = &workers.limits;
    let is_stream = path
        .metadata()
        .is_ok_and(|it| !it.is_file() && !it.is_dir());
    if path == "-" || is_stream {
        return Ok(discover_by_content(
            &read_input(path, request, limits.max_message_bytes)?,
            request,
            workers,
        ));
    }
    let canonical_path = canonicalize_path(path, request)?;
    if canonical_path.is_dir() {
        let scope = if request.untrusted {
            ScanScope::Package
        } else {
            ScanScope::from_root(&canonical_path)
        };
        let package = find_package(&canonical_path);
        let listing = FileListing::from_directory(
            create_file_access(canonical_path, path, request, limits),
            scope,
            request,
        );
        let mut discovery = DiscoveryResult::from_directory(
            listing.into(),
            &get_display_name(path),
            InputKind::Project,
            workers,
        );
        discovery.server.artifact.package = package;
        return Ok(discovery);
    }
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if ArchiveFormat::from_path(path).is_some() {
        return Ok(load_archive(path, &get_display_name(path), request, workers).into());
    }
    let files = resolve_file_root(path, &canonical_path, request, limits);
    if let Some(kind) = get_file_kind(path) {
        return Ok(discover_source_file(
            canonical_path,
            kind,
            files,
            request,
            workers,
        ));
    }
    let source = read_input(path, request, limits.max_archive_bytes)?;
    let discovery = match source.text.trim_start().chars().next() {
        first if extension == "json" || first == Some('{') => {
            saved_json::load_saved_json(&source, request, workers)
        }
        Some('<') if !request.detect_apps => return Ok(discover_view_file(canonical_path, files)),
        _ => {
            return Err(AnalysisError::new(
                Location::file_start(&source.path),
                "nothing to lint: cannot detect the file type from its extension or content",
                "Pass HTML, JavaScript, TypeScript, Python, a saved MCP result, a directory or an archive.",
            ));
        }
    };
    Ok(discovery.with_file_source(files))
}

/// Loads a view or server source. An explicitly named HTML page is a view regardless of content.
fn discover_source_file(
    path: PathBuf,
    kind: FileKind,
    files: FileRoot,
    request: &InputRequest,
    workers: &WorkerPool,
) -> DiscoveryResult {
    let name = files.get_display_path(&path);
    let discover_as_project = |listing: FileListing| {
        DiscoveryResult::from_directory(listing.into(), &name, InputKind::Project, workers)
    };
    match kind {
        FileKind::Script if !request.detect_apps => {
            let listing = FileListing::from_file(&path, FileKind::Script, files.clone());
            let mut flags = listing.entries.values().map(|listed| &listed.flags);
            if flags
                .any(|flags| flags.references_app || flags.may_register || flags.imports_framework)
            {
                let discovery = discover_as_project(listing);
                let is_registered =
                    |it: &AppCandidate| it.confidence == DiscoveryConfidence::Registered;
                if discovery.candidates.iter().any(is_registered) {
                    return discovery;
                }
            }
        }
        _ if request.detect_apps || !matches!(kind, FileKind::Page | FileKind::Component) => {
            return discover_as_project(FileListing::from_file(&path, kind, files));
        }
        _ => {}
    }
    if kind != FileKind::Page && files.read(&path).is_ok_and(|it| it.text.trim().is_empty()) {
        let error = create_empty_input_error(&name);
        return DiscoveryResult::from_error(&name, InputKind::Files, error).with_file_source(files);
    }
    discover_view_file(path, files)
}

fn create_empty_input_error(name: &str) -> AnalysisError {
    AnalysisError::new(
        Location::file_start(name),
        "nothing to lint: the input is empty",
        "Pass HTML, JavaScript or a saved MCP result.",
    )
}

fn discover_view_file(path: PathBuf, files: FileRoot) -> DiscoveryResult {
    let name = files.get_display_path(&path);
    let view = View::File {
        path,
        files: files.clone(),
    };
    create_standalone_view(&name, view).with_file_source(files)
}

/// Extracts an archive and analyzes it before its temporary directory is deleted. Its files are
/// displayed under `name`.
pub fn load_archive(
    path: &Path,
    name: &str,
    request: &InputRequest,
    workers: &WorkerPool,
) -> Server {
    try_load_archive(path, name, request, workers).unwrap_or_else(|error| Server {
        errors: vec![error],
        ..Server::new(name, InputKind::Archive)
    })
}

fn try_load_archive(
    path: &Path,
    name: &str,
    request: &InputRequest,
    workers: &WorkerPool,
) -> Result<Server, AnalysisError> {
    let to_error = |error| create_read_error(Path::new(name), &error);
    let format = ArchiveFormat::from_path(path)
        .ok_or_else(|| to_error(io::ErrorKind::Unsupported.into()))?;
    let temporary_directory = TemporaryDirectory::create().map_err(to_error)?;
    let root = temporary_directory.path().to_owned();
    let errors = archive::unpack_archive(path, format, name, &root, &workers.limits)?;
    let package = read_archive_package(&root);
    let files = create_file_access(root, Path::new(name), request, &workers.limits);
    let mut listing =
        FileListing::from_directory(files, ScanScope::Package, &InputRequest::default());
    listing.errors.extend(errors);
    let mut discovery =
        DiscoveryResult::from_directory(listing.into(), name, InputKind::Archive, workers);
    discovery.analyze_views(workers);
    let mut server = completion::complete_server(discovery, request, workers);
    let package_name = package.as_ref().map(|package| package.name.clone());
    server.package_name = package_name.or_else(|| Some(path.file_name()?.display().to_string()));
    server.artifact.package = package;
    server.artifact.sha256 = Some(digest::hash_file(path).map_err(to_error)?);
    Ok(server)
}

/// Reads a file or stream that the user named. It need not be inside a root directory.
pub fn read_input(
    path: &Path,
    request: &InputRequest,
    max_bytes: u64,
) -> Result<Arc<SourceFile>, AnalysisError> {
    let name = get_display_name(path);
    if path == "-" {
        return SourceFile::read(&name, io::stdin().lock(), max_bytes);
    }
    let canonical_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    match request.unsaved.get(&canonical_path) {
        Some(text) => SourceFile::read(&name, text.as_bytes(), max_bytes),
        None => {
            let file = fs::File::open(path).map_err(|error| create_read_error(path, &error))?;
            SourceFile::read(&name, file, max_bytes)
        }
    }
}

/// Detects the input type from the first non-whitespace character, for input with no file name.
fn discover_by_content(
    source: &Arc<SourceFile>,
    request: &InputRequest,
    workers: &WorkerPool,
) -> DiscoveryResult {
    let source_text = MappedText::from(source.clone());
    let is_json = || serde_json::from_str::<IgnoredAny>(&source.text).is_ok();
    let text = match source.text.trim_start().chars().next() {
        None => {
            let error = create_empty_input_error(&source.path);
            return DiscoveryResult::from_error(&source.path, InputKind::Files, error);
        }
        Some('<') => source_text,
        // A JSON array or string is also a valid script, which would pass.
        Some(first) if first == '{' || is_json() => {
            return saved_json::load_saved_json(source, request, workers);
        }
        Some(_) => wrap_in_script_element(&source_text),
    };
    create_standalone_view(
        &source.path,
        View::Html {
            text,
            directory: None,
        },
    )
}

fn wrap_in_script_element(script: &MappedText) -> MappedText {
    let mut page = script.map_replacement(0..0, "<script type=\"module\">");
    let mut start = 0;
    // An end tag in a string or a comment would end the element early.
    for (offset, _) in script
        .as_str()
        .to_ascii_lowercase()
        .match_indices("</script")
    {
        page.push(&script.slice(start..offset + 1));
        start = offset + 1;
        page.push(&script.map_replacement(start..start, "\\"));
    }
    let end = script.as_str().len();
    page.push(&script.slice(start..end));
    page.push(&script.map_replacement(end..end, "\n</script>"));
    page
}

fn create_standalone_view(name: &str, view: View) -> DiscoveryResult {
    let mut discovery = DiscoveryResult::new(name, InputKind::Files);
    discovery.candidates.push(AppCandidate::new(
        App::new(Location::file_start(name)),
        Some(view),
    ));
    discovery
}

/// Chooses the root for a named file: the current directory if `path` is relative and inside it,
/// otherwise the file's project directory.
fn resolve_file_root(
    path: &Path,
    canonical_path: &Path,
    request: &InputRequest,
    limits: &Limits,
) -> FileRoot {
    let current_directory = env::current_dir().and_then(|directory| directory.canonicalize());
    let (root, label) = match current_directory {
        Ok(current_directory)
            if path.is_relative() && canonical_path.starts_with(&current_directory) =>
        {
            (current_directory, PathBuf::new())
        }
        _ => {
            let parent = canonical_path.parent().unwrap_or(canonical_path);
            let is_project =
                |directory: &&Path| PROJECT_MARKERS.iter().any(|it| directory.join(it).exists());
            let root = parent.ancestors().find(is_project).unwrap_or(parent);
            (root.to_owned(), get_root_label(root, path, canonical_path))
        }
    };
    create_file_access(root, &label, request, limits)
}

/// Returns the prefix of `path` that refers to `root`, or else `root` itself.
fn get_root_label(root: &Path, path: &Path, canonical_path: &Path) -> PathBuf {
    let relative_path = canonical_path.strip_prefix(root).unwrap_or(canonical_path);
    let prefix = path.ancestors().nth(relative_path.components().count());
    (prefix
        .filter(|_| path.ends_with(relative_path))
        .unwrap_or(root))
    .to_owned()
}

fn create_file_access(
    root: PathBuf,
    label: &Path,
    request: &InputRequest,
    limits: &Limits,
) -> FileRoot {
    let label = label.strip_prefix(".").unwrap_or(label).to_string_lossy();
    FileRoot {
        root,
        display_prefix: match &*label {
            "" => String::new(),
            label => format!("{}/", label.trim_end_matches(std::path::is_separator)),
        },
        unsaved_buffers: request.unsaved.clone(),
        max_bytes: limits.max_view_bytes,
        import_aliases: Vec::new(),
    }
}

fn canonicalize_path(path: &Path, request: &InputRequest) -> Result<PathBuf, AnalysisError> {
    if request.unsaved.contains_key(path) {
        return Ok(path.to_owned());
    }
    path.canonicalize()
        .map_err(|error| create_read_error(path, &error))
}

fn get_display_name(path: &Path) -> String {
    match path.strip_prefix(".") {
        _ if path == "-" => STDIN_NAME.to_owned(),
        Ok(rest) if !rest.is_empty() => rest.display().to_string(),
        _ => path.display().to_string(),
    }
}

fn create_read_error(path: &Path, error: &io::Error) -> AnalysisError {
    AnalysisError::new(
        Location::file_start(&get_display_name(path)),
        format!("failed to read `{}`: {error}", get_display_name(path)),
        "Check the path and its permissions.",
    )
}
