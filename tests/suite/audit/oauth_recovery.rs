//! OAuth after the first request, and its discovery fallbacks. Linux only, like `oauth`.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use super::harness::{MockServer, URI, assert_clean, assert_incomplete, build_read_step};
use super::oauth::{
    RESOURCE_METADATA_ROUTE, SERVER_METADATA_ROUTE, audit_with_login, create_authorization_server,
};
use crate::support::CommandOutput;

fn audit_as_registered_client(mock: &MockServer) -> CommandOutput {
    let server = mock.start_http_server();
    audit_with_login(
        &mock.project,
        &["--client-id", "linter", "--save", "s.json", &server.url],
    )
}

fn list_requests(mock: &MockServer, path: &str) -> Vec<Value> {
    let has_path = |request: &Value| request["url"].as_str().unwrap().starts_with(path);
    mock.read_log().into_iter().filter(has_path).collect()
}

fn list_login_parameters(mock: &MockServer, name: &str) -> Vec<String> {
    let get_parameter = |request: &Value| {
        let (_, query) = request["url"].as_str()?.split_once('?')?;
        let mut pairs = url::form_urlencoded::parse(query.as_bytes());
        Some(pairs.find(|(key, _)| key == name)?.1.into_owned())
    };
    list_requests(mock, "/authorize")
        .iter()
        .filter_map(get_parameter)
        .collect()
}

fn build_challenge_step(status: u16, lines: &[&str]) -> Value {
    json!({"status": status, "headers": {"www-authenticate": lines}})
}

#[test]
fn logs_in_at_later_401_with_client_from_config() {
    for (oauth, expected_scope) in [
        (json!({"clientId": "configured"}), "read write"),
        (json!({"clientId": "configured", "scopes": "read"}), "read"),
    ] {
        let mock = create_authorization_server(|steps| {
            steps["resources/read anonymous"] = build_challenge_step(
                401,
                &[r#"Basic scope="other""#, r#"Bearer scope="read write""#],
            );
        });
        let script = mock.project.read_file("script.json");
        mock.project.write_file(
            "script.json",
            script.replacen(r#""token":"#, r#""unused":"#, 1),
        );
        let server = mock.start_http_server();
        let config = json!({"mcpServers": {"notes": {"url": server.url, "oauth": oauth}}});
        mock.project.write_file("c.json", config.to_string());
        assert_clean(&audit_with_login(
            &mock.project,
            &["--servers", "c.json", "-y"],
        ));
        assert_eq!(list_login_parameters(&mock, "client_id"), ["configured"]);
        assert_eq!(list_login_parameters(&mock, "scope"), [expected_scope]);
    }
}

#[test]
fn steps_up_once_with_union_of_scopes() {
    let require_scope = |scope| {
        build_challenge_step(
            403,
            &[&format!("Bearer error=insufficient_scope, scope={scope}")],
        )
    };
    for (second_step, missing_scope) in [
        (build_read_step(URI, "<p>Notes</p>"), None),
        (require_scope("admin"), Some("`admin`")),
    ] {
        let mock = create_authorization_server(|steps| {
            steps[RESOURCE_METADATA_ROUTE]["body"]["scopes_supported"] = json!(["list"]);
            steps["resources/read"] = json!([require_scope("read"), second_step]);
        });
        let output = audit_as_registered_client(&mock);
        match missing_scope {
            Some(scope) => assert_incomplete(&output, scope),
            None => assert_clean(&output),
        }
        assert_eq!(list_login_parameters(&mock, "scope"), ["list", "list read"]);
    }
}

#[test]
fn refreshes_token_once_per_request_and_redacts_every_token() {
    for (second_step, exit_code) in [
        (build_read_step(URI, "<p>Notes</p>"), 0),
        (json!({"status": 401}), 2),
    ] {
        let mock = create_authorization_server(|steps| {
            let build_token_step = |token| json!({"body": {"access_token": token, "token_type": "Bearer", "refresh_token": "refresh-sesame"}});
            steps["POST /token"] = json!([
                build_token_step("access-sesame-old"),
                build_token_step("access-sesame-new")
            ]);
            steps["resources/read"] = json!([{"status": 401}, second_step]);
            steps["tools/list without apps"] = json!({"result": {"tools": [{"name": "show", "title": "$CREDENTIALS refresh-sesame"}]}});
        });
        assert_eq!(audit_as_registered_client(&mock).exit_code, exit_code);
        let token_requests = list_requests(&mock, "/token");
        assert_eq!(token_requests.len(), 2);
        assert!(
            token_requests[1]["body"]
                .as_str()
                .unwrap()
                .contains("refresh_token=refresh-sesame")
        );
        assert!(!mock.project.read_file("s.json").contains("sesame"));
    }
}

#[test]
fn authenticates_client_with_registered_method() {
    for (method, is_in_body) in [
        (json!("client_secret_post"), true),
        (json!("client_secret_basic"), false),
        (Value::Null, false),
    ] {
        let mock = create_authorization_server(|steps| {
            let metadata = &mut steps[SERVER_METADATA_ROUTE]["body"];
            metadata["registration_endpoint"] = json!("$ORIGIN/register");
            metadata["token_endpoint_auth_methods_supported"] =
                json!(["client_secret_post", "client_secret_basic"]);
            steps["POST /register"] = json!({"body": {"client_id": "c", "client_secret": "s", "token_endpoint_auth_method": method}});
        });
        let server = mock.start_http_server();
        assert_clean(&audit_with_login(&mock.project, &[&server.url]));
        let request = &list_requests(&mock, "/token")[0];
        assert_eq!(
            request["body"]
                .as_str()
                .unwrap()
                .contains("client_secret=s"),
            is_in_body
        );
        assert_eq!(request["headers"]["authorization"].is_null(), is_in_body);
    }
}

#[test]
fn tries_next_authorization_server() {
    let mock = create_authorization_server(|steps| {
        steps[RESOURCE_METADATA_ROUTE]["body"]["authorization_servers"] =
            json!(["$ORIGIN/missing", "$ORIGIN/tenant"]);
    });
    assert_clean(&audit_as_registered_client(&mock));
}

#[test]
fn uses_default_endpoints_without_metadata() {
    let mock = create_authorization_server(|steps| {
        steps[RESOURCE_METADATA_ROUTE] = json!({"status": 404});
        steps["POST /register"] = json!({"body": {"client_id": "c"}});
        steps["GET /authorize"]["headers"]["location"] =
            json!("${redirect_uri}?state=${state}&code=c0de");
    });
    let server = mock.start_http_server();
    assert_clean(&audit_with_login(&mock.project, &[&server.url]));
}

#[test]
fn reports_login_that_server_does_not_offer() {
    assert_incomplete(
        &audit_as_registered_client(&MockServer::new(json!({}))),
        "no OAuth metadata",
    );
}

#[test]
fn redirects_to_localhost_on_configured_callback_port() {
    let mock = create_authorization_server(|_| {});
    let server = mock.start_http_server();
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let entry = json!({"url": server.url, "oauth": {"clientId": "linter", "callbackPort": port}});
    mock.project.write_file(
        "c.json",
        json!({"mcpServers": {"notes": entry}}).to_string(),
    );
    assert_clean(&audit_with_login(
        &mock.project,
        &["--servers", "c.json", "-y"],
    ));
    assert_eq!(
        list_login_parameters(&mock, "redirect_uri"),
        [format!("http://localhost:{port}/callback")]
    );
}
