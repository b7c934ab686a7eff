//! Creates tainted values, finds them inside other values, and propagates them by default.

use rustc_hash::FxHashSet;

use super::{
    CallKind, Evaluator, Expr, Invocation, SanitizationFlags, StepKind, Taint, TaintFlags, Text,
    Value, Values,
};
use crate::model::facts::TaintSource;
use crate::syntax::{Kind, NodeId};

#[derive(Clone, Copy, PartialEq)]
enum TaintSearch {
    /// In strings, objects and lists.
    Stored,
    /// Also in the results of functions.
    Obtainable,
    /// Like `Obtainable`, up to the first tainted value.
    First,
}

impl Evaluator<'_> {
    /// Creates a tainted value whose flow path starts at `source_node`.
    pub fn create_tainted_value(&mut self, source: TaintSource, source_node: NodeId) -> Value {
        Value::Tainted(self.flow_paths.start_path(source, source_node))
    }

    /// Appends `node` to the flow path of each tainted value in `values`.
    pub fn record_flow_step(&mut self, values: Values, node: NodeId) -> Values {
        self.extend_flow_paths(values, node, StepKind::Propagation)
    }

    pub fn extend_flow_paths(&mut self, values: Values, node: NodeId, kind: StepKind) -> Values {
        if !values.has_taint() {
            return values;
        }
        let extend_path = |value| match value {
            Value::Tainted(taint) => Value::Tainted(self.flow_paths.extend_path(taint, node, kind)),
            other => other,
        };
        values.into_iter().map(extend_path).collect()
    }

    /// The tainted values at any depth of `values`, with the escaping applied to them. The result
    /// includes `Value::Unknown` if a part of `values` is unknown.
    pub fn collect_taints(&mut self, values: &[Value]) -> Values {
        self.search_nested_values(values, TaintSearch::Stored)
    }

    /// Like [`Self::collect_taints`], but also searches what the functions in `values` return, and
    /// stops at the first tainted value.
    pub fn find_first_taint(&mut self, values: &[Value]) -> Values {
        match values
            .iter()
            .find(|value| matches!(value, Value::Tainted(_)))
        {
            Some(&taint) => taint.into(),
            None => self.search_nested_values(values, TaintSearch::First),
        }
    }

    fn search_nested_values(&mut self, values: &[Value], search: TaintSearch) -> Values {
        let (mut taints, mut visited) = (Values::default(), FxHashSet::default());
        let mut pending: Vec<_> = values
            .iter()
            .map(|&value| (value, SanitizationFlags::empty()))
            .collect();
        while let Some((value, sanitization)) = pending.pop() {
            if search == TaintSearch::First && matches!(value, Value::Tainted(_)) {
                return value.into();
            }
            let mut push_all = |values: &[Value], added: SanitizationFlags| {
                pending.extend(values.iter().map(|&value| (value, sanitization | added)));
            };
            match value {
                Value::Tainted(taint) => {
                    taints.insert(Value::Tainted(taint.with_sanitization(sanitization)))
                }
                Value::Unknown => taints.insert(Value::Unknown),
                Value::Function(function)
                    if search != TaintSearch::Stored
                        && self.flow_index.may_return_taint(function.node)
                        && visited.insert((value, sanitization)) =>
                {
                    let results = self.invoke_protocol_methods(value.into());
                    push_all(&results, SanitizationFlags::empty());
                }
                Value::Undefined
                | Value::Null
                | Value::Bool(_)
                | Value::Number(_)
                | Value::Scalar
                | Value::Literal(_)
                | Value::Regex(_)
                | Value::Function(_)
                | Value::BoundFunction(_)
                | Value::Class(_)
                | Value::Namespace(_) => {}
                _ if !visited.insert((value, sanitization)) => {}
                _ if !self.consume_step() => taints.insert(Value::Unknown),
                Value::Text(id) => match self.get_text(id) {
                    Text::Concatenation(parts) => parts
                        .iter()
                        .for_each(|part| push_all(&part.values, SanitizationFlags::empty())),
                    Text::Derived {
                        input,
                        sanitization,
                    } => push_all(&input.values, *sanitization),
                    Text::Mapped(_) => {}
                },
                Value::Object(_) | Value::Instance(_) | Value::List(_) => {
                    push_all(&self.eval_elements(&[value]), SanitizationFlags::empty());
                    push_all(&self.eval_conversions(value), SanitizationFlags::empty());
                }
                Value::External(id) => {
                    push_all(&self.eval_external_contents(id), SanitizationFlags::empty())
                }
            }
        }
        taints
    }

    /// The taint in `inputs` as an unresolved operation at `node` may return it.
    pub fn propagate_unverified(&mut self, inputs: &[Value], node: NodeId) -> Values {
        let to_any_type = |value| match value {
            Value::Tainted(taint) => Value::Tainted(taint.to_nested()),
            other => other,
        };
        let taints: Values = self
            .search_nested_values(inputs, TaintSearch::Obtainable)
            .into_iter()
            .map(to_any_type)
            .collect();
        if taints.as_single() == Some(Value::Unknown) {
            return self.eval_opaque_result(node);
        }
        self.extend_flow_paths(taints, node, StepKind::Unresolved)
    }

    /// Like [`Self::propagate_unverified`], without `Value::Unknown`, for an operation that may
    /// have no effect at all.
    pub fn propagate_possible_taint(&mut self, inputs: &[Value], node: NodeId) -> Values {
        self.propagate_unverified(inputs, node)
            .without(|value| value == Value::Unknown)
    }

    /// An unknown value, which is tainted if the forward pass reached `node`.
    pub(super) fn eval_opaque_result(&mut self, node: NodeId) -> Values {
        let mut values = Values::unknown();
        if self.flow_index.is_assumed_tainted(node) {
            let taint = self.create_tainted_value(TaintSource::ToolResult, node);
            values.extend(self.extend_flow_paths(taint.into(), node, StepKind::Unresolved));
        }
        values
    }

    /// The result of a call that cannot be evaluated: unknown, or derived from any of its inputs.
    pub(super) fn eval_unresolved_call(&mut self, site: Expr, receiver: Option<Value>) -> Values {
        let mut values = Values::unknown();
        if self.is_taint_mode() {
            let mut inputs = self.eval_call_inputs(site);
            inputs.extend(receiver);
            values.extend(self.propagate_unverified(&inputs, site.node));
        }
        values
    }

    /// The arguments of the call at `site`, and the results of those that are functions.
    pub fn eval_call_inputs(&mut self, site: Expr) -> Values {
        let mut inputs = self.eval_all_arguments(site);
        let callbacks = inputs
            .clone()
            .without(|value| !matches!(value, Value::Function(_)));
        inputs.extend(self.invoke_callees(&callbacks, Invocation::new(site, CallKind::Callback)));
        inputs
    }

    /// The union of the arguments of the call at `site`. A spread argument gives its iterable.
    pub fn eval_all_arguments(&mut self, site: Expr) -> Values {
        let tree = self.tree;
        let arguments = tree
            .arguments(site.node)
            .filter(|_| matches!(tree.kind(site.node), Kind::Call | Kind::New));
        let operands = arguments.map(|node| {
            if tree.kind(node) == Kind::Spread {
                tree.first_child(node)
            } else {
                node
            }
        });
        operands
            .flat_map(|node| self.eval(site.with_node(node)))
            .collect()
    }

    /// The taint in `values` after a decoding step, which undoes any escaping.
    pub fn remove_sanitization(&mut self, values: &[Value]) -> Values {
        let decode = |value| match value {
            Value::Tainted(taint) => Value::Tainted(Taint {
                sanitization: SanitizationFlags::empty(),
                flags: taint.flags & TaintFlags::UNVERIFIED,
                ..taint
            }),
            other => other,
        };
        self.collect_taints(values)
            .into_iter()
            .map(decode)
            .collect()
    }
}
