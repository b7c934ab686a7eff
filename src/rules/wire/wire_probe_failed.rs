use crate::model::finding::{Finding, Severity};
use crate::model::wire::CheckOutcome;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let probes = context.server.wire.iter().flat_map(|wire| &wire.probes);
    for probe in probes.filter(|probe| probe.outcome == CheckOutcome::Failed) {
        let message = format!(
            "The server responded to {} with {}, so {}.",
            probe.name, probe.detail, probe.risk
        );
        let help = format!("Reject it with {}.", probe.expected);
        let severity = if probe.may_accept {
            Severity::Note
        } else {
            Severity::Warning
        };
        findings.report_for_server(
            Finding::new(severity, &probe.location, message, help).with_subject(&probe.name),
        );
    }
}
