//! The condition domain for a test that must hold on every path.

use super::{AtomicCondition, ConditionDomain, Evaluator, Expr};

/// Its fact is that an atomic condition accepted by `is_guard` holds.
pub struct GuardDomain<F> {
    pub is_guard: F,
    /// Whether a condition is traced into a function that is called without arguments.
    pub enters_helpers: bool,
}

impl<F: FnMut(&mut Evaluator, AtomicCondition) -> bool> ConditionDomain for GuardDomain<F> {
    type Fact = bool;
    const UNCONSTRAINED: bool = false;
    const UNREACHABLE: bool = true;
    const HAS_ASSERTION_CALLS: bool = false;

    fn conjoin(a: bool, b: bool) -> bool {
        a || b
    }

    fn disjoin(a: bool, b: bool) -> bool {
        a && b
    }

    fn interpret_condition(
        &mut self,
        evaluator: &mut Evaluator,
        condition: AtomicCondition,
    ) -> Option<bool> {
        (self.is_guard)(evaluator, condition).then_some(true)
    }

    fn should_enter_call(&mut self, evaluator: &mut Evaluator, call: Expr) -> bool {
        self.enters_helpers && evaluator.tree.arguments(call.node).next().is_none()
    }
}
