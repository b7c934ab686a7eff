//! The file system for `oxc_resolver`, whose own would read a manifest that is a device or a FIFO.

use std::io;
use std::path::{Path, PathBuf};

use oxc_resolver::{FileMetadata, FileSystem, FileSystemOs, ResolveError};

use super::SourceFile;
use super::limits::MIB;

const MAX_MANIFEST_BYTES: u64 = 8 * MIB;

pub struct BoundedFileSystem(FileSystemOs);

impl FileSystem for BoundedFileSystem {
    fn new() -> Self {
        Self(FileSystemOs::new())
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        if !path.is_file() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let source = SourceFile::open(&path.to_string_lossy(), path, MAX_MANIFEST_BYTES);
        Ok(source.map_err(io::Error::other)?.text.clone())
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.0.metadata(path)
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.0.symlink_metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        self.0.read_link(path)
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.0.canonicalize(path)
    }
}
