//! The features of code that survive minification: property names, strings, regexes and globals.
//!
//! A change to these hashes requires regenerating the signatures.

use crate::syntax::{Kind, NodeId, Tree};

/// Globals that no minifier renames, adds or removes.
#[rustfmt::skip]
pub(super) const GLOBALS: &[&str] = &[
    "Date", "Error", "Function", "JSON", "Map", "Math", "Object", "Promise", "Proxy", "Reflect",
    "Set", "String", "Symbol", "TypeError", "URL", "WeakMap", "WeakSet", "arguments", "console",
    "document", "eval", "parseFloat", "parseInt", "setTimeout", "window",
];

/// Only this prefix of a string is hashed, together with its length.
const HASHED_PREFIX_BYTES: usize = 96;

/// The finalizer of SplitMix64. Unlike `std`'s hashers it is the same on every platform.
#[inline]
pub(super) fn mix_bits(mut value: u64) -> u64 {
    value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

pub(super) fn hash_bytes(bytes: &[u8], seed: usize) -> u32 {
    let state = bytes.iter().fold(seed as u64, |state, &byte| {
        state.rotate_left(9).wrapping_add(u64::from(byte)) ^ (state >> 3)
    });
    mix_bits(state) as u32
}

/// Returns `None` for text that bundlers or minifiers add, remove or rename.
pub(super) fn hash_feature(text: &str) -> Option<u32> {
    let is_unstable = matches!(
        text,
        "" | "u" | "undefined" | "concat" | "default" | "exports" | "__esModule" | "__proto__"
    ) || text.starts_with('#');
    let prefix = &text.as_bytes()[..text.len().min(HASHED_PREFIX_BYTES)];
    (!is_unstable).then(|| hash_bytes(prefix, text.len()))
}

/// The hash of the feature that `node` itself is.
pub(super) fn get_feature(tree: &Tree, node: NodeId) -> Option<u32> {
    match tree.kind(node) {
        Kind::Member | Kind::Property | Kind::Text | Kind::Regex => hash_feature(tree.name(node)),
        // Most names are minified, and no global is that short.
        Kind::Name if tree.span(node).len() > 2 && GLOBALS.contains(&tree.name(node)) => {
            hash_feature(tree.name(node))
        }
        _ => None,
    }
}

/// The sorted features of `function`, without those of nested functions.
pub(super) fn collect_local_features(tree: &Tree, function: NodeId) -> Vec<u32> {
    let nodes = tree.local_descendants(function);
    sort_and_deduplicate(nodes.filter_map(|node| get_feature(tree, node)).collect())
}

pub(super) fn sort_and_deduplicate<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

/// Whether `node` is called or constructed where it is written.
pub(super) fn is_callee(tree: &Tree, node: NodeId) -> bool {
    matches!(tree.kind(tree.parent(node)), Kind::Call | Kind::New) && tree.is_first_child(node)
}

/// Whether `function` is a method of a class that is constructed or extended where it is written.
pub(super) fn is_method_of_inlined_class(tree: &Tree, function: NodeId) -> bool {
    let class = tree.parent(tree.parent(function));
    tree.kind(class) == Kind::Class
        && (is_callee(tree, class) || tree.kind(tree.parent(class)) == Kind::Class)
}

/// Whether `key` is a property name or string in the subtree of `node`.
pub(super) fn mentions_key(tree: &Tree, node: NodeId, key: &str) -> bool {
    tree.find_symbol(key)
        .is_some_and(|symbol| tree.subtree(node).any(|inner| tree.symbol(inner) == symbol))
}
