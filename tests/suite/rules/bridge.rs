use serde_json::json;

use super::inputs::{ServerFixture, check_script, get_message_and_help, join_severities};

const SEND: &str = r#"const send = (m) => parent.postMessage({ jsonrpc: "2.0", ...m }, "*");"#;
const INITIALIZED: &str = r#"send({ method: "ui/notifications/initialized" });"#;
const TOOL_RESULT_LISTENER: &str = r#"addEventListener("message", (e) => {
    if (e.source === parent && e.data.method === "ui/notifications/tool-result") document.title = "ok";
});"#;

#[track_caller]
fn assert_script_severities(rule: &str, cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        let output = check_script(&format!("{SEND}\n{script}"), &[]);
        assert_eq!(join_severities(&output, rule), *expected, "{script}");
    }
}

fn build_initialize_call(params: &str) -> String {
    format!(r#"send({{ id: 1, method: "ui/initialize", params: {params} }});"#)
}

#[test]
fn wildcard_target_severity_depends_on_receiver() {
    for (script, expected) in [
        (r#"parent.postMessage(1, "*")"#, "warning"),
        (r#"top.postMessage(1, "*")"#, "error"),
        (r#"opener.postMessage(1, { targetOrigin: "*" })"#, "error"),
        (
            r#"document.querySelector("iframe").contentWindow.postMessage(1, "*")"#,
            "error",
        ),
        (
            r#"onmessage = (e) => e.source.postMessage(1, "*")"#,
            "error",
        ),
        (r#"window.postMessage(1, "*")"#, "note"),
        (r#"parent.postMessage(1, "https://host.example")"#, ""),
        (r#"new Worker("w.js").postMessage("*")"#, ""),
    ] {
        assert_eq!(
            join_severities(&check_script(script, &[]), "wildcard-target"),
            expected,
            "{script}"
        );
    }
}

#[test]
fn relates_ineffective_check_to_data_use() {
    let script = r#"addEventListener("message", (e) => {
        if (e.source !== parent) console.warn("who?");
        document.title = e.data.title;
    });"#;
    let findings = check_script(script, &[]).get_findings("missing-origin-check");
    let related = findings[0]["related"].to_string();
    assert!(
        related.contains("does not guard") && related.contains("used here"),
        "{related}"
    );
}

#[test]
fn weak_check_message_includes_bypassing_origin() {
    let script =
        r#"onmessage = (e) => { if (e.origin.startsWith("https://host.example")) use(e.data); };"#;
    let message = get_message_and_help(&check_script(script, &[]), "weak-origin-check");
    assert!(
        message.contains("A page at `https://host.example."),
        "{message}"
    );
}

#[test]
fn reports_hardcoded_origin_only_for_host() {
    let listener =
        r#"onmessage = (e) => { if (e.origin === "https://player.example") use(e.data); };"#;
    let iframe_script = r#"const frame = document.createElement("iframe"); frame.src = "https://player.example/1";"#;
    assert_script_severities(
        "hardcoded-host-origin",
        &[
            (listener, "note"),
            (&format!("{iframe_script}{listener}"), ""),
            (r#"parent.postMessage(1, "https://chat.example")"#, "note"),
            (r#"frames[0].postMessage(1, "https://player.example")"#, ""),
        ],
    );
}

#[test]
fn handshake_requires_both_messages_and_all_fields() {
    let fields = r#"protocolVersion: "2026-01-26", appCapabilities: {}"#;
    let valid = build_initialize_call(&format!(
        r#"{{ {fields}, appInfo: {{ name: "a", version: "1" }} }}"#
    ));
    let unversioned =
        build_initialize_call(&format!(r#"{{ {fields}, appInfo: {{ name: "a" }} }}"#));
    assert_script_severities(
        "broken-handshake",
        &[
            (&format!("{valid}{INITIALIZED}"), ""),
            (&valid, "error"),
            (&format!("{unversioned}{INITIALIZED}"), "error"),
            (
                &format!(r#"send({{ id: 1, method: "ui/initialize" }});{INITIALIZED}"#),
                "error",
            ),
            (
                &format!(
                    "{}{INITIALIZED}",
                    valid.replace("ui/initialize", "initialize")
                ),
                "error",
            ),
            (&format!("{unversioned}{valid}{INITIALIZED}"), ""),
            (&format!("{TOOL_RESULT_LISTENER}{INITIALIZED}"), "error"),
        ],
    );
}

#[test]
fn does_not_report_unresolved_handshake() {
    assert_script_severities(
        "broken-handshake",
        &[
            (
                &format!("{}{INITIALIZED}", build_initialize_call("window.settings")),
                "",
            ),
            (
                &format!(
                    "{}{INITIALIZED}",
                    build_initialize_call("{ ...window.settings }")
                ),
                "",
            ),
            (
                &format!("{TOOL_RESULT_LISTENER}{INITIALIZED} use(window.openai.toolOutput);"),
                "",
            ),
            (
                &format!(
                    r#"{TOOL_RESULT_LISTENER}{INITIALIZED}</script><script src="https://cdn.example/bridge.js">"#
                ),
                "",
            ),
            ("document.title = 'static';", ""),
        ],
    );
}

#[test]
fn reports_misnamed_handshake_once() {
    assert_script_severities(
        "unknown-bridge-method",
        &[
            (
                r#"send({ id: 1, method: "initialize" }); send({ method: "notifications/initialized" });"#,
                "",
            ),
            (
                &format!(
                    r#"{} send({{ id: 2, method: "initialize" }});"#,
                    build_initialize_call("{}")
                ),
                "warning",
            ),
        ],
    );
}

#[test]
fn gives_specific_help_for_unknown_method() {
    for (method, expected_help) in [
        (
            "ui/size-change",
            "Did you mean `ui/notifications/size-changed`?",
        ),
        ("ui/openLink", "Did you mean `ui/open-link`?"),
        ("ui/teleport", "explain unknown-bridge-method"),
        ("ui/notifications/sandbox-resource-ready", "reserved"),
        ("ui/notifications/tool-result", "from the host to the view"),
    ] {
        let output = check_script(&format!(r#"{SEND} send({{ method: "{method}" }});"#), &[]);
        let message = get_message_and_help(&output, "unknown-bridge-method");
        assert!(message.contains(expected_help), "{message}");
    }
}

#[test]
fn consent_depends_on_annotations_gesture_and_arguments() {
    let on_load = "act();";
    let on_click = r#"document.querySelector("button").onclick = act;"#;
    let destructive = json!({ "destructiveHint": true });
    for (trigger, arguments, annotations, expected) in [
        (on_load, "{}", &destructive, "error"),
        (on_click, "{}", &destructive, ""),
        (on_load, "{}", &json!({}), ""),
        (on_click, "{ user_confirmed: true }", &json!({}), "warning"),
        (on_click, "{ confirmed: false }", &destructive, ""),
        (
            on_click,
            "{ approved: true }",
            &json!({ "readOnlyHint": true }),
            "",
        ),
    ] {
        let params = format!(r#"{{ name: "act", arguments: {arguments} }}"#);
        let script = format!(
            r#"{SEND} function act() {{ send({{ id: 2, method: "tools/call", params: {params} }}); }} {trigger}"#
        );
        let output = ServerFixture::new(&script)
            .with_tool(json!({ "name": "act", "annotations": annotations }))
            .check(&[]);
        assert_eq!(
            join_severities(&output, "unconsented-action"),
            expected,
            "{script} {annotations}"
        );
    }
}

#[test]
fn reports_flow_path_and_context_specific_help() {
    let escape_function =
        r#"const esc = (s) => s.replace(/[&<>"']/g, (c) => "&#" + c.charCodeAt(0) + ";");"#;
    for (markup, expected_help) in [
        ("<b>${text}</b>", "`textContent`"),
        ("<b class=${esc(text)}>x</b>", "in quotes"),
        (r#"<a href="${esc(text)}">x</a>"#, "`https:`"),
        (
            r#"<b onclick="open('${esc(text)}')">x</b>"#,
            "`data-` attribute",
        ),
    ] {
        let script = format!(
            "{escape_function}\nconst text = window.openai.toolOutput.text;\ndocument.body.innerHTML = `{markup}`;"
        );
        let output = check_script(&script, &[]);
        let message = get_message_and_help(&output, "html-injection");
        assert!(
            message.starts_with("A tool result") && message.contains(expected_help),
            "{message}"
        );
        let finding = &output.get_findings("html-injection")[0];
        assert_eq!(finding["location"]["line"], 6);
        assert_eq!(finding["related"][0]["location"]["line"], 5, "{finding}");
    }
}
