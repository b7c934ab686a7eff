//! Reads server entries from the config file of Claude Desktop, Claude Code, VS Code, Cursor or Codex.

mod claude_code;
mod consent;
mod entry;
mod env_file;
mod server_policy;
mod variables;

use std::env;
use std::path::{self, Path};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use claude_code::{DisabledServers, ServerSource};
use jsonc_parser::ParseOptions;
use serde_json::Value;
use variables::VariableExpander;

use super::target::Target;
use crate::source::SourceFile;
use crate::source::limits::MIB;

/// Directories that hold a config for their parent directory.
const SETTINGS_DIRECTORIES: [&str; 4] = [".vscode", ".cursor", ".codex", ".claude-plugin"];

pub struct ServerEntry {
    pub name: String,
    /// An invalid entry does not prevent the others from being audited.
    pub target: anyhow::Result<Target>,
    /// What the audit will do, shown in the confirmation prompt.
    pub action: String,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct ServerList {
    /// The enabled servers, sorted by name within each section.
    pub entries: Vec<ServerEntry>,
    /// The name of each disabled server, and the setting that disables it.
    pub disabled_servers: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum ConfigDialect {
    ClaudeCode,
    /// TOML, which names variables with keys and does not expand `${…}`.
    Codex,
    Other,
}

/// The settings that the servers of one project, or of one user, share.
struct ConfigScope<'a> {
    json: &'a Value,
    dialect: ConfigDialect,
    workspace: &'a Path,
    name_prefix: String,
    disabled_servers: DisabledServers,
}

pub fn read_server_list(config_path: &Path) -> anyhow::Result<ServerList> {
    let root = read_config_file(config_path)?;
    let path = path::absolute(config_path)?;
    let is_settings_directory = |directory: &&Path| {
        SETTINGS_DIRECTORIES
            .iter()
            .any(|name| directory.ends_with(name))
    };
    let workspace = (path
        .ancestors()
        .skip(1)
        .find(|directory| !is_settings_directory(directory)))
    .unwrap_or(&path);
    let is_user_state =
        path.ends_with(claude_code::STATE_FILE_NAME) || root["projects"].is_object();
    let is_managed = path.ends_with(claude_code::MANAGED_SERVERS_FILE_NAME);
    let dialect = match () {
        () if root["mcp_servers"].is_object() => ConfigDialect::Codex,
        () if is_user_state || is_managed || path.ends_with(".mcp.json") => {
            ConfigDialect::ClaudeCode
        }
        () => ConfigDialect::Other,
    };
    let current_directory = env::current_dir()?;
    // User-level servers belong to the project in which the client starts.
    let (workspace, disabled_servers) = match dialect {
        ConfigDialect::ClaudeCode => {
            let (source, workspace) = match (is_user_state, is_managed) {
                (true, _) => (ServerSource::State(&root), &*current_directory),
                (_, true) => (ServerSource::Managed, &*current_directory),
                _ => (ServerSource::Project, workspace),
            };
            (workspace, DisabledServers::read(source, workspace)?)
        }
        _ => (workspace, DisabledServers::default()),
    };
    let mut list = ServerList::default();
    list.add_scope(&ConfigScope {
        json: &root,
        dialect,
        workspace,
        name_prefix: String::new(),
        disabled_servers,
    });
    let projects = get_sorted_members(&root["projects"]).into_iter();
    for (directory, json) in
        projects.filter(|(_, json)| !get_sorted_members(&json["mcpServers"]).is_empty())
    {
        let workspace = Path::new(directory);
        list.add_scope(&ConfigScope {
            json,
            dialect,
            workspace,
            name_prefix: format!("{directory}: "),
            disabled_servers: DisabledServers::read(ServerSource::State(&root), workspace)?,
        });
    }
    ensure!(
        !list.entries.is_empty(),
        "{} lists no enabled server under `mcpServers`, `servers` or `mcp_servers`{}",
        config_path.display(),
        match list.disabled_servers.len() {
            0 => String::new(),
            count => format!(" ({count} disabled)"),
        }
    );
    Ok(list)
}

impl ServerList {
    fn add_scope(&mut self, scope: &ConfigScope) {
        let json = scope.json;
        let sections = [
            &json["mcpServers"],
            &json["servers"],
            &json["mcp"]["servers"],
            &json["mcp_servers"],
        ];
        for (name, server) in sections.into_iter().flat_map(get_sorted_members) {
            let is_disabled = server["disabled"] == true || server["enabled"] == false;
            let setting = is_disabled
                .then_some("its entry")
                .or(scope.disabled_servers.find_setting(name));
            let display_name = format!("{}{name}", scope.name_prefix);
            if let Some(setting) = setting {
                self.disabled_servers
                    .push((display_name, setting.to_owned()));
                continue;
            }
            let entry = create_entry(display_name, server, scope);
            match scope.find_blocking_policy(name, &entry) {
                Some(setting) => self.disabled_servers.push((entry.name, setting)),
                None => self.entries.push(entry),
            }
        }
    }
}

impl ConfigScope<'_> {
    fn find_blocking_policy(&self, name: &str, entry: &ServerEntry) -> Option<String> {
        let mut expander = VariableExpander::new(self);
        let expand_variables = |text: &str| {
            expander
                .expand_variables(text)
                .unwrap_or_else(|_| text.to_owned())
        };
        (self.disabled_servers.policy).find_blocking_setting(
            name,
            entry.target.as_ref().ok()?,
            expand_variables,
        )
    }
}

fn create_entry(name: String, server: &Value, scope: &ConfigScope) -> ServerEntry {
    let mut expander = VariableExpander::new(scope);
    let mut target = entry::parse_target(server, &mut expander);
    let action = match &target {
        Ok(target) => consent::describe_action(server, target, &expander.used_variables),
        Err(error) => format!("skip it: {error:#}"),
    };
    if let (Ok(Target::Stdio(command)), ConfigDialect::ClaudeCode) = (&mut target, scope.dialect) {
        let directory = scope.workspace.display().to_string();
        command
            .environment
            .insert(0, ("CLAUDE_PROJECT_DIR".to_owned(), directory));
    }
    ServerEntry {
        name,
        target,
        action,
        warnings: expander.warnings.into_iter().collect(),
    }
}

/// Parses JSON with comments, or TOML. Errors quote no line, since it may hold a credential.
fn read_config_file(path: &Path) -> anyhow::Result<Value> {
    let source = read_source_file(path)?;
    let name = &source.path;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let root: Value = match extension.to_str() {
        Some("toml") => toml::from_str(&source.text).map_err(|error| {
            let line = source.locate(error.span().unwrap_or_default()).line;
            anyhow!(
                "{name} is not valid TOML: {} on line {line}",
                error.message()
            )
        })?,
        Some("yaml" | "yml") => bail!("{name} is YAML; only JSON and TOML configs are supported"),
        _ => jsonc_parser::parse_to_serde_value(&source.text, &ParseOptions::default())
            .map_err(|error| anyhow!("{name} is not valid JSON: {error}"))?,
    };
    ensure!(
        root.is_object() || root.is_null(),
        "{name} does not contain a JSON object"
    );
    Ok(root)
}

fn read_source_file(path: &Path) -> anyhow::Result<Arc<SourceFile>> {
    let name = path.display().to_string();
    let file = std::fs::File::open(path).with_context(|| format!("cannot read {name}"))?;
    Ok(SourceFile::read(&name, file, 64 * MIB)?)
}

fn get_sorted_members(object: &Value) -> Vec<(&String, &Value)> {
    let mut members: Vec<_> = object.as_object().into_iter().flatten().collect();
    members.sort_by_key(|&(name, _)| name);
    members
}
