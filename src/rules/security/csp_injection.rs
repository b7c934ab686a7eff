use super::create_entry_finding;
use crate::model::finding::Severity;
use crate::policy::DeclaredPolicy;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        for entry in DeclaredPolicy::from_metadata(&app.metadata).iter_entries() {
            let Some(metacharacter) = entry.find_csp_metacharacter() else {
                continue;
            };
            let (description, help) = match metacharacter {
                ';' | ',' => (
                    format!("contains the CSP separator `{metacharacter}`. In a host that does not escape it, it injects directives that can remove every restriction."),
                    "Use one origin per entry, such as `https://api.example.com`, with no directive.",
                ),
                '\'' | '"' => (
                    "contains a quoted CSP keyword. In a host that does not escape it, it changes which code may run instead of allowing an origin.".to_owned(),
                    "Remove it. Hosts already allow inline scripts and styles, and an app cannot request `eval`.",
                ),
                _ => (
                    "contains whitespace or a control character. Hosts parse it as several sources, or drop it.".to_owned(),
                    "Use one origin per entry, with no whitespace.",
                ),
            };
            findings.report_for_app(
                index,
                create_entry_finding(&entry, Severity::Error, &description, help),
            );
        }
    }
}
