//! Metadata that server code computes: conditional entries, data models and private records.

use super::{build_registration, check_project, describe_apps, get_locations};

fn describe_javascript_app(declarations: &str, domains: &str) -> String {
    let members =
        format!(r#"text: "<p>a</p>", _meta: {{ui: {{csp: {{connectDomains: {domains}}}}}}}"#);
    let source = format!("{declarations}\n{}", build_registration(&members));
    describe_apps(&check_project(&[("server.js", &source)])).remove(0)
}

fn build_python_server(declarations: &str, meta: &str) -> String {
    format!(
        r#"import os
from fastmcp import FastMCP
from fastmcp.apps import ResourceCSP
mcp = FastMCP("t")
{declarations}
@mcp.resource("ui://t/view", mime_type="$MIME", meta={meta})
def view():
    return "<p>a</p>"
"#
    )
}

#[test]
fn omits_an_empty_origin_only_if_a_guard_excludes_it() {
    let declarations = r#"const own = flag() ? "https://a.example" : "";
const list = []; if (own !== "") list.push(own);"#;
    for (domains, expected) in [
        ("own ? [own] : []", "[https://a.example]"),
        ("[own].filter(Boolean)", "[https://a.example]"),
        ("list", "[https://a.example]"),
        ("[own]", "[https://a.example ]"),
    ] {
        let app = describe_javascript_app(declarations, domains);
        assert_eq!(
            app,
            format!("ui://t/view server.js {expected}"),
            "{domains}"
        );
    }
}

#[test]
fn omits_an_empty_origin_that_python_filters_out() {
    for domains in ["[it for it in [own] if it]", "list(filter(None, [own]))"] {
        let source = build_python_server(
            r#"own = "https://a.example" if os.getenv("A") else """#,
            &format!(r#"{{"ui": {{"csp": {{"connectDomains": {domains}}}}}}}"#),
        );
        let apps = describe_apps(&check_project(&[("server.py", &source)]));
        assert_eq!(
            apps,
            ["ui://t/view server.py [https://a.example]"],
            "{domains}"
        );
    }
}

#[test]
fn omits_a_loopback_origin_only_if_development_mode_is_opt_in() {
    let declarations = r#"const isDev = process.env.NODE_ENV === "development";
const local = ["ws://127.0.0.1:1"];"#;
    let origin = r#"["ws://localhost:1"]"#;
    for (domains, expected) in [
        (format!("isDev ? {origin} : []"), "[]"),
        (format!("process.env.DEV_MODE ? {origin} : []"), "[]"),
        ("[...(isDev ? local : [])]".to_owned(), "[]"),
        (format!("isDev ? [] : {origin}"), "[ws://localhost:1]"),
        (
            format!("process.env.NODE_ENV !== 'production' ? {origin} : []"),
            "[ws://localhost:1]",
        ),
        (
            format!("(process.env.MODE ?? 'dev') === 'dev' ? {origin} : []"),
            "[ws://localhost:1]",
        ),
        (r#"isDev ? ["*"] : []"#.to_owned(), "[*]"),
    ] {
        let app = describe_javascript_app(declarations, &domains);
        assert_eq!(
            app,
            format!("ui://t/view server.js {expected}"),
            "{domains}"
        );
    }
}

#[test]
fn model_dump_uses_camel_case_only_with_by_alias() {
    let count_findings = |meta| {
        let source = build_python_server("csp = ResourceCSP(connect_domains=[])", meta);
        let output = check_project(&[("server.py", &source)]);
        output.get_findings("invalid-metadata").len()
    };
    let valid =
        r#"{"ui": {"csp": csp.model_dump(by_alias=True)}, "openai/widgetCSP": csp.model_dump()}"#;
    assert_eq!(count_findings(valid), 0);
    assert_eq!(count_findings(r#"{"ui": {"csp": csp.model_dump()}}"#), 1);
}

#[test]
fn reports_a_python_resource_that_returns_a_dict() {
    let source = build_python_server("", "{}").replace(r#""<p>a</p>""#, r#"{"text": "<p>a</p>"}"#);
    let output = check_project(&[("server.py", &source)]);
    let findings = output.get_findings("invalid-resource");
    assert!((findings.iter()).any(|it| it["message"].as_str().unwrap().contains("as JSON")));
}

#[test]
fn a_private_record_is_not_a_read_item() {
    let source = r#"const record = {uri: "ui://t/view", text: "<p>a</p>", meta: {ui: {csp: {connectDomains: ["https://a.example"]}}}};
server.setRequestHandler(ReadResourceRequestSchema, () => ({contents: [
  {uri: record.uri, mimeType: "$MIME", text: record.text, _meta: record.meta}]}));"#;
    let output = check_project(&[("server.js", source)]);
    assert_eq!(
        describe_apps(&output),
        ["ui://t/view server.js [https://a.example]"]
    );
    assert!(output.get_findings("misplaced-metadata").is_empty());
}

#[test]
fn a_result_may_embed_any_of_the_declared_views() {
    let source = r#"const views = [{name: "a", uri: "ui://t/a", html: "<p>a</p>"}, {name: "b", uri: "ui://t/b", html: "<p>b</p>"}];
for (const view of views) {
  server.registerResource(view.name, view.uri, {}, () => ({contents: [{uri: view.uri, mimeType: "$MIME", text: view.html}]}));
  server.registerTool(view.name, {_meta: {ui: {resourceUri: view.uri}}}, show);
}
const embed = view => ({type: "resource", resource: {uri: view.uri, mimeType: "$MIME", text: view.html}});
const show = request => ({content: [embed(views[request.index])]});"#;
    let output = check_project(&[("server.js", source)]);
    assert_eq!(describe_apps(&output).len(), 2);
    assert!(get_locations(&output, "late-ui-binding").is_empty());
}
