//! Splits scripts into units: the top-level statements that a bundler concatenated.

use std::cell::Cell;

use smallvec::SmallVec;

use super::features::mentions_key;
use crate::syntax::bindings::Bindings;
use crate::syntax::{Kind, NodeId, Op, Symbol, Tree};

/// Property names through which a view receives tool data. Only an SDK mentions them.
pub(super) const TOOL_DATA_KEYS: &[&str] = &[
    "structuredContent",
    "ontoolresult",
    "ontoolinput",
    "toolOutput",
    "callServerTool",
    "ui/notifications/tool-result",
];

/// Bundler helpers are smaller than this number of nodes.
pub(super) const MAX_HELPER_NODES: usize = 200;

/// webpack's runtime follows its module table and has fewer statements than this.
const MAX_RUNTIME_UNITS: usize = 40;
const MAX_SCOPES_PER_NAME: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub node: NodeId,
    /// The `Bind` or `Name` that the unit initializes, or `NodeId::NONE`.
    pub name: NodeId,
    /// The initializer, or `node`.
    pub value: NodeId,
    /// The script or wrapper function whose variables the unit shares.
    scope: NodeId,
}

pub(super) struct Units<'t> {
    pub tree: &'t Tree,
    /// In source order. No unit contains another.
    pub list: Vec<Unit>,
    /// The entries of webpack's module table.
    pub table_modules: Vec<NodeId>,
    /// Indexed by symbol: the units that initialize a variable of that name.
    by_name: Vec<SmallVec<u32, 2>>,
    /// Consecutive queries mostly concern the same unit.
    last_found: Cell<usize>,
}

impl<'t> Units<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        let mut units = Self {
            tree,
            list: Vec::new(),
            table_modules: Vec::new(),
            by_name: vec![SmallVec::new(); tree.symbol_count()],
            last_found: Cell::new(0),
        };
        for script in tree.scripts() {
            units.add_children(script.root, script.root);
        }
        units
    }

    /// The index of the unit that contains `node`.
    pub fn find_enclosing(&self, node: NodeId) -> Option<usize> {
        let contains_node = |&index: &usize| {
            self.list
                .get(index)
                .is_some_and(|unit| self.tree.contains(unit.node, node))
        };
        let search = || {
            self.list
                .partition_point(|unit| unit.node <= node)
                .checked_sub(1)
                .filter(contains_node)
        };
        let index = Some(self.last_found.get())
            .filter(contains_node)
            .or_else(search)?;
        self.last_found.set(index);
        Some(index)
    }

    /// The unit that initializes `symbol` as seen from `node`, ignoring local declarations.
    pub fn find_named(&self, symbol: Symbol, node: NodeId) -> Option<usize> {
        let candidates = self.by_name[symbol.index()]
            .iter()
            .rev()
            .map(|&index| index as usize);
        candidates
            .filter(|&index| self.tree.contains(self.list[index].scope, node))
            .max_by_key(|&index| self.list[index].scope)
    }

    /// The unit that initializes the variable that the `Name` node `name` refers to.
    pub fn find_definition(&self, bindings: &mut Bindings, name: NodeId) -> Option<usize> {
        if self.tree.kind(name) != Kind::Name {
            return None;
        }
        let index = self.find_named(self.tree.symbol(name), name)?;
        let variable = bindings.resolve_variable(name);
        (variable == bindings.resolve_variable(self.list[index].name)).then_some(index)
    }

    /// Whether `callee` is, or names, a small function that mentions `key`.
    pub fn is_helper_with_key(&self, callee: NodeId, key: &str) -> bool {
        self.find_helper(callee)
            .is_some_and(|helper| mentions_key(self.tree, helper, key))
    }

    fn find_helper(&self, callee: NodeId) -> Option<NodeId> {
        let tree = self.tree;
        let helper = match tree.kind(callee) {
            Kind::Name => self.list[self.find_named(tree.symbol(callee), callee)?].value,
            // webpack's helpers are members of its `require` function.
            Kind::Member if tree.name(callee).len() <= 2 => {
                let is_definition = |&member: &NodeId| {
                    tree.is_written(member)
                        && tree.symbol(tree.first_child(member))
                            == tree.symbol(tree.first_child(callee))
                };
                let first_units = self
                    .list
                    .iter()
                    .take(self.table_modules.len() + MAX_RUNTIME_UNITS);
                let mut targets =
                    first_units
                        .map(|unit| tree.first_child(unit.node))
                        .filter(|&target| {
                            tree.kind(target) == Kind::Member
                                && tree.symbol(target) == tree.symbol(callee)
                        });
                tree.child(tree.parent(targets.find(is_definition)?), 1)
            }
            _ => callee,
        };
        (tree.kind(helper) == Kind::Function && tree.subtree_size(helper) < MAX_HELPER_NODES)
            .then_some(helper)
    }

    fn add_children(&mut self, parent: NodeId, scope: NodeId) {
        // A stack instead of recursion, because statements can be nested arbitrarily deep.
        let tree = self.tree;
        let mut stack = vec![(tree.children(parent), scope)];
        while let Some((children, scope)) = stack.last_mut() {
            let scope = *scope;
            match children.next() {
                Some(node) => stack.extend(
                    self.add_statement(node, scope)
                        .map(|(parent, scope)| (tree.children(parent), scope)),
                ),
                None => _ = stack.pop(),
            }
        }
    }

    /// Adds `node` as a unit, or returns the parent and scope of the statements that it wraps.
    fn add_statement(&mut self, node: NodeId, scope: NodeId) -> Option<(NodeId, NodeId)> {
        let tree = self.tree;
        let (name, value) = match tree.kind(node) {
            Kind::Empty | Kind::Parameters => return None,
            Kind::Block
            | Kind::Sequence
            | Kind::If
            | Kind::Loop
            | Kind::Return
            | Kind::Unary
            | Kind::Await => {
                return Some((node, scope));
            }
            Kind::Declare | Kind::Assign if tree.op(node) == Op::None => {
                let target = tree.first_child(node);
                let is_variable = matches!(tree.kind(target), Kind::Bind | Kind::Name);
                (
                    if is_variable { target } else { NodeId::NONE },
                    tree.child(node, 1),
                )
            }
            _ => (NodeId::NONE, node),
        };
        match tree.kind(value) {
            Kind::Empty => return None,
            Kind::Object if is_module_table(tree, node) => {
                self.table_modules.extend(tree.children(value));
                return Some((value, scope));
            }
            Kind::Call => {
                if let Some(wrapper) = find_bundle_wrapper(tree, value, value == node) {
                    return Some((wrapper, wrapper));
                }
                if let Some(initializer) = self.find_lazy_initializer(value) {
                    return Some((initializer, scope));
                }
            }
            _ => {}
        }
        // Lowered private fields turn a class into `(temporary = class {…}, field = new WeakMap(), temporary)`.
        let class = tree.child(tree.first_child(value), 1);
        let is_lowered_class =
            tree.kind(value) == Kind::Sequence && tree.kind(class) == Kind::Class;
        let value = if is_lowered_class { class } else { value };
        if name.exists() {
            let indices = &mut self.by_name[tree.symbol(name).index()];
            // Later assignments define nothing, and would make look-ups linear.
            let is_defined = indices
                .last()
                .is_some_and(|&last| self.list[last as usize].scope == scope);
            if !is_defined && indices.len() < MAX_SCOPES_PER_NAME {
                indices.push(self.list.len() as u32);
            }
        }
        self.list.push(Unit {
            node,
            name,
            value,
            scope,
        });
        None
    }

    /// The function in `__esm(() => {…})`. The helper runs it once with `fn(fn = 0)`.
    fn find_lazy_initializer(&self, call: NodeId) -> Option<NodeId> {
        let tree = self.tree;
        let function = get_wrapped_function(tree, call)?;
        let helper = self.find_helper(tree.first_child(call))?;
        let clears_argument = tree.subtree(helper).any(|node| {
            tree.kind(node) == Kind::Assign
                && tree.kind(tree.parent(node)) == Kind::Call
                && tree.kind(tree.child(node, 1)) == Kind::Number
        });
        clears_argument.then_some(function)
    }
}

/// The function in `helper(function)` or, in unminified code, `helper({"path"() {…}})`.
pub(super) fn get_wrapped_function(tree: &Tree, call: NodeId) -> Option<NodeId> {
    let mut argument = tree.child(call, 1);
    if !argument.exists() || !tree.is_last_child(argument) {
        return None;
    }
    if tree.kind(argument) == Kind::Object && tree.children(argument).count() == 1 {
        argument = tree.first_child(tree.first_child(argument));
    }
    (tree.kind(argument) == Kind::Function).then_some(argument)
}

/// Whether `declaration` is webpack's table of modules, which its `require` function follows.
fn is_module_table(tree: &Tree, declaration: NodeId) -> bool {
    let (name, object) = (
        tree.symbol(tree.first_child(declaration)),
        tree.child(declaration, 1),
    );
    let mut statements = tree
        .children(tree.parent(declaration))
        .take(8)
        .skip_while(|&node| node != declaration)
        .skip(1);
    tree.children(object)
        .all(|property| tree.kind(tree.first_child(property)) == Kind::Function)
        && statements.any(|node| {
            tree.subtree_size(node) < MAX_HELPER_NODES
                && mentions_key(tree, node, "exports")
                && tree.subtree(node).any(|inner| {
                    tree.kind(inner) == Kind::Index && tree.symbol(tree.first_child(inner)) == name
                })
        })
}

/// The function of an IIFE, UMD or CommonJS wrapper around application code and packages.
fn find_bundle_wrapper(tree: &Tree, call: NodeId, is_statement: bool) -> Option<NodeId> {
    let callee = tree.first_child(call);
    let is_invoked_function = tree.kind(callee) == Kind::Function;
    if is_invoked_function && is_statement && tree.is_last_child(callee) {
        return Some(callee);
    }
    let is_most_of_script =
        |node| tree.subtree_size(node) * 10 > tree.subtree_size(tree.script(node).root) * 9;
    if !is_most_of_script(call) {
        return None;
    }
    let function = tree
        .local_descendants(call)
        .find(|&node| tree.kind(node) == Kind::Function && is_most_of_script(node))?;
    let mut key_nodes = TOOL_DATA_KEYS
        .iter()
        .flat_map(|key| tree.key_nodes_named(key));
    key_nodes
        .any(|node| tree.contains(function, node))
        .then_some(function)
}
