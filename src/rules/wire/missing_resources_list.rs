use crate::model::finding::{Finding, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    if let Some(wire) = &context.server.wire
        && let Some(Err(error)) = &wire.resources_list
        && wire.advertises_resources()
    {
        let message = format!(
            "`resources/list` fails although the server advertises `resources`: {}. A host that lists resources first may render no view.",
            error.reason
        );
        let help = "Implement `resources/list`. The list may omit views, and may be empty.";
        findings.report_for_server(Finding::new(
            Severity::Error,
            &error.location,
            message,
            help,
        ));
    }
}
