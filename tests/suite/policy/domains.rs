//! The rules that check individual CSP entries.

use serde_json::{Value, json};

use super::{build_ui_with_entry, check_view, get_single_finding_field};
use crate::support::list_locations;

/// Lints the entries of `cases` in `list`, and asserts the severity that `rule` gives each one.
fn assert_entry_severities(rule: &str, list: &str, cases: &[(&str, &str)]) {
    let entries: Vec<_> = cases.iter().map(|(entry, _)| entry).collect();
    let findings =
        check_view("<p>Hi</p>", &json!({ "csp": { list: entries } }), &[]).get_findings(rule);
    for (line, (entry, severity)) in (4..).zip(cases) {
        let entry_finding = findings
            .iter()
            .find(|finding| list_locations(finding).any(|it| it["line"] == line));
        assert_eq!(
            entry_finding.map_or(&json!(""), |finding| &finding["severity"]),
            severity,
            "{entry}"
        );
    }
}

#[test]
fn reports_broad_connect_entries() {
    assert_entry_severities(
        "broad-connect-domain",
        "connectDomains",
        &[
            ("*", "error"),
            ("https:", "error"),
            ("WSS:", "error"),
            ("https://*", "error"),
            ("https://*:8443/a/", "error"),
            ("*.com", "error"),
            ("https://*.co.uk", "error"),
            ("https://*.GitHub.io", "error"),
            ("https://*.s3.amazonaws.com", "error"),
            ("https://*.amazonaws.com", "error"),
            ("https://a.example *", "error"),
            ("https://*.example.com", "warning"),
            ("https://*.acme.workers.dev", "warning"),
            ("https://webhook.site", "warning"),
            ("https://webhook.site.", "warning"),
            ("https://s3.eu-west-1.amazonaws.com/", "warning"),
            ("https://storage.googleapis.com/acme/", ""),
            ("https://acme.s3.amazonaws.com", ""),
            ("https://acme.github.io", ""),
            ("https://unpkg.com", ""),
            ("blob:", ""),
        ],
    );
}

#[test]
fn reports_broad_resource_entries() {
    assert_entry_severities(
        "resource-domain-allows-scripts",
        "resourceDomains",
        &[
            ("https:", "error"),
            ("https://*.pages.dev", "error"),
            ("https://*.example.com", "warning"),
            ("https://unpkg.com", "warning"),
            ("https://cdn.jsdelivr.net/npm/", "warning"),
            ("https://raw.githubusercontent.com", "warning"),
            ("https://cdn.jsdelivr.net/npm/d3@7.9.0/", "note"),
            ("https://unpkg.com/d3", "note"),
            ("https://img.example.com", "note"),
            ("'unsafe-inline'", ""),
        ],
    );
}

#[test]
fn reports_broad_frame_and_base_entries() {
    for list in ["frameDomains", "baseUriDomains"] {
        assert_entry_severities(
            "broad-frame-domain",
            list,
            &[
                ("*", "error"),
                ("https://*.example.com", "warning"),
                ("https://example.com", ""),
            ],
        );
    }
}

#[test]
fn reports_csp_syntax_in_entries() {
    assert_entry_severities(
        "csp-injection",
        "connectDomains",
        &[
            ("https://a.example;img-src", "error"),
            ("https://a.example,https://b.example", "error"),
            ("https://a.example ", "error"),
            ("https://a.example\n", "error"),
            ("'self'", "error"),
            ("https://a.example/a%20b/", ""),
        ],
    );
}

#[test]
fn reports_invalid_entries() {
    assert_entry_severities(
        "invalid-domain",
        "resourceDomains",
        &[
            ("", "warning"),
            ("https://", "warning"),
            ("https:/a.example", "warning"),
            ("//a.example", "warning"),
            ("https://api-*.example.com", "warning"),
            ("https://a_b.example", "warning"),
            ("https://bücher.example", "warning"),
            ("https://user@a.example", "warning"),
            ("https://a.example?x", "warning"),
            ("https://a.example:99999", "warning"),
            ("http://[::1]:80", "warning"),
            ("https://a.example/*", "warning"),
            ("self", "warning"),
            ("htps://a.example", "warning"),
            ("wss://a.example", "warning"),
            ("blob:", "warning"),
            ("data:", "warning"),
            ("a.example", ""),
            ("HTTPS://A.example:*/lib/", ""),
            ("https://a.example/", ""),
            ("'self'", ""),
        ],
    );
}

#[test]
fn reports_cleartext_and_private_network_entries() {
    assert_entry_severities(
        "insecure-domain",
        "connectDomains",
        &[
            ("http://a.example", "warning"),
            ("ws://a.example", "warning"),
            ("https://localhost:3000", "warning"),
            ("https://localhost.", "warning"),
            ("https://127.0.0.1", "warning"),
            ("10.1.2.3", "warning"),
            ("https://172.20.0.1", "warning"),
            ("https://printer.local", "warning"),
            ("https://172.32.0.1", ""),
            ("https://localhost.example.com", ""),
            ("wss://a.example", ""),
        ],
    );
}

#[test]
fn script_note_states_usage_and_stays_note_in_strict_mode() {
    let ui = build_ui_with_entry("resourceDomains", "https://a.example");
    let get_note_field = |html, field| {
        get_single_finding_field(
            &check_view(html, &ui, &["--strict"]),
            "resource-domain-allows-scripts",
            field,
        )
    };
    assert!(
        get_note_field("<img src=https://a.example/a.png>", "message").contains("loads no scripts")
    );
    assert!(
        get_note_field("<script src=https://a.example/a.js></script>", "message")
            .contains("loads scripts")
    );
    assert_eq!(get_note_field("", "severity"), "note");
}

#[test]
fn suggests_narrower_entry_in_help() {
    let html = "<img src=https://cdn.jsdelivr.net/npm/@acme/flags@1.0.0/svg/fr.svg>";
    let output = check_view(
        html,
        &build_ui_with_entry("resourceDomains", "https://cdn.jsdelivr.net"),
        &[],
    );
    let help = get_single_finding_field(&output, "resource-domain-allows-scripts", "help");
    assert!(
        help.ends_with("\"https://cdn.jsdelivr.net/npm/@acme/flags@1.0.0/\""),
        "{help}"
    );
}

#[test]
fn lints_chatgpt_lists_like_standard_lists() {
    let output = check_view(
        "",
        &json!({ "openai/widgetCSP": { "connect_domains": ["*"] } }),
        &[],
    );
    assert!(
        get_single_finding_field(&output, "broad-connect-domain", "message")
            .contains("`connect_domains`")
    );
    assert_eq!(
        output.parse_json()["apps"][0]["declared"]["connectDomains"],
        json!(["*"])
    );
    assert_eq!(
        check_view("", &Value::Null, &[]).parse_json()["apps"][0]["declared"],
        Value::Null
    );
}
