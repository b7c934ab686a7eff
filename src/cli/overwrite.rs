//! Refuses an output path whose file is an input or another output.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use same_file::Handle;

use crate::model::Server;
use crate::source::atomic_write::{is_stream, refers_to};
use crate::{discovery, report};

/// The number of leading bytes by which an earlier HTML report is recognized.
const REPORT_PREFIX_BYTES: u64 = 1024;

/// The files that a command will replace.
pub struct OutputFiles(Vec<PathBuf>);

impl OutputFiles {
    /// Fails if two of `paths` are one file.
    pub fn from_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> anyhow::Result<Self> {
        let paths = paths.into_iter().map(|path| path.as_ref().to_owned());
        let paths: Vec<_> = paths
            .filter(|path| path != "-" && !is_stream(path))
            .collect();
        let mut resolved_paths = BTreeSet::new();
        for path in &paths {
            ensure!(
                resolved_paths.insert(resolve_output_path(path)),
                "{} is named for two outputs, and one would overwrite the other",
                path.display()
            );
        }
        Ok(Self(paths))
    }

    /// Fails if an output is one of `inputs`, or a source file in one of them. `-` is standard input.
    pub fn protect_inputs(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> anyhow::Result<()> {
        let existing_outputs: Vec<_> = self.0.iter().filter(|path| path.is_file()).collect();
        for input in inputs {
            for output in &existing_outputs {
                ensure!(
                    !is_part_of_input(output, input.as_ref()),
                    "{} is an input, and would be overwritten. Choose another output path",
                    output.display()
                );
            }
        }
        Ok(())
    }

    /// Fails if an output is a file from which one of `servers` was loaded.
    pub fn protect_sources(&self, servers: &[Server]) -> anyhow::Result<()> {
        let local_servers = servers
            .iter()
            .filter(|server| server.input_kind.is_editable());
        let sources: BTreeSet<_> = local_servers.flat_map(Server::iter_file_names).collect();
        // An HTML report that quotes bridge code may itself be discovered as a view.
        let outputs = self.0.iter().filter(|path| !is_replaceable(path));
        Self(outputs.cloned().collect()).protect_inputs(sources)
    }
}

fn is_part_of_input(output: &Path, input: &Path) -> bool {
    if input == "-" {
        return refers_to(output, Handle::stdin());
    }
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(directory), Ok(file)) if directory.is_dir() => {
            file.starts_with(directory)
                && discovery::is_project_file(&file)
                && !is_replaceable(&file)
        }
        _ => input.is_file() && refers_to(output, Handle::from_path(input)),
    }
}

/// Returns `true` for an empty file or an earlier HTML report.
pub fn is_replaceable(path: &Path) -> bool {
    let mut prefix = Vec::new();
    let read_prefix = |file: File| file.take(REPORT_PREFIX_BYTES).read_to_end(&mut prefix);
    File::open(path).and_then(read_prefix).is_ok()
        && (prefix.is_empty() || report::is_html_report(&String::from_utf8_lossy(&prefix)))
}

/// Canonicalizes `path`, or its parent directory if the file does not exist yet.
fn resolve_output_path(path: &Path) -> PathBuf {
    let resolve_in_parent = || {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    (path.canonicalize().ok().or_else(resolve_in_parent)).unwrap_or_else(|| path.to_owned())
}
