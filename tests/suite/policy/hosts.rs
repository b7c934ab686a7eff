//! The `--host` option.

use serde_json::{Value, json};

use super::{build_ui_with_entry, check_view, get_single_finding_field};

#[test]
fn names_only_hosts_known_to_block_load() {
    let font_html =
        "<style>@font-face { font-family: a; src: url(data:font/woff2;base64,AAAA) }</style>";
    assert!(
        get_single_finding_field(
            &check_view(font_html, &Value::Null, &[]),
            "blocked-by-host",
            "message"
        )
        .contains("specification")
    );
    let all_hosts_args = ["--host", "claude,chatgpt,vscode,goose,m365"];
    let message = get_single_finding_field(
        &check_view(font_html, &Value::Null, &all_hosts_args),
        "blocked-by-host",
        "message",
    );
    assert!(
        message.contains("by VS Code (per source code) and Goose (per source code)."),
        "{message}"
    );
    assert!(
        check_view(font_html, &Value::Null, &["--host", "claude"])
            .get_findings("blocked-by-host")
            .is_empty()
    );
}

#[test]
fn permissive_host_overrides_specification_default() {
    let html = "<script>eval(document.title); WebAssembly.instantiate(new Uint8Array(8)); new Worker(URL.createObjectURL(new Blob([''])))</script>";
    assert_eq!(
        check_view(html, &Value::Null, &[])
            .get_findings("blocked-by-host")
            .len(),
        3
    );
    assert!(
        check_view(html, &Value::Null, &["--host", "claude"])
            .get_findings("blocked-by-host")
            .is_empty()
    );
}

#[test]
fn entry_dropped_by_host_allows_no_load() {
    let (html, ui) = (
        "<img src=https://a.example/a.png>",
        build_ui_with_entry("resourceDomains", "https:"),
    );
    assert!(
        check_view(html, &ui, &["--host", "vscode"])
            .get_findings("undeclared-origin")
            .is_empty()
    );
    let output = check_view(html, &ui, &["--host", "vscode,claude"]);
    assert!(
        get_single_finding_field(&output, "undeclared-origin", "message").contains("Claude blocks")
    );
    assert!(
        get_single_finding_field(&output, "invalid-domain", "message")
            .contains("Claude (reported)")
    );
}

#[test]
fn goose_strips_paths() {
    let (html, ui) = (
        "<img src=https://a.example/a.png>",
        build_ui_with_entry("resourceDomains", "https://a.example/img/"),
    );
    assert_eq!(
        check_view(html, &ui, &[]).get_severities("undeclared-origin"),
        ["error"]
    );
    assert!(
        check_view(html, &ui, &["--host", "goose"])
            .get_findings("undeclared-origin")
            .is_empty()
    );
}

#[test]
fn only_some_hosts_read_widget_csp() {
    let html = "<img src=https://a.example/a.png>";
    let meta = json!({ "openai/widgetCSP": { "resource_domains": ["https://a.example"] } });
    for (args, expected_count) in [
        (&[][..], 0),
        (&["--host", "chatgpt"], 0),
        (&["--host", "m365"], 0),
        (&["--host", "claude"], 1),
    ] {
        assert_eq!(
            check_view(html, &meta, args)
                .get_findings("undeclared-origin")
                .len(),
            expected_count,
            "{args:?}"
        );
    }
}

#[test]
fn reports_permission_denied_by_host() {
    let ui = json!({ "permissions": { "camera": {}, "clipboardWrite": {} } });
    assert!(
        get_single_finding_field(
            &check_view("", &ui, &["--host", "vscode"]),
            "blocked-by-host",
            "message"
        )
        .starts_with("`camera`")
    );
    assert!(
        check_view("", &ui, &["--host", "goose"])
            .get_findings("blocked-by-host")
            .is_empty()
    );
}
