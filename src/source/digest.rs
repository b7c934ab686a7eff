//! SHA-256 digests, in lowercase hexadecimal as `sha256sum` prints them.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

const BUFFER_BYTES: usize = 64 * 1024;

pub fn hash_text(text: &str) -> String {
    format_hexadecimal(&Sha256::digest(text))
}

pub fn hash_file(path: &Path) -> io::Result<String> {
    Ok(format_hexadecimal(&compute_file_digest::<Sha256>(path)?))
}

pub fn compute_file_digest<D: Digest>(path: &Path) -> io::Result<Vec<u8>> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
    let mut hasher = D::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let byte_count = chunk.len();
        reader.consume(byte_count);
    }
    Ok(hasher.finalize().to_vec())
}

pub fn format_hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
