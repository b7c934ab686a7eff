use crate::model::finding::{Finding, Severity};
use crate::model::wire::ResultContent;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for call in context.server.wire.iter().flat_map(|wire| &wire.calls) {
        let description = match call.content {
            ResultContent::NoText => "has no text content",
            ResultContent::Placeholder => "has only placeholder text",
            ResultContent::Text | ResultContent::Inconclusive(_) => continue,
        };
        let message = format!(
            "The result of `{}` {description}. In a host without the Apps extension, the user and the model get no usable output.",
            call.tool
        );
        let help = "Put the result, or a summary of it, in `content`:\n{ \"type\": \"text\", \"text\": \"…\" }";
        findings.report_for_server(
            Finding::new(Severity::Warning, &call.location, message, help).with_subject(&call.tool),
        );
    }
}
