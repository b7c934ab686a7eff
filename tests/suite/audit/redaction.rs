//! Redaction neither hides nor adds a finding, in the audit or in its snapshot.

use serde_json::json;

use super::harness::{MockServer, assert_incomplete, run_audit};
use crate::support::{CommandOutput, TestProject};

const INJECTION_VIEW: &str = r#"<script>const note = "open-sesame";
addEventListener("message", event => document.body.insertAdjacentHTML("beforeend", event.data.text));
parent.postMessage({jsonrpc: "2.0", id: 1, method: "ui/initialize"}, "*");</script>"#;

fn list_findings(output: &CommandOutput) -> Vec<String> {
    let report = output.parse_json();
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| format!("{} {}", finding["rule"], finding["severity"]))
        .collect()
}

#[test]
fn keeps_api_name_that_analysis_needs() {
    let mock = MockServer::new(json!({"html": INJECTION_VIEW}));
    let expected = mock.audit_stdio(&[]);
    assert_eq!(expected.get_severities("html-injection"), ["error"]);
    for name in [
        "insertAdjacentHTML",
        "postMessage",
        "resourceUri",
        "ui/initialize",
    ] {
        let assignment = format!("SESSION_MODE={name}");
        let output = mock.audit_stdio(&[
            "--save",
            "s.json",
            "--env",
            &assignment,
            "--env",
            "API_KEY=open-sesame",
        ]);
        assert_eq!(list_findings(&output), list_findings(&expected), "{name}");
        assert_eq!(mock.project.run_check(&["s.json"]).stdout, output.stdout);
        assert!(!mock.project.read_file("s.json").contains("sesame"));
    }
}

#[test]
fn reports_original_findings_when_credential_is_code() {
    let mock = MockServer::new(json!({"html": INJECTION_VIEW}));
    let expected = list_findings(&mock.audit_stdio(&[]));
    let args = [
        "--save",
        "s.json",
        "--env",
        r#"API_KEY=HTML("beforeend", event.data.text"#,
    ];
    assert_eq!(list_findings(&mock.audit_stdio(&args)), expected);
    let checked = mock.project.run_check(&["s.json"]);
    assert_incomplete(&checked, "redacting a credential");
    assert_eq!(list_findings(&checked).len(), 1);
    assert!(!mock.project.read_file("s.json").contains("beforeend"));
    for format in ["human", "review", "html", "sarif"] {
        let mut command = mock.project.create_command(&["audit", "--format", format]);
        command
            .args(&args[2..])
            .args(mock.build_stdio_command(&[]).get_args().skip(3));
        let output = CommandOutput::from_command(&mut command);
        assert!(
            output.stdout.contains("html-injection") && !output.stdout.contains("beforeend"),
            "{output:?}"
        );
    }
}

#[test]
fn reports_credential_that_only_its_context_identifies() {
    let value = "Zq81LmXw03KdTy72BnVc94HsJe65";
    for (name, expected_count) in [("client_secret", 1), ("mapKey", 0)] {
        let mock = MockServer::new(
            json!({"html": format!(r#"<script>use({{{name}: "{value}"}})</script>"#)}),
        );
        mock.audit_stdio(&["--save", "s.json", "--env", &format!("API_KEY={value}")]);
        assert!(!mock.project.read_file("s.json").contains(value));
        assert_eq!(
            mock.project
                .run_check(&["s.json"])
                .get_findings("embedded-secret")
                .len(),
            expected_count
        );
    }
}

#[test]
fn redacts_credential_given_as_program() {
    let config =
        json!({"mcpServers": {"notes": {"command": "no-such-server --token open-sesame"}}});
    let project = TestProject::with_files(&[("c.json", &config.to_string())]);
    for args in [
        &["--servers", "c.json", "-y"][..],
        &["--", "API_KEY=open-sesame", "node"],
        &["--", "./no-such-server --password=open-sesame"],
        &["--", "https://ann:open-sesame@notes.invalid"],
    ] {
        let output = run_audit(&project, args);
        assert_incomplete(&output, "could not be started");
        assert!(
            !(output.stdout + &output.stderr).contains("sesame"),
            "{args:?}"
        );
    }
}

#[test]
fn redacts_escaped_or_partial_echo() {
    for expression in [
        "JSON.stringify(key)",
        "util.inspect({key})",
        "key.split(/\\n/)[1]",
        "encodeURI(key)",
    ] {
        let args = [
            "--env",
            "API_KEY=\"open\\sesame\nsecond sesame",
            "--",
            "node",
            "s.cjs",
        ];
        let code = format!(
            "const util = require('util'), key = process.env.API_KEY; console.error('bad key', {expression})"
        );
        let output = run_audit(&TestProject::with_files(&[("s.cjs", &code)]), &args);
        assert_incomplete(&output, "bad key");
        assert!(!output.stdout.contains("sesame"), "{}", output.stdout);
    }
}

#[test]
fn omits_credential_that_stderr_buffer_truncates() {
    let code = "process.stderr.write(process.env.API_KEY + ' ' + 'x'.repeat(32 * 1024 - 8))";
    let args = ["--env", "API_KEY=open-sesame", "--", "node", "s.cjs"];
    let output = run_audit(&TestProject::with_files(&[("s.cjs", code)]), &args);
    assert_incomplete(&output, "xxx");
    assert!(!output.stdout.contains("sesame"), "{}", output.stdout);
}
