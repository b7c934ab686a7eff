use super::flow;
use crate::model::facts::InjectionContext;
use crate::model::finding::{Finding, Severity};
use crate::rules::{FindingCollector, RuleContext};

const HELP: &str = "Use the URL only if `new URL(value).protocol === \"https:\"`. To open a link, \
                    send it to the host with `openLink`.";

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        for flow in &facts.flows {
            let (severity, trigger) = match flow.injection_context {
                InjectionContext::Navigation => (Severity::Error, "with no user action"),
                InjectionContext::Link => (Severity::Warning, "on a click"),
                _ => continue,
            };
            let message = format!(
                "{} sets the scheme of the URL in `{}`, so a `javascript:` URL runs script in the view {trigger}.",
                flow::describe_source(flow),
                flow.sink
            );
            findings.report_for_app(
                index,
                Finding {
                    severity,
                    ..flow::create_finding(flow, message, HELP)
                },
            );
        }
    }
}
