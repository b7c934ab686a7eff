//! Substitutes placeholders in a known string, preserving the source mapping of each part.

use regress::Regex;

use super::regex_replace::{RegexMatch, substitute_matches};
use super::replacement_patterns::PatternSyntax;
use super::{ServerRuntime, UnavailableFile, UnavailableReason, formats, is_text};
use crate::dataflow::{
    CallKind, Evaluator, Expr, Invocation, Part, RegexPattern, Term, Text, Value, Values,
};
use crate::discovery::directory::prefilter::PrefilterFlags;
use crate::syntax::Kind;

#[derive(Clone, Copy)]
struct Replacement {
    /// The index of the replacement among the children of the call.
    index: usize,
    syntax: PatternSyntax,
    is_global: bool,
}

impl ServerRuntime<'_> {
    pub(super) fn eval_substitution_method(
        &self,
        evaluator: &mut Evaluator,
        receiver: Value,
        name: &str,
        site: Expr,
    ) -> Option<Values> {
        let is_python = evaluator.is_python(site.node);
        let subject = Part {
            node: site.node,
            values: receiver.into(),
        };
        match name {
            "replace" | "replaceAll" if is_text(receiver) => {
                let patterns = evaluator.eval_child(site, 1);
                let replace_all = name == "replaceAll"
                    || is_python && evaluator.tree.arguments(site.node).count() == 2;
                Some(match compile_pattern(evaluator, &patterns, false) {
                    Some((regex, is_global)) => {
                        let syntax = if is_python {
                            PatternSyntax::None
                        } else {
                            PatternSyntax::JavaScript
                        };
                        let replacement = Replacement {
                            index: 2,
                            syntax,
                            is_global: replace_all || is_global,
                        };
                        self.eval_replace(evaluator, subject, &regex, site, replacement)
                    }
                    None => evaluator.eval_replace(subject, site, replace_all),
                })
            }
            "replace" if matches!(receiver, Value::Unknown | Value::External(_)) => {
                let mut values = self.eval_bridge_injection(evaluator, site)?;
                values.insert(receiver);
                Some(values)
            }
            "replace" if is_python && matches!(receiver, Value::Tainted(_)) => {
                Some(evaluator.eval_replace(subject, site, true))
            }
            "sub" if is_python => {
                let Term::Call(_, compile_call) = evaluator.get_external_term(receiver)? else {
                    return None;
                };
                let patterns = evaluator.eval_child(compile_call, 1);
                self.eval_regex_substitution(evaluator, &patterns, site, 1)
            }
            "format" if is_python && is_text(receiver) => {
                Some(formats::eval_str_format(evaluator, subject, site))
            }
            "substitute" | "safe_substitute" if is_text(receiver) => {
                Some(formats::eval_template_substitute(evaluator, subject, site))
            }
            _ => None,
        }
    }

    /// Evaluates Python's `re.sub`. The replacement is the child of `site` at `index`.
    pub(super) fn eval_regex_substitution(
        &self,
        evaluator: &mut Evaluator,
        patterns: &Values,
        site: Expr,
        index: usize,
    ) -> Option<Values> {
        let subject =
            evaluator.eval_part(site.with_node(evaluator.tree.child(site.node, index + 1)));
        let (regex, _) = compile_pattern(evaluator, patterns, true)
            .filter(|_| subject.values.iter().any(|&value| is_text(value)))?;
        let replace_all = evaluator
            .eval_call_argument(site, index + 1, "count")
            .is_empty();
        let replacement = Replacement {
            index,
            syntax: PatternSyntax::Python,
            is_global: replace_all,
        };
        Some(self.eval_replace(evaluator, subject, &regex, site, replacement))
    }

    fn eval_replace<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        subject: Part,
        regex: &Regex,
        site: Expr,
        Replacement {
            index,
            syntax,
            is_global,
        }: Replacement,
    ) -> Values {
        let replacement = evaluator.eval_child(site, index);
        let mut is_done = false;
        let mut replacer = |evaluator: &mut Evaluator<'t>, regex_match: &RegexMatch| {
            if std::mem::replace(&mut is_done, !is_global) {
                return None;
            }
            Some(
                evaluator.flat_map_values(&replacement, |evaluator, value| match value {
                    Value::Function(function) => eval_replace_callback(evaluator, function, site),
                    Value::Literal(_) | Value::Text(_) if syntax != PatternSyntax::None => {
                        self.check_inserted_files(evaluator, value, regex_match, syntax, site);
                        expand_group_references(evaluator, value, regex_match, site)
                    }
                    other => other.into(),
                }),
            )
        };
        let replace_unknown =
            |evaluator: &mut Evaluator<'t>, part: Part| match part.values.has_taint() && index == 2
            {
                true => evaluator.eval_replace(part, site, is_global),
                false => part.values,
            };
        substitute_matches(
            evaluator,
            subject,
            regex,
            site,
            &mut replacer,
            &replace_unknown,
        )
    }

    /// Evaluates `page.replace(marker, html)` for an unknown `page`, if `html` has bridge code.
    fn eval_bridge_injection(&self, evaluator: &mut Evaluator, site: Expr) -> Option<Values> {
        let tree = evaluator.tree;
        let html = evaluator.eval_part(site.with_node(tree.child(site.node, 2)));
        let has_bridge = |text: &String| {
            text.contains("<script") && PrefilterFlags::from_html(text.as_bytes()).has_bridge
        };
        evaluator
            .render_strings(&html.values)
            .into_iter()
            .find(has_bridge)?;
        let read_location = tree.locate(site.node);
        let name = format!("{}:{}", read_location.path, read_location.line);
        let file = UnavailableFile {
            read_location,
            path: Default::default(),
            cause: UnavailableReason::Unresolved,
        };
        let source = self.log.borrow_mut().record_unavailable_file(&name, file);
        let page = Part {
            node: site.node,
            values: evaluator.create_mapped_text(source.into()).into(),
        };
        Some(evaluator.concatenate_parts(vec![html, page]))
    }
}

/// Returns the compiled pattern and whether it has the `g` flag.
fn compile_pattern(
    evaluator: &mut Evaluator,
    patterns: &Values,
    is_regex: bool,
) -> Option<(Regex, bool)> {
    if let Value::Regex(node) = patterns.as_single()? {
        let RegexPattern {
            source: pattern,
            flags,
        } = RegexPattern::from_node(evaluator.tree, node);
        return Some((Regex::with_flags(pattern, flags).ok()?, flags.contains('g')));
    }
    let text = evaluator
        .get_constant_string(patterns)
        .filter(|text| !text.is_empty())?;
    let regex = match is_regex {
        true => Regex::with_flags(&text, "is"),
        false => Regex::new(&regress::escape(&text)),
    };
    Some((regex.ok()?, false))
}

/// Evaluates a replacement callback. If it has parameters, its result may differ per match.
fn eval_replace_callback(evaluator: &mut Evaluator, function: Expr, site: Expr) -> Values {
    let results = evaluator.invoke_callees(
        &[Value::Function(function)],
        Invocation::new(site, CallKind::WithValue(Value::Unknown)),
    );
    let is_constant = evaluator.tree.kind(
        evaluator
            .tree
            .first_child(evaluator.tree.first_child(function.node)),
    ) == Kind::Empty;
    match is_constant || results.len() == 1 {
        true => results,
        false => results
            .without(|value| !matches!(value, Value::Tainted(_)))
            .into_iter()
            .chain([Value::Unknown])
            .collect(),
    }
}

/// Expands `$&`, `$1` and `\1` in the literal parts of `replacement`.
fn expand_group_references(
    evaluator: &mut Evaluator,
    replacement: Value,
    regex_match: &RegexMatch,
    site: Expr,
) -> Values {
    let pieces = match replacement {
        Value::Text(id) => match evaluator.get_text(id) {
            Text::Concatenation(parts) => parts.to_vec(),
            _ => return replacement.into(),
        },
        _ => vec![Part {
            node: site.node,
            values: replacement.into(),
        }],
    };
    let pattern = if evaluator.is_python(site.node) {
        r"\\(\d)"
    } else {
        r"\$(?:&|(\d))"
    };
    let Ok(reference_regex) = Regex::new(pattern) else {
        return replacement.into();
    };
    let mut expand_group = |evaluator: &mut Evaluator, reference: &RegexMatch| {
        let index = reference
            .group(1)
            .map_or(Some(0), |digit| digit.parse().ok())?;
        Some(
            evaluator
                .create_mapped_text(regex_match.text.slice(regex_match.groups.group(index)?))
                .into(),
        )
    };
    let mut parts = Vec::new();
    for piece in pieces {
        parts.push(match piece.values.as_single() {
            Some(Value::Literal(_)) => Part {
                node: piece.node,
                values: substitute_matches(
                    evaluator,
                    piece,
                    &reference_regex,
                    site,
                    &mut expand_group,
                    &|_, part| part.values,
                ),
            },
            _ => piece,
        });
    }
    evaluator.concatenate_parts(parts)
}
