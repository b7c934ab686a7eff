//! Generators. Calling one is modeled as creating the list of what it yields and returns.

use super::{CallKind, Evaluator, Expr, Part, Value, Values};
use crate::syntax::{Flags, Kind, NodeId, Tree};

impl Evaluator<'_> {
    /// A generator that is passed to a function is an `async` function that was transpiled.
    pub(super) fn is_generator_call(&self, function: Expr) -> bool {
        self.tree.has_flags(function.node, Flags::GENERATOR)
            && self.get_frame(function.env).invocation.call_kind != CallKind::Callback
    }

    pub(super) fn eval_yielded_list(&mut self, function: Expr) -> Value {
        let tree = self.tree;
        let mut values = Values::default();
        for node in tree.local_descendants(function.node) {
            if tree.has_flags(node, Flags::YIELD | Flags::GENERATOR) {
                values.extend(self.eval_yield(function.with_node(node)));
            } else if tree.has_flags(node, Flags::YIELD) || tree.kind(node) == Kind::Return {
                values.extend(self.eval_child(function.with_node(node), 0));
            }
        }
        let item = Part {
            node: function.node,
            values,
        };
        self.create_list(Expr::without_context(NodeId::NONE), vec![item], false)
    }

    /// The generator function that `iterator` runs.
    pub fn find_generator(&self, iterator: Value) -> Option<NodeId> {
        let Value::List(id) = iterator else {
            return None;
        };
        let node = self.get_list(id).items.first()?.node;
        self.tree.is_generator(node).then_some(node)
    }

    pub(super) fn eval_yield(&mut self, expr: Expr) -> Values {
        let tree = self.tree;
        let mut values = self.eval_child(expr, 0);
        if tree.has_flags(expr.node, Flags::GENERATOR) {
            return self.eval_elements(&values);
        }
        // The driver of a generator often resumes it with what it yielded, but may pass anything.
        if self.is_taint_mode()
            && !tree.is_transpiled_async_body(tree.enclosing_function(expr.node))
        {
            values.extend(self.eval_opaque_result(expr.node));
        }
        values
    }
}

impl Tree {
    fn is_generator(&self, node: NodeId) -> bool {
        self.kind(node) == Kind::Function && self.has_flags(node, Flags::GENERATOR)
    }

    /// Whether `node` is a generator in the last argument of a call, as compilers emit for `async`.
    pub(super) fn is_transpiled_async_body(&self, node: NodeId) -> bool {
        self.is_generator(node)
            && matches!(self.kind(self.parent(node)), Kind::Call | Kind::New)
            && self.is_last_child(node)
            && !self.is_first_child(node)
    }
}
