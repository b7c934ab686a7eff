//! Replaces regular expression matches in a known string, and keeps its source mapping.

use std::ops::Range;

use regress::{Match, Regex};

use crate::dataflow::{Evaluator, Expr, Part, Text, Value, Values};
use crate::source::MappedText;
use crate::syntax::Kind;

/// A regex match in a known part of a string.
pub(super) struct RegexMatch<'a> {
    pub text: &'a MappedText,
    pub groups: &'a Match,
}

impl RegexMatch<'_> {
    pub(super) fn group(&self, index: usize) -> Option<&str> {
        Some(&self.text.as_str()[self.groups.group(index)?])
    }

    /// Unescapes `{{`, `%%` or `$$` to a single character.
    pub(super) fn unescape_delimiter(&self, evaluator: &mut Evaluator) -> Values {
        let range = self.groups.range();
        let delimiter = self
            .text
            .map_replacement(range.clone(), &self.text.as_str()[range][1..]);
        evaluator.create_mapped_text(delimiter).into()
    }
}

/// Returns the replacement for a match, or `None` to leave it unchanged.
pub(super) type Replacer<'f, 't> =
    dyn FnMut(&mut Evaluator<'t>, &RegexMatch) -> Option<Values> + 'f;

/// Replaces the matches in each known part of `subject`. Other parts go to `replace_unknown`.
pub(super) fn substitute_matches<'t>(
    evaluator: &mut Evaluator<'t>,
    subject: Part,
    regex: &Regex,
    site: Expr,
    replacer: &mut Replacer<'_, 't>,
    replace_unknown: &dyn Fn(&mut Evaluator<'t>, Part) -> Values,
) -> Values {
    evaluator.flat_map_values(&subject.values, |evaluator, value| {
        let part = Part {
            node: subject.node,
            values: value.into(),
        };
        let text = match value {
            _ if !evaluator.consume_step() => return Values::unknown(),
            Value::Literal(node) if evaluator.tree.kind(node) == Kind::Text => {
                evaluator.tree.mapped_text(node)
            }
            Value::Text(id) => match evaluator.get_text(id).clone() {
                Text::Mapped(text) => MappedText::clone(&text),
                Text::Concatenation(parts) => {
                    let substitute_part = |part: &Part| Part {
                        node: part.node,
                        values: substitute_matches(
                            evaluator,
                            part.clone(),
                            regex,
                            site,
                            replacer,
                            replace_unknown,
                        ),
                    };
                    let parts = parts.iter().map(substitute_part).collect();
                    return evaluator.concatenate_parts(parts);
                }
                Text::Derived { .. } => return replace_unknown(evaluator, part),
            },
            _ => return replace_unknown(evaluator, part),
        };
        substitute_in_text(evaluator, &text, regex, site, replacer).unwrap_or(part.values)
    })
}

/// Returns `None` if nothing was replaced.
fn substitute_in_text<'t>(
    evaluator: &mut Evaluator<'t>,
    text: &MappedText,
    regex: &Regex,
    site: Expr,
    replacer: &mut Replacer<'_, 't>,
) -> Option<Values> {
    let create_part = |values| Part {
        node: site.node,
        values,
    };
    let literal_part = |evaluator: &mut Evaluator, range: Range<usize>| {
        create_part(evaluator.create_mapped_text(text.slice(range)).into())
    };
    let (mut parts, mut offset) = (Vec::new(), 0);
    for groups in regex.find_iter(text.as_str()) {
        if let Some(values) = replacer(
            evaluator,
            &RegexMatch {
                text,
                groups: &groups,
            },
        ) {
            parts.extend([
                literal_part(evaluator, offset..groups.start()),
                create_part(values),
            ]);
            offset = groups.end();
        }
    }
    if parts.is_empty() {
        return None;
    }
    parts.push(literal_part(evaluator, offset..text.as_str().len()));
    Some(evaluator.concatenate_parts(parts))
}
