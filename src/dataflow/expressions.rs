//! Backward analysis: from an expression to its possible values.

use super::{Evaluator, Expr, Key, Part, Term, Value, Values};
use crate::syntax::{Flags, Kind, NodeId, Op};

/// Step budget for spelling out a concatenated key.
const KEY_STEP_BUDGET: u32 = 8;

impl<'t> Evaluator<'t> {
    pub fn eval(&mut self, expr: Expr) -> Values {
        let value = match self.tree.kind(expr.node) {
            Kind::Text => Value::Literal(expr.node),
            Kind::Number => Value::Number(expr.node),
            Kind::Regex => Value::Regex(expr.node),
            Kind::Null => Value::Null,
            Kind::Undefined | Kind::Empty => Value::Undefined,
            Kind::True => Value::Bool(true),
            Kind::False => Value::Bool(false),
            Kind::Unary => Value::Scalar,
            Kind::Function | Kind::Class | Kind::Object
                if let Some(id) = self.resolve_library_value(expr.node) =>
            {
                Value::External(id)
            }
            Kind::Function => Value::Function(expr),
            Kind::Class => Value::Class(expr),
            Kind::Object => Value::Object(expr),
            Kind::ImportMeta => self.intern_external(Term::Meta(expr.node)),
            _ => {
                return self.memoize_fixpoint(
                    |evaluator| &mut evaluator.caches.expressions,
                    expr,
                    |evaluator| evaluator.eval_compound(expr),
                );
            }
        };
        value.into()
    }

    /// The values of the child of `expr` at `index`.
    pub fn eval_child(&mut self, expr: Expr, index: usize) -> Values {
        self.eval(expr.with_node(self.tree.child(expr.node, index)))
    }

    pub fn eval_part(&mut self, expr: Expr) -> Part {
        Part {
            node: expr.node,
            values: self.eval(expr),
        }
    }

    fn eval_compound(&mut self, expr: Expr) -> Values {
        let (tree, node) = (self.tree, expr.node);
        match tree.kind(node) {
            Kind::Name | Kind::Call | Kind::Member
                if let Some(id) = self.resolve_library_value(node) =>
            {
                self.eval_term(self.get_term(id))
            }
            Kind::Name => {
                let values = self.eval_variable(expr);
                let values = self.narrow_by_type_tests(values, expr);
                self.narrow_values(values, expr)
            }
            Kind::Member
                if tree.name(node) == "value"
                    && let Some(values) =
                        self.eval_ref_value(expr.with_node(tree.first_child(node))) =>
            {
                self.narrow_values(values, expr)
            }
            Kind::Member | Kind::Index => {
                let objects = self.eval_child(expr, 0);
                let keys = self.eval_keys(expr);
                let mut values: Values = keys
                    .iter()
                    .flat_map(|&key| self.read_property(&objects, key, expr))
                    .collect();
                if keys == [Key::Any]
                    && objects
                        .iter()
                        .any(|object| matches!(object, Value::Object(_) | Value::List(_)))
                {
                    values.insert(Value::Undefined);
                }
                self.narrow_values(values, expr)
            }
            // A test of a URL's protocol also applies to its string form.
            Kind::Call
                if self.is_taint_mode()
                    && matches!(tree.name(tree.first_child(node)), "toString" | "String") =>
            {
                let values = self.eval_call(expr);
                self.narrow_values(values, expr)
            }
            Kind::Call | Kind::New => self.eval_call(expr),
            Kind::This => self.eval_this(expr),
            Kind::Super => self.eval_super(expr),
            Kind::Template => self.eval_concatenation(expr, tree.children(node)),
            Kind::Array => self
                .eval_list(expr, tree.children(node).map(|item| expr.with_node(item)))
                .into(),
            Kind::Binary => self
                .platform
                .eval_operator(self, expr)
                .unwrap_or_else(|| self.eval_binary(expr)),
            Kind::Assign if tree.op(node) == Op::Arithmetic => Value::Scalar.into(),
            Kind::Assign if tree.op(node) == Op::None => self.eval_child(expr, 1),
            Kind::Assign => self
                .eval_child(expr, 0)
                .into_iter()
                .chain(self.eval_child(expr, 1))
                .collect(),
            Kind::Conditional
                if let Some(operand) = self.find_nullish_operand(expr)
                    && let Some(value @ Value::Bool(_)) = self.eval(operand).as_single() =>
            {
                value.into()
            }
            Kind::Conditional => {
                let test = expr.with_node(tree.first_child(node));
                let branches = [(true, 1), (false, 2)].into_iter();
                branches
                    .flat_map(|(truth, index)| {
                        if self.is_outcome_feasible(test, truth) {
                            self.eval_child(expr, index)
                        } else {
                            Values::default()
                        }
                    })
                    .collect()
            }
            Kind::Await if tree.has_flags(node, Flags::YIELD) => self.eval_yield(expr),
            Kind::Await => {
                let promises = self.eval_child(expr, 0);
                self.resolve_thenables(promises)
            }
            Kind::Sequence => self.eval(expr.with_node(tree.last_child(node))),
            Kind::Module => self.eval_import(expr),
            Kind::Spread => self.eval_spread_operand(expr),
            _ => Values::unknown(),
        }
    }

    /// The left operand of a `??` that was lowered to `(t = operand) != null ? t : fallback`.
    pub(super) fn find_nullish_operand(&self, conditional: Expr) -> Option<Expr> {
        let tree = self.tree;
        let (test, result) = (
            tree.first_child(conditional.node),
            tree.child(conditional.node, 1),
        );
        let assignment = tree.first_child(test);
        let is_lowered = tree.op(test) == Op::NotEqual
            && tree.kind(tree.last_child(test)) == Kind::Null
            && tree.kind(assignment) == Kind::Assign
            && tree.kind(result) == Kind::Name
            && tree.kind(tree.first_child(assignment)) != Kind::Member
            && tree.symbol(tree.first_child(assignment)) == tree.symbol(result);
        is_lowered.then(|| conditional.with_node(tree.last_child(assignment)))
    }

    fn eval_binary(&mut self, expr: Expr) -> Values {
        match self.tree.op(expr.node) {
            Op::Add => self.eval_concatenation(expr, self.tree.get_add_operands(expr.node)),
            Op::And => self.eval_child(expr, 1),
            op @ (Op::Or | Op::Nullish) => {
                let left = self.eval_child(expr, 0);
                let falls_through = |value: Value| {
                    if op == Op::Or {
                        self.get_truthiness(value).map(|truth| !truth)
                    } else {
                        self.get_truthiness(value).map(|_| value.is_nullish())
                    }
                };
                let always_short_circuits = !left.is_empty()
                    && left
                        .iter()
                        .all(|&value| falls_through(value) == Some(false));
                let mut values = left.without(|value| falls_through(value) == Some(true));
                if !always_short_circuits {
                    values.extend(self.eval_child(expr, 1));
                }
                values
            }
            _ => Value::Scalar.into(),
        }
    }

    /// Whether `value` is truthy, or `None` if that is unknown.
    pub fn get_truthiness(&self, value: Value) -> Option<bool> {
        match value {
            Value::Undefined | Value::Null => Some(false),
            Value::Bool(truth) => Some(truth),
            Value::Number(node) => Some(self.tree.number(node) != 0.0),
            Value::Literal(node) => Some(!self.tree.name(node).is_empty()),
            Value::External(id) => (self.get_term(id) == Term::Window).then_some(true),
            Value::Unknown | Value::Scalar | Value::Text(_) | Value::Tainted(_) => None,
            _ => Some(true),
        }
    }

    /// The keys that a `Member`, an `Index` or a `Property` may have.
    pub fn eval_keys(&mut self, expr: Expr) -> Vec<Key<'t>> {
        let tree = self.tree;
        let computed_key = if tree.kind(expr.node) == Kind::Member {
            NodeId::NONE
        } else {
            tree.child(expr.node, 1)
        };
        if !computed_key.exists() {
            return vec![Key::Named(tree.name(expr.node))];
        }
        let keys = self.eval_key_values(expr.with_node(computed_key));
        self.convert_to_keys(&keys)
    }

    /// The values of `key`. A concatenation that spells a name in the code becomes that literal.
    pub fn eval_key_values(&mut self, key: Expr) -> Values {
        let values = self.eval(key);
        if !self.is_taint_mode() || !matches!(values.as_single(), Some(Value::Text(_))) {
            return values;
        }
        let tree = self.tree;
        let find_literal = |text: &String| tree.key_nodes_named(text).next().map(Value::Literal);
        let texts = self
            .run_with_budget(KEY_STEP_BUDGET, |evaluator| {
                evaluator.render_strings(&values)
            })
            .0;
        texts
            .iter()
            .map(find_literal)
            .collect::<Option<_>>()
            .unwrap_or(values)
    }

    pub fn convert_to_keys(&self, values: &[Value]) -> Vec<Key<'t>> {
        let to_key = |value: &Value| match *value {
            Value::Literal(node) => Some(Key::Named(self.tree.name(node))),
            Value::Number(node) if self.tree.number(node) >= 0.0 => {
                Some(Key::Index(self.tree.number(node) as usize))
            }
            _ => None,
        };
        let keys: Option<Vec<_>> = values
            .iter()
            .filter(|value| !value.is_nullish())
            .map(to_key)
            .collect();
        keys.filter(|keys| !keys.is_empty())
            .unwrap_or_else(|| vec![Key::Any])
    }
}
