//! Finds sinks that parse strings as markup.

use super::call_sites::CallSite;
use super::sinks::Sink;
use super::{ScriptAnalyzer, dom_state, step_budget};
use crate::dataflow::{Evaluator, Expr, Value};
use crate::syntax::{Kind, NodeId};

/// DOM methods that parse an argument as markup, each with that argument's index.
const DOM_METHODS: [(&str, usize); 4] = [
    ("insertAdjacentHTML", 1),
    ("createContextualFragment", 0),
    ("setHTMLUnsafe", 0),
    ("parseHTMLUnsafe", 0),
];

/// The sinks that execute script elements. Those inserted with `innerHTML` do not run.
const SCRIPT_RUNNING_SINKS: [&str; 4] = [
    "createContextualFragment",
    "document.write",
    "document.writeln",
    "srcdoc",
];

impl ScriptAnalyzer<'_> {
    pub fn check_markup_sinks(&mut self) {
        self.check_markup_assignments();
        self.check_markup_props();
        self.check_dom_calls();
        for &directive in &self.code.directives {
            let value = Expr::without_context(self.tree.first_child(directive));
            self.check_markup_sink("v-html", value.node, value);
        }
    }

    fn check_markup_sink(&mut self, name: &str, site: NodeId, value: Expr) {
        if value.node.exists() {
            let markup = self.check_sink(&Sink::for_markup(name, site, value));
            self.collect_markup_loads(&markup, SCRIPT_RUNNING_SINKS.contains(&name));
        }
    }

    fn check_markup_argument(&mut self, name: &str, call: CallSite, index: usize) {
        self.check_markup_sink(name, call.site().node, self.get_argument(call, index));
    }

    /// Whether `assignment` is a bundled framework's write of a `dangerouslySetInnerHTML` prop. The
    /// prop's definition is the sink in that case.
    fn is_framework_write(&mut self, assignment: NodeId, value: NodeId) -> bool {
        let tree = self.tree;
        let is_in_function = |key| {
            tree.key_nodes_named(key)
                .any(|node| tree.contains(tree.enclosing_function(assignment), node))
        };
        let source = if tree.kind(value) == Kind::Name {
            self.evaluator.find_reaching_definition(value)
        } else {
            Some(value)
        };
        let reads_prop = source.is_some_and(|source| {
            tree.key_nodes_named("__html")
                .any(|read| tree.kind(read) == Kind::Member && tree.contains(source, read))
        });
        reads_prop && is_in_function("dangerouslySetInnerHTML") && !self.reach.contains(value)
    }

    fn check_markup_assignments(&mut self) {
        let tree = self.tree;
        for key in ["innerHTML", "outerHTML", "srcdoc"] {
            for call in tree
                .key_nodes_named(key)
                .map(|name| Expr::without_context(tree.parent(name)))
            {
                if tree.literal(tree.child(call.node, 2)) == Some(key)
                    && self.evaluator.get_object_function_name(call) == "set"
                {
                    self.check_markup_sink(
                        key,
                        call.node,
                        call.with_node(tree.child(call.node, 3)),
                    );
                }
            }
            for target in self.find_member_assignments(key) {
                let assignment = tree.parent(target.node);
                let value = target.with_node(tree.child(assignment, 1));
                if tree.kind(assignment) != Kind::Assign {
                    self.check_pattern_target(key, target);
                    continue;
                }
                if self.is_framework_write(assignment, value.node) {
                    continue;
                }
                if tree.kind(value.node) == Kind::Text
                    || !self.is_inert(target.with_node(tree.first_child(target.node)))
                {
                    self.check_markup_sink(key, assignment, value);
                }
            }
        }
    }

    /// Checks a member that destructuring or a loop assigns.
    fn check_pattern_target(&mut self, name: &str, target: Expr) {
        let (values, _) = self
            .evaluator
            .run_with_budget(step_budget::DEEP, |evaluator| {
                evaluator.eval_binding(target)
            });
        self.check_sink(&Sink {
            selected_values: Some(values),
            ..Sink::for_markup(name, target.node, target)
        });
    }

    /// Checks the markup of the parsed documents whose nodes `call` may insert. The app may have
    /// cleaned them in between, so a flow is not certain.
    pub(super) fn check_inserted_nodes(&mut self, call: Expr) {
        let find_parse_calls = |evaluator: &mut Evaluator| {
            let mut nodes = evaluator.eval_all_arguments(call);
            nodes.extend(
                evaluator.eval_elements(
                    &nodes
                        .clone()
                        .without(|node| !matches!(node, Value::List(_))),
                ),
            );
            let ids = nodes.iter().filter_map(|node| node.as_external());
            ids.filter_map(|id| dom_state::find_parse_call(evaluator, id))
                .collect::<Vec<_>>()
        };
        for parse_call in self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, find_parse_calls)
            .0
        {
            if !self.is_inserted(parse_call) {
                let markup = parse_call.with_node(self.tree.child(parse_call.node, 1));
                self.check_sink(&Sink {
                    is_uncertain: true,
                    ..Sink::for_markup("parseFromString", call.node, markup)
                });
            }
        }
    }

    /// Returns whether markup in `element` is treated as text or runs without the view's privileges.
    pub(super) fn is_inert(&mut self, element: Expr) -> bool {
        match self.resolve_tag_name(element).as_deref() {
            Some("textarea" | "style" | "script" | "title") => true,
            Some("iframe")
                if self
                    .resolve_element(element)
                    .is_some_and(|frame| frame.is_sandboxed) =>
            {
                true
            }
            Some("iframe") => self
                .resolve_attribute_values(element, "sandbox")
                .iter()
                .any(|tokens| is_isolating_sandbox(tokens)),
            _ => self.is_in_detached_document(element.node),
        }
    }

    /// A document without a browsing context loads and executes nothing. Sanitizers parse into one.
    fn is_in_detached_document(&mut self, element: NodeId) -> bool {
        let tree = self.tree;
        let root = tree
            .subtree(element)
            .find(|&node| tree.kind(node) != Kind::Member)
            .filter(|&root| tree.kind(root) == Kind::Name);
        let initializer = root.and_then(|root| self.evaluator.find_reaching_definition(root));
        initializer.is_some_and(|initializer| {
            matches!(
                tree.name(tree.first_child(initializer)),
                "createDocument" | "createHTMLDocument" | "parseFromString"
            ) && !self.is_inserted(Expr::without_context(initializer))
        })
    }

    fn check_markup_props(&mut self) {
        let tree = self.tree;
        for (key, name) in [
            ("__html", "dangerouslySetInnerHTML"),
            ("innerHTML", "innerHTML"),
            ("srcDoc", "srcdoc"),
            ("srcdoc", "srcdoc"),
        ] {
            for property in self.find_properties(key) {
                let outer_property = tree.parent(tree.parent(property));
                let sandbox = tree
                    .find_property(tree.parent(property), "sandbox")
                    .and_then(|sandbox_property| tree.literal(tree.first_child(sandbox_property)));
                if !sandbox.is_some_and(is_isolating_sandbox) {
                    self.check_markup_sink(
                        name,
                        if tree.name(outer_property) == name {
                            outer_property
                        } else {
                            property
                        },
                        Expr::without_context(tree.first_child(property)),
                    );
                }
            }
        }
    }

    fn check_dom_calls(&mut self) {
        let tree = self.tree;
        for (method, index) in DOM_METHODS {
            self.find_method_calls(method)
                .into_iter()
                .for_each(|call| self.check_markup_argument(method, call, index));
        }
        for (method, name) in [("write", "document.write"), ("writeln", "document.writeln")] {
            for call in self.find_method_calls(method) {
                if matches!(
                    tree.name(self.evaluator.resolve_alias(call.object).node),
                    "document" | "contentDocument"
                ) {
                    (0..tree.arguments(call.site().node).count())
                        .for_each(|index| self.check_markup_argument(name, call, index));
                }
            }
        }
        for call in self.find_method_calls("execCommand") {
            if tree
                .literal(self.get_argument(call, 0).node)
                .is_some_and(|command| command.eq_ignore_ascii_case("insertHTML"))
            {
                self.check_markup_argument("execCommand", call, 2);
            }
        }
        for call in self.find_method_calls("parseFromString") {
            if self.is_inserted(call.site()) {
                self.check_markup_argument("parseFromString", call, 0);
            }
        }
        for (_, call) in self.find_set_attribute_calls(|name| name.eq_ignore_ascii_case("srcdoc")) {
            if !self.is_inert(call.object) {
                self.check_markup_argument("srcdoc", call, 1);
            }
        }
    }

    /// Returns whether nodes of `document` are inserted into the page, which activates their handlers.
    fn is_inserted(&mut self, document: Expr) -> bool {
        let tree = self.tree;
        self.evaluator
            .run_with_budget(step_budget::SHALLOW, |evaluator| {
                evaluator.trace_forward_flow(document)
            })
            .0
            .iter()
            .any(|alias| {
                let is_node_access = |&node: &NodeId| {
                    matches!(tree.kind(node), Kind::Member | Kind::Spread)
                        && !tree.name(node).to_lowercase().contains("text")
                };
                let outermost_access = tree
                    .ancestors(alias.node)
                    .take_while(is_node_access)
                    .last()
                    .unwrap_or(alias.node);
                is_node_insertion(tree.name(tree.first_child(tree.parent(outermost_access))))
                    && !tree.is_first_child(outermost_access)
                    && tree.kind(tree.parent(outermost_access)) == Kind::Call
            })
    }
}

/// Returns whether the `sandbox` attribute `tokens` isolates a frame's scripts from the view.
pub(super) fn is_isolating_sandbox(tokens: &str) -> bool {
    !(tokens.contains("allow-scripts") && tokens.contains("allow-same-origin"))
}

/// Whether the DOM `method` moves or copies its argument into the page's document.
pub(super) fn is_node_insertion(method: &str) -> bool {
    matches!(
        method,
        "append"
            | "appendChild"
            | "prepend"
            | "before"
            | "after"
            | "insertBefore"
            | "insertAdjacentElement"
            | "replaceChild"
            | "replaceChildren"
            | "replaceWith"
            | "importNode"
            | "adoptNode"
    )
}
