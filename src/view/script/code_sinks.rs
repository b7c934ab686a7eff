//! Finds sinks that execute strings as code, and other features that a host's CSP may block
//! regardless of the declared policy.

use super::call_sites::CallSite;
use super::sinks::Sink;
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::Expr;
use crate::model::facts::{Feature, FeatureUse};
use crate::syntax::{Kind, NodeId, Op};

impl ScriptAnalyzer<'_> {
    pub fn check_code_sinks(&mut self) {
        let tree = self.tree;
        self.check_eval_calls();
        self.check_timer_calls();
        self.check_script_elements();
        for (name, call) in self.find_set_attribute_calls(|name| name.starts_with("on")) {
            self.check_sink(&Sink::for_code(
                name,
                call.site().node,
                self.get_argument(call, 1),
            ));
        }
        for import in self.find_computed_imports() {
            self.check_sink(&Sink::for_code(
                "import()",
                import,
                Expr::without_context(tree.first_child(import)),
            ));
        }
        for name in self.find_global_references("WebAssembly", false) {
            let member = tree.parent(name);
            let is_compile_method = matches!(
                tree.name(member),
                "instantiate" | "instantiateStreaming" | "compile" | "compileStreaming" | "Module"
            );
            if let Some(call) = tree
                .find_call_by_callee(member)
                .filter(|_| is_compile_method)
            {
                self.record_feature_use(call, Feature::WebAssembly, self.is_in_feature_test(call));
            }
        }
        for name in ["RTCPeerConnection", "webkitRTCPeerConnection"] {
            self.find_global_calls(name)
                .into_iter()
                .for_each(|call| self.record_feature_use(call.site().node, Feature::WebRtc, false));
        }
    }

    fn check_eval_calls(&mut self) {
        let tree = self.tree;
        let calls = ["eval", "Function"].map(|name| {
            self.find_global_calls(name)
                .into_iter()
                .map(move |call| (name, call))
        });
        let calls: Vec<(&str, CallSite)> = calls.into_iter().flatten().collect();
        let is_feature_test = |node| {
            self.find_catch_clause(node).is_some()
                && tree
                    .arguments(node)
                    .all(|argument| tree.kind(argument) == Kind::Text)
        };
        let feature_tests: Vec<_> = calls
            .iter()
            .map(|(_, call)| call.site().node)
            .filter(|&node| is_feature_test(node))
            .collect();
        for (name, call) in calls {
            let node = call.site().node;
            // A library that compiles functions as an optimization runs a feature test first and has a fallback.
            let is_method =
                tree.kind(tree.parent(tree.parent(tree.enclosing_function(node)))) == Kind::Class;
            let is_optional = !feature_tests.is_empty() && is_method && self.is_bundled(node);
            let initial_flow_count = self.facts.flows.len();
            for value in self.evaluator.collect_arguments(call.invocation) {
                if !is_optional || self.reach.contains(value.node) {
                    self.check_sink(&Sink::for_code(name, node, value));
                }
            }
            if self.facts.flows.len() > initial_flow_count {
                self.facts.features.push(FeatureUse {
                    location: tree.locate(node),
                    feature: Feature::Eval,
                    is_guarded: false,
                    possibly_unreachable: false,
                });
                continue;
            }
            // In `globalThis || Function("return this")()`, the call only runs on engines without `globalThis`.
            let is_global_this_fallback = tree
                .literal(tree.child(node, 1))
                .is_some_and(|code| code.starts_with("return this"));
            let is_library_probe = self.is_in_feature_test(node) && self.is_bundled(node);
            self.record_feature_use(
                node,
                Feature::Eval,
                feature_tests.contains(&node)
                    || is_optional
                    || is_global_this_fallback
                    || is_library_probe,
            );
        }
    }

    fn check_timer_calls(&mut self) {
        let tree = self.tree;
        for timer in ["setTimeout", "setInterval"] {
            for call in self.find_global_calls(timer) {
                let (site, value) = (call.site().node, self.get_argument(call, 0));
                let code = self.evaluator.resolve_alias(value).node;
                let is_string = matches!(tree.kind(code), Kind::Text | Kind::Template)
                    || tree.op(code) == Op::Add;
                if is_string {
                    self.record_feature_use(site, Feature::Eval, false);
                }
                if is_string
                    || tree.kind(code) == Kind::Member
                        && self.reach.contains(value.node)
                        && self.transfers.confirmed.contains(&site)
                {
                    self.check_sink(&Sink {
                        step_budget: step_budget::MEDIUM,
                        ..Sink::for_code(timer, site, value)
                    });
                }
            }
        }
    }

    /// Checks the URL and text assigned to dynamically created script elements.
    fn check_script_elements(&mut self) {
        let tree = self.tree;
        let is_create_element_call = |&call: &NodeId| {
            tree.kind(call) == Kind::Call
                && tree.arguments(call).count() == 1
                && tree.name(tree.first_child(call)) == "createElement"
        };
        for call in tree
            .key_nodes_named("script")
            .map(|tag| tree.parent(tag))
            .filter(is_create_element_call)
        {
            for alias in self
                .evaluator
                .run_with_budget(step_budget::SHALLOW, |evaluator| {
                    evaluator.trace_forward_flow(Expr::without_context(call))
                })
                .0
                .iter()
            {
                let member = tree.parent(alias.node);
                let site = tree.parent(member);
                let (name, value) = match (tree.kind(site), tree.name(member)) {
                    _ if !tree.is_first_child(member) => continue,
                    (Kind::Assign, "src") => ("script.src", tree.last_child(site)),
                    (Kind::Call, "setAttribute")
                        if tree.literal(tree.child(site, 1)) == Some("src") =>
                    {
                        ("script.src", tree.last_child(site))
                    }
                    (Kind::Assign, "text" | "textContent" | "innerText" | "innerHTML")
                    | (Kind::Call, "append") => ("script.text", tree.last_child(site)),
                    (Kind::Call, "appendChild") => {
                        ("script.text", tree.last_child(tree.last_child(site)))
                    }
                    _ => continue,
                };
                self.check_sink(&Sink::for_code(name, site, alias.with_node(value)));
                if name == "script.text" {
                    self.record_generated_code(site);
                }
            }
        }
    }

    fn record_feature_use(&mut self, call: NodeId, feature: Feature, is_guarded: bool) {
        let may_not_run = !is_guarded && self.may_not_run(call);
        self.facts.features.push(FeatureUse {
            location: self.tree.locate(call),
            feature,
            is_guarded,
            possibly_unreachable: may_not_run,
        });
    }
}
