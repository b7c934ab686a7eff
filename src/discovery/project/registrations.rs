//! Finds calls that register a resource: a `ui://` URI and a handler that returns its content.

use super::definitions::DefinitionForm;
use super::extractor::{AppExtractor, MIME_KEYS};
use super::items::CONTENT_KEYS;
use super::resources::Resource;
use super::selectors::Declaration;
use super::{definitions, extractor};
use crate::dataflow::{CallKind, Evaluator, Expr, Invocation, Part, Term, Value, Values};
use crate::discovery::runtime::find_package;
use crate::syntax::{Flags, Kind, NodeId};

/// Maximum nesting depth of lists and results around an item.
const MAX_WRAPPER_DEPTH: usize = 4;
/// Keys under which an options object has the function that returns the content.
const HANDLER_KEYS: [&str; 5] = ["handler", "read", "load", "callback", "resolve"];

impl AppExtractor<'_> {
    pub fn collect_registrations(&mut self) -> Vec<Resource> {
        let mut resources = Vec::new();
        for call in self.find_nodes(Kind::Call) {
            if !self.may_register_resource(call) {
                continue;
            }
            let tree = self.tree;
            let inputs: Vec<_> = tree
                .arguments(call)
                .chain(self.find_decorated_function(call))
                .collect();
            for env in self.collect_contexts(&inputs) {
                resources.extend(self.extract_registration(Expr { node: call, env }));
            }
        }
        resources
    }

    fn may_register_resource(&mut self, call: NodeId) -> bool {
        let tree = self.tree;
        let name = tree.name(tree.first_child(call));
        let argument_count = tree.arguments(call).count();
        let is_named = (name.ends_with("resource") || name.ends_with("Resource"))
            && (argument_count > 1
                || self.find_decorated_function(call).is_some()
                || tree.keyword_arguments(call).is_some());
        let has_mime_type =
            (tree.arguments(call)).any(|it| self.find_property_value(it, &MIME_KEYS).is_some());
        let has_shape = has_mime_type && self.find_decorated_function(call).is_some()
            || argument_count > 2
                && (has_mime_type || tree.kind(tree.last_child(call)) == Kind::Function);
        (is_named || has_shape)
            && tree.arguments(call).any(|argument| {
                self.run_shallow_query(|evaluator| {
                    let values = evaluator.eval(Expr::without_context(argument));
                    !extractor::collect_app_uris(evaluator, &values).is_empty()
                        || has_app_mime_member(evaluator, &values)
                })
            })
    }

    /// Returns `function` in `call(…)(function)`, the lowered form of a decorator.
    pub fn find_decorated_function(&self, call: NodeId) -> Option<NodeId> {
        let outer = self.tree.find_call_by_callee(call)?;
        self.tree.arguments(outer).next()
    }

    fn extract_registration(&mut self, site: Expr) -> Vec<Resource> {
        let tree = self.tree;
        let nodes = tree
            .arguments(site.node)
            .chain(self.find_decorated_function(site.node));
        let arguments: Vec<_> = nodes
            .map(|node| self.run_query(|evaluator| evaluator.eval_part(site.with_node(node))))
            .collect();
        let config = arguments
            .iter()
            .rev()
            .find_map(|part| match part.values.as_single()? {
                Value::Object(config) => Some(config),
                _ => None,
            });
        let uri = self.find_registered_uri(&arguments, config);
        let location = tree.locate(site.node);
        let is_python = self.is_python(site.node);
        let entry = match config {
            Some(config) => self.extract_json(config, DefinitionForm::Wire),
            None => {
                let is_open = arguments
                    .iter()
                    .skip(2)
                    .any(|it| it.values.contains(&Value::Unknown));
                definitions::create_json_object(Vec::new(), is_open, location.clone())
            }
        };
        self.claimed_objects
            .extend(config.map(|config| config.node));
        let registered = Resource {
            uri,
            content_error: self.describe_serialized_result(site, &arguments),
            entry: Some(entry),
            ..Resource::new(location)
        };
        let Some(contents) = self.evaluate_contents(site, &arguments) else {
            self.claimed_objects
                .retain(|&node| config.is_none_or(|config| config.node != node));
            return Vec::new();
        };
        let (items, html): (Vec<_>, Vec<_>) = contents
            .values
            .iter()
            .partition(|it| matches!(it, Value::Object(_)));
        let mut resources = Vec::new();
        for item in items {
            if let Value::Object(item) = item {
                self.claimed_objects.insert(item.node);
                resources.extend(self.extract_item(item, registered.clone()));
            }
        }
        if resources.is_empty() {
            let html = Part {
                values: html.into_iter().collect(),
                ..contents
            };
            resources.push(Resource {
                html: Some(self.extract_html(&html, site.env)),
                // In Python the SDK builds the item. Otherwise unresolved handler code builds it.
                has_unknown_item: !is_python,
                ..registered
            });
        }
        resources
    }

    /// Python's `@resource` builds the read item itself, and serializes a dict result as JSON.
    fn describe_serialized_result(&mut self, site: Expr, arguments: &[Part]) -> Option<String> {
        let tree = self.tree;
        let callee = site.with_node(tree.first_child(site.node));
        if !self.is_python(site.node) || tree.name(callee.node) != "resource" {
            return None;
        }
        self.find_decorated_function(site.node)?;
        let handlers = &arguments.last()?.values;
        let is_serialized = self.run_query(|evaluator| {
            let is_sdk = (evaluator.eval(callee).iter().filter_map(|it| it.as_external()))
                .map(|term| find_package(evaluator, term).0.split('.').next())
                .any(|package| matches!(package, Some("mcp" | "fastmcp")));
            let results = evaluator.invoke_callees(handlers, Invocation::new(site, CallKind::Callback));
            let results = evaluator.flat_map_values(&results, |evaluator, value| match value {
                Value::List(_) => evaluator.eval_elements(&[value]),
                _ => value.into(),
            });
            let is_dict = |value: &Value| matches!(value, Value::Object(it) if !tree.has_flags(it.node, Flags::KEYWORDS));
            is_sdk && !results.is_empty() && results.iter().all(is_dict)
        });
        is_serialized.then(|| {
            "the handler returns a dict, which the SDK serializes as JSON, instead of the HTML string".to_owned()
        })
    }

    fn find_registered_uri(&mut self, arguments: &[Part], config: Option<Expr>) -> Option<String> {
        let find_last_uri =
            |extractor: &mut Self, uri_collector: fn(&mut Evaluator, &[Value]) -> Vec<String>| {
                let mut uri_lists = arguments.iter().rev().map(|part| {
                    extractor.run_query(|evaluator| uri_collector(evaluator, &part.values))
                });
                uri_lists.find_map(|uris| {
                    extractor::take_single_uri(uris)
                        .filter(|uri| uri.contains("://") && !uri.contains('<'))
                })
            };
        find_last_uri(self, extractor::collect_app_uris)
            .or_else(|| config.and_then(|_| find_last_uri(self, extractor::collect_uris)))
    }

    /// Evaluates the items and strings that the handler returns, or the HTML passed instead of one.
    fn evaluate_contents(&mut self, site: Expr, arguments: &[Part]) -> Option<Part> {
        let tree = self.tree;
        let name = tree.name(tree.first_child(site.node));
        let is_named =
            name.ends_with("esource") || self.find_decorated_function(site.node).is_some();
        if name.contains("html") {
            let values = self.run_query(|evaluator| evaluator.eval_call_argument(site, 1, "html"));
            return Some(Part {
                node: site.node,
                values,
            });
        }
        let is_handler = |part: &Part| part.values.iter().any(|it| it.is_callable());
        let handler = arguments
            .iter()
            .rfind(|it| is_handler(it))
            .cloned()
            .or_else(|| {
                let options =
                    Declaration::Value(site, arguments.last().filter(|_| is_named)?.clone());
                (HANDLER_KEYS
                    .iter()
                    .map(|key| self.select_values(&options, key)))
                .find(is_handler)
            });
        let Some(handler) = handler else {
            let has_unknown_handler = is_named
                && (self.find_decorated_function(site.node).is_some()
                    || tree
                        .name(tree.first_child(site.node))
                        .starts_with("register"));
            return has_unknown_handler.then(|| Part {
                node: site.node,
                values: Values::unknown(),
            });
        };
        let returned = self.run_query(|evaluator| {
            evaluator.invoke_callees(&handler.values, Invocation::new(site, CallKind::Callback))
        });
        let values =
            self.run_query(|evaluator| unwrap_contents(evaluator, &returned, MAX_WRAPPER_DEPTH));
        let node = match handler.values.as_single() {
            Some(Value::Function(function)) => function.node,
            _ => handler.node,
        };
        (is_named || values.iter().any(|it| matches!(it, Value::Object(_))))
            .then_some(Part { node, values })
    }
}

fn has_app_mime_member(evaluator: &mut Evaluator, values: &[Value]) -> bool {
    let objects =
        Values::from_iter(values.iter().copied()).without(|it| !matches!(it, Value::Object(_)));
    let types = extractor::get_first_member(evaluator, &objects, &MIME_KEYS);
    extractor::contains_app_mime_type(evaluator, &types)
}

/// Unwraps read results and lists in `values`, up to `depth` levels.
fn unwrap_contents(evaluator: &mut Evaluator, values: &[Value], depth: usize) -> Values {
    evaluator.flat_map_values(values, |evaluator, value| {
        let inner = match (value, evaluator.get_external_term(value)) {
            _ if depth == 0 => return Values::unknown(),
            (Value::List(_), _) => evaluator.eval_elements(&[value]),
            (Value::Object(_), _)
                if extractor::get_first_member(evaluator, &[value], &CONTENT_KEYS).is_empty() =>
            {
                let contents = evaluator
                    .read_named_property(&[value], "contents")
                    .without(Value::is_nullish);
                if contents.is_empty() {
                    return value.into();
                }
                contents
            }
            // As in `ResourceResult([ResourceContent(html, meta=…)])`.
            (_, Some(Term::Call(callee, site)))
                if evaluator.get_qualified_name(callee).1.contains("Resource") =>
            {
                match evaluator
                    .tree
                    .keyword_arguments(site.node)
                    .filter(|_| evaluator.get_qualified_name(callee).1.contains("Content"))
                {
                    Some(keywords) => return Value::Object(site.with_node(keywords)).into(),
                    None => evaluator.eval_child(site, 1),
                }
            }
            _ => return value.into(),
        };
        unwrap_contents(evaluator, &inner, depth - 1)
    })
}
