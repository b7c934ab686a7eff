//! Converts the values of metadata to the JSON that a production server sends.

use heck::ToLowerCamelCase;

use super::ServerRuntime;
use super::guards::{is_development_only, is_guarded_against_empty};
use crate::dataflow::{Evaluator, Part, Value, Values};
use crate::model::{AddedDomain, Json, JsonValue};
use crate::source::HOLE;

const LOOPBACK_HOSTNAMES: [&str; 4] = ["localhost", "127.0.0.1", "[::1]", "0.0.0.0"];

impl ServerRuntime<'_> {
    /// Corrects `json`, the rendering of `values`: serializes Python data models, and removes the
    /// list items that a condition excludes. `has_aliases` is `false` inside a plain `model_dump()`.
    pub fn refine_metadata(
        &self,
        evaluator: &mut Evaluator,
        json: &mut Json,
        values: &Values,
        has_aliases: bool,
    ) {
        let JsonValue::Object { members, .. } = &mut json.value else {
            return;
        };
        let is_unaliased = |value| self.log.borrow().unaliased_dumps.contains(value);
        let has_aliases = has_aliases && !values.iter().any(is_unaliased);
        let is_in_model = |location: &_| self.log.borrow().model_arguments.contains(location);
        let is_model = is_in_model(&json.location);
        members.retain_mut(|member| {
            let member_values = evaluator.get_named_property(values, &member.key);
            self.refine_metadata(evaluator, &mut member.value, &member_values, has_aliases);
            if let JsonValue::Array(items) = &mut member.value.value {
                self.remove_excluded_items(evaluator, items, &member_values, &member.key);
            }
            let is_model_field = is_model || is_in_model(&member.key_location);
            if is_model_field && has_aliases && member.key.contains('_') {
                member.key = member.key.to_lower_camel_case();
            }
            !is_model_field || member.value.value != JsonValue::Null
        });
    }

    /// Removes the guarded empty strings and the development addresses from `items`, the rendering
    /// of `lists`. The addresses are logged, since the view may load from them during development.
    fn remove_excluded_items(
        &self,
        evaluator: &mut Evaluator,
        items: &mut Vec<Json>,
        lists: &Values,
        key: &str,
    ) {
        let is_conditional = |json: &Json| matches!(&json.value, JsonValue::String(text) if text.is_empty() || is_loopback_origin(text));
        if !items.iter().any(is_conditional) {
            return;
        }
        let mut parts = Vec::new();
        for &list in lists.iter().filter(|it| matches!(it, Value::List(_))) {
            parts.extend(evaluator.collect_items(list).0);
        }
        let (mut excluded_items, mut included_items) = (Vec::new(), Vec::new());
        for Part { node, values } in parts.into_iter().filter(|part| part.node.exists()) {
            for value in values {
                let values = value.into();
                let json = evaluator.render_json(&Part { node, values });
                if !is_conditional(&json) {
                    continue;
                }
                let is_excluded = match json.as_str() {
                    Some("") => is_guarded_against_empty(evaluator, node),
                    _ => is_development_only(evaluator, node, value),
                };
                match is_excluded {
                    true => excluded_items.push(json),
                    false => included_items.push(json),
                }
            }
        }
        let is_excluded =
            |json: &mut Json| excluded_items.contains(json) && !included_items.contains(json);
        for item in items.extract_if(.., is_excluded) {
            if let JsonValue::String(origin) = item.value
                && !origin.is_empty()
            {
                self.log.borrow_mut().development_domains.push(AddedDomain {
                    list: key.to_lower_camel_case(),
                    domain: origin.replace(HOLE, "*"),
                });
            }
        }
    }
}

fn is_loopback_origin(origin: &str) -> bool {
    let authority = origin.split_once("://").map_or(origin, |(_, rest)| rest);
    (LOOPBACK_HOSTNAMES
        .iter()
        .filter_map(|it| authority.strip_prefix(it)))
    .any(|rest| rest.is_empty() || rest.starts_with([':', '/']))
}
