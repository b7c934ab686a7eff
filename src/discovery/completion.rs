//! Converts a discovery result into a server, with the steps that only some commands need.

use super::InputRequest;
use super::directory::FileListing;
use super::result::DiscoveryResult;
use crate::model::text::format_code;
use crate::model::{InputKind, Server};
use crate::worker::WorkerPool;

/// The start of the error that directory discovery reports when it finds no app.
const NO_APP_CAUSE_PREFIX: &str = "nothing to lint";

pub fn complete_server(
    discovery: DiscoveryResult,
    request: &InputRequest,
    workers: &WorkerPool,
) -> Server {
    let needs_listing = request.is_batch || request.is_comparison;
    let listing = discovery.get_listing().filter(|_| needs_listing).cloned();
    let mut server = discovery.into_server();
    if let Some(listing) = listing {
        allow_missing_app(&mut server, &listing);
        if request.is_comparison {
            super::comparison_data::collect_from_source(&mut server, &listing, workers);
        }
    }
    server
}

/// Replaces the error for a directory or archive without an app by a remark. The error remains if
/// a file suggests an app that discovery could not extract.
fn allow_missing_app(server: &mut Server, listing: &FileListing) {
    let has_only_missing_app_error = server.apps.is_empty()
        && matches!(&server.errors[..], [error] if error.cause.starts_with(NO_APP_CAUSE_PREFIX));
    let has_files = match server.input_kind {
        InputKind::Archive => listing.files.root.read_dir(),
        _ => std::fs::read_dir(&server.name),
    }
    .is_ok_and(|mut entries| entries.next().is_some());
    if !(has_only_missing_app_error && has_files) {
        return;
    }
    let app_file = (listing.entries.iter())
        .find(|(_, file)| file.flags.references_app || file.flags.has_bridge)
        .map(|(path, _)| listing.files.get_display_path(path));
    let remark = match app_file.or(listing.skipped_files.views.first().cloned()) {
        Some(path) => format!(
            "{} refers to an app, which could not be extracted.",
            format_code(&path)
        ),
        None => {
            server.errors.clear();
            "No app was found in its source.".to_owned()
        }
    };
    server.remarks.push(remark);
}
