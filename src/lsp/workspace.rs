//! The open documents, and the projects that they belong to.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::mem;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gen_lsp_types::{DidChangeTextDocumentParams, TextDocumentItem, Uri};

use super::paths;
use super::project::{Project, UnsavedDocuments, WorkerPools};
use super::text::DocumentText;
use crate::config::{self, Config};
use crate::discovery;
use crate::model::finding::Finding;
use crate::source::paths::is_in_installed_package;
use crate::source::{AnalysisError, SourceFile};

/// All stored paths are canonical.
#[derive(Default)]
pub struct Workspace {
    /// Maps each LSP workspace folder's canonical path to the path that the editor sent.
    workspace_folders: BTreeMap<PathBuf, PathBuf>,
    documents: BTreeMap<PathBuf, Document>,
    /// Keyed by root: a directory, or a single file that no directory's project covers.
    projects: BTreeMap<PathBuf, Project>,
    pools: WorkerPools,
    /// The text of files that are not open, cached to compute the positions of their findings.
    closed_file_cache: RefCell<BTreeMap<PathBuf, Rc<DocumentText>>>,
    changed: BTreeSet<PathBuf>,
    /// Changes that only a package's project has seen. They apply to its enclosing project later.
    deferred_changes: BTreeSet<PathBuf>,
    workspace_folders_changed: bool,
}

struct Document {
    uri: Uri,
    version: i32,
    text: Rc<DocumentText>,
    /// The root of its project and, once that is loaded, of its independent package.
    roots: Option<(PathBuf, Option<PathBuf>)>,
}

/// The changes that `refresh_findings` detected.
#[derive(Default)]
pub struct RefreshResult {
    pub changed: BTreeSet<PathBuf>,
    pub findings_changed: bool,
    /// If not empty, only the files in these package directories can have different findings.
    pub affected_packages: Vec<PathBuf>,
    pub config_errors: Vec<AnalysisError>,
}

impl Workspace {
    pub fn add_workspace_folder(&mut self, uri: &Uri) {
        (self.workspace_folders).extend(
            paths::to_file_path(uri)
                .map(|editor_path| (paths::canonicalize_path(&editor_path), editor_path)),
        );
        self.workspace_folders_changed = true;
    }

    pub fn remove_workspace_folder(&mut self, uri: &Uri) {
        let removed = paths::from_uri(uri);
        self.workspace_folders
            .retain(|path, _| Some(path) != removed.as_ref());
        self.workspace_folders_changed = true;
    }

    pub fn open_document(&mut self, item: TextDocumentItem) {
        let Some(path) = paths::from_uri(&item.uri) else {
            return;
        };
        let document = Document {
            uri: item.uri,
            version: item.version,
            text: Rc::new(DocumentText::new(item.text)),
            roots: None,
        };
        self.documents.insert(path.clone(), document);
        self.changed.insert(path);
    }

    pub fn edit_document(&mut self, params: DidChangeTextDocumentParams) {
        let uri = &params.text_document.text_document_identifier.uri;
        let Some((path, document)) = self
            .documents
            .iter_mut()
            .find(|(_, document)| document.uri == *uri)
        else {
            return;
        };
        document.version = params.text_document.version;
        for change in params.content_changes {
            document.text = Rc::new(document.text.with_change(change));
        }
        self.changed.insert(path.clone());
    }

    pub fn close_document(&mut self, uri: &Uri) {
        let closed = self
            .documents
            .extract_if(.., |_, document| document.uri == *uri);
        self.changed.extend(closed.map(|(path, _)| path));
    }

    pub fn mark_changed_on_disk(&mut self, uri: &Uri) {
        let path = paths::from_uri(uri);
        // An open document's text comes from the editor, and a package install must not cause a reload.
        let is_relevant = |path: &PathBuf| {
            !self.documents.contains_key(path)
                && !path.iter().any(|component| component == "node_modules")
        };
        self.changed.extend(path.filter(is_relevant));
    }

    /// Brings the findings up to date.
    pub fn refresh_findings(&mut self) -> RefreshResult {
        let changed_on_disk = self
            .projects
            .values_mut()
            .flat_map(Project::poll_changed_files);
        self.changed.extend(changed_on_disk);
        let mut refresh = RefreshResult {
            changed: mem::take(&mut self.changed),
            ..RefreshResult::default()
        };
        let changed = &refresh.changed;
        if !mem::take(&mut self.workspace_folders_changed) && changed.is_empty() {
            return refresh;
        }
        self.closed_file_cache
            .get_mut()
            .retain(|path, _| !changed.contains(path));

        let unsaved = self.collect_unsaved_documents();
        let is_package = |root: &&Path| {
            self.projects
                .get(*root)
                .is_some_and(|it| it.enclosing_root.is_some())
        };
        let (mut shared_changes, mut affected_packages) = (BTreeSet::new(), BTreeSet::new());
        for path in changed {
            match path
                .ancestors()
                .find(is_package)
                .filter(|_| !path.ends_with(config::FILE_NAME))
            {
                Some(package) => {
                    affected_packages.insert(package.to_owned());
                    self.deferred_changes.insert(path.clone());
                }
                None => _ = shared_changes.insert(path.clone()),
            }
        }
        let changed = changed.clone();
        self.update_projects(&changed, &shared_changes, &unsaved, &mut refresh);
        if !self.sync_projects_with_documents(&unsaved, &mut refresh) && shared_changes.is_empty() {
            refresh.affected_packages.extend(affected_packages);
        }
        refresh
    }

    /// Applies `changed` to the projects of packages, and `shared_changes` to the others.
    fn update_projects(
        &mut self,
        changed: &BTreeSet<PathBuf>,
        shared_changes: &BTreeSet<PathBuf>,
        unsaved: &UnsavedDocuments,
        refresh: &mut RefreshResult,
    ) {
        let mut outdated_projects = Vec::new();
        for (root, project) in &mut self.projects {
            let changed = match project.enclosing_root {
                Some(_) => changed,
                None => shared_changes,
            };
            if project.needs_reload(changed) {
                outdated_projects.push((root.clone(), project.enclosing_root.clone()));
            } else {
                refresh.findings_changed |= project.apply_changes(changed, unsaved);
            }
        }
        for (root, enclosing_root) in outdated_projects {
            self.load_project(root, enclosing_root, unsaved, refresh);
        }
    }

    /// The path and text of an open document.
    pub fn get_document(&self, uri: &Uri) -> Option<(&Path, &DocumentText)> {
        let (path, document) = self
            .documents
            .iter()
            .find(|(_, document)| document.uri == *uri)?;
        Some((path, &document.text))
    }

    pub fn get_version(&self, path: &Path) -> Option<i32> {
        self.documents.get(path).map(|document| document.version)
    }

    pub fn get_uri(&self, path: &Path) -> Option<Uri> {
        if let Some(document) = self.documents.get(path) {
            return Some(document.uri.clone());
        }
        let editor_path = (self.workspace_folders.iter())
            .find_map(|(root, editor_root)| Some(editor_root.join(path.strip_prefix(root).ok()?)));
        paths::to_uri(editor_path.as_deref().unwrap_or(path))
    }

    /// Returns the editor's text, or the text on disk. Empty if the file cannot be read.
    pub fn get_text(&self, path: &Path, project: &Project) -> Rc<DocumentText> {
        if let Some(document) = self.documents.get(path) {
            return document.text.clone();
        }
        let read_file = || {
            let file = path.is_file().then(|| File::open(path))?.ok()?;
            SourceFile::read("", file, project.workers.limits.max_view_bytes).ok()
        };
        let mut cache = self.closed_file_cache.borrow_mut();
        let text = cache.entry(path.to_owned());
        text.or_insert_with(|| {
            Rc::new(
                read_file().map_or_else(|| DocumentText::new(String::new()), DocumentText::from),
            )
        })
        .clone()
    }

    /// Every finding, with its file. Where projects overlap, the innermost one owns the file.
    pub fn iter_findings(&self) -> impl Iterator<Item = (&Path, &Project, &Finding)> {
        self.iter_package_findings(&[])
    }

    /// Like `iter_findings`, for the projects of `packages` unless that is empty.
    pub fn iter_package_findings<'a>(
        &'a self,
        packages: &'a [PathBuf],
    ) -> impl Iterator<Item = (&'a Path, &'a Project, &'a Finding)> {
        let is_selected =
            |root: &Path| packages.is_empty() || packages.iter().any(|it| root.starts_with(it));
        let projects = self
            .projects
            .iter()
            .filter(move |(root, _)| is_selected(root));
        projects.flat_map(move |(root, project)| {
            let owns_file = move |path: &Path| {
                let innermost = path
                    .ancestors()
                    .find(|ancestor| self.projects.contains_key(*ancestor));
                innermost.is_none_or(|innermost| innermost == root)
            };
            (project.iter_findings())
                .filter(move |(path, _)| owns_file(path))
                .map(move |(path, finding)| (path, project, finding))
        })
    }

    pub fn iter_file_findings(&self, file: &Path) -> impl Iterator<Item = (&Project, &Finding)> {
        (self.iter_findings().filter(move |(path, ..)| *path == file))
            .map(|(_, project, finding)| (project, finding))
    }

    fn collect_unsaved_documents(&self) -> UnsavedDocuments {
        let texts = (self.documents.iter())
            .map(|(path, document)| (path.clone(), document.text.as_str().to_owned()));
        UnsavedDocuments::new(texts.collect())
    }

    /// Loads the project of each open document, and drops the others. Returns `true` on any change.
    fn sync_projects_with_documents(
        &mut self,
        unsaved: &UnsavedDocuments,
        refresh: &mut RefreshResult,
    ) -> bool {
        let mut needed_roots = BTreeSet::new();
        let mut is_changed = false;
        for path in unsaved.keys() {
            let root = self.find_project_root(path);
            is_changed |= self.load_missing_project(&root, None, unsaved, refresh);
            let package = match self.documents.get(path).and_then(|it| it.roots.clone()) {
                Some((previous_root, package)) if previous_root == root => package,
                _ => self.projects[&root].find_independent_package(path),
            };
            if let Some(document) = self.documents.get_mut(path) {
                document.roots = Some((root.clone(), package.clone()));
            }
            // A directory scan skips snapshots and saved results, so each gets its own project.
            if paths::is_json_file(path) && !self.projects[&root].depends_on(path) {
                is_changed |= self.load_missing_project(path, None, unsaved, refresh);
                needed_roots.insert(path.clone());
            } else if let Some(package) = package {
                is_changed |= self.load_missing_project(&package, Some(&root), unsaved, refresh);
                needed_roots.insert(package);
            }
            needed_roots.insert(root);
        }
        let project_count = self.projects.len();
        (self.projects).retain(|root, _| {
            needed_roots.contains(root) || self.workspace_folders.contains_key(root)
        });
        if self.projects.len() != project_count {
            let deferred_changes = mem::take(&mut self.deferred_changes);
            self.update_projects(&BTreeSet::new(), &deferred_changes, unsaved, refresh);
            (refresh.findings_changed, is_changed) = (true, true);
        }
        is_changed
    }

    /// Returns the nearest ancestor of `path` that is a workspace folder or contains the config
    /// file. As in `check`, a config does not apply across a repository's root, or to a dependency.
    fn find_project_root(&self, path: &Path) -> PathBuf {
        let config = Config::find_file(path).filter(|_| !is_in_installed_package(path));
        let config_directory = config.as_deref().and_then(Path::parent);
        let is_root = |ancestor: &&Path| {
            Some(*ancestor) == config_directory
                || self.workspace_folders.contains_key(*ancestor)
                || ancestor.join(".git").exists()
                    && discovery::find_project_root(path) == Some(ancestor)
        };
        let root = path.ancestors().find(is_root);
        root.or_else(|| discovery::find_project_root(path))
            .unwrap_or(path)
            .to_owned()
    }

    /// Returns `false` if the project at `root` is already loaded.
    fn load_missing_project(
        &mut self,
        root: &Path,
        enclosing_root: Option<&Path>,
        unsaved: &UnsavedDocuments,
        refresh: &mut RefreshResult,
    ) -> bool {
        let is_missing = !self.projects.contains_key(root);
        if is_missing {
            self.load_project(
                root.to_owned(),
                enclosing_root.map(Path::to_owned),
                unsaved,
                refresh,
            );
        }
        is_missing
    }

    fn load_project(
        &mut self,
        root: PathBuf,
        enclosing_root: Option<PathBuf>,
        unsaved: &UnsavedDocuments,
        refresh: &mut RefreshResult,
    ) {
        let project = Project::load(&root, enclosing_root, unsaved, &mut self.pools);
        let config_error = project.get_config_error();
        let is_unreported = |error: &&AnalysisError| {
            (self.projects.values()).all(|other| other.get_config_error() != Some(error))
        };
        (refresh.config_errors).extend(config_error.filter(is_unreported).cloned());
        refresh.findings_changed = true;
        self.projects.insert(root, project);
    }
}
