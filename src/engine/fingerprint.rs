//! Computes finding fingerprints that are stable across line moves and bundle rebuilds, and
//! matches them against the baseline.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::content_hash::HashDetection;
use crate::config::Options;
use crate::model::finding::Finding;
use crate::model::{InputKind, Server};
use crate::source::Location;
use crate::source::package_name::find_package_name;

/// More names would reach the end of the excerpt, which shifts when an identifier gets longer.
const MAX_PROPERTY_NAMES: usize = 3;

#[derive(Default)]
pub struct FingerprintGenerator {
    /// Number of findings so far with each fingerprint key.
    occurrence_counts: HashMap<String, usize>,
    /// The same for the keys of baseline version 1.
    legacy_occurrence_counts: HashMap<String, usize>,
    /// The name of the package that contains each directory.
    package_names: HashMap<PathBuf, Option<String>>,
}

/// The parts of a fingerprint that depend on the finding's file.
struct FileIdentity {
    relative_path: String,
    /// `relative_path` without content hashes.
    stable_path: String,
    package_name: Option<String>,
}

impl FingerprintGenerator {
    /// Sets the fingerprint of each of `server`'s `findings`, and returns for each whether the
    /// baseline has it. Findings with the same key are numbered in order.
    pub fn assign_fingerprints(
        &mut self,
        findings: &mut [&mut Finding],
        server: &Server,
        options: &Options,
    ) -> Vec<bool> {
        let mut files = HashMap::new();
        for finding in findings.iter_mut() {
            let name = finding.location.path.clone();
            let file = (files.entry(name))
                .or_insert_with_key(|name| self.identify_file(name, server, options));
            let mut key = create_key(finding, &file.stable_path);
            // A saved result has one path for all of its views.
            let app = finding.app_index.map(|index| &server.apps[index]);
            let uri = app.and_then(|app| {
                app.uri
                    .as_deref()
                    .filter(|_| server.input_kind == InputKind::Saved)
            });
            let uri = uri.map(|uri| HashDetection::ExceptWords.strip_hashes(uri));
            key.extend(
                file.package_name
                    .iter()
                    .chain(&uri)
                    .flat_map(|scope| ["\0", scope]),
            );
            finding.fingerprint = hash_next_occurrence(key, &mut self.occurrence_counts);
            finding.fingerprint_path = file.relative_path.clone();
        }
        if options.baseline.is_empty() {
            return vec![false; findings.len()];
        }
        let names: HashSet<_> = server.iter_file_names().collect();
        let paths = names
            .into_iter()
            .map(|name| get_relative_path(name, server, options));
        let paths: HashSet<_> = paths.collect();
        if options.baseline.is_legacy() {
            return self.match_legacy_baseline(findings, &paths, options);
        }
        let is_recorded = |finding: &&mut Finding| {
            // Another path is this file's earlier name only if no file has that name now.
            let is_same_file =
                |path: &str| path == finding.fingerprint_path || !paths.contains(path);
            let entry = options
                .baseline
                .find_entry(&finding.fingerprint, finding.severity);
            entry.is_some_and(|entry| is_same_file(&entry.path))
        };
        findings.iter().map(is_recorded).collect()
    }

    /// Version 1 records no path, and gives one key to files such as `a-barChart.html` and
    /// `a-pieChart.html`. Such an entry identifies its file only if all of them have the finding.
    fn match_legacy_baseline(
        &mut self,
        findings: &[&mut Finding],
        paths: &HashSet<String>,
        options: &Options,
    ) -> Vec<bool> {
        let get_legacy_path = |path: &str| HashDetection::ByShape.strip_hashes(path);
        let get_distinct_path = |path: &str| HashDetection::ExceptWords.strip_hashes(path);
        let get_legacy_key =
            |finding: &Finding| create_key(finding, &get_legacy_path(&finding.fingerprint_path));
        let mut files_by_legacy_path = HashMap::<_, HashSet<_>>::new();
        for path in paths {
            (files_by_legacy_path
                .entry(get_legacy_path(path))
                .or_default())
            .insert(get_distinct_path(path));
        }
        let mut files_by_key = HashMap::<_, HashSet<_>>::new();
        for finding in findings {
            (files_by_key.entry(get_legacy_key(finding)).or_default())
                .insert(get_distinct_path(&finding.fingerprint_path));
        }
        let is_recorded = |finding: &&mut Finding| {
            let key = get_legacy_key(finding);
            let similar_files =
                files_by_legacy_path.get(&get_legacy_path(&finding.fingerprint_path));
            let is_ambiguous =
                similar_files.is_some_and(|files| files.len() > files_by_key[&key].len());
            let fingerprint = hash_next_occurrence(key, &mut self.legacy_occurrence_counts);
            !is_ambiguous
                && options
                    .baseline
                    .find_entry(&fingerprint, finding.severity)
                    .is_some()
        };
        findings.iter().map(is_recorded).collect()
    }

    fn identify_file(&mut self, name: &str, server: &Server, options: &Options) -> FileIdentity {
        let relative_path = get_relative_path(name, server, options);
        let mut find_containing_package = || {
            let directory = Path::new(name).canonicalize().ok()?.parent()?.to_owned();
            let package_name = self.package_names.entry(directory);
            package_name
                .or_insert_with_key(|directory| find_package_name(directory))
                .clone()
        };
        FileIdentity {
            stable_path: HashDetection::for_path(&relative_path).strip_hashes(&relative_path),
            relative_path,
            package_name: match server.input_kind {
                InputKind::Files | InputKind::Project => find_containing_package(),
                InputKind::Live => get_live_server_identity(server),
                _ => server.package_name.clone(),
            },
        }
    }
}

/// Returns the name that `server` reports and the hostname of its URL, or else its command.
fn get_live_server_identity(server: &Server) -> Option<String> {
    let wire = server.wire.as_ref()?;
    let server_info = wire
        .handshake
        .as_ref()
        .and_then(|handshake| handshake.server_info.as_deref());
    let name = server_info.map(|info| match info.rsplit_once(' ') {
        Some((name, version)) if version.contains(|c: char| c.is_ascii_digit()) => name,
        _ => info,
    });
    let url = url::Url::parse(&server.name).ok();
    match (name, url.as_ref().and_then(url::Url::host_str)) {
        // A snapshot that names no server has the name of its file.
        (None, None) => (!Path::new(&server.name).is_file()).then(|| server.name.clone()),
        (name, hostname) => Some(format!(
            "{}@{}",
            name.unwrap_or_default(),
            hostname.unwrap_or_default()
        )),
    }
}

/// Returns the text that identifies `finding` within the file `path`.
pub fn create_key(finding: &Finding, path: &str) -> String {
    let property_names = extract_property_names(&finding.location);
    [finding.rule, path, &finding.subject, &property_names].join("\0")
}

fn hash_next_occurrence(key: String, occurrence_counts: &mut HashMap<String, usize>) -> String {
    let digest = Sha256::new().chain_update(&key);
    let occurrence_count = occurrence_counts.entry(key).or_default();
    *occurrence_count += 1;
    let digest = digest
        .chain_update(format!("\0{occurrence_count}"))
        .finalize();
    digest[..12]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Returns `name` relative to the input. With a config file, the working directory has no effect.
fn get_relative_path(name: &str, server: &Server, options: &Options) -> String {
    if !server.input_kind.is_editable() {
        return name.strip_prefix(&server.name).unwrap_or(name).to_owned();
    }
    let resolve_relative_to_root = || {
        let root = Path::new(".")
            .join(&options.root_directory)
            .canonicalize()
            .ok()?;
        let path = Path::new(name).canonicalize().ok()?;
        Some(path.strip_prefix(root).ok()?.to_string_lossy().into_owned())
    };
    resolve_relative_to_root()
        .as_deref()
        .unwrap_or(name)
        .replace('\\', "/")
}

/// Returns the first property names at `location`. They distinguish similar findings in one file
/// and survive minification. Empty for minified code, where the surrounding text is unstable too.
fn extract_property_names(location: &Location) -> String {
    let highlighted_text = location
        .excerpt
        .text
        .get(location.excerpt.highlight.clone())
        .filter(|_| !location.is_minified);
    let highlighted_text = highlighted_text.unwrap_or_default().replace("...", " ");
    let names = highlighted_text.split('.').skip(1).map(|rest| {
        let end = rest.find(|c: char| !c.is_alphanumeric() && c != '_');
        &rest[..end.unwrap_or(rest.len())]
    });
    names.take(MAX_PROPERTY_NAMES).collect::<Vec<_>>().join(".")
}
