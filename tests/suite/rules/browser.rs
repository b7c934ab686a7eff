//! Runs views in Chromium, in the host pages of `--browser`, driven by `tests/browser/host.mjs`.
//! All hostnames resolve to loopback.

use std::io::{Seek, Write};
use std::process::Command;

use mcp_app_lint::browser::{FramePolicy, pages};
use mcp_app_lint::model::{Json, Metadata};
use mcp_app_lint::source::SourceFile;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{CommandOutput, get_repository_path};

#[derive(Debug, Deserialize)]
pub struct ScenarioResult {
    /// Whether the host accepted `ui/initialize` and then received `ui/notifications/initialized`.
    pub initialized: bool,
    /// The messages that the view posted to the host.
    pub messages: Vec<Value>,
    /// The loads that the CSP blocked.
    pub violations: Vec<CspViolation>,
    /// The URLs that reached the network.
    pub requests: Vec<String>,
    /// Uncaught exceptions.
    pub errors: Vec<String>,
    /// The view's visible text at the end of the scenario.
    pub text: String,
    /// The value of the scenario's `read` expression.
    #[serde(default)]
    pub value: Value,
}

#[derive(Debug, Deserialize)]
pub struct CspViolation {
    pub directive: String,
    pub url: String,
}

/// Runs `scenarios` sequentially in one browser. Each is an object with `html` and any of:
///
/// - `ui`: the resource's `_meta.ui`.
/// - `origin`: the view's origin is `"shared"` with its proxy (the default), `"separate"` or
///   `"opaque"`.
/// - `responses`: response bodies by URL. Any other URL gets an empty body.
/// - `toolInput`, `toolResult`: sent after the handshake.
/// - `click`: selectors to click, in order.
/// - `forged`: a message that a second app, at `secondOrigin`, then posts to the view.
/// - `until`: an expression to wait for in the view.
/// - `read`: an expression to evaluate in the view at the end.
pub fn run_scenarios(scenarios: &[Value]) -> Vec<ScenarioResult> {
    let host_script = get_repository_path("tests/browser/host.mjs");
    let scenarios = Value::from_iter(scenarios.iter().map(add_host_pages)).to_string();
    serde_json::from_str(&capture_stdout(
        Command::new("node").arg(host_script),
        &scenarios,
    ))
    .unwrap()
}

fn add_host_pages(scenario: &Value) -> Value {
    let meta = SourceFile::new("meta", json!({ "ui": scenario["ui"] }).to_string());
    let mut policy = FramePolicy::new(&Metadata::Known(Json::parse(&meta).unwrap()), None);
    if scenario["origin"] == "opaque" {
        policy.sandbox = policy.sandbox.replace("allow-same-origin", "");
    }
    let view_url = match scenario["origin"].as_str() {
        Some("separate") => "https://view.sandbox.test/view",
        _ => pages::VIEW_URL,
    };
    let other_origin = scenario["secondOrigin"]
        .as_str()
        .unwrap_or(pages::OTHER_APP_ORIGIN);
    let other_origins = Vec::from_iter(scenario.get("forged").map(|_| other_origin.to_owned()));
    let config =
        json!({ "toolInput": scenario["toolInput"], "toolResult": scenario["toolResult"] });
    let mut scenario = scenario.clone();
    scenario["pages"] = Value::from_iter(pages::create_host_pages(
        &policy,
        view_url,
        &other_origins,
        &config,
    ));
    scenario["chatUrl"] = pages::CHAT_URL.into();
    scenario["viewUrl"] = view_url.into();
    scenario["policy"] = policy.csp.into();
    scenario
}

/// Runs `command` with `input` on stdin and returns its stdout. Panics on a nonzero exit status.
pub fn capture_stdout(command: &mut Command, input: &str) -> String {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    let output = CommandOutput::from_command(command.stdin(file));
    assert_eq!(output.exit_code, 0, "{}", output.stderr);
    output.stdout
}
