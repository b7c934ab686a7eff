//! Files that the code reads at run time.

use std::path::{Component, Path, PathBuf};

use super::{ServerRuntime, UnavailableFile, UnavailableReason, is_text, paths};
use crate::dataflow::{Evaluator, Expr, Key, Part, TermId, Value, Values};
use crate::source::paths::{OUTPUT_DIRECTORIES, has_install_directory, normalize_path};
use crate::source::{HOLE, SourceFile};

const MAX_SOURCE_PAGE_BYTES: u64 = 64 << 10;

impl ServerRuntime<'_> {
    pub(super) fn eval_file_function(
        &self,
        evaluator: &mut Evaluator,
        callee: TermId,
        site: Expr,
    ) -> Option<Values> {
        let paths = match evaluator.get_qualified_name(callee) {
            (_, "readFile" | "readFileSync" | "readTextFile" | "readTextFileSync") => {
                let path = evaluator.eval_child(site, 1);
                paths::collect_paths(evaluator, &path)
            }
            (owner, "read_text" | "get_data" | "resource_string")
                if owner.ends_with("resources") || owner == "pkgutil" =>
            {
                let name = evaluator.eval_child(site, 2);
                paths::join_paths(
                    &self.resolve_package_directories(evaluator, site),
                    &paths::collect_paths(evaluator, &name),
                )
            }
            // A file handle is represented by its path until it is read.
            ("" | "io" | "codecs" | "aiofiles", "open") | ("Bun", "file") => {
                return Some(evaluator.eval_child(site, 1));
            }
            ("JSON", "parse") | ("json", "loads") => {
                let texts = evaluator.eval_child(site, 1);
                return (self.eval_json_file(evaluator, &texts, site))
                    .or_else(|| self.eval_data_file(evaluator, &texts, site));
            }
            ("json", "load") => {
                let files = evaluator.eval_child(site, 1);
                let paths = paths::collect_paths(evaluator, &files);
                let texts = self.read_contents(evaluator, &paths, site);
                return (self.eval_json_file(evaluator, &texts, site))
                    .or_else(|| self.eval_data_file(evaluator, &texts, site));
            }
            ("Buffer", "from") => return Some(evaluator.eval_child(site, 1)),
            _ => return None,
        };
        Some(self.read_contents(evaluator, &paths, site))
    }

    pub(super) fn eval_file_method(
        &self,
        evaluator: &mut Evaluator,
        receiver: Value,
        name: &str,
        site: Expr,
    ) -> Option<Values> {
        if !is_text(receiver) {
            return None;
        }
        match name {
            "open" => Some(receiver.into()),
            "read" | "read_text" | "read_bytes" | "text" => {
                let paths = paths::collect_paths(evaluator, &[receiver]);
                Some(self.read_contents(evaluator, &paths, site))
            }
            _ => None,
        }
    }

    /// Evaluates `import page from "./view.html"`, which bundlers replace with the file's text.
    pub(super) fn eval_text_import(
        &self,
        evaluator: &mut Evaluator,
        specifier: &str,
        read: Expr,
    ) -> Option<Values> {
        let path = specifier
            .strip_suffix("?raw")
            .or(specifier.ends_with(".html").then_some(specifier))?;
        let path = paths::get_script_path(evaluator, read.node).with_file_name(path);
        specifier
            .starts_with('.')
            .then(|| self.read_contents(evaluator, &[path], read))
    }

    /// Returns the text of each of `paths` that exists. If none exists, returns a hole named after
    /// the most likely path.
    fn read_contents(&self, evaluator: &mut Evaluator, paths: &[PathBuf], site: Expr) -> Values {
        let script_path = paths::get_script_path(evaluator, site.node);
        let paths: Vec<_> = paths.iter().map(|path| normalize_path(path)).collect();
        let mut existing_paths: Vec<_> = (paths
            .iter()
            .filter_map(|path| self.resolve_file(path, &script_path)))
        .collect();
        existing_paths.sort();
        existing_paths.dedup();
        let mut sources = Vec::new();
        let record_unavailable = |path: &Path, cause| {
            let path = match get_known_suffix(path) {
                (_, true) => normalize_path(&self.package_directory.join(path)),
                (known_suffix, false) if !known_suffix.is_empty() => known_suffix,
                _ => path.to_owned(),
            };
            let name = self.files.get_display_path(&path);
            let file = UnavailableFile {
                read_location: evaluator.tree.locate(site.node),
                path,
                cause,
            };
            self.log.borrow_mut().record_unavailable_file(&name, file)
        };
        for path in &existing_paths {
            let cached = self.log.borrow().read_files.get(path).cloned();
            sources.push(match cached.map_or_else(|| self.files.read(path), Ok) {
                Ok(source) => self
                    .log
                    .borrow_mut()
                    .read_files
                    .entry(path.clone())
                    .or_insert(source)
                    .clone(),
                Err(error) => record_unavailable(path, UnavailableReason::Unreadable(error)),
            });
        }
        if existing_paths.is_empty() {
            let is_build_output = |path: &&PathBuf| {
                let relative_path = path.strip_prefix(self.package_directory).unwrap_or(path);
                OUTPUT_DIRECTORIES
                    .iter()
                    .any(|directory| relative_path.starts_with(directory))
            };
            let paths_with_suffix = || paths.iter().filter(|path| has_known_name(path));
            let Some(path) = paths_with_suffix()
                .find(is_build_output)
                .or(paths_with_suffix().next())
            else {
                return Values::unknown();
            };
            let absolute_path = self.package_directory.join(path);
            let cause = match self.files.read(&absolute_path) {
                _ if has_install_directory(path) => UnavailableReason::InDependency,
                Err(error) if absolute_path.exists() => UnavailableReason::Unreadable(error),
                _ => UnavailableReason::Missing,
            };
            sources.push(record_unavailable(path, cause));
        }
        sources
            .into_iter()
            .map(|source| evaluator.create_mapped_text(source.into()))
            .collect()
    }

    fn resolve_file(&self, path: &Path, script_path: &Path) -> Option<PathBuf> {
        let find_servable = |path: PathBuf| {
            self.files
                .resolve_file(&path)
                .ok()
                .filter(|path| !self.is_uncompiled(path))
        };
        let (known_suffix, is_fully_known) = get_known_suffix(path);
        if is_fully_known && path.is_absolute() {
            return find_servable(path.to_owned()).or_else(|| {
                self.get_compiled_paths(path, script_path)
                    .find_map(find_servable)
            });
        }
        let ancestor_directories = script_path
            .ancestors()
            .skip(1)
            .take_while(|directory| directory.starts_with(&self.files.root));
        let mut bases = is_fully_known
            .then_some(self.package_directory)
            .into_iter()
            .chain(ancestor_directories);
        let output_paths = OUTPUT_DIRECTORIES
            .iter()
            .map(|directory| self.package_directory.join(directory).join(&known_suffix));
        (output_paths
            .filter(|_| !is_fully_known)
            .find_map(find_servable))
        .or_else(|| bases.find_map(|base| find_servable(base.join(&known_suffix))))
    }

    /// Whether `path` is a page that loads TypeScript or JSX, and so cannot be the served page.
    fn is_uncompiled(&self, path: &Path) -> bool {
        let is_small = path
            .metadata()
            .is_ok_and(|metadata| metadata.len() < MAX_SOURCE_PAGE_BYTES);
        let page = (is_small
            && path
                .extension()
                .is_some_and(|extension| extension == "html"))
        .then(|| self.files.read(path));
        page.and_then(Result::ok).is_some_and(|page| {
            let mut urls = page
                .text
                .split(" src=")
                .skip(1)
                .filter_map(|rest| rest.split(['"', '\'']).nth(1));
            urls.any(|url| {
                !url.contains(':')
                    && [".ts", ".tsx", ".jsx"]
                        .iter()
                        .any(|extension| url.ends_with(extension))
            })
        })
    }

    /// Returns the candidates for `path` if `script_path` runs from an output directory.
    fn get_compiled_paths(&self, path: &Path, script_path: &Path) -> impl Iterator<Item = PathBuf> {
        let is_compiled = script_path
            .extension()
            .is_some_and(|extension| extension != "py" && extension != "js");
        let relative_path = path
            .strip_prefix(self.package_directory)
            .ok()
            .filter(|_| is_compiled);
        let relative_path = relative_path.map(|path| path.strip_prefix("src").unwrap_or(path));
        (OUTPUT_DIRECTORIES.iter()).filter_map(move |directory| {
            Some(self.package_directory.join(directory).join(relative_path?))
        })
    }

    /// Evaluates `texts` as JSON if it is the entire content of a file.
    fn eval_json_file(
        &self,
        evaluator: &mut Evaluator,
        texts: &Values,
        site: Expr,
    ) -> Option<Values> {
        let part = Part {
            node: site.node,
            values: texts.as_single().filter(|&text| is_text(text))?.into(),
        };
        let text = evaluator.render_mapped_texts(&part).pop()?;
        let mut log = self.log.borrow_mut();
        let is_entire_file = |source: &SourceFile| {
            source.path == text.sources()[0].path && source.text == text.as_str()
        };
        let path = log
            .read_files
            .iter()
            .find(|(_, source)| is_entire_file(source))?
            .0
            .clone();
        let script =
            (evaluator.tree.scripts().iter()).find(|script| script.path.as_ref() == Some(&path));
        log.requested_json_files
            .extend(script.is_none().then_some(path));
        drop(log);
        Some(evaluator.eval_export(script?.root, Key::Named("default")))
    }
}

/// Whether the file name of `path` is known, apart from a name or hash before its extension.
fn has_known_name(path: &Path) -> bool {
    let is_view_file = path
        .extension()
        .is_some_and(|it| it == "html" || it == "js");
    !get_known_suffix(path).0.is_empty()
        || is_view_file && (path.is_absolute() || path.file_stem().is_some_and(|it| it != HOLE))
}

/// Returns the components of `path` after its last hole, and `true` if it has no hole.
fn get_known_suffix(path: &Path) -> (PathBuf, bool) {
    let parts: Vec<_> = path.components().collect();
    let is_unknown = |part: &Component| part.as_os_str().to_string_lossy().contains(HOLE);
    match parts.iter().rposition(is_unknown) {
        Some(last_unknown) => {
            let rest = parts[last_unknown + 1..]
                .iter()
                .skip_while(|part| **part == Component::ParentDir);
            (rest.collect(), false)
        }
        None => (path.to_owned(), true),
    }
}
