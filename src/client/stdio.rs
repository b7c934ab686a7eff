//! The stdio transport: one JSON message per line.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::deadline::Deadline;
use super::error::ClientError;
use super::process::{ServerProcess, lock_ignoring_poison};
use super::rpc::{self, Message, MessageReader, RpcResult};
use super::target::ServerCommand;

/// The bytes captured from stderr and from a non-RPC line. Far more than is displayed, so that
/// truncation does not split a credential before it is redacted.
const MAX_CAPTURED_BYTES: usize = 32 * 1024;
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct StdioTransport {
    /// Declared before `process`, so that it is dropped first and closes the server's stdin.
    stdin_sender: Sender<String>,
    stdout_lines: Receiver<Vec<u8>>,
    process: ServerProcess,
    stderr_tail: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects when stderr reaches EOF.
    stderr_eof: Receiver<()>,
    first_id: Option<u64>,
    has_sent_notification: bool,
    /// The response to the first request, if it arrived after the timeout.
    pub late_result: Option<RpcResult>,
    pub notification_result: Option<RpcResult>,
    pub non_rpc_line: Option<String>,
}

impl StdioTransport {
    /// Spawns one thread per stream, so that a server that stalls cannot block the client.
    pub fn open(command: &ServerCommand, max_message_bytes: u64) -> Result<Self, ClientError> {
        let (process, stdin, stdout, stderr) =
            ServerProcess::spawn(command).map_err(ClientError::Spawn)?;
        let (stdin_sender, outgoing) = mpsc::channel();
        let (incoming, stdout_lines) = mpsc::sync_channel(1);
        let (stderr_eof_sender, stderr_eof) = mpsc::channel();
        let stderr_tail = Arc::<Mutex<_>>::default();
        let tail = stderr_tail.clone();
        thread::spawn(move || write_lines(&outgoing, stdin));
        thread::spawn(move || read_lines(stdout, max_message_bytes, &incoming));
        thread::spawn(move || {
            capture_stderr_tail(stderr, &tail);
            drop::<Sender<()>>(stderr_eof_sender);
        });
        Ok(Self {
            stdin_sender,
            stdout_lines,
            process,
            stderr_tail,
            stderr_eof,
            first_id: None,
            has_sent_notification: false,
            late_result: None,
            notification_result: None,
            non_rpc_line: None,
        })
    }

    /// Any response to the notification is read during a later request.
    pub fn send_notification(&mut self, message: &Value) {
        self.has_sent_notification = true;
        self.write_message(message);
    }

    pub fn send_request(
        &mut self,
        message: &Value,
        deadline: Deadline,
        reader: &mut MessageReader,
    ) -> Result<RpcResult, ClientError> {
        let expected_id = message["id"].as_u64().unwrap_or_default();
        let first_id = *self.first_id.get_or_insert(expected_id);
        self.write_message(message);
        // Attributed to the notification only if this request receives its own response.
        let mut unmatched_result = None;
        loop {
            let line = self.receive_line(deadline)?;
            match reader.read_message(&line)? {
                Message::Response { id, rpc_result } => match id.as_u64() {
                    Some(id) if id == expected_id => {
                        self.notification_result =
                            self.notification_result.take().or(unmatched_result);
                        return Ok(rpc_result);
                    }
                    None if expected_id == first_id => return Ok(rpc_result),
                    Some(id) if id == first_id => self.late_result = Some(rpc_result),
                    Some(id) if (first_id..expected_id).contains(&id) => {}
                    _ if self.has_sent_notification => unmatched_result = Some(rpc_result),
                    _ => {}
                },
                Message::Request { id, method } if rpc::is_legacy_request(message) => {
                    self.write_message(&rpc::respond_to_server_request(&id, &method));
                }
                Message::NonRpc if self.non_rpc_line.is_none() && !line.trim_ascii().is_empty() => {
                    let prefix = &line[..line.len().min(MAX_CAPTURED_BYTES)];
                    self.non_rpc_line = Some(String::from_utf8_lossy(prefix).trim_end().to_owned());
                }
                _ => {}
            }
        }
    }

    pub fn get_stderr_tail(&self) -> String {
        let mut tail = lock_ignoring_poison(&self.stderr_tail);
        let bytes = &*tail.make_contiguous();
        // The first word of a full buffer may be the end of a credential, which is not recognized.
        let start = match bytes.len() {
            MAX_CAPTURED_BYTES => bytes
                .iter()
                .position(u8::is_ascii_whitespace)
                .unwrap_or(bytes.len()),
            _ => 0,
        };
        String::from_utf8_lossy(&bytes[start..]).into_owned()
    }

    /// Ignores write errors: a closed stdin is detected as a timeout or an exit.
    fn write_message(&self, message: &Value) {
        let _ = self.stdin_sender.send(format!("{message}\n"));
    }

    fn receive_line(&self, deadline: Deadline) -> Result<Vec<u8>, ClientError> {
        let mut has_exited = false;
        loop {
            let remaining = deadline.get_remaining_time()?;
            match self.stdout_lines.recv_timeout(remaining.min(POLL_INTERVAL)) {
                Ok(line) => return Ok(line),
                // A child of the server can keep the pipe open after the server has exited.
                Err(RecvTimeoutError::Timeout) if !has_exited => {
                    has_exited = self.process.wait_for_exit(Duration::ZERO).is_some();
                }
                Err(_) => return Err(self.create_exit_error()),
            }
        }
    }

    fn create_exit_error(&self) -> ClientError {
        let status = self.process.wait_for_exit(5 * POLL_INTERVAL);
        let _ = self.stderr_eof.recv_timeout(POLL_INTERVAL);
        ClientError::Exited(status.map_or("closed its stdout".into(), |status| {
            format!("exited ({status})")
        }))
    }
}

fn write_lines(lines: &Receiver<String>, mut stdin: ChildStdin) {
    let _ = lines
        .iter()
        .try_for_each(|line| stdin.write_all(line.as_bytes()));
}

/// Truncates a line to `limit + 1` bytes, enough for `MessageReader` to reject it as too large.
fn read_lines(stdout: ChildStdout, limit: u64, lines: &SyncSender<Vec<u8>>) {
    let mut stdout = BufReader::with_capacity(64 * 1024, stdout);
    loop {
        let mut line = Vec::new();
        let read_result = stdout.by_ref().take(limit + 1).read_until(b'\n', &mut line);
        line.pop_if(|last| *last == b'\n');
        if !matches!(read_result, Ok(1..)) || lines.send(line).is_err() {
            return;
        }
    }
}

fn capture_stderr_tail(mut stderr: impl Read, tail: &Mutex<VecDeque<u8>>) {
    let mut chunk = [0; 8192];
    while let Ok(length @ 1..) = stderr.read(&mut chunk) {
        let mut tail = lock_ignoring_poison(tail);
        tail.extend(&chunk[..length]);
        let excess = tail.len().saturating_sub(MAX_CAPTURED_BYTES);
        tail.drain(..excess);
    }
}
