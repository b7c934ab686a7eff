//! The language server, which runs the engine on an editor's unsaved documents.

mod actions;
mod client;
mod comment;
mod diagnostics;
mod hover;
mod packages;
mod paths;
mod project;
mod session;
mod text;
mod transport;
mod workspace;

use std::process::ExitCode;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;
use std::{io, iter};

use anyhow::Context;
pub use comment::FindInsertionPoint;
use session::Session;

const CLIENT_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Serves one editor on standard input and output, until it or `client_process_id` exits.
pub fn run_language_server(client_process_id: Option<u32>) -> anyhow::Result<ExitCode> {
    let incoming = transport::spawn_message_reader();
    let mut session = Session::default();
    session.client.watch_process(client_process_id);
    while !session.has_exited() {
        let first_message = match incoming.recv_timeout(CLIENT_POLL_INTERVAL) {
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) if !session.client.has_exited() => continue,
            Err(_) => break,
        };
        // Apply all edits queued during the previous analysis, then analyze once.
        for message in iter::once(first_message).chain(incoming.try_iter()) {
            match message.context("cannot read the LSP message")? {
                Ok(message) => session.handle_message(message),
                Err(response) => response.write(&mut io::stdout().lock())?,
            }
        }
        for message in session.take_outgoing_messages() {
            message.write(&mut io::stdout().lock())?;
        }
    }
    Ok(session.get_exit_code())
}
