//! Models of the JavaScript built-ins that propagate values.

use super::{
    CallKind, Evaluator, Expr, Invocation, Key, Part, SanitizationFlags, Term, TermId, Text, Value,
    Values,
};
use crate::syntax::{Flags, Kind};

impl<'t> Evaluator<'t> {
    pub(super) fn eval_builtin_method(
        &mut self,
        receiver: Value,
        name: &'t str,
        site: Expr,
    ) -> Option<Values> {
        match (receiver, name) {
            (Value::External(id), _)
                if !self.is_taint_mode() || self.is_modeled_member(id, name) =>
            {
                None
            }
            (Value::Number(_) | Value::Scalar | Value::Bool(_), _) => Some(Value::Scalar.into()),
            (
                _,
                "toFixed" | "toPrecision" | "toExponential" | "includes" | "indexOf"
                | "lastIndexOf" | "startsWith" | "endsWith" | "some" | "every" | "findIndex"
                | "has" | "test" | "charCodeAt" | "codePointAt" | "localeCompare" | "push"
                | "forEach",
            ) => Some(Value::Scalar.into()),
            (Value::Literal(_) | Value::Text(_), _) => {
                self.eval_string_method(receiver, name, site)
            }
            (Value::List(_), _) => self.eval_list_method(receiver, name, site),
            // Other list methods, such as `filter` and `get`, are as common in the APIs of libraries.
            (Value::External(_) | Value::Unknown, "map" | "flatMap" | "join" | "reduce") => {
                self.eval_list_method(receiver, name, site)
            }
            (Value::External(_) | Value::Unknown, "replace" | "replaceAll" | "split" | "trim") => {
                self.eval_string_method(receiver, name, site)
            }
            (Value::Regex(_), "exec") => {
                let subject = self.eval_part(site.with_node(self.tree.child(site.node, 1)));
                Some(self.derive_string(subject, SanitizationFlags::empty()))
            }
            // A JSON value has only string, number and array methods.
            (Value::Tainted(_), _) => self
                .eval_string_method(receiver, name, site)
                .or_else(|| self.eval_list_method(receiver, name, site))
                .or_else(|| Some(self.eval_unresolved_call(site, Some(receiver)))),
            _ => None,
        }
    }

    pub fn eval_builtin_function(
        &mut self,
        callee: TermId,
        invocation: Invocation,
    ) -> Option<Values> {
        let site = invocation.site;
        let first_argument = |evaluator: &mut Self| Part {
            node: site.node,
            values: evaluator.eval_argument(invocation, 0),
        };
        Some(match self.get_qualified_name(callee) {
            (
                "",
                "Number" | "Boolean" | "parseInt" | "parseFloat" | "isNaN" | "isFinite" | "BigInt",
            )
            | ("Math" | "Number", _) => Value::Scalar.into(),
            ("", "String") => {
                let part = first_argument(self);
                self.concatenate_parts(vec![part])
            }
            ("", "Proxy") => self.eval_proxy(invocation),
            ("", "structuredClone" | "Object")
            | (
                "Object",
                "freeze" | "seal" | "preventExtensions" | "assign" | "defineProperty"
                | "defineProperties" | "setPrototypeOf",
            )
            | ("Promise", "resolve" | "all") => first_argument(self).values,
            ("JSON", "parse") => {
                let texts = first_argument(self).values;
                self.flat_map_values(&texts, Self::eval_parsed_json)
            }
            ("", "atob" | "decodeURIComponent" | "decodeURI" | "unescape") => {
                let texts = first_argument(self).values;
                self.eval_decoded(&texts)
            }
            ("Promise", "race" | "any") => {
                let promises = first_argument(self).values;
                self.eval_elements(&promises)
            }
            ("Reflect", "get") => {
                let (objects, keys) = (
                    first_argument(self).values,
                    self.eval_argument(invocation, 1),
                );
                let keys = self.convert_to_keys(&keys);
                keys.into_iter()
                    .flat_map(|key| self.read_property(&objects, key, site))
                    .collect()
            }
            ("JSON", "stringify") => {
                let to_nested_value = |value| {
                    if let Value::Tainted(taint) = value {
                        Value::Tainted(taint.to_nested())
                    } else {
                        value
                    }
                };
                let values = first_argument(self)
                    .values
                    .into_iter()
                    .map(to_nested_value)
                    .collect();
                self.derive_string(
                    Part {
                        node: site.node,
                        values,
                    },
                    SanitizationFlags::SCRIPT_STRING,
                )
            }
            ("", name @ ("encodeURIComponent" | "encodeURI")) => {
                let part = first_argument(self);
                let sanitization = SanitizationFlags::ANGLE_BRACKET
                    | SanitizationFlags::DOUBLE_QUOTE
                    | SanitizationFlags::SPACE
                    | SanitizationFlags::BACKTICK;
                self.derive_string(
                    part,
                    if name == "encodeURI" {
                        sanitization
                    } else {
                        sanitization | SanitizationFlags::SCHEME | SanitizationFlags::DOLLAR_SIGN
                    },
                )
            }
            // Character codes are numbers, which carry no taint, and a list of them spells any text.
            ("String", "fromCharCode" | "fromCodePoint")
                if invocation.call_kind != CallKind::Direct
                    || self.tree.arguments(site.node).any(|code| {
                        self.tree.kind(code) == Kind::Spread
                            || matches!(
                                self.tree.name(self.tree.first_child(code)),
                                "charCodeAt" | "codePointAt" | "parseInt" | "Number"
                            )
                    }) =>
            {
                self.eval_opaque_result(site.node)
            }
            ("Object", "create")
                if self.is_taint_mode()
                    && self.tree.arguments(site.node).count() == 1
                    && self.tree.kind(self.tree.last_child(site.node)) == Kind::Object =>
            {
                first_argument(self).values
            }
            ("Iterator", "from") => first_argument(self).values,
            ("String", "raw") if self.tree.has_flags(site.node, Flags::TAGGED) => {
                self.eval_child(site, 1)
            }
            // A tag function forwards its strings and substitutions.
            ("String", "raw") => {
                let values = (self.collect_arguments(invocation).into_iter())
                    .flat_map(|argument| self.eval_spread_operand(argument))
                    .collect();
                let node = site.node;
                self.derive_string(Part { node, values }, SanitizationFlags::empty())
            }
            ("Object", name @ ("keys" | "values" | "entries")) => {
                let objects = first_argument(self).values;
                self.flat_map_values(&objects, |evaluator, object| match name {
                    "entries" => evaluator.eval_object_entries(object, site).into(),
                    _ => {
                        let values = if name == "keys" {
                            evaluator.eval_key_strings(object)
                        } else {
                            evaluator.eval_elements(&[object])
                        };
                        // The alternatives for one property become separate items.
                        let is_exact =
                            !values.contains(&Value::Unknown) && !evaluator.is_taint_mode();
                        evaluator
                            .create_list(
                                site,
                                values
                                    .into_iter()
                                    .map(|value| Part {
                                        node: site.node,
                                        values: value.into(),
                                    })
                                    .collect(),
                                is_exact,
                            )
                            .into()
                    }
                })
            }
            ("Array", "from") | ("", "Set") => {
                let (sources, callbacks) = (
                    first_argument(self).values,
                    self.eval_argument(invocation, 1).without(Value::is_nullish),
                );
                let sources: Values = sources
                    .into_iter()
                    .map(|source| self.convert_to_iterable(source))
                    .collect();
                self.flat_map_values(&sources, |evaluator, source| {
                    match evaluator.collect_items(source) {
                        _ if !callbacks.is_empty() => {
                            evaluator.map_list(source, &callbacks, site, false).into()
                        }
                        (items, is_exact) => evaluator
                            .create_list(
                                site,
                                if source.is_nullish() {
                                    Vec::new()
                                } else {
                                    items
                                },
                                is_exact,
                            )
                            .into(),
                    }
                })
            }
            ("", "Array") | ("Array", "of") => {
                let elements = (self.collect_arguments(invocation).into_iter())
                    .flat_map(|argument| self.eval_spread_operand(argument))
                    .collect::<Values>();
                // A single argument of `Array` is taken as a length.
                let is_length = self.get_qualified_name(callee).1 == "Array"
                    && self.collect_arguments(invocation).len() == 1;
                self.create_summary_list(
                    site,
                    if is_length {
                        Values::default()
                    } else {
                        elements
                    },
                )
                .into()
            }
            ("", "Map" | "WeakMap") => {
                let sources: Values = (first_argument(self).values.into_iter())
                    .filter(|value| {
                        matches!(
                            value,
                            Value::List(_)
                                | Value::Tainted(_)
                                | Value::External(_)
                                | Value::Unknown
                        )
                    })
                    .map(|source| self.convert_to_iterable(source))
                    .collect();
                let pairs = self.eval_elements(&sources);
                let values = self.read_property(&pairs, Key::Index(1), site);
                self.create_summary_list(site, values).into()
            }
            ("Object", "fromEntries" | "groupBy")
                if self.is_taint_mode() && self.is_record(site) =>
            {
                Value::Object(site).into()
            }
            // Keys are not tracked, so the object is approximated by its tainted values.
            ("Object", "fromEntries") => {
                let entries = self.eval_record_input(site);
                let stored = self.read_property(&entries, Key::Index(1), site);
                stored
                    .without(|value| !matches!(value, Value::Tainted(_)))
                    .into_iter()
                    .chain([Value::Unknown])
                    .collect()
            }
            ("", "Promise") => self.collect_resolved_values(site),
            ("", "RegExp") => first_argument(self)
                .values
                .into_iter()
                .map(|value| match value {
                    Value::Regex(node) | Value::Literal(node) => Value::Regex(node),
                    _ => Value::Unknown,
                })
                .collect(),
            _ => return None,
        })
    }

    /// A proxy is modeled as its target, and is also unknown where its traps replace the target.
    fn eval_proxy(&mut self, invocation: Invocation) -> Values {
        let mut values = self.eval_argument(invocation, 0);
        if !self.is_taint_mode() {
            return values;
        }
        let handlers = self.eval_argument(invocation, 1);
        let traps = self.eval_elements(&handlers);
        let results = self.invoke_protocol_methods(traps);
        let intercepts_calls = ["apply", "construct"].into_iter().any(|name| {
            self.read_named_property(&handlers, name)
                .iter()
                .any(|trap| trap.is_callable())
        });
        if intercepts_calls
            || results
                .iter()
                .any(|&result| self.get_allocation(result).is_some())
        {
            values.insert(Value::Unknown);
        }
        values.extend(self.propagate_unverified(&results, invocation.site.node));
        values.extend(results.without(|value| !value.is_callable()));
        values
    }

    fn eval_parsed_json(&mut self, text: Value) -> Values {
        match text {
            // The text is the result of `JSON.stringify`.
            Value::Text(id)
                if let Text::Derived {
                    input,
                    sanitization: SanitizationFlags::SCRIPT_STRING,
                } = self.get_text(id) =>
            {
                input.values.clone()
            }
            _ => self.eval_decoded(&[text]),
        }
    }

    /// An unknown decoding of `texts`.
    pub(super) fn eval_decoded(&mut self, texts: &[Value]) -> Values {
        let mut values = self.remove_sanitization(texts);
        if !self.is_taint_mode() && !texts.iter().all(|text| matches!(text, Value::Tainted(_))) {
            values.insert(Value::Unknown);
        } else if values.is_empty() {
            values.insert(self.intern_external(Term::Global("JSON")));
        }
        values
    }
}
