//! Diffs the text and schemas that a server gives the model, and the metadata keys that have no
//! comparison of their own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Difference;
use crate::model::comparison::{Change, ChangeDirection};
use crate::model::{App, Json, Server};
use crate::policy::declared::OPENAI_CSP;
use crate::protocol::snapshot::{iter_strings, truncate_text};
use crate::source::Location;

/// The keys that `tools` and `grants` compare by their meaning.
const TOOL_KEYS_COMPARED_ELSEWHERE: &[&str] = &[
    "name",
    "annotations.readOnlyHint",
    "annotations.destructiveHint",
    "_meta.ui.resourceUri",
    "_meta.ui.visibility",
    "_meta.ui/resourceUri",
    "_meta.openai/outputTemplate",
];
const VIEW_KEYS_COMPARED_ELSEWHERE: &[&str] = &[
    "uri",
    "text",
    "blob",
    "size",
    "annotations.lastModified",
    "_meta.ui.csp",
    "_meta.ui.permissions",
    "_meta.ui.domain",
    "_meta.openai/widgetCSP",
];
/// The objects whose members are reported one by one.
const CONTAINER_KEYS: [&str; 3] = ["annotations", "_meta", "_meta.ui"];
/// The number of unchanged characters that are quoted before a change in a long text.
const CONTEXT_CHARACTERS: usize = 40;

/// Values keyed by their dotted path.
type Fields<'a> = BTreeMap<String, &'a Value>;

pub fn diff_instructions(old: &Server, new: &Server) -> Option<Change> {
    let [old_instructions, instructions] =
        [old, new].map(|server| server.comparison.instructions.as_ref());
    let [old_value, value] = [old_instructions, instructions].map(|it| it.map(|(value, _)| value));
    let description = describe_field_change("instructions", old_value, value)?;
    let server_location = Location::file_start(&new.name);
    let location = instructions.map_or(&server_location, |(_, location)| location);
    Some(
        Difference::new(ChangeDirection::Other, location, description)
            .into_change("The server", None),
    )
}

pub fn diff_tool_definitions(old: &Server, new: &Server) -> Vec<Change> {
    let tools = new.tools.iter().zip(&new.comparison.tool_definitions);
    let mut changes = Vec::new();
    for ((tool, definition), old_index) in tools.zip(super::tools::pair_tool_indices(old, new)) {
        let Some(old_definition) =
            old_index.and_then(|index| old.comparison.tool_definitions.get(index))
        else {
            continue;
        };
        for (key, description) in
            diff_fields(old_definition, definition, TOOL_KEYS_COMPARED_ELSEWHERE)
        {
            let path: Vec<_> = key.split('.').collect();
            let value = tool
                .definition
                .get_path(&path)
                .or(tool.definition.get("name"));
            let location = &value.unwrap_or(&tool.definition).location;
            let difference = Difference::new(ChangeDirection::Other, location, description);
            changes.push(difference.into_change(&tool.format_label(), None));
        }
    }
    changes
}

/// Compares the read items and the list entries of two views.
pub fn diff_view_definitions(old: &App, new: &App) -> Vec<Difference> {
    let to_values = |app: &App| {
        [&app.item, &app.entry].map(|json| {
            json.as_ref()
                .map(Json::to_comparable_value)
                .unwrap_or_default()
        })
    };
    let (old_values, new_values) = (to_values(old), to_values(new));
    let mut differences = Vec::new();
    for (old_value, new_value) in old_values.iter().zip(&new_values) {
        let fields = diff_fields(old_value, new_value, VIEW_KEYS_COMPARED_ELSEWHERE);
        differences.extend(fields.into_iter().map(|(_, description)| {
            Difference::new(ChangeDirection::Other, &new.location, description)
        }));
    }
    let collect_redirect_domains = |values: &[Value; 2]| -> BTreeSet<_> {
        let lists = values
            .iter()
            .map(|value| &value["_meta"][OPENAI_CSP]["redirect_domains"]);
        lists
            .flat_map(iter_strings)
            .map(str::to_ascii_lowercase)
            .collect()
    };
    let (before, after) = (
        collect_redirect_domains(&old_values),
        collect_redirect_domains(&new_values),
    );
    for (domains, direction, adverb) in [
        (after.difference(&before), ChangeDirection::Wider, "now"),
        (
            before.difference(&after),
            ChangeDirection::Narrower,
            "no longer",
        ),
    ] {
        differences.extend(domains.map(|domain| {
            Difference::new(
                direction,
                &new.location,
                format!("may {adverb} redirect the user to `{domain}`"),
            )
        }));
    }
    differences
}

/// Returns the key and the description of each changed field.
fn diff_fields(old: &Value, new: &Value, ignored_keys: &[&str]) -> Vec<(String, String)> {
    let (old_fields, new_fields) = (collect_fields(old, ""), collect_fields(new, ""));
    let keys: BTreeSet<_> = old_fields.keys().chain(new_fields.keys()).collect();
    // Hosts ignore the other `_meta` keys, which often hold timestamps and trace ids.
    let is_read_by_hosts = |key: &str| {
        (key.strip_prefix("_meta."))
            .is_none_or(|key| key.starts_with("ui.") || key.starts_with("openai/"))
    };
    (keys.into_iter())
        .filter(|key| is_read_by_hosts(key) && !ignored_keys.contains(&key.as_str()))
        .filter_map(|key| {
            let description = describe_field_change(
                key,
                old_fields.get(key).copied(),
                new_fields.get(key).copied(),
            );
            Some((key.clone(), description?))
        })
        .collect()
}

fn collect_fields<'a>(object: &'a Value, prefix: &str) -> Fields<'a> {
    let mut fields = Fields::new();
    for (key, value) in object.as_object().into_iter().flatten() {
        // A dot in `key` must not let it stand in for a nested field.
        let key = format!("{prefix}{}", key.replace('.', "\\."));
        if CONTAINER_KEYS.contains(&&*key) {
            fields.extend(collect_fields(value, &format!("{key}.")));
        } else if !value.is_null() {
            fields.insert(key, value);
        }
    }
    fields
}

fn describe_field_change(key: &str, old: Option<&Value>, new: Option<&Value>) -> Option<String> {
    let label = key.strip_prefix("_meta.").unwrap_or(key);
    match (old.map(format_canonically), new.map(format_canonically)) {
        (None, None) => None,
        (Some(_), None) => Some(format!("no longer has `{label}`")),
        (None, Some(text)) => Some(format!("now has `{label}`: {}", quote_change("", &text))),
        (Some(old_text), Some(text)) => (old_text != text).then(|| {
            format!(
                "has changed `{label}` to {}",
                quote_change(&old_text, &text)
            )
        }),
    }
}

/// Returns a string's text, or else JSON that is independent of the order of keys and set items.
fn format_canonically(value: &Value) -> String {
    fn sort_sets(value: &mut Value, is_set: bool) {
        match value {
            Value::Array(items) if is_set => items.sort_by_cached_key(Value::to_string),
            Value::Array(items) => items.iter_mut().for_each(|item| sort_sets(item, false)),
            Value::Object(members) => {
                for (key, member) in members {
                    sort_sets(member, matches!(&**key, "required" | "enum" | "type"));
                }
            }
            _ => {}
        }
    }
    if let Some(text) = value.as_str() {
        return text.to_owned();
    }
    let mut value = value.clone();
    value.sort_all_objects();
    sort_sets(&mut value, false);
    value.to_string()
}

/// Quotes `new_text` from shortly before its first difference from `old_text`.
fn quote_change(old_text: &str, new_text: &str) -> String {
    // Truncation could cut a secret so that it is no longer recognized.
    let [old_text, new_text] = [old_text, new_text].map(crate::secrets::mask_secrets);
    let [old_text, new_text] = [old_text, new_text].map(|text| crate::policy::format_holes(&text));
    let pairs = old_text.chars().zip(new_text.chars());
    let common_count = pairs.take_while(|(old, new)| old == new).count();
    let skipped_count = common_count.saturating_sub(CONTEXT_CHARACTERS);
    let excerpt: String = new_text.chars().skip(skipped_count).collect();
    let ellipsis = if skipped_count > 0 { "…" } else { "" };
    crate::model::text::format_code(&format!("{ellipsis}{}", truncate_text(&excerpt)))
}
