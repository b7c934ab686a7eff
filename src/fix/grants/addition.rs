//! The values to add to one container, and their source text.

use heck::ToSnakeCase;
use indexmap::{IndexMap, IndexSet};

use super::python_imports::{self, Import};
use super::target::{Container, Language, Target};

/// A list if it has `entries`, and otherwise an object.
#[derive(Default)]
pub struct Addition {
    pub members: IndexMap<&'static str, Addition>,
    entries: IndexSet<String>,
}

impl Addition {
    /// Creates the value at `keys`: a list with `entry`, or else an empty object.
    pub fn insert(&mut self, keys: &[&'static str], entry: Option<&str>) {
        let value = (keys.iter()).fold(self, |value, key| value.members.entry(key).or_default());
        value.entries.extend(entry.map(str::to_owned));
    }

    /// Renders the items or members to append to `target`, and records the `imports` that they need.
    pub fn render_items(&self, target: &Target, imports: &mut Vec<Import>) -> Vec<String> {
        let members = self.members.iter().map(|(key, value)| {
            let (key_text, value) = (
                render_key(key, target),
                value.render_member_value(key, target, imports),
            );
            match target.container {
                Container::Call { .. } => format!("{key_text}={value}"),
                _ => format!("{key_text}: {value}"),
            }
        });
        members.chain(self.render_entries(target)).collect()
    }

    pub fn render_member_value(
        &self,
        key: &str,
        target: &Target,
        imports: &mut Vec<Import>,
    ) -> String {
        let Some(import) = python_imports::find_model_class(key, target) else {
            return self.render_literal(target);
        };
        let arguments = (self.members.iter()).map(|(key, value)| {
            format!("{}={}", key.to_snake_case(), value.render_literal(target))
        });
        let call = format!("{}({})", import.name, Vec::from_iter(arguments).join(", "));
        imports.push(import);
        call
    }

    fn render_literal(&self, target: &Target) -> String {
        if !self.entries.is_empty() {
            return format!("[{}]", self.render_entries(target).join(", "));
        }
        let members = self.members.iter().map(|(key, value)| {
            let key = render_literal_key(key, target);
            format!("{key}: {}", value.render_literal(target))
        });
        let members = Vec::from_iter(members).join(", ");
        match members.is_empty() || target.language == Language::Python {
            true => format!("{{{members}}}"),
            false => format!("{{ {members} }}"),
        }
    }

    fn render_entries(&self, target: &Target) -> Vec<String> {
        let entries = self.entries.iter();
        entries.map(|entry| render_string(entry, target)).collect()
    }
}

fn render_key(key: &str, target: &Target) -> String {
    let uses_aliases =
        (target.first_key.as_ref()).is_some_and(|it| it.contains(char::is_uppercase));
    match target.get_callee() {
        Some(callee) if callee == "dict" || uses_aliases || key.starts_with('_') => key.to_owned(),
        Some(_) => key.to_snake_case(),
        None => render_literal_key(key, target),
    }
}

fn render_literal_key(key: &str, target: &Target) -> String {
    let has_quoted_keys = matches!(target.container, Container::Object)
        && (target.first_key.as_ref()).is_some_and(|it| it.starts_with(['"', '\'']));
    match target.language {
        Language::JavaScript if !has_quoted_keys && !key.contains('/') => key.to_owned(),
        _ => render_string(key, target),
    }
}

/// Copies the first quote character of the container, or else of the file.
fn render_string(text: &str, target: &Target) -> String {
    let characters = target.get_text().chars().chain(target.source.text.chars());
    let mut quotes = characters.filter(|c| matches!(c, '"' | '\''));
    let quote = quotes.next().unwrap_or('"');
    format!("{quote}{text}{quote}")
}
