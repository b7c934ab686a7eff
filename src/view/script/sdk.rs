//! Detects the official SDK by its structure. Detection only affects how its known `"*"` target and
//! its source check are reported: its code is analyzed like any other.

use crate::syntax::{Kind, NodeId, Tree};

const SDK_PACKAGE: &str = "@modelcontextprotocol/ext-apps";
const TRANSPORT_METHODS: [&str; 3] = ["start", "send", "close"];
/// A method that identifies the SDK's `App` class.
const APP_METHOD: &str = "callServerTool";

/// Returns whether `node` is in `method` of a class that implements the MCP transport interface.
pub fn is_in_transport(tree: &Tree, node: NodeId, method: &str) -> bool {
    let property = tree.parent(tree.this_scope(node));
    let class = tree.parent(property);
    let references_key = |key| {
        tree.key_nodes_named(key)
            .any(|node| tree.contains(class, node))
    };
    tree.kind(class) == Kind::Class
        && tree.name(property) == method
        && TRANSPORT_METHODS
            .iter()
            .all(|key| tree.find_property(class, key).is_some())
        && ["onmessage", "onerror", "onclose"]
            .into_iter()
            .all(references_key)
}

/// Returns whether `call` is the transport's only `postMessage` call:
/// `send(message) { this.target.postMessage(message, …) }`.
pub fn is_transport_post(tree: &Tree, call: NodeId) -> bool {
    let send = tree.this_scope(call);
    let posts = tree
        .key_nodes_named("postMessage")
        .filter(|&node| tree.contains(tree.parent(tree.parent(send)), node));
    tree.kind(tree.first_child(tree.receiver(call))) == Kind::This
        && forwards_parameter(tree, call, send)
        && is_in_transport(tree, call, "send")
        && posts.count() == 1
}

/// Returns whether `call` only relays the SDK's messages, in its own transport or in a custom one.
pub fn is_relay_post(tree: &Tree, call: NodeId) -> bool {
    let send = tree.enclosing_function(call);
    let property = tree.parent(send);
    let is_custom_transport = || {
        let has_method = |key: &&str| tree.find_property(tree.parent(property), key).is_some();
        let mut definitions = tree.key_nodes_named(APP_METHOD);
        tree.name(property) == "send"
            && TRANSPORT_METHODS.iter().all(has_method)
            && forwards_parameter(tree, call, send)
            && (is_imported(tree)
                || definitions.any(|it| tree.kind(tree.parent(it)) == Kind::Class))
    };
    is_transport_post(tree, call) || is_custom_transport()
}

/// Returns whether `node` is in `method` of the SDK's `App` class.
pub fn is_in_app_method(tree: &Tree, node: NodeId, method: &str) -> bool {
    tree.ancestors(node).any(|property| {
        let class = tree.parent(property);
        tree.kind(class) == Kind::Class
            && tree.name(property) == method
            && tree.find_property(class, APP_METHOD).is_some()
    })
}

/// Returns whether the first argument of `call` is the first parameter of `function`.
fn forwards_parameter(tree: &Tree, call: NodeId, function: NodeId) -> bool {
    tree.symbol(tree.child(call, 1)) == tree.symbol(tree.first_child(tree.first_child(function)))
}

pub fn is_imported(tree: &Tree) -> bool {
    tree.modules().iter().any(|&import| {
        tree.literal(tree.first_child(import))
            .is_some_and(is_package)
    })
}

pub fn is_package(specifier: &str) -> bool {
    specifier.contains(SDK_PACKAGE)
}
