//! Projects as they are cloned: views whose build output is missing or stale.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::*;

const SOURCE_PAGE: &str = r#"<script type="module" src="/src/main.ts"></script>"#;
const ENTRY_MODULE: &str = "$HANDSHAKE\n$LISTENER";

fn build_file_server(path: &str) -> String {
    build_registration(&format!("text: readFileSync('{path}', 'utf8')"))
}

fn assert_checked_from_source(files: &[(&str, &str)], expected_locations: &[&str]) {
    let output = check_project(files);
    assert_eq!(get_analysis_errors(&output), [""; 0], "{files:?}");
    assert_eq!(
        get_missing_origin_check_locations(&output),
        expected_locations,
        "{files:?}"
    );
}

#[test]
fn resolves_root_relative_script_and_aliases() {
    let configs = [
        (
            "vite.config.ts",
            "import path from 'path'; export default {resolve: {alias: {'#ui': path.resolve(__dirname, 'web')}}}",
        ),
        (
            "vite.config.mjs",
            "export default {resolve: {alias: [{find: '#ui', replacement: '/web'}]}}",
        ),
        (
            "tsconfig.app.json",
            "{ // comment\n\"compilerOptions\": {\"paths\": {\"#ui/*\": [\"./web/*\"]}}}",
        ),
    ];
    for config in configs {
        let files = [
            ("server.ts", &*build_file_server("dist/ui/view.html")),
            ("ui/view.html", SOURCE_PAGE),
            ("src/main.ts", "import '#ui/bridge';"),
            ("web/bridge.ts", ENTRY_MODULE),
            config,
        ];
        assert_checked_from_source(&files, &["web/bridge.ts:2"]);
    }
}

#[test]
fn reports_missing_source_module_as_incomplete() {
    let output = check_project(&[
        ("server.ts", &build_file_server("dist/view.html")),
        ("view.html", SOURCE_PAGE),
        (
            "src/main.ts",
            "import '~/generated'; import 'react'; $HANDSHAKE",
        ),
    ]);
    assert_eq!(
        get_analysis_errors(&output),
        ["the module `~/generated` was not found."]
    );
}

#[test]
fn finds_bundle_entry_in_build_script() {
    let server =
        build_registration("text: `<p></p><script>${readFileSync('dist/note.js')}</script>`");
    let scripts = [
        (
            "package.json",
            r#"{"scripts": {"build": "tsc && esbuild web/a.ts --bundle --outfile=dist/note.js"}}"#,
        ),
        (
            "scripts/build.mjs",
            "for (const {from, to} of [{from: 'b', to: 'other'}, {from: 'a', to: 'note'}]) build({entryPoints: [`web/${from}.ts`], outfile: `dist/${to}.js`});",
        ),
        (
            "webpack.config.js",
            "module.exports = {entry: {note: './web/a.ts', other: './web/b.ts'}};",
        ),
    ];
    for script in scripts {
        let files = [
            ("server.js", &*server),
            ("web/a.ts", "import './bridge';\n$LISTENER"),
            ("web/b.ts", "import './bridge';\n$LISTENER"),
            ("web/bridge.ts", "$HANDSHAKE"),
            script,
        ];
        assert_checked_from_source(&files, &["web/a.ts:2"]);
    }
}

#[test]
fn pairs_generated_page_with_entry_directory() {
    let files = [
        ("server/index.js", &*build_file_server("assets/map.html")),
        (
            "src/map/index.jsx",
            "createRoot(root).render(<p />);\n$LISTENER",
        ),
        (
            "src/list/index.jsx",
            "createRoot(root).render(<p />);\n$LISTENER",
        ),
    ];
    assert_checked_from_source(&files, &["src/map/index.jsx:2"]);
}

#[test]
fn does_not_pair_output_with_source_of_another_view() {
    let server = ["a", "b"].map(|name| {
        build_file_server(&format!("dist/{name}/app.html")).replace("t/view", &format!("t/{name}"))
    });
    let output = check_project(&[
        ("server.js", &server.join("\n")),
        ("a/app.html", SOURCE_PAGE),
        ("src/main.ts", ENTRY_MODULE),
    ]);
    assert_eq!(
        get_locations(&output, "analysis-incomplete"),
        ["server.js:2"]
    );
}

#[test]
fn checks_page_that_server_downloads_from_itself() {
    let build_server = |request| {
        build_registration(&format!(
            "text: `<html>${{await (await {request}).text()}}</html>`"
        ))
    };
    let next_server = build_server("fetch(`${process.env.URL}/note`)");
    let files = [
        ("app/mcp/route.ts", &*next_server),
        (
            "app/layout.tsx",
            "$LISTENER; const send = window.fetch; window.fetch = (url) => send(url);",
        ),
        ("app/page.tsx", "$LISTENER"),
        ("app/(views)/note/page.tsx", "$LISTENER"),
    ];
    assert_checked_from_source(&files, &["app/(views)/note/page.tsx:1", "app/layout.tsx:1"]);
    assert_eq!(check_project(&files[..3]).exit_code, 2);

    let worker = build_server("env.ASSETS.fetch(new Request('https://assets.example/'))");
    let files = [
        ("src/worker.ts", &*worker),
        ("index.html", SOURCE_PAGE),
        ("src/main.ts", ENTRY_MODULE),
    ];
    assert_checked_from_source(&files, &["src/main.ts:2"]);
}

#[test]
fn names_stale_build_and_checks_both() {
    let project = create_project(&[
        ("server.ts", &build_file_server("dist/view.html")),
        (
            "dist/view.html",
            "<script>$HANDSHAKE top.postMessage(1, '*');</script>",
        ),
        ("view.html", SOURCE_PAGE),
        ("src/main.ts", ENTRY_MODULE),
    ]);
    assert!(!project.run_cli(&["check"]).stdout.contains("stale"));
    let build = File::options()
        .write(true)
        .open(project.path().join("dist/view.html"));
    (build
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(60)))
    .unwrap();
    assert!(project.run_cli(&["check"]).stdout.contains("stale"));
    let output = project.run_check(&[]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["src/main.ts:2"]
    );
    assert!(get_locations(&output, "wildcard-target").contains(&"dist/view.html:1".to_owned()));
}

#[test]
fn named_file_has_findings_of_whole_project() {
    let project = create_project(&[
        ("package.json", "{}"),
        (
            "server.ts",
            &build_registration("text: readFileSync('dist/view.html'), _meta: META")
                .replace("server.", "import {META} from './meta'; server."),
        ),
        (
            "meta.ts",
            "export const META = {ui: {csp: {frameDomains: ['*']}}};",
        ),
        ("view.html", SOURCE_PAGE),
        (
            "src/main.ts",
            "import {load} from './load'; $HANDSHAKE load('https://api.example.com/');",
        ),
        ("src/load.ts", "export const load = (url) => fetch(url);"),
        ("other.html", &build_view()),
    ]);
    let list_findings = |arguments: &[&str], name: &str| {
        let report = project.run_check(arguments).parse_json();
        let findings = report["findings"].as_array().unwrap().iter();
        Vec::from_iter(
            findings
                .filter(|it| it["location"]["path"] == name)
                .map(|it| it["message"].clone()),
        )
    };
    for name in ["meta.ts", "src/main.ts", "src/load.ts", "server.ts"] {
        let expected_findings = list_findings(&[], name);
        assert_eq!(expected_findings.is_empty(), name == "server.ts", "{name}");
        assert_eq!(list_findings(&[name], name), expected_findings, "{name}");
    }
    let output = project.run_check(&["src/load.ts", "meta.ts"]);
    assert_eq!(describe_apps(&output), ["ui://t/view view.html []"]);
    assert_eq!(output.get_severities("undeclared-origin"), ["error"]);
}

#[test]
fn follows_page_from_server_entry_into_registration_helper() {
    let helper = format!(
        "export function add(server, html) {{ {} }}",
        build_registration("text: html")
    );
    let route = "import {add} from './add';
        createMcpHandler(async (server) => add(server, await (await fetch(new URL('note', process.env.URL))).text()));";
    let files = [
        ("app/mcp/route.ts", route),
        ("app/mcp/add.ts", &helper),
        ("app/note/page.tsx", "$LISTENER"),
    ];
    assert_checked_from_source(&files, &["app/note/page.tsx:1"]);
}

#[test]
fn keeps_python_module_next_to_view_manifest_in_its_package() {
    let output = check_project(&[
        (
            "tools.py",
            "from ui.resource import URI\n@mcp.tool(app=AppConfig(resource_uri=URI))\ndef show(): pass\n",
        ),
        (
            "ui/resource.py",
            "URI = 'ui://t/view'\n@mcp.resource(URI)\ndef view(): return '<p>a</p>'\n",
        ),
        ("ui/package.json", "{}"),
        (
            "ui/sample.js",
            "export default {content: [], _meta: {ui: {resourceUri: 'ui://t/view'}}};",
        ),
    ]);
    assert_eq!(describe_apps(&output), ["ui://t/view ui/resource.py []"]);
    assert!(output.get_findings("late-ui-binding").is_empty());
}
