//! String construction and string methods.

use std::rc::Rc;

use super::{Evaluator, Expr, Part, SanitizationFlags, Text, TextId, Value, Values};
use crate::source::MappedText;
use crate::syntax::NodeId;

impl<'t> Evaluator<'t> {
    pub fn get_text(&self, id: TextId) -> &Text {
        &self.arenas.texts[id.0 as usize]
    }

    fn allocate_text(&mut self, text: Text) -> Value {
        self.arenas.texts.push(text);
        Value::Text(TextId(self.arenas.texts.len() as u32 - 1))
    }

    /// Creates a string value whose content is fully known.
    pub fn create_mapped_text(&mut self, text: MappedText) -> Value {
        self.allocate_text(Text::Mapped(Rc::new(text)))
    }

    pub(super) fn eval_concatenation(
        &mut self,
        expr: Expr,
        operands: impl IntoIterator<Item = NodeId>,
    ) -> Values {
        let operands: Vec<_> = operands.into_iter().collect();
        let values = self.eval_with_fair_shares(&operands, |evaluator, operand| {
            evaluator.eval(expr.with_node(operand))
        });
        self.add_parts(
            operands
                .into_iter()
                .zip(values)
                .map(|(node, values)| Part { node, values })
                .collect(),
        )
    }

    /// The result of `+` over `parts`, which is a number if all of them are numeric.
    pub(super) fn add_parts(&mut self, parts: Vec<Part>) -> Values {
        let is_numeric = |part: &Part| {
            part.values
                .iter()
                .all(|value| matches!(value, Value::Number(_) | Value::Scalar | Value::Bool(_)))
        };
        if parts.iter().all(is_numeric) {
            Value::Scalar.into()
        } else {
            self.concatenate_parts(parts)
        }
    }

    /// Concatenates `parts` into one string.
    pub fn concatenate_parts(&mut self, mut parts: Vec<Part>) -> Values {
        parts.retain(|part| !matches!(part.values.as_single(), Some(Value::Literal(node)) if self.tree.name(node).is_empty()));
        match parts.as_slice() {
            [only]
                if only.values.iter().all(|value| {
                    matches!(
                        value,
                        Value::Literal(_) | Value::Text(_) | Value::Tainted(_) | Value::Unknown
                    )
                }) =>
            {
                only.values
                    .iter()
                    .map(|&value| match value {
                        Value::Tainted(taint) => Value::Tainted(taint.to_text()),
                        other => other,
                    })
                    .collect()
            }
            _ => self.allocate_text(Text::Concatenation(parts.into())).into(),
        }
    }

    /// A string derived from `input`, with the flags in `sanitization` added.
    pub fn derive_string(&mut self, input: Part, sanitization: SanitizationFlags) -> Values {
        self.flat_map_values(&input.values, |evaluator, value| match value {
            Value::Tainted(taint) => Value::Tainted(taint.with_sanitization(sanitization)).into(),
            Value::Unknown | Value::External(_) | Value::Instance(_)
                if !evaluator.is_taint_mode() =>
            {
                Values::unknown()
            }
            Value::Unknown if sanitization.is_empty() => Values::unknown(),
            Value::Literal(_)
            | Value::Text(_)
            | Value::List(_)
            | Value::Object(_)
            | Value::Unknown
            | Value::External(_)
            | Value::Instance(_) => evaluator
                .allocate_text(Text::Derived {
                    input: Part {
                        node: input.node,
                        values: value.into(),
                    },
                    sanitization,
                })
                .into(),
            Value::Number(_) | Value::Scalar | Value::Bool(_) => Value::Scalar.into(),
            Value::Undefined | Value::Null => Values::default(),
            _ => Values::unknown(),
        })
    }

    /// Evaluates the method `name` of a string, or of a tainted value that may be a string.
    pub(super) fn eval_string_method(
        &mut self,
        receiver: Value,
        name: &'t str,
        site: Expr,
    ) -> Option<Values> {
        let subject = Part {
            node: site.node,
            values: receiver.into(),
        };
        Some(match name {
            "trim" | "trimStart" | "trimEnd" | "toString" | "valueOf" | "normalize" => {
                receiver.into()
            }
            "concat" | "padStart" | "padEnd" => {
                let arguments = self
                    .tree
                    .arguments(site.node)
                    .map(|argument| self.eval_part(site.with_node(argument)));
                let parts = [subject].into_iter().chain(arguments).collect();
                self.concatenate_parts(parts)
            }
            "replace" | "replaceAll" => self.eval_replace(subject, site, name == "replaceAll"),
            "split" => {
                let values = self.eval_split(subject, site);
                self.create_summary_list(site, values).into()
            }
            "slice" | "substring" | "substr" | "charAt" | "at" | "toUpperCase" | "toLowerCase"
            | "toLocaleUpperCase" | "toLocaleLowerCase" | "toLocaleString" | "repeat"
            | "toWellFormed" | "trimLeft" | "trimRight" | "match" | "matchAll" => {
                self.derive_string(subject, SanitizationFlags::empty())
            }
            _ => return None,
        })
    }
}
