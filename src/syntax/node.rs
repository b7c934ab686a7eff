//! Node kinds and their child layouts.

use bitflags::bitflags;

use super::Symbol;

/// Nodes are numbered in pre-order, so a subtree is a range of ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(super) u32);

impl NodeId {
    /// A sentinel `Empty` node that is its own parent. Returned for any missing child.
    pub const NONE: Self = Self(0);

    pub fn exists(self) -> bool {
        self != Self::NONE
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub op: Op,
    pub flags: Flags,
    pub start: u32,
    pub end: u32,
    pub parent: NodeId,
    /// The exclusive end of the subtree's id range.
    pub subtree_end: NodeId,
    pub symbol: Symbol,
    /// The previous node in this symbol's chain. Variables have one chain, keys and strings another.
    pub previous_with_symbol: NodeId,
}

/// Children are listed in brackets. Expression statements have no wrapper node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A placeholder for an omitted child.
    Empty,
    /// `[statement…]`
    Script,
    /// `[statement…]`
    Block,
    /// `[pattern, value?]`. Also a function or class declaration, and an import.
    Declare,
    /// `[test, then, else?]`
    If,
    /// `[init, test, update, body]`
    Loop,
    /// `[Declare or pattern, iterable, body]`, over the keys with `Op::In`.
    ForEach,
    /// `[value, Case…]`
    Switch,
    /// `[test or Empty, statement…]`
    Case,
    /// `[Block, Catch or Empty, Block or Empty]`
    Try,
    /// `[pattern or Empty, Block]`
    Catch,
    /// `[statement]`, with the label as its symbol.
    Labeled,
    /// `[value?]`
    Return,
    /// `[value?]`
    Throw,
    /// With the label, if any, as its symbol.
    Break,
    Continue,
    /// `[value]`, with the exported name as its symbol.
    Export,
    /// `[Module]`
    ExportAll,

    /// A variable that is read or assigned.
    Name,
    /// A variable that is declared, in a pattern.
    Bind,
    /// `[Property or Spread…]`, each holding a pattern.
    ObjectPattern,
    /// `[pattern, Empty or Spread…]`
    ArrayPattern,
    /// `[pattern, value]`
    Default,

    This,
    Super,
    Null,
    Undefined,
    True,
    False,
    Number,
    /// A string literal. Its symbol is the value, and its span excludes the quotes.
    Text,
    /// Its symbol is `/pattern/flags`.
    Regex,
    /// `[part…]`, joined as strings.
    Template,
    /// `[item or Spread…]`
    Array,
    /// `[Property or Spread…]`
    Object,
    /// `[value]` with the key as its symbol and its span, or `[value, key]` when computed.
    Property,
    /// `[value]`
    Spread,
    /// `[Parameters, body]`. The symbol is the name of a named function expression.
    Function,
    /// `[pattern or Spread…]`
    Parameters,
    /// `[superclass or Empty, Property…]`. The constructor has the key `constructor`.
    Class,
    /// `[object]`, with the key as its symbol.
    Member,
    /// `[object, key]`
    Index,
    /// `[callee, argument…]`
    Call,
    /// `[callee, argument…]`
    New,
    /// `[pattern, value]`, with an operator when compound.
    Assign,
    /// `[left, right]`
    Binary,
    /// `[operand]`
    Unary,
    /// `[test, then, else]`
    Conditional,
    /// `[expression…]`
    Sequence,
    /// `[value]`
    Await,
    /// `[specifier]`: the namespace of an imported module.
    Module,
    /// `import.meta`
    ImportMeta,
    /// The callee that a JSX element is lowered to: `Call [Jsx, type, props]`.
    Jsx,
    /// `[child…]`: an expression whose value is not modeled.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    None,
    Add,
    /// Distinct from `Arithmetic` because in Python they join paths, format strings and merge dicts.
    Divide,
    Remainder,
    BitOr,
    /// Any other operator that yields a number or a boolean.
    Arithmetic,
    And,
    Or,
    Nullish,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Not,
    BitNot,
    TypeOf,
}

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u16 {
        /// `Bind`: function-scoped, like `var`.
        const HOISTED = 1;
        /// `Function`: it has no `this` of its own.
        const ARROW = 1 << 1;
        /// `Property`
        const GETTER = 1 << 2;
        const SETTER = 1 << 3;
        const STATIC = 1 << 4;
        /// `Script`: its top-level declarations are properties of the global object.
        const GLOBAL = 1 << 5;
        /// `Text`: the span is enclosed in one quote character on each side.
        const QUOTED = 1 << 6;
        /// `Text`: written with Python's escapes. `Script`: Python, where every top-level name is
        /// exported and calling a class constructs it.
        const PYTHON = 1 << 7;
        /// `Text`: a raw string; part of an f-string.
        const RAW = 1 << 8;
        const FORMATTED = 1 << 9;
        /// `Object` as the last argument: keyword arguments. `Spread` as a parameter: `**kwargs`.
        const KEYWORDS = 1 << 10;
        /// `Call`: a tagged template, as `[tag, Template]`.
        const TAGGED = 1 << 11;
        /// `Function`. Also `Await`, for `yield*`.
        const GENERATOR = 1 << 12;
        const ASYNC = 1 << 13;
        /// `Await`: a `yield` expression.
        const YIELD = 1 << 15;
    }
}

impl Flags {
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::empty() }
    }
}
