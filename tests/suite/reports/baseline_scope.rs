//! A baseline entry suppresses only the finding of its own file and package.

use std::process::Command;

use serde_json::json;

use super::{CLEAN_VIEW, HANDSHAKE, UNCHECKED_LISTENER, create_view};
use crate::support::TestProject;

/// The fingerprint that version 0.1.0 gives `UNCHECKED_LISTENER` in `widget-barChart.html`.
const LEGACY_FINGERPRINT: &str = "a2c919e5ae4a44795d086f46";
/// The same in `package/dist/mcp-app.html` of an archive.
const LEGACY_ARCHIVE_FINGERPRINT: &str = "c9de36de391c89f4ecadafb0";

fn write_tarball(project: &TestProject, file_name: &str, package_name: &str, script: &str) {
    project.write_file(
        "package/package.json",
        json!({"name": package_name}).to_string(),
    );
    project.write_file(
        "package/dist/mcp-app.html",
        create_view(&format!("{script}\n{HANDSHAKE}")),
    );
    let mut tar = Command::new("tar");
    tar.args(["-czf", file_name, "package"])
        .current_dir(project.path());
    assert!(tar.status().unwrap().success());
}

fn write_legacy_baseline(project: &TestProject, fingerprint: &str) {
    let entry = json!({"rule": "missing-origin-check", "subject": "listener", "severity": "error", "fingerprint": fingerprint});
    project.write_file(
        "baseline.json",
        json!({"baselineVersion": 1, "findings": [entry]}).to_string(),
    );
}

fn count_new_findings(project: &TestProject, paths: &[&str], rule: &str) -> usize {
    let output = project.run_check(&[paths, &["--baseline", "baseline.json"]].concat());
    output.get_findings(rule).len()
}

#[test]
fn baseline_of_one_tarball_does_not_suppress_another_package() {
    let project = TestProject::with_files(&[]);
    let build_injection = |key| {
        format!(
            "addEventListener('message', e => {{ const html = e.data.{key}; document.body.innerHTML = html; }});"
        )
    };
    write_tarball(&project, "a-1.tgz", "vendor-a", &build_injection("title"));
    write_tarball(&project, "a-2.tgz", "vendor-a", &build_injection("title"));
    write_tarball(&project, "b-1.tgz", "vendor-b", &build_injection("comment"));
    project.run_check(&["a-1.tgz", "--write-baseline", "baseline.json"]);
    let counts = ["a-1.tgz", "a-2.tgz", "b-1.tgz"]
        .map(|name| count_new_findings(&project, &[name], "html-injection"));
    assert_eq!(counts, [0, 0, 1]);
}

#[test]
fn baseline_of_one_snapshot_does_not_suppress_another_server() {
    let project = TestProject::with_files(&[]);
    let write_snapshot = |url: &str, name: &str, version: &str| {
        let item = json!({"uri": "ui://a/v", "mimeType": "text/html;profile=mcp-app", "text": create_view(UNCHECKED_LISTENER)});
        let snapshot = json!({"snapshotVersion": 1, "server": url, "exchanges": [
            {"method": "initialize", "result": {"protocolVersion": "2025-11-25", "serverInfo": {"name": name, "version": version}}},
            {"method": "resources/read", "name": "ui://a/v", "result": {"contents": [item]}},
        ]});
        project.write_file("snapshot.json", snapshot.to_string());
    };
    write_snapshot("https://a.example/mcp", "notes", "1.0");
    project.run_check(&["snapshot.json", "--write-baseline", "baseline.json"]);
    for (url, name, expected_count) in [
        ("https://a.example/mcp", "notes", 0),
        ("https://a.example/mcp", "maps", 1),
        ("https://b.example/mcp", "notes", 1),
    ] {
        write_snapshot(url, name, "2.0");
        assert_eq!(
            count_new_findings(&project, &["snapshot.json"], "missing-origin-check"),
            expected_count,
            "{url} {name}"
        );
    }
}

#[test]
fn baseline_entry_does_not_suppress_a_file_with_a_similar_name() {
    let view = create_view(UNCHECKED_LISTENER);
    for names @ [first, second] in [
        ["widget-barChart.html", "widget-pieChart.html"],
        ["view-A1B2C3D4.html", "view-E5F6G7H8.html"],
        ["a.b.html", "a-b.html"],
    ] {
        let project = TestProject::with_files(&[(first, &view), (second, CLEAN_VIEW)]);
        project.run_check(&[first, second, "--write-baseline", "baseline.json"]);
        assert_eq!(
            count_new_findings(&project, &names, "missing-origin-check"),
            0
        );
        project.write_file(first, CLEAN_VIEW);
        project.write_file(second, &view);
        assert_eq!(
            count_new_findings(&project, &names, "missing-origin-check"),
            1,
            "{second}"
        );
    }
}

#[test]
fn baseline_entry_follows_a_rebuilt_bundle() {
    let project = TestProject::with_files(&[]);
    let write_build = |bundle: &str| {
        project.write_file(
            "view.html",
            format!("<!doctype html><script src='{bundle}'></script>"),
        );
        project.write_file(bundle, UNCHECKED_LISTENER);
    };
    write_build("assets/index-B4x_9aZq.js");
    project.run_check(&["view.html", "--write-baseline", "baseline.json"]);
    write_build("assets/index-Dk-2LmPa.js");
    let output = project.run_check(&["view.html", "--baseline", "baseline.json"]);
    assert_eq!(
        output.parse_json()["suppressed"][0]["location"]["path"],
        "assets/index-Dk-2LmPa.js"
    );
}

#[test]
fn version_1_baseline_matches_unless_its_file_is_ambiguous() {
    let view = create_view(UNCHECKED_LISTENER);
    let names @ [first, second] = ["widget-barChart.html", "widget-pieChart.html"];
    let project = TestProject::with_files(&[
        (first, &view),
        (second, &view),
        ("package.json", r#"{"name": "charts"}"#),
    ]);
    write_legacy_baseline(&project, LEGACY_FINGERPRINT);
    assert_eq!(
        count_new_findings(&project, &[first], "missing-origin-check"),
        0
    );
    assert_eq!(
        count_new_findings(&project, &names, "missing-origin-check"),
        1
    );
    project.write_file(first, CLEAN_VIEW);
    assert_eq!(
        count_new_findings(&project, &names, "missing-origin-check"),
        1
    );
}

#[test]
fn version_1_baseline_matches_an_archive() {
    let project = TestProject::with_files(&[]);
    write_tarball(&project, "a.tgz", "vendor-a", UNCHECKED_LISTENER);
    write_legacy_baseline(&project, LEGACY_ARCHIVE_FINGERPRINT);
    let output = project.run_check(&["a.tgz", "--baseline", "baseline.json"]);
    assert_eq!(
        output.parse_json()["suppressed"][0]["rule"],
        "missing-origin-check"
    );
}
