//! Calls and stores that a forward pass from the taint sources found.
//!
//! An alias query may miss a caller or a write when it runs out of budget or meets a library.
//! Backward queries therefore also consult this index, which has those that carry tainted data.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{CallKind, Evaluator, Expr, Invocation, Key, TermId, Value, Values};
use crate::syntax::{Kind, NodeId, Symbol};

/// Identifies objects by the node that creates them and, if known, the call that ran that node.
#[derive(Clone, Copy)]
pub struct Allocation {
    pub node: NodeId,
    pub call: NodeId,
}

#[derive(Default)]
pub struct FlowIndex {
    /// By function or class.
    invocations: FxHashMap<NodeId, Vec<Invocation>>,
    /// By `Allocation::node`: the `Allocation::call`, and the written member or the mutating call.
    stores: FxHashMap<NodeId, Vec<(NodeId, NodeId)>>,
    /// By `Allocation::node` of an escaped object: the stores whose unresolved target may be it.
    possible_stores: FxHashMap<NodeId, Vec<NodeId>>,
    /// The functions whose result the forward pass reached.
    tainted_functions: FxHashSet<NodeId>,
    /// The expressions that get data in a way that no value represents.
    assumed_taints: FxHashSet<NodeId>,
    /// By key: members written on an external value, or on an unresolved one.
    external_stores: FxHashMap<Symbol, Vec<(Option<TermId>, NodeId)>>,
    /// `Term::Call` and `Term::New` terms.
    external_calls: IndexSet<TermId, FxBuildHasher>,
    /// Expressions that are thrown, or that reject a promise.
    exceptions: Vec<NodeId>,
    entry_count: usize,
}

fn push_unique<T: PartialEq>(entries: &mut Vec<T>, entry: T) -> usize {
    let is_new = !entries.contains(&entry);
    entries.extend(is_new.then_some(entry));
    usize::from(is_new)
}

impl FlowIndex {
    pub fn entry_count(&self) -> usize {
        self.entry_count + self.external_calls.len() + self.assumed_taints.len()
    }

    pub fn add_invocation(&mut self, function: NodeId, invocation: Invocation) {
        self.entry_count += push_unique(self.invocations.entry(function).or_default(), invocation);
    }

    pub fn add_store(&mut self, target: Allocation, store: NodeId) {
        self.entry_count += push_unique(
            self.stores.entry(target.node).or_default(),
            (target.call, store),
        );
    }

    pub fn add_possible_store(&mut self, target: Allocation, store: NodeId) {
        self.entry_count +=
            push_unique(self.possible_stores.entry(target.node).or_default(), store);
    }

    pub fn add_tainted_function(&mut self, function: NodeId) {
        self.tainted_functions.insert(function);
    }

    pub fn may_return_taint(&self, function: NodeId) -> bool {
        self.tainted_functions.contains(&function)
    }

    pub fn add_assumed_taint(&mut self, node: NodeId) {
        self.assumed_taints.insert(node);
    }

    pub fn is_assumed_tainted(&self, node: NodeId) -> bool {
        self.assumed_taints.contains(&node)
    }

    pub fn add_external_store(&mut self, target: Option<TermId>, key: Symbol, member: NodeId) {
        self.entry_count += push_unique(
            self.external_stores.entry(key).or_default(),
            (target, member),
        );
    }

    pub fn add_external_call(&mut self, call: TermId) {
        self.external_calls.insert(call);
    }

    pub fn add_exception(&mut self, value: NodeId) {
        self.entry_count += push_unique(&mut self.exceptions, value);
    }

    pub fn get_invocations(&self, function: NodeId) -> &[Invocation] {
        self.invocations.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn get_external_stores(&self, key: Symbol) -> &[(Option<TermId>, NodeId)] {
        self.external_stores.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Each store on an external value, with that value.
    pub fn iter_external_stores(&self) -> impl Iterator<Item = (TermId, NodeId)> {
        self.external_stores
            .values()
            .flatten()
            .filter_map(|&(target, store)| Some((target?, store)))
    }

    pub fn external_calls(&self) -> impl Iterator<Item = TermId> {
        self.external_calls.iter().copied()
    }
}

impl<'t> Evaluator<'t> {
    pub fn get_allocation(&self, value: Value) -> Option<Allocation> {
        let site = match value {
            Value::Object(site) | Value::Function(site) | Value::Class(site) => site,
            Value::List(id) => self.get_list(id).allocation_site,
            Value::Instance(instance) => self.get_scope_expr(instance),
            _ => return None,
        };
        let frame = self.get_frame(site.env);
        // An implicit call has its function as its site, and stands for any call.
        let call = Some(frame.invocation.site.node)
            .filter(|&call| call != frame.scope)
            .unwrap_or(NodeId::NONE);
        site.node.exists().then_some(Allocation {
            node: site.node,
            call,
        })
    }

    /// The values that indexed stores put into `object` under `key`, except for those in
    /// `known_stores`, which an alias query has found in a more precise context.
    pub(super) fn eval_indexed_stores(
        &mut self,
        object: Value,
        key: Key<'t>,
        known_stores: &[NodeId],
    ) -> Values {
        let mut values = Values::default();
        let Some(allocation) = self
            .get_allocation(object)
            .filter(|_| self.flow_index.entry_count > 0)
        else {
            return values;
        };
        let mut nodes = vec![allocation.node];
        if let Value::Instance(instance) = object {
            nodes.extend(
                self.collect_class_hierarchy(instance)
                    .iter()
                    .skip(1)
                    .map(|class| class.node),
            );
            if self.has_external_superclass(instance) {
                values.extend(self.eval_element_property_stores(key));
            }
        }
        let stores = nodes
            .iter()
            .filter_map(|node| self.flow_index.stores.get(node))
            .flatten();
        let stores: Vec<_> = stores
            .filter(|(call, _)| {
                !call.exists() || !allocation.call.exists() || *call == allocation.call
            })
            .filter(|(_, store)| !known_stores.contains(store))
            .map(|&(_, store)| Expr::without_context(store))
            .collect();
        for store in stores {
            values.extend(
                self.eval_store(store, object, key)
                    .without(Value::is_nullish),
            );
        }
        for store in self
            .flow_index
            .possible_stores
            .get(&allocation.node)
            .cloned()
            .into_iter()
            .flatten()
        {
            values.extend(self.eval_possible_store(Expr::without_context(store), key));
        }
        values
    }

    fn eval_possible_store(&mut self, store: Expr, key: Key<'t>) -> Values {
        let stored = match self.tree.kind(store.node) {
            Kind::Member if !self.may_have_key(store, key) => return Values::default(),
            Kind::Member | Kind::Index => self.eval_binding(store),
            _ => self.eval_all_arguments(store),
        };
        self.propagate_possible_taint(&stored, store.node)
    }

    fn eval_store(&mut self, store: Expr, object: Value, key: Key<'t>) -> Values {
        let tree = self.tree;
        match tree.kind(store.node) {
            Kind::Member | Kind::Index => {
                if let Some(sources) = self.find_copy_source(store) {
                    return self.read_property(&sources, key, store);
                }
                let mut values = Values::default();
                for env in self.enumerate_contexts(&[tree.parent(store.node)], store.env) {
                    values.extend(self.eval_assigned_member(Expr { env, ..store }, key));
                }
                values
            }
            _ if self.is_property_definition(store) => self.eval_defined_property(store, key),
            _ if matches!(object, Value::List(_)) && self.is_insertion(store.node) => match key {
                Key::Named(_) => Values::default(),
                Key::Index(_) | Key::Any => self
                    .eval_inserted_items(store)
                    .into_iter()
                    .flat_map(|item| item.values)
                    .collect(),
            },
            _ => {
                let arguments = self
                    .eval_all_arguments(store)
                    .without(|argument| argument == object);
                self.propagate_possible_taint(&arguments, store.node)
            }
        }
    }

    fn eval_assigned_member(&mut self, member: Expr, key: Key<'t>) -> Values {
        if !self.is_feasible(member) {
            return Values::default();
        }
        if self.may_have_key(member, key) {
            return self.eval_binding(member);
        }
        if self.tree.kind(member.node) != Kind::Index {
            return Values::default();
        }
        let keys = self.eval_child(member, 1);
        if keys.has_taint() {
            self.eval_binding(member)
        } else if keys
            .iter()
            .any(|key| matches!(key, Value::Unknown | Value::External(_) | Value::Text(_)))
        {
            let values = self.eval_binding(member);
            self.propagate_possible_taint(&values, member.node)
        } else {
            Values::default()
        }
    }

    /// The values assigned under `key` to the same external value as `object`.
    pub(super) fn eval_external_stores(&mut self, object: TermId, key: Key<'t>) -> Values {
        let symbol = match key {
            _ if self.flow_index.external_stores.is_empty() => None,
            Key::Named(name) => self.tree.find_symbol(name),
            Key::Index(_) | Key::Any => None,
        };
        // Computed keys are indexed under `Symbol::NONE`.
        let symbols = symbol.into_iter().chain([Symbol::NONE]);
        let stores: Vec<_> = symbols
            .flat_map(|symbol| self.flow_index.get_external_stores(symbol))
            .copied()
            .collect();
        let mut values = Values::default();
        for (target, member) in stores {
            if target.is_some_and(|target| self.is_same_external(target, object)) {
                values.extend(self.eval_assigned_member(Expr::without_context(member), key));
            }
        }
        values
    }

    /// A custom element is constructed by the browser, so its properties are set through the DOM.
    fn eval_element_property_stores(&mut self, key: Key<'t>) -> Values {
        let Key::Named(name) = key else {
            return Values::default();
        };
        let stores = self
            .tree
            .find_symbol(name)
            .map(|symbol| self.flow_index.get_external_stores(symbol).to_vec());
        let stores = stores.into_iter().flatten();
        stores
            .flat_map(|(_, store)| self.eval_stored_value(store))
            .collect()
    }

    /// The value of an external store: of the assignment to a member, or of a binding in a template.
    pub fn eval_stored_value(&mut self, store: NodeId) -> Values {
        match self.tree.is_written(store) {
            true => self.eval_binding(Expr::without_context(store)),
            false => self.eval(Expr::without_context(store)),
        }
    }

    /// Whether `a` and `b` are the same access path, in any calling context.
    pub fn is_same_external(&self, a: TermId, b: TermId) -> bool {
        use super::Term::{Argument, Element, Item, Member, Parameter};
        let (first, second) = (self.get_term(a), self.get_term(b));
        match (first, second) {
            _ if a == b => true,
            _ if let (Some(first), Some(second)) = (first.call_site(), second.call_site()) => {
                first.node == second.node
            }
            (Member(a, first), Member(b, second)) => first == second && self.is_same_external(a, b),
            (Element(a, first), Element(b, second)) | (Argument(a, first), Argument(b, second)) => {
                first == second && self.is_same_external(a, b)
            }
            (Parameter(a, first), Parameter(b, second)) => {
                first == second && self.is_same_external(a, b)
            }
            (Item(a), Item(b)) => self.is_same_external(a, b),
            _ => false,
        }
    }

    /// `invocations`, with those of `function` in the index that they lack.
    pub(super) fn add_indexed_invocations(
        &self,
        function: NodeId,
        invocations: &[Invocation],
    ) -> Vec<Invocation> {
        let indexed = self.flow_index.get_invocations(function);
        let is_modeled =
            |invocation: &Invocation| matches!(invocation.call_kind, CallKind::External(_));
        let is_superseded = |found: &Invocation| {
            found.call_kind == CallKind::Callback
                && indexed
                    .iter()
                    .any(|other| is_modeled(other) && other.site.node == found.site.node)
        };
        let is_missing = |other: &&Invocation| {
            is_modeled(other)
                || invocations
                    .iter()
                    .all(|found| found.site.node != other.site.node)
        };
        let found = invocations.iter().filter(|found| !is_superseded(found));
        found
            .chain(indexed.iter().filter(is_missing))
            .copied()
            .collect()
    }

    /// The tainted exceptions that may reach the handler at `node` by a path that was not resolved.
    pub fn eval_indexed_exceptions(&mut self, node: NodeId) -> Values {
        let exceptions = self.flow_index.exceptions.clone().into_iter();
        let values: Values = exceptions
            .flat_map(|value| self.eval(Expr::without_context(value)))
            .collect();
        self.propagate_possible_taint(&values, node)
    }
}
