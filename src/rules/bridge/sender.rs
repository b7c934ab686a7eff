//! Generates the recommended sender check, as help text and as a fix.

use std::path::Path;

use crate::fix::edit;
use crate::model::facts::{
    EventParameter, HandlerEntry, LoadKind, MessageListener, MessageReceiver, ViewFacts,
};
use crate::model::finding::{Edit, Fix};
use crate::source::Location;

/// The variables that the fix adds to a handler that destructures its event.
const SOURCE_VARIABLE: &str = "mcpSource";
const ORIGIN_VARIABLE: &str = "mcpOrigin";

/// Returns `instruction`, followed by the sender check as code.
pub fn format_help(instruction: &str, listener: &MessageListener) -> String {
    let event = match listener.entry.as_ref().map(|entry| &entry.event) {
        Some(EventParameter::Named(name)) => name,
        _ => "event",
    };
    let caveat = match edit::is_handler_assignment(&listener.location) {
        true => "Use `addEventListener`, since VS Code hides its parent window from `onmessage`. ",
        false => "",
    };
    let condition = format_reject_condition(
        &format!("{event}.source"),
        &format!("{event}.origin"),
        listener
            .entry
            .as_ref()
            .map_or("window", |entry| &entry.global_name),
        &listener.location,
    );
    format!("{caveat}{instruction}\nif ({condition}) return;")
}

/// `has_other_windows` is the result of [`uses_other_windows`], which is linear in the size of `facts`.
pub fn create_fix(
    listener: &MessageListener,
    facts: &ViewFacts,
    has_other_windows: bool,
) -> Option<Fix> {
    let entry = listener.entry.as_ref()?;
    let mut edits = create_check_edits(entry);
    let mut may_drop_messages = entry.has_other_callers || has_other_windows;
    if edit::is_handler_assignment(&listener.location) {
        // Assignments to `onmessage` replace each other, whereas added listeners accumulate.
        let mut assignments = facts
            .listeners
            .iter()
            .filter(|other| edit::is_handler_assignment(&other.location));
        let call = edit::convert_assignment_to_listener(&listener.location, &entry.body);
        match call.filter(|_| assignments.nth(1).is_none()) {
            Some(call) => edits.extend(call.map(Some)),
            None => may_drop_messages = true,
        }
    }
    Some(
        Fix::from_edits("Accept messages from the host only", edits)?
            .with_opt_in(may_drop_messages),
    )
}

fn create_check_edits(entry: &HandlerEntry) -> Vec<Option<Edit>> {
    let mut edits = Vec::new();
    let condition = match &entry.event {
        EventParameter::Named(event) => format_reject_condition(
            &format!("{event}.source"),
            &format!("{event}.origin"),
            &entry.global_name,
            &entry.body,
        ),
        EventParameter::Destructured(brace) => {
            edits.push(edit::insert_after_brace(
                brace,
                &format!("source: {SOURCE_VARIABLE}, origin: {ORIGIN_VARIABLE},"),
            ));
            format_reject_condition(
                SOURCE_VARIABLE,
                ORIGIN_VARIABLE,
                &entry.global_name,
                &entry.body,
            )
        }
    };
    edits.push(match entry.is_block {
        true => edit::insert_after_brace(&entry.body, &format!("if ({condition}) return;")),
        false => Some(edit::insert_before(
            &entry.body,
            &format!("{condition} ? undefined : "),
        )),
    });
    edits
}

/// Returns a condition that is true for an untrusted sender. It contains no quotes or backslashes,
/// and no braces outside TypeScript, so it can be inserted into any string literal.
fn format_reject_condition(
    source: &str,
    origin: &str,
    global_name: &str,
    location: &Location,
) -> String {
    let extension = Path::new(&*location.path)
        .extension()
        .and_then(|extension| extension.to_str());
    let typed_global = match (extension, location.escape_syntax) {
        (Some("ts" | "tsx" | "mts" | "cts"), None) => {
            format!("({global_name} as {{ mcpHostOrigin?: string }})")
        }
        _ => global_name.to_owned(),
    };
    format!(
        "{source} !== {global_name}.parent || {origin} !== ({typed_global}.mcpHostOrigin ??= {origin})"
    )
}

pub fn uses_other_windows(facts: &ViewFacts) -> bool {
    facts
        .post_message_calls
        .iter()
        .any(|post| post.receiver != MessageReceiver::Parent)
        || facts.loads.iter().any(|load| load.kind == LoadKind::Frame)
}
