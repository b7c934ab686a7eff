//! Decodes the messages that hand-written code posts to the host: JSON-RPC, and MCP-UI's actions.

use super::bridge::{MAX_PARAMS_DEPTH, OutgoingMessage, render_params};
use super::call_sites::CallSite;
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Invocation, Part, Value};
use crate::model::bridge::CallDetails;
use crate::model::{Json, JsonValue};
use crate::syntax::NodeId;

/// MCP-UI's message types, each with a key of its `payload` and the equivalent JSON-RPC method.
const MCP_UI_ACTIONS: [(&str, &str, &str); 4] = [
    ("tool", "toolName", "tools/call"),
    ("prompt", "prompt", "ui/message"),
    ("link", "url", "ui/open-link"),
    ("ui-size-change", "height", "ui/notifications/size-changed"),
];
const MCP_UI_LIFECYCLE_TYPES: [&str; 3] = [
    "ui-lifecycle-iframe-ready",
    "ui-lifecycle-iframe-render-data",
    "ui-request-render-data",
];

impl ScriptAnalyzer<'_> {
    pub fn collect_posted_messages(&mut self, post: CallSite) -> Vec<OutgoingMessage> {
        let (tree, node) = (self.tree, self.get_argument_node(post, 0));
        let query = |evaluator: &mut Evaluator| {
            let mut messages = Vec::new();
            for object in evaluator.eval_argument(post.invocation, 0) {
                let message = PostedMessage {
                    invocation: post.invocation,
                    node,
                    object,
                };
                messages.extend(message.decode_json_rpc(evaluator));
                messages.extend(message.decode_mcp_ui_action(evaluator));
            }
            messages
        };
        let (messages, _) = self.evaluator.run_with_budget(step_budget::MEDIUM, query);
        self.facts.bridge.uses_mcp_ui |= messages.iter().any(|it| !it.details.has_wire_params)
            || (MCP_UI_LIFECYCLE_TYPES.iter()).any(|name| tree.find_symbol(name).is_some());
        messages
    }
}

/// One possible value of the first argument of `postMessage`.
struct PostedMessage {
    invocation: Invocation,
    node: NodeId,
    object: Value,
}

impl PostedMessage {
    fn read_member(&self, evaluator: &mut Evaluator, key: &'static str) -> Part {
        Part {
            node: self.node,
            values: evaluator.read_named_property(&[self.object], key),
        }
    }

    /// Whether the message has the member `key`, if that is the same on every path.
    fn has_member(&self, evaluator: &mut Evaluator, key: &'static str) -> Option<bool> {
        let values = self.read_member(evaluator, key).values;
        match values.as_single() {
            Some(Value::Undefined) => Some(false),
            _ if values.is_empty() => None,
            _ => (values
                .iter()
                .all(|&it| !it.is_nullish() && it != Value::Unknown))
            .then_some(true),
        }
    }

    fn decode_json_rpc(&self, evaluator: &mut Evaluator) -> Vec<OutgoingMessage> {
        let params = self.read_member(evaluator, "params");
        let params = (params.values.as_single() != Some(Value::Undefined))
            .then(|| render_params(evaluator, &params, MAX_PARAMS_DEPTH));
        let details = CallDetails {
            has_wire_params: true,
            lacks_version: self.has_member(evaluator, "jsonrpc") == Some(false),
            has_id: self.has_member(evaluator, "id"),
            ..CallDetails::default()
        };
        let methods = self.read_member(evaluator, "method").values;
        (methods.without(Value::is_nullish).into_iter())
            .filter(|method| matches!(method, Value::Literal(_)) || !details.lacks_version)
            .map(|method| OutgoingMessage {
                invocation: self.invocation,
                method: evaluator.render_json(&Part {
                    node: self.node,
                    values: method.into(),
                }),
                params: params.clone(),
                is_handwritten: true,
                details: details.clone(),
            })
            .collect()
    }

    fn decode_mcp_ui_action(&self, evaluator: &mut Evaluator) -> Option<OutgoingMessage> {
        let tree = evaluator.tree;
        let Value::Literal(type_node) = self.read_member(evaluator, "type").values.as_single()?
        else {
            return None;
        };
        let (_, required_key, method) =
            (MCP_UI_ACTIONS.iter()).find(|action| action.0 == tree.name(type_node))?;
        let payload = self.read_member(evaluator, "payload");
        let mut params = evaluator.render_json_to_depth(&payload, MAX_PARAMS_DEPTH);
        params.get(required_key)?;
        if let JsonValue::Object { members, .. } = &mut params.value {
            for member in members {
                match &*member.key {
                    "toolName" => member.key = "name".to_owned(),
                    "params" => member.key = "arguments".to_owned(),
                    _ => {}
                }
            }
        }
        Some(OutgoingMessage {
            invocation: self.invocation,
            method: Json {
                value: JsonValue::String((*method).to_owned()),
                location: tree.locate(type_node),
            },
            params: Some(params),
            is_handwritten: true,
            details: CallDetails::default(),
        })
    }
}
