//! Property reads: an object's initial properties, plus the values stored by any assignment.

use super::{CallKind, Evaluator, Expr, Invocation, Key, Part, SanitizationFlags, Value, Values};
use crate::syntax::{Flags, Kind, NodeId};

/// How a key is used in the whole program, which often resolves a query without evaluation.
#[derive(Clone, Copy, Default)]
pub struct KeyUsage {
    /// A literal, class, export or assignment defines the key.
    pub is_defined: bool,
    pub is_assigned: bool,
    /// The key is assigned on an object other than `this`.
    pub is_assigned_externally: bool,
}

impl<'t> Evaluator<'t> {
    /// The values of the property `key` of any of `objects`, read at `read_site`.
    pub fn read_property(&mut self, objects: &[Value], key: Key<'t>, read_site: Expr) -> Values {
        self.flat_map_values(objects, |evaluator, object| match object {
            Value::Undefined | Value::Null => Values::default(),
            Value::Tainted(_) | Value::Literal(_) | Value::Text(_) | Value::List(_)
                if key == Key::Named("length") =>
            {
                Value::Scalar.into()
            }
            Value::List(_) if key == Key::Named("size") => Value::Scalar.into(),
            // An iterator is modeled as the list of its items, and so is each result of its `next`.
            Value::List(_) if key == Key::Named("value") => evaluator.eval_elements(&[object]),
            Value::Number(_) | Value::Scalar | Value::Bool(_) if evaluator.is_taint_mode() => {
                Value::Scalar.into()
            }
            Value::Literal(_) | Value::Text(_)
                if evaluator.is_taint_mode() && matches!(key, Key::Named(_)) =>
            {
                evaluator.read_serialized_property(object)
            }
            Value::Tainted(taint) => (evaluator.flow_paths.find_schema(taint))
                .and_then(|schema| {
                    evaluator
                        .platform
                        .eval_validated_field(evaluator, taint, schema, key)
                })
                .unwrap_or_else(|| Value::Tainted(taint.to_nested()).into()),
            Value::Literal(_) | Value::Text(_) if !matches!(key, Key::Named(_)) => evaluator
                .derive_string(
                    Part {
                        node: read_site.node,
                        values: object.into(),
                    },
                    SanitizationFlags::empty(),
                ),
            Value::External(id) => evaluator
                .platform
                .eval_external_member(evaluator, id, key, read_site)
                .unwrap_or_else(|| evaluator.eval_external_member(id, key, read_site)),
            Value::Object(_)
            | Value::List(_)
            | Value::Instance(_)
            | Value::Class(_)
            | Value::Function(_)
            | Value::Namespace(_) => evaluator
                .memoize_query(
                    |evaluator| &mut evaluator.caches.properties,
                    (object, key),
                    |evaluator| evaluator.compute_property(object, key),
                )
                .unwrap_or_else(Values::unknown),
            _ => Values::unknown(),
        })
    }

    /// Like [`Self::read_property`] for a named `key`, without a read site.
    pub fn read_named_property(&mut self, objects: &[Value], key: &'t str) -> Values {
        self.read_property(
            objects,
            Key::Named(key),
            Expr::without_context(NodeId::NONE),
        )
    }

    /// A string has no named property of interest, but `match` results are modeled as strings.
    fn read_serialized_property(&mut self, text: Value) -> Values {
        let mut values = self.collect_taints(&[text]);
        values.insert(Value::Undefined);
        values
    }

    fn compute_property(&mut self, object: Value, key: Key<'t>) -> Values {
        let initial_values = match (object, key) {
            (Value::Namespace(root), _) => return self.eval_export(root, key),
            (Value::List(id), Key::Index(index))
                if self.get_list(id).is_exact && index < self.get_list(id).items.len() =>
            {
                self.get_list(id).items[index].values.clone()
            }
            (Value::List(_), Key::Index(_) | Key::Any) => {
                return self
                    .collect_items(object)
                    .0
                    .into_iter()
                    .flat_map(|item| item.values)
                    .collect();
            }
            (Value::Class(class) | Value::Function(class), Key::Named("prototype")) => {
                return Value::Instance(self.push_frame(class, Invocation::ANY)).into();
            }
            (Value::Object(call), _) if self.is_record(call) => self.eval_record_values(call, key),
            (Value::Object(element), _) if self.tree.is_implicit_props(element.node) => {
                return self.eval_implicit_props(element, key);
            }
            (Value::Object(literal), _) => {
                let values = self.eval_literal_property(literal, key, false);
                if values.is_empty() && self.is_taint_mode() {
                    self.eval_exposed_option(literal, key)
                } else {
                    values
                }
            }
            (Value::Class(class), _) => self.eval_static_members(class, key),
            (Value::Instance(instance), _) => self.eval_declared_members(instance, key),
            _ => Values::default(),
        };
        // Methods are rarely reassigned, and checking would need a whole-program alias query.
        if key != Key::Any
            && initial_values.as_single().is_some_and(Value::is_callable)
            && !matches!(object, Value::Object(_))
        {
            let mut methods = self
                .eval_indexed_stores(object, key, &[])
                .without(|value| !value.is_callable());
            methods.extend(initial_values);
            return methods;
        }
        let mut values = self.add_stored_values(initial_values, object, key);
        if !matches!(key, Key::Named(_)) && self.is_taint_mode() {
            values.extend(self.eval_custom_iteration(object));
        }
        match object {
            _ if !values.is_empty() || key == Key::Any => values,
            Value::Object(_) | Value::List(_) => Value::Undefined.into(),
            Value::Instance(instance) if self.is_taint_mode() => {
                self.eval_inherited_property(instance, key)
            }
            _ => Values::unknown(),
        }
    }

    /// The values that an object literal or class body defines for `key`. Later entries override.
    pub(super) fn eval_literal_property(
        &mut self,
        literal: Expr,
        key: Key<'t>,
        is_static: bool,
    ) -> Values {
        let tree = self.tree;
        let mut values = Values::default();
        for entry in tree
            .children(literal.node)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .map(|entry| literal.with_node(entry))
        {
            if tree.kind(entry.node) == Kind::Spread {
                let sources = self.eval_child(entry, 0);
                let spread = self.read_property(&sources, key, entry);
                let always_overrides = key != Key::Any
                    && sources
                        .iter()
                        .all(|source| matches!(source, Value::Object(_)))
                    && !spread.is_empty()
                    && !spread.contains(&Value::Undefined);
                values.extend(spread.without(|value| value == Value::Undefined));
                if always_overrides {
                    break;
                }
                continue;
            }
            let is_value = tree.kind(entry.node) == Kind::Property
                && !tree.has_flags(entry.node, Flags::SETTER)
                && tree.kind(tree.first_child(entry.node)) != Kind::Empty;
            if !is_value || tree.has_flags(entry.node, Flags::STATIC) != is_static {
                continue;
            }
            let is_computed = !tree.is_last_child(tree.first_child(entry.node));
            let is_match = if is_computed {
                self.may_have_key(entry, key)
            } else {
                key == Key::Any || key == Key::Named(tree.name(entry.node))
            };
            if !is_match && is_computed && self.has_unresolved_key(entry) {
                let value = self.eval_child(entry, 0);
                values.extend(self.propagate_possible_taint(&value, entry.node));
                values.extend(value.without(|value| self.get_allocation(value).is_none()));
                values.insert(Value::Undefined);
            } else if is_match {
                let value = self.eval_child(entry, 0);
                values.extend(if tree.has_flags(entry.node, Flags::GETTER) {
                    self.invoke_callees(
                        &value,
                        Invocation::new(entry, CallKind::WithValue(Value::Undefined)),
                    )
                } else {
                    value
                });
                if !is_computed && key != Key::Any {
                    break;
                }
            }
        }
        values
    }

    /// Whether the computed key of `property` may be any string.
    fn has_unresolved_key(&mut self, property: Expr) -> bool {
        self.is_taint_mode()
            && (self
                .eval_key_values(property.with_node(self.tree.last_child(property.node)))
                .iter())
            .any(|key| matches!(key, Value::Unknown | Value::Text(_) | Value::Tainted(_)))
    }

    /// Whether `write` (a `Member`, `Index` or `Property`) may be observed by a read of `key`.
    pub(super) fn may_have_key(&mut self, write: Expr, key: Key<'t>) -> bool {
        match (key, self.tree.kind(write.node)) {
            (Key::Any, _) => true,
            (_, Kind::Member) => key == Key::Named(self.tree.name(write.node)),
            (Key::Index(_), _) => self
                .eval_keys(write)
                .iter()
                .any(|&other| other == key || other == Key::Any),
            _ => self.eval_keys(write).contains(&key),
        }
    }

    /// Adds to `values` everything that assignments store in `object` under `key`.
    pub fn add_stored_values(&mut self, mut values: Values, object: Value, key: Key<'t>) -> Values {
        let tree = self.tree;
        // A key that is never assigned by name can only be copied in, which a local search finds.
        let is_interprocedural = match key {
            Key::Named(name) => tree
                .key_nodes_named(name)
                .next()
                .is_some_and(|node| self.get_key_usage(node).is_assigned_externally),
            _ => true,
        };
        let aliases = match (object, key) {
            (Value::Instance(instance), Key::Named(name)) if !is_interprocedural => {
                self.find_field_writers(instance, name)
            }
            _ => None,
        };
        let (mut writes, mut definitions) = (Vec::new(), Vec::new());
        for &alias in aliases
            .unwrap_or_else(|| self.find_aliases_in_scope(object, is_interprocedural))
            .iter()
        {
            let parent = alias.with_node(tree.parent(alias.node));
            match tree.kind(parent.node) {
                Kind::Member | Kind::Index
                    if tree.is_first_child(alias.node) && tree.is_written(parent.node) =>
                {
                    match self.find_copy_source(parent) {
                        Some(sources) => values.extend(
                            self.read_property(&sources, key, parent)
                                .without(|value| value == Value::Undefined),
                        ),
                        None if self.may_have_key(parent, key) => writes.push(parent),
                        None => {}
                    }
                }
                Kind::Member
                    if key == Key::Named("state") && tree.name(parent.node) == "setState" =>
                {
                    values.extend(
                        tree.find_call_by_callee(parent.node)
                            .map(|call| self.eval_set_state_argument(alias.with_node(call)))
                            .unwrap_or_default(),
                    );
                }
                Kind::Member
                    if matches!((object, key), (Value::List(_), Key::Index(_)))
                        && super::collections::may_move_elements(tree.name(parent.node)) =>
                {
                    values.extend(self.eval_elements(&[object]));
                }
                Kind::Call
                    if tree.child(parent.node, 1) == alias.node
                        && self.is_property_definition(parent) =>
                {
                    definitions.push(parent.node);
                    values.extend(
                        self.eval_defined_property(parent, key)
                            .without(|value| value == Value::Undefined),
                    );
                }
                _ => {}
            }
        }
        writes.sort_by_key(|write| write.node);
        definitions.extend(writes.iter().map(|write| write.node));
        let mut values = self.apply_writes(values, &writes);
        values.extend(self.eval_indexed_stores(object, key, &definitions));
        values
    }

    /// The values of `source` in `target[key] = source[key]`, which copies each property to the same key.
    pub(super) fn find_copy_source(&mut self, target: Expr) -> Option<Values> {
        let tree = self.tree;
        let value = tree.child(tree.parent(target.node), 1);
        let is_copy = tree.kind(target.node) == Kind::Index
            && tree.kind(value) == Kind::Index
            && tree.source(tree.last_child(value)) == tree.source(tree.last_child(target.node));
        is_copy.then(|| self.eval_child(target.with_node(value), 0))
    }

    pub fn get_key_usage(&mut self, key_node: NodeId) -> KeyUsage {
        let tree = self.tree;
        *self
            .syntax_facts
            .key_uses
            .entry(tree.symbol(key_node))
            .or_insert_with(|| {
                let mut usage = KeyUsage::default();
                for node in tree.key_nodes(tree.symbol(key_node)) {
                    let is_assigned = tree.kind(node) == Kind::Member && tree.is_written(node);
                    usage.is_defined |= is_assigned || tree.kind(node) != Kind::Member;
                    usage.is_assigned |= tree.is_written(node);
                    usage.is_assigned_externally |=
                        is_assigned && tree.kind(tree.first_child(node)) != Kind::This;
                }
                // Global functions and Python's top-level names are members too.
                usage.is_defined = usage.is_defined
                    || tree
                        .variable_nodes(tree.symbol(key_node))
                        .any(|node| tree.kind(node) == Kind::Bind);
                usage
            })
    }
}
