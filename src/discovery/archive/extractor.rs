//! Writes archive entries inside the output directory, within the size limit.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::mem;
use std::path::{Path, PathBuf};

use super::ArchiveFormat;
use super::entry_paths::{
    find_merged_directories, get_collision_key, get_install_path, sanitize_entry_path,
};
use crate::source::limits::Limits;
use crate::source::paths::normalize_path;
use crate::source::temporary::run_uninterrupted;
use crate::source::{AnalysisError, Location};

/// The minimum size that an entry or a directory counts toward `max_archive_bytes`.
const MIN_ENTRY_BYTES: u64 = 4096;
/// Removing a directory needs one file descriptor per level.
const MAX_PATH_DEPTH: usize = 128;
const MAX_REPORTED_ERRORS: usize = 20;

pub struct ArchiveExtractor<'a> {
    format: ArchiveFormat,
    archive_name: &'a str,
    output_directory: &'a Path,
    limits: &'a Limits,
    used_bytes: u64,
    /// The number of zero blocks so far. Tools differ in which of them ends the archive.
    section_index: u64,
    /// Keyed by `get_collision_key`.
    written_files: BTreeMap<String, WrittenFile>,
    file_names: Vec<String>,
    /// Pairs of an entry name and its target. No link exists while files are written.
    pending_symlinks: Vec<(String, String)>,
    errors: Vec<AnalysisError>,
}

struct WrittenFile {
    name: String,
    path: PathBuf,
    section_index: u64,
}

impl<'a> ArchiveExtractor<'a> {
    pub fn new(
        format: ArchiveFormat,
        archive_name: &'a str,
        output_directory: &'a Path,
        limits: &'a Limits,
    ) -> Self {
        Self {
            format,
            archive_name,
            output_directory,
            limits,
            used_bytes: 0,
            section_index: 0,
            written_files: BTreeMap::new(),
            file_names: Vec::new(),
            pending_symlinks: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub fn exceeds_size_limit(&self) -> bool {
        self.used_bytes > self.limits.max_archive_bytes
    }

    /// Counts an entry of `size` bytes toward the limit.
    pub fn reserve_bytes(&mut self, size: u64) -> io::Result<()> {
        self.add_used_bytes(size.max(MIN_ENTRY_BYTES))
    }

    pub fn start_section(&mut self, separator_bytes: u64) -> io::Result<()> {
        self.section_index += 1;
        self.add_used_bytes(separator_bytes)
    }

    /// A repeated name replaces the earlier file. Does not always read `content` to its end.
    pub fn write_file(&mut self, name: &str, content: &mut impl Read) -> io::Result<()> {
        let Some(path) = self.prepare_path(name)? else {
            return Ok(());
        };
        self.file_names.push(name.to_owned());
        let rival_file = (self.record_file(name, &path))
            .filter(|it| it.name != name || it.section_index != self.section_index);
        let rival_content = rival_file.as_ref().map(|it| fs::read(&it.path));
        let mut file = run_uninterrupted(|| match File::create_new(&path) {
            // Truncating the file would also change its hard links.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                fs::remove_file(&path).and_then(|()| File::create_new(&path))
            }
            result => result,
        })?;
        // One byte over `max_view_bytes` is enough for the file to be rejected when it is read.
        let read_limit = self.limits.max_view_bytes.saturating_add(1);
        io::copy(&mut content.take(read_limit), &mut file)?;
        if let Some((rival_file, rival_content)) = rival_file.zip(rival_content)
            && rival_content? != fs::read(&path)?
        {
            self.report_collision(name, &rival_file.name);
        }
        Ok(())
    }

    /// npm skips links, while pip and tar create them, so a link must not replace a file.
    pub fn create_hard_link(&mut self, name: &str, target: &str) -> io::Result<()> {
        let target_path = sanitize_entry_path(target).map(|it| self.output_directory.join(it));
        let Some(target_path) = target_path.filter(|it| it.is_file()) else {
            self.report_external_link(name, target);
            return Ok(());
        };
        // GNU tar writes a file that is listed twice as a link to itself.
        if name != target
            && let Some(path) = self.prepare_link_path(name)?
        {
            self.reserve_bytes(target_path.metadata()?.len())?;
            run_uninterrupted(|| fs::hard_link(target_path, &path))?;
            self.record_file(name, &path);
        }
        Ok(())
    }

    pub fn defer_symlink(&mut self, name: &str, target: &str) {
        (self.pending_symlinks).push((name.to_owned(), target.to_owned()));
    }

    /// Handles a directory, a device or a FIFO, which only some tools create in place of a file.
    pub fn skip_entry(&mut self, name: &str) {
        let key = sanitize_entry_path(name).map(|path| get_collision_key(&path));
        if let Some(file) = key.and_then(|key| self.written_files.get(&key)) {
            self.report_collision(name, &file.name.clone());
        }
    }

    /// Creates the symbolic links, and returns the per-entry errors.
    pub fn finish(&mut self) -> io::Result<Vec<AnalysisError>> {
        for (name, target) in mem::take(&mut self.pending_symlinks) {
            self.create_symlink(&name, &target)?;
        }
        if matches!(self.format, ArchiveFormat::Tar | ArchiveFormat::Tgz)
            && let Some([first, second]) = find_merged_directories(&self.file_names, self.format)
        {
            self.report_ambiguity(format!(
                "npm merges the top-level directories `{first}` and `{second}`, but tar does not"
            ));
        }
        Ok(mem::take(&mut self.errors))
    }

    pub fn report_ambiguity(&mut self, cause: String) {
        self.report_error(
            cause,
            "The installed files depend on the tool or file system. Install the package, and check its directory with `--untrusted`.",
        );
    }

    /// The target is stored without `..`, so that no chain of links leaves the output directory.
    fn create_symlink(&mut self, name: &str, target: &str) -> io::Result<()> {
        let Some(path) = self.prepare_link_path(name)? else {
            return Ok(());
        };
        let target_path = normalize_path(&path.with_file_name("").join(target));
        if Path::new(target).has_root() || !target_path.starts_with(self.output_directory) {
            self.report_external_link(name, target);
            return Ok(());
        }
        // Windows needs a privilege to create a symbolic link.
        run_uninterrupted(|| {
            cfg_select! {
                unix => std::os::unix::fs::symlink(target_path, path),
                _ => fs::hard_link(target_path, path),
            }
        })
    }

    /// Creates the parent directories of the entry `name`. Returns `None` if it has no valid path.
    fn prepare_path(&mut self, name: &str) -> io::Result<Option<PathBuf>> {
        let Some(relative_path) = get_install_path(name, self.format) else {
            self.report_error(
                format!("the entry `{name}` points outside the archive, and was not unpacked"),
                "No packaging tool writes such a path. Do not install this archive.",
            );
            return Ok(None);
        };
        if relative_path.iter().count() > MAX_PATH_DEPTH {
            return Err(io::Error::other(format!(
                "an entry's path has more than {MAX_PATH_DEPTH} components"
            )));
        }
        let path = self.output_directory.join(relative_path);
        let missing_directories: Vec<_> = (path.ancestors().skip(1))
            .take_while(|directory| !directory.is_dir())
            .collect();
        for directory in missing_directories.into_iter().rev() {
            self.reserve_bytes(0)?;
            run_uninterrupted(|| fs::create_dir(directory))?;
        }
        Ok(Some(path))
    }

    /// Like `prepare_path`, but returns `None` if another entry has the path.
    fn prepare_link_path(&mut self, name: &str) -> io::Result<Option<PathBuf>> {
        let path = self.prepare_path(name)?;
        let is_occupied = path.as_ref().is_some_and(|path| {
            path.symlink_metadata().is_ok() || self.written_files.contains_key(&self.get_key(path))
        });
        if is_occupied {
            self.report_ambiguity(format!("the link `{name}` has the path of another entry"));
        }
        Ok(path.filter(|_| !is_occupied))
    }

    /// Returns the earlier file with the same collision key.
    fn record_file(&mut self, name: &str, path: &Path) -> Option<WrittenFile> {
        let file = WrittenFile {
            name: name.to_owned(),
            path: path.to_owned(),
            section_index: self.section_index,
        };
        self.written_files.insert(self.get_key(path), file)
    }

    fn get_key(&self, path: &Path) -> String {
        get_collision_key(path.strip_prefix(self.output_directory).unwrap_or(path))
    }

    fn add_used_bytes(&mut self, bytes: u64) -> io::Result<()> {
        self.used_bytes = self.used_bytes.saturating_add(bytes);
        match self.exceeds_size_limit() {
            true => Err(io::ErrorKind::FileTooLarge.into()),
            false => Ok(()),
        }
    }

    fn report_collision(&mut self, name: &str, earlier_name: &str) {
        self.report_ambiguity(format!(
            "only some installers replace the entry `{earlier_name}` with the later entry `{name}`"
        ));
    }

    fn report_external_link(&mut self, name: &str, target: &str) {
        self.report_error(
            format!("the link `{name}` points to `{target}`, which is not in the archive"),
            "Pack the target of the link in its place.",
        );
    }

    fn report_error(&mut self, cause: String, help: &str) {
        if self.errors.len() < MAX_REPORTED_ERRORS {
            let location = Location::file_start(self.archive_name);
            self.errors.push(AnalysisError::new(location, cause, help));
        }
    }
}
