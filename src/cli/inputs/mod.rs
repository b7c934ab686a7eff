//! Loads the arguments of `check` and `diff` as servers.

mod collection;
mod expansion;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{iter, thread};

use anyhow::ensure;
pub use expansion::read_server_json;
use expansion::{CollectionMember, ExpandedInputs, PackageInput};
use indexmap::IndexMap;
use indicatif::ProgressBar;

use super::common::{CommonArgs, LintSession};
use super::progress::create_progress_bar;
use crate::client::registry::{PackageDownloader, ProjectConfigTrust};
use crate::config::{Config, Options};
use crate::discovery::{self, InputRequest};
use crate::model::{InputKind, Server};
use crate::source::package_name::Package;
use crate::source::paths::is_in_installed_package;
use crate::worker::{WorkerPool, schedule};

/// Downloads are I/O-bound, so this is independent of the core count. It also bounds disk use.
const MAX_CONCURRENT_DOWNLOADS: usize = 16;

pub struct InputLoader<'a> {
    pub common: &'a CommonArgs,
    pub metadata_path: Option<PathBuf>,
    pub untrusted: bool,
    /// The servers are loaded for `diff`, in which any package may have no app.
    pub is_comparison: bool,
    /// A side of `diff` is a `server.json`, which limits the trust in project config for both sides.
    pub compares_server_json: bool,
    /// Keep each view's text, for a browser run.
    pub retains_pages: bool,
}

pub struct LoadedServer {
    pub server: Server,
    pub options: Arc<Options>,
    /// The path within its directory of snapshots or archives, if it is from one.
    pub member_path: Option<PathBuf>,
}

impl InputLoader<'_> {
    pub fn load_arguments(&self, arguments: &[PathBuf]) -> anyhow::Result<Vec<LoadedServer>> {
        let LintSession {
            mut workers,
            options,
            ..
        } = self.common.create_session()?;
        workers.retains_pages = self.retains_pages;
        let third_party_options = Arc::new(options);
        let inputs = ExpandedInputs::from_arguments(arguments, &workers.limits);
        ensure!(
            self.metadata_path.is_none() || !inputs.paths.is_empty(),
            "`--meta` applies only to views, not to packages or directories of snapshots"
        );
        let member_paths = inputs.members.iter().map(|member| &member.path);
        self.common
            .list_output_files(&[])?
            .protect_inputs(member_paths)?;
        let input_count = inputs.count_inputs();
        let request = InputRequest {
            progress_bar: (input_count > 1 || !inputs.packages.is_empty())
                .then(|| create_progress_bar(input_count, "inputs checked")),
            untrusted: true,
            is_comparison: self.is_comparison,
            is_batch: input_count > 1 || !inputs.members.is_empty(),
            ..InputRequest::default()
        };
        let mut loaded_servers = self.load_paths(&inputs, &request, &third_party_options)?;
        let members = load_members(&inputs.members, &request, &workers);
        let packages = self.load_packages(&inputs, &request, &workers)?;
        let other_servers = packages
            .into_iter()
            .chain(inputs.unsupported_servers)
            .map(|server| (server, None));
        loaded_servers.extend(members.into_iter().chain(other_servers).map(
            |(server, member_path)| LoadedServer {
                server,
                options: third_party_options.clone(),
                member_path,
            },
        ));
        request.progress_bar.inspect(ProgressBar::finish_and_clear);
        Ok(loaded_servers)
    }

    fn load_paths(
        &self,
        inputs: &ExpandedInputs,
        base_request: &InputRequest,
        third_party_options: &Arc<Options>,
    ) -> anyhow::Result<Vec<LoadedServer>> {
        let mut loaded_servers = Vec::new();
        for ((config, untrusted), paths) in self.group_paths_by_config(&inputs.paths) {
            let mut session = self.common.create_session_with_config(config.as_deref())?;
            session.workers.retains_pages = self.retains_pages;
            let request = InputRequest {
                metadata_path: self.metadata_path.clone(),
                untrusted,
                progress_bar: base_request.progress_bar.clone(),
                is_comparison: base_request.is_comparison,
                is_batch: base_request.is_batch,
                ..session.config.create_load_request(paths)
            };
            let project_options = Arc::new(Options {
                untrusted,
                ..session.options
            });
            let servers = discovery::load_servers(&request, &session.workers);
            loaded_servers.extend(servers.into_iter().map(|server| LoadedServer {
                options: match server.input_kind.is_editable() {
                    true => project_options.clone(),
                    false => third_party_options.clone(),
                },
                server,
                member_path: None,
            }));
        }
        Ok(loaded_servers)
    }

    /// Groups `paths` by their nearest config file, as the language server does, and by trust.
    fn group_paths_by_config(
        &self,
        paths: &[PathBuf],
    ) -> IndexMap<(Option<PathBuf>, bool), Vec<PathBuf>> {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for path in paths {
            let untrusted = self.untrusted || is_in_installed_package(path);
            let find_nearest_config = || Config::find_file(path).filter(|_| !untrusted);
            let config = self.common.config.clone().or_else(find_nearest_config);
            groups
                .entry((config, untrusted))
                .or_default()
                .push(path.clone());
        }
        groups
    }

    /// Each download thread analyzes and deletes its package before it starts the next one.
    fn load_packages(
        &self,
        inputs: &ExpandedInputs,
        request: &InputRequest,
        workers: &WorkerPool,
    ) -> anyhow::Result<Vec<Server>> {
        if inputs.packages.is_empty() {
            return Ok(Vec::new());
        }
        let trust = match (
            self.untrusted,
            inputs.has_server_json || self.compares_server_json,
        ) {
            (true, _) => ProjectConfigTrust::Ignored,
            (false, true) => ProjectConfigTrust::WithoutSecrets,
            (false, false) => ProjectConfigTrust::Full,
        };
        let downloader = PackageDownloader::new(trust, workers.limits);
        let next_index = AtomicUsize::new(0);
        let servers: Vec<_> = inputs.packages.iter().map(|_| OnceLock::new()).collect();
        let load_remaining_packages = || {
            let indices = iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed));
            for index in indices.take_while(|&index| index < servers.len()) {
                servers[index].get_or_init(|| {
                    load_package(&inputs.packages[index], &downloader, request, workers)
                });
                request.advance_progress(1);
            }
        };
        thread::scope(|scope| {
            (0..MAX_CONCURRENT_DOWNLOADS.min(servers.len())).try_for_each(|_| {
                thread::Builder::new()
                    .spawn_scoped(scope, load_remaining_packages)
                    .map(drop)
            })
        })?;
        Ok(servers
            .into_iter()
            .filter_map(OnceLock::into_inner)
            .collect())
    }
}

fn load_members(
    members: &[CollectionMember],
    request: &InputRequest,
    workers: &WorkerPool,
) -> Vec<(Server, Option<PathBuf>)> {
    let load_member = |member: &CollectionMember| {
        let request = InputRequest {
            paths: vec![member.path.clone()],
            ..request.clone()
        };
        let servers = discovery::load_servers(&request, workers).into_iter();
        Vec::from_iter(servers.map(|server| (server, Some(member.relative_path.clone()))))
    };
    let servers = schedule::map_largest_first(
        members,
        |member| schedule::get_file_size(&member.path),
        load_member,
    );
    servers.into_iter().flatten().collect()
}

fn load_package(
    input: &PackageInput,
    downloader: &PackageDownloader,
    request: &InputRequest,
    workers: &WorkerPool,
) -> Server {
    let mut server = match downloader.download_package(&input.spec) {
        Ok(package) => {
            // The global pool limits the concurrent analyses to the core count.
            let mut server = rayon::scope(|_| {
                discovery::load_archive(&package.path, &package.display_name, request, workers)
            });
            server.remarks.extend_from_slice(&package.remarks);
            server.artifact.package = Some(Package {
                name: input.spec.name.clone(),
                version: Some(package.version.clone()),
            });
            server
        }
        Err(error) => Server {
            errors: vec![error],
            ..Server::new(input.spec.to_string(), InputKind::Archive)
        },
    };
    // The registry's name replaces the manifest's, which the publisher may set to anything.
    server.package_name = Some(input.spec.name.clone());
    server.remarks.extend_from_slice(&input.remarks);
    server
}
