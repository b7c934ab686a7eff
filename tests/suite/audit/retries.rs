//! Retries, resumed streams and fallbacks.

use serde_json::json;

use super::harness::{
    HttpServer, MockServer, URI, assert_clean, assert_incomplete, build_read_step, get_messages,
    get_server_path, run_audit,
};
use crate::support::TestProject;

#[test]
fn resumes_2025_stream_after_last_complete_event() {
    let result = json!({"content": [{"type": "text", "text": "3 notes"}]});
    let response = json!({"jsonrpc": "2.0", "id": 8, "result": result});
    let mock = MockServer::new(json!({"legacy": true, "on": {
        "tools/call": {"raw": "id: first\nretry: 10\ndata:\n\n"},
        "GET /mcp": [
            {"raw": "id: second\ndata:\n\nid: cut\ndata: {\"jsonrpc\":"},
            {"raw": format!("data: {response}\n\n")},
        ],
    }}));
    assert_clean(&mock.audit_http(&["--call", "show"]));
    let log = mock.read_log();
    let event_ids = log
        .iter()
        .filter_map(|request| request["headers"]["last-event-id"].as_str());
    assert_eq!(event_ids.collect::<Vec<_>>(), ["first", "second"]);
    assert_eq!(mock.count_requests("tools/call"), 1);
}

#[test]
fn repeats_2026_request_instead_of_resuming() {
    let steps = json!([{"raw": "id: first\ndata:\n\n"}, build_read_step(URI, "<p>Notes</p>")]);
    let mock = MockServer::with_step("resources/read", steps);
    assert_clean(&mock.audit_http(&[]));
    assert!(
        mock.read_log()
            .iter()
            .all(|request| request["verb"] == "POST")
    );
}

#[test]
fn retries_transient_failure_before_protocol_fallback() {
    let capabilities = json!({"extensions": {"io.modelcontextprotocol/ui": {}}});
    let discover =
        json!({"result": {"supportedVersions": ["2026-07-28"], "capabilities": capabilities}});
    let mock = MockServer::new(json!({"on": {
        "server/discover": [{"status": 429}, {"status": 500}, discover],
        "resources/read": [
            {"status": 503, "headers": {"retry-after": "Thu, 01 Jan 2026 00:00:00 GMT"}},
            build_read_step(URI, "<p>Notes</p>"),
        ],
    }}));
    assert_clean(&mock.audit_http(&[]));
    assert_eq!(mock.count_requests("initialize"), 0);
}

#[test]
fn bounds_retries_and_never_repeats_tool_call() {
    for (method, retry_after, expected_count) in [
        ("server/discover", "0", 4),
        ("resources/read", "0", 4),
        ("resources/read", "3600", 1),
        ("tools/call", "0", 1),
    ] {
        let mock = MockServer::with_step(
            method,
            json!({"status": 429, "headers": {"retry-after": retry_after}}),
        );
        assert_incomplete(&mock.audit_http(&["--call", "show"]), "HTTP 429");
        assert_eq!(mock.count_requests(method), expected_count);
    }
}

#[test]
fn falls_back_to_initialize_on_403_without_challenge() {
    let audit = |step| {
        MockServer::new(json!({"legacy": true, "on": {"server/discover": step}})).audit_http(&[])
    };
    assert_clean(&audit(json!({"status": 403})));
    assert_incomplete(
        &audit(json!({"status": 403, "headers": {"www-authenticate": "Bearer"}})),
        "credentials",
    );
}

#[test]
fn echoes_request_state_a_bounded_number_of_times() {
    let pending = json!({"result": {"resultType": "input_required", "requestState": "opaque"}});
    let mock = MockServer::with_step(
        "resources/read",
        json!([pending, build_read_step(URI, "<p>Notes</p>")]),
    );
    assert_clean(&mock.audit_stdio(&[]));
    let log = mock.read_log();
    let states = log
        .iter()
        .filter_map(|entry| entry["message"]["params"]["requestState"].as_str());
    assert_eq!(states.collect::<Vec<_>>(), ["opaque"]);
    assert_incomplete(
        &MockServer::with_step("resources/read", pending.clone()).audit_stdio(&[]),
        "after 10 requests",
    );

    let mut question = pending;
    question["result"]["inputRequests"] = json!({"name": {"method": "elicitation/create"}});
    assert_incomplete(
        &MockServer::with_step("resources/read", question).audit_stdio(&[]),
        "asks for user input",
    );
}

#[test]
fn falls_back_to_sse_transport_of_sdk() {
    let project = TestProject::with_files(&[]);
    let server = HttpServer::start(
        &project,
        &["node", &get_server_path("sdk-2025.mjs"), "http+sse"],
    );
    let output = run_audit(&project, &["--probe", "--save", "s.json", &server.url]);
    assert_eq!(
        output.get_severities("broad-connect-domain"),
        ["error"],
        "{output:?}"
    );
    assert_eq!(output.exit_code, 1);
    assert!(
        project
            .read_file("s.json")
            .contains(r#""transport": "sse""#)
    );
}

#[test]
fn bounds_sse_stream_by_origin_and_timeout() {
    let other_mock = MockServer::new(json!({}));
    let other_server = other_mock.start_http_server();
    for (step, expected_message) in [
        (
            json!({"raw": format!("event: endpoint\ndata: {}\n\n", other_server.url)}),
            "another origin",
        ),
        (json!("hang"), "timed out after 2 s"),
    ] {
        let mock = MockServer::new(json!({"on": {"POST /mcp": {"status": 405}, "GET /mcp": step}}));
        assert_incomplete(&mock.audit_http(&["--timeout", "2"]), expected_message);
    }
    assert!(other_mock.read_log().is_empty());
}

#[test]
fn disconnects_from_unknown_negotiated_version() {
    let step = json!({"result": {"protocolVersion": "1999-01-01", "capabilities": {}}});
    let mock = MockServer::new(json!({"legacy": true, "on": {"initialize": step}}));
    assert_incomplete(&mock.audit_stdio(&[]), "1999-01-01");
    assert_eq!(
        mock.list_received_methods(),
        ["server/discover", "initialize"]
    );
}

#[test]
fn reports_response_with_wrong_id() {
    let step = json!({"body": {"jsonrpc": "2.0", "id": 99, "result": {"resources": []}}});
    let mock = MockServer::new(json!({"legacy": true, "on": {"resources/list": step}}));
    let output = mock.audit_http(&["--save", "s.json"]);
    let messages = get_messages(&output, "invalid-envelope").concat();
    assert!(
        messages.contains("`resources/list` does not have the request's `id`"),
        "{messages}"
    );
    assert_eq!(mock.project.run_check(&["s.json"]).stdout, output.stdout);
}
