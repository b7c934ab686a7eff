use serde_json::json;

use super::{create_server_code, format_connect_metadata, get_messages};
use crate::support::TestProject;

const RULE: &str = "disallowed-grant";
const CONFIG: &str = "[allow]\nconnect-domains = ['https://*.corp.example', 'https://cdn.example/lib/']\npermissions = ['clipboardWrite']";

fn check_server_code(server_code: &str) -> Vec<String> {
    let project =
        TestProject::with_files(&[("mcp-app-lint.toml", CONFIG), ("server.js", server_code)]);
    get_messages(&project.run_check(&[]), RULE)
}

#[test]
fn allows_only_entries_that_an_allowed_source_covers() {
    for (entry, is_allowed) in [
        ("https://api.corp.example", true),
        ("HTTPS://API.corp.example:443/v1", true),
        ("https://*.corp.example", true),
        ("https://*.eu.corp.example", true),
        ("https://cdn.example/lib/2.0/", true),
        ("https://corp.example", false),
        ("https://notcorp.example", false),
        ("https://api.corp.example.net", false),
        ("https://*.example", false),
        ("https://api.corp.example:*", false),
        ("http://api.corp.example", false),
        ("wss://api.corp.example", false),
        ("https://cdn.example", false),
        ("https://cdn.example/library/", false),
        ("https:", false),
        ("*", false),
        ("https://api.corp.example/a https://other.example", false),
        ("https://api.corp.example/a;connect-src *", false),
    ] {
        let messages = check_server_code(&create_server_code(&format_connect_metadata(entry)));
        assert_eq!(
            messages.len(),
            usize::from(!is_allowed),
            "{entry}: {messages:?}"
        );
    }
}

#[test]
fn bounds_only_the_keys_that_are_present() {
    let metadata = "{csp: {frameDomains: ['https://video.example', process.env.FRAME]}, permissions: {camera: {}, clipboardWrite: {}}}";
    assert_eq!(
        check_server_code(&create_server_code(metadata)),
        ["The permission `camera` is not in the allow list."]
    );
}

#[test]
fn rejects_metadata_that_is_computed_at_run_time() {
    for metadata in [
        "loadMetadata()",
        "{csp: {connectDomains: [process.env.API]}}",
        "{csp: {connectDomains: [`https://api.corp.example/${process.env.PATH_PART}`]}}",
        "{permissions: loadPermissions()}",
    ] {
        let messages = check_server_code(&create_server_code(metadata));
        assert!(
            matches!(&messages[..], [message] if message.contains("may exceed")),
            "{metadata}: {messages:?}"
        );
    }
    let project =
        TestProject::with_files(&[("mcp-app-lint.toml", CONFIG), ("view.html", "<p>Notes</p>")]);
    assert_eq!(
        project.run_check(&["view.html"]).get_severities(RULE),
        ["error"]
    );
}

#[test]
fn checks_openai_keys_and_the_list_entry() {
    let uri = "ui://notes/view.html";
    let entry = json!({"uri": uri, "_meta": {"ui": {"csp": {"connectDomains": ["https://listed.example"]}}}});
    let meta = json!({"ui": {"csp": {}}, "openai/widgetCSP": {"connect_domains": ["https://legacy.example"]}});
    let snapshot = json!({"snapshotVersion": 1, "exchanges": [
        {"method": "resources/list", "result": {"resources": [entry]}},
        {"method": "resources/read", "result": {"contents": [{"uri": uri, "text": "<p>Notes</p>", "_meta": meta}]}},
    ]});
    let project =
        TestProject::with_files(&[("policy.toml", CONFIG), ("a.json", &snapshot.to_string())]);
    let messages = get_messages(
        &project.run_check(&["a.json", "--config", "policy.toml"]),
        RULE,
    )
    .concat();
    assert!(
        messages.contains("listed.example") && messages.contains("legacy.example"),
        "{messages}"
    );
}

#[test]
fn rejects_invalid_allowed_source() {
    let project = TestProject::with_files(&[(
        "mcp-app-lint.toml",
        "[allow]\nframe-domains = [\n'https://a.*.example']",
    )]);
    let output = project.run_check(&[]);
    assert_eq!(output.exit_code, 2);
    assert!(
        output.stderr.contains("toml:3") && output.stderr.contains("is not a CSP source"),
        "{output:?}"
    );
}
