use super::host_requirements::is_chatgpt_only;
use crate::model::bridge::{SandboxFeature, SandboxUse};
use crate::model::finding::{Finding, RootCause, Severity};
use crate::policy::hosts::{Host, HostFeature, cite_hosts};
use crate::rules::{FindingCollector, RuleContext};

const LINK_HELP: &str = "Cancel the click, and send `ui/open-link` instead. With the SDK:\n\
    event.preventDefault();\napp.openLink({ url });";

struct Restriction {
    host_feature: HostFeature,
    /// Whether the reference host blocks it. Otherwise only some hosts do.
    is_general: bool,
    consequence: &'static str,
    help: &'static str,
}

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app, facts) in context.views() {
        let hosts = match context.hosts {
            [] if is_chatgpt_only(app, facts) => &[Host::Chatgpt],
            hosts => hosts,
        };
        let bridge = &facts.bridge;
        for usage in bridge
            .sandbox_uses
            .iter()
            .filter(|it| !bridge.has_replacement(it))
        {
            if let Some(finding) = check_usage(usage, hosts) {
                findings.report_for_app(index, finding);
            }
        }
    }
}

fn check_usage(usage: &SandboxUse, hosts: &[Host]) -> Option<Finding> {
    let restriction = get_restriction(usage.feature);
    let blockers = match hosts {
        [] if restriction.is_general => "most hosts".to_owned(),
        [] => "some hosts".to_owned(),
        _ => cite_hosts(hosts, |it| it.find_feature_denial(restriction.host_feature))?,
    };
    let message = format!(
        "The view uses `{}`, which is blocked by the sandbox of {blockers}, so {}.",
        usage.api, restriction.consequence
    );
    let severity = match restriction.is_general {
        true => Severity::Warning,
        false => Severity::Note,
    };
    let finding = Finding::new(severity, &usage.location, message, restriction.help);
    Some(
        finding
            .with_subject(&usage.api)
            .with_root_cause(RootCause::in_app(restriction.help)),
    )
}

fn get_restriction(feature: SandboxFeature) -> Restriction {
    let (host_feature, consequence, help) = match feature {
        SandboxFeature::NewWindow => (HostFeature::Popups, "no window opens", LINK_HELP),
        SandboxFeature::TopNavigation => (
            HostFeature::TopNavigation,
            "the page does not open",
            LINK_HELP,
        ),
        SandboxFeature::Download => (
            HostFeature::Downloads,
            "no file is saved",
            "Send `ui/download-file` instead. With the SDK:\n\
            app.downloadFile({ contents: [{ type: \"resource\", resource: { uri: \"file:///data.csv\", mimeType: \"text/csv\", text } }] });",
        ),
        SandboxFeature::Dialog => (
            HostFeature::Modals,
            "no dialog appears and the call returns at once, as if it were dismissed",
            "Show the message or the question in the page, for example in a `<dialog>` element.",
        ),
        SandboxFeature::FormSubmission => (
            HostFeature::Forms,
            "the form's `submit` event never fires there",
            "Handle `click` on a `type=\"button\"` button, and the Enter key on the fields.",
        ),
        SandboxFeature::Storage => (
            HostFeature::Storage,
            "this access throws there",
            "Put the access in `try`, or keep the state with `ui/set-view-state`.",
        ),
    };
    Restriction {
        host_feature,
        is_general: !matches!(
            feature,
            SandboxFeature::FormSubmission | SandboxFeature::Storage
        ),
        consequence,
        help,
    }
}
