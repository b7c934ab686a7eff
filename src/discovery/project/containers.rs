//! Follows a value in server code into the strings and objects that contain it.

use rustc_hash::FxHashSet;

use super::extractor::AppExtractor;
use crate::dataflow::Expr;
use crate::syntax::{Kind, NodeId, Op, Tree};

/// Maximum number of enclosing values that are followed from one source.
const MAX_CONTAINERS: usize = 32;

/// Functions and methods whose result contains their receiver and their arguments.
const TEXT_FUNCTIONS: &str = "String URL URLSearchParams cleandoc concat dedent dumps encodeURI \
    encodeURIComponent format join quote quote_plus str stringify strip toString trim urlencode";

impl AppExtractor<'_> {
    /// Returns the expressions that hold `source`, or a string that contains it. With
    /// `follows_objects`, objects and arrays that contain it count too.
    pub fn trace_containers(&mut self, source: NodeId, follows_objects: bool) -> Vec<NodeId> {
        let tree = self.tree;
        let (mut pending, mut visited) =
            (vec![Expr::without_context(source)], FxHashSet::default());
        let mut nodes = Vec::new();
        while let Some(value) = pending.pop() {
            if visited.len() == MAX_CONTAINERS || !visited.insert(value.node) {
                continue;
            }
            for &alias in self
                .run_shallow_query(|it| it.trace_forward_flow(value))
                .iter()
            {
                nodes.push(alias.node);
                pending.extend(self.find_url_with_parameter(alias));
                let container = find_container(tree, alias.node, follows_objects);
                pending.extend(container.map(|node| alias.with_node(node)));
            }
        }
        nodes
    }

    /// Returns the definition of `url` if `value` is in `url.searchParams.set(name, value)`.
    fn find_url_with_parameter(&mut self, value: Expr) -> Option<Expr> {
        let (tree, call) = (self.tree, self.tree.parent(value.node));
        let parameters = tree.receiver(call);
        let url = value.with_node(tree.first_child(parameters));
        (tree.name(parameters) == "searchParams" && tree.child(call, 2) == value.node)
            .then(|| self.run_shallow_query(|evaluator| evaluator.resolve_alias(url)))
    }
}

fn find_container(tree: &Tree, value: NodeId, follows_objects: bool) -> Option<NodeId> {
    let parent = tree.parent(value);
    let is_text_function = |name| TEXT_FUNCTIONS.split_whitespace().any(|it| it == name);
    let callee = tree.name(tree.first_child(parent));
    match tree.kind(parent) {
        Kind::Template => Some(parent),
        Kind::Binary if matches!(tree.op(parent), Op::Add | Op::Remainder) => Some(parent),
        Kind::Member if tree.name(parent) == "href" => Some(parent),
        Kind::Member => {
            let (method, call) = tree.find_method_call(value)?;
            (is_text_function(method) || method.starts_with("replace")).then_some(call)
        }
        Kind::Call | Kind::New => {
            let is_replacement = callee.starts_with("replace") && tree.child(parent, 2) == value;
            (is_replacement || is_text_function(callee)).then_some(parent)
        }
        Kind::Array if follows_objects || tree.find_method_call(parent).is_some() => Some(parent),
        Kind::Property if follows_objects && tree.kind(tree.parent(parent)) == Kind::Object => {
            Some(tree.parent(parent))
        }
        _ => None,
    }
}
