//! Starts test servers and audits them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{CommandOutput, TestProject, get_repository_path};

pub const URI: &str = "ui://notes/view.html";
pub const MIME_TYPE: &str = "text/html;profile=mcp-app";

/// A view with one `wildcard-target` error.
pub const WILDCARD_TARGET_VIEW: &str = r#"<script>top.postMessage("a", "*")</script>"#;

pub fn get_server_path(name: &str) -> String {
    get_repository_path("tests/servers")
        .join(name)
        .display()
        .to_string()
}

/// An HTTP server on the loopback interface. Dropping it kills the process.
pub struct HttpServer {
    process: Child,
    pub port: u16,
    pub url: String,
}

impl HttpServer {
    pub fn start(project: &TestProject, command: &[&str]) -> Self {
        let mut process = Command::new(command[0])
            .args(&command[1..])
            .current_dir(project.path())
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let port = line.trim().parse().expect("the server printed no port");
        let url = format!("http://127.0.0.1:{port}/mcp");
        Self { process, port, url }
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// Builds an `audit --format json` command with the proxy environment variables removed.
pub fn build_audit_command(project: &TestProject, args: &[&str]) -> Command {
    let mut command = project.create_command(&[&["audit", "--format", "json"], args].concat());
    // Keeps the user's own Claude Code settings out of `--servers`.
    command.env("CLAUDE_CONFIG_DIR", project.path().join("claude"));
    for name in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command
}

pub fn run_audit(project: &TestProject, args: &[&str]) -> CommandOutput {
    CommandOutput::from_command(&mut build_audit_command(project, args))
}

/// `tests/servers/mock.mjs` and the temporary directory that holds its `script.json`.
pub struct MockServer {
    pub project: TestProject,
}

impl MockServer {
    pub fn new(script: Value) -> Self {
        let project = TestProject::with_files(&[("script.json", &script.to_string())]);
        Self { project }
    }

    /// Creates a mock that responds to `key` with `step`.
    pub fn with_step(key: &str, step: Value) -> Self {
        Self::new(json!({"on": {key: step}}))
    }

    pub fn build_stdio_command(&self, args: &[&str]) -> Command {
        let mut command = build_audit_command(&self.project, args);
        command.args([
            "--",
            "node",
            &get_server_path("mock.mjs"),
            "stdio",
            "script.json",
        ]);
        command
    }

    pub fn audit_stdio(&self, args: &[&str]) -> CommandOutput {
        CommandOutput::from_command(&mut self.build_stdio_command(args))
    }

    pub fn start_http_server(&self) -> HttpServer {
        HttpServer::start(
            &self.project,
            &["node", &get_server_path("mock.mjs"), "http", "script.json"],
        )
    }

    pub fn audit_http(&self, args: &[&str]) -> CommandOutput {
        let server = self.start_http_server();
        run_audit(&self.project, &[args, &[&server.url]].concat())
    }

    pub fn audit_both_transports(&self, args: &[&str]) -> [CommandOutput; 2] {
        [self.audit_stdio(args), self.audit_http(args)]
    }

    pub fn read_log(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.project.path().join("requests.jsonl"));
        log.unwrap_or_default()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn count_requests(&self, method: &str) -> usize {
        self.list_received_methods()
            .iter()
            .filter(|received| *received == method)
            .count()
    }

    pub fn list_received_methods(&self) -> Vec<String> {
        let log = self.read_log();
        log.iter()
            .filter_map(|entry| entry["message"]["method"].as_str())
            .map(str::to_owned)
            .collect()
    }
}

pub fn build_error_step(code: i64) -> Value {
    json!({"error": {"code": code, "message": "No"}})
}

/// Builds a `resources/read` step that returns `html` for `uri`.
pub fn build_read_step(uri: &str, html: &str) -> Value {
    json!({"result": {"contents": [{"uri": uri, "mimeType": MIME_TYPE, "text": html}]}})
}

/// Builds a `tools/list` step with one tool for each view in `uris`.
pub fn build_tools_list_step(uris: &[&str]) -> Value {
    let tools = uris
        .iter()
        .map(|uri| json!({"name": uri, "inputSchema": {"type": "object"}, "_meta": {"ui": {"resourceUri": uri}}}));
    json!({"result": {"tools": tools.collect::<Vec<_>>()}})
}

/// Returns the message and help text of each finding of `rule`.
pub fn get_messages(output: &CommandOutput, rule: &str) -> Vec<String> {
    let get_field = |finding: &Value, key| finding[key].as_str().unwrap().to_owned();
    let findings = output.get_findings(rule);
    findings
        .iter()
        .map(|finding| get_field(finding, "message") + " " + &get_field(finding, "help"))
        .collect()
}

#[track_caller]
pub fn assert_incomplete(output: &CommandOutput, expected_message: &str) {
    let messages = get_messages(output, "analysis-incomplete");
    assert!(
        messages.iter().any(|text| text.contains(expected_message)),
        "no `{expected_message}` in {messages:?}"
    );
    assert_eq!(output.exit_code, 2);
}

/// Asserts that the mock's view was linted and has no finding above a note.
#[track_caller]
pub fn assert_clean(output: &CommandOutput) {
    let report = output.parse_json();
    let findings = report["findings"].as_array().unwrap();
    assert!(
        findings.iter().all(|finding| finding["severity"] == "note"),
        "{findings:#?}"
    );
    assert_eq!(report["apps"][0]["uri"], URI);
    assert_eq!(output.exit_code, 0);
}
