//! The LSP session lifecycle, and invalid client messages.

use std::fs::File;

use lsp_server::ErrorCode;
use serde_json::{Value, json};

use super::apps::{self, start_editor};
use super::client::Editor;
use crate::support::{CommandOutput, TestProject};

fn get_error_code(editor: &mut Editor, method: &str, params: Value) -> i32 {
    editor.request(method, params).unwrap_err().code
}

#[test]
fn serves_requests_only_between_initialize_and_shutdown() {
    let project = TestProject::with_files(&[]);
    let mut editor = Editor::spawn(project.path());
    let hover = |editor: &mut Editor| get_error_code(editor, "textDocument/hover", json!({}));
    assert_eq!(hover(&mut editor), ErrorCode::ServerNotInitialized as i32);

    editor.initialize(json!({}));
    assert_eq!(hover(&mut editor), ErrorCode::InvalidParams as i32);
    assert_eq!(
        get_error_code(&mut editor, "textDocument/rename", json!({})),
        ErrorCode::MethodNotFound as i32
    );

    editor.request("shutdown", Value::Null).unwrap();
    assert_eq!(hover(&mut editor), ErrorCode::InvalidRequest as i32);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.wait_for_exit(), Some(0));
}

#[test]
fn fails_on_exit_without_shutdown_or_malformed_header() {
    let project = TestProject::with_files(&[]);
    let mut editor = Editor::start(project.path());
    editor.notify("exit", Value::Null);
    assert_eq!(editor.wait_for_exit(), Some(1));

    let mut editor = Editor::start(project.path());
    editor.write_raw(b"Content-Length: three\r\n\r\n{{{");
    assert_eq!(editor.wait_for_exit(), Some(2));
}

#[test]
fn exits_when_stdin_closes() {
    assert_eq!(
        TestProject::with_files(&[])
            .run_cli(&["lsp", "--stdio"])
            .exit_code,
        1
    );
}

#[test]
fn ignores_invalid_notifications() {
    let (_project, mut editor) = start_editor(&[("view.html", &apps::build_view())]);
    let full_change = json!({
        "textDocument": { "version": 2 },
        "contentChanges": [{ "text": apps::build_unguarded_view() }],
    });
    let untitled = json!({ "uri": "untitled:1", "languageId": "html", "version": 1, "text": "" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": untitled }));
    editor.notify("textDocument/didOpen", json!(7));
    editor.notify(
        "textDocument/didChange",
        editor.add_document_uri("unopened.html", full_change.clone()),
    );
    editor.notify("$/unknown", json!({}));
    editor.notify(
        "textDocument/didChange",
        editor.add_document_uri("view.html", full_change),
    );
    assert_eq!(
        editor.get_violated_rules("view.html"),
        ["missing-origin-check"]
    );
}

#[test]
fn coalesces_consecutive_edits() {
    const EDIT_COUNT: usize = 200;
    let (_project, mut editor) = start_editor(&[("view.html", &apps::build_view())]);
    for _ in 1..EDIT_COUNT {
        editor.replace_text("view.html", "Weather", "Weather!");
    }
    editor.replace_text("view.html", "// more script", apps::UNGUARDED_LISTENER);

    let diagnostics = editor.wait_for_diagnostics("view.html");
    assert!(
        diagnostics
            .iter()
            .any(|diagnostic| diagnostic["code"] == "missing-origin-check")
    );
    assert!(
        editor.received.len() < EDIT_COUNT,
        "{}",
        editor.received.len()
    );
}

/// Prefixes each of `bodies` with its header.
fn frame_messages(bodies: &[&str]) -> String {
    bodies
        .iter()
        .map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len()))
        .collect()
}

#[test]
fn answers_an_invalid_body_with_an_error_and_continues() {
    let input = frame_messages(&[
        r#"{"id": 1, "method": "initialize", "params": {}}"#,
        "{{{",
        "[]",
        r#"{"id": 2, "method": "shutdown"}"#,
        r#"{"method": "exit"}"#,
    ]);
    let project = TestProject::with_files(&[("input", &input)]);
    let mut command = project.create_command(&["lsp", "--clientProcessId=1"]);
    let output = CommandOutput::from_command(
        command.stdin(File::open(project.path().join("input")).unwrap()),
    );
    assert_eq!(output.exit_code, 0, "{output:?}");
    for expected in [r#""code":-32700"#, r#""code":-32600"#, r#""id":2"#] {
        assert!(output.stdout.contains(expected), "{output:?}");
    }
}

#[test]
fn analyzes_a_document_with_a_lone_surrogate() {
    let (_project, mut editor) = start_editor(&[("view.html", &apps::build_view())]);
    let text = apps::build_unguarded_view() + "<!-- SURROGATES -->";
    let params = json!({ "textDocument": { "version": 2 }, "contentChanges": [{ "text": text }] });
    let message = json!({ "method": "textDocument/didChange", "params": editor.add_document_uri("view.html", params) });
    let body = message
        .to_string()
        .replace("SURROGATES", r"\ud83d \uDE00 \ud83d\ud83d\ude00 \\ud83d");
    editor.write_raw(frame_messages(&[&body]).as_bytes());
    assert_eq!(
        editor.get_violated_rules("view.html"),
        ["missing-origin-check"]
    );
}

#[test]
fn answers_a_request_before_a_queued_edit() {
    let (_project, mut editor) = start_editor(&[("view.html", &apps::build_unguarded_view())]);
    let position =
        editor.get_diagnostic("view.html", "missing-origin-check")["range"]["start"].take();
    let hover = editor.add_document_uri("view.html", json!({ "position": position }));
    let change = json!({ "textDocument": { "version": 2 }, "contentChanges": [{ "text": "" }] });
    let messages = [
        json!({ "id": 99, "method": "textDocument/hover", "params": hover }).to_string(),
        json!({ "method": "textDocument/didChange", "params": editor.add_document_uri("view.html", change) }).to_string(),
    ];
    editor.write_raw(frame_messages(&[&messages[0], &messages[1]]).as_bytes());
    assert_eq!(
        editor.wait_for_response(99).unwrap()["contents"]["kind"],
        "markdown"
    );
}

#[test]
fn sends_no_markdown_or_code_actions_to_a_client_without_support() {
    let project = TestProject::with_files(&[("view.html", &apps::build_unguarded_view())]);
    let mut editor = Editor::spawn(project.path());
    let result = editor
        .request("initialize", json!({ "capabilities": {} }))
        .unwrap();
    assert_eq!(result["capabilities"]["codeActionProvider"], false);
    editor.open("view.html");
    assert!(
        editor
            .request_code_actions("view.html", "missing-origin-check", "quickfix")
            .is_empty()
    );
    let position =
        editor.get_diagnostic("view.html", "missing-origin-check")["range"]["start"].take();
    let params = editor.add_document_uri("view.html", json!({ "position": position }));
    assert_eq!(
        editor.request("textDocument/hover", params).unwrap()["contents"]["kind"],
        "plaintext"
    );
}

#[cfg(unix)]
#[test]
fn exits_when_the_client_process_has_exited() {
    use std::process::{Command, Stdio};

    let project = TestProject::with_files(&[]);
    let mut client_process = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let mut editor = Editor::spawn(project.path());
    editor.initialize(json!({ "processId": client_process.id() }));
    client_process.wait().unwrap();
    assert_eq!(editor.wait_for_exit(), Some(1));
}
