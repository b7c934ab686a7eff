//! Parses the input as the content of a string literal, and maps its value back to the source.
#![no_main]

use std::path::Path;

use libfuzzer_sys::fuzz_target;
use mcp_app_lint::source::{EscapeSyntax, MappedText, SourceFile};
use mcp_app_lint::syntax::js::{self, Dialect};
use mcp_app_lint::syntax::{Kind, Tree, python};

const MARKER: char = '\u{10FFFD}';

fuzz_target!(|content: &str| {
    // The marker follows the escapes, so its location is wrong if any of them is mismeasured.
    let create_literal = |prefix: &str, quote: &str| {
        let text = format!("{prefix}{quote}{content}{MARKER}{quote}");
        MappedText::from(SourceFile::new("file", text))
    };
    let mut tree = Tree::default();
    let mut roots = Vec::new();
    for quote in ["\"", "`"] {
        let text = create_literal("x=", quote);
        roots.extend(js::parse_script(&mut tree, &text, None, Dialect::Classic));
    }
    for prefix in ["x=", "x=r", "x=f", "x=rf"] {
        let (text, path) = (create_literal(prefix, "'''"), Path::new("file.py"));
        roots.extend(python::parse_module(&mut tree, &text, path, &|_| false));
    }
    for node in roots.into_iter().flat_map(|root| tree.subtree(root)) {
        if tree.kind(node) == Kind::Text {
            assert_marker_location(&tree.mapped_text(node));
        }
    }
    let json = create_literal("", "\"");
    let content_range = 1..json.as_str().len() - 1;
    if let Ok(value) = serde_json::from_str::<String>(json.as_str()) {
        let decoded = json.map_decoded_literal(content_range.clone(), &value, EscapeSyntax::Json);
        assert_marker_location(&decoded);
    }
    // A value that does not correspond to the literal must not panic.
    let unrelated_value: String = content.chars().rev().collect();
    for syntax in [EscapeSyntax::Html, EscapeSyntax::Js] {
        let decoded = json.map_decoded_literal(content_range.clone(), &unrelated_value, syntax);
        decoded.locate(0..unrelated_value.len());
    }
});

fn assert_marker_location(decoded: &MappedText) {
    if let Some(offset) = decoded.as_str().rfind(MARKER) {
        let source_text = &decoded.sources()[0].text;
        let location = decoded.locate(offset..offset + MARKER.len_utf8());
        // The input may also produce the marker through an escape sequence.
        let located_text = &source_text[location.bytes];
        let is_escape = located_text.starts_with('\\') && located_text.len() > 2;
        assert!(
            located_text.ends_with(MARKER) || is_escape,
            "{source_text:?}"
        );
    }
}
