//! Compiled and in-page templates, which read the members of a component by name.

use super::step_budget;
use crate::dataflow::{Evaluator, Expr, Value, Values};
use crate::syntax::Kind;

/// Returns whether `function` is a compiled template, assigned to its component's `render` property.
pub(super) fn is_render_function(evaluator: &mut Evaluator, function: Expr) -> bool {
    let tree = evaluator.tree;
    let is_render = |alias: &Expr| {
        [
            tree.parent(alias.node),
            tree.first_child(tree.parent(alias.node)),
        ]
        .iter()
        .any(|&key| tree.name(key) == "render" && tree.kind(key) != Kind::Name)
    };
    evaluator
        .run_with_budget(step_budget::SHALLOW / 8, |it| {
            it.trace_forward_flow(Expr::without_context(function.node))
        })
        .0
        .iter()
        .any(is_render)
}

/// Resolves the template variable `name` to the values that any component returns or stores under
/// that key.
pub(super) fn resolve_template_variable(evaluator: &mut Evaluator, name: &str) -> Values {
    let tree = evaluator.tree;
    let mut values = Values::default();
    for node in tree.key_nodes_named(name) {
        let owner = tree.parent(node);
        let value = Expr::without_context(tree.first_child(node));
        match (tree.kind(node), tree.kind(tree.parent(owner))) {
            _ if tree.declares_prop(tree.parent(owner), name) => {
                values.extend(evaluator.eval_passed_props(tree.parent(tree.parent(owner)), name));
            }
            (Kind::Property, Kind::Return | Kind::Sequence) => {
                values.extend(
                    evaluator
                        .eval_ref_value(value)
                        .unwrap_or_else(|| evaluator.eval(value)),
                );
            }
            (Kind::Property, _) if let Some(options) = tree.find_options_object(owner) => {
                let options = Value::Object(Expr::without_context(options));
                values.extend(evaluator.read_named_property(&[options], tree.name(node)));
            }
            (Kind::Member, _) if tree.is_written(node) => {
                values.extend(evaluator.eval_binding(Expr::without_context(node)))
            }
            _ => {}
        }
    }
    values
}
