//! The methods of the Apps protocol, as of `@modelcontextprotocol/ext-apps` 2.2.0.

pub const PROTOCOL_VERSION: &str = "2026-01-26";

pub const INITIALIZE: &str = "ui/initialize";
pub const INITIALIZED: &str = "ui/notifications/initialized";
pub const SIZE_CHANGED: &str = "ui/notifications/size-changed";

/// The method of each handshake step, paired with its name in the core protocol.
pub const HANDSHAKE_STEPS: [(&str, &str); 2] = [
    (INITIALIZE, "initialize"),
    (INITIALIZED, "notifications/initialized"),
];

pub const VIEW_METHODS: [&str; 22] = [
    INITIALIZE,
    INITIALIZED,
    "ui/download-file",
    "ui/message",
    "ui/open-link",
    "ui/request-display-mode",
    "ui/set-view-state",
    "ui/update-model-context",
    "ui/notifications/request-teardown",
    SIZE_CHANGED,
    "notifications/cancelled",
    "notifications/message",
    "notifications/progress",
    "notifications/tools/list_changed",
    "ping",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/templates/list",
    "sampling/createMessage",
    "tools/call",
    "tools/list",
];

pub const HOST_METHODS: [&str; 6] = [
    "ui/notifications/host-context-changed",
    "ui/notifications/tool-cancelled",
    "ui/notifications/tool-input",
    "ui/notifications/tool-input-partial",
    "ui/notifications/tool-result",
    "ui/resource-teardown",
];

/// The prefix of the methods exchanged between a host and its sandbox proxy.
pub const SANDBOX_PREFIX: &str = "ui/notifications/sandbox-";
