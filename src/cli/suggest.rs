//! The `suggest` command.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Map, Value};

use super::browser::BrowserArgs;
use super::overwrite::OutputFiles;
use super::{EXIT_INCOMPLETE, output};
use crate::browser::BrowserPurpose;
use crate::config::Config;
use crate::config::limits::LimitOverride;
use crate::discovery;
use crate::model::text;
use crate::policy::MinimalPolicy;
use crate::source::Location;
use crate::source::paths::is_in_installed_package;
use crate::worker::WorkerPool;

/// Writes the JSON to standard output, and unresolved, omitted and dropped entries to standard error.
#[derive(clap::Args)]
pub struct Args {
    /// A local view, project, archive, snapshot or saved result; several apps are keyed by URI or path
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Accepted as for the other commands; the output is always JSON
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
    /// Write the JSON to a file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Override a limit, as in `view-size=64MiB` (repeatable)
    #[arg(long = "limit", value_name = "NAME=VALUE")]
    limits: Vec<LimitOverride>,
    #[command(flatten)]
    browser: BrowserArgs,
}

pub fn run_suggest(args: Args) -> anyhow::Result<ExitCode> {
    let outputs = OutputFiles::from_paths(&args.output)?;
    let mut config = Config::for_path(&args.path)?;
    outputs.protect_inputs(config.iter_file_paths().chain([&*args.path]))?;
    for limit_override in &args.limits {
        limit_override.apply_to(&mut config.limits);
    }
    outputs.protect_inputs(&args.browser.tool_result)?;
    let browser = args.browser.create_runner(BrowserPurpose::Loads)?;
    let is_installed = is_in_installed_package(&args.path);
    let mut workers = WorkerPool::new(config.limits, &config.library_models);
    workers.retains_pages = browser.is_some();
    let mut servers =
        discovery::load_servers(&config.create_load_request(vec![args.path]), &workers);
    outputs.protect_sources(&servers)?;
    if let Some(mut browser) = browser {
        for server in &mut servers {
            let is_third_party = is_installed || !server.input_kind.is_editable();
            let remark_count = server.remarks.len();
            browser.run_views(server, &[], is_third_party, config.limits)?;
            for remark in &server.remarks[remark_count..] {
                output::print_to_stderr(&text::sanitize_line(&format!("note: {remark}")));
            }
        }
    }
    let mut errors: Vec<_> = servers.iter().flat_map(|server| &server.errors).collect();
    let apps: Vec<_> = servers.iter().flat_map(|server| &server.apps).collect();
    let mut suggestions = Map::new();
    let mut is_complete = true;
    for app in &apps {
        // A partially analyzed view would yield an incomplete policy that looks complete.
        let Some(facts) = app.facts.as_ref().filter(|facts| facts.errors.is_empty()) else {
            errors.extend(app.facts.iter().flat_map(|facts| &facts.errors));
            print_diagnostic(
                "error",
                &app.location,
                "the view could not be analyzed, so no policy is suggested",
            );
            is_complete = false;
            continue;
        };
        let minimal_policy = MinimalPolicy::from_view(app, facts);
        for (kind, location, message) in &minimal_policy.notes {
            print_diagnostic(kind.as_str(), location, message);
        }
        let name = app
            .uri
            .iter()
            .chain([&app.path])
            .find(|name| !suggestions.contains_key(*name));
        suggestions.insert(
            name.cloned()
                .unwrap_or_else(|| format!("{}:{}", app.location.path, app.location.line)),
            minimal_policy.to_json(),
        );
    }
    for error in &errors {
        print_diagnostic(
            "error",
            &error.location,
            &format!("{}. {}", error.cause, error.help),
        );
    }
    if let Some(first) = suggestions.values().next() {
        let json = if apps.len() == 1 {
            first
        } else {
            &Value::Object(suggestions.clone())
        };
        output::write_output(args.output.as_deref(), text::to_sanitized_json(json))?;
    }
    Ok(if is_complete && errors.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(EXIT_INCOMPLETE)
    })
}

fn print_diagnostic(label: &str, location: &Location, message: &str) {
    let line = format!(
        "{label}: {}:{}:{}: {message}",
        location.path, location.line, location.column
    );
    output::print_to_stderr(&text::sanitize_line(&line));
}
