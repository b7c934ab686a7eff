//! Workspace folders, config files, and files that change outside the editor.

use std::fs;

use serde_json::json;

use super::apps::{self, JS_SERVER, NO_RULES, start_editor};
use super::client::Editor;
use crate::support::TestProject;

const MISSING_ORIGIN_CHECK: [&str; 1] = ["missing-origin-check"];
const CONFIG: &str = "mcp-app-lint.toml";
const RULE_OFF: &str = "[rules]\nmissing-origin-check = \"off\"\n";

fn notify_file_changed(editor: &mut Editor, name: &str) {
    let changes = json!([{ "uri": editor.get_uri(name), "type": 2 }]);
    editor.notify(
        "workspace/didChangeWatchedFiles",
        json!({ "changes": changes }),
    );
}

#[test]
fn reverts_to_disk_content_on_close() {
    let (_project, mut editor) = start_editor(&[("view.html", &apps::build_unguarded_view())]);
    editor.replace_text("view.html", apps::UNGUARDED_LISTENER, "");
    assert_eq!(editor.get_violated_rules("view.html"), NO_RULES);

    editor.close("view.html");
    assert_eq!(editor.get_violated_rules("view.html"), MISSING_ORIGIN_CHECK);
}

#[test]
fn lints_unsaved_new_file() {
    let (_project, mut editor) = start_editor(&[("notes.txt", "")]);
    assert_eq!(editor.get_violated_rules("notes.txt"), NO_RULES);

    editor.open_with_text("new folder/é #1.html", &apps::build_unguarded_view());
    assert_eq!(
        editor.get_violated_rules("new folder/é #1.html"),
        MISSING_ORIGIN_CHECK
    );

    editor.close("new folder/é #1.html");
    assert_eq!(editor.get_violated_rules("new folder/é #1.html"), NO_RULES);
}

#[test]
fn lints_open_view_outside_workspace_folders() {
    let page = format!("<script>{}</script>", apps::UNGUARDED_LISTENER);
    let view = apps::build_unguarded_view();
    let project =
        TestProject::with_files(&[("a.html", &view), ("b.html", &view), ("page.html", &page)]);
    let mut editor = Editor::spawn(project.path());
    editor.initialize(json!({ "rootUri": null, "capabilities": {} }));
    editor.open("a.html");
    editor.open("page.html");
    assert_eq!(editor.get_violated_rules("a.html"), MISSING_ORIGIN_CHECK);
    assert_eq!(editor.get_violated_rules("b.html"), NO_RULES);
    assert_eq!(editor.get_violated_rules("page.html"), NO_RULES);

    let build_event = |added, removed| json!({ "event": { "added": added, "removed": removed } });
    let workspace_folders = json!([{ "uri": editor.get_uri(""), "name": "app" }]);
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        build_event(workspace_folders.clone(), json!([])),
    );
    assert_eq!(editor.get_violated_rules("a.html"), MISSING_ORIGIN_CHECK);
    assert_eq!(editor.get_violated_rules("b.html"), MISSING_ORIGIN_CHECK);

    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        build_event(json!([]), workspace_folders),
    );
    assert_eq!(editor.get_violated_rules("a.html"), MISSING_ORIGIN_CHECK);
    assert_eq!(editor.get_violated_rules("b.html"), NO_RULES);
}

#[test]
fn detects_rebuilt_view_without_file_watcher() {
    let (project, mut editor) =
        start_editor(&[("server.js", JS_SERVER), ("view.html", &apps::build_view())]);
    assert_eq!(editor.get_violated_rules("view.html"), NO_RULES);

    project.write_file("view.html", apps::build_unguarded_view());
    assert_eq!(editor.get_violated_rules("view.html"), MISSING_ORIGIN_CHECK);
}

#[test]
fn handles_watched_file_creation_and_deletion() {
    let project = TestProject::with_files(&[("notes.txt", "")]);
    let mut editor = Editor::spawn(project.path());
    let watch_capabilities = json!({ "didChangeWatchedFiles": { "dynamicRegistration": true } });
    editor.initialize(
        json!({ "rootUri": editor.get_uri(""), "capabilities": { "workspace": watch_capabilities } }),
    );
    editor.open("notes.txt");
    assert_eq!(editor.get_violated_rules("view.html"), NO_RULES);
    assert_eq!(editor.received[0].0, "client/registerCapability");

    project.write_file("view.html", apps::build_unguarded_view());
    notify_file_changed(&mut editor, "view.html");
    assert_eq!(editor.get_violated_rules("view.html"), MISSING_ORIGIN_CHECK);

    fs::remove_file(project.path().join("view.html")).unwrap();
    notify_file_changed(&mut editor, "view.html");
    assert_eq!(editor.get_violated_rules("view.html"), NO_RULES);
}

#[test]
fn reloads_config_on_change() {
    let (project, mut editor) = start_editor(&[("view.html", &apps::build_unguarded_view())]);
    assert_eq!(editor.get_violated_rules("view.html"), MISSING_ORIGIN_CHECK);

    for config in [RULE_OFF, "exclude = [\"*.html\"]\n"] {
        project.write_file(CONFIG, config);
        assert_eq!(editor.get_violated_rules("view.html"), NO_RULES, "{config}");
    }

    project.write_file(CONFIG, "\nexclud = []\n");
    let diagnostic = editor.get_diagnostic(CONFIG, "analysis-incomplete");
    assert_eq!(
        diagnostic["range"]["start"],
        json!({ "line": 1, "character": 0 })
    );
    let (_, message) = (editor.received.iter())
        .find(|(method, _)| method == "window/showMessage")
        .unwrap();
    assert!(message["message"].as_str().unwrap().contains("exclud"));

    fs::remove_file(project.path().join(CONFIG)).unwrap();
    assert_eq!(editor.get_violated_rules("view.html"), MISSING_ORIGIN_CHECK);
    assert_eq!(editor.get_violated_rules(CONFIG), NO_RULES);
}

#[test]
fn shows_config_error_as_plain_text() {
    let (_project, mut editor) = start_editor(&[
        ("view.html", &apps::build_view()),
        (CONFIG, r#""[Fix](command:example)\u001b" = 1"#),
    ]);
    editor.get_diagnostic(CONFIG, "analysis-incomplete");
    let (_, params) = (editor.received.iter())
        .find(|(method, _)| method == "window/showMessage")
        .unwrap();
    let message = params["message"].as_str().unwrap();
    assert!(
        message.contains(r"[Fix] (command:example)\u{1b}"),
        "{message}"
    );
}

#[test]
fn reloads_extended_config_on_change() {
    let (project, mut editor) = start_editor(&[
        ("view.html", &apps::build_unguarded_view()),
        (CONFIG, "extends = \"policy/base.toml\""),
    ]);
    editor.get_diagnostic(CONFIG, "analysis-incomplete");

    project.write_file("policy/base.toml", RULE_OFF);
    assert_eq!(editor.get_violated_rules(CONFIG), NO_RULES);
    assert_eq!(editor.get_violated_rules("view.html"), NO_RULES);

    project.write_file("policy/base.toml", "");
    assert_eq!(editor.get_violated_rules("view.html"), MISSING_ORIGIN_CHECK);
}

#[test]
fn uses_nearest_config() {
    let view = apps::build_unguarded_view();
    let (_project, mut editor) = start_editor(&[
        ("a/view.html", &view),
        ("b/view.html", &view),
        ("b/mcp-app-lint.toml", RULE_OFF),
    ]);
    editor.open("b/view.html");
    assert_eq!(
        editor.get_violated_rules("a/view.html"),
        MISSING_ORIGIN_CHECK
    );
    assert_eq!(editor.get_violated_rules("b/view.html"), NO_RULES);
}

#[cfg(unix)]
#[test]
fn keeps_client_uris_for_symlinked_workspace() {
    let view = apps::build_unguarded_view();
    let project = TestProject::with_files(&[("real/a.html", &view), ("real/b.html", &view)]);
    std::os::unix::fs::symlink("real", project.path().join("link")).unwrap();
    let mut editor = Editor::start(&project.path().join("link"));
    editor.open("a.html");
    editor.replace_text(
        "a.html",
        apps::UNGUARDED_LISTENER,
        "top.postMessage(1, '*')",
    );
    assert_eq!(editor.get_violated_rules("a.html"), ["wildcard-target"]);
    assert_eq!(editor.get_violated_rules("b.html"), MISSING_ORIGIN_CHECK);
}
