use crate::model::facts::{MessageReceiver, PostMessageCall, TargetOrigin};
use crate::model::finding::{Finding, RootCause, Severity};
use crate::rules::{FindingCollector, RuleContext};

const PARENT_TARGET_HELP: &str = "Store `event.origin` of the first message from `window.parent`, \
    and use it as the target origin from then on:\n\
    parent.postMessage(message, hostOrigin && hostOrigin !== \"null\" ? hostOrigin : \"*\");";

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        let wildcard_calls = (facts.post_message_calls.iter()).filter(|call| {
            matches!(
                call.target_origin,
                TargetOrigin::Wildcard | TargetOrigin::WildcardUntilKnown
            )
        });
        let (sdk_calls, app_calls): (Vec<_>, Vec<_>) = wildcard_calls.partition(|call| {
            call.is_sdk && call.target_origin == TargetOrigin::Wildcard && may_target_host(call)
        });
        if let Some(call) = sdk_calls.first() {
            findings.report_for_app(index, create_sdk_finding(call));
        }
        for call in app_calls {
            findings.report_for_app(index, create_call_finding(call));
        }
    }
}

fn may_target_host(call: &PostMessageCall) -> bool {
    matches!(
        call.receiver,
        MessageReceiver::Parent | MessageReceiver::Unknown
    )
}

fn create_sdk_finding(call: &PostMessageCall) -> Finding {
    Finding::new(
        Severity::Note,
        &call.location,
        "The official SDK's transport uses the target origin `\"*\"`, so any page that embeds the \
        view can read its messages.",
        "Send no confidential data. To pass `--strict`, copy `HostTransport` from \
        `mcp-app-lint explain wildcard-target`, which also has a replacement for React's `useApp`:\n\
        await app.connect(new HostTransport());",
    )
    .with_subject("sdk")
}

fn create_call_finding(call: &PostMessageCall) -> Finding {
    let create_finding = |severity, subject: &str, message: &str, help: &str| {
        Finding::new(severity, &call.location, message, help)
            .with_subject(subject)
            .with_root_cause(RootCause {
                possibly_unreachable: call.possibly_unreachable,
                ..RootCause::in_app(subject)
            })
    };
    let create_leak_finding = |receiver: &str, risk: &str, help: &str| {
        let message =
            format!("`postMessage` to {receiver} uses the target origin `\"*\"`, so {risk}.");
        create_finding(Severity::Error, receiver, &message, help)
    };
    let use_parent_help = "Post to `window.parent`, the only window that represents the host.";
    match call.receiver {
        _ if call.target_origin == TargetOrigin::WildcardUntilKnown && may_target_host(call) => create_finding(
            Severity::Note,
            "fallback",
            "`postMessage` uses the target origin `\"*\"` until the host's origin is known. The \
            protocol makes this unavoidable.",
            "Send only `ui/initialize` before the host has responded.",
        )
        .with_strict_exemption(),
        MessageReceiver::Parent => create_finding(
            Severity::Warning,
            "the parent",
            "`postMessage` to the parent uses the target origin `\"*\"`, so any page that embeds \
            the view can read the message.",
            PARENT_TARGET_HELP,
        ),
        MessageReceiver::Unknown => create_finding(
            Severity::Warning,
            "a window",
            "`postMessage` to an unidentified window uses the target origin `\"*\"`, so any page \
            loaded in that window can read the message.",
            "Pass the receiver's origin as the target origin. For the host, that is `event.origin` \
            of the first message from `window.parent`.",
        ),
        MessageReceiver::OwnWindow => create_finding(
            Severity::Note,
            "its own window",
            "`postMessage` to the view's own window uses the target origin `\"*\"`. Only the view's \
            own listeners receive the message.",
            "Use the target origin `\"/\"` or a `MessageChannel`. If the message is for the host, \
            post to `window.parent`.",
        ),
        MessageReceiver::Top => create_leak_finding(
            "`top`",
            "the message bypasses the host's sandbox and any top-level page can read it",
            use_parent_help,
        ),
        MessageReceiver::Opener => create_leak_finding(
            "`opener`",
            "any page that opened the view can read the message",
            use_parent_help,
        ),
        MessageReceiver::Frame => create_leak_finding(
            "another frame",
            "any page that the frame navigates to can read the message",
            "Pass the frame's origin as the target origin. If that origin is opaque, use a \
            `MessageChannel`.",
        ),
        MessageReceiver::UnverifiedSource => create_leak_finding(
            "an unverified `event.source`",
            "any window that sends a request receives the response",
            "Return unless `event.source === window.parent`, and respond to `event.origin`.",
        ),
    }
}
