//! Identifies the SDK's `App` objects, and collects the faults in how the view sets them up.

use super::handshake_order::HandshakeStart;
use super::{ScriptAnalyzer, sdk, step_budget};
use crate::dataflow::{Expr, Term, Value};
use crate::model::bridge::BridgeFaultKind;
use crate::model::facts::{Feature, FeatureUse};
use crate::syntax::{Kind, NodeId, Tree};

/// The notifications that a host sends once, directly after the handshake.
const ONE_SHOT_EVENTS: [&str; 3] = ["toolresult", "toolinput", "toolinputpartial"];

/// Whether `class` is the SDK's `App`, under any name.
fn is_app_class(tree: &Tree, class: NodeId) -> bool {
    tree.kind(class) == Kind::Class
        && ["callServerTool", "connect", "sendSizeChanged"]
            .iter()
            .all(|method| tree.find_property(class, method).is_some())
}

/// Whether `node` is in the SDK's `App` class.
pub fn is_in_app_class(tree: &Tree, node: NodeId) -> bool {
    (tree.ancestors(node)).any(|ancestor| is_app_class(tree, ancestor))
}

impl ScriptAnalyzer<'_> {
    /// Whether `object` may be an `App`, including the one that `useApp` passes to `onAppCreated`.
    pub fn holds_app(&mut self, object: Expr) -> bool {
        let tree = self.tree;
        let is_callback_parameter = tree.kind(object.node) == Kind::Name
            && self
                .evaluator
                .find_single_write(object)
                .is_some_and(|write| {
                    let parameters = tree.parent(write.node);
                    tree.kind(parameters) == Kind::Parameters
                        && tree.name(tree.parent(tree.parent(parameters))) == "onAppCreated"
                });
        is_callback_parameter || !self.evaluate_apps(object).is_empty()
    }

    /// Returns the values of `object` that are an `App`, or that the SDK's package provides.
    fn evaluate_apps(&mut self, object: Expr) -> Vec<Value> {
        let values = self.evaluate_values(object, step_budget::MEDIUM);
        values.into_iter().filter(|&it| self.is_app(it)).collect()
    }

    fn is_app(&mut self, value: Value) -> bool {
        let tree = self.tree;
        match value {
            Value::External(id) => {
                matches!(self.evaluator.get_root_term(id), Term::Package(name) if sdk::is_package(name))
            }
            Value::Instance(env) => {
                let (classes, _) = (self.evaluator)
                    .run_with_budget(step_budget::SHALLOW, |it| it.collect_class_hierarchy(env));
                classes.iter().any(|class| is_app_class(tree, class.node))
            }
            _ => false,
        }
    }

    /// Records the faults of the `App`, and returns its `connect` call if there is exactly one.
    pub fn check_app_setup(&mut self) -> Option<HandshakeStart> {
        let tree = self.tree;
        self.collect_app_options();
        let (mut connections, mut has_unresolved_connection) = (Vec::new(), false);
        for access in tree.key_nodes_named("connect").map(Expr::without_context) {
            let object = access.with_node(tree.first_child(access.node));
            match tree.kind(access.node) {
                Kind::Member if tree.kind(object.node) == Kind::Super => {}
                Kind::Member if !self.evaluate_apps(object).is_empty() => {
                    connections.push(access.with_node(tree.parent(access.node)))
                }
                Kind::Member => has_unresolved_connection |= self.may_be_app(object),
                _ => {
                    has_unresolved_connection |=
                        tree.kind(tree.parent(access.node)) == Kind::ObjectPattern
                }
            }
        }
        if connections.is_empty() && !has_unresolved_connection {
            self.collect_unconnected_apps();
        }
        let start = match connections[..] {
            [call] if tree.kind(call.node) == Kind::Call && !has_unresolved_connection => {
                Some(self.find_handshake_start(call))
            }
            _ => None,
        };
        self.collect_late_handlers(start.as_ref());
        start
    }

    /// Whether `object`, which did not evaluate to an `App`, may still be one.
    fn may_be_app(&mut self, object: Expr) -> bool {
        let values = self.evaluate_values(object, step_budget::MEDIUM);
        values.is_empty()
            || values.iter().any(|&value| match value {
                Value::External(id) => !matches!(
                    self.evaluator.get_root_term(id),
                    Term::Global("AudioContext" | "webkitAudioContext")
                ),
                Value::Unknown => true,
                // A subclass of the imported `App`.
                Value::Instance(_) => self.tree.kind(object.node) == Kind::This,
                _ => false,
            })
    }

    fn collect_app_options(&mut self) {
        let tree = self.tree;
        for (key, reported_value) in [("allowUnsafeEval", true), ("autoResize", false)] {
            for property in self.find_properties(key) {
                let value = Expr::without_context(tree.first_child(property));
                // The React hook passes its own argument on to the constructor.
                if tree.kind(value.node) == Kind::Name && self.is_bundled(property)
                    || self
                        .evaluate_values(value, step_budget::SHALLOW)
                        .as_single()
                        != Some(Value::Bool(reported_value))
                    || !self.is_app_options(tree.parent(property))
                {
                    continue;
                }
                let location = tree.locate(property);
                if key == "autoResize" {
                    self.record_bridge_fault(location, BridgeFaultKind::AutoResizeDisabled);
                    continue;
                }
                self.facts.features.push(FeatureUse {
                    location,
                    feature: Feature::SdkEvalOption,
                    is_guarded: false,
                    possibly_unreachable: false,
                });
            }
        }
    }

    fn is_app_options(&mut self, object: NodeId) -> bool {
        let tree = self.tree;
        tree.find_property(object, "appInfo").is_some()
            || self.trace_aliases(object).into_iter().any(|alias| {
                let call = alias.with_node(tree.parent(alias.node));
                tree.kind(call.node) == Kind::New && !self.evaluate_apps(call).is_empty()
            })
    }

    fn collect_unconnected_apps(&mut self) {
        let tree = self.tree;
        let mut constructions = Vec::new();
        for node in tree
            .key_nodes_named("App")
            .chain(tree.key_nodes_named("callServerTool"))
        {
            let (owner, expr) = (tree.parent(node), Expr::without_context(node));
            let (calls, _) = self.evaluator.run_with_budget(step_budget::MEDIUM, |it| {
                match (tree.name(node), tree.kind(node), tree.kind(owner)) {
                    ("App", Kind::Member, _) => it.find_calls_of_expr(expr),
                    ("App", Kind::Property, Kind::ObjectPattern) => {
                        it.find_calls_of_expr(expr.with_node(tree.first_child(node)))
                    }
                    (_, Kind::Property, _) if is_app_class(tree, owner) => {
                        it.find_invocations(expr.with_node(owner)).to_vec()
                    }
                    _ => Vec::new(),
                }
            });
            constructions.extend(calls.into_iter().map(|call| call.site));
        }
        for site in constructions {
            if tree.kind(site.node) == Kind::New
                && !self.evaluate_apps(site).is_empty()
                && !self.may_escape(site)
                && !self.may_not_run(site.node)
            {
                self.record_bridge_fault(tree.locate(site.node), BridgeFaultKind::NeverConnected);
            }
        }
    }

    /// Whether code that was not analyzed may receive the value of `source`.
    fn may_escape(&mut self, source: Expr) -> bool {
        let tree = self.tree;
        let has_unanalyzed_code = self.facts.unanalyzed_scripts.len() > 1;
        self.trace_aliases(source.node).into_iter().any(|alias| {
            let parent = alias.with_node(tree.parent(alias.node));
            match tree.kind(parent.node) {
                _ if tree.kind(alias.node) == Kind::This || is_in_app_class(tree, alias.node) => {
                    false
                }
                Kind::Export => tree
                    .find_importers(tree.script(alias.node).root)
                    .next()
                    .is_none(),
                Kind::Index => true,
                Kind::Assign | Kind::Property => has_unanalyzed_code,
                Kind::Call | Kind::New => {
                    let callee = parent.with_node(tree.first_child(parent.node));
                    let callees = self.evaluate_values(callee, step_budget::MEDIUM);
                    callees.iter().any(|&callee| match callee {
                        Value::External(id) => self.evaluator.get_qualified_name(id).0 != "console",
                        _ => !callee.is_callable(),
                    })
                }
                _ => false,
            }
        })
    }

    fn collect_late_handlers(&mut self, start: Option<&HandshakeStart>) {
        let tree = self.tree;
        let connected_apps = self.find_hook_results();
        for event in ONE_SHOT_EVENTS {
            let assignments = self.find_member_assignments(&format!("on{event}"));
            let subscriptions = (tree.key_nodes_named(event))
                .map(|name| tree.first_child(tree.parent(name)))
                .filter(|&callee| tree.name(callee) == "addEventListener");
            let mut registrations: Vec<_> = (assignments.into_iter().map(|it| it.node))
                .chain(subscriptions)
                .filter(|&member| !is_in_app_class(tree, member))
                .collect();
            registrations.sort_unstable();
            let is_late = |analyzer: &mut Self, member: NodeId| {
                let object = Expr::without_context(tree.first_child(member));
                connected_apps.contains(&object.node)
                    || start.is_some_and(|start| analyzer.runs_after_handshake(object, start))
                        && !analyzer.evaluate_apps(object).is_empty()
            };
            if let Some(&first) = registrations.first()
                && registrations.iter().all(|&member| is_late(self, member))
            {
                let kind = BridgeFaultKind::LateHandler(event.to_owned());
                self.record_bridge_fault(tree.locate(first), kind);
            }
        }
    }

    /// Returns the expressions that hold the `app` of `useApp`, which is set after the handshake.
    fn find_hook_results(&mut self) -> Vec<NodeId> {
        let tree = self.tree;
        let mut nodes = Vec::new();
        for option in self.find_properties("appInfo") {
            let call = tree.parent(tree.parent(option));
            if tree.kind(call) != Kind::Call
                || tree
                    .find_property(tree.parent(option), "capabilities")
                    .is_none()
            {
                continue;
            }
            for result in self.trace_aliases(call) {
                let parent = tree.parent(result.node);
                let app = match tree.kind(parent) {
                    Kind::Member if tree.name(parent) == "app" => Some(parent),
                    Kind::Declare if tree.kind(tree.first_child(parent)) == Kind::ObjectPattern => {
                        let property = tree.find_property(tree.first_child(parent), "app");
                        property.map(|property| tree.first_child(property))
                    }
                    _ => None,
                };
                let aliases = app.map(|app| self.trace_aliases(app)).unwrap_or_default();
                nodes.extend(aliases.into_iter().map(|alias| alias.node));
            }
        }
        nodes
    }

    pub fn trace_aliases(&mut self, node: NodeId) -> Vec<Expr> {
        let source = Expr::without_context(node);
        let (aliases, _) = (self.evaluator)
            .run_with_budget(step_budget::MEDIUM, |it| it.trace_forward_flow(source));
        aliases.to_vec()
    }
}
