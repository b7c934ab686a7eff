//! Extracts hidden text for the model, and credentials for clients, from server source.

use super::extractor::{AppExtractor, MIME_KEYS};
use crate::model::Tool;
use crate::model::hidden_text::find_hidden_characters;
use crate::model::server_facts::{ExposedVariable, HiddenText, ServerFacts};
use crate::syntax::{Kind, NodeId, Tree};

/// Keys that identify the object of a `description` as a tool, a resource or a schema.
const DEFINITION_KEYS: [&str; 7] = [
    "inputSchema",
    "input_schema",
    "type",
    "annotations",
    "_meta",
    "mimeType",
    "parameters",
];
/// Lowercase suffixes of the functions that take a description.
const DEFINITION_FUNCTIONS: [&str; 6] = ["tool", "resource", "prompt", "field", "meta", "widget"];

const CREDENTIAL_SUFFIXES: [&str; 6] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "API_KEY",
    "SECRET_KEY",
    "PRIVATE_KEY",
];
/// Parts of the names of keys that are made for browsers.
const PUBLIC_MARKERS: [&str; 7] = [
    "PUBLIC",
    "PUBLISHABLE",
    "ANON",
    "BROWSER",
    "CLIENT_TOKEN",
    "MAPS_API_KEY",
    "VITE_",
];
/// Keys of a tool result or a view whose values clients always receive.
const RESULT_KEYS: [&str; 4] = [
    "iframeUrl",
    "htmlString",
    "structuredContent",
    "structured_content",
];

impl AppExtractor<'_> {
    pub fn collect_server_facts(&mut self, tools: &[Tool]) -> ServerFacts {
        let mut facts = ServerFacts {
            hidden_texts: self.collect_hidden_texts(),
            exposed_variables: self.collect_exposed_variables(),
            ..ServerFacts::default()
        };
        self.collect_tool_names(tools, &mut facts);
        facts
    }

    fn collect_hidden_texts(&mut self) -> Vec<HiddenText> {
        let tree = self.tree;
        let mut texts = Vec::new();
        for text in tree.strings() {
            let hidden_characters = find_hidden_characters(text);
            // A string without letters is a separator, a color code or an entry of a table.
            if hidden_characters.is_empty()
                || hidden_characters.len() < 4 && !text.contains(char::is_alphabetic)
            {
                continue;
            }
            for literal in tree
                .key_nodes_named(text)
                .filter(|&it| tree.kind(it) == Kind::Text)
            {
                if let Some(field) = self.find_model_field(literal) {
                    texts.push(HiddenText {
                        location: tree.locate(literal),
                        field,
                        hidden_characters: hidden_characters.clone(),
                    });
                }
            }
        }
        texts
    }

    /// Returns the field for the model that contains the string `literal`.
    fn find_model_field(&mut self, literal: NodeId) -> Option<String> {
        let tree = self.tree;
        let function = tree.parent(tree.parent(literal));
        let is_docstring =
            tree.kind(tree.parent(literal)) == Kind::Block && tree.kind(function) == Kind::Function;
        if !is_docstring {
            let mut holders = self.trace_containers(literal, false).into_iter();
            return holders
                .find_map(|holder| get_model_field(tree, holder))
                .map(str::to_owned);
        }
        // A decorator with arguments is a call of a call.
        let mut calls = self
            .trace_containers(function, false)
            .into_iter()
            .map(|it| tree.parent(it));
        calls
            .any(|call| {
                is_definition_call(tree, call) || is_definition_call(tree, tree.first_child(call))
            })
            .then(|| "description".to_owned())
    }

    fn collect_exposed_variables(&mut self) -> Vec<ExposedVariable> {
        let tree = self.tree;
        let mut variables = Vec::new();
        for name in tree.strings().filter(|name| is_credential_name(name)) {
            for read in tree
                .key_nodes_named(name)
                .filter_map(|it| find_environment_read(tree, it))
            {
                let holders = self.trace_containers(read, true);
                if holders
                    .iter()
                    .any(|&holder| is_tested_as_public(tree, holder))
                {
                    continue;
                }
                let mut properties = holders.into_iter().map(|holder| tree.parent(holder));
                if let Some(property) = properties.find(|&it| self.is_sent_to_clients(it)) {
                    variables.push(ExposedVariable {
                        location: tree.locate(read),
                        name: name.to_owned(),
                        field: tree.name(property).to_owned(),
                        field_location: tree.locate(property),
                    });
                }
            }
        }
        variables
    }

    fn is_sent_to_clients(&self, property: NodeId) -> bool {
        let (tree, object) = (self.tree, self.tree.parent(property));
        let block_type = self.find_property_value(object, &["type"]);
        let is_content = self.find_property_value(object, &MIME_KEYS).is_some()
            || block_type.and_then(|it| tree.literal(it)) == Some("text");
        tree.kind(property) == Kind::Property
            && (RESULT_KEYS.contains(&tree.name(property))
                || tree.name(property) == "text" && is_content)
    }
}

/// Returns the field that `value` defines, if the model reads that field.
fn get_model_field(tree: &Tree, value: NodeId) -> Option<&str> {
    let parent = tree.parent(value);
    match (tree.kind(parent), tree.name(parent)) {
        (Kind::Property, key @ ("instructions" | "openai/widgetDescription")) => Some(key),
        (Kind::Property, key @ ("description" | "title" | "name")) => {
            let object = tree.parent(parent);
            (is_definition_call(tree, tree.parent(object))
                || DEFINITION_KEYS
                    .iter()
                    .any(|it| tree.find_property(object, it).is_some()))
            .then_some(key)
        }
        (Kind::Call, _) => (tree.name(tree.first_child(parent)) == "describe"
            || is_definition_call(tree, parent))
        .then_some("description"),
        _ => None,
    }
}

fn is_definition_call(tree: &Tree, call: NodeId) -> bool {
    let callee = tree.name(tree.first_child(call)).to_ascii_lowercase();
    tree.kind(call) == Kind::Call
        && DEFINITION_FUNCTIONS
            .iter()
            .any(|suffix| callee.ends_with(suffix))
}

/// Whether the code checks `value` for the prefix of a publishable key, and so tells them apart.
fn is_tested_as_public(tree: &Tree, value: NodeId) -> bool {
    tree.find_method_call(value).is_some_and(|(method, call)| {
        method.eq_ignore_ascii_case("startsWith")
            && tree
                .literal(tree.child(call, 1))
                .is_some_and(|prefix| prefix.starts_with("pk"))
    })
}

fn is_credential_name(name: &str) -> bool {
    CREDENTIAL_SUFFIXES
        .iter()
        .any(|suffix| name.ends_with(suffix))
        && !PUBLIC_MARKERS.iter().any(|marker| name.contains(marker))
}

/// Returns the expression that reads the environment variable whose name is at `key`.
fn find_environment_read(tree: &Tree, key: NodeId) -> Option<NodeId> {
    let parent = tree.parent(key);
    let is_environment = |node| matches!(tree.name(node), "env" | "environ");
    match (tree.kind(key), tree.kind(parent)) {
        (Kind::Member, _) => is_environment(tree.first_child(key)).then_some(key),
        (Kind::Text, Kind::Index) => is_environment(tree.first_child(parent)).then_some(parent),
        (Kind::Text, Kind::Call) => (tree.name(tree.first_child(parent)) == "getenv"
            || is_environment(tree.receiver(parent)))
        .then_some(parent),
        (Kind::Property, Kind::ObjectPattern) => {
            is_environment(tree.last_child(tree.parent(parent))).then(|| tree.first_child(key))
        }
        _ => None,
    }
}
