//! Detects hash sources in a page's own Content Security Policy.

use super::tag::Tag;

pub fn allows_scripts_by_hash(meta: &Tag) -> bool {
    let policy = meta
        .get_value("content")
        .unwrap_or_default()
        .to_ascii_lowercase();
    let has_script_hash = |directive: &str| {
        ["script-src", "default-src"]
            .iter()
            .any(|name| directive.trim_start().starts_with(name))
            && ["'sha256-", "'sha384-", "'sha512-"]
                .iter()
                .any(|prefix| directive.contains(prefix))
    };
    meta.has_token("http-equiv", "content-security-policy")
        && policy.split([';', ',']).any(has_script_hash)
}
