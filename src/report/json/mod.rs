//! Renders the report as JSON.

mod browser;

use serde_json::{Value, json};

use super::review::identity::{LINTER_NAME, LINTER_VERSION};
use super::review::inventory::{ToolInventory, ViewInventory};
use super::review::{collect_check_results, get_outcome_name};
use crate::engine::{Report, ServerReport, SuppressedFinding};
use crate::fix;
use crate::model::finding::Finding;
use crate::model::{App, text};
use crate::policy::{DeclaredPolicy, format_holes};
use crate::source::Location;

const SCHEMA_VERSION: u32 = 1;

pub fn render_report(report: &Report) -> String {
    let apps = (report.servers.iter().enumerate()).flat_map(|(index, server)| {
        server
            .apps
            .iter()
            .map(move |app| serialize_app(app, index, report))
    });
    text::to_sanitized_json(&json!({
        "schemaVersion": SCHEMA_VERSION,
        "linter": {"name": LINTER_NAME, "version": LINTER_VERSION},
        "verdict": report.get_verdict().as_str(),
        "riskiestAssumption": report.describe_riskiest_assumption(),
        "apps": apps.collect::<Value>(),
        "findings": report.findings.iter().map(|finding| serialize_finding(finding, report)).collect::<Value>(),
        "suppressed": report.suppressed.iter().map(|suppressed| serialize_suppressed_finding(suppressed, report)).collect::<Value>(),
        "servers": report.group_by_server().iter().map(serialize_server).collect::<Value>(),
    }))
}

fn serialize_server(server_report: &ServerReport) -> Value {
    let checks = collect_check_results(server_report).into_iter().map(|check| {
        json!({"name": check.name, "outcome": get_outcome_name(check.outcome), "detail": check.detail})
    });
    let (artifact, tools) = (&server_report.server.artifact, &server_report.server.tools);
    json!({
        "name": server_report.server.name,
        "kind": server_report.server.input_kind.as_str(),
        "package": artifact.package,
        "sha256": artifact.sha256,
        "auditDate": artifact.audit_date,
        "verdict": server_report.get_verdict().as_str(),
        "riskiestAssumption": server_report.describe_riskiest_assumption(),
        "remarks": server_report.server.remarks,
        "tools": Vec::from_iter(tools.iter().map(ToolInventory::from_tool)),
        "allToolsKnown": server_report.server.all_tools_known,
        "checks": checks.collect::<Value>(),
    })
}

fn serialize_app(app: &App, server_index: usize, report: &Report) -> Value {
    let mut value = json!({
        "uri": app.uri.as_deref().map(format_holes),
        "path": app.path,
        "sha256": app.facts.as_ref().and_then(|facts| facts.compute_digest()),
        "declared": DeclaredPolicy::from_metadata(&app.metadata).to_summary(),
        "addedDomains": app.added_domains,
        "observed": ViewInventory::from_app(app, &report.options[server_index].hosts),
        "server": server_index,
    });
    if let Some(facts) = app.facts.as_ref().filter(|it| !it.browser_runs.is_empty()) {
        value["browser"] = facts
            .browser_runs
            .iter()
            .map(browser::serialize_run)
            .collect();
    }
    value
}

fn serialize_finding(finding: &Finding, report: &Report) -> Value {
    let server = &report.servers[finding.server_index];
    let related = (finding.related.iter()).map(
        |related| json!({"message": related.message, "location": serialize_location(&related.location)}),
    );
    let mut value = json!({
        "rule": finding.rule,
        "severity": finding.severity.as_str(),
        "section": finding.get_rule_documentation().section.title(),
        "hardReject": finding.is_hard_reject(),
        "message": finding.message,
        "help": finding.help,
        "location": serialize_location(&finding.location),
        "otherLocations": finding.list_distinct_repeats().iter().map(|repeat| serialize_location(&repeat.location)).collect::<Value>(),
        "related": related.collect::<Value>(),
        "fingerprint": finding.fingerprint,
        "fixable": finding.iter_occurrences().any(|it| fix::get_applicable_fix(server, it).is_some()),
        "server": finding.server_index,
    });
    if let Some(evidence) = &finding.evidence {
        value["confirmed"] = true.into();
        value["evidence"] = evidence.as_str().into();
    }
    value
}

fn serialize_suppressed_finding(suppressed: &SuppressedFinding, report: &Report) -> Value {
    let mut value = serialize_finding(&suppressed.finding, report);
    value["suppressedBy"] = suppressed.suppression.get_labels().0.into();
    value["reason"] = suppressed.suppression.get_justification().into();
    value
}

fn serialize_location(location: &Location) -> Value {
    json!({
        "path": location.path,
        "line": location.line,
        "column": location.column,
        "endLine": location.end_line,
        "endColumn": location.end_column,
    })
}
