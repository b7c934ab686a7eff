//! Expands command-line arguments into paths, collection members and published packages.

use std::path::{Path, PathBuf};

use super::collection::Collection;
use crate::cli::output;
use crate::client::registry::{PackageSpec, ServerListing, parse_server_json};
use crate::model::text::{format_list, sanitize_line};
use crate::model::{InputKind, Server};
use crate::source::limits::Limits;
use crate::source::{AnalysisError, Location, SourceFile};

#[derive(Default)]
pub struct ExpandedInputs {
    pub paths: Vec<PathBuf>,
    pub members: Vec<CollectionMember>,
    pub packages: Vec<PackageInput>,
    /// The servers of a `server.json` that have no package to download.
    pub unsupported_servers: Vec<Server>,
    pub has_server_json: bool,
}

pub struct CollectionMember {
    pub path: PathBuf,
    /// Relative to the collection's directory.
    pub relative_path: PathBuf,
}

pub struct PackageInput {
    pub spec: PackageSpec,
    pub remarks: Vec<String>,
}

impl ExpandedInputs {
    pub fn from_arguments(arguments: &[PathBuf], limits: &Limits) -> Self {
        let mut inputs = Self::default();
        for path in arguments {
            if let Some(spec) = path.to_str().and_then(PackageSpec::parse) {
                inputs.packages.push(PackageInput {
                    spec,
                    remarks: Vec::new(),
                });
            } else if let Some(listings) = read_server_json(path, limits) {
                inputs.has_server_json = true;
                listings
                    .into_iter()
                    .for_each(|listing| inputs.add_listing(path, listing));
            } else if let Some(collection) =
                Collection::from_directory(path, limits.max_archive_bytes)
            {
                inputs.add_collection(path, collection);
            } else {
                inputs.paths.push(path.clone());
            }
        }
        inputs
    }

    pub fn count_inputs(&self) -> usize {
        self.paths.len() + self.members.len() + self.packages.len()
    }

    fn add_collection(&mut self, directory: &Path, collection: Collection) {
        if collection.has_source_files {
            self.paths.push(directory.to_owned());
        } else {
            for path in &collection.skipped_paths {
                output::print_to_stderr(&sanitize_line(&format!(
                    "warning: skipped {}: it is not a snapshot or archive inside the directory",
                    path.display()
                )));
            }
        }
        self.members
            .extend(collection.members.into_iter().map(|path| CollectionMember {
                relative_path: path.strip_prefix(directory).unwrap_or(&path).to_owned(),
                path,
            }));
    }

    fn add_listing(&mut self, path: &Path, listing: ServerListing) {
        let variants = format_list(listing.unsupported_variants.iter().cloned());
        if listing.packages.is_empty() {
            let mut cause = format!("`{}` has no npm or PyPI package", listing.name);
            if !variants.is_empty() {
                cause += &format!(", only {variants}");
            }
            let error = AnalysisError::new(
                Location::file_start(&path.display().to_string()),
                cause,
                "Run `audit` on the server, or download its archive and pass the path.",
            );
            return self.unsupported_servers.push(Server {
                errors: vec![error],
                ..Server::new(listing.name, InputKind::Archive)
            });
        }
        let remark = (!variants.is_empty()).then(|| {
            format!(
                "Not checked, but also listed for `{}`: {variants}.",
                listing.name
            )
        });
        self.packages
            .extend(listing.packages.into_iter().map(|spec| PackageInput {
                spec,
                remarks: Vec::from_iter(remark.clone()),
            }));
    }
}

/// Returns `None` unless `path` is a JSON file in the MCP registry's format.
pub fn read_server_json(path: &Path, limits: &Limits) -> Option<Vec<ServerListing>> {
    let is_json_file = path.extension()?.eq_ignore_ascii_case("json") && path.is_file();
    let source = is_json_file
        .then(|| SourceFile::open("", path, limits.max_message_bytes))?
        .ok()?;
    // These checks avoid parsing every snapshot twice.
    let has_key = |key| source.text.contains(key);
    if has_key("\"snapshotVersion\"") || !(has_key("\"packages\"") || has_key("\"remotes\"")) {
        return None;
    }
    parse_server_json(&serde_json::from_str(&source.text).ok()?)
}
