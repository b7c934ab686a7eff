//! Tells the sinks that a package was published with from those added to it.

use rustc_hash::FxHashSet;

use super::database::SinkRecord;
use super::features::{collect_local_features, is_callee};
use super::sketch::SketchLevels;
use super::units::Units;
use crate::syntax::{Kind, NodeId, Symbol, Tree};

/// Sinks as an assigned property or an object key, then as a callee. Signatures store the indices.
#[rustfmt::skip]
pub(super) const SINK_NAMES: &[&str] = &[
    "innerHTML", "outerHTML", "srcdoc", "srcDoc", "__html", "src", "href", "action", "formAction",
    "text", "textContent", "innerText", "location",
    "insertAdjacentHTML", "createContextualFragment", "setHTMLUnsafe", "parseHTMLUnsafe",
    "parseFromString", "write", "writeln", "eval", "Function", "setTimeout", "setInterval",
    "setAttribute", "setAttributeNS", "import",
];
const FIRST_CALLEE_INDEX: usize = 13;

const MIN_SIMILARITY: f32 = 0.5;
const MIN_SUBSET_SIMILARITY: f32 = 0.24;
/// A function that is less similar than this to its record may contain inlined functions.
const UNCHANGED_SIMILARITY: f32 = 0.8;
const MIN_CONTAINMENT: f32 = 0.85;

/// The uses of one sink name in one function.
pub(super) struct SinkGroup {
    pub nodes: Vec<NodeId>,
    pub features: SketchLevels,
}

/// The index in [`SINK_NAMES`] of the assignment, property or call `node`.
pub(super) fn find_sink_name(tree: &Tree, node: NodeId) -> Option<usize> {
    let (named_node, is_call) = match tree.kind(node) {
        Kind::Module => return Some(SINK_NAMES.len() - 1),
        Kind::Property => (node, false),
        Kind::Assign => (tree.first_child(node), false),
        Kind::Call | Kind::New => (tree.first_child(node), true),
        _ => return None,
    };
    let index = SINK_NAMES
        .iter()
        .position(|&name| name == tree.name(named_node))?;
    (is_call == (index >= FIRST_CALLEE_INDEX)).then_some(index)
}

/// Whether the operand that `sink` writes or runs is a literal.
pub(super) fn has_constant_operand(tree: &Tree, sink: NodeId) -> bool {
    let is_constant = |operand| {
        matches!(
            tree.kind(operand),
            Kind::Text
                | Kind::Number
                | Kind::True
                | Kind::False
                | Kind::Null
                | Kind::Undefined
                | Kind::Function
                | Kind::Empty
        )
    };
    let first_child = tree.first_child(sink);
    match (tree.kind(sink), tree.name(first_child)) {
        (Kind::Module | Kind::Property, _) => is_constant(first_child),
        (Kind::Assign, _) | (_, "setTimeout" | "setInterval" | "parseFromString") => {
            is_constant(tree.child(sink, 1))
        }
        _ => tree.children(sink).skip(1).all(is_constant),
    }
}

/// Groups by function the non-constant uses of a sink name that satisfy `is_included`.
pub(super) fn collect_sink_groups(
    units: &Units,
    name_index: usize,
    is_included: impl Fn(NodeId) -> bool,
) -> Vec<SinkGroup> {
    let tree = units.tree;
    let symbol = tree
        .find_symbol(SINK_NAMES[name_index])
        .unwrap_or(Symbol::NONE);
    let uses = tree
        .key_nodes(symbol)
        .chain(tree.variable_nodes(symbol))
        .filter_map(|node| match tree.kind(node) {
            Kind::Property => (tree.kind(tree.parent(node)) == Kind::Object).then_some(node),
            Kind::Name
                if name_index < FIRST_CALLEE_INDEX && SINK_NAMES[name_index] != "location" =>
            {
                None
            }
            Kind::Member | Kind::Name => {
                (is_callee(tree, node) || tree.is_written(node)).then(|| tree.parent(node))
            }
            _ => None,
        });
    let mut sinks: Vec<_> = uses
        .chain(tree.modules().iter().copied())
        .filter(|&sink| {
            find_sink_name(tree, sink) == Some(name_index)
                && !has_constant_operand(tree, sink)
                && is_included(sink)
        })
        .filter_map(|sink| {
            Some((
                tree.enclosing_function(sink)
                    .max(units.list[units.find_enclosing(sink)?].node),
                sink,
            ))
        })
        .collect();
    sinks.sort_unstable();
    sinks
        .chunk_by(|left, right| left.0 == right.0)
        .map(|group| SinkGroup {
            nodes: group.iter().map(|entry| entry.1).collect(),
            features: SketchLevels::from_hashes(collect_local_features(tree, group[0].0)),
        })
        .collect()
}

/// The sinks of `groups` that the best-fitting release in `records` accounts for.
pub(super) fn find_recorded_sinks(
    groups: &[SinkGroup],
    records: &[SinkRecord],
) -> FxHashSet<NodeId> {
    let releases = records.chunk_by(|left, right| left.release_index == right.release_index);
    let allocations = releases.map(|release| allocate_uses(groups, release));
    allocations.max_by_key(FxHashSet::len).unwrap_or_default()
}

/// Each recorded use accounts for one sink only, so a copy of a recorded function is not covered.
fn allocate_uses(groups: &[SinkGroup], records: &[SinkRecord]) -> FxHashSet<NodeId> {
    let mut pairs = Vec::new();
    for (group_index, group) in groups.iter().enumerate() {
        for (record_index, record) in records.iter().enumerate() {
            let similarity = group.features.compute_similarity(&record.features);
            let is_contained = record.features.estimate_size() > 2.5
                && group.features.compute_containment(&record.features) >= MIN_CONTAINMENT;
            // Rollup removes dead branches, which leaves a subset of the recorded features.
            let subset_similarity =
                group.features.estimate_size() / record.features.estimate_size();
            let is_subset =
                similarity >= MIN_SUBSET_SIMILARITY && similarity >= subset_similarity * 0.99;
            if similarity >= MIN_SIMILARITY || is_contained || is_subset {
                pairs.push((similarity, is_contained, group_index, record_index));
            }
        }
    }
    pairs.sort_by(|left, right| right.0.total_cmp(&left.0));
    let mut available: Vec<_> = records
        .iter()
        .map(|record| record.use_count as usize)
        .collect();
    let mut missing: Vec<_> = groups.iter().map(|group| group.nodes.len()).collect();
    let mut best_similarities = vec![None; groups.len()];
    // Functions with equal features are paired by their use counts first.
    for is_exact_pass in [true, false] {
        for &(similarity, is_contained, group_index, record_index) in &pairs {
            let count = missing[group_index].min(available[record_index]);
            let is_allowed = match best_similarities[group_index] {
                _ if is_exact_pass => {
                    similarity > 0.999 && groups[group_index].nodes.len() == available[record_index]
                }
                None => true,
                Some(best) => is_contained && best < UNCHANGED_SIMILARITY,
            };
            if count > 0 && is_allowed {
                best_similarities[group_index].get_or_insert(similarity);
                missing[group_index] -= count;
                available[record_index] -= count;
            }
        }
    }
    let covered = groups
        .iter()
        .zip(missing)
        .filter(|(_, missing)| *missing == 0);
    covered
        .flat_map(|(group, _)| group.nodes.iter().copied())
        .collect()
}
