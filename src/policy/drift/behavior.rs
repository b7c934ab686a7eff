//! Diffs the behavior of a view's code between two versions.

use std::collections::{BTreeMap, BTreeSet};

use super::Difference;
use crate::model::App;
use crate::model::comparison::ChangeDirection;
use crate::model::facts::{
    Feature, LoadKind, MessageReceiver, SenderCheck, TargetOrigin, Trigger, ViewFacts,
};
use crate::policy::ResolvedUrl;
use crate::source::Location;

const MAX_LISTED_BEHAVIORS: usize = 12;

/// Describes the behaviors added and removed between two views. `None` if their code is the same.
pub fn diff_behaviors(old: &App, new: &App) -> Option<Difference> {
    let (added, removed) = (
        find_added_behaviors(old, new),
        find_added_behaviors(new, old),
    );
    let [old_digests, new_digests] =
        [old, new].map(|app| app.facts.as_ref().map(|facts| &facts.digests));
    if old_digests == new_digests && added.is_empty() && removed.is_empty() {
        return None;
    }
    let mut description = "has changed HTML".to_owned();
    if !added.is_empty() {
        description += &format!(". It now {}", join_phrases(&added));
    }
    if !removed.is_empty() {
        description += &format!(". It no longer {}", join_phrases(&removed));
    }
    if added.is_empty() && removed.is_empty() {
        description += ", with no difference found in what it contacts, calls or uses";
    }
    let behaviors = collect_behaviors(new);
    let first_location = added
        .first()
        .and_then(|behavior| behaviors.get(behavior))
        .copied();
    Some(Difference::new(
        ChangeDirection::Other,
        first_location.unwrap_or(&Location::file_start(&new.path)),
        description,
    ))
}

/// Returns the behaviors that `new` has and `old` does not.
pub fn find_added_behaviors(old: &App, new: &App) -> Vec<String> {
    let old_behaviors: BTreeSet<_> = collect_behaviors(old).into_keys().collect();
    collect_behaviors(new)
        .into_keys()
        .filter(|behavior| !old_behaviors.contains(behavior))
        .collect()
}

pub fn join_phrases(phrases: &[String]) -> String {
    match phrases.split_at(phrases.len().min(MAX_LISTED_BEHAVIORS)) {
        (listed, []) => listed.join(", "),
        (listed, rest) => format!("{}, and {} more", listed.join(", "), rest.len()),
    }
}

/// Maps each behavior's description, which is stable across rebuilds, to its first location.
fn collect_behaviors(app: &App) -> BTreeMap<String, &Location> {
    let mut behaviors = BTreeMap::new();
    for (behavior, location) in app
        .facts
        .iter()
        .flat_map(|facts| {
            [
                collect_communications(facts),
                collect_feature_uses(facts),
                collect_security_risks(facts),
            ]
        })
        .flatten()
    {
        behaviors.entry(behavior).or_insert(location);
    }
    behaviors
}

type Behaviors<'a> = Vec<(String, &'a Location)>;

fn collect_communications(facts: &ViewFacts) -> Behaviors<'_> {
    let loads = facts.loads.iter().filter_map(|load| {
        let origin = ResolvedUrl::resolve(&load.url, None)
            .as_remote()?
            .to_origin()?;
        let verb = match load.kind {
            LoadKind::Connect | LoadKind::Socket => "connects to".to_owned(),
            LoadKind::FormAction => "sends a form to".to_owned(),
            LoadKind::Navigation => "navigates to".to_owned(),
            kind => format!("loads {} from", kind.description()),
        };
        Some((format!("{verb} `{origin}`"), &load.location))
    });
    let calls = facts.bridge.calls.iter().map(|call| {
        let behavior = match (call.get_tool_name(), call.method.as_str()) {
            (Some(tool), _) => format!("calls tool `{tool}`"),
            (None, Some("tools/call")) => "calls a tool chosen at run time".to_owned(),
            (None, Some(method)) => return (format!("sends `{method}`"), &call.location),
            (None, None) => {
                return (
                    "sends a method chosen at run time".to_owned(),
                    &call.location,
                );
            }
        };
        (behavior + get_trigger_suffix(call.trigger), &call.location)
    });
    loads.chain(calls).collect()
}

fn collect_feature_uses(facts: &ViewFacts) -> Behaviors<'_> {
    let capabilities = facts.capabilities.iter().map(|usage| {
        (
            format!(
                "uses {}{}",
                usage.permission.description(),
                get_trigger_suffix(usage.trigger)
            ),
            &usage.location,
        )
    });
    let features = facts.features.iter().map(|usage| {
        let feature = match usage.feature {
            Feature::Eval | Feature::SdkEvalOption => "`eval`",
            Feature::WebAssembly => "WebAssembly",
            Feature::WebRtc => "WebRTC",
        };
        (format!("uses {feature}"), &usage.location)
    });
    let fields = facts.credential_fields.iter();
    let fields = fields.map(|field| {
        (
            format!("asks the user for {}", field.credential_description),
            &field.location,
        )
    });
    capabilities.chain(features).chain(fields).collect()
}

fn collect_security_risks(facts: &ViewFacts) -> Behaviors<'_> {
    let posts = facts
        .post_message_calls
        .iter()
        .filter(|post| post.target_origin == TargetOrigin::Wildcard)
        .map(|post| {
            let receiver = if post.receiver == MessageReceiver::Parent {
                "its parent"
            } else {
                "another window"
            };
            (
                format!("posts to {receiver} with the target `*`"),
                &post.location,
            )
        });
    let listeners = facts.listeners.iter().filter_map(|listener| {
        let check = match listener.sender_check {
            SenderCheck::None { .. } => "no",
            SenderCheck::Weak { .. } => "a weak",
            SenderCheck::SourceOnly | SenderCheck::Origin { .. } => return None,
        };
        Some((
            format!("accepts messages with {check} check of the sender"),
            &listener.location,
        ))
    });
    let flows = (facts.flows.iter()).map(|flow| {
        (
            format!("puts untrusted data into `{}`", flow.sink),
            &flow.location,
        )
    });
    let secrets = (facts.secrets.iter()).map(|secret| {
        (
            format!("contains a secret ({})", secret.kind),
            &secret.location,
        )
    });
    posts.chain(listeners).chain(flows).chain(secrets).collect()
}

fn get_trigger_suffix(trigger: Trigger) -> &'static str {
    if trigger == Trigger::Automatic {
        " with no user gesture"
    } else {
        ""
    }
}
