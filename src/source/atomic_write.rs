//! File writes that lose neither the previous content on failure nor the file's attributes.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::{self, Path, PathBuf};

use same_file::Handle;

use super::temporary::{create_temporary_file, run_uninterrupted};

/// Linux's limit for the symbolic links in one path.
const MAX_SYMLINK_DEPTH: usize = 40;

/// Replaces the content of the file at `path`, preserving its owner, permissions, extended
/// attributes and links. A device, a pipe or an open stream such as `/dev/stdout` is appended to.
pub fn write_file_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    write_file(path, content, false)
}

/// Like [`write_file_atomically`], but only the file's owner can read it.
pub fn write_private_file_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    write_file(path, content, true)
}

/// Returns `true` if a write to `path` appends to a stream instead of replacing a file.
pub fn is_stream(path: &Path) -> bool {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => {
            refers_to(path, Handle::stdout())
                || refers_to(path, Handle::stderr())
                || iter_symlink_chain(path).any(|link| is_file_descriptor(&link))
        }
        metadata => metadata.is_ok(),
    }
}

/// Returns `true` if `path` is the regular file that `handle` has open.
pub fn refers_to(path: &Path, handle: io::Result<Handle>) -> bool {
    // Opening a named pipe would block.
    path.is_file() && matches!((Handle::from_path(path), handle), (Ok(a), Ok(b)) if a == b)
}

fn write_file(path: &Path, content: &[u8], is_private: bool) -> io::Result<()> {
    if is_stream(path) {
        return append_to_stream(path, content);
    }
    let path = path::absolute(path)?;
    let path = iter_symlink_chain(&path).last().unwrap_or(path);
    let directory = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let existing_metadata = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        metadata => Some(metadata?),
    };
    let created = create_temporary_file(|| {
        if is_private || existing_metadata.is_some() {
            tempfile::NamedTempFile::new_in(directory)
        } else {
            // A new file gets the default mode instead of that of a temporary file.
            tempfile::Builder::new().make_in(directory, |name| File::create_new(name))
        }
    });
    let (mut temporary_file, _guard) = match (created, existing_metadata) {
        (created, None) => created?,
        (Ok((file, guard)), Some(metadata))
            if copy_attributes(&path, &metadata, file.as_file(), is_private).is_ok() =>
        {
            (file, guard)
        }
        // The directory is read-only, or a new file cannot have this file's owner or hard links.
        (_, Some(_)) => return overwrite_in_place(&path, content, is_private),
    };
    temporary_file.as_file_mut().write_all(content)?;
    temporary_file.as_file().sync_all()?;
    match temporary_file.persist(&path).map_err(|error| error.error) {
        // A file that is mounted into a container cannot be renamed over.
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
            overwrite_in_place(&path, content, is_private)
        }
        result => result.map(drop),
    }
}

fn append_to_stream(path: &Path, content: &[u8]) -> io::Result<()> {
    // Reopening a standard stream would not advance the offset that it shares with the shell.
    if refers_to(path, Handle::stdout()) {
        io::stdout().write_all(content)
    } else if refers_to(path, Handle::stderr()) {
        io::stderr().write_all(content)
    } else {
        let mut stream = OpenOptions::new().append(true).open(path)?;
        stream.write_all(content)
    }
}

/// Yields `path`, then the target of each symbolic link. The last target need not exist.
fn iter_symlink_chain(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let follow_link = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow_link).take(MAX_SYMLINK_DEPTH)
}

/// Matches `/dev/fd/N` and `/proc/PID/fd/N`.
fn is_file_descriptor(path: &Path) -> bool {
    let directory = path.parent().and_then(|parent| parent.canonicalize().ok());
    directory.is_some_and(|directory| {
        directory.ends_with("fd")
            && (directory.starts_with("/proc") || directory.starts_with("/dev"))
    })
}

/// Fails if `replacement` cannot stand in for the file at `path`.
#[cfg(unix)]
fn copy_attributes(
    path: &Path,
    metadata: &Metadata,
    replacement: &File,
    is_private: bool,
) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    use xattr::FileExt;

    if metadata.nlink() > 1 {
        return Err(io::ErrorKind::TooManyLinks.into());
    }
    fchown(replacement, Some(metadata.uid()), Some(metadata.gid()))?;
    if is_private {
        return Ok(());
    }
    // Access control lists and security labels are extended attributes.
    for name in xattr::list(path).into_iter().flatten() {
        let value = xattr::get(path, &name)?;
        if value != replacement.get_xattr(&name)? {
            replacement.set_xattr(&name, &value.unwrap_or_default())?;
        }
    }
    replacement.set_permissions(metadata.permissions())
}

#[cfg(not(unix))]
fn copy_attributes(_: &Path, metadata: &Metadata, replacement: &File, _: bool) -> io::Result<()> {
    replacement.set_permissions(metadata.permissions())
}

/// Restores the previous content if the write fails.
fn overwrite_in_place(path: &Path, content: &[u8], is_private: bool) -> io::Result<()> {
    let previous_content = fs::read(path)?;
    let mut file = OpenOptions::new().write(true).open(path)?;
    if is_private {
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    let mut set_content = |bytes: &[u8]| {
        file.rewind()?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    run_uninterrupted(|| set_content(content).inspect_err(|_| drop(set_content(&previous_content))))
}
