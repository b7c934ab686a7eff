//! Parses Python with Ruff's parser, and lowers it to the tree.

mod definitions;
mod expressions;
mod imports;
mod statements;

use std::path::Path;

use ruff_text_size::{Ranged, TextRange};

use super::{Builder, Flags, Kind, NodeId, Op, Tree};
use crate::source::{AnalysisError, MappedText};

/// Parses the module at `path` and adds it to `tree`. Returns its root node.
pub fn parse_module(
    tree: &mut Tree,
    text: &MappedText,
    path: &Path,
    is_local_module: &dyn Fn(&str) -> bool,
) -> Result<NodeId, AnalysisError> {
    let parsed = ruff_python_parser::parse_module(text.as_str()).map_err(|error| {
        AnalysisError::new(
            text.locate(error.location.into()),
            format!("syntax error in Python source: {}", error.error),
            "Fix the syntax error at this location. The file was not analyzed.",
        )
    })?;
    Ok(
        tree.add_script(text, Some(path.to_owned()), Flags::PYTHON, |builder| {
            let mut lowering = Lowering {
                builder,
                is_local_module,
                scope: Scope::default(),
            };
            lowering.lower_statements(&parsed.syntax().body);
        }),
    )
}

pub fn is_module(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("py"))
}

struct Lowering<'b, 't> {
    builder: &'b mut Builder<'t>,
    is_local_module: &'b dyn Fn(&str) -> bool,
    scope: Scope,
}

/// Name resolution state of the function being lowered.
#[derive(Clone, Default)]
struct Scope {
    /// The method's first parameter, usually `self`.
    receiver: Option<String>,
    /// Declared `global` or `nonlocal`.
    nonlocal_names: Vec<String>,
}

impl Lowering<'_, '_> {
    fn add_node(
        &mut self,
        kind: Kind,
        ranged: impl Ranged,
        children: impl FnOnce(&mut Self),
    ) -> NodeId {
        let id = self.builder.open_node(kind, to_span(ranged.range()));
        children(self);
        self.builder.close_node();
        id
    }

    fn add_named_node(
        &mut self,
        kind: Kind,
        ranged: impl Ranged,
        key: &str,
        children: impl FnOnce(&mut Self),
    ) -> NodeId {
        let id = self
            .builder
            .open_named_node(kind, to_span(ranged.range()), key);
        children(self);
        self.builder.close_node();
        id
    }

    fn add_flagged_node(
        &mut self,
        kind: Kind,
        flags: Flags,
        ranged: impl Ranged,
        children: impl FnOnce(&mut Self),
    ) {
        let id = self.add_node(kind, ranged, children);
        self.builder.set_flags(id, flags);
    }

    fn add_operation(
        &mut self,
        kind: Kind,
        op: Op,
        ranged: impl Ranged,
        children: impl FnOnce(&mut Self),
    ) {
        let id = self.add_node(kind, ranged, children);
        self.builder.set_operator(id, op);
    }

    fn add_leaf(&mut self, kind: Kind, ranged: impl Ranged) {
        self.builder.add_leaf(kind, to_span(ranged.range()));
    }

    fn add_named_leaf(&mut self, kind: Kind, ranged: impl Ranged, name: &str, flags: Flags) {
        self.builder
            .add_named_leaf(kind, to_span(ranged.range()), name, flags);
    }

    fn add_binding(&mut self, ranged: impl Ranged, name: &str) {
        self.add_named_leaf(Kind::Bind, ranged, name, Flags::HOISTED);
    }

    fn add_declaration(
        &mut self,
        range: TextRange,
        name: &str,
        lower_value: impl FnOnce(&mut Self),
    ) {
        self.add_node(Kind::Declare, range, |lowering| {
            lowering.add_binding(range, name);
            lower_value(lowering);
        });
    }

    /// Emits `receiver.name(arguments…)`.
    fn add_method_call(
        &mut self,
        range: TextRange,
        receiver: impl FnOnce(&mut Self),
        name: &str,
        arguments: impl FnOnce(&mut Self),
    ) {
        self.add_node(Kind::Call, range, |lowering| {
            lowering.add_named_node(Kind::Member, range, name, receiver);
            arguments(lowering);
        });
    }
}

fn to_span(range: TextRange) -> (u32, u32) {
    (range.start().into(), range.end().into())
}
