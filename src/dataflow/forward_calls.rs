//! Forward flow of a value into a function, and back to its callers.

use std::rc::Rc;

use super::forward::ForwardSolver;
use super::{CallKind, Env, Expr, Intrinsic, Invocation, Key, Value, collections};
use crate::syntax::{Flags, Kind, NodeId};

impl ForwardSolver<'_, '_> {
    /// Propagates the value as the argument of `call` at `index`.
    pub(super) fn propagate_argument(&mut self, call: Expr, index: usize, argument: NodeId) {
        let tree = self.evaluator.tree;
        let name = self.evaluator.get_callee_name(call.node);
        let intrinsic = self.evaluator.get_intrinsic(call.node);
        let receiver = call.with_node(tree.receiver(call.node));
        if index == 0
            && (intrinsic == Some(Intrinsic::Identity)
                || name == "Proxy"
                || matches!(
                    self.evaluator.get_object_function_name(call),
                    "assign"
                        | "defineProperty"
                        | "defineProperties"
                        | "setPrototypeOf"
                        | "freeze"
                        | "seal"
                ))
        {
            return self.enqueue_expr(call);
        }
        if index == 0 && intrinsic == Some(Intrinsic::Ref) {
            return self.store_in_allocation(call, Key::Named("current"));
        }
        if receiver.node.exists()
            && collections::get_first_inserted_index(name)
                .is_some_and(|first_index| index >= first_index)
        {
            let containers = self
                .evaluator
                .eval(receiver)
                .without(|value| !matches!(value, Value::List(_)));
            if name.starts_with("getOrInsert") {
                self.enqueue_expr(call);
            }
            if !containers.is_empty() {
                return self.store_in_containers(&containers, Key::Any);
            }
        }
        let is_this_argument = index == 0 && matches!(name, "call" | "apply" | "bind");
        if is_this_argument
            || self.evaluator.is_modeled(name)
            || tree.name(receiver.node) == "console"
        {
            return;
        }
        if self.evaluator.defines_field(call) {
            let objects = if index == 2 {
                self.evaluator.eval_child(call, 1)
            } else {
                return;
            };
            return self
                .store_in_containers(&objects, Key::Named(tree.name(tree.child(call.node, 2))));
        }
        if self.evaluator.is_element_creation(call) {
            if index == 1 {
                self.propagate_to_renderers(call, 0);
            }
            return;
        }
        if !self.enters_calls {
            return;
        }
        for env in self.evaluator.enter_call_targets(call) {
            let invocation = self.evaluator.get_frame(env).invocation;
            let bound_argument_count = invocation.bind_call.map_or(0, |bind| {
                tree.arguments(bind.node).count().saturating_sub(1)
            });
            match (invocation.call_kind, index) {
                _ if tree.has_flags(argument, Flags::KEYWORDS) => {}
                (CallKind::Direct, _) => {
                    self.propagate_to_parameter(env, bound_argument_count + index)
                }
                (CallKind::Call, 1..) => {
                    self.propagate_to_parameter(env, bound_argument_count + index - 1)
                }
                _ => {}
            }
        }
    }

    /// Propagates the value to the parameter at `index` of the component that `element` renders.
    pub(super) fn propagate_to_renderers(&mut self, element: Expr, index: usize) {
        for renderer in self.evaluator.find_render_functions(element) {
            for env in self
                .evaluator
                .enter_callee(renderer, Invocation::new(element, CallKind::Component))
            {
                self.propagate_to_parameter(env, index);
            }
        }
    }

    /// Propagates the value to the parameter at `index` of the function that `env` enters.
    pub(super) fn propagate_to_parameter(&mut self, env: Env, index: usize) {
        let tree = self.evaluator.tree;
        let function = self.evaluator.get_scope_expr(env);
        for (position, parameter) in tree
            .children(tree.first_child(function.node))
            .enumerate()
            .take(index + 1)
        {
            if tree.kind(parameter) == Kind::Spread {
                self.store_in_allocation(
                    function.with_node(parameter),
                    Key::Index(index - position),
                );
            } else if position == index {
                self.enqueue_expr(function.with_node(parameter));
            }
        }
    }

    /// Propagates the value to the call sites of `function`.
    pub(super) fn propagate_return_value(&mut self, function: Expr) {
        let tree = self.evaluator.tree;
        let outer_function = self.evaluator.exit_scope(function);
        if tree.has_flags(tree.parent(function.node), Flags::GETTER) {
            return self.store_in_owner(outer_function.with_node(tree.parent(function.node)));
        }
        let invocations = match self.evaluator.find_context_invocation(function) {
            Some(invocation) => Rc::from([invocation]),
            None if tree.kind(function.node) == Kind::Function => {
                self.evaluator.find_invocations(outer_function)
            }
            None => return,
        };
        for invocation in invocations.iter() {
            match (
                invocation.call_kind,
                tree.name(tree.first_child(invocation.site.node)),
            ) {
                (CallKind::Direct | CallKind::Call | CallKind::Apply, _) => {
                    self.enqueue_expr(invocation.site)
                }
                (_, "getOrInsertComputed") => {
                    self.propagate_argument(invocation.site, 1, function.node)
                }
                (_, "then" | "reduce") => self.enqueue_expr(invocation.site),
                _ if self.evaluator.get_intrinsic(invocation.site.node)
                    == Some(Intrinsic::Memo) =>
                {
                    self.enqueue_expr(invocation.site)
                }
                (_, "map" | "flatMap") => self.store_in_allocation(invocation.site, Key::Any),
                _ => {}
            }
        }
    }
}
