//! Download errors. A message names at most a URL's origin, since its other parts may hold a token.

use std::io;

use crate::client::error::ClientError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("{0}")]
    InvalidSpec(String),
    #[error("the registry configuration is invalid: {0}")]
    Config(String),
    #[error("the request to {origin} failed: {reason}")]
    Network { origin: String, reason: String },
    #[error("{origin} returned HTTP {status}")]
    HttpStatus { origin: String, status: u16 },
    #[error("the registry refers to {origin}, but {reason}")]
    RefusedUrl { origin: String, reason: String },
    #[error("the response is larger than the `{0}` limit")]
    TooLarge(&'static str),
    #[error("the registry's response is invalid: {0}")]
    InvalidResponse(String),
    #[error("no such package exists at {0}")]
    PackageNotFound(String),
    #[error("no version matches `{0}`")]
    VersionNotFound(String),
    #[error("it has no valid SHA digest to verify")]
    NoDigest,
    #[error("its {algorithm} digest differs from the one in {origin}")]
    DigestMismatch {
        algorithm: &'static str,
        origin: &'static str,
    },
    #[error("the temporary file could not be used: {0}")]
    TemporaryFile(String),
}

impl From<io::Error> for RegistryError {
    fn from(error: io::Error) -> Self {
        Self::TemporaryFile(error.to_string())
    }
}

impl RegistryError {
    pub fn from_client_error(url: &url::Url, error: ClientError) -> Self {
        let reason = match error {
            ClientError::Unreachable(reason) => reason,
            ClientError::Interrupted => "the connection was closed early".to_owned(),
            error => error.to_string(),
        };
        Self::Network {
            origin: url.origin().ascii_serialization(),
            reason,
        }
    }

    pub fn get_help(&self) -> &'static str {
        match self {
            Self::InvalidSpec(_) => {
                "Write `npm:NAME`, `npm:NAME@VERSION`, `pypi:NAME` or `pypi:NAME==VERSION`."
            }
            Self::Config(_) => {
                "Correct the setting in `.npmrc`, `pip.conf`, `uv.toml` or the environment."
            }
            Self::Network { .. } => "Check the registry's URL and the proxy environment variables.",
            Self::HttpStatus {
                status: 401 | 403, ..
            } => "Check your credentials for this registry.",
            Self::HttpStatus { .. } | Self::InvalidResponse(_) => {
                "Check the registry's URL, or try again later."
            }
            Self::TooLarge(_) => "If you trust the package, raise the limit with `--limit`.",
            Self::PackageNotFound(_) => {
                "Check the name. A private package needs its registry and credentials in your config."
            }
            Self::VersionNotFound(_) => "Omit the version to check the latest one.",
            Self::RefusedUrl { .. } | Self::NoDigest => {
                "If you trust the file, download it and pass its path."
            }
            Self::DigestMismatch { .. } => {
                "The file is corrupt or was replaced. Do not install it."
            }
            Self::TemporaryFile(_) => {
                "Check that the temporary directory is writable and has free space."
            }
        }
    }
}
