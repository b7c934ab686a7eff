//! Confirms forged messages and failed handshakes.

use super::{AppFindings, format_setting, is_on_stack};
use crate::model::browser::BrowserRun;
use crate::model::finding::{Finding, Severity};
use crate::model::text::format_code;

const SENDER_RULES: [&str; 2] = ["missing-origin-check", "weak-origin-check"];
const HANDSHAKE_RULE: &str = "broken-handshake";

pub fn confirm_forgeries(app: &mut AppFindings, run: &BrowserRun) {
    for forgery in &run.forgeries {
        let evidence = format!(
            "{} the view used a tool result that another app sent from {}.",
            format_setting(run),
            format_code(&forgery.sender_origin)
        );
        let mut indices = app.find_indices(&SENDER_RULES, |finding| {
            let related = finding.related.iter().map(|it| &it.location);
            related
                .chain([&finding.location])
                .any(|it| is_on_stack(it, &forgery.stack))
        });
        if indices.is_empty() {
            indices = app.find_indices(&SENDER_RULES, |_| true);
            indices.truncate(usize::from(indices.len() == 1));
        }
        if !app.confirm_findings(&indices, &evidence) {
            let finding = Finding::new(
                Severity::Error,
                &forgery.stack[0],
                "The view accepts messages from other frames, so another app in the same chat can \
                impersonate the host and forge tool results.",
                "Check the sender first:\nif (event.source !== window.parent) return;",
            );
            app.add_finding(SENDER_RULES[0], evidence, finding.with_subject("listener"));
        }
    }
}

pub fn confirm_handshake_failure(app: &mut AppFindings, run: &BrowserRun) {
    let Some(failure) = &run.handshake_failure else {
        return;
    };
    let evidence = format!(
        "{} the handshake did not complete: {}.",
        format_setting(run),
        failure.cause
    );
    // The rule also reports faults that do not stop the handshake.
    let indices = app.find_indices(&[HANDSHAKE_RULE], |it| {
        it.message.contains("the view stays blank")
    });
    if !app.confirm_findings(&indices, &evidence) {
        let finding = Finding::new(
            if failure.is_protocol_error {
                Severity::Error
            } else {
                Severity::Warning
            },
            &failure.location,
            "The view does not complete the handshake, so the host sends no tool data and the view stays blank.",
            "Send `ui/initialize` on load and `ui/notifications/initialized` after the response, or \
            call `connect` on the SDK's `App`.",
        );
        app.add_finding(HANDSHAKE_RULE, evidence, finding.with_subject("handshake"));
    }
}
