use crate::model::finding::{Finding, MissingGrant, RootCause, Severity};
use crate::policy::DeclaredPolicy;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app, facts) in context.views() {
        let declared = DeclaredPolicy::from_metadata(&app.metadata);
        for usage in &facts.capabilities {
            if !declared.permissions.is_complete
                || declared.requests_permission(usage.permission)
                || usage.is_uncertain
                || usage.possibly_unreachable
            {
                continue;
            }
            let key = usage.permission.key();
            let (severity, fallback_note) = match usage.has_fallback {
                true => (
                    Severity::Note,
                    " The view then falls back to `execCommand`.",
                ),
                false => (Severity::Warning, ""),
            };
            let message = format!(
                "The view uses {} without the `{key}` permission, so the browser denies the call.{fallback_note}",
                usage.permission.description()
            );
            let help = format!(
                "Add `\"{key}\": {{}}` to `_meta.ui.permissions` on the resource, and handle a denial."
            );
            let mut finding = Finding::new(severity, &usage.location, message, help)
                .with_subject(key)
                .with_root_cause(RootCause::in_app(key));
            finding.missing_grant = Some(MissingGrant {
                keys: vec!["ui", "permissions", key],
                entry: None,
            });
            if let Some(location) = declared.permissions.location {
                finding = finding.with_related(location, "the declared permissions");
            }
            findings.report_for_app(index, finding);
        }
    }
}
