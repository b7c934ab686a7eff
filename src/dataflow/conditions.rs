//! Path conditions: what must be true for control flow to reach a node.
//!
//! This module handles control flow: branches, short circuits, early exits and helper
//! predicates. A [`ConditionDomain`] interprets the atomic conditions.

use std::rc::Rc;

use super::{CallKind, Evaluator, Expr, Invocation};
use crate::syntax::{Kind, NodeId, Op, Tree};

/// Maximum nesting depth of the helper functions and variables that a condition is traced through.
const MAX_HELPER_DEPTH: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum AtomicCondition {
    /// Also represents whether an `indexOf` or `search` call found a match.
    Truthy(Expr, bool),
    Equal(Expr, Expr, bool),
    /// This `indexOf` call returned zero.
    IndexIsZero(Expr),
}

pub trait ConditionDomain {
    type Fact: Copy + PartialEq;
    const UNCONSTRAINED: Self::Fact;
    /// The fact that holds in unreachable code.
    const UNREACHABLE: Self::Fact;
    /// Whether a call statement can establish a fact, by throwing otherwise.
    const HAS_ASSERTION_CALLS: bool = true;

    fn conjoin(a: Self::Fact, b: Self::Fact) -> Self::Fact;
    fn disjoin(a: Self::Fact, b: Self::Fact) -> Self::Fact;
    /// Returns `None` if the domain cannot interpret `condition` directly.
    fn interpret_condition(
        &mut self,
        evaluator: &mut Evaluator,
        condition: AtomicCondition,
    ) -> Option<Self::Fact>;
    /// Whether to analyze the body of the function that `call` invokes.
    fn should_enter_call(&mut self, evaluator: &mut Evaluator, call: Expr) -> bool;

    /// The fact for a condition that can be neither interpreted nor decomposed.
    fn interpret_opaque_condition(
        &mut self,
        _: &mut Evaluator,
        _test: AtomicCondition,
    ) -> Self::Fact {
        Self::UNCONSTRAINED
    }
}

impl Evaluator<'_> {
    /// The statements of `block` that may leave it early. Only those constrain the later ones.
    fn get_exiting_statements(&mut self, block: NodeId) -> Rc<[NodeId]> {
        let tree = self.tree;
        let is_exit = |node| {
            matches!(
                tree.kind(node),
                Kind::Return | Kind::Throw | Kind::Break | Kind::Continue
            )
        };
        let may_exit = |&statement: &NodeId| {
            is_exit(statement) || tree.local_descendants(statement).any(is_exit)
        };
        let statements = self.syntax_facts.exiting_statements.entry(block);
        statements
            .or_insert_with(|| tree.children(block).filter(may_exit).collect())
            .clone()
    }

    /// The fact that holds on every path from the entry of the enclosing function to `expr`.
    pub fn compute_path_condition<J: ConditionDomain>(
        &mut self,
        domain: &mut J,
        expr: Expr,
    ) -> J::Fact {
        ConditionWalker {
            evaluator: self,
            domain,
            helper_depth: 0,
        }
        .compute_path_condition(expr)
    }

    /// The fact that holds when `test` evaluates to `outcome`.
    pub fn assume_condition<J: ConditionDomain>(
        &mut self,
        domain: &mut J,
        test: Expr,
        outcome: bool,
    ) -> J::Fact {
        ConditionWalker {
            evaluator: self,
            domain,
            helper_depth: 0,
        }
        .assume_condition(test, outcome)
    }
}

struct ConditionWalker<'w, 't, J> {
    evaluator: &'w mut Evaluator<'t>,
    domain: &'w mut J,
    helper_depth: usize,
}

impl<J: ConditionDomain> ConditionWalker<'_, '_, J> {
    fn compute_path_condition(&mut self, expr: Expr) -> J::Fact {
        let tree = self.evaluator.tree;
        let (mut fact, mut child_node) = (J::UNCONSTRAINED, expr.node);
        for ancestor in tree.ancestors(expr.node) {
            let (first, is_after_first) = (
                expr.with_node(tree.first_child(ancestor)),
                !tree.is_first_child(child_node),
            );
            let ancestor_fact = match (tree.kind(ancestor), tree.op(ancestor)) {
                // A callback inherits the enclosing conditions. A declared function does not.
                (Kind::Function, _)
                    if tree.kind(tree.parent(ancestor)) != Kind::Call
                        || self.has_known_caller(expr.with_node(ancestor)) =>
                {
                    break;
                }
                (Kind::If | Kind::Conditional, _) if is_after_first => {
                    self.assume_condition(first, tree.child(ancestor, 1) == child_node)
                }
                (Kind::Binary, op @ (Op::And | Op::Or)) if is_after_first => {
                    self.assume_condition(first, op == Op::And)
                }
                (Kind::Loop, _) if tree.is_last_child(child_node) => {
                    self.assume_condition(expr.with_node(tree.child(ancestor, 1)), true)
                }
                (Kind::Switch, _) if is_after_first => {
                    self.compute_case_condition(expr.with_node(child_node))
                }
                (Kind::Script | Kind::Block | Kind::Case | Kind::Sequence, _)
                    if !J::HAS_ASSERTION_CALLS =>
                {
                    let exits = self.evaluator.get_exiting_statements(ancestor);
                    let earlier_exits = exits.iter().copied().take_while(|&exit| exit < child_node);
                    self.compute_sequence_postcondition(expr, earlier_exits)
                }
                (Kind::Block | Kind::Case | Kind::Sequence, _) => self
                    .compute_sequence_postcondition(
                        expr,
                        tree.children(ancestor)
                            .take_while(|&sibling| sibling != child_node),
                    ),
                _ => J::UNCONSTRAINED,
            };
            fact = J::conjoin(fact, ancestor_fact);
            child_node = ancestor;
        }
        fact
    }

    /// Whether the context fixes the caller of `function`, whose conditions are analyzed separately.
    fn has_known_caller(&self, function: Expr) -> bool {
        self.evaluator
            .find_context_invocation(function)
            .is_some_and(|invocation| !matches!(invocation.call_kind, CallKind::WithValue(_)))
    }

    fn compute_case_condition(&mut self, case: Expr) -> J::Fact {
        let tree = self.evaluator.tree;
        let switch = tree.parent(case.node);
        let discriminant = case.with_node(tree.first_child(switch));
        let mut fact = J::UNREACHABLE;
        for clause in tree.children(switch).skip(1) {
            let label = case.with_node(tree.first_child(clause));
            let match_fact = if tree.kind(label.node) == Kind::Empty {
                let labels = tree
                    .children(switch)
                    .skip(1)
                    .filter(|&sibling| sibling != clause)
                    .map(|sibling| case.with_node(tree.first_child(sibling)));
                labels.fold(J::UNCONSTRAINED, |fact, label| {
                    J::conjoin(
                        fact,
                        self.assume_atomic_condition(AtomicCondition::Equal(
                            discriminant,
                            label,
                            false,
                        )),
                    )
                })
            } else {
                self.assume_atomic_condition(AtomicCondition::Equal(discriminant, label, true))
            };
            fact = J::disjoin(fact, match_fact);
            if clause == case.node {
                break;
            }
            if self.compute_sequence_postcondition(case, tree.children(clause).skip(1))
                == J::UNREACHABLE
            {
                fact = J::UNREACHABLE;
            }
        }
        fact
    }

    fn compute_sequence_postcondition(
        &mut self,
        context: Expr,
        statements: impl Iterator<Item = NodeId>,
    ) -> J::Fact {
        statements.fold(J::UNCONSTRAINED, |fact, statement| {
            J::conjoin(
                fact,
                self.compute_postcondition(context.with_node(statement)),
            )
        })
    }

    /// The fact that holds after `statement` completes normally.
    fn compute_postcondition(&mut self, statement: Expr) -> J::Fact {
        let tree = self.evaluator.tree;
        let child = |index| statement.with_node(tree.child(statement.node, index));
        match tree.kind(statement.node) {
            Kind::Return | Kind::Throw | Kind::Break | Kind::Continue => J::UNREACHABLE,
            Kind::Block | Kind::Sequence | Kind::Unary | Kind::Await => {
                self.compute_sequence_postcondition(statement, tree.children(statement.node))
            }
            Kind::If => {
                let (then_fact, else_fact) = (
                    self.compute_postcondition(child(1)),
                    self.compute_postcondition(child(2)),
                );
                if then_fact == J::UNCONSTRAINED && else_fact == J::UNCONSTRAINED {
                    return J::UNCONSTRAINED;
                }
                let mut branch = |outcome, postcondition| {
                    if postcondition == J::UNREACHABLE {
                        postcondition
                    } else {
                        J::conjoin(self.assume_condition(child(0), outcome), postcondition)
                    }
                };
                J::disjoin(branch(true, then_fact), branch(false, else_fact))
            }
            Kind::Try => {
                let catch_fact = if tree.kind(child(1).node) == Kind::Catch {
                    self.compute_postcondition(child(1).with_node(tree.last_child(child(1).node)))
                } else {
                    J::UNREACHABLE
                };
                J::disjoin(self.compute_postcondition(child(0)), catch_fact)
            }
            // An assertion helper, such as one that throws on an untrusted sender.
            Kind::Call => self
                .analyze_callees(statement, |walker, function| {
                    let postcondition = walker
                        .compute_postcondition(function.with_node(tree.last_child(function.node)));
                    tree.return_statements(function.node).fold(
                        postcondition,
                        |fact, return_statement| {
                            J::disjoin(
                                fact,
                                walker.compute_path_condition(function.with_node(return_statement)),
                            )
                        },
                    )
                })
                .unwrap_or(J::UNCONSTRAINED),
            _ => J::UNCONSTRAINED,
        }
    }

    fn assume_condition(&mut self, test: Expr, outcome: bool) -> J::Fact {
        let tree = self.evaluator.tree;
        let child = |index| test.with_node(tree.child(test.node, index));
        match (tree.kind(test.node), tree.op(test.node)) {
            (Kind::Empty, _) if test.node.exists() => J::UNCONSTRAINED,
            (Kind::True, _) => {
                if outcome {
                    J::UNCONSTRAINED
                } else {
                    J::UNREACHABLE
                }
            }
            (Kind::False | Kind::Null | Kind::Undefined | Kind::Empty, _) => {
                if outcome {
                    J::UNREACHABLE
                } else {
                    J::UNCONSTRAINED
                }
            }
            (Kind::Unary, Op::Not) => self.assume_condition(child(0), !outcome),
            (Kind::Unary, Op::BitNot) => {
                self.assume_atomic_condition(AtomicCondition::Truthy(child(0), outcome))
            }
            (Kind::Binary, op @ (Op::And | Op::Or)) => {
                let continues_when = op == Op::And;
                let right_fact = J::conjoin(
                    self.assume_condition(child(0), continues_when),
                    self.assume_condition(child(1), outcome),
                );
                if outcome == continues_when {
                    right_fact
                } else {
                    J::disjoin(self.assume_condition(child(0), outcome), right_fact)
                }
            }
            (Kind::Conditional, _) => {
                let mut branch = |taken, index| {
                    J::conjoin(
                        self.assume_condition(child(0), taken),
                        self.assume_condition(child(index), outcome),
                    )
                };
                J::disjoin(branch(true, 1), branch(false, 2))
            }
            (Kind::Sequence | Kind::Await, _) => {
                self.assume_condition(test.with_node(tree.last_child(test.node)), outcome)
            }
            (Kind::Assign, Op::None) => J::conjoin(
                self.assume_condition(child(0), outcome),
                self.assume_condition(child(1), outcome),
            ),
            (Kind::Binary, op) if op != Op::In => self
                .assume_comparison(op, child(0), child(1), outcome)
                .unwrap_or_else(|| {
                    self.assume_atomic_condition(AtomicCondition::Truthy(test, outcome))
                }),
            _ => {
                let condition = AtomicCondition::Truthy(test, outcome);
                self.domain
                    .interpret_condition(self.evaluator, condition)
                    .or_else(|| self.assume_indirect_condition(test, outcome))
                    .unwrap_or_else(|| {
                        self.domain
                            .interpret_opaque_condition(self.evaluator, condition)
                    })
            }
        }
    }

    fn assume_comparison(
        &mut self,
        op: Op,
        left: Expr,
        right: Expr,
        outcome: bool,
    ) -> Option<J::Fact> {
        let tree = self.evaluator.tree;
        let is_search_call = |side: Expr| {
            tree.kind(side.node) == Kind::Call
                && matches!(
                    tree.name(tree.first_child(side.node)),
                    "indexOf" | "lastIndexOf" | "search"
                )
        };
        let is_number = |side: Expr| tree.kind(side.node) == Kind::Number;
        if is_search_call(left) && is_number(right) || is_search_call(right) && is_number(left) {
            let operand_value = |side: Expr, index| {
                if is_number(side) {
                    tree.number(side.node)
                } else {
                    index
                }
            };
            let is_possible = |index| {
                compare_numbers(op, operand_value(left, index), operand_value(right, index))
                    == outcome
            };
            let search = if is_search_call(left) { left } else { right };
            return Some(
                match (is_possible(-1.0), is_possible(0.0), is_possible(1.0)) {
                    (false, true, false) => {
                        self.assume_atomic_condition(AtomicCondition::IndexIsZero(search))
                    }
                    (false, ..) => {
                        self.assume_atomic_condition(AtomicCondition::Truthy(search, true))
                    }
                    _ => self.assume_atomic_condition(AtomicCondition::Truthy(search, false)),
                },
            );
        }
        let is_equal = match op {
            Op::Equal => outcome,
            Op::NotEqual => !outcome,
            _ => return None,
        };
        Some(match (tree.kind(left.node), tree.kind(right.node)) {
            (Kind::Call, Kind::True) => self.assume_condition(left, is_equal),
            (Kind::Call, Kind::False | Kind::Null)
                if tree.kind(right.node) == Kind::False
                    || tree.name(tree.first_child(left.node)) == "match" =>
            {
                self.assume_condition(left, !is_equal)
            }
            _ => self.assume_atomic_condition(AtomicCondition::Equal(left, right, is_equal)),
        })
    }

    fn assume_atomic_condition(&mut self, test: AtomicCondition) -> J::Fact {
        self.domain
            .interpret_condition(self.evaluator, test)
            .unwrap_or_else(|| self.domain.interpret_opaque_condition(self.evaluator, test))
    }

    /// Resolves `test` through a constant that stores a condition, or a helper that returns one.
    fn assume_indirect_condition(&mut self, test: Expr, outcome: bool) -> Option<J::Fact> {
        let tree = self.evaluator.tree;
        if tree.kind(test.node) == Kind::Call {
            return self.analyze_callees(test, |walker, function| {
                let implicit_return_fact = if outcome {
                    J::UNREACHABLE
                } else {
                    walker.compute_postcondition(function.with_node(tree.last_child(function.node)))
                };
                tree.return_statements(function.node).fold(
                    implicit_return_fact,
                    |fact, return_statement| {
                        J::disjoin(
                            fact,
                            J::conjoin(
                                walker.compute_path_condition(function.with_node(return_statement)),
                                walker.assume_condition(
                                    function.with_node(tree.first_child(return_statement)),
                                    outcome,
                                ),
                            ),
                        )
                    },
                )
            });
        }
        if let Some(fact) = self.assume_flag_variable(test, outcome) {
            return Some(fact);
        }
        let definition = self.evaluator.resolve_alias(test);
        let is_condition = matches!(
            tree.kind(definition.node),
            Kind::Binary | Kind::Unary | Kind::Call | Kind::Conditional
        );
        (definition != test && is_condition && self.helper_depth < MAX_HELPER_DEPTH)
            .then(|| self.with_helper_depth(|walker| walker.assume_condition(definition, outcome)))
    }

    /// Resolves a local flag variable from the path conditions of its assignments.
    fn assume_flag_variable(&mut self, name: Expr, outcome: bool) -> Option<J::Fact> {
        let tree = self.evaluator.tree;
        if tree.kind(name.node) != Kind::Name || self.helper_depth >= MAX_HELPER_DEPTH {
            return None;
        }
        let (function, variable) = (
            tree.enclosing_function(name.node),
            self.evaluator.bindings.resolve_variable(name.node),
        );
        let writes = self.evaluator.bindings.get_writes(variable);
        let assigned_value = |write: NodeId| name.with_node(tree.child(tree.parent(write), 1));
        let is_plain_assignment = |&write: &NodeId| {
            write < name.node
                && tree.op(tree.parent(write)) == Op::None
                && matches!(tree.kind(tree.parent(write)), Kind::Declare | Kind::Assign)
        };
        let is_flag = (2..=8).contains(&writes.len())
            && tree.contains(function, variable.scope())
            && writes.iter().all(is_plain_assignment)
            && matches!(
                tree.kind(assigned_value(writes[0]).node),
                Kind::False | Kind::True | Kind::Empty
            );
        is_flag.then(|| {
            self.with_helper_depth(|walker| {
                writes.iter().fold(J::UNREACHABLE, |fact, &write| {
                    J::disjoin(
                        fact,
                        J::conjoin(
                            walker.compute_path_condition(name.with_node(write)),
                            walker.assume_condition(assigned_value(write), outcome),
                        ),
                    )
                })
            })
        })
    }

    fn analyze_callees(
        &mut self,
        call: Expr,
        mut analyze: impl FnMut(&mut Self, Expr) -> J::Fact,
    ) -> Option<J::Fact> {
        if self.helper_depth >= MAX_HELPER_DEPTH
            || !self.domain.should_enter_call(self.evaluator, call)
        {
            return None;
        }
        let tree = self.evaluator.tree;
        let callee_envs = if matches!(tree.name(tree.first_child(call.node)), "some" | "find") {
            let callbacks = self.evaluator.eval_child(call, 1);
            callbacks
                .into_iter()
                .flat_map(|callback| {
                    self.evaluator
                        .enter_callee(callback, Invocation::new(call, CallKind::Callback))
                })
                .collect()
        } else {
            self.evaluator.enter_call_targets(call)
        };
        let functions: Vec<_> = callee_envs
            .into_iter()
            .map(|env| self.evaluator.get_scope_expr(env))
            .collect();
        functions
            .into_iter()
            .map(|function| self.with_helper_depth(|walker| analyze(walker, function)))
            .reduce(J::disjoin)
    }

    fn with_helper_depth(&mut self, analyze: impl FnOnce(&mut Self) -> J::Fact) -> J::Fact {
        self.helper_depth += 1;
        let fact = analyze(self);
        self.helper_depth -= 1;
        fact
    }
}

impl Tree {
    /// Whether some of the node's children run only if a condition holds.
    pub fn is_branch(&self, node: NodeId) -> bool {
        matches!(self.kind(node), Kind::If | Kind::Conditional | Kind::Switch)
            || matches!(self.op(node), Op::And | Op::Or | Op::Nullish)
    }
}

fn compare_numbers(op: Op, left: f32, right: f32) -> bool {
    match op {
        Op::Less => left < right,
        Op::LessOrEqual => left <= right,
        Op::Greater => left > right,
        Op::GreaterOrEqual => left >= right,
        Op::NotEqual => left != right,
        _ => left == right,
    }
}
