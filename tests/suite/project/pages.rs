//! Every page that a URI can serve is checked, and what cannot be read is reported.

use super::*;

const DOWNLOAD: &str = "await (await fetch('https://cdn.example.com/view.html')).text()";

fn check_content(text: &str, files: &[(&str, &str)]) -> CommandOutput {
    let server = format!(
        "import {{ build }} from 'bundler';{}",
        build_registration(&format!("text: {text}"))
    );
    check_project(&[&[("server.js", &*server)], files].concat())
}

#[test]
fn checks_each_alternative_page() {
    let long_page = format!("<p>{}</p><script>\n\n$LISTENER</script>", "a".repeat(500));
    let files = [
        ("small.html", "<script>$LISTENER</script>"),
        ("full.html", &long_page),
    ];
    let output = check_content(
        "readFileSync(process.env.A ? 'small.html' : 'full.html')",
        &files,
    );
    assert_eq!(describe_apps(&output), ["ui://t/view full.html []"]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["full.html:3", "small.html:1"]
    );

    let output = check_content(
        "`<p>${process.env.A ? '<script>$LISTENER</script>' : '<b>a</b>'.repeat(2) + 'x'}</p>`",
        &[],
    );
    assert_eq!(get_missing_origin_check_locations(&output), ["server.js:1"]);
}

#[test]
fn reports_unknown_page_or_script_as_incomplete() {
    let contents = [
        format!("process.env.A ? {DOWNLOAD} : '<h1>Could not load</h1>'"),
        format!("process.env.A ? {DOWNLOAD} : '<script>$HANDSHAKE</script>'"),
        format!("`<html>${{{DOWNLOAD}}}</html>`"),
        "process.env.A ? build() : '<h1>Could not load</h1>'".to_owned(),
        "`<p></p><script>${await build()}</script>`".to_owned(),
        "`<script>window.A = 1;</script><script src=\"${process.env.URL}/a.js\"></script>`".to_owned(),
        "`<p></p><script>${existsSync('dist/a.js') ? readFileSync('dist/a.js') : 'alert(1)'}</script>`".to_owned(),
    ];
    for content in contents {
        let output = check_content(&content, &[("helper.js", "$HANDSHAKE")]);
        assert_eq!(output.exit_code, 2, "{content}");
        assert!(!get_analysis_errors(&output).is_empty(), "{content}");
    }
}

#[test]
fn resolves_script_through_package_exports() {
    let files = [
        (
            "package.json",
            r#"{"name": "tides", "exports": {"./client": "./client.js"}}"#,
        ),
        ("client.js", "$LISTENER"),
    ];
    let code = "readFileSync(fileURLToPath(import.meta.resolve('tides/client')))";
    let output = check_content(&format!("`<p></p><script>${{{code}}}</script>`"), &files);
    assert_eq!(get_missing_origin_check_locations(&output), ["client.js:1"]);
}

#[test]
fn reports_relative_script_of_page_served_verbatim() {
    let files = [
        ("view.html", "<script src=\"./a.js\"></script>"),
        ("a.js", ""),
    ];
    for (text, severity) in [
        ("readFileSync('view.html')", "error"),
        ("build(readFileSync('view.html'))", "note"),
    ] {
        assert_eq!(
            check_content(text, &files).get_severities("undeclared-origin"),
            [severity]
        );
    }
}

#[test]
fn finds_script_with_special_characters_in_its_name() {
    for source in ["\"my app.js\"", "'my%20app.js?v=1'", "my&#32;app.js"] {
        let page = format!("<script src={source}></script>");
        let output = check_project(&[("view.html", &page), ("my app.js", "$HANDSHAKE$LISTENER")]);
        assert_eq!(describe_apps(&output), ["? view.html ?"], "{source}");
    }
}

#[test]
fn reports_truncated_registration_loop_as_incomplete() {
    for (entry_count, error_count) in [(256, 0), (300, 1)] {
        let entries: String = (0..entry_count)
            .map(|index| format!("{{name: 't{index}'}},"))
            .collect();
        let server = format!(
            "{}for (const tool of [{entries}]) server.registerTool(tool.name, {{_meta: {{}}}}, () => 0);",
            build_registration("text: '<p>a</p>'")
        );
        let output = check_project(&[("server.js", &server)]);
        assert_eq!(get_analysis_errors(&output).len(), error_count);
    }
}

#[test]
fn reports_policy_that_cannot_be_read() {
    let cases = [
        ("build()", 1),
        ("{...build()}", 1),
        ("{ui: {csp: build()}}", 1),
        ("{ui: {permissions: build()}}", 1),
        ("{ui: {csp: {connectDomains: process.env.A.split(',')}}}", 1),
        (
            "{ui: {csp: {connectDomains: ['https://a.example', ...build()]}}}",
            1,
        ),
        ("{'openai/widgetCSP': {connect_domains: build()}}", 1),
        ("{ui: {csp: {connectDomains: [process.env.A]}}}", 0),
        ("{ui: {csp: {}, domain: build()}}", 0),
    ];
    for (meta, expected_count) in cases {
        let output = check_content(&format!("'<p>a</p>', _meta: {meta}"), &[]);
        assert_eq!(
            output.get_findings("unread-policy").len(),
            expected_count,
            "{meta}"
        );
    }
    let project = create_project(&[("view.html", &build_view())]);
    assert_eq!(
        get_locations(&project.run_check(&[]), "unread-policy"),
        ["view.html:1"]
    );
    assert!(
        project
            .run_check(&["view.html"])
            .get_findings("unread-policy")
            .is_empty()
    );
}

#[test]
fn pairs_pages_stored_in_table_with_their_uris() {
    let server = r#"
        const readers = new Map();
        function publish(name, html) { const uri = `ui://t/${name}`; readers.set(uri, () => html); }
        publish("a", readFileSync("one.html")); publish("b", readFileSync("two.html"));
        export const read = (table, uri) => ({contents: [{uri, mimeType: "$MIME", text: table.get(uri)()}]});"#;
    let output = check_project(&[
        ("server.js", server),
        ("one.html", "<p>"),
        ("two.html", "<b>"),
    ]);
    assert_eq!(
        describe_apps(&output),
        ["ui://t/a one.html ?", "ui://t/b two.html ?"]
    );
}
