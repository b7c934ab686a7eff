//! Inputs that must not lower a finding to a note, or hide code from the report.

use serde_json::json;

use super::inputs::{ServerFixture, check_script, join_severities};
use crate::support::{CommandOutput, TestProject};

const SCRIPT_URL: &str = "https://a.example/a@1.2.3/a.js";

fn check_html(html: &str) -> CommandOutput {
    TestProject::with_files(&[("view.html", html), ("meta.json", "{}")]).run_check(&[
        "view.html",
        "--meta",
        "meta.json",
    ])
}

#[track_caller]
fn assert_severities(rule: &str, cases: &[(&str, &str)]) {
    for (html, expected) in cases {
        let output = check_html(&html.replace("URL", SCRIPT_URL));
        assert_eq!(join_severities(&output, rule), *expected, "{html}");
    }
}

#[test]
fn only_a_valid_hash_lowers_an_external_script() {
    let create_script = |hash| {
        format!(
            "<script>const s = document.createElement('script'); s.src = 'URL'; s.crossOrigin = ''; s.integrity = '{hash}';</script>"
        )
    };
    assert_severities(
        "external-script",
        &[
            ("<script src=URL disabled></script>", "warning"),
            ("<script src=URL rel=icon></script>", "warning"),
            ("<template><script src=URL></script></template>", "warning"),
            (
                "<script src=URL crossorigin integrity=x></script>",
                "warning",
            ),
            (
                "<script src=URL crossorigin integrity='sha1-AAAA sha256-!'></script>",
                "warning",
            ),
            (
                "<script src=URL crossorigin integrity='x sha384-AA=='></script>",
                "note",
            ),
            (
                r#"<script type=importmap>{"imports": {"a": "URL"}, "integrity": {"URL": "x"}}</script>"#,
                "warning",
            ),
            (&create_script(""), "warning"),
            (&create_script("sha384-AAAA"), "note"),
        ],
    );
}

#[test]
fn finds_generated_external_scripts() {
    assert_severities(
        "external-script",
        &[
            (
                "<script>document.write('<SCRIPT SRC=URL><\\/SCRIPT>')</script>",
                "warning",
            ),
            (
                "<script>document.body.innerHTML = '<script src=URL><\\/script>'</script>",
                "",
            ),
            (
                "<script>document.createElementNS(namespace, 'script').setAttribute('href', 'URL')</script>",
                "warning",
            ),
        ],
    );
}

#[test]
fn finds_each_kind_of_navigation() {
    assert_severities(
        "csp-bypass",
        &[
            ("<form disabled action=URL></form>", "warning"),
            (
                "<p><template shadowrootmode=open><form action=URL></form></template>",
                "warning",
            ),
            ("<template><form action=URL></form></template>", "note"),
            ("<script>open('URL', '_self')</script>", "warning"),
            ("<script>open('URL')</script>", ""),
            ("<script>navigation.navigate('URL')</script>", "warning"),
            (
                "<script>document.body.innerHTML = '<meta http-equiv=refresh content=0;url=URL>'</script>",
                "warning",
            ),
        ],
    );
}

#[test]
fn bundled_navigation_to_the_current_entry_is_not_a_bypass() {
    let padding = "Math.min(1,2);".repeat(500);
    let html =
        format!("<script>navigation.navigate(navigation.currentEntry.url);{padding}</script>");
    assert_severities("csp-bypass", &[(&html, "")]);
}

#[test]
fn checks_every_candidate_of_an_assigned_srcset() {
    let html =
        "<script>new Image().srcset = 'https://a.example/1 1x, https://b.example/2 2x'</script>";
    assert_severities("undeclared-origin", &[(html, "error error")]);
}

#[test]
fn counts_generated_code_as_unanalyzed() {
    for (script, expected_count) in [
        ("document.write('<script>run()<\\/script>')", 1),
        (
            "document.body.innerHTML = '<img onerror=\"eval(name)\">'",
            1,
        ),
        ("document.body.innerHTML = '<b onclick=\"show(1)\">'", 0),
        (
            "const s = document.createElement('script'); s.textContent = 'run()';",
            1,
        ),
    ] {
        let report = check_script(script, &[]).parse_json();
        let locations = report["apps"][0]["observed"]["unanalyzedCode"].as_array();
        assert_eq!(locations.unwrap().len(), expected_count, "{script}");
    }
}

#[test]
fn bare_declaration_does_not_hide_a_global() {
    let listener = "addEventListener('message', e => use(e.data));";
    for (declaration, expected) in [
        ("var addEventListener;", "error"),
        ("var addEventListener = () => {};", ""),
    ] {
        let output = check_script(&format!("{declaration} {listener}"), &[]);
        assert_eq!(
            join_severities(&output, "missing-origin-check"),
            expected,
            "{declaration}"
        );
    }
}

#[test]
fn development_branch_of_a_third_party_keeps_its_severity() {
    let script = format!(
        "if (process.env.NODE_ENV !== 'production') {{ top.postMessage(1, '*'); document.createElement('script').src = '{SCRIPT_URL}'; }}"
    );
    for (output, expected) in [
        (check_script(&script, &[]), ["note", "note"]),
        (
            check_script(&script, &["--untrusted"]),
            ["error", "warning"],
        ),
        (ServerFixture::new(&script).check(&[]), ["error", "warning"]),
    ] {
        assert_eq!(
            ["wildcard-target", "external-script"].map(|rule| join_severities(&output, rule)),
            expected
        );
    }
}

#[test]
fn wildcard_is_a_fallback_only_if_it_replaces_the_pinned_post() {
    let listener = "let origin; addEventListener('message', e => { if (e.source === parent) origin = e.origin; });";
    for (branch, expected) in [
        ("if (m.a) parent.postMessage(m, '*');", "warning"),
        ("if (!origin) return parent.postMessage(m, '*');", "note"),
    ] {
        let script = format!(
            "{listener} function send(m) {{ {branch} parent.postMessage(m, origin); }} send(window.m);"
        );
        assert_eq!(
            join_severities(&check_script(&script, &[]), "wildcard-target"),
            expected,
            "{branch}"
        );
    }
}

#[test]
fn duplicate_tool_name_does_not_hide_a_destructive_call() {
    let server = ServerFixture::new("openai.callTool('act', {});")
        .with_tool(json!({ "name": "act", "annotations": { "readOnlyHint": true } }))
        .with_tool(json!({ "name": "act", "annotations": { "destructiveHint": true } }));
    assert_eq!(
        join_severities(&server.check(&[]), "unconsented-action"),
        "error"
    );
}

#[test]
fn finds_hidden_text_in_a_parameter_name() {
    let schema = json!({ "type": "object", "properties": { "q\u{e0068}\u{e0069}": {} } });
    let server = ServerFixture::new("").with_tool(json!({ "name": "find", "inputSchema": schema }));
    assert_eq!(
        join_severities(&server.check(&[]), "hidden-instructions"),
        "error"
    );
}

#[test]
fn downloaded_page_is_incomplete_and_not_an_injection() {
    let server = r#"import httpx
@mcp.resource("ui://a/view", mime_type="text/html;profile=mcp-app")
async def view():
    async with httpx.AsyncClient() as client:
        return (await client.get("https://cdn.example/view")).text
"#;
    let output = TestProject::with_files(&[("server.py", server)]).run_check(&["."]);
    assert_eq!(output.parse_json()["verdict"], "incomplete");
    assert_eq!(output.get_severities("html-injection"), [""; 0]);
}
