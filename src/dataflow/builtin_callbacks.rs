//! The arguments that JavaScript's built-ins pass to their callbacks.

use super::{
    CallKind, Evaluator, Expr, Intrinsic, Invocation, SanitizationFlags, Value, Values, collections,
};
use crate::syntax::Kind;

impl Evaluator<'_> {
    /// The argument at `index` that the built-in called at `site` passes to its callback.
    pub(super) fn eval_callback_argument(&mut self, site: Expr, index: usize) -> Values {
        let tree = self.tree;
        let receiver = site.with_node(tree.receiver(site.node));
        if tree.kind(site.node) != Kind::Call {
            return self.eval_unmodeled_callback_argument(site, index);
        }
        let is_reducer = self.get_intrinsic(site.node) == Some(Intrinsic::Reducer);
        match (self.get_callee_name(site.node), index) {
            (_, 0) if is_reducer => self.eval_binding(
                site.with_node(tree.first_child(tree.first_child(tree.parent(site.node)))),
            ),
            (_, 1) if is_reducer => self.collect_state_updates(site),
            ("catch", 0) => self.eval_exception(receiver, site.node),
            ("getOrInsertComputed", 0) => self.eval_child(site, 1),
            ("setTimeout" | "setInterval", _) => self.eval_child(site, 3 + index),
            ("then", 0) => {
                let promises = self.eval(receiver);
                let mut values = self.resolve_thenables(promises);
                // Both callbacks share one call site.
                if tree.child(site.node, 2).exists() {
                    values.extend(self.eval_exception(receiver, site.node));
                }
                values
            }
            ("reduce" | "reduceRight", 0) if !tree.child(site.node, 2).exists() => {
                let lists = self.eval(receiver);
                self.eval_elements(&lists)
            }
            ("reduce" | "reduceRight", 0) => {
                let mut values = self.eval_child(site, 2);
                values.extend(self.eval_accumulated_values(site));
                values
            }
            ("replace" | "replaceAll", _) => {
                let subject = self.eval_part(receiver);
                self.derive_string(subject, SanitizationFlags::empty())
            }
            ("groupBy", 0) => self.eval_record_input(site),
            ("from", 0) => {
                let lists = self.eval_child(site, 1);
                self.eval_elements(&lists)
            }
            (name, _)
                if collections::is_iteration_method(name) && index == 0
                    || matches!((name, index), ("reduce" | "reduceRight" | "sort", 1)) =>
            {
                let lists = self.eval(receiver);
                self.eval_elements(&lists)
            }
            ("forEach", 1) if self.is_taint_mode() => {
                let collections = self.eval(receiver);
                self.flat_map_values(&collections, |evaluator, collection| {
                    evaluator
                        .eval_map_keys(collection)
                        .unwrap_or(Value::Scalar.into())
                })
            }
            (name, 1)
                if self.is_taint_mode()
                    && (name == "from" || collections::is_iteration_method(name)) =>
            {
                Value::Scalar.into()
            }
            ("reduce" | "reduceRight", 2) if self.is_taint_mode() => Value::Scalar.into(),
            (name, 2) if collections::is_iteration_method(name) => self.eval(receiver),
            _ => self.eval_unmodeled_callback_argument(site, index),
        }
    }

    /// What the callback of the `reduce` call at `site` passes to its next invocation. Text is left
    /// out, since each iteration only appends what the last one does.
    fn eval_accumulated_values(&mut self, site: Expr) -> Values {
        let callbacks = self.eval_child(site, 1).without(|_| !self.is_taint_mode());
        let results = self.invoke_callees(&callbacks, Invocation::new(site, CallKind::Callback));
        results.without(|value| !matches!(value, Value::Tainted(_) | Value::Object(_)))
    }
}
