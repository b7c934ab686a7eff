use std::path::PathBuf;

use super::node::Node;
use super::{Flags, Kind, NodeId, Op, Script, Symbol, Tree};
use crate::source::MappedText;

/// The byte range of a node in its script's text.
pub type Span = (u32, u32);

/// Appends one script to a tree in pre-order.
pub struct Builder<'t> {
    tree: &'t mut Tree,
    current_parent: NodeId,
}

impl Tree {
    /// Adds a script whose statements are built by `lower`. Returns its root node.
    pub fn add_script(
        &mut self,
        text: &MappedText,
        path: Option<PathBuf>,
        flags: Flags,
        lower: impl FnOnce(&mut Builder),
    ) -> NodeId {
        let length = text.as_str().len();
        // Minified code has about one node for every four bytes.
        self.nodes.reserve(length / 3);
        self.symbols.reserve(length);
        let mut builder = Builder {
            tree: self,
            current_parent: NodeId::NONE,
        };
        let root = builder.open_node(Kind::Script, (0, length as u32));
        builder.set_flags(root, flags);
        lower(&mut builder);
        builder.close_node();
        self.scripts.push(Script {
            root,
            text: text.clone(),
            path,
        });
        root
    }
}

impl Builder<'_> {
    /// Adds a node without children.
    #[inline]
    pub fn add_leaf(&mut self, kind: Kind, span: Span) -> NodeId {
        self.add_node(kind, span, Flags::empty(), Symbol::NONE)
    }

    #[inline(always)]
    fn add_node(&mut self, kind: Kind, (start, end): Span, flags: Flags, symbol: Symbol) -> NodeId {
        let id = NodeId(self.tree.nodes.len() as u32);
        let previous = self.link_symbol_chain(id, kind, symbol);
        self.tree.nodes.push(Node {
            kind,
            op: Op::None,
            flags,
            start,
            end,
            parent: self.current_parent,
            subtree_end: NodeId(id.0 + 1),
            symbol,
            previous_with_symbol: previous,
        });
        if kind == Kind::Module {
            self.tree.modules.push(id);
        }
        id
    }

    /// Makes `id` the head of the chain for `symbol`. Returns the previous head.
    #[inline(always)]
    fn link_symbol_chain(&mut self, id: NodeId, kind: Kind, symbol: Symbol) -> NodeId {
        let chain_index = match kind {
            _ if symbol == Symbol::NONE => return NodeId::NONE,
            Kind::Name | Kind::Bind | Kind::Function | Kind::Class => 0,
            Kind::Member | Kind::Property | Kind::Export | Kind::Text => 1,
            _ => return NodeId::NONE,
        };
        let index = symbol.0 as usize;
        if index >= self.tree.chain_heads.len() {
            self.tree.chain_heads.resize(index * 2, [NodeId::NONE; 2]);
        }
        std::mem::replace(&mut self.tree.chain_heads[index][chain_index], id)
    }

    /// Adds a node that is the parent of all nodes added before [`Self::close_node`].
    #[inline]
    pub fn open_node(&mut self, kind: Kind, span: Span) -> NodeId {
        self.current_parent = self.add_leaf(kind, span);
        self.current_parent
    }

    #[inline]
    pub fn close_node(&mut self) {
        let subtree_end = NodeId(self.tree.nodes.len() as u32);
        let node = self.node_mut(self.current_parent);
        node.subtree_end = subtree_end;
        self.current_parent = node.parent;
    }

    /// Like [`Self::open_node`], with `text` as the node's symbol.
    #[inline(always)]
    pub fn open_named_node(&mut self, kind: Kind, span: Span, text: &str) -> NodeId {
        let symbol = self.tree.symbols.intern(text);
        self.current_parent = self.add_node(kind, span, Flags::empty(), symbol);
        self.current_parent
    }

    /// Adds a leaf with `text` as its symbol.
    #[inline(always)]
    pub fn add_named_leaf(&mut self, kind: Kind, span: Span, text: &str, flags: Flags) {
        let symbol = self.tree.symbols.intern(text);
        self.add_node(kind, span, flags, symbol);
    }

    #[inline]
    pub fn set_flags(&mut self, id: NodeId, flags: Flags) {
        self.node_mut(id).flags = flags;
    }

    #[inline]
    pub fn set_operator(&mut self, id: NodeId, op: Op) {
        self.node_mut(id).op = op;
    }

    pub fn add_number(&mut self, span: Span, value: f64) {
        let id = self.add_leaf(Kind::Number, span);
        self.node_mut(id).symbol = Symbol((value as f32).to_bits());
    }

    #[inline]
    fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.tree.nodes[id.0 as usize]
    }
}
