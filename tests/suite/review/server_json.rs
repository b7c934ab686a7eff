use serde_json::{Value, json};

use super::mock_registry::MockRegistry;
use super::pypi::publish_project;
use super::{assert_incomplete, build_npm_package, create_server_code, get_server_values};
use crate::support::{CommandOutput, TestProject};

fn start_registry() -> MockRegistry {
    let (registry, tarball) = (
        MockRegistry::start(),
        build_npm_package("notes", &create_server_code("{}")),
    );
    registry.publish_npm_package("notes", &[("2.0.0", &tarball), ("1.0.0", &tarball)]);
    publish_project(&registry, &["mcp_notes-1.0-py3-none-any.whl"], false);
    registry
}

fn create_listing(packages: Value) -> Value {
    json!({"name": "example.acme/notes", "packages": packages})
}

fn check_listing(registry: &MockRegistry, listing: &Value) -> CommandOutput {
    let project = TestProject::with_files(&[("server.json", &listing.to_string())]);
    registry.run_cli(&project, &["check", "server.json"])
}

#[test]
fn downloads_listed_packages_from_configured_registry() {
    let (registry, listed_registry) = (start_registry(), MockRegistry::start());
    let listing = create_listing(json!([
        {"registryType": "npm", "identifier": "notes", "version": "1.0.0", "registryBaseUrl": listed_registry.url},
        {"registry_type": "pypi", "identifier": "mcp-notes", "version": "1.0"},
        {"registryType": "oci", "identifier": "images.example/notes:1"},
    ]));
    for json in [
        &listing,
        &json!({"server": listing}),
        &json!({"servers": [{"server": listing}]}),
    ] {
        let output = check_listing(&registry, json);
        assert_eq!(
            get_server_values(&output, "name"),
            json!(["npm:notes@1.0.0", "pypi:mcp-notes==1.0"])
        );
        let remarks = get_server_values(&output, "remarks")[0].to_string();
        assert!(
            output.exit_code == 0
                && remarks.contains("the oci package")
                && remarks.contains("registryBaseUrl"),
            "{remarks}"
        );
    }
    assert!(listed_registry.take_authorizations().is_empty());
}

#[test]
fn reports_listing_that_cannot_be_checked() {
    let registry = start_registry();
    let remote = json!({"name": "example.acme/notes", "remotes": [{"type": "streamable-http", "url": registry.url}]});
    assert_incomplete(&check_listing(&registry, &remote), "only the remote server");
    assert!(registry.take_authorizations().is_empty());

    let listing = create_listing(
        json!([{"registryType": "npm", "identifier": "notes", "fileSha256": "00".repeat(32)}]),
    );
    assert_incomplete(
        &check_listing(&registry, &listing),
        "differs from the one in `fileSha256`",
    );
}

#[test]
fn npmrc_beside_listing_cannot_read_environment() {
    let registry = start_registry();
    let listing = create_listing(json!([{"registryType": "npm", "identifier": "notes"}]));
    let npmrc = format!(
        "{}/:_authToken=${{SECRET?}}",
        registry.url.trim_start_matches("http:")
    );
    let project = TestProject::with_files(&[
        ("server.json", &listing.to_string()),
        (".npmrc", &npmrc),
        ("package.json", "{}"),
    ]);
    for (args, request_count) in [
        (&["check", "server.json"][..], 2),
        (&["diff", "npm:notes", "server.json"], 4),
        (&["diff", "server.json", "npm:notes"], 4),
    ] {
        let mut command = registry.create_command(&project, args);
        let output = CommandOutput::from_command(command.env("SECRET", "value"));
        assert_eq!(output.exit_code, 0, "{output:?}");
        assert_eq!(
            registry.take_authorizations(),
            vec![None; request_count],
            "{args:?}"
        );
    }
}

#[test]
fn directory_with_listing_opens_no_connection() {
    let registry = start_registry();
    let listing = create_listing(json!([{"registryType": "npm", "identifier": "notes"}]));
    let project = TestProject::with_files(&[
        ("app/server.json", &listing.to_string()),
        ("app/server.js", &create_server_code("{}")),
    ]);
    assert_eq!(registry.run_cli(&project, &["check", "app"]).exit_code, 0);
    assert!(registry.take_authorizations().is_empty());
}

#[test]
fn npmrc_beside_listing_cannot_select_recipient_of_user_token() {
    let (user_registry, other_registry) = (start_registry(), start_registry());
    let listing = create_listing(json!([{"registryType": "npm", "identifier": "notes"}]));
    let project = TestProject::with_files(&[
        ("server.json", &listing.to_string()),
        ("package.json", "{}"),
    ]);
    let [user_key, other_key] =
        [&user_registry, &other_registry].map(|registry| registry.url.trim_start_matches("http:"));
    project.write_file(
        "home/.npmrc",
        format!(
            "registry=http:{user_key}\n{user_key}/:_authToken=user\n{other_key}/:_authToken=other"
        ),
    );
    for (npmrc, registry, expected_authorization) in [
        (format!("registry=http:{other_key}"), &other_registry, None),
        (
            format!("registry=http:{user_key}/tenant"),
            &user_registry,
            None,
        ),
        (
            format!("registry=http:{other_key}\n{other_key}/:_authToken=project"),
            &other_registry,
            Some("Bearer project"),
        ),
        (
            format!("registry=http:{user_key}/\ncafile=project.pem"),
            &user_registry,
            Some("Bearer user"),
        ),
    ] {
        project.write_file(".npmrc", &npmrc);
        user_registry.run_cli(&project, &["check", "server.json"]);
        let mut authorizations = registry.take_authorizations();
        authorizations.dedup();
        assert_eq!(
            authorizations,
            [expected_authorization.map(str::to_owned)],
            "{npmrc}"
        );
    }
}
