//! The values of the interpreter.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use indexmap::IndexMap;

use super::interpreter::Scope;
use super::ir::{Class, Function, Span, normalize_identifier};
use crate::source::{HOLE, MappedText};

/// Further alternatives are replaced by one unknown value.
pub const MAX_ALTERNATIVE_COUNT: usize = 32;

#[derive(Clone)]
pub struct Value {
    pub data: Data,
    /// The expression that created the value.
    pub span: Span,
}

#[derive(Clone)]
pub enum Data {
    Unknown,
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<Text>),
    /// The content of the first of these paths that exists.
    File(Rc<[PathBuf]>),
    Object(ObjectRef),
    Closure(Rc<Function>, Rc<Scope>),
    /// A type of the package, or an unknown instance of it.
    Class(Rc<Class>),
    /// The last segment of a name that the package does not declare.
    Symbol(Rc<str>),
    /// Any of these values. Empty for an expression that fails.
    Union(Rc<[Value]>),
}

#[derive(Clone)]
pub struct Text {
    pub mapped: MappedText,
    /// The files that the text includes but that do not exist, or that a bundler has yet to compile.
    pub missing_files: Vec<Value>,
}

pub type ObjectRef = Rc<RefCell<Object>>;

/// A list, a map or an instance of a type.
#[derive(Clone)]
pub struct Object {
    /// The normalized name of a library type. Empty for a collection or a type of the package.
    pub type_name: String,
    pub class: Option<Rc<Class>>,
    /// `Some` for a list. An unknown item represents any number of items.
    pub items: Option<Vec<Value>>,
    /// By serialized key.
    pub entries: IndexMap<String, Entry>,
    /// The object may have further, unknown entries.
    pub is_open: bool,
    pub span: Span,
    pub origin: Origin,
}

/// The state of the interpreter when an object was created.
#[derive(Clone, Default)]
pub struct Origin {
    pub branch_id: usize,
    pub call_stack: Vec<Rc<Function>>,
    pub request_uri: Option<Value>,
}

#[derive(Clone)]
pub struct Entry {
    /// The key as the author spells it.
    pub name: String,
    pub name_span: Span,
    pub value: Value,
}

/// The evaluated arguments of a call.
#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<Entry>,
    /// An unknown collection was spread into the arguments.
    pub is_open: bool,
}

impl Value {
    pub fn new(data: Data, span: &Span) -> Self {
        Self {
            data,
            span: span.clone(),
        }
    }

    pub fn unknown(span: &Span) -> Self {
        Self::new(Data::Unknown, span)
    }

    pub fn from_mapped(mapped: MappedText, span: &Span) -> Self {
        Self::new(
            Data::Text(Rc::new(Text {
                mapped,
                missing_files: Vec::new(),
            })),
            span,
        )
    }

    pub fn from_text(text: &str, span: &Span) -> Self {
        Self::from_mapped(span.map_text(text), span)
    }

    pub fn from_condition(condition: Option<bool>, span: &Span) -> Self {
        Self::new(condition.map_or(Data::Unknown, Data::Bool), span)
    }

    pub fn from_alternatives(values: impl IntoIterator<Item = Self>, span: &Span) -> Self {
        let mut alternatives: Vec<Self> = Vec::new();
        for value in values {
            for alternative in value.get_alternatives() {
                if alternatives.len() <= MAX_ALTERNATIVE_COUNT
                    && !alternatives.iter().any(|it| it.is_same(alternative))
                {
                    let is_last = alternatives.len() == MAX_ALTERNATIVE_COUNT;
                    alternatives.push(if is_last {
                        Self::unknown(span)
                    } else {
                        alternative.clone()
                    });
                }
            }
        }
        match <[Self; 1]>::try_from(alternatives) {
            Ok([value]) => value,
            Err(alternatives) => Self::new(Data::Union(alternatives.into()), span),
        }
    }

    pub fn get_alternatives(&self) -> &[Self] {
        match &self.data {
            Data::Union(alternatives) => alternatives,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn map_alternatives(&self, transform: impl FnMut(&Self) -> Self) -> Self {
        Self::from_alternatives(self.get_alternatives().iter().map(transform), &self.span)
    }

    pub fn without_null(&self) -> Self {
        Self::from_alternatives(
            self.get_alternatives()
                .iter()
                .filter(|it| !it.is_null())
                .cloned(),
            &self.span,
        )
    }

    /// Returns the string, which may contain holes.
    pub fn as_pattern(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text.mapped.as_str()),
            _ => None,
        }
    }

    /// Returns the string if it contains no hole.
    pub fn as_str(&self) -> Option<&str> {
        self.as_pattern().filter(|it| !it.contains(HOLE))
    }

    pub fn as_object(&self) -> Option<&ObjectRef> {
        match &self.data {
            Data::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn get_items(&self) -> Option<Vec<Self>> {
        self.as_object()?.borrow().items.clone()
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.as_object()?.borrow().get(key)
    }

    pub fn is_map(&self) -> bool {
        self.as_object()
            .is_some_and(|it| it.borrow().items.is_none())
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown | Data::Symbol(_) | Data::Class(_))
    }

    /// Whether some alternative is a string or the content of a file.
    pub fn may_be_text(&self) -> bool {
        self.get_alternatives()
            .iter()
            .any(|it| matches!(it.data, Data::Text(_) | Data::File(_)))
    }

    pub fn is_app_uri(&self) -> bool {
        let path = self.as_pattern().and_then(|it| it.strip_prefix("ui://"));
        path.is_some_and(|it| !it.is_empty() && !it.contains(char::is_whitespace))
    }

    /// Returns the truth value, if every language agrees on it.
    pub fn to_condition(&self) -> Option<bool> {
        match &self.data {
            Data::Bool(value) => Some(*value),
            Data::Null => Some(false),
            _ => None,
        }
    }

    /// Compares scalars. Returns `None` if the result is not known.
    pub fn compare_values(&self, other: &Self) -> Option<bool> {
        match (&self.data, &other.data) {
            (Data::Text(_), Data::Text(_)) => Some(self.as_str()? == other.as_str()?),
            (Data::Bool(left), Data::Bool(right)) => Some(left == right),
            (Data::Null, Data::Null) => Some(true),
            // An unset Go string is represented as null, and equals the empty string.
            (Data::Null, Data::Text(text)) | (Data::Text(text), Data::Null)
                if text.mapped.as_str().is_empty() =>
            {
                None
            }
            (Data::Null, Data::Text(_) | Data::Object(_))
            | (Data::Text(_) | Data::Object(_), Data::Null) => Some(false),
            _ => None,
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::Object(left), Data::Object(right)) => Rc::ptr_eq(left, right),
            (Data::File(left), Data::File(right)) => left == right,
            (Data::Text(left), Data::Text(right)) => left.mapped.as_str() == right.mapped.as_str(),
            (Data::Unknown, Data::Unknown) => true,
            _ => self.compare_values(other) == Some(true),
        }
    }
}

impl Object {
    /// Returns the value with the serialized key `key`, unless it is null.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.entries
            .get(key)
            .map(|it| it.value.clone())
            .filter(|it| !it.is_null())
    }

    /// Returns the field that code accesses as `name`.
    pub fn get_field(&self, name: &str) -> Option<Value> {
        let name = normalize_identifier(name);
        let entry = self
            .entries
            .values()
            .find(|it| normalize_identifier(&it.name) == name);
        entry.map(|it| it.value.clone())
    }
}

impl Entry {
    pub fn new(name: &str, value: Value) -> Self {
        Self {
            name: name.to_owned(),
            name_span: value.span.clone(),
            value,
        }
    }
}

impl Arguments {
    pub fn iter_values(&self) -> impl Iterator<Item = &Value> {
        self.positional
            .iter()
            .chain(self.named.iter().map(|it| &it.value))
    }
}

impl From<Vec<Value>> for Arguments {
    fn from(positional: Vec<Value>) -> Self {
        Self {
            positional,
            ..Self::default()
        }
    }
}

impl Value {
    /// Returns `self`, or `fallback` where `self` may be null.
    pub fn coalesce(&self, fallback: Self) -> Self {
        self.map_alternatives(|value| match value.data {
            Data::Null | Data::Bool(false) => fallback.clone(),
            _ if value.is_unknown() => {
                Self::from_alternatives([value.clone(), fallback.clone()], &value.span)
            }
            _ => value.clone(),
        })
    }

    /// Returns the keys and values that iteration yields, and whether it yields exactly these.
    pub fn list_elements(&self) -> (Vec<(Self, Self)>, bool) {
        let unknown = Self::unknown(&self.span);
        let (mut elements, mut is_exact) = (Vec::new(), self.as_object().is_some());
        for alternative in self.get_alternatives().iter().filter(|it| !it.is_null()) {
            let object = alternative.as_object().map(|it| it.borrow());
            if let Some(object) = &object {
                elements.extend(
                    object
                        .items
                        .iter()
                        .flatten()
                        .map(|it| (unknown.clone(), it.clone())),
                );
                let entries = object.entries.iter();
                elements.extend(
                    entries
                        .map(|(key, it)| (Self::from_text(key, &it.name_span), it.value.clone())),
                );
            }
            if object.is_none_or(|it| it.is_open) {
                elements.push((unknown.clone(), unknown.clone()));
            }
        }
        is_exact &= !elements.iter().any(|(_, value)| value.is_unknown());
        (elements, is_exact)
    }
}
