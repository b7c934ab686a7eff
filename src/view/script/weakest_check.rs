//! Finds the use of message data with the weakest sender check in a message handler.

use super::message::{self, EventPart};
use super::sender_checks::{PathSet, SenderCheckDomain, check_flags};
use super::step_budget;
use crate::dataflow::{ConditionDomain, Evaluator, Expr};
use crate::syntax::{Kind, NodeId, Tree};

/// Maximum depth of helper calls that are analyzed from a handler.
const MAX_HELPER_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CheckStrength {
    None,
    Weak,
    Source,
    Origin,
}

fn get_check_strength(path_flags: u32) -> CheckStrength {
    let has_any = |flags| path_flags & flags != 0;
    match has_any(check_flags::SOURCE) {
        _ if has_any(check_flags::ORIGIN | check_flags::LITERAL_ORIGIN) => CheckStrength::Origin,
        true if has_any(check_flags::PINNED_ORIGIN) => CheckStrength::Origin,
        true => CheckStrength::Source,
        false if has_any(check_flags::WEAK_ORIGIN) => CheckStrength::Weak,
        false => CheckStrength::None,
    }
}

pub(super) struct WeakestCheckSearch {
    pub domain: SenderCheckDomain,
    pub weakest_use: Option<(CheckStrength, NodeId)>,
    /// The flags that are set on every path to a use.
    pub common_flags: u32,
    pub include_logging: bool,
}

impl Default for WeakestCheckSearch {
    fn default() -> Self {
        Self {
            domain: SenderCheckDomain::default(),
            weakest_use: None,
            common_flags: u32::MAX,
            include_logging: false,
        }
    }
}

impl WeakestCheckSearch {
    /// Visits the uses in `function`: side effects that read the message data or are
    /// control-dependent on it.
    pub(super) fn visit_function(
        &mut self,
        evaluator: &mut Evaluator,
        function: Expr,
        mut entry_paths: PathSet,
        depth: usize,
    ) {
        let tree = evaluator.tree;
        let mut logging_call = NodeId::NONE;
        // After a use that is a statement of this block, the rest of the block can only have
        // stronger checks. Skipping it avoids a path condition, of linear cost, for each statement.
        let mut dominated_block = NodeId::NONE;
        let mut guards = list_top_level_guards(tree, function.node).peekable();
        for node in tree
            .local_descendants(function.node)
            .filter(|&node| matches!(tree.kind(node), Kind::Call | Kind::New | Kind::Assign))
        {
            if self
                .weakest_use
                .is_some_and(|(strength, _)| strength == CheckStrength::None)
                || !evaluator.consume_step()
            {
                return;
            }
            if tree.name(tree.receiver(node)) == "console" && !self.include_logging {
                logging_call = node;
            }
            let effect = function.with_node(node);
            if tree.contains(logging_call, node)
                || tree.contains(dominated_block, node)
                || !is_side_effect(evaluator, effect, function.node)
            {
                continue;
            }
            while let Some(guard) = guards.next_if(|&it| it < node && !tree.contains(it, node)) {
                let test = function.with_node(tree.first_child(guard));
                let paths = evaluator.assume_condition(&mut self.domain, test, false);
                entry_paths = SenderCheckDomain::conjoin(entry_paths, paths);
            }
            let paths = SenderCheckDomain::conjoin(
                entry_paths,
                evaluator.compute_path_condition(&mut self.domain, effect),
            );
            let is_statement = tree.kind(node) == Kind::Assign || !is_value_used(evaluator, node);
            let reads_data = message::reads_message_data(evaluator, effect);
            let may_check_sender =
                tree.kind(node) == Kind::Call && message::references_sender(evaluator, effect);
            let is_verified = paths
                .iter()
                .all(|path_flags| get_check_strength(path_flags) >= CheckStrength::Source)
                && !may_check_sender;
            if depth < MAX_HELPER_DEPTH
                && !is_verified
                && (may_check_sender || reads_data && !is_statement)
            {
                let helpers = evaluator
                    .run_with_budget(step_budget::MEDIUM, |it| it.enter_call_targets(effect))
                    .0;
                if !helpers.is_empty() {
                    helpers.into_iter().for_each(|env| {
                        self.visit_function(
                            evaluator,
                            evaluator.get_scope_expr(env),
                            paths,
                            depth + 1,
                        )
                    });
                    continue;
                }
            }
            if reads_data && tree.kind(tree.parent(node)) == Kind::Block {
                dominated_block = tree.parent(node);
            }
            let is_control_dependent = |path_flags: u32| {
                is_statement
                    && path_flags & (check_flags::DATA_DEPENDENT | check_flags::REJECTED)
                        == check_flags::DATA_DEPENDENT
            };
            for path_flags in paths
                .iter()
                .filter(|&path_flags| reads_data || is_control_dependent(path_flags))
            {
                self.common_flags &= path_flags;
                if self.weakest_use.is_none_or(|(weakest_strength, _)| {
                    get_check_strength(path_flags) < weakest_strength
                }) {
                    self.weakest_use = Some((get_check_strength(path_flags), node));
                }
            }
        }
    }
}

/// Returns the `if (test) throw` statements of `scope` if it is a script, which has no other way
/// to exit early. Path conditions do not include them.
fn list_top_level_guards(tree: &Tree, scope: NodeId) -> impl Iterator<Item = NodeId> {
    tree.children(scope).filter(move |&statement| {
        let body = tree.child(statement, 1);
        let last = if tree.kind(body) == Kind::Block {
            tree.last_child(body)
        } else {
            body
        };
        tree.kind(scope) == Kind::Script
            && tree.kind(statement) == Kind::If
            && tree.kind(last) == Kind::Throw
    })
}

fn is_side_effect(evaluator: &mut Evaluator, expr: Expr, function: NodeId) -> bool {
    let tree = evaluator.tree;
    let first = tree.first_child(expr.node);
    if tree.kind(expr.node) == Kind::Assign {
        let is_local = match tree.kind(first) {
            Kind::Name => {
                tree.contains(function, evaluator.bindings.resolve_variable(first).scope())
            }
            kind => matches!(kind, Kind::ObjectPattern | Kind::ArrayPattern),
        };
        // Storing the sender is part of the check, not a use.
        return !is_local
            && message::classify_event_expression(
                evaluator,
                expr.with_node(tree.last_child(expr.node)),
            )
            .is_none_or(|part| part == EventPart::Event);
    }
    let is_pure_call = matches!(
        tree.name(tree.first_child(first)),
        "JSON" | "Object" | "Array" | "Number" | "Math"
    ) && tree.name(first) != "assign"
        || matches!(
            tree.name(first),
            "String"
                | "Number"
                | "Boolean"
                | "Error"
                | "URL"
                | "parseInt"
                | "parseFloat"
                | "isNaN"
                | "get"
                | "has"
                | "test"
                | "match"
                | "includes"
                | "indexOf"
                | "startsWith"
                | "endsWith"
                | "hasOwnProperty"
                | "toString"
                | "toLowerCase"
                | "trim"
                | "slice"
                | "split"
                | "some"
                | "safeParse"
                | "preventDefault"
                | "stopPropagation"
                | "stopImmediatePropagation"
        );
    !is_pure_call
}

/// Returns whether the result of the call `node` is used, as opposed to discarded.
fn is_value_used(evaluator: &Evaluator, node: NodeId) -> bool {
    let tree = evaluator.tree;
    let parent = tree.parent(node);
    match tree.kind(parent) {
        Kind::Script | Kind::Block | Kind::Return | Kind::Labeled => false,
        Kind::If | Kind::Case | Kind::Conditional | Kind::Binary | Kind::Loop | Kind::ForEach
            if tree.is_first_child(node) =>
        {
            true
        }
        Kind::If | Kind::Case | Kind::Loop | Kind::ForEach => false,
        Kind::Sequence if !tree.is_last_child(node) => false,
        Kind::Sequence | Kind::Conditional | Kind::Binary | Kind::Await | Kind::Unary => {
            is_value_used(evaluator, parent)
        }
        _ => true,
    }
}
