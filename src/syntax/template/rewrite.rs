//! The second pass: text edits that depend on name resolution.

use std::cmp::Reverse;
use std::ops::Range;

use super::{GeneratedModule, format_handler_key, quote_string};
use crate::source::AnalysisError;
use crate::syntax::bindings::Bindings;
use crate::syntax::js::{self, Dialect};
use crate::syntax::{Kind, NodeId, Tree, Variable};

/// Library functions that generated code may call, as `$$` followed by the name.
const HELPERS: [(&str, &str); 9] = [
    ("unref", "vue"),
    ("ref", "vue"),
    ("inject", "vue"),
    ("provide", "vue"),
    ("getCurrentInstance", "vue"),
    ("resolveComponent", "vue"),
    ("resolveDirective", "vue"),
    ("get", "svelte/store"),
    ("Alpine", "alpinejs"),
];

/// A statement after the component's script, which [`Rewriter::epilogue`] replaces.
pub const EPILOGUE: &str = "$$epilogue";

pub struct Rewriter<'t> {
    pub tree: &'t Tree,
    pub bindings: Bindings<'t>,
    pub epilogue: String,
    edits: Vec<(Range<usize>, String)>,
}

/// Applies the edits that `collect_edits` makes to `module`, and imports the helpers that it uses.
pub fn rewrite_module(
    mut module: GeneratedModule,
    collect_edits: impl FnOnce(&mut Rewriter, NodeId),
) -> Result<GeneratedModule, AnalysisError> {
    let (mut tree, text) = (Tree::default(), &module.text);
    let root = js::parse_script(
        &mut tree,
        text,
        None,
        Dialect::Generated(module.source_type),
    )?;
    let mut rewriter = Rewriter {
        tree: &tree,
        bindings: Bindings::new(&tree),
        epilogue: String::new(),
        edits: Vec::new(),
    };
    collect_edits(&mut rewriter, root);
    if let Some(placeholder) = rewriter.find_generated_name(EPILOGUE) {
        rewriter.replace_node(placeholder, rewriter.epilogue.clone());
    }
    let mut edits = rewriter.edits;
    edits.sort_by_key(|(range, _)| (range.start, !range.is_empty(), Reverse(range.end)));
    let (mut result, mut offset) = (text.slice(0..0), 0);
    for (range, replacement) in edits {
        // An edit inside replaced text has no effect.
        if range.start >= offset {
            result.push(&text.slice(offset..range.start));
            offset = range.end;
            result.push(&text.map_replacement(range, &replacement));
        }
    }
    result.push(&text.slice(offset..text.as_str().len()));
    for (name, package) in HELPERS {
        let imported = if name == "Alpine" { "default" } else { name };
        if result.as_str().contains(&format!(
            "$${name}{}",
            if name == "Alpine" { '.' } else { '(' }
        )) {
            let import = format!("\nimport {{ {imported} as $${name} }} from \"{package}\";");
            result.push(&text.map_replacement(0..0, &import));
        }
    }
    module.text = result;
    Ok(module)
}

impl Rewriter<'_> {
    pub fn find_generated_name(&self, name: &str) -> Option<NodeId> {
        self.tree
            .variable_nodes(self.tree.find_symbol(name)?)
            .last()
    }

    pub fn replace_node(&mut self, node: NodeId, code: impl Into<String>) {
        self.edits.push((self.tree.span(node), code.into()));
    }

    pub fn wrap_node(&mut self, node: NodeId, prefix: impl Into<String>, suffix: &str) {
        let span = self.tree.span(node);
        self.edits.push((span.start..span.start, prefix.into()));
        self.edits.push((span.end..span.end, suffix.to_owned()));
    }

    /// Replaces the variable `name` with the expression `code`, also in a shorthand property.
    pub fn replace_name(&mut self, name: NodeId, code: &str) {
        let tree = self.tree;
        let parent = tree.parent(name);
        let is_shorthand =
            tree.kind(parent) == Kind::Property && tree.span(parent) == tree.span(name);
        match is_shorthand {
            true => self.replace_node(name, format!("{}: {code}", tree.name(name))),
            false => self.replace_node(name, code),
        }
    }

    /// Keeps the `operands` of `node`. Replaces the text before each with its string, and the text
    /// after the last with `suffix`.
    pub fn replace_around(&mut self, node: NodeId, operands: &[(&str, NodeId)], suffix: &str) {
        let Range { mut start, end } = self.tree.span(node);
        for &(prefix, operand) in operands {
            let span = self.tree.span(operand);
            self.edits.push((start..span.start, prefix.to_owned()));
            start = span.end;
        }
        self.edits.push((start..end, suffix.to_owned()));
    }

    /// Rewrites `call`, such as `emit("select", value)`, to call the handler in `props`. The
    /// arguments are placed between the two strings of `wrapper`.
    pub fn replace_event_dispatch(&mut self, call: NodeId, props: &str, wrapper: (&str, &str)) {
        let tree = self.tree;
        let (callee, suffix) = match tree.literal(tree.child(call, 1)) {
            Some(event) => (
                format!("{props}[{}]?.(", quote_string(&format_handler_key(event))),
                ")",
            ),
            None => (
                format!("Object.values({props}).forEach(($$handler) => $$handler("),
                "))",
            ),
        };
        let prefix = format!("{callee}{}", wrapper.0);
        let arguments = tree.children(call).skip(2).enumerate();
        let operands: Vec<_> = arguments
            .map(|(index, it)| (if index == 0 { &*prefix } else { ", " }, it))
            .collect();
        match operands.is_empty() {
            true => self.replace_node(call, format!("{callee}{suffix}")),
            false => self.replace_around(call, &operands, &format!("{}{suffix}", wrapper.1)),
        }
    }

    pub fn is_undeclared(&mut self, name: NodeId) -> bool {
        self.tree.kind(name) == Kind::Name && !self.bindings.resolve_variable(name).scope().exists()
    }

    /// Returns the variable called `name` that is in scope at `node`.
    pub fn find_variable(&mut self, name: &str, node: NodeId) -> Option<Variable> {
        let variable = self
            .bindings
            .lookup_variable(self.tree.find_symbol(name)?, node);
        variable.scope().exists().then_some(variable)
    }

    /// Returns the `value` in the declaration `name = value`, or `NodeId::NONE`.
    pub fn find_initializer(&mut self, name: NodeId) -> NodeId {
        let tree = self.tree;
        if tree.kind(name) != Kind::Name {
            return NodeId::NONE;
        }
        let variable = self.bindings.resolve_variable(name);
        let writes = self.bindings.get_writes(variable);
        let declaration = writes
            .iter()
            .map(|&it| tree.parent(it))
            .find(|&it| tree.kind(it) == Kind::Declare);
        declaration.map_or(NodeId::NONE, |it| tree.child(it, 1))
    }

    /// Whether `name` is a variable that a call to the function `factory` initializes.
    pub fn is_created_by(&mut self, name: NodeId, factory: &str) -> bool {
        let value = self.find_initializer(name);
        self.tree.kind(value) == Kind::Call
            && self.tree.name(self.tree.first_child(value)) == factory
    }
}
