//! Links, special files, unusual names and skipped files in a directory.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::*;

fn create_fifo(project: &TestProject, name: &str) {
    let status = Command::new("mkfifo")
        .arg(project.path().join(name))
        .status();
    assert!(status.unwrap().success());
}

#[test]
fn does_not_read_ignore_files_that_are_not_regular_files() {
    let project = create_project(&[("app/v.html", &build_view()), (".git/info/a", "")]);
    symlink("/dev/zero", project.path().join("app/.gitignore")).unwrap();
    for name in [
        ".gitignore",
        "app/.ignore",
        ".git/info/exclude",
        "app/package.json",
    ] {
        create_fifo(&project, name);
    }
    let output = project.run_check(&["app"]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["app/v.html:2"]
    );
}

#[test]
fn applies_nested_and_negated_ignore_patterns() {
    let view = build_view();
    let output = check_project(&[
        (".git/info/exclude", "a.html"),
        (".gitignore", "\u{feff}b*.html\r\n!.c.html\r\n"),
        (".ignore", "!b1.html"),
        ("d/.gitignore", "!b2.html"),
        ("a.html", &view),
        ("b1.html", &view),
        ("b2.html", &view),
        (".c.html", &view),
        ("d/b2.html", &view),
    ]);
    assert_eq!(
        describe_apps(&output),
        ["? .c.html ?", "? b1.html ?", "? d/b2.html ?"]
    );
}

#[test]
fn reports_fifo_as_view() {
    let project = create_project(&[("v.html", &build_view())]);
    create_fifo(&project, "w.html");
    assert_eq!(
        get_locations(&project.run_check(&[]), "analysis-incomplete"),
        ["w.html:1"]
    );
}

#[test]
fn resolves_imports_beside_manifest_that_is_fifo() {
    let project = create_project(&[
        (
            "v.html",
            "<script type=module>import './a.js'; $HANDSHAKE</script>",
        ),
        ("a.js", LISTENER),
    ]);
    create_fifo(&project, "package.json");
    assert_eq!(
        get_missing_origin_check_locations(&project.run_check(&["v.html"])),
        ["a.js:1"]
    );
}

#[test]
fn rejects_fifo_in_config() {
    for config in [
        "baseline = 'a.json'",
        "[[views]]\nhtml = 'v.html'\nmeta = 'a.json'",
    ] {
        let project = create_project(&[("v.html", &build_view()), ("mcp-app-lint.toml", config)]);
        create_fifo(&project, "a.json");
        assert!(
            project
                .run_check(&[])
                .stderr
                .contains("`a.json` is not a regular file")
        );
    }
}

#[test]
fn lints_linked_view_or_reports_it() {
    let project = create_project(&[
        ("common/v.txt", &build_view()),
        ("app/a.html", &build_view()),
    ]);
    symlink("../common/v.txt", project.path().join("app/v.html")).unwrap();
    symlink("../common", project.path().join("app/shared")).unwrap();
    assert_eq!(
        get_missing_origin_check_locations(&project.run_check(&[])),
        ["app/a.html:2", "common/v.txt:2"]
    );
    assert_eq!(
        get_locations(&project.run_check(&["app"]), "analysis-incomplete"),
        ["app/v.html:1"]
    );
    assert!(
        project
            .run_cli(&["check", "app"])
            .stdout
            .contains("`app/shared`")
    );
}

#[test]
fn counts_skipped_views_that_no_server_reads() {
    let view = build_view();
    let server = build_registration("text: readFileSync(__dirname + '/dist/used.html', 'utf8')");
    let output = create_project(&[
        ("s.js", &server),
        (".gitignore", "dist"),
        ("dist/used.html", &view),
        ("dist/unused.html", &view),
        ("dist/page.html", "<p>"),
        (".hidden/v.html", &view),
        ("tests/v.html", &view),
        ("node_modules/a/v.html", &view),
    ])
    .run_cli(&["check"]);
    let words: Vec<_> = output.stdout.split_whitespace().collect();
    let expected_remark = "Skipped 3 test, ignored or hidden files that look like views: `.hidden/v.html`, `dist/unused.html`, `tests/v.html`.";
    assert!(words.join(" ").contains(expected_remark), "{output:?}");
}

/// Other systems reject names that are not UTF-8.
#[cfg(target_os = "linux")]
#[test]
fn lints_paths_that_are_not_utf_8() {
    let server = build_registration("text: readFileSync(__dirname + '/v.html', 'utf8')");
    let view = build_view();
    let project = create_project(&[("d/s.js", &server), ("d/v.html", &view), ("w.html", &view)]);
    for (name, new_name) in [("d", &b"caf\xe9"[..]), ("w.html", b"th\xe9.html")] {
        let new_path = project.path().join(OsStr::from_bytes(new_name));
        fs::rename(project.path().join(name), new_path).unwrap();
    }
    let output = project.run_check(&[]);
    assert_eq!(get_analysis_errors(&output), [""; 0]);
    assert_eq!(
        describe_apps(&output),
        ["? th\u{fffd}.html ?", "ui://t/view caf\u{fffd}/v.html []"]
    );
}

/// Permissions do not stop a superuser, so the directory's path exceeds `PATH_MAX` instead.
#[test]
fn names_unreadable_directory() {
    let project = create_project(&[("v.html", &build_view())]);
    let name = "d".repeat(250);
    let (inner_path, outer_path) = (project.path().join(&name), project.path().join("outer"));
    fs::create_dir(&inner_path).unwrap();
    for _ in 0..20 {
        fs::create_dir(&outer_path).unwrap();
        fs::rename(&inner_path, outer_path.join(&name)).unwrap();
        fs::rename(&outer_path, &inner_path).unwrap();
    }
    let errors = get_analysis_errors(&project.run_check(&[]));
    assert!(
        errors[0].contains(&format!("failed to read `{name}/{name}/")),
        "{errors:?}"
    );
}
