//! Expands `${…}` in a config entry as its client does.

use std::collections::BTreeSet;
use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, bail};
use serde_json::Value;

use super::{ConfigDialect, ConfigScope};
use crate::protocol::snapshot::get_array_items;

/// VS Code's variables that depend on the state of the editor.
const EDITOR_VARIABLES: &str = "columnNumber defaultBuildTask execPath file fileBasename \
    fileBasenameNoExtension fileDirname fileDirnameBasename fileExtname fileWorkspaceFolder \
    lineNumber relativeFile relativeFileDirname selectedText";

pub struct VariableExpander<'a> {
    pub(super) scope: &'a ConfigScope<'a>,
    /// The names of the environment variables that were read.
    pub used_variables: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
}

impl<'a> VariableExpander<'a> {
    pub(super) fn new(scope: &'a ConfigScope<'a>) -> Self {
        Self {
            scope,
            used_variables: BTreeSet::new(),
            warnings: BTreeSet::new(),
        }
    }

    /// Expands the first of `values` that is a string.
    pub fn expand_first(&mut self, values: &[&Value]) -> anyhow::Result<Option<String>> {
        let text = values.iter().find_map(|value| value.as_str());
        text.map(|text| self.expand_variables(text)).transpose()
    }

    pub fn expand_variables(&mut self, mut text: &str) -> anyhow::Result<String> {
        let mut expanded = String::new();
        while self.scope.dialect != ConfigDialect::Codex
            && let Some((before, rest)) = text.split_once("${")
            && let Some((variable, after)) = rest.split_once('}')
        {
            expanded += before;
            expanded += &self.resolve_variable(variable)?;
            text = after;
        }
        Ok(expanded + text)
    }

    pub fn read_variable(&mut self, name: &str) -> Option<String> {
        let value = env::var(name).ok()?;
        self.used_variables.insert(name.to_owned());
        Some(value)
    }

    /// Like `read_variable`, but records a warning if it is unset.
    pub fn read_optional_variable(&mut self, name: &str) -> Option<String> {
        let value = self.read_variable(name);
        if value.is_none() {
            self.warnings
                .insert(format!("The environment variable `{name}` is not set."));
        }
        value
    }

    fn resolve_variable(&mut self, variable: &str) -> anyhow::Result<String> {
        let (name, default) = variable
            .split_once(":-")
            .map_or((variable, None), |(name, default)| (name, Some(default)));
        if let Some(path) = self.resolve_path_variable(name) {
            return Ok(path.display().to_string());
        }
        // VS Code and Cursor give an empty string for an unset variable. Claude Code keeps the text.
        let (name, unset_value) = match name.split_once(':') {
            Some(("env", name)) => (name, String::new()),
            Some(("input", id)) => return self.resolve_input(id, default),
            Some((prefix, _)) if !prefix.starts_with(char::is_lowercase) => {
                return Ok(format!("${{{variable}}}"));
            }
            None if !EDITOR_VARIABLES
                .split(' ')
                .any(|editor_variable| editor_variable == name) =>
            {
                (name, format!("${{{variable}}}"))
            }
            _ => bail!(
                "the variable `${{{name}}}` is not supported, since only the client can resolve it"
            ),
        };
        Ok(match default {
            Some(default) => self
                .read_variable(name)
                .unwrap_or_else(|| default.to_owned()),
            None => self.read_optional_variable(name).unwrap_or(unset_value),
        })
    }

    fn resolve_path_variable(&self, name: &str) -> Option<PathBuf> {
        let workspace = self.scope.workspace;
        // `${workspaceFolder:NAME}` selects one root of a multi-root workspace.
        let name = match name.split_once(':') {
            Some((name, root_name))
                if name.starts_with("workspace") && workspace.ends_with(root_name) =>
            {
                name
            }
            _ => name,
        };
        match name {
            "workspaceFolder" | "workspaceRoot" | "cwd" | "CLAUDE_PROJECT_DIR"
            | "CLAUDE_PLUGIN_ROOT" => Some(workspace.to_owned()),
            "workspaceFolderBasename" => workspace.file_name().map(PathBuf::from),
            "userHome" => env::home_dir(),
            "pathSeparator" | "/" => Some(path::MAIN_SEPARATOR_STR.into()),
            _ => None,
        }
    }

    fn resolve_input(&mut self, id: &str, default: Option<&str>) -> anyhow::Result<String> {
        let json = self.scope.json;
        let mut inputs = [&json["inputs"], &json["mcp"]["inputs"]]
            .into_iter()
            .flat_map(get_array_items);
        let default =
            default.or_else(|| inputs.find(|input| input["id"] == id)?["default"].as_str());
        let name = format!("MCP_INPUT_{}", id.to_uppercase().replace(['-', '.'], "_"));
        (self.read_variable(&name).or(default.map(str::to_owned))).with_context(|| {
            format!("the environment variable {name} is not set, but `${{input:{id}}}` requires it")
        })
    }
}
