//! Converts a resource or tool definition in source code to its wire format.

use heck::ToLowerCamelCase;

use super::extractor::AppExtractor;
use crate::dataflow::{Expr, Part, Value};
use crate::model::{Json, JsonValue, Member};
use crate::source::Location;
use crate::syntax::{Flags, Kind, NodeId};

/// The keys that rules read, including those under which metadata is commonly misplaced.
const RELEVANT_KEYS: [&str; 12] = [
    "uri",
    "name",
    "mimeType",
    "mime_type",
    "annotations",
    "_meta",
    "meta",
    "ui",
    "app",
    "ui/resourceUri",
    "openai/outputTemplate",
    "openai/widgetCSP",
];
/// Keyword arguments that Python's SDKs put into `_meta.ui`.
const UI_KEYWORDS: [&str; 6] = [
    "resource_uri",
    "visibility",
    "csp",
    "permissions",
    "domain",
    "prefers_border",
];

#[derive(Clone, Copy, PartialEq)]
pub enum DefinitionForm {
    /// The object is sent unmodified.
    Wire,
    /// Library code converts the object to a message, and may accept aliases such as `meta`.
    Description,
}

impl AppExtractor<'_> {
    /// `owner` is an object literal, keyword arguments or a class.
    pub fn extract_json(&mut self, owner: Expr, form: DefinitionForm) -> Json {
        let tree = self.tree;
        let has_keywords = tree.has_flags(owner.node, Flags::KEYWORDS);
        let (keys, is_open) = match tree.kind(owner.node) {
            Kind::Class => (tree.children(owner.node).collect(), true),
            _ => self.run_query(|evaluator| evaluator.collect_keys(Value::Object(owner))),
        };
        let (mut members, mut ui) = (Vec::new(), Vec::new());
        for key in keys {
            let name = tree.name(key);
            if RELEVANT_KEYS.contains(&name) {
                members.extend(self.extract_member(owner, key));
            } else if has_keywords && UI_KEYWORDS.contains(&name) {
                ui.extend(self.extract_member(owner, key).map(to_camel_case));
            }
        }
        let mut json = create_json_object(members, is_open, tree.locate(owner.node));
        if has_keywords || form == DefinitionForm::Description {
            normalize_description(&mut json, ui);
        }
        json
    }

    fn extract_member(&mut self, owner: Expr, key: NodeId) -> Option<Member> {
        let (tree, name) = (self.tree, self.tree.name(key));
        let node = if tree.kind(key) == Kind::Property {
            tree.first_child(key)
        } else {
            key
        };
        let values = match tree.kind(owner.node) {
            Kind::Class => self.evaluate_expr(owner.with_node(node)),
            _ => self.run_query(|evaluator| {
                evaluator.read_named_property(&[Value::Object(owner)], name)
            }),
        };
        if !values.is_empty() && values.iter().all(|it| it.is_nullish()) {
            return None;
        }
        // `require` returns a JSON file's default export.
        let values = self.run_query(|evaluator| {
            evaluator.flat_map_values(&values, |evaluator, value| match value {
                Value::Namespace(_) => evaluator.read_named_property(&[value], "default"),
                _ => value.into(),
            })
        });
        let value = self.render_metadata(&Part { node, values });
        Some(Member {
            key: name.to_owned(),
            key_location: tree.locate(key),
            value,
        })
    }

    /// Returns the JSON that a production server sends for `part`.
    pub fn render_metadata(&mut self, part: &Part) -> Json {
        let (runtime, mut json) = (self.runtime, self.run_query(|it| it.render_json(part)));
        self.run_query(|it| runtime.refine_metadata(it, &mut json, &part.values, true));
        json
    }
}

/// Renames and moves keys as a library does, such as `meta` to `_meta` and `ui` to `_meta.ui`.
fn normalize_description(json: &mut Json, mut ui_members: Vec<Member>) {
    let JsonValue::Object { members, .. } = &mut json.value else {
        return;
    };
    let mut ui = members
        .extract_if(.., |it| matches!(&*it.key, "ui" | "app"))
        .last();
    ui = ui.filter(|ui| {
        matches!(
            ui.value.value,
            JsonValue::Object { .. } | JsonValue::Unknown
        )
    });
    if let Some(first) = ui_members.first().cloned() {
        ui = Some(Member {
            value: create_json_object(
                std::mem::take(&mut ui_members),
                false,
                first.key_location.clone(),
            ),
            ..first
        });
    }
    for member in members.iter_mut() {
        match &*member.key {
            "meta" => member.key = "_meta".to_owned(),
            "mime_type" => member.key = "mimeType".to_owned(),
            _ => {}
        }
    }
    let Some(ui) = ui.map(|ui| Member {
        key: "ui".to_owned(),
        ..ui
    }) else {
        return;
    };
    let existing_meta = members.extract_if(.., |it| it.key == "_meta").last();
    let mut meta = existing_meta.unwrap_or_else(|| Member {
        key: "_meta".to_owned(),
        key_location: ui.key_location.clone(),
        value: create_json_object(Vec::new(), false, ui.value.location.clone()),
    });
    match &mut meta.value.value {
        JsonValue::Object { members, .. } => members.push(ui),
        _ => meta.value = create_json_object(vec![ui], true, meta.value.location.clone()),
    }
    members.push(meta);
}

fn to_camel_case(member: Member) -> Member {
    // A key without underscores, such as `openai/widgetCSP`, is not a Python field name.
    let key = match member.key.contains('_') {
        true => member.key.to_lower_camel_case(),
        false => member.key,
    };
    Member { key, ..member }
}

pub fn create_json_object(members: Vec<Member>, is_open: bool, location: Location) -> Json {
    Json {
        value: JsonValue::Object { members, is_open },
        location,
    }
}

/// Stores `value` under `keys`, creating the objects on the way. If `keys` is empty, the members of
/// `value` replace those of `json`.
pub fn set_json_path(json: &mut Json, keys: &[&str], value: Json) {
    if json.value == JsonValue::Unknown {
        *json = create_json_object(Vec::new(), true, json.location.clone());
    }
    let location = json.location.clone();
    let JsonValue::Object { members, is_open } = &mut json.value else {
        return *json = value;
    };
    let Some((key, inner_keys)) = keys.split_first() else {
        match value.value {
            _ if members.is_empty() && !*is_open => *json = value,
            JsonValue::Object {
                members: new_members,
                is_open: has_unknown_members,
            } => {
                members.retain(|old| new_members.iter().all(|new| new.key != old.key));
                members.extend(new_members);
                *is_open |= has_unknown_members;
            }
            JsonValue::Unknown => *is_open = true,
            _ => *json = value,
        }
        return;
    };
    let index = members.iter().rposition(|member| member.key == *key);
    let index = index.unwrap_or_else(|| {
        members.push(Member {
            key: (*key).to_owned(),
            key_location: location.clone(),
            value: create_json_object(Vec::new(), false, location),
        });
        members.len() - 1
    });
    set_json_path(&mut members[index].value, inner_keys, value);
}
