use crate::model::finding::{Finding, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    if let Some(wire) = &context.server.wire
        && let Some(notification) = &wire.notification
        && let Some(location) = &notification.response
    {
        let message = format!(
            "The server sent a JSON-RPC response to the notification `{}`. A client cannot match it to a request, and may close the connection.",
            notification.method
        );
        let help = "Do not respond to a message that has no `id`. Over HTTP, return status 202 with no body.";
        findings.report_for_server(Finding::new(Severity::Error, location, message, help));
    }
}
