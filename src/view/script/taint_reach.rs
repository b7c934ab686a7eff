//! Over-approximates the expressions that tool data may reach, from the syntax alone.
//!
//! A container, function or class is marked as a whole if any part of it is. Calls and stores are
//! not resolved here: they become candidates, which `taint_transfers` confirms with the evaluator.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dataflow::Evaluator;
use crate::libraries::LibraryResolver;
use crate::syntax::bindings::Variable;
use crate::syntax::{Flags, Kind, NodeId, Op, Symbol};

#[derive(Default)]
pub struct TaintReach {
    /// Each marked node, with the function through whose parameters alone it was reached, if any.
    marked: FxHashMap<NodeId, NodeId>,
    pending: Vec<NodeId>,
    marked_variables: FxHashMap<Variable, NodeId>,
    marked_keys: FxHashSet<Symbol>,
    candidate_set: FxHashSet<NodeId>,
    /// The calls, written members and `throw` statements with a marked operand.
    pub candidates: Vec<NodeId>,
}

impl TaintReach {
    pub fn contains(&self, node: NodeId) -> bool {
        self.marked.contains_key(&node)
    }

    pub fn mark_node(&mut self, node: NodeId) {
        self.mark_from(node, NodeId::NONE);
    }

    /// Marks `node` as reached through the parameters of `entry`. What `entry` returns then needs
    /// no marking, since a call with a marked argument is marked itself.
    pub fn mark_from(&mut self, node: NodeId, entry: NodeId) {
        if node.exists() && merge_entry(&mut self.marked, node, entry) {
            self.pending.push(node);
        }
    }

    /// Marks every read of the property `key`, on any object.
    pub fn mark_key(&mut self, evaluator: &Evaluator, key: Symbol) {
        let tree = evaluator.tree;
        for node in self
            .marked_keys
            .insert(key)
            .then(|| tree.key_nodes(key))
            .into_iter()
            .flatten()
        {
            match tree.kind(node) {
                Kind::Member if !tree.is_written(node) => self.mark_node(node),
                Kind::Property if tree.kind(tree.parent(node)) == Kind::ObjectPattern => {
                    self.mark_node(tree.first_child(node))
                }
                _ => {}
            }
        }
    }

    pub fn mark_name(&mut self, evaluator: &Evaluator, key: &str) {
        evaluator
            .tree
            .find_symbol(key)
            .into_iter()
            .for_each(|key| self.mark_key(evaluator, key));
    }

    fn add_candidate(&mut self, node: NodeId) {
        self.candidates
            .extend(self.candidate_set.insert(node).then_some(node));
    }

    pub fn propagate_marks(&mut self, evaluator: &mut Evaluator, libraries: &LibraryResolver) {
        let tree = evaluator.tree;
        while let Some(node) = self.pending.pop() {
            let (parent, entry) = (tree.parent(node), self.marked[&node]);
            let is_pattern = tree.is_written(node)
                || tree.kind(parent) == Kind::Parameters
                || matches!(tree.kind(parent), Kind::Declare | Kind::Catch)
                    && tree.is_first_child(node);
            if libraries.find_model_at(parent).is_some() {
                continue;
            } else if is_pattern {
                self.propagate_to_pattern(evaluator, node, entry);
            } else {
                self.propagate_to_parent(evaluator, node, entry);
            }
        }
    }

    fn propagate_to_pattern(&mut self, evaluator: &mut Evaluator, pattern: NodeId, entry: NodeId) {
        let tree = evaluator.tree;
        match tree.kind(pattern) {
            Kind::Bind | Kind::Name => {
                let variable = evaluator.bindings.resolve_variable(pattern);
                self.mark_variable(evaluator, variable, entry);
            }
            Kind::Member | Kind::Index => self.add_candidate(pattern),
            Kind::ObjectPattern => tree
                .children(pattern)
                .for_each(|child| self.mark_from(tree.first_child(child), entry)),
            Kind::ArrayPattern => tree
                .children(pattern)
                .for_each(|child| self.mark_from(child, entry)),
            _ => self.mark_from(tree.first_child(pattern), entry),
        }
    }

    fn mark_variable(&mut self, evaluator: &mut Evaluator, variable: Variable, entry: NodeId) {
        let is_local = entry.exists() && evaluator.tree.contains(entry, variable.scope());
        if !merge_entry(
            &mut self.marked_variables,
            variable,
            if is_local { entry } else { NodeId::NONE },
        ) {
            return;
        }
        let entry = self.marked_variables[&variable];
        evaluator
            .bindings
            .get_reads(variable)
            .iter()
            .for_each(|&read| self.mark_from(read, entry));
        if let Variable::Global(symbol) = variable {
            self.mark_key(evaluator, symbol);
        }
    }

    fn propagate_to_parent(&mut self, evaluator: &mut Evaluator, node: NodeId, entry: NodeId) {
        let tree = evaluator.tree;
        let parent = tree.parent(node);
        if matches!(tree.kind(node), Kind::Function | Kind::Class)
            && tree.symbol(node) != Symbol::NONE
        {
            self.mark_variable(
                evaluator,
                Variable::Local {
                    symbol: tree.symbol(node),
                    scope: node,
                },
                entry,
            );
        }
        if tree.kind(node) == Kind::Function {
            evaluator.flow_index.add_tainted_function(node);
        } else if matches!(tree.kind(node), Kind::Object | Kind::Class) {
            self.mark_this(evaluator, node, entry);
        }
        match (tree.kind(parent), tree.op(parent)) {
            (Kind::Declare | Kind::Default, _) => self.mark_from(tree.first_child(parent), entry),
            (
                _,
                Op::Arithmetic
                | Op::Equal
                | Op::NotEqual
                | Op::Less
                | Op::LessOrEqual
                | Op::Greater
                | Op::GreaterOrEqual,
            )
            | (Kind::Unary, _) => {}
            (Kind::Assign, _) => {
                self.mark_from(tree.first_child(parent), entry);
                self.mark_from(parent, entry);
            }
            (Kind::Member | Kind::Index, _) if tree.is_written(parent) => {
                // The object of a store is not changed by being marked, but a tainted key is stored.
                if !tree.is_first_child(node) {
                    self.add_candidate(parent);
                }
            }
            (Kind::Call | Kind::New | Kind::Throw, _) => {
                self.add_candidate(parent);
                self.mark_from(parent, entry);
            }
            (Kind::Await, _) if tree.has_flags(parent, Flags::YIELD) => {
                self.mark_from(parent, entry);
                self.mark_result(tree.enclosing_function(node), entry);
            }
            (Kind::Return, _) => self.mark_result(tree.enclosing_function(node), entry),
            (Kind::Property, _) if tree.kind(tree.parent(parent)) != Kind::ObjectPattern => {
                self.mark_from(tree.parent(parent), entry)
            }
            (Kind::ForEach, _) if tree.child(parent, 1) == node => {
                let target = tree.first_child(parent);
                self.mark_from(
                    if tree.kind(target) == Kind::Declare {
                        tree.first_child(target)
                    } else {
                        target
                    },
                    entry,
                );
            }
            (Kind::Export | Kind::ExportAll, _) => self.mark_importers(evaluator, parent),
            (Kind::Conditional, _) if tree.is_first_child(node) => {}
            (Kind::Sequence, _) | (Kind::Binary, Op::And) if !tree.is_last_child(node) => {}
            (
                Kind::Member
                | Kind::Index
                | Kind::Binary
                | Kind::Conditional
                | Kind::Sequence
                | Kind::Template
                | Kind::Array
                | Kind::Await
                | Kind::Opaque
                | Kind::Class
                | Kind::Module,
                _,
            ) => self.mark_from(parent, entry),
            (Kind::Spread, _) => self.mark_from(
                if tree.kind(tree.parent(parent)) == Kind::Object {
                    tree.parent(parent)
                } else {
                    parent
                },
                entry,
            ),
            // The parent is a statement, which has no value.
            _ => {}
        }
    }

    fn mark_result(&mut self, function: NodeId, entry: NodeId) {
        if function != entry {
            self.mark_from(function, entry);
        }
    }

    /// Marks each `this` that may refer to the object, class or constructor function `owner`.
    pub fn mark_this(&mut self, evaluator: &Evaluator, owner: NodeId, entry: NodeId) {
        let tree = evaluator.tree;
        let has_methods = tree.kind(owner) != Kind::Object
            || tree
                .children(owner)
                .map(|child| tree.first_child(child))
                .any(|value| {
                    tree.kind(value) == Kind::Function && !tree.has_flags(value, Flags::ARROW)
                        || tree.find_options_object(value).is_some()
                });
        for node in has_methods
            .then(|| tree.subtree(owner))
            .into_iter()
            .flatten()
        {
            if matches!(tree.kind(node), Kind::This | Kind::Super) {
                self.mark_from(node, entry);
            }
        }
    }

    fn mark_importers(&mut self, evaluator: &Evaluator, export: NodeId) {
        let tree = evaluator.tree;
        for import in tree.find_importers(tree.script(export).root) {
            let pattern = tree.first_child(tree.parent(import));
            if tree.kind(export) == Kind::ExportAll || tree.kind(pattern) != Kind::ObjectPattern {
                self.mark_node(import);
                continue;
            }
            let is_imported = |&binding: &NodeId| {
                tree.kind(binding) == Kind::Spread || tree.symbol(binding) == tree.symbol(export)
            };
            tree.children(pattern)
                .filter(is_imported)
                .for_each(|binding| self.mark_node(tree.first_child(binding)));
        }
    }
}

/// Records that `key` is reached through `entry`. Returns `true` if that is new information.
fn merge_entry<K: std::hash::Hash + Eq>(
    entries: &mut FxHashMap<K, NodeId>,
    key: K,
    entry: NodeId,
) -> bool {
    let mut is_changed = true;
    let merge = |known: &mut NodeId| {
        is_changed = known.exists() && *known != entry;
        if is_changed {
            *known = NodeId::NONE;
        }
    };
    entries.entry(key).and_modify(merge).or_insert(entry);
    is_changed
}
