use crate::model::finding::{Finding, Severity};
use crate::policy::format_holes;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        let Some(result_location) = &app.late_binding else {
            continue;
        };
        let view_label = app.uri.as_ref().map_or("This view".to_owned(), |uri| {
            format!("`{}`", format_holes(uri))
        });
        let finding = Finding::new(
            Severity::Error,
            result_location,
            format!(
                "{view_label} is declared only in a tool result, so hosts and reviewers cannot check it \
                before the tool runs."
            ),
            "Serve it as a `ui://` resource, reference it in the tool's `_meta.ui.resourceUri`, and \
            return only data from the tool.",
        );
        findings.report_for_app(index, finding.with_subject(view_label));
    }
}
