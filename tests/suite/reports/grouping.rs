//! Findings with one root cause are reported as one.

use serde_json::{Value, json};

use super::{WILDCARD_POST, create_view, validate_against_schema};
use crate::support::{CommandOutput, TestProject, list_locations};

/// The fingerprints that version 0.1.0 gives the first two `WILDCARD_POST`s in `view.html`.
const LEGACY_FINGERPRINTS: [&str; 2] = ["31bdd22c58396a6f70092171", "ca79e8975bb8976ed055c2f3"];

fn create_bridge_view(post_count: usize) -> String {
    create_view(&vec![WILDCARD_POST; post_count].join("\n"))
}

fn create_bridge_project(post_count: usize) -> TestProject {
    TestProject::with_files(&[("view.html", &create_bridge_view(post_count))])
}

/// Returns the lines of each finding of `rule`.
fn get_grouped_lines(output: &CommandOutput, rule: &str) -> Value {
    let get_lines = |finding| list_locations(finding).map(|it| it["line"].clone());
    (output.get_findings(rule).iter())
        .map(|finding| get_lines(finding).collect::<Value>())
        .collect()
}

#[test]
fn reports_one_finding_for_each_bridge() {
    let project = create_bridge_project(3);
    project.write_file("other.html", create_bridge_view(1));
    let output = project.run_check(&["other.html", "view.html"]);
    assert_eq!(
        get_grouped_lines(&output, "wildcard-target"),
        json!([[3], [3, 4, 5]])
    );
}

#[test]
fn reports_one_finding_for_each_origin_of_a_shared_policy() {
    let first = "<!doctype html>\n<img src=https://a.example/1>\n<img src=https://b.example/1>";
    let project = TestProject::with_files(&[
        ("a.html", first),
        (
            "b.html",
            "<!doctype html>\n\n\n<img src=https://a.example/2>",
        ),
        ("meta.json", r#"{"csp": {}}"#),
    ]);
    let output = project.run_check(&["a.html", "b.html", "--meta", "meta.json"]);
    assert_eq!(
        get_grouped_lines(&output, "undeclared-origin"),
        json!([[2, 4], [3]])
    );
}

#[test]
fn primary_location_is_reachable() {
    let script =
        format!("function unused() {{ {WILDCARD_POST} }}\n{WILDCARD_POST}\n{WILDCARD_POST}");
    let project = TestProject::with_files(&[("view.html", &create_view(&script))]);
    assert_eq!(
        get_grouped_lines(&project.run_check(&["view.html"]), "wildcard-target"),
        json!([[4, 3, 5]])
    );
}

#[test]
fn omits_the_locations_of_a_disabled_adapter() {
    let server = r#"function wrap(html, adapters) { const scripts = [];
if (adapters.first?.enabled) scripts.push("<script>parent.postMessage(1, '*')</script>");
if (adapters.second?.enabled) scripts.push("<script>parent.postMessage(2, '*')</script>");
return html + scripts.join(""); }
server.registerResource("view", "ui://a/view", {}, () => ({ contents: [{ uri: "ui://a/view",
mimeType: "text/html;profile=mcp-app", text: wrap("<p>a</p>", { second: { enabled: true } }) }] }));"#;
    let output = TestProject::with_files(&[("server.js", server)]).run_check(&["."]);
    assert_eq!(get_grouped_lines(&output, "wildcard-target"), json!([[3]]));
}

#[test]
fn names_the_subject_of_each_repeat() {
    let script = "fetch('/a');\nfetch('/b');\nfetch('/b');\nfetch('/c');";
    let project = TestProject::with_files(&[("view.html", &create_view(script))]);
    let findings = (project.run_check(&["view.html"])).get_findings("undeclared-origin");
    let message = findings[0]["message"].as_str().unwrap();
    assert!(
        message.ends_with(" The same applies to `/b` and `/c`."),
        "{message}"
    );
}

#[test]
fn lists_each_location_once() {
    let script = "const get = path => fetch(path);\nget('/a'); get('/b');";
    let project = TestProject::with_files(&[("view.html", &create_view(script))]);
    let output = project.run_check(&["view.html"]);
    assert_eq!(
        get_grouped_lines(&output, "undeclared-origin"),
        json!([[3]])
    );
    assert!(output.stdout.contains("The same applies to `/b`."));
}

#[test]
fn reports_one_finding_for_an_incomplete_escaper() {
    let script = r#"const escape = text => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
        first.innerHTML = `<p title="${escape(openai.toolOutput.a)}">`;
        second.innerHTML = `<p title="${escape(openai.toolOutput.b)}">`;
        third.innerHTML = `<p title="${openai.toolOutput.c}">`;"#;
    let project = TestProject::with_files(&[("view.html", &create_view(script))]);
    assert_eq!(
        get_grouped_lines(&project.run_check(&["view.html"]), "html-injection"),
        json!([[4, 5], [6]])
    );
}

#[test]
fn reports_one_finding_for_a_set_of_tools() {
    let server = r#"server.registerResource("view", "ui://a/view", {}, () => ({ contents: [{
          uri: "ui://a/view", mimeType: "text/html;profile=mcp-app", text: "<p>Tides</p>" }] }));
        server.registerTool("a", { annotations: { destructiveHint: true }, _meta: { "openai/outputTemplate": "ui://a/view" } }, run);
        server.registerTool("b", { annotations: { destructiveHint: true }, _meta: { "openai/outputTemplate": "ui://a/view" } }, run);"#;
    let output = TestProject::with_files(&[("server.js", server)]).run_check(&["."]);
    for rule in ["destructive-tool-exposed", "legacy-metadata"] {
        assert_eq!(get_grouped_lines(&output, rule), json!([[3, 4]]), "{rule}");
    }
}

#[test]
fn suppression_comment_covers_only_its_location() {
    let comment = "// mcp-app-lint-ignore wildcard-target: sends only the height";
    let script = [
        comment,
        WILDCARD_POST,
        WILDCARD_POST,
        comment,
        WILDCARD_POST,
        WILDCARD_POST,
    ];
    let project = TestProject::with_files(&[("view.html", &create_view(&script.join("\n")))]);
    let output = project.run_check(&["view.html"]);
    assert_eq!(
        get_grouped_lines(&output, "wildcard-target"),
        json!([[5, 8]])
    );
    assert_eq!(get_grouped_lines(&output, "unused-suppression"), json!([]));
}

#[test]
fn reports_new_location_in_baselined_group() {
    let project = create_bridge_project(2);
    project.run_check(&["view.html", "--write-baseline", "2.json"]);
    let entries = LEGACY_FINGERPRINTS.map(|fingerprint| {
        json!({"rule": "wildcard-target", "subject": "the parent", "severity": "warning", "fingerprint": fingerprint})
    });
    let legacy_baseline = json!({"baselineVersion": 1, "findings": entries});
    project.write_file("1.json", legacy_baseline.to_string());
    for (post_count, expected) in [(2, json!([])), (4, json!([[5, 6]]))] {
        project.write_file("view.html", create_bridge_view(post_count));
        for baseline in ["1.json", "2.json"] {
            let output = project.run_check(&["view.html", "--baseline", baseline]);
            let actual = get_grouped_lines(&output, "wildcard-target");
            assert_eq!(actual, expected, "{baseline}");
        }
    }
}

#[test]
fn fixes_every_location_in_one_pass() {
    let listener = "addEventListener('message', e => { if (e.source !== parent) return; document.title = e.data.t; });";
    let project =
        TestProject::with_files(&[("view.html", &create_view(&[listener; 3].join("\n")))]);
    assert_eq!(
        get_grouped_lines(&project.run_check(&["view.html"]), "source-only-check"),
        json!([[3, 4, 5]])
    );
    let diff = project.run_cli(&["check", "view.html", "--diff"]).stdout;
    assert_eq!(diff.matches("mcpHostOrigin").count(), 3, "{diff}");
}

#[test]
fn each_format_lists_the_other_locations() {
    let project = create_bridge_project(3);
    for format in ["human", "review", "html", "github", "sarif"] {
        let output = project.run_cli(&["check", "view.html", "--format", format]);
        for location in ["view.html:4:1", "view.html:5:1"] {
            assert!(output.stdout.contains(location), "{}", output.stdout);
        }
    }
}

#[test]
fn terminal_truncates_the_locations_unless_verbose() {
    let project = create_bridge_project(10);
    let output = project.run_cli(&["check", "view.html"]).stdout;
    assert!(output.contains("and 4 more") && !output.contains("view.html:12:1"));
    let output = project.run_cli(&["check", "view.html", "--verbose"]).stdout;
    assert!(output.contains("view.html:12:1"));
}

#[test]
fn sarif_message_links_to_the_related_locations() {
    let output = create_bridge_project(2).run_cli(&["check", "view.html", "--format", "sarif"]);
    assert_eq!(validate_against_schema("sarif", &output.stdout), "");
    let result = &output.parse_json()["runs"][0]["results"][0];
    let message = result["message"]["text"].as_str().unwrap();
    assert!(
        message.ends_with("Also at [view.html:4:1](1)."),
        "{message}"
    );
    let related = &result["relatedLocations"][0];
    assert_eq!(related["id"], 1);
    assert_eq!(related["physicalLocation"]["region"]["startLine"], 4);
}
