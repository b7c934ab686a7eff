//! Uses parser tokens to determine whether an offset is in code or in a string literal.

use oxc_allocator::Allocator;
use oxc_parser::config::TokensParserConfig;
use oxc_parser::{Kind, Parser};
use oxc_span::SourceType;
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{PySourceType, StringFlags};
use ruff_text_size::Ranged;

use super::{CommentSyntax, InsertionContext};

pub fn get_javascript_context(
    text: &str,
    source_type: SourceType,
    offset: usize,
) -> InsertionContext {
    let allocator = Allocator::default();
    let parsed = Parser::new(
        &allocator,
        text,
        source_type.with_jsx(source_type.is_jsx() || source_type.is_javascript()),
    )
    .with_config(TokensParserConfig)
    .parse();
    let offset = offset as u32;
    let mut comments = parsed.program.comments.iter().map(|comment| comment.span);
    if parsed.fatal_error || comments.any(|span| span.start < offset && offset < span.end) {
        return InsertionContext::CommentForbidden;
    }

    let mut open_templates = Vec::new();
    for token in parsed
        .tokens
        .iter()
        .take_while(|token| token.start() < offset)
    {
        if matches!(
            token.kind(),
            Kind::TemplateHead | Kind::NoSubstitutionTemplate
        ) {
            open_templates.push(token.start() as usize + 1);
        }
        if offset <= token.end() {
            return match (token.kind(), open_templates.pop()) {
                (Kind::JSXText, _) => InsertionContext::CommentAllowed(CommentSyntax::Jsx),
                (Kind::Str, _) | (_, None) => InsertionContext::CommentForbidden,
                (_, Some(start)) => InsertionContext::String(start),
            };
        }
        if matches!(
            token.kind(),
            Kind::TemplateTail | Kind::NoSubstitutionTemplate
        ) {
            open_templates.pop();
        }
    }
    InsertionContext::CommentAllowed(CommentSyntax::DoubleSlash)
}

pub fn get_python_context(text: &str, offset: usize) -> InsertionContext {
    let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
    let mut open_strings = Vec::new();
    for token in (parsed.tokens().iter()).take_while(|token| token.start().to_usize() < offset) {
        let contains_offset = offset < token.end().to_usize();
        match token.kind() {
            TokenKind::FStringStart | TokenKind::TStringStart => open_strings.push(token),
            TokenKind::String if contains_offset => open_strings.push(token),
            TokenKind::FStringEnd | TokenKind::TStringEnd => drop(open_strings.pop()),
            _ => {}
        }
    }
    match open_strings.last() {
        Some(string) if string.is_triple_quoted_string() => {
            let opener_length = string.unwrap_string_flags().opener_len();
            InsertionContext::String((string.start() + opener_length).to_usize())
        }
        Some(_) => InsertionContext::CommentForbidden,
        None if text[..offset]
            .trim_end_matches(['\r', '\n'])
            .ends_with('\\') =>
        {
            InsertionContext::CommentForbidden
        }
        None => InsertionContext::CommentAllowed(CommentSyntax::Hash),
    }
}
