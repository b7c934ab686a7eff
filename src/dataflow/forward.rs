//! Forward analysis: from an expression to every expression that its value reaches.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{CallKind, Env, Evaluator, Expr, Invocation, Key, Term, Value};
use crate::syntax::{Flags, Kind, NodeId, Op, Variable};

const CONTAINER_ALIAS_STEP_BUDGET: u32 = 600;

impl<'t> Evaluator<'t> {
    /// The expressions and patterns that may hold the value of `source`, itself included.
    pub fn trace_forward_flow(&mut self, source: Expr) -> Rc<[Expr]> {
        self.run_alias_query(
            |evaluator| &mut evaluator.caches.forward_flows,
            source,
            |evaluator| evaluator.solve_forward_flow(vec![source], true),
        )
    }

    /// The expressions and patterns that may hold a function or an object.
    pub fn find_aliases(&mut self, value: Value) -> Rc<[Expr]> {
        self.find_aliases_in_scope(value, true)
    }

    /// If `is_interprocedural` is false, excludes aliases inside the functions that `value` is passed
    /// to, and for an instance returns only the aliases reached through `this`.
    pub(super) fn find_aliases_in_scope(
        &mut self,
        value: Value,
        is_interprocedural: bool,
    ) -> Rc<[Expr]> {
        let compute = |evaluator: &mut Self| {
            let mut sources = evaluator.find_this_references(value);
            if is_interprocedural || !matches!(value, Value::Instance(_)) {
                sources.extend(evaluator.find_allocation_sites(value));
            }
            evaluator.solve_forward_flow(sources, is_interprocedural)
        };
        if matches!(value, Value::Object(_) | Value::List(_)) {
            // Objects and lists are mutated near their allocation site. Distant uses are library reads.
            return self.run_with_budget_share(CONTAINER_ALIAS_STEP_BUDGET, |evaluator| {
                evaluator.run_alias_query(
                    |evaluator| &mut evaluator.caches.aliases,
                    (value, is_interprocedural),
                    compute,
                )
            });
        }
        self.run_alias_query(
            |evaluator| &mut evaluator.caches.aliases,
            (value, is_interprocedural),
            compute,
        )
    }

    fn find_allocation_sites(&mut self, value: Value) -> Vec<Expr> {
        match value {
            Value::Function(allocation_site)
            | Value::Class(allocation_site)
            | Value::Object(allocation_site)
            | Value::BoundFunction(allocation_site) => vec![allocation_site],
            Value::List(id) => Vec::from_iter(
                Some(self.get_list(id).allocation_site)
                    .filter(|allocation_site| allocation_site.node.exists()),
            ),
            Value::Namespace(root) => self
                .tree
                .find_importers(root)
                .map(Expr::without_context)
                .collect(),
            Value::External(id) => match self.get_term(id) {
                Term::Call(_, site) | Term::New(_, site) => vec![site],
                _ => Vec::new(),
            },
            Value::Instance(instance) => match self.get_frame(instance).invocation {
                Invocation {
                    call_kind: CallKind::Any,
                    ..
                } => self.find_instantiations(self.exit_scope(self.get_scope_expr(instance)), 4),
                Invocation {
                    call_kind: CallKind::Inherited(derived),
                    ..
                } => self.find_allocation_sites(Value::Instance(derived)),
                invocation => vec![invocation.site],
            },
            _ => Vec::new(),
        }
    }

    /// The instantiations of `class` and its subclasses, and each `this` in the subclasses.
    fn find_instantiations(&mut self, class: Expr, depth: usize) -> Vec<Expr> {
        let tree = self.tree;
        let value = if tree.kind(class.node) == Kind::Class {
            Value::Class(class)
        } else {
            Value::Function(class)
        };
        let mut sites: Vec<_> = self
            .find_aliases(value)
            .iter()
            .filter_map(|alias| Some(alias.with_node(tree.find_call_by_callee(alias.node)?)))
            .collect();
        if depth > 0 && tree.kind(class.node) == Kind::Class {
            for subclass in self.find_subclasses(class) {
                sites.extend(self.find_instantiations(subclass, depth - 1));
                let any_instance = self.push_frame(subclass, Invocation::ANY);
                let this_nodes = tree
                    .subtree(subclass.node)
                    .filter(|&node| matches!(tree.kind(node), Kind::This | Kind::Super));
                sites.extend(this_nodes.map(|node| Expr {
                    node,
                    env: any_instance,
                }));
            }
        }
        sites
    }

    fn solve_forward_flow(&mut self, sources: Vec<Expr>, enters_calls: bool) -> Rc<[Expr]> {
        let tree = self.tree;
        let mut solver = ForwardSolver::new(self, enters_calls);
        sources
            .into_iter()
            .for_each(|source| solver.enqueue_expr(source));
        // Flows through containers start nested alias queries, so direct flows are processed first.
        let (mut processed_count, mut deferred) = (0, VecDeque::new());
        loop {
            let next_direct = solver.reached.get(processed_count).copied();
            processed_count += usize::from(next_direct.is_some());
            let Some(expr) = next_direct.or_else(|| deferred.pop_front()) else {
                break;
            };
            let parent = tree.parent(expr.node);
            let is_stored = matches!(tree.kind(expr.node), Kind::Member | Kind::Index)
                && tree.is_written(expr.node)
                || matches!(tree.kind(parent), Kind::Property | Kind::Array)
                    && !tree.is_written(expr.node)
                || tree.kind(parent) == Kind::Call && tree.receiver(parent).exists();
            match tree.kind(parent) {
                // Most aliases are only the object of a member read, which does not propagate the value.
                Kind::Member if !matches!(tree.kind(expr.node), Kind::Function | Kind::Class) => {}
                _ if is_stored && next_direct.is_some() => deferred.push_back(expr),
                _ if solver.evaluator.consume_step() => solver.propagate_to_parent(expr),
                _ => break,
            }
        }
        solver.reached.into()
    }
}

pub(super) struct ForwardSolver<'e, 't> {
    pub evaluator: &'e mut Evaluator<'t>,
    pub enters_calls: bool,
    visited: FxHashSet<Expr>,
    /// The containers that the value was stored in, each identified by its allocation site.
    pub visited_stores: FxHashSet<(Value, Key<'t>)>,
    pub reached: Vec<Expr>,
}

impl<'e, 't> ForwardSolver<'e, 't> {
    pub fn new(evaluator: &'e mut Evaluator<'t>, enters_calls: bool) -> Self {
        Self {
            evaluator,
            enters_calls,
            visited: FxHashSet::default(),
            visited_stores: FxHashSet::default(),
            reached: Vec::new(),
        }
    }

    pub(super) fn enqueue_expr(&mut self, expr: Expr) {
        if expr.node.exists() && self.visited.insert(expr) {
            self.reached.push(expr);
        }
    }

    fn propagate_to_parent(&mut self, expr: Expr) {
        let tree = self.evaluator.tree;
        let (node, parent) = (expr.node, expr.with_node(tree.parent(expr.node)));
        let is_pattern = tree.is_written(node)
            || tree.kind(parent.node) == Kind::Parameters
            || tree.kind(parent.node) == Kind::Declare && tree.is_first_child(node);
        if is_pattern {
            return self.propagate_to_pattern(expr);
        }
        if matches!(tree.kind(node), Kind::Function | Kind::Class) && !tree.name(node).is_empty() {
            self.propagate_to_reads(
                Variable::Local {
                    symbol: tree.symbol(node),
                    scope: node,
                },
                expr,
            );
        }
        match (tree.kind(parent.node), tree.op(parent.node)) {
            (Kind::Declare | Kind::Default, _) => {
                self.enqueue_expr(parent.with_node(tree.first_child(parent.node)))
            }
            (Kind::Assign, Op::None | Op::And | Op::Or | Op::Nullish) => {
                self.enqueue_expr(parent.with_node(tree.first_child(parent.node)));
                self.enqueue_expr(parent);
            }
            (Kind::Binary, Op::Or | Op::Nullish) | (Kind::Await, _) => self.enqueue_expr(parent),
            (Kind::Sequence, _) | (Kind::Binary, Op::And) if tree.is_last_child(node) => {
                self.enqueue_expr(parent)
            }
            (Kind::Conditional, _) if !tree.is_first_child(node) => self.enqueue_expr(parent),
            (Kind::Property, _) if tree.is_first_child(node) => self.store_in_literal(parent),
            (Kind::Array, _) => {
                self.store_in_allocation(parent, Key::Index(tree.child_index(node)))
            }
            (Kind::Return, _) => {
                self.propagate_return_value(expr.with_node(tree.enclosing_function(node)))
            }
            (Kind::Export, _) => self.store_in_containers(
                &[Value::Namespace(tree.parent(parent.node))],
                Key::Named(tree.name(parent.node)),
            ),
            (Kind::Call | Kind::New, _) if !tree.is_first_child(node) => {
                self.propagate_argument(parent, tree.child_index(node) - 1, node)
            }
            _ => {}
        }
    }

    fn propagate_to_pattern(&mut self, pattern: Expr) {
        let tree = self.evaluator.tree;
        match tree.kind(pattern.node) {
            Kind::Bind | Kind::Name => {
                let variable = self.evaluator.bindings.resolve_variable(pattern.node);
                self.propagate_to_reads(variable, pattern);
                if tree.has_flags(variable.scope(), Flags::PYTHON) {
                    self.store_in_containers(
                        &[Value::Namespace(variable.scope())],
                        Key::Named(tree.name(pattern.node)),
                    );
                }
            }
            Kind::Default | Kind::Spread => {
                self.enqueue_expr(pattern.with_node(tree.first_child(pattern.node)))
            }
            Kind::ObjectPattern => tree
                .children(pattern.node)
                .filter(|&child| tree.kind(child) == Kind::Spread)
                .for_each(|rest| self.enqueue_expr(pattern.with_node(tree.first_child(rest)))),
            // An event handler escapes to the event source, which `find_invocations` models.
            Kind::Member if self.evaluator.platform.is_boundary(tree.name(pattern.node)) => {}
            Kind::Member
                if tree.name(tree.first_child(pattern.node)) == "exports"
                    && self.is_imported(pattern.node) =>
            {
                self.store_in_containers(
                    &[Value::Namespace(tree.script(pattern.node).root)],
                    Key::Named(tree.name(pattern.node)),
                );
            }
            Kind::Member | Kind::Index => {
                let objects = self.evaluator.eval_child(pattern, 0);
                for key in self.evaluator.eval_keys(pattern) {
                    self.store_in_containers(&objects, key);
                }
            }
            _ => {}
        }
    }

    fn is_imported(&self, node: NodeId) -> bool {
        let tree = self.evaluator.tree;
        tree.find_importers(tree.script(node).root).next().is_some()
    }

    pub(super) fn propagate_to_reads(&mut self, variable: Variable, write: Expr) {
        let tree = self.evaluator.tree;
        let declaration_env = self
            .evaluator
            .restrict_context(variable.scope(), write.env)
            .env;
        let writes = self.evaluator.bindings.get_writes(variable);
        let function = tree.enclosing_function(write.node);
        let is_reassigned = writes.len() > 1 && writes.contains(&write.node);
        for &read in self.evaluator.bindings.get_reads(variable).iter() {
            if !is_reassigned
                || self.evaluator.consume_step()
                    && self
                        .evaluator
                        .find_reaching_writes(variable, read)
                        .contains(&write.node)
            {
                let env = if write.env != Env::EMPTY && tree.contains(function, read) {
                    write.env
                } else {
                    declaration_env
                };
                self.enqueue_expr(self.evaluator.restrict_context(read, env));
            }
        }
        if let Variable::Global(symbol) = variable {
            self.evaluator
                .find_window_members(symbol, false)
                .into_iter()
                .for_each(|member| self.enqueue_expr(Expr::without_context(member)));
        }
    }
}
