//! Tells which library an external value belongs to, whether it is imported, global or bundled.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::model::{Load, Model};
use super::recognition::{BundleIndex, Export};
use super::{AccessPath, Registry};
use crate::dataflow::{Evaluator, Term, TermId};
use crate::syntax::bindings::Variable;
use crate::syntax::{Kind, NodeId, Tree};

/// The member name of a bundled export whose real name is unknown.
const UNIDENTIFIED_EXPORT: &str = "?";

pub struct LibraryResolver<'c> {
    tree: &'c Tree,
    registry: &'c Registry,
    pub bundle: BundleIndex<'c>,
    models_by_root: RefCell<FxHashMap<TermId, Option<&'static Model>>>,
    models_by_package: RefCell<FxHashMap<&'static str, Option<&'static Model>>>,
}

/// The library of an external value, and the steps from the library's exports to the value.
#[derive(Clone)]
pub struct Origin<'t> {
    pub model: &'static Model,
    pub root: TermId,
    pub terms: Vec<Term<'t>>,
    /// The id of each of `terms`.
    pub ids: Vec<TermId>,
}

impl Origin<'_> {
    /// The term that the first `count` steps lead to.
    pub fn get_prefix(&self, count: usize) -> TermId {
        count
            .checked_sub(1)
            .map_or(self.root, |index| self.ids[index])
    }

    /// Whether the value is the result of calling a bundled export whose name is unknown.
    pub fn is_unidentified_call(&self) -> bool {
        matches!(self.terms[..], [Term::Member(_, UNIDENTIFIED_EXPORT), _])
    }
}

impl<'c> LibraryResolver<'c> {
    pub fn new(tree: &'c Tree, registry: &'c Registry) -> Self {
        Self {
            tree,
            registry,
            bundle: BundleIndex::new(tree),
            models_by_root: RefCell::default(),
            models_by_package: RefCell::default(),
        }
    }

    pub fn find_model(&self, evaluator: &Evaluator, id: TermId) -> Option<&'static Model> {
        let root = evaluator.iter_term_chain(id).last()?;
        *self
            .models_by_root
            .borrow_mut()
            .entry(root)
            .or_insert_with(|| match evaluator.get_term(root) {
                Term::Package(specifier) => {
                    self.registry.find_import(specifier).map(|(model, _)| model)
                }
                Term::Global(name) => self.registry.find_global(name),
                _ => None,
            })
    }

    pub fn find_origin<'t>(&self, evaluator: &Evaluator<'t>, id: TermId) -> Option<Origin<'t>> {
        let model = self.find_model(evaluator, id)?;
        let mut ids: Vec<_> = evaluator.iter_term_chain(id).collect();
        let mut root = ids.pop()?;
        let first_term = ids.last().map(|&id| evaluator.get_term(id));
        let is_named_import =
            matches!(first_term, Some(Term::Member(_, name)) if name != "default");
        let export = match evaluator.get_term(root) {
            Term::Global(name) => {
                Some(name).filter(|name| model.global_exports.iter().any(|export| export == name))
            }
            Term::Package(specifier) if model.subpath_exports && !is_named_import => {
                let (_, subpath) = self.registry.find_import(specifier)?;
                let name = subpath.rsplit('/').next()?.split('.').next()?;
                // Any other name is that of a file with the whole package.
                Some(name).filter(|name| {
                    !["", "index", &model.package].contains(name)
                        && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
                })
            }
            _ => None,
        };
        let is_default = |id: &mut TermId| matches!(evaluator.get_term(*id), Term::Member(_, name) if name == "default" || model.default_exports.iter().any(|export| export == name));
        while let Some(default) = ids.pop_if(is_default) {
            root = default;
        }
        ids.reverse();
        let mut terms: Vec<_> = ids.iter().map(|&id| evaluator.get_term(id)).collect();
        if let Some(name) = export {
            terms.insert(0, Term::Member(root, name));
            ids.insert(0, root);
        }
        Some(Origin {
            model,
            root,
            terms,
            ids,
        })
    }

    fn find_package_model(&self, package: &'static str) -> Option<&'static Model> {
        let find_model = || self.registry.find_import(package).map(|(model, _)| model);
        *self
            .models_by_package
            .borrow_mut()
            .entry(package)
            .or_insert_with(find_model)
    }

    /// The model of the bundled library that contains `node`. A library without a model is
    /// analyzed like application code.
    pub fn find_model_at(&self, node: NodeId) -> Option<&'static Model> {
        self.find_package_model(self.bundle.find_package_at(node)?)
    }

    /// Whether the library's model accounts for the sink at `node`.
    pub fn is_internal_sink(&self, node: NodeId) -> bool {
        let tree = self.tree;
        // Signatures record the inner property of `dangerouslySetInnerHTML: { __html }`.
        let inner_property = (tree.kind(node) == Kind::Property
            && tree.name(node) == "dangerouslySetInnerHTML")
            .then(|| tree.find_property(tree.first_child(node), "__html"));
        self.find_model_at(node).is_some()
            && (self.bundle).is_internal_sink(inner_property.flatten().unwrap_or(node))
    }

    pub fn resolve_bundled_value(&self, evaluator: &mut Evaluator, node: NodeId) -> Option<TermId> {
        let value = self
            .bundle
            .resolve_reference(&mut evaluator.bindings, node)?;
        self.find_package_model(value.package)?;
        let root = evaluator.intern_term(Term::Package(value.package));
        Some(match value.export {
            Export::Namespace => root,
            Export::Named(name) => evaluator.intern_term(Term::Member(root, name)),
            Export::Unidentified => evaluator.intern_term(Term::Member(root, UNIDENTIFIED_EXPORT)),
        })
    }

    /// Each import of a package that has a model, with that model.
    fn iter_imports(&self) -> impl Iterator<Item = (NodeId, &'static Model)> {
        let tree = self.tree;
        let imports = tree
            .modules()
            .iter()
            .filter(|&&import| tree.linked_script(import).is_none());
        imports.filter_map(|&import| {
            Some((
                import,
                self.registry
                    .find_import(tree.literal(tree.first_child(import))?)?
                    .0,
            ))
        })
    }

    /// The models of the libraries that are imported or bundled.
    pub fn list_used_models(&self) -> Vec<&'static Model> {
        let bundled = self
            .bundle
            .list_packages()
            .into_iter()
            .filter_map(|package| self.find_package_model(package));
        let mut models: Vec<_> = self
            .iter_imports()
            .map(|(_, model)| model)
            .chain(bundled)
            .collect();
        models.sort_by_key(|model| &model.package);
        models.dedup_by_key(|model| &model.package);
        models
    }

    /// The loads of the libraries that are imported, bundled, or may be present as a global.
    pub fn list_loads(&self) -> Vec<(&'static Load, &'static AccessPath)> {
        let mut models = self.list_used_models();
        models.extend(
            self.registry
                .iter_models_with_loads(|name| self.tree.find_symbol(name).is_some()),
        );
        models.sort_by_key(|model| &model.package);
        models.dedup_by_key(|model| &model.package);
        let loads = models.into_iter().flat_map(|model| &model.loads);
        loads
            .flat_map(|load| load.paths.iter().map(move |path| (load, path)))
            .collect()
    }

    /// The expressions through which the application reaches the library of `model`.
    pub fn find_references(&self, evaluator: &mut Evaluator, model: &'static Model) -> Vec<NodeId> {
        let is_same = |other: &Model| std::ptr::eq(other, model);
        let mut references: Vec<_> = self
            .iter_imports()
            .filter(|(_, other)| is_same(other))
            .map(|(import, _)| import)
            .collect();
        for package in self.bundle.list_packages() {
            if self.find_package_model(package).is_some_and(is_same) {
                references.extend(
                    self.bundle
                        .find_references(&mut evaluator.bindings, package),
                );
            }
        }
        for name in &model.globals {
            references.extend(find_global_references(evaluator, name));
        }
        references
    }
}

/// The reads of the global `name`, and of any property of that name, which may be on `window`.
pub fn find_global_references(evaluator: &mut Evaluator, name: &str) -> Vec<NodeId> {
    let tree = evaluator.tree;
    let Some(symbol) = tree.find_symbol(name) else {
        return Vec::new();
    };
    let members = tree
        .key_nodes(symbol)
        .filter(|&node| tree.kind(node) == Kind::Member && !tree.is_written(node));
    evaluator
        .bindings
        .get_reads(Variable::Global(symbol))
        .iter()
        .copied()
        .chain(members)
        .collect()
}
