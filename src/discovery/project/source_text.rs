//! Represents a value that is computed at run time, such as a Zod schema, by its source text.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use crate::syntax::{Kind, NodeId, Tree};

/// Bounds the text when a schema library is bundled with the server.
const MAX_DEPENDENCIES: usize = 64;

/// Matches a Python comment, string, identifier or other character.
static PYTHON_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#[^\n]*|(?s:[rRuU]?(?:"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"])*"|'(?:\\.|[^'])*'))|\w+|\S"#)
        .expect("the pattern is valid")
});

/// Returns the source of `node`, followed by the declarations that it refers to, transitively.
pub fn format_with_dependencies(tree: &Tree, node: NodeId) -> String {
    append_dependencies(
        tree,
        tree.source(node),
        node,
        list_referenced_names(tree, node),
    )
}

/// Returns a Python function's signature with its dependencies, and its docstring.
pub fn split_python_function(tree: &Tree, function: NodeId) -> Option<(String, Option<String>)> {
    let source = (tree.kind(function) == Kind::Function).then(|| tree.source(function))?;
    let tokens = PYTHON_TOKEN
        .find_iter(source)
        .filter(|token| !token.as_str().starts_with('#'));
    let mut tokens = tokens
        .skip_while(|token| token.as_str() != "def")
        .skip(2)
        .peekable();
    let start = tokens.peek()?.start();
    let (mut depth, mut names) = (0, Vec::new());
    let colon = tokens.find(|token| {
        match token.as_str() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            // The name of a parameter is not a reference.
            ":" if depth > 0 => _ = names.pop(),
            text => names.push(text),
        }
        depth == 0 && token.as_str() == ":"
    })?;
    let docstring = tokens
        .next()
        .map(|token| token.as_str())
        .filter(|text| text.ends_with(['"', '\'']));
    Some((
        append_dependencies(tree, &source[start..colon.start()], function, names),
        docstring.map(|text| {
            collapse_whitespace(
                text.trim_start_matches(char::is_alphabetic)
                    .trim_matches(['"', '\'']),
            )
        }),
    ))
}

fn append_dependencies(tree: &Tree, text: &str, node: NodeId, names: Vec<&str>) -> String {
    let mut dependencies: IndexSet<_> = find_declarations(tree, node, names).collect();
    let mut texts = IndexSet::from([collapse_whitespace(text)]);
    for index in 0..MAX_DEPENDENCIES {
        let Some(&dependency) = dependencies.get_index(index) else {
            break;
        };
        texts.insert(collapse_whitespace(tree.source(dependency)));
        dependencies.extend(find_declarations(
            tree,
            dependency,
            list_referenced_names(tree, dependency),
        ));
    }
    Vec::from_iter(texts).join("; ")
}

/// Python's annotations are not in the tree, so a class is also searched as text.
fn list_referenced_names(tree: &Tree, node: NodeId) -> Vec<&str> {
    let references = tree
        .subtree(node)
        .filter(|&child| tree.kind(child) == Kind::Name);
    let class_source = if tree.kind(node) == Kind::Class {
        tree.source(node)
    } else {
        ""
    };
    let type_names = PYTHON_TOKEN
        .find_iter(class_source)
        .map(|token| token.as_str());
    (references.map(|reference| tree.name(reference)))
        .chain(type_names.filter(|name| name.starts_with(char::is_uppercase)))
        .collect()
}

/// Returns the value of each of `names` in the scope of `node`. An imported name is looked up among
/// the top-level declarations of the other modules.
fn find_declarations(tree: &Tree, node: NodeId, names: Vec<&str>) -> impl Iterator<Item = NodeId> {
    let symbols: IndexSet<_> = names
        .into_iter()
        .filter_map(|name| tree.find_symbol(name))
        .collect();
    symbols.into_iter().flat_map(move |symbol| {
        let declarations = tree
            .variable_nodes(symbol)
            .filter_map(|binding| get_declared_value(tree, binding));
        let (visible, others): (Vec<_>, Vec<_>) =
            declarations.partition(|&(scope, _)| tree.contains(scope, node));
        let innermost = visible
            .into_iter()
            .min_by_key(|&(scope, _)| tree.subtree_size(scope));
        let top_level = others
            .into_iter()
            .filter(move |&(scope, _)| innermost.is_none() && tree.kind(scope) == Kind::Script);
        let values = innermost
            .into_iter()
            .chain(top_level)
            .map(|(_, value)| value);
        values.filter(move |&value| !tree.contains(value, node))
    })
}

/// Returns the scope and the value of the variable that `binding` declares, unless it is an import.
fn get_declared_value(tree: &Tree, binding: NodeId) -> Option<(NodeId, NodeId)> {
    let declaration = tree.parent(binding);
    let scope = tree.parent(declaration);
    let value = match tree.kind(declaration) {
        _ if !tree.is_first_child(binding) => return None,
        Kind::ForEach => return Some((declaration, tree.child(declaration, 1))),
        Kind::Declare if tree.kind(scope) == Kind::ForEach => tree.child(scope, 1),
        Kind::Declare | Kind::Assign if !tree.is_last_child(binding) => {
            tree.last_child(declaration)
        }
        _ => return None,
    };
    let is_import = tree
        .subtree(value)
        .take(2)
        .any(|node| tree.kind(node) == Kind::Module);
    (!is_import).then_some((scope, value))
}

fn collapse_whitespace(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
