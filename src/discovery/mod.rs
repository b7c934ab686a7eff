//! Loads the paths passed to `check` as servers. Executes no code and opens no connection.

pub mod archive;
mod candidate;
mod comparison_data;
mod completion;
mod directory;
mod frameworks;
mod input_path;
pub mod languages;
pub mod layout;
mod metadata_files;
mod named_files;
mod path_template;
mod placeholders;
pub mod project;
pub mod registration;
mod request;
mod resolver;
pub mod resource_item;
mod result;
pub mod runtime;
mod saved_json;
pub mod snapshot;

use std::path::Path;

pub use candidate::AppCandidate;
pub use directory::get_file_kind;
pub use input_path::load_archive;
pub use named_files::find_project_root;
pub use request::InputRequest;
use result::{DiscoveryResult, Invalidation};

use crate::model::{InputKind, Server};
use crate::worker::{WorkerPool, schedule};

/// An unreadable path, or one with nothing to lint, is reported in its server's `errors`.
pub fn load_servers(request: &InputRequest, workers: &WorkerPool) -> Vec<Server> {
    let (mut servers, paths) = named_files::load_projects(request, workers);
    request.advance_progress(request.paths.len() - paths.len());
    let other_inputs = InputRequest {
        paths,
        ..request.clone()
    };
    servers.extend(map_input_paths(&other_inputs, workers, |discovery| {
        let server = completion::complete_server(discovery, request, workers);
        request.advance_progress(1);
        server
    }));
    finalize_servers(servers, request, workers)
}

/// Returns `true` if loading a directory may read the file at `path`, judging by its name.
pub fn is_project_file(path: &Path) -> bool {
    const NAMES: [&str; 6] = [
        "package.json",
        "manifest.json",
        "tsconfig.json",
        "jsconfig.json",
        ".gitignore",
        ".ignore",
    ];
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    directory::prefilter::FileKind::from_path(path).is_some()
        || ["css", "map", "toml"].iter().any(|name| extension == *name)
        || NAMES.iter().any(|name| path.ends_with(name))
}

/// Loaded inputs that support incremental updates from an editor.
pub struct Inputs {
    /// One for each of the request's paths.
    discoveries: Vec<DiscoveryResult>,
    servers: Vec<Server>,
}

impl Inputs {
    pub fn load(request: &InputRequest, workers: &WorkerPool) -> Self {
        let mut inputs = Self {
            discoveries: map_input_paths(request, workers, |discovery| discovery),
            servers: Vec::new(),
        };
        inputs.rebuild_servers(request, workers);
        inputs
    }

    /// Recomputes what depends on `changed_path`, a canonical path. `request` must equal the loaded
    /// request except for its unsaved text. Returns `false` if nothing depends on the file.
    pub fn update_file(
        &mut self,
        changed_path: &Path,
        request: &InputRequest,
        workers: &WorkerPool,
    ) -> bool {
        let mut is_affected = metadata_files::is_metadata_file(changed_path, request);
        for (discovery, path) in self.discoveries.iter_mut().zip(&request.paths) {
            let Server {
                name, input_kind, ..
            } = discovery.server.clone();
            match discovery.invalidate_file(changed_path, request) {
                Invalidation::Unaffected => continue,
                Invalidation::Analysis => {}
                Invalidation::Discovery(Some(directory))
                    if directory.listing.scope != directory::ScanScope::File =>
                {
                    *discovery =
                        DiscoveryResult::from_directory(*directory, &name, input_kind, workers)
                            .with_facts_from(discovery);
                }
                Invalidation::Discovery(_) => {
                    *discovery = input_path::discover_input(path, request, workers)
                        .with_facts_from(discovery)
                }
            }
            discovery.update_unsaved_text(request);
            discovery.analyze_views(workers);
            is_affected = true;
        }
        if is_affected {
            self.rebuild_servers(request, workers);
        }
        is_affected
    }

    pub fn servers(&self) -> Vec<Server> {
        self.servers.clone()
    }

    fn rebuild_servers(&mut self, request: &InputRequest, workers: &WorkerPool) {
        let servers = self.discoveries.iter().map(DiscoveryResult::to_server);
        self.servers = finalize_servers(servers.collect(), request, workers);
    }
}

/// Retains only the result of `transform` for each path, which bounds memory use for many inputs.
fn map_input_paths<T: Send>(
    request: &InputRequest,
    workers: &WorkerPool,
    transform: impl Fn(DiscoveryResult) -> T + Sync,
) -> Vec<T> {
    schedule::map_largest_first(
        &request.paths,
        |path| schedule::get_file_size(path),
        |path| {
            let mut discovery = input_path::discover_input(path, request, workers);
            discovery.analyze_views(workers);
            transform(discovery)
        },
    )
}

fn finalize_servers(
    servers: Vec<Server>,
    request: &InputRequest,
    workers: &WorkerPool,
) -> Vec<Server> {
    let mut servers = merge_standalone_views(servers);
    if request.detect_apps {
        // For a file without apps, report only syntax errors in server source.
        let has_syntax_error = |server: &Server| {
            server.input_kind == InputKind::Project
                && server.errors.iter().any(|it| it.location.bytes != (0..0))
        };
        servers.retain(|server| !server.apps.is_empty() || has_syntax_error(server));
    }
    metadata_files::apply_metadata_files(&mut servers, request, &workers.limits);
    servers
}

/// Merges individually named views into one server, at the index of the first.
fn merge_standalone_views(servers: Vec<Server>) -> Vec<Server> {
    let mut merged: Vec<Server> = Vec::new();
    let (mut first_index, mut file_count) = (None, 1);
    for server in servers {
        match first_index {
            Some(first_index) if server.input_kind == InputKind::Files => {
                let combined: &mut Server = &mut merged[first_index];
                file_count += 1;
                combined.name = format!("{file_count} files");
                combined.apps.extend(server.apps);
                combined.errors.extend(server.errors);
            }
            _ => {
                if server.input_kind == InputKind::Files {
                    first_index = Some(merged.len());
                }
                merged.push(server);
            }
        }
    }
    merged
}
