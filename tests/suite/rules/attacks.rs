//! Runs the rule examples and fixed views in Chromium: attacks must succeed only on bad examples.

use std::process::Command;

use mcp_app_lint::rules;
use serde_json::{Value, json};

use super::browser::{capture_stdout, run_scenarios};
use super::examples::{self, Example};
use super::fixes::BROKEN_VIEW;
use crate::support::{TestProject, get_repository_path};

const EXPRESSION_HANDLER_VIEW: &str = r#"<!doctype html><p></p><script>
    const send = (m) => parent.postMessage({ jsonrpc: "2.0", ...m }, "*");
    const show = (text) => { document.querySelector("p").textContent = text; };
    onmessage = ({ data }) => data.id === 1
        ? send({ method: "ui/notifications/initialized" })
        : show(data.params.structuredContent.text);
    send({ id: 1, method: "ui/initialize", params: {} });
</script>"#;

fn get_rule_examples(rule: &str) -> Vec<Example> {
    examples::parse_examples(rules::find_rule(rule).unwrap())
}

fn build_tool_result(text: &str) -> Value {
    json!({ "content": [], "structuredContent": { "text": text } })
}

/// Builds a scenario in which the host sends a genuine result, then a second app a forged one.
fn build_forgery_scenario(html: &str, origin: &str) -> Value {
    let forged = json!({ "jsonrpc": "2.0", "method": "ui/notifications/tool-result", "params": build_tool_result("forged") });
    json!({ "html": html, "origin": origin, "toolResult": build_tool_result("genuine"), "forged": forged })
}

/// Bundles and minifies the example's `view.js` with the official SDK into an HTML document.
fn bundle_example(example: &Example) -> String {
    let mut esbuild = Command::new(get_repository_path("node_modules/.bin/esbuild"));
    esbuild
        .args(["--bundle", "--minify"])
        .env(
            "NODE_PATH",
            get_repository_path("tests/bundles/node_modules"),
        )
        .current_dir(get_repository_path(""));
    let script = capture_stdout(&mut esbuild, example.get_file("view.js").unwrap());
    format!("<!doctype html><body><script>{script}</script>")
}

#[test]
fn forged_result_is_accepted_only_by_bad_examples() {
    let examples: Vec<_> = ["missing-origin-check", "weak-origin-check"]
        .into_iter()
        .flat_map(get_rule_examples)
        .collect();
    let scenarios: Vec<_> = (examples.iter())
        .map(|example| build_forgery_scenario(example.get_file("view.html").unwrap(), "shared"))
        .collect();
    for (example, outcome) in examples.iter().zip(run_scenarios(&scenarios)) {
        assert!(outcome.initialized, "{outcome:?}");
        assert_eq!(
            outcome.text,
            if example.is_bad() {
                "forged"
            } else {
                "genuine"
            }
        );
    }
}

#[test]
fn injected_script_runs_only_in_bad_examples() {
    let markup_payload =
        r#"" src="x" onerror="window.owned = true"><img src=x onerror="window.owned = true">"#;
    let mut cases = Vec::new();
    for (rule, text) in [
        ("html-injection", markup_payload),
        ("code-injection", "window.owned = true"),
    ] {
        for example in get_rule_examples(rule) {
            let scenario = json!({ "html": bundle_example(&example), "toolResult": build_tool_result(text), "read": "window.owned === true" });
            cases.push((example, scenario));
        }
    }
    let (cases, scenarios): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for (example, outcome) in cases.iter().zip(run_scenarios(&scenarios)) {
        assert!(outcome.initialized, "{outcome:?}");
        assert_eq!(
            outcome.value,
            example.is_bad(),
            "{}: {outcome:?}",
            example.heading
        );
        assert!(
            example.is_bad() || outcome.text.contains("window.owned = true"),
            "{outcome:?}"
        );
    }
}

#[test]
fn host_rejects_only_bad_handshake() {
    let mut examples = get_rule_examples("broken-handshake");
    // The SDK always completes the handshake.
    examples.retain(|example| !example.get_file("view.html").unwrap().contains("import "));
    let scenarios: Vec<_> = examples
        .iter()
        .map(|example| json!({ "html": example.get_file("view.html") }))
        .collect();
    for (example, outcome) in examples.iter().zip(run_scenarios(&scenarios)) {
        assert_eq!(outcome.initialized, !example.is_bad(), "{outcome:?}");
    }
}

#[test]
fn recommended_check_and_fixes_work_in_every_origin_mode() {
    let [bad, good] = &get_rule_examples("missing-origin-check")[..] else {
        panic!("expected one bad and one good example");
    };
    let apply_fixes = |html: &str| {
        let project = TestProject::with_files(&[("view.html", html)]);
        project.run_check(&["view.html", "--fix"]);
        project.read_file("view.html")
    };
    let views = [
        good.get_file("view.html").unwrap().to_owned(),
        apply_fixes(bad.get_file("view.html").unwrap()),
        apply_fixes(BROKEN_VIEW),
        apply_fixes(EXPRESSION_HANDLER_VIEW),
    ];
    let scenarios: Vec<_> = (views.iter())
        .flat_map(|html| {
            ["shared", "separate", "opaque"].map(|origin| build_forgery_scenario(html, origin))
        })
        .collect();
    for (scenario, outcome) in scenarios.iter().zip(run_scenarios(&scenarios)) {
        assert!(
            outcome.initialized && outcome.errors.is_empty(),
            "{scenario}: {outcome:?}"
        );
        assert_eq!(outcome.text, "genuine", "{scenario}");
    }
}
