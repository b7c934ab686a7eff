//! Credentials are redacted from reports, logs and snapshots, even if the server echoes them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::harness::{MIME_TYPE, MockServer, URI, build_audit_command, run_audit};
use crate::support::{CommandOutput, TestProject};

/// A substring of every credential in these tests.
const SECRET: &str = "sesame";

fn create_echo_mock() -> MockServer {
    let tool =
        json!({"name": "$CREDENTIALS", "_meta": {"ui": {"resourceUri": URI}, "$CREDENTIALS": 1}});
    MockServer::new(json!({
        "stderr": "started with $CREDENTIALS",
        "html": r#"<script>top.postMessage("$CREDENTIALS", "*")</script>"#,
        "on": {
            "tools/list": {"preceding": ["$CREDENTIALS"], "result": {"tools": [tool]}},
            "resources/list": {"error": {"code": 1, "message": "bad $CREDENTIALS", "data": ["$CREDENTIALS"]}},
            "resources/templates/list": "close stream",
        },
    }))
}

#[track_caller]
fn assert_redacted(output: &CommandOutput, mock: &MockServer) {
    assert_eq!(output.get_severities("wildcard-target"), ["error"]);
    for text in [
        &output.stdout,
        &output.stderr,
        &mock.project.read_file("s.json"),
    ] {
        assert!(!text.contains(SECRET), "{text}");
    }
    assert_eq!(mock.project.run_check(&["s.json"]).stdout, output.stdout);
}

#[test]
fn redacts_http_headers_and_query() {
    let mock = create_echo_mock();
    let server = mock.start_http_server();
    let url = format!("{}?key=query-sesame", server.url);
    let args = [
        "--save",
        "s.json",
        "--bearer-env",
        "TOKEN",
        "-H",
        "X-Tenant: header-sesame",
        &url,
    ];
    let output = CommandOutput::from_command(
        build_audit_command(&mock.project, &args).env("TOKEN", "bearer-sesame"),
    );
    assert_redacted(&output, &mock);
    assert_eq!(output.get_severities("embedded-secret"), ["error"]);
    let request = &mock.read_log()[0];
    assert_eq!(request["headers"]["authorization"], "Bearer bearer-sesame");
    assert_eq!(request["url"], "/mcp?key=query-sesame");
}

#[test]
fn redacts_url_userinfo() {
    let mock = create_echo_mock();
    let server = mock.start_http_server();
    let url = server.url.replace("//", "//ann:open%20sesame@");
    let output = run_audit(&mock.project, &["--save", "s.json", &url]);
    assert_redacted(&output, &mock);
    let encoded = BASE64_STANDARD.encode("ann:open sesame");
    assert_eq!(
        mock.read_log()[0]["headers"]["authorization"],
        format!("Basic {encoded}")
    );
    assert!(!mock.project.read_file("s.json").contains(&encoded));
}

#[test]
fn redacts_stdio_arguments_and_environment() {
    let mock = create_echo_mock();
    let mut command = mock.build_stdio_command(&[
        "--save",
        "s.json",
        "--timeout",
        "3",
        "--env",
        "API_KEY=env-sesame",
    ]);
    let output = CommandOutput::from_command(command.args([
        "--token",
        "flag-sesame",
        "postgres://ann:url-sesame@db/notes",
    ]));
    assert_redacted(&output, &mock);
    assert!(
        output.stdout.contains("started with --token REDACTED"),
        "{}",
        output.stdout
    );
}

#[test]
fn redacts_base64_blob() {
    let blob = BASE64_STANDARD.encode("<p>env-sesame</p>");
    let item = json!({"uri": URI, "mimeType": MIME_TYPE, "blob": blob});
    let mock = MockServer::with_step("resources/read", json!({"result": {"contents": [item]}}));
    mock.audit_stdio(&["--save", "s.json", "--env", "API_KEY=env-sesame"]);
    let snapshot: Value = serde_json::from_str(&mock.project.read_file("s.json")).unwrap();
    let mut exchanges = snapshot["exchanges"].as_array().unwrap().iter();
    let blob = exchanges
        .find_map(|read| read["result"]["contents"][0]["blob"].as_str())
        .unwrap();
    assert_eq!(BASE64_STANDARD.decode(blob).unwrap(), b"<p>REDACTED</p>");
}

#[test]
fn reports_and_masks_server_secret() {
    let token = ["ghp", "Zq81LmXw03KdTy72BnVc94HsJe65RuPa10Fg"].join("_");
    let html = format!(r#"<script>const key = "{token}"</script>"#);
    let mock =
        MockServer::new(json!({"html": html, "stderr": token, "on": {"resources/list": "exit"}}));
    let output = mock.audit_stdio(&[]);
    assert_eq!(output.get_severities("embedded-secret"), ["error"]);
    assert!(output.stdout.contains("stderr") && !output.stdout.contains(&token[8..]));
}

#[test]
fn redacts_usage_errors() {
    let url = "https://notes.invalid/mcp";
    for args in [
        &["--header", "Bearer open-sesame", url][..],
        &["--header", "X-Key: open\nsesame", url],
        &["--bearer-env", "open-sesame", url],
        &["ann:open-sesame@notes.invalid"],
    ] {
        let output = run_audit(&TestProject::with_files(&[]), args);
        assert_eq!((output.exit_code, &*output.stdout), (2, ""));
        assert!(!output.stderr.contains(SECRET), "{}", output.stderr);
    }
}
