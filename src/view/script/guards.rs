//! Finds the conditions that hold on every path to an expression.

use super::step_budget;
use crate::dataflow::{AtomicCondition, ConditionDomain, Evaluator, Expr};

/// Its fact is whether a condition that matches the predicate holds.
struct GuardDomain<P>(P);

impl<P: FnMut(&mut Evaluator, AtomicCondition) -> bool> ConditionDomain for GuardDomain<P> {
    type Fact = Guard;
    const UNCONSTRAINED: Guard = Guard::Absent;
    const UNREACHABLE: Guard = Guard::Unreachable;
    const HAS_ASSERTION_CALLS: bool = false;

    fn conjoin(a: Guard, b: Guard) -> Guard {
        a.max(b)
    }

    fn disjoin(a: Guard, b: Guard) -> Guard {
        a.min(b)
    }

    fn interpret_condition(
        &mut self,
        evaluator: &mut Evaluator,
        condition: AtomicCondition,
    ) -> Option<Guard> {
        self.0(evaluator, condition).then_some(Guard::Present)
    }

    fn should_enter_call(&mut self, _: &mut Evaluator, _: Expr) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Guard {
    Absent,
    Present,
    Unreachable,
}

/// Whether every path from the start of its function to `expr` has a condition that matches
/// `predicate`.
pub fn is_guarded_by(
    evaluator: &mut Evaluator,
    expr: Expr,
    predicate: impl FnMut(&mut Evaluator, AtomicCondition) -> bool,
) -> bool {
    let mut domain = GuardDomain(predicate);
    let query = |evaluator: &mut Evaluator| evaluator.compute_path_condition(&mut domain, expr);
    evaluator.run_with_budget(step_budget::MEDIUM, query).0 != Guard::Absent
}

/// Whether `expr` runs only under some condition of its function.
pub fn is_conditional(evaluator: &mut Evaluator, expr: Expr) -> bool {
    is_guarded_by(evaluator, expr, |_, _| true)
}
