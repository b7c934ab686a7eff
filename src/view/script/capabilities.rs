//! Collects uses of the camera, microphone, geolocation and clipboard APIs.

use super::call_sites::CallSite;
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Invocation, Value};
use crate::model::facts::{CapabilityUse, Permission};

impl ScriptAnalyzer<'_> {
    pub fn collect_capabilities(&mut self) {
        for name in ["getUserMedia", "webkitGetUserMedia"] {
            for call in self.find_method_calls(name) {
                self.expand_call_contexts(call, &[0], step_budget::MEDIUM)
                    .into_iter()
                    .for_each(|call| self.collect_media_capture(call));
            }
        }
        for name in ["SpeechRecognition", "webkitSpeechRecognition"] {
            self.find_global_calls(name)
                .into_iter()
                .for_each(|call| self.collect_speech_recognition(call));
        }
        let methods = [
            ("getCurrentPosition", "geolocation", Permission::Geolocation),
            ("watchPosition", "geolocation", Permission::Geolocation),
            ("writeText", "clipboard", Permission::ClipboardWrite),
            ("write", "clipboard", Permission::ClipboardWrite),
        ];
        for (method, api_name, permission) in methods
            .into_iter()
            .filter(|(_, api_name, _)| self.tree.find_symbol(api_name).is_some())
            .collect::<Vec<_>>()
        {
            for call in self.find_method_calls(method) {
                let objects = self.evaluate_values(call.object, step_budget::SHALLOW * 4);
                let is_api_object = |object: &Value| matches!(object, Value::External(id) if self.evaluator.get_qualified_name(*id).1 == api_name);
                if self.tree.name(call.object.node) == api_name || objects.iter().any(is_api_object)
                {
                    self.record_capability_use(call, permission, false);
                }
            }
        }
    }

    fn collect_media_capture(&mut self, call: CallSite) {
        for (key, permission) in [
            ("video", Permission::Camera),
            ("audio", Permission::Microphone),
        ] {
            let query = |evaluator: &mut Evaluator| {
                let constraints = evaluator.eval_argument(call.invocation, 0);
                evaluator
                    .read_named_property(&constraints, key)
                    .iter()
                    .map(|&value| evaluator.get_truthiness(value))
                    .collect::<Vec<_>>()
            };
            let truth_values = self.evaluator.run_with_budget(step_budget::MEDIUM, query).0;
            if truth_values.iter().any(|&truth| truth != Some(false)) {
                self.record_capability_use(call, permission, !truth_values.contains(&Some(true)));
            }
        }
    }

    /// A `SpeechRecognition` object uses the microphone when `start` is called, not when it is constructed.
    fn collect_speech_recognition(&mut self, constructor_call: CallSite) {
        let tree = self.tree;
        let aliases = self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, |evaluator| {
                evaluator.trace_forward_flow(constructor_call.site())
            })
            .0;
        let start_calls = aliases.iter().filter_map(|alias| {
            tree.find_method_call(alias.node)
                .filter(|(method, _)| *method == "start")
                .map(|(_, call)| alias.with_node(call))
        });
        let start_calls: Vec<_> = start_calls.collect();
        // Ignore restarts in the object's `onend` handler: they always follow another `start` call.
        let is_restart = |call| {
            tree.name(tree.first_child(tree.parent(tree.enclosing_function(call)))) == "onend"
        };
        let mut start_calls: Vec<_> = start_calls
            .into_iter()
            .filter(|start| !tree.ancestors(start.node).any(is_restart))
            .collect();
        if start_calls.is_empty() {
            start_calls.push(constructor_call.site());
        }
        for site in start_calls {
            self.record_capability_use(
                CallSite {
                    invocation: Invocation {
                        site,
                        ..constructor_call.invocation
                    },
                    ..constructor_call
                },
                Permission::Microphone,
                false,
            );
        }
    }

    fn record_capability_use(
        &mut self,
        call: CallSite,
        permission: Permission,
        is_uncertain: bool,
    ) {
        let site = call.site();
        let capability_use = CapabilityUse {
            location: self.tree.locate(site.node),
            permission,
            trigger: self.find_trigger(site),
            is_uncertain,
            has_fallback: permission == Permission::ClipboardWrite
                && self.has_copy_fallback(site.node),
            possibly_unreachable: self.may_not_run(site.node),
        };
        if !self.facts.capabilities.contains(&capability_use) {
            self.facts.capabilities.push(capability_use);
        }
    }
}
