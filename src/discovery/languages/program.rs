//! The source files of one package, parsed on demand, and the declarations in them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::{Class, Expr, Kind, Span, get_type_name, iter_identifiers};
use super::language::Language;
use super::lower::{LoweredFile, lower_file};
use super::value::Value;
use crate::discovery::layout::is_test_file;
use crate::source::paths::is_dependency_directory;
use crate::source::{AnalysisError, FileRoot, SourceFile};

/// The directories that build tools and frameworks write, each with a file in its parent directory
/// that identifies the tool. Elsewhere these are ordinary package names.
const TOOL_DIRECTORIES: [(&str, &str); 7] = [
    ("target", "Cargo.toml"),
    ("target", "pom.xml"),
    ("build", "build.gradle"),
    ("build", "build.gradle.kts"),
    ("obj", "obj/project.assets.json"),
    ("storage", "artisan"),
    ("tmp", "Gemfile"),
];
const DECLARATION_KEYWORDS: [&str; 16] = [
    "class", "const", "def", "enum", "fn", "fun", "func", "function", "impl", "module", "object",
    "record", "static", "struct", "trait", "type",
];

/// A function, type or variable at the top level of a file or in a type.
#[derive(Clone)]
pub struct Definition {
    pub owner: Option<Rc<Class>>,
    pub node: Expr,
}

pub struct Program<'a> {
    pub files: &'a FileRoot,
    pub package: &'a Path,
    pub sources: Vec<Arc<SourceFile>>,
    /// The parsed files, by their index in `sources`.
    pub lowered_files: BTreeMap<usize, Rc<LoweredFile>>,
    /// In the order of parsing.
    pub definitions: Vec<Definition>,
    pub errors: Vec<AnalysisError>,
    definitions_by_name: FxHashMap<String, Vec<Definition>>,
    functions_by_assigned_name: FxHashMap<String, Vec<Definition>>,
    /// The indices of the files that may declare each name, from a scan without parsing.
    unparsed_declarations: FxHashMap<String, Vec<usize>>,
}

impl<'a> Program<'a> {
    /// Reads `paths`, which become the first `sources`, and the package's other files in their
    /// languages. Parses nothing.
    pub fn read(paths: &[PathBuf], package: &'a Path, files: &'a FileRoot) -> Self {
        let (mut sources, mut errors) = (Vec::new(), Vec::new());
        for path in paths {
            match files.read(path) {
                Ok(source) => sources.push(source),
                Err(error) => errors.push(error),
            }
        }
        // An unreadable file without a reference to an app only leaves its names unknown.
        sources.extend(
            list_other_files(paths, package, files)
                .iter()
                .filter_map(|it| files.read(it).ok()),
        );
        let mut unparsed_declarations = FxHashMap::<String, Vec<usize>>::default();
        for (index, source) in sources.iter().enumerate() {
            let is_go = Language::from_path(&*source.path) == Some(Language::Go);
            for name in source
                .text
                .lines()
                .flat_map(|line| scan_declared_names(line, is_go))
            {
                unparsed_declarations
                    .entry(name.to_owned())
                    .or_default()
                    .push(index);
            }
        }
        Self {
            files,
            package,
            sources,
            lowered_files: BTreeMap::default(),
            definitions: Vec::new(),
            errors,
            definitions_by_name: FxHashMap::default(),
            functions_by_assigned_name: FxHashMap::default(),
            unparsed_declarations,
        }
    }

    pub fn parse_file(&mut self, index: usize) -> Option<Rc<LoweredFile>> {
        if !self.lowered_files.contains_key(&index) {
            let source = &self.sources[index];
            let file = Rc::new(lower_file(source, Language::from_path(&*source.path)?));
            self.add_definitions(&file.statements, None);
            self.lowered_files.insert(index, file);
        }
        self.lowered_files.get(&index).cloned()
    }

    fn add_definitions(&mut self, nodes: &[Expr], owner: Option<&Rc<Class>>) {
        for node in nodes {
            let mut definition = Definition {
                owner: owner.cloned(),
                node: node.clone(),
            };
            let name = match &node.kind {
                Kind::Variable(variable) => &variable.name,
                Kind::Class(class) => {
                    self.add_definitions(&class.members, Some(class));
                    &class.name
                }
                Kind::Function(function) => {
                    if let Some(receiver) = &function.receiver {
                        let name = get_type_name(&receiver.type_name).to_owned();
                        definition.owner = Some(Rc::new(Class::new(name, node.span.clone())));
                    }
                    for name in FxHashSet::from_iter(&function.assigned_names) {
                        self.functions_by_assigned_name
                            .entry(name.clone())
                            .or_default()
                            .push(definition.clone());
                    }
                    &function.name
                }
                _ => continue,
            };
            self.definitions_by_name
                .entry(name.clone())
                .or_default()
                .push(definition.clone());
            self.definitions.push(definition);
        }
    }

    /// Returns the definitions of `name` that satisfy `predicate` and are nearest to `origin`.
    /// Several results are overloads or alternatives.
    pub fn find_definitions(
        &mut self,
        name: &str,
        origin: &Span,
        predicate: impl Fn(&Definition) -> bool,
    ) -> Vec<Definition> {
        // A Go package is one directory.
        let directory = Path::new(&*origin.source.path)
            .parent()
            .filter(|_| origin.is_in(Language::Go));
        self.find_definitions_in(
            name,
            origin,
            |path| directory.is_none() || path.parent() == directory,
            predicate,
        )
    }

    /// Like [`Self::find_definitions`], in the files whose display path satisfies `is_visible`.
    pub fn find_definitions_in(
        &mut self,
        name: &str,
        origin: &Span,
        is_visible: impl Fn(&Path) -> bool,
        predicate: impl Fn(&Definition) -> bool,
    ) -> Vec<Definition> {
        let indices = self.unparsed_declarations.get_mut(name).into_iter();
        let indices = indices.flat_map(|it| {
            it.extract_if(.., |index| {
                is_visible(Path::new(&*self.sources[*index].path))
            })
        });
        for index in indices.collect::<Vec<_>>() {
            self.parse_file(index);
        }
        let candidates = self.definitions_by_name.get(name).into_iter().flatten();
        let candidates = candidates
            .filter(|it| predicate(it) && is_visible(Path::new(&*it.node.span.source.path)));
        let mut candidates: Vec<_> = candidates.cloned().collect();
        let get_distance = |definition: &Definition| {
            let is_enclosing = definition
                .owner
                .as_ref()
                .is_some_and(|it| it.span.contains(origin));
            (
                measure_distance(origin, &definition.node.span),
                !is_enclosing,
            )
        };
        let min_distance = candidates.iter().map(get_distance).min();
        candidates.retain(|it| Some(get_distance(it)) == min_distance);
        candidates
    }

    pub fn find_class(&mut self, name: &str, origin: &Span) -> Option<Rc<Class>> {
        let is_class = |it: &Definition| matches!(it.node.kind, Kind::Class(_));
        let definitions = self.find_definitions(name, origin, is_class);
        match &definitions.first()?.node.kind {
            Kind::Class(class) => Some(class.clone()),
            _ => None,
        }
    }

    /// Returns `class` and its supertypes in the package, nearest first.
    pub fn list_ancestors(&mut self, class: &Rc<Class>) -> Vec<Rc<Class>> {
        let mut ancestors = vec![class.clone()];
        let mut index = 0;
        while let Some(class) = ancestors.get(index).cloned() {
            for base in class
                .bases
                .iter()
                .filter_map(|it| self.find_class(it, &class.span))
            {
                if !ancestors.iter().any(|it| Rc::ptr_eq(it, &base)) {
                    ancestors.push(base);
                }
            }
            index += 1;
        }
        ancestors
    }

    /// Types are compared by name, because one type can have several declarations.
    pub fn find_member(&mut self, class: &Rc<Class>, name: &str) -> Vec<Definition> {
        for ancestor in self.list_ancestors(class) {
            let is_member =
                |it: &Definition| it.owner.as_ref().is_some_and(|it| it.name == ancestor.name);
            let definitions = self.find_definitions(name, &ancestor.span, is_member);
            if !definitions.is_empty() {
                return definitions;
            }
        }
        Vec::new()
    }

    /// Returns the functions that may assign `name`, which is declared at `declaration`.
    pub fn find_assigning_functions(&self, name: &str, declaration: &Span) -> Vec<Definition> {
        let functions = self
            .functions_by_assigned_name
            .get(name)
            .into_iter()
            .flatten();
        let max_distance = usize::from(declaration.is_in(Language::Go));
        functions
            .filter(|it| measure_distance(declaration, &it.node.span) <= max_distance)
            .cloned()
            .collect()
    }

    /// Returns the complete `ui://` literals of the parsed files.
    pub fn list_uri_literals(&self) -> Vec<Value> {
        let to_value = |literal: &Expr| match &literal.kind {
            Kind::Text(text)
                if !text.as_str().contains(['%', '{', '*'])
                    && !text.as_str().ends_with(['/', '-', '_', '=']) =>
            {
                Some(Value::from_mapped(text.clone(), &literal.span)).filter(Value::is_app_uri)
            }
            _ => None,
        };
        self.lowered_files
            .values()
            .flat_map(|it| &it.uri_literals)
            .filter_map(to_value)
            .collect()
    }

    /// Returns the absolute path of the file that contains `span`.
    pub fn get_path(&self, span: &Span) -> PathBuf {
        let path = span.source.path.strip_prefix(&self.files.display_prefix);
        self.files.root.join(path.unwrap_or(&span.source.path))
    }

    pub fn get_directory(&self, span: &Span) -> PathBuf {
        self.get_path(span)
            .parent()
            .unwrap_or(self.package)
            .to_owned()
    }
}

/// Returns 0 in one file, 1 in one directory, and more for each directory that is not shared.
pub fn measure_distance(from: &Span, to: &Span) -> usize {
    if Arc::ptr_eq(&from.source, &to.source) {
        return 0;
    }
    let [from, to] = [from, to].map(|it| {
        Path::new(&*it.source.path)
            .parent()
            .unwrap_or(Path::new(""))
    });
    let shared_count = from
        .iter()
        .zip(to)
        .take_while(|(left, right)| left == right)
        .count();
    1 + from.iter().count() + to.iter().count() - 2 * shared_count
}

fn is_tool_directory(path: &Path) -> bool {
    (TOOL_DIRECTORIES.iter())
        .any(|(name, marker)| path.ends_with(name) && path.with_file_name(marker).exists())
}

fn list_other_files(paths: &[PathBuf], package: &Path, files: &FileRoot) -> Vec<PathBuf> {
    let mut languages: Vec<_> = paths.iter().filter_map(Language::from_path).collect();
    languages.dedup();
    let known_paths = FxHashSet::from_iter(paths);
    let is_source = |path: &PathBuf| {
        let language = Language::from_path(path);
        language.is_some_and(|language| languages.iter().any(|it| it.can_import(language)))
            && !known_paths.contains(path)
            && !is_test_file(path, &files.root)
    };
    let walk = ignore::WalkBuilder::new(package)
        .standard_filters(false)
        .hidden(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| {
            !is_dependency_directory(entry.path()) && !is_tool_directory(entry.path())
        })
        .build();
    walk.flatten()
        .map(ignore::DirEntry::into_path)
        .filter(is_source)
        .collect()
}

/// Returns a superset of the top-level names and constants that `line` declares.
fn scan_declared_names(line: &str, is_go: bool) -> Vec<&str> {
    let declaration = line
        .strip_prefix("func (")
        .and_then(|it| Some(it.split_once(')')?.1));
    let statement = declaration.unwrap_or(line).trim_start();
    let indentation = line.len() - line.trim_start().len();
    let header_length = statement
        .find(['(', '=', '{', ':', '"', '/', '#'])
        .unwrap_or(statement.len());
    let mut words: Vec<_> = iter_identifiers(&statement[..header_length]).collect();
    let is_initialized = statement[header_length..].starts_with('=');
    let is_global = indentation <= usize::from(is_go)
        || words.len() == 1 && statement.starts_with(char::is_uppercase);
    match words
        .iter()
        .position(|it| DECLARATION_KEYWORDS.contains(it))
    {
        Some(index) => words.split_off(index + 1),
        None if declaration.is_some() || is_initialized && is_global => words,
        None if indentation == 0 && matches!(words.first(), Some(&("var" | "val"))) => words,
        None => Vec::new(),
    }
}
