use super::host_requirements::{are_messages_known, check_missing_handshake, check_size_reports};
use super::message_format::check_envelope;
use super::methods::{HANDSHAKE_STEPS, INITIALIZE, INITIALIZED, PROTOCOL_VERSION};
use crate::fix::edit;
use crate::model::bridge::{BridgeCall, BridgeFault, BridgeFaultKind};
use crate::model::facts::ViewFacts;
use crate::model::finding::{Finding, Fix, RootCause, Severity};
use crate::model::{App, Json};
use crate::policy::hosts::Host;
use crate::rules::{FindingCollector, RuleContext};
use crate::source::Location;

const CONSEQUENCE: &str = "so the host sends no tool data and the view stays blank";

/// A required field of the `ui/initialize` params.
struct InitializeField {
    key: &'static str,
    /// The corresponding key in the core protocol's `initialize`.
    core_key: Option<&'static str>,
}

const REQUIRED_FIELDS: [InitializeField; 3] = [
    InitializeField {
        key: "protocolVersion",
        core_key: None,
    },
    InitializeField {
        key: "appInfo",
        core_key: Some("clientInfo"),
    },
    InitializeField {
        key: "appCapabilities",
        core_key: Some("capabilities"),
    },
];

impl InitializeField {
    /// Formats the field as a JSON member with a value that hosts accept.
    fn format_example(&self) -> String {
        let value = match self.key {
            "protocolVersion" => &format!("\"{PROTOCOL_VERSION}\""),
            "appInfo" => r#"{ "name": "view", "version": "1.0.0" }"#,
            _ => "{}",
        };
        format!("\"{}\": {value}", self.key)
    }
}

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app, facts) in context.views() {
        let misnamed = find_misnamed_steps(facts);
        let requests = facts.bridge.iter_calls(INITIALIZE).chain(
            (misnamed.iter()).filter_map(|&(call, method)| (method == INITIALIZE).then_some(call)),
        );
        let field_findings: Vec<_> = requests
            .filter(|call| call.is_handwritten)
            .map(check_required_fields)
            .collect();
        // A view may send several variants for different host versions: report only if all are invalid.
        let field_findings = field_findings
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .unwrap_or_default();
        let name_findings = misnamed
            .iter()
            .map(|&(call, method)| create_misnamed_step_finding(call, method));
        for finding in name_findings
            .chain(field_findings)
            .chain(check_envelopes(facts))
            .chain(check_missing_step(app, facts, context.hosts))
            .chain(facts.bridge.faults.iter().filter_map(check_fault))
            .chain(check_size_reports(facts, context.hosts))
        {
            findings.report_for_app(index, finding);
        }
    }
}

/// Returns the calls that use the core protocol's name for a handshake step, each with the expected name.
pub(super) fn find_misnamed_steps(facts: &ViewFacts) -> Vec<(&BridgeCall, &'static str)> {
    (HANDSHAKE_STEPS.into_iter())
        .filter(|(method, _)| !facts.bridge.uses_sdk && !facts.bridge.sends_method(method))
        .flat_map(|(method, core_method)| {
            facts
                .bridge
                .iter_calls(core_method)
                .map(move |call| (call, method))
        })
        .collect()
}

fn create_error(location: &Location, message: String, help: impl Into<String>) -> Finding {
    Finding::new(Severity::Error, location, message, help)
}

fn create_misnamed_step_finding(call: &BridgeCall, method: &str) -> Finding {
    let actual_method = call.method.as_str().unwrap_or_default();
    create_error(
        &call.location,
        format!("The view sends `{actual_method}` instead of `{method}`, {CONSEQUENCE}."),
        format!("Send `{method}`."),
    )
    .with_subject(actual_method)
    .with_fix(Fix::from_edits(
        format!("Send `{method}`"),
        [edit::replace_string(&call.method, method)],
    ))
}

fn check_required_fields(call: &BridgeCall) -> Option<Finding> {
    let is_missing = |path: &[&str]| {
        call.params
            .as_ref()
            .is_none_or(|params| params.is_unset(path))
    };
    let missing: Vec<&InitializeField> = REQUIRED_FIELDS
        .iter()
        .filter(|field| is_missing(&[field.key]))
        .collect();
    let mut names: Vec<String> = missing.iter().map(|field| field.key.to_owned()).collect();
    if !is_missing(&["appInfo"]) {
        let parts = ["name", "version"]
            .into_iter()
            .filter(|part| is_missing(&["appInfo", part]));
        names.extend(parts.map(|part| format!("appInfo.{part}")));
    }
    if names.is_empty() {
        return None;
    }
    let names = names.join("`, `");
    let examples: Vec<_> = REQUIRED_FIELDS
        .iter()
        .map(InitializeField::format_example)
        .collect();
    let mut finding = create_error(
        &call.location,
        format!(
            "`{INITIALIZE}` is missing `{names}`, so hosts reject it and the view stays blank."
        ),
        format!("Send these params:\n{{ {} }}", examples.join(", ")),
    );
    if let Some(params) = &call.params {
        for field in &missing {
            if let Some(member) = field.core_key.and_then(|key| params.get_member(key)) {
                let label = format!("the Apps protocol names this field `{}`", field.key);
                finding = finding.with_related(&member.key_location, label);
            }
        }
        finding = finding.with_fix(create_params_fix(params, &missing, &call.method.location));
    }
    Some(finding.with_subject(names))
}

fn create_params_fix(
    params: &Json,
    missing: &[&InitializeField],
    method_location: &Location,
) -> Option<Fix> {
    let mut renames = Vec::new();
    let mut additions = Vec::new();
    for field in missing {
        match field.core_key.and_then(|key| params.get_member(key)) {
            // An explicit `null` would override a member inserted before it.
            _ if params.get_member(field.key).is_some() => return None,
            Some(member) => renames.push(edit::rename_key(member, field.key)),
            None => additions.push(field.format_example()),
        }
    }
    let addition = (!additions.is_empty())
        .then(|| edit::add_members(params, &additions.join(", "), method_location));
    Fix::from_edits(
        format!("Complete `{INITIALIZE}`"),
        addition.into_iter().chain(renames),
    )
}

fn check_envelopes(facts: &ViewFacts) -> impl Iterator<Item = Finding> {
    [INITIALIZE, INITIALIZED].into_iter().filter_map(|method| {
        let calls = facts.bridge.iter_calls(method);
        let faults = calls.map(|call| Some((call, check_envelope(call, method)?)));
        // One valid variant is enough.
        let (call, fault) = faults.collect::<Option<Vec<_>>>()?.into_iter().next()?;
        let message = format!("`{method}` {}, {CONSEQUENCE}.", fault.description);
        let finding = create_error(&call.location, message, &fault.help);
        Some(
            finding
                .with_subject(format!("{method} envelope"))
                .with_root_cause(RootCause::in_app(fault.help)),
        )
    })
}

fn check_missing_step(app: &App, facts: &ViewFacts, hosts: &[Host]) -> Option<Finding> {
    let bridge = &facts.bridge;
    if bridge.uses_sdk || !are_messages_known(facts) {
        return None;
    }
    let [request, notification] = HANDSHAKE_STEPS.map(|(method, core_method)| {
        bridge
            .iter_calls(method)
            .chain(bridge.iter_calls(core_method))
            .next()
    });
    let Some(request) = request else {
        return check_missing_handshake(app, facts, hosts);
    };
    let finding = create_error(
        &request.location,
        format!("The view never sends `{INITIALIZED}` after this request, {CONSEQUENCE}."),
        format!(
            "When the response arrives, send:\n{{ jsonrpc: \"2.0\", method: \"{INITIALIZED}\" }}"
        ),
    );
    (notification.is_none() && !bridge.uses_openai).then(|| finding.with_subject(INITIALIZED))
}

fn check_fault(fault: &BridgeFault) -> Option<Finding> {
    let (severity, subject, message, help) = match &fault.kind {
        BridgeFaultKind::NeverConnected => (
            Severity::Error,
            "connect",
            format!("Nothing calls `connect` on this `App`, {CONSEQUENCE}."),
            "After the handlers are set, call:\nawait app.connect();",
        ),
        BridgeFaultKind::LateHandler(event) => (
            Severity::Warning,
            event.as_str(),
            format!(
                "The `{event}` handler is set after the handshake. The host sends this notification once, so the view may miss it and stay blank."
            ),
            "Set the handler before `connect()`. With `useApp`, set it in `onAppCreated`.",
        ),
        BridgeFaultKind::EarlyCall(method) => (
            Severity::Warning,
            method.as_str(),
            format!(
                "The view sends `{method}` before the handshake is complete, so the call fails or the view stays hidden."
            ),
            "Send it after `await app.connect()`, or after the response to `ui/initialize`.",
        ),
        BridgeFaultKind::AutoResizeDisabled | BridgeFaultKind::HttpOriginsOnly => return None,
    };
    let finding = Finding::new(severity, &fault.location, message, help);
    Some(
        finding
            .with_subject(subject)
            .with_root_cause(RootCause::in_app(help)),
    )
}
