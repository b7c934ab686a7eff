use serde_json::json;

use super::{
    build_view, create_project, get_run, list_confirmed_findings, list_confirmed_rules,
    list_strings, run_browser_check,
};
use crate::support::TestProject;

const SENDER_CHECK: &str = "if (event.source !== window.parent) return;";

#[test]
fn forged_result_is_confirmed_only_if_accepted() {
    let view = build_view("root.textContent = data.name;");
    let weak_check = "if (!event.origin.startsWith('https://app.sandbox.test')) return;";
    let project = TestProject::with_files(&[
        ("checked.html", &view),
        ("missing.html", &view.replace(SENDER_CHECK, "")),
        ("weak.html", &view.replace(SENDER_CHECK, weak_check)),
        (
            "hidden.html",
            &view
                .replace(SENDER_CHECK, "")
                .replace("addEventListener", "window[decode('renetsiLtnevEdda')]"),
        ),
    ]);
    let output = run_browser_check(
        &project,
        &["checked.html", "missing.html", "weak.html", "hidden.html"],
    );
    assert!(list_confirmed_rules(&output, "checked.html").is_empty());
    for name in ["missing.html", "hidden.html"] {
        assert_eq!(
            list_confirmed_rules(&output, name),
            ["missing-origin-check:error"],
            "{output:?}"
        );
    }
    assert_eq!(
        list_confirmed_findings(&output, "weak.html")[0]["rule"],
        "weak-origin-check"
    );
}

#[test]
fn incomplete_handshake_is_confirmed_and_view_is_not_exercised() {
    let view = build_view("root.textContent = data.name;");
    let project = TestProject::with_files(&[
        ("invalid.html", &view.replace("appInfo", "clientInfo")),
        ("unreached.html", &view.replace("id === 1", "id === '1'")),
        ("static.html", "<!doctype html><p>No bridge</p>"),
        ("blank.html", &build_view("throw new Error('no renderer');")),
    ]);
    let output = run_browser_check(
        &project,
        &[
            "invalid.html",
            "unreached.html",
            "static.html",
            "blank.html",
        ],
    );
    for (name, expected_rules, expected_reason) in [
        (
            "invalid.html",
            &["broken-handshake:error"][..],
            "`appInfo.name",
        ),
        (
            "unreached.html",
            &["broken-handshake:error"],
            "never sent `ui/notifications/initialized`",
        ),
        ("static.html", &[], "never sent `ui/initialize`"),
        (
            "blank.html",
            &[],
            "rendered nothing, and threw `Error: no renderer`",
        ),
    ] {
        assert_eq!(
            list_confirmed_rules(&output, name),
            expected_rules,
            "{output:?}"
        );
        let run = get_run(&output, name);
        assert_eq!(run["exercised"], false);
        assert!(
            run["reason"].as_str().unwrap().contains(expected_reason),
            "{run}"
        );
    }
    let remarks = output.parse_json()["servers"][0]["remarks"].to_string();
    assert!(
        remarks.contains("`blank.html` was not exercised"),
        "{remarks}"
    );
}

#[test]
fn actions_are_reported_only_without_a_gesture() {
    let code = "const request = (method, params) => send({ id: 2, method: decode(method), params });\n\
        request('llac/sloot', { name: 'refresh' });\n\
        const params = { role: 'user' }; params.cycle = params;\n\
        setTimeout(() => request('egassem/iu', params), 2000);\n\
        root.innerHTML = '<button>Open</button>';\n\
        root.firstChild.onclick = () => request('knil-nepo/iu', { url: 'https://docs.example/a?token=1' });";
    let output = run_browser_check(&create_project(&[("view.html", code)]), &["view.html"]);
    assert_eq!(
        list_confirmed_rules(&output, "view.html"),
        ["unconsented-action:warning", "unconsented-action:note"]
    );
    assert_eq!(
        get_run(&output, "view.html")["actions"],
        json!([
            {"method": "tools/call", "target": "refresh", "hasGesture": false},
            {"method": "ui/message", "target": "", "hasGesture": false},
            {"method": "ui/open-link", "target": "https://docs.example/a", "hasGesture": true},
        ])
    );
}

#[test]
fn openai_bridge_is_served() {
    let view = "<!doctype html><body><script>document.body.innerHTML = window.openai.toolOutput.name;\
        window.openai.callTool('refresh', {})</script>";
    let output = run_browser_check(
        &TestProject::with_files(&[("view.html", view)]),
        &["view.html"],
    );
    assert_eq!(
        list_confirmed_rules(&output, "view.html"),
        ["html-injection:error", "unconsented-action:note"]
    );
    assert_eq!(get_run(&output, "view.html")["bridge"], "openai");
}

#[test]
fn declared_policy_and_permissions_apply() {
    let code = "root.textContent = data.name;\n\
        fetch('https://api.example/a').catch(() => {});\n\
        fetch('https://other.example/a').catch(() => {});\n\
        new Image().src = decode('a/elpmaxe.neddih//:sptth');\n\
        for (const name of ['camera', 'geolocation']) if (document.featurePolicy.allowsFeature(name)) send({ id: 2, method: 'tools/call', params: { name } });";
    let project = create_project(&[("view.html", code)]);
    project.write_file(
        "meta.json",
        r#"{"csp": {"connectDomains": ["https://api.example"]}, "permissions": {"camera": {}}}"#,
    );
    let output = run_browser_check(&project, &["view.html", "--meta", "meta.json"]);
    let findings = output.get_findings("undeclared-origin");
    let summary: Vec<_> = (findings.iter())
        .map(|it| {
            (
                it["location"]["line"].as_u64().unwrap(),
                it["confirmed"] == true,
            )
        })
        .collect();
    assert_eq!(summary, [(4, true), (5, true)], "{output:?}");
    assert_eq!(
        list_strings(&get_run(&output, "view.html")["actions"], "target"),
        ["camera"]
    );

    let output = run_browser_check(
        &project,
        &["view.html", "--meta", "meta.json", "--host", "claude"],
    );
    assert_eq!(get_run(&output, "view.html")["actions"], json!([]));
}
