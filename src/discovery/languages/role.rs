//! Recognizes protocol messages among the objects that the interpreter created.

use super::sdk::signatures::{ENTRY, ITEM, OPTION, RESPONSE, TOOL};
use super::value::{Object, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An entry of `resources/list`.
    Entry,
    /// An item of a `resources/read` result.
    Item,
    Tool,
}

pub fn get_role(object: &Object) -> Option<Role> {
    let has_key = |key: &str| object.entries.contains_key(key);
    let has_uri = has_key("uri") || has_key("uriTemplate");
    let has_content = has_key("text") || has_key("blob");
    match &*object.type_name {
        ENTRY => has_uri.then_some(Role::Entry),
        ITEM => Some(Role::Item),
        RESPONSE => has_content.then_some(Role::Item),
        TOOL => Some(Role::Tool),
        OPTION => None,
        name if name.contains("link")
            || name.contains("request")
            || has_key("type") && !has_content =>
        {
            None
        }
        // A map or a type of the package is a message only if it has the protocol's keys.
        "" if has_uri && !has_key("mimeType") && !has_key("_meta") => has_content
            .then_some(Role::Item)
            .filter(|_| object.class.is_none()),
        _ if has_uri && has_content => Some(Role::Item),
        "" if has_uri
            && ["html", "file", "path", "template", "content"]
                .into_iter()
                .any(has_key) =>
        {
            None
        }
        _ if has_uri && has_key("name") => Some(Role::Entry),
        name if has_uri && name.contains("resource") => Some(if name.contains("contents") {
            Role::Item
        } else {
            Role::Entry
        }),
        _ if has_key("name") && has_key("inputSchema") => Some(Role::Tool),
        _ => None,
    }
}

/// Returns the URI of a resource, which defaults to that of the request that it answers.
pub fn get_uri(object: &Object) -> Option<Value> {
    let uri = object.get("uri").or_else(|| object.get("uriTemplate"));
    match &object.origin.request_uri {
        Some(request_uri)
            if uri.as_ref().and_then(Value::as_str).is_none()
                && get_role(object) == Some(Role::Item) =>
        {
            Some(request_uri.clone())
        }
        _ => uri,
    }
}
