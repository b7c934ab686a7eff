//! The host's documents: a chat page, the sandbox proxy that holds the view, and other apps.
//!
//! The tests in `tests/browser/` serve the same documents.

use serde_json::Value;

use super::FramePolicy;

pub const CHAT_URL: &str = "https://chat.host.test/";
pub const VIEW_ORIGIN: &str = "https://app.sandbox.test";
pub const VIEW_URL: &str = "https://app.sandbox.test/view";
pub const OTHER_APP_ORIGIN: &str = "https://second.sandbox.test";
pub(super) const VIEW_WIDTH: u32 = 800;
pub(super) const VIEW_HEIGHT: u32 = 600;
const PROXY_URL: &str = "https://app.sandbox.test/proxy";

const CHAT_MODULE: &str = include_str!("host/chat.js");
const FRAMES_MODULE: &str = include_str!("host/frames.js");
/// In dependency order.
const PROBE_MODULES: [&str; 8] = [
    include_str!("host/hooks.js"),
    include_str!("host/content.js"),
    include_str!("host/idle.js"),
    include_str!("host/controls.js"),
    include_str!("host/sinks.js"),
    include_str!("host/fields.js"),
    include_str!("host/openai.js"),
    include_str!("host/probe.js"),
];

/// Returns the URL and HTML of each document but the view's. `chat_config` is the `ChatConfig` of
/// `host/chat.js`.
pub fn create_host_pages(
    policy: &FramePolicy,
    view_url: &str,
    other_app_origins: &[String],
    chat_config: &Value,
) -> Vec<(String, String)> {
    let format_frame = |url: &str| {
        format!(
            r#"<iframe src="{}" sandbox="{}" allow="{}" width="{VIEW_WIDTH}" height="{VIEW_HEIGHT}"></iframe>"#,
            html_escape::encode_double_quoted_attribute(url),
            policy.sandbox,
            policy.allow
        )
    };
    let format_page = |module: &str, call: &str, frames: &str| {
        format!(
            "<!doctype html><link rel=icon href=data:,>\
            <style>body {{ margin: 0; overflow: hidden }} iframe {{ display: block; border: 0 }}</style>\
            <script>{}</script>{frames}",
            link_modules(&[module], call)
        )
    };
    let other_app_urls = other_app_origins.iter().map(|it| format!("{it}/other-app"));
    let other_frames: String = other_app_urls.clone().map(|it| format_frame(&it)).collect();
    let chat_call = format!("startChat({})", format_json_expression(chat_config));
    let chat_frames = format_frame(PROXY_URL) + &other_frames;
    let chat_page = format_page(CHAT_MODULE, &chat_call, &chat_frames);
    let proxy_page = format_page(FRAMES_MODULE, "startProxy()", &format_frame(view_url));
    let other_app_page = format_page(FRAMES_MODULE, "startOtherApp()", "");
    [(CHAT_URL, chat_page), (PROXY_URL, proxy_page)]
        .map(|(url, html)| (url.to_owned(), html))
        .into_iter()
        .chain(other_app_urls.map(|url| (url, other_app_page.clone())))
        .collect()
}

/// Returns the script for every frame. `probe_config` is the `ProbeConfig` of `host/probe.js`.
pub(super) fn create_probe_script(probe_config: &Value) -> String {
    let call = format!("startProbe({})", format_json_expression(probe_config));
    link_modules(&PROBE_MODULES, &call)
}

/// Returns an expression that evaluates to `value` and is safe inside a script element.
pub(super) fn format_json_expression(value: &Value) -> String {
    let literal = Value::String(value.to_string()).to_string();
    format!("JSON.parse({})", literal.replace('<', "\\u003c"))
}

/// Joins `modules` into a classic script, which runs before the frames load, and appends `call`.
fn link_modules(modules: &[&str], call: &str) -> String {
    let lines = (modules.iter().flat_map(|module| module.lines()))
        .filter(|line| !line.starts_with("import "))
        .map(|line| line.strip_prefix("export ").unwrap_or(line));
    let body = lines.collect::<Vec<_>>().join("\n");
    format!("(() => {{\n\"use strict\";\n{body}\n{call};\n}})();")
}
