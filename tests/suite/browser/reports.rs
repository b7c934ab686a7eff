use serde_json::json;

use super::{build_view, create_project, get_run, list_strings};
use crate::support::{CommandOutput, TestProject, get_repository_path};

const SCREENSHOT_PREFIX: &str = "src=\"data:image/jpeg;base64,/9j/";

#[test]
fn terminal_shows_the_evidence() {
    let output = create_project(&[("view.html", "root.innerHTML = data.name;")]).run_cli(&[
        "check",
        "view.html",
        "--browser",
    ]);
    assert!(
        output.stdout.contains("error[html-injection] confirmed"),
        "{output:?}"
    );
    assert!(
        output.stdout.contains("`structuredContent.name`"),
        "{output:?}"
    );
}

#[test]
fn html_review_shows_a_screenshot_and_keeps_attempts_as_text() {
    let code = "root.innerHTML = data.name; send({ id: 2, method: 'tools/call', params: { name: '<b>tool</b>' } });";
    let secret = "root.textContent = decode('8Qr3Tz9Lm2Xv7Bn4Kc6Wd1Yf5Hj0Ps8Ua3Ge_phg');";
    let project = create_project(&[("view.html", code), ("secret.html", secret)]);
    let html = project
        .run_cli(&[
            "check",
            "view.html",
            "secret.html",
            "--browser",
            "--format",
            "html",
        ])
        .stdout;
    assert_eq!(html.matches(SCREENSHOT_PREFIX).count(), 1);
    assert!(html.contains("img-src data:") && html.contains("&lt;b&gt;tool"));
    assert!(!html.contains("<b>tool") && !html.contains("<script") && !html.contains("<iframe"));
}

#[test]
fn suggest_adds_the_origins_requested_at_run_time() {
    let code = "root.innerHTML = '<button>Load</button>';\n\
        new Image().src = data.imageUrl;\n\
        new WebSocket(decode('/elpmaxe.evil//:ssw'));\n\
        root.firstChild.onclick = () => fetch(decode('a/elpmaxe.ipa//:sptth')).catch(() => {});";
    let project = create_project(&[("view.html", code)]);
    assert_eq!(
        project.run_cli(&["suggest", "view.html"]).parse_json()["csp"],
        json!({})
    );
    assert_eq!(
        project
            .run_cli(&["suggest", "view.html", "--browser"])
            .parse_json()["csp"],
        json!({"connectDomains": ["https://api.example", "wss://live.example"]})
    );
}

#[test]
fn audit_runs_the_view_and_the_view_never_reaches_the_server() {
    let view = build_view(
        "root.innerHTML = data.name; send({ id: 2, method: 'tools/call', params: { name: 'show' } });",
    );
    let item = json!({"uri": "ui://notes/view.html", "mimeType": "text/html;profile=mcp-app", "text": view});
    let script = json!({"on": {"resources/read": {"result": {"contents": [item]}}}});
    let project = TestProject::with_files(&[("script.json", &script.to_string())]);
    let mut command = project.create_command(&[
        "audit",
        "--format",
        "json",
        "--browser",
        "--no-browser-sandbox",
        "--",
        "node",
    ]);
    command
        .arg(get_repository_path("tests/servers/mock.mjs"))
        .args(["stdio", "script.json"]);
    let output = CommandOutput::from_command(&mut command);
    assert_eq!(output.get_findings("html-injection")[0]["confirmed"], true);
    assert_eq!(
        list_strings(
            &get_run(&output, "ui://notes/view.html")["actions"],
            "target"
        ),
        ["show"]
    );
    let requests = project.read_file("requests.jsonl");
    assert!(requests.contains("resources/read") && !requests.contains("tools/call"));
}
