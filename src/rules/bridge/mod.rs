//! The Bridge rules and the injection rules.

mod flow;
mod host_requirements;
mod html_injection_help;
mod message_format;
mod methods;
mod sender;

rules! {
    wildcard_target: "wildcard-target",
    missing_origin_check: "missing-origin-check",
    weak_origin_check: "weak-origin-check",
    source_only_check: "source-only-check",
    hardcoded_host_origin: "hardcoded-host-origin",
    broken_handshake: "broken-handshake",
    unknown_bridge_method: "unknown-bridge-method",
    blocked_by_sandbox: "blocked-by-sandbox",
    unconsented_action: "unconsented-action",
    html_injection: "html-injection",
    code_injection: "code-injection",
    url_injection: "url-injection",
    unverified_sink: "unverified-sink",
}
