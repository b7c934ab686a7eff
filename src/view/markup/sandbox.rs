//! Collects the elements that depend on the host's sandbox flags or on its theme.

use super::tag::Tag;
use crate::model::bridge::{Bridge, SandboxFeature, SandboxUse};
use crate::source::MappedText;

pub fn collect_host_dependencies(html: &MappedText, tag: &Tag, bridge: &mut Bridge) {
    let has_attribute = |name| tag.get_attribute(name).is_some();
    let (feature, api) = match &*tag.name {
        "meta" => {
            bridge.declares_color_scheme |= tag.has_token("name", "color-scheme");
            return;
        }
        "a" | "area" if has_attribute("download") => {
            (SandboxFeature::Download, "download".to_owned())
        }
        "form" if has_attribute("onsubmit") || has_attribute("action") => {
            (SandboxFeature::FormSubmission, "submit".to_owned())
        }
        "a" | "area" | "base" => {
            let target = tag.get_value("target").unwrap_or_default();
            let Some(feature) = SandboxFeature::from_target(target) else {
                return;
            };
            (feature, format!("target=\"{target}\""))
        }
        _ => return,
    };
    bridge.sandbox_uses.push(SandboxUse {
        location: html.locate(tag.range.clone()),
        feature,
        api,
        is_link: feature != SandboxFeature::FormSubmission,
        is_conditional: false,
    });
}
