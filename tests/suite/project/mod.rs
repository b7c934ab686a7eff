//! Inputs: files, projects and archives.

mod archive_installers;
pub mod archives;
mod build_variants;
mod directories;
mod encodings;
#[cfg(unix)]
mod file_system;
mod files;
mod frameworks;
mod inlining;
mod javascript;
mod languages;
mod metadata;
mod named_files;
mod pages;
mod python;
mod server_html;
mod unbuilt;
mod unregistered;
mod workspaces;

use serde_json::Value;

use crate::support::{CommandOutput, TestProject};

/// A script with one finding, `missing-origin-check`.
const LISTENER: &str = "onmessage = e => { document.title = e.data.t; };";
const HANDSHAKE: &str =
    r#"parent.postMessage({jsonrpc: "2.0", id: 1, method: "ui/initialize"}, "*");"#;

/// Returns a view that is detected by content, with a `missing-origin-check` finding on line 2.
fn build_view() -> String {
    format!("<!doctype html>\n<script>{LISTENER}\n{HANDSHAKE}</script></html>")
}

/// Checks a directory of `files`, with `$LISTENER`, `$HANDSHAKE` and `$MIME` expanded.
fn check_project(files: &[(&str, &str)]) -> CommandOutput {
    create_project(files).run_check(&[])
}

fn create_project(files: &[(&str, &str)]) -> TestProject {
    let project = TestProject::with_files(&[]);
    for (name, text) in files {
        let text = text
            .replace("$LISTENER", LISTENER)
            .replace("$HANDSHAKE", HANDSHAKE);
        project.write_file(name, text.replace("$MIME", "text/html;profile=mcp-app"));
    }
    project
}

/// Returns a one-line registration of `ui://t/view`, with `members` in its `contents` item.
fn build_registration(members: &str) -> String {
    format!(
        r#"server.registerResource("v", "ui://t/view", {{}}, async () => ({{contents: [{{uri: "ui://t/view", mimeType: "$MIME", {members}}}]}}));"#
    )
}

/// Returns the location of each finding of `rule` as `path:line`.
fn get_locations(output: &CommandOutput, rule: &str) -> Vec<String> {
    let format_location = |finding: &Value| {
        let location = &finding["location"];
        format!(
            "{}:{}",
            location["path"].as_str().unwrap(),
            location["line"]
        )
    };
    output
        .get_findings(rule)
        .iter()
        .map(format_location)
        .collect()
}

fn get_missing_origin_check_locations(output: &CommandOutput) -> Vec<String> {
    get_locations(output, "missing-origin-check")
}

fn get_analysis_errors(output: &CommandOutput) -> Vec<String> {
    let findings = output.get_findings("analysis-incomplete");
    (findings
        .iter()
        .map(|finding| finding["message"].as_str().unwrap().to_owned()))
    .collect()
}

/// Formats each app as its URI, path and `connectDomains`, with `?` for an unknown value.
fn describe_apps(output: &CommandOutput) -> Vec<String> {
    let describe_app = |app: &Value| {
        let domains =
            app["declared"]["connectDomains"]
                .as_array()
                .map_or("?".to_owned(), |domains| {
                    let domains: Vec<_> = domains
                        .iter()
                        .map(|domain| domain.as_str().unwrap())
                        .collect();
                    format!("[{}]", domains.join(" "))
                });
        format!(
            "{} {} {domains}",
            app["uri"].as_str().unwrap_or("?"),
            app["path"].as_str().unwrap()
        )
    };
    let mut apps: Vec<_> = output.parse_json()["apps"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe_app)
        .collect();
    apps.sort();
    apps
}
