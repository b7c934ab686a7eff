use std::cell::{Cell, RefCell};
use std::hint::select_unpredictable;
use std::iter::successors;
use std::ops::Range;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::node::Node;
use super::symbols::SymbolTable;
use super::{Flags, Kind, NodeId, Op, Symbol};
use crate::source::{EscapeSyntax, Location, MappedText};

/// All the scripts of one page, or all the modules of one server.
pub struct Tree {
    pub(super) nodes: Vec<Node>,
    pub(super) symbols: SymbolTable,
    /// Indexed by symbol: the last variable node and the last key or string node with that symbol.
    pub(super) chain_heads: Vec<[NodeId; 2]>,
    pub(super) scripts: Vec<Script>,
    /// `Module` nodes, which have no symbol and so are in no symbol chain.
    pub(super) modules: Vec<NodeId>,
    import_targets: FxHashMap<NodeId, NodeId>,
    /// Sorted `(symbol, scope)` pairs, keyed by function or script. Filled on demand by `bindings`.
    pub(super) declarations: RefCell<FxHashMap<NodeId, Vec<(Symbol, NodeId)>>>,
}

pub struct Script {
    pub root: NodeId,
    pub text: MappedText,
    /// Its file, or the file that it is embedded in.
    pub path: Option<PathBuf>,
}

thread_local! {
    /// Reused, because page faults on new memory cost more than building the nodes.
    static NODE_BUFFER: Cell<Vec<Node>> = Cell::default();
}

impl Drop for Tree {
    fn drop(&mut self) {
        NODE_BUFFER.set(std::mem::take(&mut self.nodes));
    }
}

impl Default for Tree {
    fn default() -> Self {
        let sentinel = Node {
            kind: Kind::Empty,
            op: Op::None,
            flags: Flags::empty(),
            start: 0,
            end: 0,
            parent: NodeId::NONE,
            subtree_end: NodeId(1),
            symbol: Symbol::NONE,
            previous_with_symbol: NodeId::NONE,
        };
        let mut nodes = NODE_BUFFER.take();
        nodes.clear();
        nodes.push(sentinel);
        Self {
            nodes,
            symbols: SymbolTable::new(),
            chain_heads: Vec::new(),
            scripts: Vec::new(),
            modules: Vec::new(),
            import_targets: FxHashMap::default(),
            declarations: RefCell::default(),
        }
    }
}

impl Tree {
    #[inline]
    fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node.0 as usize]
    }

    #[inline]
    pub fn kind(&self, node: NodeId) -> Kind {
        self.node(node).kind
    }

    pub fn op(&self, node: NodeId) -> Op {
        self.node(node).op
    }

    pub fn has_flags(&self, node: NodeId, flags: Flags) -> bool {
        self.node(node).flags.contains(flags)
    }

    #[inline]
    pub fn symbol(&self, node: NodeId) -> Symbol {
        let node = self.node(node);
        select_unpredictable(node.kind == Kind::Number, Symbol::NONE, node.symbol)
    }

    /// The text of the node's symbol: its name, key or string value.
    pub fn name(&self, node: NodeId) -> &str {
        self.symbols.resolve(self.symbol(node))
    }

    /// The value of a `Number` node.
    pub fn number(&self, node: NodeId) -> f32 {
        f32::from_bits(self.node(node).symbol.0)
    }

    /// The value of a `Text` node, and `None` for any other.
    pub fn literal(&self, node: NodeId) -> Option<&str> {
        (self.kind(node) == Kind::Text).then(|| self.name(node))
    }

    pub fn find_symbol(&self, text: &str) -> Option<Symbol> {
        self.symbols.get(text)
    }

    pub fn symbol_count(&self) -> usize {
        self.symbols.symbol_count()
    }

    pub fn symbol_text(&self, symbol: Symbol) -> &str {
        self.symbols.resolve(symbol)
    }

    /// Every name and string value in the code.
    pub fn strings(&self) -> impl Iterator<Item = &str> {
        self.symbols.iter()
    }

    #[inline]
    pub fn parent(&self, node: NodeId) -> NodeId {
        self.node(node).parent
    }

    /// Iterates from the parent of `node` up to the script root.
    pub fn ancestors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        successors(Some(self.parent(node)), |&node| Some(self.parent(node)))
            .take_while(|node| node.exists())
    }

    /// The innermost function or script that contains `node`.
    pub fn enclosing_function(&self, node: NodeId) -> NodeId {
        self.ancestors(node)
            .find(|&ancestor| matches!(self.kind(ancestor), Kind::Function | Kind::Script))
            .unwrap_or(node)
    }

    pub fn children(&self, node: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        let end = self.node(node).subtree_end;
        let if_in_subtree = move |child: NodeId| (child < end).then_some(child);
        successors(if_in_subtree(NodeId(node.0 + 1)), move |&child| {
            if_in_subtree(self.node(child).subtree_end)
        })
    }

    /// `NodeId::NONE` if there is no such child.
    pub fn child(&self, node: NodeId, index: usize) -> NodeId {
        self.children(node).nth(index).unwrap_or(NodeId::NONE)
    }

    pub fn first_child(&self, node: NodeId) -> NodeId {
        self.child(node, 0)
    }

    pub fn last_child(&self, node: NodeId) -> NodeId {
        self.children(node).last().unwrap_or(NodeId::NONE)
    }

    pub fn is_first_child(&self, node: NodeId) -> bool {
        self.parent(node).0 + 1 == node.0
    }

    pub fn is_last_child(&self, node: NodeId) -> bool {
        self.node(self.parent(node)).subtree_end == self.node(node).subtree_end
    }

    /// The index of `node` among its parent's children.
    pub fn child_index(&self, node: NodeId) -> usize {
        self.children(self.parent(node))
            .take_while(|&child| child != node)
            .count()
    }

    /// Whether `inner` is `outer` or one of its descendants.
    #[inline]
    pub fn contains(&self, outer: NodeId, inner: NodeId) -> bool {
        outer <= inner && inner < self.node(outer).subtree_end
    }

    pub fn subtree_size(&self, node: NodeId) -> usize {
        (self.node(node).subtree_end.0 - node.0) as usize
    }

    /// Iterates over `node` and its descendants in pre-order.
    pub fn subtree(&self, node: NodeId) -> impl Iterator<Item = NodeId> + use<> {
        (node.0..self.node(node).subtree_end.0).map(NodeId)
    }

    /// Iterates over the descendants of `node`. Yields nested functions but not their descendants.
    pub fn local_descendants(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let end = self.node(node).subtree_end;
        let if_in_subtree = move |next: NodeId| (next < end).then_some(next);
        successors(if_in_subtree(NodeId(node.0 + 1)), move |&inner| {
            if_in_subtree(if self.kind(inner) == Kind::Function {
                self.node(inner).subtree_end
            } else {
                NodeId(inner.0 + 1)
            })
        })
    }

    /// Every `Name`, `Bind` and named function or class expression with this symbol, last first.
    pub fn variable_nodes(&self, symbol: Symbol) -> impl Iterator<Item = NodeId> + use<'_> {
        self.symbol_chain(symbol, 0)
    }

    /// Every `Member`, `Property`, `Export` and `Text` with this symbol, last first.
    pub fn key_nodes(&self, symbol: Symbol) -> impl Iterator<Item = NodeId> + use<'_> {
        self.symbol_chain(symbol, 1)
    }

    /// Like [`Self::key_nodes`], for the symbol whose text is `key`.
    pub fn key_nodes_named(&self, key: &str) -> impl Iterator<Item = NodeId> + use<'_> {
        self.key_nodes(self.find_symbol(key).unwrap_or(Symbol::NONE))
    }

    fn symbol_chain(
        &self,
        symbol: Symbol,
        chain_index: usize,
    ) -> impl Iterator<Item = NodeId> + use<'_> {
        let head = self
            .chain_heads
            .get(symbol.0 as usize)
            .map(|heads| heads[chain_index]);
        successors(head, |&node| Some(self.node(node).previous_with_symbol))
            .take_while(|node| node.exists())
    }

    /// Every `Module` node, in order.
    pub fn modules(&self) -> &[NodeId] {
        &self.modules
    }

    /// Records the script that a `Module` node imports.
    pub fn link_import(&mut self, import: NodeId, root: NodeId) {
        self.import_targets.insert(import, root);
    }

    pub fn linked_script(&self, import: NodeId) -> Option<NodeId> {
        self.import_targets.get(&import).copied()
    }

    /// The `Module` nodes that are linked to the script `root`, in order.
    pub fn find_importers(&self, root: NodeId) -> impl Iterator<Item = NodeId> {
        self.modules
            .iter()
            .copied()
            .filter(move |&import| self.linked_script(import) == Some(root))
    }

    pub fn scripts(&self) -> &[Script] {
        &self.scripts
    }

    pub fn script(&self, node: NodeId) -> &Script {
        &self.scripts[self
            .scripts
            .partition_point(|script| script.root <= node)
            .saturating_sub(1)]
    }

    /// The byte range of `node` in its script's text.
    pub fn span(&self, node: NodeId) -> Range<usize> {
        let quote_length = usize::from(self.has_flags(node, Flags::QUOTED));
        self.node(node).start as usize - quote_length..self.node(node).end as usize + quote_length
    }

    pub fn source(&self, node: NodeId) -> &str {
        &self.script(node).text.as_str()[self.span(node)]
    }

    pub fn locate(&self, node: NodeId) -> Location {
        self.script(node).text.locate(self.span(node))
    }

    /// The value of a `Text` node, mapped back to its literal.
    pub fn mapped_text(&self, node: NodeId) -> MappedText {
        let escapes = if self.has_flags(node, Flags::PYTHON) {
            EscapeSyntax::Python {
                raw: self.has_flags(node, Flags::RAW),
                formatted: self.has_flags(node, Flags::FORMATTED),
            }
        } else {
            EscapeSyntax::Js
        };
        let content_range = self.node(node).start as usize..self.node(node).end as usize;
        self.script(node)
            .text
            .map_decoded_literal(content_range, self.name(node), escapes)
    }
}
