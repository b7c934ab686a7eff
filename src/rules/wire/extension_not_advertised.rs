use crate::model::EXTENSION;
use crate::model::finding::{Finding, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    if let Some(wire) = &context.server.wire
        && let Some(handshake) = &wire.handshake
        && wire.has_views
        && !handshake.advertises_apps()
    {
        let severity = if handshake.stateless {
            Severity::Warning
        } else {
            Severity::Note
        };
        let location = handshake
            .capabilities
            .as_ref()
            .map_or(&handshake.location, |json| &json.location);
        let message = format!(
            "The server does not advertise `{EXTENSION}` although it has views. A host that checks capabilities will not render them."
        );
        let help = format!(
            "Add this to the server's capabilities:\n\"extensions\": {{ \"{EXTENSION}\": {{}} }}"
        );
        findings.report_for_server(Finding::new(severity, location, message, help));
    }
}
