//! Decides whether any chain of calls leads to a piece of bundled code.

use rustc_hash::FxHashSet;

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{CallKind, Expr, Invocation};
use crate::syntax::{Kind, NodeId};

/// The most functions that one search visits.
const MAX_VISITED_FUNCTIONS: usize = 64;

impl ScriptAnalyzer<'_> {
    /// Whether a chain of calls, handlers and effects leads from a script's top level to `node`.
    /// Unlike a trigger, this does not depend on which event runs a handler.
    pub(super) fn has_call_path(&mut self, node: NodeId) -> bool {
        let tree = self.tree;
        let mut remaining_steps = step_budget::MEDIUM;
        let mut visited = FxHashSet::default();
        let mut sites = vec![node];
        while let Some(site) = sites.pop() {
            let function = tree.enclosing_function(site);
            if tree.kind(function) == Kind::Script {
                return true;
            }
            if remaining_steps == 0
                || visited.len() == MAX_VISITED_FUNCTIONS
                || !visited.insert(function)
            {
                continue;
            }
            let (mut invocations, step_count) =
                self.evaluator.run_counting_steps(remaining_steps, |it| {
                    it.find_invocations(Expr::without_context(function))
                        .to_vec()
                });
            remaining_steps -= step_count;
            invocations.retain(|&invocation| self.is_known_to_invoke(invocation));
            sites.extend(invocations.iter().map(|invocation| invocation.site.node));
        }
        false
    }

    fn is_known_to_invoke(&mut self, invocation: Invocation) -> bool {
        let callee = self.tree.name(self.tree.first_child(invocation.site.node));
        invocation.call_kind != CallKind::Callback
            || callee == "addEventListener"
            || callee.ends_with("Effect")
            || self.is_scheduler(invocation.site)
    }
}
