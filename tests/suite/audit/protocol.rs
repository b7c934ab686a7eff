//! The requests that the audit sends, and protocol version detection.

use serde_json::json;

use super::harness::{
    MIME_TYPE, MockServer, WILDCARD_TARGET_VIEW, assert_clean, assert_incomplete, build_error_step,
    get_messages,
};

#[test]
fn sends_only_list_and_read_requests_by_default() {
    let mock = MockServer::new(json!({}));
    assert_clean(&mock.audit_http(&[]));
    let tool_list_methods = ["tools/list"; 2];
    let resource_methods = [
        "resources/list",
        "resources/templates/list",
        "resources/read",
    ];
    assert_eq!(
        mock.list_received_methods(),
        [
            &["server/discover"],
            &tool_list_methods[..],
            &resource_methods,
            &tool_list_methods
        ]
        .concat()
    );
    for (index, request) in mock.read_log().iter().enumerate() {
        let (message, headers) = (&request["message"], &request["headers"]);
        let capabilities =
            &message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"];
        let apps_capabilities =
            json!({"extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": [MIME_TYPE]}}});
        assert_eq!(
            *capabilities,
            if index < 6 {
                apps_capabilities
            } else {
                json!({})
            }
        );
        assert_eq!(headers["mcp-protocol-version"], "2026-07-28");
        assert_eq!(headers["mcp-method"], message["method"]);
        assert_eq!(headers["mcp-name"], message["params"]["uri"]);
    }
}

#[test]
fn detects_2025_server_for_any_discover_failure() {
    for step in [
        build_error_step(-32601),
        build_error_step(-32602),
        json!({"result": {}}),
        json!("exit"),
        json!("hang"),
    ] {
        let output = MockServer::new(json!({"legacy": true, "on": {"server/discover": step}}))
            .audit_stdio(&[]);
        assert_clean(&output);
        assert_eq!(output.get_severities("legacy-protocol"), ["note"]);
    }
}

#[test]
fn warns_about_2025_server_in_strict_mode() {
    let output = MockServer::new(json!({"legacy": true})).audit_stdio(&["--strict"]);
    assert_eq!(output.get_severities("legacy-protocol"), ["warning"]);
}

#[test]
fn does_not_treat_slow_startup_as_2025_protocol() {
    let output = MockServer::new(json!({"startDelayMs": 5500})).audit_stdio(&[]);
    assert_clean(&output);
    assert!(output.get_findings("legacy-protocol").is_empty());
}

#[test]
fn reports_newer_version_without_fallback() {
    let version_error = json!({"error": {"code": -32022, "data": {"supported": ["2030-01-01"]}}});
    let mock = MockServer::with_step("server/discover", version_error);
    assert_incomplete(&mock.audit_stdio(&[]), "2030-01-01");
    assert_eq!(mock.list_received_methods(), ["server/discover"]);
}

#[test]
fn reports_stateful_2026_server_and_lints_view() {
    for output in MockServer::new(json!({"needsInitialize": true, "html": WILDCARD_TARGET_VIEW}))
        .audit_both_transports(&[])
    {
        assert_eq!(output.get_severities("legacy-protocol"), ["error"]);
        assert_eq!(output.get_severities("wildcard-target"), ["error"]);
        assert_eq!(output.exit_code, 1);
    }
    let step = json!({"result": {"tools": []}, "headers": {"mcp-session-id": "s"}});
    assert_eq!(
        MockServer::with_step("tools/list", step)
            .audit_http(&[])
            .get_severities("legacy-protocol"),
        ["error"]
    );
}

#[test]
fn reports_invalid_envelope_and_non_json_stdout() {
    let step = json!({"preceding": ["Ready"], "result": {"resources": [], "ttlMs": -1, "cacheScope": null}});
    let messages = get_messages(
        &MockServer::with_step("resources/list", step).audit_stdio(&[]),
        "invalid-envelope",
    );
    assert_eq!(messages.len(), 2);
    assert!(
        messages
            .concat()
            .contains("`resources/list` has no valid `ttlMs`, `cacheScope`.")
    );
    assert!(messages.concat().contains("stdout"));
}

#[test]
fn reports_notification_response_in_both_protocol_versions() {
    let legacy = MockServer::new(
        json!({"legacy": true, "on": {"notifications/initialized": build_error_step(-32601)}}),
    );
    let modern = MockServer::with_step("notifications/cancelled", build_error_step(-32601));
    for output in legacy
        .audit_both_transports(&[])
        .into_iter()
        .chain([modern.audit_stdio(&[]), modern.audit_http(&["--probe"])])
    {
        assert_eq!(output.get_severities("notification-answered"), ["error"]);
        assert_eq!(output.exit_code, 1);
    }
}

#[test]
fn responds_to_ping_from_2025_server() {
    let ping = r#"{"jsonrpc":"2.0","id":"p","method":"ping"}"#;
    let step = json!({"preceding": [ping], "result": {"resources": []}});
    let mock = MockServer::new(json!({"legacy": true, "on": {"resources/list": step}}));
    mock.audit_both_transports(&[])
        .iter()
        .for_each(assert_clean);
    let pong = json!({"jsonrpc": "2.0", "id": "p", "result": {}});
    assert_eq!(
        mock.read_log()
            .iter()
            .filter(|entry| entry["message"] == pong)
            .count(),
        2
    );
}

#[test]
fn does_not_attribute_null_id_error_to_notification() {
    let step = json!({"body": {"jsonrpc": "2.0", "id": null, "error": {"code": -32601}}});
    let mock = MockServer::new(json!({"legacy": true, "on": {"resources/templates/list": step}}));
    let output = mock.audit_stdio(&["--timeout", "3"]);
    assert_incomplete(&output, "timed out");
    assert!(output.get_findings("notification-answered").is_empty());
}
