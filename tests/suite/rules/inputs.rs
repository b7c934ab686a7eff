//! Fixtures for rule tests, and helpers that extract one rule's findings.

use mcp_app_lint::protocol::view_references::iter_bound_uris;
use serde_json::{Value, json};

use crate::support::{CommandOutput, TestProject};

pub const URI: &str = "ui://orders/view.html";
pub const MIME_TYPE: &str = "text/html;profile=mcp-app";

pub fn build_view(script: &str) -> String {
    format!("<!doctype html>\n<button>Go</button>\n<script>\n{script}\n</script>\n")
}

pub fn check_script(script: &str, flags: &[&str]) -> CommandOutput {
    TestProject::with_files(&[("view.html", &build_view(script))])
        .run_check(&[&["view.html"], flags].concat())
}

/// Builds the snapshot of a server with one view, which is bound to the tool `show`.
pub struct ServerFixture {
    pub url: &'static str,
    pub tools: Vec<Value>,
    pub list_entry: Value,
    pub read_item: Value,
}

impl ServerFixture {
    pub fn new(script: &str) -> Self {
        Self {
            url: "https://example.com/mcp",
            tools: vec![
                json!({ "name": "show", "inputSchema": { "type": "object" }, "_meta": { "ui": { "resourceUri": URI } } }),
            ],
            list_entry: json!({ "uri": URI, "name": "orders", "mimeType": MIME_TYPE }),
            read_item: json!({ "uri": URI, "mimeType": MIME_TYPE, "text": build_view(script) }),
        }
    }

    pub fn with_tool(mut self, tool: Value) -> Self {
        self.tools.push(tool);
        self
    }

    pub fn with_meta(mut self, meta: Value) -> Self {
        self.read_item["_meta"] = meta;
        self
    }

    pub fn to_snapshot(&self) -> String {
        let mut exchanges = vec![
            json!({ "method": "tools/list", "result": { "tools": self.tools } }),
            json!({ "method": "resources/list", "result": { "resources": [self.list_entry] } }),
            json!({ "method": "resources/read", "name": self.read_item["uri"], "result": { "contents": [self.read_item] } }),
        ];
        // An audit reads every bound view, so the other ones are recorded as not found.
        let bound_uris = self.tools.iter().flat_map(iter_bound_uris);
        exchanges.extend(bound_uris.filter(|&uri| self.read_item["uri"] != uri).map(
            |uri| json!({ "method": "resources/read", "name": uri, "error": { "code": -32602 } }),
        ));
        let snapshot = json!({ "snapshotVersion": 1, "server": self.url, "transport": "http", "exchanges": exchanges });
        format!("{snapshot:#}")
    }

    pub fn check(&self, flags: &[&str]) -> CommandOutput {
        let project = TestProject::with_files(&[("snapshot.json", &self.to_snapshot())]);
        project.run_check(&[&["snapshot.json"], flags].concat())
    }
}

/// Returns the severities of the findings of `rule`, joined by spaces. Panics on exit status 2.
#[track_caller]
pub fn join_severities(output: &CommandOutput, rule: &str) -> String {
    assert_ne!(output.exit_code, 2, "{}{}", output.stderr, output.stdout);
    output.get_severities(rule).join(" ")
}

/// Returns the message and help text of the only finding of `rule`.
#[track_caller]
pub fn get_message_and_help(output: &CommandOutput, rule: &str) -> String {
    let [finding] = &output.get_findings(rule)[..] else {
        panic!("expected exactly one {rule} finding: {}", output.stdout);
    };
    ["message", "help"]
        .map(|key| finding[key].as_str().unwrap())
        .join("\n")
}
