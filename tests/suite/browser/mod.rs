//! `--browser`, in the Chromium on `PATH`.

mod bridge;
mod injections;
mod isolation;
mod limits;
mod reports;
mod samples;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{CommandOutput, TestProject};

/// Builds a view that completes the handshake, and runs `on_result` with the `result` and its `data`.
/// `on_result` is on line 2.
fn build_view(on_result: &str) -> String {
    format!(
        r#"<!doctype html><div id="root"></div><script>function render(result, data) {{
{on_result}
}}
const send = (message) => parent.postMessage({{ jsonrpc: "2.0", ...message }}, "*");
const decode = (text) => [...text].reverse().join("");
addEventListener("message", (event) => {{
  if (event.source !== window.parent) return;
  const {{ id, method, params }} = event.data;
  if (id === 1) send({{ method: "ui/notifications/initialized" }});
  if (method === "ui/notifications/tool-result") render(params, params.structuredContent);
}});
send({{ id: 1, method: "ui/initialize", params: {{ protocolVersion: "2026-01-26", appInfo: {{ name: "view", version: "1" }}, appCapabilities: {{}} }} }});
</script>"#
    )
}

/// Creates a project with one view for each pair of a file name and an `on_result`.
fn create_project(views: &[(&str, &str)]) -> TestProject {
    let project = TestProject::with_files(&[]);
    for (name, on_result) in views {
        project.write_file(name, build_view(on_result));
    }
    project
}

fn run_browser_check(project: &TestProject, args: &[&str]) -> CommandOutput {
    project.run_check(&[&["--browser"], args].concat())
}

fn list_confirmed_findings(output: &CommandOutput, path: &str) -> Vec<Value> {
    let mut findings = output.parse_json()["findings"].as_array().unwrap().clone();
    findings.retain(|it| it["confirmed"] == true && it["location"]["path"] == path);
    findings
}

/// Returns `rule:severity` for each confirmed finding in the file `path`.
fn list_confirmed_rules(output: &CommandOutput, path: &str) -> Vec<String> {
    let format_finding = |it: Value| {
        format!(
            "{}:{}",
            it["rule"].as_str().unwrap(),
            it["severity"].as_str().unwrap()
        )
    };
    list_confirmed_findings(output, path)
        .into_iter()
        .map(format_finding)
        .collect()
}

/// Returns the first browser run of the app at `path`.
fn get_run(output: &CommandOutput, path: &str) -> Value {
    let report = output.parse_json();
    let app = report["apps"]
        .as_array()
        .unwrap()
        .iter()
        .find(|app| app["path"] == path);
    app.unwrap_or_else(|| panic!("no app at {path}: {output:?}"))["browser"][0].clone()
}

/// Returns the string `key` of each object in `array`.
fn list_strings<'a>(array: &'a Value, key: &str) -> Vec<&'a str> {
    array
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].as_str().unwrap())
        .collect()
}

fn write_shell_script(project: &TestProject, name: &str, body: &str) {
    project.write_file(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(project.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
}
