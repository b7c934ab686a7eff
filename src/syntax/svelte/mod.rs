//! Lowers Svelte components, and the runes of `.svelte.js` and `.svelte.ts` modules.

mod blocks;
mod elements;
mod runes;

use std::ops::Range;

use oxc_ast::ast::{Declaration, Statement, VariableDeclarationKind};
use oxc_span::{GetSpan, SourceType};

use self::blocks::TemplateWriter;
use super::template::markup::{Language, Node, parse_markup};
use super::template::output::Output;
use super::template::rewrite::{EPILOGUE, rewrite_module};
use super::template::{GeneratedModule, quote_string, script};
use crate::source::{AnalysisError, MappedText};

/// Generates a module whose default export is a function of the component's props.
pub fn lower_component(
    source: &MappedText,
    max_depth: usize,
) -> Result<GeneratedModule, AnalysisError> {
    let nodes = parse_markup(source, Language::Svelte, max_depth)?;
    let (mut output, scripts) = script::read_blocks(source, &nodes);
    let (module_scripts, instance_scripts): (Vec<_>, Vec<_>) =
        scripts.into_iter().partition(|block| {
            block.get_attribute("module").is_some()
                || block
                    .get_value("context")
                    .is_some_and(|it| output.get_text(it) == "module")
        });
    for block in module_scripts {
        script::copy_statement(&mut output, block.content.clone());
        output.emit_text("\n;");
    }
    for block in &instance_scripts {
        script::visit_statements(&mut output, block, |output, statement, range| {
            if is_hoisted(statement) {
                script::copy_statement(output, range);
            }
        })?;
    }
    script::open_component(&mut output);
    for block in &instance_scripts {
        script::visit_statements(&mut output, block, |output, statement, range| {
            write_instance_statement(output, block, statement, range);
        })?;
    }
    output.emit_text(&format!("{EPILOGUE};\n"));
    let mut writer = TemplateWriter::new(output);
    writer.write_root(&nodes);
    writer.output.emit_text("}");
    rewrite_module(writer.output.module, runes::rewrite_runes)
}

/// Removes the runes from a JavaScript or TypeScript module.
pub fn lower_module(
    source: &MappedText,
    is_typescript: bool,
) -> Result<GeneratedModule, AnalysisError> {
    let source_type = if is_typescript {
        SourceType::ts().with_module(true)
    } else {
        SourceType::mjs()
    };
    let mut output = Output::new(source, source_type);
    output.copy_source(0..source.as_str().len());
    rewrite_module(output.module, runes::rewrite_runes)
}

/// The exports of an instance script are props or methods, so they stay in the component.
fn is_hoisted(statement: &Statement) -> bool {
    script::is_module_level(statement)
        && !matches!(
            statement,
            Statement::ExportDeclaration(_) | Statement::ExportNamedDeclaration(_)
        )
}

fn write_instance_statement(
    output: &mut Output,
    block: &Node,
    statement: &Statement,
    range: Range<usize>,
) {
    let get_range = |span| script::get_source_range(block, span);
    match statement {
        Statement::ExportDeclaration(export) => match &export.declaration {
            Declaration::VariableDeclaration(variables)
                if variables.kind != VariableDeclarationKind::Const =>
            {
                for declarator in &variables.declarations {
                    let is_name = declarator.id.is_binding_identifier();
                    output.emit_text(if is_name { "let {" } else { "let " });
                    output.copy_source(get_range(declarator.id.span()));
                    if let Some(default) = declarator.init.as_ref().filter(|_| is_name) {
                        output.emit_text(" = ");
                        output.copy_source(get_range(default.span()));
                    }
                    output.emit_text(if is_name {
                        "} = $$props;\n"
                    } else {
                        " = $$props;\n"
                    });
                }
            }
            other => script::copy_statement(output, get_range(other.span())),
        },
        Statement::ExportNamedDeclaration(export) => {
            for specifier in &export.specifiers {
                let (local, prop) = (
                    specifier.local.name(),
                    quote_string(&specifier.exported.name()),
                );
                output.emit_at(
                    get_range(specifier.span),
                    &format!("if ({prop} in $$props) {local} = $$props[{prop}];\n"),
                );
            }
        }
        _ if is_hoisted(statement) => {}
        _ => script::copy_statement(output, range),
    }
}
