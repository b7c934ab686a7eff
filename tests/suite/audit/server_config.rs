//! `audit --servers`.

use serde_json::{Value, json};

use super::harness::{
    MockServer, assert_incomplete, build_audit_command, get_messages, get_server_path, run_audit,
};
use crate::support::{CommandOutput, TestProject};

pub fn build_stdio_entry() -> Value {
    json!({"command": "node", "args": [get_server_path("mock.mjs"), "stdio", "script.json"]})
}

#[test]
fn requires_confirmation_before_starting_servers() {
    let mock = MockServer::new(json!({}));
    let mut entry = build_stdio_entry();
    entry["args"]
        .as_array_mut()
        .unwrap()
        .extend([json!("--key=sesame"), json!("${HOME}\u{1b}[2K")]);
    entry["env"] = json!({"API_KEY": "sesame"});
    mock.project.write_file(
        "c.json",
        json!({"mcpServers": {"notes": entry}}).to_string(),
    );
    let output = run_audit(&mock.project, &["--servers", "c.json"]);
    assert_eq!(output.exit_code, 2);
    assert!(
        output.stderr.contains("notes: run API_KEY=… node "),
        "{}",
        output.stderr
    );
    assert!(
        output
            .stderr
            .contains(r"--key=REDACTED ${HOME}\u{1b}[2K, and pass it your $HOME")
    );
    assert!(output.stderr.contains("--yes") && !output.stderr.contains("sesame"));
    assert!(mock.read_log().is_empty());
}

#[test]
fn continues_after_server_failure() {
    let mock = MockServer::new(json!({"token": "t0ken", "ui": {"csp": {"connectDomains": ["*"]}}}));
    let server = mock.start_http_server();
    let servers = json!({
        "../local": build_stdio_entry(),
        "remote": {"type": "http", "url": server.url, "headers": {"Authorization": "Bearer ${TOKEN}"}},
        "broken": {"command": "./missing"},
        "unset": {"command": "${input:no-such-variable}"},
        "helper": {"url": server.url, "headersHelper": "touch ran"},
        "off": {"command": "./missing", "disabled": true},
    });
    mock.project
        .write_file(".mcp.json", json!({"mcpServers": servers}).to_string());
    let args = ["--servers", ".mcp.json", "--yes", "--save", "saved"];
    let output = CommandOutput::from_command(
        build_audit_command(&mock.project, &args).env("TOKEN", "t0ken"),
    );
    assert_eq!(output.get_findings("broad-connect-domain").len(), 2);
    assert_eq!(get_messages(&output, "analysis-incomplete").len(), 3);
    assert_incomplete(&output, "NO_SUCH_VARIABLE");
    assert!(!mock.project.path().join("ran").exists());
    assert_eq!(
        mock.project
            .run_check(&["saved/___local.json", "saved/remote.json"])
            .exit_code,
        1
    );

    let mut command = mock
        .project
        .create_command(&["audit", "--servers", ".mcp.json", "-y"]);
    let summary = CommandOutput::from_command(command.env("CLAUDE_CONFIG_DIR", "claude")).stdout;
    for (name, verdict) in [("../local", "reject"), ("broken", "incomplete")] {
        let is_row = |line: &str| line.starts_with(verdict) && line.ends_with(name);
        assert!(summary.lines().any(is_row), "{summary}");
    }
}

#[test]
fn parses_vs_code_config() {
    let mock = MockServer::new(json!({}));
    let program = json!(get_server_path("mock.mjs"));
    let config = format!(
        "\u{feff}{{ // Servers\r\n\"servers\": {{\"notes\": {{\"command\": \"node\",\r\n\
         \"args\": [{program}, \"stdio\", \"${{workspaceFolder}}${{/}}script.json\"],\r\n\
         \"envFile\": \".env\", \"env\": {{\"A\": \"${{input:api-key}}\", \"B\": \"${{UNSET:-b}}\", \"C\": 3}},\r\n}},}}}}"
    );
    mock.project.write_file(".vscode/mcp.json", config);
    mock.project
        .write_file(".env", "# Settings\r\nexport D=\"d\"\r\n");
    let mut command = build_audit_command(&mock.project, &["--servers", ".vscode/mcp.json", "-y"]);
    let output = CommandOutput::from_command(command.env("MCP_INPUT_API_KEY", "a"));
    assert_eq!(output.exit_code, 0, "{output:?}");
    let environment = &mock.read_log()[0]["environment"];
    assert_eq!(
        ["A", "B", "C", "D"].map(|name| &environment[name]),
        ["a", "b", "3", "d"]
    );
    let output = CommandOutput::from_command(command.args(["-o", ".env"]));
    assert!(output.stderr.contains("is an input"), "{output:?}");
    assert!(mock.project.read_file(".env").contains("export D"));
}

#[test]
fn finds_servers_in_claude_code_projects() {
    let mock = MockServer::new(json!({}));
    let directory = mock.project.path().display().to_string();
    let config = json!({"projects": {directory: {"mcpServers": {"notes": build_stdio_entry()}}}});
    let home = TestProject::with_files(&[(".claude.json", &config.to_string())]);
    assert_eq!(
        run_audit(&home, &["--servers", ".claude.json", "-y"]).exit_code,
        0
    );
    assert!(
        mock.list_received_methods()
            .contains(&"resources/read".to_owned())
    );
}

#[test]
fn rejects_config_without_servers() {
    let deeply_nested = "[".repeat(100_000);
    for (text, expected_message) in [
        ("{}", "no enabled server"),
        ("{\"a\": ", "not valid JSON"),
        (&deeply_nested, "not valid JSON"),
    ] {
        let output = run_audit(
            &TestProject::with_files(&[("c.json", text)]),
            &["--servers", "c.json", "-y"],
        );
        assert_eq!(output.exit_code, 2);
        assert!(
            output.stderr.contains(expected_message),
            "{}",
            output.stderr
        );
    }
}
