use crate::model::finding::{Finding, Severity};
use crate::model::text::format_location;
use crate::model::{App, Metadata};
use crate::policy::{
    AllowList, AllowedGrants, DeclaredPolicy, DomainEntry, DomainList, is_entry_allowed,
};
use crate::rules::{FindingCollector, RuleContext};
use crate::source::Location;

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let Some(first_allow_list) = context.allow_lists.first() else {
        return;
    };
    for (index, app) in context.apps() {
        // A host may read the `resources/list` entry instead of the item.
        let listed_meta = app.entry.as_ref().and_then(|entry| entry.get("_meta"));
        let listed_metadata = listed_meta
            .cloned()
            .map_or(Metadata::Absent, Metadata::Known);
        let policies = [&app.metadata, &listed_metadata].map(DeclaredPolicy::from_metadata);
        let mut app_findings: Vec<_> = (context.allow_lists.iter())
            .flat_map(|allow_list| find_disallowed_grants(allow_list, &policies, app))
            .collect();
        let mut subjects = rustc_hash::FxHashSet::default();
        app_findings.retain(|finding| subjects.insert(finding.subject.clone()));
        app_findings.extend(context.allow_lists.iter().find_map(|allow_list| {
            (policies.iter()).find_map(|policy| find_unread_grants(allow_list, policy, app))
        }));
        for finding in app_findings {
            findings.report_for_app(index, finding);
        }
    }
    for template in context.server.wire.iter().flat_map(|wire| &wire.templates) {
        let location = Location::file_start(&context.server.name);
        let description = format!("The policy of the template `{template}`");
        let finding = create_unread_finding(first_allow_list, &location, &description);
        findings.report_for_server(finding.with_subject(template));
    }
}

fn find_disallowed_grants(
    allow_list: &AllowList,
    policies: &[DeclaredPolicy],
    app: &App,
) -> Vec<Finding> {
    let help = format!(
        "Remove it, or add an `[[accept]]` entry with a justification. The allow list is at `{}`.",
        format_location(&allow_list.location)
    );
    match &allow_list.grants {
        AllowedGrants::Domains(list, allowed_sources) => (policies.iter())
            .flat_map(|policy| policy.get_entries(*list))
            .chain(iter_framework_entries(app, *list))
            .filter(|entry| !is_entry_allowed(entry.text, allowed_sources))
            .map(|entry| {
                let description = match entry.text.contains(crate::source::HOLE) {
                    true => "is computed at run time, so it may exceed the allow list.",
                    false => "is not covered by the allow list.",
                };
                super::create_entry_finding(&entry, Severity::Error, description, &help)
            })
            .collect(),
        AllowedGrants::Permissions(allowed_permissions) => (policies.iter())
            .flat_map(|policy| &policy.permissions.items)
            .filter(|requested| !allowed_permissions.contains(&requested.permission))
            .map(|requested| {
                let key = requested.permission.key();
                let message = format!("The permission `{key}` is not in the allow list.");
                Finding::new(Severity::Error, requested.location, message, &help).with_subject(key)
            })
            .collect(),
    }
}

/// The entries that the server's framework adds to `list`.
fn iter_framework_entries(app: &App, list: DomainList) -> impl Iterator<Item = DomainEntry<'_>> {
    let added_domains = (app.added_domains.iter()).filter(move |added| added.list == list.key());
    added_domains.map(move |added| DomainEntry {
        list,
        key: list.key(),
        text: &added.domain,
        location: &app.location,
    })
}

/// Reports a list with unknown items. An entry that is partly known has a finding of its own.
fn find_unread_grants(
    allow_list: &AllowList,
    policy: &DeclaredPolicy,
    app: &App,
) -> Option<Finding> {
    let (key, location) = match allow_list.grants {
        AllowedGrants::Domains(list, _) => {
            let mut lists = [&policy.csp, &policy.openai_csp]
                .map(|csp| csp.get_list(list))
                .into_iter();
            (
                list.key(),
                lists.find(|list| list.has_unknown_items)?.location,
            )
        }
        AllowedGrants::Permissions(_) if policy.permissions.is_complete => return None,
        AllowedGrants::Permissions(_) => ("permissions", policy.permissions.location),
    };
    let description = format!("The view's `{key}`");
    let finding =
        create_unread_finding(allow_list, location.unwrap_or(&app.location), &description);
    Some(finding.with_subject(key))
}

fn create_unread_finding(
    allow_list: &AllowList,
    location: &Location,
    description: &str,
) -> Finding {
    Finding::new(
        Severity::Error,
        location,
        format!("{description} could not be read, so it may exceed the allow list."),
        format!(
            "Run `audit` on the live server, or pass the metadata with `--meta`. The allow list is at `{}`.",
            format_location(&allow_list.location)
        ),
    )
}
