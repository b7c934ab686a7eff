//! Unpacking stays inside the output directory and below the size limit.
#![no_main]

use std::fs;
use std::path::Path;

use libfuzzer_sys::fuzz_target;
use mcp_app_lint::discovery::archive::{ArchiveFormat, unpack_archive};
use mcp_app_lint::source::limits::{Limits, MIB};
use mcp_app_lint::source::temporary::TemporaryDirectory;

fuzz_target!(|bytes: &[u8]| {
    let (format, bytes) = match bytes {
        [b'P', b'K', ..] => (ArchiveFormat::Wheel, bytes.to_vec()),
        [0x1f, 0x8b, ..] => (ArchiveFormat::Tgz, bytes.to_vec()),
        _ => (ArchiveFormat::Tgz, repair_tar_checksums(bytes)),
    };
    let directory = TemporaryDirectory::create().unwrap();
    let [archive_path, output_directory] =
        ["archive", "output"].map(|it| directory.path().join(it));
    fs::write(&archive_path, bytes).unwrap();
    fs::create_dir(&output_directory).unwrap();
    let limits = Limits {
        max_archive_bytes: MIB,
        ..Limits::default()
    };
    _ = unpack_archive(&archive_path, format, "archive", &output_directory, &limits);
    assert_eq!(directory.path().read_dir().unwrap().count(), 2);
    assert!(measure_tree(&output_directory, &output_directory) <= limits.max_archive_bytes);
});

/// Without this, almost every mutation of a header is rejected by its checksum.
fn repair_tar_checksums(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let blocks = bytes.as_chunks_mut::<512>().0.iter_mut();
    for header in blocks.filter(|block| block[257..].starts_with(b"ustar")) {
        header[148..156].fill(b' ');
        let checksum: u32 = header.iter().map(|&byte| u32::from(byte)).sum();
        header[148..156].copy_from_slice(format!("{checksum:07o}\0").as_bytes());
    }
    bytes
}

/// Returns the total size of the files under `path`, and asserts that no link leaves `root`.
fn measure_tree(path: &Path, root: &Path) -> u64 {
    let metadata = path.symlink_metadata().unwrap();
    if metadata.is_symlink() {
        assert!((path.canonicalize().ok()).is_none_or(|target| target.starts_with(root)));
        return 0;
    }
    if metadata.is_file() {
        return metadata.len();
    }
    (path.read_dir().unwrap())
        .map(|entry| measure_tree(&entry.unwrap().path(), root))
        .sum()
}
