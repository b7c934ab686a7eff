//! Builds generated JavaScript whose offsets map to the template.

use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::ast::Expression;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

use super::{ELEMENT_FACTORY, GeneratedModule, quote_string};
use crate::source::{AnalysisError, EscapeSyntax, MappedText};

pub struct Output<'s> {
    pub source: &'s MappedText,
    pub module: GeneratedModule,
    /// The source offset that generated text maps to.
    cursor: usize,
}

impl<'s> Output<'s> {
    pub fn new(source: &'s MappedText, source_type: SourceType) -> Self {
        let module = GeneratedModule {
            text: source.slice(0..0),
            source_type,
            style_sheets: Vec::new(),
            nested_scripts: Vec::new(),
            errors: Vec::new(),
        };
        Self {
            source,
            module,
            cursor: 0,
        }
    }

    pub fn get_text(&self, range: Range<usize>) -> &'s str {
        &self.source.as_str()[range]
    }

    /// Appends `code`, which has no counterpart in the source.
    pub fn emit_text(&mut self, code: &str) {
        self.emit_at(self.cursor..self.cursor, code);
    }

    /// Appends `code`, mapped to all of `range`.
    pub fn emit_at(&mut self, range: Range<usize>, code: &str) {
        self.cursor = range.end;
        self.module
            .text
            .push(&self.source.map_replacement(range, code));
    }

    pub fn copy_source(&mut self, range: Range<usize>) {
        self.cursor = range.end;
        self.module.text.push(&self.source.slice(range));
    }

    pub fn report_error(&mut self, range: Range<usize>, cause: String, help: &str) {
        let error = AnalysisError::new(self.source.locate(range), cause, help);
        self.module.errors.push(error);
    }

    /// Returns the source text at `range` with its character references decoded.
    pub fn decode_source(&self, range: Range<usize>) -> MappedText {
        let raw = self.get_text(range.clone());
        match html_escape::decode_html_entities(raw) {
            decoded if decoded == raw => self.source.slice(range),
            decoded => self
                .source
                .map_decoded_literal(range, &decoded, EscapeSyntax::Html),
        }
    }

    /// Appends the attribute text at `range` as a string literal.
    pub fn emit_string(&mut self, range: Range<usize>) {
        let (raw, literal) = (
            self.get_text(range.clone()),
            quote_string(self.decode_source(range.clone()).as_str()),
        );
        if literal[1..literal.len() - 1] != *raw {
            return self.emit_at(range, &literal);
        }
        self.emit_at(range.start..range.start, "\"");
        self.copy_source(range);
        self.emit_text("\"");
    }

    /// Appends `"key": `, mapped to `range`.
    pub fn emit_key(&mut self, range: Range<usize>, key: &str) {
        self.emit_at(range, &quote_string(key));
        self.emit_text(": ");
    }

    /// Appends the start of an element, up to its type argument.
    pub fn open_element(&mut self, name: Range<usize>) {
        self.emit_at(name, ELEMENT_FACTORY);
        self.emit_text("(");
    }

    pub fn emit_expression(&mut self, code: &MappedText) {
        self.emit_code("(", code, ")", "undefined");
    }

    /// Appends `code` as the parameters of an arrow function, followed by the arrow.
    pub fn emit_parameters(&mut self, code: &MappedText) {
        self.emit_text("(");
        if self.check_syntax("(", code, ") => 0") {
            self.module.text.push(code);
        }
        self.emit_text("\n) => ");
    }

    /// Appends `code` between `prefix` and `suffix`, or `fallback` if that is a syntax error.
    pub fn emit_code(&mut self, prefix: &str, code: &MappedText, suffix: &str, fallback: &str) {
        if !self.check_syntax(prefix, code, suffix) {
            return self.emit_text(fallback);
        }
        self.emit_text(prefix);
        self.module.text.push(code);
        // The newline ends a trailing line comment.
        self.emit_text(&format!("\n{suffix}"));
    }

    /// Appends an event handler. `code` is a function, an expression or a list of statements.
    pub fn emit_handler(&mut self, code: &MappedText) {
        let allocator = Allocator::default();
        let text = format!("({}\n)", code.as_str());
        let options = ParseOptions {
            preserve_parens: false,
            ..ParseOptions::default()
        };
        let parser = Parser::new(&allocator, &text, self.module.source_type).with_options(options);
        let modifier = if text.contains("await") { "async " } else { "" };
        match parser
            .parse_expression()
            .as_ref()
            .map(Expression::get_inner_expression)
        {
            Ok(it)
                if it.is_function()
                    || it.is_identifier_reference()
                    || it.is_member_expression() =>
            {
                self.emit_expression(code);
            }
            Ok(_) => self.emit_code(&format!("{modifier}($event) => ("), code, ")", "undefined"),
            Err(_) => self.emit_code(&format!("{modifier}($event) => {{"), code, "}", "undefined"),
        }
    }

    /// Returns whether `code` parses between `prefix` and `suffix`, and records an error if not.
    pub fn check_syntax(&mut self, prefix: &str, code: &MappedText, suffix: &str) -> bool {
        let allocator = Allocator::default();
        let text = format!("{prefix}{}\n{suffix}", code.as_str());
        let parsed = Parser::new(&allocator, &text, self.module.source_type).parse();
        let Some(error) = parsed.diagnostics.iter().next() else {
            return true;
        };
        self.module.errors.push(AnalysisError::new(
            code.locate(0..code.as_str().len()),
            format!("syntax error in template expression: {}", error.message),
            "Fix the syntax error at this location. The expression was not analyzed.",
        ));
        false
    }
}
