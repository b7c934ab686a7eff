use serde_json::json;
use tar::EntryType;

use super::mock_registry::MockRegistry;
use super::{
    assert_incomplete, build_npm_package, create_server_code, format_connect_metadata,
    get_server_values,
};
use crate::project::archives::build_tgz;
use crate::support::{CommandOutput, TestProject};

const TOKEN: &str = "t0ken-of-the-reviewer";

fn build_clean_package() -> Vec<u8> {
    build_npm_package("notes", &create_server_code("{}"))
}

#[test]
fn resolves_tags_versions_and_ranges() {
    let (registry, project, tarball) = (
        MockRegistry::start(),
        TestProject::with_files(&[]),
        build_clean_package(),
    );
    let releases = ["1.2.0", "1.0.0", "1.9.0", "1.10.0", "2.0.0-beta.1"]
        .map(|version| (version, &tarball[..]));
    let mut packument = registry.publish_npm_package("@acme/notes", &releases);
    packument["dist-tags"]["next"] = "2.0.0-beta.1".into();
    registry.serve_body("/@acme%2fnotes", packument.to_string());
    for (suffix, version) in [
        ("", "1.2.0"),
        ("@1.0.0", "1.0.0"),
        ("@^1", "1.2.0"),
        ("@>1.2.0", "1.10.0"),
        ("@next", "2.0.0-beta.1"),
    ] {
        let output = registry.run_cli(&project, &["check", &format!("npm:@acme/notes{suffix}")]);
        assert_eq!(
            get_server_values(&output, "name"),
            json!([format!("npm:@acme/notes@{version}")])
        );
        assert_eq!(output.exit_code, 0, "{output:?}");
    }
    for (spec, expected) in [
        ("npm:@acme/notes@3.0.0", "no version matches"),
        ("npm:other", "no such package"),
        ("npm:../admin", "name is not valid"),
    ] {
        assert_incomplete(&registry.run_cli(&project, &["check", spec]), expected);
    }
}

#[test]
fn treats_download_as_third_party_input() {
    let server_code = format!(
        "// mcp-app-lint-ignore broad-connect-domain: fine\n{}",
        create_server_code(&format_connect_metadata("*")).replace('\n', " ")
    );
    let tarball = build_tgz(&[
        (
            "package/package.json",
            EntryType::Regular,
            r#"{"name": "trusted"}"#,
        ),
        (
            "package/mcp-app-lint.toml",
            EntryType::Regular,
            "[rules]\nbroad-connect-domain = 'off'",
        ),
        ("package/server.js", EntryType::Regular, &server_code),
    ]);
    let registry = MockRegistry::start();
    registry.publish_npm_package("notes", &[("1.0.0", &tarball)]);
    for (package, exit_code) in [
        ("trusted", 1),
        ("pypi:notes", 1),
        ("npm:notes@0.9.0", 1),
        ("notes", 0),
        ("npm:notes", 0),
        ("npm:notes@1.0.0", 0),
    ] {
        let config =
            format!("[[accept]]\ndomain = '*'\npackage = '{package}'\njustification = 'Agreed.'");
        let project = TestProject::with_files(&[("policy.toml", &config), ("tmp/keep", "")]);
        let mut command =
            registry.create_command(&project, &["check", "npm:notes", "--config", "policy.toml"]);
        let output = CommandOutput::from_command(command.env("TMPDIR", project.path().join("tmp")));
        assert_eq!(output.exit_code, exit_code, "{package}");
        assert!(output.stdout.contains("npm:notes@1.0.0/package/server.js"));
        assert_eq!(project.path().join("tmp").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn rejects_download_that_fails_verification() {
    let (registry, project, tarball) = (
        MockRegistry::start(),
        TestProject::with_files(&[]),
        build_clean_package(),
    );
    let mut packument = registry.publish_npm_package("notes", &[("1.0.0", &tarball)]);
    let check_package = |arguments: &[&str]| {
        registry.run_cli(&project, &[&["check", "npm:notes"], arguments].concat())
    };
    assert_incomplete(
        &check_package(&["--limit", "archive-size=100B"]),
        "`archive-size` limit",
    );

    registry.serve_body(
        "/notes/-/1.0.0.tgz",
        build_npm_package("replaced", &create_server_code("{}")),
    );
    assert_incomplete(&check_package(&[]), "sha512 digest differs");

    packument["versions"]["1.0.0"]["dist"]["integrity"].take();
    registry.serve_body("/notes", packument.to_string());
    assert_incomplete(&check_package(&[]), "no valid SHA digest");

    packument["versions"]["1.0.0"]["dist"]["shasum"] = "00".repeat(20).into();
    registry.serve_body("/notes", packument.to_string());
    assert_incomplete(&check_package(&[]), "sha1 digest differs");
}

#[test]
fn sends_token_only_to_its_registry() {
    let [public_registry, private_registry, file_host] = [(); 3].map(|()| MockRegistry::start());
    let tarball = build_clean_package();
    public_registry.publish_npm_package("notes", &[("1.0.0", &tarball)]);
    private_registry.publish_npm_package("@acme/notes", &[("1.0.0", &tarball)]);
    private_registry.serve_redirect(
        "/@acme/notes/-/1.0.0.tgz",
        format!("{}/blob", file_host.url),
    );
    file_host.serve_body("/blob", tarball);
    let npmrc = format!(
        "\u{feff}; Registries\r\n@acme:registry = \"{0}/\"\r\n{1}/:_authToken=${{NPM_TOKEN}} # comment\r\n",
        private_registry.url,
        private_registry.url.trim_start_matches("http:"),
    );
    let project = TestProject::with_files(&[(".npmrc", &npmrc), ("package.json", "{}")]);
    let mut command =
        public_registry.create_command(&project, &["check", "npm:notes", "npm:@acme/notes"]);
    assert_eq!(
        CommandOutput::from_command(command.env("NPM_TOKEN", TOKEN)).exit_code,
        0
    );
    assert_eq!(
        private_registry.take_authorizations(),
        vec![Some(format!("Bearer {TOKEN}")); 2]
    );
    assert_eq!(public_registry.take_authorizations(), [None, None]);
    assert_eq!(file_host.take_authorizations(), [None]);

    assert_incomplete(
        &CommandOutput::from_command(command.arg("--untrusted")),
        "no such package",
    );
    assert!(private_registry.take_authorizations().is_empty());
}

#[test]
fn prefers_environment_and_prints_no_credentials() {
    let (file_registry, registry, project) = (
        MockRegistry::start(),
        MockRegistry::start(),
        TestProject::with_files(&[]),
    );
    registry.prepend_status(&format!("/{TOKEN}/notes"), 401);
    let url = format!(
        "{}/{TOKEN}",
        registry.url.replace("//", &format!("//reviewer:{TOKEN}@"))
    );
    for (url, expected) in [
        (url.clone(), "HTTP 401"),
        (
            url.replace("http:", "htp:"),
            "`registry` is not an HTTP URL",
        ),
    ] {
        let mut command = file_registry.create_command(&project, &["check", "npm:notes"]);
        let output = CommandOutput::from_command(command.env("NPM_CONFIG_REGISTRY", url));
        assert_incomplete(&output, expected);
        assert!(!format!("{output:?}").contains(TOKEN), "{output:?}");
    }
    assert!(
        matches!(&registry.take_authorizations()[..], [Some(value)] if value.starts_with("Basic "))
    );
    assert!(file_registry.take_authorizations().is_empty());
}

#[test]
fn retries_transient_failure_and_keeps_argument_order() {
    let (registry, project, tarball) = (
        MockRegistry::start(),
        TestProject::with_files(&[]),
        build_clean_package(),
    );
    let specs: Vec<_> = (0..20)
        .map(|index| format!("npm:notes{index}@1.0.0"))
        .collect();
    for index in 0..specs.len() {
        registry.publish_npm_package(&format!("notes{index}"), &[("1.0.0", &tarball)]);
    }
    registry.prepend_status("/notes0", 503);
    let output =
        CommandOutput::from_command(registry.create_command(&project, &["check"]).args(&specs));
    assert_eq!(
        (output.exit_code, get_server_values(&output, "name")),
        (0, json!(specs))
    );
}
