//! The paths that tainted values took from their sources.

use std::iter::successors;

use super::{SanitizationFlags, Taint, TaintFlags, TermId};
use crate::model::facts::TaintSource;
use crate::syntax::NodeId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    Propagation,
    /// An operation that the analysis could not resolve may have passed the value on.
    Unresolved,
    /// A type test showed that the value is not a string.
    NotString,
    /// The value was validated against this schema.
    Validated(TermId),
}

struct Step {
    node: NodeId,
    kind: StepKind,
    previous: Option<u32>,
}

#[derive(Default)]
pub struct FlowPaths(Vec<Step>);

impl FlowPaths {
    pub fn start_path(&mut self, source: TaintSource, node: NodeId) -> Taint {
        Taint {
            source,
            flags: TaintFlags::empty(),
            sanitization: SanitizationFlags::empty(),
            last_flow_step: self.push_step(node, StepKind::Propagation, None),
        }
    }

    pub fn extend_path(&mut self, taint: Taint, node: NodeId, kind: StepKind) -> Taint {
        let flags = match kind {
            StepKind::Unresolved => {
                (taint.flags - TaintFlags::VALIDATED - TaintFlags::STRING) | TaintFlags::UNVERIFIED
            }
            StepKind::Validated(_) => taint.flags | TaintFlags::VALIDATED,
            StepKind::Propagation | StepKind::NotString => taint.flags,
        };
        let last_flow_step = self.push_step(node, kind, Some(taint.last_flow_step));
        Taint {
            flags,
            last_flow_step,
            ..taint
        }
    }

    fn push_step(&mut self, node: NodeId, kind: StepKind, previous: Option<u32>) -> u32 {
        self.0.push(Step {
            node,
            kind,
            previous,
        });
        self.0.len() as u32 - 1
    }

    /// A counter that increases whenever a result involves tainted data.
    pub fn step_count(&self) -> usize {
        self.0.len()
    }

    /// The steps of the path of `taint`, from the last one back to the source.
    pub fn iter_steps(&self, taint: Taint) -> impl Iterator<Item = (NodeId, StepKind)> {
        successors(Some(taint.last_flow_step), |&index| {
            self.0[index as usize].previous
        })
        .map(|index| (self.0[index as usize].node, self.0[index as usize].kind))
    }

    /// The step of this `kind` that is nearest to the source.
    pub fn find_first_step(&self, taint: Taint, kind: StepKind) -> Option<NodeId> {
        let steps = self.iter_steps(taint).filter(|step| step.1 == kind);
        steps.last().map(|(node, _)| node)
    }

    pub fn find_schema(&self, taint: Taint) -> Option<TermId> {
        let mut steps = self
            .iter_steps(taint)
            .take_while(|_| taint.flags.contains(TaintFlags::VALIDATED));
        steps.find_map(|(_, kind)| match kind {
            StepKind::Validated(schema) => Some(schema),
            _ => None,
        })
    }
}
