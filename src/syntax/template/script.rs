//! Reads the top-level blocks of a component: their languages and their script statements.

use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::ast::Statement;
use oxc_parser::Parser;
use oxc_span::{GetSpan, SourceType, Span};

use super::markup::Node;
use super::output::Output;
use crate::source::{AnalysisError, MappedText};
use crate::syntax::Tree;
use crate::syntax::js::{self, Dialect};

/// Creates the output for the component `blocks`, and records the blocks that cannot be read.
/// Returns it with the readable `<script>` blocks.
pub fn read_blocks<'s, 'n>(
    source: &'s MappedText,
    blocks: &'n [Node<'s>],
) -> (Output<'s>, Vec<&'n Node<'s>>) {
    let mut output = Output::new(source, SourceType::mjs());
    let mut scripts = Vec::new();
    for block in blocks
        .iter()
        .filter(|it| it.is_element("script") || it.is_element("template"))
    {
        let language = block.get_value("lang").map_or("", |it| output.get_text(it));
        let source_type = &mut output.module.source_type;
        let unsupported_attribute = match (block.name, language) {
            _ if block.get_attribute("src").is_some() => Some("src"),
            ("template", "" | "html") | ("script", "" | "js" | "javascript") => None,
            ("script", "jsx" | "ts" | "typescript" | "tsx") => {
                *source_type = match language {
                    "jsx" => source_type.with_jsx(true),
                    _ => SourceType::ts()
                        .with_module(true)
                        .with_jsx(language == "tsx"),
                };
                None
            }
            _ => Some("lang"),
        };
        match unsupported_attribute.and_then(|name| block.get_attribute(name)) {
            Some(attribute) => {
                let value = output.get_text(attribute.value.clone().unwrap_or_default());
                let cause = format!(
                    "`<{} {}=\"{value}\">` is not supported",
                    block.name, attribute.name
                );
                let help = "Lint the built view, or write the block inline in HTML, JavaScript or TypeScript.";
                output.report_error(attribute.range.clone(), cause, help);
            }
            None => scripts.extend(block.is_element("script").then_some(block)),
        }
    }
    output.module.collect_raw_elements(source, blocks);
    (output, scripts)
}

/// Converts a span in `script` to a range in the component.
pub fn get_source_range(script: &Node, span: Span) -> Range<usize> {
    script.content.start + span.start as usize..script.content.start + span.end as usize
}

/// Calls `visit` with each top-level statement of `script` and its range in the component.
pub fn visit_statements(
    output: &mut Output,
    script: &Node,
    mut visit: impl FnMut(&mut Output, &Statement, Range<usize>),
) -> Result<(), AnalysisError> {
    let (allocator, source_type) = (Allocator::default(), output.module.source_type);
    let text = output.source.slice(script.content.clone());
    let parsed = Parser::new(&allocator, text.as_str(), source_type).parse();
    if parsed.diagnostics.iter().next().is_some() {
        js::parse_script(
            &mut Tree::default(),
            &text,
            None,
            Dialect::Generated(source_type),
        )?;
    }
    for statement in &parsed.program.body {
        visit(
            output,
            statement,
            get_source_range(script, statement.span()),
        );
    }
    Ok(())
}

/// Whether `statement` is valid only at the top level of a module.
pub fn is_module_level(statement: &Statement) -> bool {
    statement.is_module_declaration() || statement.as_declaration().is_some_and(|it| it.declare())
}

/// Appends the start of the component's function, whose parameter is `$$props`.
pub fn open_component(output: &mut Output) {
    let modifier = if output.source.as_str().contains("await") {
        "async "
    } else {
        ""
    };
    output.emit_text(&format!(
        "\nexport default {modifier}function $$self($$props) {{\n"
    ));
}

pub fn copy_statement(output: &mut Output, range: Range<usize>) {
    output.copy_source(range);
    output.emit_text(";\n");
}
