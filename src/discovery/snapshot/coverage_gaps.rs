//! Collects the coverage gaps of an audit.

use super::conformance::{extract_handshake, get_list_error};
use super::locations::locate_response;
use super::{SAVE_AGAIN_HELP, results};
use crate::protocol::error_codes::METHOD_NOT_FOUND;
use crate::protocol::snapshot::{Exchange, Snapshot, truncate_text};
use crate::protocol::view_references;
use crate::source::{AnalysisError, Location};

/// Returns an error for each response that `snapshot` lacks or that cannot be checked.
pub fn collect_errors(snapshot: &Snapshot) -> Vec<AnalysisError> {
    let handshake = extract_handshake(snapshot);
    let has_tools = handshake.is_some_and(|handshake| handshake.advertises_capability(&["tools"]));
    let get_error = |exchange: &Exchange| {
        let create_error = |cause, help| AnalysisError::new(locate_response(exchange), cause, help);
        if let Some(failure) = &exchange.failure {
            let location = match exchange.method.as_str() {
                "connect" => Location::file_start(&snapshot.server),
                _ => Location::file_start(&exchange.format_label()),
            };
            return Some(AnalysisError::new(location, &failure.cause, &failure.help));
        }
        match exchange.method.as_str() {
            _ if exchange.altered_by_redaction => Some(create_error(
                "the response was not checked, because redacting a credential from it changed its findings".into(),
                "Audit the server itself, or save a snapshot with a credential that is not part of its code.",
            )),
            "tools/list" if exchange.without_apps => None,
            "tools/list" | "resources/list" | "resources/read" if !exchange.has_response() => {
                Some(create_error(
                    "the snapshot has no response to this request".into(),
                    SAVE_AGAIN_HELP,
                ))
            }
            "tools/list" if !has_tools && exchange.error_code() == Some(METHOD_NOT_FOUND) => None,
            "tools/list" => Some(create_error(
                format!(
                    "the tools could not be listed: {}",
                    get_list_error(exchange, "tools")?.reason
                ),
                "Check the server log. Views that only these tools reference were not found.",
            )),
            "resources/read" if exchange.needs_input() => Some(create_error(
                "the view was not checked, because its read asks for user input".into(),
                "Serve the view without requesting input, or save its HTML and lint that with `check`.",
            )),
            "tools/call" => Some(create_error(
                results::get_failure_reason(exchange)?,
                "Check the tool's name, and pass its arguments as `--call 'NAME={\"key\": 1}'`.",
            )),
            _ => None,
        }
    };
    let mut errors: Vec<_> = snapshot.exchanges.iter().filter_map(get_error).collect();
    // A failure, such as the one that aborts an audit, already explains the requests that are missing.
    if snapshot
        .exchanges
        .iter()
        .all(|exchange| exchange.failure.is_none())
    {
        errors.extend(collect_missing_requests(snapshot, has_tools));
    }
    errors
}

fn collect_missing_requests(snapshot: &Snapshot, has_tools: bool) -> Vec<AnalysisError> {
    let create_error = |label: &str, cause| {
        AnalysisError::new(Location::file_start(label), cause, SAVE_AGAIN_HELP)
    };
    let unfinished_lists = [("tools/list", has_tools), ("resources/list", false)]
        .into_iter()
        .filter(|&(method, is_required)| {
            let last_page = snapshot.filter_exchanges(method).last();
            last_page.map_or(is_required, |page| !page.get("nextCursor").is_null())
        })
        .map(|(method, _)| create_error(method, "the snapshot lacks the last page of this list"));
    let unread_views = view_references::list_unread_uris(snapshot)
        .into_iter()
        .map(|uri| {
            create_error(
                &truncate_text(&uri),
                "the snapshot has no `resources/read` for this view",
            )
        });
    unfinished_lists.chain(unread_views).collect()
}

/// Lists the referenced views that returned neither HTML nor an error, each with the reason.
pub fn list_unread_views(snapshot: &Snapshot) -> Vec<(String, &'static str)> {
    let requested = snapshot
        .filter_exchanges("resources/read")
        .filter_map(|read| {
            let reason = match read.has_response() {
                false => "the read request received no response",
                true if read.needs_input() => "the read asks for user input",
                true if read.altered_by_redaction => "redacting a credential changed its code",
                true => return None,
            };
            Some((truncate_text(read.name.as_deref()?), reason))
        });
    let unrequested = view_references::list_unread_uris(snapshot).into_iter();
    requested
        .chain(unrequested.map(|uri| (truncate_text(&uri), "it was not read")))
        .collect()
}
