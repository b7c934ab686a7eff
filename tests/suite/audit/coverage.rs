//! Which views, tools and tool results the audit covers.

use serde_json::{Value, json};

use super::harness::{
    MIME_TYPE, MockServer, URI, WILDCARD_TARGET_VIEW, assert_incomplete, build_error_step,
    build_read_step, build_tools_list_step,
};
use crate::support::CommandOutput;

#[test]
fn continues_after_invalid_tool_or_failed_read() {
    let mut tools = build_tools_list_step(&["ui://a/gone", "ui://a/fatal", "ui://a/stuck", URI]);
    let tool_list = tools["result"]["tools"].as_array_mut().unwrap();
    tool_list.splice(0..0, [json!(7), json!({"name": [], "_meta": "x"})]);
    let output = MockServer::new(json!({"html": WILDCARD_TARGET_VIEW, "on": {
        "tools/list": tools,
        "resources/read#ui://a/fatal": "exit",
        "resources/read#ui://a/stuck": "hang",
    }}))
    .audit_stdio(&["--timeout", "4"]);
    assert_eq!(output.get_severities("missing-resource"), ["error"]);
    assert_eq!(output.get_findings("analysis-incomplete").len(), 2);
    assert_eq!(
        output.get_findings("wildcard-target")[0]["location"]["path"],
        URI
    );
}

#[test]
fn reads_only_listed_views_and_chatgpt_bindings() {
    let mock = MockServer::new(json!({"on": {
        "tools/list": {"result": {"tools": [{"name": "a", "_meta": {"openai/outputTemplate": "ui://a/1"}}]}},
        "resources/list": {"result": {"resources": [{"uri": "ui://a/2"}, {"uri": "file:///notes"}]}},
        "resources/read#ui://a/1": build_read_step("ui://a/1", WILDCARD_TARGET_VIEW),
        "resources/read#ui://a/2": build_read_step("ui://a/2", WILDCARD_TARGET_VIEW),
    }}));
    assert_eq!(
        mock.audit_stdio(&[]).get_findings("wildcard-target").len(),
        2
    );
    assert_eq!(mock.count_requests("resources/read"), 2);
}

#[test]
fn lints_every_item_in_read_result() {
    let contents = ["<p>Notes</p>", WILDCARD_TARGET_VIEW]
        .map(|html| json!({"uri": URI, "mimeType": MIME_TYPE, "text": html}));
    let output = MockServer::with_step("resources/read", json!({"result": {"contents": contents}}))
        .audit_stdio(&[]);
    assert_eq!(output.get_severities("wildcard-target"), ["error"]);
}

#[test]
fn marks_templates_and_input_required_reads_unchecked() {
    let mock = MockServer::new(json!({"on": {
        "resources/templates/list": {"result": {"resourceTemplates": [{"uriTemplate": "ui://notes/{id}"}]}},
        "resources/read": {"result": {"resultType": "input_required"}},
    }}));
    let output = mock.audit_stdio(&["--save", "s.json"]);
    assert_incomplete(&output, "asks for user input");
    assert_eq!(output.parse_json()["findings"].as_array().unwrap().len(), 1);
    let review = mock
        .project
        .run_cli(&["check", "s.json", "--format", "review"])
        .stdout;
    for reason in ["a template needs arguments", "the read asks for user input"] {
        let is_row =
            |line: &str| line.contains(reason) && line.to_lowercase().contains("not checked");
        assert!(review.lines().any(is_row), "{review}");
    }
}

#[test]
fn passes_without_apps_but_fails_on_tools_list_error() {
    let mock = MockServer::with_step("tools/list", build_tools_list_step(&[]));
    assert_eq!(mock.audit_stdio(&["--save", "s.json"]).exit_code, 0);
    assert!(
        mock.project
            .run_cli(&["check", "s.json"])
            .stdout
            .contains("has no apps")
    );
    assert_incomplete(
        &MockServer::with_step("tools/list", build_error_step(-32603)).audit_stdio(&[]),
        "could not be listed",
    );
}

#[test]
fn reports_no_fallback_for_extension_only_tool() {
    for legacy in [false, true] {
        for step in [build_tools_list_step(&[]), build_error_step(-32021)] {
            let mock =
                MockServer::new(json!({"legacy": legacy, "on": {"tools/list without apps": step}}));
            assert_eq!(
                mock.audit_stdio(&[]).get_severities("no-fallback"),
                ["warning"]
            );
        }
    }
    let meta = json!({"ui": {"resourceUri": URI, "visibility": ["app"]}});
    let app_only_tools = json!({"result": {"tools": [{"name": "poll", "_meta": meta}]}});
    let mock = MockServer::new(
        json!({"on": {"tools/list": app_only_tools, "tools/list without apps": build_tools_list_step(&[])}}),
    );
    assert!(mock.audit_stdio(&[]).get_findings("no-fallback").is_empty());
}

fn audit_with_tool_result(result: Value) -> CommandOutput {
    let late_view = build_read_step("ui://a/late", WILDCARD_TARGET_VIEW);
    let mock = MockServer::new(
        json!({"on": {"tools/call": {"result": result}, "resources/read#ui://a/late": late_view}}),
    );
    let output = mock.audit_stdio(&["--call", r#"show={"day":1}"#]);
    let log = mock.read_log();
    let calls = log
        .iter()
        .filter(|entry| entry["message"]["method"] == "tools/call");
    let arguments: Vec<_> = calls
        .map(|call| &call["message"]["params"]["arguments"])
        .collect();
    assert_eq!(arguments, [&json!({"day": 1})]);
    output
}

#[test]
fn requires_text_fallback_in_tool_result() {
    for (text, expected_count) in [
        (" ", 1),
        ("See the widget above.", 1),
        ("<!DOCTYPE html><p>", 1),
        ("Done", 0),
        ("The widget costs 4 euros.", 0),
    ] {
        let output = audit_with_tool_result(json!({"content": [{"type": "text", "text": text}]}));
        assert_eq!(
            output.get_findings("missing-text-fallback").len(),
            expected_count,
            "{text}"
        );
    }
    let error_result =
        json!({"isError": true, "content": [{"type": "text", "text": "No such day"}]});
    assert_incomplete(&audit_with_tool_result(error_result), "No such day");
}

#[test]
fn lints_view_bound_only_in_tool_result() {
    let item = json!({"uri": "ui://a/late", "mimeType": MIME_TYPE, "text": WILDCARD_TARGET_VIEW});
    for result in [
        json!({"content": [{"type": "resource", "resource": item}]}),
        json!({"content": [{"type": "resource_link", "uri": "ui://a/late"}]}),
        json!({"content": [], "_meta": {"ui": {"resourceUri": "ui://a/late"}}}),
    ] {
        let output = audit_with_tool_result(result);
        assert_eq!(output.get_severities("late-ui-binding"), ["error"]);
        assert_eq!(
            output.get_findings("wildcard-target")[0]["location"]["path"],
            "ui://a/late"
        );
    }
}

#[test]
fn fails_every_probe_on_permissive_server() {
    let mock = MockServer::new(json!({}));
    let severities = mock
        .audit_http(&["--probe"])
        .get_severities("wire-probe-failed");
    assert_eq!(severities, [&["warning"; 8][..], &["note"]].concat());
    assert!(
        !mock
            .list_received_methods()
            .contains(&"tools/call".to_owned())
    );
}

#[test]
fn escapes_control_characters_from_server() {
    let control_characters = "\u{1b}]0;x\u{7}\u{202e}";
    let mock = MockServer::new(json!({"stderr": control_characters, "on": {
        "tools/list": build_tools_list_step(&[&format!("ui://a/{control_characters}"), URI]),
        format!("resources/read#{URI}"): "exit",
    }}));
    assert_eq!(mock.audit_stdio(&["--save", "s.json"]).exit_code, 2);
    let output = mock.project.run_cli(&["check", "s.json"]);
    assert!(output.stdout.contains(r"\u{1b}]0;x"), "{}", output.stdout);
    assert!(!(output.stdout + &output.stderr).contains(['\u{1b}', '\u{7}', '\u{202e}']));
}
