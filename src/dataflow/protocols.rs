//! Methods that the language calls implicitly, such as `[Symbol.iterator]` and `toString`.

use super::{CallKind, Evaluator, Invocation, Value, Values};
use crate::syntax::{Kind, NodeId};

impl Evaluator<'_> {
    /// The methods of `object` whose key is the well-known symbol `Symbol.<name>`.
    fn find_symbol_methods(&mut self, object: Value, name: &str) -> Values {
        let tree = self.tree;
        if tree.find_symbol(name).is_none() {
            return Values::default();
        }
        let has_key = |&entry: &NodeId| {
            let key = tree.child(entry, 1);
            tree.kind(key) == Kind::Member && tree.name(key) == name
        };
        self.eval_members(object, has_key)
    }

    /// The results of the methods through which `object` converts itself to a string or to JSON.
    pub fn eval_conversions(&mut self, object: Value) -> Values {
        let tree = self.tree;
        let mut methods = self.find_symbol_methods(object, "toPrimitive");
        let is_conversion =
            |&entry: &NodeId| matches!(tree.name(entry), "toString" | "valueOf" | "toJSON");
        methods.extend(self.eval_members(object, is_conversion));
        self.invoke_protocol_methods(methods)
    }

    /// The values of the properties of `object`'s literal or classes that `is_selected` accepts.
    pub(super) fn eval_members(
        &mut self,
        object: Value,
        is_selected: impl Fn(&NodeId) -> bool,
    ) -> Values {
        let tree = self.tree;
        let bodies = match object {
            Value::Object(literal) => vec![literal],
            Value::Instance(instance) => self.collect_class_hierarchy(instance),
            _ => Vec::new(),
        };
        let mut values = Values::default();
        for body in bodies {
            let properties = tree
                .children(body.node)
                .filter(|&entry| tree.kind(entry) == Kind::Property);
            for property in properties.filter(&is_selected) {
                values.extend(self.eval_child(body.with_node(property), 0));
            }
        }
        values
    }

    /// The results of calling the functions among `methods` without arguments.
    pub fn invoke_protocol_methods(&mut self, methods: Values) -> Values {
        self.flat_map_values(&methods, |evaluator, method| match method {
            Value::Function(function) => {
                let invocation = Invocation::new(function, CallKind::WithValue(Value::Undefined));
                evaluator.invoke_callees(&[method], invocation)
            }
            _ => Values::default(),
        })
    }

    /// The values that `object` yields through its own `[Symbol.iterator]` method.
    pub(super) fn eval_custom_iteration(&mut self, object: Value) -> Values {
        let methods = self.find_symbol_methods(object, "iterator");
        let iterators = self.invoke_protocol_methods(methods);
        self.flat_map_values(&iterators, |evaluator, iterator| match iterator {
            Value::Object(_) | Value::Instance(_) => {
                let methods = evaluator.read_named_property(&[iterator], "next");
                let results = evaluator.invoke_protocol_methods(methods);
                evaluator.read_named_property(&results, "value")
            }
            _ => evaluator.eval_elements(&[iterator]),
        })
    }
}
