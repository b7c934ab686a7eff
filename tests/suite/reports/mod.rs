//! Tests of the command line, the engine, the config file and the output formats.

mod baseline;
mod baseline_scope;
mod command_line;
mod config;
mod engine;
mod escaping;
mod formats;
mod github_limits;
mod grouping;
mod output_files;
mod review_content;
mod sample;
mod selection;
mod suppressions;
mod third_party;
mod workflow_commands;

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::get_repository_path;

const CLEAN_VIEW: &str = "<!doctype html>\n<p>Hello</p>\n";
const UNCHECKED_LISTENER: &str =
    "addEventListener('message', e => { document.title = e.data.t; });";
/// Makes directory discovery recognize an HTML file as a view.
const HANDSHAKE: &str =
    "parent.postMessage({ jsonrpc: '2.0', id: 1, method: 'ui/initialize' }, '*');";
const WILDCARD_POST: &str = "parent.postMessage({ height: 1 }, '*');";

/// Returns an HTML view in which `script` starts on line 3.
fn create_view(script: &str) -> String {
    format!("<!doctype html>\n<script>\n{script}\n</script>\n")
}

/// Returns the validation errors of the JSON `document`. `schema` is a file path or `sarif`.
fn validate_against_schema(schema: &str, document: &str) -> String {
    let mut node_process = Command::new("node")
        .args(["scripts/validate-json.mjs", schema])
        .current_dir(get_repository_path(""))
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    node_process
        .stdin
        .take()
        .unwrap()
        .write_all(document.as_bytes())
        .unwrap();
    let output = node_process.wait_with_output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.success(), errors.is_empty(), "{errors}");
    errors
}
