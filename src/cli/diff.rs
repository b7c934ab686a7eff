//! The `diff` command.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;

use anyhow::ensure;

use super::common::CommonArgs;
use super::inputs::{InputLoader, LoadedServer, read_server_json};
use crate::config::Options;
use crate::engine;
use crate::model::Server;
use crate::model::comparison::ChangeDirection;
use crate::policy::drift;
use crate::source::{AnalysisError, Location};

#[derive(clap::Args)]
pub struct Args {
    /// The version that was reviewed: any input of `check`
    old: PathBuf,
    /// A later version of the same server, or of the same directory of servers
    new: PathBuf,
    /// Treat the inputs as third-party: disregard their config, suppression comments and ignore files
    #[arg(long)]
    untrusted: bool,
    #[command(flatten)]
    common: CommonArgs,
}

pub fn run_diff(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(
        args.old != *"-" || args.new != *"-",
        "only one of OLD and NEW can be standard input"
    );
    let mut session = args.common.create_session()?;
    let outputs = args.common.list_output_files(&[])?;
    outputs.protect_inputs([&args.old, &args.new])?;
    let loader = InputLoader {
        common: &args.common,
        metadata_path: None,
        untrusted: args.untrusted,
        is_comparison: true,
        compares_server_json: [&args.old, &args.new]
            .into_iter()
            .any(|path| read_server_json(path, &session.workers.limits).is_some()),
        retains_pages: false,
    };
    let old_servers = loader.load_arguments(slice::from_ref(&args.old))?;
    let new_servers = loader.load_arguments(slice::from_ref(&args.new))?;
    for loaded in old_servers.iter().chain(&new_servers) {
        outputs.protect_sources(slice::from_ref(&loaded.server))?;
    }
    let servers = compare_sides(old_servers, new_servers, &session.options);
    session.options.selected_rules = Some(&["policy-drift", "analysis-incomplete"]);
    // A comment in the new version must not suppress its own change.
    session.options.untrusted = true;
    session.lint_and_report(servers)
}

fn compare_sides(
    old_servers: Vec<LoadedServer>,
    new_servers: Vec<LoadedServer>,
    options: &Options,
) -> Vec<Server> {
    // Against an unreadable side, every server of the other side would be new or removed.
    let has_unreadable_side = [&old_servers, &new_servers]
        .into_iter()
        .any(|side| !side.is_empty() && side.iter().all(|loaded| is_unreadable(&loaded.server)));
    let old_indices = pair_servers(&old_servers, &new_servers);
    let mut old_servers: Vec<_> = old_servers.into_iter().map(Some).collect();
    let mut pairs = Vec::new();
    for (new, old_index) in new_servers.into_iter().zip(old_indices) {
        pairs.push((
            old_index.and_then(|index| old_servers[index].take()),
            Some(new),
        ));
    }
    pairs.extend(
        old_servers
            .into_iter()
            .flatten()
            .map(|old| (Some(old), None)),
    );
    let mut servers = Vec::new();
    for (old, new) in pairs {
        let [unreadable_old, unreadable_new] = [&old, &new].map(|loaded| {
            let server = loaded.as_ref().map(|loaded| &loaded.server);
            server.filter(|server| is_unreadable(server))
        });
        if has_unreadable_side || unreadable_old.or(unreadable_new).is_some() {
            servers.extend(unreadable_old.map(|old| Server {
                errors: drift::iter_old_errors(old).collect(),
                ..Server::new(&old.name, old.input_kind)
            }));
            servers.extend(new.map(|new| new.server).filter(is_unreadable));
        } else if let Some(new) = new {
            servers.push(compare_versions(old, new, options));
        } else {
            servers.extend(old.map(|old| describe_removal(&old.server)));
        }
    }
    servers
}

/// Returns `true` if loading `server` failed before any app or tool was found.
fn is_unreadable(server: &Server) -> bool {
    !server.errors.is_empty() && server.apps.is_empty() && server.tools.is_empty()
}

/// Returns the index in `old` of each of `new`, by file name or else by package or server name.
fn pair_servers(old: &[LoadedServer], new: &[LoadedServer]) -> Vec<Option<usize>> {
    if let ([old], [new]) = (old, new)
        && (old.member_path.is_none() || new.member_path.is_none())
    {
        return vec![Some(0)];
    }
    let key_functions: [fn(&LoadedServer) -> Option<OsString>; 2] = [
        |loaded| loaded.member_path.clone().map(Into::into),
        |LoadedServer {
             server,
             member_path,
             ..
         }| match server.input_kind.is_editable() && member_path.is_none() {
            // The source files of the directory itself.
            true => Some(OsString::new()),
            false => Some(server.package_name.as_ref().unwrap_or(&server.name).into()),
        },
    ];
    let (mut old_indices, mut is_paired) = (vec![None; new.len()], vec![false; old.len()]);
    for get_key in key_functions {
        let unpaired_indices = (0..old.len()).filter(|&index| !is_paired[index]);
        let mut indices_by_key: HashMap<_, _> = unpaired_indices
            .filter_map(|index| Some((get_key(&old[index])?, index)))
            .collect();
        for (loaded, old_index) in new
            .iter()
            .zip(&mut old_indices)
            .filter(|(_, index)| index.is_none())
        {
            *old_index = get_key(loaded).and_then(|key| indices_by_key.remove(&key));
            if let Some(index) = *old_index {
                is_paired[index] = true;
            }
        }
    }
    old_indices
}

fn compare_versions(old: Option<LoadedServer>, new: LoadedServer, options: &Options) -> Server {
    let is_new = old.is_none();
    let old = old.map_or_else(|| Server::new("", new.server.input_kind), |old| old.server);
    let options = Options {
        untrusted: new.options.untrusted,
        ..options.clone()
    };
    let new_errors = engine::find_new_errors(&old, &new.server, &options);
    let mut server = drift::compare_servers(&old, new.server);
    server.comparison.changes.extend(new_errors);
    let is_empty = |server: &Server| {
        server.wire.is_none() && server.apps.is_empty() && server.tools.is_empty()
    };
    if is_new {
        let change = drift::create_server_change(&server, ChangeDirection::Wider, "is new");
        server.comparison.changes.push(change);
    } else if new.member_path.is_none()
        && is_empty(&old)
        && is_empty(&server)
        && server.errors.is_empty()
    {
        server.errors.push(AnalysisError::new(
            Location::file_start(&server.name),
            "nothing to compare: neither version has an app or a tool",
            "Check both paths, or compare two snapshots from `audit --save`.",
        ));
    }
    server
}

fn describe_removal(old: &Server) -> Server {
    let mut server = Server::new(&old.name, old.input_kind);
    // The unreadable file may be the old version of a server that is reported as new.
    server.errors.clone_from(&old.errors);
    let change =
        drift::create_server_change(old, ChangeDirection::Narrower, "is no longer present");
    server.comparison.changes.push(change);
    server
}
