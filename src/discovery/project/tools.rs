//! Extracts tools from registration calls, decorated functions, list entries and classes.

use std::collections::BTreeSet;

use super::definitions;
use super::definitions::DefinitionForm;
use super::extractor::AppExtractor;
use crate::dataflow::{Env, Expr, Value};
use crate::model::Tool;
use crate::syntax::{Flags, Kind, NodeId};

const SCHEMA_KEYS: [&str; 2] = ["inputSchema", "input_schema"];

impl AppExtractor<'_> {
    pub fn collect_tools(&mut self) -> Vec<Tool> {
        let tree = self.tree;
        let mut tools = Vec::new();
        for call in self.find_nodes(Kind::Call) {
            if self.is_python(call) {
                tools.extend(self.extract_decorated_tools(call));
            } else if self.may_register_tool(call) {
                tools.extend(self.extract_registered_tools(call));
            }
        }
        for name in self.find_properties(&["name"]) {
            tools.extend(self.extract_described_tools(tree.parent(name), tree.first_child(name)));
        }
        // A registration wrapper yields a less precise duplicate, so direct definitions sort first.
        tools.sort_by_key(|(is_direct, _)| !is_direct);
        let mut names = BTreeSet::new();
        tools.retain(|(is_direct, tool)| names.insert(tool.name.clone()) || *is_direct);
        tools.into_iter().map(|(_, tool)| tool).collect()
    }

    fn may_register_tool(&self, call: NodeId) -> bool {
        let tree = self.tree;
        let name = tree.name(tree.first_child(call));
        let is_config = |it| {
            tree.kind(it) == Kind::Object
                && self
                    .find_property_value(it, &["inputSchema", "_meta"])
                    .is_some()
        };
        tree.arguments(call).count() > 2
            && !name.ends_with("esource")
            && (name.starts_with("register") && name.ends_with("Tool")
                || tree.arguments(call).any(|it| {
                    is_config(it) && self.find_property_value(it, &["mimeType"]).is_none()
                }))
    }

    /// Extracts `register(…, name, config, handler)`. The flag is `true` if `name` is a literal.
    fn extract_registered_tools(&mut self, call: NodeId) -> Vec<(bool, Tool)> {
        let tree = self.tree;
        let arguments: Vec<_> = tree.arguments(call).collect();
        let [.., name, config, _] = arguments[..] else {
            return Vec::new();
        };
        let mut tools = Vec::new();
        for env in self.collect_contexts(&[name, config]) {
            let name_expr = Expr { node: name, env };
            if let (Some(text), Some(Value::Object(config))) = (
                self.evaluate_name(name_expr),
                self.evaluate_expr(name_expr.with_node(config)).as_single(),
            ) && !text.contains("://")
            {
                self.claimed_objects.insert(config.node);
                tools.push((
                    tree.kind(name) == Kind::Text,
                    self.create_tool(text, config, DefinitionForm::Wire),
                ));
            }
        }
        tools
    }

    /// Python's `server.tool(…)`, as a decorator or with the function as its argument.
    fn extract_decorated_tools(&mut self, call: NodeId) -> Vec<(bool, Tool)> {
        let tree = self.tree;
        if !matches!(tree.name(tree.first_child(call)), "tool" | "add_tool") {
            return Vec::new();
        }
        let keywords = tree.keyword_arguments(call);
        let first_argument = tree
            .arguments(call)
            .next()
            .filter(|&it| Some(it) != keywords);
        let function = self.find_decorated_function(call).or(first_argument);
        let explicit_name = keywords
            .and_then(|it| self.find_property_value(it, &["name"]))
            .or(first_argument.filter(|&it| Some(it) != function));
        let mut tools = Vec::new();
        self.claimed_objects.extend(keywords);
        for env in self.collect_contexts(&Vec::from_iter(keywords.into_iter().chain(explicit_name)))
        {
            let name = match explicit_name {
                Some(node) => self.evaluate_name(Expr { node, env }),
                None => function.and_then(|node| self.get_function_name(Expr { node, env })),
            };
            let definition = match keywords {
                Some(node) => self.extract_json(Expr { node, env }, DefinitionForm::Description),
                None => definitions::create_json_object(Vec::new(), false, tree.locate(call)),
            };
            let details = function.and_then(|node| {
                self.extract_decorator_details(
                    keywords.map(|node| Expr { node, env }),
                    Expr { node, env },
                )
            });
            let tool = Tool {
                name,
                definition,
                details,
            };
            tools.extend(tool.name.is_some().then_some((true, tool)));
        }
        tools
    }

    /// Extracts an object or class that has a name, and a schema or a binding.
    fn extract_described_tools(&mut self, owner: NodeId, name: NodeId) -> Vec<(bool, Tool)> {
        let tree = self.tree;
        let has_schema = self.find_property_value(owner, &SCHEMA_KEYS).is_some();
        let is_candidate = (has_schema
            || self
                .find_property_value(owner, &["_meta", "meta"])
                .is_some())
            && self
                .find_property_value(owner, &["uri", "uriTemplate", "mimeType", "mime_type"])
                .is_none();
        if !is_candidate || self.claimed_objects.contains(&owner) {
            return Vec::new();
        }
        let is_direct = tree.kind(name) == Kind::Text;
        let is_listed =
            has_schema && !tree.has_flags(owner, Flags::KEYWORDS) && self.is_in_tools_array(owner);
        let mut tools = Vec::new();
        for env in
            self.run_shallow_query(|evaluator| evaluator.enumerate_contexts(&[name], Env::EMPTY))
        {
            let Some(text) = self.evaluate_name(Expr { node: name, env }) else {
                continue;
            };
            let form = if is_listed {
                DefinitionForm::Wire
            } else {
                DefinitionForm::Description
            };
            let tool = self.create_tool(text, Expr { node: owner, env }, form);
            if has_schema || tool.iter_bindings().next().is_some() {
                tools.push((is_direct, tool));
            }
        }
        tools
    }

    fn create_tool(&mut self, name: String, owner: Expr, form: DefinitionForm) -> Tool {
        Tool {
            name: Some(name),
            definition: self.extract_json(owner, form),
            details: self.extract_tool_details(owner),
        }
    }

    /// Whether `object` is a direct element of a `tools: […]` array.
    fn is_in_tools_array(&self, object: NodeId) -> bool {
        let list = self.tree.parent(object);
        self.tree.kind(list) == Kind::Array && self.tree.name(self.tree.parent(list)) == "tools"
    }

    pub fn get_function_name(&mut self, function: Expr) -> Option<String> {
        let tree = self.tree;
        let Value::Function(function) = self
            .run_shallow_query(|evaluator| evaluator.eval(function))
            .as_single()?
        else {
            return None;
        };
        let owner = tree.parent(function.node);
        let name_node = if tree.kind(owner) == Kind::Declare {
            tree.first_child(owner)
        } else {
            owner
        };
        Some(tree.name(name_node).to_owned()).filter(|name| !name.is_empty())
    }

    pub fn evaluate_name(&mut self, expr: Expr) -> Option<String> {
        self.run_shallow_query(|evaluator| {
            let values = evaluator.eval(expr);
            evaluator.get_constant_string(&values)
        })
    }
}
