//! Resolves the forms that bundlers give to a CommonJS module and its exports.

use super::database::PackageId;
use super::references::Resolver;
use super::units::MAX_HELPER_NODES;
use super::{BundledValue, Export};
use crate::syntax::bindings::Bindings;
use crate::syntax::{Kind, NodeId};

/// A CommonJS module of this size is a build of a whole package, not one of its files.
pub(super) const MIN_BUILD_NODES: usize = 1500;

impl Resolver<'_> {
    /// Resolves Rollup's `exports = {}`, to which a CommonJS package assigns its members.
    pub(super) fn resolve_exports_object(
        &self,
        bindings: &mut Bindings,
        unit_index: usize,
    ) -> Option<BundledValue> {
        let (bundle, tree) = (&self.bundle, self.bundle.tree);
        let unit = bundle.declarations.units.list[unit_index];
        if tree.kind(unit.value) != Kind::Object || tree.subtree_size(unit.value) > 1 {
            return None;
        }
        let variable = bindings.resolve_variable(unit.name);
        let package = bindings.get_reads(variable).iter().find_map(|&read| {
            let member = tree.parent(read);
            (tree.kind(member) == Kind::Member && tree.is_written(member))
                .then(|| bundle.find_owner(read))?
        })?;
        bundle
            .database
            .get_package(package)
            .is_commonjs
            .then(|| bundle.create_value(package, Export::Namespace))
    }

    /// Resolves `namespace.default`, and Rollup's `module.exports`.
    pub(super) fn resolve_member(
        &self,
        bindings: &mut Bindings,
        member: NodeId,
    ) -> Option<BundledValue> {
        let (bundle, tree) = (&self.bundle, self.bundle.tree);
        let object = tree.first_child(member);
        if tree.name(member) == "default" {
            return self
                .resolve_value(bindings, object)
                .filter(|value| value.export == Export::Namespace);
        }
        let units = &bundle.declarations.units;
        let initializer = units.list[units.find_definition(bindings, object)?].value;
        if tree.kind(initializer) != Kind::Object
            || tree.name(tree.first_child(initializer)) != "exports"
        {
            return None;
        }
        let variable = bindings.resolve_variable(object);
        bindings.get_reads(variable).iter().find_map(|&read| {
            let parent = tree.parent(read);
            let module = match tree.kind(parent) {
                Kind::Member if tree.is_written(parent) => {
                    let value = tree.child(tree.parent(parent), 1);
                    let forwarded = self.resolve_value(bindings, value);
                    if forwarded.is_some_and(|value| value.export == Export::Namespace) {
                        return forwarded;
                    }
                    let factory = tree.first_child(value);
                    if tree.kind(factory) == Kind::Function {
                        factory
                    } else {
                        tree.enclosing_function(read)
                    }
                }
                // A UMD factory takes `module` or `module.exports`.
                Kind::Member
                    if tree.kind(tree.first_child(tree.parent(parent))) == Kind::Function =>
                {
                    tree.first_child(tree.parent(parent))
                }
                Kind::Call => tree.first_child(parent),
                _ => return None,
            };
            Some(self.create_module_value(
                self.find_module_owner(module).or(bundle.find_owner(read))?,
                module,
            ))
        })
    }

    /// Whether `callee` converts a CommonJS module to a namespace or a default export.
    pub(super) fn is_interop_helper(&self, callee: NodeId) -> bool {
        let has_key = |key| {
            self.bundle
                .declarations
                .units
                .is_helper_with_key(callee, key)
        };
        // Rolldown removes the test of `__esModule` when it knows the result.
        has_key("__esModule") || has_key("default") && has_key("enumerable")
    }

    /// Whether `function` starts like Rollup's `if (hasRequired) return exports; hasRequired = 1`.
    pub(super) fn is_require_function(&self, function: NodeId) -> bool {
        let tree = self.bundle.tree;
        let prefix = || tree.subtree(function).take(16);
        let Some(flag) = prefix().find(|&node| tree.kind(node) == Kind::Name) else {
            return false;
        };
        tree.kind(function) == Kind::Function
            && tree.subtree_size(tree.first_child(function)) == 1
            && prefix().any(|node| {
                tree.kind(node) == Kind::Assign
                    && tree.first_child(node) != flag
                    && tree.symbol(tree.first_child(node)) == tree.symbol(flag)
                    && tree.kind(tree.child(node, 1)) == Kind::Number
            })
    }

    /// The exports of the CommonJS module whose body is the function `module`.
    pub(super) fn resolve_module(
        &self,
        bindings: &mut Bindings,
        module: NodeId,
    ) -> Option<BundledValue> {
        let tree = self.bundle.tree;
        // `module.exports = require(…)`, whose operand may have been inlined.
        let mut assigned_members = tree
            .local_descendants(module)
            .take(MAX_HELPER_NODES)
            .filter(|&node| {
                tree.kind(node) == Kind::Member
                    && tree.name(node) == "exports"
                    && tree.is_written(node)
            });
        assigned_members
            .find_map(|member| self.resolve_value(bindings, tree.child(tree.parent(member), 1)))
            .filter(|value| value.export == Export::Namespace)
            .or_else(|| Some(self.create_module_value(self.find_module_owner(module)?, module)))
    }

    /// The package that holds `module`, or a factory that makes up most of it.
    fn find_module_owner(&self, module: NodeId) -> Option<PackageId> {
        let (bundle, tree) = (&self.bundle, self.bundle.tree);
        bundle.find_owner(module).or_else(|| {
            let (root, package) = bundle
                .find_nested_region(tree.subtree(module).nth(tree.subtree_size(module) / 2)?)?;
            (tree.subtree_size(root) * 10 > tree.subtree_size(module) * 9
                && tree.subtree_size(root) >= MIN_BUILD_NODES)
                .then_some(package)
        })
    }

    fn create_module_value(&self, package: PackageId, module: NodeId) -> BundledValue {
        let bundle = &self.bundle;
        let is_entry = bundle.database.get_package(package).is_commonjs
            || bundle.tree.subtree_size(module) >= MIN_BUILD_NODES;
        bundle.create_value(
            package,
            if is_entry {
                Export::Namespace
            } else {
                Export::Unidentified
            },
        )
    }
}
