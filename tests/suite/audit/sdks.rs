//! Servers built on the official SDKs. Each serves the same vulnerable app.

use super::harness::{HttpServer, get_messages, get_server_path, run_audit};
use crate::support::{TestProject, get_repository_path};

const OPTIONS: [&str; 5] = ["--call", "show", "--probe", "--save", "snapshot.json"];

/// `failing_probes` lists the probes that the SDK fails, on stdio and over HTTP respectively.
fn audit_all_transports(program: &str, file: &str, is_legacy: bool, failing_probes: [&[&str]; 2]) {
    let file = get_server_path(file);
    for mode in ["stdio", "json", "sse"] {
        let project = TestProject::with_files(&[]);
        let output = if mode == "stdio" {
            let server_args = [
                "--env",
                "PYTHONDONTWRITEBYTECODE=1",
                "--",
                program,
                &file,
                mode,
            ];
            run_audit(&project, &[&OPTIONS[..], &server_args].concat())
        } else {
            let server = HttpServer::start(&project, &[program, &file, mode]);
            run_audit(&project, &[&OPTIONS[..], &[&server.url]].concat())
        };
        assert_eq!(output.exit_code, 1, "{mode}: {output:?}");
        assert_eq!(
            output.get_severities("broad-connect-domain"),
            ["error"],
            "{mode}"
        );
        assert_eq!(
            output.get_findings("wildcard-target")[0]["location"]["line"],
            4,
            "{mode}"
        );
        assert_eq!(
            output.get_severities("legacy-protocol"),
            is_legacy.then_some("note").as_slice()
        );
        assert_eq!(output.get_severities("no-fallback"), ["note"], "{mode}");
        for rule in [
            "invalid-envelope",
            "notification-answered",
            "missing-text-fallback",
        ] {
            assert_eq!(get_messages(&output, rule), [""; 0], "{mode}");
        }
        let probe_failures = get_messages(&output, "wire-probe-failed");
        let expected = failing_probes[usize::from(mode != "stdio")];
        let is_reported = |probe: &&str| probe_failures.iter().any(|text| text.contains(probe));
        assert!(
            probe_failures.len() == expected.len() && expected.iter().all(is_reported),
            "{mode}: {probe_failures:#?}"
        );
        assert_eq!(
            project.run_check(&["snapshot.json"]).stdout,
            output.stdout,
            "{mode}"
        );
    }
}

fn get_python_path(environment: &str) -> String {
    get_repository_path(environment)
        .join("bin/python")
        .display()
        .to_string()
}

#[test]
fn audits_typescript_sdk_2026() {
    audit_all_transports("node", "sdk-2026.mjs", false, [&[], &["Accept"]]);
}

#[test]
fn audits_typescript_sdk_2025() {
    audit_all_transports("node", "sdk-2025.mjs", true, [&[], &["Origin"]]);
}

#[test]
fn audits_python_sdk_2026() {
    audit_all_transports(&get_python_path(".venv"), "sdk_2026.py", false, [&[], &[]]);
}

#[test]
fn audits_python_sdk_2025() {
    audit_all_transports(
        &get_python_path(".venv-legacy"),
        "sdk_2025.py",
        true,
        [&["unknown method"]; 2],
    );
}
