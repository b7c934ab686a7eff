//! Finds where message handlers are registered on the window.

use super::browser::MESSAGE_EVENT;
use super::call_sites::CallSite;
use super::listener_targets::{ListenerTarget, classify_target};
use super::{ScriptAnalyzer, dom, step_budget};
use crate::dataflow::{Evaluator, Expr, Invocation, Values};
use crate::syntax::{Kind, NodeId};

pub(super) struct HandlerRegistration {
    pub site: Expr,
    pub handler_node: NodeId,
    pub handlers: Values,
    pub target: ListenerTarget,
}

impl ScriptAnalyzer<'_> {
    pub(super) fn find_handler_registrations(&mut self) -> Vec<HandlerRegistration> {
        let tree = self.tree;
        let mut registrations = Vec::new();
        for call in self.find_message_subscriptions() {
            let (target, steps_used) = self
                .evaluator
                .run_counting_steps(step_budget::DEEP, |evaluator| {
                    classify_target(evaluator, call.object)
                });
            if target != ListenerTarget::OwnWindow && steps_used == step_budget::DEEP {
                self.report_complex_handler(call.site().node);
            } else if target != ListenerTarget::Other
                && !dom::runs_in_worker(&mut self.evaluator, call.site().node, call.object.node)
            {
                let resolve_handlers = |evaluator: &mut Evaluator| {
                    let argument_values = evaluator.eval_argument(call.invocation, 1);
                    evaluator.flat_map_values(&argument_values, |evaluator, handler| {
                        if handler.is_callable() || handler.is_nullish() {
                            handler.into()
                        } else {
                            evaluator.read_named_property(&[handler], "handleEvent")
                        }
                    })
                };
                registrations.push(HandlerRegistration {
                    site: call.site(),
                    handler_node: self.get_argument_node(call, 1),
                    handlers: self
                        .evaluator
                        .run_with_budget(step_budget::DEEP, resolve_handlers)
                        .0,
                    target,
                });
            }
        }
        let global_writes = self
            .find_global_references("onmessage", true)
            .into_iter()
            .map(Expr::without_context);
        for target in global_writes.chain(self.find_member_assignments("onmessage")) {
            let object = target.with_node(tree.first_child(target.node));
            // Use a small budget for fields of `this`: libraries copy their transports between fields.
            let step_budget = if tree.kind(tree.first_child(object.node)) == Kind::This {
                step_budget::SHALLOW
            } else {
                step_budget::MEDIUM
            };
            let (object_kind, is_complete) = self
                .evaluator
                .run_with_budget(step_budget, |it| classify_target(it, object));
            if (object_kind == ListenerTarget::OwnWindow
                || object_kind == ListenerTarget::Unresolved && is_complete)
                && !dom::runs_in_worker(&mut self.evaluator, target.node, object.node)
            {
                registrations.push(HandlerRegistration {
                    site: target.with_node(tree.parent(target.node)),
                    handler_node: tree.last_child(tree.parent(target.node)),
                    handlers: self
                        .evaluator
                        .run_with_budget(step_budget::DEEP, |it| it.eval_binding(target))
                        .0,
                    target: object_kind,
                });
            }
        }
        registrations.retain(|it| !self.code.is_in_worker_script(it.site.node));
        registrations
    }

    /// Returns the `addEventListener` calls for `message`, each in the context that supplies that name.
    fn find_message_subscriptions(&mut self) -> Vec<CallSite> {
        let tree = self.tree;
        let mut calls = self.find_method_calls("addEventListener");
        calls.extend(self.find_unqualified_calls("addEventListener"));
        for call in self
            .find_method_calls("on")
            .into_iter()
            .filter(|call| tree.literal(tree.child(call.site().node, 1)) == Some(MESSAGE_EVENT))
        {
            // jQuery's `$(window).on(…)`.
            calls.extend(
                (tree.kind(call.object.node) == Kind::Call).then(|| CallSite {
                    object: call.object.with_node(tree.last_child(call.object.node)),
                    ..call
                }),
            );
        }
        let (literal_calls, computed_calls): (Vec<_>, Vec<_>) = calls
            .into_iter()
            .partition(|&call| tree.kind(self.get_argument_node(call, 0)) == Kind::Text);
        let mut subscriptions: Vec<_> = literal_calls
            .into_iter()
            .filter(|&call| tree.name(self.get_argument_node(call, 0)) == MESSAGE_EVENT)
            .collect();
        // Frameworks have many subscriptions with computed event names, so trace the literal
        // `"message"` forward instead of evaluating each name.
        let event_literals = tree
            .key_nodes_named(MESSAGE_EVENT)
            .filter(|&node| tree.kind(node) == Kind::Text && !computed_calls.is_empty());
        let aliases: Vec<_> = event_literals
            .flat_map(|event_literal| {
                self.evaluator
                    .run_with_budget(step_budget::MEDIUM, |evaluator| {
                        evaluator.trace_forward_flow(Expr::without_context(event_literal))
                    })
                    .0
                    .to_vec()
            })
            .collect();
        for call in computed_calls {
            let event = self.get_argument_node(call, 0);
            let initial_count = subscriptions.len();
            for alias in aliases.iter().filter(|alias| alias.node == event) {
                let site = alias.with_node(call.site().node);
                subscriptions.push(CallSite {
                    object: self.evaluator.restrict_context(call.object.node, alias.env),
                    invocation: Invocation {
                        site,
                        ..call.invocation
                    },
                });
            }
            let evaluates_to_message = |evaluator: &mut Evaluator| {
                let events = evaluator.eval_argument(call.invocation, 0);
                evaluator
                    .render_strings(&events)
                    .iter()
                    .any(|event| event == MESSAGE_EVENT)
            };
            let is_concatenated = matches!(
                tree.kind(
                    self.evaluator
                        .resolve_alias(call.site().with_node(event))
                        .node
                ),
                Kind::Binary | Kind::Template
            );
            if subscriptions.len() == initial_count
                && is_concatenated
                && self
                    .evaluator
                    .run_with_budget(step_budget::SHALLOW / 4, evaluates_to_message)
                    .0
            {
                subscriptions.push(call);
            }
        }
        subscriptions
            .into_iter()
            .flat_map(|call| self.expand_call_contexts(call, &[1], step_budget::MEDIUM))
            .collect()
    }
}
