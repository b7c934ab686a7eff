use super::broad;
use crate::policy::{AccessSummary, DomainList};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        let access = AccessSummary::from_app(app, context.hosts);
        for usage in access
            .entries
            .iter()
            .filter(|usage| usage.entry.list == DomainList::Connect)
        {
            if let Some(finding) = broad::check_entry_breadth(usage, "send data to") {
                findings.report_for_app(index, finding);
            }
        }
    }
}
