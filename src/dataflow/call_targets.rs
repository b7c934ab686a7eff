//! Classifies what a call invokes, for analyses that follow its arguments.

use super::invocations::is_higher_order_builtin;
use super::{CallKind, Evaluator, Expr, Invocation, Key, Term, TermId, Value};
use crate::syntax::{Kind, NodeId};

#[derive(Clone, Copy, PartialEq)]
pub enum CallTarget {
    /// A function or class in the analyzed code.
    Function(NodeId, Invocation),
    /// The `Term::Call` of an external function.
    External(TermId),
    /// A function whose contract the evaluator implements, with its receiver if it has one.
    Builtin(Option<Value>),
    Unresolved,
}

impl Evaluator<'_> {
    pub fn resolve_call_targets(&mut self, site: Expr) -> Vec<CallTarget> {
        let tree = self.tree;
        let callee = site.with_node(tree.first_child(site.node));
        let name = if tree.kind(callee.node) == Kind::Member {
            tree.name(callee.node)
        } else {
            ""
        };
        let mut targets = Vec::new();
        if self.is_element_creation(site) {
            for component in self
                .find_render_functions(site)
                .without(|value| matches!(value, Value::Literal(_)))
            {
                self.push_call_targets(
                    component,
                    Invocation::new(site, CallKind::Component),
                    &mut targets,
                );
            }
            return targets;
        }
        if self.get_intrinsic(site.node).is_some()
            || self.is_property_definition(site)
            || matches!(name, "then" | "catch" | "finally")
        {
            return vec![CallTarget::Builtin(None)];
        }
        let direct = Invocation::new(site, CallKind::Direct);
        if name.is_empty() || tree.kind(site.node) == Kind::New {
            for value in self.eval(callee) {
                self.push_call_targets(value, direct, &mut targets);
            }
        } else {
            for receiver in self.eval_child(callee, 0) {
                let call_kind = match (receiver, name) {
                    (Value::Function(_) | Value::BoundFunction(_) | Value::External(_), "call") => {
                        CallKind::Call
                    }
                    (
                        Value::Function(_) | Value::BoundFunction(_) | Value::External(_),
                        "apply",
                    ) => CallKind::Apply,
                    _ => {
                        self.push_method_targets(receiver, callee, direct, &mut targets);
                        continue;
                    }
                };
                self.push_call_targets(receiver, Invocation::new(site, call_kind), &mut targets);
            }
        }
        if targets.is_empty() {
            targets.push(CallTarget::Unresolved);
        }
        targets
    }

    fn push_method_targets(
        &mut self,
        receiver: Value,
        callee: Expr,
        invocation: Invocation,
        targets: &mut Vec<CallTarget>,
    ) {
        let name = self.tree.name(callee.node);
        match receiver {
            Value::Undefined | Value::Null => {}
            Value::External(id) if let Some(contents) = self.unwrap_receiver(id, name) => {
                contents.into_iter().for_each(|content| {
                    self.push_method_targets(content, callee, invocation, targets)
                });
            }
            Value::Unknown if is_higher_order_builtin(name) => {
                targets.push(CallTarget::Builtin(None))
            }
            Value::Unknown => targets.push(CallTarget::Unresolved),
            Value::Function(_) | Value::BoundFunction(_) if name == "bind" => {
                let binding = Invocation {
                    bind_call: Some(invocation.site),
                    ..Invocation::new(invocation.site, CallKind::Any)
                };
                self.push_call_targets(receiver, binding, targets);
            }
            Value::Object(_)
            | Value::Instance(_)
            | Value::Class(_)
            | Value::Function(_)
            | Value::Namespace(_)
            | Value::External(_) => {
                let methods = self.read_property(&[receiver], Key::Named(name), callee);
                let target_count = targets.len();
                for method in methods.without(|method| method == Value::Unknown) {
                    self.push_call_targets(method, invocation, targets);
                }
                if targets.len() == target_count {
                    let is_inherited = matches!(receiver, Value::Instance(instance) if self.has_external_superclass(instance));
                    let is_builtin = is_inherited
                        || name == "setState"
                        || !self.get_key_usage(callee.node).is_defined;
                    targets.push(if is_builtin {
                        CallTarget::Builtin(Some(receiver))
                    } else {
                        CallTarget::Unresolved
                    });
                }
            }
            _ => targets.push(CallTarget::Builtin(Some(receiver))),
        }
    }

    fn push_call_targets(
        &mut self,
        callee: Value,
        invocation: Invocation,
        targets: &mut Vec<CallTarget>,
    ) {
        match callee {
            Value::Function(function) => {
                targets.push(CallTarget::Function(function.node, invocation))
            }
            Value::Class(class) => {
                targets.push(CallTarget::Function(class.node, invocation));
                let instance = self.push_frame(class, invocation);
                self.push_entered_function(instance, targets);
            }
            // The callee is `super`.
            Value::Instance(instance_part) => {
                targets.push(CallTarget::Builtin(None));
                self.push_entered_function(instance_part, targets);
            }
            Value::BoundFunction(_) => {
                for env in self.enter_callee(callee, invocation) {
                    let frame = self.get_frame(env);
                    targets.push(CallTarget::Function(frame.scope, frame.invocation));
                }
            }
            Value::External(id) => targets.push(CallTarget::External(
                self.intern_term(Term::Call(id, invocation.site)),
            )),
            _ if callee.is_unresolved() => targets.push(CallTarget::Unresolved),
            // Any other value throws, or is an object that has no code to render.
            _ => {}
        }
    }

    fn push_entered_function(&mut self, instance: super::Env, targets: &mut Vec<CallTarget>) {
        let constructor = self
            .enter_constructor(instance)
            .map(|env| self.get_frame(env));
        targets
            .extend(constructor.map(|frame| CallTarget::Function(frame.scope, frame.invocation)));
    }
}
