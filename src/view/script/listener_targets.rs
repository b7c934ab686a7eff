//! Decides whether the object that a `message` listener is added to can be the view's window.

use super::dom;
use crate::dataflow::{Evaluator, Expr, Term, Value};
use crate::syntax::{Kind, NodeId, Tree};

/// Members that workers, ports, sockets and event sources have, and that a window does not.
const CHANNEL_MEMBERS: [&str; 6] = [
    "send",
    "start",
    "terminate",
    "readyState",
    "binaryType",
    "port",
];
/// Lowercase parts of the conventional names of those objects.
const CHANNEL_NAMES: [&str; 8] = [
    "worker",
    "port",
    "socket",
    "channel",
    "stream",
    "eventsource",
    "ws",
    "sse",
];

#[derive(Clone, Copy, PartialEq)]
pub enum ListenerTarget {
    OwnWindow,
    /// Neither a window nor another kind of object could be shown.
    Unresolved,
    Other,
}

pub fn classify_target(evaluator: &mut Evaluator, object: Expr) -> ListenerTarget {
    if dom::is_own_window(evaluator, object) {
        return ListenerTarget::OwnWindow;
    }
    let values = evaluator.eval(object);
    let is_unresolved = values
        .iter()
        .all(|&value| value.is_nullish() || is_opaque(evaluator, value));
    match is_unresolved && !is_used_as_channel(evaluator.tree, object.node) {
        true => ListenerTarget::Unresolved,
        false => ListenerTarget::Other,
    }
}

/// Whether `value` comes from code that was not analyzed, and not from a constructor or an event.
fn is_opaque(evaluator: &Evaluator, value: Value) -> bool {
    match evaluator.get_external_term(value) {
        Some(Term::New(..) | Term::Event(..)) => false,
        Some(_) if dom::classify_window(evaluator, value).is_some() => false,
        Some(Term::Member(inner, _) | Term::Item(inner) | Term::Call(inner, _)) => {
            is_opaque(evaluator, Value::External(inner))
        }
        Some(_) => true,
        None => value == Value::Unknown,
    }
}

/// Whether the name of `object`, or its use in the surrounding code, shows that it is no window.
fn is_used_as_channel(tree: &Tree, object: NodeId) -> bool {
    let named_node = if tree.kind(object) == Kind::Call {
        tree.first_child(object)
    } else {
        object
    };
    let name = heck::ToSnakeCase::to_snake_case(tree.name(named_node));
    let has_channel_name = (name.split('_').chain([&*name.replace('_', "")]))
        .any(|word| CHANNEL_NAMES.contains(&word.trim_end_matches(char::is_numeric)))
        || name.ends_with("socket");
    let is_same_object = |member: NodeId| {
        tree.kind(member) == Kind::Member
            && tree.source(tree.first_child(member)) == tree.source(object)
    };
    // A post to a window has a target origin.
    let lacks_target_origin = |member| {
        (tree.find_call_by_callee(member))
            .is_some_and(|call| matches!(tree.kind(tree.child(call, 2)), Kind::Empty | Kind::Array))
    };
    has_channel_name
        || CHANNEL_MEMBERS
            .iter()
            .flat_map(|key| tree.key_nodes_named(key))
            .any(is_same_object)
        || tree
            .key_nodes_named("postMessage")
            .any(|it| is_same_object(it) && lacks_target_origin(it))
}
