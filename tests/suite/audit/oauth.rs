//! OAuth login. Linux only: systems with their own default-browser setting ignore `BROWSER`.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use super::harness::{
    HttpServer, MockServer, assert_clean, assert_incomplete, build_audit_command, get_server_path,
    run_audit,
};
use crate::support::{CommandOutput, TestProject};

pub fn audit_with_login(project: &TestProject, args: &[&str]) -> CommandOutput {
    let mut command = build_audit_command(project, &[&["--login"], args].concat());
    command.env(
        "BROWSER",
        format!("node {}", get_server_path("browser.mjs")),
    );
    CommandOutput::from_command(command.env("CLIENT_SECRET", "client-sesame"))
}

#[test]
fn logs_in_to_sdk_authorization_server() {
    let project = TestProject::with_files(&[]);
    let server = HttpServer::start(
        &project,
        &["node", &get_server_path("sdk-2025.mjs"), "oauth"],
    );
    assert_incomplete(&run_audit(&project, &[&server.url]), "--login");
    let output = audit_with_login(&project, &[&server.url]);
    assert_eq!(
        output.get_severities("broad-connect-domain"),
        ["error"],
        "{output:?}"
    );
    assert!(
        output.stderr.contains("/authorize?response_type=code"),
        "{}",
        output.stderr
    );
}

pub const RESOURCE_METADATA_ROUTE: &str = "GET /.well-known/oauth-protected-resource";
pub const SERVER_METADATA_ROUTE: &str = "GET /tenant/.well-known/openid-configuration";

/// Creates an authorization server that is found only through the last discovery fallback.
pub fn create_authorization_server(modify_steps: impl Fn(&mut Value)) -> MockServer {
    let callback_url = "${redirect_uri}?state=${state}&code=c0de&iss=$ORIGIN/tenant";
    let mut steps = json!({
        RESOURCE_METADATA_ROUTE: {"body": {"resource": "$ORIGIN", "authorization_servers": ["$ORIGIN/tenant"]}},
        SERVER_METADATA_ROUTE: {"body": {
            "issuer": "$ORIGIN/tenant",
            "authorization_endpoint": "$ORIGIN/authorize",
            "token_endpoint": "$ORIGIN/token",
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": true,
        }},
        "GET /authorize": {"status": 302, "headers": {"location": callback_url}},
        "POST /token": {"body": {"access_token": "access-sesame", "token_type": "Bearer"}},
        "resources/list": {"result": {"resources": [], "note": "$CREDENTIALS"}},
    });
    modify_steps(&mut steps);
    MockServer::new(json!({"token": "access-sesame", "on": steps}))
}

#[test]
fn logs_in_with_preregistered_client() {
    let mock = create_authorization_server(|_| {});
    let server = mock.start_http_server();
    let client_args = [
        "--client-id",
        "linter",
        "--client-secret-env",
        "CLIENT_SECRET",
    ];
    let other_args = ["--save", "s.json", "-H", "X-Tenant: acme", &server.url];
    let output = audit_with_login(&mock.project, &[&client_args[..], &other_args].concat());
    assert_clean(&output);
    assert!(
        !(output.stdout + &output.stderr + &mock.project.read_file("s.json")).contains("sesame")
    );
    let log = mock.read_log();
    let token_request = log
        .iter()
        .find(|request| request["url"] == "/token")
        .unwrap();
    let body = token_request["body"].as_str().unwrap();
    assert!(
        ["code=c0de", "code_verifier=", "resource=http"]
            .iter()
            .all(|part| body.contains(part))
    );
    assert!(
        token_request["headers"]["authorization"]
            .as_str()
            .unwrap()
            .starts_with("Basic ")
    );
    assert!(token_request["headers"]["x-tenant"].is_null());
}

#[test]
fn skips_token_request_on_invalid_metadata_or_callback() {
    let build_redirect = |query| json!(format!("${{redirect_uri}}?state=${{state}}&{query}"));
    for (key, json_pointer, value, expected_message) in [
        (
            RESOURCE_METADATA_ROUTE,
            "/body/resource",
            json!("$ORIGIN/other"),
            "another resource",
        ),
        (
            SERVER_METADATA_ROUTE,
            "/body/issuer",
            json!("$ORIGIN/other"),
            "another issuer",
        ),
        (
            SERVER_METADATA_ROUTE,
            "/body/issuer",
            json!("$ORIGIN/tenant/"),
            "must be identical",
        ),
        (
            SERVER_METADATA_ROUTE,
            "/body/code_challenge_methods_supported",
            json!(["plain"]),
            "PKCE",
        ),
        (
            SERVER_METADATA_ROUTE,
            "/body/authorization_endpoint",
            json!("about:blank"),
            "requires HTTPS",
        ),
        (
            "GET /authorize",
            "/headers/location",
            build_redirect("code=c&iss=other"),
            "does not come from",
        ),
        (
            "GET /authorize",
            "/headers/location",
            build_redirect("code=c"),
            "does not come from",
        ),
        (
            "GET /authorize",
            "/headers/location",
            build_redirect("error=denied&iss=$ORIGIN/tenant"),
            "denied",
        ),
    ] {
        let mock = create_authorization_server(|steps| {
            *steps[key].pointer_mut(json_pointer).unwrap() = value.clone()
        });
        let server = mock.start_http_server();
        assert_incomplete(
            &audit_with_login(&mock.project, &["--client-id", "linter", &server.url]),
            expected_message,
        );
        assert!(
            mock.read_log()
                .iter()
                .all(|request| request["url"] != "/token")
        );
    }
}

#[test]
fn ignores_callback_with_wrong_state() {
    let forged =
        json!({"status": 302, "headers": {"location": "${redirect_uri}?state=x&code=forged"}});
    let mock = create_authorization_server(|steps| {
        steps["GET /authorize"] = json!([forged, steps["GET /authorize"]])
    });
    let server = mock.start_http_server();
    mock.project.write_file(
        "twice.mjs",
        "await fetch(process.argv[2]); await fetch(process.argv[2]);",
    );
    let mut command = build_audit_command(
        &mock.project,
        &["--login", "--client-id", "linter", &server.url],
    );
    assert_clean(&CommandOutput::from_command(
        command.env("BROWSER", "node twice.mjs"),
    ));
    assert!(!mock.project.read_file("requests.jsonl").contains("forged"));
}

#[test]
fn requires_client_id_without_dynamic_registration() {
    let mock = create_authorization_server(|steps| {
        steps[SERVER_METADATA_ROUTE]["body"]["client_id_metadata_document_supported"] = json!(true);
    });
    let server = mock.start_http_server();
    assert_incomplete(
        &audit_with_login(&mock.project, &[&server.url]),
        "`--client-id` with the URL of a client ID metadata document",
    );
}
