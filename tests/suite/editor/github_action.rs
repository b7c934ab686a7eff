//! The GitHub Action's scripts, run with the environment variables that a runner sets.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use super::apps;
use crate::support::{BINARY_PATH, CommandOutput, TestProject, get_repository_path};

fn build_script_command(name: &str, project: &TestProject) -> Command {
    let mut command = Command::new(get_repository_path("packaging/action").join(name));
    command.current_dir(project.path());
    command
}

fn run_check_script(
    project: &TestProject,
    paths: &str,
    args: &str,
    sarif_file: &str,
) -> CommandOutput {
    CommandOutput::from_command(build_script_command("check", project).envs([
        ("INPUT_PROGRAM", BINARY_PATH),
        ("INPUT_PATHS", paths),
        ("INPUT_ARGS", args),
        ("INPUT_SARIF_FILE", sarif_file),
    ]))
}

#[test]
fn emits_annotations_and_sarif_and_fails_job() {
    let special_character_name = "-my app $(touch ran)";
    let project = TestProject::with_files(&[
        (
            &format!("{special_character_name}/view.html"),
            &apps::build_unguarded_view(),
        ),
        ("good/view.html", &apps::build_view()),
    ]);
    let output = run_check_script(
        &project,
        &format!("good\n{special_character_name}\n"),
        "",
        "out.sarif",
    );
    assert_eq!(output.exit_code, 1, "{output:?}");
    let annotation = format!("::error file={special_character_name}/view.html,");
    assert!(output.stdout.contains(&annotation), "{output:?}");
    let sarif: Value = serde_json::from_str(&project.read_file("out.sarif")).unwrap();
    assert_eq!(
        sarif["runs"][0]["results"][0]["ruleId"],
        "missing-origin-check"
    );
    assert!(!project.path().join("ran").exists());

    assert_eq!(run_check_script(&project, "good", "", "").exit_code, 0);
    assert_eq!(
        run_check_script(&project, "good", "--strict\n--fail-on note", "").exit_code,
        1
    );
    assert_eq!(
        run_check_script(&project, "good", "--no-such-option", "other.sarif").exit_code,
        2
    );
}

#[test]
fn fails_job_if_sarif_file_is_an_input() {
    let project = TestProject::with_files(&[("view.html", &apps::build_view())]);
    assert_eq!(
        run_check_script(&project, ".", "", "view.html").exit_code,
        2
    );
    assert_eq!(project.read_file("view.html"), apps::build_view());
}

#[test]
fn installs_release_archive_for_runner_platform() {
    let gh = "#!/bin/sh\necho \"$@\" > gh-arguments\ntar -czf - -C release mcp-app-lint\n";
    let project =
        TestProject::with_files(&[("mock/gh", gh), ("release/mcp-app-lint", "the binary")]);
    let root = project.path().to_str().unwrap();
    fs::set_permissions(format!("{root}/mock/gh"), PermissionsExt::from_mode(0o755)).unwrap();

    let output = CommandOutput::from_command(build_script_command("install", &project).envs([
        (
            "PATH",
            &*format!("{root}/mock:{}", env::var("PATH").unwrap()),
        ),
        ("ACTION_REPOSITORY", "OWNER/REPOSITORY"),
        ("ACTION_REF", "v1.2.3"),
        ("RUNNER_OS", "macOS"),
        ("RUNNER_ARCH", "ARM64"),
        ("RUNNER_TEMP", root),
        ("GITHUB_OUTPUT", "outputs"),
    ]));
    assert_eq!(output.exit_code, 0, "{output:?}");
    assert_eq!(
        project.read_file("gh-arguments"),
        "release download v1.2.3 --repo OWNER/REPOSITORY --pattern mcp-app-lint-darwin-arm64.tar.gz --output -\n"
    );
    let outputs = project.read_file("outputs");
    let program = outputs.trim().strip_prefix("program=").unwrap();
    assert_eq!(fs::read_to_string(program).unwrap(), "the binary");
}
