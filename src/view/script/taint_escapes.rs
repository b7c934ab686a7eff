//! The fallback for tool data that is stored in an unresolved object or passed to an unresolved
//! callee. That object or callee may be any value that escaped, which means that it was passed to
//! code that is not analyzed. So each escaped value gets the data, as unverified.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{
    CallKind, CallTarget, Evaluator, Expr, Invocation, Term, TermId, Value, Values,
};
use crate::libraries::find_intrinsic;
use crate::syntax::{Kind, NodeId};

/// Maximum number of operations in a bundle, outside modeled libraries, that are searched. A larger
/// bundle has libraries without a model, in which nearly every value escapes.
const MAX_BUNDLED_OPERATIONS: usize = 1000;
/// Maximum depth at which a value is searched for in an escaped one.
const MAX_ESCAPE_DEPTH: usize = 5;

/// The code that a value escapes to, and may come back from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum EscapeChannel {
    /// The root term of an imported package that has no model.
    Package(TermId),
    /// Built-ins that are not modeled exactly, exceptions and events.
    Platform,
    Any,
}

#[derive(Default)]
pub struct EscapedValues(Vec<(EscapeChannel, Value)>);

impl EscapedValues {
    fn iter_values(&self, channel: EscapeChannel) -> impl Iterator<Item = Value> {
        let is_connected =
            move |other| other == channel || [other, channel].contains(&EscapeChannel::Any);
        self.0
            .iter()
            .filter(move |entry| is_connected(entry.0))
            .map(|entry| entry.1)
    }
}

impl ScriptAnalyzer<'_> {
    /// The channel through which `value` may be one of the app's own objects or functions.
    pub(super) fn find_escape_channel(&self, value: Value) -> Option<EscapeChannel> {
        let Value::External(id) = value else {
            return value.is_unresolved().then_some(EscapeChannel::Any);
        };
        let evaluator = &self.evaluator;
        let is_output = |id| {
            matches!(
                evaluator.get_term(id),
                Term::Call(..) | Term::New(..) | Term::Event(..)
            )
        };
        let is_event_target = |id| {
            matches!(
                evaluator.get_term(id),
                Term::Member(_, "target" | "currentTarget")
            )
        };
        let may_be_escaped = evaluator.iter_term_chain(id).any(is_output)
            && !evaluator.iter_term_chain(id).any(is_event_target);
        self.find_term_channel(id).filter(|_| may_be_escaped)
    }

    pub(super) fn find_callee_channel(&self, target: CallTarget) -> Option<EscapeChannel> {
        match target {
            CallTarget::Unresolved => Some(EscapeChannel::Any),
            CallTarget::External(call) => {
                self.find_escape_channel(Value::External(self.evaluator.get_term(call).base()?))
            }
            CallTarget::Builtin(receiver) => receiver
                .filter(|receiver| receiver.is_unresolved())
                .map(|_| EscapeChannel::Any),
            CallTarget::Function(..) => None,
        }
    }

    /// Returns `None` if a model describes what the external value `id` does with its input.
    fn find_term_channel(&self, id: TermId) -> Option<EscapeChannel> {
        let (libraries, evaluator) = (&self.browser.libraries, &self.evaluator);
        if matches!(evaluator.get_root_term(id), Term::Global(name) if find_intrinsic(name).is_some())
        {
            return None;
        }
        if self.browser.is_platform_term(evaluator, id) {
            return (!libraries.is_safe_value(evaluator, id)).then_some(EscapeChannel::Platform);
        }
        let root = evaluator.iter_term_chain(id).last()?;
        libraries
            .find_model(evaluator, id)
            .is_none()
            .then_some(EscapeChannel::Package(root))
    }

    /// `store` is a written member, or a call that inserts or defines its arguments.
    pub(super) fn record_unresolved_store(&mut self, store: NodeId, channel: EscapeChannel) {
        let is_insertion = self.evaluator.is_insertion(store);
        for object in self.get_escaped_values().iter_values(channel) {
            let is_target = if is_insertion {
                matches!(object, Value::List(_))
            } else {
                !object.is_callable()
            };
            if let Some(allocation) = self.evaluator.get_allocation(object).filter(|_| is_target) {
                self.evaluator
                    .flow_index
                    .add_possible_store(allocation, store);
                // The reads of a named key are marked on every object.
                if self.tree.kind(store) != Kind::Member {
                    self.reach.mark_node(allocation.node);
                }
            }
        }
    }

    pub(super) fn record_unresolved_call(&mut self, site: Expr, channel: EscapeChannel) {
        let tree = self.tree;
        let callee = tree.first_child(site.node);
        if !self.may_call_analyzed_code(site.node) && !self.evaluator.is_insertion(site.node) {
            return;
        }
        if self.evaluator.is_insertion(site.node) {
            self.record_unresolved_store(site.node, channel);
        }
        self.mark_callback_owner(callee);
        let mut callees: Values = self.get_escaped_values().iter_values(channel).collect();
        if tree.kind(callee) == Kind::Member && !matches!(tree.name(callee), "call" | "apply") {
            let read_methods = |evaluator: &mut Evaluator<'_>| {
                evaluator.read_named_property(&callees, evaluator.tree.name(callee))
            };
            callees = self
                .evaluator
                .run_with_budget(step_budget::INITIAL_TAINT, read_methods)
                .0;
        }
        let invocation = Invocation::new(site, CallKind::Unresolved);
        for callee in callees.without(|callee| !callee.is_callable()) {
            let (envs, _) = self
                .evaluator
                .run_with_budget(step_budget::SHALLOW, |evaluator| {
                    evaluator.enter_callee(callee, invocation)
                });
            for env in envs {
                self.record_invocation(self.evaluator.get_scope_expr(env).node, invocation);
            }
        }
    }

    /// A `then` method that passes data to its parameter `callee` makes its object resolve to it.
    fn mark_callback_owner(&mut self, callee: NodeId) {
        let tree = self.tree;
        if let Some(write) = self
            .evaluator
            .find_single_write(Expr::without_context(callee))
        {
            let function = tree.enclosing_function(write.node);
            if tree.name(tree.parent(function)) == "then" {
                self.reach.mark_node(function);
            }
        }
    }

    fn get_escaped_values(&mut self) -> Rc<EscapedValues> {
        let escaped = self
            .transfers
            .escaped_values
            .take()
            .unwrap_or_else(|| Rc::new(self.collect_escaped_values()));
        self.transfers.escaped_values.insert(escaped).clone()
    }

    fn collect_escaped_values(&mut self) -> EscapedValues {
        let (mut escaped, mut visited) = (EscapedValues::default(), FxHashSet::default());
        for operation in self.list_passing_operations() {
            let operation = Expr::without_context(operation);
            let Some(channel) = self.find_operation_channel(operation) else {
                continue;
            };
            self.evaluator
                .run_with_budget(step_budget::MEDIUM, |evaluator| {
                    let mut values = match evaluator.tree.kind(operation.node) {
                        Kind::Call | Kind::New => evaluator.eval_all_arguments(operation),
                        _ => evaluator
                            .eval(operation.with_node(evaluator.tree.last_child(operation.node))),
                    };
                    for _ in 0..MAX_ESCAPE_DEPTH {
                        let is_new = |&value: &Value| {
                            (value.is_callable()
                                || matches!(
                                    value,
                                    Value::Object(_) | Value::List(_) | Value::Instance(_)
                                ))
                                && visited.insert((channel, value))
                        };
                        let (functions, objects): (Vec<_>, Vec<_>) = values
                            .into_iter()
                            .filter(is_new)
                            .partition(|value| value.is_callable());
                        escaped.0.extend(
                            functions
                                .iter()
                                .chain(&objects)
                                .map(|&value| (channel, value)),
                        );
                        values = evaluator.eval_elements(&objects);
                        values.extend(
                            evaluator.invoke_protocol_methods(functions.into_iter().collect()),
                        );
                    }
                });
        }
        escaped
    }

    /// The calls, stores and `throw` statements that may pass on an object or a function.
    fn list_passing_operations(&self) -> Vec<NodeId> {
        let tree = self.tree;
        let may_be_reference = |node| {
            !matches!(
                tree.kind(node),
                Kind::Text
                    | Kind::Template
                    | Kind::Number
                    | Kind::Regex
                    | Kind::Unary
                    | Kind::Null
                    | Kind::Undefined
                    | Kind::True
                    | Kind::False
            )
        };
        let is_passing = |&node: &NodeId| {
            let passes_reference = match tree.kind(node) {
                Kind::Call | Kind::New => tree.arguments(node).any(may_be_reference),
                Kind::Assign => {
                    tree.receiver(node).exists() && may_be_reference(tree.last_child(node))
                }
                kind => kind == Kind::Throw,
            };
            passes_reference && self.browser.libraries.find_model_at(node).is_none()
        };
        let mut operations = Vec::new();
        for script in tree.scripts() {
            let mut candidates = self.iter_unmodeled_nodes(script.root).filter(is_passing);
            let first: Vec<_> = candidates.by_ref().take(MAX_BUNDLED_OPERATIONS).collect();
            if first.len() < MAX_BUNDLED_OPERATIONS || !self.is_bundled(first[first.len() / 2]) {
                operations.extend(first.into_iter().chain(candidates));
            }
        }
        operations
    }

    /// The descendants of `root`, except for those in the functions of modeled libraries.
    fn iter_unmodeled_nodes(&self, root: NodeId) -> impl Iterator<Item = NodeId> {
        let tree = self.tree;
        let mut scopes = vec![tree.local_descendants(root)];
        std::iter::from_fn(move || {
            loop {
                let Some(node) = scopes.last_mut()?.next() else {
                    scopes.pop();
                    continue;
                };
                if tree.kind(node) == Kind::Function
                    && self.browser.libraries.find_model_at(node).is_none()
                {
                    scopes.push(tree.local_descendants(node));
                }
                return Some(node);
            }
        })
    }

    /// The channel that the operands of `operation` escape to.
    fn find_operation_channel(&mut self, operation: Expr) -> Option<EscapeChannel> {
        let tree = self.tree;
        match tree.kind(operation.node) {
            Kind::Throw => return Some(EscapeChannel::Platform),
            Kind::Assign => {
                let objects = self.evaluate_values(
                    operation.with_node(tree.receiver(operation.node)),
                    step_budget::SHALLOW * 4,
                );
                let is_handler = tree
                    .name(tree.first_child(operation.node))
                    .starts_with("on");
                return objects
                    .iter()
                    .filter(|_| !is_handler)
                    .find_map(|&object| self.find_escape_channel(object));
            }
            _ => {}
        }
        let name = self.evaluator.get_callee_name(operation.node);
        if self.evaluator.is_modeled(name) {
            return None;
        }
        let (targets, _) = self
            .evaluator
            .run_with_budget(step_budget::SHALLOW * 4, |evaluator| {
                evaluator.resolve_call_targets(operation)
            });
        targets.into_iter().find_map(|target| match target {
            CallTarget::External(call) => self
                .find_term_channel(call)
                .filter(|_| name == "Proxy" || !self.is_exact_builtin(call, operation)),
            CallTarget::Builtin(Some(Value::Instance(_))) => Some(EscapeChannel::Platform),
            CallTarget::Builtin(Some(list @ Value::List(_))) => self
                .evaluator
                .find_generator(list)
                .map(|_| EscapeChannel::Platform),
            // An accessor passes on the values that are assigned to the object.
            CallTarget::Builtin(None) => name
                .starts_with("defineProp")
                .then_some(EscapeChannel::Platform),
            _ => self.find_callee_channel(target),
        })
    }

    fn is_exact_builtin(&mut self, call: TermId, site: Expr) -> bool {
        let eval_result = |evaluator: &mut Evaluator| {
            let callee = evaluator.get_term(call).base()?;
            let is_conversion = matches!(
                evaluator.get_qualified_name(callee),
                ("JSON", _) | ("", "String") | ("Object", "keys" | "values" | "entries")
            );
            let is_exact = |result: Values| is_conversion || !result.contains(&Value::Unknown);
            evaluator
                .eval_builtin_function(callee, Invocation::new(site, CallKind::Direct))
                .map(is_exact)
        };
        self.evaluator
            .run_with_budget(step_budget::SHALLOW * 4, eval_result)
            .0
            == Some(true)
    }
}
