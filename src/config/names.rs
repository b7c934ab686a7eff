//! Parses user-supplied names, and suggests corrections for unknown ones.

use std::borrow::Cow;

use clap::ValueEnum;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::spelling::{Tolerance, find_closest};
use crate::rules::{self, Rule};

/// Returns `Did you mean …?` with the candidate most similar to `name`, or lists all candidates.
pub fn suggest_name<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<_> = candidates.into_iter().collect();
    suggest_similar_name(name, candidates.iter().copied())
        .unwrap_or_else(|| format!("Use one of: {}.", candidates.join(", ")))
}

fn suggest_similar_name<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let candidates = candidates.map(|candidate| (candidate, candidate));
    find_closest(name, candidates, Tolerance::Suggestion)
        .map(|nearest| format!("Did you mean `{nearest}`?"))
}

impl Rule {
    /// Finds a rule by ID, ignoring case. The error is help text with a suggestion.
    pub fn find_by_name(name: &str) -> Result<&'static Self, String> {
        rules::find_rule(&name.to_lowercase()).ok_or_else(|| {
            suggest_similar_name(name, rules::iter_rules().map(|rule| rule.id))
                .unwrap_or_else(|| "Run `mcp-app-lint rules` to list the rules.".to_owned())
        })
    }
}

/// Serializes an enum with the same value names as the command line.
#[derive(Clone, Copy, Debug)]
pub struct CliValue<T>(pub T);

fn get_value_name(value: &impl ValueEnum) -> String {
    let value = value.to_possible_value().expect("no value is hidden");
    value.get_name().to_owned()
}

fn list_value_names<T: ValueEnum>() -> Vec<String> {
    T::value_variants().iter().map(get_value_name).collect()
}

impl<'de, T: ValueEnum> Deserialize<'de> for CliValue<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        T::from_str(name.trim(), true).map(Self).map_err(|_| {
            let help = suggest_name(&name, list_value_names::<T>().iter().map(String::as_str));
            D::Error::custom(format!("unknown value `{name}`. {help}"))
        })
    }
}

impl<T: ValueEnum> Serialize for CliValue<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&get_value_name(&self.0))
    }
}

impl<T: ValueEnum> JsonSchema for CliValue<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": list_value_names::<T>()})
    }
}
