//! Reads LSP messages from standard input.
//!
//! `lsp_server::Connection` delivers one message at a time, which prevents batching edits, and
//! treats an invalid body as the end of the input.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::{iter, thread};

use lsp_server::{ErrorCode, Message};
use regex::{Captures, regex};
use serde_json::{Value, json};

/// The JSON-RPC error response to a body that is not a valid message.
pub struct ErrorResponse(Value);

/// The receiver ends after an `io::Error`, since the start of the next message is then unknown.
pub fn spawn_message_reader() -> Receiver<io::Result<Result<Message, ErrorResponse>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        iter::from_fn(|| read_body(&mut input).transpose()).all(|body| {
            let is_readable = body.is_ok();
            sender.send(body.map(|body| parse_message(&body))).is_ok() && is_readable
        })
    });
    receiver
}

/// Returns `None` at the end of `input`.
fn read_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut content_length = None;
    loop {
        let mut line = String::new();
        if input.read_line(&mut line)? == 0 {
            return Ok(None);
        }
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                content_length = value.trim().parse().ok();
            }
            Some(_) => {}
            None => break,
        }
    }
    let content_length = content_length
        .ok_or_else(|| io::Error::other("the `Content-Length` header is missing or invalid"))?;
    let mut body = Vec::new();
    input.take(content_length).read_to_end(&mut body)?;
    Ok(Some(body))
}

fn parse_message(body: &[u8]) -> Result<Message, ErrorResponse> {
    let text = String::from_utf8_lossy(body);
    let value: Value = serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(&replace_lone_surrogates(&text)))
        .map_err(|error| ErrorResponse::new(Value::Null, ErrorCode::ParseError, &error))?;
    let id = value["id"].clone();
    serde_json::from_value(value)
        .map_err(|error| ErrorResponse::new(id, ErrorCode::InvalidRequest, &error))
}

/// U+FFFD is also one UTF-16 code unit, so the editor's positions stay valid.
fn replace_lone_surrogates(json: &str) -> String {
    // Matches a surrogate pair, a lone surrogate (group 1), or an escaped backslash.
    let escapes =
        regex!(r"(?i-u)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\\\");
    let replace_escape = |captures: &Captures| match captures.get(1) {
        Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
        None => captures[0].to_owned(),
    };
    escapes.replace_all(json, replace_escape).into_owned()
}

impl ErrorResponse {
    fn new(id: Value, code: ErrorCode, error: &serde_json::Error) -> Self {
        let error = json!({"code": code as i32, "message": error.to_string()});
        Self(json!({"jsonrpc": "2.0", "id": id, "error": error}))
    }

    /// `lsp_server::Response` cannot hold the null `id` of an unreadable request.
    pub fn write(&self, output: &mut impl Write) -> io::Result<()> {
        let body = self.0.to_string();
        write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
        output.flush()
    }
}
