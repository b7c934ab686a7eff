//! Renders the report as SARIF 2.1.0 for GitHub code scanning.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::repository_paths::RepositoryPaths;
use crate::engine::{Report, Verdict};
use crate::model::finding::{Finding, Severity};
use crate::model::text;
use crate::rules::{self, Rule};
use crate::source::Location;

const SCHEMA_URL: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// Code scanning rejects a run with more results.
const MAX_RESULTS: usize = 25_000;
/// Code scanning rejects a result with more locations.
const MAX_RELATED_LOCATIONS: usize = 1_000;
/// The most repeats that a result's message links to.
const MAX_LINKS: usize = 20;
/// `upload-sarif` computes `primaryLocationLineHash` itself, and warns about any other value.
const FINGERPRINT_KEY: &str = "mcpAppLint/v2";

/// Colons are encoded too, because code scanning rejects a log with a URI scheme such as `ui:`.
const PATH_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// Suppressed findings are only counted, since code scanning would open an alert for each.
pub fn render_report(report: &Report) -> String {
    let verdict = report.get_verdict();
    let paths = RepositoryPaths::from_working_directory();
    // The findings are sorted by descending severity.
    let results = report.findings.iter().take(MAX_RESULTS);
    text::to_sanitized_json(&json!({
        "$schema": SCHEMA_URL,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": env!("CARGO_PKG_NAME"),
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules::iter_rules().map(|rule| serialize_rule(rule, report)).collect::<Value>(),
            }},
            "invocations": [{"executionSuccessful": verdict != Verdict::Incomplete}],
            "columnKind": "unicodeCodePoints",
            "results": results.map(|finding| serialize_result(finding, report, &paths)).collect::<Value>(),
            "properties": {
                "verdict": verdict.as_str(),
                "riskiestAssumption": report.describe_riskiest_assumption(),
                "suppressed": report.suppressed.len(),
                "omittedResults": report.findings.len().saturating_sub(MAX_RESULTS),
            },
        }],
    }))
}

fn serialize_rule(rule: &Rule, report: &Report) -> Value {
    let documentation = rule.documentation();
    let mut tags = vec![documentation.section.title().to_owned()];
    tags.extend(
        documentation
            .cwe
            .iter()
            .map(|cwe| format!("external/cwe/cwe-{cwe:03}")),
    );
    let mut properties = json!({"precision": "high"});
    if !documentation.cwe.is_empty() {
        tags.push("security".to_owned());
        // Code scanning fails a pull request based on the rule's score, not the result's level.
        // Scoring the rule by its most severe result keeps a note from failing the pull request.
        let most_severe = report
            .findings
            .iter()
            .find(|finding| finding.rule == rule.id);
        let score = match most_severe.map_or(documentation.severity, |finding| finding.severity) {
            Severity::Error => "8.0",
            Severity::Warning => "5.0",
            Severity::Note => "2.0",
        };
        properties["security-severity"] = score.into();
    }
    properties["tags"] = tags.into();
    json!({
        "id": rule.id,
        "name": rule.id,
        "shortDescription": {"text": documentation.summary},
        "fullDescription": {"text": documentation.summary},
        "help": {"text": documentation.help_text(), "markdown": documentation.render_markdown()},
        "defaultConfiguration": {"level": documentation.severity.as_str()},
        "properties": properties,
    })
}

fn serialize_result(finding: &Finding, report: &Report, paths: &RepositoryPaths) -> Value {
    let server = &report.servers[finding.server_index];
    let serialize_location = |location: &Location| {
        serialize_physical_location(location, &paths.to_relative_path(&location.path, server))
    };
    let serialize_step = |location: &Location, message_text: &str| {
        let mut step = serialize_location(location);
        step["message"] = serialize_message(&text::sanitize_line(message_text));
        step
    };
    let message_text = format!(
        "{}\n{}",
        text::sanitize_line(&finding.message),
        text::sanitize_lines(&finding.help)
    );
    let repeats = finding.list_distinct_repeats();
    let mut message = serialize_message(&message_text);
    if !repeats.is_empty() {
        // Code scanning shows a related location only if the message links to it.
        let links = (repeats.iter().zip(finding.related.len() + 1..)).map(|(repeat, id)| {
            let location = text::sanitize_line(&text::format_location(&repeat.location));
            format!("[{}]({id})", escape_message(&location))
        });
        let mut links = Vec::from_iter(links.take(MAX_LINKS));
        if repeats.len() > MAX_LINKS {
            links.push(format!("and {} more", repeats.len() - MAX_LINKS));
        }
        message["text"] = format!(
            "{}\nAlso at {}.",
            escape_message(&message_text),
            links.join(", ")
        )
        .into();
    }
    let mut result = json!({
        "ruleId": finding.rule,
        "ruleIndex": rules::iter_rules().position(|rule| rule.id == finding.rule),
        "level": finding.severity.as_str(),
        "message": message,
        "locations": [serialize_location(&finding.location)],
        "partialFingerprints": {FINGERPRINT_KEY: finding.fingerprint},
        "properties": {
            "hardReject": finding.is_hard_reject(),
            "server": server.name,
        },
    });
    let related = finding
        .related
        .iter()
        .map(|related| serialize_step(&related.location, &related.message));
    let repeat_steps =
        (repeats.iter()).map(|repeat| serialize_step(&repeat.location, &repeat.message));
    if !finding.related.is_empty() || !repeats.is_empty() {
        let related_locations = related
            .clone()
            .chain(repeat_steps)
            .take(MAX_RELATED_LOCATIONS)
            .zip(1..)
            .map(|(mut location, id): (Value, u32)| {
                location["id"] = id.into();
                location
            });
        result["relatedLocations"] = related_locations.collect();
    }
    if finding.is_flow {
        let flow_path = related.chain([serialize_step(&finding.location, &finding.message)]);
        let locations: Value = flow_path
            .map(|location| json!({"location": location}))
            .collect();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": locations}]}]);
    }
    result
}

fn serialize_message(sanitized_text: &str) -> Value {
    json!({"text": escape_message(sanitized_text)})
}

/// Escapes brackets and braces, which denote links and placeholders in a SARIF message.
fn escape_message(sanitized_text: &str) -> String {
    let escaped = sanitized_text
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]");
    escaped.replace('{', "{{").replace('}', "}}")
}

fn serialize_physical_location(source_location: &Location, path: &Path) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": format_artifact_uri(path)},
        "region": {
            "startLine": source_location.line,
            "startColumn": source_location.column,
            "endLine": source_location.end_line,
            "endColumn": source_location.end_column,
        },
    }})
}

fn format_artifact_uri(path: &Path) -> String {
    url::Url::from_file_path(path).map_or_else(
        |()| {
            utf8_percent_encode(&path.to_string_lossy().replace('\\', "/"), PATH_ENCODE_SET)
                .to_string()
        },
        String::from,
    )
}
