//! Finds the call sites of a function.

use std::rc::Rc;

use super::{CallKind, Evaluator, Expr, Intrinsic, Invocation, Value, collections};
use crate::syntax::{Flags, Kind, NodeId};

/// Whether functions named `name` invoke their callback in a modeled way, wherever they are defined.
pub(super) fn is_higher_order_builtin(name: &str) -> bool {
    collections::is_iteration_method(name)
        || matches!(
            name,
            "then"
                | "catch"
                | "finally"
                | "reduce"
                | "replace"
                | "replaceAll"
                | "addEventListener"
                | "removeEventListener"
                | "setTimeout"
                | "setInterval"
        )
}

impl Evaluator<'_> {
    /// Whether functions named `name` have a model, so that their bodies need no analysis.
    pub fn is_modeled(&self, name: &str) -> bool {
        let takes_callback = |intrinsic| {
            !matches!(
                intrinsic,
                Intrinsic::Identity | Intrinsic::Ref | Intrinsic::Context | Intrinsic::Element
            )
        };
        is_higher_order_builtin(name)
            || self.platform.is_boundary(name)
            || self
                .platform
                .get_intrinsic(name)
                .is_some_and(takes_callback)
    }

    /// Whether values passed to a method named `name` leave the analyzed code.
    pub fn is_boundary(&self, name: &str) -> bool {
        self.platform.is_boundary(name)
    }

    /// All invocations of the function or class `function`.
    pub fn find_invocations(&mut self, function: Expr) -> Rc<[Invocation]> {
        let tree = self.tree;
        let property = function.with_node(tree.parent(function.node));
        let class = tree.parent(property.node);
        if tree.kind(class) == Kind::Class && tree.find_constructor(class) == function.node {
            return self.find_invocations(self.exit_scope(function.with_node(class)));
        }
        let value = if tree.kind(function.node) == Kind::Class {
            Value::Class(function)
        } else {
            Value::Function(function)
        };
        let compute = |evaluator: &mut Self| {
            if tree.has_flags(property.node, Flags::SETTER)
                || tree.has_flags(property.node, Flags::GETTER)
            {
                let invocations = evaluator.find_accessor_invocations(property);
                return evaluator
                    .add_indexed_invocations(function.node, &invocations)
                    .into();
            }
            let aliases = evaluator.find_aliases(value);
            let invocations = evaluator.collect_invocations(&aliases, None);
            evaluator
                .add_indexed_invocations(function.node, &invocations)
                .into()
        };
        self.memoize_query(
            |evaluator| &mut evaluator.caches.invocations,
            value,
            compute,
        )
        .unwrap_or_default()
    }

    /// All invocations of the value of the expression or pattern `source`.
    pub fn find_calls_of_expr(&mut self, source: Expr) -> Vec<Invocation> {
        let aliases = self.trace_forward_flow(source);
        self.collect_invocations(&aliases, None)
    }

    fn collect_invocations(
        &mut self,
        aliases: &[Expr],
        bind_call: Option<Expr>,
    ) -> Vec<Invocation> {
        let tree = self.tree;
        let mut invocations = Vec::new();
        for &alias in aliases {
            let parent = alias.with_node(tree.parent(alias.node));
            let mut add_invocation = |site, call_kind| {
                invocations.push(Invocation {
                    site,
                    call_kind,
                    bind_call,
                })
            };
            match (tree.kind(parent.node), tree.find_method_call(alias.node)) {
                (_, Some(("call", call))) => add_invocation(alias.with_node(call), CallKind::Call),
                (_, Some(("apply", call))) => {
                    add_invocation(alias.with_node(call), CallKind::Apply)
                }
                (_, Some(("bind", call))) if bind_call.is_none() => {
                    let aliases = self.trace_forward_flow(alias.with_node(call));
                    invocations
                        .extend(self.collect_invocations(&aliases, Some(alias.with_node(call))));
                }
                (Kind::Call | Kind::New, _) if tree.is_first_child(alias.node) => {
                    add_invocation(parent, CallKind::Direct)
                }
                (Kind::Call | Kind::New, _) => self
                    .classify_callback_argument(parent, alias)
                    .into_iter()
                    .for_each(|call_kind| add_invocation(parent, call_kind)),
                (Kind::Assign, _)
                    if !tree.is_first_child(alias.node)
                        && is_handler_key(tree.name(tree.first_child(parent.node))) =>
                {
                    add_invocation(parent, CallKind::Handler)
                }
                (Kind::Property, _) if tree.name(parent.node) == "setup" => {
                    invocations.extend(self.find_component_renders(parent))
                }
                (Kind::Property, _)
                    if is_handler_key(tree.name(parent.node))
                        && tree.kind(tree.parent(parent.node)) == Kind::Object
                        && self.is_external_handler(parent) =>
                {
                    add_invocation(parent, CallKind::Handler)
                }
                (Kind::Property, _) if tree.name(parent.node) == "handleEvent" => {
                    let calls = self.find_owner_calls(parent, 2).into_iter();
                    calls
                        .filter(|call| tree.name(tree.first_child(call.node)) == "addEventListener")
                        .for_each(|call| add_invocation(call, CallKind::Callback))
                }
                (Kind::Property, _) if self.is_stream_method(parent.node) => add_invocation(
                    parent.with_node(tree.parent(tree.parent(parent.node))),
                    CallKind::Callback,
                ),
                (Kind::Template, _) if tree.is_template_component(alias.node) => {
                    add_invocation(alias, CallKind::TemplateComponent)
                }
                (Kind::Class, _) => {
                    match tree.find_super_call(tree.find_constructor(parent.node)) {
                        Some(call) => add_invocation(alias.with_node(call), CallKind::Direct),
                        None => invocations.extend(self.find_invocations(parent).iter()),
                    }
                }
                _ => {}
            }
        }
        invocations
    }

    /// How `call` invokes `argument`. Returns `None` if it does not, or if the callee is analyzed.
    fn classify_callback_argument(&mut self, call: Expr, argument: Expr) -> Option<CallKind> {
        let name = self.get_callee_name(call.node);
        if matches!(
            self.get_intrinsic(call.node),
            Some(Intrinsic::Identity | Intrinsic::Ref)
        ) || matches!(name, "removeEventListener" | "bind")
            || collections::get_first_inserted_index(name).is_some()
        {
            return None;
        }
        if self.defines_field(call)
            || !matches!(
                self.get_object_function_name(call),
                "" | "apply" | "construct" | "groupBy"
            )
        {
            return None;
        }
        if self.is_modeled(name) {
            return Some(CallKind::Callback);
        }
        if self.is_element_creation(call) {
            return (self.tree.child(call.node, 1) == argument.node).then_some(CallKind::Component);
        }
        self.enter_call_targets(call)
            .is_empty()
            .then_some(CallKind::Callback)
    }

    /// Whether the `on…` `property` is consumed by anything other than a user-defined component,
    /// whose calls of the handler are tracked directly.
    fn is_external_handler(&mut self, property: Expr) -> bool {
        let call = property.with_node(self.tree.parent(self.tree.parent(property.node)));
        !self.is_element_creation(call)
            || !self
                .find_render_functions(call)
                .iter()
                .any(|renderer| renderer.is_callable())
    }

    /// Whether `property` is a method of the source, sink or transformer of a stream.
    fn is_stream_method(&self, property: NodeId) -> bool {
        let construction = self.tree.parent(self.tree.parent(property));
        self.tree.kind(construction) == Kind::New
            && matches!(
                self.tree.name(self.tree.first_child(construction)),
                "ReadableStream" | "WritableStream" | "TransformStream"
            )
    }

    /// The render sites of the component that owns the property `setup`.
    fn find_component_renders(&mut self, setup: Expr) -> Vec<Invocation> {
        let calls = self.find_owner_calls(setup, 1).into_iter();
        calls
            .filter(|&call| self.is_element_creation(call))
            .map(|call| Invocation::new(call, CallKind::Component))
            .collect()
    }

    /// The nodes that have the owner of `property` as their child at `index`.
    fn find_owner_calls(&mut self, property: Expr, index: usize) -> Vec<Expr> {
        let tree = self.tree;
        let owner = self.get_property_owner(property);
        let aliases = self.find_aliases(owner);
        let arguments = aliases
            .iter()
            .filter(|alias| tree.child(tree.parent(alias.node), index) == alias.node);
        arguments
            .map(|alias| alias.with_node(tree.parent(alias.node)))
            .collect()
    }

    /// The reads of a getter, or the assignments to a setter.
    fn find_accessor_invocations(&mut self, property: Expr) -> Vec<Invocation> {
        let tree = self.tree;
        let owner = self.get_property_owner(property);
        let is_setter = tree.has_flags(property.node, Flags::SETTER);
        let mut invocations = Vec::new();
        for alias in self.find_aliases(owner).iter() {
            let member = alias.with_node(tree.parent(alias.node));
            if tree.kind(member.node) == Kind::Member
                && tree.symbol(member.node) == tree.symbol(property.node)
                && tree.is_written(member.node) == is_setter
            {
                let values = if is_setter {
                    self.eval_binding(member)
                } else {
                    Value::Undefined.into()
                };
                invocations.extend(
                    values
                        .into_iter()
                        .map(|value| Invocation::new(member, CallKind::WithValue(value))),
                );
            }
        }
        invocations
    }
}

/// Matches `onclick`, `onClick`, and the keys under which compilers store delegated handlers.
fn is_handler_key(key: &str) -> bool {
    key.len() > 4 && (key.starts_with("on") || key.starts_with("$$") || key.starts_with("__"))
}
