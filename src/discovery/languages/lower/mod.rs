//! Lowers tree-sitter syntax trees to the intermediate representation.
//!
//! The grammars name most constructs differently, so one `match` on the node kind serves them all.

mod calls;
mod collections;
mod control_flow;
mod declarations;
mod expressions;
mod macros;
mod strings;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tree_sitter::{Node as Syntax, Parser};

use super::ir::{Call, Expr, Kind, Node, Span};
use super::language::Language;
use crate::source::{MappedText, SourceFile};

/// Deeper syntax is reported as unparsed, which bounds the recursion of the interpreter too.
const MAX_DEPTH: usize = 200;

pub struct LoweredFile {
    pub statements: Vec<Expr>,
    /// The string literals that start with `ui://` and have no interpolation.
    pub uri_literals: Vec<Expr>,
    /// Syntax errors, and syntax nested deeper than `MAX_DEPTH`.
    pub unparsed_spans: Vec<Span>,
}

struct Lowerer {
    language: Language,
    source: Arc<SourceFile>,
    text: MappedText,
    parser: Parser,
    /// The file offset of the current tree, which is not 0 inside a Rust macro.
    offset: usize,
    depth: usize,
    /// Rust attributes and Go directives, which are siblings of the declaration they apply to.
    pending_annotations: Vec<Expr>,
    assigned_names: Vec<String>,
    /// The operand of the enclosing C# `?.` operator.
    conditional_receiver: Option<Expr>,
    /// Ruby heredocs, by the offset of their opening token.
    heredocs: FxHashMap<usize, Expr>,
    uri_literals: Vec<Expr>,
    unparsed_spans: Vec<Span>,
}

pub fn lower_file(source: &Arc<SourceFile>, language: Language) -> LoweredFile {
    let mut parser = Parser::new();
    (parser.set_language(&language.load_grammar())).expect("the grammar's ABI is supported");
    let tree = parser
        .parse(&source.text, None)
        .expect("the parser has a language");
    let mut lowerer = Lowerer {
        language,
        source: source.clone(),
        text: source.clone().into(),
        parser,
        offset: 0,
        depth: 0,
        pending_annotations: Vec::new(),
        assigned_names: Vec::new(),
        conditional_receiver: None,
        heredocs: FxHashMap::default(),
        uri_literals: Vec::new(),
        unparsed_spans: Vec::new(),
    };
    let root = tree.root_node();
    lowerer.record_syntax_errors(root);
    if language == Language::Ruby {
        lowerer.lower_heredocs(root);
    }
    LoweredFile {
        statements: lowerer.lower_children(root),
        uri_literals: lowerer.uri_literals,
        unparsed_spans: lowerer.unparsed_spans,
    }
}

impl Lowerer {
    fn lower_node(&mut self, node: Syntax) -> Expr {
        if self.depth >= MAX_DEPTH {
            self.unparsed_spans.push(self.get_span(node));
            return self.create_unknown(node);
        }
        self.depth += 1;
        let expr = (self.lower_string(node))
            .or_else(|| self.lower_expression(node))
            .or_else(|| self.lower_call(node))
            .or_else(|| self.lower_collection(node))
            .or_else(|| self.lower_control_flow(node))
            .or_else(|| self.lower_declaration(node))
            .unwrap_or_else(|| {
                let operands = self.lower_children(node);
                self.create_expr(node, Kind::Unknown(operands))
            });
        self.depth -= 1;
        expr
    }

    fn lower_children(&mut self, node: Syntax) -> Vec<Expr> {
        let mut exprs = Vec::new();
        for child in node.named_children(&mut node.walk()) {
            if child.kind() == "attribute_item" {
                let annotation = self.lower_rust_attribute(child);
                self.pending_annotations.extend(annotation);
            } else if let Some(patterns) = self.get_text(child).strip_prefix("//go:embed ") {
                let pattern = self
                    .get_span(child)
                    .map_text(patterns.trim().trim_matches(['"', '`']));
                let arguments = vec![self.create_expr(child, Kind::Text(pattern))];
                self.pending_annotations
                    .push(self.create_call(child, None, "embed", arguments));
            } else if !is_trivia(child) {
                let expr = self.lower_node(child);
                self.pending_annotations.clear();
                match &expr.kind {
                    Kind::Sequence(items) => exprs.extend_from_slice(items),
                    _ => exprs.push(expr),
                }
            }
        }
        exprs
    }

    /// Lowers the first of the `fields` that `node` has.
    fn lower_field(&mut self, node: Syntax, fields: &[&str]) -> Option<Expr> {
        get_field(node, fields).map(|child| self.lower_node(child))
    }

    fn record_syntax_errors(&mut self, root: Syntax) {
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            let children: Vec<_> = node.children(&mut node.walk()).collect();
            if node.is_error() || children.iter().any(Syntax::is_missing) {
                self.unparsed_spans.push(self.get_span(node));
            } else {
                pending.extend(children.into_iter().filter(Syntax::has_error));
            }
        }
    }

    fn get_range(&self, node: Syntax) -> Range<usize> {
        node.start_byte() + self.offset..node.end_byte() + self.offset
    }

    fn get_text(&self, node: Syntax) -> &str {
        self.source
            .text
            .get(self.get_range(node))
            .unwrap_or_default()
    }

    fn get_span(&self, node: Syntax) -> Span {
        Span {
            source: self.source.clone(),
            bytes: self.get_range(node),
        }
    }

    fn create_expr(&self, node: Syntax, kind: Kind) -> Expr {
        Rc::new(Node {
            kind,
            span: self.get_span(node),
        })
    }

    fn create_unknown(&self, node: Syntax) -> Expr {
        self.create_expr(node, Kind::Unknown(Vec::new()))
    }

    fn create_call(
        &self,
        node: Syntax,
        receiver: Option<Expr>,
        name: &str,
        arguments: Vec<Expr>,
    ) -> Expr {
        let name = name.to_owned();
        self.create_expr(
            node,
            Kind::Call(Call {
                receiver,
                name,
                arguments,
                initializer: None,
            }),
        )
    }
}

fn is_trivia(node: Syntax) -> bool {
    let kind = node.kind();
    kind.ends_with("comment") || matches!(kind, "heredoc_body" | "mutable_specifier" | "label")
}

fn get_children(node: Syntax) -> Vec<Syntax> {
    node.named_children(&mut node.walk())
        .filter(|it| !is_trivia(*it))
        .collect()
}

fn get_field<'a>(node: Syntax<'a>, fields: &[&str]) -> Option<Syntax<'a>> {
    fields
        .iter()
        .find_map(|field| node.child_by_field_name(field))
}

fn get_fields<'a>(node: Syntax<'a>, field: &str) -> Vec<Syntax<'a>> {
    node.children_by_field_name(field, &mut node.walk())
        .filter(Syntax::is_named)
        .collect()
}

fn find_child<'a>(node: Syntax<'a>, kinds: &[&str]) -> Option<Syntax<'a>> {
    node.children(&mut node.walk())
        .find(|it| kinds.contains(&it.kind()))
}

/// Returns the first named child after the token `token`.
fn find_child_after<'a>(node: Syntax<'a>, token: &str) -> Option<Syntax<'a>> {
    (node.children(&mut node.walk()))
        .skip_while(|it| it.kind() != token)
        .find(|it| it.is_named() && !is_trivia(*it))
}

/// Returns the first anonymous child, which is the operator of a unary or binary expression.
fn get_operator<'a>(node: Syntax<'a>) -> &'a str {
    (node.children(&mut node.walk()))
        .find(|it| !it.is_named())
        .map_or("", |it| it.kind())
}
