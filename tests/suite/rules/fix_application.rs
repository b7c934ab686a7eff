//! Which files `--fix` modifies, and which file properties it preserves.

use std::fs;

use super::inputs::{ServerFixture, join_severities};
use crate::support::TestProject;

const HANDLER: &str = "addEventListener('message', (e) => {\n  use(e.data);\n});";

fn build_view(comment: &str) -> String {
    format!("<!doctype html><!-- {comment} -->\n<script>\n{HANDLER}\n</script>\n")
}

fn apply_fixes(content: &[u8]) -> Vec<u8> {
    let project = TestProject::with_files(&[]);
    project.write_file("view.html", content);
    project.run_check(&["view.html", "--fix"]);
    fs::read(project.path().join("view.html")).unwrap()
}

#[test]
fn preserves_line_endings_bom_and_encoding() {
    let before = build_view("café");
    let after = String::from_utf8(apply_fixes(before.as_bytes())).unwrap();
    assert_ne!(before, after);
    let encoders: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| encoding_rs::WINDOWS_1252.encode(text).0.into(),
    ];
    for encode in encoders {
        assert_eq!(apply_fixes(&encode(&before)), encode(&after));
    }
}

#[test]
fn does_not_fix_generated_files() {
    let minified = format!(
        "<script>{}{}</script>",
        "f(1);".repeat(300),
        HANDLER.replace('\n', "")
    );
    for (path, content) in [
        ("dist/view.html", build_view("built")),
        ("view.min.js", HANDLER.to_owned()),
        ("view.html", build_view("@generated")),
        (
            "view.js",
            format!("{HANDLER}\n//# sourceMappingURL=view.js.map"),
        ),
        ("view.html", minified),
    ] {
        let project = TestProject::with_files(&[(path, &content)]);
        let output = project.run_check(&[path, "--fix", "--unsafe-fixes"]);
        assert_eq!(
            join_severities(&output, "missing-origin-check"),
            "error",
            "{path}"
        );
        assert_eq!(project.read_file(path), content, "{path}");
    }
}

#[test]
fn fixes_package_inside_build_directory() {
    let project = TestProject::with_files(&[
        ("build/app/package.json", "{}"),
        ("build/app/view.html", &build_view("")),
    ]);
    let output = project.run_check(&["build/app/view.html", "--fix"]);
    assert_eq!(join_severities(&output, "missing-origin-check"), "");
}

#[test]
fn does_not_fix_snapshot() {
    let snapshot = ServerFixture::new(HANDLER).to_snapshot();
    let project = TestProject::with_files(&[("snapshot.json", &snapshot)]);
    let output = project.run_check(&["snapshot.json", "--fix"]);
    assert_eq!(join_severities(&output, "missing-origin-check"), "error");
    assert_eq!(project.read_file("snapshot.json"), snapshot);
}

#[test]
fn diff_prints_fix_without_writing() {
    let project = TestProject::with_files(&[("view.html", &build_view(""))]);
    let output = project.run_cli(&["check", "view.html", "--diff"]);
    let expected = " addEventListener('message', (e) => {\n+  if (e.source !== window.parent ||";
    assert!(output.stdout.contains(expected), "{output:?}");
    assert_eq!(project.read_file("view.html"), build_view(""));
}

#[cfg(unix)]
#[test]
fn preserves_mode_and_symlinks_and_skips_read_only_files() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    for (mode, is_fixed) in [(0o750, true), (0o444, false)] {
        let project = TestProject::with_files(&[("real.html", &build_view(""))]);
        let [real, link] = ["real.html", "view.html"].map(|name| project.path().join(name));
        fs::set_permissions(&real, fs::Permissions::from_mode(mode)).unwrap();
        symlink(&real, &link).unwrap();
        project.run_check(&["view.html", "--fix"]);
        assert_eq!(project.read_file("real.html") != build_view(""), is_fixed);
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, mode);
        assert!(link.is_symlink());
        assert_eq!(fs::read_dir(project.path()).unwrap().count(), 2);
    }
}
