//! Finds taint flows from a tool's arguments into the HTML that its handler builds.

use super::extractor::AppExtractor;
use crate::dataflow::{Evaluator, Part, Text, Value, Values};
use crate::discovery::registration::SERVER_HTML_SINK;
use crate::model::facts::{TaintFlow, TaintSource};
use crate::syntax::{Kind, NodeId, Tree};
use crate::view::script;

/// Zod and JSON Schema fragments that declare an argument type other than free text.
const NON_TEXT_TYPES: [&str; 7] = [
    ".number(",
    ".boolean(",
    ".enum(",
    ".int(",
    "number\"",
    "integer\"",
    "boolean\"",
];

impl AppExtractor<'_> {
    /// Returns one flow per expression that inserts an argument without escaping for its context.
    pub fn collect_injection_flows(&mut self, html: &Part) -> Vec<TaintFlow> {
        let tree = self.tree;
        // A page that is downloaded whole has no markup to inject into. It is reported as missing.
        let is_download = |value: &Value| matches!(value, Value::Tainted(taint) if taint.source == TaintSource::ExternalData);
        if html
            .values
            .iter()
            .all(|it| is_download(it) || *it == Value::Unknown)
        {
            return Vec::new();
        }
        let mut interpolation_nodes = Vec::new();
        self.run_query(|evaluator| {
            filter_taint(evaluator, html, &mut |node| {
                interpolation_nodes.push(node);
                true
            })
        });
        interpolation_nodes.sort_unstable();
        interpolation_nodes.dedup();
        interpolation_nodes.retain(|&node| !has_non_text_type(tree, node));
        let find_flow = |interpolation_node: NodeId| {
            self.run_query(|evaluator| {
                let values = filter_taint(evaluator, html, &mut |node| node == interpolation_node);
                script::find_injection(
                    evaluator,
                    &Part {
                        node: html.node,
                        values,
                    },
                    SERVER_HTML_SINK,
                    tree.locate(interpolation_node),
                )
            })
        };
        interpolation_nodes
            .into_iter()
            .filter_map(find_flow)
            .collect()
    }
}

/// Returns the values of `part`, keeping taint only from the expressions that match `predicate`.
fn filter_taint(
    evaluator: &mut Evaluator,
    part: &Part,
    predicate: &mut impl FnMut(NodeId) -> bool,
) -> Values {
    evaluator.flat_map_values(&part.values, |evaluator, value| {
        let text = match value {
            Value::Text(id) if evaluator.consume_step() => Some(evaluator.get_text(id).clone()),
            _ => None,
        };
        match (value, text) {
            (_, Some(Text::Concatenation(parts))) => {
                let mut filtered_parts = Vec::new();
                for inner in parts.iter() {
                    let node = if inner.node.exists() {
                        inner.node
                    } else {
                        part.node
                    };
                    let values = filter_taint(
                        evaluator,
                        &Part {
                            node,
                            ..inner.clone()
                        },
                        predicate,
                    );
                    filtered_parts.push(Part { node, values });
                }
                evaluator.concatenate_parts(filtered_parts)
            }
            (Value::Tainted(_), _) | (_, Some(Text::Derived { .. })) if !predicate(part.node) => {
                Value::Scalar.into()
            }
            _ => value.into(),
        }
    })
}

fn has_non_text_type(tree: &Tree, read_node: NodeId) -> bool {
    let is_named = matches!(tree.kind(read_node), Kind::Name | Kind::Member);
    let schemas: Vec<_> = (tree.key_nodes(tree.symbol(read_node)))
        .filter(|&key| is_named && tree.kind(key) == Kind::Property)
        .map(|key| tree.source(tree.first_child(key)).replace('\'', "\""))
        .collect();
    let is_non_text = |schema: &String| NON_TEXT_TYPES.iter().any(|it| schema.contains(it));
    let is_text = |schema: &String| schema.contains(".string(") || schema.contains("\"string\"");
    schemas.iter().any(is_non_text) && !schemas.iter().any(is_text)
}
