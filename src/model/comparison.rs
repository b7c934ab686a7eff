//! The data that only `diff` needs, and the changes that it finds.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Json, JsonValue};
use crate::source::Location;

#[derive(Clone, Debug, Default)]
pub struct ComparisonData {
    /// Each tool's whole definition, parallel to the server's tools. A value that is computed at
    /// run time is represented by its source text.
    pub tool_definitions: Vec<Value>,
    pub instructions: Option<(Value, Location)>,
    /// The SHA-256 of each server source file.
    pub source_digests: BTreeSet<String>,
    /// The differences from the old version.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub location: Location,
    /// An index into the server's apps.
    pub app_index: Option<usize>,
    pub direction: ChangeDirection,
    /// The server, view or tool that changed.
    pub subject: String,
    /// The difference, such as "may now connect to `https://example.com`".
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeDirection {
    /// The server has more access than before.
    Wider,
    /// The behavior changed within the same access, or could not be compared.
    Other,
    Narrower,
}

impl Json {
    /// Represents an unknown value by its source text, as far as its location's excerpt has it.
    pub fn to_comparable_value(&self) -> Value {
        match &self.value {
            JsonValue::Null => Value::Null,
            JsonValue::Unknown => {
                let excerpt = &self.location.excerpt;
                excerpt.text.get(excerpt.highlight.clone()).into()
            }
            JsonValue::Bool(value) => Value::from(*value),
            JsonValue::Number(value) if *value as i64 as f64 == *value => {
                Value::from(*value as i64)
            }
            JsonValue::Number(value) => Value::from(*value),
            JsonValue::String(text) => Value::from(text.as_str()),
            JsonValue::Array(items) => items.iter().map(Self::to_comparable_value).collect(),
            JsonValue::Object { members, .. } => (members
                .iter()
                .map(|member| (&member.key, member.value.to_comparable_value())))
            .collect(),
        }
    }
}
