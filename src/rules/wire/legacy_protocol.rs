use crate::model::finding::{Finding, Severity};
use crate::model::wire::{MODERN_VERSION, WireObservations};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let Some(WireObservations {
        handshake: Some(handshake),
        session,
        ..
    }) = &context.server.wire
    else {
        return;
    };
    if !handshake.supports_modern_version() {
        let severity = if context.strict {
            Severity::Warning
        } else {
            Severity::Note
        };
        let message = format!(
            "The server uses the legacy protocol version `{}`, which requires `initialize`, so a client that supports only {MODERN_VERSION} cannot connect.",
            handshake.version
        );
        let help = format!(
            "Upgrade to an SDK release that supports {MODERN_VERSION}. It can keep serving 2025 clients."
        );
        let finding = Finding::new(severity, &handshake.location, message, help);
        findings.report_for_server(finding.with_subject("2025").with_strict_exemption());
    } else if !handshake.stateless {
        let message = format!(
            "The server requires `initialize` but advertises {MODERN_VERSION}. Clients of that version never send it, so their requests fail."
        );
        let help = "Handle `server/discover` and every other request using only the request's `_meta`, or advertise only a 2025 version.";
        findings.report_for_server(
            Finding::new(Severity::Error, &handshake.location, message, help)
                .with_subject("initialize"),
        );
    } else if let Some(location) = session {
        let message = format!(
            "The server issues a session ID under protocol version {MODERN_VERSION}. Clients of that version do not send it back, so session state is lost."
        );
        let help = "Send `Mcp-Session-Id` only in response to `initialize`, and keep state in handles that tools take as arguments.";
        findings.report_for_server(
            Finding::new(Severity::Error, location, message, help).with_subject("session"),
        );
    }
}
