//! An installed package cannot configure its own check.

use super::{HANDSHAKE, UNCHECKED_LISTENER, create_view};
use crate::support::{CommandOutput, TestProject};

const RULE: &str = "missing-origin-check";
const CONFIG: &str = "[rules]\nmissing-origin-check = 'off'";

fn build_suppressed_listener() -> String {
    format!("// mcp-app-lint-ignore {RULE}: trusted\n{UNCHECKED_LISTENER}\n{HANDSHAKE}")
}

#[test]
fn ignores_config_comments_and_ignore_files_of_an_installed_package() {
    for directory in ["node_modules/@scope/a", ".venv/lib/site-packages/a"] {
        let view_path = format!("{directory}/view.html");
        let project = TestProject::with_files(&[
            (&view_path, &create_view(&build_suppressed_listener())),
            (&format!("{directory}/mcp-app-lint.toml"), CONFIG),
            (&format!("{directory}/.gitignore"), "*.html"),
            ("reviewer.toml", CONFIG),
        ]);
        for path in [directory, &view_path] {
            assert_eq!(
                project.run_check(&[path]).get_severities(RULE),
                ["error"],
                "{path}"
            );
        }
        let mut command = project.create_command(&["check", "--format", "json"]);
        let output =
            CommandOutput::from_command(command.current_dir(project.path().join(directory)));
        assert_eq!(output.get_severities(RULE), ["error"]);

        let output = project.run_check(&[directory, "--config", "reviewer.toml"]);
        assert_eq!(output.parse_json()["suppressed"][0]["suppressedBy"], "off");
    }
}

#[test]
fn ignores_comments_in_a_dependency_of_the_users_view() {
    for (script_path, expected_count) in [("node_modules/a/app.js", 1), ("src/app.js", 0)] {
        let project = TestProject::with_files(&[
            (
                "view.html",
                &format!("<!doctype html><script src='{script_path}'></script>"),
            ),
            (script_path, &build_suppressed_listener()),
        ]);
        assert_eq!(
            project.run_check(&["view.html"]).get_findings(RULE).len(),
            expected_count
        );
    }
}
