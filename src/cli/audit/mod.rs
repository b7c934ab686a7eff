//! The `audit` command.

mod authentication;
mod redaction;
mod save;
mod server_list;
mod values;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use authentication::AuthenticationArgs;
use clap::ArgGroup;
use redaction::{AuditResult, lint_results};
use serde_json::{Map, Value};

use super::browser::BrowserArgs;
use super::common::CommonArgs;
use crate::client::{self, AuditPlan, Endpoint, ServerCommand, Target};
use crate::source::digest;
use crate::worker::WorkerPool;

#[derive(clap::Args)]
#[command(
    group = ArgGroup::new("server").required(true).args(["url", "command", "servers"]),
    override_usage = "mcp-app-lint audit [OPTIONS] <URL>\n       \
        mcp-app-lint audit [OPTIONS] -- <COMMAND>...\n       \
        mcp-app-lint audit [OPTIONS] --servers <CONFIG>"
)]
pub struct Args {
    /// A Streamable HTTP or HTTP+SSE endpoint
    url: Option<String>,
    /// The command that starts a stdio server
    #[arg(last = true)]
    command: Vec<String>,
    /// Also write a snapshot, for `check` and `diff`. With --servers, the output directory
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Call a tool and check its result. The server executes the tool (repeatable)
    #[arg(long = "call", value_name = "NAME[=JSON]", value_parser = values::parse_tool_call, conflicts_with = "servers")]
    calls: Vec<(String, Map<String, Value>)>,
    /// Also send invalid requests, and check that they are rejected
    #[arg(long)]
    probe: bool,
    /// Timeout for each request [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = values::parse_timeout)]
    timeout: Option<Duration>,
    /// Set an environment variable for a stdio server; without VALUE, inherit it (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]", conflicts_with = "url")]
    env: Vec<String>,
    /// Audit the servers of a Claude Desktop, Claude Code, VS Code, Cursor or Codex config
    #[arg(long, value_name = "CONFIG")]
    servers: Option<PathBuf>,
    /// With --servers, run their commands without confirmation
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    common: CommonArgs,
    #[command(flatten)]
    browser: Box<BrowserArgs>,
    #[command(flatten)]
    authentication: Box<AuthenticationArgs>,
}

pub fn run_audit(args: Args) -> anyhow::Result<ExitCode> {
    let mut session = args.common.create_session()?;
    (args.common.list_output_files(args.save.as_slice())?).protect_inputs(&args.command)?;
    (args.common.list_output_files(args.save.as_slice())?)
        .protect_inputs(&args.browser.tool_result)?;
    let browser = args
        .browser
        .create_runner(args.common.get_browser_purpose())?;
    if let Some(browser) = &browser {
        browser.ensure_third_party_allowed()?;
        session.workers.retains_pages = true;
    }
    if let Some(timeout) = args.timeout {
        session.workers.limits.request_timeout = timeout;
    }
    let plan = AuditPlan {
        calls: args.calls.clone(),
        probe: args.probe,
        login: args
            .authentication
            .build_login_options(args.servers.is_some()),
    };
    let mut results = match &args.servers {
        Some(config) => server_list::audit_servers(config, &args, &plan, &session.workers)?,
        None => vec![audit_target(
            args.build_target()?,
            &plan,
            args.save.as_deref(),
            &session.workers,
        )],
    };
    if let Some(mut browser) = browser {
        for server in results.iter_mut().flat_map(AuditResult::iter_servers_mut) {
            browser.run_views(server, &session.options.hosts, true, session.workers.limits)?;
        }
    }
    args.common
        .write_report(lint_results(results, &session.options))
}

fn audit_target(
    target: Target,
    plan: &AuditPlan,
    snapshot_path: Option<&Path>,
    workers: &WorkerPool,
) -> AuditResult {
    let (snapshot, credentials) = client::audit_server(target, plan, workers.limits);
    let (snapshot, mut result) = redaction::analyze_and_redact(snapshot, credentials, workers);
    let sha256 = digest::hash_text(&snapshot.to_file_text());
    result.update_servers(|server| server.artifact.sha256 = Some(sha256.clone()));
    let completed_handshake = snapshot
        .exchanges
        .first()
        .is_some_and(|first| first.failure.is_none());
    if let Some(path) = snapshot_path.filter(|_| completed_handshake)
        && let Err(error) = save::save_snapshot(&snapshot, path, &workers.limits)
    {
        result.update_servers(|server| server.errors.push(error.clone()));
    }
    result
}

impl Args {
    fn build_target(&self) -> anyhow::Result<Target> {
        if let [program, arguments @ ..] = &self.command[..] {
            return Ok(Target::Stdio(ServerCommand {
                environment_file: None,
                program: program.clone(),
                arguments: arguments.to_vec(),
                environment: self.parse_environment()?,
                working_directory: None,
            }));
        }
        let headers = self.authentication.parse_headers()?;
        let url = self.url.as_deref().unwrap_or_default();
        ensure!(
            url.contains("://"),
            "the URL has no scheme. Pass a URL that starts with `https://`, or a command after `--`"
        );
        Ok(Target::Http(Endpoint {
            oauth: self.authentication.build_oauth_settings()?.into(),
            ..Endpoint::new(url, &headers)?
        }))
    }

    fn parse_environment(&self) -> anyhow::Result<Vec<(String, String)>> {
        self.env
            .iter()
            .map(|assignment| values::parse_env_assignment(assignment))
            .collect()
    }
}
