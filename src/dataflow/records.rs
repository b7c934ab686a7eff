//! The objects that `Object.fromEntries` and `Object.groupBy` build. Each is a `Value::Object` whose
//! node is the call.

use super::{CallKind, Evaluator, Expr, Invocation, Key, Values};
use crate::syntax::{Kind, NodeId};

impl<'t> Evaluator<'t> {
    pub(super) fn is_record(&mut self, call: Expr) -> bool {
        self.tree.kind(call.node) == Kind::Call
            && matches!(
                self.get_object_function_name(call),
                "fromEntries" | "groupBy"
            )
    }

    pub(super) fn eval_record_keys(&mut self, call: Expr) -> Values {
        if self.get_object_function_name(call) == "groupBy" {
            let callbacks = self.eval_child(call, 2);
            return self.invoke_callees(&callbacks, Invocation::new(call, CallKind::Callback));
        }
        let entries = self.eval_record_input(call);
        self.read_property(&entries, Key::Index(0), call)
    }

    pub(super) fn eval_record_values(&mut self, call: Expr, key: Key<'t>) -> Values {
        let elements = self.eval_record_input(call);
        if self.get_object_function_name(call) == "groupBy" {
            return self
                .create_summary_list(Expr::without_context(NodeId::NONE), elements)
                .into();
        }
        self.flat_map_values(&elements, |evaluator, entry| {
            let names = evaluator.read_property(&[entry], Key::Index(0), call);
            let keys = evaluator.convert_to_keys(&names);
            match key == Key::Any || keys.contains(&key) || keys == [Key::Any] {
                true => evaluator.read_property(&[entry], Key::Index(1), call),
                false => Values::default(),
            }
        })
    }

    /// The elements of the first argument of `call`.
    pub(super) fn eval_record_input(&mut self, call: Expr) -> Values {
        let iterables = self.eval_child(call, 1).into_iter();
        let lists: Values = iterables
            .map(|iterable| self.convert_to_iterable(iterable))
            .collect();
        self.eval_elements(&lists)
    }
}
