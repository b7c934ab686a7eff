//! Verifies a downloaded file against the digest that its registry lists.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::error::RegistryError;
use crate::source::digest::compute_file_digest;

type HashFunction = fn(&Path) -> std::io::Result<Vec<u8>>;

/// Ordered from the weakest. Old npm packages have only SHA-1.
const ALGORITHMS: [(&str, HashFunction); 4] = [
    ("sha1", compute_file_digest::<sha1::Sha1>),
    ("sha256", compute_file_digest::<sha2::Sha256>),
    ("sha384", compute_file_digest::<sha2::Sha384>),
    ("sha512", compute_file_digest::<sha2::Sha512>),
];

/// Ordered by the strength of its algorithm.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ExpectedDigest {
    /// An index into `ALGORITHMS`.
    algorithm_index: usize,
    bytes: Vec<u8>,
}

impl ExpectedDigest {
    pub fn from_hex(algorithm: &str, text: &str) -> Option<Self> {
        let parse_byte = |start| u8::from_str_radix(text.get(start..start + 2)?, 16).ok();
        let bytes: Option<_> = (0..text.len()).step_by(2).map(parse_byte).collect();
        Self::new(algorithm, bytes?)
    }

    /// Returns the strongest digest of a Subresource Integrity value.
    pub fn from_integrity(integrity: &str) -> Option<Self> {
        let digests = integrity.split_ascii_whitespace().filter_map(|item| {
            let (algorithm, encoded) = item.split('?').next()?.split_once('-')?;
            Self::new(algorithm, BASE64_STANDARD.decode(encoded).ok()?)
        });
        digests.max()
    }

    fn new(algorithm: &str, bytes: Vec<u8>) -> Option<Self> {
        let algorithm_index =
            (ALGORITHMS.iter()).position(|(name, _)| name.eq_ignore_ascii_case(algorithm))?;
        (!bytes.is_empty()).then_some(Self {
            algorithm_index,
            bytes,
        })
    }

    /// `origin` names where the digest was listed, for the error message.
    pub fn verify_file(&self, path: &Path, origin: &'static str) -> Result<(), RegistryError> {
        let (algorithm, hash_function) = ALGORITHMS[self.algorithm_index];
        match hash_function(path)? == self.bytes {
            true => Ok(()),
            false => Err(RegistryError::DigestMismatch { algorithm, origin }),
        }
    }
}
