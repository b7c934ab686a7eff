//! Reads the packages of a `server.json`, the format of the MCP registry.

use serde_json::Value;
use url::Url;

use super::package_spec::{Ecosystem, PackageSpec};
use crate::protocol::snapshot::get_array_items;

pub struct ServerListing {
    pub name: String,
    pub packages: Vec<PackageSpec>,
    /// A description of each package and remote endpoint that cannot be downloaded.
    pub unsupported_variants: Vec<String>,
}

/// Accepts one `server.json`, or a registry API response with one or several. Returns `None` for
/// any other JSON.
pub fn parse_server_json(json: &Value) -> Option<Vec<ServerListing>> {
    let entries = match json["servers"].as_array() {
        Some(entries) => entries.as_slice(),
        None => std::slice::from_ref(json),
    };
    let servers = entries
        .iter()
        .map(|entry| entry.get("server").unwrap_or(entry));
    let has_variants = |server: &Value| {
        server["name"].is_string()
            && (server["packages"].is_array() || server["remotes"].is_array())
    };
    (servers.clone().any(has_variants)).then(|| servers.map(parse_listing).collect())
}

fn parse_listing(server: &Value) -> ServerListing {
    let mut listing = ServerListing {
        name: server["name"].as_str().unwrap_or_default().to_owned(),
        packages: Vec::new(),
        unsupported_variants: Vec::new(),
    };
    for package in get_array_items(&server["packages"]) {
        // Schemas before 2025-09-16 have keys in snake case.
        let get_text = |keys: &[&str]| keys.iter().find_map(|key| package[key].as_str());
        let registry_type = get_text(&["registryType", "registry_type"]).unwrap_or("unknown");
        let identifier = get_text(&["identifier"]).unwrap_or_default();
        let Some(ecosystem) = Ecosystem::from_name(registry_type) else {
            listing
                .unsupported_variants
                .push(format!("the {registry_type} package `{identifier}`"));
            continue;
        };
        let spec = PackageSpec {
            sha256: get_text(&["fileSha256", "file_sha256"]).map(str::to_owned),
            listed_registry: get_text(&["registryBaseUrl", "registry_base_url"])
                .and_then(|url| Url::parse(url).ok()),
            ..PackageSpec::new(
                ecosystem,
                identifier,
                get_text(&["version"]).unwrap_or_default(),
            )
        };
        // A package is listed once for each transport.
        if listing.packages.last() != Some(&spec) {
            listing.packages.push(spec);
        }
    }
    for remote in get_array_items(&server["remotes"]) {
        let url = remote["url"].as_str().unwrap_or_default();
        listing
            .unsupported_variants
            .push(format!("the remote server `{url}`"));
    }
    listing
}
