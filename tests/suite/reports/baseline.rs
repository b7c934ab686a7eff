use serde_json::{Value, json};

use super::{UNCHECKED_LISTENER, WILDCARD_POST, create_view};
use crate::support::{CommandOutput, TestProject};

const WRITE_BASELINE_ARGS: &[&str] = &["view.html", "--write-baseline", "baseline.json"];
const READ_BASELINE_ARGS: &[&str] = &["view.html", "--baseline", "baseline.json"];

fn create_project_with_baseline(script: &str) -> TestProject {
    let project = TestProject::with_files(&[("view.html", &create_view(script))]);
    assert_eq!(project.run_check(WRITE_BASELINE_ARGS).exit_code, 0);
    project
}

fn get_rules_and_lines(output: &CommandOutput) -> Value {
    let report = output.parse_json();
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| json!([finding["rule"], finding["location"]["line"]]))
        .collect()
}

#[test]
fn fails_on_new_findings_and_counts_baselined_findings() {
    let project = create_project_with_baseline(UNCHECKED_LISTENER);
    let new_listener = "addEventListener('message', e => { location.hash = e.data.hash; });";
    project.write_file(
        "view.html",
        create_view(&format!("{new_listener}\n\n    {UNCHECKED_LISTENER}")),
    );
    let output = project.run_check(READ_BASELINE_ARGS);
    assert_eq!(
        (output.exit_code, get_rules_and_lines(&output)),
        (1, json!([["missing-origin-check", 3]]))
    );
    assert!(
        project
            .run_cli(&[&["check"], READ_BASELINE_ARGS].concat())
            .stdout
            .contains("1 suppressed by the baseline")
    );
}

#[test]
fn reports_duplicate_of_baselined_finding() {
    let project = create_project_with_baseline(WILDCARD_POST);
    project.write_file("view.html", create_view(&[WILDCARD_POST; 2].join("\n")));
    assert_eq!(
        get_rules_and_lines(&project.run_check(READ_BASELINE_ARGS)),
        json!([["wildcard-target", 4]])
    );
}

#[test]
fn reports_baselined_finding_with_increased_severity() {
    let output = create_project_with_baseline(WILDCARD_POST)
        .run_check(&[READ_BASELINE_ARGS, &["--strict"]].concat());
    assert_eq!(output.get_severities("wildcard-target"), ["error"]);
}

#[test]
fn fingerprints_are_stable_across_bundle_rebuilds() {
    let get_fingerprints = |bundle: &str, [window, event]: [&str; 2], padding: usize| {
        let code = format!(
            "{}var {window}=parent;{window}.postMessage({{}},`*`);addEventListener(`message`,{event}=>{{document.body.innerHTML={event}.data.html}});",
            "z=1;".repeat(padding)
        );
        let html = format!("<!doctype html><script src='{bundle}'></script>");
        let report = TestProject::with_files(&[("view.html", &html), (bundle, &code)])
            .run_check(&["view.html"])
            .parse_json();
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["fingerprint"].clone())
            .collect::<Vec<_>>()
    };
    for padding in [0, 500] {
        let before = get_fingerprints("assets/index-B4x_9aZq.js", ["t", "e"], padding);
        assert!(before.len() >= 3, "{before:?}");
        assert_eq!(
            before,
            get_fingerprints("assets/index-Dk-2LmPa.js", ["Qe", "$n"], padding + 9)
        );
    }
}

#[test]
fn baseline_in_config_is_independent_of_working_directory() {
    let project = TestProject::with_files(&[
        ("app/mcp-app-lint.toml", "baseline = 'baseline.json'"),
        ("app/view.html", &create_view(UNCHECKED_LISTENER)),
    ]);
    assert_eq!(
        project
            .run_check(&["app/view.html", "--write-baseline", "app/baseline.json"])
            .exit_code,
        0
    );
    let output = CommandOutput::from_command(
        project
            .create_command(&["check", "view.html"])
            .current_dir(project.path().join("app")),
    );
    assert_eq!(output.exit_code, 0, "{output:?}");
}

#[test]
fn incomplete_analysis_is_neither_written_to_nor_suppressed_by_baseline() {
    let project = create_project_with_baseline(UNCHECKED_LISTENER);
    let before = project.read_file("baseline.json");
    project.write_file("view.html", create_view("let let = ;"));
    let output = project.run_check(WRITE_BASELINE_ARGS);
    assert_eq!(
        (output.exit_code, project.read_file("baseline.json")),
        (2, before)
    );

    let forged_baseline = json!({"baselineVersion": 1, "findings": [{
        "rule": "analysis-incomplete", "subject": "", "severity": "error",
        "fingerprint": output.get_findings("analysis-incomplete")[0]["fingerprint"],
    }]});
    project.write_file("baseline.json", forged_baseline.to_string());
    assert_eq!(
        project
            .run_check(READ_BASELINE_ARGS)
            .get_severities("analysis-incomplete"),
        ["error"]
    );
}

#[test]
fn rejects_invalid_or_missing_baseline() {
    let project = create_project_with_baseline(WILDCARD_POST);
    for (text, expected_error) in [
        ("{\n<<<<<<< HEAD", "baseline.json:2:1: not valid JSON"),
        (r#"{"findings": []}"#, "not a baseline"),
        (
            r#"{"baselineVersion": 3, "findings": {}}"#,
            "versions 1 and 2 of the baseline, not 3",
        ),
    ] {
        project.write_file("baseline.json", text);
        let output = project.run_check(READ_BASELINE_ARGS);
        assert!(
            output.exit_code == 2 && output.stderr.contains(expected_error),
            "{output:?}"
        );
    }
    assert!(
        project
            .run_check(&["view.html", "--baseline", "none.json"])
            .stderr
            .contains("--write-baseline")
    );
}
