use super::flow;
use crate::model::facts::InjectionContext;
use crate::rules::{FindingCollector, RuleContext};

const HELP: &str = "Treat it as data: parse it with `JSON.parse`, or use it as a key into a fixed \
    set of functions or scripts.";

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        for flow in facts
            .flows
            .iter()
            .filter(|flow| flow.injection_context == InjectionContext::Code)
        {
            let message = format!(
                "{} reaches `{}` and runs as code. An attacker who controls that data can run \
                script in the view and call its tools.",
                flow::describe_source(flow),
                flow.sink
            );
            findings.report_for_app(index, flow::create_finding(flow, message, HELP));
        }
    }
}
