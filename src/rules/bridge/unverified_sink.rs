use crate::model::facts::{UnverifiedFlow, UnverifiedReason};
use crate::model::finding::{Finding, RootCause, Severity};
use crate::model::text::format_code;
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, _, facts) in context.views() {
        for flow in &facts.unverified_flows {
            findings.report_for_app(index, create_finding(flow));
        }
    }
}

fn create_finding(flow: &UnverifiedFlow) -> Finding {
    let callee = format_code(&flow.callee);
    let sink_name = flow.sink.as_ref().map_or("", |(name, _)| name);
    let sink = format_code(sink_name);
    let (message, help) = match flow.reason {
        UnverifiedReason::UnresolvedOperation => (
            format!(
                "Tool data enters {callee}, which the analysis cannot follow, and may reach {sink} unescaped."
            ),
            "Escape or sanitize the value at the sink, or use `textContent`. If this is a library, describe it in a `[[library]]` table of the config.",
        ),
        UnverifiedReason::Complexity => (
            format!(
                "The flow of tool data through {callee} is too complex to follow, and may reach {sink} unescaped."
            ),
            "Escape or sanitize the value at the sink, or use `textContent`. If this is a bundle, also lint its source.",
        ),
        UnverifiedReason::UnmodeledRenderer => (
            format!(
                "Tool data is rendered by {callee}, which has no model and may parse it as HTML."
            ),
            "Check how the library renders strings, and describe it in a `[[library]]` table of the config. A table with only `package` declares that it has no sink.",
        ),
        UnverifiedReason::ModifiedLibrary => (
            format!(
                "This bundled copy of {callee} gets tool data and writes {sink} where the known versions do not."
            ),
            "Bundle an unmodified release of the library, or check what this code writes.",
        ),
    };
    // A minified callee's name changes between builds.
    let subject = if flow.sink.is_some() {
        sink_name
    } else {
        &flow.callee
    };
    let finding =
        Finding::new(Severity::Warning, &flow.location, message, help).with_subject(subject);
    match &flow.sink {
        Some((_, location)) if *location != flow.location => {
            let root_cause = RootCause::in_app(format!("{:?}", location.sort_key()));
            finding
                .with_related(location, "the sink")
                .with_root_cause(root_cause)
        }
        _ => finding,
    }
}
