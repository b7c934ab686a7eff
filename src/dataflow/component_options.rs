//! Objects that describe a component or a store by options, where `this` exposes the members of
//! several of those options.

use super::{CallKind, Evaluator, Expr, Invocation, Key, Value, Values};
use crate::syntax::{Kind, NodeId, Tree};

/// Options that are functions, whose result's properties are exposed.
const STATE_OPTIONS: [&str; 3] = ["data", "state", "setup"];
/// Options whose members are exposed as the results of calling them.
const GETTER_OPTIONS: [&str; 2] = ["computed", "getters"];
/// Options whose members are exposed as they are.
const METHOD_OPTIONS: [&str; 2] = ["methods", "actions"];

impl<'t> Evaluator<'t> {
    /// The values that the options in `literal` expose under `key`.
    pub(super) fn eval_exposed_option(&mut self, literal: Expr, key: Key<'t>) -> Values {
        let tree = self.tree;
        let mut values = Values::default();
        for option in tree
            .children(literal.node)
            .filter(|&node| tree.kind(node) == Kind::Property)
        {
            let (name, value) = (
                tree.name(option),
                literal.with_node(tree.first_child(option)),
            );
            let invocation = Invocation::new(value, CallKind::WithValue(Value::Object(literal)));
            let members = match tree.kind(value.node) {
                _ if let Key::Named(prop) = key
                    && tree.declares_prop(option, prop) =>
                {
                    values.extend(self.eval_passed_props(literal.node, prop));
                    continue;
                }
                Kind::Function if STATE_OPTIONS.contains(&name) => {
                    self.invoke_callees(&[Value::Function(value)], invocation)
                }
                Kind::Object
                    if GETTER_OPTIONS.contains(&name) || METHOD_OPTIONS.contains(&name) =>
                {
                    Value::Object(value).into()
                }
                _ => continue,
            };
            let members = members.without(|member| !matches!(member, Value::Object(_)));
            let members = self
                .read_property(&members, key, value)
                .without(|member| member == Value::Undefined);
            values.extend(match GETTER_OPTIONS.contains(&name) {
                true => self.eval_getters(&members, invocation),
                false => members,
            });
        }
        values
    }

    /// The values that elements which may be of the type `component` get as the prop `name`.
    pub fn eval_passed_props(&mut self, component: NodeId, name: &str) -> Values {
        let tree = self.tree;
        let mut values = Values::default();
        for prop in tree
            .key_nodes_named(name)
            .filter(|&node| tree.kind(node) == Kind::Property)
        {
            let element = Expr::without_context(tree.parent(tree.parent(prop)));
            if tree.child(element.node, 2) != tree.parent(prop)
                || !self.is_element_creation(element)
            {
                continue;
            }
            let may_be_component = |value: &Value| match value {
                Value::Object(options) => options.node == component,
                // A page or a template string names a component by its registered tag.
                Value::Literal(_) => {
                    let script = tree.script(prop);
                    script.path.is_none() && !tree.contains(script.root, component)
                }
                _ => matches!(value, Value::External(_) | Value::Unknown),
            };
            if self.eval_child(element, 1).iter().any(may_be_component) {
                values.extend(self.eval_child(element.with_node(prop), 0));
            }
        }
        values
    }

    fn eval_getters(&mut self, getters: &[Value], invocation: Invocation) -> Values {
        self.flat_map_values(getters, |evaluator, getter| {
            let functions = match getter {
                Value::Object(_) => evaluator.read_named_property(&[getter], "get"),
                _ => getter.into(),
            };
            evaluator.invoke_callees(&functions, invocation)
        })
    }
}

impl Tree {
    /// Whether `option` is a `props` option that lists `name`.
    pub fn declares_prop(&self, option: NodeId, name: &str) -> bool {
        self.kind(option) == Kind::Property
            && self.name(option) == "props"
            && matches!(
                self.kind(self.first_child(option)),
                Kind::Array | Kind::Object
            )
            && self
                .children(self.first_child(option))
                .any(|entry| self.name(entry) == name)
    }

    /// The options object that has `literal` as one of its groups of functions.
    pub fn find_options_object(&self, literal: NodeId) -> Option<NodeId> {
        let option = self.parent(literal);
        let name = self.name(option);
        let is_group =
            GETTER_OPTIONS.contains(&name) || METHOD_OPTIONS.contains(&name) || name == "watch";
        (is_group && self.kind(option) == Kind::Property).then(|| self.parent(option))
    }
}
