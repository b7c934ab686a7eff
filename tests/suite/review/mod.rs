//! Tests of a reviewer's workflow: an organization's policy, registries, batches and comparisons.

mod acceptances;
mod allow_lists;
mod batches;
mod comparisons;
mod inheritance;
mod mock_registry;
mod npm;
mod pypi;
mod server_json;

use serde_json::{Value, json};
use tar::EntryType;

use crate::project::archives::build_tgz;
use crate::support::CommandOutput;

/// Returns server code that registers one view with `ui_metadata`, a JavaScript expression.
fn create_server_code(ui_metadata: &str) -> String {
    format!(
        r#"server.registerResource("view", "ui://notes/view.html", {{}}, () => ({{contents: [{{
  uri: "ui://notes/view.html", mimeType: "text/html;profile=mcp-app", text: "<!doctype html><p>Notes</p>",
  _meta: {{ui: {ui_metadata}}}}}]}}));"#
    )
}

fn format_connect_metadata(domain: &str) -> String {
    json!({"csp": {"connectDomains": [domain]}}).to_string()
}

fn build_npm_package(name: &str, server_code: &str) -> Vec<u8> {
    build_tgz(&[
        (
            "package/package.json",
            EntryType::Regular,
            &json!({"name": name}).to_string(),
        ),
        ("package/server.js", EntryType::Regular, server_code),
    ])
}

fn create_snapshot(server_name: &str, domain: &str) -> String {
    let item = json!({
        "uri": "ui://notes/view.html",
        "mimeType": "text/html;profile=mcp-app",
        "text": "<!doctype html><p>Notes</p>",
        "_meta": {"ui": {"csp": {"connectDomains": [domain]}}},
    });
    let exchange =
        json!({"method": "resources/read", "name": item["uri"], "result": {"contents": [item]}});
    json!({"snapshotVersion": 1, "server": server_name, "exchanges": [exchange]}).to_string()
}

/// Returns `key` of each server in the JSON report.
fn get_server_values(output: &CommandOutput, key: &str) -> Value {
    let report = output.parse_json();
    report["servers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|server| server[key].clone())
        .collect()
}

fn get_messages(output: &CommandOutput, rule: &str) -> Vec<String> {
    let findings = output.get_findings(rule);
    findings
        .iter()
        .map(|finding| finding["message"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn assert_incomplete(output: &CommandOutput, expected_text: &str) {
    let messages = get_messages(output, "analysis-incomplete");
    assert!(
        output.exit_code == 2
            && messages
                .iter()
                .any(|message| message.contains(expected_text)),
        "{messages:?}"
    );
}
