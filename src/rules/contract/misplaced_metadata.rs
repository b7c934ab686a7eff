use rustc_hash::FxHashMap;

use super::grants::Grants;
use crate::fix::edit;
use crate::model::finding::{Finding, Fix, RootCause, Severity};
use crate::model::{App, FLAT_BINDING, Json, JsonValue, Member, Metadata, OPENAI_BINDING, Tool};
use crate::policy::OPENAI_CSP;
use crate::rules::{FindingCollector, RuleContext};

const APP_KEYS: [&str; 4] = ["ui", FLAT_BINDING, OPENAI_BINDING, OPENAI_CSP];
const POLICY_PATHS: [&[&str]; 3] = [&["ui", "csp"], &["ui", "permissions"], &[OPENAI_CSP]];

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let apps: FxHashMap<_, _> = (context.apps())
        .filter_map(|(index, app)| Some((app.uri.as_deref()?, (index, app))))
        .collect();
    for tool in &context.server.tools {
        let bound_app = tool.iter_bindings().find_map(|uri| apps.get(uri.as_str()?));
        let policy_findings = check_policy_on_tool(tool, bound_app.map(|&(_, app)| app));
        for finding in policy_findings.chain(check_keys_outside_meta(&tool.definition)) {
            // Tools that share one `_meta` object are corrected by one edit.
            let root_cause = RootCause::in_server(format!("{:?}", finding.location.sort_key()));
            let finding = finding
                .with_subject(tool.format_label())
                .with_root_cause(root_cause.with_tool_label(tool));
            match bound_app {
                Some(&(index, _)) => findings.report_for_app(index, finding),
                None => findings.report_for_server(finding),
            }
        }
    }
    for (index, app) in context.apps() {
        for finding in app
            .item
            .iter()
            .chain(&app.entry)
            .flat_map(check_keys_outside_meta)
        {
            findings.report_for_app(index, finding.with_subject("resource"));
        }
    }
}

fn check_policy_on_tool(tool: &Tool, app: Option<&App>) -> impl Iterator<Item = Finding> {
    let fallback_metadata = match tool.iter_bindings().next() {
        Some(_) => Metadata::Unknown,
        None => Metadata::Absent,
    };
    POLICY_PATHS.into_iter().filter_map(move |path| {
        let (key, parent) = path.split_last()?;
        tool.get_meta(path)?;
        let member = tool.get_meta(parent)?.get_member(key)?;
        let effective_grants =
            Grants::from_metadata(app.map_or(&fallback_metadata, |app| &app.metadata));
        let message_prefix = format!(
            "{} declares `{key}`, which hosts read only on the resource",
            tool.format_label()
        );
        let finding = match Grants::from_metadata(&create_single_member_metadata(path, member))
            .describe_difference(&effective_grants)
        {
            Some(missing_grants) => Finding::new(
                Severity::Error,
                &member.key_location,
                format!("{message_prefix}, so the view does not get {missing_grants}."),
                format!(
                    "Move it to `_meta.{}` of the item that `resources/read` returns.",
                    path.join(".")
                ),
            ),
            None => Finding::new(
                Severity::Note,
                &member.key_location,
                format!("{message_prefix}, so this copy has no effect."),
                "Keep it on the item that `resources/read` returns, and remove it here.",
            ),
        };
        Some(match app {
            Some(app) => finding.with_related(&app.location, "it belongs on this resource"),
            None => finding,
        })
    })
}

/// Builds a `_meta` that contains only `member`, at `path`.
fn create_single_member_metadata(path: &[&str], member: &Member) -> Metadata {
    let wrap_in_object = |value: Json, key: &&str| Json {
        location: value.location.clone(),
        value: JsonValue::Object {
            members: vec![Member {
                key: (*key).to_owned(),
                key_location: member.key_location.clone(),
                value,
            }],
            is_open: false,
        },
    };
    Metadata::Known(path.iter().rev().fold(member.value.clone(), wrap_in_object))
}

/// Reports app metadata that a tool or resource `definition` has outside `_meta`.
fn check_keys_outside_meta(definition: &Json) -> Vec<Finding> {
    let unset_keys: Vec<_> = APP_KEYS
        .into_iter()
        .filter(|key| definition.is_unset(&["_meta", key]))
        .collect();
    let is_misplaced = |member: &Member| {
        unset_keys.contains(&&*member.key) && member.value.value != JsonValue::Null
    };
    let top_level_members = definition.members().iter().map(|member| (member, false));
    let annotations = definition.get("annotations").map_or(&[][..], Json::members);
    let members = top_level_members.chain(annotations.iter().map(|member| (member, true)));
    let check_member = |(member, is_annotation): (&Member, bool)| {
        let key = member.key.as_str();
        let contains_misplaced = member.value.members().iter().any(is_misplaced);
        Some(match key {
            "_meta" | "meta" if contains_misplaced && is_annotation => create_misplaced_finding(
                member,
                &format!("`{key}` is nested inside `annotations`"),
                "Move it to a `_meta` key at the same level as `annotations`.",
            ),
            "meta" if contains_misplaced => create_misplaced_finding(
                member,
                "`_meta` is misspelled as `meta`",
                "Send it as `_meta`. A Pydantic model needs `_meta=` and `by_alias=True` for that.",
            )
            .with_fix(create_meta_rename_fix(member, definition)),
            _ if is_misplaced(member) => create_misplaced_finding(
                member,
                &format!("`{key}` is outside `_meta`"),
                "Move it into `_meta`.",
            ),
            _ => return None,
        })
    };
    members.filter_map(check_member).collect()
}

fn create_misplaced_finding(member: &Member, description: &str, help: &str) -> Finding {
    let message = format!("{description}, so hosts ignore this view's metadata.");
    Finding::new(Severity::Error, &member.key_location, message, help)
}

fn create_meta_rename_fix(meta: &Member, definition: &Json) -> Option<Fix> {
    let edit = edit::rename_key(meta, "_meta").filter(|_| definition.is_absent_at(&["_meta"]));
    let grants = Grants::from_metadata(&Metadata::Known(meta.value.clone()));
    let may_widen = !grants.is_empty() || !grants.is_complete;
    Some(Fix::from_edits("Rename `meta` to `_meta`", [edit])?.with_opt_in(may_widen))
}
