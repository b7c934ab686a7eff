//! Lowers Vue single-file components, and the in-DOM directives of Vue, petite-vue and Alpine.

mod attributes;
mod elements;
pub mod in_dom;
mod names;
mod options;

use oxc_ast::ast::Statement;
use oxc_span::GetSpan;

use self::elements::TemplateWriter;
use super::template::markup::{Language, parse_markup};
use super::template::rewrite::{EPILOGUE, rewrite_module};
use super::template::{GeneratedModule, script};
use crate::source::{AnalysisError, MappedText};

/// The function that contains the template.
const RENDER_FUNCTION: &str = "$$render";
/// The variable that holds the default export of a plain `<script>`.
const OPTIONS_VARIABLE: &str = "$$options";

/// Generates a module whose default export is a function of the component's props.
/// `component_name` is the file's stem, by which a component refers to itself.
pub fn lower_component(
    source: &MappedText,
    component_name: &str,
    max_depth: usize,
) -> Result<GeneratedModule, AnalysisError> {
    let blocks = parse_markup(source, Language::Vue, max_depth)?;
    let (mut output, scripts) = script::read_blocks(source, &blocks);
    let mut setup_statements = Vec::new();
    for block in &scripts {
        let is_setup = block.get_attribute("setup").is_some();
        script::visit_statements(
            &mut output,
            block,
            |output, statement, range| match statement {
                Statement::ExportDefaultDeclaration(export) => {
                    output.emit_text(&format!("var $$vm; const {OPTIONS_VARIABLE} = "));
                    script::copy_statement(
                        output,
                        script::get_source_range(block, export.declaration.span()),
                    );
                }
                _ if is_setup && !script::is_module_level(statement) => {
                    setup_statements.push(range)
                }
                _ => script::copy_statement(output, range),
            },
        )?;
    }
    script::open_component(&mut output);
    for range in setup_statements {
        script::copy_statement(&mut output, range);
    }
    output.emit_text(&format!(
        "{EPILOGUE};\nreturn (function {RENDER_FUNCTION}() {{ return ["
    ));
    let mut writer = TemplateWriter::new(output, false);
    for template in blocks.iter().filter(|block| block.is_element("template")) {
        writer.write_root(template);
    }
    writer.output.emit_text("]; })();\n}");
    let has_setup = scripts.iter().any(|it| it.get_attribute("setup").is_some());
    let mut options_error = None;
    let mut module = rewrite_module(writer.output.module, |rewriter, root| {
        let options = options::rewrite_options(rewriter).unwrap_or_else(|error| {
            options_error = Some(error);
            None
        });
        names::rewrite_names(
            rewriter,
            root,
            &names::Component {
                name: component_name,
                has_setup,
                options,
            },
        );
    })?;
    module.errors.extend(options_error);
    Ok(module)
}
