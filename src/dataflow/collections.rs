//! Arrays, maps and sets.

use super::{CallKind, Evaluator, Expr, Invocation, Key, List, ListId, Part, Value, Values};
use crate::syntax::{Kind, NodeId};

/// Maximum number of items that are mapped individually. Longer lists are merged into one item.
const MAX_MAPPED_ITEMS: usize = 64;

/// Whether `method` passes each element to a callback.
pub(super) fn is_iteration_method(method: &str) -> bool {
    matches!(
        method,
        "forEach"
            | "map"
            | "flatMap"
            | "filter"
            | "find"
            | "findLast"
            | "findIndex"
            | "findLastIndex"
            | "some"
            | "every"
            | "sort"
            | "toSorted"
    )
}

/// Whether `method` returns a single element.
pub(super) fn is_element_accessor(method: &str) -> bool {
    matches!(
        method,
        "get"
            | "getOrInsert"
            | "getOrInsertComputed"
            | "at"
            | "pop"
            | "shift"
            | "find"
            | "findLast"
    )
}

/// Whether `method` returns some or all of the receiver's elements.
pub(super) fn is_subset_method(method: &str) -> bool {
    matches!(
        method,
        "filter"
            | "slice"
            | "splice"
            | "sort"
            | "toSorted"
            | "reverse"
            | "toReversed"
            | "values"
            | "concat"
            | "flat"
            | "next"
            | "fill"
            | "take"
            | "drop"
            | "toArray"
            | "intersection"
            | "difference"
    )
}

/// Whether an element may have another index after `method`, in its receiver or in its result.
pub(super) fn may_move_elements(method: &str) -> bool {
    is_subset_method(method) || matches!(method, "shift" | "unshift" | "copyWithin")
}

/// If `method` inserts elements, the index of the first argument that it inserts.
pub(super) fn get_first_inserted_index(method: &str) -> Option<usize> {
    match method {
        "push" | "unshift" | "fill" | "add" | "append" => Some(0),
        "set" | "insert" | "getOrInsert" | "getOrInsertComputed" => Some(1),
        "splice" => Some(2),
        _ => None,
    }
}

impl<'t> Evaluator<'t> {
    pub fn create_list(
        &mut self,
        allocation_site: Expr,
        items: Vec<Part>,
        is_exact: bool,
    ) -> Value {
        self.arenas.lists.push(List {
            allocation_site,
            items: items.into(),
            is_exact,
        });
        Value::List(ListId(self.arenas.lists.len() as u32 - 1))
    }

    /// Creates a list of unknown length, each of whose elements is one of `values`.
    pub fn create_summary_list(&mut self, allocation_site: Expr, values: Values) -> Value {
        let node = allocation_site.node;
        self.create_list(allocation_site, vec![Part { node, values }], false)
    }

    pub fn get_list(&self, id: ListId) -> &List {
        &self.arenas.lists[id.0 as usize]
    }

    /// Creates a list from the expressions `entries`, which may include spreads.
    pub(super) fn eval_list(
        &mut self,
        allocation_site: Expr,
        entries: impl Iterator<Item = Expr>,
    ) -> Value {
        let (mut items, mut is_exact) = (Vec::new(), true);
        for entry in entries {
            if self.tree.kind(entry.node) != Kind::Spread {
                items.push(self.eval_part(entry));
                continue;
            }
            let sources = self.eval_child(entry, 0);
            is_exact &= sources.len() == 1;
            for source in sources {
                let source = self.convert_to_iterable(source);
                let (spread_items, is_source_exact) = self.collect_items(source);
                items.extend(spread_items.into_iter().map(|item| Part {
                    node: if item.node.exists() {
                        item.node
                    } else {
                        entry.node
                    },
                    ..item
                }));
                is_exact &= is_source_exact;
            }
        }
        self.create_list(allocation_site, items, is_exact)
    }

    /// The items that `iterable` yields, in order, and whether they are exactly its elements.
    pub fn collect_items(&mut self, iterable: Value) -> (Vec<Part>, bool) {
        let tree = self.tree;
        let Value::List(id) = iterable else {
            let values =
                self.read_property(&[iterable], Key::Any, Expr::without_context(NodeId::NONE));
            return (
                vec![Part {
                    node: NodeId::NONE,
                    values,
                }],
                iterable.is_nullish(),
            );
        };
        let List {
            items,
            mut is_exact,
            ..
        } = self.get_list(id).clone();
        let mut items = items.to_vec();
        let mut aliases = self.find_aliases(iterable).to_vec();
        aliases.sort_by_key(|alias| alias.node);
        let mut known_stores = Vec::new();
        for alias in aliases {
            let parent = alias.with_node(tree.parent(alias.node));
            let previous_count = items.len();
            if let Some((_, call)) = tree.find_method_call(alias.node) {
                // A server assembles its page from the parts that its options enable.
                let insertion = alias.with_node(call);
                if self.platform.has_window()
                    || !self.is_insertion(call)
                    || self.is_enabled(insertion)
                {
                    items.extend(self.eval_inserted_items(insertion));
                }
                known_stores.push(call);
            } else if tree.kind(parent.node) == Kind::Index
                && tree.is_first_child(alias.node)
                && tree.is_written(parent.node)
            {
                known_stores.push(parent.node);
                items.push(Part {
                    node: parent.node,
                    values: self.eval_binding(parent),
                });
            }
            is_exact &= items.len() == previous_count;
        }
        let values = self.eval_indexed_stores(iterable, Key::Any, &known_stores);
        if !values.is_empty() {
            items.push(Part {
                node: NodeId::NONE,
                values,
            });
            is_exact = false;
        }
        (items, is_exact)
    }

    /// Whether `call` is a method call that adds its arguments to a collection.
    pub fn is_insertion(&self, call: NodeId) -> bool {
        let callee = self.tree.first_child(call);
        self.tree.kind(callee) == Kind::Member
            && get_first_inserted_index(self.tree.name(callee)).is_some()
    }

    /// The items that the method call `call` adds to its receiver.
    pub(super) fn eval_inserted_items(&mut self, call: Expr) -> Vec<Part> {
        let tree = self.tree;
        let method = tree.name(tree.first_child(call.node));
        let first_index = get_first_inserted_index(method).or((method == "extend").then_some(0));
        let arguments = first_index
            .into_iter()
            .flat_map(|index| tree.arguments(call.node).skip(index));
        let eval_item = |node| {
            let values = self.eval_spread_operand(call.with_node(node));
            Part {
                node,
                values: match method {
                    "extend" => self.eval_elements(&values),
                    "getOrInsertComputed" => {
                        self.invoke_callees(&values, Invocation::new(call, CallKind::Callback))
                    }
                    _ => values,
                },
            }
        };
        arguments.map(eval_item).collect()
    }

    /// The values of an argument, or the elements of a spread argument.
    pub fn eval_spread_operand(&mut self, argument: Expr) -> Values {
        if self.tree.kind(argument.node) != Kind::Spread {
            return self.eval(argument);
        }
        let iterables = self.eval_child(argument, 0);
        self.eval_elements(&iterables)
    }

    /// Converts a `Map` to a list of its entries. Other values are returned unchanged.
    pub(super) fn convert_to_iterable(&mut self, value: Value) -> Value {
        let Some(keys) = self.eval_map_keys(value) else {
            return value;
        };
        let values = self.eval_elements(&[value]);
        self.create_pair_list(
            Expr::without_context(NodeId::NONE),
            vec![(keys, values)],
            false,
        )
    }

    pub(super) fn eval_map_keys(&mut self, value: Value) -> Option<Values> {
        let tree = self.tree;
        let Value::List(id) = value else { return None };
        let allocation_site = Some(self.get_list(id).allocation_site)
            .filter(|allocation_site| tree.name(tree.first_child(allocation_site.node)) == "Map")?;
        let initial_entries = self.eval_child(allocation_site, 1);
        let pairs = self.eval_elements(&initial_entries);
        let mut keys = self.read_property(&pairs, Key::Index(0), allocation_site);
        for alias in self.find_aliases(value).iter() {
            if let Some(("set" | "getOrInsert" | "getOrInsertComputed", call)) =
                tree.find_method_call(alias.node)
            {
                keys.extend(self.eval_child(alias.with_node(call), 1));
            }
        }
        Some(keys)
    }

    pub fn eval_elements(&mut self, iterables: &[Value]) -> Values {
        self.read_property(iterables, Key::Any, Expr::without_context(NodeId::NONE))
    }

    /// Evaluates the method `name` of a list, or of a tainted value that may be a list.
    pub fn eval_list_method(
        &mut self,
        receiver: Value,
        name: &'t str,
        site: Expr,
    ) -> Option<Values> {
        Some(match name {
            _ if is_element_accessor(name) => self
                .eval_elements(&[receiver])
                .into_iter()
                .chain([Value::Undefined])
                .collect(),
            "concat" => {
                let (mut items, _) = self.collect_items(receiver);
                for argument in self.tree.arguments(site.node) {
                    let values = self.eval_spread_operand(site.with_node(argument));
                    items.push(Part {
                        node: argument,
                        values: self.flatten_values(&values),
                    });
                }
                self.create_list(site, items, false).into()
            }
            "flat" => {
                let elements = self.eval_elements(&[receiver]);
                // The depth argument is not evaluated.
                let values = (0..3).fold(elements, |mut values, _| {
                    values.extend(self.flatten_values(&values));
                    values
                });
                self.create_summary_list(site, values).into()
            }
            "map" | "flatMap" => {
                let callbacks = self.eval_child(site, 1);
                self.map_list(receiver, &callbacks, site, name == "flatMap")
                    .into()
            }
            "reduce" | "reduceRight" => {
                let callbacks = self.eval_child(site, 1);
                let mut values =
                    self.invoke_callees(&callbacks, Invocation::new(site, CallKind::Callback));
                if self.is_taint_mode() {
                    // An empty list gives the initial value, and a single element is returned as it is.
                    values.extend(self.eval_callback_argument(site, 0));
                }
                values
            }
            "join" => {
                let separator = self
                    .tree
                    .arguments(site.node)
                    .next()
                    .map(|node| self.eval_part(site.with_node(node)));
                self.join_list(receiver, separator)
            }
            "keys" => {
                let values = self.eval_map_keys(receiver)?;
                self.create_summary_list(site, values).into()
            }
            "values" if self.eval_map_keys(receiver).is_some() => {
                let (items, _) = self.collect_items(receiver);
                self.create_list(site, items, false).into()
            }
            "entries" if self.eval_map_keys(receiver).is_some() => {
                self.convert_to_iterable(receiver).into()
            }
            "entries" => {
                let elements = self.eval_elements(&[receiver]);
                let constructor = self
                    .get_allocation(receiver)
                    .map(|allocation| self.tree.first_child(allocation.node));
                let is_set =
                    constructor.is_some_and(|constructor| self.tree.name(constructor) == "Set");
                let keys = if is_set {
                    elements.clone()
                } else {
                    Value::Scalar.into()
                };
                self.create_pair_list(site, vec![(keys, elements)], false)
                    .into()
            }
            "with" | "toSpliced" | "union" | "symmetricDifference" => {
                let arguments = self.eval_all_arguments(site);
                let mut values = self.flatten_values(&arguments);
                values.extend(arguments);
                values.extend(self.eval_elements(&[receiver]));
                self.create_summary_list(site, values).into()
            }
            "set" | "add" => receiver.into(),
            _ if is_subset_method(name) => receiver.into(),
            _ => return None,
        })
    }

    fn flatten_values(&mut self, values: &[Value]) -> Values {
        self.flat_map_values(values, |evaluator, value| {
            if matches!(value, Value::List(_)) {
                evaluator.eval_elements(&[value])
            } else {
                value.into()
            }
        })
    }

    pub(super) fn map_list(
        &mut self,
        list: Value,
        callbacks: &[Value],
        site: Expr,
        flatten: bool,
    ) -> Value {
        let (mut items, mut is_exact) = self.collect_items(list);
        if items.len() > MAX_MAPPED_ITEMS {
            items = vec![Part {
                node: site.node,
                values: items.into_iter().flat_map(|item| item.values).collect(),
            }];
            is_exact = false;
        }
        for item in &mut items {
            let results = self.flat_map_values(&item.values, |evaluator, element| {
                evaluator.invoke_callees(
                    callbacks,
                    Invocation::new(site, CallKind::WithValue(element)),
                )
            });
            *item = Part {
                node: site.node,
                values: if flatten {
                    self.flatten_values(&results)
                } else {
                    results
                },
            };
        }
        self.create_list(site, items, is_exact && !flatten)
    }

    /// Concatenates the items of `list`, with `separator` between them.
    pub fn join_list(&mut self, list: Value, separator: Option<Part>) -> Values {
        let (items, _) = self.collect_items(list);
        let mut parts = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            parts.extend(separator.clone().filter(|_| index > 0));
            parts.push(item);
        }
        self.concatenate_parts(parts)
    }

    /// Creates a list of `[key, value]` lists.
    pub fn create_pair_list(
        &mut self,
        site: Expr,
        entries: Vec<(Values, Values)>,
        is_exact: bool,
    ) -> Value {
        let create_part = |values| Part {
            node: site.node,
            values,
        };
        let no_site = Expr::without_context(NodeId::NONE);
        let items = entries
            .into_iter()
            .map(|(key, value)| {
                create_part(
                    self.create_list(no_site, vec![create_part(key), create_part(value)], true)
                        .into(),
                )
            })
            .collect();
        self.create_list(site, items, is_exact)
    }

    /// `Object.entries`
    pub fn eval_object_entries(&mut self, object: Value, site: Expr) -> Value {
        let keys = self.eval_key_strings(object);
        let is_exact = keys.iter().all(|key| matches!(key, Value::Literal(_)));
        let pairs = keys
            .into_iter()
            .map(|key| {
                (
                    key.into(),
                    self.read_property(&[object], self.convert_to_keys(&[key])[0], site),
                )
            })
            .collect();
        self.create_pair_list(site, pairs, is_exact)
    }
}
