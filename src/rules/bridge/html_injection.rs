use super::flow;
use super::html_injection_help::{format_server_help, format_view_help};
use crate::model::facts::{InjectionContext, TaintFlow};
use crate::model::finding::{Finding, RootCause, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        let view_flows = app.facts.iter().flat_map(|facts| &facts.flows);
        for flow in view_flows.filter(|flow| {
            !matches!(
                flow.injection_context,
                InjectionContext::Code | InjectionContext::Link | InjectionContext::Navigation
            )
        }) {
            let help = &format_view_help(flow);
            findings.report_for_app(
                index,
                create_finding(flow, &format!("`{}`", flow.sink), help),
            );
        }
        for flow in &app.server_flows {
            let help = &format_server_help(flow);
            findings.report_for_app(
                index,
                create_finding(flow, "the HTML that the server builds", help),
            );
        }
    }
}

fn create_finding(flow: &TaintFlow, sink: &str, markup_help: &str) -> Finding {
    if flow.is_non_string {
        let message = format!(
            "This escaper returns a value that is not a string unchanged, so an array such as `[\"<img …>\"]` reaches {sink} as markup."
        );
        let finding = flow::create_finding(
            flow,
            message,
            "Convert the value with `String(value)` first, and escape the result.",
        );
        return Finding {
            severity: Severity::Warning,
            ..finding.with_subject("escaper")
        };
    }
    let (escaping_detail, help) = match (flow.injection_context, flow.is_partially_escaped) {
        (InjectionContext::Markup, false) => ("unescaped", markup_help),
        (InjectionContext::Markup, true) => (
            "with incomplete escaping that allows tag injection",
            markup_help,
        ),
        (InjectionContext::QuotedAttribute, false) => {
            ("unescaped, inside an attribute", markup_help)
        }
        (InjectionContext::QuotedAttribute, true) => (
            "inside an attribute, with the attribute's quote character unescaped",
            "Escape `\"` and `'` too, or set the value with `setAttribute`.",
        ),
        (InjectionContext::Tag, _) => (
            "unquoted inside a tag, where a space starts a new attribute",
            "Put the value in quotes and escape it, or set it with `setAttribute`.",
        ),
        (
            InjectionContext::UrlAttribute | InjectionContext::Link | InjectionContext::Navigation,
            _,
        ) => (
            "at the start of a URL, where HTML escaping does not block `javascript:`",
            "Accept only URLs whose `new URL(value).protocol` is `https:`, and escape them too.",
        ),
        (InjectionContext::ScriptInMarkup | InjectionContext::Code, _) => (
            "inside a script or an event handler, where HTML escaping is ineffective",
            "Put the value in an escaped `data-` attribute, and read it from a listener added with \
             `addEventListener`.",
        ),
    };
    let message = format!(
        "{} reaches {sink} {escaping_detail}. An attacker who controls that data can run script in the view \
        and call its tools.",
        flow::describe_source(flow)
    );
    let finding = flow::create_finding(flow, message, help);
    match (flow.injection_context, flow.is_partially_escaped) {
        // The escaper omits a character, so completing it corrects every sink that relies on it.
        (InjectionContext::Markup | InjectionContext::QuotedAttribute, true) => {
            finding.with_root_cause(RootCause::in_app(escaping_detail))
        }
        _ => finding,
    }
}
