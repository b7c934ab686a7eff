//! The `suggest` command.

use serde_json::json;

use crate::support::TestProject;

#[test]
fn prints_minimal_metadata_and_unresolved_loads() {
    let html = r#"<img src="https://unpkg.com/flags@1.0.0/fr.svg"><img src="https://{s}.tile.example.com/1.png">
<iframe src="https://video.example.com:8443/1"></iframe><a href="https://docs.example.com">Docs</a>
<img src="{{ cover }}">
<button onclick="navigator.clipboard.writeText('a'); new WebSocket('wss://live.example.com/feed')">Go</button>"#;
    let output = TestProject::with_files(&[("view.html", html)]).run_cli(&["suggest", "view.html"]);
    let csp = json!({
        "connectDomains": ["wss://live.example.com"],
        "resourceDomains": ["https://*.tile.example.com", "https://unpkg.com/flags@1.0.0/"],
        "frameDomains": ["https://video.example.com:8443"],
    });
    assert_eq!(
        (output.exit_code, output.parse_json()),
        (
            0,
            json!({ "csp": csp, "permissions": { "clipboardWrite": {} } })
        )
    );
    assert_eq!(
        output.stderr,
        "unresolved: view.html:3:11: the URL of an image is computed at run time; add its origin to `resourceDomains`\n"
    );
}

#[test]
fn keys_multiple_apps_by_uri() {
    let build_item =
        |uri, text| json!({ "uri": uri, "mimeType": "text/html;profile=mcp-app", "text": text });
    let saved = json!({ "contents": [build_item("ui://a/1", "<p>"), build_item("ui://a/2", "<img src=//a.example/a>")] });
    let suggested = TestProject::with_files(&[("read.json", &saved.to_string())])
        .run_cli(&["suggest", "read.json"])
        .parse_json();
    assert_eq!(suggested["ui://a/1"]["csp"], json!({}));
    assert_eq!(
        suggested["ui://a/2"]["csp"],
        json!({ "resourceDomains": ["https://a.example"] })
    );
}

#[test]
fn does_not_overwrite_input_view() {
    let project = TestProject::with_files(&[("view.html", "<p>Hi</p>")]);
    let output = project.run_cli(&["suggest", "view.html", "--output", "./view.html"]);
    assert_eq!(
        (output.exit_code, &*project.read_file("view.html")),
        (2, "<p>Hi</p>")
    );
}

#[test]
fn prints_no_suggestion_when_analysis_fails() {
    let project = TestProject::with_files(&[("view.html", &"<div>".repeat(600))]);
    for path in ["view.html", "missing.html"] {
        let output = project.run_cli(&["suggest", path]);
        assert!(
            output.exit_code == 2 && output.stdout.is_empty() && output.stderr.contains(path),
            "{output:?}"
        );
    }
}

#[test]
fn lists_each_declared_grant_that_it_drops() {
    let server = r#"server.registerResource("view", "ui://a/view.html", {}, () => ({ contents: [{
  uri: "ui://a/view.html", mimeType: "text/html;profile=mcp-app",
  text: "<script>fetch('https://api.a.example/1'); fetch('https://b.example/1'); new Image().src = name</script>",
  _meta: { ui: { permissions: { camera: {} }, csp: {
    connectDomains: ["https://*.a.example", "https://b.example", "https://old.example"],
    resourceDomains: ["https://images.example"] } } } }] }));"#;
    let output = TestProject::with_files(&[("server.js", server)]).run_cli(&["suggest"]);
    let lines = output.stderr.lines();
    let dropped: Vec<_> = lines
        .filter_map(|it| it.strip_prefix("dropped: "))
        .collect();
    assert_eq!(
        dropped,
        [
            "server.js:4:33: the permission `camera` is unused",
            "server.js:5:22: `https://*.a.example` in `connectDomains` is narrowed to `https://api.a.example`",
            "server.js:5:66: `https://old.example` in `connectDomains` is unused",
            "server.js:6:23: `https://images.example` in `resourceDomains` has no resolved use; keep it if a computed URL or unanalyzed code needs it",
        ]
    );
}

#[test]
fn omits_unreachable_bundled_load_unless_declared() {
    let padding = "var a=1;".repeat(200);
    let html = format!(
        "<script>{padding}function f(){{fetch('https://unused.example/a');fetch('https://declared.example/a')}}fetch('https://api.example/a')</script>"
    );
    let meta = json!({ "ui": { "csp": { "connectDomains": ["https://declared.example"] } } });
    let saved = json!({ "contents": [{ "uri": "ui://a/1", "mimeType": "text/html", "text": html, "_meta": meta }] });
    let output = TestProject::with_files(&[("read.json", &saved.to_string())])
        .run_cli(&["suggest", "read.json"]);
    assert_eq!(
        output.parse_json()["csp"]["connectDomains"],
        json!(["https://api.example", "https://declared.example"])
    );
    assert!(
        output.stderr.starts_with("omitted: ")
            && output.stderr.contains("`https://unused.example`"),
        "{output:?}"
    );
}

#[test]
fn help_lists_only_local_inputs() {
    let help = TestProject::with_files(&[])
        .run_cli(&["suggest", "--help"])
        .stdout;
    assert!(
        help.contains("A local view, project") && !help.contains("`check` takes"),
        "{help}"
    );
}
