//! An abstract interpreter for the intermediate representation.
//!
//! It runs a function with unknown arguments, takes every branch that it cannot decide, and keeps
//! the objects that were created. What it does not model is unknown.

mod calls;
mod instances;
mod names;
mod objects;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::names::Scope;
use super::ir::{Expr, Kind, Operator, Span};
use super::program::Program;
use super::value::{Data, ObjectRef, Origin, Value};

/// The number of expressions that one entry point may evaluate.
const STEP_BUDGET: usize = 200_000;
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Completion {
    Normal,
    Continue,
    Return,
}

pub struct Interpreter<'a> {
    pub program: Program<'a>,
    /// Every collection and instance, in the order of creation.
    pub objects: Vec<ObjectRef>,
    /// The branch, the call stack, and the URI of the `resources/read` request being simulated.
    pub context: Origin,
    pub remaining_steps: usize,
    /// The number of expressions evaluated by all entry points.
    pub step_count: usize,
    /// The display paths of the templates and data files that were read.
    pub read_paths: BTreeSet<Arc<str>>,
    /// The values of global variables and fields, by the address of their declaration. `None` until
    /// one without an initializer is assigned.
    globals: FxHashMap<usize, Option<Value>>,
    captured_scopes: Vec<Rc<Scope>>,
    completion: Completion,
    returned_values: Vec<Value>,
    branch_count: usize,
    depth: usize,
}

impl<'a> Interpreter<'a> {
    pub fn new(program: Program<'a>) -> Self {
        Self {
            program,
            objects: Vec::new(),
            context: Origin::default(),
            remaining_steps: STEP_BUDGET,
            step_count: 0,
            read_paths: BTreeSet::new(),
            globals: FxHashMap::default(),
            captured_scopes: Vec::new(),
            completion: Completion::Normal,
            returned_values: Vec::new(),
            branch_count: 0,
            depth: 0,
        }
    }

    /// Resets the step budget and the context for the next entry point.
    pub fn reset_state(&mut self, request_uri: Option<Value>) {
        self.branch_count += 1;
        self.context = Origin {
            branch_id: self.branch_count,
            call_stack: Vec::new(),
            request_uri,
        };
        self.remaining_steps = STEP_BUDGET;
        self.completion = Completion::Normal;
    }

    pub fn evaluate_expression(&mut self, expr: &Expr, scope: &Rc<Scope>) -> Value {
        if self.depth >= MAX_DEPTH {
            self.remaining_steps = 0;
        }
        if self.remaining_steps == 0 {
            return Value::unknown(&expr.span);
        }
        self.remaining_steps -= 1;
        self.step_count += 1;
        self.depth += 1;
        let value = self.evaluate_kind(expr, scope);
        self.depth -= 1;
        value
    }

    fn evaluate_kind(&mut self, expr: &Expr, scope: &Rc<Scope>) -> Value {
        let span = &expr.span;
        let data = match &expr.kind {
            Kind::Unknown(operands) => {
                self.run_conditionally(|it| it.evaluate_statements(operands, scope, span));
                Data::Unknown
            }
            Kind::Null => Data::Null,
            Kind::Bool(value) => Data::Bool(*value),
            Kind::Number(value) => Data::Number(*value),
            Kind::Text(text) => return Value::from_mapped(text.clone(), span),
            Kind::Concat(parts) => {
                let parts: Vec<_> = parts
                    .iter()
                    .map(|it| self.evaluate_expression(it, scope))
                    .collect();
                return self.concatenate_values(&parts, span);
            }
            Kind::Name(name) => return self.read_name(name, scope, span),
            Kind::Member(object, name) => {
                return self
                    .evaluate_expression(object, scope)
                    .map_alternatives(|it| self.read_member(it, name, span));
            }
            Kind::Index(object, key) => {
                let (object, key) = (
                    self.evaluate_expression(object, scope),
                    self.evaluate_expression(key, scope),
                );
                return object.map_alternatives(|it| self.read_index(it, &key, span));
            }
            Kind::Call(call) => return self.evaluate_call(call, scope, span),
            Kind::Collection { items, is_map } => {
                return self.evaluate_collection(items, *is_map, scope, span);
            }
            Kind::Pair(..) | Kind::Field(..) | Kind::Spread(_) => {
                return self.evaluate_collection(std::slice::from_ref(expr), false, scope, span);
            }
            Kind::Binary(operator, left, right) => {
                let left = self.evaluate_expression(left, scope);
                let right = self.run_conditionally(|it| it.evaluate_expression(right, scope));
                return apply_operator(*operator, &left, right, span);
            }
            Kind::Function(function) => {
                self.captured_scopes.push(scope.clone());
                let closure = Value::new(Data::Closure(function.clone(), scope.clone()), span);
                scope.declare_variable(&function.name, closure.clone(), self.context.branch_id);
                return closure;
            }
            Kind::Class(class) => Data::Class(class.clone()),
            Kind::Variable(variable) => {
                let value = self.evaluate_initializer(variable, scope, span);
                let value = value.unwrap_or_else(|| self.create_zero_value(variable, span));
                scope.declare_variable(&variable.name, value.clone(), self.context.branch_id);
                return value;
            }
            Kind::Assign(target, value) => {
                let value = self.evaluate_expression(value, scope);
                self.assign_value(target, value.clone(), scope);
                return value;
            }
            Kind::Return(value) => {
                let value = self.evaluate_expression(value, scope);
                self.returned_values.push(value);
                return self.record_jump(Completion::Return, span);
            }
            Kind::Throw => return self.record_jump(Completion::Return, span),
            Kind::Continue => return self.record_jump(Completion::Continue, span),
            Kind::Block(statements) => {
                return self.evaluate_statements(statements, &scope.create_child(), span);
            }
            Kind::Sequence(statements) => return self.evaluate_statements(statements, scope, span),
            Kind::Branch(arms) => return self.evaluate_branch(arms, scope, span),
            Kind::Loop {
                names,
                iterable,
                body,
            } => {
                let iterable = self.evaluate_expression(iterable, scope);
                self.evaluate_loop(names, &iterable, body, scope);
                Data::Unknown
            }
        };
        Value::new(data, span)
    }

    fn record_jump(&mut self, completion: Completion, span: &Span) -> Value {
        self.completion = completion;
        Value::from_alternatives([], span)
    }

    pub fn evaluate_statements(
        &mut self,
        statements: &[Expr],
        scope: &Rc<Scope>,
        span: &Span,
    ) -> Value {
        let mut value = Value::unknown(span);
        for statement in statements {
            value = self.evaluate_expression(statement, scope);
            if self.completion != Completion::Normal {
                break;
            }
        }
        value
    }

    /// Runs code that may be skipped, so its assignments add alternatives and its jumps are ignored.
    pub fn run_conditionally<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.run_in_branch(run).0
    }

    fn run_in_branch<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (T, Completion) {
        self.branch_count += 1;
        let outer_id = std::mem::replace(&mut self.context.branch_id, self.branch_count);
        let outer_completion = std::mem::replace(&mut self.completion, Completion::Normal);
        let result = run(self);
        self.context.branch_id = outer_id;
        (
            result,
            std::mem::replace(&mut self.completion, outer_completion),
        )
    }

    fn evaluate_branch(
        &mut self,
        arms: &[(Option<Expr>, Expr)],
        scope: &Rc<Scope>,
        span: &Span,
    ) -> Value {
        let (mut values, mut completions) = (Vec::new(), Vec::new());
        for (condition, body) in arms {
            let scope = scope.create_child();
            let is_taken = condition.as_ref().map_or(Some(true), |it| {
                self.evaluate_expression(it, &scope).to_condition()
            });
            match is_taken {
                Some(false) => continue,
                Some(true) if values.is_empty() => return self.evaluate_expression(body, &scope),
                _ => {}
            }
            let returned_count = self.returned_values.len();
            let (value, completion) = self.run_in_branch(|it| it.evaluate_expression(body, &scope));
            preserve_entries(self.returned_values[returned_count..].to_vec());
            values.push(value);
            completions.push(completion);
            if is_taken == Some(true) {
                if completions.iter().all(|it| *it == completion) {
                    self.completion = completion;
                }
                return Value::from_alternatives(values, span);
            }
        }
        Value::from_alternatives(
            values.into_iter().chain([Value::new(Data::Null, span)]),
            span,
        )
    }

    fn evaluate_loop(
        &mut self,
        names: &[String],
        iterable: &Value,
        body: &Expr,
        scope: &Rc<Scope>,
    ) {
        let (elements, is_exact) = iterable.list_elements();
        for (key, value) in elements {
            let run_body = |interpreter: &mut Self| {
                let scope = scope.create_child();
                let is_go = body.span.is_in(super::language::Language::Go);
                let values = match (names.len(), value.get_items()) {
                    (2.., Some(items))
                        if !is_go && !iterable.is_map() && items.len() == names.len() =>
                    {
                        items
                    }
                    (2, _) => vec![key, value],
                    (1, _) => vec![value],
                    _ => vec![Value::unknown(&body.span); names.len()],
                };
                for (name, value) in names.iter().zip(values) {
                    scope.declare_variable(name, value, interpreter.context.branch_id);
                }
                interpreter.evaluate_expression(body, &scope)
            };
            let _ = if is_exact {
                run_body(self)
            } else {
                self.run_conditionally(run_body)
            };
            if self.completion == Completion::Return {
                return;
            }
            self.completion = Completion::Normal;
        }
    }
}

/// A worker is reused, so reference cycles must not outlive the job.
impl Drop for Interpreter<'_> {
    fn drop(&mut self) {
        self.captured_scopes.iter().for_each(|scope| scope.clear());
        for object in &self.objects {
            drop(std::mem::take(&mut RefCell::borrow_mut(object).entries));
        }
    }
}

/// Makes later assignments to the objects in `values` add alternatives. The code after a
/// conditional `return` must not overwrite what was returned.
fn preserve_entries(mut values: Vec<Value>) {
    const NO_BRANCH_ID: usize = usize::MAX;
    while let Some(value) = values.pop() {
        for object in value.get_alternatives().iter().filter_map(Value::as_object) {
            let mut object = object.borrow_mut();
            if std::mem::replace(&mut object.origin.branch_id, NO_BRANCH_ID) != NO_BRANCH_ID {
                values.extend(object.entries.values().map(|it| it.value.clone()));
                values.extend(object.items.iter().flatten().cloned());
            }
        }
    }
}

fn apply_operator(operator: Operator, left: &Value, right: Value, span: &Span) -> Value {
    let conditions = (left.to_condition(), right.to_condition());
    let condition = match (operator, conditions) {
        (Operator::Equal, _) => left.compare_values(&right),
        (Operator::NotEqual, _) => left.compare_values(&right).map(|it| !it),
        (Operator::And, (Some(false), _) | (_, Some(false))) => Some(false),
        (Operator::Or, (Some(true), _) | (_, Some(true))) => Some(true),
        (Operator::And | Operator::Or, (Some(_), condition)) => condition,
        (Operator::And | Operator::Or, _) => None,
        (Operator::Coalesce, _) => return left.coalesce(right),
        (Operator::Initialize, _) => {
            let is_set = |it: &&Value| !it.is_unknown() && it.to_condition() != Some(false);
            let current_values = left.get_alternatives().iter().filter(is_set).cloned();
            return Value::from_alternatives(current_values.chain([right]), span);
        }
    };
    Value::from_condition(condition, span)
}
