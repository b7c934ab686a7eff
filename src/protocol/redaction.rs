//! Applies a text redaction to MCP messages.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use serde_json::Value;

use super::snapshot::Exchange;

/// Returns its argument borrowed if there is nothing to redact.
pub type Redaction<'a> = dyn Fn(&str) -> Cow<'_, str> + 'a;

/// Redacts the name and the result. Returns `true` if either changed.
pub fn redact_exchange(exchange: &mut Exchange, redact: &Redaction) -> bool {
    let has_name_changed = (exchange.name.as_mut()).is_some_and(|name| redact_string(name, redact));
    (exchange.result.as_mut()).is_some_and(|result| redact_json(result, redact)) || has_name_changed
}

/// Redacts every key, string and number, and the decoded content of every `blob`. Returns `true`
/// if `json` changed.
pub fn redact_json(json: &mut Value, redact: &Redaction) -> bool {
    let mut has_changed = false;
    match json {
        Value::String(text) => has_changed = redact_string(text, redact),
        Value::Number(number) => {
            let mut text = number.to_string();
            if redact_string(&mut text, redact) {
                (*json, has_changed) = (text.into(), true);
            }
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| has_changed |= redact_json(item, redact)),
        Value::Object(members) => {
            for (mut key, mut value) in std::mem::take(members) {
                has_changed |= match &mut value {
                    Value::String(blob) if key == "blob" => redact_blob(blob, redact),
                    value => redact_json(value, redact),
                };
                has_changed |= redact_string(&mut key, redact);
                members.insert(key, value);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
    has_changed
}

fn redact_string(text: &mut String, redact: &Redaction) -> bool {
    match redact(text) {
        Cow::Owned(redacted) if redacted != *text => *text = redacted,
        _ => return false,
    }
    true
}

fn redact_blob(blob: &mut String, redact: &Redaction) -> bool {
    let unpadded = blob.replace(|c: char| c == '=' || c.is_ascii_whitespace(), "");
    let Ok(bytes) = BASE64_STANDARD_NO_PAD.decode(unpadded) else {
        return redact_string(blob, redact);
    };
    let mut text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
    let has_changed = redact_string(&mut text, redact);
    if has_changed {
        *blob = BASE64_STANDARD.encode(text);
    }
    has_changed
}
