use super::{broad, create_entry_finding};
use crate::model::facts::{LoadKind, ViewFacts};
use crate::model::finding::{Finding, Severity};
use crate::policy::{AccessSummary, DomainList, EntryUsage};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        let access = AccessSummary::from_app(app, context.hosts);
        let all_scripts_known = !app
            .facts
            .as_ref()
            .is_none_or(ViewFacts::has_unanalyzed_code)
            && !access.loads.iter().any(|load_verdict| {
                load_verdict.kind == LoadKind::Script && load_verdict.is_unresolved()
            });
        for usage in access
            .entries
            .iter()
            .filter(|usage| usage.entry.list == DomainList::Resource)
        {
            if let Some(finding) = broad::check_entry_breadth(usage, "run scripts from")
                .or_else(|| create_script_note(usage, all_scripts_known))
            {
                findings.report_for_app(index, finding);
            }
        }
    }
}

fn create_script_note(usage: &EntryUsage, all_scripts_known: bool) -> Option<Finding> {
    usage
        .entry
        .parse_expressions()
        .find(|expression| expression.hostname.name().is_some())?;
    let script = usage
        .loads
        .iter()
        .find(|load| matches!(load.kind, LoadKind::Script | LoadKind::Worker));
    let (usage_detail, help) = match script {
        Some(_) => (
            "The view loads scripts from this origin.",
            "Pin each script with `integrity`, or bundle it into the view.",
        ),
        None if all_scripts_known => (
            "The view loads no scripts from this origin.",
            "Verify that the origin serves no third-party scripts or uploads, or inline the files and remove the entry.",
        ),
        None => (
            "No script load from this origin was found, but some of the view's code was not analyzed.",
            "Verify that the origin serves no third-party scripts or uploads.",
        ),
    };
    let description =
        format!("allows scripts in addition to images, styles and fonts. {usage_detail}");
    let finding = create_entry_finding(&usage.entry, Severity::Note, &description, help)
        .with_strict_exemption();
    Some(script.into_iter().fold(finding, |finding, load| {
        finding.with_related(&load.location, "a script is loaded from this origin here")
    }))
}
