//! Collects the host methods and tools that the view calls.

use super::call_sites::CallSite;
use super::{ScriptAnalyzer, sdk, step_budget};
use crate::dataflow::{Evaluator, Expr, Invocation, Part, Value};
use crate::model::bridge::{BridgeCall, BridgeFault, BridgeFaultKind, CallDetails};
use crate::model::facts::Trigger;
use crate::model::{Json, JsonValue};
use crate::source::Location;
use crate::syntax::Kind;

/// Maximum depth of evaluated `params`. Covers tool arguments and the handshake's fields.
pub const MAX_PARAMS_DEPTH: usize = 3;
/// Maximum number of calls between an event handler and the bridge call that it makes.
const MAX_HANDLER_DEPTH: usize = 3;

const NOTIFICATIONS: [&str; 4] = [
    "ui/notifications/tool-result",
    "ui/notifications/tool-input",
    "ui/notifications/tool-input-partial",
    "ui/notifications/host-context-changed",
];
/// The requests that a host does not answer before the handshake.
const POST_HANDSHAKE_REQUESTS: [&str; 9] = [
    "tools/call",
    "resources/read",
    "resources/list",
    "sampling/createMessage",
    "ui/message",
    "ui/update-model-context",
    "ui/open-link",
    "ui/download-file",
    "ui/request-display-mode",
];

/// A message to the host, before its trigger is known.
pub struct OutgoingMessage {
    /// The call whose first argument holds the message's data.
    pub invocation: Invocation,
    pub method: Json,
    pub params: Option<Json>,
    pub is_handwritten: bool,
    pub details: CallDetails,
}

/// The indices in `Bridge::calls` of the calls to check for tool data, with their invocations.
pub type AutomaticCalls = Vec<(usize, Invocation)>;

/// Renders `params`. A member that is read from elsewhere is unknown, not absent, if it
/// evaluates to `undefined`: its source may be set in a way that was not followed.
pub fn render_params(evaluator: &mut Evaluator, params: &Part, depth: usize) -> Json {
    let tree = evaluator.tree;
    let mut json = evaluator.render_json_to_depth(params, depth);
    let is_omitted_read = |property| {
        matches!(
            tree.kind(tree.first_child(property)),
            Kind::Name | Kind::Member | Kind::Index | Kind::Call
        ) && tree.kind(property) == Kind::Property
            && json.get(tree.name(property)).is_none()
    };
    let has_omitted_read = params.values.iter().any(|value| {
        matches!(value, Value::Object(object) if tree.children(object.node).any(is_omitted_read))
    });
    if let JsonValue::Object { is_open, .. } = &mut json.value {
        *is_open |= has_omitted_read;
    }
    json
}

impl ScriptAnalyzer<'_> {
    pub fn collect_bridge_calls(&mut self, posts: &[CallSite]) -> AutomaticCalls {
        let tree = self.tree;
        let has_sdk = self.facts.post_message_calls.iter().any(|post| post.is_sdk)
            || sdk::is_imported(tree)
            || (self.page.import_map.iter()).any(|(_, url)| sdk::is_package(url));
        let openai_use = self.find_openai_use();
        let mut messages = Vec::new();
        for &post in posts {
            for post in self.expand_call_contexts(post, &[0], step_budget::DEEP) {
                messages.extend(self.collect_posted_messages(post));
            }
        }
        messages.extend(self.collect_library_messages(has_sdk, openai_use.is_some()));
        self.check_message_order(&messages, has_sdk);
        self.collect_origin_scheme_checks();

        let has_own_listener = self.facts.listeners.iter().any(|it| !it.is_sdk);
        let bridge = &mut self.facts.bridge;
        bridge.uses_sdk |= has_sdk;
        bridge.uses_openai |= openai_use.is_some();
        bridge.openai_use = bridge.openai_use.take().or(openai_use);
        if !has_sdk && has_own_listener {
            let names = NOTIFICATIONS.iter().flat_map(|it| tree.key_nodes_named(it));
            let first_wait = names.min().map(|node| tree.locate(node));
            bridge.notification_wait = first_wait.or(bridge.notification_wait.take());
        }
        (messages.into_iter())
            .filter_map(|message| self.record_bridge_call(message))
            .collect()
    }

    fn find_openai_use(&mut self) -> Option<Location> {
        let tree = self.tree;
        let global = self
            .find_global_references("openai", false)
            .into_iter()
            .min();
        let node = global.or_else(|| {
            let mut accesses = self.find_member_accesses("openai").into_iter();
            let access = accesses.find(|access| {
                let object = access.with_node(tree.first_child(access.node));
                self.is_own_window(object, step_budget::SHALLOW)
            });
            access.map(|access| access.node)
        });
        node.map(|node| tree.locate(node))
    }

    fn check_message_order(&mut self, messages: &[OutgoingMessage], has_sdk: bool) {
        let is_initialize = |it: &&OutgoingMessage| it.method.as_str() == Some("ui/initialize");
        let start = match messages.iter().filter(is_initialize).collect::<Vec<_>>()[..] {
            [] if has_sdk => self.check_app_setup(),
            [request] if !has_sdk => Some(self.find_handshake_start(request.invocation.site)),
            _ => return,
        };
        for message in messages {
            let site = message.invocation.site;
            if let Some(method) = message.method.as_str()
                && POST_HANDSHAKE_REQUESTS.contains(&method)
                && message.details.has_wire_params
                && message.is_handwritten != has_sdk
                && self.runs_before_handshake(site, start.as_ref())
            {
                let kind = BridgeFaultKind::EarlyCall(method.to_owned());
                self.record_bridge_fault(self.locate_outermost_call(site), kind);
            }
        }
    }

    pub fn record_bridge_fault(&mut self, location: Location, kind: BridgeFaultKind) {
        (self.facts.bridge.faults).push(BridgeFault { location, kind });
    }

    fn locate_outermost_call(&self, site: Expr) -> Location {
        let calls = self.evaluator.collect_call_chain(site.env);
        self.tree.locate(calls.last().unwrap_or(&site).node)
    }

    /// Returns the call's index and invocation if it has to be checked for tool data.
    fn record_bridge_call(&mut self, mut message: OutgoingMessage) -> Option<(usize, Invocation)> {
        let site = message.invocation.site;
        let location = self.locate_outermost_call(site);
        let is_same = |existing: &BridgeCall| {
            existing.location == location
                && existing.method == message.method
                && existing.params == message.params
        };
        if self.facts.bridge.calls.iter().rev().take(64).any(is_same) {
            return None;
        }
        let method = message.method.as_str().unwrap_or_default();
        let discloses_data = matches!(method, "ui/message" | "ui/open-link");
        let trigger = match discloses_data || method == "tools/call" {
            true => self.find_consent_trigger(site),
            false => self.find_trigger(site),
        };
        message.details.replaces_default_action =
            matches!(method, "ui/open-link" | "ui/download-file")
                && self.cancels_event(site, MAX_HANDLER_DEPTH);
        let calls = &mut self.facts.bridge.calls;
        calls.push(BridgeCall {
            location,
            method: message.method,
            params: message.params,
            trigger,
            is_handwritten: message.is_handwritten,
            details: message.details,
        });
        (discloses_data && trigger == Trigger::Automatic)
            .then_some((calls.len() - 1, message.invocation))
    }

    /// Whether the function of `code`, or one of its callers, cancels an event's default action.
    fn cancels_event(&mut self, code: Expr, remaining_depth: usize) -> bool {
        let tree = self.tree;
        let function = tree.enclosing_function(code.node);
        let is_inline_handler = self.code.handlers.contains_key(&function);
        let is_cancellation = |node| {
            tree.name(node) == "preventDefault"
                || is_inline_handler && tree.source(node).starts_with("return false")
        };
        let is_handler = is_inline_handler || tree.parent(function).exists();
        is_handler && tree.local_descendants(function).any(is_cancellation)
            || remaining_depth > 0
                && (self.find_callers(code).into_iter().take(16))
                    .any(|caller| self.cancels_event(caller.site, remaining_depth - 1))
    }

    /// Sets `has_tool_data` on `calls`. Requires the forward taint pass.
    pub fn check_automatic_calls(&mut self, calls: AutomaticCalls) {
        for (index, invocation) in calls {
            let query = |evaluator: &mut Evaluator| {
                let argument = evaluator.eval_argument(invocation, 0);
                let taints = evaluator.collect_taints(&argument);
                (taints.iter()).any(|it| matches!(it, Value::Tainted(taint) if taint.is_verified()))
            };
            self.facts.bridge.calls[index].details.has_tool_data =
                self.evaluator.run_with_budget(step_budget::DEEP, query).0;
        }
    }
}
