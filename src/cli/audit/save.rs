//! `audit --save`.

use std::fs::File;
use std::path::Path;

use crate::discovery::snapshot::is_complete;
use crate::protocol::snapshot::{Snapshot, estimate_parsed_size};
use crate::source::atomic_write::{is_stream, write_private_file_atomically};
use crate::source::limits::Limits;
use crate::source::{AnalysisError, Location, SourceFile};

/// An incomplete snapshot replaces only an empty file or another incomplete snapshot.
pub fn save_snapshot(
    snapshot: &Snapshot,
    path: &Path,
    limits: &Limits,
) -> Result<(), AnalysisError> {
    let create_error = |cause: String, help| {
        AnalysisError::new(
            Location::file_start(&path.display().to_string()),
            cause,
            help,
        )
    };
    if !is_complete(snapshot) && !is_replaceable(path, limits) {
        return Err(create_error(
            "this file was not replaced, because the new snapshot is incomplete".into(),
            "To keep the incomplete snapshot, save it to another path.",
        ));
    }
    write_private_file_atomically(path, snapshot.to_file_text().as_bytes()).map_err(|error| {
        create_error(
            format!("the snapshot could not be written: {error}"),
            "Check that the directory exists and is writable.",
        )
    })
}

fn is_replaceable(path: &Path, limits: &Limits) -> bool {
    let read_snapshot = || {
        let source = SourceFile::read("", File::open(path).ok()?, limits.max_archive_bytes).ok()?;
        let fits_in_memory =
            estimate_parsed_size(source.text.as_bytes()) <= limits.max_archive_bytes;
        fits_in_memory.then(|| serde_json::from_str::<Snapshot>(&source.text).ok())?
    };
    is_stream(path)
        || !path.metadata().is_ok_and(|metadata| metadata.len() > 0)
        || read_snapshot().is_some_and(|snapshot| !is_complete(&snapshot))
}
