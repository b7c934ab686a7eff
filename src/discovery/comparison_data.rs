//! Collects the descriptions, schemas and instructions that `diff` compares.

use std::collections::BTreeSet;

use serde_json::Value;

use super::directory::prefilter::FileKind;
use super::directory::{FileListing, get_file_kind};
use super::project::DefinitionTextTask;
use crate::model::{Json, JsonValue, Member, Server};
use crate::protocol::snapshot::Snapshot;
use crate::source::{FileRoot, Location, digest};
use crate::worker::WorkerPool;

/// `server` must have been loaded from `snapshot`.
pub fn collect_from_snapshot(server: &mut Server, snapshot: &Snapshot) {
    let handshakes = ["initialize", "server/discover"]
        .into_iter()
        .flat_map(|method| snapshot.filter_exchanges(method));
    let instructions = handshakes
        .map(|exchange| exchange.get("instructions"))
        .find(|value| !value.is_null());
    let handshake = server
        .wire
        .as_ref()
        .and_then(|wire| wire.handshake.as_ref());
    let location = handshake.map_or_else(
        || Location::file_start(&server.name),
        |it| it.location.clone(),
    );
    server.comparison.instructions = instructions.map(|value| (value.clone(), location));
    server.comparison.tool_definitions = snapshot.iter_tools().cloned().collect();
}

/// Also adds the tools that cannot have a view, and each view's title and description.
pub fn collect_from_source(server: &mut Server, listing: &FileListing, workers: &WorkerPool) {
    let files = &listing.files;
    let definitions = (server.tools.iter().map(|tool| &tool.definition))
        .chain(server.apps.iter().filter_map(|app| app.entry.as_ref()));
    let locations: Vec<_> = definitions.map(|json| json.location.clone()).collect();
    let listed_paths = (listing.entries.iter())
        .filter(|(_, file)| file.flags.may_register && !file.flags.is_minified)
        .map(|(path, _)| path.clone());
    let source_names =
        (server.sources.iter().map(String::as_str)).chain(locations.iter().map(|it| &*it.path));
    let mut paths: BTreeSet<_> = source_names
        .map(|name| files.resolve_display_path(name))
        .chain(listed_paths)
        .collect();
    let sources = paths.iter().filter_map(|path| files.read(path).ok());
    server.comparison.source_digests = sources
        .map(|source| digest::hash_text(&source.text))
        .collect();
    paths.retain(|path| {
        matches!(
            get_file_kind(path),
            Some(FileKind::Script | FileKind::Python)
        )
    });
    let task = DefinitionTextTask {
        files: files.clone(),
        paths: paths.into_iter().collect(),
        locations,
    };
    let texts = match workers.run(&task, &Location::file_start(&server.name)) {
        Ok(texts) => texts,
        Err(error) => return server.errors.push(error),
    };
    let mut fields = texts.fields.into_iter();
    for (tool, members) in server.tools.iter().zip(&mut fields) {
        let mut definition = match members {
            Some(members) => merge_fields(&tool.definition, &members),
            None => read_definition_source(&tool.definition, files),
        };
        // A definition in a loop or wrapper has the values of all its tools, but `details` has this tool's.
        for member in tool.details.iter().flat_map(Json::members) {
            let value = &mut definition[&member.key];
            if member.value.is_known() && (value.is_array() || value.is_null()) {
                *value = member.value.to_comparable_value();
            }
        }
        server.comparison.tool_definitions.push(definition);
    }
    for (entry, members) in server
        .apps
        .iter_mut()
        .filter_map(|app| app.entry.as_mut())
        .zip(fields)
    {
        if let JsonValue::Object {
            members: entry_members,
            ..
        } = &mut entry.value
        {
            entry_members.extend(
                members
                    .into_iter()
                    .flatten()
                    .filter(|member| !member.key.ends_with("Schema")),
            );
        }
    }
    let mut names: BTreeSet<_> = server.tools.iter().map(|tool| tool.name.clone()).collect();
    for (tool, members) in texts
        .positional_tools
        .into_iter()
        .filter(|(tool, _)| names.insert(tool.name.clone()))
    {
        server
            .comparison
            .tool_definitions
            .push(merge_fields(&tool.definition, &members));
        server.tools.push(tool);
    }
    server.comparison.instructions = texts
        .instructions
        .map(|json| (json.to_comparable_value(), json.location));
}

fn merge_fields(definition: &Json, members: &[Member]) -> Value {
    let members = definition.members().iter().chain(members);
    members
        .map(|member| (&member.key, member.value.to_comparable_value()))
        .collect()
}

/// For a language whose descriptions and schemas are not extracted, adds the definition's source text.
fn read_definition_source(definition: &Json, files: &FileRoot) -> Value {
    let location = &definition.location;
    let source = files.read(&files.resolve_display_path(&location.path));
    let text = source
        .as_ref()
        .ok()
        .and_then(|source| source.text.get(location.bytes.clone()));
    let mut value = merge_fields(definition, &[]);
    value["definition"] = text
        .map(|text| Vec::from_iter(text.split_whitespace()).join(" "))
        .into();
    value
}
