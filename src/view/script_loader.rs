//! Parses the scripts of one document, and the modules that they import, into one tree.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use rustc_hash::{FxHashMap, FxHashSet};

use super::markup::{Page, Script, analyze_style_block, create_load};
use super::{components, workers};
use crate::libraries::Registry;
use crate::model::facts::{LoadKind, ResourceLoad, ViewFacts};
use crate::secrets;
use crate::source::imports::{
    clear_resolution_cache, is_script, resolve_aliased_import, resolve_script_import,
};
use crate::source::limits::Limits;
use crate::source::workspaces::WorkspaceResolver;
use crate::source::{AnalysisError, FileRoot, HOLE, Location, MappedText, digest};
use crate::syntax::js::Dialect;
use crate::syntax::template::GeneratedModule;
use crate::syntax::vue::in_dom;
use crate::syntax::{Kind, NodeId, Tree, js};

/// Extensions of imports that bundlers treat as assets instead of code.
const ASSET_EXTENSIONS: [&str; 14] = [
    "css", "scss", "sass", "less", "json", "svg", "png", "jpg", "jpeg", "gif", "webp", "woff",
    "woff2", "txt",
];

#[derive(Default)]
pub struct DocumentScripts {
    /// The nearest `package.json` requires a React version that allows `javascript:` URLs.
    pub has_react_before_19: bool,
    pub tree: Tree,
    /// Maps the root of each event-handler attribute to its event name and element index.
    pub handlers: FxHashMap<NodeId, (String, usize)>,
    /// The roots of the scripts that directives are lowered to, and their `v-html`
    /// properties. The first child of each is markup.
    pub directives: Vec<NodeId>,
    /// The roots of the scripts that run only in a worker.
    worker_roots: FxHashSet<NodeId>,
}

struct ScriptLoader<'a> {
    code: DocumentScripts,
    local_files: Option<(&'a Path, &'a FileRoot)>,
    page: &'a Page,
    limits: &'a Limits,
    registry: &'a Registry,
    workspace_resolver: Option<WorkspaceResolver<'a>>,
    facts: &'a mut ViewFacts,
    /// Maps each file to its root node, or to `None` if it cannot be read or parsed.
    loaded_files: FxHashMap<PathBuf, Option<NodeId>>,
}

impl DocumentScripts {
    pub fn from_page(
        page: &Page,
        local_files: Option<(&Path, &FileRoot)>,
        limits: &Limits,
        registry: &Registry,
        facts: &mut ViewFacts,
    ) -> Self {
        let mut loader = ScriptLoader::new(local_files, page, limits, registry, facts);
        page.scripts
            .iter()
            .for_each(|script| loader.load_script(script));
        if let Some(html) = &page.template
            && let Err(error) = loader.load_directives(html)
        {
            loader.facts.errors.push(error);
        }
        loader.load_imports(None)
    }

    pub fn from_file(
        path: &Path,
        files: &FileRoot,
        limits: &Limits,
        registry: &Registry,
        facts: &mut ViewFacts,
    ) -> Self {
        let local_files = path.parent().map(|directory| (directory, files));
        let page = Page::default();
        let mut loader = ScriptLoader::new(local_files, &page, limits, registry, facts);
        let root = loader.load_file(path.to_owned(), Dialect::File);
        loader.load_imports(root)
    }

    pub fn is_in_worker_script(&self, node: NodeId) -> bool {
        self.worker_roots.contains(&self.tree.script(node).root)
    }
}

/// Records the source files of `text` as part of the view, and scans `text` for secrets.
pub fn record_source(text: &MappedText, facts: &mut ViewFacts) {
    facts.secrets.extend(secrets::find_secrets(text));
    facts.digests.insert(digest::hash_text(text.as_str()));
    facts
        .sources
        .extend(text.sources().iter().map(|source| source.path.to_string()));
}

impl<'a> ScriptLoader<'a> {
    fn new(
        local_files: Option<(&'a Path, &'a FileRoot)>,
        page: &'a Page,
        limits: &'a Limits,
        registry: &'a Registry,
        facts: &'a mut ViewFacts,
    ) -> Self {
        clear_resolution_cache();
        Self {
            code: DocumentScripts::default(),
            local_files,
            page,
            limits,
            registry,
            workspace_resolver: local_files.map(|(_, files)| WorkspaceResolver::new(files)),
            facts,
            loaded_files: FxHashMap::default(),
        }
    }

    fn load_script(&mut self, script: &Script) {
        let get_dialect = |is_module| {
            if is_module {
                Dialect::Module
            } else {
                Dialect::Classic
            }
        };
        match script {
            Script::Inline { text, is_module } => {
                _ = self.parse_script(text, None, get_dialect(*is_module))
            }
            Script::Handler {
                text,
                event,
                element_index,
            } => {
                if let Some(root) = self.parse_script(text, None, Dialect::EventHandler) {
                    self.code
                        .handlers
                        .insert(root, (event.clone(), *element_index));
                }
            }
            &Script::External {
                load_index,
                is_module,
            } => match self.local_files.and_then(|(directory, _)| {
                self.resolve_url(directory, &self.facts.loads[load_index].url)
            }) {
                Some(path) => {
                    self.facts.loads[load_index].is_local_file = true;
                    self.load_file(
                        path,
                        if is_module {
                            Dialect::File
                        } else {
                            Dialect::Classic
                        },
                    );
                }
                None => self
                    .facts
                    .unanalyzed_scripts
                    .push(self.facts.loads[load_index].location.clone()),
            },
        }
    }

    /// Resolves `url` to a local file.
    fn resolve_url(&self, directory: &Path, url: &str) -> Option<PathBuf> {
        let (page_directory, files) = self.local_files?;
        let path = percent_decode_str(url.split(['?', '#']).next()?).decode_utf8_lossy();
        if is_remote(url) {
            return None;
        }
        files.resolve_url_path(
            if path.starts_with('/') {
                page_directory
            } else {
                directory
            },
            &path,
        )
    }

    fn parse_script(
        &mut self,
        text: &MappedText,
        path: Option<PathBuf>,
        dialect: Dialect,
    ) -> Option<NodeId> {
        js::parse_script(&mut self.code.tree, text, path, dialect)
            .map_err(|error| self.facts.errors.push(error))
            .ok()
    }

    fn load_directives(&mut self, html: &MappedText) -> Result<(), AnalysisError> {
        let module = in_dom::lower_page(html, self.limits.max_html_depth)?;
        // An invalid expression may belong to a server's template language.
        let invalid_expressions = module.errors.iter().map(|error| (*error.location).clone());
        self.facts.unanalyzed_scripts.extend(invalid_expressions);
        let tree = &mut self.code.tree;
        let root = module.add_to_tree(tree, None)?;
        let properties = tree
            .key_nodes_named(in_dom::HTML_DIRECTIVE_KEY)
            .filter(|&node| tree.contains(root, node) && tree.kind(node) == Kind::Property);
        self.code.directives.extend(properties.chain([root]));
        self.code.directives.reverse();
        Ok(())
    }

    fn load_component(
        &mut self,
        mut module: GeneratedModule,
        path: &Path,
    ) -> Result<NodeId, AnalysisError> {
        for style in &module.style_sheets {
            analyze_style_block(
                style,
                path.parent(),
                self.local_files,
                self.limits,
                self.facts,
            );
        }
        self.facts.errors.append(&mut module.errors);
        self.facts
            .unanalyzed_scripts
            .append(&mut module.nested_scripts);
        module.add_to_tree(&mut self.code.tree, Some(path.to_owned()))
    }

    fn load_file(&mut self, path: PathBuf, dialect: Dialect) -> Option<NodeId> {
        if let Some(&cached_root) = self.loaded_files.get(&path) {
            return cached_root;
        }
        let source = self
            .local_files?
            .1
            .read(&path)
            .map_err(|error| self.facts.errors.push(error))
            .ok();
        let root = source.map(MappedText::from).and_then(|text| {
            record_source(&text, self.facts);
            match components::lower_source(&path, &text, self.limits.max_html_depth) {
                Some(module) => module
                    .and_then(|module| self.load_component(module, &path))
                    .map_err(|error| self.facts.errors.push(error))
                    .ok(),
                None => self.parse_script(&text, Some(path.clone()), dialect),
            }
        });
        self.loaded_files.insert(path, root);
        root
    }

    /// `standalone_root` is the script that is checked without a page, if any.
    fn load_imports(mut self, standalone_root: Option<NodeId>) -> DocumentScripts {
        let mut import_index = 0;
        while let Some(&import) = self.code.tree.modules().get(import_index) {
            import_index += 1;
            self.load_import(import);
        }
        for template in components::list_string_templates(&self.code.tree) {
            if let Err(error) = self.load_directives(&template) {
                self.facts.errors.push(error);
            }
        }
        self.code.worker_roots = workers::find_worker_roots(&self.code.tree, standalone_root);
        self.code.has_react_before_19 = self.find_react_version().is_some_and(|major| major < 19);
        let tree = &self.code.tree;
        let holes = tree
            .find_symbol(HOLE)
            .into_iter()
            .flat_map(|symbol| tree.variable_nodes(symbol));
        let statement_holes = holes
            .filter(|&hole| matches!(tree.kind(tree.parent(hole)), Kind::Script | Kind::Block));
        self.facts
            .unanalyzed_scripts
            .extend(statement_holes.map(|hole| tree.locate(hole)));
        self.code
    }

    /// The major version of React that the nearest `package.json` to name it requires.
    fn find_react_version(&self) -> Option<u32> {
        let (directory, files) = self
            .local_files
            .filter(|_| !self.code.tree.modules().is_empty())?;
        directory
            .ancestors()
            .take_while(|directory| directory.starts_with(&files.root))
            .find_map(|directory| {
                let manifest: serde_json::Value =
                    serde_json::from_str(&files.read(&directory.join("package.json")).ok()?.text)
                        .ok()?;
                let range = ["dependencies", "devDependencies"]
                    .iter()
                    .find_map(|key| manifest[key]["react"].as_str())?;
                range
                    .split(|c: char| !c.is_ascii_digit())
                    .find_map(|number| number.parse().ok())
            })
    }

    fn load_import(&mut self, import: NodeId) {
        let tree = &self.code.tree;
        // The evaluator handles computed specifiers.
        let Some(raw_specifier) = tree.literal(tree.first_child(import)).map(str::to_owned) else {
            return;
        };
        let (location, importer) = (
            tree.locate(tree.first_child(import)),
            tree.script(import).path.clone(),
        );
        // The import of a helper for a lowered template has no source text and loads nothing.
        if location.bytes.is_empty() {
            return;
        }
        let is_require = tree.source(import).starts_with("require");
        let mapped_specifier = self.apply_import_map(&raw_specifier);
        let specifier = mapped_specifier.as_deref().unwrap_or(&raw_specifier);
        let extension = specifier
            .split('?')
            .next()
            .and_then(|path| path.rsplit_once('.'))
            .map(|(_, extension)| extension);
        if extension.is_some_and(|extension| ASSET_EXTENSIONS.contains(&extension))
            && !is_remote(specifier)
        {
            return;
        }
        match self.resolve_import(importer.filter(|_| mapped_specifier.is_none()), specifier) {
            Some(path) => self
                .load_file(path, Dialect::File)
                .into_iter()
                .for_each(|root| self.code.tree.link_import(import, root)),
            // Bundles retain the `require` calls of UMD wrappers, which only run outside a browser.
            None if is_require => {}
            None => self.record_unresolved_import(location, specifier, mapped_specifier.is_none()),
        }
    }

    fn record_unresolved_import(&mut self, location: Location, specifier: &str, is_new_load: bool) {
        if is_new_load && is_remote(specifier) {
            self.facts.loads.push(ResourceLoad {
                has_integrity: self.page.urls_with_integrity.contains(specifier),
                ..create_load(location.clone(), LoadKind::Script, specifier)
            });
        }
        if !is_remote(specifier) && self.registry.find_import(specifier).is_some() {
            self.facts.modeled_import_count += 1;
        }
        self.facts.unanalyzed_scripts.push(location);
    }

    fn apply_import_map(&self, specifier: &str) -> Option<String> {
        let matches_key =
            |key: &str| key == specifier || key.ends_with('/') && specifier.starts_with(key);
        let (key, url) = self
            .page
            .import_map
            .iter()
            .filter(|(key, _)| matches_key(key))
            .max_by_key(|(key, _)| key.len())?;
        Some(format!("{url}{}", &specifier[key.len()..]))
    }

    fn resolve_import(&mut self, importer: Option<PathBuf>, specifier: &str) -> Option<PathBuf> {
        let (directory, files) = self.local_files.filter(|_| !is_remote(specifier))?;
        let importer = importer.unwrap_or_else(|| directory.join("index.html"));
        let exact_path = specifier
            .starts_with(['.', '/'])
            .then(|| self.resolve_url(importer.parent()?, specifier))
            .flatten();
        exact_path
            .or_else(|| {
                let path = resolve_aliased_import(specifier, files)
                    .or_else(|| resolve_script_import(&importer, specifier))?;
                files.resolve_file(&path).ok()
            })
            .or_else(|| {
                // A library's model applies even in the repository that develops the library.
                let is_modeled = self.registry.find_import(specifier).is_some()
                    || specifier.starts_with("@modelcontextprotocol/");
                let resolver = self.workspace_resolver.as_mut().filter(|_| !is_modeled)?;
                resolver.resolve_import(&importer, specifier)
            })
            .filter(|path| is_script(path))
    }
}

fn is_remote(url: &str) -> bool {
    url.starts_with("//")
        || url.contains("://")
        || url.starts_with("data:")
        || url.starts_with("blob:")
}
