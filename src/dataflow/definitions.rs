//! Calls that define properties: `Object` functions and the equivalent compiler-generated helpers.

use super::{CallKind, Evaluator, Expr, Invocation, Key, Value, Values};
use crate::syntax::{Kind, NodeId, Op};

/// Maximum node count of a helper that only defines a property.
const MAX_DEFINE_HELPER_NODES: usize = 48;

impl<'t> Evaluator<'t> {
    /// The values that a call such as `Object.assign` or `Object.defineProperty` stores under `key` in its target.
    pub(super) fn eval_defined_property(&mut self, site: Expr, key: Key<'t>) -> Values {
        let tree = self.tree;
        match self.get_object_function_name(site) {
            _ if self.defines_field(site) => {
                let value = tree.child(site.node, 3);
                let matches_key =
                    key == Key::Any || key == Key::Named(tree.name(tree.child(site.node, 2)));
                if matches_key && value.exists() {
                    self.eval(site.with_node(value))
                } else {
                    Values::default()
                }
            }
            "assign" => {
                let sources: Values = tree
                    .arguments(site.node)
                    .skip(1)
                    .flat_map(|source| self.eval_spread_operand(site.with_node(source)))
                    .collect();
                self.read_property(&sources, key, site)
            }
            "set" => {
                let keys = self.eval_child(site, 2);
                let keys = self.convert_to_keys(&keys);
                if key == Key::Any || keys.contains(&key) || keys == [Key::Any] {
                    self.eval_child(site, 3)
                } else {
                    Values::default()
                }
            }
            "defineProperty" => {
                let keys = self.eval_child(site, 2);
                if key != Key::Any
                    && !keys.has_taint()
                    && !self.convert_to_keys(&keys).contains(&key)
                {
                    return Values::default();
                }
                let descriptors = self.eval_child(site, 3);
                self.eval_descriptors(&descriptors, site)
            }
            "defineProperties" => {
                let tables = self.eval_child(site, 2);
                let descriptors = self.read_property(&tables, key, site);
                self.eval_descriptors(&descriptors, site)
            }
            "setPrototypeOf" => {
                let prototypes = self.eval_child(site, 2);
                self.read_property(&prototypes, key, site)
            }
            _ => Values::default(),
        }
    }

    /// The `value` of each of `descriptors`, or the result of its getter.
    fn eval_descriptors(&mut self, descriptors: &[Value], site: Expr) -> Values {
        let getters = self.read_named_property(descriptors, "get");
        let mut values = self.read_named_property(descriptors, "value");
        values.extend(self.invoke_callees(
            &getters,
            Invocation::new(site, CallKind::WithValue(Value::Undefined)),
        ));
        values
    }

    /// Whether `call` stores properties in its first argument, as [`Self::eval_defined_property`] models.
    pub fn is_property_definition(&mut self, call: Expr) -> bool {
        matches!(
            self.get_object_function_name(call),
            "assign" | "defineProperty" | "defineProperties" | "set" | "setPrototypeOf"
        ) || self.defines_field(call)
    }

    /// Whether `call` is `define(object, "key", value)`, which compilers emit for a class field.
    pub(super) fn defines_field(&mut self, call: Expr) -> bool {
        self.tree.kind(self.tree.child(call.node, 2)) == Kind::Text
            && self.is_define_helper_call(call.node, 2)
    }

    /// Whether `call` is `name(function, "name")`, which bundlers emit to preserve function names.
    pub fn is_keep_names_call(&mut self, call: NodeId) -> bool {
        let tree = self.tree;
        let matches_shape = tree.kind(call) == Kind::Call
            && matches!(tree.kind(tree.child(call, 1)), Kind::Function | Kind::Name)
            && tree.kind(tree.child(call, 2)) == Kind::Text;
        matches_shape
            && self
                .find_single_write(Expr::without_context(tree.first_child(call)))
                .is_some_and(|write| {
                    let helper = tree.last_child(tree.parent(write.node));
                    let defines_name = |node| {
                        tree.kind(node) == Kind::Call
                            && tree.literal(tree.child(node, 2)) == Some("name")
                            && tree
                                .find_property(tree.child(node, 3), "configurable")
                                .is_some()
                    };
                    tree.subtree_size(helper) < MAX_DEFINE_HELPER_NODES
                        && tree.subtree(helper).any(defines_name)
                })
    }

    fn is_define_helper_call(&mut self, call: NodeId, depth: usize) -> bool {
        let tree = self.tree;
        let function = self
            .resolve_alias(Expr::without_context(tree.first_child(call)))
            .node;
        let parameter_symbol = |index| tree.symbol(tree.child(tree.first_child(function), index));
        if tree.kind(function) != Kind::Function
            || tree.subtree_size(function) > MAX_DEFINE_HELPER_NODES
            || tree.children(tree.first_child(function)).count() != 3
        {
            return false;
        }
        tree.local_descendants(function)
            .any(|node| match tree.kind(node) {
                Kind::Index if tree.is_written(node) => {
                    tree.symbol(tree.first_child(node)) == parameter_symbol(0)
                        && tree.symbol(tree.last_child(tree.parent(node))) == parameter_symbol(2)
                }
                Kind::Call => {
                    depth > 0
                        && tree.symbol(tree.child(node, 1)) == parameter_symbol(0)
                        && tree.symbol(tree.last_child(node)) == parameter_symbol(2)
                        && self.is_define_helper_call(node, depth - 1)
                }
                _ => false,
            })
    }

    /// The name of the `Object` or `Reflect` function that `site` calls directly, through a constant, or as an
    /// equivalent compiler-generated helper. Empty if there is none.
    pub fn get_object_function_name(&mut self, site: Expr) -> &'t str {
        let tree = self.tree;
        let mut callee = self
            .resolve_alias(site.with_node(tree.first_child(site.node)))
            .node;
        if tree.op(callee) == Op::Or {
            callee = tree.first_child(callee);
        }
        match tree.kind(callee) {
            Kind::Member if matches!(tree.name(tree.first_child(callee)), "Object" | "Reflect") => {
                tree.name(callee)
            }
            Kind::Function if self.copies_properties(callee) => "assign",
            _ => "",
        }
    }

    /// Whether a short `function` copies every property to its first parameter and returns it.
    fn copies_properties(&mut self, function: NodeId) -> bool {
        let tree = self.tree;
        let target = tree.symbol(tree.first_child(tree.first_child(function)));
        if tree.subtree_size(function) > 2 * MAX_DEFINE_HELPER_NODES
            || tree.children(tree.first_child(function)).count() > 2
        {
            return false;
        }
        let has_for_in_loop = tree
            .local_descendants(function)
            .any(|node| tree.kind(node) == Kind::ForEach && tree.op(node) == Op::In);
        tree.return_statements(function)
            .map(|return_statement| tree.first_child(return_statement))
            .any(|result| match tree.kind(result) {
                Kind::Name => has_for_in_loop && tree.symbol(result) == target,
                Kind::Call => {
                    tree.symbol(tree.child(result, 1)) == target
                        && tree.name(
                            self.resolve_alias(Expr::without_context(tree.first_child(result)))
                                .node,
                        ) == "defineProperties"
                }
                _ => false,
            })
    }
}
