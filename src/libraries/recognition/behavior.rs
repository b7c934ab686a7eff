//! Summarizes a function's control flow in a form that minifiers preserve.
//!
//! Minifiers swap branches and turn statements into expressions, so no syntactic hash survives them.
//! Running the function with every atomic condition true, and again with every one false, gives the
//! same result before and after, while an inserted `!` or `return` changes it.

use super::database::{Behavior, Trace};
use super::features::{get_feature, mix_bits, sort_and_deduplicate};
use crate::syntax::{Kind, NodeId, Op, Symbol, Tree};

#[derive(Clone, Copy, PartialEq)]
enum Completion {
    Normal,
    /// `break` or `continue`.
    Jump,
    Exit,
}

struct Run<'t> {
    tree: &'t Tree,
    /// The first parameter, until it is assigned.
    parameter: Option<Symbol>,
    /// The value of every atomic condition.
    assumption: bool,
    properties: Vec<u32>,
    returns_parameter: bool,
}

pub(super) fn compute_behavior(tree: &Tree, function: NodeId) -> Behavior {
    [false, true].map(|assumption| {
        let parameter = tree
            .subtree(tree.first_child(function))
            .find(|&node| tree.kind(node) == Kind::Bind)
            .map(|node| tree.symbol(node));
        let mut run = Run {
            tree,
            parameter,
            assumption,
            properties: Vec::new(),
            returns_parameter: false,
        };
        run.execute_statement(tree.last_child(function));
        let properties = sort_and_deduplicate(run.properties);
        Trace {
            property_hash: properties
                .iter()
                .fold(0, |hash, &property| mix_bits(hash ^ u64::from(property)))
                as u32,
            property_count: properties.len() as u32,
            returns_parameter: run.returns_parameter,
        }
    })
}

impl Run<'_> {
    fn execute_statement(&mut self, statement: NodeId) -> Completion {
        let tree = self.tree;
        let get_child = |index| tree.child(statement, index);
        match tree.kind(statement) {
            Kind::Block | Kind::Labeled => {
                let mut completions = tree
                    .children(statement)
                    .map(|child| self.execute_statement(child));
                completions
                    .find(|&completion| completion != Completion::Normal)
                    .unwrap_or(Completion::Normal)
            }
            Kind::If => {
                let branch = if self.evaluate_expression(get_child(0)).0 {
                    1
                } else {
                    2
                };
                self.execute_statement(get_child(branch))
            }
            Kind::Loop | Kind::ForEach => {
                self.evaluate_expression(get_child(0));
                let is_entered = self.evaluate_expression(get_child(1)).0
                    || tree.kind(get_child(1)) == Kind::Empty;
                let is_exited = is_entered
                    && self.execute_statement(tree.last_child(statement)) == Completion::Exit;
                if is_exited {
                    Completion::Exit
                } else {
                    Completion::Normal
                }
            }
            Kind::Try => self.execute_statement(get_child(0)),
            Kind::Break | Kind::Continue => Completion::Jump,
            kind @ (Kind::Return | Kind::Throw) => {
                let (_, result) = self.evaluate_expression(get_child(0));
                self.returns_parameter = kind == Kind::Return
                    && tree.kind(result) == Kind::Name
                    && self.parameter == Some(tree.symbol(result));
                Completion::Exit
            }
            _ => {
                self.evaluate_expression(statement);
                Completion::Normal
            }
        }
    }

    /// Returns the truthiness of `node`, and the operand that gives its value.
    fn evaluate_expression(&mut self, node: NodeId) -> (bool, NodeId) {
        let tree = self.tree;
        let (left, right) = (tree.first_child(node), tree.child(node, 1));
        let is_truthy = match (tree.kind(node), tree.op(node)) {
            (Kind::True | Kind::Function, _) => true,
            (Kind::False | Kind::Null | Kind::Undefined, _) => false,
            (Kind::Number, _) => tree.number(node) != 0.0,
            (Kind::Unary, Op::Not) => !self.evaluate_expression(left).0,
            (Kind::Conditional, _) => {
                let branch = if self.evaluate_expression(left).0 {
                    1
                } else {
                    2
                };
                return self.evaluate_expression(tree.child(node, branch));
            }
            (Kind::Binary | Kind::Assign, op @ (Op::And | Op::Or | Op::Nullish)) => {
                let result = self.evaluate_expression(left);
                return if result.0 == (op == Op::And) {
                    self.evaluate_expression(right)
                } else {
                    result
                };
            }
            (kind, op) => {
                if kind == Kind::Member {
                    self.properties.extend(get_feature(tree, node));
                }
                let last = tree
                    .children(node)
                    .fold((true, node), |_, child| self.evaluate_expression(child));
                if kind == Kind::Assign && tree.kind(left) == Kind::Name {
                    self.parameter
                        .take_if(|parameter| *parameter == tree.symbol(left));
                }
                if kind == Kind::Sequence {
                    return last;
                }
                // Minifiers turn `x == null` into `??`, `x === 0` into `!x`, and "undefined" into "u".
                let tests_absence = tree
                    .children(node)
                    .any(|operand| is_absent_value(tree, operand));
                let is_negated = match op {
                    Op::Equal => tests_absence,
                    Op::NotEqual => !tests_absence,
                    Op::Greater => tree.literal(right) == Some("u"),
                    _ => false,
                };
                self.assumption != is_negated
            }
        };
        (is_truthy, node)
    }
}

fn is_absent_value(tree: &Tree, node: NodeId) -> bool {
    match tree.kind(node) {
        Kind::Null | Kind::Undefined | Kind::False => true,
        Kind::Number => tree.number(node) == 0.0,
        Kind::Text | Kind::Name => tree.name(node) == "undefined",
        _ => false,
    }
}
