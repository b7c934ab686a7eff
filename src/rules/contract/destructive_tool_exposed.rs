use rustc_hash::FxHashSet;

use crate::model::facts::{BridgeCall, ViewFacts};
use crate::model::finding::{Finding, RootCause, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let server = context.server;
    let has_only_known_calls = |facts: &ViewFacts| {
        facts.errors.is_empty() && !facts.bridge.calls.iter().any(BridgeCall::may_call_any_tool)
    };
    let all_calls_known =
        (server.apps.iter()).all(|app| app.facts.as_ref().is_some_and(has_only_known_calls));
    if server.apps.is_empty() || !all_calls_known {
        return;
    }
    let called_tools: FxHashSet<_> = (context.views())
        .flat_map(|(_, _, facts)| {
            facts
                .bridge
                .calls
                .iter()
                .filter_map(BridgeCall::get_tool_name)
        })
        .collect();
    let (severity, usage_detail) = match context
        .views()
        .any(|(_, _, facts)| !facts.unanalyzed_scripts.is_empty())
    {
        true => (Severity::Note, "no analyzed view code calls it"),
        false => (Severity::Warning, "no view calls it"),
    };
    for tool in &server.tools {
        if let Some(name) = tool
            .name
            .as_deref()
            .filter(|name| !called_tools.contains(name))
            && let Some(annotation) = tool.get_destructive_hint()
            && tool.is_visible_to("app") == Some(true)
        {
            let help = match tool.is_visible_to("model") {
                Some(false) => "Remove the tool: the model cannot call it either.",
                _ => {
                    "Restrict it to the model, in the tool's `_meta`:\n\"ui\": { \"visibility\": [\"model\"] }"
                }
            };
            let message = format!(
                "The destructive tool `{name}` is exposed to views, but {usage_detail}. A script injected \
                into a view could call it."
            );
            findings.report_for_server(
                Finding::new(severity, &annotation.location, message, help)
                    .with_subject(name)
                    .with_root_cause(RootCause::in_server(help).with_label(name)),
            );
        }
    }
}
