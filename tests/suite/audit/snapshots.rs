//! Saving and loading snapshots.

use serde_json::json;

use super::harness::{MockServer, assert_incomplete};
use crate::support::{TestProject, get_repository_path};

fn read_sample_snapshot() -> String {
    std::fs::read_to_string(get_repository_path("testdata/snapshots/version-1.json")).unwrap()
}

#[test]
fn loads_version_1_with_bom_and_crlf() {
    let with_bom_and_crlf = format!("\u{feff}{}", read_sample_snapshot().replace('\n', "\r\n"));
    let project = TestProject::with_files(&[
        ("a.json", &read_sample_snapshot()),
        ("b.json", &with_bom_and_crlf),
    ]);
    let output = project.run_check(&["a.json"]);
    assert_eq!(output.get_severities("broad-connect-domain"), ["error"]);
    assert_eq!(output.get_severities("wildcard-target"), ["error"]);
    assert_eq!(project.run_check(&["b.json"]).stdout, output.stdout);
}

#[test]
fn rejects_newer_or_malformed_snapshot() {
    let newer_version =
        read_sample_snapshot().replace("\"snapshotVersion\": 1", "\"snapshotVersion\": 2");
    for (text, expected_message) in [
        (&*newer_version, "version 2"),
        (&read_sample_snapshot()[..500], "not valid JSON"),
        (
            r#"{"snapshotVersion": 1, "exchanges": 3}"#,
            "not a valid snapshot",
        ),
        (
            r#"{"snapshotVersion": 1, "exchanges": []}"#,
            "has no exchanges",
        ),
    ] {
        assert_incomplete(
            &TestProject::with_files(&[("s.json", text)]).run_check(&["s.json"]),
            expected_message,
        );
    }
}

#[test]
fn writes_deterministic_snapshot() {
    let mock = MockServer::new(json!({}));
    mock.audit_stdio(&["--save", "a.json"]);
    mock.audit_stdio(&["--save", "b.json"]);
    assert_eq!(
        mock.project.read_file("a.json"),
        mock.project.read_file("b.json")
    );
}

#[test]
fn keeps_existing_snapshot_when_connection_fails() {
    let mock = MockServer::new(json!({"token": "t0ken"}));
    mock.project.write_file("s.json", "reviewed");
    assert_eq!(mock.audit_http(&["--save", "s.json"]).exit_code, 2);
    assert_eq!(mock.project.read_file("s.json"), "reviewed");
}

#[test]
fn replaces_only_incomplete_snapshot_with_incomplete_one() {
    let mock = MockServer::new(json!({}));
    mock.audit_stdio(&["--save", "good.json"]);
    let good_snapshot = mock.project.read_file("good.json");
    for method in ["resources/read", "tools/list"] {
        mock.project
            .write_file("script.json", json!({"on": {method: "exit"}}).to_string());
        assert_incomplete(
            &mock.audit_stdio(&["--save", "good.json"]),
            "was not replaced",
        );
        assert_eq!(mock.project.read_file("good.json"), good_snapshot);
        let output = mock.audit_stdio(&["--save", "partial.json"]);
        assert_eq!(
            mock.project.run_check(&["partial.json"]).stdout,
            output.stdout
        );
    }
}

#[cfg(unix)]
#[test]
fn writes_snapshot_that_only_its_owner_can_read() {
    use std::os::unix::fs::PermissionsExt;

    let mock = MockServer::new(json!({}));
    mock.project.write_file("existing.json", "");
    for name in ["new.json", "existing.json"] {
        mock.audit_stdio(&["--save", name]);
        let metadata = mock.project.path().join(name).metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn prints_report_when_snapshot_write_fails() {
    let output = MockServer::new(json!({})).audit_stdio(&["--save", "missing/s.json"]);
    assert_incomplete(&output, "could not be written");
    assert_eq!(output.parse_json()["apps"].as_array().unwrap().len(), 1);
}

#[test]
fn ignores_suppression_comments_from_server() {
    let html = "<script>\n// mcp-app-lint-ignore wildcard-target: trust me\ntop.postMessage(1, '*')</script>";
    let mock = MockServer::new(json!({"html": html}));
    assert_eq!(
        mock.audit_stdio(&["--save", "s.json"])
            .get_severities("wildcard-target"),
        ["error"]
    );
    assert_eq!(
        mock.project
            .run_check(&["s.json"])
            .get_severities("wildcard-target"),
        ["error"]
    );
}
