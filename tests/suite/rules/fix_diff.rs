//! The output of `--diff`, applied with `patch` and `git apply`.
#![cfg(unix)]

use std::fs;
use std::process::Command;

use crate::support::TestProject;

const BLOCK_HANDLER: &str = "addEventListener('message', (e) => {\n  use(e.data);\n});\n";
const LINE_HANDLER: &str = "addEventListener('message', (e) => use(e.data));";
const APPLY_COMMANDS: [&str; 2] = ["patch -p0 --batch --fuzz=0 -i", "git apply"];

fn build_secret_line() -> String {
    format!(
        "use('{}');",
        ["gh", "p_", "Zq8Lm3Xv7Tb1Nc5Kd9Wf2Hs6Jy4Pr0Ga8UeB"].concat()
    )
}

/// Asserts that each of `commands` has the effect of `--fix`, and returns the diff.
#[track_caller]
fn apply_diff(path: &str, content: &[u8], commands: &[&str]) -> String {
    let project = TestProject::with_files(&[]);
    let read_bytes = || fs::read(project.path().join(path)).unwrap();
    project.write_file(path, content);
    let diff = project
        .create_command(&["check", path, "--diff"])
        .output()
        .unwrap()
        .stdout;
    project.write_file("fix.patch", &diff);
    project.run_check(&[path, "--fix"]);
    let fixed = read_bytes();
    assert_ne!(fixed, content, "{path}");
    let diff = String::from_utf8_lossy(&diff).into_owned();
    for command in commands {
        project.write_file(path, content);
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{command} fix.patch")]);
        let output = shell.current_dir(project.path()).output().unwrap();
        assert!(
            output.status.success() && read_bytes() == fixed,
            "{command}: {output:?}\n{diff}"
        );
    }
    diff
}

#[test]
fn diff_applies_for_any_file_name() {
    for path in [
        "my view.js",
        "src/my app/view.js",
        "src/vué.js",
        "a\"b\t#\\.js",
        "src/a#b.js",
    ] {
        apply_diff(path, BLOCK_HANDLER.as_bytes(), &APPLY_COMMANDS);
    }
}

#[test]
fn diff_applies_for_any_line_ending_and_encoding() {
    let gap = "// gap\n".repeat(7);
    let text = format!(
        "// café\n{BLOCK_HANDLER}{BLOCK_HANDLER}{gap}{LINE_HANDLER}{LINE_HANDLER}\n{LINE_HANDLER}"
    );
    for content in [
        text.as_bytes(),
        text.replace('\n', "\r\n").as_bytes(),
        text.replace('\n', "\r").as_bytes(),
        format!("\u{feff}{LINE_HANDLER}\n").as_bytes(),
        &encoding_rs::WINDOWS_1252.encode(&text).0,
    ] {
        apply_diff("view.js", content, &APPLY_COMMANDS);
    }
}

#[test]
fn diff_of_utf16_file_says_that_it_does_not_apply() {
    let project = TestProject::with_files(&[]);
    let text = format!("\u{feff}{LINE_HANDLER}");
    let bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    project.write_file("view.js", bytes);
    let output = project.run_cli(&["check", "view.js", "--diff"]);
    assert!(
        output.stdout.contains("mcpHostOrigin")
            && (output.stderr).contains("The diff of view.js cannot be applied as a patch"),
        "{output:?}"
    );
}

#[test]
fn diff_omits_context_lines_with_a_secret() {
    let secret = build_secret_line();
    for (text, commands) in [
        (
            format!("a();\n{secret}\n{LINE_HANDLER}\nb();\nc();\n"),
            APPLY_COMMANDS,
        ),
        (
            format!("{secret}\n{BLOCK_HANDLER}{secret}\n{BLOCK_HANDLER}"),
            APPLY_COMMANDS,
        ),
        (
            format!("a();\n{LINE_HANDLER}\n{secret}\n"),
            [APPLY_COMMANDS[0], "git apply --unidiff-zero"],
        ),
    ] {
        assert!(!apply_diff("view.js", text.as_bytes(), &commands).contains("Zq8Lm3"));
    }
}

#[test]
fn diff_masks_a_secret_in_a_changed_line() {
    let project = TestProject::with_files(&[("view.js", &(build_secret_line() + LINE_HANDLER))]);
    let output = project.run_cli(&["check", "view.js", "--diff"]);
    assert!(
        output.stdout.contains("mcpHostOrigin") && !output.stdout.contains("Zq8Lm3"),
        "{output:?}"
    );
    assert!(
        output.stderr.contains("cannot be applied as a patch"),
        "{output:?}"
    );
}
