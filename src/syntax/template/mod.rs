//! Shared code for lowering templates: Vue, Svelte and in-DOM directives.
//!
//! A template is lowered in two passes. The first generates JavaScript text around the author's
//! expressions. The second parses that text and rewrites what depends on name resolution, such as
//! compiler macros. Both keep every offset mapped to the author's file.

pub mod markup;
pub mod output;
pub mod rewrite;
pub mod scan;
pub mod script;

use std::path::PathBuf;

use oxc_span::SourceType;

use self::markup::{Node, NodeKind};
use super::js::{self, Dialect};
use super::{Kind, NodeId, Symbol, Tree};
use crate::source::{AnalysisError, Location, MappedText};

/// The callee of an element in generated text. Unlike JSX syntax, a call accepts any attribute
/// name and does not conflict with TypeScript's `<T>value`.
const ELEMENT_FACTORY: &str = "$$jsx";

/// JavaScript that has the data flow of a template and its scripts.
pub struct GeneratedModule {
    pub text: MappedText,
    pub source_type: SourceType,
    pub style_sheets: Vec<StyleBlock>,
    /// `<script>` elements in the template, which the framework inserts as they are.
    pub nested_scripts: Vec<Location>,
    /// The parts that were omitted because they cannot be read.
    pub errors: Vec<AnalysisError>,
}

pub struct StyleBlock {
    pub text: MappedText,
    /// `false` for the input of a preprocessor such as Sass.
    pub is_css: bool,
}

impl GeneratedModule {
    /// Adds the module to `tree`, with each element as `Call [Jsx, type, props]`.
    pub fn add_to_tree(
        &self,
        tree: &mut Tree,
        path: Option<PathBuf>,
    ) -> Result<NodeId, AnalysisError> {
        let root = js::parse_script(tree, &self.text, path, Dialect::Generated(self.source_type))?;
        let factory = tree.find_symbol(ELEMENT_FACTORY);
        for id in tree.subtree(root) {
            let node = &mut tree.nodes[id.0 as usize];
            if node.kind == Kind::Name && Some(node.symbol) == factory {
                (node.kind, node.symbol) = (Kind::Jsx, Symbol::NONE);
            }
        }
        Ok(root)
    }

    /// Records the `<style>` elements in `nodes`, and the `<script>` elements below the top level.
    pub(super) fn collect_raw_elements(&mut self, source: &MappedText, nodes: &[Node]) {
        let text = source.as_str();
        let mut pending: Vec<_> = nodes.iter().rev().map(|node| (node, true)).collect();
        while let Some((node, is_top_level)) = pending.pop() {
            pending.extend(node.children.iter().rev().map(|child| (child, false)));
            match (node.kind, node.name) {
                (NodeKind::Element, "style") => self.style_sheets.push(StyleBlock {
                    text: match node.get_value("src") {
                        Some(url) => {
                            let rule = format!("@import {:?};", &text[url.clone()]);
                            source.map_replacement(url, &rule)
                        }
                        None => source.slice(node.content.clone()),
                    },
                    is_css: (node.get_value("lang"))
                        .is_none_or(|language| matches!(&text[language], "css" | "postcss")),
                }),
                (NodeKind::Element, "script") if !is_top_level && !node.content.is_empty() => {
                    self.nested_scripts.push(source.locate(node.range.clone()));
                }
                _ => {}
            }
        }
    }
}

/// Converts `my-name` to `myName`.
pub fn convert_to_camel_case(name: &str) -> String {
    let (first, rest) = name.split_once('-').unwrap_or((name, ""));
    format!("{first}{}", convert_to_pascal_case(rest))
}

/// Converts `my-name` or `myName` to `MyName`.
pub fn convert_to_pascal_case(name: &str) -> String {
    let capitalize = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_uppercase() + rest
    };
    name.split('-').map(capitalize).collect()
}

/// Returns the prop that holds the handler of `event`: `onMyEvent` for `my-event`.
pub fn format_handler_key(event: &str) -> String {
    format!("on{}", convert_to_pascal_case(event))
}

/// Returns `text` as a JavaScript string literal.
pub fn quote_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
