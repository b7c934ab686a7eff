//! Files passed as command-line arguments, and standard input.

use std::fs::File;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::*;

#[test]
fn accepts_every_metadata_shape() {
    let ui = json!({"csp": {"connectDomains": ["*"]}});
    let entry =
        json!({"uri": "ui://t/view", "mimeType": "text/html;profile=mcp-app", "_meta": {"ui": ui}});
    let result = json!({"contents": [entry]});
    for meta in [
        &ui,
        &json!({"ui": ui}),
        &entry,
        &result,
        &json!({"id": 1, "result": result}),
        &json!({"id": 1, "result": entry}),
        &json!({"resources": [{"uri": "ui://t/other"}, entry], "_meta": {}}),
        &json!({"resourceTemplates": [{"uriTemplate": "ui://t/{id}", "_meta": {"ui": ui}}]}),
        &json!({"content": [{"type": "resource", "resource": entry}], "_meta": {}}),
    ] {
        let project =
            TestProject::with_files(&[("view.html", "<p>"), ("meta.json", &meta.to_string())]);
        let output = project.run_check(&["view.html", "--meta", "meta.json"]);
        assert_eq!(
            get_locations(&output, "broad-connect-domain"),
            ["meta.json:1"],
            "{meta}"
        );
    }
}

#[test]
fn reports_invalid_metadata_and_lints_view() {
    for (meta, expected_message) in [
        ("{\n\"csp\": }", "not valid JSON"),
        ("\n[]", "not a JSON object"),
        ("\n{\"name\": \"a\", \"scripts\": {}}", "not view metadata"),
        ("\n{\"id\": 1, \"error\": {}}", "not view metadata"),
        ("\n{\"tools\": [], \"_meta\": {}}", "not view metadata"),
        ("\n{\"inputSchema\": {}, \"_meta\": {\"ui\": {}}}", "a tool"),
        ("\n{\"resources\": []}", "no single resource"),
        (
            "\n{\"resources\": [{\"uri\": \"ui://a/view\"}, {\"uri\": \"ui://b/view\"}]}",
            "no single resource",
        ),
    ] {
        let output = TestProject::with_files(&[("view.html", &build_view()), ("meta.json", meta)])
            .run_check(&["view.html", "--meta", "meta.json"]);
        assert_eq!(output.exit_code, 2);
        assert!(
            get_analysis_errors(&output)[0].contains(expected_message),
            "{output:?}"
        );
        assert_eq!(
            get_locations(&output, "analysis-incomplete"),
            ["meta.json:2"]
        );
        assert_eq!(get_missing_origin_check_locations(&output), ["view.html:2"]);
    }
}

#[test]
fn preserves_input_order_and_continues_after_missing_file() {
    let large_view = build_view() + &" ".repeat(100_000);
    let project = TestProject::with_files(&[
        ("z.html", &build_view()),
        ("a.html", &large_view),
        ("m.ts", LISTENER),
    ]);
    let output = project.run_check(&["z.html", "missing.html", "./a.html", "m.ts"]);
    let paths: Vec<_> = output.parse_json()["apps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|app| app["path"].clone())
        .collect();
    assert_eq!(paths, ["z.html", "a.html", "m.ts"]);
    assert_eq!(
        get_locations(&output, "analysis-incomplete"),
        ["missing.html:1"]
    );
    assert_eq!(get_missing_origin_check_locations(&output).len(), 3);
}

#[test]
fn locates_finding_inside_json_string() {
    let saved = format!(
        "{:#}",
        json!({"contents": [{"uri": "ui://t/view", "text": build_view()}]})
    );
    let output = TestProject::with_files(&[("saved.json", &saved)]).run_check(&["saved.json"]);
    let location = &output.get_findings("missing-origin-check")[0]["location"];
    let (line, text) = saved
        .lines()
        .enumerate()
        .find(|(_, line)| line.contains("onmessage"))
        .unwrap();
    assert_eq!(location["line"], line + 1);
    assert_eq!(location["column"], text.find("onmessage").unwrap() + 1);
}

#[test]
fn decodes_valid_blob_and_reports_invalid_blob() {
    let build_saved_result = |blob: &str| {
        json!({"contents": [{"uri": "ui://t/view", "mimeType": "text/html;profile=mcp-app", "blob": blob}]}).to_string()
    };
    let project = TestProject::with_files(&[
        (
            "good.json",
            &build_saved_result(&BASE64_STANDARD.encode(build_view())),
        ),
        ("bad.json", &build_saved_result("<p>")),
    ]);
    assert_eq!(
        get_missing_origin_check_locations(&project.run_check(&["good.json"])),
        ["ui://t/view:2"]
    );
    assert_eq!(
        project
            .run_check(&["bad.json"])
            .get_severities("invalid-resource"),
        ["error"]
    );
}

#[test]
fn reports_late_binding_in_saved_tool_result() {
    let saved = json!({"content": [{"type": "resource", "resource": {"uri": "ui://t/view", "text": build_view()}}]});
    let output =
        TestProject::with_files(&[("saved.json", &saved.to_string())]).run_check(&["saved.json"]);
    assert_eq!(output.get_severities("late-ui-binding"), ["error"]);
}

#[test]
fn rejects_unrecognized_json() {
    let output = TestProject::with_files(&[("package.json", "{}")]).run_check(&["package.json"]);
    assert_eq!(output.exit_code, 2);
    assert!(get_analysis_errors(&output)[0].contains("nothing to lint"));
}

#[test]
fn names_invalid_snapshot_version() {
    let output =
        create_project(&[("a.json", r#"{"snapshotVersion": "1"}"#)]).run_check(&["a.json"]);
    assert!(get_analysis_errors(&output)[0].contains("`snapshotVersion`"));
}

#[test]
fn rejects_empty_source_file() {
    for name in ["a.ts", "a.html", "a.py"] {
        let output = create_project(&[(name, "\n")]).run_check(&[name]);
        assert!(get_analysis_errors(&output)[0].contains("nothing to lint"));
    }
}

#[test]
fn detects_file_type_from_content() {
    let saved = json!({"uri": "ui://t/view", "text": build_view()}).to_string();
    let project = TestProject::with_files(&[
        ("a.out", &saved),
        ("b.out", &build_view()),
        ("c.md", "# Notes"),
    ]);
    let output = project.run_check(&["a.out", "b.out", "c.md"]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["a.out:1", "b.out:2"]
    );
    assert_eq!(get_locations(&output, "analysis-incomplete"), ["c.md:1"]);
}

fn check_stdin(text: &str) -> CommandOutput {
    let project = TestProject::with_files(&[("input", text)]);
    let mut command = project.create_command(&["check", "--format", "json", "-"]);
    CommandOutput::from_command(command.stdin(File::open(project.path().join("input")).unwrap()))
}

#[test]
fn does_not_lint_json_on_stdin_as_script() {
    for value in [json!(build_view()), json!([build_view()]), json!(null)] {
        let errors = get_analysis_errors(&check_stdin(&value.to_string()));
        assert!(errors[0].contains("nothing to lint"), "{errors:?}");
    }
}

#[test]
fn reads_html_javascript_or_json_from_stdin() {
    let saved = json!({"uri": "ui://t/view", "text": build_view()}).to_string();
    for (text, line) in [
        (build_view(), 2),
        (LISTENER.to_owned(), 1),
        (format!("// </SCRIPT>\n{LISTENER}"), 2),
        (saved, 1),
    ] {
        assert_eq!(
            get_missing_origin_check_locations(&check_stdin(&text)),
            [format!("<stdin>:{line}")]
        );
    }
    assert_eq!(TestProject::with_files(&[]).run_check(&["-"]).exit_code, 2);
}

#[test]
fn does_not_lint_server_source_as_view() {
    let source = format!(
        "fetch('/own');\n{}",
        build_registration("text: readFileSync(__dirname + '/../view.html', 'utf8')")
    );
    let output = create_project(&[
        ("src/server.js", &source),
        ("view.html", &build_view()),
        ("other.html", &build_view()),
    ])
    .run_check(&["src/server.js"]);
    assert_eq!(describe_apps(&output), ["ui://t/view view.html []"]);
    assert!(output.get_findings("undeclared-origin").is_empty());
}

#[test]
fn treats_template_placeholders_as_holes() {
    let page = "<script src=\"{{ base }}/a.js\"></script><script>const data = {{ data | tojson }};\n$LISTENER</script>";
    let output = create_project(&[("view.html", page), ("meta.json", "{}")]).run_check(&[
        "view.html",
        "--meta",
        "meta.json",
    ]);
    assert_eq!(get_analysis_errors(&output), [""; 0]);
    assert!(output.get_findings("undeclared-origin").is_empty());
    assert_eq!(get_missing_origin_check_locations(&output), ["view.html:2"]);
}
