//! Generates sample values from JSON schemas and field names.

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

/// The host of generated URLs. A load from it says nothing about the view's policy.
pub const SAMPLE_HOSTNAME: &str = "sample.invalid";
const MAX_DEPTH: usize = 12;
/// Bounds the expansion of a schema whose references branch.
const MAX_VALUE_COUNT: usize = 2000;
const URL_WORDS: [&str; 7] = ["url", "uri", "href", "src", "link", "website", "homepage"];
const DATE_WORDS: [&str; 4] = ["date", "time", "timestamp", "at"];
const NUMBER_WORDS: [&str; 12] = [
    "count",
    "total",
    "amount",
    "price",
    "value",
    "width",
    "height",
    "lat",
    "lng",
    "lon",
    "latitude",
    "longitude",
];

/// Returns a string that a view is likely to accept in the field `name`.
pub fn generate_string(name: &str) -> String {
    let words = name.to_snake_case();
    match words.rsplit('_').next().unwrap_or_default() {
        word if URL_WORDS.contains(&word) => format!("https://{SAMPLE_HOSTNAME}/{words}"),
        word if DATE_WORDS.contains(&word) => "2026-01-26T12:00:00Z".to_owned(),
        word if NUMBER_WORDS.contains(&word) => "1".to_owned(),
        _ => format!("Sample {}", words.replace('_', " ")),
    }
}

/// Returns an object with every property of `schema`, and one item in each array.
pub fn generate_object(schema: &Value) -> Value {
    let mut generator = ValueGenerator {
        root_schema: schema,
        value_count: 0,
    };
    match generator.generate_value(schema, "", 0) {
        object @ Value::Object(_) => object,
        _ => json!({}),
    }
}

struct ValueGenerator<'a> {
    root_schema: &'a Value,
    value_count: usize,
}

impl ValueGenerator<'_> {
    fn generate_value(&mut self, schema: &Value, name: &str, depth: usize) -> Value {
        self.value_count += 1;
        if depth > MAX_DEPTH || self.value_count > MAX_VALUE_COUNT {
            return Value::Null;
        }
        let given_values = [
            &schema["const"],
            &schema["default"],
            &schema["examples"][0],
            &schema["enum"][0],
        ];
        let is_informative =
            |value: &&Value| !value.is_null() && *value != "" && **value != json!([]);
        if let Some(value) = given_values.into_iter().find(is_informative) {
            return value.clone();
        }
        if let Some(subschema) = find_subschema(schema, self.root_schema) {
            return self.generate_value(subschema, name, depth + 1);
        }
        let mut type_names = iter_items(&schema["type"])
            .chain([&schema["type"]])
            .filter_map(Value::as_str);
        match type_names.find(|name| *name != "null") {
            Some("number" | "integer") => {
                let (minimum, maximum) = (schema["minimum"].as_f64(), schema["maximum"].as_f64());
                json!(
                    1f64.max(minimum.unwrap_or(0.0))
                        .min(maximum.unwrap_or(f64::MAX))
                        .ceil() as i64
                )
            }
            Some("boolean") => (!name.to_lowercase().contains("error")).into(),
            Some("array") => match iter_items(&schema["prefixItems"])
                .chain(iter_items(&schema["items"]))
                .collect::<Vec<_>>()
            {
                tuple if tuple.is_empty() => vec![&schema["items"]],
                tuple => tuple,
            }
            .into_iter()
            .map(|item| self.generate_value(item, name, depth + 1))
            .filter(|item| !item.is_null())
            .collect(),
            Some("object") => self.generate_members(schema, depth).into(),
            None if !schema["properties"].is_null() || !schema["allOf"].is_null() => {
                self.generate_members(schema, depth).into()
            }
            _ => generate_string(schema["format"].as_str().unwrap_or(name)).into(),
        }
    }

    fn generate_members(&mut self, schema: &Value, depth: usize) -> Map<String, Value> {
        let mut members = Map::new();
        for part in iter_items(&schema["allOf"]) {
            if let Value::Object(part_members) = self.generate_value(part, "", depth + 1) {
                members.extend(part_members);
            }
        }
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            // A view that finds an optional `error` renders nothing else.
            if key != "error" || iter_items(&schema["required"]).any(|it| it == key) {
                members.insert(key.clone(), self.generate_value(property, key, depth + 1));
            }
        }
        if members.is_empty() && schema["additionalProperties"]["type"].is_string() {
            let value = self.generate_value(&schema["additionalProperties"], "entry", depth + 1);
            members.insert("entry".to_owned(), value);
        }
        members
    }
}

/// Returns the target of a local `$ref`, or the first alternative that is not `null`.
fn find_subschema<'a>(schema: &'a Value, root_schema: &'a Value) -> Option<&'a Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        return root_schema.pointer(reference.strip_prefix('#')?);
    }
    let mut alternatives = iter_items(&schema["anyOf"]).chain(iter_items(&schema["oneOf"]));
    alternatives.find(|it| it["type"] != "null" && schema["properties"].is_null())
}

fn iter_items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
