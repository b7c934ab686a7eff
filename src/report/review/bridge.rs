//! Describes the messages that a view sends and the senders that it accepts.

use std::cmp;
use std::collections::BTreeMap;

use super::ReviewField;
use super::inventory::list_unanalyzed_locations;
use crate::model::facts::{
    MessageListener, MessageReceiver, NULL_SOURCE_BYPASS, PostMessageCall, SenderCheck,
    TargetOrigin, Trigger, ViewFacts,
};
use crate::model::text::{format_code, format_list};
use crate::policy::format_holes;

/// Placeholder for a tool name that is computed at run time.
pub const UNKNOWN_TOOL_NAME: &str = "…";

pub fn describe_bridge(facts: &ViewFacts) -> Vec<ReviewField> {
    let methods = (facts.bridge.calls.iter()).map(|call| {
        call.method
            .as_str()
            .map_or("a method computed at run time".to_owned(), format_code)
    });
    let handshake = (facts.bridge.uses_sdk).then(|| "the SDK's handshake".to_owned());
    let tools = collect_called_tools(facts)
        .into_iter()
        .map(|(tool, trigger_description)| {
            format!("{} ({trigger_description})", format_code(tool))
        });
    let implementations =
        iter_implementations(facts).map(|(_, description)| description.to_owned());
    let mut fields = vec![
        ReviewField::new("Implementation", format_list(implementations)),
        ReviewField::from_values(
            "Posts to",
            facts.post_message_calls.iter().map(describe_post_message),
        ),
        ReviewField::from_values(
            "Accepts messages from",
            facts.listeners.iter().map(describe_accepted_senders),
        ),
        ReviewField::new(
            "Methods sent",
            format_list(handshake.into_iter().chain(methods)),
        ),
        ReviewField::from_values("Tools called", tools),
    ];
    // The transport of `window.openai`, or of an SDK that is only imported, is not in the view's code.
    if facts.bridge.uses_sdk || facts.bridge.uses_openai {
        fields
            .extract_if(1..3, |field| field.values == ["none"])
            .for_each(drop);
    }
    if facts.has_unanalyzed_code() {
        fields.retain(|field| field.values != ["none"]);
        let locations = list_unanalyzed_locations(facts);
        fields.push(ReviewField::not_checked(&format!(
            "the behavior of the code at {}",
            format_list(locations.iter().map(|location| format_code(location)))
        )));
    }
    fields
}

/// Yields the JSON name and the description of each kind of bridge that the view uses.
pub fn iter_implementations(
    facts: &ViewFacts,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let bridge = &facts.bridge;
    let is_handwritten = bridge.calls.iter().any(|call| call.is_handwritten)
        || facts.listeners.iter().any(|listener| !listener.is_sdk);
    let implementations = [
        bridge.uses_sdk.then_some(("sdk", "the official SDK")),
        bridge.uses_openai.then_some(("openai", "`window.openai`")),
        is_handwritten.then_some(("handwritten", "hand-written code")),
    ];
    implementations.into_iter().flatten()
}

/// Maps each tool that the view calls to the trigger that needs the least user interaction. The
/// key `None` stands for a computed name.
pub fn collect_tool_triggers(facts: &ViewFacts) -> BTreeMap<Option<&str>, Trigger> {
    let calls = facts.bridge.calls.iter();
    let mut triggers = BTreeMap::new();
    for call in calls.filter(|call| call.method.as_str() == Some("tools/call")) {
        let trigger = triggers.entry(call.get_tool_name()).or_insert(call.trigger);
        *trigger = cmp::min_by_key(*trigger, call.trigger, |&it| rank_trigger(it));
    }
    triggers
}

/// Like [`collect_tool_triggers`], with display names and descriptions.
pub fn collect_called_tools(facts: &ViewFacts) -> BTreeMap<&str, &'static str> {
    let triggers = collect_tool_triggers(facts).into_iter();
    triggers
        .map(|(tool, trigger)| (tool.unwrap_or(UNKNOWN_TOOL_NAME), rank_trigger(trigger).1))
        .collect()
}

/// Returns `(rank, description)` for `trigger`. A lower rank needs less user interaction.
pub fn rank_trigger(trigger: Trigger) -> (u8, &'static str) {
    match trigger {
        Trigger::Automatic => (0, "with no user gesture"),
        Trigger::HiddenControl => (1, "from a hidden control"),
        Trigger::Unknown => (2, "trigger unknown"),
        Trigger::Gesture => (3, "after a user gesture"),
    }
}

fn describe_post_message(post: &PostMessageCall) -> String {
    let receiver = match post.receiver {
        MessageReceiver::Parent => "the parent",
        MessageReceiver::OwnWindow => "its own window",
        MessageReceiver::Unknown => "an unresolved window",
        MessageReceiver::Top => "the top window",
        MessageReceiver::Opener => "the opener",
        MessageReceiver::Frame => "another frame",
        MessageReceiver::UnverifiedSource => "any sender",
    };
    let target = match &post.target_origin {
        TargetOrigin::Wildcard => "with the target origin `\"*\"`".to_owned(),
        TargetOrigin::WildcardUntilKnown => {
            "with the host's origin as the target once it is known".to_owned()
        }
        TargetOrigin::Literal(literals) => {
            format!("with the target origin {}", format_origins(literals))
        }
        TargetOrigin::Other => "with a target origin computed at run time".to_owned(),
    };
    format!("{receiver}, {target}")
}

fn describe_accepted_senders(listener: &MessageListener) -> String {
    match &listener.sender_check {
        SenderCheck::None { .. } => "any sender".to_owned(),
        SenderCheck::Weak { bypass_origin, .. } if bypass_origin == NULL_SOURCE_BYPASS => {
            "any sender whose `event.source` is null".to_owned()
        }
        SenderCheck::Weak { bypass_origin, .. } => {
            format!("unintended origins, such as {}", format_code(bypass_origin))
        }
        SenderCheck::SourceOnly => {
            "one window (`event.source` is checked, `event.origin` is not)".to_owned()
        }
        SenderCheck::Origin { literals, .. } if !literals.is_empty() => format_origins(literals),
        SenderCheck::Origin {
            also_checks_source: true,
            ..
        } => "one window (`event.source` and `event.origin` are checked)".to_owned(),
        SenderCheck::Origin { .. } => "a verified origin (`event.origin` is checked)".to_owned(),
    }
}

fn format_origins(origins: &[String]) -> String {
    format_list(
        origins
            .iter()
            .map(|origin| format_code(&format_holes(origin))),
    )
}
