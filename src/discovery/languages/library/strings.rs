//! Concatenation, formatting, replacement and comparison of strings.

use std::rc::Rc;
use std::sync::LazyLock;

use heck::{ToKebabCase, ToSnakeCase};
use regex::Regex;

use super::{LibraryCall, is_mutating_method};
use crate::discovery::languages::interpreter::Interpreter;
use crate::discovery::languages::ir::{Kind, Span};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::value::{Data, MAX_ALTERNATIVE_COUNT, Text, Value};
use crate::source::HOLE;
use crate::source::words::contains_word;

static PERCENT_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%%|%\{(?<name>[[:word:]]+)\}|%(?:\[?(?<index>[0-9]+)[\]$])?[-+#0-9.]*[a-zA-Z]")
        .expect("the pattern is valid")
});
static BRACE_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{|\}\}|\{(?:(?<index>[0-9]+)|(?<name>[[:word:]]+))?(?::[^{}]*)?\}")
        .expect("the pattern is valid")
});

impl Interpreter<'_> {
    /// Converts one alternative to a string. What is not known becomes a hole.
    pub fn convert_to_text(&mut self, value: &Value) -> Rc<Text> {
        let mut missing_files = Vec::new();
        let mapped = match &value.data {
            Data::Text(text) => return text.clone(),
            Data::Number(number) => value.span.map_text(&number.to_string()),
            Data::Bool(flag) => value.span.map_text(&flag.to_string()),
            Data::File(paths) => self.read_file(paths).unwrap_or_else(|| {
                missing_files.push(value.clone());
                value.span.map_text(HOLE)
            }),
            _ => value.span.map_text(HOLE),
        };
        Rc::new(Text {
            mapped,
            missing_files,
        })
    }

    pub fn concatenate_values(&mut self, parts: &[Value], span: &Span) -> Value {
        if parts.iter().any(|it| it.as_object().is_some()) && !parts.iter().any(Value::may_be_text)
        {
            return self.merge_collections(parts, span);
        }
        if !parts.iter().any(Value::may_be_text) {
            return Value::unknown(span);
        }
        let mut texts = vec![Text {
            mapped: span.map_text(""),
            missing_files: Vec::new(),
        }];
        for part in parts {
            let mut suffixes: Vec<_> = part
                .get_alternatives()
                .iter()
                .map(|it| self.convert_to_text(it))
                .collect();
            if suffixes.is_empty() || texts.len() * suffixes.len() > MAX_ALTERNATIVE_COUNT {
                // Markup must not be dropped, so its alternatives are appended one after another.
                suffixes.retain(|it| it.mapped.as_str().contains('<'));
                suffixes.push(self.convert_to_text(&Value::unknown(&part.span)));
                texts
                    .iter_mut()
                    .for_each(|text| suffixes.iter().for_each(|it| text.push(it)));
            } else {
                let prefix_count = texts.len();
                for _ in 1..suffixes.len() {
                    texts.extend_from_within(..prefix_count);
                }
                texts
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, text)| text.push(&suffixes[index / prefix_count]));
            }
            if texts
                .iter()
                .any(|it| it.mapped.as_str().len() as u64 > self.program.files.max_bytes)
            {
                return Value::unknown(span);
            }
        }
        Value::from_alternatives(
            texts
                .into_iter()
                .map(|it| Value::new(Data::Text(Rc::new(it)), span)),
            span,
        )
    }

    pub(super) fn call_string_function(&mut self, call: &LibraryCall) -> Option<Value> {
        let (operands, span) = (call.get_operands(), call.span);
        if call
            .get_constructed_type()
            .is_some_and(|it| contains_word("stringbuilder stringbuffer string", it))
            && !operands.iter().any(Value::may_be_text)
        {
            return Some(
                if call.name == "from" || call.name == "string" && !operands.is_empty() {
                    Value::unknown(span)
                } else {
                    Value::from_text("", span)
                },
            );
        }
        Some(match (&*call.name, &operands[..]) {
            ("stringbuilder", [text]) => text.clone(),
            ("sprintf" | "format" | "formatted" | "formatdoc", [template, arguments @ ..])
                if template.may_be_text() =>
            {
                template.map_alternatives(|it| self.format_text(it, arguments, call))
            }
            ("fprintf" | "write" | "writeln", [buffer, template, arguments @ ..])
                if call.receiver.is_none() && buffer.may_be_text() =>
            {
                let suffix = self.format_text(template, arguments, call);
                let text = self.concatenate_values(&[buffer.clone(), suffix], span);
                self.assign_value(call.syntax.arguments.first()?, text, call.scope);
                Value::unknown(span)
            }
            (name, [buffer, _])
                if buffer.as_pattern().is_some()
                    && call.receiver.is_some()
                    && is_mutating_method(name) =>
            {
                let text = self.concatenate_values(&operands, span);
                let mut target = call.syntax.receiver.as_ref()?;
                while let Kind::Call(inner) = &target.kind {
                    target = inner.receiver.as_ref()?;
                }
                if name != "concat" {
                    self.assign_value(target, text.clone(), call.scope);
                }
                text
            }
            ("indoc", [text]) => text.clone(),
            ("concat", [first, ..]) if first.may_be_text() => {
                self.concatenate_values(&operands, span)
            }
            ("strreplace", [patterns, replacements, text])
            | (
                "replace" | "replaceall" | "replacen" | "replacefirst" | "gsub" | "sub",
                [text, patterns, replacements, ..],
            ) if text.may_be_text() => {
                let mut text = text.clone();
                for (index, pattern) in patterns
                    .get_items()
                    .unwrap_or_else(|| vec![patterns.clone()])
                    .iter()
                    .enumerate()
                {
                    let replacement = replacements
                        .get_items()
                        .and_then(|it| it.get(index).cloned());
                    text = text.map_alternatives(|it| {
                        self.replace_text(
                            it,
                            pattern,
                            replacement.as_ref().unwrap_or(replacements),
                            span,
                        )
                    });
                }
                text
            }
            ("join" | "implode" | "jointostring", [first, second]) => {
                let (items, separator) = first
                    .get_items()
                    .map(|it| (it, second))
                    .or_else(|| Some((second.get_items()?, first)))?;
                let parts: Vec<_> = items
                    .into_iter()
                    .flat_map(|it| [separator.clone(), it])
                    .skip(1)
                    .collect();
                self.concatenate_values(&parts, span)
            }
            ("equals" | "eq" | "eql", [left, right, ..]) => {
                Value::from_condition(left.compare_values(right), span)
            }
            (
                "parse" | "parsetojsonelement" | "fromstr" | "jsondecode" | "readtree"
                | "readvalue" | "deserialize" | "decodefromstring" | "fromjson",
                _,
            ) => {
                let text = operands.iter().find(|it| it.may_be_text())?;
                match call.span.is_in(Language::Go) {
                    true => text.map_alternatives(|it| self.render_template(it)),
                    false => text.map_alternatives(|it| self.parse_json(it)),
                }
            }
            ("rawmessage", [text]) => self.parse_json(text),
            ("unmarshal", [text, _]) => {
                let value = self.parse_json(text);
                self.assign_value(call.syntax.arguments.last()?, value, call.scope);
                Value::unknown(span)
            }
            (name, [text, rest @ ..]) => transform_text(
                name,
                text.as_str()?,
                rest.first().and_then(Value::as_str),
                span,
            )?,
            _ => return None,
        })
    }

    fn format_text(&mut self, template: &Value, arguments: &[Value], call: &LibraryCall) -> Value {
        let uses_braces = matches!(
            call.span.get_language(),
            Some(Language::Rust | Language::CSharp)
        );
        let pattern = if uses_braces {
            &BRACE_PLACEHOLDER
        } else {
            &PERCENT_PLACEHOLDER
        };
        let list = arguments
            .first()
            .and_then(Value::get_items)
            .filter(|_| call.span.is_in(Language::Ruby));
        let arguments = list.as_deref().unwrap_or(arguments);
        let text = self.convert_to_text(template);
        let (mut parts, mut offset, mut next_index) = (Vec::new(), 0, 0);
        for captures in pattern.captures_iter(text.mapped.as_str()) {
            let (range, placeholder) =
                (captures.get_match().range(), captures.get_match().as_str());
            let is_escape = matches!(placeholder, "%%" | "{{" | "}}");
            parts.push(text.slice(offset..range.start + usize::from(is_escape), call.span));
            offset = range.end;
            let argument = if is_escape {
                continue;
            } else if let Some(name) = captures.name("name").map(|it| it.as_str()) {
                let named = call
                    .arguments
                    .named
                    .iter()
                    .find(|it| it.name == name)
                    .map(|it| it.value.clone());
                let captured = || Some(self.read_name(name, call.scope, call.span));
                named
                    .or_else(|| arguments.first()?.get(name))
                    .or_else(captured)
            } else {
                let explicit_index = captures
                    .name("index")
                    .and_then(|it| it.as_str().parse::<usize>().ok());
                let index = explicit_index.map_or(next_index, |it| {
                    it.saturating_sub(usize::from(!uses_braces))
                });
                next_index = index.saturating_add(1);
                arguments.get(index).cloned()
            };
            // These placeholders add quotes and escapes.
            let argument =
                argument.filter(|_| !placeholder.ends_with('q') && !placeholder.ends_with("?}"));
            parts.push(
                argument
                    .unwrap_or_else(|| Value::from_mapped(text.mapped.map_hole(range), call.span)),
            );
        }
        parts.push(text.slice(offset..text.mapped.as_str().len(), call.span));
        self.concatenate_values(&parts, call.span)
    }

    fn replace_text(
        &mut self,
        value: &Value,
        pattern: &Value,
        replacement: &Value,
        span: &Span,
    ) -> Value {
        let text = self.convert_to_text(value);
        let is_missing = matches!(value.data, Data::File(_)) && !text.missing_files.is_empty();
        let Some(pattern) = pattern.as_str().filter(|it| !it.is_empty() && !is_missing) else {
            // A page is still worth checking, whereas a URI or domain is no longer known.
            let is_page = is_missing || text.mapped.as_str().contains('<');
            if !is_page {
                return Value::unknown(span);
            }
            // The position of inserted markup is not known, so it is appended.
            let mut parts = vec![value.clone()];
            for alternative in replacement
                .get_alternatives()
                .iter()
                .filter(|_| !is_missing)
            {
                if self
                    .convert_to_text(alternative)
                    .mapped
                    .as_str()
                    .trim_start()
                    .starts_with('<')
                {
                    parts.push(alternative.clone());
                }
            }
            return match parts.len() {
                1 => value.clone(),
                _ => self.concatenate_values(&parts, span),
            };
        };
        let (mut parts, mut offset) = (Vec::new(), 0);
        for (start, _) in text.mapped.as_str().match_indices(pattern) {
            parts.extend([text.slice(offset..start, span), replacement.clone()]);
            offset = start + pattern.len();
        }
        if offset == 0 {
            return value.clone();
        }
        parts.push(text.slice(offset..text.mapped.as_str().len(), span));
        self.concatenate_values(&parts, span)
    }
}

impl Text {
    fn push(&mut self, other: &Self) {
        self.mapped.push(&other.mapped);
        self.missing_files.extend_from_slice(&other.missing_files);
    }

    /// The slice at offset 0 keeps the missing files.
    fn slice(&self, range: std::ops::Range<usize>, span: &Span) -> Value {
        let missing_files = if range.start == 0 {
            self.missing_files.clone()
        } else {
            Vec::new()
        };
        Value::new(
            Data::Text(Rc::new(Self {
                mapped: self.mapped.slice(range),
                missing_files,
            })),
            span,
        )
    }
}

fn transform_text(name: &str, text: &str, argument: Option<&str>, span: &Span) -> Option<Value> {
    let create_text = |text: &str| Value::from_text(text, span);
    let create_condition = |condition| Value::new(Data::Bool(condition), span);
    Some(match name {
        "startswith" | "startwith" | "hasprefix" | "strstartswith" => {
            create_condition(text.starts_with(argument?))
        }
        "endswith" | "endwith" | "hassuffix" | "strendswith" => {
            create_condition(text.ends_with(argument?))
        }
        "contains" | "include" | "strcontains" => create_condition(text.contains(argument?)),
        "stripprefix" => text
            .strip_prefix(argument?)
            .map_or(Value::new(Data::Null, span), create_text),
        "trimprefix" | "removeprefix" | "deleteprefix" | "trimstartmatches" => {
            create_text(text.strip_prefix(argument?).unwrap_or(text))
        }
        "trimsuffix" | "removesuffix" | "deletesuffix" | "trimendmatches" => {
            create_text(text.strip_suffix(argument?).unwrap_or(text))
        }
        "tolower" | "tolowercase" | "tolowerinvariant" | "lowercase" | "downcase"
        | "strtolower" => create_text(&text.to_lowercase()),
        "kebab" | "dasherize" => create_text(&text.to_kebab_case()),
        "snake" | "underscore" => create_text(&text.to_snake_case()),
        _ => return None,
    })
}
