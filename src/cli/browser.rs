//! The flags of `--browser`, which `check`, `audit` and `suggest` share.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use crate::browser::{BrowserOptions, BrowserPurpose, BrowserRunner, find_executable};
use crate::source::SourceFile;
use crate::source::limits::Limits;

const BROWSER_HEADING: &str = "Browser";

#[derive(clap::Args)]
pub struct BrowserArgs {
    /// Also run each view in Chromium or Chrome, without network access
    #[arg(long = "browser", help_heading = BROWSER_HEADING)]
    pub is_enabled: bool,
    /// A sample `tools/call` result to send to each view
    #[arg(long, value_name = "FILE", requires = "is_enabled", help_heading = BROWSER_HEADING)]
    pub tool_result: Option<PathBuf>,
    /// The browser's executable [default: $MCP_APP_LINT_BROWSER, or a search of PATH]
    #[arg(long, value_name = "FILE", requires = "is_enabled", help_heading = BROWSER_HEADING)]
    browser_path: Option<PathBuf>,
    /// Download the scripts and style sheets that a view loads from its declared domains
    #[arg(long, requires = "is_enabled", help_heading = BROWSER_HEADING)]
    fetch_scripts: bool,
    /// Turn Chromium's sandbox off. As root, third-party input needs this
    #[arg(long, requires = "is_enabled", help_heading = BROWSER_HEADING)]
    no_browser_sandbox: bool,
}

impl BrowserArgs {
    /// Returns `None` without `--browser`. The browser is not started yet.
    pub fn create_runner(&self, purpose: BrowserPurpose) -> anyhow::Result<Option<BrowserRunner>> {
        if !self.is_enabled {
            return Ok(None);
        }
        Ok(Some(BrowserRunner::new(BrowserOptions {
            executable: find_executable(self.browser_path.as_deref())?,
            tool_result: self
                .tool_result
                .as_deref()
                .map(read_tool_result)
                .transpose()?,
            fetches_scripts: self.fetch_scripts,
            is_sandbox_disabled: self.no_browser_sandbox,
            purpose,
        })))
    }
}

/// Accepts a result, or the JSON-RPC response that holds one.
fn read_tool_result(path: &Path) -> anyhow::Result<Value> {
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot read `{name}`"))?;
    let source = SourceFile::read(&name, file, Limits::default().max_message_bytes)?;
    let mut json: Value = serde_json::from_str(&source.text)
        .with_context(|| format!("`{name}` is not valid JSON"))?;
    if json.get("jsonrpc").is_some() {
        json = json["result"].take();
    }
    match (json.get("content"), json.get("structuredContent")) {
        (Some(content), _) => ensure!(content.is_array(), "`content` in `{name}` is not an array"),
        (None, Some(_)) => json["content"] = json!([]),
        (None, None) => bail!(
            "`{name}` is not a `tools/call` result: it has no `content` or `structuredContent`"
        ),
    }
    Ok(json)
}
