//! Finds the Vue and Svelte templates in source files and in strings.

use std::path::Path;

use crate::source::{AnalysisError, MappedText};
use crate::syntax::template::GeneratedModule;
use crate::syntax::{Kind, NodeId, Tree, svelte, vue};

/// Returns `None` if `path` is plain JavaScript or TypeScript.
pub fn lower_source(
    path: &Path,
    text: &MappedText,
    max_depth: usize,
) -> Option<Result<GeneratedModule, AnalysisError>> {
    let stem = path.file_stem()?.to_string_lossy();
    let has_runes = stem.to_ascii_lowercase().ends_with(".svelte");
    Some(
        match &*path.extension()?.to_string_lossy().to_ascii_lowercase() {
            "vue" => vue::lower_component(text, &stem, max_depth),
            "svelte" => svelte::lower_component(text, max_depth),
            extension @ ("js" | "ts") if has_runes => svelte::lower_module(text, extension == "ts"),
            _ => return None,
        },
    )
}

/// The strings of `template` options, if any of them has a directive that may be a sink.
pub fn list_string_templates(tree: &Tree) -> Vec<MappedText> {
    const SINK_DIRECTIVES: [&str; 5] = ["v-html", ":innerHTML", ":href", ":src", ":action"];
    let list_strings = |value: NodeId| match tree.kind(value) {
        Kind::Name => (tree.variable_nodes(tree.symbol(value)))
            .filter(|&name| tree.kind(name) == Kind::Bind)
            .map(|name| tree.child(tree.parent(name), 1))
            .collect(),
        _ => vec![value],
    };
    let mut strings: Vec<_> = (tree.key_nodes_named("template"))
        .filter(|&key| tree.kind(key) == Kind::Property)
        .flat_map(|key| list_strings(tree.first_child(key)))
        .filter(|&value| matches!(tree.kind(value), Kind::Text | Kind::Template))
        .collect();
    strings.sort_unstable();
    strings.dedup();
    let has_sink = |&string: &NodeId| {
        (SINK_DIRECTIVES.iter()).any(|directive| tree.source(string).contains(directive))
    };
    if !strings.iter().any(has_sink) {
        return Vec::new();
    }
    let map_part = |part| match tree.kind(part) {
        Kind::Text => tree.mapped_text(part),
        _ => tree.script(part).text.map_hole(tree.span(part)),
    };
    let join_parts = |mut text: MappedText, part| {
        text.push(&part);
        text
    };
    (strings.into_iter())
        .filter_map(|string| match tree.kind(string) {
            Kind::Text => Some(map_part(string)),
            _ => tree.children(string).map(map_part).reduce(join_parts),
        })
        .collect()
}
