//! App fixtures for the language server tests.

use super::client::Editor;
use crate::support::TestProject;

/// A view script with no finding above a note.
pub const SCRIPT: &str = r#"
  let host;
  const send = (message) => window.parent.postMessage({ jsonrpc: "2.0", ...message }, host ?? "*");
  window.addEventListener("message", (event) => {
    if (event.source !== window.parent) return;
    host ??= event.origin;
    if (event.origin !== host) return;
    if (event.data.id === 1) send({ method: "ui/notifications/initialized" });
  });
  send({
    id: 1,
    method: "ui/initialize",
    params: {
      appInfo: { name: "weather", version: "1" },
      appCapabilities: {},
      protocolVersion: "2026-01-26",
    },
  });
  // more script
"#;

/// A second listener, with no sender check.
pub const UNGUARDED_LISTENER: &str = r#"window.addEventListener("message", (e) => {
    document.title = e.data.title;
  });"#;

pub fn build_view() -> String {
    format!("<!doctype html>\n<p>Weather</p>\n<script>{SCRIPT}</script>\n")
}

pub fn build_unguarded_view() -> String {
    build_view().replace("// more script", UNGUARDED_LISTENER)
}

pub const JS_SERVER: &str = r#"import { readFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";

const html = readFileSync(new URL("./view.html", import.meta.url), "utf8");
const server = new McpServer({ name: "weather", version: "1" });
const mimeType = "text/html;profile=mcp-app";
server.registerResource("weather", "ui://weather/view", { mimeType }, () => ({
  contents: [{
    uri: "ui://weather/view",
    mimeType,
    text: html,
    _meta: { ui: { csp: {
      connectDomains: [],
    } } },
  }],
}));
"#;

/// Returns `JS_SERVER` with `html` inlined as a template literal.
pub fn build_js_server(html: &str) -> String {
    let read_expression = r#"readFileSync(new URL("./view.html", import.meta.url), "utf8")"#;
    JS_SERVER.replace(read_expression, &format!("`{html}`"))
}

pub fn build_python_server(html: &str) -> String {
    format!(
        r#"from fastmcp import FastMCP

mcp = FastMCP("weather")
HTML = """{html}"""

@mcp.resource(
    "ui://weather/view",
    mime_type="text/html;profile=mcp-app",
    meta={{"ui": {{"csp": {{
        "connectDomains": [],
    }}}}}},
)
def view():
    return HTML
"#
    )
}

/// Writes `files` to a temporary directory, starts an editor there and opens the first file.
pub fn start_editor(files: &[(&str, &str)]) -> (TestProject, Editor) {
    let project = TestProject::with_files(files);
    let mut editor = Editor::start(project.path());
    editor.open(files[0].0);
    (project, editor)
}

pub const NO_RULES: [&str; 0] = [];
