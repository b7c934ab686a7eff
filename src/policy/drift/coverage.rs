//! Finds the parts of the new version that could not be read, and so not compared.

use crate::model::Server;
use crate::source::{AnalysisError, Location};

const AUDIT_AGAIN_HELP: &str =
    "Check the server log, and save the snapshot again with `audit --save`.";

/// Omits the gaps that `new.errors` already explains.
pub fn find_comparison_gaps(old: &Server, new: &Server) -> Vec<AnalysisError> {
    let mut gaps = Vec::new();
    let mut add_gap = |location: &Location, subject: &str, reason: &str| {
        let cause = format!("{subject} could not be compared: {reason}");
        gaps.push(AnalysisError::new(
            location.clone(),
            cause,
            AUDIT_AGAIN_HELP,
        ));
    };
    for app in new.apps.iter().filter(|app| app.facts.is_none()) {
        if let Some(reason) = app.read_error.as_ref().or(app.content_error.as_ref()) {
            let uri = app.uri.as_ref().unwrap_or(&app.path);
            add_gap(&app.location, &format!("the view `{uri}`"), reason);
        }
    }
    let (Some(old_wire), Some(new_wire), true) = (&old.wire, &new.wire, new.errors.is_empty())
    else {
        return gaps;
    };
    let server_location = Location::file_start(&new.name);
    for (uri, reason) in &new_wire.unread_views {
        add_gap(&server_location, &format!("the view `{uri}`"), reason);
    }
    if let (Some(Ok(_)), Some(Err(error))) = (&old_wire.resources_list, &new_wire.resources_list) {
        add_gap(&error.location, "the resource list", &error.reason);
    }
    if !new.all_tools_known && old.all_tools_known && !old.tools.is_empty() {
        add_gap(
            &server_location,
            "the tools",
            "the new snapshot has no complete `tools/list` result",
        );
    }
    gaps
}
