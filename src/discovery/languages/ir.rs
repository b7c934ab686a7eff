//! The intermediate representation that every language is lowered to.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::language::Language;
use crate::source::{Location, MappedText, SourceFile};

/// A byte range of a file. Cheaper to create than a `Location`.
#[derive(Clone)]
pub struct Span {
    pub source: Arc<SourceFile>,
    pub bytes: Range<usize>,
}

pub type Expr = Rc<Node>;

pub struct Node {
    pub kind: Kind,
    pub span: Span,
}

pub enum Kind {
    /// Syntax without a model. Its operands are evaluated for their side effects.
    Unknown(Vec<Expr>),
    Null,
    Bool(bool),
    Number(f64),
    Text(MappedText),
    Concat(Vec<Expr>),
    Name(String),
    Member(Expr, String),
    Index(Expr, Expr),
    Call(Call),
    /// A list or map literal. It is a map if `is_map` is set or an item is a `Pair` or `Field`.
    Collection {
        items: Vec<Expr>,
        is_map: bool,
    },
    /// A map entry, whose key is an expression.
    Pair(Expr, Expr),
    /// A struct field or named argument, whose key is an identifier.
    Field(Span, Expr),
    Spread(Expr),
    Binary(Operator, Expr, Expr),
    Function(Rc<Function>),
    Class(Rc<Class>),
    Variable(Rc<Variable>),
    Assign(Expr, Expr),
    Return(Expr),
    Throw,
    Continue,
    Block(Vec<Expr>),
    /// Declarations that belong to the enclosing scope.
    Sequence(Vec<Expr>),
    /// Arms as a condition and a body. The default arm has no condition.
    Branch(Vec<(Option<Expr>, Expr)>),
    Loop {
        names: Vec<String>,
        iterable: Expr,
        body: Expr,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Equal,
    NotEqual,
    And,
    Or,
    Coalesce,
    /// The value of `target ??= value`. An unknown `target` is taken for an empty cache.
    Initialize,
}

/// A call, a macro, an annotation or the construction of a named type.
#[derive(Clone, Default)]
pub struct Call {
    pub receiver: Option<Expr>,
    pub name: String,
    pub arguments: Vec<Expr>,
    /// `Some` for a construction. Contains the items between the braces.
    pub initializer: Option<Vec<Expr>>,
}

pub struct Function {
    /// Empty for a closure.
    pub name: String,
    pub parameters: Vec<Rc<Variable>>,
    /// The receiver of a Go method.
    pub receiver: Option<Rc<Variable>>,
    pub annotations: Vec<Expr>,
    pub returns_string: bool,
    /// The variables and fields that `body` assigns or mutates.
    pub assigned_names: Vec<String>,
    pub body: Expr,
    pub span: Span,
}

pub struct Class {
    pub name: String,
    pub bases: Vec<String>,
    /// The parameters of the primary constructor, which are also fields.
    pub parameters: Vec<Rc<Variable>>,
    pub annotations: Vec<Expr>,
    pub members: Vec<Expr>,
    pub span: Span,
}

/// A constant, variable, field or parameter.
#[derive(Default)]
pub struct Variable {
    pub name: String,
    pub type_name: String,
    pub value: Option<Expr>,
    pub annotations: Vec<Expr>,
    pub is_variadic: bool,
}

impl Span {
    pub fn as_str(&self) -> &str {
        self.source.text.get(self.bytes.clone()).unwrap_or_default()
    }

    pub fn locate(&self) -> Location {
        self.source.locate(self.bytes.clone())
    }

    pub fn get_language(&self) -> Option<Language> {
        Language::from_path(&*self.source.path)
    }

    pub fn is_in(&self, language: Language) -> bool {
        self.get_language() == Some(language)
    }

    pub fn contains(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
            && self.bytes.start <= other.bytes.start
            && other.bytes.end <= self.bytes.end
    }

    /// Returns a hash key that is equal for equal spans.
    pub fn get_key(&self) -> (Arc<str>, Range<usize>) {
        (self.source.path.clone(), self.bytes.clone())
    }

    /// Returns `text`, mapped to the whole span.
    pub fn map_text(&self, text: &str) -> MappedText {
        MappedText::from(self.source.clone()).map_replacement(self.bytes.clone(), text)
    }
}

impl Node {
    /// Returns the variable or field that an assignment to this expression modifies.
    pub fn get_assigned_name(&self) -> Option<&str> {
        match &self.kind {
            Kind::Name(name) | Kind::Member(_, name) => Some(name),
            Kind::Index(object, _) => object.get_assigned_name(),
            _ => None,
        }
    }
}

/// Lowercases `name` and removes separators, so that each language's spelling compares equal.
pub fn normalize_identifier(name: &str) -> String {
    let characters = name.chars().filter(|it| it.is_alphanumeric() || *it == '.');
    characters.map(|it| it.to_ascii_lowercase()).collect()
}

/// Returns the unqualified name of the type `text`, without generic arguments.
pub fn get_type_name(text: &str) -> &str {
    let text = text.split(['<', '(']).next().unwrap_or_default();
    iter_identifiers(text).next_back().unwrap_or_default()
}

pub fn iter_identifiers(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|it| !it.is_empty())
}

impl Class {
    pub fn new(name: String, span: Span) -> Self {
        Self {
            name,
            bases: Vec::new(),
            parameters: Vec::new(),
            annotations: Vec::new(),
            members: Vec::new(),
            span,
        }
    }

    pub fn iter_fields(&self) -> impl Iterator<Item = &Rc<Variable>> {
        self.parameters
            .iter()
            .chain(self.members.iter().filter_map(|it| match &it.kind {
                Kind::Variable(variable) => Some(variable),
                _ => None,
            }))
    }
}
