//! `--select`, `--ignore`, their config keys, and the concise format.

use super::{UNCHECKED_LISTENER, WILDCARD_POST, create_view};
use crate::support::{CommandOutput, TestProject};

const ORIGIN: &str = "missing-origin-check";
const WILDCARD: &str = "wildcard-target";
const UNVERIFIED: &str = "unverified-sink";

fn create_project() -> TestProject {
    let sink = "document.body.innerHTML = Format.render(openai.toolOutput.title);";
    let view = create_view(&[UNCHECKED_LISTENER, WILDCARD_POST, sink].join("\n"));
    TestProject::with_files(&[("view.html", &view), ("legacy/old.html", &view)])
}

fn list_rules(output: &CommandOutput) -> Vec<String> {
    let report = output.parse_json();
    let findings = report["findings"].as_array().unwrap().iter();
    let rules = findings.map(|finding| finding["rule"].as_str().unwrap().to_owned());
    rules
        .filter(|rule| [ORIGIN, WILDCARD, UNVERIFIED].contains(&&**rule))
        .collect()
}

#[test]
fn most_specific_selector_wins() {
    let project = create_project();
    let cases: [(_, &[_]); 8] = [
        ("--select wildcard-target", &[WILDCARD]),
        (
            "--select wildcard-target,missing-origin-check",
            &[ORIGIN, WILDCARD],
        ),
        (
            "--ignore wildcard-target --ignore unverified-sink",
            &[ORIGIN],
        ),
        ("--select Bridge --ignore wildcard-target", &[ORIGIN]),
        ("--select wildcard-target --ignore ALL", &[WILDCARD]),
        ("--select bridge --ignore bridge", &[]),
        // An undecided flow may be an injection.
        ("--select html-injection", &[UNVERIFIED]),
        ("--select html-injection --ignore unverified-sink", &[]),
    ];
    for (flags, expected) in cases {
        let arguments = Vec::from_iter(flags.split(' ').chain(["view.html"]));
        assert_eq!(
            list_rules(&project.run_check(&arguments)),
            expected,
            "{flags}"
        );
    }
}

#[test]
fn counts_deselected_findings() {
    let output = create_project().run_cli(&["check", "view.html", "--ignore", "ALL"]);
    assert_eq!(output.exit_code, 0);
    assert!(
        output.stdout.contains("suppressed by the rule selection"),
        "{output:?}"
    );
}

#[test]
fn unanalyzed_view_never_passes() {
    let project = TestProject::with_files(&[("view.html", &create_view("const = ;"))]);
    for flags in [
        ["--ignore", "ALL"],
        ["--ignore", "verification"],
        ["--select", "bridge"],
    ] {
        let output = project.run_check(&[&["view.html"], &flags[..]].concat());
        assert_eq!(output.parse_json()["verdict"], "incomplete");
    }
    for (rule, expected) in [
        ("analysis-incomplete", "cannot be ignored"),
        ("wildcard-targt", "Did you mean `wildcard-target`?"),
    ] {
        let output = project.run_check(&["view.html", "--ignore", rule]);
        assert!(
            output.exit_code == 2 && output.stderr.contains(expected),
            "{output:?}"
        );
    }
}

#[test]
fn unread_policy_stays_selected_for_policy_rules() {
    let server = r#"import { meta } from "policies";
server.registerResource("view", "ui://a/view.html", {}, () => ({ contents: [{ uri: "ui://a/view.html",
  mimeType: "text/html;profile=mcp-app", text: "<!doctype html><p>Tides</p>", _meta: meta() }] }));"#;
    let project = TestProject::with_files(&[("server.js", server)]);
    let get_verdict = |rule| project.run_check(&["--select", rule]).parse_json()["verdict"].take();
    assert_eq!(get_verdict("broad-connect-domain"), "review");
    assert_eq!(get_verdict("wildcard-target"), "pass");
}

#[test]
fn concise_format_has_one_line_for_each_location() {
    let view = create_view(&[WILDCARD_POST, WILDCARD_POST].join("\n"));
    let project = TestProject::with_files(&[("view.html", &view)]);
    let output = project.run_cli(&["check", "view.html", "--format", "concise"]);
    let lines: Vec<_> = output.stdout.lines().collect();
    assert!(
        matches!(lines[..], [first, second, "Verdict: review (1 warning)"]
            if first.starts_with("view.html:3:1: warning[wildcard-target] `postMessage` to")
                && second.starts_with("view.html:4:1: warning[wildcard-target] ")),
        "{output:?}"
    );
}

#[test]
fn flags_apply_after_the_config() {
    let project = create_project();
    project.write_file(
        "mcp-app-lint.toml",
        "select = ['bridge']\nignore = ['wildcard-target']\n",
    );
    let cases: [(&[_], &[_]); 3] = [
        (&["view.html"], &[ORIGIN]),
        (&["view.html", "--ignore", ORIGIN], &[]),
        (&["view.html", "--select", "bridge"], &[ORIGIN, WILDCARD]),
    ];
    for (arguments, expected) in cases {
        assert_eq!(
            list_rules(&project.run_check(arguments)),
            expected,
            "{arguments:?}"
        );
    }
}

#[test]
fn ignores_rules_per_file() {
    let project = create_project();
    for pattern in ["legacy/**", "./legacy/*.html", "old.html", "!view.html"] {
        let config = format!("[per-file-ignores]\n'{pattern}' = ['{ORIGIN}']\n");
        project.write_file("mcp-app-lint.toml", config);
        // Patterns are relative to the config file, not to the working directory.
        let mut command =
            project.create_command(&["check", "--format=json", "old.html", "../view.html"]);
        let output =
            CommandOutput::from_command(command.current_dir(project.path().join("legacy")));
        let paths = output
            .get_findings(ORIGIN)
            .into_iter()
            .map(|mut it| it["location"]["path"].take());
        assert_eq!(Vec::from_iter(paths), ["../view.html"], "{pattern}");
        assert_eq!(
            output.parse_json()["suppressed"][0]["suppressedBy"],
            "per-file-ignore"
        );
    }
    for entry in [
        "'a[' = []",
        "a = ['analysis-incomplete']",
        "a = ['unknown']",
    ] {
        project.write_file(
            "mcp-app-lint.toml",
            format!("[per-file-ignores]\n{entry}\n"),
        );
        let output = project.run_check(&["view.html"]);
        assert!(
            output.exit_code == 2 && output.stderr.contains("mcp-app-lint.toml:2:"),
            "{output:?}"
        );
    }
}
