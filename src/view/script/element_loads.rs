//! Collects the resource loads caused by element attributes that scripts set.

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Expr, Value};
use crate::model::facts::{LoadKind, ResourceLoad};
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId};
use crate::view::markup::{has_valid_hash, parse_srcset};

const URL_ATTRIBUTES: [&str; 5] = ["src", "srcset", "href", "poster", "action"];

impl ScriptAnalyzer<'_> {
    pub(super) fn collect_attribute_loads(&mut self) {
        let tree = self.tree;
        for key in URL_ATTRIBUTES {
            for target in self
                .find_member_assignments(key)
                .into_iter()
                .filter(|target| tree.kind(tree.parent(target.node)) == Kind::Assign)
            {
                self.collect_attribute_load(
                    target.with_node(tree.first_child(target.node)),
                    key,
                    target.with_node(tree.child(tree.parent(target.node), 1)),
                );
            }
            for property in self.find_properties(key) {
                self.collect_prop_load(property);
            }
        }
        for (key, call) in self.find_set_attribute_calls(|key| URL_ATTRIBUTES.contains(&key)) {
            self.collect_attribute_load(call.object, key, self.get_argument(call, 1));
        }
    }

    fn collect_attribute_load(&mut self, element: Expr, key: &str, url: Expr) {
        let elements = self.evaluate_values(element, step_budget::SHALLOW);
        if !elements
            .iter()
            .any(|value| matches!(value, Value::Unknown | Value::External(_)))
        {
            return;
        }
        let tag = elements.iter().find_map(|&value| self.get_tag_name(value));
        self.record_element_load(tag.as_deref(), key, url, |analyzer, attribute_name| {
            analyzer.resolve_attribute_values(element, attribute_name)
        });
    }

    /// Handles a prop of a virtual element, or a property in `Object.assign(element, {…})`.
    fn collect_prop_load(&mut self, property: NodeId) {
        let tree = self.tree;
        let props = Expr::without_context(tree.parent(property));
        let call = props.with_node(tree.parent(props.node));
        let first_argument = call.with_node(tree.child(call.node, 1));
        if tree.kind(call.node) != Kind::Call || tree.child(call.node, 2) != props.node {
            return;
        }
        let tag = match tree.literal(first_argument.node) {
            Some(tag) => Some(tag.to_ascii_lowercase()),
            None if tree.name(tree.first_child(call.node)) == "assign" => {
                self.resolve_tag_name(first_argument)
            }
            None if tree.name(property) == "src"
                && self
                    .evaluator
                    .run_with_budget(step_budget::MEDIUM, |evaluator| {
                        evaluator.is_element_creation(call)
                    })
                    .0 =>
            {
                // The component is unresolved, but it probably loads its `src` prop.
                return self.record_unresolved_load(LoadKind::AnyResource, property);
            }
            None => None,
        };
        if tag.is_some() {
            self.record_element_load(
                tag.as_deref(),
                tree.name(property),
                props.with_node(tree.first_child(property)),
                |analyzer, attribute_name| {
                    Vec::from_iter(
                        tree.find_property(props.node, attribute_name)
                            .map(|sibling| {
                                analyzer
                                    .resolve_constant_string(
                                        props.with_node(tree.first_child(sibling)),
                                    )
                                    .unwrap_or_default()
                            }),
                    )
                },
            );
        }
    }

    /// `get_attribute_values` returns the values of another attribute of the same element.
    fn record_element_load(
        &mut self,
        tag: Option<&str>,
        key: &str,
        url: Expr,
        get_attribute_values: impl Fn(&mut Self, &'static str) -> Vec<String>,
    ) {
        let kind = match (tag, key) {
            (Some("script"), "src" | "href") => LoadKind::Script,
            (Some("img" | "input"), "src" | "srcset")
            | (Some("video"), "poster")
            | (Some("image"), "href") => LoadKind::Image,
            (Some("video" | "audio" | "track"), "src") => LoadKind::Media,
            (Some("iframe" | "frame"), "src") => LoadKind::Frame,
            (Some("embed"), "src") => LoadKind::Object,
            (Some("form"), "action") => LoadKind::FormAction,
            (Some("base"), "href") => LoadKind::Base,
            (Some("link"), "href") => match get_attribute_values(self, "rel")
                .first()
                .map(String::as_str)
            {
                Some("stylesheet") => LoadKind::Style,
                Some("modulepreload") => LoadKind::Script,
                Some("preconnect" | "dns-prefetch" | "canonical" | "icon") => return,
                _ => return self.record_unresolved_load(LoadKind::AnyResource, url.node),
            },
            (None | Some("source"), "src" | "srcset") => LoadKind::AnyResource,
            _ => return,
        };
        let has_integrity = kind == LoadKind::Script && {
            let values = get_attribute_values(self, "integrity");
            !values.is_empty() && values.iter().all(|it| has_valid_hash(it))
        };
        let is_no_cors = has_integrity
            && (get_attribute_values(self, "type").iter()).all(|it| it != "module")
            && ["crossOrigin", "crossorigin"]
                .iter()
                .all(|name| get_attribute_values(self, name).is_empty());
        let initial_load_count = self.facts.loads.len();
        self.record_load(kind, url, has_integrity);
        for load in self.facts.loads.split_off(initial_load_count) {
            let urls = match key {
                "srcset" => (parse_srcset(&load.url).into_iter())
                    .map(|range| &load.url[range])
                    .collect(),
                // Without a `tag`, the object may not be an element, so only absolute URLs are kept.
                _ if tag.is_none() && !load.url.contains("://") => vec![HOLE],
                _ => vec![load.url.as_str()],
            };
            self.facts
                .loads
                .extend(urls.into_iter().map(|url| ResourceLoad {
                    url: url.to_owned(),
                    is_no_cors,
                    ..load.clone()
                }));
        }
        if kind == LoadKind::Script {
            self.facts
                .unanalyzed_scripts
                .push(self.tree.locate(url.node));
        }
    }
}
