use super::submission::{self, Violation};
use crate::model::finding::{Finding, RootCause};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for &directory in context.directories {
        let server = context.server;
        for violation in submission::tools::check_tools(server, directory) {
            findings.report_for_server(create_finding(violation, directory.name()));
        }
        if let Some(violation) = submission::views::check_endpoint(server, directory) {
            findings.report_for_server(create_finding(violation, directory.name()));
        }
        for (index, app) in context.apps() {
            for violation in submission::views::check_app(app, directory) {
                findings.report_for_app(index, create_finding(violation, directory.name()));
            }
        }
    }
}

fn create_finding(violation: Violation, directory_name: &str) -> Finding {
    let Violation {
        requirement,
        location,
        description,
        label,
    } = violation;
    let message = format!(
        "{description}. {directory_name}'s directory {}.",
        requirement.statement
    );
    let key = format!("{directory_name} {}", requirement.id);
    let mut root_cause = RootCause::in_server(&key);
    root_cause.label.clone_from(&label);
    Finding::new(requirement.severity, location, message, requirement.help)
        .with_subject(label.map_or(key.clone(), |label| format!("{key} {label}")))
        .with_root_cause(root_cause)
}
