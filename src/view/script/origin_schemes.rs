//! Finds message handlers that accept any web origin and no other. Some hosts have the origin
//! `null` or a custom scheme.

use super::browser::{CURRENT_MESSAGE_EVENT, MESSAGE_EVENT};
use super::message::{EventPart, classify_event_value};
use super::{ScriptAnalyzer, guards, step_budget};
use crate::dataflow::{AtomicCondition, Evaluator, Expr, Value};
use crate::model::bridge::BridgeFaultKind;
use crate::syntax::{Kind, NodeId, Op};

/// An origin that only a test of the scheme alone accepts.
const ARBITRARY_WEB_ORIGIN: &str = "https://arbitrary.invalid";
const OPAQUE_ORIGIN: &str = "null";

impl ScriptAnalyzer<'_> {
    pub fn collect_origin_scheme_checks(&mut self) {
        let tree = self.tree;
        if self.facts.listeners.iter().all(|listener| listener.is_sdk) {
            return;
        }
        for origin in self.find_member_accesses("origin") {
            if let Some((test, outcome)) = self.find_scheme_test(origin)
                && self.is_message_origin(origin)
                && self.guards_message_data(test, outcome)
            {
                self.record_bridge_fault(tree.locate(test), BridgeFaultKind::HttpOriginsOnly);
            }
        }
    }

    /// Returns the test of the scheme of `origin`, and its outcome for a web origin.
    fn find_scheme_test(&mut self, origin: Expr) -> Option<(NodeId, bool)> {
        let tree = self.tree;
        let parent = tree.parent(origin.node);
        let (call, pattern) = match tree.find_method_call(origin.node) {
            Some(("startsWith", call)) => {
                let prefix = tree.literal(tree.child(call, 1))?;
                return ("https://".starts_with(prefix) && !prefix.is_empty())
                    .then_some((call, true));
            }
            Some(("match", call)) => (call, tree.child(call, 1)),
            _ if tree.name(tree.first_child(parent)) == "test" => (parent, tree.receiver(parent)),
            _ => {
                let is_opaque = |operand| tree.literal(operand) == Some(OPAQUE_ORIGIN);
                return (matches!(tree.op(parent), Op::Equal | Op::NotEqual)
                    && tree.children(parent).any(is_opaque))
                .then_some((parent, false));
            }
        };
        let patterns = self.evaluate_values(origin.with_node(pattern), step_budget::SHALLOW);
        let Value::Regex(node) = patterns.as_single()? else {
            return None;
        };
        let regex = self.evaluator.compile_regex(node)?;
        (regex.find(ARBITRARY_WEB_ORIGIN).is_some() && regex.find(OPAQUE_ORIGIN).is_none())
            .then_some((call, true))
    }

    fn is_message_origin(&mut self, origin: Expr) -> bool {
        let values = self.evaluate_values(origin, step_budget::MEDIUM);
        values.iter().any(|&value| {
            [MESSAGE_EVENT, CURRENT_MESSAGE_EVENT].iter().any(|event| {
                let part = classify_event_value(&mut self.evaluator, value, event);
                matches!(part, Some(EventPart::OriginString(_)))
            })
        })
    }

    /// Whether the last read of `data` in the function of `test` requires it to have `outcome`.
    fn guards_message_data(&mut self, test: NodeId, outcome: bool) -> bool {
        let tree = self.tree;
        let is_data = |&node: &NodeId| tree.kind(node) == Kind::Member && tree.name(node) == "data";
        let function = tree.enclosing_function(test);
        let is_test = |_: &mut Evaluator, condition| match condition {
            AtomicCondition::Truthy(expr, value) => expr.node == test && value == outcome,
            AtomicCondition::Equal(left, _, value) => {
                tree.parent(left.node) == test && value == outcome
            }
            AtomicCondition::IndexIsZero(_) => false,
        };
        let last_read = tree.local_descendants(function).filter(is_data).last();
        last_read.is_some_and(|read| {
            guards::is_guarded_by(&mut self.evaluator, Expr::without_context(read), is_test)
        })
    }
}
