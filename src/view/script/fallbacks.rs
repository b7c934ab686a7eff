//! Recognizes code that still works when the host refuses a feature.

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Expr};
use crate::syntax::{Kind, NodeId};

/// Size limit, in nodes, of a function that is treated as a feature test.
const MAX_FEATURE_TEST_NODES: usize = 120;
/// Maximum number of calls between a failure handler and its fallback.
const MAX_FALLBACK_DEPTH: usize = 3;

impl ScriptAnalyzer<'_> {
    /// The `catch` clause, in the same function, that receives what `node` throws.
    pub(super) fn find_catch_clause(&self, node: NodeId) -> Option<NodeId> {
        let tree = self.tree;
        tree.ancestors(node)
            .take_while(|&ancestor| tree.kind(ancestor) != Kind::Function)
            .filter(|&block| tree.is_first_child(block))
            .map(|block| tree.child(tree.parent(block), 1))
            .find(|&clause| tree.kind(clause) == Kind::Catch)
    }

    /// Whether `node` is in a short function that catches its failure.
    pub(super) fn is_in_feature_test(&self, node: NodeId) -> bool {
        self.find_catch_clause(node).is_some()
            && self.tree.subtree_size(self.tree.enclosing_function(node)) < MAX_FEATURE_TEST_NODES
    }

    /// Whether the failure of the `new Worker(…)` at `construction` is handled. Depending on the
    /// browser, a blocked worker throws or fires `error`, so both need a handler.
    pub(super) fn is_worker_probe(&self, construction: NodeId) -> bool {
        let tree = self.tree;
        let Some(clause) = self.find_catch_clause(construction) else {
            return false;
        };
        let function = tree.enclosing_function(construction);
        let is_error_handler = |node| match tree.kind(node) {
            Kind::Member => tree.name(node) == "onerror",
            _ => tree.literal(node) == Some("error"),
        };
        let is_recovery = |node| match tree.kind(node) {
            Kind::Call => tree.name(tree.receiver(node)) != "console",
            kind => matches!(kind, Kind::Assign | Kind::Return),
        };
        let is_failure = |node| tree.kind(node) == Kind::Throw || tree.name(node) == "Worker";
        tree.local_descendants(function).any(is_error_handler)
            && tree.subtree(clause).any(is_recovery)
            && !tree.subtree(clause).any(is_failure)
    }

    /// Whether the rejection of the clipboard call `call` is handled, by a function that also
    /// copies with `execCommand`.
    pub(super) fn has_copy_fallback(&mut self, call: NodeId) -> bool {
        let tree = self.tree;
        let function = tree.enclosing_function(call);
        if self.is_rejection_handled(call) {
            return self.copies_with_command(function);
        }
        // A wrapper passes the rejection on to its callers.
        let is_passed_on = matches!(
            tree.kind(tree.parent(call)),
            Kind::Await | Kind::Return | Kind::Function
        );
        let callers = self.find_invocation_sites(&[call]);
        is_passed_on
            && !callers.is_empty()
            && callers.iter().all(|&caller| {
                self.is_rejection_handled(caller)
                    && self.copies_with_command(tree.enclosing_function(caller))
            })
    }

    /// Whether `function` calls `execCommand("copy")`, directly or through other functions.
    fn copies_with_command(&mut self, function: NodeId) -> bool {
        let tree = self.tree;
        let is_copy = |&it: &NodeId| {
            (tree.literal(tree.child(it, 1))).is_some_and(|name| name.eq_ignore_ascii_case("copy"))
        };
        let mut sites: Vec<_> = (tree.key_nodes_named("execCommand"))
            .filter_map(|member| tree.find_call_by_callee(member))
            .filter(is_copy)
            .collect();
        for _ in 0..MAX_FALLBACK_DEPTH {
            if sites.iter().any(|&site| tree.contains(function, site)) {
                return true;
            }
            sites = self.find_invocation_sites(&sites);
        }
        false
    }

    /// The sites that invoke the functions around `nodes`.
    fn find_invocation_sites(&mut self, nodes: &[NodeId]) -> Vec<NodeId> {
        let tree = self.tree;
        let query = |evaluator: &mut Evaluator| {
            let functions = nodes.iter().map(|&node| tree.enclosing_function(node));
            (functions.filter(|&it| tree.kind(it) == Kind::Function))
                .flat_map(|it| {
                    evaluator
                        .find_invocations(Expr::without_context(it))
                        .to_vec()
                })
                .map(|invocation| invocation.site.node)
                .collect()
        };
        self.evaluator.run_with_budget(step_budget::MEDIUM, query).0
    }

    fn is_rejection_handled(&self, promise: NodeId) -> bool {
        let tree = self.tree;
        match tree.find_method_call(promise) {
            Some(("catch", _)) => true,
            Some(("then", call)) if tree.child(call, 2).exists() => true,
            Some(("then" | "finally", call)) => self.is_rejection_handled(call),
            _ => {
                tree.kind(tree.parent(promise)) == Kind::Await
                    && self.find_catch_clause(promise).is_some()
            }
        }
    }
}
