//! `audit --servers`: audits every server in an MCP client's config file.

use std::collections::HashSet;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Args;
use super::redaction::AuditResult;
use crate::cli::output;
use crate::cli::progress::create_progress_bar;
use crate::client::config::{self, ServerEntry, ServerList};
use crate::client::{AuditPlan, Endpoint, Target};
use crate::model::{InputKind, Server, text};
use crate::source::{AnalysisError, Location};
use crate::worker::WorkerPool;

/// Audits are I/O-bound, so this is independent of the core count.
const MAX_CONCURRENT_AUDITS: usize = 6;

pub fn audit_servers(
    config_path: &Path,
    args: &Args,
    plan: &AuditPlan,
    workers: &WorkerPool,
) -> anyhow::Result<Vec<AuditResult>> {
    let environment = args.parse_environment()?;
    let server_list = config::read_server_list(config_path)?;
    confirm_audit(&server_list, args.yes)?;
    let entries = server_list.entries;
    if let Some(output_directory) = &args.save {
        fs::create_dir_all(output_directory)
            .with_context(|| format!("cannot create {}", output_directory.display()))?;
    }
    let snapshot_file_names = create_snapshot_file_names(&entries);
    protect_inputs(config_path, &entries, args, &snapshot_file_names)?;
    // A progress bar would overwrite the printed login URL.
    let progress_bar = match plan.login {
        Some(_) => ProgressBar::hidden(),
        None => create_progress_bar(entries.len(), "servers audited"),
    };
    let audit_entry = |(entry, file_name): (ServerEntry, PathBuf)| {
        let mut result = match entry.target {
            Ok(mut target) => {
                match &mut target {
                    Target::Stdio(command) => command.environment.extend(environment.clone()),
                    Target::Http(Endpoint { oauth, .. }) => {
                        oauth.redirect_port =
                            oauth.redirect_port.or(args.authentication.redirect_port);
                    }
                }
                let snapshot_path = args
                    .save
                    .as_ref()
                    .map(|output_directory| output_directory.join(file_name));
                super::audit_target(target, plan, snapshot_path.as_deref(), workers)
            }
            Err(error) => create_skipped_server(config_path, &entry.name, &error).into(),
        };
        progress_bar.inc(1);
        result.update_servers(|server| {
            server.name.clone_from(&entry.name);
            server.remarks.extend_from_slice(&entry.warnings);
        });
        result
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(MAX_CONCURRENT_AUDITS)
        .build()?;
    let servers = pool.install(|| {
        entries
            .into_par_iter()
            .zip(snapshot_file_names)
            .with_max_len(1)
            .map(audit_entry)
            .collect()
    });
    progress_bar.finish_and_clear();
    Ok(servers)
}

/// Fails if an output would replace the config file, an `envFile`, or a file in a server's command.
fn protect_inputs(
    config_path: &Path,
    entries: &[ServerEntry],
    args: &Args,
    snapshot_file_names: &[PathBuf],
) -> anyhow::Result<()> {
    let snapshot_paths = (args.save.iter())
        .flat_map(|directory| snapshot_file_names.iter().map(|name| directory.join(name)));
    let outputs = args
        .common
        .list_output_files(&Vec::from_iter(snapshot_paths))?;
    for entry in entries {
        if let Ok(Target::Stdio(command)) = &entry.target {
            let directory = command.working_directory.clone().unwrap_or_default();
            let words = command.arguments.iter().chain([&command.program]);
            outputs.protect_inputs(words.map(|word| directory.join(word)))?;
            outputs.protect_inputs(&command.environment_file)?;
        }
    }
    outputs.protect_inputs([config_path])
}

fn confirm_audit(server_list: &ServerList, is_confirmed: bool) -> anyhow::Result<()> {
    output::print_to_stderr("To audit these servers, mcp-app-lint will:");
    let print_line = |line: String| output::print_to_stderr(&text::sanitize_line(&line));
    for entry in &server_list.entries {
        print_line(format!("  {}: {}", entry.name, entry.action));
        for warning in &entry.warnings {
            print_line(format!("    warning: {warning}"));
        }
    }
    for (name, setting) in &server_list.disabled_servers {
        print_line(format!("  {name}: skip it: it is disabled by {setting}"));
    }
    if is_confirmed {
        return Ok(());
    }
    ensure!(
        io::stdin().is_terminal(),
        "confirmation is required, but standard input is not a terminal. Pass --yes to confirm"
    );
    eprint!("Continue? [y/N] ");
    let mut response = String::new();
    io::stdin().read_line(&mut response)?;
    ensure!(
        matches!(&*response.trim().to_lowercase(), "y" | "yes"),
        "the audit was cancelled; no command was run"
    );
    Ok(())
}

/// The names are unique even on case-insensitive file systems, and contain no path separators.
fn create_snapshot_file_names(entries: &[ServerEntry]) -> Vec<PathBuf> {
    let mut used_stems = HashSet::new();
    let create_file_name = |entry: &ServerEntry| {
        let mut stem = entry
            .name
            .replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        while !used_stems.insert(stem.to_lowercase()) {
            stem.push('_');
        }
        PathBuf::from(stem + ".json")
    };
    entries.iter().map(create_file_name).collect()
}

fn create_skipped_server(config_path: &Path, name: &str, error: &anyhow::Error) -> Server {
    let analysis_error = AnalysisError::new(
        Location::file_start(&config_path.display().to_string()),
        format!("the server `{name}` was skipped: {error:#}"),
        "Correct its config entry, or audit it separately. Run a server that needs a sandbox in a container.",
    );
    Server {
        errors: vec![analysis_error],
        ..Server::new(name, InputKind::Live)
    }
}
