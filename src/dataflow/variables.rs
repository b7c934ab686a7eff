//! The values of variables and patterns.

use super::{CallKind, Env, Evaluator, Expr, Key, Part, Term, Value, Values};
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId, Op, Symbol, Variable};

/// Step budget that suffices to resolve a wrapper's parameter to `window`.
const WINDOW_STEP_BUDGET: u32 = 40;

impl<'t> Evaluator<'t> {
    pub(super) fn eval_variable(&mut self, read: Expr) -> Values {
        let tree = self.tree;
        let variable = self.bindings.resolve_variable(read.node);
        let scope = variable.scope();
        if !scope.exists() {
            return self.eval_global(tree.name(read.node), read);
        }
        if self.bindings.get_writes(variable).is_empty() {
            // The name of a named function or class expression, used inside its own body.
            return self.eval(self.exit_scope(read.with_node(scope)));
        }
        self.eval_reaching_writes(variable, read)
    }

    pub(super) fn eval_global(&mut self, name: &'t str, read: Expr) -> Values {
        let tree = self.tree;
        let symbol = tree.find_symbol(name).unwrap_or(Symbol::NONE);
        let variable = Variable::Global(symbol);
        let is_declared = self
            .bindings
            .get_writes(variable)
            .iter()
            .any(|&write| tree.kind(write) == Kind::Bind);
        let mut values = self.eval_reaching_writes(variable, read);
        if !is_declared {
            match name {
                "undefined" => return Value::Undefined.into(),
                "NaN" | "Infinity" => return Value::Scalar.into(),
                "window" | "self" | "globalThis" => {
                    return self.intern_external(Term::Window).into();
                }
                "arguments" => return self.eval_arguments_object(read),
                _ if name.contains(HOLE) => return Values::unknown(),
                _ => values.extend(
                    self.platform
                        .eval_global(self, read)
                        .unwrap_or_else(|| self.intern_external(Term::Global(name)).into()),
                ),
            }
        }
        for member in self.find_window_members(symbol, true) {
            if self.platform.has_window() || tree.name(tree.first_child(member)) != "window" {
                values.extend(self.eval_binding(Expr::without_context(member)));
            }
        }
        values
    }

    /// The writes (if `is_write`) or reads of the global `symbol` as a property of `window`.
    pub(super) fn find_window_members(&mut self, symbol: Symbol, is_write: bool) -> Vec<NodeId> {
        let tree = self.tree;
        let members = self.syntax_facts.members.entry((symbol, is_write));
        let members = members
            .or_insert_with(|| {
                tree.key_nodes(symbol)
                    .filter(|&node| {
                        tree.kind(node) == Kind::Member && tree.is_written(node) == is_write
                    })
                    .collect()
            })
            .clone();
        let mut is_on_window = |member: &NodeId| {
            let object = tree.first_child(*member);
            let may_be_window = tree.kind(object) == Kind::Name
                || tree.kind(object) == Kind::This
                    && tree.kind(tree.enclosing_function(object)) == Kind::Script;
            may_be_window
                && self
                    .run_with_budget(WINDOW_STEP_BUDGET, |evaluator| {
                        evaluator.eval(Expr::without_context(object))
                    })
                    .0
                    .iter()
                    .any(|&value| self.get_external_term(value) == Some(Term::Window))
        };
        members.iter().copied().filter(&mut is_on_window).collect()
    }

    /// The values that the writes reaching `read` store in `variable`.
    pub(super) fn eval_reaching_writes(&mut self, variable: Variable, read: Expr) -> Values {
        let tree = self.tree;
        let function = tree.enclosing_function(read.node);
        let declaration_env = self.restrict_context(variable.scope(), read.env).env;
        // Other writes to an outer variable may come from an earlier call.
        let is_in_current_call = |write| {
            tree.enclosing_function(write) == function
                && (tree.contains(function, variable.scope())
                    || write < read.node && tree.is_dominating_write(write, read.node))
        };
        let writes = self.find_reaching_writes(variable, read.node).into_iter();
        let writes: Vec<_> = writes
            .map(|write| {
                self.restrict_context(
                    write,
                    if is_in_current_call(write) {
                        read.env
                    } else {
                        declaration_env
                    },
                )
            })
            .collect();
        let values = self.apply_writes(Values::default(), &writes);
        if values.is_empty()
            && writes
                .iter()
                .any(|write| tree.is_bare_declaration(write.node))
            && writes.len() == 1
        {
            return Value::Undefined.into();
        }
        values
    }

    /// Applies `writes` in order. Appends are assumed to run in sequence, as when markup is built.
    pub(super) fn apply_writes(&mut self, mut values: Values, writes: &[Expr]) -> Values {
        let mut appended: Vec<Part> = Vec::new();
        for &write in writes {
            match self.tree.get_appended_operands(write.node) {
                Some(operands) => appended.extend(
                    operands
                        .into_iter()
                        .map(|operand| self.eval_part(write.with_node(operand))),
                ),
                None => {
                    values = self.flush_appends(values, &mut appended);
                    values.extend(self.eval_binding(write));
                }
            }
        }
        self.flush_appends(values, &mut appended)
    }

    fn flush_appends(&mut self, values: Values, appended: &mut Vec<Part>) -> Values {
        let Some(first) = appended.first() else {
            return values;
        };
        let start = Part {
            node: first.node,
            values,
        };
        self.add_parts([start].into_iter().chain(appended.drain(..)).collect())
    }

    /// The values bound to `pattern`, which is a binding pattern or an assigned member.
    pub fn eval_binding(&mut self, pattern: Expr) -> Values {
        self.memoize_fixpoint(
            |evaluator| &mut evaluator.caches.bindings,
            pattern,
            |evaluator| evaluator.compute_binding(pattern),
        )
    }

    fn compute_binding(&mut self, pattern: Expr) -> Values {
        let tree = self.tree;
        let parent = pattern.with_node(tree.parent(pattern.node));
        let grandparent = pattern.with_node(tree.parent(parent.node));
        match tree.kind(parent.node) {
            Kind::Declare
                if tree.kind(grandparent.node) == Kind::ForEach
                    && tree.is_first_child(parent.node) =>
            {
                self.eval_loop_variable(grandparent)
            }
            Kind::ForEach => self.eval_loop_variable(parent),
            Kind::Declare if tree.is_last_child(pattern.node) => Values::default(),
            Kind::Assign if tree.op(parent.node) == Op::Arithmetic => Value::Scalar.into(),
            Kind::Declare | Kind::Assign => {
                let values = self.eval_child(parent, 1);
                if tree.kind(parent.node) == Kind::Assign {
                    self.record_flow_step(values, parent.node)
                } else {
                    values
                }
            }
            Kind::Default => {
                let values = self.eval_binding(parent);
                let uses_default = values.is_empty()
                    || values.iter().any(|value| {
                        matches!(
                            value,
                            Value::Undefined
                                | Value::Unknown
                                | Value::Tainted(_)
                                | Value::External(_)
                        )
                    });
                let mut values = values.without(|value| value == Value::Undefined);
                if uses_default {
                    values.extend(self.eval_child(parent, 1));
                }
                values
            }
            Kind::Property => {
                let objects = self.eval_binding(grandparent);
                self.eval_keys(parent)
                    .into_iter()
                    .flat_map(|key| self.read_property(&objects, key, parent))
                    .collect()
            }
            // The elements of a rest array have other indices than in its source.
            Kind::Spread if tree.kind(grandparent.node) == Kind::ArrayPattern => {
                let mut lists = self.eval_binding(grandparent);
                let elements = self.eval_elements(&lists);
                lists.insert(
                    self.create_summary_list(Expr::without_context(NodeId::NONE), elements),
                );
                lists
            }
            Kind::Spread if tree.kind(grandparent.node) != Kind::Parameters => {
                self.eval_binding(grandparent)
            }
            Kind::Spread => self.eval_parameter(parent),
            Kind::Parameters => self.eval_parameter(pattern),
            Kind::Catch => self.eval_exception(
                grandparent.with_node(tree.first_child(grandparent.node)),
                parent.node,
            ),
            Kind::ArrayPattern => self
                .eval_state_binding(pattern)
                .unwrap_or_else(|| self.eval_destructured_element(pattern)),
            _ => Values::unknown(),
        }
    }

    pub(super) fn eval_destructured_element(&mut self, pattern: Expr) -> Values {
        let lists = self.eval_binding(pattern.with_node(self.tree.parent(pattern.node)));
        self.read_property(
            &lists,
            Key::Index(self.tree.child_index(pattern.node)),
            pattern,
        )
    }

    /// The values of the variable of `loop_expr` in its context.
    fn eval_loop_variable(&mut self, loop_expr: Expr) -> Values {
        match self
            .find_context_invocation(loop_expr)
            .map(|invocation| invocation.call_kind)
        {
            Some(CallKind::WithValue(value)) => value.into(),
            _ => self.eval_iteration_values(loop_expr),
        }
    }

    pub(super) fn eval_iteration_values(&mut self, loop_expr: Expr) -> Values {
        let iterables = self.eval_child(self.exit_scope(loop_expr), 1);
        if self.tree.op(loop_expr.node) == Op::In {
            self.flat_map_values(&iterables, Self::eval_key_strings)
        } else {
            let iterables: Values = iterables
                .into_iter()
                .map(|iterable| self.convert_to_iterable(iterable))
                .collect();
            self.eval_elements(&iterables)
        }
    }

    /// Resolves a constant or a context-fixed parameter to its defining expression.
    pub fn resolve_alias(&mut self, mut expr: Expr) -> Expr {
        for _ in 0..8 {
            let Some(write) = self.find_single_write(expr) else {
                break;
            };
            let parent = self.tree.parent(write.node);
            expr = match self.tree.kind(parent) {
                Kind::Declare
                    if !self.tree.is_last_child(write.node)
                        && !self.tree.contains(parent, expr.node)
                        || self.tree.kind(self.tree.last_child(parent)) == Kind::Function =>
                {
                    write.with_node(self.tree.child(parent, 1))
                }
                Kind::Parameters => match self.find_positional_argument(write) {
                    Some(argument) => argument,
                    None => break,
                },
                _ => break,
            };
            if self.is_keep_names_call(expr.node) {
                expr.node = self.tree.child(expr.node, 1);
            }
        }
        expr
    }

    pub fn find_single_write(&mut self, name: Expr) -> Option<Expr> {
        if self.tree.kind(name.node) != Kind::Name {
            return None;
        }
        let variable = self.bindings.resolve_variable(name.node);
        match *self.bindings.get_writes(variable) {
            [write] => Some(self.restrict_context(write, name.env)),
            _ => None,
        }
    }

    /// Whether `name` is bound by a callback parameter or loop variable, in a single-value context.
    pub(super) fn is_bound_to_single_value(&mut self, name: Expr) -> bool {
        let tree = self.tree;
        self.find_single_write(name)
            .filter(|write| write.env != Env::EMPTY)
            .is_some_and(|write| {
                let assignment = tree.find_enclosing_assignment(write.node);
                let scope_node = if assignment == write.node {
                    tree.enclosing_function(write.node)
                } else {
                    tree.parent(assignment)
                };
                self.find_context_invocation(write.with_node(scope_node))
                    .is_some_and(|invocation| {
                        matches!(invocation.call_kind, CallKind::WithValue(_))
                    })
            })
    }
}
