//! Decides whether code can run, given the arguments that its context fixes.

use super::{AtomicCondition, ConditionDomain, Evaluator, Expr, Value};
use crate::syntax::{Flags, Kind, NodeId, Op};

/// Step budget of a constant lookup: enough to resolve a parameter through a few wrappers.
const CONSTANT_STEP_BUDGET: u32 = 40;
/// Step budget of an option's lookup, which also searches for writes to the options object.
const OPTION_STEP_BUDGET: u32 = 400;

impl Evaluator<'_> {
    /// Whether `expr` is reachable, given the arguments that its context fixes.
    pub fn is_feasible(&mut self, expr: Expr) -> bool {
        self.compute_path_condition(&mut FeasibilityDomain::default(), expr)
    }

    pub(super) fn is_outcome_feasible(&mut self, test: Expr, outcome: bool) -> bool {
        self.assume_condition(&mut FeasibilityDomain::default(), test, outcome)
    }

    /// Like [`Self::is_feasible`], but also resolves options that the caller passes as literals,
    /// and requires that the closures around `expr` can be created.
    pub fn is_enabled(&mut self, expr: Expr) -> bool {
        let tree = self.tree;
        // A function declaration is hoisted above any early exit.
        let is_closure = |&node: &NodeId| {
            tree.kind(node) == Kind::Function && tree.kind(tree.parent(node)) != Kind::Declare
        };
        let mut domain = FeasibilityDomain {
            resolves_options: true,
        };
        [expr.node]
            .into_iter()
            .chain(tree.ancestors(expr.node).filter(is_closure))
            .all(|node| {
                let code = self.restrict_context(node, expr.env);
                self.compute_path_condition(&mut domain, code)
            })
    }

    /// The value of `expr` if literals alone decide it, through constants and arguments.
    fn eval_option(&mut self, expr: Expr) -> Option<Value> {
        let tree = self.tree;
        let get_child = |index| expr.with_node(tree.child(expr.node, index));
        match (tree.kind(expr.node), tree.op(expr.node)) {
            _ if !self.consume_step() => None,
            (Kind::Name, _) => {
                let write = self.find_single_write(expr)?;
                self.eval_option_binding(write)
            }
            (Kind::Member, _) => {
                let object = self.eval_option(get_child(0))?;
                self.read_option(object, expr.node)
            }
            (Kind::Binary, op @ (Op::Or | Op::Nullish)) => {
                let left = self.eval_option(get_child(0))?;
                let is_kept = if op == Op::Or {
                    self.get_truthiness(left)?
                } else {
                    !left.is_nullish()
                };
                if is_kept {
                    Some(left)
                } else {
                    self.eval_option(get_child(1))
                }
            }
            (Kind::Conditional, _) => match self.eval_option(self.find_nullish_operand(expr)?)? {
                value if value.is_nullish() => self.eval_option(get_child(2)),
                value => Some(value),
            },
            (kind, _) if is_literal(kind) || kind == Kind::Object => self.eval(expr).as_single(),
            _ => None,
        }
    }

    fn eval_option_binding(&mut self, pattern: Expr) -> Option<Value> {
        let tree = self.tree;
        let parent = pattern.with_node(tree.parent(pattern.node));
        let initializer = parent.with_node(tree.child(parent.node, 1));
        match tree.kind(parent.node) {
            Kind::Declare if initializer.node.exists() => self.eval_option(initializer),
            Kind::Parameters if tree.kind(pattern.node) != Kind::Spread => {
                let argument = self.find_positional_argument(pattern)?;
                self.eval_option(argument)
            }
            Kind::Default => match self.eval_option_binding(parent)? {
                Value::Undefined => self.eval_option(initializer),
                value => Some(value),
            },
            Kind::Property if !initializer.node.exists() => {
                let object =
                    self.eval_option_binding(parent.with_node(tree.parent(parent.node)))?;
                self.read_option(object, parent.node)
            }
            _ => None,
        }
    }

    /// The property of the literal `object` that the node `key` names, if no code assigns it.
    fn read_option(&mut self, object: Value, key: NodeId) -> Option<Value> {
        let tree = self.tree;
        let Value::Object(literal) = object else {
            return object.is_nullish().then_some(Value::Undefined);
        };
        let is_plain = |entry| {
            tree.kind(entry) == Kind::Property
                && tree.is_last_child(tree.first_child(entry))
                && !tree.has_flags(entry, Flags::GETTER)
        };
        if self.is_key_assigned(key) || !tree.children(literal.node).all(is_plain) {
            return None;
        }
        match tree.find_property(literal.node, tree.name(key)) {
            Some(property) => self.eval_option(literal.with_node(tree.first_child(property))),
            None => Some(Value::Undefined),
        }
    }

    fn is_key_assigned(&mut self, key: NodeId) -> bool {
        self.get_key_usage(key).is_assigned
    }

    /// The single value of a literal or a context-fixed parameter. Other variables may have
    /// untracked writes.
    fn eval_constant(&mut self, expr: Expr) -> Option<Value> {
        let expr = self.resolve_alias(expr);

        // A field that no code assigns, as in `entry.isPublic`, is as fixed as its object.
        let is_fixed_field =
            self.tree.kind(expr.node) == Kind::Member && !self.is_key_assigned(expr.node);
        let subject = if is_fixed_field {
            expr.with_node(self.tree.first_child(expr.node))
        } else {
            expr
        };
        if !is_literal(self.tree.kind(expr.node)) && !self.is_bound_to_single_value(subject) {
            return None;
        }
        self.run_with_budget(CONSTANT_STEP_BUDGET, |evaluator| evaluator.eval(expr))
            .0
            .as_single()
    }
}

fn is_literal(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Text
            | Kind::Number
            | Kind::Null
            | Kind::Undefined
            | Kind::Empty
            | Kind::True
            | Kind::False
    )
}

/// The condition domain that decides whether a path is feasible.
#[derive(Default)]
struct FeasibilityDomain {
    resolves_options: bool,
}

impl FeasibilityDomain {
    fn eval_operand(&self, evaluator: &mut Evaluator, expr: Expr) -> Option<Value> {
        // `eval` sees the writes of `Object.assign` and of computed keys.
        let eval_unmodified = |evaluator: &mut Evaluator| {
            evaluator.eval_option(expr).filter(|&value| {
                // `absent?.key` evaluates to no value.
                let values = evaluator.eval(expr);
                values.as_single() == Some(value) || values.is_empty() && value == Value::Undefined
            })
        };
        match evaluator.eval_constant(expr) {
            None if self.resolves_options => {
                let (value, is_complete) =
                    evaluator.run_with_budget(OPTION_STEP_BUDGET, eval_unmodified);
                value.filter(|_| is_complete)
            }
            constant => constant,
        }
    }
}

impl ConditionDomain for FeasibilityDomain {
    type Fact = bool;
    const UNCONSTRAINED: bool = true;
    const UNREACHABLE: bool = false;
    const HAS_ASSERTION_CALLS: bool = false;

    fn conjoin(a: bool, b: bool) -> bool {
        a && b
    }

    fn disjoin(a: bool, b: bool) -> bool {
        a || b
    }

    fn interpret_condition(
        &mut self,
        evaluator: &mut Evaluator,
        test: AtomicCondition,
    ) -> Option<bool> {
        match test {
            AtomicCondition::Truthy(expr, expected) => self
                .eval_operand(evaluator, expr)
                .and_then(|value| evaluator.get_truthiness(value))
                .map(|truth| truth == expected),
            AtomicCondition::Equal(left, right, expected) => {
                let is_equal = match (
                    self.eval_operand(evaluator, left)?,
                    self.eval_operand(evaluator, right)?,
                ) {
                    (Value::Literal(a), Value::Literal(b)) => {
                        evaluator.tree.name(a) == evaluator.tree.name(b)
                    }
                    (Value::Undefined, Value::Undefined) | (Value::Null, Value::Null) => true,
                    (Value::Bool(a), Value::Bool(b)) => a == b,
                    (Value::Literal(_) | Value::Bool(_), Value::Undefined | Value::Null)
                    | (Value::Undefined | Value::Null, Value::Literal(_) | Value::Bool(_)) => false,
                    _ => return None,
                };
                Some(is_equal == expected)
            }
            AtomicCondition::IndexIsZero(_) => None,
        }
    }

    fn should_enter_call(&mut self, _: &mut Evaluator, _: Expr) -> bool {
        false
    }
}
