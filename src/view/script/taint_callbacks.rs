//! Marks the parameters of the functions that a call with tool data may invoke.

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{CallKind, Evaluator, Expr, Invocation, Value, Values};
use crate::syntax::bindings::Variable;
use crate::syntax::{Flags, Kind, NodeId};

/// Maximum depth at which a function is searched for in an options object.
const MAX_OPTION_DEPTH: usize = 6;

impl ScriptAnalyzer<'_> {
    pub(super) fn mark_argument_callbacks(&mut self, site: Expr) {
        let tree = self.tree;
        let is_callback_method = self
            .evaluator
            .is_modeled(tree.name(tree.first_child(site.node)));
        let is_tagged = tree.has_flags(site.node, Flags::TAGGED);
        let substitutions = tree
            .children(tree.last_child(site.node))
            .filter(|_| is_tagged);
        for argument in tree.arguments(site.node).chain(substitutions) {
            let callbacks = self
                .eval_callbacks(argument, MAX_OPTION_DEPTH)
                .without(|value| !value.is_callable() && !is_callback_method);
            self.mark_callbacks(&callbacks, Invocation::new(site, CallKind::Callback));
        }
    }

    /// The values of `node` if it may be a function. The functions inside an options object are
    /// called with arguments that no model describes, so their parameters are marked.
    fn eval_callbacks(&mut self, node: NodeId, remaining_depth: usize) -> Values {
        let tree = self.tree;
        let (values, containers) = match tree.kind(node) {
            Kind::Object | Kind::Array => (Values::default(), vec![node]),
            Kind::Function | Kind::Name | Kind::Member | Kind::Call | Kind::Conditional => {
                let values =
                    self.evaluate_values(Expr::without_context(node), step_budget::SHALLOW * 4);
                let get_literal = |value: &Value| match value {
                    Value::Object(literal) => Some(literal.node),
                    _ => None,
                };
                let literals = values.iter().filter_map(get_literal).collect();
                (values, literals)
            }
            _ => return Values::default(),
        };
        for container in containers {
            if remaining_depth == 0 || !self.transfers.visited_options.insert(container) {
                continue;
            }
            for entry in tree.children(container) {
                let is_wrapped = matches!(tree.kind(entry), Kind::Property | Kind::Spread);
                let member = if is_wrapped {
                    tree.first_child(entry)
                } else {
                    entry
                };
                for value in self.eval_callbacks(member, remaining_depth - 1) {
                    if let Value::Function(function) = value {
                        self.mark_parameters(function.node, function.node);
                        self.reach
                            .mark_this(&self.evaluator, function.node, function.node);
                    }
                }
            }
        }
        values
    }

    /// Marks the method whose parameter supplies the callee of `call`, as in
    /// `{ load({ commit }) { commit(data); } }`, so that the library call that gets it is resolved.
    pub(super) fn mark_option_callback(&mut self, call: NodeId) {
        let tree = self.tree;
        let mut root = tree.first_child(call);
        while tree.kind(root) == Kind::Member {
            root = tree.first_child(root);
        }
        if tree.kind(root) != Kind::Name {
            return;
        }
        let variable = self.evaluator.bindings.resolve_variable(root);
        if let Some(&binding) = self.evaluator.bindings.get_writes(variable).first()
            && let function = tree.enclosing_function(binding)
            && tree.kind(function) == Kind::Function
            && tree.kind(tree.parent(function)) == Kind::Property
            && tree.contains(tree.first_child(function), binding)
        {
            self.reach.mark_node(function);
        }
    }

    /// Records `site` as a call of each function that the app adds to an external object under the
    /// callee's name, as in `$.fn.badge = function () {}`.
    pub(super) fn record_extension_calls(&mut self, site: Expr) {
        let tree = self.tree;
        let callee = tree.first_child(site.node);
        let is_extension = |&member: &NodeId| {
            tree.kind(callee) == Kind::Member
                && tree.kind(member) == Kind::Member
                && tree.is_written(member)
                && self.browser.libraries.find_model_at(member).is_none()
        };
        let members: Vec<_> = tree
            .key_nodes(tree.symbol(callee))
            .filter(is_extension)
            .collect();
        for member in members {
            let mut eval_node =
                |node| self.evaluate_values(Expr::without_context(node), step_budget::SHALLOW * 4);
            if eval_node(tree.first_child(member))
                .iter()
                .all(|object| object.as_external().is_none())
            {
                continue;
            }
            for value in eval_node(tree.last_child(tree.parent(member))) {
                if let Value::Function(function) = value {
                    self.record_invocation(function.node, Invocation::new(site, CallKind::Direct));
                }
            }
        }
    }

    /// Records `site`, a method call on an element, as a call of each custom element's method of
    /// that name. The browser constructs those elements, so no value refers to their class.
    pub(super) fn record_element_method_calls(&mut self, site: Expr) {
        let tree = self.tree;
        let callee = tree.first_child(site.node);
        let is_method = |&node: &NodeId| {
            tree.kind(callee) == Kind::Member
                && tree.kind(tree.parent(node)) == Kind::Class
                && tree.kind(tree.first_child(node)) == Kind::Function
                && tree.kind(tree.first_child(tree.parent(node))) != Kind::Empty
                && self.browser.libraries.find_model_at(node).is_none()
        };
        let has_custom_elements = ["customElements", "customElement"]
            .into_iter()
            .any(|name| tree.find_symbol(name).is_some());
        let keys = has_custom_elements.then(|| tree.key_nodes(tree.symbol(callee)));
        for method in keys
            .into_iter()
            .flatten()
            .filter(is_method)
            .collect::<Vec<_>>()
        {
            let (is_element_class, _) =
                self.evaluator
                    .run_with_budget(step_budget::SHALLOW, |evaluator| {
                        let instance = evaluator.push_frame(
                            Expr::without_context(tree.parent(method)),
                            Invocation::ANY,
                        );
                        evaluator.has_external_superclass(instance)
                    });
            if is_element_class && self.is_element(site.with_node(tree.receiver(site.node))) {
                self.record_invocation(
                    tree.first_child(method),
                    Invocation::new(site, CallKind::Direct),
                );
            }
        }
    }

    /// Marks what `callbacks` receive when code that is not analyzed calls them.
    pub(super) fn mark_callbacks(&mut self, callbacks: &[Value], invocation: Invocation) {
        for &callback in callbacks {
            if let Value::External(callee) = callback {
                let call = self.evaluator.create_indirect_call(callee, invocation);
                let call = self.evaluator.intern_term(call);
                self.evaluator.flow_index.add_external_call(call);
                self.mark_external_object(call);
                continue;
            }
            let enter = |evaluator: &mut Evaluator| evaluator.enter_callee(callback, invocation);
            for env in self
                .evaluator
                .run_with_budget(step_budget::SHALLOW, enter)
                .0
            {
                let function = self.evaluator.get_scope_expr(env).node;
                // An alias query finds the call that a function expression is written in.
                if !self.tree.contains(invocation.site.node, function)
                    && matches!(callback, Value::Function(_))
                {
                    self.evaluator
                        .flow_index
                        .add_invocation(function, invocation);
                }
                self.mark_parameters(function, NodeId::NONE);
                if self
                    .tree
                    .find_this_argument(invocation.site.node)
                    .is_some_and(|argument| self.reach.contains(argument))
                {
                    self.reach
                        .mark_this(&self.evaluator, function, NodeId::NONE);
                }
            }
        }
    }

    pub(super) fn record_invocation(&mut self, function: NodeId, invocation: Invocation) {
        self.evaluator
            .flow_index
            .add_invocation(function, invocation);
        match self.tree.kind(function) {
            Kind::Class => self
                .reach
                .mark_this(&self.evaluator, function, NodeId::NONE),
            _ => self.mark_parameters(function, function),
        }
        if self.reach.contains(self.find_receiver_node(invocation))
            && self.has_foreign_receiver(function, invocation)
        {
            self.reach.mark_this(&self.evaluator, function, function);
        }
    }

    /// Records a call that passes tool data only as `this`, which is not the owner of `function`.
    pub(super) fn record_borrowed_method(&mut self, function: NodeId, invocation: Invocation) {
        let receiver = self.find_receiver_node(invocation);
        if !self.reach.contains(receiver) || !self.has_foreign_receiver(function, invocation) {
            return;
        }
        let has_taint = |evaluator: &mut Evaluator| {
            let receivers = evaluator.eval(Expr::without_context(receiver));
            // A class has static members, which the search for taint does not enter.
            let mut members = evaluator.eval_elements(&receivers);
            members.extend(receivers);
            evaluator.find_first_taint(&members).has_taint()
        };
        if self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, has_taint)
            .0
        {
            self.record_invocation(function, invocation);
        }
    }

    fn find_receiver_node(&self, invocation: Invocation) -> NodeId {
        match invocation.call_kind {
            CallKind::Call | CallKind::Apply | CallKind::Any => {
                self.tree.child(invocation.site.node, 1)
            }
            _ => self.tree.receiver(invocation.site.node),
        }
    }

    /// Whether `function` reads a `this` that is not the object or class that defines it.
    fn has_foreign_receiver(&mut self, function: NodeId, invocation: Invocation) -> bool {
        let tree = self.tree;
        let is_direct = invocation.call_kind == CallKind::Direct;
        if is_direct && !tree.may_be_borrowed(function)
            || tree.this_nodes(function).next().is_none()
        {
            return false;
        }
        let receivers = self.evaluate_values(
            Expr::without_context(self.find_receiver_node(invocation)),
            step_budget::SHALLOW * 4,
        );
        let owner = tree.parent(tree.parent(function));
        !is_direct
            || receivers
                .iter()
                .filter_map(|&receiver| self.evaluator.get_allocation(receiver))
                .any(|allocation| allocation.node != owner)
    }

    /// Records the components that the tagged template `call` renders.
    pub(super) fn record_template_components(&mut self, call: Expr) {
        let tree = self.tree;
        let parts = tree.children(tree.last_child(call.node));
        for site in parts
            .filter(|&part| tree.is_template_component(part))
            .map(Expr::without_context)
        {
            for component in self.evaluate_values(site, step_budget::MEDIUM) {
                if let Value::Function(component) | Value::Class(component) = component {
                    self.record_invocation(
                        component.node,
                        Invocation::new(site, CallKind::TemplateComponent),
                    );
                }
            }
        }
    }

    pub(super) fn mark_parameters(&mut self, function: NodeId, entry: NodeId) {
        let tree = self.tree;
        if tree.kind(function) != Kind::Function {
            return;
        }
        tree.children(tree.first_child(function))
            .for_each(|parameter| self.reach.mark_from(parameter, entry));
        let reads = tree
            .find_symbol("arguments")
            .map(|symbol| self.evaluator.bindings.get_reads(Variable::Global(symbol)));
        let reads = reads.as_deref().unwrap_or_default();
        let inner_reads = reads[reads.partition_point(|&read| read < function)..]
            .iter()
            .take_while(|&&read| tree.contains(function, read));
        inner_reads.for_each(|&read| self.reach.mark_from(read, entry));
    }
}
