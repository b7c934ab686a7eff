use crate::model::finding::{Finding, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        for field in &facts.credential_fields {
            let message = format!(
                "The view has an input field for {}. Users cannot distinguish it from the host's own UI.",
                field.credential_description
            );
            let help = "Remove the field. Sign users in with the server's OAuth flow, or open your own page with `ui/open-link`.";
            findings.report_for_app(
                index,
                Finding::new(Severity::Warning, &field.location, message, help)
                    .with_subject(&field.credential_description),
            );
        }
    }
}
