//! Marks the expressions at which the forward pass starts.

use super::browser::{MESSAGE_EVENT, OPENAI_GLOBALS_EVENT};
use super::component_templates::is_render_function;
use super::{ScriptAnalyzer, sdk, sources, step_budget};
use crate::dataflow::{CallKind, Expr, Invocation};
use crate::libraries::find_global_references;
use crate::syntax::{Kind, NodeId};

impl ScriptAnalyzer<'_> {
    pub(super) fn mark_sources(&mut self) {
        let tree = self.tree;
        let events = sources::EVENTS
            .iter()
            .map(|(event, _)| *event)
            .chain([MESSAGE_EVENT, OPENAI_GLOBALS_EVENT]);
        for event in events {
            let handler_key = format!("on{event}");
            let handlers = tree
                .find_symbol(&handler_key)
                .into_iter()
                .flat_map(|key| tree.key_nodes(key).chain(tree.variable_nodes(key)));
            for node in tree
                .key_nodes_named(event)
                .filter(|&node| tree.kind(node) == Kind::Text)
                .chain(handlers)
            {
                self.mark_subscription(node);
            }
        }
        for (method, _) in sources::SUBSCRIPTION_METHODS {
            tree.key_nodes_named(method)
                .for_each(|member| self.mark_subscription(member));
        }
        let hooks = sources::HOOKS.iter().map(|(hook, _)| *hook);
        for name in sources::REQUEST_METHODS
            .into_iter()
            .chain(hooks.clone())
            .chain(["callTool"])
        {
            self.reach.mark_name(&self.evaluator, name);
        }
        for name in sources::REQUEST_NAMES {
            let calls = tree
                .key_nodes_named(name)
                .map(|text| tree.parent(tree.parent(tree.parent(text))));
            let requests: Vec<_> = calls
                .filter(|&call| sources::is_request(tree, call) && !self.is_sdk_code(call))
                .collect();
            requests
                .into_iter()
                .for_each(|call| self.reach.mark_node(call));
        }
        for name in hooks.chain(["openai"]) {
            find_global_references(&mut self.evaluator, name)
                .into_iter()
                .for_each(|node| self.reach.mark_node(node));
        }
        let libraries = &self.browser.libraries;
        for model in libraries
            .list_used_models()
            .into_iter()
            .filter(|model| !model.sources.is_empty())
        {
            libraries
                .find_references(&mut self.evaluator, model)
                .into_iter()
                .for_each(|node| self.reach.mark_node(node));
        }
        self.mark_template_variables();
    }

    /// Whether `node` is in the SDK's own classes, whose API is modeled.
    fn is_sdk_code(&self, node: NodeId) -> bool {
        let tree = self.tree;
        let is_sdk_class = |class: NodeId| {
            tree.kind(class) == Kind::Class
                && sources::REQUEST_METHODS
                    .iter()
                    .any(|method| tree.find_property(class, method).is_some())
        };
        self.browser.libraries.find_model_at(node).is_some()
            || sdk::is_in_transport(tree, node, "start")
            || tree.ancestors(node).any(is_sdk_class)
    }

    /// Whether `list` initializes a static field of an SDK class that was lowered to
    /// `define(Class, "key", list)` or `Class.key = list`, with or without `new Set`.
    fn is_sdk_static_field(&mut self, list: NodeId) -> bool {
        let tree = self.tree;
        let Some(definition) = tree.ancestors(list).find(|&it| tree.kind(it) != Kind::New) else {
            return false;
        };
        let owner = match tree.kind(definition) {
            Kind::Call => tree.child(definition, 1),
            Kind::Assign => tree.receiver(definition),
            _ => return false,
        };
        if tree.kind(owner) != Kind::Name {
            return false;
        }
        let class = self
            .evaluator
            .resolve_alias(Expr::without_context(owner))
            .node;
        tree.kind(class) == Kind::Class && self.is_sdk_code(tree.last_child(class))
    }

    /// `node` is an event's name or a method in a call that subscribes, or a handler property.
    fn mark_subscription(&mut self, node: NodeId) {
        let tree = self.tree;
        let site = Expr::without_context(if tree.kind(node) == Kind::Property {
            node
        } else {
            tree.parent(node)
        });
        let call_kind = match tree.kind(site.node) {
            _ if self.is_sdk_code(node) => return,
            Kind::Array if self.is_sdk_static_field(site.node) => return,
            Kind::Call => CallKind::Callback,
            Kind::Assign | Kind::Property if tree.kind(node) != Kind::Text => CallKind::Handler,
            // The name is in a variable or a list, so any function that gets it may subscribe.
            Kind::Declare | Kind::Array if tree.kind(node) == Kind::Text => {
                return self.reach.mark_node(node);
            }
            _ => return,
        };
        let operands = tree.children(site.node).filter(|&operand| operand != node);
        let handlers = operands.flat_map(|operand| {
            [operand].into_iter().chain(
                tree.subtree(operand)
                    .filter(|&inner| sources::find_tool_handler_source(tree, inner).is_some()),
            )
        });
        for handler in handlers
            .filter(|&operand| tree.find_call_by_callee(operand).is_none())
            .collect::<Vec<_>>()
        {
            let callbacks =
                self.evaluate_values(Expr::without_context(handler), step_budget::MEDIUM);
            self.mark_callbacks(&callbacks, Invocation::new(site, call_kind));
        }
    }

    /// Templates read their variables by name, so any of them may be tainted.
    fn mark_template_variables(&mut self) {
        let tree = self.tree;
        for &directive in &self.code.directives {
            tree.subtree(directive)
                .filter(|&node| tree.kind(node) == Kind::Name)
                .for_each(|name| self.reach.mark_node(name));
        }
        if tree.find_symbol("render").is_none() {
            return;
        }
        for &prop in &self.browser.sink_props {
            let is_application_code = self.browser.libraries.find_model_at(prop).is_none();
            let outermost = tree
                .ancestors(prop)
                .filter(|&node| tree.kind(node) == Kind::Function)
                .take(3);
            for function in outermost.filter(|_| is_application_code) {
                if is_render_function(&mut self.evaluator, Expr::without_context(function)) {
                    self.mark_parameters(function, NodeId::NONE);
                }
            }
        }
    }
}
