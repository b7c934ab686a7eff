//! The Security rules on policy, loads and permissions.

mod broad;
mod redirect_domains;

rules! {
    broad_connect_domain: "broad-connect-domain",
    resource_domain_allows_scripts: "resource-domain-allows-scripts",
    broad_frame_domain: "broad-frame-domain",
    disallowed_grant: "disallowed-grant",
    csp_injection: "csp-injection",
    invalid_domain: "invalid-domain",
    insecure_domain: "insecure-domain",
    undeclared_origin: "undeclared-origin",
    unused_domain: "unused-domain",
    external_script: "external-script",
    unjustified_permission: "unjustified-permission",
    undeclared_permission: "undeclared-permission",
    csp_bypass: "csp-bypass",
    blocked_by_host: "blocked-by-host",
    embedded_secret: "embedded-secret",
    credential_form: "credential-form",
}

use crate::model::facts::{LoadMitigation, ResourceLoad};
use crate::model::finding::{Finding, Severity};
use crate::policy::{DomainEntry, format_holes};
use crate::secrets;

/// Creates a finding whose message is "`entry` in `list`" followed by `description`.
fn create_entry_finding(
    entry: &DomainEntry,
    severity: Severity,
    description: &str,
    help: impl Into<String>,
) -> Finding {
    let message = format!(
        "`{}` in `{}` {description}",
        format_url(entry.text),
        entry.key
    );
    Finding::new(severity, entry.location, message, help).with_subject(format!(
        "{} {}",
        entry.list.key(),
        entry.text
    ))
}

/// Formats a URL or entry for a message: masks secrets and truncates to `MAX_DISPLAY_BYTES`.
fn format_url(text: &str) -> String {
    const MAX_DISPLAY_BYTES: usize = 120;
    // Mask first, because a truncated secret may no longer be recognized.
    let mut text = secrets::mask_secrets(&format_holes(text)).into_owned();
    if text.len() > MAX_DISPLAY_BYTES {
        text.replace_range(text.floor_char_boundary(MAX_DISPLAY_BYTES).., "…");
    }
    text
}

/// Returns `Note` for a finding in bundled code that may be unreachable, and otherwise `Warning`.
fn get_reachability_severity(possibly_unreachable: bool) -> Severity {
    if possibly_unreachable {
        Severity::Note
    } else {
        Severity::Warning
    }
}

/// Returns the message suffix that explains a lowered severity.
fn get_reachability_suffix(possibly_unreachable: bool) -> &'static str {
    if possibly_unreachable {
        " This code may be unreachable: no path to it was found."
    } else {
        ""
    }
}

/// Lowers `finding` to a note, and says why, if `load` has a mitigation.
fn apply_mitigation(mut finding: Finding, load: &ResourceLoad) -> Finding {
    finding.message += match load.mitigation {
        None => return finding,
        // The message already says that the code may be unreachable.
        Some(LoadMitigation::Uncalled) => "",
        Some(LoadMitigation::DevelopmentOnly) => {
            " The view uses this URL only in development, or outside a host."
        }
        Some(LoadMitigation::WorkerFallback) => " The view has a fallback if workers are blocked.",
    };
    finding.severity = Severity::Note;
    finding
}
