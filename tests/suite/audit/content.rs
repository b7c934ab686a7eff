//! Resource content that is not HTML, the policy that applies to it, and incomplete snapshots.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::harness::{
    MIME_TYPE, URI, WILDCARD_TARGET_VIEW, assert_clean, assert_incomplete, build_read_step,
    build_tools_list_step, get_messages,
};
use crate::support::{CommandOutput, TestProject};

fn check_exchanges(exchanges: &[Value]) -> CommandOutput {
    let snapshot = json!({"snapshotVersion": 1, "exchanges": exchanges}).to_string();
    TestProject::with_files(&[("s.json", &snapshot)]).run_check(&["s.json"])
}

fn build_exchange(method: &str, mut step: Value) -> Value {
    step["method"] = json!(method);
    step
}

fn build_read_exchange(key: &str, content: &str) -> Value {
    let item = json!({"uri": URI, "mimeType": MIME_TYPE, key: content});
    json!({"method": "resources/read", "name": URI, "result": {"contents": [item]}})
}

#[test]
fn rejects_content_that_is_not_html_text() {
    let encode = |bytes: &[u8]| BASE64_STANDARD.encode(bytes);
    let utf16: Vec<_> = "<p>Notes</p>"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (key, content, expected_message) in [
        ("text", "https://app.example/widget".into(), "is a URL"),
        ("text", r#"{"html": "<p>Notes</p>"}"#.into(), "is JSON"),
        ("text", encode(b"<p>Notes</p>"), "no HTML tag"),
        ("text", "&lt;p&gt;Notes".into(), "no HTML tag"),
        ("blob", encode(b"\x89PNG\r\n\x1a\n\0\0<a"), "binary data"),
        ("blob", encode(b"https://app.example"), "is a URL"),
        ("blob", encode(&utf16), "UTF-16"),
        (
            "blob",
            encode(&[b"\xff\xfe", &utf16[..]].concat()),
            "UTF-16",
        ),
    ] {
        let output = check_exchanges(&[build_read_exchange(key, &content)]);
        let messages = get_messages(&output, "invalid-resource").concat();
        assert!(messages.contains(expected_message), "{content}: {messages}");
        assert_ne!(output.exit_code, 0);
    }
    for (key, content) in [
        ("text", "{Notes} <b>open</b>".into()),
        ("blob", encode("\u{feff}\r\n<p>Notes</p>".as_bytes())),
    ] {
        assert_clean(&check_exchanges(&[build_read_exchange(key, &content)]));
    }
}

#[test]
fn analyzes_markup_in_invalid_content() {
    let content = json!([WILDCARD_TARGET_VIEW.replace('"', "'")]).to_string();
    let output = check_exchanges(&[build_read_exchange("text", &content)]);
    assert_eq!(output.get_severities("invalid-resource"), ["error"]);
    assert_eq!(output.get_severities("wildcard-target"), ["error"]);
}

#[test]
fn applies_listed_policy_unless_item_has_ui_key() {
    let entry = json!({"uri": URI, "_meta": {"ui": {"csp": {"connectDomains": ["*"]}}}});
    let list = json!({"method": "resources/list", "result": {"resources": [entry]}});
    for (meta, expected_count) in [
        (json!({"openai/widgetDescription": "d"}), 1),
        (json!({"ui": {}}), 0),
    ] {
        let mut read = build_read_exchange("text", "<p>Notes</p>");
        read["result"]["contents"][0]["_meta"] = meta;
        let output = check_exchanges(&[list.clone(), read]);
        assert_eq!(
            output.get_findings("broad-connect-domain").len(),
            expected_count
        );
    }
}

#[test]
fn does_not_pass_snapshot_that_lacks_a_response() {
    let tools = build_exchange("tools/list", build_tools_list_step(&[URI]));
    let listing = json!({"method": "resources/list", "result": {"resources": [{"uri": URI}]}});
    let first_page = json!({"method": "tools/list", "result": {"tools": [], "nextCursor": ""}});
    let handshake = json!({"method": "initialize", "result": {"capabilities": {"tools": {}}}});
    let empty_read = json!({"method": "resources/read", "name": URI});
    for (exchanges, expected_message) in [
        (vec![tools.clone()], "no `resources/read`"),
        (vec![listing], "no `resources/read`"),
        (vec![tools.clone(), empty_read], "no response"),
        (vec![json!({"method": "tools/list"})], "no response"),
        (vec![first_page], "last page"),
        (vec![handshake], "last page"),
    ] {
        assert_incomplete(&check_exchanges(&exchanges), expected_message);
    }
    let unnamed_read = build_exchange("resources/read", build_read_step(URI, "<p>Notes</p>"));
    assert_clean(&check_exchanges(&[tools, unnamed_read]));
}

#[test]
fn stops_analyzing_views_at_audit_time_limit() {
    let exchanges = vec![build_read_exchange("text", "<p>Notes</p>"); 1000];
    let snapshot = json!({"snapshotVersion": 1, "exchanges": exchanges}).to_string();
    let project = TestProject::with_files(&[("s.json", &snapshot)]);
    assert_incomplete(
        &project.run_check(&["s.json", "--limit", "audit-time=1ms"]),
        "time limit",
    );
}
