//! Finds the values in a page that may come from a request. The interpreter tracks no taint, so
//! they are reported as unverified.

use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::prefilter::compile_pattern;
use super::value::ObjectRef;
use crate::discovery::registration::{Page, Registration, SERVER_HTML_SINK};
use crate::model::facts::{UnverifiedFlow, UnverifiedReason};
use crate::source::{HOLE, Location, MappedText};

/// The types and annotations of a tool handler, and of a resource that its result embeds.
static TOOL_HANDLER: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"(?i-u)call_?tool|tool_?(?:result|request)|Tool::Response|embedded_?resource|[\[@](?:Mcp(?:Server)?)?Tool\b",
    )
});
/// An expression that escapes its operand or converts a number, or an auto-escaped placeholder.
static ESCAPED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"(?i-u)escape|html_?encode|encode_(?:text|safe)|htmlspecialchars|htmlentities|sanitize|itoa|^\{\{",
    )
});

/// String literals and the inverse of an escaper, in which `ESCAPED_VALUE` must not match.
static IGNORED_CODE: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"(?i-u)"[^"]*"|'[^']*'|un_?(?:escape|sanitize)"#));

/// Returns one flow per unescaped hole in the pages of `registration`, if a tool handler created
/// one of its `items`.
pub fn collect_unverified_flows(
    registration: &Registration,
    items: &[ObjectRef],
) -> Vec<UnverifiedFlow> {
    let Some(handler_name) = items.iter().find_map(find_tool_handler_name) else {
        return Vec::new();
    };
    let (mut flows, mut seen) = (Vec::new(), FxHashSet::default());
    for page in &registration.pages {
        let Page::Inline { text, .. } = page else {
            continue;
        };
        for (offset, _) in text.as_str().match_indices(HOLE) {
            let location = text.locate(offset..offset + HOLE.len());
            if seen.insert(location.clone()) && !is_escaped(text, &location) {
                flows.push(UnverifiedFlow {
                    reason: UnverifiedReason::UnresolvedOperation,
                    callee: handler_name.clone(),
                    sink: Some((SERVER_HTML_SINK.to_owned(), location.clone())),
                    location,
                });
            }
        }
    }
    flows
}

fn find_tool_handler_name(item: &ObjectRef) -> Option<String> {
    let item = item.borrow();
    let handler = item.origin.call_stack.iter().rev().find(|function| {
        let annotations = function.annotations.iter().map(|it| &it.span);
        !function.parameters.is_empty()
            && (annotations.chain([&function.span]))
                .any(|span| TOOL_HANDLER.is_match(span.as_str().as_bytes()))
    })?;
    Some(match handler.name.as_str() {
        "" => "the tool handler".to_owned(),
        name => name.to_owned(),
    })
}

fn is_escaped(text: &MappedText, location: &Location) -> bool {
    let source = text.sources().iter().find(|it| it.path == location.path);
    let code = source.and_then(|it| it.text.get(location.bytes.clone()));
    code.is_some_and(|code| {
        ESCAPED_VALUE.is_match(&IGNORED_CODE.replace_all(code.as_bytes(), b" ".as_slice()))
    })
}
