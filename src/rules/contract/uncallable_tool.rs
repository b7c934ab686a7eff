use crate::model::bridge::BridgeCall;
use crate::model::facts::ViewFacts;
use crate::model::finding::{Finding, RootCause, Severity};
use crate::model::spelling::{Tolerance, find_closest};
use crate::model::{App, Server, Tool};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let tools = context.server.group_tools_by_name();
    for (index, app, facts) in context.views() {
        for call in &facts.bridge.calls {
            let Some(name) = call.get_tool_name() else {
                continue;
            };
            let finding = match tools.get(name) {
                Some(tools) => {
                    let access_findings = tools
                        .iter()
                        .map(|tool| check_tool_access(call, tool, facts));
                    access_findings
                        .reduce(|first, other| other.and(first))
                        .flatten()
                }
                None => check_unknown_tool(call, name, app, context.server),
            };
            if let Some(finding) = finding {
                findings.report_for_app(
                    index,
                    finding
                        .with_subject(name)
                        .with_root_cause(RootCause::in_server(name)),
                );
            }
        }
    }
}

fn check_unknown_tool(
    call: &BridgeCall,
    name: &str,
    app: &App,
    server: &Server,
) -> Option<Finding> {
    const HELP: &str =
        "Correct the name, or list the tool. `visibility: [\"app\"]` hides it from the model.";
    if server.all_tools_known {
        return Some(create_error(call, "the server does not list", HELP));
    }
    let names = &server.facts.registered_tool_names;
    if server.facts.has_computed_tools
        || names.is_empty()
        || names.contains(name)
        || app.uri.is_none()
    {
        return None;
    }
    let candidates = names.iter().map(|it| (it.as_str(), it.as_str()));
    let help = find_closest(name, candidates, Tolerance::Suggestion)
        .map_or(HELP.to_owned(), |closest| {
            format!("Did you mean `{closest}`?")
        });
    Some(Finding {
        severity: Severity::Warning,
        ..create_error(call, "the server's source does not register", &help)
    })
}

fn check_tool_access(call: &BridgeCall, tool: &Tool, facts: &ViewFacts) -> Option<Finding> {
    if let Some(visibility) = tool.get_meta(&["ui", "visibility"]) {
        return (tool.is_visible_to("app") == Some(false)).then(|| {
            create_error(
                call,
                "views may not call",
                "Add `\"app\"` to the tool's `visibility`, or remove the call.",
            )
            .with_related(&visibility.location, "`visibility` does not include `app`")
        });
    }
    let accessible = tool.get_meta(&["openai/widgetAccessible"])?;
    (facts.bridge.uses_openai && accessible.as_bool() == Some(false)).then(|| {
        create_error(
            call,
            "views may not call in ChatGPT",
            "Set `openai/widgetAccessible` to `true`, or remove the call.",
        )
        .with_related(&accessible.location, "`openai/widgetAccessible` is `false`")
    })
}

fn create_error(call: &BridgeCall, reason: &str, help: &str) -> Finding {
    let name = call.get_tool_name().unwrap_or_default();
    let message = format!("The view calls `{name}`, a tool that {reason}, so the call fails.");
    Finding::new(Severity::Error, &call.location, message, help)
}
