//! Servers in Go, C#, Java, Kotlin, Rust, PHP and Ruby.
//!
//! Each table of a TOML file is a project. A comment `expect: RULE` marks the line of a finding.

use std::collections::BTreeSet;

use super::{LISTENER, check_project, create_project, get_locations};

/// A case must mark every finding of these rules.
const RULES: [&str; 8] = [
    "analysis-incomplete",
    "broad-connect-domain",
    "html-injection",
    "invalid-metadata",
    "invalid-resource",
    "invalid-visibility",
    "missing-origin-check",
    "missing-resource",
];

fn run_cases(cases: &str) {
    let cases = cases.replace("$PAGE", &format!("<script>{LISTENER}</script>"));
    for (name, case) in toml::from_str::<toml::Table>(&cases).unwrap() {
        let files = case.as_table().unwrap().iter();
        let files: Vec<_> = files
            .filter_map(|(path, text)| Some((&**path, text.as_str()?)))
            .collect();
        let output = check_project(&files);
        for rule in RULES {
            let marker = format!("expect: {rule}");
            let mut expected = BTreeSet::new();
            for (path, text) in &files {
                let lines = text
                    .lines()
                    .zip(1..)
                    .filter(|(line, _)| line.contains(&marker));
                expected.extend(lines.map(|(_, number)| format!("{path}:{number}")));
            }
            let actual = BTreeSet::from_iter(get_locations(&output, rule));
            assert_eq!(actual, expected, "{name}: {rule}");
        }
        let report = output.parse_json();
        let apps = report["apps"].as_array().unwrap();
        let uris: BTreeSet<_> = apps.iter().map(|it| it["uri"].as_str()).collect();
        let expected_uris = case["uris"].as_array().unwrap().iter();
        assert_eq!(
            uris,
            expected_uris.map(toml::Value::as_str).collect(),
            "{name}"
        );
        let is_unread = !output.get_findings("unread-policy").is_empty();
        assert_eq!(is_unread, case.get("is_policy_unread").is_some(), "{name}");
    }
}

#[test]
fn reads_go_servers() {
    run_cases(include_str!("go.toml"));
}

#[test]
fn reads_csharp_servers() {
    run_cases(include_str!("csharp.toml"));
}

#[test]
fn reads_java_and_kotlin_servers() {
    run_cases(include_str!("jvm.toml"));
}

#[test]
fn reads_rust_servers() {
    run_cases(include_str!("rust.toml"));
}

#[test]
fn reads_php_servers() {
    run_cases(include_str!("php.toml"));
}

#[test]
fn reads_ruby_servers() {
    run_cases(include_str!("ruby.toml"));
}

#[test]
fn fix_does_not_edit_server_source() {
    let source = r#"package main
var item = mcp.ResourceContents{URI: "ui://t/view", MIMEType: "$MIME", Text: "<script>$LISTENER</script>",
    Meta: mcp.Meta{"ui": mcp.Meta{"csp": mcp.Meta{"connectDomains": "https://api.example.com"}}}}
"#;
    let project = create_project(&[("main.go", source)]);
    let original = project.read_file("main.go");
    let output = project.run_check(&["--fix"]);
    assert_eq!(get_locations(&output, "invalid-metadata"), ["main.go:3"]);
    assert_eq!(project.read_file("main.go"), original);
}

#[test]
fn reports_a_syntax_error_in_a_policy() {
    let source = "fn read() { json!({ \"uri\": \"ui://t/view\", \"csp\": ? }) }";
    let output = check_project(&[("main.rs", source)]);
    let findings = output.get_findings("analysis-incomplete");
    assert!(
        findings
            .iter()
            .any(|it| it["message"].as_str().unwrap().contains("syntax error"))
    );
}

#[test]
fn reports_unescaped_values_in_a_page_that_a_tool_builds() {
    let source = r#"package main
func show(request mcp.CallToolRequest) *mcp.CallToolResult {
    title := html.EscapeString(request.GetString("title", ""))
    body := request.GetString("body", "")
    return mcp.NewToolResultResource("", mcp.TextResourceContents{URI: "ui://t/view", MIMEType: "$MIME",
        Text: "<h1>" + title + "</h1><p>" + body + "</p>"})
}
"#;
    let output = check_project(&[("main.go", source)]);
    assert_eq!(get_locations(&output, "unverified-sink"), ["main.go:4"]);
}

#[test]
fn reports_a_value_that_only_mentions_escaping() {
    for value in [
        r#"html.UnescapeString(request.Body)"#,
        r#"request.GetString("escape_room", "")"#,
    ] {
        let source = format!(
            r#"package main
func show(request mcp.CallToolRequest) any {{
	return mcp.TextResourceContents{{URI: "ui://t/view", MIMEType: "$MIME", Text: "<p>" + {value}}}
}}
"#
        );
        let output = check_project(&[("main.go", &source)]);
        assert_eq!(
            get_locations(&output, "unverified-sink"),
            ["main.go:3"],
            "{value}"
        );
    }
}

#[test]
fn reads_a_ruby_file_that_ends_inside_a_literal() {
    let source = "MCP::Apps.html_resource(uri: 'ui://t/view', html: '<p>Note</p>')\nx = %(";
    let output = check_project(&[("server.rb", source)]);
    assert_eq!(output.parse_json()["apps"][0]["uri"], "ui://t/view");
}
