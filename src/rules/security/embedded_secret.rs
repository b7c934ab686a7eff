use crate::model::finding::{Finding, RootCause, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let server_facts = &context.server.facts;
    for secret in &server_facts.result_secrets {
        let message = format!(
            "The tool's result contains a credential ({}). The host, the view and the chat's history receive it.",
            secret.kind
        );
        let help =
            "Revoke it. Keep the new one on the server, and return only the data that it fetches.";
        let finding = Finding::new(Severity::Error, &secret.location, message, help);
        let root_cause = RootCause::in_server(&secret.kind);
        findings.report_for_server(
            finding
                .with_subject(&secret.kind)
                .with_root_cause(root_cause),
        );
    }
    for variable in &server_facts.exposed_variables {
        let message = format!(
            "The environment variable `{}` is sent to clients in `{}`. If it is a secret, every host and user can read it.",
            variable.name, variable.field
        );
        let help = "Use it only on the server, or send a short-lived token. If the key is made for browsers, put `PUBLIC` in its name.";
        let finding = Finding::new(Severity::Warning, &variable.location, message, help)
            .with_related(&variable.field_location, "it is sent here");
        let root_cause = RootCause::in_server(&variable.name);
        findings.report_for_server(
            finding
                .with_subject(&variable.name)
                .with_root_cause(root_cause),
        );
    }
    for (index, _, facts) in context.views() {
        for secret in &facts.secrets {
            let message = format!(
                "The view contains a credential ({}). It is exposed to every host and user that reads the resource.",
                secret.kind
            );
            let help = "Revoke it. Keep the new one on the server, and let the view call a tool that uses it.";
            findings.report_for_app(
                index,
                Finding::new(Severity::Error, &secret.location, message, help)
                    .with_subject(&secret.kind),
            );
        }
    }
}
