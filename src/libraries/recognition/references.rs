//! Resolves the expressions through which a bundle refers to a package's values.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::bundle::{Bundle, MIN_EXPORT_SCORE};
use super::commonjs::MIN_BUILD_NODES;

use super::units::get_wrapped_function;
use super::{BundledValue, Export};
use crate::syntax::bindings::Bindings;
use crate::syntax::{Kind, NodeId};

const MIN_FACTORY_SCORE: f32 = 0.55;
/// A factory that holds most of its package has no rival.
const MIN_LARGE_FACTORY_SCORE: f32 = 0.3;
const MAX_RESOLUTION_DEPTH: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Referent {
    Value(BundledValue),
    /// A function without parameters that returns the value.
    Thunk(BundledValue),
}

impl Referent {
    pub fn get_value(self) -> Option<BundledValue> {
        match self {
            Self::Value(value) => Some(value),
            Self::Thunk(_) => None,
        }
    }
}

pub(super) struct Resolver<'t> {
    pub bundle: Bundle<'t>,
    cache: RefCell<FxHashMap<NodeId, Option<Referent>>>,
    depth: Cell<usize>,
}

impl<'t> Resolver<'t> {
    pub fn new(bundle: Bundle<'t>) -> Self {
        Self {
            bundle,
            cache: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    pub fn resolve_expression(&self, bindings: &mut Bindings, node: NodeId) -> Option<Referent> {
        let tree = self.bundle.tree;
        let key = match tree.kind(node) {
            Kind::Name => {
                let units = &self.bundle.declarations.units;
                units.list[units.find_definition(bindings, node)?].node
            }
            Kind::Member if matches!(tree.name(node), "exports" | "default") => node,
            Kind::Call | Kind::Function | Kind::Class | Kind::Sequence => node,
            _ => return None,
        };
        if let Some(&cached) = self.cache.borrow().get(&key) {
            return cached;
        }
        if self.depth.get() >= MAX_RESOLUTION_DEPTH {
            return None;
        }
        // The placeholder ends cyclic definitions.
        self.cache.borrow_mut().insert(key, None);
        self.depth.update(|depth| depth + 1);
        let referent = match tree.kind(node) {
            Kind::Name => self.resolve_variable(bindings, key),
            Kind::Member => self.resolve_member(bindings, node).map(Referent::Value),
            Kind::Call => self.resolve_call(bindings, node),
            Kind::Sequence => self.resolve_expression(bindings, tree.last_child(node)),
            _ => self.resolve_function(bindings, node),
        };
        self.depth.update(|depth| depth - 1);
        self.cache.borrow_mut().insert(key, referent);
        referent
    }

    pub(super) fn resolve_value(
        &self,
        bindings: &mut Bindings,
        node: NodeId,
    ) -> Option<BundledValue> {
        self.resolve_expression(bindings, node)?.get_value()
    }

    fn resolve_variable(&self, bindings: &mut Bindings, unit_node: NodeId) -> Option<Referent> {
        let bundle = &self.bundle;
        let index = bundle.declarations.units.find_enclosing(unit_node)?;
        let (unit, owner) = (
            bundle.declarations.units.list[index],
            bundle.regions.owners[index],
        );
        let referent = self
            .resolve_expression(bindings, unit.value)
            .or_else(|| {
                bundle
                    .identify_namespace(bindings, unit.value)
                    .map(Referent::Value)
            })
            .or_else(|| {
                self.resolve_exports_object(bindings, index)
                    .map(Referent::Value)
            });
        let Some(owner) = owner else {
            // The evaluator follows an application variable that has several values.
            return referent.filter(|_| {
                let variable = bindings.resolve_variable(unit.name);
                let writes = bindings.get_writes(variable);
                writes
                    .iter()
                    .filter(|&&write| !bundle.tree.is_last_child(write))
                    .count()
                    <= 1
            });
        };
        // The evaluator can read the regex that an inlined function uses.
        if bundle.tree.kind(unit.value) == Kind::Regex {
            return None;
        }
        referent.or_else(|| {
            // A unit between two packages may have been assigned to the wrong one.
            let mut packages = vec![owner];
            packages.extend(
                bundle.regions.neighbors[index]
                    .iter()
                    .flatten()
                    .filter(|&&package| package != owner),
            );
            let export = bundle.identify_export(bindings, unit.value, &packages, MIN_EXPORT_SCORE);
            Some(Referent::Value(
                export.unwrap_or(bundle.create_value(owner, Export::Unidentified)),
            ))
        })
    }

    fn resolve_call(&self, bindings: &mut Bindings, call: NodeId) -> Option<Referent> {
        let (tree, units) = (self.bundle.tree, &self.bundle.declarations.units);
        let (callee, argument) = (tree.first_child(call), tree.child(call, 1));
        let is_constant = |node| {
            matches!(tree.kind(node), Kind::Text | Kind::True | Kind::False)
                || tree.name(node) == "window"
        };
        if tree.children(call).skip(1).all(is_constant) {
            match self.resolve_expression(bindings, callee) {
                Some(Referent::Thunk(value)) => return Some(Referent::Value(value)),
                // An export such as `useSelector = createSelectorHook()`, whose call or factory was inlined.
                Some(Referent::Value(factory))
                    if factory.export == Export::Unidentified
                        || tree.kind(callee) == Kind::Function =>
                {
                    let package = self.bundle.database.find_package(factory.package)?;
                    let min_score = if tree.subtree_size(callee) < MIN_BUILD_NODES {
                        MIN_FACTORY_SCORE
                    } else {
                        MIN_LARGE_FACTORY_SCORE
                    };
                    if let Some(export) =
                        self.bundle
                            .identify_export(bindings, call, &[package], min_score)
                    {
                        return Some(Referent::Value(export));
                    }
                }
                _ => {}
            }
        }
        if let Some(module) = get_wrapped_function(tree, call) {
            let is_module = units.is_helper_with_key(callee, "exports");
            return is_module
                .then(|| self.resolve_module(bindings, module))?
                .map(Referent::Thunk);
        }
        if matches!(tree.kind(argument), Kind::Number | Kind::Text) {
            if units.table_modules.is_empty() || !units.is_helper_with_key(callee, "exports") {
                return None;
            }
            let entry =
                units
                    .table_modules
                    .iter()
                    .find(|&&entry| match tree.literal(argument) {
                        Some(path) => tree.name(entry) == path,
                        None => tree.number(tree.child(entry, 1)) == tree.number(argument),
                    })?;
            return self
                .resolve_module(bindings, tree.first_child(*entry))
                .map(Referent::Value);
        }
        let wrap = match tree.kind(callee) {
            Kind::Member
                if tree.name(callee) == "n"
                    && units.is_helper_with_key(tree.first_child(callee), "exports") =>
            {
                Referent::Thunk
            }
            _ if self.is_interop_helper(callee) => Referent::Value,
            _ => return None,
        };
        // Rollup's `_mergeNamespaces({…}, [module])` takes the module last.
        let last = tree.last_child(call);
        let module = if tree.kind(last) == Kind::Array {
            tree.first_child(last)
        } else {
            argument
        };
        self.resolve_value(bindings, module).map(wrap)
    }

    fn resolve_function(&self, bindings: &mut Bindings, function: NodeId) -> Option<Referent> {
        let bundle = &self.bundle;
        if self.is_require_function(function) {
            return self.resolve_module(bindings, function).map(Referent::Thunk);
        }
        let (_, package) = bundle
            .find_nested_region(function)
            .filter(|region| region.0 == function)?;
        let export = bundle.identify_export(bindings, function, &[package], MIN_EXPORT_SCORE);
        Some(Referent::Value(export.unwrap_or(
            bundle.create_value(package, Export::Unidentified),
        )))
    }

    /// The outermost expressions outside all packages that denote a package's value, in source order.
    pub fn list_references(&self, bindings: &mut Bindings) -> Vec<(NodeId, BundledValue)> {
        let (bundle, tree) = (&self.bundle, self.bundle.tree);
        let units = bundle
            .declarations
            .units
            .list
            .iter()
            .zip(&bundle.regions.owners);
        let (mut references, mut skipped) = (Vec::new(), NodeId::NONE);
        for node in units
            .filter(|(_, owner)| owner.is_none())
            .flat_map(|(unit, _)| tree.subtree(unit.node))
        {
            if tree.contains(skipped, node)
                || tree.kind(node) == Kind::Sequence
                || tree.is_written(node)
            {
                continue;
            }
            let value = self.resolve_value(bindings, node);
            references.extend(value.map(|value| (node, value)));
            if value.is_some()
                || matches!(tree.kind(node), Kind::Function | Kind::Class)
                    && bundle.find_nested_region(node).is_some()
            {
                skipped = node;
            }
        }
        references
    }
}
