use crate::model::finding::{Finding, Severity};
use crate::policy::DeclaredPolicy;
use crate::rules::{FindingCollector, RuleContext};
use crate::source::AnalysisError;

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for error in &context.server.errors {
        findings.report_for_server(create_finding(error));
    }
    for (index, app) in context.apps() {
        let declared = DeclaredPolicy::from_metadata(&app.metadata);
        let view_errors = app.facts.iter().flat_map(|facts| &facts.errors);
        for error in view_errors.cloned().chain(declared.find_limit_errors()) {
            findings.report_for_app(index, create_finding(&error));
        }
    }
}

fn create_finding(error: &AnalysisError) -> Finding {
    let cause = error.cause.trim_end_matches('.');
    let message = format!("{cause}.");
    Finding::new(Severity::Error, &error.location, message, &error.help).with_subject(cause)
}
