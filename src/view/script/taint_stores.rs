//! Resolves the assignments and insertions that put tool data into an object.

use super::{ScriptAnalyzer, dom_state, step_budget};
use crate::dataflow::{CallKind, Expr, Invocation, Value};
use crate::model::facts::UnverifiedReason;
use crate::syntax::bindings::Variable;
use crate::syntax::{Flags, Kind, NodeId, Symbol};

impl ScriptAnalyzer<'_> {
    pub(super) fn resolve_store(&mut self, member: Expr) {
        let tree = self.tree;
        if !self.confirm_taint(member) {
            return;
        }
        let key = tree.symbol(member.node);
        let (objects, is_complete) = self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, |evaluator| {
                evaluator.eval_child(member, 0)
            });
        let mut objects = objects.without(Value::is_nullish);
        objects.extend(objects.is_empty().then_some(Value::Unknown));
        for object in objects {
            if let Some(channel) = self.find_escape_channel(object).filter(|_| is_complete) {
                self.record_unresolved_store(member.node, channel);
            }
            match object {
                Value::External(id) => {
                    self.evaluator
                        .flow_index
                        .add_external_store(Some(id), key, member.node);
                    self.mark_external_object(id);
                }
                Value::Unknown | Value::Tainted(_) if key == Symbol::NONE => {
                    self.record_escape(
                        tree.parent(member.node),
                        UnverifiedReason::UnresolvedOperation,
                    );
                }
                Value::Unknown | Value::Tainted(_) => {
                    self.evaluator
                        .flow_index
                        .add_external_store(None, key, member.node)
                }
                _ => {
                    self.record_store(object, member.node);
                    self.record_intercepted_store(object, member);
                }
            }
            let allocation = self.evaluator.get_allocation(object);
            if allocation.is_none() {
                self.mark_property_reads(key);
            }
            let is_own_setter = |&setter: &NodeId| {
                matches!(object, Value::Instance(_))
                    || allocation.is_none_or(|allocation| allocation.node == tree.parent(setter))
            };
            let setters = self.transfers.setters_by_key.entry(key).or_insert_with(|| {
                let nodes = tree.key_nodes(key);
                nodes
                    .filter(|&node| tree.has_flags(node, Flags::SETTER))
                    .collect()
            });
            for setter in setters.clone().into_iter().filter(is_own_setter) {
                self.record_invocation(
                    tree.first_child(setter),
                    Invocation::new(member, CallKind::Setter),
                );
            }
        }
    }

    /// The object of a store is not tracked, so any read of the key may see the value.
    pub(super) fn mark_property_reads(&mut self, key: Symbol) {
        let name = self.tree.symbol_text(key);
        match name {
            "innerHTML" | "outerHTML" => {}
            _ if dom_state::TEXT_PROPERTIES.contains(&name) => {
                ["textContent", "innerText", "innerHTML"]
                    .into_iter()
                    .for_each(|key| self.reach.mark_name(&self.evaluator, key))
            }
            _ => self.reach.mark_key(&self.evaluator, key),
        }
        let globals = self.evaluator.bindings.get_reads(Variable::Global(key));
        globals.iter().for_each(|&read| self.reach.mark_node(read));
    }

    pub(super) fn record_store(&mut self, object: Value, store: NodeId) {
        if let Some(allocation) = self.evaluator.get_allocation(object) {
            self.evaluator.flow_index.add_store(allocation, store);
            self.mark_allocation(object);
        }
    }

    fn mark_allocation(&mut self, object: Value) {
        let Some(allocation) = self.evaluator.get_allocation(object) else {
            return;
        };
        self.reach.mark_node(allocation.node);
        if let Value::Instance(instance) = object {
            let hierarchy = self
                .evaluator
                .run_with_budget(step_budget::MEDIUM, |evaluator| {
                    evaluator.collect_class_hierarchy(instance)
                })
                .0;
            hierarchy.iter().for_each(|class| {
                self.reach
                    .mark_this(&self.evaluator, class.node, NodeId::NONE)
            });
        }
    }

    pub(super) fn resolve_builtin_store(&mut self, site: Expr, receiver: Option<Value>) {
        match receiver {
            Some(list @ Value::List(_)) if self.evaluator.is_insertion(site.node) => {
                self.record_store(list, site.node)
            }
            Some(iterator) if let Some(generator) = self.evaluator.find_generator(iterator) => {
                self.mark_resumptions(generator, site)
            }

            Some(instance @ Value::Instance(_)) => self.mark_allocation(instance),
            None if self
                .evaluator
                .run_with_budget(step_budget::SHALLOW, |evaluator| {
                    evaluator.is_property_definition(site)
                })
                .0 =>
            {
                for target in self.evaluate_values(
                    site.with_node(self.tree.child(site.node, 1)),
                    step_budget::MEDIUM,
                ) {
                    match target {
                        Value::External(id) => self.mark_external_object(id),
                        Value::Unknown => {
                            self.record_escape(site.node, UnverifiedReason::UnresolvedOperation)
                        }
                        _ => self.record_store(target, site.node),
                    }
                    if let Some(channel) = self.find_escape_channel(target) {
                        self.record_unresolved_store(site.node, channel);
                    }
                }
            }
            _ => {}
        }
    }

    /// Marks the `yield` expressions of `generator`, if `call` resumes it.
    fn mark_resumptions(&mut self, generator: NodeId, call: Expr) {
        let tree = self.tree;
        let is_resumed = tree.name(tree.first_child(call.node)) == "next";
        for node in tree
            .local_descendants(generator)
            .filter(|&node| is_resumed && tree.has_flags(node, Flags::YIELD))
        {
            self.evaluator.flow_index.add_assumed_taint(node);
            self.reach.mark_node(node);
        }
    }

    /// Marks the reads of the properties that subclasses of `Event` have.
    pub(super) fn mark_event_fields(&mut self) {
        let tree = self.tree;
        let classes = dom_state::find_event_classes(&mut self.evaluator);
        for node in classes.into_iter().flat_map(|class| tree.subtree(class)) {
            if tree.kind(node) == Kind::Property
                || tree.kind(node) == Kind::Member && tree.is_written(node)
            {
                self.reach.mark_key(&self.evaluator, tree.symbol(node));
            }
        }
    }
}
