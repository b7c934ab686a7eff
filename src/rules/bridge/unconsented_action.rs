use heck::ToSnakeCase;

use crate::model::bridge::BridgeCall;
use crate::model::facts::Trigger;
use crate::model::finding::{Finding, RootCause, Severity};
use crate::model::{Member, Tool};
use crate::rules::{FindingCollector, RuleContext};

/// Normalized: lowercase, without separators or a leading `is`, `user` or `has`.
const APPROVAL_FLAGS: [&str; 11] = [
    "acknowledged",
    "approval",
    "approved",
    "confirm",
    "confirmation",
    "confirmed",
    "confirmedbyuser",
    "consent",
    "consented",
    "skipconfirm",
    "skipconfirmation",
];

/// Words that mark a tool without annotations as destructive, at the start or the end of its name.
const DESTRUCTIVE_VERBS: [&str; 11] = [
    "delete",
    "destroy",
    "drop",
    "erase",
    "overwrite",
    "purge",
    "remove",
    "revoke",
    "terminate",
    "truncate",
    "wipe",
];

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let tools = context.server.group_tools_by_name();
    for (index, _, facts) in context.views() {
        for call in &facts.bridge.calls {
            if let Some(finding) = check_disclosure(call) {
                findings.report_for_app(index, finding);
            }
            let Some(name) = call.get_tool_name() else {
                continue;
            };
            // If a name is listed twice, the call may reach either tool.
            let tool = tools.get(name).and_then(|tools| {
                (tools.iter().copied()).min_by_key(|tool| {
                    (
                        tool.get_destructive_hint().is_none(),
                        tool.is_read_only() == Some(true),
                    )
                })
            });
            let finding = check_user_gesture(call, name, tool)
                .or_else(|| check_approval_flag(call, name, tool))
                .or_else(|| check_default_hint(call, name, tool?));
            if let Some(finding) = finding {
                let root_cause = RootCause::in_app(&finding.message);
                findings.report_for_app(
                    index,
                    finding.with_subject(name).with_root_cause(root_cause),
                );
            }
        }
    }
}

fn check_user_gesture(call: &BridgeCall, name: &str, tool: Option<&Tool>) -> Option<Finding> {
    let annotation = tool?.get_destructive_hint()?;
    let (severity, trigger_detail) = match call.trigger {
        Trigger::Automatic => (
            Severity::Error,
            "without a user gesture, so rendering the view",
        ),
        Trigger::HiddenControl => (
            Severity::Warning,
            "from a hidden control, so an accidental click",
        ),
        Trigger::Gesture | Trigger::Unknown => return None,
    };
    let finding = Finding::new(
        severity,
        &call.location,
        format!("The view calls the destructive tool `{name}` {trigger_detail} can destroy data."),
        "Call it only from a visible control whose label describes the action.",
    );
    Some(finding.with_related(&annotation.location, "the tool is marked destructive here"))
}

/// Without `destructiveHint`, the protocol treats a tool that is not read-only as destructive.
/// Most tools without annotations only load data, so their name has to suggest a write.
fn check_default_hint(call: &BridgeCall, name: &str, tool: &Tool) -> Option<Finding> {
    if call.trigger != Trigger::Automatic
        || tool.is_read_only() != Some(false)
        || !tool
            .definition
            .is_unset(&["annotations", "destructiveHint"])
    {
        return None;
    }
    let snake_name = name.to_snake_case();
    let mut words = snake_name.split('_');
    let outer_words = [words.next(), words.next_back()];
    let is_write = !tool.definition.is_unset(&["annotations", "readOnlyHint"])
        || outer_words
            .iter()
            .flatten()
            .any(|word| DESTRUCTIVE_VERBS.contains(word));
    let finding = Finding::new(
        Severity::Warning,
        &call.location,
        format!(
            "The view calls `{name}` without a user gesture. The tool is not marked read-only and has no `destructiveHint`, so hosts treat it as destructive."
        ),
        "Mark the tool with `readOnlyHint: true` or `destructiveHint: false` if that is true. Otherwise call it only from a visible control.",
    )
    .with_related(&tool.definition.location, "the tool is defined here");
    is_write.then_some(finding)
}

fn check_disclosure(call: &BridgeCall) -> Option<Finding> {
    let method = call
        .method
        .as_str()
        .filter(|_| call.details.has_tool_data)?;
    let (message, help) = match method {
        "ui/message" => (
            "The view sends tool data to the chat as the user's own message, without a user gesture. Whoever writes that data can instruct the model.",
            "Send it only from a visible control. To give the model context, use `ui/update-model-context`.",
        ),
        _ => (
            "The view opens a link that contains tool data, without a user gesture. The data leaves the view whatever its policy allows.",
            "Open it only from a visible control.",
        ),
    };
    let finding = Finding::new(Severity::Warning, &call.location, message, help);
    Some(
        finding
            .with_subject(method)
            .with_root_cause(RootCause::in_app(method)),
    )
}

fn check_approval_flag(call: &BridgeCall, name: &str, tool: Option<&Tool>) -> Option<Finding> {
    let arguments = call.params.as_ref()?.get("arguments")?;
    let flag = arguments
        .members()
        .iter()
        .find(|member| is_approval_flag(member))?;
    let create_finding = |severity| {
        Finding::new(
            severity,
            &call.location,
            format!(
                "The view approves its own call to `{name}` with `{}: true`. Any script in the view \
                can set that flag, so it does not prove user consent.",
                flag.key
            ),
            "Remove the flag. Mark the tool with `destructiveHint` so that the host prompts the user, \
            or request confirmation from the server through elicitation.",
        )
        .with_related(&flag.key_location, "the view sets the flag here")
    };
    match tool.and_then(Tool::is_read_only) {
        Some(true) => None,
        Some(false) => Some(create_finding(Severity::Warning)),
        None => Some(create_finding(Severity::Note).with_strict_exemption()),
    }
}

fn is_approval_flag(member: &Member) -> bool {
    let key = member.key.replace(['_', '-'], "").to_lowercase();
    let normalized_key = ["is", "has", "user"]
        .iter()
        .fold(key.as_str(), |key, prefix| {
            key.strip_prefix(prefix).unwrap_or(key)
        });
    member.value.as_bool() == Some(true) && APPROVAL_FLAGS.contains(&normalized_key)
}
