//! The identity, inventory and consistency of a review.

use std::process::Command;

use mcp_app_lint::source::digest::{hash_file, hash_text};
use scraper::{Html, Selector};
use serde_json::json;

use super::create_view;
use crate::recognition::build_bundle;
use crate::support::{TestProject, get_repository_path};

const SERVER: &str = r#"import { readFileSync } from "node:fs";
const text = readFileSync(new URL("view.html", import.meta.url), "utf8");
server.registerTool("show", { annotations: { readOnlyHint: true }, _meta: { ui: { resourceUri: "ui://a/view.html" } } }, show);
server.registerResource("view", "ui://a/view.html", {}, () => ({ contents: [{
  uri: "ui://a/view.html", mimeType: "text/html;profile=mcp-app", text, _meta: { ui: UI } }] }));"#;
const SCRIPT: &str = r#"fetch("https://api.shop.example/1"); new Image().src = "https://stats.example/1";
document.onclick = () => { openai.callTool("show", {}); navigator.clipboard.writeText("a"); };"#;

fn write_server(project: &TestProject, directory: &str, ui: &str, script: &str) {
    let manifest = json!({ "name": format!("@shop/{directory}"), "version": "1.2.3" });
    project.write_file(&format!("{directory}/package.json"), manifest.to_string());
    project.write_file(&format!("{directory}/server.js"), SERVER.replace("UI", ui));
    project.write_file(&format!("{directory}/view.html"), create_view(script));
}

#[test]
fn identifies_archive_and_view() {
    let project = TestProject::with_files(&[]);
    write_server(&project, "package", "{}", SCRIPT);
    let mut tar = Command::new("tar");
    let status = tar
        .args(["czf", "a.tgz", "package"])
        .current_dir(project.path())
        .status();
    assert!(status.unwrap().success());
    let archive_digest = hash_file(&project.path().join("a.tgz")).unwrap();
    let view_digest = hash_text(&create_view(SCRIPT));
    for format in ["review", "html", "json"] {
        let render = || {
            project
                .run_cli(&["check", "a.tgz", "--format", format])
                .stdout
        };
        let report = render();
        for expected in [
            "@shop/package",
            "1.2.3",
            &archive_digest,
            &view_digest,
            env!("CARGO_PKG_VERSION"),
        ] {
            assert!(report.contains(expected), "{expected} is not in {report}");
        }
        assert_eq!(render(), report);
    }
    assert_eq!(hash_text("abc")[..16], *"ba7816bf8f01cfea");
}

#[test]
fn view_digest_covers_local_scripts() {
    let project = TestProject::with_files(&[("view.html", "<script src='a.js'></script>")]);
    let compute_digest = |script| {
        project.write_file("a.js", script);
        project.run_check(&["view.html"]).parse_json()["apps"][0]["sha256"].take()
    };
    assert_ne!(compute_digest("1;"), compute_digest("2;"));
}

#[test]
fn audit_and_its_snapshot_have_the_same_identity() {
    let project = TestProject::with_files(&[]);
    let server = get_repository_path("tests/servers/sdk-2026.mjs");
    let audit = [
        "audit",
        "--format",
        "json",
        "--save",
        "s.json",
        "--",
        "node",
        server.to_str().unwrap(),
        "stdio",
    ];
    let audited = project.run_cli(&audit).parse_json()["servers"][0].take();
    let checked = project.run_check(&["s.json"]).parse_json()["servers"][0].take();
    assert_eq!(
        audited["sha256"],
        hash_file(&project.path().join("s.json")).unwrap()
    );
    assert!(regex::regex!(r"^\d{4}-\d\d-\d\d$").is_match(audited["auditDate"].as_str().unwrap()));
    assert_eq!(audited, checked);
}

#[test]
fn json_has_the_inventory() {
    let project = TestProject::with_files(&[]);
    write_server(
        &project,
        "a",
        "{ csp: { connectDomains: ['https://api.shop.example'] } }",
        SCRIPT,
    );
    let report = project.run_check(&["a"]).parse_json();
    assert_eq!(
        report["servers"][0]["tools"],
        json!([{
            "name": "show", "resourceUris": ["ui://a/view.html"], "visibleToModel": true,
            "visibleToApp": true, "readOnly": true, "destructive": false,
        }])
    );
    let create_origin = |origin, list, status| json!({ "origin": origin, "list": list, "status": status, "possiblyUnreachable": false });
    assert_eq!(
        report["apps"][0]["observed"],
        json!({
            "libraries": [], "bridges": ["openai"], "bridgeMethods": ["tools/call"],
            "toolCalls": [{ "name": "show", "trigger": "gesture" }],
            "origins": [
                create_origin("https://api.shop.example", "connectDomains", "allowed"),
                create_origin("https://stats.example", "resourceDomains", "blocked"),
            ],
            "permissionUses": [{ "permission": "clipboardWrite", "trigger": "gesture" }],
            "unanalyzedCode": [],
        })
    );
}

#[test]
fn html_summary_indexes_servers_by_domain_and_permission() {
    let project = TestProject::with_files(&[]);
    let ui = "{ csp: { connectDomains: ['https://api.shop.example'] }, permissions: { clipboardWrite: {} } }";
    write_server(&project, "a", ui, SCRIPT);
    write_server(&project, "b", ui, "");
    write_server(&project, "c", "loadPolicy()", "");
    let document = Html::parse_document(
        &project
            .run_cli(&["check", "a", "b", "c", "--format", "html"])
            .stdout,
    );
    let select_texts = |selector| {
        let selector = Selector::parse(selector).unwrap();
        let elements = document.select(&selector);
        Vec::from_iter(elements.map(|element| {
            let texts = element
                .text()
                .map(str::trim)
                .filter(|text| !text.is_empty());
            Vec::from_iter(texts).join(" | ")
        }))
    };
    assert_eq!(
        select_texts(".index tbody"),
        [
            "api.shop.example | Requests | declared, used | a | Requests | declared, unused | b",
            "stats.example | Scripts, styles and media | undeclared, blocked | a",
            "clipboardWrite | after a user gesture | declared, used | a | no call found | declared, unused | b",
        ]
    );
    assert_eq!(select_texts(".caveat a"), ["c", "c"]);
}

#[test]
fn index_shows_each_source_of_an_entry() {
    let project = TestProject::with_files(&[]);
    let ui = "{csp: {connectDomains: ['https://a.example/ https://b.example']}}";
    for directory in ["a", "b"] {
        write_server(&project, directory, ui, "");
    }
    let output = project.run_cli(&["check", "a", "b", "--format", "html"]);
    let page = Html::parse_document(&output.stdout);
    let selector = Selector::parse(".index th code").unwrap();
    let names = Vec::from_iter(page.select(&selector).map(|it| it.inner_html()));
    assert_eq!(names, ["a.example/ https://b.example"]);
}

#[test]
fn completeness_check_passes_only_if_all_code_and_metadata_were_analyzed() {
    for (ui, script, expected) in [
        ("{}", "", "passed"),
        ("loadPolicy()", "", "not checked"),
        ("{}", "fetch(window.name);", "passed"),
        (
            "{}",
            "</script><script src='https://cdn.example/a.js'>",
            "not checked",
        ),
        (
            "{}",
            "document.body.innerHTML = Format.render(openai.toolOutput.title);",
            "not checked",
        ),
    ] {
        let project = TestProject::with_files(&[]);
        write_server(&project, "a", ui, script);
        let review = project
            .run_cli(&["check", "a", "--format", "review"])
            .stdout;
        assert!(
            review.contains(&format!("| Analysis completeness | {expected} |")),
            "{review}"
        );
    }
}

#[test]
fn counts_only_computed_urls_of_the_app_as_unchecked() {
    let application =
        "import { createRoot } from 'react-dom/client'; createRoot(document.body).render('a');";
    let bundle = build_bundle("esbuild-iife", application);
    for (script, expected) in [
        ("", "passed"),
        (
            "fetch(window.name);",
            "not checked | 1 URL computed at run time",
        ),
    ] {
        let project = TestProject::with_files(&[]);
        write_server(&project, "a", "{}", &format!("{bundle}\n{script}"));
        let review = project
            .run_cli(&["check", "a", "--format", "review"])
            .stdout;
        assert!(
            review.contains(&format!("| Loads match the policy | {expected}"))
                && review.contains("computed inside bundled libraries not counted")
                && review.contains("a computed URL") != script.is_empty(),
            "{review}"
        );
    }
}

#[test]
fn lists_only_errors_as_hard_rejects() {
    let script = "addEventListener('message', (e) => { if (e.source === parent) document.title = e.data; });";
    let project = TestProject::with_files(&[("view.html", &create_view(script))]);
    let render_review = |flags: &[&str]| {
        let arguments = ["check", "view.html", "--format", "review"];
        project.run_cli(&[&arguments, flags].concat()).stdout
    };
    let review = render_review(&[]);
    assert!(
        review.contains("**Hard rejects:** None.\n\n**Errors only under `--strict`:**\n\n- note: "),
        "{review}"
    );
    assert!(!review.contains(", hard reject"), "{review}");
    let review = render_review(&["--strict"]);
    assert!(
        review.contains("**Hard rejects:**\n\n- ") && !review.contains("only under"),
        "{review}"
    );
}

#[test]
fn distinguishes_modeled_imports_from_unanalyzed_scripts() {
    let render_review = |specifier: &str| {
        let html = format!(
            "<!doctype html><script type=module>import 'react'; import '{specifier}';</script>"
        );
        let project = TestProject::with_files(&[("view.html", &html)]);
        project
            .run_cli(&["check", "view.html", "--format", "review"])
            .stdout
    };
    let review = render_review("react-dom/client");
    for expected in [
        "| Tool data in HTML and code | passed | no findings; 2 library imports covered by a model only |",
        "| Analysis completeness | not checked | 2 library imports not analyzed beyond the model",
    ] {
        assert!(review.contains(expected), "{expected} is not in {review}");
    }
    for specifier in ["unmodeled-package", "https://esm.sh/react@19.0.0"] {
        let review = render_review(specifier);
        let expected = "| Tool data in HTML and code | not checked | 1 script not analyzed";
        assert!(review.contains(expected), "{review}");
    }
}
