//! Evaluates a template engine's output from the template's text and the data.

use super::model::{TagRole, Template, TemplateTag, to_sanitization};
use super::{Applicability, LibraryResolver, Origin, PathMatch};
use crate::dataflow::{Evaluator, Part, Value, Values};
use crate::source::{HOLE, MappedText};
use crate::syntax::NodeId;

/// Maximum depth at which a printed field is searched for in the data.
const MAX_FIELD_DEPTH: usize = 6;

impl LibraryResolver<'_> {
    pub(super) fn eval_template<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        origin: &Origin<'t>,
        rule: &'static Template,
    ) -> Option<Values> {
        let subject = PathMatch::new(origin, &rule.output)?;
        let applicability = self.check_conditions(evaluator, &subject, &rule.when, &rule.unless);
        if applicability == Applicability::Never {
            return None;
        }
        let node = evaluator
            .collect_call_sites(subject.get_term())
            .first()?
            .node;
        let templates: Values = (rule.partials.iter().chain([&rule.template]))
            .flat_map(|path| self.eval_related_path(evaluator, &subject, path))
            .filter(|value| !value.is_nullish())
            .collect();
        let data = self.eval_related_path(evaluator, &subject, &rule.data);
        // Data in the template's text is printed as it is.
        let mut values = evaluator
            .collect_taints(&templates)
            .without(|value| value == Value::Unknown);
        let texts = evaluator.render_mapped_texts(&Part {
            node,
            values: templates,
        });
        let is_reliable = applicability == Applicability::Always
            && !self.is_escaping_modified(evaluator, subject.get_term());
        if texts.is_empty() || !is_reliable || texts.iter().any(|text| text.as_str().contains(HOLE))
        {
            values.extend(evaluator.propagate_unverified(&data, node));
        }
        for text in texts {
            let parts = split_template(evaluator, &text, &rule.tags, &data, node);
            values.extend(evaluator.concatenate_parts(parts));
        }
        Some(values)
    }
}

fn split_template(
    evaluator: &mut Evaluator,
    template: &MappedText,
    tags: &[TemplateTag],
    data: &[Value],
    node: NodeId,
) -> Vec<Part> {
    let text = template.as_str();
    let mut matches = Vec::new();
    for (index, tag) in tags.iter().enumerate() {
        let regex = regress::Regex::with_flags(&tag.pattern, "s").ok();
        let found = regex.iter().flat_map(|regex| regex.find_iter(text));
        matches.extend(found.map(|found| {
            (
                found.start(),
                index,
                found.end(),
                found.captures.first().cloned().flatten(),
            )
        }));
    }
    matches.sort_by_key(|&(start, index, ..)| (start, index));
    let (mut parts, mut offset) = (Vec::new(), 0);
    // The text of each tag that has started a section or loop which is still open.
    let mut open_tags = Vec::new();
    for (start, index, end, expression) in matches {
        if start < offset {
            continue;
        }
        parts.push(Part {
            node,
            values: evaluator
                .create_mapped_text(template.slice(offset..start))
                .into(),
        });
        offset = end;
        let values = match (tags[index].role, expression) {
            (Some(TagRole::Opaque), _) => propagate_taints(evaluator, data, node),
            (Some(TagRole::End), _) => {
                open_tags.pop();
                continue;
            }
            (None, None) => {
                open_tags.push(&text[start..end]);
                continue;
            }
            (None, Some(expression)) => {
                eval_printed_expression(evaluator, &text[expression], &open_tags, data, node)
            }
        };
        let sanitization = to_sanitization(&tags[index].escapes);
        let mut values = evaluator.derive_string(Part { node, values }, sanitization);
        values.insert(Value::Scalar);
        parts.push(Part { node, values });
    }
    parts.push(Part {
        node,
        values: evaluator
            .create_mapped_text(template.slice(offset..text.len()))
            .into(),
    });
    parts
}

/// The taint that `expression` prints inside `open_tags`. If `data` has none of the fields that
/// `expression` names, all of it counts.
fn eval_printed_expression(
    evaluator: &mut Evaluator,
    expression: &str,
    open_tags: &[&str],
    data: &[Value],
    node: NodeId,
) -> Values {
    let fields = find_fields(evaluator, expression, data);
    if fields.is_empty() {
        return evaluator.collect_taints(data);
    }
    let mut taints = evaluator.collect_taints(&fields);
    // The item of a section or loop may have a field of the same name, which hides `fields`.
    for tag in open_tags {
        let mut scopes = find_fields(evaluator, tag, data);
        let items =
            evaluator.eval_elements(&scopes.clone().without(|it| !matches!(it, Value::List(_))));
        scopes.extend(items);
        let item_fields = find_fields(evaluator, expression, &scopes);
        taints.extend(evaluator.collect_taints(&item_fields));
        let tainted_scopes = scopes.without(|scope| !matches!(scope, Value::Tainted(_)));
        taints.extend(propagate_taints(evaluator, &tainted_scopes, node));
    }
    taints
}

/// The values of the dotted names in `expression`. Sections and loops change the scope, so each is
/// searched for at increasing depths of `data`.
fn find_fields(evaluator: &mut Evaluator, expression: &str, data: &[Value]) -> Values {
    let paths: Vec<_> = (expression.split(|c: char| !c.is_alphanumeric() && !"_$.".contains(c)))
        .filter(|path| !path.is_empty())
        .collect();
    let mut scopes = Values::from_iter(data.iter().copied());
    for _ in 0..MAX_FIELD_DEPTH {
        scopes = scopes.without(|value| !is_container(value));
        let fields: Values = (paths.iter())
            .flat_map(|path| read_dotted_name(evaluator, &scopes, path))
            .collect();
        if !fields.is_empty() {
            return fields;
        }
        scopes = evaluator.eval_elements(&scopes);
    }
    Values::default()
}

/// Reads `path` from `scopes` as far as it names fields. Leading names that are not fields, such as
/// `it` or a loop variable, are skipped.
fn read_dotted_name(evaluator: &mut Evaluator, scopes: &[Value], path: &str) -> Values {
    let tree = evaluator.tree;
    let mut values = Values::default();
    for name in path.split('.').filter(|name| !name.is_empty()) {
        if (values.iter()).any(|value| !matches!(value, Value::Object(_) | Value::Instance(_))) {
            break;
        }
        let Some(symbol) = tree.find_symbol(name) else {
            continue;
        };
        let objects = if values.is_empty() {
            scopes
        } else {
            &values[..]
        };
        let fields = (evaluator.read_named_property(objects, tree.symbol_text(symbol)))
            .without(Value::is_nullish);
        if !fields.is_empty() {
            values = fields;
        }
    }
    values
}

/// The taint in `values`, as unverified.
fn propagate_taints(evaluator: &mut Evaluator, values: &[Value], node: NodeId) -> Values {
    (evaluator.propagate_unverified(values, node)).without(|value| value == Value::Unknown)
}

fn is_container(value: Value) -> bool {
    matches!(
        value,
        Value::Object(_) | Value::List(_) | Value::Instance(_)
    )
}
