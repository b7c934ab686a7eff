//! Resolves the calls and stores that tool data may reach, and indexes those that it does reach.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::taint_escapes::EscapedValues;
use super::taint_interceptors::Interceptor;
use super::{ScriptAnalyzer, sources, step_budget};
use crate::dataflow::{CallTarget, Evaluator, Expr, MAX_THROW_DEPTH, Term, TermId, Value, Values};
use crate::libraries::find_global_references;
use crate::model::facts::UnverifiedReason;

use crate::syntax::{Flags, Kind, NodeId, Symbol};

/// Maximum number of passes. Each can resolve a callee that the previous pass's stores revealed.
const MAX_PASSES: usize = 8;

/// What the forward pass found besides the flow index.
#[derive(Default)]
pub struct TransferSummary {
    pub setters_by_key: FxHashMap<Symbol, Vec<NodeId>>,
    /// The first operation that takes tainted data where the pass cannot follow it.
    pub escape: Option<(NodeId, UnverifiedReason)>,
    /// Tainted data is passed to a library or to a virtual element.
    pub enters_library: bool,
    /// The candidates that have a tainted operand.
    pub confirmed: FxHashSet<NodeId>,
    /// The object and array literals whose functions have been marked as callbacks.
    pub visited_options: FxHashSet<NodeId>,
    /// Computed when tool data first meets an unresolved object or callee.
    pub escaped_values: Option<Rc<EscapedValues>>,
    /// Computed when tool data is first stored in an object.
    pub interceptors: Option<Rc<[Interceptor]>>,
    marked_roots: FxHashSet<TermId>,
    has_marked_handlers: bool,
}

impl ScriptAnalyzer<'_> {
    pub(super) fn trace_taint_forward(&mut self) {
        self.mark_sources();
        let mut source_steps = step_budget::get_forward_pass_budget(self.tree);
        let mut bundle_steps = step_budget::BUNDLED_FORWARD_PASS;
        for _ in 0..MAX_PASSES {
            let entry_count = self.evaluator.flow_index.entry_count();
            self.transfers.escape = None;
            for index in 0.. {
                self.reach
                    .propagate_marks(&mut self.evaluator, &self.browser.libraries);
                let Some(&candidate) = self.reach.candidates.get(index) else {
                    break;
                };
                let remaining_steps = if self.is_bundled(candidate) {
                    &mut bundle_steps
                } else {
                    &mut source_steps
                };
                if *remaining_steps == 0 {
                    self.record_escape(candidate, UnverifiedReason::Complexity);
                    continue;
                }
                let initial_steps = self.evaluator.get_consumed_step_count();
                self.resolve_candidate(Expr::without_context(candidate));
                *remaining_steps = remaining_steps
                    .saturating_sub(self.evaluator.get_consumed_step_count() - initial_steps);
            }
            if self.evaluator.flow_index.entry_count() == entry_count {
                return;
            }
            self.evaluator.clear_caches();
        }
        self.record_escape(self.reach.candidates[0], UnverifiedReason::Complexity);
    }

    pub(super) fn record_escape(&mut self, node: NodeId, reason: UnverifiedReason) {
        self.transfers.escape.get_or_insert((node, reason));
    }

    fn resolve_candidate(&mut self, candidate: Expr) {
        match self.tree.kind(candidate.node) {
            Kind::Member | Kind::Index => self.resolve_store(candidate),
            Kind::Throw if self.confirm_taint(candidate) => {
                self.record_exception(self.tree.first_child(candidate.node))
            }
            Kind::Throw => {}
            _ if self.evaluator.is_keep_names_call(candidate.node) => {}
            _ => self.resolve_call(candidate),
        }
    }

    /// Whether an operand of `candidate` holds tainted data, or, outside bundles, may hold it.
    pub(super) fn confirm_taint(&mut self, candidate: Expr) -> bool {
        let tree = self.tree;
        if self.transfers.confirmed.contains(&candidate.node) {
            return true;
        }
        let is_store = matches!(tree.kind(candidate.node), Kind::Member | Kind::Index);
        let operands = tree
            .children(candidate.node)
            .skip(usize::from(tree.kind(candidate.node) != Kind::Throw));
        let operands: Vec<_> = operands
            .filter(|&operand| self.reach.contains(operand))
            .collect();
        let ((has_taint, is_unknown), is_complete) =
            self.evaluator
                .run_with_budget(step_budget::INITIAL_TAINT, |evaluator| {
                    let mut values: Values = operands
                        .iter()
                        .flat_map(|&operand| evaluator.eval(candidate.with_node(operand)))
                        .collect();
                    if is_store {
                        values.extend(evaluator.eval_binding(candidate));
                    }
                    let taints = evaluator.find_first_taint(&values);
                    let is_undefined = !operands.is_empty()
                        && values.iter().all(|&value| value == Value::Undefined);
                    // A marked function is one that may return tool data.
                    let has_function = values
                        .iter()
                        .any(|value| matches!(value, Value::Function(_)));
                    (
                        taints.has_taint(),
                        is_undefined || has_function || taints.contains(&Value::Unknown),
                    )
                });
        let is_confirmed =
            has_taint || (is_unknown || !is_complete) && !self.is_bundled(candidate.node);
        if is_confirmed && !has_taint {
            self.evaluator.flow_index.add_assumed_taint(candidate.node);
        }
        self.transfers
            .confirmed
            .extend(is_confirmed.then_some(candidate.node));
        is_confirmed
    }

    fn resolve_call(&mut self, site: Expr) {
        let tree = self.tree;
        let name = tree.name(tree.first_child(site.node));
        let (targets, is_complete) = self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, |evaluator| {
                evaluator.resolve_call_targets(site)
            });
        let has_marked_argument = tree
            .arguments(site.node)
            .any(|argument| self.reach.contains(argument));
        let is_tainted = has_marked_argument && self.confirm_taint(site);
        if is_tainted {
            self.resolve_platform_method(site, name);
        }
        if name == "fromCharCode" || name == "fromCodePoint" {
            self.evaluator.flow_index.add_assumed_taint(site.node);
        }
        self.transfers.enters_library |= is_tainted && targets.is_empty();
        let is_boundary = self.evaluator.is_boundary(name);
        for target in targets {
            if is_tainted
                && is_complete
                && !is_boundary
                && let Some(channel) = self.find_callee_channel(target)
            {
                self.record_unresolved_call(site, channel);
            }
            match target {
                CallTarget::Function(function, invocation) if is_tainted && !is_boundary => {
                    self.record_invocation(function, invocation)
                }
                CallTarget::Function(function, invocation) => {
                    self.record_borrowed_method(function, invocation)
                }
                CallTarget::External(call) => self.resolve_external_call(call, site, is_tainted),
                CallTarget::Builtin(receiver) => {
                    self.mark_argument_callbacks(site);
                    if is_tainted {
                        self.resolve_builtin_store(site, receiver);
                    }
                }
                CallTarget::Unresolved => {
                    self.mark_argument_callbacks(site);
                    if is_tainted {
                        self.mark_option_callback(site.node);
                    }
                    if is_tainted
                        && !is_boundary
                        && self.may_call_analyzed_code(site.node)
                        && !self.settles_promise(site)
                    {
                        self.record_escape(site.node, UnverifiedReason::UnresolvedOperation);
                    }
                }
            }
        }
    }

    /// Whether `call` calls a parameter of a promise's executor, which the evaluator models.
    fn settles_promise(&mut self, call: Expr) -> bool {
        let tree = self.tree;
        let callee = call.with_node(tree.first_child(call.node));
        tree.kind(callee.node) == Kind::Name
            && self
                .evaluator
                .find_single_write(callee)
                .is_some_and(|write| {
                    let construction = tree.parent(tree.enclosing_function(write.node));
                    tree.kind(tree.parent(write.node)) == Kind::Parameters
                        && tree.kind(construction) == Kind::New
                        && tree.name(tree.first_child(construction)) == "Promise"
                })
    }

    /// A method that no script defines is the platform's, which stores data only in a collection.
    pub(super) fn may_call_analyzed_code(&self, call: NodeId) -> bool {
        let tree = self.tree;
        let callee = tree.first_child(call);
        let is_definition = |node: NodeId| {
            let is_defining = tree.kind(node) == Kind::Property
                || tree.kind(node) == Kind::Member && tree.is_written(node);
            is_defining && self.browser.libraries.find_model_at(node).is_none()
        };
        tree.kind(callee) != Kind::Member
            || matches!(
                tree.name(callee),
                "push" | "unshift" | "set" | "call" | "apply"
            )
            || tree.key_nodes(tree.symbol(callee)).any(is_definition)
    }

    /// Methods that make their argument available to code elsewhere, through the host or the DOM.
    fn resolve_platform_method(&mut self, site: Expr, name: &str) {
        let tree = self.tree;
        match name {
            "reject" => self.record_exception(tree.child(site.node, 1)),
            "apply" | "call"
                if matches!(
                    tree.name(tree.receiver(site.node)),
                    "push" | "unshift" | "splice"
                ) =>
            {
                let receiver = site.with_node(tree.child(site.node, 1));
                for list in self.evaluate_values(receiver, step_budget::MEDIUM) {
                    self.record_store(list, site.node);
                }
            }
            "parse" if tree.name(tree.receiver(site.node)) == "JSON" => {
                self.mark_exception_handlers(site.node, MAX_THROW_DEPTH)
            }
            "CustomEvent" => self.reach.mark_name(&self.evaluator, "detail"),
            "dispatchEvent" => self.mark_event_fields(),
            "setAttribute" => {
                ["getAttribute", "dataset"]
                    .into_iter()
                    .for_each(|key| self.reach.mark_name(&self.evaluator, key));
                for callback in tree.key_nodes_named("attributeChangedCallback") {
                    self.mark_parameters(tree.first_child(callback), NodeId::NONE);
                }
            }
            _ => {
                let states = sources::PERSISTED_STATES
                    .iter()
                    .filter(|(_, setter)| *setter == name);
                states.for_each(|(property, _)| self.reach.mark_name(&self.evaluator, property));
            }
        }
        if tree.has_flags(site.node, Flags::TAGGED) {
            self.record_property_bindings(site.node);
            self.record_template_components(site);
        }
    }

    fn resolve_external_call(&mut self, call: TermId, site: Expr, is_tainted: bool) {
        let libraries = &self.browser.libraries;
        let is_platform = self.browser.is_platform_term(&self.evaluator, call);
        let has_model = libraries.find_model(&self.evaluator, call).is_some();
        self.evaluator.flow_index.add_external_call(call);
        self.mark_argument_callbacks(site);
        let callbacks = self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, |evaluator| {
                libraries.find_callbacks(evaluator, call)
            })
            .0;
        for (callback, invocation) in callbacks {
            if let Value::Function(function) = callback {
                self.evaluator
                    .flow_index
                    .add_invocation(function.node, invocation);
                self.reach
                    .mark_this(&self.evaluator, function.node, NodeId::NONE);
            }
            self.mark_callbacks(&[callback], invocation);
        }
        // A model may read what a callback returns, which no argument holds.
        if is_tainted || has_model && !is_platform {
            self.mark_external_object(call);
        }
        if !is_tainted {
            return;
        }
        self.transfers.enters_library |= has_model && !is_platform;
        self.record_extension_calls(site);
        if is_platform {
            self.record_element_method_calls(site);
        }
        // The callee may be a function that an earlier call in its access path received.
        if is_platform || !has_model {
            for earlier_site in self.evaluator.collect_call_sites(call).into_iter().skip(1) {
                self.mark_argument_callbacks(earlier_site);
            }
        }
        let libraries = &self.browser.libraries;
        if self.evaluator.is_promise_rejection(call) {
            self.record_exception(self.tree.child(site.node, 1));
        }
        let argument_count = self.tree.arguments(site.node).count();
        let find_mutated = |evaluator: &mut Evaluator| {
            libraries
                .eval_mutated_arguments(evaluator, call)
                .unwrap_or_else(|| {
                    let may_mutate = argument_count > 1 && !evaluator.is_element_creation(site);
                    if may_mutate {
                        evaluator.eval_all_arguments(site)
                    } else {
                        Values::default()
                    }
                })
        };
        for object in self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, find_mutated)
            .0
        {
            if !object.is_callable() {
                self.record_store(object, site.node);
            }
        }
    }

    /// Marks the expressions that lead to the external value `id`, since it now holds data.
    pub(super) fn mark_external_object(&mut self, id: TermId) {
        self.evaluator
            .collect_call_sites(id)
            .iter()
            .for_each(|site| self.reach.mark_node(site.node));
        let libraries = &self.browser.libraries;
        let root = self.evaluator.iter_term_chain(id).last().unwrap_or(id);
        let model = libraries.find_model(&self.evaluator, id);
        let is_platform = model.is_some() && self.browser.is_platform_term(&self.evaluator, id);
        if is_platform
            && !libraries.is_modeled_path(&self.evaluator, id)
            && !libraries.is_modeled_path(&self.evaluator, root)
            || !self.transfers.marked_roots.insert(root)
        {
            return;
        }
        let tree = self.tree;
        let references = match (model, self.evaluator.get_term(root)) {
            (Some(model), _) if !is_platform => {
                libraries.find_references(&mut self.evaluator, model)
            }
            (_, Term::Global(name)) => find_global_references(&mut self.evaluator, name),
            (_, Term::Package(name)) => tree
                .key_nodes_named(name)
                .map(|text| tree.parent(text))
                .filter(|&node| tree.kind(node) == Kind::Module)
                .collect(),
            _ => Vec::new(),
        };
        references
            .into_iter()
            .for_each(|node| self.reach.mark_node(node));
    }

    /// Marks the parameter of each `catch` clause that receives the exception of `call`.
    fn mark_exception_handlers(&mut self, call: NodeId, depth: usize) {
        if let Some(clause) = self.find_catch_clause(call) {
            self.reach.mark_node(self.tree.first_child(clause));
        } else if depth > 0 {
            let function = self.tree.enclosing_function(call);
            for invocation in self.evaluator.flow_index.get_invocations(function).to_vec() {
                self.mark_exception_handlers(invocation.site.node, depth - 1);
            }
        }
    }

    fn record_exception(&mut self, value: NodeId) {
        let tree = self.tree;
        self.evaluator.flow_index.add_exception(value);
        if std::mem::replace(&mut self.transfers.has_marked_handlers, true) {
            return;
        }
        let nodes = tree
            .scripts()
            .iter()
            .flat_map(|script| tree.subtree(script.root));
        nodes
            .filter(|&node| tree.kind(node) == Kind::Catch)
            .for_each(|handler| self.reach.mark_node(tree.first_child(handler)));
        self.reach.mark_name(&self.evaluator, "catch");
    }
}
