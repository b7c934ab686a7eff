//! The incrementally updated `check` report for one directory or file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHashMap;

use super::{packages, paths};
use crate::config::{self, Config, Options};
use crate::discovery::{InputRequest, Inputs};
use crate::engine;
use crate::engine::Report;
use crate::model::finding::Finding;
use crate::model::{InputKind, Server};
use crate::source::AnalysisError;
use crate::source::paths::is_in_installed_package;
use crate::worker::WorkerPool;

/// Above this number of changed files, as after a checkout, a full reload is faster.
const MAX_INCREMENTAL_UPDATES: usize = 32;
/// Each polled file adds this much to the interval between polls, beyond `ALWAYS_POLLED_FILE_COUNT`.
const POLL_INTERVAL_PER_FILE: Duration = Duration::from_millis(2);
const ALWAYS_POLLED_FILE_COUNT: usize = 100;
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

pub type UnsavedDocuments = Arc<BTreeMap<PathBuf, String>>;

pub struct Project {
    root: PathBuf,
    /// The root of the project that this one is an independent package of.
    pub enclosing_root: Option<PathBuf>,
    pub workers: Rc<WorkerPool>,
    /// `Err` if the config is invalid.
    analysis: Result<Analysis, AnalysisError>,
    report: Report,
    /// The canonical path for each name in the report.
    paths: FxHashMap<Arc<str>, PathBuf>,
    /// The files whose modification requires a reload.
    config_paths: Vec<PathBuf>,
    /// Every file that the report depends on. Polled, since not all editors report changes on disk.
    file_stamps: BTreeMap<PathBuf, FileStamp>,
    last_poll: Instant,
}

struct Analysis {
    request: InputRequest,
    options: Options,
    inputs: Inputs,
}

type FileStamp = Option<(SystemTime, u64)>;

/// Workers outlive projects, so that a reload neither spawns nor leaks processes.
#[derive(Default)]
pub struct WorkerPools(Vec<Rc<WorkerPool>>);

impl WorkerPools {
    fn get_or_create(&mut self, config: &Config) -> Rc<WorkerPool> {
        let existing = self
            .0
            .iter()
            .find(|workers| {
                workers.limits == config.limits && workers.library_models == config.library_models
            })
            .cloned();
        existing.unwrap_or_else(|| {
            self.0
                .push_mut(WorkerPool::new(config.limits, &config.library_models).into())
                .clone()
        })
    }
}

impl Project {
    pub fn load(
        root: &Path,
        enclosing_root: Option<PathBuf>,
        unsaved: &UnsavedDocuments,
        pools: &mut WorkerPools,
    ) -> Self {
        // As in `check`, no config applies to a snapshot, a saved result or an installed package.
        let untrusted = is_in_installed_package(root);
        let config = if untrusted || paths::is_json_file(root) {
            Ok(Config::default())
        } else {
            Config::for_path(root)
        };
        let workers = pools.get_or_create(config.as_ref().unwrap_or(&Config::default()));
        let mut config_paths = vec![root.join(config::FILE_NAME)];
        config_paths.extend(IGNORE_FILES.map(|name| root.join(name)));
        config_paths.extend(
            Config::find_file(root)
                .iter()
                .flat_map(|file| Config::list_chain_paths(file)),
        );
        config_paths.extend(config.iter().filter_map(|config| config.baseline.clone()));

        let analysis = config.and_then(|config| {
            let options = Options {
                untrusted,
                ..config.load_options()?
            };
            let request = InputRequest {
                unsaved: unsaved.clone(),
                detect_apps: true,
                untrusted,
                enclosing_root: enclosing_root.clone(),
                ..config.create_load_request(vec![paths::strip_verbatim_prefix(root)])
            };
            Ok(Analysis {
                inputs: Inputs::load(&request, &workers),
                request,
                options,
            })
        });
        let mut project = Self {
            root: root.to_owned(),
            enclosing_root,
            last_poll: Instant::now(),
            workers,
            analysis,
            report: engine::lint_servers(Vec::new(), &Options::default()),
            paths: FxHashMap::default(),
            file_stamps: (config_paths
                .iter()
                .map(|path| (path.clone(), read_file_stamp(path))))
            .collect(),
            config_paths,
        };
        project.update_report();
        project
    }

    /// The files that were changed on disk since the last call.
    pub fn poll_changed_files(&mut self) -> impl Iterator<Item = PathBuf> {
        let excess_count = (self.file_stamps.len()).saturating_sub(ALWAYS_POLLED_FILE_COUNT);
        let is_due = self.last_poll.elapsed() >= POLL_INTERVAL_PER_FILE * excess_count as u32;
        if is_due {
            self.last_poll = Instant::now();
        }
        let stamps = self.file_stamps.iter_mut().take_while(move |_| is_due);
        stamps.filter_map(|(path, previous)| {
            let current = read_file_stamp(path);
            (std::mem::replace(previous, current) != current).then(|| path.clone())
        })
    }

    /// Whether `changed` requires a new [`Project::load`] instead of an incremental update.
    pub fn needs_reload(&self, changed: &BTreeSet<PathBuf>) -> bool {
        let changed_in_root = || changed.iter().filter(|path| path.starts_with(&self.root));
        self.config_paths.iter().any(|path| changed.contains(path))
            || changed_in_root().any(|path| IGNORE_FILES.iter().any(|name| path.ends_with(name)))
            || changed_in_root().count() > MAX_INCREMENTAL_UPDATES
    }

    /// Returns `true` if the findings may have changed.
    pub fn apply_changes(
        &mut self,
        changed: &BTreeSet<PathBuf>,
        unsaved: &UnsavedDocuments,
    ) -> bool {
        let Ok(analysis) = &mut self.analysis else {
            return false;
        };
        analysis.request.unsaved = unsaved.clone();
        let mut is_affected = false;
        for path in changed {
            if path.starts_with(&self.root) || self.file_stamps.contains_key(path) {
                is_affected |=
                    (analysis.inputs).update_file(path, &analysis.request, &self.workers);
            }
        }
        if is_affected {
            self.update_report();
        }
        is_affected
    }

    /// Returns the directory of the package around `path`, if it can be a project of its own.
    pub fn find_independent_package(&self, path: &Path) -> Option<PathBuf> {
        let apps = self.report.servers.iter().flat_map(|server| &server.apps);
        let app_files: Vec<Vec<_>> = apps
            .map(|app| {
                let sources = app.facts.iter().flat_map(|facts| &facts.sources);
                let names = sources.map(String::as_str).chain([&*app.location.path]);
                names.filter_map(|name| self.resolve_path(name)).collect()
            })
            .collect();
        packages::find_independent_package(path, &self.root, &app_files)
    }

    pub fn get_config_error(&self) -> Option<&AnalysisError> {
        self.analysis.as_ref().err()
    }

    /// Whether `path` belongs to an app or to the configuration.
    pub fn depends_on(&self, path: &Path) -> bool {
        self.file_stamps.contains_key(path)
    }

    /// Each finding and each repeat, with the canonical path of its file.
    pub fn iter_findings(&self) -> impl Iterator<Item = (&Path, &Finding)> {
        (self.report.iter_occurrences())
            .filter_map(|finding| Some((self.resolve_path(&finding.location.path)?, finding)))
    }

    pub fn get_server(&self, finding: &Finding) -> &Server {
        &self.report.servers[finding.server_index]
    }

    /// The canonical path for a name in a finding.
    pub fn resolve_path(&self, name: &str) -> Option<&Path> {
        self.paths.get(name).map(PathBuf::as_path)
    }

    fn update_report(&mut self) {
        self.report = match &self.analysis {
            Ok(analysis) => analysis.lint_inputs(),
            Err(error) => {
                let mut server = Server::new(&*error.location.path, InputKind::Files);
                server.errors.push(error.clone());
                engine::lint_servers(vec![server], &Options::default())
            }
        };
        let pairs = self
            .analysis
            .iter()
            .flat_map(|analysis| &analysis.request.metadata_pairs);
        let metadata_paths = pairs.filter_map(|(_, meta)| meta.to_str());
        for name in list_file_names(&self.report).chain(metadata_paths) {
            if !self.paths.contains_key(name) {
                let path = paths::canonicalize_path(Path::new(name));
                self.file_stamps
                    .insert(path.clone(), read_file_stamp(&path));
                self.paths.insert(name.into(), path);
            }
        }
    }
}

impl Analysis {
    fn lint_inputs(&self) -> Report {
        let options = Options {
            unsaved_documents: self.request.unsaved.clone(),
            ..self.options.clone()
        };
        engine::lint_servers(self.inputs.servers(), &options)
    }
}

/// The names of the files that `report` depends on, with duplicates.
fn list_file_names(report: &Report) -> impl Iterator<Item = &str> {
    let sources = report.servers.iter().flat_map(|server| {
        let facts = server.apps.iter().flat_map(|app| &app.facts);
        facts
            .flat_map(|facts| &facts.sources)
            .chain(&server.sources)
    });
    let locations = report.iter_occurrences().flat_map(|finding| {
        let related = finding.related.iter().map(|related| &related.location);
        let edits = finding.fix.iter().flat_map(|fix| &fix.edits);
        (related.chain(edits.map(|edit| &edit.location))).chain([&finding.location])
    });
    (sources.map(String::as_str)).chain(locations.map(|location| &*location.path))
}

fn read_file_stamp(path: &Path) -> FileStamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
