//! The Chrome DevTools Protocol over a pipe: JSON messages that each end with a NUL byte.
//!
//! The DevTools crates connect only to a debugging port, through which any local process could
//! control the browser.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::BrowserError;

/// Bounds the memory that a flood of events can take.
const QUEUE_CAPACITY: usize = 16;

/// A response if `id` is set, or else an event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    pub id: Option<u64>,
    pub result: Value,
    pub error: Option<Value>,
    pub method: String,
    pub params: Value,
    pub session_id: Option<String>,
}

pub struct Connection {
    input: ChildStdin,
    messages: Receiver<Message>,
    last_id: u64,
}

impl Connection {
    /// A message of more than `max_message_bytes` closes the connection.
    pub fn new(input: ChildStdin, output: ChildStdout, max_message_bytes: u64) -> Self {
        let (sender, messages) = mpsc::sync_channel(QUEUE_CAPACITY);
        thread::spawn(move || read_messages(output, &sender, max_message_bytes));
        Self {
            input,
            messages,
            last_id: 0,
        }
    }

    /// Sends a command to a page's session or to the browser, and returns the id of its response.
    pub fn send_command(
        &mut self,
        session_id: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<u64, BrowserError> {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method});
        command["params"] = params;
        if let Some(session_id) = session_id {
            command["sessionId"] = session_id.into();
        }
        let frame = command.to_string() + "\0";
        (self.input.write_all(frame.as_bytes())).map_err(|_| BrowserError::Crashed)?;
        Ok(self.last_id)
    }

    /// Returns `None` if no message arrives within `timeout`.
    pub fn receive_message(&self, timeout: Duration) -> Result<Option<Message>, BrowserError> {
        match self.messages.recv_timeout(timeout) {
            Ok(message) => Ok(Some(message)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(BrowserError::Crashed),
        }
    }
}

fn read_messages(
    output: ChildStdout,
    sender: &SyncSender<Message>,
    max_message_bytes: u64,
) -> io::Result<()> {
    let mut reader = BufReader::new(output);
    loop {
        let mut frame = Vec::new();
        (&mut reader)
            .take(max_message_bytes)
            .read_until(0, &mut frame)?;
        if frame.pop() != Some(0) {
            return Ok(());
        }
        // A view can put a lone surrogate into an event, which is then skipped.
        if let Ok(message) = serde_json::from_slice(&frame)
            && sender.send(message).is_err()
        {
            return Ok(());
        }
    }
}
