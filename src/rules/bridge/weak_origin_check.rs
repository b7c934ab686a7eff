use super::sender;
use crate::model::facts::{NULL_SOURCE_BYPASS, SenderCheck};
use crate::model::finding::{Finding, Severity};
use crate::policy::format_holes;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        let has_other_windows = sender::uses_other_windows(facts);
        for listener in &facts.listeners {
            let SenderCheck::Weak {
                check,
                bypass_origin,
            } = &listener.sender_check
            else {
                continue;
            };
            let origin = format_holes(bypass_origin);
            let (attacker, property) = match origin.as_str() {
                NULL_SOURCE_BYPASS => (
                    "A frame that removes itself after posting has a null `event.source` and"
                        .to_owned(),
                    "source",
                ),
                "null" => ("Any sandboxed frame (origin `null`)".to_owned(), "origin"),
                _ => (format!("A page at `{origin}`"), "origin"),
            };
            let finding = Finding::new(
                Severity::Error,
                &listener.location,
                format!(
                    "{attacker} passes this handler's {property} check, so it can impersonate the host."
                ),
                sender::format_help(
                    "Require the parent window, and compare origins for equality:",
                    listener,
                ),
            )
            .with_related(check, format!("`{origin}` passes this check"))
            .with_related(&listener.use_location, "the data is used here");
            findings.report_for_app(
                index,
                finding.with_subject(origin).with_fix(sender::create_fix(
                    listener,
                    facts,
                    has_other_windows,
                )),
            );
        }
    }
}
