//! Detects a sender check whose promise is not awaited. A promise is truthy whatever it resolves to.

use super::message::references_sender;
use super::step_budget;
use crate::dataflow::{Evaluator, Expr, Value};
use crate::syntax::{Flags, Kind, NodeId};

/// Whether `call` returns a promise, and the code does not wait for its result.
pub fn is_unawaited_promise(evaluator: &mut Evaluator, call: Expr) -> bool {
    let tree = evaluator.tree;
    // `some` and `find` never await their predicate.
    if matches!(tree.name(tree.first_child(call.node)), "some" | "find") {
        return has_async_function(evaluator, call.with_node(tree.child(call.node, 1)));
    }
    has_async_function(evaluator, call.with_node(tree.first_child(call.node)))
        && !is_awaited(evaluator, call)
}

/// Returns the call in `const name = await call`, if it is given the sender.
pub fn find_awaited_call(evaluator: &mut Evaluator, name: Expr) -> Option<Expr> {
    let tree = evaluator.tree;
    let value = evaluator.resolve_alias(name);
    let call = value.with_node(tree.first_child(value.node));
    let is_awaited_call =
        tree.kind(value.node) == Kind::Await && tree.kind(call.node) == Kind::Call;
    (is_awaited_call && evaluator.consume_step() && references_sender(evaluator, call))
        .then_some(call)
}

fn has_async_function(evaluator: &mut Evaluator, expr: Expr) -> bool {
    let tree = evaluator.tree;
    let (values, _) = evaluator.run_with_budget(step_budget::MEDIUM, |it| it.eval(expr));
    (values.iter())
        .any(|value| matches!(value, Value::Function(it) if tree.has_flags(it.node, Flags::ASYNC)))
}

fn is_awaited(evaluator: &mut Evaluator, call: Expr) -> bool {
    let tree = evaluator.tree;
    let parent = tree.parent(call.node);
    let is_await_operand = |node: NodeId| tree.kind(tree.parent(node)) == Kind::Await;
    match tree.kind(parent) {
        Kind::Await => true,
        Kind::Binary | Kind::Conditional if !tree.is_first_child(call.node) => {
            is_awaited(evaluator, call.with_node(parent))
        }
        Kind::Return => {
            let function = call.with_node(tree.enclosing_function(parent));
            (evaluator.find_context_invocation(function))
                .is_some_and(|it| is_awaited(evaluator, it.site))
        }
        Kind::Declare if tree.kind(tree.first_child(parent)) == Kind::Bind => {
            let variable = evaluator
                .bindings
                .resolve_variable(tree.first_child(parent));
            evaluator
                .bindings
                .get_reads(variable)
                .iter()
                .all(|&read| is_await_operand(read))
        }
        _ => false,
    }
}
