//! Runs evaluator queries on server code, each with its own step budget.

use rustc_hash::FxHashSet;

use crate::dataflow::{Env, Evaluator, Expr, Term, Value, Values};
use crate::discovery::runtime::ServerRuntime;
use crate::source::{AnalysisError, FileRoot, HOLE};
use crate::syntax::{Kind, NodeId, Tree};

/// Step budget of a query about code that is known to belong to an app.
const STEP_BUDGET: u32 = 30_000;
/// Step budget of a query that runs on every candidate node in a bundle.
const SHALLOW_STEP_BUDGET: u32 = 1_500;

/// The evaluator represents the elements of a list beyond this count by one unknown value.
const MAX_LOOP_ENTRIES: usize = 256;

pub const SCHEME: &str = "ui://";
pub const URI_KEYS: [&str; 4] = ["uri", "uriTemplate", "templateUri", "template_uri"];
pub const MIME_KEYS: [&str; 2] = ["mimeType", "mime_type"];

pub struct AppExtractor<'t> {
    pub tree: &'t Tree,
    pub runtime: &'t ServerRuntime<'t>,
    pub files: &'t FileRoot,
    evaluator: Evaluator<'t>,
    /// The objects that are already part of a registration.
    pub claimed_objects: FxHashSet<NodeId>,
    pub errors: Vec<AnalysisError>,
}

impl<'t> AppExtractor<'t> {
    pub fn new(tree: &'t Tree, runtime: &'t ServerRuntime<'t>, files: &'t FileRoot) -> Self {
        Self {
            tree,
            runtime,
            files,
            evaluator: Evaluator::new(tree, runtime),
            claimed_objects: FxHashSet::default(),
            errors: Vec::new(),
        }
    }

    pub fn run_query<R>(&mut self, query: impl FnOnce(&mut Evaluator<'t>) -> R) -> R {
        self.try_query(query).0
    }

    /// Like `run_query`, but also returns whether the query finished within its step budget.
    pub fn try_query<R>(&mut self, query: impl FnOnce(&mut Evaluator<'t>) -> R) -> (R, bool) {
        self.evaluator.run_with_budget(STEP_BUDGET, query)
    }

    pub fn run_shallow_query<R>(&mut self, query: impl FnOnce(&mut Evaluator<'t>) -> R) -> R {
        self.evaluator.run_with_budget(SHALLOW_STEP_BUDGET, query).0
    }

    pub fn evaluate_expr(&mut self, expr: Expr) -> Values {
        self.run_query(|evaluator| evaluator.eval(expr))
    }

    /// Records an error if a loop has too many entries to evaluate `nodes` for each.
    pub fn collect_contexts(&mut self, nodes: &[NodeId]) -> Vec<Env> {
        let contexts = self.run_query(|evaluator| evaluator.enumerate_contexts(nodes, Env::EMPTY));
        if let Some(&[first_env, .., last_env]) =
            Some(&contexts[..]).filter(|it| it.len() > MAX_LOOP_ENTRIES)
        {
            let tree = self.tree;
            let names = nodes.iter().flat_map(|&node| tree.subtree(node));
            let truncated_name = names
                .filter(|&it| tree.kind(it) == Kind::Name)
                .find(|&node| {
                    let [first, last] =
                        [first_env, last_env].map(|env| self.evaluate_expr(Expr { node, env }));
                    !first.contains(&Value::Unknown) && last.contains(&Value::Unknown)
                });
            self.errors.extend(truncated_name.map(|node| {
                AnalysisError::new(
                    tree.locate(node),
                    format!("the loop has more than {MAX_LOOP_ENTRIES} entries, and the rest were not checked"),
                    "Split the list, or run `audit` on the live server.",
                )
            }));
        }
        contexts
    }

    pub fn is_python(&self, node: NodeId) -> bool {
        self.evaluator.is_python(node)
    }

    pub fn find_nodes(&self, kind: Kind) -> Vec<NodeId> {
        let tree = self.tree;
        let nodes = tree
            .scripts()
            .iter()
            .flat_map(|script| tree.subtree(script.root));
        nodes.filter(|&node| tree.kind(node) == kind).collect()
    }

    /// Returns the properties that have one of `keys`, in source order.
    pub fn find_properties(&self, keys: &[&str]) -> Vec<NodeId> {
        let tree = self.tree;
        let mut property_nodes: Vec<_> = (keys.iter().flat_map(|key| tree.key_nodes_named(key)))
            .filter(|&node| {
                tree.kind(node) == Kind::Property && !tree.is_written(tree.first_child(node))
            })
            .collect();
        property_nodes.sort_unstable();
        property_nodes
    }

    /// Returns the value node of the first of `keys` that the object literal `object` has.
    pub fn find_property_value(&self, object: NodeId, keys: &[&str]) -> Option<NodeId> {
        let tree = self.tree;
        let property = keys
            .iter()
            .find_map(|key| tree.find_property(object, key))?;
        Some(tree.first_child(property))
    }
}

/// Returns the values of the first of `keys` that `objects` have.
pub fn get_first_member<'t>(
    evaluator: &mut Evaluator<'t>,
    objects: &[Value],
    keys: &[&'t str],
) -> Values {
    let mut values = keys.iter().map(|key| {
        evaluator
            .read_named_property(objects, key)
            .without(Value::is_nullish)
    });
    values
        .find(|values| values.iter().any(|&it| it != Value::Unknown))
        .unwrap_or_default()
}

/// Collects the fully or partly known strings in `values`, including the `uri` of an object and
/// the pattern of a URI template.
pub fn collect_uris(evaluator: &mut Evaluator, values: &[Value]) -> Vec<String> {
    let values = evaluator.flat_map_values(values, |evaluator, value| {
        match (value, evaluator.get_external_term(value)) {
            (Value::Object(_) | Value::Instance(_), _) => {
                get_first_member(evaluator, &[value], &URI_KEYS)
            }
            (_, Some(Term::New(_, site))) => evaluator.eval_child(site, 1),
            _ => value.into(),
        }
    });
    let mut strings = evaluator.render_strings(&values);
    strings.retain(|uri| !uri.starts_with(HOLE) && uri.len() < 2048);
    strings
}

pub fn collect_app_uris(evaluator: &mut Evaluator, values: &[Value]) -> Vec<String> {
    let mut uris = collect_uris(evaluator, values);
    uris.retain(|uri| uri.starts_with(SCHEME) && uri.len() > SCHEME.len() && !uri.contains(' '));
    uris
}

pub fn contains_app_mime_type(evaluator: &mut Evaluator, values: &[Value]) -> bool {
    evaluator
        .render_strings(values)
        .iter()
        .any(|mime| is_app_mime_type(mime))
}

/// Whether `mime` is the MIME type of an MCP App or of a ChatGPT widget.
pub fn is_app_mime_type(mime: &str) -> bool {
    mime.contains("mcp-app") || mime.contains("skybridge")
}

/// Returns the only fully known URI, or else the pattern that the others are instances of.
pub fn take_single_uri(mut uris: Vec<String>) -> Option<String> {
    let is_general = |pattern: &&String| {
        (pattern.split_once(HOLE))
            .is_some_and(|(prefix, _)| uris.iter().all(|it| it.starts_with(prefix)))
    };
    let pattern = uris.iter().find(is_general).cloned();
    if pattern.is_some() {
        uris.retain(|uri| !uri.contains(HOLE));
    }
    uris.pop().filter(|_| uris.is_empty()).or(pattern)
}
