//! Parses JavaScript and TypeScript with oxc, and lowers them to the tree.

mod expressions;
mod functions;
mod jsx;
mod modules;
mod patterns;
mod read_ahead;
mod statements;

use std::borrow::Cow;
use std::cell::RefCell;
use std::path::{Path, PathBuf};

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{SourceType, Span};
use oxc_str::JSStr;

use self::read_ahead::ReadAhead;
use super::{Builder, Flags, Kind, NodeId, Tree};
use crate::source::{AnalysisError, MappedText};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A page's classic script, whose declarations are global.
    Classic,
    Module,
    /// The body of an event-handler attribute.
    EventHandler,
    /// Determined by the file extension. Top-level declarations are not global.
    File,
    /// A module that was generated from a template.
    Generated(SourceType),
}

const ARENA_BYTES_PER_SOURCE_BYTE: usize = 20;
const MAX_PREALLOCATED_SOURCE_BYTES: usize = 4 << 20;

thread_local! {
    /// Reused, because page faults on new memory cost more than parsing.
    static ARENA: RefCell<Allocator> = RefCell::default();
}

/// Parses `text` and adds it to `tree`. Returns the script's root node.
pub fn parse_script(
    tree: &mut Tree,
    text: &MappedText,
    path: Option<PathBuf>,
    dialect: Dialect,
) -> Result<NodeId, AnalysisError> {
    let source_type = match dialect {
        Dialect::Classic | Dialect::EventHandler => SourceType::script(),
        Dialect::Module => SourceType::mjs(),
        Dialect::Generated(source_type) => source_type,
        Dialect::File => path
            .as_deref()
            .map_or_else(SourceType::unambiguous, get_source_type),
    };
    let options = ParseOptions {
        preserve_parens: false,
        enable_ident_hashes: false,
        allow_return_outside_function: matches!(dialect, Dialect::EventHandler | Dialect::File),
        ..ParseOptions::default()
    };
    ARENA.with_borrow_mut(|arena| {
        // Preallocate one chunk: unused pages are never touched, and growing would retain the
        // smaller chunks.
        let required_capacity =
            text.as_str().len().min(MAX_PREALLOCATED_SOURCE_BYTES) * ARENA_BYTES_PER_SOURCE_BYTE;
        if arena.capacity() < required_capacity {
            *arena = Allocator::with_capacity(required_capacity);
        }
        arena.reset();
        let parsed = Parser::new(arena, text.as_str(), source_type)
            .with_options(options)
            .parse();
        if let Some(error) = parsed.diagnostics.iter().next() {
            let span = error
                .labels
                .iter()
                .map(|label| (label.offset() as usize, label.len() as usize))
                .max()
                .unwrap_or_default();
            return Err(AnalysisError::new(
                text.locate(span.0..span.0 + span.1),
                format!("syntax error in script: {}", error.message),
                "Fix the syntax error at this location. The script was not analyzed.",
            ));
        }
        let flags = Flags::GLOBAL.when(dialect == Dialect::Classic);
        Ok(tree.add_script(text, path, flags, |builder| {
            Lowering {
                builder,
                read_ahead: ReadAhead::default(),
            }
            .lower_statements(&parsed.program.body)
        }))
    })
}

fn get_source_type(path: &Path) -> SourceType {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    let source_type =
        SourceType::from_extension(&extension).unwrap_or_else(|_| SourceType::unambiguous());
    if source_type.is_javascript() {
        source_type.with_jsx(true)
    } else {
        source_type
    }
}

/// Converts a JavaScript string to UTF-8. A lone surrogate becomes U+FFFD.
#[inline]
fn decode_string(value: JSStr<'_>) -> Cow<'_, str> {
    match value.as_str() {
        Some(text) => text.into(),
        None => String::from_utf16_lossy(&Vec::from_iter(value.encode_utf16())).into(),
    }
}

struct Lowering<'b, 't> {
    builder: &'b mut Builder<'t>,
    read_ahead: ReadAhead,
}

impl Lowering<'_, '_> {
    #[inline(always)]
    fn add_node(&mut self, kind: Kind, span: Span, children: impl FnOnce(&mut Self)) -> NodeId {
        let id = self.builder.open_node(kind, (span.start, span.end));
        children(self);
        self.builder.close_node();
        id
    }

    #[inline(always)]
    fn add_named_node(
        &mut self,
        kind: Kind,
        span: Span,
        key: &str,
        children: impl FnOnce(&mut Self),
    ) -> NodeId {
        let id = self
            .builder
            .open_named_node(kind, (span.start, span.end), key);
        children(self);
        self.builder.close_node();
        id
    }

    #[inline]
    fn add_leaf(&mut self, kind: Kind, span: Span) {
        self.builder.add_leaf(kind, (span.start, span.end));
    }

    #[inline(always)]
    fn add_named_leaf(&mut self, kind: Kind, span: Span, name: &str, flags: Flags) {
        self.builder
            .add_named_leaf(kind, (span.start, span.end), name, flags);
    }

    fn add_string_literal(&mut self, span: Span, value: JSStr) {
        self.add_named_leaf(
            Kind::Text,
            span.shrink(1),
            &decode_string(value),
            Flags::QUOTED,
        );
    }

    #[inline]
    fn lower_or_empty<T>(&mut self, part: Option<T>, lower: impl FnOnce(&mut Self, T)) {
        match part {
            Some(part) => lower(self, part),
            None => self.add_leaf(Kind::Empty, Span::default()),
        }
    }
}
