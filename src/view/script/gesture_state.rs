//! Recognizes code that a timer or a message runs, but only after a user gesture has enabled it.

use rustc_hash::FxHashSet;

use super::{ScriptAnalyzer, guards, step_budget};
use crate::dataflow::{AtomicCondition, Expr, Value};
use crate::model::facts::Trigger;
use crate::syntax::{Kind, NodeId, Op};

/// Maximum depth of the caller chains that are analyzed.
const MAX_CALLER_DEPTH: usize = 4;
/// A function with more callers than this is not analyzed.
const MAX_CALLERS: usize = 16;
/// A variable or property with more writes than this is not analyzed.
const MAX_WRITES: usize = 16;

/// Identifies an atomic condition by its first operand and its outcome.
fn get_condition_key(condition: AtomicCondition) -> (NodeId, bool) {
    match condition {
        AtomicCondition::Truthy(expr, outcome) | AtomicCondition::Equal(expr, _, outcome) => {
            (expr.node, outcome)
        }
        AtomicCondition::IndexIsZero(expr) => (expr.node, true),
    }
}

impl ScriptAnalyzer<'_> {
    /// Like `find_trigger`, but code that waits for state which only a gesture sets is a gesture.
    pub fn find_consent_trigger(&mut self, code: Expr) -> Trigger {
        match self.find_trigger(code) {
            Trigger::Automatic if self.waits_for_gesture(code, MAX_CALLER_DEPTH) => {
                Trigger::Gesture
            }
            trigger => trigger,
        }
    }

    fn waits_for_gesture(&mut self, code: Expr, remaining_depth: usize) -> bool {
        let function = self.tree.enclosing_function(code.node);
        if self.tree.kind(function) != Kind::Function {
            return false;
        }
        // A closure that a gesture creates cannot run before it.
        if self.is_gesture(function) || self.has_gesture_guard(code) {
            return true;
        }
        let mut callers = self.find_callers(code);
        callers.retain(|caller| self.find_trigger(caller.site) == Trigger::Automatic);
        remaining_depth > 0
            && (1..=MAX_CALLERS).contains(&callers.len())
            && (callers.iter()).all(|it| self.waits_for_gesture(it.site, remaining_depth - 1))
    }

    fn is_gesture(&mut self, node: NodeId) -> bool {
        self.find_trigger(Expr::without_context(node)) == Trigger::Gesture
    }

    fn has_gesture_guard(&mut self, code: Expr) -> bool {
        let tree = self.tree;
        let ancestors = tree.ancestors(code.node);
        let iterables = (ancestors.take_while(|&it| tree.kind(it) != Kind::Function))
            .filter(|&it| tree.kind(it) == Kind::ForEach)
            .map(|it| tree.child(it, 1));
        let mut iterables: Vec<_> = iterables.collect();
        let callback_call = tree.parent(tree.enclosing_function(code.node));
        if tree.name(tree.first_child(callback_call)) == "forEach" {
            iterables.push(tree.receiver(callback_call));
        }
        if iterables
            .into_iter()
            .any(|it| self.is_filled_by_gesture(it))
        {
            return true;
        }
        let mut conditions = Vec::new();
        guards::is_guarded_by(&mut self.evaluator, code, |_, condition| {
            conditions.push(condition);
            false
        });
        conditions.retain(|&condition| self.is_enabled_by_gesture(condition));
        let keys: FxHashSet<_> = conditions.into_iter().map(get_condition_key).collect();
        !keys.is_empty()
            && guards::is_guarded_by(&mut self.evaluator, code, |_, condition| {
                keys.contains(&get_condition_key(condition))
            })
    }

    fn is_enabled_by_gesture(&mut self, condition: AtomicCondition) -> bool {
        let tree = self.tree;
        let is_zero = |node| tree.kind(node) == Kind::Number && tree.number(node) == 0.0;
        let (state, operand, outcome) = match condition {
            AtomicCondition::Truthy(test, true)
                if tree.op(test.node) == Op::Greater && is_zero(tree.child(test.node, 1)) =>
            {
                (tree.first_child(test.node), None, true)
            }
            AtomicCondition::Equal(left, right, false) if is_zero(right.node) => {
                (left.node, None, true)
            }
            AtomicCondition::Truthy(test, outcome) => (test.node, None, outcome),
            AtomicCondition::Equal(left, right, outcome) => {
                let operand = self.evaluate_values(right, step_budget::SHALLOW);
                let Some(operand) = operand.as_single() else {
                    return false;
                };
                (left.node, Some(operand), outcome)
            }
            AtomicCondition::IndexIsZero(_) => return false,
        };
        let requires_item = operand.is_none() && outcome;
        match (tree.kind(state), tree.name(state)) {
            (Kind::Member, "length" | "size") => {
                return requires_item && self.is_filled_by_gesture(tree.first_child(state));
            }
            (Kind::Call, _) => return requires_item && self.is_filled_by_gesture(state),
            _ => {}
        }
        let Some(mut writes) = self.find_state_writes(state) else {
            return false;
        };
        writes.retain(|&value| self.may_satisfy(value, operand, outcome));
        !writes.is_empty() && writes.into_iter().all(|value| self.is_gesture(value))
    }

    /// Whether `value` may be truthy, or equal to `operand`, as `outcome` requires.
    fn may_satisfy(&mut self, value: NodeId, operand: Option<Value>, outcome: bool) -> bool {
        let tree = self.tree;
        let values = match tree.kind(value) {
            Kind::Empty => Value::Undefined.into(),
            _ => self.evaluate_values(Expr::without_context(value), step_budget::SHALLOW),
        };
        values.iter().any(|&value| {
            let result = match (value, operand) {
                (_, None) => self.evaluator.get_truthiness(value),
                (Value::Literal(a), Some(Value::Literal(b))) => Some(tree.name(a) == tree.name(b)),
                (Value::Bool(a), Some(Value::Bool(b))) => Some(a == b),
                (_, Some(operand)) if value.is_nullish() => Some(operand.is_nullish()),
                _ => None,
            };
            result != Some(!outcome)
        })
    }

    /// Returns the values assigned to `state`, a variable or a property, if all are known.
    fn find_state_writes(&mut self, state: NodeId) -> Option<Vec<NodeId>> {
        let tree = self.tree;
        let is_assigned = |&node: &NodeId| match tree.kind(node) {
            Kind::Property => tree.kind(tree.parent(node)) != Kind::ObjectPattern,
            kind => kind == Kind::Member && tree.is_written(node),
        };
        let targets: Vec<_> = match tree.kind(state) {
            Kind::Name => {
                let variable = self.evaluator.bindings.resolve_variable(state);
                self.evaluator.bindings.get_writes(variable).to_vec()
            }
            Kind::Member => {
                // A property of a message or of an element also has writes outside the code.
                let object = Expr::without_context(tree.first_child(state));
                let objects = self.evaluate_values(object, step_budget::MEDIUM);
                let is_own = |it: &Value| matches!(it, Value::Object(_) | Value::Instance(_));
                objects.iter().all(is_own).then_some(())?;
                let keys = tree.key_nodes(tree.symbol(state));
                keys.filter(is_assigned).take(MAX_WRITES + 1).collect()
            }
            _ => return None,
        };
        (targets.len() <= MAX_WRITES).then_some(())?;
        let get_value = |target| match (tree.kind(target), tree.kind(tree.parent(target))) {
            (Kind::Property, _) => Some(tree.first_child(target)),
            (_, Kind::Declare | Kind::Assign) => Some(tree.child(tree.parent(target), 1)),
            _ => None,
        };
        targets.into_iter().map(get_value).collect()
    }

    /// Whether `queue` is a collection that starts empty and that only gestures add to, or the
    /// result of removing items from one.
    fn is_filled_by_gesture(&mut self, queue: NodeId) -> bool {
        let tree = self.tree;
        let queue = match tree.name(tree.first_child(queue)) {
            "shift" | "pop" | "splice" if tree.kind(queue) == Kind::Call => tree.receiver(queue),
            _ => queue,
        };
        let is_empty = |&value: &NodeId| match tree.kind(value) {
            Kind::Array => !tree.first_child(value).exists(),
            kind => kind == Kind::New && tree.arguments(value).next().is_none(),
        };
        let Some(writes) = self
            .find_state_writes(queue)
            .filter(|it| it.iter().all(is_empty))
        else {
            return false;
        };
        let mut insertions = Vec::new();
        for collection in writes {
            let source = Expr::without_context(collection);
            let (aliases, is_complete) = (self.evaluator)
                .run_with_budget(step_budget::MEDIUM, |it| it.trace_forward_flow(source));
            if !is_complete {
                return false;
            }
            let calls = aliases
                .iter()
                .filter_map(|it| tree.find_method_call(it.node));
            insertions.extend(
                calls
                    .map(|it| it.1)
                    .filter(|&it| self.evaluator.is_insertion(it)),
            );
        }
        !insertions.is_empty() && insertions.into_iter().all(|call| self.is_gesture(call))
    }
}
