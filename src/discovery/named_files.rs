//! Loads a named file together with the registered apps of its project that it belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use super::candidate::{AppCandidate, DiscoveryConfidence};
use super::directory::get_file_kind;
use super::layout::has_manifest;
use super::result::DiscoveryResult;
use super::{InputRequest, input_path};
use crate::model::{Json, JsonValue, Server, Tool};
use crate::source::paths::is_in_installed_package;
use crate::worker::WorkerPool;

/// Returns the root of the repository that contains `path`, or else its nearest package.
pub fn find_project_root(path: &Path) -> Option<&Path> {
    let home_directory = env::home_dir();
    let mut directories = (path.ancestors().skip(1))
        .take_while(|directory| Some(*directory) != home_directory.as_deref());
    let repository = directories.clone().find(|it| it.join(".git").exists());
    (repository.or_else(|| directories.find(|it| has_manifest(it))))
        .filter(|_| !is_in_installed_package(path))
}

/// Returns one server per project, and the paths of `request` that belong to none of them.
pub fn load_projects(request: &InputRequest, workers: &WorkerPool) -> (Vec<Server>, Vec<PathBuf>) {
    let mut projects = BTreeMap::<PathBuf, Vec<&PathBuf>>::new();
    for path in (request.paths.iter()).filter(|_| request.metadata_path.is_none()) {
        if let Some(directory) = get_project_directory(path) {
            projects.entry(directory).or_default().push(path);
        }
    }
    let (mut servers, mut loaded_paths) = (Vec::new(), BTreeSet::new());
    for (directory, paths) in projects {
        let request = InputRequest {
            named_files: paths.iter().flat_map(|it| it.canonicalize()).collect(),
            ..request.clone()
        };
        let mut discovery = input_path::discover_input(&directory, &request, workers);
        let get_name = |path: &Path| discovery.get_display_path(&path.canonicalize().ok()?);
        let mut names: BTreeMap<_, _> = (paths.into_iter())
            .filter_map(|path| Some((get_name(path)?, path)))
            .collect();
        // A file that server code names directly is not also searched for among every view's imports.
        let used_names = collect_used_names(&discovery);
        let are_all_used = names.keys().all(|name| used_names.contains(name));
        retain_apps(&mut discovery, |name| {
            !are_all_used || names.contains_key(name)
        });
        discovery.analyze_views(workers);
        let used_names = collect_used_names(&discovery);
        names.retain(|name, _| used_names.contains(name));
        retain_apps(&mut discovery, |name| names.contains_key(name));
        if discovery.candidates.is_empty() {
            continue;
        }
        let server = &mut discovery.server;
        (server.errors).retain(|error| names.contains_key(&*error.location.path));
        server.remarks.clear();
        server.name = match Vec::from_iter(names.keys())[..] {
            [name] => name.clone(),
            _ => format!("{} files", names.len()),
        };
        servers.push(super::completion::complete_server(
            discovery, &request, workers,
        ));
        loaded_paths.extend(names.into_values());
    }
    let other_paths = request.paths.iter().filter(|it| !loaded_paths.contains(it));
    (servers, other_paths.cloned().collect())
}

/// Returns the project directory of the source file at `path`, in the form that reports display.
fn get_project_directory(path: &Path) -> Option<PathBuf> {
    let canonical_path = (path.canonicalize().ok())
        .filter(|path| get_file_kind(path).is_some() && path.is_file())?;
    let root = find_project_root(&canonical_path)?;
    let current_directory = env::current_dir().and_then(|it| it.canonicalize()).ok()?;
    Some(
        match path.is_relative() && canonical_path.starts_with(&current_directory) {
            true => Path::new(".").join(
                root.strip_prefix(&current_directory)
                    .unwrap_or(Path::new("")),
            ),
            false => root.to_owned(),
        },
    )
}

/// Keeps the registered apps that use a file for which `is_selected` holds, and their tools.
fn retain_apps(discovery: &mut DiscoveryResult, is_selected: impl Fn(&str) -> bool) {
    let selected_uris: BTreeSet<_> = (discovery.tools.iter())
        .filter(|(_, tool)| is_selected(&tool.definition.location.path))
        .flat_map(|(variant, tool)| iter_uris(tool).map(|uri| (&variant.package, uri)))
        .collect();
    let is_app_selected = |app: &&[AppCandidate]| {
        let AppCandidate { variant, .. } = &app[0];
        let uri = app[0].app.uri.as_deref().unwrap_or_default();
        app[0].confidence == DiscoveryConfidence::Registered
            && (selected_uris.contains(&(&variant.package, uri))
                || app.iter().flat_map(list_file_names).any(&is_selected))
    };
    let apps = discovery
        .candidates
        .chunk_by(|_, next| next.merge_role.is_some());
    let (kept, dropped): (Vec<_>, Vec<_>) = apps.partition(is_app_selected);
    let [kept_uris, dropped_uris] = [&kept, &dropped]
        .map(|apps| BTreeSet::from_iter(apps.iter().filter_map(|app| app[0].app.uri.clone())));
    let packages: BTreeSet<_> = kept
        .iter()
        .map(|it| it[0].variant.package.clone())
        .collect();
    discovery.candidates = kept.concat();
    discovery.tools.retain(|(variant, tool)| {
        packages.contains(&variant.package)
            && iter_uris(tool).all(|uri| kept_uris.contains(uri) || !dropped_uris.contains(uri))
    });
}

fn collect_used_names(discovery: &DiscoveryResult) -> BTreeSet<String> {
    let candidates = (discovery.candidates.iter())
        .filter(|candidate| candidate.confidence == DiscoveryConfidence::Registered);
    let bound_tools = (discovery.tools.iter()).filter(|(_, tool)| iter_uris(tool).next().is_some());
    (candidates.flat_map(list_file_names))
        .chain(bound_tools.map(|(_, tool)| &*tool.definition.location.path))
        .map(str::to_owned)
        .collect()
}

fn iter_uris(tool: &Tool) -> impl Iterator<Item = &str> {
    tool.iter_bindings().filter_map(Json::as_str)
}

/// Lists the files in which a finding about `candidate` can be located.
fn list_file_names(candidate: &AppCandidate) -> Vec<&str> {
    let app = &candidate.app;
    let mut names = vec![&*app.path, &app.location.path];
    names.extend(
        app.facts
            .iter()
            .flat_map(|it| &it.sources)
            .map(String::as_str),
    );
    let mut pending_values: Vec<&Json> = app.item.iter().chain(&app.entry).collect();
    while let Some(json) = pending_values.pop() {
        names.push(&json.location.path);
        match &json.value {
            JsonValue::Array(items) => pending_values.extend(items),
            _ => pending_values.extend(json.members().iter().map(|member| &member.value)),
        }
    }
    names
}
