//! The model classes that Python SDKs take for `csp` and `permissions`, and their imports.

use regex::{Captures, regex};

use super::target::{ADD_HTML_RESOURCE, Target};

const SDK_MODULE: &str = "mcp.server.apps";

pub struct Import {
    pub name: &'static str,
    /// The offset and text that import `name`, unless the file already does.
    pub insertion: Option<(usize, String)>,
}

/// Returns the class for the keyword argument `key` of `target`. `None` means a dict literal.
pub fn find_model_class(key: &str, target: &Target) -> Option<Import> {
    let text = &target.source.text;
    let (name, sibling_name) = match (target.get_callee()?, key) {
        (ADD_HTML_RESOURCE, "csp") => ("ResourceCsp", "Apps"),
        (ADD_HTML_RESOURCE, "permissions") => ("ResourcePermissions", "Apps"),
        ("AppConfig", "csp") => ("ResourceCSP", "AppConfig"),
        ("AppConfig", "permissions") => ("ResourcePermissions", "AppConfig"),
        _ => return None,
    };
    let insertion = match (
        find_import_end(text, name),
        find_import_end(text, sibling_name),
    ) {
        (Some(_), _) => None,
        (None, Some(offset)) => Some((offset, format!(", {name}"))),
        // `AppConfig` also validates a dict, and its module differs between FastMCP versions.
        (None, None) if sibling_name == "AppConfig" => return None,
        (None, None) => {
            // A `__future__` import must remain the first statement.
            let mut statements = iter_import_statements(text).map(|it| it.get_match());
            let first = statements.find(|it| !it.as_str().starts_with("from __future__"));
            let offset = first.map_or(0, |statement| statement.start());
            Some((offset, format!("from {SDK_MODULE} import {name}\n")))
        }
    };
    Some(Import { name, insertion })
}

/// Returns the offset after `name` in a top-level `from … import`, unless it has an alias.
fn find_import_end(text: &str, name: &str) -> Option<usize> {
    let mut name_lists = iter_import_statements(text).filter_map(|it| it.name("names"));
    name_lists.find_map(|names| {
        let items = regex!(r"#[^\n]*|[A-Za-z0-9_]+(?: +as +[A-Za-z0-9_]+)?");
        let item = (items.find_iter(names.as_str())).find(|item| item.as_str() == name)?;
        Some(names.start() + item.end())
    })
}

/// Yields the top-level imports outside strings. The group `names` is the list of a `from … import`.
fn iter_import_statements(text: &str) -> impl Iterator<Item = Captures<'_>> {
    let tokens = regex!(
        r#"(?xms)
        ^(?<statement> from\x20[^\x20\n]+\x20import\x20(?<names> \([^)]*\) | [^\n]* ) | import\x20 )
        | """.*?""" | '''.*?''' | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \#[^\n]*"#
    );
    (tokens.captures_iter(text)).filter(|token| token.name("statement").is_some())
}
