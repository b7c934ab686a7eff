//! Helpers shared by the taint-flow rules.

use crate::model::facts::{TaintFlow, TaintSource};
use crate::model::finding::{Finding, Severity};

/// Names the taint source of `flow`, capitalized to start a message.
pub fn describe_source(flow: &TaintFlow) -> &'static str {
    match flow.taint_source {
        TaintSource::ToolInput => "Tool input",
        TaintSource::ToolResult => "A tool result",
        TaintSource::Message => "Message data",
        TaintSource::ExternalData => "External data",
    }
}

/// Creates a finding at the sink, with the flow path as its related locations.
pub fn create_finding(flow: &TaintFlow, message: String, help: &str) -> Finding {
    let finding = Finding {
        is_flow: true,
        ..Finding::new(Severity::Error, &flow.location, message, help).with_subject(&flow.sink)
    };
    (flow.path.iter()).fold(finding, |finding, step| {
        finding.with_related(&step.location, &step.label)
    })
}
