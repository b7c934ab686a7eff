//! Converts between the editor's URIs and the engine's canonical paths.

use std::path::{self, Path, PathBuf};

use gen_lsp_types::Uri;
use url::Url;

/// The canonical path of a `file:` URI.
pub fn from_uri(uri: &Uri) -> Option<PathBuf> {
    Some(canonicalize_path(&to_file_path(uri)?))
}

/// The path of a `file:` URI, without resolving symlinks.
pub fn to_file_path(uri: &Uri) -> Option<PathBuf> {
    let url = Url::parse(&uri.0).ok()?;
    (url.scheme() == "file").then(|| url.to_file_path().ok())?
}

pub fn to_uri(path: &Path) -> Option<Uri> {
    Url::from_file_path(path).ok().map(|url| Uri(url.into()))
}

/// Also works for a path that does not exist, such as a new or deleted file.
pub fn canonicalize_path(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve = |existing: &Path| {
        let mut resolved = existing.canonicalize().ok()?;
        resolved.extend(path.strip_prefix(existing).ok()?);
        Some(resolved)
    };
    path.ancestors().find_map(resolve).unwrap_or(path.clone())
}

/// Removes the Windows `\\?\` prefix, under which `/` is not a path separator.
pub fn strip_verbatim_prefix(path: &Path) -> PathBuf {
    (to_uri(path).as_ref().and_then(to_file_path)).unwrap_or_else(|| path.to_owned())
}

pub fn is_json_file(path: &Path) -> bool {
    (path.extension()).is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        && !path.is_dir()
}
