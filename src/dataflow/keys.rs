//! Enumerates the keys of an object.

use super::{Evaluator, Expr, Value, Values};
use crate::syntax::{Kind, NodeId};

/// Step budget for the keys of one spread or computed entry.
const ENTRY_STEP_BUDGET: u32 = 2000;

impl<'t> Evaluator<'t> {
    /// The nodes that name the keys of `object`, and whether it may have unknown keys too.
    pub fn collect_keys(&mut self, object: Value) -> (Vec<NodeId>, bool) {
        let tree = self.tree;
        let Value::Object(literal) = object else {
            return (
                Vec::new(),
                !object.is_nullish() && !matches!(object, Value::Bool(_)),
            );
        };
        if tree.is_implicit_props(literal.node) || !self.consume_step() {
            return (Vec::new(), true);
        }
        let mut entries: Vec<_> = tree
            .children(literal.node)
            .map(|entry| literal.with_node(entry))
            .collect();
        let mut is_open = false;
        for &alias in self.find_aliases(object).iter() {
            let parent = tree.parent(alias.node);
            if matches!(tree.kind(parent), Kind::Member | Kind::Index)
                && tree.is_first_child(alias.node)
                && tree.is_written(parent)
            {
                entries.push(alias.with_node(parent));
            }
            let is_assign_target = tree.child(parent, 1) == alias.node
                && self.get_object_function_name(alias.with_node(parent)) == "assign";
            is_open |= is_assign_target
                || matches!(
                    tree.find_method_call(alias.node),
                    Some(("update" | "setdefault", _))
                );
        }
        let mut keys: Vec<NodeId> = Vec::new();
        for entry in entries {
            let (entry_keys, has_unknown_keys) = self
                .run_with_budget(ENTRY_STEP_BUDGET, |evaluator| {
                    evaluator.collect_entry_keys(entry)
                })
                .0;
            is_open |= has_unknown_keys;
            for key in entry_keys {
                keys.retain(|&existing| tree.name(existing) != tree.name(key));
                keys.push(key);
            }
        }
        (keys, is_open)
    }

    fn collect_entry_keys(&mut self, entry: Expr) -> (Vec<NodeId>, bool) {
        let tree = self.tree;
        let is_spread = tree.kind(entry.node) == Kind::Spread;
        if !is_spread && tree.is_last_child(tree.first_child(entry.node)) {
            return (vec![entry.node], false);
        }
        let (mut keys, mut is_open) = (Vec::new(), false);
        for value in self.eval(entry.with_node(tree.last_child(entry.node))) {
            let (entry_keys, has_unknown_keys) = match value {
                _ if is_spread => self.collect_keys(value),
                Value::Literal(key) => (vec![key], false),
                _ => (Vec::new(), true),
            };
            keys.extend(entry_keys);
            is_open |= has_unknown_keys;
        }
        (keys, is_open)
    }

    /// An object's keys as strings.
    pub fn eval_key_strings(&mut self, object: Value) -> Values {
        if let Value::Tainted(taint) = object {
            return Value::Tainted(taint.to_nested()).into();
        }
        if let Value::Object(call) = object
            && self.is_record(call)
        {
            let mut values = self.eval_record_keys(call);
            values.extend(self.eval_computed_keys(object));
            return values;
        }
        let (keys, is_open) = self.collect_keys(object);
        let mut values: Values = keys.into_iter().map(Value::Literal).collect();
        if is_open {
            values.insert(Value::Unknown);
            values.extend(self.eval_computed_keys(object));
        }
        values
    }

    /// The values used as computed keys of `object`, as in `groups[row.name] = …`.
    fn eval_computed_keys(&mut self, object: Value) -> Values {
        let tree = self.tree;
        let aliases = self.find_aliases(object);
        let index_writes = aliases
            .iter()
            .map(|alias| alias.with_node(tree.parent(alias.node)))
            .filter(|parent| tree.kind(parent.node) == Kind::Index && tree.is_written(parent.node));
        let literal = if let Value::Object(literal) = object {
            Some(literal)
        } else {
            None
        };
        let computed_entries = literal.into_iter().flat_map(|literal| {
            let entries = tree.children(literal.node).filter(|&entry| {
                tree.kind(entry) == Kind::Property && tree.child(entry, 1).exists()
            });
            entries.map(move |entry| literal.with_node(entry))
        });
        index_writes
            .chain(computed_entries)
            .flat_map(|write| self.eval_child(write, 1))
            .collect()
    }
}
