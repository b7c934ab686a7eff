//! Converts values to strings and JSON, with holes for unknown parts.

use std::rc::Rc;

use super::{Evaluator, Expr, Key, Part, Term, Text, Value, Values};
use crate::model::{Json, JsonValue, Member};
use crate::source::{HOLE, MappedText};
use crate::syntax::{Kind, NodeId};

/// Maximum number of variants of a concatenation. Operands that would exceed it become holes.
const MAX_STRING_VARIANTS: usize = 24;
const MAX_JSON_DEPTH: usize = 12;

#[derive(Clone)]
enum StringSegment {
    Literal(NodeId),
    Mapped(Rc<MappedText>),
    Number(NodeId),
    Hole(NodeId),
}

impl Evaluator<'_> {
    /// The possible strings of `values`. `null` and `undefined` are skipped.
    pub fn render_strings(&mut self, values: &[Value]) -> Vec<String> {
        let part = Part {
            node: NodeId::NONE,
            values: values
                .iter()
                .copied()
                .filter(|value| !value.is_nullish())
                .collect(),
        };
        let mut strings = Vec::new();
        for segments in self.expand_string_variants(&part) {
            let mut string = String::new();
            for segment in segments {
                match segment {
                    StringSegment::Literal(node) => string.push_str(self.tree.name(node)),
                    StringSegment::Mapped(text) => string.push_str(text.as_str()),
                    StringSegment::Number(node) => {
                        string.push_str(&self.tree.number(node).to_string())
                    }
                    StringSegment::Hole(_) if string.ends_with(HOLE) => {}
                    StringSegment::Hole(_) => string.push_str(HOLE),
                }
            }
            if !strings.contains(&string) {
                strings.push(string);
            }
        }
        strings
    }

    /// The possible strings of `expr`.
    pub fn eval_strings(&mut self, expr: Expr) -> Vec<String> {
        let values = self.eval(expr);
        self.render_strings(&values)
    }

    /// Like [`Self::render_strings`], with each string mapped to its source locations.
    pub fn render_mapped_texts(&mut self, part: &Part) -> Vec<MappedText> {
        let tree = self.tree;
        let map_to_node = |node: NodeId, text: &str| {
            let node = if node.exists() { node } else { part.node };
            tree.script(node)
                .text
                .map_replacement(tree.span(node), text)
        };
        // Variants share most of their literals, and mapping one reads all of it.
        let mut literals = rustc_hash::FxHashMap::default();
        let mut map_segment = |segment| match segment {
            StringSegment::Literal(node) if tree.kind(node) == Kind::Text => literals
                .entry(node)
                .or_insert_with(|| tree.mapped_text(node))
                .clone(),
            StringSegment::Literal(node) => map_to_node(node, tree.name(node)),
            StringSegment::Mapped(text) => MappedText::clone(&text),
            StringSegment::Number(node) => map_to_node(node, &tree.number(node).to_string()),
            StringSegment::Hole(node) => map_to_node(node, HOLE),
        };
        let join = |segments: Vec<StringSegment>| {
            segments.into_iter().map(&mut map_segment).fold(
                map_to_node(part.node, ""),
                |mut text, segment| {
                    text.push(&segment);
                    text
                },
            )
        };
        self.expand_string_variants(part)
            .into_iter()
            .map(join)
            .collect()
    }

    fn expand_string_variants(&mut self, part: &Part) -> Vec<Vec<StringSegment>> {
        let mut variants = Vec::new();
        for &value in part.values.iter() {
            match value {
                Value::Literal(node) => variants.push(vec![StringSegment::Literal(node)]),
                Value::Number(node) => variants.push(vec![StringSegment::Number(node)]),
                Value::Text(id) if self.consume_step() => match self.get_text(id).clone() {
                    Text::Mapped(text) => variants.push(vec![StringSegment::Mapped(text)]),
                    Text::Concatenation(parts) => {
                        variants.extend(self.expand_concatenation(&parts))
                    }
                    Text::Derived { .. } => variants.push(vec![StringSegment::Hole(part.node)]),
                },
                Value::External(_) => variants.extend(
                    self.expand_url_variants(value)
                        .unwrap_or_else(|| vec![vec![StringSegment::Hole(part.node)]]),
                ),
                _ => variants.push(vec![StringSegment::Hole(part.node)]),
            }
        }
        variants
    }

    fn expand_concatenation(&mut self, parts: &[Part]) -> Vec<Vec<StringSegment>> {
        let mut prefixes = vec![Vec::new()];
        for part in parts {
            let mut suffixes = self.expand_string_variants(part);
            if suffixes.is_empty() || prefixes.len() * suffixes.len() > MAX_STRING_VARIANTS {
                suffixes = vec![vec![StringSegment::Hole(part.node)]];
            }
            match suffixes.as_slice() {
                [suffix] => prefixes
                    .iter_mut()
                    .for_each(|prefix| prefix.extend_from_slice(suffix)),
                _ => {
                    prefixes = prefixes
                        .iter()
                        .flat_map(|prefix| {
                            suffixes
                                .iter()
                                .map(move |suffix| [prefix.as_slice(), suffix].concat())
                        })
                        .collect()
                }
            }
        }
        prefixes
    }

    /// Expands `new URL(…)` and its `href` or `toString()`. A relative URL keeps only its base's origin.
    fn expand_url_variants(&mut self, value: Value) -> Option<Vec<Vec<StringSegment>>> {
        match self
            .get_external_term(value)
            .filter(|_| self.consume_step())?
        {
            Term::Member(url, "href" | "toString") | Term::Call(url, _) => {
                self.expand_url_variants(Value::External(url))
            }
            Term::New(class, site)
                if matches!(self.get_qualified_name(class).1, "URL" | "Request") =>
            {
                let (url, base) = (
                    self.eval_part(site.with_node(self.tree.child(site.node, 1))),
                    self.tree.child(site.node, 2),
                );
                let is_absolute = self
                    .render_strings(&url.values)
                    .iter()
                    .all(|url| url.contains("://"));
                if is_absolute || !base.exists() || self.get_qualified_name(class).1 == "Request" {
                    return Some(self.expand_string_variants(&url));
                }
                let bases = self.eval_strings(site.with_node(base));
                let origin = url::Url::parse(bases.first().filter(|_| bases.len() == 1)?)
                    .ok()?
                    .origin()
                    .ascii_serialization();
                let text = self
                    .tree
                    .script(base)
                    .text
                    .map_replacement(self.tree.span(base), &format!("{origin}/{HOLE}"));
                Some(vec![vec![StringSegment::Mapped(Rc::new(text))]])
            }
            _ => None,
        }
    }

    /// The JSON serialization of `part`.
    pub fn render_json(&mut self, part: &Part) -> Json {
        self.render_json_to_depth(part, MAX_JSON_DEPTH)
    }

    /// Like [`Self::render_json`], but values nested deeper than `depth` are unknown.
    pub fn render_json_to_depth(&mut self, part: &Part, depth: usize) -> Json {
        let tree = self.tree;
        // An optional value is analyzed as if it were present.
        let non_nullish = part.values.clone().without(Value::is_nullish);
        let (value, node) = match non_nullish.as_single() {
            _ if depth == 0 || !self.consume_step() => (JsonValue::Unknown, part.node),
            _ if non_nullish.is_empty() && !part.values.is_empty() => (JsonValue::Null, part.node),
            Some(Value::Bool(value)) => (JsonValue::Bool(value), part.node),
            Some(Value::Number(node)) => (JsonValue::Number(tree.number(node).into()), node),
            Some(Value::Literal(node)) => (JsonValue::String(tree.name(node).to_owned()), node),
            _ => self.render_compound_json(&non_nullish, part.node, depth),
        };
        Json {
            value,
            location: tree.locate(node),
        }
    }

    fn render_compound_json(
        &mut self,
        values: &Values,
        fallback_node: NodeId,
        depth: usize,
    ) -> (JsonValue, NodeId) {
        let all_match =
            |predicate: fn(&Value) -> bool| !values.is_empty() && values.iter().all(predicate);
        match values.first() {
            Some(&Value::Object(first)) if all_match(|value| matches!(value, Value::Object(_))) => {
                (self.render_object_json(values, depth), first.node)
            }
            Some(&Value::List(first)) => {
                let allocation_node = self.get_list(first).allocation_site.node;
                let list_node = if allocation_node.exists() {
                    allocation_node
                } else {
                    fallback_node
                };
                (self.render_array_json(values, list_node, depth), list_node)
            }
            _ if all_match(|value| matches!(value, Value::Text(_) | Value::Literal(_))) => {
                let strings = self.render_strings(values);
                (
                    if let [only] = strings.as_slice() {
                        JsonValue::String(only.clone())
                    } else {
                        JsonValue::Unknown
                    },
                    fallback_node,
                )
            }
            _ => (JsonValue::Unknown, fallback_node),
        }
    }

    fn render_object_json(&mut self, objects: &[Value], depth: usize) -> JsonValue {
        let tree = self.tree;
        let (mut members, mut is_open) = (Vec::<Member>::new(), false);
        for &object in objects {
            let (keys, has_unknown_keys) = self.collect_keys(object);
            is_open |= has_unknown_keys;
            for key in keys {
                let name = tree.name(key);
                let values =
                    self.read_property(objects, Key::Named(name), Expr::without_context(key));
                if members.iter().any(|member| member.key == name)
                    || values.as_single() == Some(Value::Undefined)
                {
                    continue;
                }
                let node = if tree.kind(key) == Kind::Property {
                    tree.first_child(key)
                } else {
                    key
                };
                members.push(Member {
                    key: name.to_owned(),
                    key_location: tree.locate(key),
                    value: self.render_json_to_depth(&Part { node, values }, depth - 1),
                });
            }
        }
        JsonValue::Object { members, is_open }
    }

    /// An array of every item that any of `lists` may contain.
    fn render_array_json(
        &mut self,
        lists: &[Value],
        fallback_node: NodeId,
        depth: usize,
    ) -> JsonValue {
        let mut items = Vec::new();
        for &list in lists {
            for item in self.collect_items(list).0 {
                for value in item.values {
                    let json = self.render_json_to_depth(
                        &Part {
                            node: if item.node.exists() {
                                item.node
                            } else {
                                fallback_node
                            },
                            values: value.into(),
                        },
                        depth - 1,
                    );
                    if value != Value::Undefined && (lists.len() == 1 || !items.contains(&json)) {
                        items.push(json);
                    }
                }
            }
        }
        JsonValue::Array(items)
    }
}
