//! Decides whether a sink is safe, tainted or unverified.

use super::call_sites::CallSite;
use super::html_context::TokenizerState;
use super::injection_scanner::{ScanResult, scan_string};
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Expr, Part, StepKind, Values};
use crate::model::facts::{InjectionContext, UnverifiedFlow, UnverifiedReason};
use crate::source::Location;
use crate::syntax::{Kind, NodeId};

/// Maximum length of a callee's source text in a message.
const MAX_CALLEE_CHARACTERS: usize = 60;

pub struct Sink<'s> {
    pub name: &'s str,
    /// The node at which a flow is reported.
    pub site: NodeId,
    pub value: Expr,
    /// The values to check, if a model selected them from within `value`.
    pub selected_values: Option<Values>,
    /// It is not certain that the operation interprets its input.
    pub is_uncertain: bool,
    pub initial_state: TokenizerState,
    pub step_budget: u32,
}

impl<'s> Sink<'s> {
    pub fn for_markup(name: &'s str, site: NodeId, value: Expr) -> Self {
        Self {
            name,
            site,
            value,
            selected_values: None,
            is_uncertain: false,
            initial_state: TokenizerState::default(),
            step_budget: step_budget::DEEP,
        }
    }

    pub fn for_code(name: &'s str, site: NodeId, value: Expr) -> Self {
        Self {
            initial_state: TokenizerState::for_code(),
            ..Self::for_markup(name, site, value)
        }
    }

    pub fn for_url(name: &'s str, site: NodeId, value: Expr, context: InjectionContext) -> Self {
        Self {
            initial_state: TokenizerState::for_url(context),
            ..Self::for_markup(name, site, value)
        }
    }

    fn scan_value(&self, evaluator: &mut Evaluator, value: Expr) -> (ScanResult, Part) {
        let values = self
            .selected_values
            .clone()
            .unwrap_or_else(|| evaluator.eval(value));
        let part = Part {
            node: value.node,
            values,
        };
        (scan_string(evaluator, &part, &self.initial_state), part)
    }

    /// Returns whether the sink is unreachable in every call or iteration that supplies tainted data,
    /// as in `if (key === "html") element.innerHTML = value`.
    fn is_flow_infeasible(&self, evaluator: &mut Evaluator) -> bool {
        let tree = evaluator.tree;
        let mut returns = tree.return_statements(tree.enclosing_function(self.site));
        let follows_return = returns
            .next()
            .is_some_and(|statement| statement < self.site);
        if !follows_return
            && !tree
                .ancestors(self.site)
                .any(|ancestor| tree.is_branch(ancestor))
        {
            return false;
        }
        let contexts = evaluator.enumerate_contexts(&[self.value.node], self.value.env);
        let (feasible, infeasible): (Vec<_>, Vec<_>) = contexts
            .into_iter()
            .map(|env| Expr { env, ..self.value })
            .partition(|&value| evaluator.is_enabled(value));
        let mut has_flow = |values: &[Expr]| {
            values
                .iter()
                .any(|&value| self.scan_value(evaluator, value).0.injection.is_some())
        };
        has_flow(&infeasible) && !has_flow(&feasible)
    }
}

impl ScriptAnalyzer<'_> {
    /// Records the outcome for `sink`, and returns the possible values of its string.
    pub fn check_sink(&mut self, sink: &Sink) -> Part {
        let tree = self.tree;
        if tree.kind(sink.value.node) != Kind::Text
            && self.browser.libraries.is_internal_sink(sink.site)
        {
            return Part {
                node: sink.value.node,
                values: Values::default(),
            };
        }
        let is_reached = self.reach.contains(sink.value.node) || sink.selected_values.is_some();
        let initial_step_count = self.evaluator.flow_paths.step_count();
        let mut step_budget = sink.step_budget.min(step_budget::INITIAL_TAINT);
        let ((result, part), is_complete) = loop {
            let (scan, is_complete) = self.evaluator.run_with_budget(step_budget, |evaluator| {
                sink.scan_value(evaluator, sink.value)
            });
            // More steps are spent only where tainted data may be.
            let may_be_tainted =
                is_reached || self.evaluator.flow_paths.step_count() > initial_step_count;
            let is_conclusive = is_complete
                || scan
                    .0
                    .injection
                    .is_some_and(|injection| injection.is_conclusive());
            if is_conclusive
                || step_budget == sink.step_budget
                || !may_be_tainted && self.is_bundled(sink.site)
            {
                break (scan, is_complete);
            }
            step_budget = sink.step_budget;
        };
        let is_proven = is_complete && result.unknown_parts.is_empty();
        self.facts.has_unresolved_markup |=
            !sink.initial_state.is_url() && (!is_proven || result.has_external_part);
        let is_infeasible = |analyzer: &mut Self| {
            analyzer
                .evaluator
                .run_with_budget(sink.step_budget, |evaluator| {
                    sink.is_flow_infeasible(evaluator)
                })
                == (true, true)
        };
        match result.injection {
            Some(_) if is_infeasible(self) => {}
            Some(injection) if injection.taint.is_verified() && !sink.is_uncertain => {
                let flow = injection.to_flow(&self.evaluator, sink.name, tree.locate(sink.site));
                if self.reported_flows.insert((
                    flow.location.path.clone(),
                    flow.location.bytes.clone(),
                    flow.is_non_string,
                )) {
                    self.facts.flows.push(flow);
                }
            }
            Some(injection) => {
                let step = self
                    .evaluator
                    .flow_paths
                    .find_first_step(injection.taint, StepKind::Unresolved);
                self.report_unverified(
                    step.unwrap_or(sink.site),
                    UnverifiedReason::UnresolvedOperation,
                    sink,
                );
            }
            None if let Some(&part) = (result.undefined_parts.iter())
                .find(|&&part| sink.selected_values.is_none() && self.reach.contains(part)) =>
            {
                self.report_unverified(part, UnverifiedReason::UnresolvedOperation, sink)
            }
            None if is_proven => {}
            None => {
                self.check_unproven_sink(sink, &result.unknown_parts, is_reached && !is_complete)
            }
        }
        part
    }

    /// The input of `sink` is partly unknown. That matters only if tool data may be in it.
    fn check_unproven_sink(
        &mut self,
        sink: &Sink,
        unknown_parts: &[NodeId],
        is_reached_and_truncated: bool,
    ) {
        let reached_part = unknown_parts
            .iter()
            .copied()
            .find(|&part| self.reach.contains(part));
        let libraries = &self.browser.libraries;
        let library = (self.transfers.enters_library && !sink.initial_state.is_url())
            .then(|| {
                (libraries.find_model_at(sink.site))
                    .or_else(|| libraries.find_calling_model(&mut self.evaluator, sink.site))
            })
            .flatten();
        match (reached_part, self.transfers.escape, library) {
            _ if is_reached_and_truncated => self.report_unverified(
                reached_part.unwrap_or(sink.site),
                UnverifiedReason::Complexity,
                sink,
            ),
            (Some(part), ..) => {
                self.report_unverified(part, UnverifiedReason::UnresolvedOperation, sink)
            }
            _ if sink.initial_state.is_url() => {}
            (_, _, Some(model)) => {
                let sink_description = Some((sink.name.to_owned(), self.tree.locate(sink.site)));
                self.push_unverified(
                    sink.site,
                    UnverifiedReason::ModifiedLibrary,
                    model.package.clone(),
                    sink_description,
                );
            }
            (_, Some((escape, reason)), _) => self.report_unverified(escape, reason, sink),
            (None, None, _) => {}
        }
    }

    fn report_unverified(&mut self, node: NodeId, reason: UnverifiedReason, sink: &Sink) {
        let tree = self.tree;
        let node = self.find_application_call(if node.exists() { node } else { sink.site });
        let callee = match tree.kind(node) {
            Kind::Call | Kind::New | Kind::Assign => tree.first_child(node),
            _ => node,
        };
        let text = tree
            .source(callee)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let callee = match text.char_indices().nth(MAX_CALLEE_CHARACTERS) {
            Some((offset, _)) => format!("{}…", &text[..offset]),
            None => text,
        };
        self.push_unverified(
            node,
            reason,
            callee,
            Some((sink.name.to_owned(), tree.locate(sink.site))),
        );
    }

    /// In a bundle, the call that took the data from the application into the library at `node`.
    /// Bundlers keep each module's code together, so that call is the farthest from its callee.
    fn find_application_call(&self, node: NodeId) -> NodeId {
        let tree = self.tree;
        let (mut best, mut current, mut visited) = ((0, node), node, Vec::new());
        while self.is_bundled(node) && !visited.contains(&current) {
            visited.push(current);
            let mut functions = tree
                .ancestors(current)
                .filter(|&ancestor| tree.kind(ancestor) == Kind::Function);
            let Some(invocation) = functions
                .find_map(|function| self.evaluator.flow_index.get_invocations(function).first())
            else {
                break;
            };
            let distance = tree
                .span(invocation.site.node)
                .start
                .saturating_sub(tree.span(current).start);
            current = invocation.site.node;
            best = best.max((distance, current));
        }
        if best.0 > 0 { best.1 } else { node }
    }

    pub(super) fn push_unverified(
        &mut self,
        node: NodeId,
        reason: UnverifiedReason,
        callee: String,
        sink: Option<(String, Location)>,
    ) {
        let location = self.tree.locate(node);
        // One finding per cause: a function or package that is not analyzed.
        let is_reported = |flow: &UnverifiedFlow| {
            flow.location == location || flow.callee == callee && flow.reason == reason
        };
        if !self.facts.unverified_flows.iter().any(is_reported) {
            self.facts.unverified_flows.push(UnverifiedFlow {
                location,
                reason,
                callee,
                sink,
            });
        }
    }

    /// Returns the argument expression at `index`, or an expression with `NodeId::NONE` if absent.
    pub fn get_argument(&self, call: CallSite, index: usize) -> Expr {
        self.evaluator
            .collect_arguments(call.invocation)
            .get(index)
            .copied()
            .unwrap_or(Expr::without_context(NodeId::NONE))
    }
}
