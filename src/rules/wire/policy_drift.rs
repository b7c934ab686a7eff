use crate::model::comparison::ChangeDirection;
use crate::model::finding::{Finding, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for change in &context.server.comparison.changes {
        let (severity, help) = match change.direction {
            ChangeDirection::Wider => (
                Severity::Error,
                "The previous review did not cover this. Find out why it changed, and review the new version with `check` before you accept it.",
            ),
            ChangeDirection::Other => (
                Severity::Warning,
                "Review the new version with `check`. If you accept the change, compare later versions with this one.",
            ),
            ChangeDirection::Narrower => (
                Severity::Note,
                "Compare later versions with this one, so that a regression is detected.",
            ),
        };
        let message = format!("{} {}.", change.subject, change.description);
        let finding =
            Finding::new(severity, &change.location, &message, help).with_subject(message);
        match change.app_index {
            Some(app_index) => findings.report_for_app(app_index, finding),
            None => findings.report_for_server(finding),
        }
    }
}
