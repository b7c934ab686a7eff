//! Python's `str.format`, `%` and `string.Template`.

use regress::Regex;

use super::regex_replace::{Replacer, substitute_matches};
use crate::dataflow::{CallKind, Evaluator, Expr, Invocation, Key, Part, Value, Values};

const FORMAT_FIELD_PATTERN: &str = r"\{\{|\}\}|\{([^{}!:]*)([!:][^{}]*)?\}";
const PERCENT_FIELD_PATTERN: &str = r"%%|%(?:\((\w+)\))?[-+ #0-9.]*([a-z])";
const TEMPLATE_FIELD_PATTERN: &str = r"\$\$|\$\{?(?:(?<=\{)(\w+)\}|(?<!\{)([A-Za-z_]\w*))";

pub(super) fn eval_str_format(evaluator: &mut Evaluator, subject: Part, site: Expr) -> Values {
    let mut positional_indices = 0..;
    substitute_fields(
        evaluator,
        subject,
        FORMAT_FIELD_PATTERN,
        site,
        &mut |evaluator, regex_match| {
            let Some(field) = regex_match.group(1) else {
                return Some(regex_match.unescape_delimiter(evaluator));
            };
            let index = if field.is_empty() {
                positional_indices.next()
            } else {
                field.parse().ok()
            };
            Some(match index {
                _ if regex_match
                    .group(2)
                    .is_some_and(|spec| spec.ends_with(['d', 'f', '%'])) =>
                {
                    Value::Scalar.into()
                }
                Some(index) => {
                    evaluator.eval_argument(Invocation::new(site, CallKind::Direct), index)
                }
                None => eval_keyword_argument(evaluator, site, field),
            })
        },
    )
}

/// Evaluates Python's `text % values`.
pub(super) fn eval_percent_format(evaluator: &mut Evaluator, subject: Part, expr: Expr) -> Values {
    let (operand, mut positional_indices) = (evaluator.eval_child(expr, 1), 0..);
    substitute_fields(
        evaluator,
        subject,
        PERCENT_FIELD_PATTERN,
        expr,
        &mut |evaluator, regex_match| {
            let Some(conversion) = regex_match.group(2) else {
                return Some(regex_match.unescape_delimiter(evaluator));
            };
            let index = positional_indices.next()?;
            Some(match (regex_match.group(1), operand.as_single()) {
                _ if conversion != "s" => Value::Scalar.into(),
                (Some(key), _) => evaluator.get_named_property(&operand, key),
                (None, Some(Value::List(_))) => {
                    evaluator.read_property(&operand, Key::Index(index), expr)
                }
                (None, _) => operand.clone(),
            })
        },
    )
}

/// Evaluates `substitute` and `safe_substitute` of Python's `string.Template`.
pub(super) fn eval_template_substitute(
    evaluator: &mut Evaluator,
    subject: Part,
    site: Expr,
) -> Values {
    let mapping = evaluator.eval_call_argument(site, 0, "");
    substitute_fields(
        evaluator,
        subject,
        TEMPLATE_FIELD_PATTERN,
        site,
        &mut |evaluator, regex_match| {
            let Some(key) = regex_match.group(1).or(regex_match.group(2)) else {
                return Some(regex_match.unescape_delimiter(evaluator));
            };
            let values: Values = eval_keyword_argument(evaluator, site, key)
                .into_iter()
                .chain(evaluator.get_named_property(&mapping, key))
                .collect();
            Some(values.without(Value::is_nullish)).filter(|values| !values.is_empty())
        },
    )
}

pub(super) fn eval_keyword_argument(evaluator: &mut Evaluator, site: Expr, key: &str) -> Values {
    let keywords = evaluator
        .tree
        .keyword_arguments(site.node)
        .map(|node| Value::Object(site.with_node(node)));
    evaluator.get_named_property(keywords.as_slice(), key)
}

fn substitute_fields<'t>(
    evaluator: &mut Evaluator<'t>,
    subject: Part,
    pattern: &str,
    site: Expr,
    replacer: &mut Replacer<'_, 't>,
) -> Values {
    let regex = Regex::new(pattern).expect("the pattern is valid");
    substitute_matches(evaluator, subject, &regex, site, replacer, &|_, part| {
        part.values
    })
}
