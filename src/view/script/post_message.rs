//! Collects `postMessage` calls on windows and their target origins.

use super::call_sites::CallSite;
use super::message::find_stored_origin_registration;
use super::{ScriptAnalyzer, dom, sdk, step_budget};
use crate::dataflow::{Evaluator, Term, Value, Values};
use crate::model::facts::{MessageReceiver, PostMessageCall, TargetOrigin, Trigger};
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId, Op};

impl ScriptAnalyzer<'_> {
    /// Returns the non-SDK calls whose receiver may be the host.
    pub fn collect_posts(&mut self, verified_registrations: &[NodeId]) -> Vec<CallSite> {
        let tree = self.tree;
        self.facts.handles_view_requests |= ["ui/initialize", "tools/call"]
            .iter()
            .flat_map(|method| tree.key_nodes_named(method))
            .map(|literal| tree.parent(literal))
            .any(|test| {
                matches!(tree.op(test), Op::Equal | Op::NotEqual) || tree.kind(test) == Kind::Case
            });
        let mut calls = self.find_method_calls("postMessage");
        calls.extend(self.find_unqualified_calls("postMessage"));
        // Without a second argument, a window only posts to its own origin.
        calls.retain(|&call| {
            self.evaluator
                .run_with_budget(step_budget::SHALLOW, |evaluator| {
                    evaluator.eval_argument(call.invocation, 1)
                })
                .0
                .as_single()
                != Some(Value::Undefined)
        });
        let mut classified_posts: Vec<(CallSite, PostMessageCall, bool)> = Vec::new();
        for call in calls {
            let contextual_calls = self.expand_call_contexts(call, &[1], step_budget::MEDIUM);
            let classifications: Vec<_> = contextual_calls
                .into_iter()
                .filter_map(|call| {
                    self.evaluator
                        .run_with_budget(step_budget::DEEP, |evaluator| {
                            classify_post(evaluator, call, verified_registrations)
                        })
                        .0
                })
                .collect();
            let is_pinned = classifications.iter().any(|post| post.2);
            let most_severe = classifications
                .into_iter()
                .max_by_key(|(receiver, target, _)| {
                    (
                        *target == TargetOrigin::Wildcard,
                        *target == TargetOrigin::WildcardUntilKnown,
                        *receiver,
                    )
                });
            if let Some((receiver, target, _)) = most_severe {
                let site = call.site().node;
                let is_sdk =
                    receiver == MessageReceiver::Parent && sdk::is_transport_post(tree, site);
                classified_posts.push((
                    call,
                    PostMessageCall {
                        location: tree.locate(site),
                        receiver,
                        target_origin: target,
                        is_sdk,
                        possibly_unreachable: false,
                    },
                    is_pinned,
                ));
            }
        }
        let pinned_sites: Vec<_> = classified_posts
            .iter()
            .filter(|post| post.2)
            .map(|post| post.0.site().node)
            .collect();
        let has_several_posts = classified_posts.len() > 1;
        let mut host_posts = Vec::new();
        for (call, mut post, _) in classified_posts {
            if post.target_origin == TargetOrigin::Wildcard
                && post.receiver == MessageReceiver::Parent
                && !pinned_sites.is_empty()
                && self.precedes_pinning(call, &pinned_sites)
            {
                post.target_origin = TargetOrigin::WildcardUntilKnown;
            }
            post.possibly_unreachable = has_several_posts
                && !post.is_sdk
                && post.target_origin == TargetOrigin::Wildcard
                && self.find_trigger(call.site()) == Trigger::Unknown;
            if !sdk::is_relay_post(tree, call.site().node)
                && matches!(
                    post.receiver,
                    MessageReceiver::Parent | MessageReceiver::Unknown | MessageReceiver::Top
                )
            {
                host_posts.push(call);
            }
            self.facts.post_message_calls.push(post);
        }
        host_posts
    }

    /// Returns whether the `"*"` in `call` is the fallback branch of a post to the stored origin, or
    /// is only used to start the handshake.
    fn precedes_pinning(&mut self, call: CallSite, pinned_sites: &[NodeId]) -> bool {
        let (tree, site) = (self.tree, call.site().node);
        let branch = tree
            .ancestors(site)
            .take_while(|&ancestor| tree.kind(ancestor) != Kind::Function)
            .find(|&ancestor| matches!(tree.kind(ancestor), Kind::If | Kind::Conditional));
        // A pinned post must be the alternative: in the same statement, or after its `return`.
        if branch.is_some_and(|branch| {
            let has_return = tree.subtree(branch).any(|it| tree.kind(it) == Kind::Return);
            pinned_sites.iter().any(|&other| {
                other != site
                    && tree.enclosing_function(other) == tree.enclosing_function(branch)
                    && (tree.contains(branch, other) || has_return && other > branch)
            })
        }) {
            return true;
        }
        self.expand_call_contexts(call, &[0, 1], step_budget::MEDIUM)
            .into_iter()
            .all(|call| {
                let is_handshake_or_pinned = |evaluator: &mut Evaluator| {
                    let (message, targets) = (
                        evaluator.eval_argument(call.invocation, 0),
                        evaluate_target_origins(evaluator, call),
                    );
                    let methods = evaluator.read_named_property(&message, "method");
                    evaluator.render_strings(&methods) == ["ui/initialize"]
                        || targets.iter().any(|&target| {
                            find_stored_origin_registration(evaluator, target).is_some()
                        })
                };
                self.evaluator
                    .run_with_budget(step_budget::MEDIUM, is_handshake_or_pinned)
                    .0
            })
    }
}

fn evaluate_target_origins(evaluator: &mut Evaluator, call: CallSite) -> Values {
    let argument_values = evaluator.eval_argument(call.invocation, 1);
    evaluator.flat_map_values(&argument_values, |it, value| {
        if matches!(value, Value::Object(_)) {
            it.read_named_property(&[value], "targetOrigin")
        } else {
            value.into()
        }
    })
}

/// Returns the receiver, the target, and whether the target may be a verified sender's origin.
fn classify_post(
    evaluator: &mut Evaluator,
    call: CallSite,
    verified_registrations: &[NodeId],
) -> Option<(MessageReceiver, TargetOrigin, bool)> {
    let targets = evaluate_target_origins(evaluator, call)
        .without(|target| matches!(target, Value::List(_)) || target.is_nullish());
    if targets.is_empty() {
        return None;
    }
    let origins = evaluator.render_strings(&targets);
    let is_wildcard = origins.iter().any(|origin| origin == "*");
    let objects = if call.object.node.exists() {
        evaluator.eval(call.object)
    } else {
        evaluator.intern_external(Term::Window).into()
    };
    // Treat `window.parent ?? window` as the parent.
    let has_parent = objects
        .iter()
        .any(|&object| dom::classify_window(evaluator, object) == Some(MessageReceiver::Parent));
    let windows =
        objects
            .iter()
            .filter_map(|&object| match dom::classify_window(evaluator, object)? {
                MessageReceiver::UnverifiedSource
                    if is_source_of_registration(evaluator, object, verified_registrations) =>
                {
                    Some(MessageReceiver::Parent)
                }
                MessageReceiver::OwnWindow if has_parent => None,
                receiver => Some(receiver),
            });
    let is_unresolved = is_wildcard
        && (objects.is_empty()
            || objects
                .iter()
                .any(|&object| may_be_window(evaluator, object)));
    let receiver = windows
        .max()
        .or(is_unresolved.then_some(MessageReceiver::Unknown))?;
    let is_pinned = targets.iter().any(|&target| {
        find_stored_origin_registration(evaluator, target)
            .is_some_and(|registration| verified_registrations.contains(&registration))
    });
    let target = match (is_wildcard, is_pinned) {
        (true, true) => TargetOrigin::WildcardUntilKnown,
        (true, false) => TargetOrigin::Wildcard,
        _ if origins
            .iter()
            .all(|origin| origin.contains("://") && !origin.contains(HOLE)) =>
        {
            TargetOrigin::Literal(origins)
        }
        _ => TargetOrigin::Other,
    };
    Some((receiver, target, is_pinned))
}

/// Returns whether `source` is `event.source` in the handler of one of `registrations`.
fn is_source_of_registration(
    evaluator: &Evaluator,
    source: Value,
    registrations: &[NodeId],
) -> bool {
    let Some(Term::Member(event, _)) = evaluator.get_external_term(source) else {
        return false;
    };
    matches!(evaluator.get_term(event), Term::Event(registration, _) if registrations.contains(&registration))
}

/// Returns `true` for an unresolved `value` unless it is a worker, port, channel or script-created
/// object.
fn may_be_window(evaluator: &Evaluator, value: Value) -> bool {
    match evaluator.get_external_term(value) {
        Some(Term::New(..) | Term::Member(_, "port" | "port1" | "port2" | "controller")) => false,
        Some(Term::Item(list)) => evaluator.get_qualified_name(list).1 != "ports",
        Some(_) => true,
        None => value == Value::Unknown,
    }
}
