use super::sender;
use crate::model::facts::SenderCheck;
use crate::model::finding::{Finding, RootCause, Severity};
use crate::rules::{FindingCollector, RuleContext};

const MESSAGE_SUFFIX: &str = "checks `event.source` but not `event.origin`. This rejects other apps, but trusts \
    any page loaded in the sending window.";

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        let has_other_windows = sender::uses_other_windows(facts);
        let (sdk_listeners, app_listeners): (Vec<_>, Vec<_>) = (facts.listeners.iter())
            .filter(|listener| listener.sender_check == SenderCheck::SourceOnly)
            .partition(|listener| listener.is_sdk);
        if let Some(listener) = sdk_listeners.first() {
            let finding = Finding::new(
                Severity::Note,
                &listener.location,
                format!("The official SDK's transport {MESSAGE_SUFFIX}"),
                "To pass `--strict`, copy `HostTransport` from `mcp-app-lint explain wildcard-target`, \
                 which also checks the origin:\nawait app.connect(new HostTransport());",
            );
            findings.report_for_app(index, finding.with_subject("sdk"));
        }
        for listener in app_listeners {
            let finding = Finding::new(
                Severity::Note,
                &listener.location,
                format!("This `message` handler {MESSAGE_SUFFIX}"),
                sender::format_help("Also require the origin of the first message:", listener),
            );
            findings.report_for_app(
                index,
                finding
                    .with_subject("listener")
                    .with_root_cause(RootCause::in_app("listener"))
                    .with_fix(sender::create_fix(listener, facts, has_other_windows)),
            );
        }
    }
}
