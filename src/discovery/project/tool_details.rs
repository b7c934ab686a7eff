//! Extracts the titles, descriptions and schemas of tools, and decides whether all names are known.

use super::definitions::create_json_object;
use super::extractor::AppExtractor;
use crate::dataflow::{Expr, Part, Value};
use crate::model::server_facts::ServerFacts;
use crate::model::{Json, JsonValue, Member, Tool};
use crate::syntax::{Flags, Kind, NodeId};

const DETAIL_KEYS: [&str; 3] = ["title", "description", "inputSchema"];
/// Covers a schema's nested properties and their annotations.
const MAX_SCHEMA_DEPTH: usize = 7;

/// Functions whose first string argument is the name of the tool that they register.
const REGISTRATION_FUNCTIONS: [&str; 5] = [
    "tool",
    "add_tool",
    "registerTool",
    "registerAppTool",
    "registerWidget",
];
/// Methods and strings with which a server lists tools that it does not register one by one.
const DYNAMIC_MARKERS: [&str; 13] = [
    "add_provider",
    "as_proxy",
    "call_tool",
    "from_fastapi",
    "from_openapi",
    "import_server",
    "list_tools",
    "mount",
    "providers",
    "request_handlers",
    "setRequestHandler",
    "tools/call",
    "tools/list",
];

impl AppExtractor<'_> {
    /// `owner` is an object literal, keyword arguments or a class.
    pub fn extract_tool_details(&mut self, owner: Expr) -> Option<Json> {
        let tree = self.tree;
        (tree.kind(owner.node) == Kind::Object).then_some(())?;
        let object = Value::Object(owner);
        let (keys, is_open) = self.run_shallow_query(|evaluator| evaluator.collect_keys(object));
        let keys = keys
            .into_iter()
            .filter(|&key| DETAIL_KEYS.contains(&tree.name(key)));
        let create_member = |key: NodeId| Member {
            key: tree.name(key).to_owned(),
            key_location: tree.locate(key),
            value: self.run_shallow_query(|evaluator| {
                let values = evaluator.read_named_property(&[object], tree.name(key));
                evaluator.render_json_to_depth(&Part { node: key, values }, MAX_SCHEMA_DEPTH)
            }),
        };
        let members = keys.map(create_member).collect();
        Some(create_json_object(
            members,
            is_open,
            tree.locate(owner.node),
        ))
    }

    /// Like `extract_tool_details` for a Python decorator, which defaults to the docstring.
    pub fn extract_decorator_details(
        &mut self,
        keywords: Option<Expr>,
        function: Expr,
    ) -> Option<Json> {
        let tree = self.tree;
        let location = tree.locate(function.node);
        let mut details = match keywords {
            Some(keywords) => self.extract_tool_details(keywords)?,
            None => create_json_object(Vec::new(), false, location.clone()),
        };
        let value = match self.run_shallow_query(|it| it.eval(function)).as_single() {
            Some(Value::Function(it)) => {
                let docstring = tree.literal(tree.first_child(tree.last_child(it.node)));
                JsonValue::String(docstring.unwrap_or_default().to_owned())
            }
            _ => JsonValue::Unknown,
        };
        if let JsonValue::Object { members, .. } = &mut details.value {
            let member = Member {
                key: "description".to_owned(),
                key_location: location.clone(),
                value: Json { value, location },
            };
            members.insert(0, member);
        }
        Some(details)
    }

    pub fn collect_tool_names(&mut self, tools: &[Tool], facts: &mut ServerFacts) {
        let tree = self.tree;
        (facts.registered_tool_names).extend(tools.iter().filter_map(|tool| tool.name.clone()));
        let has_tool_list = self
            .find_properties(&["tools"])
            .into_iter()
            .any(|property| {
                tree.has_flags(tree.parent(property), Flags::KEYWORDS)
                    || tree.kind(tree.first_child(property)) != Kind::Object
            });
        facts.has_computed_tools = has_tool_list
            || (DYNAMIC_MARKERS.iter()).any(|marker| tree.find_symbol(marker).is_some());
        if facts.has_computed_tools {
            return;
        }
        for call in self.find_nodes(Kind::Call) {
            let callee = tree.name(tree.first_child(call));
            if REGISTRATION_FUNCTIONS.contains(&callee) {
                let name = self.find_registered_name(call);
                facts.has_computed_tools |= name.is_none();
                facts.registered_tool_names.extend(name);
            } else if callee.starts_with(char::is_lowercase)
                && ["tool", "Tool", "register"]
                    .iter()
                    .any(|part| callee.contains(part))
                && !["Resource", "Prompt"]
                    .iter()
                    .any(|part| callee.contains(part))
            {
                // The calls in a function of the project are checked themselves.
                let callee = Expr::without_context(tree.first_child(call));
                let callees = self.run_shallow_query(|evaluator| evaluator.eval(callee));
                facts.has_computed_tools |= !callees.iter().all(|it| it.is_callable());
            }
        }
    }

    fn find_registered_name(&mut self, call: NodeId) -> Option<String> {
        let tree = self.tree;
        let first_argument = Some(tree.child(call, 1)).filter(|it| it.exists());
        let options = tree.keyword_arguments(call).or(first_argument);
        if let Some(name) = options.and_then(|it| self.find_property_value(it, &["name"])) {
            return self.evaluate_name(Expr::without_context(name));
        }
        // `registerAppTool` takes the server first.
        let name_index = usize::from(tree.name(tree.first_child(call)) == "registerAppTool");
        let name = Expr::without_context(tree.child(call, 1 + name_index));
        self.evaluate_name(name).or_else(|| {
            let function = self.find_decorated_function(call).or(first_argument)?;
            self.get_function_name(Expr::without_context(function))
        })
    }
}
