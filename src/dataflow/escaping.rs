//! Determines which markup delimiters an escaping function removes.

use std::rc::Rc;

use super::{
    CallKind, Evaluator, Expr, Invocation, Part, RegexPattern, SanitizationFlags, Value, Values,
};
use crate::source::{HOLE, MappedText, SourceFile};
use crate::syntax::{Kind, NodeId};

/// Each character that can terminate an injection context, and the flag that its absence sets.
pub(super) const MARKUP_DELIMITERS: [(&str, SanitizationFlags); 7] = [
    ("`", SanitizationFlags::BACKTICK),
    ("$", SanitizationFlags::DOLLAR_SIGN),
    ("<", SanitizationFlags::ANGLE_BRACKET),
    ("\"", SanitizationFlags::DOUBLE_QUOTE),
    ("'", SanitizationFlags::SINGLE_QUOTE),
    (" ", SanitizationFlags::SPACE),
    (":", SanitizationFlags::SCHEME),
];

pub(super) const HTML_ENTITIES: [(&[&str], SanitizationFlags); 3] = [
    (
        &["&lt;", "&#60;", "&#x3c;"],
        SanitizationFlags::ANGLE_BRACKET,
    ),
    (
        &["&quot;", "&#34;", "&#x22;"],
        SanitizationFlags::DOUBLE_QUOTE,
    ),
    (
        &["&#39;", "&#039;", "&#x27;", "&apos;"],
        SanitizationFlags::SINGLE_QUOTE,
    ),
];

impl Evaluator<'_> {
    pub fn compile_regex(&mut self, node: NodeId) -> Option<Rc<regress::Regex>> {
        let pattern = RegexPattern::from_node(self.tree, node);
        let compile = || {
            regress::Regex::with_flags(pattern.source, pattern.flags)
                .ok()
                .map(Rc::new)
        };
        self.syntax_facts
            .regexes
            .entry(pattern)
            .or_insert_with(compile)
            .clone()
    }

    /// Whether `regex` matches `character` at any position in a string.
    pub(super) fn always_matches_character(&mut self, regex: NodeId, character: &str) -> bool {
        self.compile_regex(regex).is_some_and(|regex| {
            regex.find(character).is_some()
                && regex
                    .find_iter(&format!("a{character}a"))
                    .any(|regex_match| regex_match.range.contains(&1))
        })
    }

    pub fn eval_replace(&mut self, subject: Part, site: Expr, replaces_all: bool) -> Values {
        let (patterns, replacements) = (self.eval_child(site, 1), self.eval_child(site, 2));
        // A dynamic pattern with a replacer function may be built from an escape table.
        let is_dynamic = patterns
            .iter()
            .all(|pattern| matches!(pattern, Value::Unknown));
        if is_dynamic
            && replacements
                .iter()
                .any(|replacement| replacement.is_callable())
        {
            return self.eval_unresolved_call(site, subject.values.first().copied());
        }
        if self.decodes_entities(&patterns, &replacements) {
            return self.eval_decoded(&subject.values);
        }
        let mut sanitization = SanitizationFlags::empty();
        for (character, character_flag) in MARKUP_DELIMITERS {
            let matches_character = |evaluator: &mut Self, pattern: Value| match pattern {
                Value::Regex(node) => {
                    RegexPattern::from_node(evaluator.tree, node)
                        .flags
                        .contains('g')
                        && evaluator.always_matches_character(node, character)
                }
                Value::Literal(node) => replaces_all && evaluator.tree.name(node) == character,
                _ => false,
            };
            if !patterns.is_empty()
                && patterns
                    .iter()
                    .all(|&pattern| matches_character(self, pattern))
            {
                sanitization |= self.compute_replacement_sanitization(
                    character,
                    character_flag,
                    &replacements,
                    site,
                );
            }
        }
        let mut values = self
            .eval_attribute_substitution(&subject, &patterns, &replacements)
            .unwrap_or_default();
        values.extend(self.derive_string(subject, sanitization));
        // The replacement may be tainted too, as when a template placeholder is substituted.
        let is_taint_mode = self.is_taint_mode();
        let inserted = self.flat_map_values(&replacements, |evaluator, replacement| {
            match replacement.is_callable() {
                // The match itself has been accounted for, so only other data matters.
                true if !sanitization.is_empty() => {
                    let results = evaluator.invoke_callees(
                        &[replacement],
                        Invocation::new(site, CallKind::WithValue(Value::Scalar)),
                    );
                    evaluator
                        .collect_taints(&results)
                        .without(|value| value == Value::Unknown)
                }
                true => evaluator
                    .invoke_callees(&[replacement], Invocation::new(site, CallKind::Callback)),
                false => replacement.into(),
            }
        });
        values.extend(inserted.without(|value| match value {
            Value::Tainted(_) | Value::Text(_) => false,
            Value::Unknown | Value::External(_) => !is_taint_mode,
            _ => true,
        }));
        values
    }

    /// The markup that a replacement such as `<a href="$2">` builds, in which a part of `subject`
    /// becomes an attribute's value.
    fn eval_attribute_substitution(
        &mut self,
        subject: &Part,
        patterns: &[Value],
        replacements: &[Value],
    ) -> Option<Values> {
        let (&[Value::Regex(regex)], &[Value::Literal(replacement)], true) =
            (patterns, replacements, self.is_taint_mode())
        else {
            return None;
        };
        let tree = self.tree;
        let template = tree.name(replacement);
        let (prefix, rest) = template.split_at(template.find("=\"$")? + 2);
        let index = rest[1..].chars().next()?.to_digit(10)?;
        let pattern = RegexPattern::from_node(self.tree, regex);
        let (may_hold_quote, has_fixed_start) = pattern.inspect_group(index, b'"')?;
        let mut sanitization = SanitizationFlags::empty();
        sanitization.set(SanitizationFlags::DOUBLE_QUOTE, !may_hold_quote);
        sanitization.set(
            SanitizationFlags::SCHEME,
            has_fixed_start || !pattern.inspect_group(index, b':')?.0,
        );
        let taints = self
            .collect_taints(&subject.values)
            .without(|value| value == Value::Unknown);
        let values = self.derive_string(
            Part {
                node: replacement,
                values: taints,
            },
            sanitization,
        );
        let [prefix, suffix] = [prefix, &rest[2..]].map(|text| Part {
            node: replacement,
            values: self
                .create_mapped_text(
                    tree.script(replacement)
                        .text
                        .map_replacement(tree.span(replacement), text),
                )
                .into(),
        });
        values.has_taint().then(|| {
            self.concatenate_parts(vec![
                prefix,
                Part {
                    node: replacement,
                    values,
                },
                suffix,
            ])
        })
    }

    /// Whether a replacement turns the entity for `<` back into the character.
    fn decodes_entities(&mut self, patterns: &[Value], replacements: &[Value]) -> bool {
        let (entities, _) = HTML_ENTITIES[0];
        let matches_entity = patterns.iter().any(|&pattern| match pattern {
            Value::Regex(node)
                if RegexPattern::from_node(self.tree, node)
                    .source
                    .contains('&') =>
            {
                self.compile_regex(node).is_some_and(|regex| {
                    entities.iter().any(|entity| {
                        regex
                            .find(entity)
                            .is_some_and(|found| found.range.len() == entity.len())
                    })
                })
            }
            Value::Literal(node) => entities.contains(&self.tree.name(node)),
            _ => false,
        });
        let tree = self.tree;
        let is_entity = |node| {
            tree.literal(node)
                .is_some_and(|text| text.starts_with('&') && text.len() > 2)
                && tree.kind(tree.parent(node)) != Kind::Binary
        };
        let may_be_bracket = |replacement: &Value| match *replacement {
            Value::Literal(node) => tree.name(node) == "<",
            // A callback that keeps entities intact also lists the characters that it escapes.
            Value::Function(function) => !tree.subtree(function.node).any(is_entity),
            _ => false,
        };
        let matches_bracket = |pattern: &Value| matches!(*pattern, Value::Regex(node) if self.always_matches_character(node, "<"));
        matches_entity
            && replacements.iter().any(may_be_bracket)
            && !patterns.iter().any(matches_bracket)
    }

    fn compute_replacement_sanitization(
        &mut self,
        character: &str,
        character_flag: SanitizationFlags,
        replacements: &[Value],
        site: Expr,
    ) -> SanitizationFlags {
        let literal = self
            .tree
            .key_nodes_named(character)
            .next()
            .map(Value::Literal);
        let callback_argument = literal.unwrap_or_else(|| {
            self.create_mapped_text(MappedText::from(SourceFile::new("", character.to_owned())))
        });
        let results = self.flat_map_values(replacements, |evaluator, replacement| {
            if replacement.is_callable() {
                evaluator.invoke_callees(
                    &[replacement],
                    Invocation::new(site, CallKind::WithValue(callback_argument)),
                )
            } else {
                replacement.into()
            }
        });
        let texts = self.render_strings(&results);
        if texts
            .iter()
            .any(|text| text.contains(character) || text.contains("$&"))
        {
            let is_backslash_escaped = character_flag == SanitizationFlags::SINGLE_QUOTE
                && texts.iter().all(|text| text.starts_with('\\'));
            return if is_backslash_escaped {
                SanitizationFlags::SCRIPT_STRING
            } else {
                SanitizationFlags::empty()
            };
        }
        // HTML entities are decoded before an event handler attribute runs.
        let survives_entity_decoding = character_flag == SanitizationFlags::SINGLE_QUOTE
            && !texts
                .iter()
                .any(|text| text.starts_with('&') || text.contains(HOLE));
        if survives_entity_decoding {
            character_flag | SanitizationFlags::SCRIPT_STRING
        } else {
            character_flag
        }
    }

    /// The substrings returned by `split`, which cannot contain the separator.
    pub(super) fn eval_split(&mut self, subject: Part, site: Expr) -> Values {
        let tree = self.tree;
        let separator = tree.literal(tree.child(site.node, 1));
        let joiner = match tree.find_method_call(site.node) {
            Some(("join", call)) => tree.literal(tree.child(call, 1)).unwrap_or_default(),
            _ => "",
        };
        if joiner == "<"
            && separator.is_some_and(|separator| HTML_ENTITIES[0].0.contains(&separator))
        {
            return self.eval_decoded(&subject.values);
        }
        let sanitization = MARKUP_DELIMITERS
            .iter()
            .find(|(character, _)| separator == Some(character) && !joiner.contains(character))
            .map_or(SanitizationFlags::empty(), |entry| entry.1);
        self.derive_string(subject, sanitization)
    }
}
