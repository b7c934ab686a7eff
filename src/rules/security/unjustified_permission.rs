use crate::model::facts::{CapabilityUse, LoadKind, Permission, Trigger, ViewFacts};
use crate::model::finding::{Finding, Severity};
use crate::policy::{DeclaredPolicy, RequestedPermission};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app, facts) in context.views() {
        let declared = DeclaredPolicy::from_metadata(&app.metadata);
        let unused_findings = declared
            .permissions
            .items
            .iter()
            .filter_map(|requested| check_unused_permission(requested, facts));
        // A use without the permission fails, and `undeclared-permission` reports it.
        let granted_uses = facts.capabilities.iter().filter(|usage| {
            declared.requests_permission(usage.permission)
                || !declared.permissions.is_complete && !usage.is_uncertain
        });
        for finding in unused_findings.chain(granted_uses.filter_map(check_user_gesture)) {
            findings.report_for_app(index, finding);
        }
    }
}

fn check_unused_permission(requested: &RequestedPermission, facts: &ViewFacts) -> Option<Finding> {
    let (key, description) = (
        requested.permission.key(),
        requested.permission.description(),
    );
    let iter_uses = || {
        facts
            .capabilities
            .iter()
            .filter(|usage| usage.permission == requested.permission)
    };
    if iter_uses().any(|usage| !usage.possibly_unreachable) {
        return None;
    }
    let create_finding = |severity, reason: &str| {
        let message = format!(
            "The `{key}` permission is requested, {reason}. It gives any injected code access to {description}."
        );
        let help = format!("Remove `{key}` from `permissions` unless a feature needs it.");
        Finding::new(severity, requested.location, message, help).with_subject(key)
    };
    let has_frames = facts.loads.iter().any(|load| load.kind == LoadKind::Frame);
    Some(match iter_uses().next() {
        Some(usage) => create_finding(
            Severity::Note,
            "but only bundled code that may be unreachable uses it",
        )
        .with_related(&usage.location, "the permission is used here")
        .with_strict_exemption(),
        None if has_frames || facts.has_unanalyzed_code() => {
            let finding = create_finding(Severity::Warning, "but no analyzed code uses it");
            let unanalyzed_scripts = facts.unanalyzed_scripts.iter().take(1);
            unanalyzed_scripts.fold(finding, |finding, location| {
                finding.with_related(location, "this script was not analyzed and might use it")
            })
        }
        None => create_finding(Severity::Error, "but no code in the view uses it"),
    })
}

fn check_user_gesture(usage: &CapabilityUse) -> Option<Finding> {
    let trigger_detail = match usage.trigger {
        _ if usage.permission == Permission::ClipboardWrite || usage.possibly_unreachable => {
            return None;
        }
        Trigger::Automatic => "without a user gesture",
        Trigger::HiddenControl => "from a hidden control",
        Trigger::Gesture | Trigger::Unknown => return None,
    };
    let message = format!(
        "The view uses {} {trigger_detail}. Once the user has granted the permission, this can go unnoticed.",
        usage.permission.description()
    );
    let help = "Move the call into the click handler of a visible control whose label describes the action.";
    Some(
        Finding::new(Severity::Warning, &usage.location, message, help)
            .with_subject(format!("{} gesture", usage.permission.key())),
    )
}
