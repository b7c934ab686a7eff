use std::process::Stdio;

use super::{CLEAN_VIEW, UNCHECKED_LISTENER, WILDCARD_POST, create_view};
use crate::support::{CommandOutput, TestProject};

fn create_project_with_views() -> TestProject {
    TestProject::with_files(&[
        ("clean.html", CLEAN_VIEW),
        (
            "note.html",
            &create_view(
                "addEventListener('message', e => { if (e.source === parent) document.title = e.data.t; });",
            ),
        ),
        ("warning.html", &create_view(WILDCARD_POST)),
        ("error.html", &create_view(UNCHECKED_LISTENER)),
    ])
}

#[test]
fn verdict_and_exit_code_depend_on_highest_severity() {
    let project = create_project_with_views();
    for (args, expected_verdict, expected_exit_code) in [
        (&["clean.html", "--fail-on", "note"][..], "pass", 0),
        (&["note.html", "--fail-on", "warning"], "pass", 0),
        (&["note.html", "--fail-on", "note"], "pass", 1),
        (&["note.html", "--strict"], "reject", 1),
        (&["warning.html"], "review", 0),
        (&["warning.html", "--fail-on", "warning"], "review", 1),
        (&["error.html", "clean.html"], "reject", 1),
        (&["error.html", "missing.html"], "incomplete", 2),
    ] {
        let output = project.run_check(args);
        assert_eq!(
            (
                output.parse_json()["verdict"].as_str().unwrap(),
                output.exit_code
            ),
            (expected_verdict, expected_exit_code),
            "{args:?}"
        );
    }
}

#[test]
fn hides_notes_unless_verbose_or_fail_on_note() {
    let project = create_project_with_views();
    let is_note_shown = |flags: &[&str]| {
        let output = project.run_cli(&[&["check", "note.html"], flags].concat());
        assert!(output.stdout.contains("(1 note)"), "{output:?}");
        output.stdout.contains("note[source-only-check]")
    };
    assert_eq!(
        [
            is_note_shown(&[]),
            is_note_shown(&["--verbose"]),
            is_note_shown(&["--fail-on", "note"])
        ],
        [false, true, true]
    );
}

#[test]
fn piped_output_has_color_only_with_color_always() {
    let project = create_project_with_views();
    let has_color = |flags: &[&str]| {
        project
            .run_cli(&[&["check", "error.html"], flags].concat())
            .stdout
            .contains('\u{1b}')
    };
    assert_eq!(
        [has_color(&[]), has_color(&["--color", "always"])],
        [false, true]
    );
}

#[cfg(unix)]
#[test]
fn terminal_output_has_color_unless_no_color_is_set() {
    let project = create_project_with_views();
    let has_color = |no_color: &str| {
        let mut python = std::process::Command::new("python3");
        python.args([
            "-c",
            "import pty, sys; pty.spawn(sys.argv[1:])",
            crate::support::BINARY_PATH,
            "check",
            "error.html",
        ]);
        python
            .current_dir(project.path())
            .stdin(Stdio::null())
            .env("TERM", "xterm")
            .env("NO_COLOR", no_color);
        let output = CommandOutput::from_command(&mut python);
        assert!(output.stdout.contains("missing-origin-check"), "{output:?}");
        output.stdout.contains('\u{1b}')
    };
    assert_eq!([has_color(""), has_color("1")], [true, false]);
}

#[test]
fn broken_pipe_preserves_exit_code() {
    let project = create_project_with_views();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = CommandOutput::from_command(
        project
            .create_command(&["check", "error.html"])
            .stdout(writer)
            .stderr(Stdio::piped()),
    );
    assert_eq!((output.exit_code, &*output.stderr), (1, ""));
}

#[test]
fn output_flag_writes_file_and_never_overwrites_input() {
    let project = create_project_with_views();
    let output = project.run_check(&["error.html", "--output", "report.json"]);
    assert_eq!((output.exit_code, &*output.stdout), (1, ""));
    assert_eq!(
        project.read_file("report.json"),
        project.run_check(&["error.html"]).stdout
    );

    let output = project.run_check(&["clean.html", "--output", "./clean.html"]);
    assert_eq!(
        (output.exit_code, &*project.read_file("clean.html")),
        (2, CLEAN_VIEW)
    );

    let output = project.run_check(&["clean.html", "--output", "no/such/folder.json"]);
    assert!(
        output.exit_code == 2 && output.stderr.contains("cannot write no/such/folder.json"),
        "{output:?}"
    );
}

#[test]
fn limit_flag_overrides_limit_and_rejects_invalid_values() {
    let project = create_project_with_views();
    let get_exit_code = |limit| {
        project
            .run_check(&["clean.html", "--limit", limit])
            .exit_code
    };
    assert_eq!(
        [
            "view-size=10",
            "view-size=0.5KiB",
            "view-size=1 mib",
            "html-depth=1"
        ]
        .map(get_exit_code),
        [2, 0, 0, 2]
    );
    for (limit, expected_error) in [
        ("view-sise=1", "Did you mean `view-size`?"),
        ("view-size=1parsec", "KiB, MiB"),
        ("analysis-time=0", "above zero"),
        ("list-pages", "NAME=VALUE"),
    ] {
        let output = project.run_check(&["clean.html", "--limit", limit]);
        assert!(
            output.exit_code == 2 && output.stderr.contains(expected_error),
            "{output:?}"
        );
    }
}

#[test]
fn every_limit_field_has_a_setting() {
    let mut limits = mcp_app_lint::source::limits::Limits::default();
    let before = serde_json::to_value(limits).unwrap();
    for limit in mcp_app_lint::config::limits::LIMITS {
        mcp_app_lint::config::limits::LimitOverride::new(limit.name, "7")
            .unwrap()
            .apply_to(&mut limits);
    }
    for (field, value) in serde_json::to_value(limits).unwrap().as_object().unwrap() {
        assert_ne!(before[field], *value, "{field}");
    }
}

#[test]
fn diff_flag_previews_changes_of_fix_flag() {
    let project = create_project_with_views();
    let before = project.read_file("error.html");
    let preview = project.run_cli(&["check", "error.html", "--diff"]);
    assert!(
        preview.exit_code == 1 && preview.stdout.starts_with("--- error.html"),
        "{preview:?}"
    );
    assert_eq!(project.read_file("error.html"), before);

    let fixed = project.run_check(&["error.html", "--fix"]);
    assert!(
        fixed.get_findings("missing-origin-check").is_empty()
            && fixed.stderr.contains("Fixed error.html"),
        "{fixed:?}"
    );
    let after = project.read_file("error.html");
    let mut added_lines = preview
        .stdout
        .lines()
        .skip(2)
        .filter_map(|line| line.strip_prefix('+'))
        .peekable();
    assert!(added_lines.peek().is_some() && added_lines.all(|line| after.contains(line)));
    let second_preview = project.run_cli(&["check", "error.html", "--diff"]);
    assert_eq!((second_preview.exit_code, &*second_preview.stdout), (0, ""));
}

#[test]
fn rules_command_lists_all_rules_and_explain_resolves_rule_ids() {
    let project = create_project_with_views();
    let table = project.run_cli(&["rules"]).stdout;
    let rules_json = project.run_cli(&["rules", "--format", "json"]).parse_json();
    assert_eq!(
        rules_json.as_array().unwrap().len(),
        mcp_app_lint::rules::iter_rules().count()
    );
    for rule in mcp_app_lint::rules::iter_rules() {
        assert!(table.contains(&format!("  {} ", rule.id)), "{}", rule.id);
    }
    assert!(
        project
            .run_cli(&["explain", "Wildcard-Target"])
            .stdout
            .starts_with("# wildcard-target\n")
    );
    let output = project.run_cli(&["explain", "wildcard_targets"]);
    assert!(
        output.exit_code == 2 && output.stderr.contains("Did you mean `wildcard-target`?"),
        "{output:?}"
    );
}

#[test]
fn shell_completions_include_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            create_project_with_views()
                .run_cli(&["completions", shell])
                .stdout
                .contains("write-baseline"),
            "{shell}"
        );
    }
}
