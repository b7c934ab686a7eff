//! Finds the insertion point for a sender check in a message handler.

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::Expr;
use crate::model::facts::{EventParameter, HandlerEntry};
use crate::syntax::bindings::Variable;
use crate::syntax::{Flags, Kind, NodeId};

/// The names of the global object, in order of preference.
const GLOBAL_NAMES: [&str; 3] = ["window", "globalThis", "self"];

impl ScriptAnalyzer<'_> {
    pub fn find_handler_entry(
        &mut self,
        registration: NodeId,
        handler: Expr,
    ) -> Option<HandlerEntry> {
        let tree = self.tree;
        if tree.kind(handler.node) != Kind::Function {
            return None;
        }
        let locate_start = |node| {
            let start = tree.span(node).start;
            tree.script(node).text.locate(start..start + 1)
        };
        let (parameter, body) = (
            tree.first_child(tree.first_child(handler.node)),
            tree.last_child(handler.node),
        );
        let event = match tree.kind(parameter) {
            Kind::Bind => EventParameter::Named(tree.name(parameter).to_owned()),
            Kind::ObjectPattern => EventParameter::Destructured(locate_start(parameter)),
            _ => return None,
        };
        let is_block = tree.kind(body) == Kind::Block;
        // In `(a, b)`, a condition before `a` would leave `b` unguarded.
        if !is_block && tree.kind(tree.first_child(body)) == Kind::Sequence {
            return None;
        }
        // A global `var parent` replaces `window.parent`, so the check would reject every message.
        if self.is_global_replaced("parent") {
            return None;
        }
        let global_name = GLOBAL_NAMES
            .into_iter()
            .find(|name| self.is_global_object(name, body))?;
        let (calls, is_complete) = self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, |evaluator| {
                evaluator.find_invocations(handler)
            });
        Some(HandlerEntry {
            event,
            body: locate_start(body),
            is_block,
            global_name: global_name.to_owned(),
            has_other_callers: !is_complete
                || calls.iter().any(|call| call.site.node != registration),
        })
    }

    /// Returns `true` if `name`, one of `GLOBAL_NAMES`, has its built-in value at the start of `body`.
    fn is_global_object(&mut self, name: &str, body: NodeId) -> bool {
        let bindings = &mut self.evaluator.bindings;
        self.tree.find_symbol(name).is_none_or(|symbol| {
            let variable = bindings.lookup_variable(symbol, body);
            variable == Variable::Global(symbol) && bindings.get_writes(variable).is_empty()
        })
    }

    /// Returns `true` if a `var` or an assignment replaces the global object's property `name`.
    fn is_global_replaced(&mut self, name: &str) -> bool {
        let tree = self.tree;
        let Some(symbol) = tree.find_symbol(name) else {
            return false;
        };
        let writes = self.evaluator.bindings.get_writes(Variable::Global(symbol));
        let is_lexical = |&write: &NodeId| {
            tree.kind(write) == Kind::Bind && !tree.has_flags(write, Flags::HOISTED)
        };
        let restates_property = |&write: &NodeId| {
            let value = tree.last_child(tree.parent(write));
            tree.kind(value) == Kind::Member
                && tree.symbol(value) == symbol
                && GLOBAL_NAMES.contains(&tree.source(tree.first_child(value)))
        };
        !writes.iter().any(is_lexical) && !writes.iter().all(restates_property)
    }
}
