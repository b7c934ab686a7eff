use super::sender;
use crate::model::facts::SenderCheck;
use crate::model::finding::{Finding, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        let has_other_windows = sender::uses_other_windows(facts);
        for listener in &facts.listeners {
            let SenderCheck::None { ineffective_check } = &listener.sender_check else {
                continue;
            };
            let (description, help) = if listener.is_sdk {
                (
                    "The SDK's transport has no `event.source` to validate against",
                    "Pass the parent window as the transport's source too:\n\
                     new PostMessageTransport(window.parent, window.parent)"
                        .to_owned(),
                )
            } else {
                (
                    "This `message` handler does not check the sender before using the data",
                    sender::format_help("Check the sender first:", listener),
                )
            };
            let message = format!(
                "{description}, so another app in the same chat can impersonate the host and forge tool results."
            );
            let mut finding = Finding::new(Severity::Error, &listener.location, message, help)
                .with_related(&listener.use_location, "the data is used here");
            if let Some(check) = ineffective_check {
                finding = finding.with_related(check, "this check does not guard that use");
            }
            findings.report_for_app(
                index,
                finding
                    .with_subject("listener")
                    .with_fix(sender::create_fix(listener, facts, has_other_windows)),
            );
        }
    }
}
