//! Facts about a server that belong to no single view or tool definition.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::secrets::Secret;
use crate::source::Location;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ServerFacts {
    pub hidden_texts: Vec<HiddenText>,
    /// The credentials in recorded tool results.
    pub result_secrets: Vec<Secret>,
    pub exposed_variables: Vec<ExposedVariable>,
    /// The `resource_link` blocks in the recorded results of tools that have a view.
    pub resource_links: Vec<Location>,
    /// The tool names that the source code registers.
    pub registered_tool_names: BTreeSet<String>,
    /// The source code may register tools that are not in `registered_tool_names`.
    pub has_computed_tools: bool,
}

/// Text for the model that has invisible characters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HiddenText {
    pub location: Location,
    /// The key that holds the text, such as `description` or `instructions`.
    pub field: String,
    pub hidden_characters: Vec<char>,
}

/// An environment variable that is named like a credential, and whose value is sent to clients.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExposedVariable {
    /// Where the variable is read.
    pub location: Location,
    pub name: String,
    /// The key of the result or resource that receives the value.
    pub field: String,
    pub field_location: Location,
}

impl ServerFacts {
    pub fn append(&mut self, other: Self) {
        self.hidden_texts.extend(other.hidden_texts);
        self.result_secrets.extend(other.result_secrets);
        self.exposed_variables.extend(other.exposed_variables);
        self.resource_links.extend(other.resource_links);
        (self.registered_tool_names).extend(other.registered_tool_names);
        self.has_computed_tools |= other.has_computed_tools;
    }
}
