//! Props that no object literal holds: the children in `h(type, props, child)`, and the attributes
//! of `<${Component} name=${value} />` in a tagged template.
//!
//! Each is a `Value::Object` whose node is the call, or the text before the component.

use super::{CallKind, Evaluator, Expr, Intrinsic, Invocation, Key, Value, Values};
use crate::syntax::{Flags, Kind, NodeId, Tree};

impl<'t> Evaluator<'t> {
    /// Whether the arguments after the props of `element` are children, rather than a key or slots.
    pub(super) fn has_child_arguments(&mut self, element: Expr) -> bool {
        let tree = self.tree;
        self.is_taint_mode()
            && tree.child(element.node, 3).exists()
            && tree
                .find_property(tree.child(element.node, 2), "children")
                .is_none()
            && matches!(self.get_callee_name(element.node), "h" | "createElement")
    }

    pub(super) fn eval_implicit_props(&mut self, element: Expr, key: Key<'t>) -> Values {
        let tree = self.tree;
        if tree.kind(element.node) == Kind::Call {
            let children = tree
                .arguments(element.node)
                .skip(2)
                .map(|child| element.with_node(child));
            return match (key, children.clone().count()) {
                (Key::Named("children") | Key::Any, 1) => self.eval_child(element, 3),
                (Key::Named("children") | Key::Any, _) => self
                    .eval_list(Expr::without_context(NodeId::NONE), children)
                    .into(),
                _ => Values::default(),
            };
        }
        let mut values = Values::default();
        for (name, value) in tree.list_template_props(element.node) {
            let value = element.with_node(value);
            if name == SPREAD {
                let sources = self.eval(value);
                values.extend(self.read_property(&sources, key, value));
            } else if key == Key::Any || key == Key::Named(name) {
                values.extend(self.eval(value));
            }
        }
        values.extend(values.is_empty().then_some(Value::Undefined));
        values
    }

    /// The objects that components expose through `reference` with `useImperativeHandle`.
    pub(super) fn eval_imperative_handles(&mut self, reference: Value) -> Values {
        let tree = self.tree;
        let mut handles = Values::default();
        for alias in self.find_aliases(reference).iter() {
            let call = alias.with_node(tree.parent(alias.node));
            if tree.child(call.node, 1) == alias.node
                && self.get_intrinsic(call.node) == Some(Intrinsic::ImperativeHandle)
            {
                let factories = self.eval_child(call, 2);
                handles.extend(
                    self.invoke_callees(&factories, Invocation::new(call, CallKind::Callback)),
                );
            }
        }
        handles
    }
}

const SPREAD: &str = "...";

impl Tree {
    pub(super) fn is_implicit_props(&self, object: NodeId) -> bool {
        matches!(self.kind(object), Kind::Call | Kind::Text)
    }

    pub(super) fn get_previous_sibling(&self, node: NodeId) -> NodeId {
        let siblings = self.children(self.parent(node));
        siblings
            .take_while(|&sibling| sibling != node)
            .last()
            .unwrap_or(NodeId::NONE)
    }

    /// Whether `node` is a substitution in the position of a tag name.
    pub fn is_template_component(&self, node: NodeId) -> bool {
        self.kind(self.parent(node)) == Kind::Template
            && self.has_flags(self.parent(self.parent(node)), Flags::TAGGED)
            && self
                .literal(self.get_previous_sibling(node))
                .is_some_and(|text| text.ends_with('<'))
    }

    /// The substitutions of the element whose `<` ends the text `start`, each with its prop's name.
    fn list_template_props(&self, start: NodeId) -> Vec<(&str, NodeId)> {
        let parts: Vec<_> = self
            .children(self.parent(start))
            .skip_while(|&part| part != start)
            .skip(2)
            .collect();
        let (mut props, mut name, mut is_in_tag) = (Vec::new(), "", true);
        for &[text, value] in parts.as_chunks().0 {
            let text = self.name(text);
            is_in_tag &= !text.contains('>');
            let attribute = text
                .trim_end_matches(['"', '\''])
                .rsplit(char::is_whitespace)
                .next()
                .unwrap_or_default();
            name = match attribute.split_once('=') {
                // Only the substitutions before the next tag are direct children.
                _ if !is_in_tag && (text.contains('<') || text.contains("/>")) => break,
                _ if !is_in_tag => "children",
                Some((name, _)) => name,
                None if attribute == SPREAD => SPREAD,
                // The text continues a quoted value.
                None => name,
            };
            props.push((name, value));
        }
        props
    }
}
