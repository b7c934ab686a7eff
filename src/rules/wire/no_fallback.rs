use crate::model::finding::{Finding, Severity};
use crate::model::wire::{FallbackBehavior, ToolFallback};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    match context
        .server
        .wire
        .as_ref()
        .and_then(|wire| wire.fallbacks.as_ref())
    {
        None => {}
        Some(Ok(fallbacks)) => {
            for finding in fallbacks.iter().filter_map(check_fallback) {
                findings.report_for_server(finding);
            }
        }
        Some(Err(error)) => {
            let message = format!(
                "`tools/list` fails for a client without the Apps extension: {}. Such a host gets none of the tools.",
                error.reason
            );
            let help = "List the tools for every client, and return text from them.";
            findings.report_for_server(Finding::new(
                Severity::Warning,
                &error.location,
                message,
                help,
            ));
        }
    }
}

fn check_fallback(fallback: &ToolFallback) -> Option<Finding> {
    let (severity, description, help) = match fallback.without_apps {
        FallbackBehavior::PlainTool => return None,
        FallbackBehavior::Unlisted => (
            Severity::Warning,
            "is not listed for a client without the Apps extension, so the model cannot use it there",
            "List it for every client, without `_meta.ui` where the extension is missing, and return text from it.",
        ),
        FallbackBehavior::KeepsBinding => (
            Severity::Note,
            "keeps its view binding for a client without the Apps extension, which will ignore it",
            "This is harmless if the result has useful text. For strict conformance, omit `_meta.ui` for such a client.",
        ),
    };
    let message = format!("Tool `{}` {description}.", fallback.tool);
    Some(Finding::new(severity, &fallback.location, message, help).with_subject(&fallback.tool))
}
