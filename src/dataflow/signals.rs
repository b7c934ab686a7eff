//! Reactive cells (refs and signals) in a bundle, where their names are minified and dependency
//! tracking obscures their values. They are recognized by their usage pattern.

use std::rc::Rc;

use super::{Evaluator, Expr, Value, Values};
use crate::syntax::Kind;

const CELL_STEP_BUDGET: u32 = 200;
/// A getter with fewer nodes does no dependency tracking, and is evaluated as a normal function.
const MIN_TRACKING_GETTER_NODES: usize = 100;

impl Evaluator<'_> {
    /// The values of `cell.value`, if it is also assigned or the cell is computed.
    pub fn eval_ref_value(&mut self, cell: Expr) -> Option<Values> {
        let tree = self.tree;
        let (creation_call, aliases) = self.resolve_cell(cell)?;
        let members = aliases
            .iter()
            .map(|alias| alias.with_node(tree.parent(alias.node)));
        let writes: Vec<_> = members
            .filter(|member| {
                tree.kind(member.node) == Kind::Member
                    && tree.name(member.node) == "value"
                    && tree.is_written(member.node)
            })
            .collect();
        let initial = self.eval_initial_cell_value(creation_call, !writes.is_empty())?;
        Some(self.apply_writes(initial, &writes))
    }

    /// The values of `get(cell)`, if there is also a `set(cell, value)` or the cell is computed.
    pub(super) fn eval_signal_read(&mut self, call: Expr) -> Option<Values> {
        let tree = self.tree;
        let getter = self
            .resolve_alias(call.with_node(tree.first_child(call.node)))
            .node;
        if tree.arguments(call.node).count() != 1
            || tree.kind(getter) != Kind::Function
            || tree.subtree_size(getter) < MIN_TRACKING_GETTER_NODES
        {
            return None;
        }
        let parameter = tree.symbol(tree.first_child(tree.first_child(getter)));
        let result = tree.return_expression(tree.return_statements(getter).last()?);
        if tree.kind(result) != Kind::Member || tree.symbol(tree.first_child(result)) != parameter {
            return None;
        }
        let (creation_call, aliases) =
            self.resolve_cell(call.with_node(tree.last_child(call.node)))?;
        let local_aliases = aliases.iter().filter(|alias| {
            tree.contains(tree.enclosing_function(creation_call.node), alias.node)
                && tree.child(tree.parent(alias.node), 1) == alias.node
        });
        let updates: Vec<_> = local_aliases
            .map(|alias| alias.with_node(tree.parent(alias.node)))
            .filter(|parent| {
                tree.kind(parent.node) == Kind::Call && tree.child(parent.node, 2).exists()
            })
            .collect();
        let mut values = self.eval_initial_cell_value(creation_call, !updates.is_empty())?;
        values.extend(
            self.eval_with_fair_shares(&updates, |evaluator, update| {
                evaluator.eval_child(update, 2)
            })
            .into_iter()
            .flatten(),
        );
        Some(values)
    }

    /// The `f(initial)` call that created the constant `cell`, and the aliases of its result.
    fn resolve_cell(&mut self, cell_expr: Expr) -> Option<(Expr, Rc<[Expr]>)> {
        let tree = self.tree;
        let creation_call = self.resolve_alias(cell_expr);
        let is_bundled = tree.kind(creation_call.node) == Kind::Call
            && tree.kind(
                self.resolve_alias(creation_call.with_node(tree.first_child(creation_call.node)))
                    .node,
            ) == Kind::Function;
        is_bundled.then(|| {
            (
                creation_call,
                self.run_with_budget_share(CELL_STEP_BUDGET, |evaluator| {
                    evaluator.trace_forward_flow(creation_call)
                }),
            )
        })
    }

    fn eval_initial_cell_value(&mut self, creation_call: Expr, is_updated: bool) -> Option<Values> {
        let is_computed = self.tree.kind(self.tree.child(creation_call.node, 1)) == Kind::Function;
        (is_updated || is_computed).then(|| {
            let initial = self
                .eval_child(creation_call, 1)
                .without(|value| value == Value::Undefined);
            self.invoke_if_function(initial, creation_call)
        })
    }
}
