//! Handles the LSP lifecycle, requests and notifications.

use std::mem;
use std::process::ExitCode;

use gen_lsp_types::{
    DidChangeTextDocumentParams, DidChangeWatchedFilesParams, DidChangeWorkspaceFoldersParams,
    DidCloseTextDocumentParams, DidOpenTextDocumentParams, LspNotificationMethod, LspRequestMethod,
    MessageType, ShowMessageParams, Uri,
};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use super::client::Client;
use super::diagnostics::{DiagnosticPublisher, SERVER_NAME};
use super::workspace::Workspace;
use super::{actions, hover};
use crate::model::text;

const WATCHED_FILES_GLOB: &str = "**/*.{html,htm,css,js,mjs,cjs,jsx,ts,mts,cts,tsx,vue,svelte,\
    py,cs,go,java,kt,php,rb,rs,json,toml,gitignore,ignore}";

#[derive(Default)]
pub struct Session {
    state: LifecycleState,
    exited: bool,
    pub client: Client,
    workspace: Workspace,
    publisher: DiagnosticPublisher,
    /// Requests deferred until the analysis is up to date.
    pending_requests: Vec<Request>,
    outgoing: Vec<Message>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum LifecycleState {
    #[default]
    Starting,
    Serving,
    ShutDown,
}

impl Session {
    pub fn handle_message(&mut self, message: Message) {
        match message {
            Message::Request(request) => self.handle_request(request),
            Message::Notification(notification) => {
                if let Err(error) = self.handle_notification(notification) {
                    let cause =
                        text::escape_workflow_commands(&text::sanitize_line(&error.to_string()));
                    eprintln!("{SERVER_NAME}: ignored a malformed notification: {cause}");
                }
            }
            Message::Response(_) => {}
        }
    }

    /// Analyzes the changes, handles pending requests and returns the messages to send.
    pub fn take_outgoing_messages(&mut self) -> Vec<Message> {
        self.process_pending();
        mem::take(&mut self.outgoing)
    }

    fn process_pending(&mut self) {
        if self.state == LifecycleState::Serving {
            let refresh = self.workspace.refresh_findings();
            for params in self.publisher.collect_updates(&self.workspace, &refresh) {
                self.queue_notification(
                    LspNotificationMethod::TextDocumentPublishDiagnostics,
                    params,
                );
            }
            for error in refresh.config_errors {
                // VS Code renders `[text](command:…)` in a notification as a link that runs the command.
                let error = text::sanitize_line(&error.to_string()).replace("](", "] (");
                let message = format!(
                    "{SERVER_NAME} is disabled until this configuration error is fixed: {error}"
                );
                let params = ShowMessageParams::new(MessageType::Error, message);
                self.queue_notification(LspNotificationMethod::WindowShowMessage, params);
            }
        }
        for request in mem::take(&mut self.pending_requests) {
            let response = self.dispatch_request(request);
            self.outgoing.push(response.into());
        }
    }

    pub fn has_exited(&self) -> bool {
        self.exited
    }

    pub fn get_exit_code(&self) -> ExitCode {
        match self.state {
            LifecycleState::ShutDown => ExitCode::SUCCESS,
            _ => ExitCode::FAILURE,
        }
    }

    fn handle_request(&mut self, request: Request) {
        let response = match (self.state, request.method.as_str().into()) {
            (LifecycleState::Starting, LspRequestMethod::Initialize) => {
                create_response(request, |params| self.initialize(&params))
            }
            (LifecycleState::Starting, _) => {
                create_error_response(request, ErrorCode::ServerNotInitialized)
            }
            (LifecycleState::Serving, LspRequestMethod::Shutdown) => {
                self.process_pending();
                self.state = LifecycleState::ShutDown;
                Response::new_ok(request.id, ())
            }
            (LifecycleState::Serving, _) => return self.pending_requests.push(request),
            (LifecycleState::ShutDown, _) => {
                create_error_response(request, ErrorCode::InvalidRequest)
            }
        };
        self.outgoing.push(response.into());
    }

    fn dispatch_request(&self, request: Request) -> Response {
        match request.method.as_str().into() {
            LspRequestMethod::TextDocumentHover => create_response(request, |params| {
                hover::get_hover(
                    &self.workspace,
                    &params,
                    self.client.supports_markdown_hover,
                )
            }),
            LspRequestMethod::TextDocumentCodeAction => {
                create_response(request, |params| {
                    match self.client.supports_code_action_literals {
                        true => actions::get_code_actions(&self.workspace, &params),
                        false => Vec::new(),
                    }
                })
            }
            _ => create_error_response(request, ErrorCode::MethodNotFound),
        }
    }

    fn initialize(&mut self, params: &Value) -> Value {
        self.state = LifecycleState::Serving;
        self.client.read_initialize_params(params);
        let code_action_provider = match self.client.supports_code_action_literals {
            true => json!({ "codeActionKinds": actions::KINDS }),
            false => json!(false),
        };
        let workspace_folders = params["workspaceFolders"].as_array().into_iter().flatten();
        let uris = workspace_folders.map(|workspace_folder| &workspace_folder["uri"]);
        for uri in uris.chain([&params["rootUri"]]).filter_map(Value::as_str) {
            self.workspace.add_workspace_folder(&Uri(uri.to_owned()));
        }
        json!({
            "serverInfo": { "name": SERVER_NAME, "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "textDocumentSync": {
                    "openClose": true,
                    "change": gen_lsp_types::TextDocumentSyncKind::Incremental,
                    "save": true,
                },
                "hoverProvider": true,
                "codeActionProvider": code_action_provider,
                "workspace": {
                    "workspaceFolders": { "supported": true, "changeNotifications": true },
                },
            },
        })
    }

    fn handle_notification(&mut self, notification: Notification) -> serde_json::Result<()> {
        let Notification { method, params } = notification;
        match method.as_str().into() {
            LspNotificationMethod::Exit => self.exited = true,
            _ if self.state != LifecycleState::Serving => {}
            LspNotificationMethod::Initialized if self.client.can_watch_files => {
                self.register_file_watchers()
            }
            LspNotificationMethod::TextDocumentDidOpen => {
                let params: DidOpenTextDocumentParams = from_value(params)?;
                self.workspace.open_document(params.text_document);
            }
            LspNotificationMethod::TextDocumentDidChange => {
                let params: DidChangeTextDocumentParams = from_value(params)?;
                self.answer_requests_for(&params.text_document.text_document_identifier.uri);
                self.workspace.edit_document(params);
            }
            LspNotificationMethod::TextDocumentDidClose => {
                let params: DidCloseTextDocumentParams = from_value(params)?;
                self.answer_requests_for(&params.text_document.uri);
                self.workspace.close_document(&params.text_document.uri);
            }
            LspNotificationMethod::WorkspaceDidChangeWatchedFiles => {
                let params: DidChangeWatchedFilesParams = from_value(params)?;
                for change in params.changes {
                    self.workspace.mark_changed_on_disk(&change.uri);
                }
            }
            LspNotificationMethod::WorkspaceDidChangeWorkspaceFolders => {
                let params: DidChangeWorkspaceFoldersParams = from_value(params)?;
                for workspace_folder in params.event.removed {
                    self.workspace
                        .remove_workspace_folder(&workspace_folder.uri);
                }
                for workspace_folder in params.event.added {
                    self.workspace.add_workspace_folder(&workspace_folder.uri);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The positions in a pending request refer to the current text, so call this before an edit.
    fn answer_requests_for(&mut self, uri: &Uri) {
        let is_for_document = |request: &Request| request.params["textDocument"]["uri"] == uri.0;
        if self.pending_requests.iter().any(is_for_document) {
            self.process_pending();
        }
    }

    fn register_file_watchers(&mut self) {
        let registration = json!({
            "id": SERVER_NAME,
            "method": LspNotificationMethod::WorkspaceDidChangeWatchedFiles.as_str(),
            "registerOptions": { "watchers": [{ "globPattern": WATCHED_FILES_GLOB }] },
        });
        let method = LspRequestMethod::ClientRegisterCapability.to_string();
        let params = json!({ "registrations": [registration] });
        self.outgoing
            .push(Request::new(0.into(), method, params).into());
    }

    fn queue_notification(&mut self, method: LspNotificationMethod, params: impl Serialize) {
        self.outgoing
            .push(Notification::new(method.to_string(), params).into());
    }
}

fn create_response<P: DeserializeOwned, R: Serialize>(
    request: Request,
    handler: impl FnOnce(P) -> R,
) -> Response {
    match from_value(request.params) {
        Ok(params) => Response::new_ok(request.id, handler(params)),
        Err(error) => Response::new_err(
            request.id,
            ErrorCode::InvalidParams as i32,
            error.to_string(),
        ),
    }
}

fn create_error_response(request: Request, code: ErrorCode) -> Response {
    let message = format!("{} was rejected: {code:?}", request.method);
    Response::new_err(request.id, code as i32, message)
}
