//! Collects the window's message handlers and the strength of their sender checks.

use super::browser::{CURRENT_MESSAGE_EVENT, MESSAGE_EVENT};
use super::listener_targets::ListenerTarget;
use super::message::{self, EventPart};
use super::sender_checks::{SenderCheckDomain, check_flags};
use super::subscriptions::HandlerRegistration;
use super::weakest_check::{CheckStrength, WeakestCheckSearch};
use super::{ScriptAnalyzer, awaited_events, sdk, step_budget};
use crate::dataflow::{CallKind, ConditionDomain, Evaluator, Expr, Invocation, Term, Value};
use crate::model::facts::{MessageListener, SenderCheck};
use crate::source::AnalysisError;
use crate::syntax::{Kind, NodeId};

const MAX_DEDUPLICATED_LISTENERS: usize = 64;

impl ScriptAnalyzer<'_> {
    /// Returns the registration nodes of the handlers that verify the sender.
    pub fn collect_listeners(&mut self) -> Vec<NodeId> {
        let mut verified_registrations = Vec::new();
        for registration in self.find_handler_registrations() {
            let (node, listener_count) = (registration.site.node, self.facts.listeners.len());
            let is_verified = self.analyze_registration(&registration);
            if registration.target == ListenerTarget::Unresolved {
                self.report_unresolved_target(node, listener_count);
            } else if is_verified {
                verified_registrations.push(node);
            }
        }
        for script in self.tree.scripts() {
            let is_window_handler = |(event, element_index): &(String, usize)| {
                event == MESSAGE_EVENT
                    && matches!(
                        &*self.page.elements[*element_index].tag,
                        "body" | "frameset"
                    )
            };
            if self
                .code
                .handlers
                .get(&script.root)
                .is_some_and(is_window_handler)
            {
                self.analyze_listener(
                    Expr::without_context(script.root),
                    Expr::without_context(script.root),
                );
            }
        }
        self.collect_transports_without_source();
        verified_registrations
    }

    /// Records the handlers of `registration`. Returns whether all of them verify the sender.
    fn analyze_registration(&mut self, registration: &HandlerRegistration) -> bool {
        let site = registration.site;
        let promise =
            awaited_events::find_resolved_promise(&mut self.evaluator, registration.handler_node);
        let consumers = promise.map(|it| awaited_events::find_consumers(&mut self.evaluator, it));
        let (handlers, awaiting_scopes) = match consumers {
            Some(consumers) => (consumers.callbacks, consumers.awaiting_scopes),
            None => (registration.handlers.clone(), Vec::new()),
        };
        let is_resolved = !awaiting_scopes.is_empty()
            || handlers
                .iter()
                .any(|it| it.is_callable() || it.is_nullish());
        if !is_resolved && registration.target == ListenerTarget::OwnWindow {
            match promise {
                Some(_) => self.report_complex_handler(site.node),
                None => self
                    .facts
                    .unanalyzed_scripts
                    .push(self.tree.locate(site.node)),
            }
        }
        let event = self
            .evaluator
            .intern_external(Term::Event(site.node, CURRENT_MESSAGE_EVENT));
        let invocation = Invocation::new(site, CallKind::WithValue(event));
        let (entries, _) = self
            .evaluator
            .run_with_budget(step_budget::DEEP, |evaluator| {
                handlers
                    .iter()
                    .flat_map(|&handler| evaluator.enter_callee(handler, invocation))
                    .collect::<Vec<_>>()
            });
        let functions: Vec<_> = entries
            .into_iter()
            .map(|env| self.evaluator.get_scope_expr(env))
            .chain(awaiting_scopes.into_iter().map(Expr::without_context))
            .collect();
        let mut is_verified = true;
        for function in functions {
            is_verified &= self.analyze_listener(site, function);
        }
        is_verified
    }

    /// Removes the listeners from `first_index` on, whose target may not be a window. One that
    /// would be a finding on a window makes the analysis incomplete.
    fn report_unresolved_target(&mut self, registration: NodeId, first_index: usize) {
        let listeners = self.facts.listeners.split_off(first_index);
        let location = self.tree.locate(registration);
        let is_unverified = |it: &MessageListener| {
            matches!(
                it.sender_check,
                SenderCheck::None { .. } | SenderCheck::Weak { .. }
            )
        };
        if !listeners.iter().any(is_unverified) {
            return;
        }
        // The author of a view cannot change a bundled library's listener.
        if location.is_minified {
            return self.facts.unanalyzed_scripts.push(location);
        }
        self.facts.errors.push(AnalysisError::new(
            location,
            "this `message` handler does not check the sender, and its target cannot be resolved",
            "If the target is the window, write `window` here and check the sender. Otherwise name it for its type, such as `worker`, `port` or `socket`.",
        ));
    }

    /// Records `handler` if it uses the message data. Returns whether it verifies the sender.
    fn analyze_listener(&mut self, registration: Expr, handler: Expr) -> bool {
        let tree = self.tree;
        let mut search = WeakestCheckSearch::default();
        let (_, is_complete) =
            self.evaluator
                .run_with_budget(step_budget::DEEP * 10, |evaluator| {
                    search.visit_function(evaluator, handler, SenderCheckDomain::UNCONSTRAINED, 0);
                    // Logging before the check is harmless. It counts as a use only if the handler has no
                    // other use, since it then marks where the data will be used.
                    search.include_logging = true;
                    if search.weakest_use.is_none() {
                        search.visit_function(
                            evaluator,
                            handler,
                            SenderCheckDomain::UNCONSTRAINED,
                            0,
                        );
                    }
                });
        let location = tree.locate(self.find_subscription_call(registration, handler.node));
        let Some((strength, use_node)) = search.weakest_use else {
            if !is_complete {
                self.report_complex_handler(registration.node);
            }
            return self.find_ineffective_check(handler).is_some();
        };
        let sender_check = match (strength, search.domain.weak_check) {
            (CheckStrength::Weak, Some((check, bypass_origin))) => SenderCheck::Weak {
                check: tree.locate(check),
                bypass_origin,
            },
            (CheckStrength::None | CheckStrength::Weak, _) => SenderCheck::None {
                ineffective_check: self
                    .find_ineffective_check(handler)
                    .map(|check| tree.locate(check)),
            },
            (CheckStrength::Source, _) => SenderCheck::SourceOnly,
            (CheckStrength::Origin, _) => SenderCheck::Origin {
                also_checks_source: search.common_flags & check_flags::SOURCE != 0,
                literals: if search.common_flags & check_flags::LITERAL_ORIGIN != 0 {
                    search.domain.literal_origins
                } else {
                    Vec::new()
                },
            },
        };
        let is_sdk = sdk::is_in_transport(tree, registration.node, "start")
            && tree.this_scope(handler.node) != tree.this_scope(registration.node);
        // The handlers of one registration are consecutive, and the engine removes other duplicates.
        let recent_listeners = self.facts.listeners.iter().rev();
        if !(recent_listeners.take(MAX_DEDUPLICATED_LISTENERS))
            .any(|existing| existing.location == location && existing.sender_check == sender_check)
        {
            // Code cannot be inserted into an awaiting function, or into one generated from a template.
            let is_handler = self.evaluator.find_context_invocation(handler).is_some();
            let entry = (!is_sdk && is_handler)
                .then(|| {
                    self.find_handler_entry(registration.node, self.evaluator.exit_scope(handler))
                })
                .flatten()
                .filter(|entry| !entry.body.bytes.is_empty());
            self.facts.listeners.push(MessageListener {
                location,
                sender_check,
                use_location: tree.locate(use_node),
                is_sdk,
                entry,
            });
        }
        strength >= CheckStrength::Source
    }

    pub(super) fn report_complex_handler(&mut self, registration: NodeId) {
        let help = "Register it on `window` directly, and check the sender in its first statement.";
        self.facts.errors.push(AnalysisError::new(
            self.tree.locate(registration),
            "message handler is too complex to analyze",
            help,
        ));
    }

    /// Returns `registration`, or the wrapper call that specifies the event name or `handler`.
    fn find_subscription_call(&self, registration: Expr, handler: NodeId) -> NodeId {
        let tree = self.tree;
        let specifies_event_or_handler = |call: NodeId| {
            tree.arguments(call)
                .any(|argument| tree.literal(argument) == Some(MESSAGE_EVENT))
                || tree.contains(call, handler)
        };
        let calls = [registration]
            .into_iter()
            .chain(self.evaluator.collect_call_chain(registration.env));
        calls
            .map(|call| call.node)
            .find(|&call| specifies_event_or_handler(call))
            .unwrap_or(registration.node)
    }

    fn find_ineffective_check(&mut self, handler: Expr) -> Option<NodeId> {
        let tree = self.tree;
        let mut operands = tree.local_descendants(handler.node).filter(|&node| {
            tree.kind(tree.parent(node)) == Kind::Binary
                && matches!(tree.kind(node), Kind::Name | Kind::Member)
        });
        let mut is_sender = |node| {
            self.evaluator
                .run_with_budget(step_budget::SHALLOW, |evaluator| {
                    message::classify_event_expression(evaluator, handler.with_node(node))
                })
                .0
                .is_some_and(|part| part != EventPart::Event)
        };
        operands
            .find(|&node| is_sender(node))
            .map(|node| tree.parent(node))
    }

    /// Records imported SDK transports that are constructed without a source window argument.
    fn collect_transports_without_source(&mut self) {
        let tree = self.tree;
        let Some(symbol) = tree.find_symbol("PostMessageTransport") else {
            return;
        };
        for reference in tree
            .key_nodes(symbol)
            .filter(|&node| matches!(tree.kind(node), Kind::Property | Kind::Member))
        {
            let source = Expr::without_context(if tree.kind(reference) == Kind::Property {
                tree.first_child(reference)
            } else {
                reference
            });
            let find_calls_without_source = |evaluator: &mut Evaluator| {
                let classes = if tree.is_written(source.node) {
                    evaluator.eval_binding(source)
                } else {
                    evaluator.eval(source)
                };
                let is_imported = classes
                    .iter()
                    .all(|class| matches!(class, Value::External(_)));
                let calls = evaluator
                    .find_calls_of_expr(source)
                    .into_iter()
                    .filter(|call| is_imported && call.call_kind == CallKind::Direct);
                calls
                    .filter(|&call| {
                        evaluator
                            .eval_argument(call, 1)
                            .iter()
                            .any(|source| source.is_nullish())
                    })
                    .collect::<Vec<_>>()
            };
            for call in self
                .evaluator
                .run_with_budget(step_budget::MEDIUM, find_calls_without_source)
                .0
            {
                let location = tree.locate(call.site.node);
                self.facts.listeners.push(MessageListener {
                    use_location: location.clone(),
                    location,
                    sender_check: SenderCheck::None {
                        ineffective_check: None,
                    },
                    is_sdk: true,
                    entry: None,
                });
            }
        }
    }
}
