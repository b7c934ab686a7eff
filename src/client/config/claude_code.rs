//! Finds the servers that the user or an administrator disabled in Claude Code.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::server_policy::ServerPolicy;
use super::{get_sorted_members, read_config_file};
use crate::protocol::snapshot::iter_strings;

pub const STATE_FILE_NAME: &str = ".claude.json";
/// Applies to the servers of every scope.
const DISABLED_KEY: &str = "disabledMcpServers";
/// Applies to the servers of `.mcp.json`.
const REJECTED_KEY: &str = "disabledMcpjsonServers";

/// Replaces the servers of every other scope.
pub const MANAGED_SERVERS_FILE_NAME: &str = "managed-mcp.json";
const MANAGED_DIRECTORY: &str = cfg_select! {
    target_os = "macos" => "/Library/Application Support/ClaudeCode",
    windows => r"C:\Program Files\ClaudeCode",
    _ => "/etc/claude-code",
};

#[derive(Default)]
pub struct DisabledServers {
    /// Maps a server's name to the setting that disables it.
    settings_by_name: HashMap<String, String>,
    /// The path of `MANAGED_SERVERS_FILE_NAME`, if it disables every server.
    exclusive_file_name: Option<String>,
    pub policy: ServerPolicy,
}

/// The file that lists the servers.
#[derive(Clone, Copy)]
pub enum ServerSource<'a> {
    /// `.claude.json`, with its content.
    State(&'a Value),
    /// `.mcp.json`.
    Project,
    /// `MANAGED_SERVERS_FILE_NAME`.
    Managed,
}

impl DisabledServers {
    /// Reads the settings that apply in `workspace`. An unreadable file is an error, because ignoring
    /// it could start a server that it disables.
    pub fn read(source: ServerSource, workspace: &Path) -> anyhow::Result<Self> {
        let custom_directory = env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        let state_path = (custom_directory.clone().or_else(env::home_dir))
            .map(|directory| directory.join(STATE_FILE_NAME));
        let user_directory = custom_directory.or_else(|| Some(env::home_dir()?.join(".claude")));
        let mut settings_paths =
            Vec::from_iter(user_directory.map(|directory| directory.join("settings.json")));
        settings_paths.extend(
            [".claude/settings.json", ".claude/settings.local.json"]
                .map(|name| workspace.join(name)),
        );
        let mut servers =
            Self::from_settings(source, Path::new(MANAGED_DIRECTORY), &settings_paths)?;
        match (source, state_path.filter(|path| path.is_file())) {
            (ServerSource::State(state), _) => {
                servers.add_names(
                    find_project(state, workspace),
                    DISABLED_KEY,
                    Path::new(STATE_FILE_NAME),
                );
            }
            (ServerSource::Project, Some(path)) => {
                let state = read_config_file(&path)?;
                for key in [DISABLED_KEY, REJECTED_KEY] {
                    servers.add_names(find_project(&state, workspace), key, &path);
                }
            }
            _ => {}
        }
        Ok(servers)
    }

    fn from_settings(
        source: ServerSource,
        managed_directory: &Path,
        other_paths: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let is_managed_source = matches!(source, ServerSource::Managed);
        let exclusive_path = managed_directory.join(MANAGED_SERVERS_FILE_NAME);
        let mut servers = Self {
            exclusive_file_name: (!is_managed_source && exclusive_path.is_file())
                .then(|| exclusive_path.display().to_string()),
            ..Self::default()
        };
        let managed_paths = list_managed_settings(managed_directory);
        let mut allows_only_managed = false;
        for path in managed_paths
            .iter()
            .chain(other_paths)
            .filter(|path| path.is_file())
        {
            let settings = read_config_file(path)?;
            let is_managed = managed_paths.contains(path);
            if let Some(value) = settings["allowManagedMcpServersOnly"]
                .as_bool()
                .filter(|_| is_managed)
            {
                allows_only_managed = value;
            }
            if !is_managed_source && (is_managed || !allows_only_managed) {
                servers.policy.add_allowed_entries(&settings);
            }
            servers
                .policy
                .add_denied_entries(&settings, &path.display().to_string());
            if matches!(source, ServerSource::Project) {
                servers.add_names(&settings, REJECTED_KEY, path);
            }
        }
        Ok(servers)
    }

    pub fn find_setting(&self, name: &str) -> Option<&str> {
        let setting = self
            .exclusive_file_name
            .as_ref()
            .or(self.settings_by_name.get(name));
        setting.map(String::as_str)
    }

    fn add_names(&mut self, settings: &Value, key: &str, path: &Path) {
        let setting = format!("`{key}` in {}", path.display());
        self.settings_by_name
            .extend(iter_strings(&settings[key]).map(|name| (name.to_owned(), setting.clone())));
    }
}

/// Lists `managed-settings.json` and its drop-in files, in the order in which they are merged.
fn list_managed_settings(directory: &Path) -> Vec<PathBuf> {
    let entries = directory
        .join("managed-settings.d")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| {
            entry
                .file_name()
                .to_str()
                .is_some_and(|name| name.ends_with(".json") && !name.starts_with('.'))
        })
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths.insert(0, directory.join("managed-settings.json"));
    paths
}

/// Returns the innermost project that contains `workspace`, or null.
fn find_project<'a>(state: &'a Value, workspace: &Path) -> &'a Value {
    if let Some(project) = state["projects"].get(&*workspace.to_string_lossy()) {
        return project;
    }
    let resolve_path = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let workspace = resolve_path(workspace);
    let projects = get_sorted_members(&state["projects"]).into_iter();
    let enclosing_projects = projects
        .map(|(directory, project)| (resolve_path(Path::new(directory)), project))
        .filter(|(directory, _)| workspace.starts_with(directory));
    let innermost = enclosing_projects.max_by_key(|(directory, _)| directory.as_os_str().len());
    innermost.map_or(&Value::Null, |(_, project)| project)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;
    use crate::client::{Endpoint, Target};

    #[test]
    fn applies_managed_settings() {
        let directory = tempfile::tempdir().unwrap();
        let write_file = |name: &str, json: Value| {
            fs::write(directory.path().join(name), json.to_string()).unwrap()
        };
        let read_settings = |source| {
            DisabledServers::from_settings(
                source,
                directory.path(),
                &[directory.path().join("user.json")],
            )
            .unwrap()
        };
        let target = Target::Http(Endpoint::new("https://notes.example/mcp", &[]).unwrap());
        let is_blocked = |name| {
            (read_settings(ServerSource::Project).policy)
                .find_blocking_setting(name, &target, str::to_owned)
                .is_some()
        };
        write_file(
            "managed-settings.json",
            json!({"allowedMcpServers": [{"serverName": "a"}], REJECTED_KEY: ["d"]}),
        );
        write_file(
            "user.json",
            json!({"allowedMcpServers": [{"serverName": "b"}]}),
        );
        assert_eq!(["a", "b", "c"].map(is_blocked), [false, false, true]);
        assert!(
            read_settings(ServerSource::Project)
                .find_setting("d")
                .is_some()
        );

        fs::create_dir(directory.path().join("managed-settings.d")).unwrap();
        write_file(
            "managed-settings.d/10.json",
            json!({"allowManagedMcpServersOnly": true}),
        );
        assert_eq!(["a", "b"].map(is_blocked), [false, true]);

        write_file(MANAGED_SERVERS_FILE_NAME, json!({"mcpServers": {}}));
        assert!(
            read_settings(ServerSource::Project)
                .find_setting("a")
                .is_some()
        );
        assert!(
            read_settings(ServerSource::Managed)
                .find_setting("a")
                .is_none()
        );
    }
}
