//! The unknown-key checks of `invalid-metadata`.

use std::collections::{BTreeMap, BTreeSet};

use super::grants::grants_nothing;
use super::schema::{Property, Schema};
use super::spelling::{find_intended_property, find_nested_path};
use crate::fix::edit;
use crate::model::finding::{Finding, Fix, Severity};
use crate::model::{FLAT_BINDING, Json, JsonValue, Member, OPENAI_BINDING};
use crate::source::HOLE;

/// Keys whose fix never widens a policy, regardless of the value.
const NON_WIDENING_KEYS: [&str; 8] = [
    "resourceUri",
    FLAT_BINDING,
    OPENAI_BINDING,
    "visibility",
    "prefersBorder",
    "preferredDisplayMode",
    "openai/widgetPrefersBorder",
    "openai/widgetDescription",
];

pub fn check_unknown_keys(object: &Json, schema: Schema, path: &str) -> Vec<Finding> {
    let unknown_members = object.members().iter().filter(|member| {
        schema.properties().iter().all(|key| key.name != member.key)
            && !member.key.contains(HOLE)
            && member.value.value != JsonValue::Null
    });
    let mut findings = Vec::new();
    let mut misspellings: BTreeMap<&str, (&Property, Vec<&Member>)> = BTreeMap::new();
    let mut nested_paths = BTreeSet::new();
    for member in unknown_members {
        if let Some(key) = find_intended_property(&member.key, schema.properties()) {
            misspellings
                .entry(key.name)
                .or_insert((key, Vec::new()))
                .1
                .push(member);
        } else if let Some(nested_path) = find_nested_path(member, schema) {
            if nested_paths.insert(nested_path.clone()) && object.is_unset(&nested_path) {
                findings.push(create_wrong_level_finding(member, &nested_path, path));
            }
        } else if !matches!(schema, Schema::OpenObject(_)) {
            findings.push(create_unknown_key_finding(member, schema, path));
        }
    }
    for (key, members) in misspellings.into_values() {
        let existing_value = object.get(key.name);
        // A rename must not create a duplicate key, since the last value would override the first.
        let can_rename = members.len() == 1 && object.is_absent_at(&[key.name]);
        findings.extend(members.into_iter().map(|member| {
            create_misspelled_key_finding(member, key, existing_value, path)
                .with_fix(create_rename_fix(member, key).filter(|_| can_rename))
        }));
    }
    findings
}

fn create_finding(
    severity: Severity,
    member: &Member,
    path: &str,
    message: String,
    help: String,
) -> Finding {
    Finding::new(severity, &member.key_location, message, help)
        .with_subject(format!("{path}.{}", member.key))
}

fn create_wrong_level_finding(member: &Member, nested_path: &[&str], path: &str) -> Finding {
    let message = format!(
        "`{}` is at the wrong level in `{path}`, so hosts ignore it.",
        member.key
    );
    let help = format!("Move it to `{path}.{}`.", nested_path.join("."));
    create_finding(Severity::Error, member, path, message, help)
}

fn create_unknown_key_finding(member: &Member, schema: Schema, path: &str) -> Finding {
    let keys: Vec<_> = schema.properties().iter().map(|key| key.name).collect();
    let message = format!(
        "`{}` is an unknown key in `{path}`, so hosts ignore it.",
        member.key
    );
    let help = format!("Remove it. The valid keys are `{}`.", keys.join("`, `"));
    create_finding(Severity::Warning, member, path, message, help)
}

fn create_misspelled_key_finding(
    member: &Member,
    key: &Property,
    existing_value: Option<&Json>,
    path: &str,
) -> Finding {
    let (actual, expected) = (&member.key, key.name);
    let (severity, help) = match existing_value {
        Some(existing_value)
            if member.value.eq_ignoring_location(existing_value)
                || grants_nothing(&member.value) =>
        {
            (
                Severity::Note,
                format!("Remove it: it adds nothing to `{expected}`."),
            )
        }
        Some(_) => (Severity::Error, format!("Merge it into `{expected}`.")),
        None => (
            Severity::Error,
            format!(
                "Rename it to `{expected}`, which takes {}.",
                key.schema.description()
            ),
        ),
    };
    let message = format!(
        "`{actual}` is an unknown key in `{path}`, so hosts ignore it. The expected key is `{expected}`."
    );
    create_finding(severity, member, path, message, help)
}

fn create_rename_fix(member: &Member, key: &Property) -> Option<Fix> {
    let title = format!("Rename `{}` to `{}`", member.key, key.name);
    let widens_policy = !grants_nothing(&member.value) && !NON_WIDENING_KEYS.contains(&key.name);
    Some(Fix::from_edits(title, [edit::rename_key(member, key.name)])?.with_opt_in(widens_policy))
}
