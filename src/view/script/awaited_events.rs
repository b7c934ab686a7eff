//! Finds the message events that are delivered through a promise whose `resolve` is the listener.

use super::browser::MESSAGE_EVENT;
use super::step_budget;
use crate::dataflow::{Evaluator, Expr, Values};
use crate::syntax::{Kind, NodeId};

/// Maximum number of functions that a promise is returned through.
const MAX_RETURN_DEPTH: usize = 3;

/// The code that receives the value of a promise.
#[derive(Default)]
pub struct PromiseConsumers {
    /// The arguments of `then`.
    pub callbacks: Values,
    /// The functions and scripts that await the promise.
    pub awaiting_scopes: Vec<NodeId>,
}

/// If `handler` is the `resolve` parameter in `new Promise(…)`, returns that expression.
pub fn find_resolved_promise(evaluator: &mut Evaluator, handler: NodeId) -> Option<NodeId> {
    let tree = evaluator.tree;
    let parameter = evaluator
        .find_single_write(Expr::without_context(handler))?
        .node;
    let promise = tree.parent(tree.parent(tree.parent(parameter)));
    let is_resolver = tree.kind(tree.parent(parameter)) == Kind::Parameters
        && tree.is_first_child(parameter)
        && tree.kind(promise) == Kind::New
        && tree.name(tree.first_child(promise)) == "Promise";
    is_resolver.then_some(promise)
}

pub fn find_consumers(evaluator: &mut Evaluator, promise: NodeId) -> PromiseConsumers {
    let tree = evaluator.tree;
    let mut consumers = PromiseConsumers::default();
    evaluator.run_with_budget(step_budget::DEEP, |evaluator| {
        for alias in evaluator
            .trace_forward_flow(Expr::without_context(promise))
            .iter()
        {
            let parent = tree.parent(alias.node);
            if let Some(("then", call)) = tree.find_method_call(alias.node) {
                consumers
                    .callbacks
                    .extend(evaluator.eval_child(alias.with_node(call), 1));
            } else if tree.kind(parent) == Kind::Await
                && is_awaited_event(evaluator, parent)
                && !consumers
                    .awaiting_scopes
                    .contains(&tree.enclosing_function(parent))
            {
                consumers
                    .awaiting_scopes
                    .push(tree.enclosing_function(parent));
            }
        }
    });
    consumers
}

/// Whether `node` awaits a promise whose `resolve` is a `message` listener.
pub fn is_awaited_event(evaluator: &mut Evaluator, node: NodeId) -> bool {
    let tree = evaluator.tree;
    tree.kind(node) == Kind::Await && is_event_promise(evaluator, tree.first_child(node), 0)
}

fn is_event_promise(evaluator: &mut Evaluator, node: NodeId, depth: usize) -> bool {
    let tree = evaluator.tree;
    let node = evaluator.resolve_alias(Expr::without_context(node)).node;
    match tree.kind(node) {
        Kind::New => tree.subtree(node).any(|name| {
            let parent = tree.parent(name);
            let is_listener = matches!(
                tree.name(tree.first_child(parent)),
                "addEventListener" | "onmessage"
            ) && tree.kind(name) == Kind::Name;
            let is_other_event = tree
                .literal(tree.child(parent, 1))
                .is_some_and(|it| it != MESSAGE_EVENT);
            is_listener && !is_other_event && find_resolved_promise(evaluator, name) == Some(node)
        }),
        Kind::Call if depth < MAX_RETURN_DEPTH => {
            let function = evaluator
                .resolve_alias(Expr::without_context(tree.first_child(node)))
                .node;
            tree.kind(function) == Kind::Function
                && (tree.return_statements(function))
                    .any(|it| is_event_promise(evaluator, tree.first_child(it), depth + 1))
        }
        _ => false,
    }
}

/// Returns the property of an awaited event that `expr` is, or `""` for the event itself.
pub fn find_event_property<'t>(evaluator: &mut Evaluator<'t>, expr: Expr) -> Option<&'t str> {
    let tree = evaluator.tree;
    let expr = evaluator.resolve_alias(expr);
    let (object, key) = match tree.kind(expr.node) {
        Kind::Member => (tree.first_child(expr.node), tree.name(expr.node)),
        Kind::Name => {
            let property = tree.parent(evaluator.find_single_write(expr)?.node);
            let declaration = tree.parent(tree.parent(property));
            let is_destructured =
                tree.kind(property) == Kind::Property && tree.kind(declaration) == Kind::Declare;
            is_destructured.then(|| (tree.child(declaration, 1), tree.name(property)))?
        }
        _ => (expr.node, ""),
    };
    let object = evaluator.resolve_alias(expr.with_node(object)).node;
    is_awaited_event(evaluator, object).then_some(key)
}
