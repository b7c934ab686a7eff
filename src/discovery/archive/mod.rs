//! Extracts an archive into a temporary directory, as npm, pip or tar would.
//!
//! Where these tools disagree about an archive, it could show the linter one file and install
//! another. Every such case is an error.

mod entry_paths;
mod extractor;
mod gzip;
mod tar_reader;
mod zip_reader;

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use self::extractor::ArchiveExtractor;
use self::gzip::GzipReader;
use crate::source::limits::{Limits, MIB};
use crate::source::{AnalysisError, Location};

/// Installers choose the format by extension. One file can be valid in both formats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArchiveFormat {
    Tar,
    /// A tar archive with the extension that the npm registry uses.
    Tgz,
    Zip,
    Wheel,
}

impl ArchiveFormat {
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "tar" | "gz" => Some(Self::Tar),
            "tgz" => Some(Self::Tgz),
            "zip" | "mcpb" | "dxt" => Some(Self::Zip),
            "whl" => Some(Self::Wheel),
            _ => None,
        }
    }
}

/// Returns the per-entry errors. On `Err`, the contents of `output_directory` must not be used.
pub fn unpack_archive(
    archive: &Path,
    format: ArchiveFormat,
    archive_name: &str,
    output_directory: &Path,
    limits: &Limits,
) -> Result<Vec<AnalysisError>, AnalysisError> {
    let mut extractor = ArchiveExtractor::new(format, archive_name, output_directory, limits);
    match extract_entries(archive, format, &mut extractor).and_then(|()| extractor.finish()) {
        Ok(errors) => Ok(errors),
        Err(_) if extractor.exceeds_size_limit() => Err(AnalysisError::new(
            Location::file_start(archive_name),
            format!(
                "the extracted size exceeds the archive size limit of {} MiB",
                limits.max_archive_bytes as f64 / MIB as f64
            ),
            "If you trust it, raise the limit with `--limit archive-size=…`.",
        )),
        Err(error) => Err(AnalysisError::new(
            Location::file_start(archive_name),
            format!("cannot be unpacked: {error}"),
            "Pass a complete zip or tar archive whose extension matches its format. Download it again if it is truncated or corrupt.",
        )),
    }
}

fn extract_entries(
    archive: &Path,
    format: ArchiveFormat,
    extractor: &mut ArchiveExtractor,
) -> io::Result<()> {
    if matches!(format, ArchiveFormat::Zip | ArchiveFormat::Wheel) {
        return zip_reader::extract_zip(archive, extractor);
    }
    let mut file = BufReader::new(File::open(archive)?);
    if file.fill_buf()?.starts_with(b"\x1f\x8b") {
        // The gzip trailer already detects truncation.
        return tar_reader::extract_tar(GzipReader::new(file), extractor).map(drop);
    }
    match tar_reader::extract_tar(file, extractor)? {
        true => Ok(()),
        false => Err(io::Error::other("the end-of-archive marker is missing")),
    }
}
