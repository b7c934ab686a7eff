use super::{create_entry_finding, format_url};
use crate::model::finding::{RootCause, Severity};
use crate::policy::DeclaredPolicy;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        for entry in DeclaredPolicy::from_metadata(&app.metadata).iter_entries() {
            let (description, help) = if entry
                .parse_expressions()
                .any(|expression| expression.is_private())
            {
                (
                    "is a loopback or private-network address. The view can reach any service that listens there, and browsers may block the request.",
                    "Remove development addresses from release builds, and fetch local data with a tool call.",
                )
            } else if entry
                .parse_expressions()
                .any(|expression| matches!(expression.scheme.as_deref(), Some("http" | "ws")))
            {
                (
                    "allows unencrypted connections, which a network attacker can read and modify.",
                    "Use `https://` or `wss://`, here and in the view.",
                )
            } else {
                continue;
            };
            findings.report_for_app(
                index,
                create_entry_finding(&entry, Severity::Warning, description, help).with_root_cause(
                    RootCause::in_app(description).with_label(format_url(entry.text)),
                ),
            );
        }
    }
}
