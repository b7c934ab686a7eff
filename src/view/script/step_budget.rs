//! The evaluator's step budget for each kind of query.

use crate::syntax::Tree;

/// For queries that run at many sites and either resolve in a few steps or not at all.
pub const SHALLOW: u32 = 60;
/// For URLs and call chains, which are numerous in libraries.
pub const MEDIUM: u32 = 1500;
/// For the first attempt to trace a sink back to a taint source. Enough for most application code.
pub const INITIAL_TAINT: u32 = 4000;
/// For senders, targets and sinks, where an incomplete result causes a false negative.
pub const DEEP: u32 = 40_000;

/// For the part of the forward pass that is in bundles. An app's own flows need under 10,000 steps.
/// Data that spreads through an unmodeled library ends as unverified with any budget.
pub const BUNDLED_FORWARD_PASS: u64 = 60_000;

/// For the part of the forward pass that is outside bundles. It grows with the code.
pub fn get_forward_pass_budget(tree: &Tree) -> u64 {
    let node_count: usize = tree
        .scripts()
        .iter()
        .map(|script| tree.subtree_size(script.root))
        .sum();
    100_000 + 2 * node_count as u64
}
