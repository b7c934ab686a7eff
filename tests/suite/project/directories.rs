//! File discovery in directories.

use super::*;

#[test]
fn skips_ignored_files_dependencies_and_tests() {
    let view = build_view();
    let skipped_paths = [
        "ignored/a.html",
        "node_modules/a/a.html",
        "env/lib/a.html",
        ".cache/a.html",
        "tests/a.html",
        "drafts/a.html",
    ];
    let project = create_project(&skipped_paths.map(|path| (path, &*view)));
    project.write_file("view.html", &view);
    project.write_file(".gitignore", "ignored/\n");
    project.write_file("env/pyvenv.cfg", "");
    project.write_file("mcp-app-lint.toml", "exclude = [\"drafts/**\"]\n");
    assert_eq!(describe_apps(&project.run_check(&[])), ["? view.html ?"]);
}

#[test]
fn disregards_ignore_files_for_installed_or_untrusted_package() {
    let view = build_view();
    let project = create_project(&[
        (".gitignore", "dist/\n"),
        ("node_modules/a/dist/view.html", &view),
        ("third-party/dist/view.html", &view),
    ]);
    assert_eq!(
        get_missing_origin_check_locations(&project.run_check(&["node_modules/a"])),
        ["node_modules/a/dist/view.html:2"]
    );
    assert_eq!(
        get_missing_origin_check_locations(&project.run_check(&["third-party"])),
        [""; 0]
    );
    assert_eq!(
        get_missing_origin_check_locations(&project.run_check(&["third-party", "--untrusted"])),
        ["third-party/dist/view.html:2"]
    );
}

#[test]
fn does_not_detect_web_pages_hosts_or_servers_as_views() {
    let output = check_project(&[
        (
            "site.html",
            "<p>Send ui/initialize to window.openai.</p><script>$LISTENER</script>",
        ),
        (
            "sandbox.html",
            r#"<script>parent.postMessage({jsonrpc: "2.0", method: "ui/notifications/sandbox-proxy-ready"}, "*")</script>"#,
        ),
        (
            "server.js",
            r#"import {registerAppTool} from "@modelcontextprotocol/ext-apps/server"; process.on("message", e => e.data);"#,
        ),
        ("broken.js", "function ("),
    ]);
    assert_eq!(output.exit_code, 2);
    assert_eq!(describe_apps(&output), [""; 0]);
    assert!(get_analysis_errors(&output)[0].contains("nothing to lint"));
}

#[test]
fn detects_view_by_content_in_any_language() {
    let go_source = format!("package main\nconst page = `{}`", build_view());
    let output = check_project(&[
        ("main.go", &go_source),
        (
            "web/index.html",
            r#"<script type="module" src="/src/main.ts"></script>"#,
        ),
        ("web/src/main.ts", "import './bridge';\n$LISTENER"),
        ("web/src/bridge.ts", "$HANDSHAKE"),
        (
            "page.py",
            "PAGE = '''<!doctype html><script>$HANDSHAKE\n$LISTENER</script>'''",
        ),
    ]);
    assert_eq!(
        describe_apps(&output),
        ["? main.go ?", "? page.py ?", "? web/index.html ?"]
    );
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["main.go:3", "page.py:2", "web/src/main.ts:2"]
    );
}

#[test]
fn detects_utf_16_view() {
    let project = TestProject::with_files(&[]);
    let text = format!("\u{feff}{}", build_view().replace('\n', "\r\n"));
    project.write_file(
        "VIEW.HTML",
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_eq!(
        get_missing_origin_check_locations(&project.run_check(&[])),
        ["VIEW.HTML:2"]
    );
}

#[test]
fn uses_sibling_resource_json_as_metadata() {
    let entry = r#"{"uri": "ui://t/map", "_meta": {"ui": {"csp": {"connectDomains": ["https://a.example"]}}}}"#;
    let output = check_project(&[("map.html", &build_view()), ("map.json", entry)]);
    assert_eq!(
        describe_apps(&output),
        ["ui://t/map map.html [https://a.example]"]
    );
}

#[test]
fn pairs_html_and_metadata_from_config() {
    let config = "[[views]]\nhtml = \"view.html\"\nmeta = \"meta.json\"\n";
    let files = [
        ("mcp-app-lint.toml", config),
        ("meta.json", r#"{"csp": {"connectDomains": ["*"]}}"#),
        ("view.html", "<p>"),
    ];
    assert_eq!(describe_apps(&check_project(&files)), ["? view.html [*]"]);
    assert_eq!(
        get_locations(&check_project(&files[..2]), "analysis-incomplete"),
        ["view.html:1"]
    );
}

#[cfg(unix)]
#[test]
fn does_not_read_outside_root_directory() {
    use std::os::unix::fs::symlink;

    for path in ["../outside/view.html", "link.html", "linked/view.html"] {
        let source = build_registration(&format!("text: readFileSync(join(__dirname, '{path}'))"));
        let project = create_project(&[
            ("outside/view.html", &build_view()),
            (
                "app/server.js",
                &format!("import {{join}} from 'path';{source}"),
            ),
        ]);
        symlink("../outside/view.html", project.path().join("app/link.html")).unwrap();
        symlink("../outside", project.path().join("app/linked")).unwrap();
        let output = project.run_check(&["app"]);
        assert_eq!(get_missing_origin_check_locations(&output), [""; 0]);
        assert!(
            get_analysis_errors(&output)[0].contains("outside the root directory"),
            "{output:?}"
        );
    }
}

#[test]
fn prints_discovery_summary() {
    let source = build_registration(
        "text: '<p>a</p>', _meta: {ui: {csp: {connectDomains: process.env.A.split(',')}}}",
    );
    let output = create_project(&[("server.js", &source), ("other.html", &build_view())])
        .run_cli(&["check"]);
    let report = output
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    assert!(
        report.contains("2 apps, 1 with metadata computed at run time, 1 without a registration"),
        "{report}"
    );
}

#[test]
fn reports_server_syntax_error_as_incomplete() {
    let output = check_project(&[
        ("server.py", "URI = 'ui://t/view'\ndef ("),
        ("view.html", &build_view()),
    ]);
    assert_eq!(output.exit_code, 2);
    assert_eq!(
        get_locations(&output, "analysis-incomplete"),
        ["server.py:2"]
    );
    assert_eq!(get_missing_origin_check_locations(&output), ["view.html:2"]);
}
