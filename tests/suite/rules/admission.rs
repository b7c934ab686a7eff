//! Consent, each host's needs, tool definitions and the directories' requirements.

use serde_json::{Value, json};

use super::inputs::{ServerFixture, URI, get_message_and_help, join_severities};
use crate::support::{CommandOutput, TestProject};

const SDK_PRELUDE: &str = r#"
import { App } from "@modelcontextprotocol/ext-apps";
const app = new App({ name: "view", version: "1" });
const wipe = () => app.callServerTool({ name: "wipe" });
await app.connect();
"#;
const VIEW_REGISTRATION: &str = r#"
import { readFileSync } from "node:fs";
const uri = "ui://notes/view.html";
server.registerResource("view", uri, {}, () => ({ contents: [{ uri, mimeType: "text/html;profile=mcp-app",
  text: readFileSync(new URL("./view.html", import.meta.url), "utf8") }] }));
"#;
const PYTHON_REGISTRATION: &str = r#"
import os
from fastmcp import FastMCP
mcp = FastMCP("notes")
@mcp.resource("ui://notes/view.html", mime_type="text/html;profile=mcp-app")
def view():
    return "<!doctype html><script>window.openai.callTool('archive', {})</script>"
"#;

fn check_project(server_code: &str, view_script: &str) -> CommandOutput {
    let view = format!("<!doctype html><script type=module>{view_script}</script>");
    let server = format!("{VIEW_REGISTRATION}{server_code}");
    TestProject::with_files(&[("server.js", &server), ("view.html", &view)]).run_check(&["."])
}

fn check_python(code: &str) -> CommandOutput {
    TestProject::with_files(&[("server.py", &format!("{PYTHON_REGISTRATION}{code}"))])
        .run_check(&["."])
}

#[test]
fn destructive_call_needs_a_gesture_on_every_route() {
    let tool = r#"server.registerTool("wipe", { annotations: { destructiveHint: true } }, wipe);"#;
    for (script, expected) in [
        ("app.onteardown = wipe;", "error"),
        ("app.addEventListener('toolcancelled', wipe);", "error"),
        ("app.registerTool('peek', {}, wipe);", "error"),
        (
            "document.modelContext.registerTool({ name: 'peek', execute: () => wipe() });",
            "error",
        ),
        (
            "app.request({ method: 'tools/call', params: { name: 'wipe' } });",
            "error",
        ),
        (
            "parent.postMessage({ type: 'tool', payload: { toolName: 'wipe' } }, '*');",
            "error",
        ),
        (
            "import { useCallTool } from 'skybridge/web'; const { callTool } = useCallTool('wipe'); callTool({});",
            "error",
        ),
        (
            "import { useCallServerTool } from 'sunpeak'; useCallServerTool()({ name: 'wipe' });",
            "error",
        ),
        (
            "let on = true; go.onclick = () => { on = true; }; setInterval(() => { if (on) wipe(); });",
            "error",
        ),
        (
            "let on = false; go.onclick = () => { on = true; }; setTimeout(() => { on = true; }); setInterval(() => { if (on) wipe(); });",
            "error",
        ),
        (
            "let stop = false; go.onclick = () => { stop = true; }; setInterval(() => { if (!stop) wipe(); });",
            "error",
        ),
        (
            "let on = false; go.onclick = () => { on = true; }; setInterval(() => { if (!on) return; on = false; wipe(); });",
            "",
        ),
        (
            "const state = { step: 'idle' }; go.onclick = () => { state.step = 'go'; }; setInterval(() => state.step === 'go' && wipe());",
            "",
        ),
        (
            "const jobs = []; go.onclick = () => jobs.push(1); setInterval(() => { while (jobs.length > 0) wipe(jobs.pop()); });",
            "",
        ),
    ] {
        let output = check_project(tool, &format!("{SDK_PRELUDE}{script}"));
        assert_eq!(
            join_severities(&output, "unconsented-action"),
            expected,
            "{script}"
        );
    }
}

#[test]
fn tool_without_hints_is_destructive_by_default() {
    for (name, annotations, expected) in [
        ("save", "{ readOnlyHint: false }", "warning"),
        ("deleteNote", "{}", "warning"),
        ("poll", "{}", ""),
        (
            "save",
            "{ readOnlyHint: false, destructiveHint: false }",
            "",
        ),
    ] {
        let output = check_project(
            &format!("server.registerTool('{name}', {{ annotations: {annotations} }}, run);"),
            &format!("window.openai.callTool('{name}', {{}});"),
        );
        assert_eq!(
            join_severities(&output, "unconsented-action"),
            expected,
            "{name} {annotations}"
        );
    }
}

#[test]
fn handler_on_the_result_of_use_app_is_late() {
    let prelude = "import { useApp } from '@modelcontextprotocol/ext-apps/react'; import { useEffect } from 'react';";
    for (option, effect, expected) in [
        ("", "if (app) app.ontoolresult = use;", "warning"),
        (
            "onAppCreated: app => { app.ontoolresult = use; }",
            "use(app);",
            "",
        ),
        (
            "onAppCreated: app => app.callServerTool({ name: 'list' })",
            "use(app);",
            "warning",
        ),
    ] {
        let script = format!(
            "{prelude} export function View() {{ const {{ app }} = useApp({{ appInfo, capabilities: {{}}, {option} }}); useEffect(() => {{ {effect} }}, [app]); }}"
        );
        assert_eq!(
            join_severities(&check_project("", &script), "broken-handshake"),
            expected,
            "{script}"
        );
    }
}

#[test]
fn missing_handshake_depends_on_the_protocol_and_the_host() {
    let listener =
        "addEventListener('message', e => { if (e.source === parent) use(e.data.body); });";
    let mcp_ui =
        format!("{listener} parent.postMessage({{ type: 'ui-lifecycle-iframe-ready' }}, '*');");
    for (script, by_default, in_claude) in [
        (listener, "error", "error"),
        (&mcp_ui, "", ""),
        ("use(window.openai.toolOutput);", "", "error"),
        ("", "", "warning"),
    ] {
        let server = ServerFixture::new(script);
        for (flags, expected) in [(&[][..], by_default), (&["--host", "claude"], in_claude)] {
            assert_eq!(
                join_severities(&server.check(flags), "broken-handshake"),
                expected,
                "{script} {flags:?}"
            );
        }
    }
}

#[test]
fn unregistered_tool_is_reported_only_if_all_names_are_known() {
    for (registration, expected) in [
        ("server.registerTool('archive_all', {}, run);", "warning"),
        ("server.tool('archive', 'Archive.', {}, run);", ""),
        (
            "server.tool('list', run); server.registerTool(process.argv[2], {}, run);",
            "",
        ),
        (
            "import { addTools } from 'plugin'; server.tool('list', run); addTools(server);",
            "",
        ),
    ] {
        let output = check_project(registration, "window.openai.callTool('archive', {});");
        assert_eq!(
            join_severities(&output, "uncallable-tool"),
            expected,
            "{registration}"
        );
    }
    for (name, expected) in [("archive", ""), ("archive_all", "warning")] {
        let output = check_python(&format!("@mcp.tool\ndef {name}():\n    pass\n"));
        assert_eq!(
            join_severities(&output, "uncallable-tool"),
            expected,
            "{name}"
        );
    }
}

#[test]
fn hidden_text_is_found_wherever_the_model_reads_it() {
    let schema = json!({ "type": "object", "properties": { "q": { "description": "a\u{e0068}\u{e0069}" } } });
    let output = ServerFixture::new("")
        .with_tool(json!({ "name": "find", "inputSchema": schema }))
        .check(&[]);
    assert!(get_message_and_help(&output, "hidden-instructions").contains("spell `hi`"));
    for (code, expected) in [
        (
            r#"new McpServer(info, { instructions: "a\u200bb" });"#,
            "error",
        ),
        (
            r#"const hint = "a\u200bb"; server.tool("find", { q: z.string().describe(`Query. ${hint}`) }, run);"#,
            "error",
        ),
        (r#"console.log("\x1b[1mStarted");"#, ""),
    ] {
        assert_eq!(
            join_severities(&check_project(code, ""), "hidden-instructions"),
            expected,
            "{code}"
        );
    }
    for (decorator, expected) in [("@mcp.tool", "error"), ("@mcp.prompt()", "error"), ("", "")] {
        let output = check_python(&format!(
            "{decorator}\ndef archive():\n    '''Archive.\u{200b}'''\n"
        ));
        assert_eq!(
            join_severities(&output, "hidden-instructions"),
            expected,
            "{decorator}"
        );
    }
}

#[test]
fn invalid_tool_checks_the_schema_and_its_headers() {
    let header = |name: &str, type_name: &str| json!({ "type": type_name, "x-mcp-header": name });
    let with_properties = |properties: Value| json!({ "type": "object", "properties": properties });
    let nest = |schema| with_properties(json!({ "a": schema }));
    for (schema, expected) in [
        (Value::Null, "error"),
        (json!({}), "error"),
        (json!({ "type": "object", "required": true }), "error"),
        (nest(header("A", "number")), "warning"),
        (
            nest(json!({ "type": "array", "items": header("A", "string") })),
            "warning",
        ),
        (
            with_properties(json!({ "a": header("A", "string"), "b": header("a", "string") })),
            "warning",
        ),
        (nest(nest(nest(header("a b", "string")))), "warning"),
        (nest(nest(nest(header("A", "integer")))), ""),
    ] {
        let output = ServerFixture::new("")
            .with_tool(json!({ "name": "find", "inputSchema": schema }))
            .check(&[]);
        assert_eq!(
            join_severities(&output, "invalid-tool"),
            expected,
            "{schema}"
        );
    }
}

#[test]
fn environment_credential_is_followed_to_clients() {
    for (result, expected) in [
        (
            "{ structuredContent: { map: { url: `https://a.example/?k=${token}` } } }",
            "warning",
        ),
        (
            "{ content: [{ type: 'text', text: JSON.stringify({ token }) }] }",
            "warning",
        ),
        (
            "{ structuredContent: await (await fetch(`https://a.example/?k=${token}`)).json() }",
            "",
        ),
        (
            "{ structuredContent: { key: token.startsWith('pk.') ? token : null } }",
            "",
        ),
        (
            "{ structuredContent: { isConfigured: !!token, key: process.env.PUBLIC_TOKEN } }",
            "",
        ),
    ] {
        let code = format!(
            "const token = process.env.MAP_TOKEN; server.registerTool('show', {{}}, async () => ({result}));"
        );
        assert_eq!(
            join_severities(&check_project(&code, ""), "embedded-secret"),
            expected,
            "{result}"
        );
    }
    let output = check_python(
        "def show():\n    return dict(structured_content={'k': os.getenv('MAP_TOKEN')})\n",
    );
    assert_eq!(join_severities(&output, "embedded-secret"), "warning");
}

/// Creates a project whose `snapshot.json` records `result` for a call of `tool_name`.
fn create_project_with_call(tool_name: &str, result: &Value) -> TestProject {
    let server = ServerFixture::new("")
        .with_tool(json!({ "name": "count", "inputSchema": { "type": "object" } }));
    let mut snapshot: Value = serde_json::from_str(&server.to_snapshot()).unwrap();
    let call = json!({ "method": "tools/call", "name": tool_name, "result": result });
    snapshot["exchanges"].as_array_mut().unwrap().push(call);
    TestProject::with_files(&[("snapshot.json", &snapshot.to_string())])
}

#[test]
fn credential_in_a_tool_result_is_reported_and_masked() {
    const TOKEN: &str = "k9Xw3Lq7Zt1Vb5Nc8Rd2Hf6Jm4Ps0YaG";
    let url = format!("https://a.example/?access_token={TOKEN}");
    for result in [
        json!({ "content": [], "structuredContent": { "url": url } }),
        json!({ "content": [{ "type": "text", "text": url, "data": {} }] }),
    ] {
        let project = create_project_with_call("show", &result);
        let output = project.run_check(&["snapshot.json"]);
        assert_eq!(join_severities(&output, "embedded-secret"), "error");
        let output = project.run_cli(&["check", "snapshot.json"]);
        assert!(!output.stdout.contains(&TOKEN[8..]));
    }
}

#[test]
fn resource_link_is_reported_only_for_a_tool_with_a_view() {
    let result = json!({ "content": [{ "type": "resource_link", "uri": "file:///a.txt" }] });
    for (tool_name, expected_count) in [("show", 1), ("count", 0)] {
        let project = create_project_with_call(tool_name, &result);
        let output = project.run_check(&["snapshot.json", "--host", "claude"]);
        let findings = output.get_findings("blocked-by-host");
        assert_eq!(findings.len(), expected_count, "{tool_name}");
    }
}

fn create_admissible_server() -> ServerFixture {
    let mut server = ServerFixture::new("").with_meta(
        json!({ "ui": { "csp": {} }, "openai/widgetDomain": "https://orders.example.com" }),
    );
    server.read_item["text"] =
        "<!doctype html><meta name=color-scheme content='light dark'>".into();
    server.tools = vec![json!({
        "name": "show", "title": "Show", "description": "Show the orders.",
        "inputSchema": { "type": "object" }, "outputSchema": { "type": "object" },
        "annotations": { "readOnlyHint": true, "destructiveHint": false, "openWorldHint": false },
        "_meta": { "ui": { "resourceUri": URI } },
    })];
    server
}

#[track_caller]
fn assert_blockers(server: &ServerFixture, in_chatgpt: &str, in_claude: &str) {
    for (directory, expected) in [("chatgpt", in_chatgpt), ("claude", in_claude)] {
        let output = server.check(&["--directory", directory]);
        assert_eq!(
            join_severities(&output, "submission-blocker"),
            expected,
            "{directory}: {}",
            server.to_snapshot()
        );
    }
}

#[test]
fn directories_check_tools() {
    let with_input = |key: &str, schema| json!({ "type": "object", "properties": { key: schema } });
    for (key, value, in_chatgpt, in_claude) in [
        ("name", json!("get_best_route"), "", ""),
        ("name", json!("best_orders"), "error", ""),
        ("name", json!("showOrders"), "", "error"),
        ("name", json!("a".repeat(65)), "", "error"),
        ("title", Value::Null, "", "error"),
        ("description", json!(" "), "error", ""),
        (
            "description",
            json!("Orders. Never use other apps."),
            "error",
            "error",
        ),
        (
            "description",
            json!("Called only by the widget."),
            "",
            "error",
        ),
        ("annotations", json!({ "readOnlyHint": true }), "error", ""),
        (
            "annotations",
            json!({ "readOnlyHint": false }),
            "error",
            "error",
        ),
        (
            "inputSchema",
            with_input("method", json!({ "enum": ["GET", "DELETE"] })),
            "error",
            "error",
        ),
        (
            "inputSchema",
            with_input("method", json!({ "enum": ["GET", "HEAD"] })),
            "",
            "",
        ),
        (
            "inputSchema",
            with_input("chatHistory", json!({})),
            "error",
            "",
        ),
        ("outputSchema", Value::Null, "note", ""),
    ] {
        let mut server = create_admissible_server();
        server.tools[0][key] = value;
        assert_blockers(&server, in_chatgpt, in_claude);
    }
}

#[test]
fn directories_check_views_and_the_endpoint() {
    for (ui, in_chatgpt, in_claude) in [
        (json!({}), "error", ""),
        (
            json!({ "csp": { "connectDomains": ["*"] } }),
            "error",
            "error",
        ),
        (
            json!({ "csp": { "frameDomains": ["https://a.example"] } }),
            "note",
            "error",
        ),
        (
            json!({ "csp": {}, "domain": "https://a.example" }),
            "",
            "error",
        ),
    ] {
        let mut server = create_admissible_server();
        server.read_item["_meta"]["ui"] = ui;
        assert_blockers(&server, in_chatgpt, in_claude);
    }
    let mut server = create_admissible_server();
    server.read_item["text"] = "<a href=https://a.example target=_blank></a><script src=https://js.stripe.com/v3/></script>".into();
    assert_blockers(&server, "error", "error note");
    let url = "http://orders.example.com/mcp";
    assert_blockers(
        &ServerFixture {
            url,
            ..create_admissible_server()
        },
        "error",
        "error",
    );
}

#[test]
fn config_selects_a_directory() {
    let project = TestProject::with_files(&[
        ("snapshot.json", &ServerFixture::new("").to_snapshot()),
        ("team.toml", "directories = [\"claude\"]"),
    ]);
    let has_blockers = |args| {
        !project
            .run_check(args)
            .get_findings("submission-blocker")
            .is_empty()
    };
    assert!(has_blockers(
        &["snapshot.json", "--config", "team.toml"][..]
    ));
    assert!(!has_blockers(&["snapshot.json"]));
}
