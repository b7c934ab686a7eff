//! Splits a query into one case per table entry, for lookups like `views.get(request.uri)`.

use crate::dataflow::{CallKind, Env, Evaluator, Expr, Invocation, Key, Value, Values};
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId};

/// Maximum number of local definitions between a use and the lookup.
const MAX_DEFINITION_DEPTH: usize = 4;

/// An evaluation context in which `lookup` is assumed to return `entry`.
#[derive(Clone, Copy)]
pub struct LookupCase {
    pub env: Env,
    pub entry: Option<Value>,
    /// The lookup expression.
    pub lookup: NodeId,
}

impl<'t> Evaluator<'t> {
    /// Returns one case per entry that a variable used by `nodes` may hold. If the table cannot be
    /// resolved, `find_by_shape` supplies the objects that have the keys read from the variable.
    pub fn split_by_lookup(
        &mut self,
        nodes: &[NodeId],
        env: Env,
        find_by_shape: impl Fn(&mut Self, &[&'t str]) -> Values,
    ) -> Vec<LookupCase> {
        let tree = self.tree;
        let mut binds = Vec::new();
        nodes.iter().for_each(|&node| {
            self.collect_local_dependencies(node, MAX_DEFINITION_DEPTH, &mut binds)
        });
        binds.sort_unstable();
        for bind in binds {
            let (scope, lookup) = (
                tree.parent(tree.parent(bind)),
                tree.last_child(tree.parent(bind)),
            );
            let values = self.eval_binding(self.restrict_context(bind, env));
            let mut entries = self.flat_map_values(&values, Self::instantiate_per_context);
            if entries.is_empty()
                && values
                    .iter()
                    .all(|value| matches!(value, Value::Unknown | Value::External(_)))
            {
                let keys = self.collect_accessed_keys(bind);
                entries = find_by_shape(self, &keys);
            } else if entries.len() < 2 {
                continue;
            }
            if entries.is_empty() || !tree.contains(scope, nodes[0]) {
                continue;
            }
            let create_case = |entry| {
                let invocation =
                    Invocation::new(Expr { node: bind, env }, CallKind::WithValue(entry));
                let env = self.push_frame(Expr { node: scope, env }, invocation);
                self.memoize_query(
                    |evaluator| &mut evaluator.caches.bindings,
                    Expr { node: bind, env },
                    |_| entry.into(),
                );
                LookupCase {
                    env,
                    entry: Some(entry),
                    lookup,
                }
            };
            return entries.into_iter().map(create_case).collect();
        }
        vec![LookupCase {
            env,
            entry: None,
            lookup: NodeId::NONE,
        }]
    }

    /// Returns one object per enclosing loop iteration and call context of an object literal.
    fn instantiate_per_context(&mut self, value: Value) -> Values {
        match value {
            Value::Object(literal) => {
                let contexts = self
                    .enumerate_contexts(&[literal.node], literal.env)
                    .into_iter();
                contexts
                    .map(|env| Value::Object(Expr { env, ..literal }))
                    .collect()
            }
            Value::Instance(_) => value.into(),
            _ => Values::default(),
        }
    }

    /// Adds the function-local declarations that `expression` depends on to `binds`.
    fn collect_local_dependencies(
        &mut self,
        expression: NodeId,
        remaining_depth: usize,
        binds: &mut Vec<NodeId>,
    ) {
        let tree = self.tree;
        for name in tree.subtree(expression) {
            let Some(Expr { node: bind, .. }) = self.find_single_write(Expr::without_context(name))
            else {
                continue;
            };
            let declaration = tree
                .ancestors(bind)
                .find(|&ancestor| matches!(tree.kind(ancestor), Kind::Declare | Kind::Parameters));
            let Some(declaration) = declaration.filter(|&node| tree.kind(node) == Kind::Declare)
            else {
                continue;
            };
            let value = tree.child(declaration, 1);
            let is_local = tree.kind(tree.enclosing_function(bind)) == Kind::Function;
            if is_local
                && value.exists()
                && tree.kind(value) != Kind::Function
                && !binds.contains(&bind)
                && remaining_depth > 0
            {
                binds.extend((tree.parent(bind) == declaration).then_some(bind));
                self.collect_local_dependencies(value, remaining_depth - 1, binds);
            }
        }
    }

    fn collect_accessed_keys(&mut self, bind: NodeId) -> Vec<&'t str> {
        let tree = self.tree;
        let variable = self.bindings.resolve_variable(bind);
        let members = self
            .bindings
            .get_reads(variable)
            .to_vec()
            .into_iter()
            .map(|read| tree.parent(read));
        let mut keys: Vec<_> = members
            .filter(|&node| tree.kind(node) == Kind::Member)
            .map(|member| tree.name(member))
            .collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Returns the keys that map to `entry` in the table of `table[key]` or `table.get(key)`.
    pub fn find_entry_keys(&mut self, lookup: Expr, entry: Value) -> Values {
        let tree = self.tree;
        let lookup = self.resolve_alias(lookup);
        let table = match tree.kind(lookup.node) {
            Kind::Index => tree.first_child(lookup.node),
            Kind::Call => tree.receiver(lookup.node),
            _ => return Values::default(),
        };
        let mut keys = Values::default();
        for table in self.eval(lookup.with_node(table)) {
            for key in self.collect_keys(table).0 {
                if self
                    .read_named_property(&[table], tree.name(key))
                    .contains(&entry)
                {
                    keys.insert(Value::Literal(key));
                }
            }
        }
        keys
    }

    /// Returns the string if `values` is exactly one string without holes.
    pub fn get_constant_string(&mut self, values: &[Value]) -> Option<String> {
        let mut strings = self.render_strings(values);
        strings
            .pop()
            .filter(|string| strings.is_empty() && !string.contains(HOLE))
    }

    /// Reads the property `key`, which need not be an interned symbol.
    pub(super) fn get_named_property(&mut self, objects: &[Value], key: &str) -> Values {
        let tree = self.tree;
        let key = tree
            .find_symbol(key)
            .map_or(HOLE, |symbol| tree.symbol_text(symbol));
        self.read_property(
            objects,
            Key::Named(key),
            Expr::without_context(NodeId::NONE),
        )
    }
}
