//! The sample app in `testdata/flawed` and its fixed version in `testdata/repaired`.

use std::fs;

use serde_json::json;

use super::browser::run_scenarios;
use crate::support::{CommandOutput, TestProject, get_repository_path};

/// Runs `check` on the source of `app`, and `audit` on its running server.
fn check_and_audit(app: &str, flags: &[&str]) -> [CommandOutput; 2] {
    let [directory, server] = [app.to_owned(), format!("{app}/server.mjs")].map(|path| {
        get_repository_path("testdata")
            .join(path)
            .display()
            .to_string()
    });
    let project = TestProject::with_files(&[]);
    let audit_args = [
        &["audit", "--format", "json"],
        flags,
        &["--", "node", &server],
    ]
    .concat();
    [
        project.run_check(&[&[&*directory], flags].concat()),
        project.run_cli(&audit_args),
    ]
}

#[test]
fn rejects_flawed_app_with_five_findings() {
    for output in check_and_audit("flawed", &[]) {
        let report = output.parse_json();
        let mut actual: Vec<_> = (report["findings"].as_array().unwrap().iter())
            .filter(|finding| finding["severity"] != "note")
            .map(|finding| ["rule", "severity"].map(|key| finding[key].as_str().unwrap()))
            .collect();
        actual.sort();
        let expected = [
            ["broad-connect-domain", "error"],
            ["html-injection", "error"],
            ["missing-origin-check", "error"],
            ["unjustified-permission", "error"],
            ["wildcard-target", "warning"],
        ];
        assert_eq!((output.exit_code, &actual[..]), (1, &expected[..]));
    }
}

#[test]
fn repaired_app_passes_in_strict_mode() {
    for output in check_and_audit("repaired", &["--strict", "--fail-on", "warning"]) {
        assert_eq!(output.exit_code, 0, "{}{}", output.stderr, output.stdout);
        assert_eq!(output.parse_json()["apps"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn both_apps_render_and_only_flawed_app_runs_injected_script() {
    let subjects = ["Refund", "<img src=x onerror='window.owned = true'>"];
    let tickets = subjects.map(|subject| json!({ "subject": subject }));
    let scenarios = ["flawed", "repaired"].map(|app| {
        json!({
            "html": fs::read_to_string(get_repository_path(&format!("testdata/{app}/view.html"))).unwrap(),
            "ui": { "csp": { "connectDomains": ["https://status.example.com"] } },
            "responses": { "https://status.example.com/helpdesk.txt": "All is well" },
            "toolResult": { "content": [], "structuredContent": { "tickets": tickets } },
            "read": "window.owned === true",
        })
    });
    for (outcome, is_exploited) in run_scenarios(&scenarios).iter().zip([true, false]) {
        assert!(
            outcome.text.contains("Refund") && outcome.text.contains("All is well"),
            "{outcome:?}"
        );
        assert_eq!(outcome.value, is_exploited);
    }
}
