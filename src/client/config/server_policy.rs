//! Claude Code's `allowedMcpServers` and `deniedMcpServers`.

use regex::Regex;
use serde_json::Value;
use url::{Position, Url};

use crate::client::target::Target;
use crate::protocol::snapshot::{get_array_items, iter_strings};

const ALLOWED_KEY: &str = "allowedMcpServers";
const DENIED_KEY: &str = "deniedMcpServers";

/// The merged lists of several settings files.
#[derive(Default)]
pub struct ServerPolicy {
    /// `None` if no file sets the key. An empty list allows no server.
    allowed_entries: Option<Vec<Value>>,
    /// Each entry with the name of its file.
    denied_entries: Vec<(Value, String)>,
}

impl ServerPolicy {
    pub fn add_allowed_entries(&mut self, settings: &Value) {
        if let Some(entries) = settings[ALLOWED_KEY].as_array() {
            self.allowed_entries
                .get_or_insert_default()
                .extend_from_slice(entries);
        }
    }

    pub fn add_denied_entries(&mut self, settings: &Value, file_name: &str) {
        let entries = get_array_items(&settings[DENIED_KEY]).iter();
        self.denied_entries
            .extend(entries.map(|entry| (entry.clone(), file_name.to_owned())));
    }

    /// Returns the setting that blocks the server. `expand_variables` is applied to list entries.
    pub fn find_blocking_setting(
        &self,
        name: &str,
        target: &Target,
        mut expand_variables: impl FnMut(&str) -> String,
    ) -> Option<String> {
        let mut matches_target = |entry: &Value| match target {
            Target::Http(endpoint) => (entry["serverUrl"].as_str()).is_some_and(|pattern| {
                matches_url_pattern(&expand_variables(pattern), &endpoint.url)
            }),
            Target::Stdio(command) => iter_strings(&entry["serverCommand"])
                .map(&mut expand_variables)
                .eq([&command.program]
                    .into_iter()
                    .chain(&command.arguments)
                    .cloned()),
        };
        let mut denied_entries = self.denied_entries.iter();
        if let Some((_, file_name)) =
            denied_entries.find(|(entry, _)| entry["serverName"] == name || matches_target(entry))
        {
            return Some(format!("`{DENIED_KEY}` in {file_name}"));
        }
        let allowed_entries = self.allowed_entries.as_ref()?;
        let target_key = match target {
            Target::Http(_) => "serverUrl",
            Target::Stdio(_) => "serverCommand",
        };
        // A name counts only if no entry identifies a server of this transport by its target.
        let is_allowed = match allowed_entries
            .iter()
            .any(|entry| entry.get(target_key).is_some())
        {
            true => allowed_entries.iter().any(matches_target),
            false => allowed_entries
                .iter()
                .any(|entry| entry["serverName"] == name),
        };
        (!is_allowed).then(|| format!("`{ALLOWED_KEY}`"))
    }
}

/// Without a port, a hostname with a wildcard matches any port, and any other the default port.
fn matches_url_pattern(pattern: &str, url: &Url) -> bool {
    let (scheme, rest) = pattern.split_once("://").unwrap_or(("*", pattern));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (hostname, port) = match authority.rsplit_once(':') {
        Some((hostname, port)) if !port.ends_with(']') => (hostname, Some(port)),
        _ => (authority, None),
    };
    let matches_port = match port {
        Some(port) => matches_wildcard(
            port,
            &url.port_or_known_default().unwrap_or_default().to_string(),
        ),
        None => hostname.contains('*') || url.port().is_none(),
    };
    let actual_hostname = url.host_str().unwrap_or_default().trim_end_matches('.');
    matches_port
        && matches_wildcard(&scheme.to_lowercase(), url.scheme())
        && matches_wildcard(
            hostname.to_lowercase().trim_end_matches('.'),
            actual_hostname,
        )
        && (path.is_empty()
            || matches_wildcard(path, &url[Position::BeforePath..Position::AfterQuery]))
}

fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let parts: Vec<_> = pattern.split('*').map(regex::escape).collect();
    Regex::new(&format!("^{}$", parts.join(".*"))).is_ok_and(|regex| regex.is_match(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_url_patterns() {
        for (pattern, url, expected) in [
            (
                "https://MCP.example.com./*",
                "https://mcp.example.com/api",
                true,
            ),
            (
                "https://mcp.example.com",
                "https://mcp.example.com/api",
                true,
            ),
            (
                "https://mcp.example.com/*",
                "https://mcp.example.com:8443/api",
                false,
            ),
            (
                "https://mcp.example.com:*/*",
                "https://mcp.example.com/api",
                true,
            ),
            (
                "https://*.example.com/*",
                "https://a.example.com:8443/api",
                true,
            ),
            (
                "https://*.example.com/*",
                "https://other.example/.example.com/",
                false,
            ),
            (
                "*://mcp.example.com/api",
                "http://mcp.example.com/api",
                true,
            ),
            (
                "https://mcp.example.com/API",
                "https://mcp.example.com/api",
                false,
            ),
        ] {
            assert_eq!(
                matches_url_pattern(pattern, &Url::parse(url).unwrap()),
                expected,
                "{pattern} {url}"
            );
        }
    }
}
