//! The abstract values that an expression evaluates to.

use std::ops::Deref;
use std::rc::Rc;

use bitflags::bitflags;
use smallvec::SmallVec;

use crate::model::facts::TaintSource;
use crate::source::MappedText;
use crate::syntax::NodeId;

/// Maximum size of a value set. Further alternatives are widened to `Value::Unknown`.
const MAX_VALUES: usize = 256;

/// A node in a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub node: NodeId,
    pub env: Env,
}

impl Expr {
    /// Pairs `node` with the empty context, which stands for all callers.
    pub fn without_context(node: NodeId) -> Self {
        Self {
            node,
            env: Env::EMPTY,
        }
    }

    /// Pairs `node` with the context of `self`.
    pub fn with_node(self, node: NodeId) -> Self {
        Self {
            node,
            env: self.env,
        }
    }
}

/// A calling context: a chain of frames, each recording how one enclosing function, class or loop
/// was entered. A scope without a frame is analyzed for all of its invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Env(pub(super) u32);

impl Env {
    pub const EMPTY: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Unknown,
    Undefined,
    Null,
    Bool(bool),
    /// A `Number` node.
    Number(NodeId),
    /// An unknown number or boolean.
    Scalar,
    /// A `Text` node, or the key of a `Property`.
    Literal(NodeId),
    Text(TextId),
    /// A `Regex` node, or the `Text` argument of `RegExp`.
    Regex(NodeId),
    Function(Expr),
    /// The result of this call of `bind`.
    BoundFunction(Expr),
    Class(Expr),
    /// Its frame records the class or constructor function, and the `new` that created it.
    Instance(Env),
    /// An object literal.
    Object(Expr),
    List(ListId),
    /// The exports of this script.
    Namespace(NodeId),
    /// A value that the analyzed code does not define.
    External(TermId),
    /// Untrusted data, or any part of it.
    Tainted(Taint),
}

impl Value {
    pub fn is_callable(self) -> bool {
        matches!(
            self,
            Self::Function(_) | Self::BoundFunction(_) | Self::Class(_)
        )
    }

    pub fn as_external(self) -> Option<TermId> {
        match self {
            Self::External(id) => Some(id),
            _ => None,
        }
    }

    /// Whether the value came out of an unresolved operation, and so may be any object or function.
    pub fn is_unresolved(self) -> bool {
        matches!(self, Self::Tainted(taint) if !taint.is_verified() && !taint.flags.contains(TaintFlags::STRING))
            || self == Self::Unknown
    }

    pub fn is_nullish(self) -> bool {
        matches!(self, Self::Undefined | Self::Null)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TermId(pub(super) u32);

#[derive(Clone, Debug)]
pub enum Text {
    /// The concatenation of these parts.
    Concatenation(Rc<[Part]>),
    /// The result of a transformation of `input` that is not modeled exactly.
    Derived {
        input: Part,
        sanitization: SanitizationFlags,
    },
    /// A fully known string, such as a file's content.
    Mapped(Rc<MappedText>),
}

/// The possible values of one segment of a string or list, and the expression that produced them.
#[derive(Clone, Debug)]
pub struct Part {
    pub node: NodeId,
    pub values: Values,
}

#[derive(Clone, Debug)]
pub struct List {
    /// The expression that creates the list. Later insertions are found through its aliases.
    pub allocation_site: Expr,
    pub items: Rc<[Part]>,
    /// Whether each item is exactly the element at the same index.
    pub is_exact: bool,
}

/// The access path of an external value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term<'t> {
    /// The global object.
    Window,
    Global(&'t str),
    /// An import that resolves to no analyzed script.
    Package(&'t str),
    /// `import.meta` at this node.
    Meta(NodeId),
    Member(TermId, &'t str),
    /// A member whose key is a number, or unknown.
    Item(TermId),
    /// An element at a known index of a call's result.
    Element(TermId, usize),
    /// The position of an argument of this call, or with `Member`, `Item` and `Return` a position
    /// nested in it. It identifies a callback, and is never a value itself.
    Argument(TermId, usize),
    /// The position of the result of the callback at this position.
    Return(TermId),
    /// A parameter of the callback at this position. `None` stands for `this`.
    Parameter(TermId, Option<usize>),
    Call(TermId, Expr),
    New(TermId, Expr),
    /// The event that the platform passes to a handler registered at this node.
    Event(NodeId, &'t str),
}

impl Term<'_> {
    /// The term that this one extends by one step.
    pub fn base(self) -> Option<TermId> {
        match self {
            Self::Window | Self::Global(_) | Self::Package(_) | Self::Meta(_) | Self::Event(..) => {
                None
            }
            Self::Member(base, _)
            | Self::Item(base)
            | Self::Element(base, _)
            | Self::Argument(base, _)
            | Self::Return(base)
            | Self::Parameter(base, _)
            | Self::Call(base, _)
            | Self::New(base, _) => Some(base),
        }
    }

    pub fn call_site(self) -> Option<Expr> {
        match self {
            Self::Call(_, site) | Self::New(_, site) => Some(site),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key<'t> {
    Named(&'t str),
    Index(usize),
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    pub source: TaintSource,
    pub flags: TaintFlags,
    pub sanitization: SanitizationFlags,
    /// Index of the last step of the flow path in `FlowPaths`.
    pub(super) last_flow_step: u32,
}

impl Taint {
    /// The taint of a property or element of this value.
    pub fn to_nested(self) -> Self {
        Self {
            sanitization: self.sanitization - SanitizationFlags::NOT_STRING,
            flags: self.flags - TaintFlags::VALIDATED,
            ..self
        }
    }

    pub fn is_verified(self) -> bool {
        !self.flags.contains(TaintFlags::UNVERIFIED)
    }

    /// The taint of this value after conversion to a string.
    pub(super) fn to_text(self) -> Self {
        Self {
            flags: (self.flags - TaintFlags::VALIDATED) | TaintFlags::STRING,
            ..self
        }
    }

    pub fn with_sanitization(self, sanitization: SanitizationFlags) -> Self {
        Self {
            sanitization: self.sanitization | sanitization,
            ..self
        }
    }
}

bitflags! {
    /// Which characters a string is known not to contain, and related guarantees.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct SanitizationFlags: u16 {
        const ANGLE_BRACKET = 1;
        const DOUBLE_QUOTE = 1 << 1;
        const SINGLE_QUOTE = 1 << 2;
        const SPACE = 1 << 3;
        /// The value cannot control a URL's scheme.
        const SCHEME = 1 << 4;
        /// The value cannot terminate a script's string literal, even after HTML entities are decoded.
        const SCRIPT_STRING = 1 << 5;
        /// The value is not a string. This does not apply to the strings nested in it.
        const NOT_STRING = 1 << 6;
        const BACKTICK = 1 << 7;
        const DOLLAR_SIGN = 1 << 8;
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct TaintFlags: u8 {
        /// The flow path has an unresolved step, so the data may not arrive at all.
        const UNVERIFIED = 1;
        const STRING = 1 << 1;
        /// The flow path records a schema that restricts the types of the value's fields.
        const VALIDATED = 1 << 2;
    }
}

/// A set of possible values. It is empty if the code produces no value, or if every derivation of
/// a value is cyclic.
#[derive(Clone, Debug, Default)]
pub struct Values(SmallVec<Value, 2>);

impl Values {
    pub fn unknown() -> Self {
        Value::Unknown.into()
    }

    pub fn insert(&mut self, value: Value) {
        let is_duplicate = match value {
            // One flow path per set of flags is enough.
            Value::Tainted(taint) if !taint.flags.contains(TaintFlags::VALIDATED) => {
                self.iter().any(|existing| {
                    matches!(existing, Value::Tainted(other)
                        if other.sanitization == taint.sanitization && other.flags == taint.flags)
                })
            }
            _ => self.contains(&value),
        };
        if is_duplicate {
            return;
        }
        let may_be_tainted = matches!(value, Value::Tainted(_) | Value::Text(_));
        if self.0.len() < MAX_VALUES * (1 + usize::from(may_be_tainted))
            || matches!(value, Value::Unknown | Value::Tainted(_))
        {
            self.0.push(value);
        } else {
            self.insert(Value::Unknown);
        }
    }

    pub fn without(mut self, predicate: impl Fn(Value) -> bool) -> Self {
        self.0.retain(|value| !predicate(*value));
        self
    }

    pub fn as_single(&self) -> Option<Value> {
        (self.len() == 1).then(|| self[0])
    }

    pub fn has_taint(&self) -> bool {
        self.iter().any(|value| matches!(value, Value::Tainted(_)))
    }
}

impl Deref for Values {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl From<Value> for Values {
    fn from(value: Value) -> Self {
        Self(SmallVec::from([value]))
    }
}

impl Extend<Value> for Values {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.insert(value));
    }
}

impl FromIterator<Value> for Values {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let mut set = Self::default();
        set.extend(values);
        set
    }
}

impl IntoIterator for Values {
    type Item = Value;
    type IntoIter = smallvec::IntoIter<Value, 2>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
