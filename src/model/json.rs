//! A JSON tree with source locations and support for unknown values.

use std::sync::Arc;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::{Deserialize, Serialize};

use crate::source::{AnalysisError, HOLE, Location, SourceFile};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Json {
    pub value: JsonValue,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JsonValue {
    Null,
    Bool(bool),
    Number(f64),
    /// May contain a [`HOLE`] if it was evaluated from source code.
    String(String),
    /// An unknown item represents any number of items.
    Array(Vec<Json>),
    Object {
        members: Vec<Member>,
        /// The object may have additional, unknown members.
        is_open: bool,
    },
    /// Computed at run time.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub key: String,
    /// The location of the key, including its quotes.
    pub key_location: Location,
    pub value: Json,
}

impl Json {
    pub fn parse(source: &Arc<SourceFile>) -> Result<Self, AnalysisError> {
        let create_syntax_error = |offset: usize, cause: String| {
            AnalysisError::new(
                source.locate(offset..offset + 1),
                format!("not valid JSON: {cause}"),
                "Fix the JSON syntax at this position.",
            )
        };
        // serde_json is strict and limits nesting depth; jsonc_parser, which keeps spans, does neither.
        if let Err(error) = serde_json::from_str::<serde_json::Value>(&source.text) {
            let offset =
                source.get_line_range(error.line() as u32).start + error.column().saturating_sub(1);
            let message = error.to_string();
            return Err(create_syntax_error(
                offset,
                message
                    .split(" at line ")
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            ));
        }
        let parsed = jsonc_parser::parse_to_ast(
            &source.text,
            &CollectOptions::default(),
            &ParseOptions::default(),
        )
        .map_err(|error| create_syntax_error(error.range().start, error.kind().to_string()))?;
        let value = parsed
            .value
            .ok_or_else(|| create_syntax_error(0, "no value".to_owned()))?;
        Ok(Self::from_ast(&value, source))
    }

    fn from_ast(node: &ast::Value, source: &SourceFile) -> Self {
        let value = match node {
            ast::Value::NullKeyword(_) => JsonValue::Null,
            ast::Value::BooleanLit(literal) => JsonValue::Bool(literal.value),
            ast::Value::NumberLit(literal) => literal
                .value
                .parse()
                .map_or(JsonValue::Unknown, JsonValue::Number),
            ast::Value::StringLit(literal) => JsonValue::String(literal.value.to_string()),
            ast::Value::Array(array) => JsonValue::Array(
                array
                    .elements
                    .iter()
                    .map(|item| Self::from_ast(item, source))
                    .collect(),
            ),
            ast::Value::Object(object) => {
                let members = object.properties.iter().map(|property| Member {
                    key: property.name.as_str().to_owned(),
                    key_location: source.locate(property.name.start()..property.name.end()),
                    value: Self::from_ast(&property.value, source),
                });
                JsonValue::Object {
                    members: members.collect(),
                    is_open: false,
                }
            }
        };
        Self {
            value,
            location: source.locate(node.start()..node.end()),
        }
    }

    /// Returns the last member named `key`, since the last duplicate wins in JSON parsers.
    pub fn get_member(&self, key: &str) -> Option<&Member> {
        self.members().iter().rfind(|member| member.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.get_member(key).map(|member| &member.value)
    }

    pub fn get_path(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |json, key| json.get(key))
    }

    /// Whether the path `keys` is known to be absent. Unlike `get_path(..).is_none()`, it returns
    /// `false` if an unknown value or open object could contain it.
    pub fn is_absent_at(&self, keys: &[&str]) -> bool {
        let Some((key, rest)) = keys.split_first() else {
            return false;
        };
        match self.get(key) {
            Some(json) => json.is_absent_at(rest),
            None => !matches!(
                self.value,
                JsonValue::Unknown | JsonValue::Object { is_open: true, .. }
            ),
        }
    }

    pub fn members(&self) -> &[Member] {
        match &self.value {
            JsonValue::Object { members, .. } => members,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Self] {
        match &self.value {
            JsonValue::Array(items) => items,
            _ => &[],
        }
    }

    /// Returns the string if it contains no hole.
    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            JsonValue::String(text) if !text.contains(HOLE) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.value {
            JsonValue::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// Whether the value is fully known, recursively.
    pub fn is_known(&self) -> bool {
        match &self.value {
            JsonValue::Unknown => false,
            JsonValue::String(text) => !text.contains(HOLE),
            JsonValue::Array(items) => items.iter().all(Self::is_known),
            JsonValue::Object { members, is_open } => {
                !is_open && members.iter().all(|member| member.value.is_known())
            }
            _ => true,
        }
    }
}
