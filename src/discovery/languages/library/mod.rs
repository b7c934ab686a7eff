//! Models of the standard libraries. Names are normalized, so one model serves every language.

mod collections;
mod files;
mod strings;

use std::rc::Rc;

use super::interpreter::{Interpreter, Scope};
use super::ir::{Call, Span, get_type_name};
use super::prefilter::is_relevant_code;
use super::value::{Arguments, Data, Value};
use crate::source::words::contains_word;

/// Functions and methods whose result is their operand, as far as a host can observe.
const IDENTITY_FUNCTIONS: &str = "\
    array arrayvalues asarray asbytes asjson asmut asobject asobjectmut asref asreadonly asstr asstring borrowed build \
    chomp cloned collect compact completedfuture context copied deepstringifykeys deepsymbolizekeys deref distinct display \
    dup encode encodetostring expect freeze fromresult fromutf8 fromutf8lossy fromvalue getbytes getstring getvalue htmlsafe \
    into intoiter intoowned intostring iter jsonarray jsonprimitive just lines maperr must newmetafrommap noannotation ok okor okorelse \
    orelsethrow owned presence ptr rawmessage render requirenonnull requirenotnull checknotnull serializetoelement serializetonode some \
    squish stream strictencode64 base64encode tobase64string string stringifykeys strip stripindent symbolizekeys toa toarray tobytearray toh tolist \
    tomap tomutablelist tomutablemap toowned topathbuf topath toptr tos toset tostr tostring tostringlossy tosym totypedarray touri tovalue tovec trim \
    trimindent trimmargin trimspace uniq unmodifiablelist unmodifiablemap unwrap unwrapordefault valueof valuetotree withcontext";
/// Types whose constructor wraps its first argument.
const WRAPPER_TYPES: &str = "\
    arc box bufferedreader cow file fileinfo fileinputstream filereader htmlstring inputstreamreader jsonvalue lazy lazylock \
    optional pathbuf pathname path rc streamreader string value valuetask";
const MUTATING_METHODS: &str = "\
    add addall addproperty addrange append appendline concat extend extendfromslice insert push pushstr put putall \
    putifabsent set store tryadd update write writestring";

/// A call of a function that the package does not declare.
pub struct LibraryCall<'a> {
    pub syntax: &'a Call,
    /// The normalized name of the type or module of a static call. Otherwise empty.
    pub qualifier: String,
    /// Normalized.
    pub name: String,
    pub receiver: Option<Value>,
    pub arguments: Arguments,
    pub scope: &'a Rc<Scope>,
    pub span: &'a Span,
}

impl LibraryCall<'_> {
    /// Returns the receiver and the arguments, so that `s.replace(a)` equals `replace(s, a)`.
    pub fn get_operands(&self) -> Vec<Value> {
        self.receiver
            .iter()
            .chain(&self.arguments.positional)
            .cloned()
            .collect()
    }

    /// Returns the normalized name of the type that the call constructs, if it is a construction.
    pub fn get_constructed_type(&self) -> Option<&str> {
        let factories = "new default from builder make create define withcapacity";
        match self.syntax.initializer {
            Some(_) => Some(&self.name),
            None => (!self.qualifier.is_empty() && contains_word(factories, &self.name))
                .then_some(&self.qualifier),
        }
    }
}

pub fn is_mutating_method(name: &str) -> bool {
    contains_word(MUTATING_METHODS, name)
}

impl Interpreter<'_> {
    pub fn call_library(&mut self, mut call: LibraryCall) -> Value {
        if let Some(value) = self.call_sdk(&call) {
            return value;
        }
        let is_unqualified = call.receiver.is_none() && call.qualifier.is_empty();
        if is_unqualified
            && (is_mutating_method(&call.name)
                || call.name.starts_with("putjson")
                || call.name.starts_with("addjson"))
        {
            call.receiver.clone_from(&call.scope.builder);
        }
        (self.call_file_function(&call))
            .or_else(|| self.call_string_function(&call))
            .or_else(|| self.call_collection_function(&call))
            .or_else(|| self.call_wrapper_function(&call))
            .or_else(|| self.call_sdk_builder(&call))
            .unwrap_or_else(|| self.call_unknown_function(&call))
    }

    fn call_wrapper_function(&mut self, call: &LibraryCall) -> Option<Value> {
        let (operands, span) = (call.get_operands(), call.span);
        let is_wrapper = call
            .get_constructed_type()
            .is_some_and(|it| contains_word(WRAPPER_TYPES, it));
        Some(match (&*call.name, &operands[..]) {
            ("err" | "raise" | "panic" | "abort", _) => Value::from_alternatives([], span),
            ("error", _) if call.syntax.receiver.is_none() => Value::from_alternatives([], span),
            ("unwrapor" | "orelse" | "getordefault", [value, fallback]) => {
                value.coalesce(fallback.clone())
            }
            ("unwraporelse" | "orelseget" | "getorelse", [value, closure]) => {
                let fallback = self.run_conditionally(|it| it.call_with_unknown_arguments(closure));
                value.coalesce(fallback)
            }
            ("apply" | "also" | "tap", [value, closure]) => {
                self.call_with_builder(closure, value);
                value.clone()
            }
            (
                "let" | "run" | "with" | "use" | "then" | "andthen" | "map",
                [
                    value,
                    closure @ Value {
                        data: Data::Closure(..),
                        ..
                    },
                ],
            ) => self.call_value(closure, vec![value.clone()].into(), span),
            (
                name,
                [
                    ..,
                    closure @ Value {
                        data: Data::Closure(..),
                        ..
                    },
                ],
            ) if is_wrapper
                || contains_word(
                    "lazy run runcatching getorinit fromcallable withcontext",
                    name,
                ) && !operands[0].may_be_text() =>
            {
                self.call_with_unknown_arguments(closure)
            }
            ("nameof", _) => Value::from_text(
                get_type_name(call.syntax.arguments.first()?.span.as_str()),
                span,
            ),
            ("method", [name]) => {
                let definitions =
                    self.resolve_member(call.scope.this.as_ref()?, name.as_str()?, span);
                self.read_definitions(&definitions, call.scope.this.as_ref(), span)
            }
            // A string argument is a key, as in a request's `GetString`, and not bytes to decode.
            ("getstring", _)
                if call
                    .arguments
                    .positional
                    .first()
                    .is_some_and(|it| it.as_str().is_some_and(|it| !it.contains('<'))) =>
            {
                Value::unknown(span)
            }
            (name, [value, ..]) if is_wrapper || contains_word(IDENTITY_FUNCTIONS, name) => {
                // The receiver of a codec or mapper is not the data.
                let data =
                    call.arguments.positional.first().filter(|_| {
                        value.is_unknown() && call.receiver.is_some() && name != "expect"
                    });
                data.filter(|_| {
                    contains_word("encode encodetostring getbytes getstring valuetotree", name)
                })
                .unwrap_or(value)
                .clone()
            }
            _ => return None,
        })
    }

    fn call_unknown_function(&mut self, call: &LibraryCall) -> Value {
        let operands = call.get_operands();
        // Streams, readers, decoders and template engines pass the content of a file on.
        if let Some(file) = operands.iter().find(|it| {
            it.get_alternatives()
                .iter()
                .any(|it| matches!(it.data, Data::File(_)))
        }) && !operands.iter().any(Value::is_app_uri)
        {
            return file.clone();
        }
        let verbs = [
            "add",
            "apply",
            "bind",
            "copy",
            "decode",
            "fill",
            "load",
            "merge",
            "populate",
            "set",
            "unmarshal",
        ];
        let may_mutate_arguments =
            verbs.iter().any(|it| call.name.starts_with(it)) && !is_relevant_code(&call.name);
        let is_reader = contains_word(
            "any contains containskey count empty has haskey include isempty join key keys len length present size",
            &call.name,
        );
        call.receiver
            .iter()
            .filter(|_| !is_reader)
            .for_each(|it| it.set_open(true));
        call.arguments
            .iter_values()
            .for_each(|it| it.set_open(may_mutate_arguments));
        let value = self
            .call_unknown_registration(call)
            .unwrap_or_else(|| Value::unknown(call.span));
        match call.name.strip_prefix("get").unwrap_or(&call.name) {
            "uri" => self.substitute_request_uri("uri", value),
            _ => value,
        }
    }
}
