use serde_json::{Value, json};

use super::inputs::{MIME_TYPE, ServerFixture, URI, get_message_and_help, join_severities};
use crate::support::TestProject;

const API_ORIGIN: &str = "https://api.example.com";

fn build_policy(domain: &str) -> Value {
    json!({ "ui": { "csp": { "connectDomains": [domain] } } })
}

fn create_tool_caller(name: &str) -> ServerFixture {
    let message =
        format!(r#"{{ jsonrpc: "2.0", id: 2, method: "tools/call", params: {{ name: {name} }} }}"#);
    ServerFixture::new(&format!(
        r#"document.body.onclick = () => parent.postMessage({message}, "*");"#
    ))
}

#[track_caller]
fn assert_tool_severities(rule: &str, cases: &[(Value, &str)]) {
    for (tool, expected) in cases {
        let mut tool = tool.clone();
        tool["name"] = "other".into();
        let output = ServerFixture::new("")
            .with_meta(build_policy(API_ORIGIN))
            .with_tool(tool.clone())
            .check(&[]);
        assert_eq!(join_severities(&output, rule), *expected, "{tool}");
    }
}

#[test]
fn misplaced_metadata_is_error_unless_redundant() {
    let binding = json!({ "ui": { "resourceUri": URI } });
    let with_ui_field =
        |key: &str, value: Value| json!({ "_meta": { "ui": { "resourceUri": URI, key: value } } });
    assert_tool_severities(
        "misplaced-metadata",
        &[
            (
                with_ui_field(
                    "csp",
                    json!({ "connectDomains": ["https://other.example"] }),
                ),
                "error",
            ),
            (
                with_ui_field("csp", json!({ "connectDomains": [API_ORIGIN] })),
                "note",
            ),
            (
                with_ui_field("permissions", json!({ "camera": {} })),
                "error",
            ),
            (
                json!({ "_meta": { "openai/outputTemplate": URI, "openai/widgetCSP": { "resource_domains": [API_ORIGIN] } } }),
                "error",
            ),
            (json!({ "meta": binding }), "error"),
            (json!({ "meta": binding, "_meta": binding }), ""),
            (json!({ "meta": { "team": "billing" } }), ""),
            (json!({ "annotations": { "_meta": binding } }), "error"),
            (binding.clone(), "error"),
        ],
    );
}

#[test]
fn accepts_legacy_binding_with_standard_binding() {
    assert_tool_severities(
        "legacy-metadata",
        &[
            (json!({ "_meta": { "ui/resourceUri": URI } }), "warning"),
            (
                json!({ "_meta": { "openai/outputTemplate": URI, "ui": { "visibility": ["app"] } } }),
                "warning",
            ),
            (
                json!({ "_meta": { "ui/resourceUri": URI, "ui": { "resourceUri": URI } } }),
                "",
            ),
        ],
    );
}

#[test]
fn requires_visibility_to_list_valid_callers() {
    let tool = |visibility: Value| json!({ "_meta": { "ui": { "visibility": visibility } } });
    assert_tool_severities(
        "invalid-visibility",
        &[
            (tool(json!([])), "error"),
            (tool(json!("app")), "error"),
            (tool(json!(["model", "user", 1])), "error error"),
            (tool(json!(["app", "model"])), ""),
            (tool(Value::Null), ""),
            (
                json!({ "_meta": { "openai/visibility": "hidden" } }),
                "error",
            ),
            (json!({ "_meta": { "openai/visibility": "private" } }), ""),
        ],
    );
}

#[test]
fn reports_call_to_unlisted_or_model_only_tool() {
    let tool = |caller| json!({ "name": "act", "_meta": { "ui": { "visibility": [caller] } } });
    for (server, expected) in [
        (create_tool_caller("'act'"), "error"),
        (
            create_tool_caller("'act'").with_tool(tool("model")),
            "error",
        ),
        (create_tool_caller("'act'").with_tool(tool("app")), ""),
        (create_tool_caller("'show'"), ""),
        (create_tool_caller("window.name"), ""),
    ] {
        assert_eq!(
            join_severities(&server.check(&[]), "uncallable-tool"),
            expected,
            "{}",
            server.to_snapshot()
        );
    }
}

#[test]
fn reports_destructive_tool_only_if_no_view_may_call_it() {
    let tool = json!({ "name": "wipe", "annotations": { "destructiveHint": true } });
    for (name, expected) in [("'show'", "warning"), ("'wipe'", ""), ("window.name", "")] {
        let output = create_tool_caller(name).with_tool(tool.clone()).check(&[]);
        assert_eq!(
            join_severities(&output, "destructive-tool-exposed"),
            expected,
            "{name}"
        );
    }
}

#[test]
fn requires_exact_mime_type_and_content() {
    for (key, value, expected) in [
        ("mimeType", json!(MIME_TYPE), ""),
        ("mimeType", json!("text/html; profile=mcp-app"), "error"),
        ("mimeType", json!("text/html+skybridge"), "warning"),
        ("mimeType", Value::Null, "error"),
        ("text", Value::Null, "error"),
    ] {
        let mut server = ServerFixture::new("");
        server.read_item[key] = value;
        assert_eq!(
            join_severities(&server.check(&[]), "invalid-resource"),
            expected,
            "{}",
            server.read_item
        );
    }
    let https_binding =
        json!({ "_meta": { "ui": { "resourceUri": "https://example.com/view.html" } } });
    assert_tool_severities("invalid-resource", &[(https_binding, "error")]);
}

#[test]
fn accepts_skybridge_variant_of_standard_view() {
    let mut server = ServerFixture::new("");
    server.read_item["mimeType"] = "text/html+skybridge".into();
    server.tools[0]["_meta"] = json!({ "ui": { "resourceUri": "ui://orders/standard.html" }, "openai/outputTemplate": URI });
    assert_eq!(join_severities(&server.check(&[]), "invalid-resource"), "");
}

#[test]
fn distinguishes_invalid_metadata_from_custom_keys() {
    let ui = |ui: Value| json!({ "ui": ui });
    for (meta, expected) in [
        (
            ui(json!({ "csp": { "connect_domains": [API_ORIGIN] } })),
            "error",
        ),
        (
            ui(json!({ "csp": { "conectDomain": [API_ORIGIN] } })),
            "error",
        ),
        (
            ui(json!({ "csp": { "img-src": [API_ORIGIN], "font-src": [API_ORIGIN] } })),
            "error error",
        ),
        (
            ui(
                json!({ "csp": { "connect_domains": [API_ORIGIN], "connectDomains": [API_ORIGIN] } }),
            ),
            "note",
        ),
        (
            ui(json!({ "csp": { "connectDomains": API_ORIGIN } })),
            "error",
        ),
        (
            ui(json!({ "csp": { "connectDomains": [API_ORIGIN, 7] } })),
            "error",
        ),
        (
            ui(json!({ "csp": { "workerDomains": [API_ORIGIN] } })),
            "warning",
        ),
        (ui(json!({ "csp": "default-src 'self'" })), "error"),
        (ui(json!({ "connectDomains": [API_ORIGIN] })), "error"),
        (ui(json!({ "permissions": [] })), "warning"),
        (ui(json!({ "permissions": { "camera": true } })), "error"),
        (
            ui(json!({ "permissions": { "clipboard-write": {} } })),
            "error",
        ),
        (ui(json!({ "permissions": { "usb": {} } })), "warning"),
        (
            ui(json!({ "csp": null, "domain": null, "prefersBorder": true, "theme": "dark" })),
            "",
        ),
        (
            json!({ "csp": { "connectDomains": [API_ORIGIN] } }),
            "error",
        ),
        (json!({ "ui/csp": {}, "ui": { "csp": {} } }), ""),
        (
            json!({ "domain": "billing", "permissions": ["admin"], "id": 1 }),
            "",
        ),
        (
            json!({ "openai/widgetCSP": { "connectDomains": [API_ORIGIN] } }),
            "error",
        ),
        (
            json!({ "openai/widgetCSP": { "redirect_domains": [API_ORIGIN] } }),
            "",
        ),
    ] {
        let output = ServerFixture::new("").with_meta(meta.clone()).check(&[]);
        assert_eq!(
            join_severities(&output, "invalid-metadata"),
            expected,
            "{meta}"
        );
    }
    assert_tool_severities(
        "invalid-metadata",
        &[
            (
                json!({ "_meta": { "ui": { "resource_uri": URI } } }),
                "error",
            ),
            (json!({ "_meta": { "resourceUri": URI } }), "error"),
            (json!({ "_meta": { "ui/visibility": ["app"] } }), "error"),
            (json!({ "_meta": { "visibility": "internal" } }), ""),
        ],
    );
}

#[test]
fn reports_mismatched_policy_copies() {
    let with_both_policies = |openai: &str| json!({ "ui": build_policy(API_ORIGIN)["ui"], "openai/widgetCSP": { "connect_domains": [openai] } });
    for (list_meta, read_meta, expected) in [
        (build_policy(API_ORIGIN), json!({}), "warning"),
        (
            build_policy(API_ORIGIN),
            build_policy("https://other.example"),
            "warning",
        ),
        (
            json!({ "ui": { "csp": {} } }),
            build_policy(API_ORIGIN),
            "warning",
        ),
        (build_policy(API_ORIGIN), build_policy(API_ORIGIN), ""),
        (json!({}), build_policy(API_ORIGIN), ""),
        (json!({}), with_both_policies(API_ORIGIN), ""),
        (
            json!({}),
            with_both_policies("https://other.example"),
            "warning",
        ),
    ] {
        let mut server = ServerFixture::new("").with_meta(read_meta);
        server.list_entry["_meta"] = list_meta;
        assert_eq!(
            join_severities(&server.check(&[]), "metadata-mismatch"),
            expected,
            "{}",
            server.to_snapshot()
        );
    }
}

#[test]
fn requires_app_domain_to_match_server_url_hash() {
    let valid_domain = "c3d80a4ed901ee05b21755a88273b4a4.claudemcpcontent.com";
    let with_domain =
        |domain: &str| ServerFixture::new("").with_meta(json!({ "ui": { "domain": domain } }));
    let invalid_server = with_domain("https://app.example.com");
    assert!(
        get_message_and_help(&invalid_server.check(&[]), "invalid-app-domain")
            .contains(valid_domain)
    );
    for (server, flags, expected) in [
        (&with_domain(valid_domain), &[][..], ""),
        (
            &ServerFixture {
                url: "https://example.com/mcp/",
                ..with_domain(valid_domain)
            },
            &[],
            "warning",
        ),
        (
            &ServerFixture {
                url: "http://127.0.0.1:3000/mcp",
                ..with_domain(valid_domain)
            },
            &[],
            "note",
        ),
        (&invalid_server, &["--host", "claude"], "error"),
        (&invalid_server, &["--host", "chatgpt"], ""),
    ] {
        assert_eq!(
            join_severities(&server.check(flags), "invalid-app-domain"),
            expected,
            "{} {flags:?}",
            server.url
        );
    }
}

#[test]
fn reports_dynamic_metadata_only_as_unread() {
    let server = r#"
        const settings = JSON.parse(process.env.SETTINGS);
        const uri = "ui://orders/view.html";
        server.registerTool("show", { _meta: { "ui/resourceUri": uri, ui: { ...settings.tool } } }, show);
        server.registerTool("act", { _meta: { ui: { resourceUri: uri, visibility: settings.callers } } }, act);
        server.registerResource("view", uri, { _meta: { ui: { csp: { connectDomains: ["https://api.example.com"] } } } }, () => ({
          contents: [{ uri, mimeType: settings.type, text: "<!doctype html><p>Orders</p>",
            _meta: { ui: { csp: settings.csp, domain: settings.domain, permissions: { ...settings.may } } } }],
        }));"#;
    let output = TestProject::with_files(&[("server.js", server)]).run_check(&["."]);
    assert_eq!(output.parse_json()["apps"].as_array().unwrap().len(), 1);
    let report = output.parse_json();
    let findings = report["findings"].as_array().unwrap();
    assert!(!findings.is_empty());
    assert!(
        findings
            .iter()
            .all(|finding| finding["rule"] == "unread-policy")
    );
}
