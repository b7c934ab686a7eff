use super::broken_handshake::find_misnamed_steps;
use super::message_format::{check_envelope, check_params};
use super::methods::{HOST_METHODS, INITIALIZE, INITIALIZED, SANDBOX_PREFIX, VIEW_METHODS};
use crate::model::finding::{Finding, RootCause, Severity};
use crate::model::spelling::{Tolerance, find_closest};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        let mut handshake_methods: Vec<_> = find_misnamed_steps(facts)
            .iter()
            .map(|(call, _)| call.method.as_str())
            .collect();
        handshake_methods.dedup();
        for call in &facts.bridge.calls {
            let Some(method) = call.method.as_str() else {
                continue;
            };
            // `broken-handshake` reports the steps of the handshake.
            if [INITIALIZE, INITIALIZED].contains(&method)
                || handshake_methods.contains(&Some(method))
            {
                continue;
            }
            let (message, help) = if !VIEW_METHODS.contains(&method) {
                format_diagnostic(method)
            } else if let Some(fault) =
                check_envelope(call, method).or_else(|| check_params(call, method))
            {
                let message = format!(
                    "This `{method}` message {}, so hosts reject or ignore it.",
                    fault.description
                );
                (message, fault.help)
            } else {
                continue;
            };
            let root_cause = RootCause::in_app(&message);
            let finding = Finding::new(Severity::Warning, &call.location, message, help);
            findings.report_for_app(
                index,
                finding.with_subject(method).with_root_cause(root_cause),
            );
        }
    }
}

fn format_diagnostic(method: &str) -> (String, String) {
    if method.starts_with(SANDBOX_PREFIX) {
        return (
            format!(
                "`{method}` is reserved for the host and its sandbox proxy. A proxy that accepted it \
                from a view could load different HTML or a different policy."
            ),
            "Remove the call. A view starts with `ui/initialize`.".to_owned(),
        );
    }
    if HOST_METHODS.contains(&method) {
        return (
            format!(
                "`{method}` is valid only from the host to the view, so hosts ignore it when a view sends it."
            ),
            "Handle it in the `message` listener instead of sending it.".to_owned(),
        );
    }
    let help = match find_similar_method(method) {
        Some(suggestion) => format!("Did you mean `{suggestion}`?"),
        None => "Use a method that `mcp-app-lint explain unknown-bridge-method` lists.".to_owned(),
    };
    (
        format!("`{method}` is not a method of the Apps protocol, so hosts reject or ignore it."),
        help,
    )
}

/// Compares the last path segment, since authors most often get the prefix wrong.
fn find_similar_method(method: &str) -> Option<&'static str> {
    let candidates = VIEW_METHODS.map(|known| (get_last_segment(known), known));
    find_closest(get_last_segment(method), candidates, Tolerance::Suggestion)
}

fn get_last_segment(method: &str) -> &str {
    method.rsplit('/').next().unwrap_or_default()
}
