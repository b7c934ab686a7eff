use std::collections::BTreeSet;

use super::grants::Grants;
use crate::model::finding::{Finding, RootCause, Severity};
use crate::model::{App, Metadata};
use crate::policy::hosts::Host;
use crate::policy::{DeclaredCsp, DeclaredPolicy, DomainList, OPENAI_CSP};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        let declared = DeclaredPolicy::from_metadata(&app.metadata);
        let key_findings = DomainList::ALL
            .into_iter()
            .filter_map(|list| compare_csp_keys(&declared, list));
        let host_finding = check_openai_csp(app, &declared, context.hosts);
        for finding in compare_with_listing(app)
            .into_iter()
            .chain(key_findings)
            .chain(host_finding)
        {
            findings.report_for_app(index, finding);
        }
    }
}

fn check_openai_csp(app: &App, declared: &DeclaredPolicy, hosts: &[Host]) -> Option<Finding> {
    let host = hosts
        .iter()
        .find(|host| host.profile().may_ignore_standard_csp())?;
    let lacks_copy = matches!(&app.metadata, Metadata::Known(meta) if meta.is_unset(&[OPENAI_CSP]));
    let finding = Finding::new(
        Severity::Note,
        declared.csp.location?,
        format!(
            "The domains are only in `ui.csp`. {} reportedly honors only `{OPENAI_CSP}` in some cases, and then blocks these loads.",
            host.name()
        ),
        format!(
            "Repeat the lists in `{OPENAI_CSP}`, as `connect_domains`, `resource_domains` and `frame_domains`."
        ),
    );
    (lacks_copy && app.added_domains.is_empty() && declared.iter_entries().next().is_some()).then(
        || {
            finding
                .with_subject(OPENAI_CSP)
                .with_root_cause(RootCause::in_server(OPENAI_CSP))
        },
    )
}

fn compare_with_listing(app: &App) -> Option<Finding> {
    let (entry, item) = (app.entry.as_ref()?, app.item.as_ref()?);
    let (listed_grants, read_grants) = (
        Grants::from_definition(entry),
        Grants::from_definition(item),
    );
    if listed_grants.is_empty() && entry.get_path(&["_meta", "ui", "csp"]).is_none() {
        return None;
    }
    let message = match (
        listed_grants.describe_difference(&read_grants),
        read_grants.describe_difference(&listed_grants),
    ) {
        (Some(only_listed), _) => format!(
            "`resources/read` omits {only_listed}, which `resources/list` declares. Most hosts use only the \
            `resources/read` metadata, so they deny the view that access."
        ),
        (None, Some(only_read)) => format!(
            "`resources/list` omits {only_read}, which `resources/read` declares, so the view gets more \
            access than the listing shows."
        ),
        (None, None) => return None,
    };
    let finding = Finding::new(
        Severity::Warning,
        &item.get("_meta").unwrap_or(item).location,
        message,
        "Return the same `_meta` from `resources/read` as in `resources/list`.",
    );
    Some(
        finding
            .with_related(
                &entry.get("_meta")?.location,
                "the policy in `resources/list`",
            )
            .with_subject("listing"),
    )
}

fn compare_csp_keys(declared: &DeclaredPolicy, list: DomainList) -> Option<Finding> {
    let (standard_location, openai_location) =
        (declared.csp.location?, declared.openai_csp.location?);
    let (key, openai_key) = (list.key(), list.openai_key()?);
    let (standard, openai) = (
        collect_entries(&declared.csp, list)?,
        collect_entries(&declared.openai_csp, list)?,
    );
    let mismatched_entry = standard.symmetric_difference(&openai).next()?;
    let (standard_path, openai_path) = (
        format!("ui.csp.{key}"),
        format!("{OPENAI_CSP}.{openai_key}"),
    );
    let (present_path, absent_path) = if standard.contains(mismatched_entry) {
        (standard_path, openai_path)
    } else {
        (openai_path, standard_path)
    };
    let finding = Finding::new(
        Severity::Warning,
        declared
            .openai_csp
            .get_list(list)
            .location
            .unwrap_or(openai_location),
        format!(
            "`{mismatched_entry}` is in `{present_path}` but not in `{absent_path}`, so the view's network access differs by host."
        ),
        "Build both lists from one constant.",
    );
    let standard_location = declared
        .csp
        .get_list(list)
        .location
        .unwrap_or(standard_location);
    Some(
        finding
            .with_related(standard_location, "the standard policy")
            .with_subject(key),
    )
}

fn collect_entries<'a>(csp: &DeclaredCsp<'a>, list: DomainList) -> Option<BTreeSet<&'a str>> {
    let list = csp.get_list(list);
    list.is_complete
        .then(|| list.items.iter().map(|entry| entry.text).collect())
}
