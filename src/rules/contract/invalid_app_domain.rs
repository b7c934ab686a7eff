use sha2::{Digest, Sha256};

use crate::model::finding::{Finding, Severity};
use crate::policy::DeclaredPolicy;
use crate::policy::hosts::Host;
use crate::rules::loopback::is_loopback_url;
use crate::rules::{FindingCollector, RuleContext};

const CLAUDE_DOMAIN_SUFFIX: &str = ".claudemcpcontent.com";
const HASH_BYTES: usize = 16;

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let severity = match context.hosts {
        [] => Severity::Warning,
        hosts if hosts.contains(&Host::Claude) => Severity::Error,
        _ => return,
    };
    let url = context
        .server
        .wire
        .as_ref()
        .and_then(|wire| wire.url.as_deref());
    for (index, app) in context.apps() {
        let Some(json) = DeclaredPolicy::from_metadata(&app.metadata).domain else {
            continue;
        };
        let Some(domain) = json.as_str() else {
            continue;
        };
        let severity = match url {
            Some(url) if domain == compute_claude_domain(url) => continue,
            None if has_claude_domain_format(domain) => continue,
            // The value may be correct for the server's public URL.
            Some(url) if has_claude_domain_format(domain) && is_loopback_url(url) => Severity::Note,
            _ => severity,
        };
        let expected = match url {
            Some(url) => format!("`{}`, the value for `{url}`", compute_claude_domain(url)),
            None => format!(
                "the first 32 hex digits of the SHA-256 of the server's exact URL, followed by `{CLAUDE_DOMAIN_SUFFIX}`"
            ),
        };
        let finding = Finding::new(
            severity,
            &json.location,
            format!(
                "`ui.domain` has the invalid value `{domain}` for Claude, which refuses to render the view."
            ),
            format!(
                "Remove it, or set it to {expected}. Put ChatGPT's origin in `openai/widgetDomain`."
            ),
        );
        findings.report_for_app(index, finding.with_subject(domain));
    }
}

fn compute_claude_domain(url: &str) -> String {
    let hash = Sha256::digest(url);
    let digits: String = hash[..HASH_BYTES]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    digits + CLAUDE_DOMAIN_SUFFIX
}

pub(super) fn has_claude_domain_format(domain: &str) -> bool {
    domain
        .strip_suffix(CLAUDE_DOMAIN_SUFFIX)
        .is_some_and(|digits| {
            digits.len() == 2 * HASH_BYTES
                && digits
                    .bytes()
                    .all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        })
}
