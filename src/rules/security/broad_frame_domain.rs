use super::broad;
use crate::policy::{AccessSummary, DomainList};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        for usage in AccessSummary::from_app(app, context.hosts).entries {
            let action = match usage.entry.list {
                DomainList::Frame => "embed pages from",
                DomainList::BaseUri => "resolve relative URLs against",
                DomainList::Connect | DomainList::Resource => continue,
            };
            if let Some(finding) = broad::check_entry_breadth(&usage, action) {
                findings.report_for_app(index, finding);
            }
        }
    }
}
