//! The output of each fix. Every result is linted again and fixed a second time.

use super::inputs::{build_view, join_severities};
use crate::support::TestProject;

const SENDER_CHECK: &str =
    "if (e.source !== window.parent || e.origin !== (window.mcpHostOrigin ??= e.origin)) return;";
const SENDER_RULES: [&str; 3] = [
    "missing-origin-check",
    "weak-origin-check",
    "source-only-check",
];

/// Fixes `file` and returns its text. Asserts that `rules` stop firing and the fix is idempotent.
#[track_caller]
fn fix_and_verify(project: &TestProject, file: &str, arguments: &[&str], rules: &[&str]) -> String {
    let lint_args: Vec<_> = arguments
        .iter()
        .copied()
        .filter(|&flag| flag != "--unsafe-fixes")
        .collect();
    let before = project.run_check(&lint_args);
    assert!(
        rules
            .iter()
            .any(|rule| !join_severities(&before, rule).is_empty()),
        "{}",
        before.stdout
    );
    let fix_args = [arguments, &["--fix"]].concat();
    project.run_check(&fix_args);
    let text = project.read_file(file);
    let after = project.run_check(&lint_args);
    for rule in rules {
        assert_eq!(
            join_severities(&after, rule),
            "",
            "{rule} is still reported in:\n{text}"
        );
    }
    project.run_check(&fix_args);
    assert_eq!(project.read_file(file), text, "the fix is not idempotent");
    text
}

#[track_caller]
fn fix_single_file(file: &str, text: &str, rules: &[&str]) -> String {
    let path = if file.starts_with("server") {
        "."
    } else {
        file
    };
    fix_and_verify(
        &TestProject::with_files(&[(file, text)]),
        file,
        &[path],
        rules,
    )
}

fn build_js_server(html: &str) -> String {
    format!(
        "server.registerResource('view', 'ui://a/view.html', {{}}, () => ({{ contents: [{{\n  \
         uri: 'ui://a/view.html', mimeType: 'text/html;profile=mcp-app', text: {html} }}] }}));\n"
    )
}

fn build_python_server(html: &str) -> String {
    format!(
        "from fastmcp import FastMCP\nmcp = FastMCP('a')\n\
         @mcp.resource('ui://a/view.html', mime_type='text/html;profile=mcp-app')\n\
         def view():\n    return {html}\n"
    )
}

/// Embeds `html` in each kind of string literal. `html` must be one line and use only `"` quotes.
fn embed_in_every_literal_kind(html: &str) -> Vec<(&'static str, String)> {
    let escaped = html.replace('"', "\\\"");
    let escape_braces = |text: &str| text.replace('{', "{{").replace('}', "}}");
    vec![
        ("view.html", html.to_owned()),
        ("server.js", build_js_server(&format!("`{html}`"))),
        ("server.js", build_js_server(&format!("'{html}'"))),
        ("server.js", build_js_server(&format!("\"{escaped}\""))),
        ("server.py", build_python_server(&format!("\"{escaped}\""))),
        ("server.py", build_python_server(&format!("r'{html}'"))),
        (
            "server.py",
            build_python_server(&format!("f\"{}\"", escape_braces(&escaped))),
        ),
        (
            "server.py",
            build_python_server(&format!("f\"\"\"{}\"\"\"", escape_braces(html))),
        ),
        (
            "server.py",
            build_python_server(&format!("'{}'.format()", escape_braces(html))),
        ),
    ]
}

#[test]
fn inserts_sender_check_on_separate_line() {
    let handler = |check: &str| {
        build_view(&format!(
            "addEventListener('message', (e) => {{\n{check}\tuse(e.data);\n}});"
        ))
    };
    let text = fix_single_file("view.html", &handler(""), &SENDER_RULES);
    assert_eq!(text, handler(&format!("\t{SENDER_CHECK}\n")));
}

#[test]
fn adds_sender_check_before_partial_check() {
    for condition in ["e.source === parent", "e.origin.endsWith('host.example')"] {
        let handler = |check: &str| {
            build_view(&format!(
                "addEventListener('message', function (e) {{{check} if ({condition}) use(e.data); }});"
            ))
        };
        assert_eq!(
            fix_single_file("view.html", &handler(""), &SENDER_RULES),
            handler(&format!(" {SENDER_CHECK}"))
        );
    }
}

#[test]
fn adds_type_assertion_to_sender_check_in_typescript() {
    let script =
        "addEventListener('message', (e: MessageEvent) => { document.title = e.data; });\n";
    let text = fix_single_file("view.ts", script, &SENDER_RULES);
    assert!(
        text.contains("(window as { mcpHostOrigin?: string }).mcpHostOrigin"),
        "{text}"
    );
}

#[test]
fn inserts_sender_check_in_every_handler_form() {
    let condition =
        "e.source !== window.parent || e.origin !== (window.mcpHostOrigin ??= e.origin)";
    let destructured_condition = condition
        .replace("e.source", "mcpSource")
        .replace("e.origin", "mcpOrigin");
    for (broken, expected) in [
        (
            "addEventListener('message', (e) => use(e.data));",
            format!("addEventListener('message', (e) => {condition} ? undefined : use(e.data));"),
        ),
        (
            "addEventListener('message', ({ data }) => { use(data); });",
            format!(
                "addEventListener('message', ({{ source: mcpSource, origin: mcpOrigin, data }}) => {{ if ({destructured_condition}) return; use(data); }});"
            ),
        ),
        (
            "window.onmessage = (e) => {\n  use(e.data);\n};",
            format!(
                "window.addEventListener(\"message\", (e) => {{\n  {SENDER_CHECK}\n  use(e.data);\n}});"
            ),
        ),
        (
            "onmessage=receive; function receive(e) { use(e.data); }",
            format!(
                "addEventListener(\"message\", receive); function receive(e) {{ {SENDER_CHECK} use(e.data); }}"
            ),
        ),
    ] {
        assert_eq!(
            fix_single_file("view.html", &build_view(broken), &SENDER_RULES),
            build_view(&expected)
        );
    }
}

#[test]
fn sender_check_is_unsafe_fix_if_it_may_drop_valid_messages() {
    let listener = "function receive(e) { use(e.data); } addEventListener('message', receive);";
    for html in [
        build_view(listener) + "<iframe src='https://player.example/1'></iframe>",
        build_view(&format!("{listener} receive({{ data: 'saved' }});")),
        build_view(&format!(
            "{listener} new MessageChannel().port1.onmessage = receive;"
        )),
        build_view("onmessage = (e) => { greet(e.data); onmessage = (e) => { use(e.data); }; };"),
    ] {
        let project = TestProject::with_files(&[("view.html", &html)]);
        project.run_check(&["view.html", "--fix"]);
        assert_eq!(project.read_file("view.html"), html);
        fix_and_verify(
            &project,
            "view.html",
            &["view.html", "--unsafe-fixes"],
            &SENDER_RULES,
        );
    }
}

pub const BROKEN_VIEW: &str = concat!(
    r#"<!doctype html><p></p><script>"#,
    r#"const send = (m) => parent.postMessage({ jsonrpc: "2.0", ...m }, "*"); "#,
    r#"addEventListener("message", (e) => { "#,
    r#"if (e.data.id === 1) send({ method: "notifications/initialized" }); "#,
    r#"if (e.data.params) document.querySelector("p").textContent = e.data.params.structuredContent.text; }); "#,
    r#"send({ id: 1, method: "initialize", params: { capabilities: {} } });"#,
    r#"</script>"#,
);

#[test]
fn applies_fixes_inside_every_literal_kind() {
    let rules = [
        &SENDER_RULES[..],
        &["broken-handshake", "unknown-bridge-method"],
    ]
    .concat();
    let expected = fix_single_file("view.html", BROKEN_VIEW, &rules);
    assert!(expected.contains(
        r#"params: { protocolVersion: "2026-01-26", appInfo: { name: "view", version: "1.0.0" }, appCapabilities: {} }"#
    ), "{expected}");
    for ((file, broken), (_, expected)) in embed_in_every_literal_kind(BROKEN_VIEW)
        .iter()
        .zip(embed_in_every_literal_kind(&expected))
    {
        assert_eq!(fix_single_file(file, broken, &rules), expected);
    }
}

#[test]
fn rewrites_onmessage_inside_string_literal() {
    let html = "<!doctype html><script>onmessage = ({ data }) => use(data);</script>";
    let expected = fix_single_file("view.html", html, &SENDER_RULES);
    let literal = |html: &str| format!("\"{}\"", html.replace('"', "\\\""));
    for (file, server) in [
        ("server.js", build_js_server as fn(&str) -> String),
        ("server.py", build_python_server),
    ] {
        assert_eq!(
            fix_single_file(file, &server(&literal(html)), &SENDER_RULES),
            server(&literal(&expected))
        );
    }
}

#[test]
fn handshake_fix_preserves_object_formatting() {
    let handshake = |params: &str| {
        build_view(&format!(
            "const send = (m) => parent.postMessage(m, '*'), clientInfo = {{ name: 'a', version: '1' }};\n\
             send({{ jsonrpc: '2.0', method: 'ui/notifications/initialized' }});\n\
             send({{ jsonrpc: '2.0', id: 1, method: 'ui/initialize', params: {params} }});"
        ))
    };
    for (broken, expected) in [
        (
            "{clientInfo, capabilities: {}}",
            "{ protocolVersion: '2026-01-26',appInfo: clientInfo, appCapabilities: {}}",
        ),
        (
            "{\n  'appInfo': clientInfo,\n}",
            "{\n  'protocolVersion': '2026-01-26', 'appCapabilities': {},\n  'appInfo': clientInfo,\n}",
        ),
        (
            "{}",
            "{ protocolVersion: '2026-01-26', appInfo: { name: 'view', version: '1.0.0' }, appCapabilities: {} }",
        ),
    ] {
        assert_eq!(
            fix_single_file("view.html", &handshake(broken), &["broken-handshake"]),
            handshake(expected)
        );
    }
}

fn create_project_with_meta(meta: &str) -> TestProject {
    TestProject::with_files(&[("view.html", &build_view("")), ("meta.json", meta)])
}

#[test]
fn fixes_metadata_that_does_not_widen_policy() {
    let project = create_project_with_meta(
        r#"{"csp": {"connect-src": []}, "permissions": [], "prefers_border": true}"#,
    );
    assert_eq!(
        fix_and_verify(
            &project,
            "meta.json",
            &["view.html", "--meta", "meta.json"],
            &["invalid-metadata"]
        ),
        r#"{"csp": {"connectDomains": []}, "permissions": {}, "prefersBorder": true}"#
    );
}

#[test]
fn policy_widening_fix_requires_unsafe_fixes() {
    for (broken, expected) in [
        (
            r#"{"csp": {"connect_domains": "https://a.example"}}"#,
            r#"{"csp": {"connectDomains": ["https://a.example"]}}"#,
        ),
        (
            r#"{"permissions": ["camera", "clipboard-write"]}"#,
            r#"{"permissions": {"camera": {}, "clipboardWrite": {}}}"#,
        ),
        (
            r#"{"permissions": {"mic": true}}"#,
            r#"{"permissions": {"microphone": {}}}"#,
        ),
    ] {
        let project = create_project_with_meta(broken);
        project.run_check(&["view.html", "--meta", "meta.json", "--fix"]);
        assert_eq!(project.read_file("meta.json"), broken);
        let arguments = ["view.html", "--meta", "meta.json", "--unsafe-fixes"];
        assert_eq!(
            fix_and_verify(&project, "meta.json", &arguments, &["invalid-metadata"]),
            expected
        );
    }
}

#[test]
fn does_not_rename_to_duplicate_key() {
    for meta in [
        r#"{"csp": {"img-src": ["https://a.example"], "font-src": ["https://b.example"]}}"#,
        r#"{"csp": {"resourceDomains": ["https://a.example"], "font-src": ["https://b.example"]}}"#,
    ] {
        let project = create_project_with_meta(meta);
        let output = project.run_check(&[
            "view.html",
            "--meta",
            "meta.json",
            "--fix",
            "--unsafe-fixes",
        ]);
        assert_eq!(
            (output.exit_code, &*project.read_file("meta.json")),
            (1, meta)
        );
    }
}

#[test]
fn fixes_mime_type_in_js_and_python() {
    let html = "'<!doctype html><p>Orders</p>'";
    for (file, expected) in [
        ("server.js", build_js_server(html)),
        ("server.py", build_python_server(html)),
    ] {
        let broken = expected.replace(";profile=mcp-app", "");
        assert_eq!(
            fix_single_file(file, &broken, &["invalid-resource"]),
            expected
        );
    }
}

#[test]
fn fixes_tool_metadata() {
    let server = |config: &str| {
        build_js_server("'<!doctype html>'")
            + &format!("server.registerTool('show', {config}, show);\n")
    };
    let rules = [
        "legacy-metadata",
        "misplaced-metadata",
        "invalid-metadata",
        "invalid-visibility",
    ];
    for (broken, expected) in [
        (
            "{ _meta: { 'ui/resourceUri': 'ui://a/view.html' } }",
            "{ _meta: { 'ui': { 'resourceUri': 'ui://a/view.html' }, 'ui/resourceUri': 'ui://a/view.html' } }",
        ),
        (
            "{ meta: { ui: { resourceUri: 'ui://a/view.html' } } }",
            "{ _meta: { ui: { resourceUri: 'ui://a/view.html' } } }",
        ),
        (
            "{ _meta: { ui: { resource_uri: 'ui://a/view.html', visibility: 'app' } } }",
            "{ _meta: { ui: { resourceUri: 'ui://a/view.html', visibility: ['app'] } } }",
        ),
        (
            "{ _meta: { ui: { visibility: ['Apps'] } } }",
            "{ _meta: { ui: { visibility: ['app'] } } }",
        ),
    ] {
        let project = TestProject::with_files(&[("server.js", &server(broken))]);
        assert_eq!(
            fix_and_verify(&project, "server.js", &[".", "--unsafe-fixes"], &rules),
            server(expected)
        );
    }
}
