//! Lowers the Vue, petite-vue and Alpine directives of an HTML page.
//!
//! A name that no loop or `x-data` literal declares stays undeclared. The evaluator resolves it
//! from the page's scripts.

use oxc_span::SourceType;

use super::elements::TemplateWriter;
use crate::source::words::contains_word;
use crate::source::{AnalysisError, MappedText};
use crate::syntax::template::markup::{Language, parse_markup};
use crate::syntax::template::output::Output;
use crate::syntax::template::rewrite::{Rewriter, rewrite_module};
use crate::syntax::template::{GeneratedModule, quote_string};
use crate::syntax::{Kind, NodeId};

/// The prop that `v-html` and `x-html` are lowered to. It is also the sink's name in reports.
pub const HTML_DIRECTIVE_KEY: &str = "v-html";

pub(super) const IN_DOM_DIRECTIVES: &str = "bind data effect for html if init on scope show text";
/// Lowercase globals that are not looked up in a scope whose keys are unknown.
const BROWSER_GLOBALS: &str = "addEventListener console decodeURIComponent document encodeURI encodeURIComponent eval fetch \
    globalThis localStorage location navigator parent parseFloat parseInt sessionStorage setInterval setTimeout undefined window";

/// Whether an attribute called `name` shows that its page uses directives.
pub fn is_directive(name: &str) -> bool {
    name.starts_with([':', '@'])
        || (name.strip_prefix("v-").or(name.strip_prefix("x-")))
            .and_then(|rest| rest.split([':', '.']).next())
            .is_some_and(|it| contains_word(IN_DOM_DIRECTIVES, it))
}

pub fn lower_page(html: &MappedText, max_depth: usize) -> Result<GeneratedModule, AnalysisError> {
    let nodes = parse_markup(html, Language::Html, max_depth)?;
    let mut writer = TemplateWriter::new(Output::new(html, SourceType::mjs()), true);
    // The first statement of a directive's root is checked as markup, so it is a constant.
    writer.output.emit_text("null;\n");
    writer.write_children(&nodes);
    writer.output.emit_text(";");
    rewrite_module(writer.output.module, |rewriter, root| {
        for node in rewriter.tree.subtree(root) {
            if rewriter.is_undeclared(node) {
                rewrite_name(rewriter, node);
            }
        }
    })
}

fn rewrite_name(rewriter: &mut Rewriter, node: NodeId) {
    let tree = rewriter.tree;
    let (name, parent) = (tree.name(node), tree.parent(node));
    match (name, tree.kind(parent)) {
        ("$store", Kind::Member) => {
            return rewriter.replace_node(
                parent,
                format!("$$Alpine.store({})", quote_string(tree.name(parent))),
            );
        }
        ("$store", Kind::Index) if tree.is_first_child(node) => {
            return rewriter.replace_around(
                parent,
                &[("$$Alpine.store(", tree.last_child(parent))],
                ")",
            );
        }
        _ if name.starts_with('$') => return,
        _ => {}
    }
    let is_global = name.starts_with(char::is_uppercase) || contains_word(BROWSER_GLOBALS, name);
    let mut candidates = Vec::new();
    let mut is_resolved = false;
    for function in tree
        .ancestors(node)
        .filter(|&it| tree.kind(it) == Kind::Function)
    {
        let scope = tree.name(tree.first_child(tree.first_child(function)));
        if !scope.starts_with("$$scope") {
            continue;
        }
        let data = tree.first_child(tree.last_child(tree.parent(function)));
        is_resolved = tree.kind(data) == Kind::Object && tree.find_property(data, name).is_some();
        let has_unknown_keys = tree.kind(data) != Kind::Object
            || tree.children(data).any(|it| tree.kind(it) == Kind::Spread);
        if is_resolved || has_unknown_keys && !is_global {
            candidates.push(format!("{scope}.{name}"));
        }
        if is_resolved {
            break;
        }
    }
    match &*candidates {
        [] => {}
        [only] if is_resolved => rewriter.replace_name(node, only),
        [innermost, ..] if tree.is_written(node) => rewriter.replace_name(node, innermost),
        _ => {
            candidates.extend((!is_resolved).then(|| name.to_owned()));
            rewriter.replace_name(node, &format!("({})", candidates.join(" ?? ")));
        }
    }
}
