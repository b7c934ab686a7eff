//! Classes, their instances and `this`.

use super::{CallKind, Env, Evaluator, Expr, Invocation, Key, Value, Values};
use crate::syntax::{Flags, Kind, NodeId, Tree};

const MAX_INHERITANCE_DEPTH: usize = 8;
const MAX_SUBCLASSES: usize = 32;

impl<'t> Evaluator<'t> {
    /// The object, class or instance that a `Property` belongs to.
    pub(super) fn get_property_owner(&mut self, property: Expr) -> Value {
        let owner = property.with_node(self.tree.parent(property.node));
        if self.tree.kind(owner.node) == Kind::Object {
            return Value::Object(self.restrict_context(owner.node, owner.env));
        }
        if self.tree.has_flags(property.node, Flags::STATIC) {
            return Value::Class(self.exit_scope(owner));
        }
        let instance_part = self
            .find_frame(owner)
            .unwrap_or_else(|| self.push_frame(self.exit_scope(owner), Invocation::ANY));
        Value::Instance(self.get_most_derived_instance(instance_part))
    }

    fn get_most_derived_instance(&self, instance_part: Env) -> Env {
        match self.get_frame(instance_part).invocation.call_kind {
            CallKind::Inherited(derived) => self.get_most_derived_instance(derived),
            _ => instance_part,
        }
    }

    pub(super) fn eval_super(&mut self, expr: Expr) -> Values {
        let class = self
            .tree
            .ancestors(expr.node)
            .find(|&ancestor| self.tree.kind(ancestor) == Kind::Class);
        let class = expr.with_node(class.unwrap_or(NodeId::NONE));
        let instance_part = self
            .find_frame(class)
            .unwrap_or_else(|| self.push_frame(self.exit_scope(class), Invocation::ANY));
        self.find_superclass_part(instance_part)
            .map_or(Value::Unknown, Value::Instance)
            .into()
    }

    fn find_superclass_part(&mut self, instance_part: Env) -> Option<Env> {
        let frame = self.get_frame(instance_part);
        if self.tree.kind(frame.scope) != Kind::Class {
            return None;
        }
        let superclasses = self.eval_child(
            Expr {
                node: frame.scope,
                env: frame.outer,
            },
            0,
        );
        superclasses
            .into_iter()
            .find_map(|superclass| match superclass {
                Value::Class(class) | Value::Function(class) => Some(self.push_frame(
                    class,
                    Invocation {
                        call_kind: CallKind::Inherited(instance_part),
                        ..Invocation::ANY
                    },
                )),
                _ => None,
            })
    }

    /// Whether the class of `instance` extends one that the analyzed code does not define.
    pub fn has_external_superclass(&mut self, instance: Env) -> bool {
        let base = self
            .collect_class_hierarchy(instance)
            .pop()
            .map_or(NodeId::NONE, |class| class.node);
        self.tree.kind(base) == Kind::Class
            && self.tree.kind(self.tree.first_child(base)) != Kind::Empty
    }

    /// The class of `instance` followed by its superclasses, each in its own context.
    pub fn collect_class_hierarchy(&mut self, instance: Env) -> Vec<Expr> {
        let instance_parts = std::iter::successors(Some(instance), |&instance_part| {
            self.find_superclass_part(instance_part)
        })
        .take(MAX_INHERITANCE_DEPTH);
        instance_parts
            .collect::<Vec<_>>()
            .into_iter()
            .map(|instance_part| self.get_scope_expr(instance_part))
            .collect()
    }

    /// The context inside the nearest constructor in the class hierarchy of `instance_part`.
    pub(super) fn enter_constructor(&mut self, instance_part: Env) -> Option<Env> {
        let class = self
            .collect_class_hierarchy(instance_part)
            .into_iter()
            .find(|class| self.tree.find_constructor(class.node).exists())?;
        self.enter_own_constructor(class.env)
    }

    pub(super) fn enter_own_constructor(&mut self, instance_part: Env) -> Option<Env> {
        let class = self.get_scope_expr(instance_part);
        let function = self.tree.find_constructor(class.node);
        if function == class.node {
            return Some(instance_part);
        }
        let invocation = self.find_constructor_invocation(instance_part)?;
        function
            .exists()
            .then(|| self.push_frame(class.with_node(function), invocation))
    }

    /// The `new` or `super(…)` call that initializes `instance_part`.
    fn find_constructor_invocation(&mut self, instance_part: Env) -> Option<Invocation> {
        let invocation = self.get_frame(instance_part).invocation;
        let CallKind::Inherited(derived) = invocation.call_kind else {
            return (invocation.call_kind != CallKind::Any).then_some(invocation);
        };
        self.find_super_invocation(derived)
    }

    /// The call that passes arguments from the class of `derived` to its superclass.
    fn find_super_invocation(&mut self, derived: Env) -> Option<Invocation> {
        let constructor = self.tree.find_constructor(self.get_frame(derived).scope);
        let Some(call) = self.tree.find_super_call(constructor) else {
            return self.find_constructor_invocation(derived);
        };
        Some(Invocation::new(
            Expr {
                node: call,
                env: self.enter_own_constructor(derived).unwrap_or(derived),
            },
            CallKind::Direct,
        ))
    }

    /// The members that the class of `instance` or its superclasses declare under `key`.
    pub(super) fn eval_declared_members(&mut self, instance: Env, key: Key<'t>) -> Values {
        let mut values = Values::default();
        for class in self.collect_class_hierarchy(instance) {
            if self.tree.kind(class.node) == Kind::Class {
                values.extend(self.eval_literal_property(class, key, false));
            } else if self.is_taint_mode() {
                let prototypes = self.eval_assigned_prototypes(self.exit_scope(class));
                values.extend(
                    self.read_property(&prototypes, key, class)
                        .without(Value::is_nullish),
                );
            }
            if !values.is_empty() && key != Key::Any {
                break;
            }
        }
        if values.is_empty() && key == Key::Named("props") {
            let class = self.exit_scope(self.get_scope_expr(instance));
            let invocations = self.find_invocations(class);
            values.extend(
                invocations
                    .iter()
                    .filter(|invocation| {
                        matches!(
                            invocation.call_kind,
                            CallKind::Component | CallKind::TemplateComponent
                        )
                    })
                    .flat_map(|&invocation| self.eval_argument(invocation, 0))
                    .collect::<Values>(),
            );
        }
        values
    }

    /// The object literals in `constructor.prototype = {…}`.
    fn eval_assigned_prototypes(&mut self, constructor: Expr) -> Values {
        let tree = self.tree;
        let aliases = self.find_aliases(Value::Function(constructor));
        let members = aliases
            .iter()
            .map(|alias| alias.with_node(tree.parent(alias.node)));
        let writes = members
            .filter(|member| tree.name(member.node) == "prototype" && tree.is_written(member.node));
        writes
            .flat_map(|write| self.eval_binding(write))
            .filter(|value| matches!(value, Value::Object(_)))
            .collect()
    }

    /// The static members that `class` declares or inherits under `key`.
    pub(super) fn eval_static_members(&mut self, class: Expr, key: Key<'t>) -> Values {
        let values = self.eval_literal_property(class, key, true);
        if !values.is_empty() || !self.is_taint_mode() {
            return values;
        }
        let superclasses = self
            .eval_child(class, 0)
            .without(|value| !matches!(value, Value::Class(_)));
        self.read_property(&superclasses, key, class)
            .without(|value| value == Value::Unknown)
    }

    /// A property that no class of `instance` defines. `Error` and `CustomEvent` set some from
    /// their arguments.
    pub(super) fn eval_inherited_property(&mut self, instance: Env, key: Key<'t>) -> Values {
        let is_inherited = matches!(key, Key::Named("message" | "cause" | "detail"))
            && self.has_external_superclass(instance);
        let base = is_inherited
            .then(|| self.collect_class_hierarchy(instance).pop())
            .flatten();
        let Some(invocation) = base.and_then(|base| self.find_super_invocation(base.env)) else {
            return Values::unknown();
        };
        if key == Key::Named("message") {
            return self.eval_argument(invocation, 0);
        }
        let options = self.eval_argument(invocation, 1);
        self.read_property(&options, key, invocation.site)
    }

    /// An arbitrary instance of `class`, and one of each class that derives from it.
    pub fn eval_any_instances(&mut self, class: Expr) -> Values {
        let (mut classes, mut instances) = (vec![class], Values::default());
        while let Some(class) = classes.pop() {
            let instance = Value::Instance(self.push_frame(class, Invocation::ANY));
            if !instances.contains(&instance) && instances.len() < MAX_SUBCLASSES {
                instances.insert(instance);
                classes.extend(self.find_subclasses(class));
            }
        }
        instances
    }

    /// The direct subclasses of `class`.
    pub(super) fn find_subclasses(&mut self, class: Expr) -> Vec<Expr> {
        let tree = self.tree;
        let aliases = self.find_aliases(Value::Class(class));
        let extends_clauses = aliases
            .iter()
            .filter(|alias| tree.kind(tree.parent(alias.node)) == Kind::Class);
        extends_clauses
            .map(|alias| alias.with_node(tree.parent(alias.node)))
            .collect()
    }
}

impl Tree {
    /// The function, class field or script that binds `this` at `node`.
    pub fn this_scope(&self, node: NodeId) -> NodeId {
        let binds_this = |&ancestor: &NodeId| match self.kind(ancestor) {
            Kind::Function => !self.has_flags(ancestor, Flags::ARROW),
            Kind::Property => self.kind(self.parent(ancestor)) == Kind::Class,
            kind => kind == Kind::Script,
        };
        self.ancestors(node)
            .find(binds_this)
            .unwrap_or(NodeId::NONE)
    }

    /// Whether `function` is a method of an object literal or a static one, which other objects get
    /// by copying or inheritance.
    pub fn may_be_borrowed(&self, function: NodeId) -> bool {
        let property = self.parent(function);
        self.kind(property) == Kind::Property
            && !self.has_flags(function, Flags::ARROW)
            && (self.kind(self.parent(property)) == Kind::Object
                || self.has_flags(property, Flags::STATIC))
    }

    pub fn this_nodes(&self, scope: NodeId) -> impl Iterator<Item = NodeId> {
        self.subtree(scope)
            .filter(move |&node| self.kind(node) == Kind::This && self.this_scope(node) == scope)
    }

    /// The `Property` named `key` in the class or object literal `owner`.
    pub fn find_property(&self, owner: NodeId, key: &str) -> Option<NodeId> {
        self.children(owner)
            .find(|&property| self.kind(property) == Kind::Property && self.name(property) == key)
    }

    /// A class's constructor, or a constructor function itself.
    pub(super) fn find_constructor(&self, class: NodeId) -> NodeId {
        match self.kind(class) {
            Kind::Function => class,
            Kind::Class => self
                .find_property(class, "constructor")
                .map_or(NodeId::NONE, |property| self.first_child(property)),
            _ => NodeId::NONE,
        }
    }

    pub(super) fn find_super_call(&self, constructor: NodeId) -> Option<NodeId> {
        self.local_descendants(constructor)
            .filter(|&node| self.kind(node) == Kind::Super)
            .find_map(|node| self.find_call_by_callee(node))
    }
}
