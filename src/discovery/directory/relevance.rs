//! Selects the server packages whose apps may use a file that the user named.

use std::path::{Path, PathBuf};

use super::listing::{FileListing, get_file_kind};
use super::prefilter::FileKind;
use crate::discovery::layout::{PackageVariant, find_test_directory, get_reference_name};

/// Whether the server code in `entry_points`, which belongs to `package`, may use `named_file`.
/// `has_own_server` tells whether a package is known to serve pages.
pub fn may_use_file(
    package: &Path,
    entry_points: &[PathBuf],
    named_file: &Path,
    listing: &FileListing,
    has_own_server: impl Fn(&Path) -> bool,
) -> bool {
    let root = &listing.files.root;
    let mentions_all =
        |words: &[&str]| (entry_points.iter()).any(|path| listing.mentions_all(path, words));
    let is_listed = listing.entries.contains_key(named_file);
    if let Some(directory) = find_test_directory(named_file, root).filter(|_| !is_listed) {
        // Pairing ignores tests, so only a path in server code leads to one.
        return mentions_all(&[directory, get_reference_name(named_file)]);
    }
    let own_package = PackageVariant::from_path(named_file, root).package;
    match get_file_kind(named_file) {
        Some(FileKind::OtherLanguage) => package == own_package,
        _ if package.starts_with(&own_package) || !has_own_server(&own_package) => true,
        // The views of one server's package are not paired with another server by name.
        _ => mentions_all(&[get_reference_name(&own_package)]),
    }
}
