//! Files beside a server that look like views: unserved pages, hosts, type tests and dependencies.

use super::{build_registration, build_view, check_project, describe_apps};

#[test]
fn findings_in_a_page_that_no_resource_serves_are_notes() {
    let registration = build_registration(r#"text: "<p>a</p>""#);
    for (extra_code, expected_severity) in [
        ("", "note"),
        ("serveSomehow('draft');", "error"),
        (
            r#"server.registerTool("a", {_meta: {ui: {resourceUri: "ui://t/other"}}}, run);"#,
            "error",
        ),
    ] {
        let server = format!("{registration}\n{extra_code}");
        let output = check_project(&[("server.js", &server), ("old/draft.html", &build_view())]);
        let severities = output.get_severities("missing-origin-check");
        assert_eq!(severities, [expected_severity], "{extra_code}");
    }
}

#[test]
fn a_host_page_is_not_a_view() {
    let reply = r#"onmessage = e => e.data.method === "ui/initialize" &&
  e.source.postMessage({id: e.data.id, result: {hostContext: {}}}, "*");"#;
    let output = check_project(&[
        ("view.html", &build_view()),
        ("mock.html", &format!("<script>{reply}</script>")),
        (
            "host/index.html",
            r#"<script type="module" src="./main.ts"></script>"#,
        ),
        (
            "host/main.ts",
            r#"import { AppBridge } from "@modelcontextprotocol/ext-apps/app-bridge"; new AppBridge(null);"#,
        ),
    ]);
    assert_eq!(describe_apps(&output), ["? view.html ?"]);
}

#[test]
fn skips_type_tests_and_vendored_modules() {
    let registration = build_registration(r#"text: "<p>a</p>""#);
    let other_registration = registration.replace("t/view", "t/other");
    let output = check_project(&[
        ("server.js", &registration),
        ("server.test-d.ts", &other_registration),
        ("vendor/modules.txt", ""),
        (
            "vendor/sdk/example.go",
            "package sdk\nconst uri = \"ui://sdk/example\"",
        ),
    ]);
    assert_eq!(describe_apps(&output), ["ui://t/view server.js []"]);
}
