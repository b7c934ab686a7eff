//! Finds objects with the shape of a `resources/read` item or a `resources/list` entry.

use super::definitions::{DefinitionForm, set_json_path};
use super::extractor;
use super::extractor::{AppExtractor, MIME_KEYS, SCHEME, URI_KEYS};
use super::html::ExtractedHtml;
use super::requests::{find_objects_with_keys, infer_requested_uri};
use super::resources::Resource;
use super::selectors::Declaration;
use crate::dataflow::{CallKind, Evaluator, Expr, Invocation, Part, Value, Values};
use crate::discovery::registration::Page;
use crate::discovery::runtime::LookupCase;
use crate::model::{Json, JsonValue, Member};
use crate::source::HOLE;
use crate::syntax::{Flags, Kind, NodeId, Tree};

pub const CONTENT_KEYS: [&str; 4] = ["text", "blob", "content", "htmlString"];
/// Keys under which a view description has its HTML, its file path, or a function that returns it.
const HTML_KEYS: [&str; 6] = ["html", "path", "fn", "read", "load", "getText"];

impl<'t> AppExtractor<'t> {
    /// Collects the items and entries that are not part of a registration.
    pub fn collect_unregistered_resources(&mut self) -> Vec<Resource> {
        let tree = self.tree;
        let keys = [&URI_KEYS[..], &MIME_KEYS].concat();
        let mut objects: Vec<_> = self
            .find_properties(&keys)
            .into_iter()
            .map(|it| tree.parent(it))
            .collect();
        objects.sort_unstable();
        objects.dedup();
        objects.retain(|&it| tree.kind(it) == Kind::Object);
        let descriptors = self.find_descriptors(&objects);
        objects.retain(|it| !self.claimed_objects.contains(it));
        let mut resources = Vec::new();
        for object in objects {
            let is_item = self.find_content_node(object).is_some();
            let is_entry = self
                .find_property_value(
                    object,
                    &[&["name", "title", "_meta"][..], &MIME_KEYS, &HTML_KEYS].concat(),
                )
                .is_some();
            if !(is_item || is_entry) || !self.may_be_app_resource(object) {
                continue;
            }
            for env in self.collect_contexts(&[object]) {
                for choice in self.run_query(|evaluator| {
                    evaluator.split_by_lookup(&[object], env, find_objects_with_keys)
                }) {
                    let object = Expr {
                        node: object,
                        env: choice.env,
                    };
                    resources.extend(match is_item && !descriptors.contains(&object.node) {
                        true => self.extract_unregistered_item(object, choice),
                        false => Vec::from_iter(self.extract_entry(object)),
                    });
                }
            }
        }
        resources
    }

    /// Finds the private records among `objects`: those whose content an item copies, and which
    /// are not sent themselves.
    fn find_descriptors(&mut self, objects: &[NodeId]) -> Vec<NodeId> {
        let tree = self.tree;
        let mut descriptors = Vec::new();
        for &item in objects {
            let content = (self.find_content_node(item))
                .filter(|&it| matches!(tree.kind(it), Kind::Member | Kind::Index))
                .filter(|_| find_result_block(tree, item).is_none());
            let Some(content) = content else { continue };
            let owners =
                self.run_shallow_query(|it| it.eval_child(Expr::without_context(content), 0));
            descriptors.extend(owners.iter().filter_map(|owner| match owner {
                Value::Object(object) if object.node != item => Some(object.node),
                _ => None,
            }));
        }
        descriptors.retain(|&it| {
            tree.name(tree.parent(tree.parent(it))) != "contents"
                && find_result_block(tree, it).is_none()
        });
        descriptors
    }

    fn find_content_node(&self, object: NodeId) -> Option<NodeId> {
        let tree = self.tree;
        let call = tree.parent(object);
        let is_wrapped = tree.has_flags(object, Flags::KEYWORDS)
            && tree.name(tree.first_child(call)).ends_with("Content");
        let positional = Some(tree.child(call, 1)).filter(|&it| is_wrapped && it != object);
        self.find_property_value(object, &CONTENT_KEYS)
            .or(positional)
    }

    fn may_be_app_resource(&mut self, object: NodeId) -> bool {
        let (uri, mime) = (
            self.find_property_value(object, &URI_KEYS),
            self.find_property_value(object, &MIME_KEYS),
        );
        let literal_type = mime.and_then(|it| self.tree.literal(it));
        if literal_type.is_some_and(|it| !it.starts_with("text/html"))
            && uri.and_then(|it| self.tree.literal(it)).is_none()
        {
            return false;
        }
        let has_app_uri = uri.is_some_and(|uri| {
            self.run_shallow_query(|evaluator| {
                let values = evaluator.eval(Expr::without_context(uri));
                !extractor::collect_app_uris(evaluator, &values).is_empty()
            })
        });
        has_app_uri || mime.is_some_and(|mime| self.has_app_mime_type(Expr::without_context(mime)))
    }

    fn has_app_mime_type(&mut self, mime: Expr) -> bool {
        self.run_shallow_query(|evaluator| {
            let values = evaluator.eval(mime);
            extractor::contains_app_mime_type(evaluator, &values)
        })
    }

    fn extract_unregistered_item(&mut self, object: Expr, choice: LookupCase) -> Vec<Resource> {
        let tree = self.tree;
        let uri = self
            .evaluate_uri(object)
            .or_else(|| self.run_query(|evaluator| infer_requested_uri(evaluator, object, choice)));
        let mime = self.find_property_value(object.node, &MIME_KEYS);
        let is_app = uri.as_ref().is_some_and(|uri| uri.starts_with(SCHEME))
            || mime.is_some_and(|mime| self.has_app_mime_type(object.with_node(mime)));
        if !is_app {
            return Vec::new();
        }
        let resource = Resource {
            uri,
            result_block: find_result_block(tree, object.node).map(|block| tree.locate(block)),
            ..Resource::new(tree.locate(object.node))
        };
        let content = self
            .find_content_node(object.node)
            .map(|node| object.with_node(node));
        let table = content
            .filter(|_| resource.uri.is_none())
            .map(|it| self.extract_page_table(it));
        match table.filter(|table| !table.is_empty()) {
            None => Vec::from_iter(self.extract_item(object, resource)),
            Some(table) => (table.into_iter())
                .map(|(uri, html)| Resource {
                    uri: Some(uri),
                    item: Some(self.extract_json(object, DefinitionForm::Wire)),
                    html: Some(self.extract_html(&html, object.env)),
                    ..resource.clone()
                })
                .collect(),
        }
    }

    /// Returns the `(URI, HTML)` pairs of a table lookup such as `text: PAGES[uri]`.
    fn extract_page_table(&mut self, content: Expr) -> Vec<(String, Part)> {
        let mut table = Vec::new();
        for value in self.evaluate_expr(content) {
            let uris = self.run_query(|evaluator| {
                let keys = evaluator.find_entry_keys(content, value);
                extractor::collect_app_uris(evaluator, &keys)
            });
            let html = Part {
                node: content.node,
                values: value.into(),
            };
            table.extend(uris.into_iter().map(|uri| (uri, html.clone())));
        }
        table
    }

    /// Completes `partial_resource` with the read item `object`. Returns `None` if it is not a view.
    pub fn extract_item(&mut self, object: Expr, partial_resource: Resource) -> Option<Resource> {
        let node = self.find_content_node(object.node);
        let values = match node {
            Some(node) => self.evaluate_expr(object.with_node(node)),
            None => self.run_query(|evaluator| {
                extractor::get_first_member(evaluator, &[Value::Object(object)], &CONTENT_KEYS)
            }),
        };
        // MCP-UI nests the HTML one level deeper, or has a URL instead.
        let is_nested = values.iter().any(|it| matches!(it, Value::Object(_)));
        let content = Part {
            node: node.unwrap_or(object.node),
            values,
        };
        let mut item = self.extract_json(object, DefinitionForm::Wire);
        let extracted = match is_nested {
            true => self.extract_mcp_ui_content(object, content, &mut item)?,
            false => self.extract_html(&content, object.env),
        };
        let mime = item.get("mimeType").and_then(|it| it.as_str());
        if mime.is_some_and(|it| !it.starts_with("text/html")) && !extracted.has_markup {
            return None;
        }
        // A library adds fields to the other forms before they are sent.
        let is_sent_as_is =
            !is_nested && (mime.is_some() || !self.tree.has_flags(object.node, Flags::KEYWORDS));
        Some(Resource {
            uri: partial_resource.uri.or_else(|| self.evaluate_uri(object)),
            location: item.location.clone(),
            item: Some(if is_sent_as_is {
                item
            } else {
                add_unknown_member(item, "mimeType")
            }),
            html: Some(extracted),
            ..partial_resource
        })
    }

    /// Reads the options of MCP-UI's `createUIResource`, and merges their metadata into `item`.
    fn extract_mcp_ui_content(
        &mut self,
        object: Expr,
        content: Part,
        item: &mut Json,
    ) -> Option<ExtractedHtml> {
        let options = Part {
            node: object.node,
            values: Value::Object(object).into(),
        };
        for selector in ["metadata", "resourceProps._meta"] {
            let meta = self.select_values(&Declaration::Value(object, options.clone()), selector);
            if !meta.values.is_empty() {
                let meta = self.render_metadata(&meta);
                set_json_path(item, &["_meta"], meta);
            }
        }
        let content = Declaration::Value(object, content);
        let [html, url] = ["htmlString", "iframeUrl"].map(|key| self.select_values(&content, key));
        if !html.values.is_empty() {
            return Some(self.extract_html(&html, object.env));
        }
        let location = self.tree.locate(url.node);
        let url = self.run_query(|it| it.render_strings(&url.values)).pop()?;
        Some(ExtractedHtml {
            pages: vec![Page::Frame { url, location }],
            ..ExtractedHtml::default()
        })
    }

    fn extract_entry(&mut self, object: Expr) -> Option<Resource> {
        let uri = self
            .evaluate_uri(object)
            .filter(|uri| uri.starts_with(SCHEME) && !uri.contains(HOLE))?;
        let html = self
            .find_property_value(object.node, &HTML_KEYS)
            .or_else(|| self.find_content_node(object.node))
            .map(|node| {
                let values = self.run_query(|evaluator| {
                    evaluate_html_property(evaluator, object.with_node(node))
                });
                Part { node, values }
            });
        let is_model = self.tree.has_flags(object.node, Flags::KEYWORDS);
        let is_listed = self.find_property_value(object.node, &MIME_KEYS).is_some()
            && self.find_content_node(object.node).is_none();
        let entry = self.extract_json(object, DefinitionForm::Description);
        Some(Resource {
            uri: Some(uri),
            html: html.map(|html| self.extract_html(&html, object.env)),
            has_unknown_item: !is_model || entry.get("_meta").is_none() && !is_listed,
            is_listed,
            is_description: true,
            entry: Some(entry),
            ..Resource::new(self.tree.locate(object.node))
        })
    }

    fn evaluate_uri(&mut self, object: Expr) -> Option<String> {
        let node = self.find_property_value(object.node, &URI_KEYS)?;
        self.run_query(|evaluator| {
            let values = evaluator.eval(object.with_node(node));
            extractor::take_single_uri(extractor::collect_uris(evaluator, &values))
        })
    }
}

/// Adds `key` with an unknown value, unless `json` already has it.
fn add_unknown_member(mut json: Json, key: &str) -> Json {
    let (is_set, location) = (json.get(key).is_some(), json.location.clone());
    if let (false, JsonValue::Object { members, .. }) = (is_set, &mut json.value) {
        members.push(Member {
            key: key.to_owned(),
            key_location: location.clone(),
            value: Json {
                value: JsonValue::Unknown,
                location,
            },
        });
    }
    json
}

pub fn evaluate_html_property(evaluator: &mut Evaluator, html: Expr) -> Values {
    let values = evaluator.eval(html);
    evaluator.flat_map_values(&values, |evaluator, value| match value {
        Value::Function(_) => {
            evaluator.invoke_callees(&[value], Invocation::new(html, CallKind::Callback))
        }
        _ => value.into(),
    })
}

/// Finds the tool result's content block that embeds `item`, or the call that creates one.
fn find_result_block(tree: &Tree, item: NodeId) -> Option<NodeId> {
    let outer = tree
        .ancestors(item)
        .take(3)
        .find(|&outer| match tree.kind(outer) {
            Kind::Property => tree.name(outer) == "resource",
            Kind::Call => matches!(
                tree.name(tree.first_child(outer)),
                "createUIResource" | "create_ui_resource"
            ),
            _ => false,
        })?;
    Some(if tree.kind(outer) == Kind::Property {
        tree.parent(outer)
    } else {
        outer
    })
}
