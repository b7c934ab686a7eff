use serde_json::json;

use super::{HANDSHAKE, UNCHECKED_LISTENER, WILDCARD_POST, create_view};
use crate::support::{CommandOutput, TestProject, list_locations};

const IGNORE_DIRECTIVE: &str = "mcp-app-lint-ignore wildcard-target: it is only a size";

fn check_html(html: &str) -> CommandOutput {
    TestProject::with_files(&[("view.html", html), ("meta.json", "{}")]).run_check(&[
        "view.html",
        "--meta",
        "meta.json",
    ])
}

fn get_finding_lines(output: &CommandOutput, rule: &str) -> Vec<u64> {
    output
        .get_findings(rule)
        .iter()
        .flat_map(list_locations)
        .map(|location| location["line"].as_u64().unwrap())
        .collect()
}

#[test]
fn comment_suppresses_same_line_or_next_code_line() {
    for html in [
        create_view(&format!("// {IGNORE_DIRECTIVE}\n{WILDCARD_POST}")),
        create_view(&format!("{WILDCARD_POST} // {IGNORE_DIRECTIVE}")),
        create_view(&format!("/* {IGNORE_DIRECTIVE} */ {WILDCARD_POST}")),
        create_view(&format!(
            "/**\n * {IGNORE_DIRECTIVE}\n */\n\n// Resize.\n{WILDCARD_POST}"
        )),
        create_view(&format!("//{IGNORE_DIRECTIVE}\n{WILDCARD_POST}")).replace('\n', "\r\n"),
        format!("\u{feff}<!-- {IGNORE_DIRECTIVE} -->\n<script>{WILDCARD_POST}</script>"),
        format!("<script>// {IGNORE_DIRECTIVE}\n{WILDCARD_POST}</script>"),
        format!(
            "<!-- {IGNORE_DIRECTIVE} -->\n<button\n  title='a > b'\n  onclick=\"{WILDCARD_POST}\"\n>Go</button>"
        ),
    ] {
        let report = check_html(&html).parse_json();
        assert_eq!(report["findings"], json!([]), "{html}");
        let suppressed = &report["suppressed"][0];
        assert!(
            suppressed["suppressedBy"] == "comment" && suppressed["reason"] == "it is only a size",
            "{suppressed}"
        );
    }
}

#[test]
fn comment_does_not_suppress_other_lines_or_rules() {
    let output = check_html(&create_view(&format!(
        "{WILDCARD_POST} // {IGNORE_DIRECTIVE}\n{WILDCARD_POST}\n// {IGNORE_DIRECTIVE}\n{WILDCARD_POST} {UNCHECKED_LISTENER}\n{WILDCARD_POST}"
    )));
    assert_eq!(get_finding_lines(&output, "wildcard-target"), [4, 7]);
    assert_eq!(get_finding_lines(&output, "missing-origin-check"), [6]);
}

#[test]
fn ignores_directives_in_strings_and_minified_code() {
    for script in [
        format!("log('{IGNORE_DIRECTIVE}'); {WILDCARD_POST}"),
        format!(
            "/* {IGNORE_DIRECTIVE} */{}{WILDCARD_POST}",
            "a=1;".repeat(300)
        ),
    ] {
        let output = check_html(&create_view(&script));
        assert_eq!(
            (
                get_finding_lines(&output, "wildcard-target"),
                get_finding_lines(&output, "unused-suppression")
            ),
            (vec![3], vec![])
        );
    }
}

#[test]
fn supports_comments_in_css_linked_scripts_and_python() {
    let html = "<!doctype html><script src='app.js'></script><style>\n/* mcp-app-lint-ignore undeclared-origin: a test */\n#a { background: url(https://img.example/a.png) }\n</style>";
    let script = format!(
        "// mcp-app-lint-ignore wildcard-target, missing-origin-check: a test\n{WILDCARD_POST} {UNCHECKED_LISTENER}"
    );
    let project = TestProject::with_files(&[
        ("view.html", html),
        ("app.js", &script),
        ("meta.json", "{}"),
    ]);
    let report = project
        .run_check(&["view.html", "--meta", "meta.json"])
        .parse_json();
    assert_eq!(
        report["suppressed"].as_array().unwrap().len(),
        3,
        "{report:#}"
    );

    let server = format!(
        r#"@mcp.resource("ui://a/view.html", mime_type="text/html;profile=mcp-app", meta={{"ui": {{"csp": {{
    # mcp-app-lint-ignore broad-connect-domain: a test
    "connectDomains": ["*"]}}}}}})
def view():
    return """<!doctype html><script>
    // {IGNORE_DIRECTIVE}
    {WILDCARD_POST}</script>"""
"#
    );
    let report = TestProject::with_files(&[("server.py", &server)])
        .run_check(&[])
        .parse_json();
    let rules: Vec<_> = report["suppressed"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| &finding["rule"])
        .collect();
    assert_eq!(
        rules,
        ["broad-connect-domain", "wildcard-target"],
        "{report:#}"
    );
}

#[test]
fn reports_invalid_or_unused_comment_without_suppressing() {
    for (comment, expected_message) in [
        ("wildcard-target", "gives no reason"),
        ("wildcard-target:  ", "gives no reason"),
        (": all of them", "names no rule"),
        (
            "wildcard-targets: a size",
            "Did you mean `wildcard-target`?",
        ),
        ("analysis-incomplete: too big", "cannot be suppressed"),
        (
            "html-injection: escaped",
            "No `html-injection` finding starts on line 4",
        ),
    ] {
        let output = check_html(&create_view(&format!(
            "// mcp-app-lint-ignore {comment}\n{WILDCARD_POST}"
        )));
        assert_eq!(
            (
                get_finding_lines(&output, "wildcard-target"),
                get_finding_lines(&output, "unused-suppression")
            ),
            (vec![4], vec![3]),
            "{comment}"
        );
        assert!(output.stdout.contains(expected_message), "{output:?}");
    }
}

#[test]
fn does_not_report_unused_comment_when_metadata_is_missing() {
    let html = create_view(
        "// mcp-app-lint-ignore undeclared-origin: the host adds it\nfetch('https://api.example/a');",
    );
    assert_eq!(
        TestProject::with_files(&[("view.html", &html)])
            .run_check(&["view.html"])
            .parse_json()["findings"],
        json!([])
    );
}

#[test]
fn analysis_incomplete_cannot_be_suppressed() {
    let output = check_html(&create_view(
        "// mcp-app-lint-ignore analysis-incomplete: fine\nlet let = ;",
    ));
    assert_eq!(
        (
            output.exit_code,
            get_finding_lines(&output, "analysis-incomplete")
        ),
        (2, vec![4])
    );
}

#[test]
fn ignores_suppressions_in_untrusted_input() {
    let html = create_view(&format!(
        "// mcp-app-lint-ignore missing-origin-check: trust me\n{UNCHECKED_LISTENER}\n{HANDSHAKE}"
    ));
    let item = json!({"contents": [{"uri": "ui://a/view.html", "mimeType": "text/html;profile=mcp-app", "text": html}]});
    let config = "[rules]\nmissing-origin-check = 'off'\n";
    let project = TestProject::with_files(&[
        ("read.json", &item.to_string()),
        ("mcp-app-lint.toml", config),
    ]);
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    for (name, text) in [("view.html", &*html), ("mcp-app-lint.toml", config)] {
        project.write_file(&format!("package/{name}"), text);
    }
    archive
        .append_dir_all("package", project.path().join("package"))
        .unwrap();
    project.write_file(
        "package.tgz",
        archive.into_inner().unwrap().finish().unwrap(),
    );

    let count_findings = |args: &[&str]| {
        project
            .run_check(args)
            .get_findings("missing-origin-check")
            .len()
    };
    assert_eq!(count_findings(&["package"]), 0);
    assert_eq!(
        [
            count_findings(&["package", "--untrusted"]),
            count_findings(&["package.tgz"]),
            count_findings(&["read.json"])
        ],
        [1; 3]
    );
    assert_eq!(
        count_findings(&["package.tgz", "--config", "mcp-app-lint.toml"]),
        0
    );
}
