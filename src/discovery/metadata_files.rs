//! Assigns the metadata files from `--meta` and the configuration to their views.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{InputRequest, input_path, resource_item, saved_json};
use crate::model::{App, InputKind, Json, JsonValue, Member, Metadata, Server};
use crate::source::AnalysisError;
use crate::source::limits::Limits;

/// The keys of the `ui` object and of its `csp`, in lowercase. An object with none is not metadata.
const UI_KEYS: [&str; 10] = [
    "csp",
    "permissions",
    "domain",
    "prefersborder",
    "availabledisplaymodes",
    "preferreddisplaymode",
    "connectdomains",
    "resourcedomains",
    "framedomains",
    "baseuridomains",
];

type MetadataFile = Result<Json, AnalysisError>;

pub fn apply_metadata_files(servers: &mut [Server], request: &InputRequest, limits: &Limits) {
    if let Some(path) = &request.metadata_path {
        let file = read_metadata_file(path, request, limits);
        let mut is_used = false;
        for server in servers.iter_mut() {
            let app_indices: Vec<_> = (0..server.apps.len())
                .filter(|&index| matches!(server.apps[index].metadata, Metadata::Unknown))
                .collect();
            is_used |= !app_indices.is_empty();
            assign_metadata(server, &file, &app_indices);
        }
        if let (false, Some(server)) = (is_used, servers.first_mut()) {
            server.errors.extend(file.err());
            (server.remarks).push("`--meta` was ignored: no view has unknown metadata.".to_owned());
        }
    }
    if !request.metadata_pairs.is_empty() {
        apply_metadata_pairs(servers, request, limits);
    }
}

fn apply_metadata_pairs(servers: &mut [Server], request: &InputRequest, limits: &Limits) {
    let mut metadata_paths = BTreeMap::<PathBuf, &Path>::new();
    for (view, path) in &request.metadata_pairs {
        metadata_paths.extend(view.canonicalize().map(|view| (view, path.as_path())));
    }
    for server in servers {
        // `--meta` takes precedence over the configuration.
        let has_flag = request.metadata_path.is_some() && server.input_kind == InputKind::Files;
        if has_flag || !server.input_kind.is_editable() {
            continue;
        }
        let mut app_indices_by_path = BTreeMap::<&Path, Vec<usize>>::new();
        for (index, app) in server.apps.iter().enumerate() {
            let view = Path::new(&app.path).canonicalize();
            if let Some(path) = view.ok().and_then(|view| metadata_paths.get(&view)) {
                app_indices_by_path.entry(path).or_default().push(index);
            }
        }
        for (path, app_indices) in app_indices_by_path {
            let file = read_metadata_file(path, request, limits);
            assign_metadata(server, &file, &app_indices);
        }
    }
}

/// Whether `file`, a canonical path, is one of the metadata files in `request`.
pub fn is_metadata_file(file: &Path, request: &InputRequest) -> bool {
    let mut paths = request
        .metadata_pairs
        .iter()
        .map(|(_, path)| path)
        .chain(&request.metadata_path);
    paths.any(|path| path == file || path.canonicalize().is_ok_and(|path| path == file))
}

fn assign_metadata(server: &mut Server, file: &MetadataFile, app_indices: &[usize]) {
    match file {
        _ if app_indices.is_empty() => {}
        Ok(json) => {
            server.sources.push(json.location.path.to_string());
            for &index in app_indices {
                (server.errors).extend(set_app_metadata(&mut server.apps[index], json).err());
            }
        }
        Err(error) => server.errors.push(error.clone()),
    }
}

fn read_metadata_file(path: &Path, request: &InputRequest, limits: &Limits) -> MetadataFile {
    let source = input_path::read_input(path, request, limits.max_message_bytes)?;
    let json = Json::parse(&source)?;
    let result = saved_json::unwrap_result(&json);
    let cause = match result.value {
        JsonValue::Object { .. } if result.get("inputSchema").is_some() => {
            "the metadata is that of a tool, not of a resource"
        }
        JsonValue::Object { .. } if list_resources(result).is_some() || is_metadata(result) => {
            return Ok(result.clone());
        }
        JsonValue::Object { .. } => {
            "the JSON object is not view metadata: it has no key such as `csp`, `ui`, `_meta`, `contents` or `resources`"
        }
        _ => "the metadata is not a JSON object",
    };
    Err(create_metadata_error(result, cause))
}

/// Whether `json` is a resource entry, a `_meta` object or the `ui` object.
fn is_metadata(json: &Json) -> bool {
    let is_ui_key = |key: &str| UI_KEYS.contains(&&*key.replace(['_', '-'], "").to_lowercase());
    json.members().is_empty()
        || is_resource_entry(json)
        || resource_item::has_app_meta_key(json)
        || json.members().iter().any(|member| is_ui_key(&member.key))
}

/// A list or tool result may have a `_meta` of its own, which is not that of a resource.
fn is_resource_entry(json: &Json) -> bool {
    get_uri(json).is_some()
        || (json.get("_meta"))
            .is_some_and(|meta| json.members().len() == 1 || resource_item::has_app_meta_key(meta))
}

/// Returns the resources in a read, list or tool result, and whether they are read items.
fn list_resources(result: &Json) -> Option<(Vec<&Json>, bool)> {
    let get_items = |key| result.get(key).map(|list| list.items().iter().collect());
    if let Some(items) = get_items("contents") {
        return Some((items, true));
    }
    if let Some(entries) = get_items("resources").or_else(|| get_items("resourceTemplates")) {
        return Some((entries, false));
    }
    let embedded_items = saved_json::iter_embedded_items(result).map(|(_, item)| item);
    (result.get("content")).map(|_| (embedded_items.collect(), true))
}

fn set_app_metadata(app: &mut App, json: &Json) -> Result<(), AnalysisError> {
    let (resource, is_read_item) = match list_resources(json) {
        Some((resources, is_read_item)) => (find_resource(app, &resources, json)?, is_read_item),
        None if is_resource_entry(json) => (json, false),
        None => {
            app.metadata = Metadata::Known(match resource_item::has_app_meta_key(json) {
                true => json.clone(),
                false => wrap_in_ui_key(json),
            });
            return Ok(());
        }
    };
    app.metadata = resource_item::resolve_metadata(Some(resource), None);
    app.uri = get_uri(resource).or(app.uri.take());
    let mut resource = resource.clone();
    if is_read_item {
        resource_item::take_content(&mut resource);
        app.item = Some(resource);
    } else {
        app.entry = app.uri.is_some().then_some(resource);
    }
    Ok(())
}

/// Returns the only view in `resources`, or the only one with the URI or file stem of `app`.
fn find_resource<'a>(
    app: &App,
    resources: &[&'a Json],
    result: &Json,
) -> Result<&'a Json, AnalysisError> {
    let get_file_stem = |path: &str| Path::new(path).file_stem().map(ToOwned::to_owned);
    let predicates: [&dyn Fn(&Json) -> bool; 4] = [
        &|_| result.get("contents").is_some(),
        &saved_json::is_view,
        &|it| app.uri.is_some() && get_uri(it) == app.uri,
        &|it| {
            saved_json::is_view(it)
                && get_uri(it).is_some_and(|uri| get_file_stem(&uri) == get_file_stem(&app.path))
        },
    ];
    let find_only_match = |predicate: &dyn Fn(&Json) -> bool| {
        let mut matches = resources.iter().copied().filter(|it| predicate(it));
        matches.next().filter(|_| matches.next().is_none())
    };
    (predicates.into_iter().find_map(find_only_match)).ok_or_else(|| {
        let cause = format!("no single resource in the metadata matches `{}`", app.path);
        create_metadata_error(result, &cause)
    })
}

fn get_uri(resource: &Json) -> Option<String> {
    let uri = resource.get("uri").or(resource.get("uriTemplate"))?;
    uri.as_str().map(str::to_owned)
}

fn wrap_in_ui_key(ui: &Json) -> Json {
    let member = Member {
        key: "ui".to_owned(),
        key_location: ui.location.clone(),
        value: ui.clone(),
    };
    Json {
        value: JsonValue::Object {
            members: vec![member],
            is_open: false,
        },
        location: ui.location.clone(),
    }
}

fn create_metadata_error(json: &Json, cause: &str) -> AnalysisError {
    AnalysisError::new(
        json.location.clone(),
        cause,
        "Pass the `ui` object, a `_meta` object, a resource entry, or a `resources/read` or `resources/list` result.",
    )
}
