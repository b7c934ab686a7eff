//! HTTP status codes, redirects, sessions, TLS and proxies.

use std::process::Command;

use serde_json::{Value, json};

use super::harness::{
    HttpServer, MockServer, URI, assert_clean, assert_incomplete, build_audit_command,
    build_read_step, get_server_path, run_audit,
};
use crate::support::{CommandOutput, TestProject};

fn build_redirect_step(location: &str) -> Value {
    json!({"status": 307, "headers": {"location": location}})
}

#[test]
fn reports_401_without_protocol_fallback() {
    let mock = MockServer::new(json!({"token": "t0ken"}));
    assert_incomplete(&mock.audit_http(&[]), "HTTP 401");
    assert_eq!(mock.list_received_methods(), ["server/discover"]);
    assert_clean(&mock.audit_http(&["--header", "Authorization: Bearer t0ken"]));
}

#[test]
fn reports_non_mcp_endpoint() {
    assert_incomplete(
        &MockServer::with_step("POST /mcp", json!({"status": 405})).audit_http(&[]),
        "Streamable HTTP",
    );
}

#[test]
fn fails_single_request_on_error_status() {
    let not_found = json!({"status": 404});
    assert_clean(
        &MockServer::with_step("resources/templates/list", not_found.clone()).audit_http(&[]),
    );
    let output = MockServer::with_step("resources/list", not_found).audit_http(&[]);
    assert_eq!(
        (
            output.get_severities("missing-resources-list"),
            output.exit_code
        ),
        (vec!["error".into()], 1)
    );
    assert_incomplete(
        &MockServer::with_step("resources/read", json!({"status": 503})).audit_http(&[]),
        "HTTP 503",
    );
}

#[test]
fn keeps_token_on_same_origin_redirect() {
    let mock = MockServer::new(
        json!({"token": "t0ken", "on": {"POST /mcp": build_redirect_step("/mcp/")}}),
    );
    assert_clean(&mock.audit_http(&["--header", "Authorization: Bearer t0ken"]));
    assert_incomplete(
        &MockServer::with_step("POST /mcp", build_redirect_step("/mcp")).audit_http(&[]),
        "loop",
    );
}

#[test]
fn rejects_cross_origin_redirect() {
    let other_mock = MockServer::new(json!({}));
    let other_server = other_mock.start_http_server();
    let output = MockServer::with_step("POST /mcp", build_redirect_step(&other_server.url))
        .audit_http(&["--header", "X-Key: t0ken"]);
    assert_incomplete(&output, "another origin");
    assert!(other_mock.read_log().is_empty());
}

#[test]
fn does_not_fetch_urls_in_view() {
    let other_mock = MockServer::new(json!({}));
    let other_server = other_mock.start_http_server();
    let html = format!(
        r#"<script src="{0}"></script><img src="{0}">"#,
        other_server.url
    );
    assert_eq!(
        MockServer::new(json!({"html": html}))
            .audit_http(&[])
            .exit_code,
        1
    );
    assert!(other_mock.read_log().is_empty());
}

#[test]
fn retries_interrupted_read_but_not_tool_call() {
    let steps = json!(["close stream", build_read_step(URI, "<p>Notes</p>")]);
    assert_clean(&MockServer::with_step("resources/read", steps).audit_http(&[]));
    let mock = MockServer::with_step("tools/call", json!("close stream"));
    assert_incomplete(&mock.audit_http(&["--call", "show"]), "ended before");
    assert_eq!(mock.count_requests("tools/call"), 1);
}

#[test]
fn reopens_expired_session_and_deletes_all_sessions() {
    let initialize_result = json!({"protocolVersion": "2025-06-18", "capabilities": {}});
    let mock = MockServer::new(json!({"legacy": true, "on": {
        "initialize": {"result": initialize_result, "headers": {"mcp-session-id": "s"}},
        "resources/read": [{"status": 404}, build_read_step(URI, "<p>Notes</p>")],
    }}));
    assert_clean(&mock.audit_http(&[]));
    let log = mock.read_log();
    assert_eq!(
        log.iter()
            .filter(|request| request["verb"] == "DELETE")
            .count(),
        3
    );
    for request in log[1..]
        .iter()
        .filter(|request| request["message"]["method"] != "initialize")
    {
        assert_eq!(request["headers"]["mcp-session-id"], "s");
        assert_eq!(request["headers"]["mcp-protocol-version"], "2025-06-18");
    }
}

#[test]
fn reports_public_cache_scope_on_per_user_view() {
    let build_public_step = |html| {
        let mut step = build_read_step(URI, html);
        step["result"]["cacheScope"] = json!("public");
        step
    };
    for (anonymous_html, expected_count) in [("<p>Guest</p>", 1), ("<p>Ann</p>", 0)] {
        let steps = json!({"resources/read": build_public_step("<p>Ann</p>"), "resources/read anonymous": build_public_step(anonymous_html)});
        let output = MockServer::new(json!({"on": steps}))
            .audit_http(&["--header", "Authorization: Bearer t0ken"]);
        assert_eq!(output.get_findings("unsafe-cache").len(), expected_count);
    }
}

/// Writes the CA certificate `ca.pem` and a server certificate for 127.0.0.1 that it signs.
#[cfg(target_os = "linux")]
fn generate_certificates(project: &TestProject) {
    let common_args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let server_args = "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for specific_args in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        server_args,
    ] {
        let args = common_args.split(' ').chain(specific_args.split(' '));
        let output = Command::new("openssl")
            .args(args)
            .current_dir(project.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

/// Linux only: on other systems, `SSL_CERT_FILE` does not override the trust store.
#[cfg(target_os = "linux")]
#[test]
fn verifies_tls_certificate_with_and_without_proxy() {
    let mock = MockServer::new(json!({"tls": true}));
    generate_certificates(&mock.project);
    let server = mock.start_http_server();
    let url = server.url.replace("http:", "https:");
    assert_incomplete(&run_audit(&mock.project, &[&url]), "certificate");
    assert!(mock.read_log().is_empty());

    let mut command = build_audit_command(&mock.project, &[&url]);
    assert_clean(&CommandOutput::from_command(
        command.env("SSL_CERT_FILE", "ca.pem"),
    ));

    let proxy_command = [
        "node",
        &get_server_path("proxy.mjs"),
        &server.port.to_string(),
    ];
    let proxy = HttpServer::start(&mock.project, &proxy_command);
    command.env("HTTPS_PROXY", format!("http://127.0.0.1:{}", proxy.port));
    assert_clean(&CommandOutput::from_command(&mut command));
    assert!(
        mock.project
            .read_file("proxy.log")
            .starts_with(&format!("127.0.0.1:{}", server.port))
    );
}
