//! Classifies expressions as parts of the message event being handled.

use rustc_hash::FxHashSet;

use super::browser::{CURRENT_MESSAGE_EVENT, MESSAGE_EVENT};
use super::origins::OriginComponent;
use super::{awaited_events, step_budget};
use crate::dataflow::{Evaluator, Expr, Term, Value, Values};
use crate::syntax::{Kind, NodeId};

/// The number of nodes in an initializer that are searched for an awaited event.
const MAX_INITIALIZER_NODES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum EventPart {
    Event,
    Source,
    OriginString(OriginComponent),
}

/// Returns the part of the event `event_name` that `value` is: the event, its source or its origin.
pub(super) fn classify_event_value(
    evaluator: &mut Evaluator,
    value: Value,
    event_name: &str,
) -> Option<EventPart> {
    let classify_term = |evaluator: &mut Evaluator, id| {
        classify_event_value(evaluator, Value::External(id), event_name)
    };
    match evaluator.get_external_term(value)? {
        Term::Event(_, event) => (event == event_name).then_some(EventPart::Event),
        Term::Member(object, key) => match (classify_term(evaluator, object)?, key) {
            (EventPart::Event, "source") => Some(EventPart::Source),
            (EventPart::Event, "origin") => Some(EventPart::OriginString(OriginComponent::Origin)),
            (EventPart::OriginString(_), "host" | "hostname") => {
                Some(EventPart::OriginString(OriginComponent::Hostname))
            }
            (
                origin_part @ EventPart::OriginString(_),
                "origin" | "toLowerCase" | "trim" | "toString",
            ) => Some(origin_part),
            _ => None,
        },
        Term::New(class, site)
            if evaluator.get_qualified_name(class).1 == "URL" && evaluator.consume_step() =>
        {
            let argument = evaluator.eval_child(site, 1).as_single()?;
            classify_event_value(evaluator, argument, event_name)
        }
        Term::Call(callee, _) => classify_term(evaluator, callee),
        _ => None,
    }
}

pub(super) fn evaluate_with_budget(evaluator: &mut Evaluator, expr: Expr) -> Values {
    evaluator
        .run_with_budget(step_budget::MEDIUM, |it| it.eval(expr))
        .0
}

/// Returns the part of the current message event that all values of `expr` are.
pub fn classify_event_expression(evaluator: &mut Evaluator, expr: Expr) -> Option<EventPart> {
    let tree = evaluator.tree;
    let values = evaluate_with_budget(evaluator, expr)
        .without(|value| matches!(value, Value::Literal(node) if tree.name(node).is_empty()));
    let mut parts = values
        .iter()
        .map(|&value| classify_event_value(evaluator, value, CURRENT_MESSAGE_EVENT));
    let first = parts.next().flatten();
    first
        .filter(|_| parts.all(|part| part == first))
        .or_else(|| classify_awaited_event(evaluator, expr))
}

fn classify_awaited_event(evaluator: &mut Evaluator, expr: Expr) -> Option<EventPart> {
    match awaited_events::find_event_property(evaluator, expr)? {
        "" => Some(EventPart::Event),
        "source" => Some(EventPart::Source),
        "origin" => Some(EventPart::OriginString(OriginComponent::Origin)),
        _ => None,
    }
}

/// Whether `node` is the data of an awaited event, or passes on the whole event.
fn is_awaited_data(evaluator: &mut Evaluator, node: Expr) -> bool {
    let tree = evaluator.tree;
    matches!(tree.kind(node.node), Kind::Name | Kind::Member)
        && match awaited_events::find_event_property(evaluator, node) {
            Some("") => tree.kind(tree.parent(node.node)) == Kind::Call,
            property => matches!(property, Some("data" | "ports")),
        }
}

/// If `value` is an origin stored from an earlier message, returns that handler's registration.
pub fn find_stored_origin_registration(evaluator: &Evaluator, value: Value) -> Option<NodeId> {
    let Term::Member(event, "origin") = evaluator.get_external_term(value)? else {
        return None;
    };
    match evaluator.get_term(event) {
        Term::Event(registration, MESSAGE_EVENT) => Some(registration),
        _ => None,
    }
}

/// Returns whether `expr` reads the message data or passes on the whole event.
pub fn reads_message_data(evaluator: &mut Evaluator, expr: Expr) -> bool {
    let tree = evaluator.tree;
    let (mut pending, mut visited) = (vec![expr.node], FxHashSet::default());
    while let Some(expression) = pending.pop() {
        if tree
            .subtree(expression)
            .any(|node| is_awaited_data(evaluator, expr.with_node(node)))
        {
            return true;
        }
        for name in tree
            .subtree(expression)
            .filter(|&node| tree.kind(node) == Kind::Name && !tree.is_written(node))
        {
            if !is_handler_variable(evaluator, expr.with_node(name)) {
                if is_derived_from_awaited_data(evaluator, name) {
                    return true;
                }
                continue;
            }
            let parent = tree.parent(name);
            let values = evaluator
                .run_with_budget(step_budget::SHALLOW, |it| it.eval(expr.with_node(name)))
                .0;
            let reads_data = match tree.kind(parent) {
                _ if !values.iter().any(|&value| {
                    classify_event_value(evaluator, value, CURRENT_MESSAGE_EVENT)
                        == Some(EventPart::Event)
                }) =>
                {
                    values.has_taint() || tree.name(name) == "arguments"
                }
                Kind::Member => matches!(tree.name(parent), "data" | "ports" | "originalEvent"),
                kind => !matches!(kind, Kind::Unary | Kind::Binary | Kind::Declare),
            };
            if reads_data {
                return true;
            }
            let variable = evaluator.bindings.resolve_variable(name);
            if visited.insert(variable) {
                let writes = evaluator.bindings.get_writes(variable);
                let assignments =
                    writes
                        .iter()
                        .map(|&write| tree.parent(write))
                        .filter(|&parent_node| {
                            matches!(tree.kind(parent_node), Kind::Declare | Kind::Assign)
                        });
                pending.extend(assignments.map(|assignment| tree.child(assignment, 1)));
            }
        }
    }
    false
}

/// Whether `name` is declared by a statement that reads an awaited event's data.
fn is_derived_from_awaited_data(evaluator: &mut Evaluator, name: NodeId) -> bool {
    let tree = evaluator.tree;
    let write = evaluator.find_single_write(Expr::without_context(name));
    let declaration = write.and_then(|it| {
        tree.ancestors(it.node)
            .take(5)
            .find(|&it| tree.kind(it) == Kind::Declare)
    });
    let value = tree.child(declaration.unwrap_or(NodeId::NONE), 1);
    tree.subtree(value)
        .take(MAX_INITIALIZER_NODES)
        .any(|it| is_awaited_data(evaluator, Expr::without_context(it)))
}

/// Returns whether `name` is declared in the handler or in a helper on the analyzed call path.
fn is_handler_variable(evaluator: &mut Evaluator, name: Expr) -> bool {
    let tree = evaluator.tree;
    let scope = evaluator.bindings.resolve_variable(name.node).scope();
    let function = if tree.kind(scope) == Kind::Function {
        scope
    } else {
        tree.enclosing_function(scope)
    };
    evaluator
        .find_context_invocation(name.with_node(function))
        .is_some()
        || !scope.exists() && matches!(tree.name(name.node), "event" | "arguments")
}

/// Returns whether `expr` references the event, its origin or its source, other than to read `data`.
pub fn references_sender(evaluator: &mut Evaluator, expr: Expr) -> bool {
    let tree = evaluator.tree;
    let names = tree
        .subtree(expr.node)
        .filter(|&node| tree.kind(node) == Kind::Name && tree.name(tree.parent(node)) != "data");
    names.into_iter().any(|node| {
        if classify_awaited_event(evaluator, expr.with_node(node)).is_some() {
            return true;
        }
        if !is_handler_variable(evaluator, expr.with_node(node)) {
            return false;
        }
        let values = evaluator
            .run_with_budget(step_budget::SHALLOW, |it| it.eval(expr.with_node(node)))
            .0;
        values
            .iter()
            .any(|&value| classify_event_value(evaluator, value, CURRENT_MESSAGE_EVENT).is_some())
    })
}
