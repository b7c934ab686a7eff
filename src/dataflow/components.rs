//! Models how component frameworks pass values between functions: props, state and context.
//!
//! Tracking values through a framework's scheduler is infeasible, so its API contract is modeled
//! instead. The platform names the functions of the contract. Where minification has removed the
//! names, they are recognized structurally.

use super::{CallKind, Evaluator, Expr, Intrinsic, Invocation, Term, Value, Values};
use crate::syntax::{Kind, NodeId, Tree};

/// Maximum node count of each function in an element factory.
const MAX_ELEMENT_FACTORY_NODES: usize = 400;

/// Step budget that suffices to resolve an imported context.
const CONTEXT_STEP_BUDGET: u32 = 20;

impl<'t> Evaluator<'t> {
    /// The framework function that `call` invokes. A function of the same name that the
    /// application defines is not one.
    pub fn get_intrinsic(&mut self, call: NodeId) -> Option<Intrinsic> {
        if !matches!(self.tree.kind(call), Kind::Call) {
            return None;
        }
        let name = self.get_callee_name(call);
        let intrinsic = match name {
            // Many libraries have a `use` that installs a plugin.
            "use" if self.is_context(self.tree.child(call, 1)) => Intrinsic::ContextConsumer,
            _ => self.platform.get_intrinsic(name)?,
        };
        if let Some(&cached) = self.syntax_facts.intrinsics.get(&call) {
            return cached;
        }
        let intrinsic =
            (!self.is_application_function(self.tree.first_child(call))).then_some(intrinsic);
        self.syntax_facts.intrinsics.insert(call, intrinsic);
        intrinsic
    }

    fn is_context(&mut self, node: NodeId) -> bool {
        let tree = self.tree;
        let values = (tree.kind(node) == Kind::Name).then(|| {
            self.run_with_budget(CONTEXT_STEP_BUDGET, |evaluator| {
                evaluator.eval(Expr::without_context(node))
            })
            .0
        });
        values.into_iter().flatten().any(|value| {
            matches!(self.get_external_term(value), Some(Term::Call(callee, _))
                if self.platform.get_intrinsic(self.get_qualified_name(callee).1) == Some(Intrinsic::Context))
        })
    }

    fn is_application_function(&mut self, callee: NodeId) -> bool {
        let tree = self.tree;
        let mut definition = self.resolve_alias(Expr::without_context(callee)).node;
        if tree.kind(definition) == Kind::Member {
            let owner = self
                .resolve_alias(Expr::without_context(tree.first_child(definition)))
                .node;
            let property = tree
                .find_property(owner, tree.name(definition))
                .filter(|_| tree.kind(owner) == Kind::Object);
            definition = property.map_or(NodeId::NONE, |property| tree.first_child(property));
        }
        // An unminified bundle defines the framework's functions under their own names.
        tree.kind(definition) == Kind::Function && !self.platform.is_library_code(definition)
    }

    pub(super) fn eval_framework_hook(&mut self, site: Expr) -> Option<Values> {
        if self.tree.kind(self.tree.first_child(site.node)) == Kind::Jsx {
            return Some(Values::unknown());
        }
        let Some(intrinsic) = self.get_intrinsic(site.node) else {
            return self.eval_signal_read(site);
        };
        Some(match intrinsic {
            Intrinsic::Identity => self.eval_child(site, 1),
            Intrinsic::Memo | Intrinsic::ExternalStore => {
                let functions =
                    self.eval_child(site, if intrinsic == Intrinsic::Memo { 1 } else { 2 });
                self.invoke_if_function(functions, site)
            }
            Intrinsic::Ref | Intrinsic::Context | Intrinsic::State | Intrinsic::Reducer => {
                let name = self.get_callee_name(site.node);
                let callee = self.intern_term(Term::Global(name));
                self.intern_external(Term::Call(callee, site)).into()
            }
            Intrinsic::ContextConsumer => {
                let contexts = self.eval_child(site, 1);
                self.flat_map_values(&contexts, Self::eval_provider_values)
            }
            Intrinsic::Element => return self.is_element_creation(site).then(Values::unknown),
            Intrinsic::Effect | Intrinsic::ImperativeHandle => Value::Undefined.into(),
        })
    }

    /// `updates`, with each updater function replaced by its results for the earlier states.
    fn apply_updaters(&mut self, updates: Values, site: Expr) -> Values {
        let updaters = updates
            .clone()
            .without(|value| !matches!(value, Value::Function(_)));
        let mut states = updates.without(|value| matches!(value, Value::Function(_)));
        let mut previous = if states.is_empty() {
            Values::unknown()
        } else {
            states.clone()
        };
        // The second iteration passes the result of one updater to the others.
        for _ in 0..updaters.len().min(2) {
            previous = self.flat_map_values(&previous, |evaluator, state| {
                evaluator
                    .invoke_callees(&updaters, Invocation::new(site, CallKind::WithValue(state)))
            });
            states.extend(previous.iter().copied());
        }
        states
    }

    pub(super) fn invoke_if_function(&mut self, values: Values, site: Expr) -> Values {
        self.flat_map_values(&values, |evaluator, value| match value {
            Value::Function(_) => evaluator.invoke_callees(
                &[value],
                Invocation::new(site, CallKind::WithValue(Value::Unknown)),
            ),
            _ => value.into(),
        })
    }

    /// The `value` props of a context's providers.
    fn eval_provider_values(&mut self, context: Value) -> Values {
        let tree = self.tree;
        let mut values = Values::default();
        for &alias in self.find_aliases(context).iter() {
            let provider = if tree.name(tree.parent(alias.node)) == "Provider" {
                tree.parent(alias.node)
            } else {
                alias.node
            };
            let call = alias.with_node(tree.parent(provider));
            if tree.child(call.node, 1) == provider && self.is_element_creation(call) {
                let props = self.eval_child(call, 2);
                values.extend(self.read_named_property(&props, "value"));
            }
        }
        if let Some(creation) = self.get_external_term(context).and_then(Term::call_site) {
            values.extend(self.eval_child(creation, 1));
        }
        if values.is_empty() {
            Values::unknown()
        } else {
            values
        }
    }

    /// The calls of `useContext` that a provider's `value` reaches.
    pub(super) fn find_context_consumers(&mut self, element: Expr) -> Vec<Expr> {
        let tree = self.tree;
        let provider = tree.child(element.node, 1);
        let contexts = self.eval(element.with_node(if tree.name(provider) == "Provider" {
            tree.first_child(provider)
        } else {
            provider
        }));
        let aliases: Vec<_> = contexts
            .iter()
            .filter(|value| matches!(value, Value::External(_)))
            .flat_map(|&context| self.find_aliases(context).to_vec())
            .collect();
        let calls = aliases
            .into_iter()
            .map(|alias| alias.with_node(tree.parent(alias.node)));
        calls
            .filter(|call| {
                tree.kind(call.node) == Kind::Call
                    && self.get_intrinsic(call.node) == Some(Intrinsic::ContextConsumer)
            })
            .collect()
    }

    /// The initial and updated values of `value` in `const [value, setValue] = f(initial)`.
    pub(super) fn eval_state_binding(&mut self, element: Expr) -> Option<Values> {
        let tree = self.tree;
        let pattern = tree.parent(element.node);
        let call = element.with_node(tree.child(tree.parent(pattern), 1));
        let matches_shape = tree.is_first_child(element.node)
            && tree.kind(tree.parent(pattern)) == Kind::Declare
            && tree.kind(call.node) == Kind::Call;
        if !matches_shape || tree.children(pattern).count() > 2 {
            return None;
        }
        let intrinsic = self.get_intrinsic(call.node);
        if intrinsic == Some(Intrinsic::Reducer) {
            let reducers = self.eval_child(call, 1);
            return Some(
                self.eval_child(call, 2)
                    .into_iter()
                    .chain(
                        self.invoke_callees(&reducers, Invocation::new(call, CallKind::Callback)),
                    )
                    .collect(),
            );
        }
        let is_known_hook = intrinsic == Some(Intrinsic::State);
        let updates = self.collect_state_updates(call);
        if updates.is_empty() && !is_known_hook {
            return None;
        }
        let state_arguments = self
            .eval_child(call, 1)
            .into_iter()
            .chain(updates)
            .collect();
        let mut values = self.apply_updaters(state_arguments, call);
        if !is_known_hook && self.is_custom_hook(call) {
            values.extend(self.eval_destructured_element(element));
        }
        Some(values)
    }

    /// The arguments passed to the setter in `const [value, setValue] = call`.
    pub(super) fn collect_state_updates(&mut self, call: Expr) -> Values {
        let setter = self
            .tree
            .child(self.tree.first_child(self.tree.parent(call.node)), 1);
        self.find_calls_of_expr(call.with_node(setter))
            .into_iter()
            .flat_map(|update| self.eval_argument(update, 0))
            .collect()
    }

    /// Whether the callee builds the `[value, setter]` pair itself, unlike a framework's state hook.
    fn is_custom_hook(&mut self, call: Expr) -> bool {
        let tree = self.tree;
        let callees = self.eval_child(call, 0);
        callees.iter().any(|callee| match callee {
            Value::Function(function) => {
                tree.return_statements(function.node)
                    .any(|return_statement| {
                        tree.kind(tree.return_expression(return_statement)) == Kind::Array
                    })
            }
            _ => true,
        })
    }

    pub(super) fn eval_set_state_argument(&mut self, call: Expr) -> Values {
        let state_arguments = self.eval_child(call, 1);
        self.invoke_if_function(state_arguments, call)
    }

    /// Whether `call` creates a virtual DOM element from a type and props.
    pub fn is_element_creation(&mut self, call: Expr) -> bool {
        let tree = self.tree;
        let callee = tree.first_child(call.node);
        if tree.kind(call.node) != Kind::Call || !tree.child(call.node, 1).exists() {
            return false;
        }
        let is_intrinsic = self.get_intrinsic(call.node) == Some(Intrinsic::Element);
        match self.get_callee_name(call.node) {
            _ if is_intrinsic => true,
            "createElement" => tree.child(call.node, 2).exists(),
            _ if tree.kind(callee) == Kind::Jsx => true,
            name => {
                let factory = self.resolve_alias(call.with_node(callee)).node;
                if tree.kind(factory) == Kind::Function {
                    self.is_element_factory(factory, 3)
                } else {
                    name == "h"
                        && matches!(
                            tree.kind(tree.child(call.node, 2)),
                            Kind::Object | Kind::Null
                        )
                }
            }
        }
    }

    /// Whether a short `function` creates `{type, props, key}`, directly or through its callees.
    fn is_element_factory(&mut self, function: NodeId, depth: usize) -> bool {
        let tree = self.tree;
        if tree.subtree_size(function) > MAX_ELEMENT_FACTORY_NODES
            || depth == 0
            || tree.children(tree.first_child(function)).count() < 2
        {
            return false;
        }
        if let Some(&cached) = self.syntax_facts.element_factories.get(&function) {
            return cached;
        }
        let is_element_literal = |node| {
            tree.kind(node) == Kind::Object
                && ["type", "props", "key"]
                    .iter()
                    .all(|key| tree.find_property(node, key).is_some())
        };
        let delegates = tree
            .return_statements(function)
            .flat_map(|return_statement| tree.subtree(tree.return_expression(return_statement)))
            .filter(|&node| tree.find_call_by_callee(node).is_some());
        let is_factory = tree.local_descendants(function).any(is_element_literal)
            || delegates.collect::<Vec<_>>().into_iter().any(|callee| {
                let target = self.resolve_alias(Expr::without_context(callee)).node;
                tree.kind(target) == Kind::Function && self.is_element_factory(target, depth - 1)
            });
        self.syntax_facts
            .element_factories
            .insert(function, is_factory);
        is_factory
    }

    /// The functions that render an element's type.
    pub(super) fn find_render_functions(&mut self, element: Expr) -> Values {
        let types = self.eval_child(element, 1);
        self.flat_map_values(&types, |evaluator, component| {
            if matches!(component, Value::Object(_)) {
                evaluator.read_named_property(&[component], "setup")
            } else {
                component.into()
            }
        })
    }
}

impl Tree {
    /// The operand of a `Return`, or its last expression if the operand is a sequence.
    pub(super) fn return_expression(&self, return_statement: NodeId) -> NodeId {
        let value = self.first_child(return_statement);
        if self.kind(value) == Kind::Sequence {
            self.last_child(value)
        } else {
            value
        }
    }
}
