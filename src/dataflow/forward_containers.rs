//! Forward flow of a value through stores to, and loads from, objects and lists.

use super::forward::ForwardSolver;
use super::{Evaluator, Expr, Key, Term, Value, collections};
use crate::syntax::{Flags, Kind, NodeId, Variable};

impl<'t> ForwardSolver<'_, 't> {
    pub(super) fn store_in_literal(&mut self, property: Expr) {
        let tree = self.evaluator.tree;
        let element = property.with_node(tree.parent(tree.parent(property.node)));
        if tree.name(property.node) == "value" && self.evaluator.is_element_creation(element) {
            self.evaluator
                .find_context_consumers(element)
                .into_iter()
                .for_each(|call| self.enqueue_expr(call));
        }
        if tree.name(property.node) == "ref" && self.evaluator.is_element_creation(element) {
            self.propagate_to_renderers(element, 1);
        }
        if tree.has_flags(property.node, Flags::GETTER)
            || tree.has_flags(property.node, Flags::SETTER)
            || tree.name(property.node) == "constructor"
        {
            return;
        }
        self.store_in_owner(property);
    }

    pub(super) fn store_in_owner(&mut self, property: Expr) {
        let owner = self.evaluator.get_property_owner(property);
        for key in self.evaluator.eval_keys(property) {
            self.store_in_containers(&[owner], key);
        }
    }

    pub(super) fn store_in_containers(&mut self, containers: &[Value], key: Key<'t>) {
        let tree = self.evaluator.tree;
        for &container in containers {
            match (self.evaluator.get_external_term(container), key) {
                _ if !self.visited_stores.insert((container, key)) => {}
                (Some(Term::Window), Key::Named(name)) => {
                    let Some(symbol) = tree.find_symbol(name) else {
                        continue;
                    };
                    self.propagate_to_reads(
                        Variable::Global(symbol),
                        Expr::without_context(NodeId::NONE),
                    );
                }
                _ => {
                    let enters_calls = self.enters_calls;
                    let compute = |evaluator: &mut Evaluator<'t>| {
                        let aliases = evaluator.find_aliases(container);
                        let mut load_solver = ForwardSolver::new(evaluator, enters_calls);
                        load_solver.propagate_to_loads(&aliases, key);
                        load_solver.reached.into()
                    };
                    let loads = self.evaluator.memoize_query(
                        |evaluator| &mut evaluator.caches.loads,
                        (container, key, enters_calls),
                        compute,
                    );
                    loads
                        .unwrap_or_default()
                        .iter()
                        .for_each(|&expr| self.enqueue_expr(expr));
                }
            }
        }
    }

    /// Stores the value under `key` in the container created at `allocation_site`.
    pub(super) fn store_in_allocation(&mut self, allocation_site: Expr, key: Key<'t>) {
        if self
            .visited_stores
            .insert((Value::Object(allocation_site), key))
        {
            let aliases = self.evaluator.trace_forward_flow(allocation_site);
            self.propagate_to_loads(&aliases, key);
        }
    }

    /// Propagates the value to every load of `key` from `containers`.
    fn propagate_to_loads(&mut self, containers: &[Expr], key: Key<'t>) {
        let tree = self.evaluator.tree;
        let is_element_key = !matches!(key, Key::Named(_));
        for &container in containers {
            let parent = container.with_node(tree.parent(container.node));
            match (tree.kind(container.node), tree.kind(parent.node)) {
                (Kind::ObjectPattern, _) => {
                    let properties = tree.children(container.node).filter(|&child| {
                        tree.kind(child) == Kind::Property
                            && (key == Key::Any || key == Key::Named(tree.name(child)))
                    });
                    properties.for_each(|property| {
                        self.enqueue_expr(container.with_node(tree.first_child(property)))
                    });
                }
                (Kind::ArrayPattern, _) => {
                    let elements = tree
                        .children(container.node)
                        .enumerate()
                        .filter(|&(index, _)| key == Key::Any || key == Key::Index(index));
                    elements
                        .for_each(|(_, element)| self.enqueue_expr(container.with_node(element)));
                }
                (_, Kind::Member) if is_element_key => self.propagate_load_by_method(container),
                (_, Kind::Member)
                    if key == Key::Named(tree.name(parent.node))
                        && !tree.is_written(parent.node) =>
                {
                    self.enqueue_expr(parent)
                }
                (_, Kind::Index)
                    if tree.is_first_child(container.node) && !tree.is_written(parent.node) =>
                {
                    let read_keys = self
                        .evaluator
                        .run_with_budget(30, |evaluator| evaluator.eval_keys(parent))
                        .0;
                    if key == Key::Any
                        || read_keys
                            .iter()
                            .any(|&read_key| read_key == key || read_key == Key::Any)
                    {
                        self.enqueue_expr(parent);
                    }
                }
                (_, Kind::ForEach)
                    if is_element_key && tree.child(parent.node, 1) == container.node =>
                {
                    let target = tree.first_child(parent.node);
                    self.enqueue_expr(container.with_node(if tree.kind(target) == Kind::Declare {
                        tree.first_child(target)
                    } else {
                        target
                    }));
                }
                (_, Kind::Spread) => self.propagate_spread(parent, key),
                (_, Kind::Call) if !tree.is_first_child(container.node) => {
                    self.propagate_load_by_call(parent, container.node, key)
                }
                (_, Kind::ExportAll) => {
                    self.store_in_containers(&[Value::Namespace(tree.parent(parent.node))], key)
                }
                _ => {}
            }
        }
    }

    fn propagate_spread(&mut self, spread: Expr, key: Key<'t>) {
        let tree = self.evaluator.tree;
        let target = spread.with_node(tree.parent(spread.node));
        match (tree.kind(target.node), key) {
            (Kind::Object, _) => self.store_in_containers(&[Value::Object(target)], key),
            (Kind::Array, _) => self.store_in_allocation(target, Key::Any),
            (Kind::Call | Kind::New, Key::Index(index))
                if self.evaluator.consume_step() && index < 8 =>
            {
                self.propagate_argument(
                    target,
                    tree.child_index(spread.node) - 1 + index,
                    spread.node,
                )
            }
            _ => {}
        }
    }

    fn propagate_load_by_call(&mut self, call: Expr, argument: NodeId, key: Key<'t>) {
        let tree = self.evaluator.tree;
        match (tree.name(tree.first_child(call.node)), key) {
            ("values" | "from", _) => self.store_in_allocation(call, Key::Any),
            _ if tree.child_index(argument) > 1
                && self.evaluator.get_object_function_name(call) == "assign" =>
            {
                let targets = self.evaluator.eval_child(call, 1);
                self.store_in_containers(&targets, key);
            }
            ("apply", Key::Index(index)) => self
                .evaluator
                .enter_call_targets(call)
                .into_iter()
                .for_each(|env| self.propagate_to_parameter(env, index)),
            _ => {}
        }
    }

    fn propagate_load_by_method(&mut self, container: Expr) {
        let Some((method, call)) = self.evaluator.tree.find_method_call(container.node) else {
            return;
        };
        let call = container.with_node(call);
        if collections::is_element_accessor(method) {
            self.enqueue_expr(call);
        } else if collections::is_subset_method(method) {
            self.store_in_allocation(call, Key::Any);
        }
        if collections::is_iteration_method(method) {
            self.propagate_to_callback(call);
        }
    }

    fn propagate_to_callback(&mut self, call: Expr) {
        for callback in self.evaluator.eval_child(call, 1) {
            if let Value::Function(function) = callback {
                self.enqueue_expr(
                    function.with_node(
                        self.evaluator
                            .tree
                            .first_child(self.evaluator.tree.first_child(function.node)),
                    ),
                );
            }
        }
    }
}
