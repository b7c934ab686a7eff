//! Text from the input starts no workflow command in a CI job's log.
#![cfg(unix)]

use super::{UNCHECKED_LISTENER, create_view};
use crate::support::{CommandOutput, TestProject};

const FILE_NAME: &str = "::error::a ##[error]b ##vso[task.complete].html";

#[track_caller]
fn assert_no_workflow_command(output: &CommandOutput) {
    let log = format!("{}\n{}", output.stdout, output.stderr);
    let is_command = |line: &str| {
        line.trim_start().starts_with("::") || line.contains("##[") || line.contains("##vso[")
    };
    assert!(
        log.contains("error") && !log.split(['\n', '\r']).any(is_command),
        "{log}"
    );
}

#[test]
fn escapes_commands_in_reports_and_diffs() {
    let view = create_view(&format!(
        "/*\n::error::a\n##[error]b */\n{UNCHECKED_LISTENER}\n/* a\r::error::c */"
    ));
    let project = TestProject::with_files(&[(FILE_NAME, &view)]);
    for format in ["human", "review", "html", "json", "sarif"] {
        assert_no_workflow_command(&project.run_cli(&["check", FILE_NAME, "--format", format]));
    }
    assert_eq!(
        project.run_check(&[FILE_NAME]).parse_json()["apps"][0]["path"],
        FILE_NAME
    );
    for flag in ["--diff", "--fix"] {
        assert_no_workflow_command(&project.run_cli(&["check", FILE_NAME, flag]));
    }
}

#[test]
fn escapes_commands_in_error_messages() {
    let project =
        TestProject::with_files(&[("mcp-app-lint.toml", r#""x\n::error::a\n##[error]b" = 1"#)]);
    for arguments in [
        &["check"][..],
        &["check", "--x\n::error::a\n"],
        &["diff", "x\n::error::a", "##[error]"],
    ] {
        assert_no_workflow_command(&project.run_cli(arguments));
    }
}
