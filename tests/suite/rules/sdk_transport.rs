//! The transport on the page of `wildcard-target`, bundled with the official SDK.

use std::process::Command;

use rayon::prelude::*;
use serde_json::json;

use super::browser::{capture_stdout, run_scenarios};
use super::examples;
use crate::support::{TestProject, get_repository_path};

const CONNECT_CALL: &str = "app.connect(new HostTransport()).catch(console.error);";

/// Bundles `entry` from the page's example, after `edit` is applied to its text.
fn build_view(entry: &str, flags: &[&str], edit: impl Fn(String) -> String) -> String {
    let rule = mcp_app_lint::rules::find_rule("wildcard-target").unwrap();
    let mut examples = examples::parse_examples(rule).into_iter();
    let example = examples.find(|it| it.get_file(entry).is_some()).unwrap();
    let project = example.create_project();
    project.write_file(entry, edit(project.read_file(entry)));
    let modules = ["node_modules", "tests/bundles/node_modules"].map(get_repository_path);
    let mut command = Command::new(modules[0].join(".bin/esbuild"));
    command
        .args([entry, "--bundle", "--format=esm", "--jsx=automatic"])
        .arg("--define:process.env.NODE_ENV=\"production\"")
        .args(flags)
        .env("NODE_PATH", std::env::join_paths(modules).unwrap())
        .current_dir(project.path());
    let bundle = capture_stdout(&mut command, "");
    format!("<!doctype html><div id=\"root\"></div><script type=\"module\">{bundle}</script>")
}

/// Returns the rules that have a warning or an error under `--strict`.
fn list_failing_rules(html: &str) -> Vec<String> {
    let project = TestProject::with_files(&[("view.html", html), ("meta.json", "{}")]);
    let output = project.run_check(&["view.html", "--meta", "meta.json", "--strict"]);
    let report = output.parse_json();
    assert_eq!(report["apps"][0]["observed"]["bridges"], json!(["sdk"]));
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| finding["severity"] != "note")
        .map(|finding| finding["rule"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn bundled_app_passes_strict_and_works_in_chromium() {
    let builds: [(_, &[_]); 4] = [
        ("view.ts", &["--minify"]),
        ("view.tsx", &["--minify"]),
        ("view.ts", &["--minify", "--target=es2020"]),
        ("view.ts", &[]),
    ];
    let build_and_lint = |(entry, flags): &(&str, &[&str])| {
        let html = build_view(entry, flags, |text| text);
        assert_eq!(list_failing_rules(&html), [""; 0], "{entry} {flags:?}");
        html
    };
    let views: Vec<_> = builds.par_iter().map(build_and_lint).collect();
    let create_result = |text| json!({ "content": [{ "type": "text", "text": text }] });
    let forged = json!({
        "jsonrpc": "2.0", "method": "ui/notifications/tool-result", "params": create_result("forged"),
    });
    let scenarios = [(0, "shared"), (0, "opaque"), (1, "separate")].map(|(index, origin)| {
        json!({
            "html": views[index], "origin": origin, "toolResult": create_result("3 orders"),
            "forged": forged, "until": "document.body.innerText.trim() !== ''",
        })
    });
    for result in run_scenarios(&scenarios) {
        assert!(result.initialized && result.errors.is_empty(), "{result:?}");
        assert_eq!(result.text.trim(), "3 orders");
    }
}

#[test]
fn reports_default_transport_only_if_a_call_can_use_it() {
    let import = |name, subpath| {
        format!("import {{ {name} }} from '@modelcontextprotocol/ext-apps{subpath}';")
    };
    let cases = [
        (true, "document.onclick = () => app.connect();".to_owned()),
        (
            true,
            "document.onclick = () => app.connect(window.name ? new HostTransport() : undefined);"
                .to_owned(),
        ),
        (
            true,
            "window.start = (client) => client.connect();".to_owned(),
        ),
        (
            true,
            import("PostMessageTransport", "")
                + "document.onclick = () => app.connect(new PostMessageTransport(parent, parent));",
        ),
        (
            false,
            "window.play = (source, context) => source.connect(context.destination);".to_owned(),
        ),
        (
            false,
            "class Feed { connect() { document.title = 'on'; } } new Feed().connect();".to_owned(),
        ),
    ];
    cases.par_iter().for_each(|(is_reported, code)| {
        let append_code =
            |text: String| text.replace(CONNECT_CALL, &format!("{CONNECT_CALL}{code}"));
        let mut rules = list_failing_rules(&build_view("view.ts", &["--minify"], append_code));
        rules.retain(|rule| rule == "source-only-check" || rule == "wildcard-target");
        assert_eq!(rules.len(), if *is_reported { 2 } else { 0 }, "{code}");
    });
}

#[test]
fn reports_default_transport_of_use_app() {
    let call_hook = |text: String| {
        text.replace("App, useHostStyles", "App, useApp, useHostStyles")
            .replace(
                "  return <p>",
                "useApp({ appInfo: { name: 'b', version: '1' }, capabilities: {} }); return <p>",
            )
    };
    assert_eq!(
        list_failing_rules(&build_view("view.tsx", &["--minify"], call_hook)),
        ["source-only-check", "wildcard-target"]
    );
}
