//! Generates the code for a template's fragments, blocks and tags.

use std::ops::Range;

use crate::syntax::template::markup::{Node, NodeKind};
use crate::syntax::template::output::Output;
use crate::syntax::template::scan::{find_keywords, find_top_level};

pub struct TemplateWriter<'s> {
    pub output: Output<'s>,
    /// `async ` if a template expression may contain `await`, or else empty.
    pub function_modifier: &'static str,
}

impl<'s> TemplateWriter<'s> {
    pub fn new(output: Output<'s>) -> Self {
        Self {
            output,
            function_modifier: "",
        }
    }

    pub fn write_root(&mut self, nodes: &[Node<'s>]) {
        let is_block = |node: &&Node| node.is_element("script") || node.is_element("style");
        let nodes: Vec<_> = nodes.iter().filter(|node| !is_block(node)).collect();
        if nodes.iter().any(|node| self.contains_await(node)) {
            self.function_modifier = "async ";
        }
        // The script may refer to a top-level snippet.
        self.write_declarations(&nodes);
        self.output
            .emit_text(&format!("return ({}() => ", self.function_modifier));
        self.write_items(&nodes);
        self.output.emit_text(")();\n");
    }

    fn contains_await(&self, node: &Node) -> bool {
        let values = node.attributes.iter().filter_map(|it| it.value.clone());
        values
            .chain([node.content.clone()])
            .any(|it| self.output.get_text(it).contains("await"))
            || node.children.iter().any(|child| self.contains_await(child))
    }

    pub fn write_expression(&mut self, range: Range<usize>) {
        self.output
            .emit_expression(&self.output.source.slice(range));
    }

    /// Writes an expression that renders `nodes` in the scope of their declarations.
    pub fn write_fragment(&mut self, nodes: &[&Node<'s>]) {
        if !nodes.iter().any(|node| self.is_declaration(node)) {
            return self.write_items(nodes);
        }
        self.open_scope(nodes);
        self.write_items(nodes);
        self.output.emit_text("; })()");
    }

    /// Writes the start of a function that declares the constants and snippets in `nodes`.
    pub fn open_scope(&mut self, nodes: &[&Node<'s>]) {
        self.output
            .emit_text(&format!("({}() => {{", self.function_modifier));
        self.write_declarations(nodes);
        self.output.emit_text("return ");
    }

    pub fn is_declaration(&self, node: &Node) -> bool {
        let mut words = self
            .output
            .get_text(node.content.clone())
            .split_whitespace();
        match node.kind {
            NodeKind::Expression => matches!(words.next(), Some("const" | "let")),
            kind => matches!(
                (kind, node.name),
                (NodeKind::Tag, "const") | (NodeKind::Block, "snippet")
            ),
        }
    }

    fn write_declarations(&mut self, nodes: &[&Node<'s>]) {
        for node in nodes {
            let code = self.output.source.slice(node.content.clone());
            match node.kind {
                _ if !self.is_declaration(node) => {}
                NodeKind::Block => {
                    let prefix = format!("{}function ", self.function_modifier);
                    if self.output.check_syntax(&prefix, &code, "{}") {
                        self.output.emit_text(&prefix);
                        self.output.copy_source(node.content.clone());
                        self.output.emit_text("{ return ");
                        self.write_fragment(&Vec::from_iter(&node.children));
                        self.output.emit_text("; }\n");
                    }
                }
                NodeKind::Tag => self.output.emit_code("const ", &code, ";", ""),
                _ => self.output.emit_code("", &code, ";", ""),
            }
        }
    }

    /// Writes `nodes`, except their declarations, as an array.
    pub fn write_items(&mut self, nodes: &[&Node<'s>]) {
        self.output.emit_text("[");
        for node in nodes {
            match (node.kind, node.name) {
                _ if self.is_declaration(node) => continue,
                (NodeKind::Tag, "debug") => continue,
                (NodeKind::Element, _) => self.write_element(node),
                (NodeKind::Expression, _) | (NodeKind::Tag, "render") => {
                    self.write_expression(node.content.clone())
                }
                (NodeKind::Tag, "html") => {
                    self.output.open_element(node.range.clone());
                    self.output.emit_text("\"div\", {");
                    self.output
                        .emit_key(node.range.start - 1..node.range.end, "innerHTML");
                    self.write_expression(node.content.clone());
                    self.output.emit_text("})");
                }
                (NodeKind::Block, "if") => self.write_if(node),
                (NodeKind::Block, "each") => self.write_each(node),
                (NodeKind::Block, "await") => self.write_await(node),
                (NodeKind::Block, "key") => {
                    self.write_expression(node.content.clone());
                    self.output.emit_text(", ");
                    self.write_fragment(&Vec::from_iter(&node.children));
                }
                (_, name) => {
                    let cause = format!("unknown template block or tag `{name}`");
                    self.output.report_error(
                        node.range.clone(),
                        cause,
                        "Fix its name, or lint the built view.",
                    );
                    continue;
                }
            }
            self.output.emit_text(",\n");
        }
        self.output.emit_text("]");
    }

    fn write_if(&mut self, block: &Node<'s>) {
        for (header, nodes) in split_branches(block) {
            let Range { start, end } = header.content;
            let condition_start = match header.kind {
                NodeKind::Block => Some(start),
                _ => find_keywords(self.output.get_text(start..end), "if")
                    .first()
                    .map(|it| start + it + 2),
            };
            let Some(condition_start) = condition_start else {
                return self.write_fragment(&nodes);
            };
            self.write_expression(condition_start..end);
            self.output.emit_text(" ? ");
            self.write_fragment(&nodes);
            self.output.emit_text(" : ");
        }
        self.output.emit_text("null");
    }

    /// Writes `{#each items as item, index (key)}`.
    fn write_each(&mut self, block: &Node<'s>) {
        let Range { start, end } = block.content;
        let code = self.output.get_text(start..end);
        // Any earlier `as` is a type assertion.
        let (items_end, aliases) = match find_keywords(code, "as").last() {
            Some(offset) => {
                let rest = &code[offset + 2..];
                let length =
                    find_top_level(rest, |it| rest[it..].starts_with('(')).unwrap_or(rest.len());
                (
                    start + offset,
                    start + offset + 2..start + offset + 2 + length,
                )
            }
            None => (
                find_top_level(code, |it| code[it..].starts_with(',')).map_or(end, |it| start + it),
                end..end,
            ),
        };
        self.output.emit_text("[");
        for (header, nodes) in split_branches(block) {
            let is_body = header.kind == NodeKind::Block;
            if is_body {
                self.output.emit_text("[...");
                self.write_expression(start..items_end);
                self.output
                    .emit_text(&format!("].map({}", self.function_modifier));
                self.output
                    .emit_parameters(&self.output.source.slice(aliases.clone()));
            }
            self.write_fragment(&nodes);
            self.output.emit_text(if is_body { "), " } else { ", " });
        }
        self.output.emit_text("]");
    }

    /// Writes `{#await promise}` as a `try` statement. Its header may contain the first branch.
    fn write_await(&mut self, block: &Node<'s>) {
        let Range { start, end } = block.content;
        let code = self.output.get_text(start..end);
        let inline_branch = ["then", "catch"]
            .into_iter()
            .find_map(|name| Some((name, start + find_keywords(code, name).first()?)));
        let branches: Vec<_> = (split_branches(block).into_iter())
            .map(|(header, nodes)| match (header.kind, inline_branch) {
                (NodeKind::Block, Some((name, offset))) => (name, offset + name.len()..end, nodes),
                (NodeKind::Block, None) => ("pending", end..end, nodes),
                _ => (header.name, header.content.clone(), nodes),
            })
            .collect();
        self.output
            .emit_text("(async () => { try { const $$value = await ");
        self.write_expression(start..inline_branch.map_or(end, |(_, offset)| offset));
        self.output.emit_text(";");
        for is_catch in [false, true] {
            for (_, pattern, nodes) in branches
                .iter()
                .filter(|(name, ..)| (*name == "catch") == is_catch)
            {
                self.output
                    .emit_text(&format!("({}", self.function_modifier));
                self.output
                    .emit_parameters(&self.output.source.slice(pattern.clone()));
                self.write_fragment(nodes);
                self.output.emit_text(")($$value);");
            }
            self.output.emit_text(if is_catch {
                "} })()"
            } else {
                "} catch ($$value) {"
            });
        }
    }
}

/// Returns each branch of `block` with its nodes. The first branch's header is `block` itself.
fn split_branches<'n, 's>(block: &'n Node<'s>) -> Vec<(&'n Node<'s>, Vec<&'n Node<'s>>)> {
    let is_branch = |node: &Node| node.kind == NodeKind::Branch;
    let headers = [block]
        .into_iter()
        .chain(block.children.iter().filter(|it| is_branch(it)));
    headers
        .zip(block.children.split(is_branch).map(Vec::from_iter))
        .collect()
}
