//! The command line.

mod audit;
mod browser;
mod check;
mod common;
mod diff;
mod explain;
mod fix;
mod inputs;
mod output;
mod overwrite;
mod progress;
mod suggest;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::model::text;
use crate::source::AnalysisError;

const EXIT_FINDINGS: u8 = 1;
/// A usage error, or an input could not be read, reached or analyzed.
const EXIT_INCOMPLETE: u8 = 2;

const EXIT_STATUS_HELP: &str = "Exit status: 0 passed; 1 a finding at or above --fail-on; \
    2 a usage error, or an input could not be read, reached or analyzed.";

/// Security linter and auditor for MCP Apps.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = EXIT_STATUS_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Lint views, projects, packages or snapshots without running anything
    Check(check::Args),
    /// Connect to a live server and lint its responses
    Audit(audit::Args),
    /// Show what changed between two versions of a server
    Diff(diff::Args),
    /// Print the minimal `_meta.ui` that a view needs
    Suggest(suggest::Args),
    /// Show a rule's documentation
    Explain {
        /// The rule's id, as in `wildcard-target`
        rule: String,
    },
    /// List the rules
    Rules {
        /// The output format
        #[arg(long, value_enum, default_value = "human")]
        format: explain::ListFormat,
    },
    /// Run the language server on standard input and output
    Lsp {
        /// Ignored. Many editors pass this flag.
        #[arg(long, hide = true)]
        stdio: bool,
        /// Exit when this process has exited
        #[arg(long = "clientProcessId", value_name = "PID")]
        client_process_id: Option<u32>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the JSON schema of mcp-app-lint.toml
    Schema,
}

pub fn run_cli() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Some(exit_code) = crate::client::supervisor::serve_if_supervisor() {
        return exit_code;
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // A usage error quotes an argument, which may be a file name from a glob.
        Err(error) if error.use_stderr() && !io::stderr().is_terminal() => {
            output::print_to_stderr(&error.to_string());
            return ExitCode::from(EXIT_INCOMPLETE);
        }
        Err(error) => error.exit(),
    };
    let result = match cli.command {
        Command::Check(args) => check::run_check(args),
        Command::Audit(args) => audit::run_audit(args),
        Command::Diff(args) => diff::run_diff(args),
        Command::Suggest(args) => suggest::run_suggest(args),
        Command::Explain { rule } => explain::render_rule_documentation(&rule).and_then(print_text),
        Command::Rules { format } => print_text(explain::render_rule_list(format)),
        Command::Lsp {
            client_process_id, ..
        } => crate::lsp::run_language_server(client_process_id),
        Command::Completions { shell } => print_text(generate_completions(shell)),
        Command::Schema => print_text(text::to_sanitized_json(&crate::config::generate_schema())),
    };
    result.unwrap_or_else(|error| {
        output::print_to_stderr(&format!("error: {error:#}"));
        if let Some(analysis_error) = error
            .downcast_ref::<AnalysisError>()
            .filter(|analysis_error| !analysis_error.help.is_empty())
        {
            output::print_to_stderr(&format!("  help: {}", analysis_error.help));
        }
        ExitCode::from(EXIT_INCOMPLETE)
    })
}

fn print_text(text: String) -> anyhow::Result<ExitCode> {
    output::write_output(None, text).map(|()| ExitCode::SUCCESS)
}

fn generate_completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Cli::command(),
        env!("CARGO_PKG_NAME"),
        &mut script,
    );
    String::from_utf8_lossy(&script).into_owned()
}
