//! The `diff` command.

use serde_json::{Value, json};

use super::harness::{MIME_TYPE, URI, assert_incomplete};
use crate::support::{CommandOutput, TestProject};

fn build_snapshot(uri: &str, html: &str, meta: Value, tool: Value) -> Value {
    let mut tool = if tool.is_null() {
        json!({"name": "show", "inputSchema": {"type": "object"}})
    } else {
        tool
    };
    tool["_meta"]["ui"]["resourceUri"] = json!(uri);
    let item = json!({"uri": uri, "mimeType": MIME_TYPE, "text": html, "_meta": meta});
    json!({"snapshotVersion": 1, "exchanges": [
        {"method": "tools/list", "result": {"tools": [tool]}},
        {"method": "resources/read", "name": uri, "result": {"contents": [item]}},
    ]})
}

fn build_snapshot_with_meta(meta: Value) -> Value {
    build_snapshot(URI, "<p>", meta, Value::Null)
}

fn build_snapshot_with_domains(domains: &[&str]) -> Value {
    build_snapshot_with_meta(json!({"ui": {"csp": {"connectDomains": domains}}}))
}

fn run_diff(old: &Value, new: &Value) -> CommandOutput {
    let project = TestProject::with_files(&[
        ("old.json", &old.to_string()),
        ("new.json", &new.to_string()),
    ]);
    project.run_cli(&["diff", "old.json", "new.json", "--format", "json"])
}

/// Returns every finding as `severity: message`, sorted.
fn list_changes(old: &Value, new: &Value) -> Vec<String> {
    let report = run_diff(old, new).parse_json();
    let format_finding = |finding: &Value| {
        let message = finding["message"]
            .as_str()
            .unwrap()
            .replace(&format!(" `{URI}`"), "");
        format!("{}: {message}", finding["severity"].as_str().unwrap())
    };
    let mut lines: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(format_finding)
        .collect();
    lines.sort();
    lines
}

#[test]
fn passes_unchanged_snapshot_despite_other_findings() {
    let output = run_diff(
        &build_snapshot_with_domains(&["*", "https://a.example"]),
        &build_snapshot_with_domains(&["https://a.example", "*"]),
    );
    assert_eq!(
        (output.exit_code, &output.parse_json()["findings"]),
        (0, &json!([]))
    );
}

#[test]
fn compares_domains_by_allowed_urls() {
    let (exact, wildcard) = (
        build_snapshot_with_domains(&["https://a.notes.example"]),
        build_snapshot_with_domains(&["https://*.notes.example"]),
    );
    assert_eq!(
        list_changes(&exact, &wildcard),
        ["error: View may now connect to `https://*.notes.example`."]
    );
    assert_eq!(
        list_changes(&wildcard, &exact),
        ["note: View may no longer connect to `https://*.notes.example`."]
    );
    assert_eq!(
        (
            run_diff(&exact, &wildcard).exit_code,
            run_diff(&wildcard, &exact).exit_code
        ),
        (1, 0)
    );
}

#[test]
fn compares_chatgpt_lists_and_permissions() {
    let old = build_snapshot_with_domains(&["https://a.example"]);
    let new = build_snapshot_with_meta(json!({
        "ui": {"csp": {"connectDomains": ["https://a.example"]}, "permissions": {"camera": {}}},
        "openai/widgetCSP": {"connect_domains": ["https://a.example"], "frame_domains": ["https://b.example"]},
    }));
    assert_eq!(
        list_changes(&old, &new)[1..],
        [
            "error: View may now embed frames from `https://b.example`.",
            "error: View now asks for the camera."
        ]
    );
}

#[test]
fn lists_behavior_changes_for_changed_html() {
    let with_html = |html| build_snapshot(URI, html, json!({}), Value::Null);
    let old = with_html(r#"<img src="https://a.example/a.png">"#);
    let new = with_html(
        r#"<script>fetch("https://b.example/x"); onclick = () => openai.callTool("erase", {})</script>"#,
    );
    assert_eq!(
        list_changes(&old, &new)[2..],
        [
            "warning: View has changed HTML. It now calls tool `erase`, connects to `https://b.example`. \
          It no longer loads an image from `https://a.example`."
        ]
    );
}

#[test]
fn matches_view_across_uri_change() {
    let new = build_snapshot("ui://notes/2", "<p>", json!({}), Value::Null);
    assert_eq!(
        list_changes(&build_snapshot_with_meta(json!({})), &new),
        ["warning: Tool `show` now shows the view `ui://notes/2`."]
    );
}

#[test]
fn reports_added_and_removed_views() {
    let without_view = json!({"snapshotVersion": 1, "exchanges": [{"method": "tools/list", "result": {"tools": []}}]});
    let with_view = build_snapshot_with_domains(&["https://a.example"]);
    assert_eq!(
        list_changes(&without_view, &with_view),
        [
            "error: View is new: it may connect to `https://a.example`.",
            "warning: Tool `show` is new, and the model and views may call it."
        ]
    );
    assert_eq!(
        list_changes(&with_view, &without_view),
        [
            "note: Tool `show` is no longer listed.",
            "note: View is no longer served."
        ]
    );
}

#[test]
fn compares_tool_visibility_and_annotations() {
    let with_tool = |tool| build_snapshot(URI, "<p>", json!({}), tool);
    let old = with_tool(json!({"name": "a", "_meta": {"ui": {"visibility": ["model"]}}}));
    let new = with_tool(json!({"name": "a", "annotations": {"destructiveHint": true}}));
    assert_eq!(
        list_changes(&old, &new),
        [
            "error: Tool `a` may now be called by views.",
            "warning: Tool `a` is now marked destructive."
        ]
    );
}

#[test]
fn reports_removal_of_non_destructive_hint() {
    let [old, new] = [json!({"destructiveHint": false}), json!({})].map(|annotations| {
        let tool = json!({"name": "a", "annotations": annotations});
        build_snapshot(URI, "<p>", json!({}), tool)
    });
    assert_eq!(
        list_changes(&old, &new),
        ["warning: Tool `a` is no longer marked non-destructive."]
    );
}

#[test]
fn compares_list_above_the_source_limit_by_text() {
    let domains = Vec::from_iter((0..300).map(|index| format!("https://*.d{index}.example")));
    let mut domains = Vec::from_iter(domains.iter().map(String::as_str));
    let old = build_snapshot_with_domains(&domains);
    domains.push("https://a.d0.example");
    let output = run_diff(&old, &build_snapshot_with_domains(&domains));
    assert_eq!(output.get_severities("policy-drift"), ["error"]);
    assert_eq!(output.exit_code, 2);
}

#[test]
fn reports_incomplete_snapshot() {
    let complete = build_snapshot_with_domains(&[]);
    let mut incomplete = complete.clone();
    incomplete["exchanges"][1] =
        json!({"method": "resources/read", "name": URI, "failure": {"cause": "it hung"}});
    assert_incomplete(&run_diff(&complete, &incomplete), "it hung");
    assert!(
        run_diff(&complete, &incomplete)
            .get_findings("policy-drift")
            .is_empty()
    );
    assert_incomplete(
        &run_diff(&incomplete, &complete),
        "in the old version, it hung",
    );
}

#[test]
fn rejects_non_snapshot_json() {
    let output = run_diff(&json!({}), &build_snapshot_with_domains(&[]));
    assert_incomplete(&output, "the JSON is neither a snapshot nor");
}

#[test]
fn does_not_pass_what_it_cannot_read() {
    let old = build_snapshot_with_domains(&[]);
    let read = |response: Value| {
        let mut exchange = json!({"method": "resources/read", "name": URI});
        exchange
            .as_object_mut()
            .unwrap()
            .extend(response.as_object().unwrap().clone());
        json!([old["exchanges"][0], exchange])
    };
    for exchanges in [
        read(json!({"error": {"code": -32603, "message": "database is down"}})),
        read(json!({"result": {"contents": []}})),
        read(json!({"result": {"contents": [{"uri": URI, "blob": "not base64!"}]}})),
        json!([old["exchanges"][0]]),
        json!([old["exchanges"][1]]),
    ] {
        let output = run_diff(&old, &json!({"snapshotVersion": 1, "exchanges": exchanges}));
        assert_eq!(output.exit_code, 2, "{exchanges}");
        assert!(!output.stdout.contains("is no longer"), "{exchanges}");
    }
}

#[test]
fn fails_on_a_new_error_but_not_on_a_reviewed_one() {
    let with_sinks = |uri, sinks: &[&str]| {
        let statements: String = sinks
            .iter()
            .map(|sink| format!("document.body.{sink} = e.data.text;\n"))
            .collect();
        let html = format!("<script>addEventListener('message', e => {{\n{statements}}})</script>");
        build_snapshot(uri, &html, json!({}), Value::Null)
    };
    let old = with_sinks(URI, &["innerHTML"]);
    let moved = with_sinks("ui://notes/2", &["textContent", "innerHTML"]);
    assert_eq!(run_diff(&old, &moved).exit_code, 0);
    for sinks in [&["outerHTML"][..], &["innerHTML", "firstChild.innerHTML"]] {
        let changes = list_changes(&old, &with_sinks(URI, sinks));
        assert!(
            changes[0].starts_with("error: View has a new `html-injection` error: ")
                && changes.len() == 2,
            "{changes:?}"
        );
    }
}

#[test]
fn compares_openai_keys() {
    let with_keys = |redirect_domains: &[&str], domain| {
        build_snapshot_with_meta(json!({
            "openai/widgetCSP": {"redirect_domains": redirect_domains}, "openai/widgetDomain": domain, "traceId": domain,
        }))
    };
    assert_eq!(
        list_changes(
            &with_keys(&["https://a.example"], "https://a.example"),
            &with_keys(&["https://b.example"], "https://b.example")
        ),
        [
            "error: View may now redirect the user to `https://b.example`.",
            "note: View may no longer redirect the user to `https://a.example`.",
            "warning: View has changed `openai/widgetDomain` to `https://b.example`."
        ]
    );
}

#[test]
fn compares_descriptions_schemas_and_instructions() {
    let build = |text: &str, required: &[&str]| {
        let tool = json!({"name": "a", "description": text, "inputSchema": {"required": required}, "_meta": {"openai/toolInvocation/invoking": text}});
        let mut snapshot = build_snapshot(URI, "<p>", json!({}), tool);
        let handshake = json!({"method": "initialize", "result": {"protocolVersion": "2025-11-25", "instructions": text}});
        snapshot["exchanges"]
            .as_array_mut()
            .unwrap()
            .push(handshake);
        snapshot
    };
    let old = build("Show", &["a", "b"]);
    assert!(list_changes(&old, &build("Show", &["b", "a"])).is_empty());
    assert_eq!(
        list_changes(&old, &build("Send", &["c"])),
        [
            "warning: The server has changed `instructions` to `Send`.",
            "warning: Tool `a` has changed `description` to `Send`.",
            r#"warning: Tool `a` has changed `inputSchema` to `{"required":["c"]}`."#,
            "warning: Tool `a` has changed `openai/toolInvocation/invoking` to `Send`."
        ]
    );
}

#[test]
fn compares_the_policy_of_the_list_entry() {
    let with_listed_domain = |domain| {
        let mut snapshot = build_snapshot_with_domains(&["https://a.example"]);
        let entry = json!({"uri": URI, "_meta": {"ui": {"csp": {"connectDomains": [domain]}}}});
        let list = json!({"method": "resources/list", "result": {"resources": [entry]}});
        snapshot["exchanges"].as_array_mut().unwrap().push(list);
        snapshot
    };
    let [reviewed, other] = ["https://a.example", "https://b.example"].map(with_listed_domain);
    assert!(
        list_changes(&reviewed, &other)
            .contains(&"error: View may now connect to `https://b.example`.".to_owned())
    );
    assert!(list_changes(&other, &reviewed).is_empty());
}
