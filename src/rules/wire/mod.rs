//! The rules on the protocol behavior of a live server.

rules! {
    legacy_protocol: "legacy-protocol",
    invalid_envelope: "invalid-envelope",
    notification_answered: "notification-answered",
    extension_not_advertised: "extension-not-advertised",
    missing_resources_list: "missing-resources-list",
    missing_text_fallback: "missing-text-fallback",
    no_fallback: "no-fallback",
    wire_probe_failed: "wire-probe-failed",
    policy_drift: "policy-drift",
}
