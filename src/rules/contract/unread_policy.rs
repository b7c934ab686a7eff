use crate::model::finding::{Finding, RootCause, Severity};
use crate::model::{App, InputKind, Json, JsonValue, Metadata};
use crate::policy::{DomainList, OPENAI_CSP};
use crate::rules::{FindingCollector, RuleContext};
use crate::source::Location;

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    if !matches!(
        context.server.input_kind,
        InputKind::Project | InputKind::Archive
    ) {
        return;
    }
    for (index, app) in context.apps() {
        let Some((key, location)) = find_unread_part(app) else {
            continue;
        };
        let (message, help) = match (&app.uri, &app.item, &app.entry) {
            (None, None, None) => (
                "No registration was found for this view, so its `csp` and `permissions` were not checked.".to_owned(),
                "Pair it with a metadata file under `[[views]]` in mcp-app-lint.toml, or run `audit` on the live server.",
            ),
            _ => (
                format!("The view's `{key}` is only known at run time, so the policy was not checked."),
                "Write it as a literal in the project, or run `audit` on the live server.",
            ),
        };
        let root_cause = RootCause::in_server(&message);
        let finding = Finding::new(Severity::Warning, location, message, help);
        findings.report_for_app(index, finding.with_subject(key).with_root_cause(root_cause));
    }
}

/// Returns the key and location of the outermost value that may hide a part of the policy.
fn find_unread_part(app: &App) -> Option<(&'static str, &Location)> {
    let meta = match &app.metadata {
        Metadata::Absent => return None,
        Metadata::Known(meta) => meta,
        Metadata::Unknown => {
            let meta = (app.item.iter().chain(&app.entry)).find_map(|it| it.get("_meta"));
            return Some(("_meta", meta.map_or(&app.location, |it| &it.location)));
        }
    };
    let mut paths = vec![vec!["ui", "permissions"]];
    for list in DomainList::ALL {
        paths.push(vec!["ui", "csp", list.key()]);
        let openai_key = list.openai_key().filter(|_| meta.get(OPENAI_CSP).is_some());
        paths.extend(openai_key.map(|key| vec![OPENAI_CSP, key]));
    }
    paths.iter().find_map(|path| {
        let (mut key, mut json) = ("_meta", meta);
        for &next_key in path {
            match json.get(next_key) {
                Some(value) => (key, json) = (next_key, value),
                None => break,
            }
        }
        has_unknown_members(json).then_some((key, &json.location))
    })
}

/// An unknown item of a list is one computed entry, unless it is a spread.
fn has_unknown_members(json: &Json) -> bool {
    let is_spread = |item: &Json| {
        let excerpt = &item.location.excerpt;
        let (before, text) = excerpt.text.split_at(excerpt.highlight.start);
        ["...", "*"]
            .iter()
            .any(|it| before.ends_with(it) || text.starts_with(it))
    };
    match &json.value {
        JsonValue::Unknown => true,
        JsonValue::Object { is_open, .. } => *is_open,
        JsonValue::Array(items) => {
            (items.iter()).any(|it| it.value == JsonValue::Unknown && is_spread(it))
        }
        _ => false,
    }
}
