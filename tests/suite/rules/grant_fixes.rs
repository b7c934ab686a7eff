//! The fixes of `undeclared-origin` and `undeclared-permission`.

use crate::support::TestProject;

const FETCH_VIEW: &str = "<!doctype html><script>fetch('https://api.example/v1')</script>";
const COPY_VIEW: &str =
    "<!doctype html><button onclick=\"navigator.clipboard.writeText('a')\">Copy</button>";
const JS_SERVER: &str = r#"import { readFileSync } from "node:fs";
const text = readFileSync(new URL("view.html", import.meta.url), "utf8");
const BASE = [], connectDomains = [];
server.registerResource("view", "ui://a/view.html", {}, () => ({ contents: [{
  uri: "ui://a/view.html", mimeType: "text/html;profile=mcp-app",
  CODE
}] }));
"#;
const PYTHON_SERVER: &str = r#"from pathlib import Path
from fastmcp import FastMCP
from fastmcp.apps import AppConfig, ResourceCSP
BASE = []
mcp = FastMCP("a")
@mcp.resource(CODE)
def view():
    return (Path(__file__).parent / "view.html").read_text()
"#;

fn create_project(name: &str, text: &str, view: &str) -> (TestProject, &'static [&'static str]) {
    let arguments: &[_] = match name {
        "meta.json" => &["view.html", "--meta", "meta.json"],
        _ => &["."],
    };
    (
        TestProject::with_files(&[(name, text), ("view.html", view)]),
        arguments,
    )
}

/// Asserts that only `--unsafe-fixes` turns `before` into `after`, and that the result passes.
#[track_caller]
fn assert_fixed(name: &str, view: &str, before: &str, after: &str) {
    let (project, arguments) = create_project(name, before, view);
    project.run_check(&[arguments, &["--fix"]].concat());
    assert_eq!(project.read_file(name), before);
    let output = project.run_check(&[arguments, &["--fix", "--unsafe-fixes"]].concat());
    assert_eq!(project.read_file(name), after);
    assert_eq!(output.parse_json()["verdict"], "pass", "{}", output.stdout);
}

/// In each of `cases`, `«old|new»` marks an edit.
#[track_caller]
fn assert_edits(name: &str, template: &str, view: &str, cases: &[&str]) {
    let edit = regex::regex!(r"«([^|]*)\|([^»]*)»");
    for case in cases {
        let text = template.replace("CODE", case);
        assert_fixed(
            name,
            view,
            &edit.replace_all(&text, "$1"),
            &edit.replace_all(&text, "$2"),
        );
    }
}

#[test]
fn adds_origin_in_json() {
    let cases = [
        r#"{"csp": {"connectDomains": [«|"https://api.example"»]}}"#,
        r#"{"csp": {"connectDomains": «null|["https://api.example"]»}}"#,
        r#"{"ui": {"csp": {«| "connectDomains": ["https://api.example"] »}}}"#,
        r#"{«| "csp": { "connectDomains": ["https://api.example"] } »}"#,
        r#"{"uri": "ui://a/1"«|, "_meta": { "ui": { "csp": { "connectDomains": ["https://api.example"] } } }»}"#,
        "\u{feff}{\r\n\t\"prefersBorder\": true«|,\r\n\t\"csp\": { \"connectDomains\": [\"https://api.example\"] }»\r\n}\r\n",
        r#"{"ui": {"csp": {"connectDomains": [«|"https://api.example"»]}}, "openai/widgetCSP": {"connect_domains": [«|"https://api.example"»]}}"#,
    ];
    assert_edits("meta.json", "CODE", FETCH_VIEW, &cases);
}

#[test]
fn adds_origin_in_typescript() {
    let cases = [
        "text,«|\n  _meta: { ui: { csp: { connectDomains: [\"https://api.example\"] } } },»",
        "text: text«|,» // the view's `HTML`«|\n  _meta: { ui: { csp: { connectDomains: [\"https://api.example\"] } } }»",
        "text, _meta: { ui: { 'prefersBorder': true«|, 'csp': { 'connectDomains': ['https://api.example'] }» } }",
        "text, _meta: { ui: { csp: { connectDomains: [«|\"https://api.example\"»] as string[] } } }",
        "text, _meta: { ui: { csp: { connectDomains: «BASE|[...BASE, \"https://api.example\"]», frameDomains: BASE } } }",
        "text, _meta: { ui: { csp: { connectDomains«|: [...connectDomains, \"https://api.example\"]» } } }",
        "text, _meta: { ui: { /* csp: null */ note: \"csp: null\"«|, csp: { connectDomains: [\"https://api.example\"] }» } }",
        "text, _meta: { ui: { other: { csp: null }, csp: «null|{ connectDomains: [\"https://api.example\"] }» } }",
        "text, _meta: { ui: { csp: «undefined|{ connectDomains: [\"https://api.example\"] }» } }",
    ];
    assert_edits("server.ts", JS_SERVER, FETCH_VIEW, &cases);
}

#[test]
fn adds_origin_in_python() {
    let cases = [
        r#""ui://a/view.html"«|, meta={"ui": {"csp": {"connectDomains": ["https://api.example"]}}}»"#,
        r#""ui://a/view.html", meta=«None|{"ui": {"csp": {"connectDomains": ["https://api.example"]}}}»"#,
        "\n    'ui://a/view.html',  # the view«|\n    meta={'ui': {'csp': {'connectDomains': ['https://api.example']}}},»\n",
        r#""ui://a/view.html", meta={"ui": {«|"csp": {"connectDomains": ["https://api.example"]}»}}"#,
        r#""ui://a/view.html", app=AppConfig(«|csp=ResourceCSP(connect_domains=["https://api.example"])»)"#,
        r#""ui://a/view.html", app=AppConfig(csp=ResourceCSP(frame_domains=[]«|, connect_domains=["https://api.example"]»))"#,
        r#""ui://a/view.html", app=AppConfig(csp=ResourceCSP(connect_domains=«BASE|[*BASE, "https://api.example"]»))"#,
    ];
    assert_edits("server.py", PYTHON_SERVER, FETCH_VIEW, &cases);
}

#[test]
fn adds_permission_and_imports_its_class() {
    let cases = [r#"{"csp": {}«|, "permissions": { "clipboardWrite": {} }»}"#];
    assert_edits("meta.json", "CODE", COPY_VIEW, &cases);
    let cases = ["text, _meta: { ui: { permissions: {«| clipboardWrite: {} »} } }"];
    assert_edits("server.ts", JS_SERVER, COPY_VIEW, &cases);
    let template = PYTHON_SERVER.replace("AppConfig,", "AppConfig«|, ResourcePermissions»,");
    let cases = [
        r#""ui://a/view.html", app=AppConfig(prefers_border=True«|, permissions=ResourcePermissions(clipboard_write={})»)"#,
    ];
    assert_edits("server.py", &template, COPY_VIEW, &cases);
}

#[test]
fn adds_keyword_argument_for_official_python_sdk() {
    let template = r#"from pathlib import Path
from mcp.server.apps import Apps«|, ResourceCsp»
apps = Apps()
apps.add_html_resource("ui://a/view.html", (Path(__file__).parent / "view.html").read_text()CODE«|, csp=ResourceCsp(connect_domains=["https://api.example"])»)
"#;
    assert_edits(
        "server.py",
        template,
        FETCH_VIEW,
        &["", ", prefers_border=True"],
    );
}

#[test]
fn does_not_add_import_to_docstring() {
    let template = r#""""Usage:

from mcp.server.apps import Apps
"""
from __future__ import annotations
«|from mcp.server.apps import ResourceCsp
»from pathlib import Path
import mcp.server.apps
apps = mcp.server.apps.Apps()
apps.add_html_resource("ui://a/view.html", (Path(__file__).parent / "view.html").read_text()«|, csp=ResourceCsp(connect_domains=["https://api.example"])»)
"#;
    assert_edits("server.py", "CODE", FETCH_VIEW, &[template]);
}

#[test]
fn keeps_list_entry_and_read_item_equal() {
    let meta = r#"_meta: { ui: { csp: { connectDomains: [«|"https://api.example"»] } } }"#;
    let template = JS_SERVER.replace("{}, ()", &format!("{{ {meta} }}, ()"));
    assert_edits(
        "server.ts",
        &template,
        FETCH_VIEW,
        &[&format!("text, {meta}")],
    );
}

#[test]
fn one_diff_adds_every_grant() {
    let images =
        String::from_iter((0..20).map(|index| format!("<img src='https://i{index}.example/a'>")));
    let (project, arguments) = create_project(
        "meta.json",
        "{}\n",
        &format!("{FETCH_VIEW}{COPY_VIEW}{images}"),
    );
    let diff = project
        .run_cli(&[&["check", "--diff", "--unsafe-fixes"], arguments].concat())
        .stdout;
    let added_line = diff.lines().last().unwrap();
    project.write_file("meta.json", added_line.strip_prefix('+').unwrap());
    assert_eq!(
        project.run_check(arguments).parse_json()["verdict"],
        "pass",
        "{diff}"
    );
}

#[test]
fn renames_misspelled_key_instead_of_adding_a_second_one() {
    let before = r#"{"csp": {"connect_domains": []}}"#;
    let after = r#"{"csp": {"connectDomains": ["https://api.example"]}}"#;
    let (project, arguments) = create_project("meta.json", before, FETCH_VIEW);
    project.run_check(&[arguments, &["--fix", "--unsafe-fixes"]].concat());
    assert_eq!(project.read_file("meta.json"), after);
}

#[test]
fn offers_no_fix_for_a_disabled_permission_or_a_conditional_list() {
    let conditional = "text, _meta: { ui: { csp: { connectDomains: process.env.A ? [] : [] } } }";
    for (name, text, view, rule) in [
        (
            "meta.json",
            r#"{"permissions": {"clipboardWrite": false}}"#,
            COPY_VIEW,
            "undeclared-permission",
        ),
        (
            "server.ts",
            &JS_SERVER.replace("CODE", conditional),
            FETCH_VIEW,
            "undeclared-origin",
        ),
    ] {
        let (project, arguments) = create_project(name, text, view);
        assert_eq!(
            project.run_check(arguments).get_findings(rule)[0]["fixable"],
            false
        );
    }
}

#[test]
fn help_names_python_keyword_argument() {
    for (csp, expected) in [
        (
            "ResourceCSP()",
            r#"Add `connect_domains=["https://api.example"]` to `ResourceCSP(…)`."#,
        ),
        (
            "ResourceCSP(connect_domains=[])",
            r#"Add `"https://api.example"` to `connect_domains` in `ResourceCSP(…)`."#,
        ),
    ] {
        let code = format!("\"ui://a/view.html\", app=AppConfig(csp={csp})");
        let (project, arguments) = create_project(
            "server.py",
            &PYTHON_SERVER.replace("CODE", &code),
            FETCH_VIEW,
        );
        assert_eq!(
            project
                .run_check(arguments)
                .get_findings("undeclared-origin")[0]["help"],
            expected
        );
    }
}

#[test]
fn adds_grants_to_the_options_of_a_framework() {
    let build_server = |options: &str| {
        format!(
            "import {{ MCPServer }} from \"mcp-use\";\nconst server = new MCPServer({{}});\nserver.tool({{ name: \"show\", view: {{ name: \"map\"{options} }} }}, show);\n"
        )
    };
    let view = "export default () => <p onClick={() => { fetch('https://api.example/1'); navigator.clipboard.writeText('a'); }} />;";
    let expected = r#", csp: { connectDomains: ["https://api.example"] }, permissions: { clipboardWrite: {} }"#;
    for options in [
        ", csp: {}",
        ", csp: { connectDomains: [] }, permissions: {}",
    ] {
        let project = TestProject::with_files(&[
            ("package.json", r#"{"dependencies": {"mcp-use": "^2.0.0"}}"#),
            ("index.ts", &build_server(options)),
            ("views/map/view.tsx", view),
        ]);
        let help = project
            .run_check(&[])
            .get_findings("undeclared-permission")
            .remove(0)["help"]
            .to_string();
        assert!(
            help.contains("index.ts:3") && !help.contains("_meta"),
            "{help}"
        );
        project.run_check(&["--fix", "--unsafe-fixes"]);
        assert_eq!(project.read_file("index.ts"), build_server(expected));
    }
}
