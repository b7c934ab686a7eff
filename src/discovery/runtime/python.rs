//! Python's built-in functions, methods and operators.

use super::formats::{self, eval_keyword_argument};
use super::{ServerRuntime, guards, is_text, paths};
use crate::dataflow::{
    CallKind, Evaluator, Expr, Invocation, Key, Part, SanitizationFlags, TermId, Value, Values,
};
use crate::syntax::{Kind, Op};

impl ServerRuntime<'_> {
    pub(super) fn eval_python_function(
        &self,
        evaluator: &mut Evaluator,
        callee: TermId,
        site: Expr,
    ) -> Option<Values> {
        if !evaluator.is_python(site.node) {
            return None;
        }
        let first_argument = |evaluator: &mut Evaluator| {
            evaluator.eval_part(site.with_node(evaluator.tree.child(site.node, 1)))
        };
        let derive_string = |evaluator: &mut Evaluator, sanitization| {
            let part = first_argument(evaluator);
            evaluator.derive_string(part, sanitization)
        };
        let quotes = SanitizationFlags::DOUBLE_QUOTE | SanitizationFlags::SINGLE_QUOTE;
        Some(match evaluator.get_qualified_name(callee) {
            ("", "list" | "tuple" | "set" | "frozenset" | "sorted" | "reversed") => {
                let iterables = evaluator.eval_child(site, 1);
                let items = iterables.into_iter().flat_map(|iterable| match iterable {
                    Value::Object(_) => vec![Part {
                        node: site.node,
                        values: evaluator.eval_key_strings(iterable),
                    }],
                    _ => evaluator.collect_items(iterable).0,
                });
                let items = items.collect();
                evaluator.create_list(site, items, false).into()
            }
            ("", "str")
            | (_, "dedent" | "cleandoc" | "deepcopy" | "MappingProxyType" | "AnyUrl" | "Markup")
            | ("string", "Template")
            | ("copy", "copy") => evaluator.eval_child(site, 1),
            ("typing", "cast") => evaluator.eval_child(site, 2),
            ("", "filter") => {
                let lists = evaluator.eval_child(site, 2);
                evaluator.flat_map_values(&lists, |evaluator, list| {
                    guards::eval_filter(evaluator, list, site).unwrap_or_else(|| list.into())
                })
            }
            ("", "next") => {
                let iterables = evaluator.eval_child(site, 1);
                evaluator.eval_elements(&iterables)
            }
            ("", "int" | "float" | "bool" | "len" | "round" | "abs" | "sum") => {
                Value::Scalar.into()
            }
            ("", "repr") => derive_string(evaluator, SanitizationFlags::empty()),
            ("json", "dumps") => derive_string(evaluator, SanitizationFlags::SCRIPT_STRING),
            ("html", "escape")
                if evaluator
                    .eval_call_argument(site, 1, "quote")
                    .contains(&Value::Bool(false)) =>
            {
                derive_string(evaluator, SanitizationFlags::ANGLE_BRACKET)
            }
            ("html" | "markupsafe", "escape") => {
                derive_string(evaluator, SanitizationFlags::ANGLE_BRACKET | quotes)
            }
            ("re", "sub") => {
                let patterns = evaluator.eval_child(site, 1);
                return self.eval_regex_substitution(evaluator, &patterns, site, 2);
            }
            (_, name) if is_model_class(name) => self.eval_model_constructor(evaluator, site)?,
            _ => return None,
        })
    }

    /// Evaluates a data model's constructor to the object of its keyword arguments.
    fn eval_model_constructor(&self, evaluator: &mut Evaluator, site: Expr) -> Option<Values> {
        let tree = evaluator.tree;
        let keywords = tree
            .keyword_arguments(site.node)
            .filter(|&node| node == tree.child(site.node, 1))?;
        let nodes = tree.children(keywords).chain([keywords]);
        (self.log.borrow_mut().model_arguments).extend(nodes.map(|node| tree.locate(node)));
        Some(Value::Object(site.with_node(keywords)).into())
    }

    /// Evaluates `model_dump()` without `by_alias` to a copy of `receiver`, and logs the copy.
    pub(super) fn eval_model_dump(
        &self,
        evaluator: &mut Evaluator,
        receiver: Value,
        name: &str,
        site: Expr,
    ) -> Option<Values> {
        let (Value::Object(model), "model_dump") = (receiver, name) else {
            return None;
        };
        let by_alias = eval_keyword_argument(evaluator, site, "by_alias");
        if !by_alias
            .iter()
            .all(|&it| evaluator.get_truthiness(it) == Some(false))
        {
            return None;
        }
        // The extra frame distinguishes the copy, and binds nothing.
        let env = evaluator.push_frame(model, Invocation::new(site, CallKind::Any));
        let copy = Value::Object(Expr { env, ..model });
        self.log.borrow_mut().unaliased_dumps.insert(copy);
        Some(copy.into())
    }
}

/// Whether `name` looks like a data class of an MCP library.
fn is_model_class(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
        && ["Resource", "Tool", "App", "UI", "Content"]
            .iter()
            .any(|word| name.contains(word))
}

pub(super) fn eval_method(
    evaluator: &mut Evaluator,
    receiver: Value,
    name: &str,
    site: Expr,
) -> Option<Values> {
    if !evaluator.is_python(site.node) {
        return None;
    }
    let subject = Part {
        node: site.node,
        values: receiver.into(),
    };
    let is_string = is_text(receiver) || matches!(receiver, Value::Tainted(_));
    Some(match (receiver, name) {
        (Value::External(_) | Value::Unknown, _) => return None,
        (_, "copy" | "model_dump" | "model_copy") => subject.values,
        (_, "strip" | "lstrip" | "rstrip" | "encode" | "decode") if is_string => subject.values,
        (_, "lower" | "upper" | "title" | "capitalize" | "removeprefix" | "removesuffix")
            if is_string =>
        {
            evaluator.derive_string(subject, SanitizationFlags::empty())
        }
        (_, "join") if is_text(receiver) => {
            let lists = evaluator.eval_child(site, 1);
            evaluator.flat_map_values(&lists, |evaluator, list| {
                evaluator.join_list(list, Some(subject.clone()))
            })
        }
        (Value::Tainted(_), "get" | "items" | "keys" | "values") => subject.values,
        (Value::Object(_), "get") => {
            let keys = evaluator.eval_child(site, 1);
            let property_values = evaluator
                .convert_to_keys(&keys)
                .into_iter()
                .flat_map(|key| evaluator.read_property(&[receiver], key, site));
            let property_values: Values = property_values.collect();
            match property_values.contains(&Value::Undefined) {
                true => (property_values.without(Value::is_nullish).into_iter())
                    .chain(evaluator.eval_child(site, 2))
                    .collect(),
                false => property_values,
            }
        }
        (Value::Object(_), "items") => evaluator.eval_object_entries(receiver, site).into(),
        (Value::List(_), "items") => evaluator.eval_list_method(receiver, "entries", site)?,
        (Value::Object(_), "keys" | "values") => {
            let values = match name {
                "keys" => evaluator.eval_key_strings(receiver),
                _ => evaluator.eval_elements(&[receiver]),
            };
            evaluator
                .create_list(site, vec![Part { values, ..subject }], false)
                .into()
        }
        _ => return None,
    })
}

pub(super) fn eval_operator(evaluator: &mut Evaluator, expr: Expr) -> Option<Values> {
    let tree = evaluator.tree;
    match tree.op(expr.node) {
        Op::Divide => paths::eval_path_division(evaluator, expr),
        Op::Remainder => {
            let subject = evaluator.eval_part(expr.with_node(tree.first_child(expr.node)));
            (subject.values.iter().any(|&value| is_text(value)))
                .then(|| formats::eval_percent_format(evaluator, subject, expr))
        }
        Op::Add => {
            let operands: Vec<_> = (tree.get_add_operands(expr.node).into_iter())
                .map(|node| evaluator.eval_part(expr.with_node(node)))
                .collect();
            let is_list = |part: &Part| {
                part.values
                    .iter()
                    .any(|value| matches!(value, Value::List(_)))
            };
            operands.iter().any(is_list).then(|| {
                let mut items = Vec::new();
                for operand in operands {
                    let lists = operand.values.into_iter();
                    items.extend(lists.flat_map(|list| evaluator.collect_items(list).0));
                }
                evaluator.create_list(expr, items, false).into()
            })
        }
        _ => None,
    }
}

/// Resolves a name that `from module import *` may have imported.
pub(super) fn resolve_star_import(evaluator: &mut Evaluator, name: Expr) -> Option<Values> {
    let tree = evaluator.tree;
    let root = tree.script(name.node).root;
    if !evaluator.is_python(root)
        || !tree
            .children(root)
            .any(|child| tree.kind(child) == Kind::ExportAll)
    {
        return None;
    }
    Some(evaluator.eval_export(root, Key::Named(tree.name(name.node))))
        .filter(|values| values.as_single() != Some(Value::Unknown))
}

/// Whether the type annotation of `parameter` prevents a caller from passing an arbitrary string.
pub(super) fn has_non_string_annotation(parameter: &str) -> bool {
    let annotation = parameter
        .split_once(':')
        .map_or("", |(_, annotation)| annotation);
    let has_word = |word| {
        annotation
            .split(|character: char| !character.is_alphanumeric())
            .any(|token| token == word)
    };
    ["int", "float", "bool", "Literal", "Context"]
        .into_iter()
        .any(has_word)
        && !has_word("str")
}
