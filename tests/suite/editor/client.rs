//! A scripted LSP client.

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, iter, thread};

use lsp_server::{Message, Notification, Request, RequestId, ResponseError};
use serde_json::{Value, json};
use url::Url;

const RECEIVE_TIMEOUT: Duration = Duration::from_secs(120);

/// An LSP client. File names are relative to `root`.
pub struct Editor {
    root: PathBuf,
    server: Child,
    input: ChildStdin,
    output: Receiver<Message>,
    last_id: i32,
    /// The version and text of each open document.
    documents: BTreeMap<String, (i32, String)>,
    /// Every notification and request from the server, as its method and parameters.
    pub received: Vec<(String, Value)>,
}

impl Editor {
    /// Starts the server with `root` as its workspace folder.
    pub fn start(root: &Path) -> Self {
        let mut editor = Self::spawn(root);
        let capabilities = json!({ "textDocument": {
            "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } },
            "hover": { "contentFormat": ["markdown", "plaintext"] },
        } });
        editor.initialize(json!({ "rootUri": editor.get_uri(""), "capabilities": capabilities }));
        editor
    }

    pub fn spawn(root: &Path) -> Self {
        let mut server = Command::new(env!("CARGO_BIN_EXE_mcp-app-lint"))
            .arg("lsp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            iter::from_fn(|| Message::read(&mut stdout).unwrap())
                .all(|message| sender.send(message).is_ok())
        });
        Self {
            root: root.to_owned(),
            input: server.stdin.take().unwrap(),
            server,
            output,
            last_id: 0,
            documents: BTreeMap::new(),
            received: Vec::new(),
        }
    }

    pub fn initialize(&mut self, params: Value) {
        self.request("initialize", params).unwrap();
        self.notify("initialized", json!({}));
    }

    pub fn get_uri(&self, name: &str) -> String {
        Url::from_file_path(self.root.join(name)).unwrap().into()
    }

    pub fn get_text(&self, name: &str) -> &str {
        &self.documents[name].1
    }

    /// Opens the file `name` with its content on disk.
    pub fn open(&mut self, name: &str) {
        self.open_with_text(name, &fs::read_to_string(self.root.join(name)).unwrap());
    }

    pub fn open_with_text(&mut self, name: &str, text: &str) {
        self.documents.insert(name.into(), (1, text.into()));
        let item =
            json!({ "uri": self.get_uri(name), "languageId": "", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
    }

    pub fn close(&mut self, name: &str) {
        self.documents.remove(name);
        self.notify(
            "textDocument/didClose",
            self.add_document_uri(name, json!({})),
        );
    }

    /// Replaces the first occurrence of `old` with `new`, as an incremental change.
    pub fn replace_text(&mut self, name: &str, old: &str, new: &str) {
        let range = self.find_range(name, old);
        self.send_change(name, &range, new);
    }

    /// Applies the edit of `action`, opening each file that is not yet open.
    pub fn apply_action(&mut self, action: &Value) {
        for (uri, edits) in action["edit"]["changes"].as_object().unwrap() {
            let path = Url::parse(uri).unwrap().to_file_path().unwrap();
            let name = path.strip_prefix(&self.root).unwrap().to_str().unwrap();
            if !self.documents.contains_key(name) {
                self.open(name);
            }
            let mut edits = edits.as_array().unwrap().clone();
            edits.sort_by_key(|edit| {
                position_to_offset(self.get_text(name), &edit["range"]["start"])
            });
            for edit in edits.iter().rev() {
                self.send_change(name, &edit["range"], edit["newText"].as_str().unwrap());
            }
        }
    }

    /// Returns the range of the first occurrence of `needle` in the open document `name`.
    pub fn find_range(&self, name: &str, needle: &str) -> Value {
        let text = self.get_text(name);
        let start = (text.find(needle)).unwrap_or_else(|| panic!("no {needle:?} in {text}"));
        json!({ "start": get_end_position(&text[..start]), "end": get_end_position(&text[..start + needle.len()]) })
    }

    /// Waits for the diagnostics of the current version of the open document `name`.
    pub fn wait_for_diagnostics(&mut self, name: &str) -> Vec<Value> {
        let (uri, version) = (self.get_uri(name), self.documents[name].0);
        while self.get_last_published(&uri)["version"] != version {
            self.receive();
        }
        self.get_published_diagnostics(&uri)
    }

    /// Returns the diagnostics of `name` after the server has processed all pending messages.
    pub fn get_diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.request("test/wait", Value::Null).unwrap_err();
        self.get_published_diagnostics(&self.get_uri(name))
    }

    /// Returns the sorted rule ids of the errors and warnings in `name`.
    pub fn get_violated_rules(&mut self, name: &str) -> Vec<String> {
        let mut rules: Vec<_> = (self.get_diagnostics(name).iter())
            .filter(|diagnostic| is_error_or_warning(diagnostic))
            .map(|diagnostic| diagnostic["code"].as_str().unwrap().to_owned())
            // Most tests use a view without a server.
            .filter(|rule| rule != "unread-policy")
            .collect();
        rules.sort();
        rules
    }

    /// Returns the only error or warning of `rule` in `name`.
    pub fn get_diagnostic(&mut self, name: &str, rule: &str) -> Value {
        let diagnostics = self.get_diagnostics(name);
        match diagnostics
            .iter()
            .filter(|diagnostic| is_error_or_warning(diagnostic) && diagnostic["code"] == rule)
            .collect::<Vec<_>>()[..]
        {
            [only] => only.clone(),
            _ => panic!("expected exactly one {rule} in {diagnostics:#?}"),
        }
    }

    /// Requests the code actions of `kind` for the only diagnostic of `rule`.
    pub fn request_code_actions(&mut self, name: &str, rule: &str, kind: &str) -> Vec<Value> {
        let diagnostic = self.get_diagnostic(name, rule);
        let context = json!({ "diagnostics": [diagnostic], "only": [kind] });
        let params = json!({ "range": diagnostic["range"], "context": context });
        let response = self.request(
            "textDocument/codeAction",
            self.add_document_uri(name, params),
        );
        let mut actions: Vec<Value> = serde_json::from_value(response.unwrap()).unwrap();
        actions.retain(|action| {
            action["diagnostics"].is_null() || action["diagnostics"][0] == diagnostic
        });
        actions
    }

    /// Sets `textDocument.uri` in `params` to the URI of `name`.
    pub fn add_document_uri(&self, name: &str, mut params: Value) -> Value {
        params["textDocument"]["uri"] = self.get_uri(name).into();
        params
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params).into());
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.last_id += 1;
        self.send(Request::new(self.last_id.into(), method.into(), params).into());
        self.wait_for_response(self.last_id)
    }

    pub fn wait_for_response(&mut self, id: i32) -> Result<Value, ResponseError> {
        let id = RequestId::from(id);
        loop {
            match self.receive() {
                Message::Response(response) if response.id == id => {
                    return response.response_result;
                }
                _ => {}
            }
        }
    }

    pub fn write_raw(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).unwrap();
    }

    pub fn wait_for_exit(&mut self) -> Option<i32> {
        self.server.wait().unwrap().code()
    }

    fn send_change(&mut self, name: &str, range: &Value, new: &str) {
        let (version, text) = self.documents.get_mut(name).unwrap();
        text.replace_range(
            position_to_offset(text, &range["start"])..position_to_offset(text, &range["end"]),
            new,
        );
        *version += 1;
        let params = json!({
            "textDocument": { "version": version },
            "contentChanges": [{ "range": range, "text": new }],
        });
        self.notify(
            "textDocument/didChange",
            self.add_document_uri(name, params),
        );
    }

    fn get_last_published(&self, uri: &str) -> &Value {
        let latest = self.received.iter().rfind(|(method, params)| {
            method == "textDocument/publishDiagnostics" && params["uri"] == uri
        });
        latest.map_or(&Value::Null, |(_, params)| params)
    }

    fn get_published_diagnostics(&self, uri: &str) -> Vec<Value> {
        let diagnostics = self.get_last_published(uri)["diagnostics"].as_array();
        diagnostics.cloned().unwrap_or_default()
    }

    fn send(&mut self, message: Message) {
        message.write(&mut self.input).unwrap();
    }

    fn receive(&mut self) -> Message {
        let message = self.output.recv_timeout(RECEIVE_TIMEOUT).unwrap();
        if let Message::Notification(Notification { method, params })
        | Message::Request(Request { method, params, .. }) = &message
        {
            self.received.push((method.clone(), params.clone()));
        }
        message
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn is_error_or_warning(diagnostic: &Value) -> bool {
    diagnostic["severity"].as_u64().unwrap() <= 2
}

fn get_end_position(prefix: &str) -> Value {
    let line = prefix.rsplit('\n').next().unwrap();
    json!({ "line": prefix.matches('\n').count(), "character": line.encode_utf16().count() })
}

fn position_to_offset(text: &str, position: &Value) -> usize {
    let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap());
    let lines = text.split_inclusive('\n').take(line as usize);
    let start: usize = lines.map(str::len).sum();
    let code_units: Vec<_> = (text[start..].encode_utf16().take(character as usize)).collect();
    start + String::from_utf16(&code_units).unwrap().len()
}
