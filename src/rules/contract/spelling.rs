//! Finds the schema property that an unknown key was intended to be.

use super::schema::{Property, Schema};
use crate::model::spelling::{Tolerance, find_closest, normalize_name};
use crate::model::{Json, Member};

/// Returns the property of which `actual` is a misspelling or an alias.
pub fn find_intended_property(
    actual: &str,
    properties: &'static [Property],
) -> Option<&'static Property> {
    let normalized = normalize_name(actual);
    let aliased = properties
        .iter()
        .find(|property| property.aliases.contains(&normalized.as_str()));
    let candidates = properties.iter().map(|property| (property.name, property));
    aliased.or_else(|| find_closest(actual, candidates, Tolerance::Typo))
}

/// Returns the nested path in `schema` at which `member` belongs.
pub fn find_nested_path(member: &Member, schema: Schema) -> Option<Vec<&'static str>> {
    schema.properties().iter().find_map(|parent| {
        let prefix = member.key.strip_prefix(parent.name);
        let flattened = prefix.and_then(|rest| rest.strip_prefix(['/', '.']));
        let name = normalize_name(flattened.unwrap_or(&member.key));
        let child = parent
            .schema
            .properties()
            .iter()
            .find(|property| normalize_name(property.name) == name);
        let path = match child {
            Some(property) if flattened.is_some() || is_unambiguous(property, &member.value) => {
                vec![property.name]
            }
            _ => find_nested_path(member, parent.schema)?,
        };
        Some([&[parent.name], &path[..]].concat())
    })
}

/// `_meta` allows arbitrary keys, so a generic key such as `domain` or `permissions` may be the author's own.
fn is_unambiguous(property: &Property, value: &Json) -> bool {
    let contains_item = |name: &str| value.items().iter().any(|item| item.as_str() == Some(name));
    match (property.name, property.schema) {
        (_, Schema::FlagSet(properties)) => properties
            .iter()
            .any(|property| value.get(property.name).is_some() || contains_item(property.name)),
        (_, Schema::EmptyObject) | ("domain" | "entrypoints", _) => false,
        ("visibility", _) => contains_item("app") || contains_item("model"),
        _ => true,
    }
}
