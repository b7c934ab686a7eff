//! Parses a server's files, and those that they import, into one tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::bundled_dependencies::remove_bundled_dependencies;
use crate::discovery::directory::prefilter::{FileKind, PrefilterFlags};
use crate::discovery::frameworks::is_framework_import;
use crate::source::imports::{
    clear_resolution_cache, is_script, resolve_python_import, resolve_script_import,
};
use crate::source::workspaces::WorkspaceResolver;
use crate::source::{AnalysisError, FileRoot, MappedText};
use crate::syntax::js::Dialect;
use crate::syntax::{NodeId, Tree, js, python};

/// Imports are parsed breadth-first until their total size reaches this limit. The remaining
/// imports evaluate to unknown.
const MAX_IMPORTED_BYTES: usize = 4 << 20;

pub struct ModuleGraph<'a> {
    pub tree: Tree,
    pub errors: Vec<AnalysisError>,
    files: &'a FileRoot,
    /// `None` for a file that cannot be read or parsed.
    roots: BTreeMap<PathBuf, Option<NodeId>>,
    /// The project files that each file imports, keyed by the importer's display name.
    imports: BTreeMap<String, BTreeSet<String>>,
    parsed_bytes: usize,
    /// `None` while imports of workspace packages are not followed.
    workspace_resolver: Option<WorkspaceResolver<'a>>,
}

impl<'a> ModuleGraph<'a> {
    pub fn load(paths: &[PathBuf], files: &'a FileRoot) -> Self {
        clear_resolution_cache();
        let mut modules = Self {
            tree: Tree::default(),
            errors: Vec::new(),
            files,
            roots: BTreeMap::new(),
            imports: BTreeMap::new(),
            parsed_bytes: 0,
            workspace_resolver: None,
        };
        modules.add_entry_points(paths);
        modules
    }

    /// Parses `paths` and the modules that they import.
    pub fn add_entry_points<'p>(&mut self, paths: impl IntoIterator<Item = &'p PathBuf>) {
        let import_index = self.tree.modules().len();
        paths.into_iter().for_each(|path| _ = self.add_module(path));
        self.parsed_bytes = 0;
        self.link_imports(import_index);
    }

    /// Also follows the imports of workspace packages. Returns `true` if that adds a module.
    pub fn add_workspace_packages(&mut self) -> bool {
        let previous_count = self.roots.len();
        self.workspace_resolver = Some(WorkspaceResolver::new(self.files));
        self.link_imports(0);
        self.roots.len() > previous_count
    }

    fn link_imports(&mut self, mut import_index: usize) {
        while let Some(&import) = self.tree.modules().get(import_index) {
            if self.tree.linked_script(import).is_none() {
                self.link_import(import);
            }
            import_index += 1;
        }
    }

    /// Parses `path`. A syntax error is recorded only if the file may register something.
    fn add_module(&mut self, path: &Path) -> Option<NodeId> {
        if let Some(&root) = self.roots.get(path) {
            return root;
        }
        let root = self.files.read(path).and_then(|source| {
            self.parsed_bytes += source.text.len();
            self.parse_module(source.clone().into(), path)
                .map(Some)
                .or_else(|error| {
                    let flags =
                        PrefilterFlags::from_bytes(FileKind::Script, source.text.as_bytes());
                    if flags.may_be_server_code() {
                        Err(error)
                    } else {
                        Ok(None)
                    }
                })
        });
        let root = root.map_err(|error| self.errors.push(error)).ok().flatten();
        self.roots.insert(path.to_owned(), root);
        root
    }

    fn parse_module(&mut self, text: MappedText, path: &Path) -> Result<NodeId, AnalysisError> {
        if python::is_module(path) {
            let is_local_module =
                |module: &str| resolve_python_import(path, module, self.files).is_some();
            return python::parse_module(&mut self.tree, &text, path, &is_local_module);
        }
        if is_script(path) || path.extension().is_none() {
            let text = remove_bundled_dependencies(&text).unwrap_or(text);
            return js::parse_script(&mut self.tree, &text, Some(path.to_owned()), Dialect::File);
        }
        let mut json = text.map_replacement(0..0, "module.exports=");
        json.push(&text);
        js::parse_script(&mut self.tree, &json, Some(path.to_owned()), Dialect::File)
    }

    fn link_import(&mut self, import: NodeId) -> Option<()> {
        let importer = self.tree.script(import).path.clone()?;
        let specifier = self.tree.literal(self.tree.first_child(import))?;
        let path = match python::is_module(&importer) {
            true => resolve_python_import(&importer, specifier, self.files)?,
            // A path alias leads to a framework's source in the repository that develops it.
            false if is_framework_import(specifier) => return None,
            false => match resolve_script_import(&importer, specifier) {
                Some(path) => self.files.resolve_file(&path).ok()?,
                None => (self.workspace_resolver.as_mut()?).resolve_import(&importer, specifier)?,
            },
        };
        let is_code = FileKind::from_path(&path)
            .is_some_and(|it| matches!(it, FileKind::Script | FileKind::Python));
        if !is_code && path.extension()? != "json" {
            return None;
        }
        let imported = self
            .imports
            .entry(self.files.get_display_path(&importer))
            .or_default();
        imported.insert(self.files.get_display_path(&path));
        if self.parsed_bytes < MAX_IMPORTED_BYTES || self.roots.contains_key(&path) {
            let root = self.add_module(&path)?;
            self.tree.link_import(import, root);
        }
        Some(())
    }

    /// Returns the display names of `names` and of all the files that they import transitively.
    pub fn collect_transitive_imports(&self, names: BTreeSet<&str>) -> BTreeSet<String> {
        let (mut visited, mut worklist) = (BTreeSet::new(), Vec::from_iter(names));
        while let Some(name) = worklist.pop() {
            if visited.insert(name.to_owned()) {
                worklist.extend(
                    self.imports
                        .get(name)
                        .into_iter()
                        .flatten()
                        .map(String::as_str),
                );
            }
        }
        visited
    }
}
