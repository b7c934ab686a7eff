//! The paths and limits that GitHub requires of annotations and SARIF.

use mcp_app_lint::model::finding::{Finding, Severity};
use mcp_app_lint::report::Format;
use serde_json::Value;

use super::sample::{create_sample_report, render_without_color};
use super::{UNCHECKED_LISTENER, create_view};
use crate::support::{CommandOutput, TestProject};

#[test]
fn paths_are_relative_to_the_repository_root() {
    let project = TestProject::with_files(&[
        (".git/HEAD", ""),
        ("app/view.html", &create_view(UNCHECKED_LISTENER)),
    ]);
    let run_in_subdirectory = |format| {
        let mut command = project.create_command(&["check", "view.html", "--format", format]);
        CommandOutput::from_command(command.current_dir(project.path().join("app")))
    };
    assert!(
        run_in_subdirectory("github")
            .stdout
            .starts_with("::error file=app/view.html,")
    );
    let result = &run_in_subdirectory("sarif").parse_json()["runs"][0]["results"][0];
    for key in ["locations", "relatedLocations"] {
        assert_eq!(
            result[key][0]["physicalLocation"]["artifactLocation"]["uri"],
            "app/view.html"
        );
    }
    assert!(
        result["partialFingerprints"]
            .get("primaryLocationLineHash")
            .is_none()
    );
}

#[test]
fn counts_hidden_annotations_and_appends_all_findings_to_the_step_summary() {
    let view = create_view(&[UNCHECKED_LISTENER; 13].join("\n"));
    let project =
        TestProject::with_files(&[("view.html", &view), ("summary.md", "earlier text\n")]);
    let mut command = project.create_command(&["check", "view.html", "--format", "github"]);
    let output = CommandOutput::from_command(command.env("GITHUB_STEP_SUMMARY", "summary.md"));
    assert!(
        output.stdout.contains("3 annotations not shown"),
        "{output:?}"
    );
    let summary = project.read_file("summary.md");
    assert!(summary.starts_with("earlier text\n"));
    assert_eq!(
        summary
            .matches("- error `missing-origin-check` at `view.html:")
            .count(),
        13,
        "{summary}"
    );
}

#[test]
fn sarif_omits_the_least_severe_results_above_the_limit() {
    let mut report = create_sample_report("x", 1);
    let original_count = report.findings.len();
    let note = Finding {
        rule: "wildcard-target",
        ..Finding::new(Severity::Note, &report.findings[0].location, "", "")
    };
    report.findings.extend(vec![note; 25_000]);
    let log: Value = serde_json::from_str(&render_without_color(&report, Format::Sarif)).unwrap();
    let run = &log["runs"][0];
    assert_eq!(run["results"].as_array().unwrap().len(), 25_000);
    assert_eq!(run["results"][0]["level"], "error");
    assert_eq!(run["properties"]["omittedResults"], original_count);
}
