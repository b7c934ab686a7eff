use mcp_app_lint::engine::coverage::VERIFICATION_CHECKS;

use super::{CLEAN_VIEW, UNCHECKED_LISTENER, WILDCARD_POST, create_view};
use crate::support::{CommandOutput, TestProject};

#[test]
fn deduplicates_findings_shared_by_apps() {
    let html = "<!doctype html><script src='shared.js'></script>";
    let project = TestProject::with_files(&[
        ("a.html", html),
        ("b.html", html),
        ("shared.js", UNCHECKED_LISTENER),
        ("meta.json", r#"{"csp": {"connectDomains": ["*"]}}"#),
    ]);
    let output = project.run_check(&["a.html", "b.html", "--meta", "meta.json"]);
    assert_eq!(output.parse_json()["apps"].as_array().unwrap().len(), 2);
    assert_eq!(
        [
            output.get_findings("missing-origin-check").len(),
            output.get_findings("broad-connect-domain").len()
        ],
        [1, 1]
    );
}

#[test]
fn output_is_independent_of_thread_count() {
    let project = TestProject::with_files(&[]);
    let names: Vec<_> = (0..8).map(|index| format!("view{index}.html")).collect();
    for (index, name) in names.iter().enumerate() {
        project.write_file(
            name,
            create_view(
                &[WILDCARD_POST, UNCHECKED_LISTENER]
                    .repeat(index + 1)
                    .join("\n"),
            ),
        );
    }
    let run_with_threads = |thread_count| {
        CommandOutput::from_command(
            project
                .create_command(&["check", "--format", "json"])
                .args(&names)
                .env("RAYON_NUM_THREADS", thread_count),
        )
    };
    let single_thread_output = run_with_threads("1");
    assert_eq!(single_thread_output.stdout, run_with_threads("5").stdout);
    let json = single_thread_output.parse_json();
    let findings = json["findings"].as_array().unwrap();
    assert!(
        findings.len() >= 44 && findings.is_sorted_by_key(|finding| finding["severity"] != "error")
    );
    let fingerprints: std::collections::HashSet<_> = findings
        .iter()
        .map(|finding| &finding["fingerprint"])
        .collect();
    assert_eq!(fingerprints.len(), findings.len());
}

#[test]
fn strict_mode_escalates_only_hard_rejects() {
    let html = "<!doctype html><img src='https://img.example/a.png'>";
    let meta = r#"{"csp": {"resourceDomains": ["https://img.example"], "connectDomains": ["https://*.api.example"]}}"#;
    let output = TestProject::with_files(&[("view.html", html), ("meta.json", meta)]).run_check(&[
        "view.html",
        "--meta",
        "meta.json",
        "--strict",
    ]);
    for (rule, severity, hard_reject) in [
        ("broad-connect-domain", "error", true),
        ("unused-domain", "warning", false),
        ("resource-domain-allows-scripts", "note", false),
    ] {
        let finding = &output.get_findings(rule)[0];
        assert!(
            finding["severity"] == severity && finding["hardReject"] == hard_reject,
            "{finding}"
        );
    }
}

#[test]
fn riskiest_assumption_describes_top_finding_or_grant() {
    let weak_check_script = "onmessage = e => { if (e.origin.startsWith('https://host.example')) document.title = e.data; };";
    let camera_script =
        "button.onclick = () => navigator.mediaDevices.getUserMedia({ video: true });";
    for (html, meta, expected_text) in [
        (
            create_view(UNCHECKED_LISTENER),
            r#"{"csp": {"connectDomains": ["*"]}}"#,
            "the handler at `view.html:3:1`",
        ),
        (
            create_view(weak_check_script),
            "{}",
            "an origin such as `https://host.example.",
        ),
        (
            create_view(WILDCARD_POST),
            r#"{"csp": {"connectDomains": ["https:"]}}"#,
            "every server matching `https:`",
        ),
        (
            CLEAN_VIEW.to_owned(),
            r#"{"permissions": {"microphone": {}}}"#,
            "the microphone is never misused",
        ),
        (
            create_view(camera_script),
            r#"{"permissions": {"camera": {}}}"#,
            "uses the camera only as the user expects",
        ),
        (
            create_view("fetch('https://api.example/a')"),
            r#"{"csp": {"connectDomains": ["https://api.example"]}}"#,
            "`https://api.example` can be trusted",
        ),
        (CLEAN_VIEW.to_owned(), "{}", "the host enforces its sandbox"),
    ] {
        let report = TestProject::with_files(&[("view.html", &html), ("meta.json", meta)])
            .run_check(&["view.html", "--meta", "meta.json"])
            .parse_json();
        let assumption = report["riskiestAssumption"].as_str().unwrap();
        assert!(assumption.contains(expected_text), "{assumption}");
    }
}

#[test]
fn every_static_rule_belongs_to_one_verification_check() {
    // The protocol's checks are derived from the snapshot, and a suppression is no property of an app.
    let rules_without_check = "extension-not-advertised invalid-envelope legacy-protocol
        missing-resources-list missing-text-fallback no-fallback notification-answered policy-drift
        unused-suppression wire-probe-failed";
    for rule in mcp_app_lint::rules::iter_rules() {
        let checks = VERIFICATION_CHECKS
            .iter()
            .filter(|check| check.includes_rule(rule.id));
        let is_exempt = rules_without_check
            .split_whitespace()
            .any(|id| id == rule.id);
        assert_eq!(checks.count(), usize::from(!is_exempt), "{}", rule.id);
    }
}
