//! Tainted data in a context that it can break out of, and its conversion to a reported flow.

use crate::dataflow::{Evaluator, SanitizationFlags, StepKind, Taint};
use crate::model::facts::{FlowStep, InjectionContext, TaintFlow, TaintSource};
use crate::source::Location;
use crate::syntax::{Kind, NodeId};

const MAX_REPORTED_STEPS: usize = 8;

#[derive(Clone, Copy)]
pub struct Injection {
    pub taint: Taint,
    pub context: InjectionContext,
    /// The part of the string that holds the data.
    pub node: NodeId,
}

impl Injection {
    pub fn is_non_string(self) -> bool {
        self.taint
            .sanitization
            .contains(SanitizationFlags::NOT_STRING)
    }

    /// Whether no other injection into the same sink would be reported instead.
    pub fn is_conclusive(self) -> bool {
        self.taint.is_verified() && !self.is_non_string()
    }

    /// Of two injections into one sink, the one with the higher rank is reported.
    pub fn get_rank(self) -> (bool, bool) {
        (!self.is_non_string(), self.taint.is_verified())
    }

    pub fn to_flow(self, evaluator: &Evaluator, sink: &str, location: Location) -> TaintFlow {
        let type_test = evaluator
            .flow_paths
            .find_first_step(self.taint, StepKind::NotString)
            .filter(|_| self.is_non_string());
        let sanitization = self.taint.sanitization - SanitizationFlags::NOT_STRING;
        TaintFlow {
            path: self.build_flow_steps(evaluator, &location),
            location: type_test.map_or(location, |node| evaluator.tree.locate(node)),
            sink: sink.to_owned(),
            injection_context: self.context,
            taint_source: self.taint.source,
            is_partially_escaped: !sanitization.is_empty()
                && sanitization != SanitizationFlags::SCRIPT_STRING,
            is_non_string: self.is_non_string(),
        }
    }

    fn build_flow_steps(self, evaluator: &Evaluator, sink: &Location) -> Vec<FlowStep> {
        let Self {
            taint,
            node: last_node,
            ..
        } = self;
        let tree = evaluator.tree;
        let mut flow_path: Vec<_> = evaluator
            .flow_paths
            .iter_steps(taint)
            .map(|(node, _)| node)
            .collect();
        flow_path.reverse();
        flow_path.retain(|node| node.exists());
        flow_path.dedup();
        let omitted_count = flow_path.len().saturating_sub(MAX_REPORTED_STEPS);
        flow_path.drain(flow_path.len().min(1)..flow_path.len().min(1 + omitted_count));
        let source_label = match taint.source {
            TaintSource::ToolInput => "source of the tool input",
            TaintSource::ToolResult => "source of the tool result",
            TaintSource::Message => "source of the message data",
            TaintSource::ExternalData => "source of the external data",
        };
        let get_label = |index, node| match tree.kind(node) {
            _ if index == 0 => source_label,
            Kind::Assign => "assigned here",
            _ => "propagated here",
        };
        let mut steps: Vec<_> = flow_path
            .iter()
            .enumerate()
            .map(|(index, &node)| FlowStep {
                location: tree.locate(node),
                label: get_label(index, node).to_owned(),
            })
            .collect();
        let insertion_step = FlowStep {
            location: if last_node.exists() {
                tree.locate(last_node)
            } else {
                sink.clone()
            },
            label: "inserted into the string here".to_owned(),
        };
        if steps.is_empty()
            || insertion_step.location != *sink
                && steps
                    .iter()
                    .all(|step| step.location != insertion_step.location)
        {
            steps.push(insertion_step);
        }
        steps
    }
}
