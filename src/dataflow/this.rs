//! Evaluates `this`, and finds the `this` expressions that refer to an object.

use std::rc::Rc;

use super::{CallKind, Env, Evaluator, Expr, Invocation, Term, Value, Values};
use crate::syntax::{Flags, Kind, NodeId};

impl<'t> Evaluator<'t> {
    pub(super) fn eval_this(&mut self, expr: Expr) -> Values {
        let tree = self.tree;
        let scope = expr.with_node(tree.this_scope(expr.node));
        let property = if tree.kind(scope.node) == Kind::Property {
            scope.node
        } else {
            tree.parent(scope.node)
        };
        let owner = expr.with_node(tree.parent(property));
        match (tree.kind(property), tree.kind(owner.node)) {
            _ if tree.kind(scope.node) == Kind::Script => self.intern_external(Term::Window).into(),
            (Kind::Property, Kind::Object)
                if self.is_taint_mode()
                    && let Some(options) = tree.find_options_object(owner.node) =>
            {
                let objects = [options, owner.node]
                    .map(|node| Value::Object(self.restrict_context(node, expr.env)));
                objects.into_iter().collect()
            }
            // A subclass may override the member that is read.
            (Kind::Property, Kind::Class)
                if self.is_taint_mode()
                    && !tree.has_flags(property, Flags::STATIC)
                    && self.find_frame(owner).is_none() =>
            {
                self.eval_any_instances(self.exit_scope(owner))
            }
            (Kind::Property, Kind::Class | Kind::Object) => {
                let mut values = Values::from(self.get_property_owner(expr.with_node(property)));
                if self.is_taint_mode() && tree.may_be_borrowed(scope.node) {
                    values.extend(self.eval_known_receivers(scope));
                }
                values
            }
            (Kind::Assign, _)
                if tree.kind(tree.first_child(property)) == Kind::Member
                    && self.find_frame(scope).is_none() =>
            {
                self.eval_child(
                    self.exit_scope(scope).with_node(tree.first_child(property)),
                    0,
                )
            }
            _ => match self.find_context_invocation(scope) {
                Some(invocation) => self.eval_receiver(scope, invocation),
                None => {
                    let invocations = self.find_invocations(self.exit_scope(scope));
                    let any_instance =
                        Value::Instance(self.push_frame(self.exit_scope(scope), Invocation::ANY));
                    let eval_for_invocation = |evaluator: &mut Self, invocation: Invocation| {
                        if tree.kind(invocation.site.node) == Kind::New {
                            any_instance.into()
                        } else {
                            evaluator.eval_receiver(scope, invocation)
                        }
                    };
                    invocations
                        .iter()
                        .flat_map(|&invocation| eval_for_invocation(self, invocation))
                        .chain(invocations.is_empty().then_some(any_instance))
                        .collect()
                }
            },
        }
    }

    /// The receivers of the calls of `method` that its context or the flow index names.
    fn eval_known_receivers(&mut self, method: Expr) -> Values {
        let invocations = match self.find_context_invocation(method) {
            Some(invocation) => vec![invocation],
            None => self.flow_index.get_invocations(method.node).to_vec(),
        };
        let receivers = invocations
            .into_iter()
            .flat_map(|invocation| self.eval_receiver(method, invocation));
        receivers
            .filter(|receiver| {
                matches!(
                    receiver,
                    Value::Object(_) | Value::Instance(_) | Value::Class(_)
                )
            })
            .collect()
    }

    fn eval_receiver(&mut self, function: Expr, invocation: Invocation) -> Values {
        let site = invocation.site;
        match (
            invocation.bind_call,
            invocation.call_kind,
            self.find_frame(function),
        ) {
            (Some(bind), ..) => self.eval_child(bind, 1),
            (_, CallKind::Call | CallKind::Apply, _) => self.eval_child(site, 1),
            (_, CallKind::Direct, Some(env)) if self.tree.kind(site.node) == Kind::New => {
                Value::Instance(env).into()
            }
            (_, CallKind::Direct, _) if self.tree.receiver(site.node).exists() => {
                self.eval(site.with_node(self.tree.receiver(site.node)))
            }
            (_, CallKind::Direct, _) => self.intern_external(Term::Window).into(),
            (_, CallKind::External(position), _) => self.eval_term(Term::Parameter(position, None)),
            (_, CallKind::Callback | CallKind::WithValue(_), _)
                if self.tree.find_this_argument(site.node).is_some() =>
            {
                self.eval_child(site, 2)
            }
            _ => Values::unknown(),
        }
    }

    /// Every `this` expression that refers to `value`.
    pub(super) fn find_this_references(&mut self, value: Value) -> Vec<Expr> {
        let tree = self.tree;
        let (owners, is_static) = match value {
            Value::Instance(instance) => (self.collect_class_hierarchy(instance), false),
            Value::Class(class) => (vec![class], true),
            Value::Object(object) => (vec![object], false),
            _ => return Vec::new(),
        };
        let mut references = Vec::new();
        for owner in owners {
            if tree.kind(owner.node) == Kind::Function {
                references.extend(
                    tree.this_nodes(owner.node)
                        .map(|node| owner.with_node(node)),
                );
                references.extend(self.find_prototype_references(owner));
                continue;
            }
            let constructor = tree.find_constructor(owner.node);
            for property in tree.children(owner.node).filter(|&child| {
                tree.kind(child) == Kind::Property
                    && tree.has_flags(child, Flags::STATIC) == is_static
            }) {
                let value = tree.first_child(property);
                let scope =
                    if tree.kind(value) == Kind::Function && !tree.has_flags(value, Flags::ARROW) {
                        value
                    } else {
                        property
                    };
                if scope == property && tree.kind(owner.node) == Kind::Object {
                    continue;
                }
                let env = if value == constructor {
                    self.enter_own_constructor(owner.env).unwrap_or(owner.env)
                } else {
                    owner.env
                };
                references.extend(tree.this_nodes(scope).map(|node| Expr { node, env }));
            }
        }
        references
    }

    /// Each `this` in the classes of `instance` on which the field `name` is assigned. Returns `None`
    /// if there is none, or if the field may also be set by copying properties.
    pub(super) fn find_field_writers(&mut self, instance: Env, name: &str) -> Option<Rc<[Expr]>> {
        let tree = self.tree;
        let mut references = Vec::new();
        for class in self.collect_class_hierarchy(instance) {
            let is_in_class = |node: &NodeId| tree.contains(class.node, *node);
            if tree.kind(class.node) != Kind::Class
                || name == "state"
                || tree
                    .key_nodes_named("assign")
                    .filter(is_in_class)
                    .any(|assign| tree.kind(tree.child(tree.parent(assign), 1)) == Kind::This)
            {
                return None;
            }
            for key in tree.key_nodes_named(name).filter(is_in_class) {
                let this = if tree.kind(key) == Kind::Text {
                    tree.child(tree.parent(key), 1)
                } else {
                    tree.first_child(key)
                };
                if tree.kind(this) == Kind::This
                    && (tree.kind(key) == Kind::Text || tree.is_written(key))
                {
                    let in_constructor = tree.this_scope(this) == tree.find_constructor(class.node);
                    references.push(Expr {
                        node: this,
                        env: if in_constructor {
                            self.enter_own_constructor(class.env).unwrap_or(class.env)
                        } else {
                            class.env
                        },
                    });
                }
            }
        }
        references
            .iter()
            .any(|this| tree.kind(tree.parent(this.node)) == Kind::Member)
            .then(|| references.into())
    }

    /// `F.prototype`, and `this` in the functions that are assigned to its members.
    fn find_prototype_references(&mut self, constructor: Expr) -> Vec<Expr> {
        let tree = self.tree;
        let mut references = Vec::new();
        for alias in self
            .find_aliases(Value::Function(self.exit_scope(constructor)))
            .iter()
        {
            let prototype = tree.parent(alias.node);
            if tree.kind(prototype) == Kind::Member && tree.name(prototype) == "prototype" {
                references.push(alias.with_node(prototype));
                let method = tree.child(tree.parent(tree.parent(prototype)), 1);
                if tree.kind(method) == Kind::Function {
                    references.extend(tree.this_nodes(method).map(|node| alias.with_node(node)));
                }
            }
        }
        references
    }
}
