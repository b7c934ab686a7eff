//! Detects comparisons that a null `event.source` passes.

use super::dom;
use crate::dataflow::{Evaluator, Expr, Value, Values};
use crate::model::facts::MessageReceiver;
use crate::syntax::{Kind, Op};

/// Whether a null source matches `allowed`, the values that the source is compared with at
/// `operand`: a list that contains `null`, or `opener`, which is null in a frame.
pub fn admits_null_source(evaluator: &mut Evaluator, operand: Expr, allowed: &Values) -> bool {
    let tree = evaluator.tree;
    let is_list = tree.kind(tree.parent(operand.node)) == Kind::Call;
    let is_opener =
        |&value: &Value| dom::classify_window(evaluator, value) == Some(MessageReceiver::Opener);
    let may_be_null = match is_list {
        true => allowed
            .iter()
            .any(|value| *value == Value::Null || is_opener(value)),
        false => allowed.as_single().as_ref().is_some_and(is_opener),
    };
    let is_null_test = |node| {
        let parent = tree.parent(node);
        matches!(tree.name(node), "source" | "opener")
            && (matches!(tree.op(parent), Op::Not | Op::And) || tree.kind(parent) == Kind::If)
    };
    may_be_null
        && !tree
            .subtree(tree.enclosing_function(operand.node))
            .any(is_null_test)
}
