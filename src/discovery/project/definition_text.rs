//! Extracts the descriptions, schemas and instructions in server source, for `diff`.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::definitions::create_json_object;
use super::extractor::AppExtractor;
use super::modules::ModuleGraph;
use super::source_text::{format_with_dependencies, split_python_function};
use crate::dataflow::{Expr, Part, Value};
use crate::discovery::runtime::ServerRuntime;
use crate::model::{Json, JsonValue, Member, Tool};
use crate::source::limits::Limits;
use crate::source::{FileRoot, Location};
use crate::syntax::{Flags, Kind, NodeId};
use crate::worker::Job;

/// Each key in source, with its name in the protocol.
const FIELD_KEYS: [(&str, &str); 8] = [
    ("title", "title"),
    ("description", "description"),
    ("inputSchema", "inputSchema"),
    ("input_schema", "inputSchema"),
    ("parameters", "inputSchema"),
    ("schema", "inputSchema"),
    ("outputSchema", "outputSchema"),
    ("output_schema", "outputSchema"),
];

#[derive(Serialize, Deserialize)]
pub struct DefinitionTextTask {
    pub files: FileRoot,
    #[serde(with = "crate::source::path_serde")]
    pub paths: Vec<PathBuf>,
    /// The locations of the tool and resource definitions that discovery found.
    pub locations: Vec<Location>,
}

#[derive(Serialize, Deserialize)]
pub struct DefinitionTexts {
    /// Parallel to the task's `locations`. `None` for a definition that is not in `paths`.
    pub fields: Vec<Option<Vec<Member>>>,
    /// The tools of `server.tool(name, description, schema, handler)`, which cannot have a view.
    pub positional_tools: Vec<(Tool, Vec<Member>)>,
    pub instructions: Option<Json>,
}

impl Job for DefinitionTextTask {
    type Output = DefinitionTexts;

    fn run(self, _: &Limits) -> DefinitionTexts {
        let modules = ModuleGraph::load(&self.paths, &self.files);
        let runtime = ServerRuntime::new(&self.files, &self.files.root);
        let mut extractor = AppExtractor::new(&modules.tree, &runtime, &self.files);
        let mut nodes_by_span = HashMap::<_, Vec<_>>::new();
        for node in [Kind::Object, Kind::Class, Kind::Call]
            .into_iter()
            .flat_map(|kind| extractor.find_nodes(kind))
        {
            nodes_by_span
                .entry(modules.tree.span(node))
                .or_default()
                .push(node);
        }
        let fields = self.locations.iter().map(|location| {
            let mut nodes = nodes_by_span.get(&location.bytes)?.iter();
            let node = nodes.find(|&&node| modules.tree.locate(node).path == location.path)?;
            Some(extractor.extract_text_fields(*node))
        });
        DefinitionTexts {
            fields: fields.collect(),
            positional_tools: extractor.collect_positional_tools(),
            instructions: extractor.extract_instructions(),
        }
    }
}

impl AppExtractor<'_> {
    fn extract_text_fields(&mut self, owner: NodeId) -> Vec<Member> {
        let tree = self.tree;
        let call = if tree.has_flags(owner, Flags::KEYWORDS) {
            tree.parent(owner)
        } else {
            owner
        };
        // A later member replaces an earlier one, as an explicit description replaces a docstring.
        let mut members = self.extract_function_fields(call).unwrap_or_default();
        let keys: Vec<_> = match tree.kind(owner) {
            Kind::Object => {
                let object = Value::Object(Expr::without_context(owner));
                self.run_query(|evaluator| evaluator.collect_keys(object))
                    .0
                    .into_iter()
                    .collect()
            }
            Kind::Class => tree.children(owner).collect(),
            _ => Vec::new(),
        };
        for key in keys
            .into_iter()
            .filter(|&key| tree.kind(key) == Kind::Property)
        {
            if let Some((_, name)) = FIELD_KEYS
                .iter()
                .find(|(alias, _)| *alias == tree.name(key))
            {
                members.push(create_member(
                    name,
                    self.extract_text_value(&[tree.first_child(key)]),
                ));
            }
        }
        members
    }

    /// Python's SDKs derive the description from the docstring, and the schemas from the signature.
    fn extract_function_fields(&mut self, call: NodeId) -> Option<Vec<Member>> {
        let tree = self.tree;
        if tree.kind(call) != Kind::Call || !self.is_python(call) {
            return None;
        }
        let argument = self
            .find_decorated_function(call)
            .or(tree.arguments(call).next())?;
        let function = self
            .run_query(|evaluator| evaluator.resolve_alias(Expr::without_context(argument)))
            .node;
        let (signature, docstring) = split_python_function(tree, function)?;
        let fields = [("inputSchema", Some(signature)), ("description", docstring)].into_iter();
        let members = fields.filter_map(|(name, text)| {
            Some(create_member(name, self.create_text(function, text?)))
        });
        Some(members.collect())
    }

    /// Returns the value of `nodes` in every context, or their source text where it is not a literal.
    fn extract_text_value(&mut self, nodes: &[NodeId]) -> Json {
        let mut values = Vec::new();
        for &node in nodes {
            for env in self.collect_contexts(&[node]) {
                let expr = Expr { node, env };
                let part = Part {
                    node,
                    values: self.evaluate_expr(expr),
                };
                let json = self.run_query(|evaluator| evaluator.render_json(&part));
                values.push(match json.is_known() {
                    true => json,
                    false => {
                        let definition = self
                            .run_query(|evaluator| evaluator.resolve_alias(expr))
                            .node;
                        self.create_text(node, format_with_dependencies(self.tree, definition))
                    }
                });
            }
        }
        let mut texts = BTreeSet::new();
        values.retain(|json| texts.insert(json.to_comparable_value().to_string()));
        match <[Json; 1]>::try_from(values) {
            Ok([json]) => json,
            Err(values) => Json {
                value: JsonValue::Array(values),
                location: self.tree.locate(nodes[0]),
            },
        }
    }

    fn create_text(&self, node: NodeId, text: String) -> Json {
        Json {
            value: JsonValue::String(text),
            location: self.tree.locate(node),
        }
    }

    fn collect_positional_tools(&mut self) -> Vec<(Tool, Vec<Member>)> {
        let tree = self.tree;
        let mut tools = Vec::new();
        for call in self.find_nodes(Kind::Call) {
            if tree.name(tree.first_child(call)) != "tool" || self.is_python(call) {
                continue;
            }
            let arguments: Vec<_> = tree.arguments(call).collect();
            let [name, ref options @ .., _handler] = arguments[..] else {
                continue;
            };
            let Some(name) = self.evaluate_name(Expr::without_context(name)) else {
                continue;
            };
            let first_values = options
                .first()
                .map(|&node| self.evaluate_expr(Expr::without_context(node)));
            let has_description = first_values.is_some_and(|values| {
                !values.iter().any(|value| matches!(value, Value::Object(_)))
            });
            let keys = ["description", "inputSchema", "hints"]
                .into_iter()
                .skip(usize::from(!has_description));
            let members = keys
                .zip(options)
                .map(|(key, &node)| create_member(key, self.extract_text_value(&[node])));
            let tool = Tool {
                name: Some(name),
                definition: create_json_object(Vec::new(), true, tree.locate(call)),
                details: None,
            };
            tools.push((tool, members.collect()));
        }
        tools
    }

    /// Excludes the schemas and results of a bundled SDK, which have the same keys.
    fn is_server_option(&self, property: NodeId) -> bool {
        let tree = self.tree;
        let options = tree.parent(property);
        let owner = tree.parent(options);
        let has_name_part = |parts: &[&str]| {
            let name = tree.name(tree.first_child(owner)).to_ascii_lowercase();
            parts.iter().any(|part| name.contains(part))
        };
        let has_key = |object, key| self.find_property_value(object, &[key]).is_some();
        let is_text = matches!(
            tree.kind(tree.first_child(property)),
            Kind::Text | Kind::Template | Kind::Name
        );
        is_text && has_key(options, "capabilities")
            || match tree.kind(owner) {
                // A minifier renames the class, whose first argument has the server's version.
                Kind::New | Kind::Call => {
                    has_name_part(&["server", "mcp"])
                        || tree.arguments(owner).any(|it| has_key(it, "version"))
                }
                Kind::Declare => tree.kind(options) == Kind::Object && has_name_part(&["opt"]),
                _ => false,
            }
    }

    /// Reads `instructions` from the options of a server's constructor.
    fn extract_instructions(&mut self) -> Option<Json> {
        let tree = self.tree;
        let properties = self.find_properties(&["instructions"]).into_iter();
        let properties = properties.filter(|&property| self.is_server_option(property));
        let nodes: Vec<_> = properties
            .map(|property| tree.first_child(property))
            .collect();
        (!nodes.is_empty()).then(|| self.extract_text_value(&nodes))
    }
}

fn create_member(key: &str, value: Json) -> Member {
    Member {
        key: key.to_owned(),
        key_location: value.location.clone(),
        value,
    }
}
