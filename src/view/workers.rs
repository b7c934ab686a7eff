//! Finds the scripts that run in a worker, where only the worker's own page can post a message.

use rustc_hash::FxHashSet;

use crate::syntax::{NodeId, Script, Tree};

/// Import queries with which a bundler returns a worker, a URL or text instead of running the module.
const WORKER_QUERIES: [&str; 4] = ["worker", "sharedworker", "url", "raw"];
/// Names that exist only in a worker's global scope.
const WORKER_APIS: [&str; 4] = ["importScripts", "skipWaiting", "respondWith", "onconnect"];
const WINDOW_GLOBALS: [&str; 3] = ["window", "document", "openai"];

/// `standalone_root` is a script that is checked without a page, so no importer shows where it runs.
pub fn find_worker_roots(tree: &Tree, standalone_root: Option<NodeId>) -> FxHashSet<NodeId> {
    let mut roots: FxHashSet<_> = standalone_root
        .filter(|&root| is_worker_entry(tree, tree.script(root)))
        .into_iter()
        .collect();
    if roots.is_empty() && !tree.modules().iter().any(|&it| has_worker_query(tree, it)) {
        return roots;
    }
    // A script is loaded after its first importer.
    for script in tree.scripts() {
        let mut imports = tree.find_importers(script.root).peekable();
        let is_worker = imports.peek().is_some()
            && imports.all(|import| {
                has_worker_query(tree, import) || roots.contains(&tree.script(import).root)
            });
        if is_worker && !uses_window(tree, script.root) {
            roots.insert(script.root);
        }
    }
    roots
}

fn has_worker_query(tree: &Tree, import: NodeId) -> bool {
    let specifier = tree.literal(tree.first_child(import)).unwrap_or_default();
    (specifier.split(['?', '&']).skip(1)).any(|query| WORKER_QUERIES.contains(&query))
}

fn is_worker_entry(tree: &Tree, script: &Script) -> bool {
    let file_name = script.path.as_deref().and_then(|path| path.file_stem());
    let file_name =
        heck::ToSnakeCase::to_snake_case(&*file_name.unwrap_or_default().to_string_lossy());
    let has_worker_name =
        (file_name.split('_')).any(|word| matches!(word, "worker" | "serviceworker" | "sw"));
    let uses_worker_api = (WORKER_APIS.iter().filter_map(|name| tree.find_symbol(name)))
        .flat_map(|symbol| tree.variable_nodes(symbol).chain(tree.key_nodes(symbol)))
        .any(|node| tree.contains(script.root, node));
    (has_worker_name || uses_worker_api) && !uses_window(tree, script.root)
}

/// Whether the script at `root` uses a global that a worker lacks, or posts to a parent.
fn uses_window(tree: &Tree, root: NodeId) -> bool {
    let globals = (WINDOW_GLOBALS
        .iter()
        .filter_map(|name| tree.find_symbol(name)))
    .flat_map(|symbol| tree.variable_nodes(symbol));
    let parent_posts = (tree.key_nodes_named("postMessage"))
        .filter(|&member| matches!(tree.name(tree.first_child(member)), "parent" | "top"));
    globals
        .chain(parent_posts)
        .any(|node| tree.contains(root, node))
}
