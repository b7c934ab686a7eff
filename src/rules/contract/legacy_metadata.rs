use crate::fix::edit;
use crate::model::finding::{Finding, Fix, RootCause, Severity};
use crate::model::{FLAT_BINDING, Json, Member, OPENAI_BINDING};
use crate::policy::format_holes;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for tool in &context.server.tools {
        let Some(meta) = tool
            .get_meta(&[])
            .filter(|meta| meta.is_unset(&["ui", "resourceUri"]))
        else {
            continue;
        };
        let is_set = |key: &&str| tool.get_meta(&[key]).is_some();
        let key = [FLAT_BINDING, OPENAI_BINDING].into_iter().find(is_set);
        let Some(binding) = key.and_then(|key| meta.get_member(key)) else {
            continue;
        };
        let consequence = match binding.key.as_str() {
            FLAT_BINDING => {
                "which is deprecated, so hosts that no longer support it render no view"
            }
            _ => "which only ChatGPT reads, so other hosts render no view",
        };
        let uri = format_holes(binding.value.as_str().unwrap_or("ui://…"));
        let finding = Finding::new(
            Severity::Warning,
            &binding.key_location,
            format!(
                "{} binds its view only with `{}`, {consequence}.",
                tool.format_label(),
                binding.key
            ),
            format!(
                "Keep that key, and add the standard one to `_meta`:\n\"ui\": {{ \"resourceUri\": \"{uri}\" }}"
            ),
        );
        findings.report_for_server(
            finding
                .with_subject(tool.format_label())
                .with_root_cause(RootCause::in_server(&binding.key).with_tool_label(tool))
                .with_fix(create_fix(meta, binding)),
        );
    }
}

/// The fix is opt-in for a ChatGPT-specific view, which may not work in the hosts that the standard
/// key exposes it to.
fn create_fix(meta: &Json, binding: &Member) -> Option<Fix> {
    let needs_no_escape = |c: char| c.is_ascii_alphanumeric() || ":/._-~?=@+".contains(c);
    let uri = binding
        .value
        .as_str()
        .filter(|uri| uri.chars().all(needs_no_escape))?;
    let member = format!(r#""ui": {{ "resourceUri": "{uri}" }}"#);
    let edit = edit::add_members(meta, &member, &binding.key_location)
        .filter(|_| meta.is_absent_at(&["ui"]));
    Some(
        Fix::from_edits("Add `ui.resourceUri`", [edit])?.with_opt_in(binding.key == OPENAI_BINDING),
    )
}
