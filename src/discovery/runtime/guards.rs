//! The conditions and filters that keep a value out of a list.

use crate::dataflow::{AtomicCondition, Evaluator, Expr, GuardDomain, Value, Values};
use crate::syntax::{Kind, NodeId};

const DEVELOPMENT_MODES: [&str; 4] = ["development", "dev", "local", "test"];
const DEVELOPMENT_SWITCH_WORDS: [&str; 4] = ["DEV", "DEVELOPMENT", "DEBUG", "HMR"];

fn is_guarded(
    evaluator: &mut Evaluator,
    node: NodeId,
    is_guard: impl FnMut(&mut Evaluator, AtomicCondition) -> bool,
) -> bool {
    let mut domain = GuardDomain {
        is_guard,
        enters_helpers: true,
    };
    evaluator.compute_path_condition(&mut domain, Expr::without_context(node))
}

/// Whether `item` is evaluated only after a test that it is not the empty string.
pub(super) fn is_guarded_against_empty(evaluator: &mut Evaluator, item: NodeId) -> bool {
    let tree = evaluator.tree;
    is_guarded(evaluator, item, |evaluator, condition| {
        let subject = match condition {
            AtomicCondition::Truthy(it, true) if tree.name(it.node) == "length" => {
                it.with_node(tree.first_child(it.node))
            }
            AtomicCondition::Truthy(it, true) => it,
            AtomicCondition::Equal(it, other, false) if tree.literal(other.node) == Some("") => it,
            _ => return false,
        };
        evaluator.is_same_access_path(subject, Expr::without_context(item))
    })
}

/// Whether the list item `item` has `value` only if development mode is switched on. A test such
/// as `NODE_ENV !== "production"` does not count, since it holds when the variable is unset.
pub(super) fn is_development_only(evaluator: &mut Evaluator, item: NodeId, value: Value) -> bool {
    let tree = evaluator.tree;
    let is_in_development =
        |evaluator: &mut Evaluator, node| is_guarded(evaluator, node, is_development_test);
    if is_in_development(evaluator, item)
        || matches!(value, Value::Literal(node) if is_in_development(evaluator, node))
    {
        return true;
    }
    // As in `const local = ["http://localhost"]` with `...(isDevelopment ? local : [])`.
    let declaration = tree.parent(tree.parent(item));
    let binding = tree.first_child(declaration);
    if tree.kind(declaration) != Kind::Declare || tree.name(binding).is_empty() {
        return false;
    }
    let variable = evaluator.bindings.resolve_variable(binding);
    let reads = evaluator.bindings.get_reads(variable).to_vec();
    !reads.is_empty() && reads.into_iter().all(|it| is_in_development(evaluator, it))
}

fn is_development_test(evaluator: &mut Evaluator, condition: AtomicCondition) -> bool {
    match condition {
        AtomicCondition::Truthy(expr, true) => is_development_switch(evaluator, expr),
        AtomicCondition::Equal(left, right, true) => {
            [(left, right), (right, left)]
                .into_iter()
                .any(|(subject, constant)| {
                    match evaluator.tree.literal(constant.node) {
                        Some("1" | "true") => is_development_switch(evaluator, subject),
                        // A default value of the variable would switch the mode on.
                        Some(mode) if DEVELOPMENT_MODES.contains(&mode) => {
                            !has_default(evaluator, subject, mode)
                        }
                        _ => false,
                    }
                })
        }
        _ => false,
    }
}

fn has_default(evaluator: &mut Evaluator, subject: Expr, mode: &str) -> bool {
    let (tree, node) = (evaluator.tree, evaluator.resolve_alias(subject).node);
    tree.subtree(node).any(|it| tree.literal(it) == Some(mode))
}

/// Whether `expr` reads an environment variable such as `DEV_MODE`.
fn is_development_switch(evaluator: &mut Evaluator, expr: Expr) -> bool {
    let (tree, node) = (evaluator.tree, evaluator.resolve_alias(expr).node);
    let source = tree.source(node);
    let mut words = source.split(|it: char| !it.is_ascii_alphabetic());
    matches!(tree.kind(node), Kind::Member | Kind::Index | Kind::Call)
        && source.contains("env")
        && !source.contains(',')
        && words.any(|word| DEVELOPMENT_SWITCH_WORDS.contains(&word))
}

/// Evaluates a filter of `list`, which is assumed to drop empty strings. Returns `None` if there
/// are none.
pub(super) fn eval_filter(evaluator: &mut Evaluator, list: Value, site: Expr) -> Option<Values> {
    let tree = evaluator.tree;
    let is_empty = |value| matches!(value, Value::Literal(node) if tree.name(node).is_empty());
    let mut items = evaluator.collect_items(list).0;
    if !(items.iter().flat_map(|it| it.values.iter())).any(|&value| is_empty(value)) {
        return None;
    }
    for item in &mut items {
        item.values = item.values.clone().without(is_empty);
    }
    items.retain(|item| !item.values.is_empty());
    Some(evaluator.create_list(site, items, false).into())
}
