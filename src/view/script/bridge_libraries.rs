//! Decodes the calls of the SDK, of `window.openai` and of frameworks' hooks into messages.

use super::bridge::{MAX_PARAMS_DEPTH, OutgoingMessage, render_params};
use super::call_sites::CallSite;
use super::sdk_app::is_in_app_class;
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Expr, Invocation, Part, Term};
use crate::model::bridge::CallDetails;
use crate::model::{Json, JsonValue, Member};
use crate::syntax::{Kind, NodeId, Tree};

const TOOLS_CALL: &str = "tools/call";

/// SDK methods and the JSON-RPC method that each one sends.
const SDK_METHODS: [(&str, &str); 13] = [
    ("callServerTool", TOOLS_CALL),
    ("readServerResource", "resources/read"),
    ("listServerResources", "resources/list"),
    ("createSamplingMessage", "sampling/createMessage"),
    ("sendMessage", "ui/message"),
    ("sendLog", "notifications/message"),
    ("updateModelContext", "ui/update-model-context"),
    ("openLink", "ui/open-link"),
    ("sendOpenLink", "ui/open-link"),
    ("downloadFile", "ui/download-file"),
    ("requestDisplayMode", "ui/request-display-mode"),
    ("requestTeardown", "ui/notifications/request-teardown"),
    ("sendSizeChanged", "ui/notifications/size-changed"),
];

/// Methods of `window.openai`, which frameworks copy, and the equivalent JSON-RPC method of each.
const OPENAI_METHODS: [(&str, &str); 5] = [
    ("callTool", TOOLS_CALL),
    ("callToolAsync", TOOLS_CALL),
    ("sendFollowUpMessage", "ui/message"),
    ("openExternal", "ui/open-link"),
    ("requestDisplayMode", "ui/request-display-mode"),
];

/// Hooks that return a function, and the JSON-RPC method that the function sends.
const HOOKS: [(&str, &str); 6] = [
    ("useCallServerTool", TOOLS_CALL),
    ("useSendMessage", "ui/message"),
    ("useSendFollowUpMessage", "ui/message"),
    ("useOpenLink", "ui/open-link"),
    ("useOpenExternal", "ui/open-link"),
    ("useDownloadFile", "ui/download-file"),
];

/// How the arguments of a call map to the message's `params`.
#[derive(Clone, Copy)]
enum ParamsForm {
    /// The first argument is sent unchanged.
    Wire,
    /// The first argument of a tool call has `name` and `arguments`. Other params are unknown.
    Adapted,
    /// `(name, arguments)`
    Positional,
    /// `(arguments)`, where the name is the first argument of this call of a hook.
    BoundTool(Invocation),
}

impl ScriptAnalyzer<'_> {
    pub fn collect_library_messages(
        &mut self,
        has_sdk: bool,
        has_openai: bool,
    ) -> Vec<OutgoingMessage> {
        let tree = self.tree;
        let mut messages = Vec::new();
        // An unanalyzed script may be the SDK under another name.
        for (name, method) in SDK_METHODS
            .into_iter()
            .filter(|it| has_sdk || it.0.contains("Server"))
        {
            for call in self.find_method_calls(name) {
                if is_in_defining_class(tree, call.site().node, name) {
                    continue;
                }
                let form = match has_sdk && self.holds_app(call.object) {
                    true => ParamsForm::Wire,
                    false => ParamsForm::Adapted,
                };
                messages.extend(self.decode_call(call.invocation, method, form));
            }
        }
        if has_sdk {
            messages.extend(self.collect_generic_requests());
        }
        let has_imports = !tree.modules().is_empty();
        for (name, method) in OPENAI_METHODS
            .into_iter()
            .filter(|_| has_openai || has_imports)
        {
            for call in self.find_method_calls(name) {
                if let Some(form) = self.find_params_form(call, method) {
                    messages.extend(self.decode_call(call.invocation, method, form));
                }
            }
        }
        for (hook, method) in HOOKS {
            for invocation in self.find_hook_result_calls(hook) {
                messages.extend(self.decode_call(invocation, method, ParamsForm::Adapted));
            }
        }
        messages
    }

    /// Returns `None` unless the receiver of `call` is `window.openai` or the result of a hook.
    fn find_params_form(&mut self, call: CallSite, method: &str) -> Option<ParamsForm> {
        let objects = self.evaluate_values(call.object, step_budget::MEDIUM);
        objects.iter().find_map(|&object| {
            let hook = match self.evaluator.get_external_term(object)? {
                Term::Global("openai") => None,
                Term::Call(callee, site) => match self.evaluator.get_qualified_name(callee).1 {
                    "useCallTool" => Some(self.evaluator.get_external_invocation(site)),
                    "useWidget" => None,
                    _ => return None,
                },
                _ => return None,
            };
            Some(match hook {
                _ if method != TOOLS_CALL => ParamsForm::Adapted,
                Some(invocation) => ParamsForm::BoundTool(invocation),
                None => ParamsForm::Positional,
            })
        })
    }

    /// Returns the calls of the function that the imported `hook` returns.
    fn find_hook_result_calls(&mut self, hook: &str) -> Vec<Invocation> {
        let tree = self.tree;
        let is_import = |&property: &NodeId| {
            tree.kind(tree.last_child(tree.parent(tree.parent(property)))) == Kind::Module
                && tree
                    .linked_script(tree.last_child(tree.parent(tree.parent(property))))
                    .is_none()
        };
        let query = |evaluator: &mut Evaluator| {
            let mut calls = Vec::new();
            for import in tree.key_nodes_named(hook).filter(is_import) {
                let binding = Expr::without_context(tree.first_child(import));
                for hook_call in evaluator.find_calls_of_expr(binding) {
                    calls.extend(evaluator.find_calls_of_expr(hook_call.site));
                }
            }
            calls
        };
        self.evaluator.run_with_budget(step_budget::DEEP, query).0
    }

    /// Decodes `app.request({ method, params })` and `app.notification({ method, params })`.
    fn collect_generic_requests(&mut self) -> Vec<OutgoingMessage> {
        let tree = self.tree;
        let mut messages = Vec::new();
        let callees = ["request", "notification"].map(|name| tree.key_nodes_named(name));
        for call in callees
            .into_iter()
            .flatten()
            .filter_map(|it| tree.find_call_by_callee(it))
        {
            let object = Expr::without_context(tree.receiver(call));
            // The SDK's own calls are on `this`, or in its class.
            if tree.kind(call) != Kind::Call
                || matches!(tree.kind(object.node), Kind::This | Kind::Super)
                || is_in_app_class(tree, call)
                || !self.holds_app(object)
            {
                continue;
            }
            let invocation = self
                .evaluator
                .get_external_invocation(object.with_node(call));
            for call in self.split_by_arguments(invocation) {
                let posted = self.collect_posted_messages(call).into_iter();
                messages.extend(posted.map(|message| OutgoingMessage {
                    is_handwritten: false,
                    details: CallDetails {
                        has_wire_params: true,
                        ..CallDetails::default()
                    },
                    ..message
                }));
            }
        }
        messages
    }

    fn split_by_arguments(&mut self, invocation: Invocation) -> Vec<CallSite> {
        let object = Expr::without_context(NodeId::NONE);
        self.expand_call_contexts(CallSite { object, invocation }, &[0, 1], step_budget::DEEP)
    }

    fn decode_call(
        &mut self,
        invocation: Invocation,
        method: &str,
        form: ParamsForm,
    ) -> Vec<OutgoingMessage> {
        let invocations = match method {
            TOOLS_CALL | "ui/message" | "ui/open-link" => {
                let calls = self.split_by_arguments(invocation).into_iter();
                calls.map(|call| call.invocation).collect()
            }
            _ => vec![invocation],
        };
        let create_message = |invocation: Invocation| OutgoingMessage {
            invocation,
            method: Json {
                value: JsonValue::String(method.to_owned()),
                location: self.tree.locate(invocation.site.node),
            },
            params: Some(self.evaluate_params(invocation, method, form)),
            is_handwritten: false,
            details: CallDetails {
                has_wire_params: matches!(form, ParamsForm::Wire),
                ..CallDetails::default()
            },
        };
        invocations.into_iter().map(create_message).collect()
    }

    fn evaluate_params(&mut self, invocation: Invocation, method: &str, form: ParamsForm) -> Json {
        let location = self.tree.locate(invocation.site.node);
        let (name, arguments) = match form {
            ParamsForm::Adapted if method != TOOLS_CALL => {
                let value = JsonValue::Unknown;
                return Json { value, location };
            }
            ParamsForm::Wire | ParamsForm::Adapted => {
                return self.render_argument(invocation, 0, MAX_PARAMS_DEPTH);
            }
            ParamsForm::Positional => ((invocation, 0), (invocation, 1)),
            ParamsForm::BoundTool(hook) => ((hook, 0), (invocation, 0)),
        };
        let members =
            [("name", name), ("arguments", arguments)].map(|(key, (call, index))| Member {
                key: key.to_owned(),
                key_location: location.clone(),
                value: self.render_argument(call, index, MAX_PARAMS_DEPTH - 1),
            });
        let value = JsonValue::Object {
            members: members.into(),
            is_open: false,
        };
        Json { value, location }
    }

    fn render_argument(&mut self, invocation: Invocation, index: usize, depth: usize) -> Json {
        let arguments = self.evaluator.collect_arguments(invocation);
        let node = arguments.get(index).unwrap_or(&invocation.site).node;
        let query = |evaluator: &mut Evaluator| {
            let values = evaluator.eval_argument(invocation, index);
            render_params(evaluator, &Part { node, values }, depth)
        };
        self.evaluator.run_with_budget(step_budget::MEDIUM, query).0
    }
}

/// Returns whether `call` is inside the SDK class that defines `method`.
fn is_in_defining_class(tree: &Tree, call: NodeId, method: &str) -> bool {
    tree.ancestors(call).any(|ancestor| {
        tree.kind(ancestor) == Kind::Class
            && tree.find_property(ancestor, method).is_some()
            && tree.find_property(ancestor, "callServerTool").is_some()
    })
}
