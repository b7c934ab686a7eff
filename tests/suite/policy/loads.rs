//! The rules that check resource loads against the CSP.

use mcp_app_lint::source::HOLE;
use serde_json::{Value, json};

use super::{build_ui_with_entry, check_view, get_single_finding_field};
use crate::support::TestProject;

#[test]
fn relates_blocked_load_to_closest_entry() {
    for (list, entry, reason) in [
        (
            "connectDomains",
            "https://example.com",
            "it is in `connectDomains`",
        ),
        (
            "resourceDomains",
            "https://*.example.com",
            "not the domain itself",
        ),
        (
            "resourceDomains",
            "https://example.com/img",
            "the path differs",
        ),
        (
            "resourceDomains",
            "https://example.com:8443",
            "the port differs",
        ),
        ("resourceDomains", "wss://example.com", "the scheme differs"),
        (
            "resourceDomains",
            "https://other.example",
            "should allow it",
        ),
    ] {
        let output = check_view(
            "<img src=https://example.com/img/a.png>",
            &build_ui_with_entry(list, entry),
            &[],
        );
        assert!(
            get_single_finding_field(&output, "undeclared-origin", "help")
                .contains("`\"https://example.com\"` to `_meta.ui.csp.resourceDomains`")
        );
        let related = &output.get_findings("undeclared-origin")[0]["related"][0]["message"];
        assert!(
            related.as_str().unwrap().contains(reason),
            "{entry}: {related}"
        );
    }
}

#[test]
fn non_ascii_entry_invalidates_list() {
    let ui =
        json!({ "csp": { "resourceDomains": ["https://a.example", "https://bücher.example"] } });
    assert_eq!(
        check_view("<img src=https://a.example/a>", &ui, &[]).get_severities("undeclared-origin"),
        ["error"]
    );
}

#[test]
fn google_fonts_require_gstatic_origin() {
    let html = "<link rel=stylesheet href='https://fonts.googleapis.com/css2?family=Inter'>";
    let output = check_view(
        html,
        &build_ui_with_entry("resourceDomains", "https://fonts.googleapis.com"),
        &[],
    );
    assert!(
        get_single_finding_field(&output, "undeclared-origin", "help")
            .contains("https://fonts.gstatic.com")
    );
    let both_origins = json!({ "csp": { "resourceDomains": ["https://fonts.googleapis.com", "https://fonts.gstatic.com"] } });
    let output = check_view(html, &both_origins, &[]);
    assert!(
        output.get_findings("undeclared-origin").is_empty()
            && output.get_findings("unused-domain").is_empty()
    );
}

#[test]
fn relative_url_severity_depends_on_file_and_metadata() {
    let project = TestProject::with_files(&[
        (
            "view.html",
            "<img src=here.svg>\n<img src=gone.svg>\n<img src='{{ logo }}'><img src=__LOGO__>",
        ),
        ("here.svg", "<svg/>"),
        ("meta.json", r#"{"csp": {}}"#),
    ]);
    assert_eq!(
        project
            .run_check(&["view.html"])
            .get_severities("undeclared-origin"),
        ["warning"]
    );
    let mut severities = project
        .run_check(&["view.html", "--meta", "meta.json"])
        .get_severities("undeclared-origin");
    severities.sort();
    assert_eq!(severities, ["error", "note"]);
}

#[test]
fn applies_base_url_only_if_policy_allows_it() {
    let html = "<base href=https://a.example/app/><img src=logo.png>";
    let ui = json!({ "csp": { "baseUriDomains": ["https://a.example"], "resourceDomains": ["https://a.example/app/"] } });
    assert!(
        check_view(html, &ui, &[])
            .get_findings("undeclared-origin")
            .is_empty()
    );
    let output = check_view(
        html,
        &build_ui_with_entry("resourceDomains", "https://a.example"),
        &[],
    );
    assert_eq!(
        output.get_severities("undeclared-origin"),
        ["error", "error"]
    );
}

#[test]
fn downgrades_unused_domain_with_unresolved_loads() {
    for (html, list, expected) in [
        (
            "<a href=https://a.example>Docs</a>",
            "resourceDomains",
            &["warning"][..],
        ),
        ("<img src='{{ cover }}'>", "resourceDomains", &["note"]),
        ("<img src='{{ cover }}'>", "connectDomains", &["warning"]),
        (
            "<link rel=stylesheet href=https://b.example/a.css>",
            "resourceDomains",
            &["note"],
        ),
        (
            "<script src=https://b.example/a.js></script>",
            "connectDomains",
            &["note"],
        ),
        (
            "<script>fetch(window.name)</script>",
            "connectDomains",
            &["note"],
        ),
        (
            "<img src='https://a.example/{{ id }}.png'>",
            "resourceDomains",
            &[],
        ),
    ] {
        let output = check_view(html, &build_ui_with_entry(list, "https://a.example"), &[]);
        assert_eq!(
            output.get_severities("unused-domain"),
            expected,
            "{html} {list}"
        );
    }
}

#[test]
fn downgrades_unused_domain_in_shared_list() {
    let meta = build_ui_with_entry("resourceDomains", "https://a.example").to_string();
    let project = TestProject::with_files(&[
        ("a.html", "<img src=https://a.example/a>"),
        ("b.html", "<p>"),
        ("meta.json", &meta),
    ]);
    assert_eq!(
        project
            .run_check(&["a.html", "b.html", "--meta", "meta.json"])
            .get_severities("unused-domain"),
        ["note"]
    );
}

#[test]
fn ignores_relative_directory_with_unknown_file_name() {
    let html = &format!("<template><img src='./{HOLE}'><img src=https://a.example/a></template>");
    assert!(
        get_single_finding_field(
            &check_view(html, &json!({ "csp": {} }), &[]),
            "undeclared-origin",
            "message"
        )
        .contains("may be unreachable")
    );
}

#[test]
fn requires_exact_version_and_integrity_to_pin_script() {
    for (html, expected) in [
        (
            "<script src=https://a.example/d3@7.9.0/d3.js></script>",
            &["warning"][..],
        ),
        (
            "<script src=https://a.example/d3@7/d3.js integrity=sha256-a crossorigin></script>",
            &["warning"],
        ),
        (
            "<script src=https://a.example/d3@^7.9.0/d3.js integrity=sha256-a crossorigin></script>",
            &["warning"],
        ),
        (
            "<script src=//a.example/d3-7.9.0.min.js integrity=sha256-a crossorigin></script>",
            &["note"],
        ),
        (
            "<script src=//a.example/d3-7.9.0.min.js integrity=sha256-a></script>",
            &["warning"],
        ),
        (
            "<script type=module src=//a.example/d3-7.9.0.min.js integrity=sha256-a></script>",
            &["note"],
        ),
        (
            r#"<script type=importmap>{"integrity": {"https://a.example/d3@7.9.0.js": "sha256-a"}}</script><script type=module>import "https://a.example/d3@7.9.0.js"</script>"#,
            &["note"],
        ),
        (
            r#"<script type=importmap>{"integrity": {"https://a.example/d3@7.9.0.js": "sha256-a"}}</script><script src="https://a.example/d3@7.9.0.js"></script>"#,
            &["warning"],
        ),
        (
            r#"<script type=importmap>{"imports": {"d3": "https://a.example/d3@7.9.0.js"}}</script><script type=module>import "d3"</script>"#,
            &["warning"],
        ),
        (
            r#"<script type=importmap>{"imports": {"d3": "https://a.example/d3@7.9.0.js"}, "integrity": {"https://a.example/d3@7.9.0.js": "sha256-a"}}</script>"#,
            &["note"],
        ),
        (
            "<script src=app.js></script><script type=application/json src=https://a.example/a.json></script>",
            &[],
        ),
    ] {
        assert_eq!(
            check_view(html, &Value::Null, &[]).get_severities("external-script"),
            expected,
            "{html}"
        );
    }
}

#[test]
fn reports_csp_bypasses() {
    for (html, expected_count) in [
        (
            "<form action=https://a.example><button formaction=//b.example>Go</button></form>",
            2,
        ),
        (
            "<meta http-equiv=Refresh content=\"0; URL='https://a.example'\">",
            1,
        ),
        (
            "<script>location.href = 'https://a.example/?' + document.title</script>",
            1,
        ),
        ("<script>new RTCPeerConnection()</script>", 1),
        (
            "<form></form><form action=#></form><form action=javascript:void(0)></form><meta http-equiv=refresh content=5>",
            0,
        ),
    ] {
        assert_eq!(
            check_view(html, &Value::Null, &[])
                .get_findings("csp-bypass")
                .len(),
            expected_count,
            "{html}"
        );
    }
}

#[test]
fn reports_credential_inputs() {
    let credential_inputs =
        "<input TYPE=Password><input autocomplete=cc-number><input name=card_number><input id=CVC>";
    assert_eq!(
        check_view(credential_inputs, &Value::Null, &[])
            .get_findings("credential-form")
            .len(),
        4
    );
    let other_inputs = "<input name=passenger><input type=checkbox name=password><input type=search placeholder='Find a card'>";
    assert!(
        check_view(other_inputs, &Value::Null, &[])
            .get_findings("credential-form")
            .is_empty()
    );
}

#[test]
fn rejects_list_over_entry_limit() {
    for (entry_count, status, blocked_count) in [(256, 1, 1), (257, 2, 0)] {
        let entries: Vec<_> = (0..entry_count)
            .map(|n| format!("https://a.example/{n}/"))
            .collect();
        let output = check_view(
            "<img src=https://b.example/a>",
            &json!({ "csp": { "resourceDomains": entries } }),
            &[],
        );
        assert_eq!(
            (
                output.exit_code,
                output.get_findings("undeclared-origin").len()
            ),
            (status, blocked_count)
        );
    }
}
