//! Serializes paths for worker jobs: `#[serde(with = "crate::source::path_serde")]`.
//!
//! serde's own implementation for `PathBuf` fails on a path that is not UTF-8.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A value that contains paths, and its equivalent with `OsString` in their place.
pub trait PathContainer {
    type Encoded: Serialize + DeserializeOwned;

    fn encode_paths(&self) -> Self::Encoded;
    fn decode_paths(encoded: Self::Encoded) -> Self;
}

pub fn serialize<T: PathContainer, S: Serializer>(
    value: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value.encode_paths().serialize(serializer)
}

pub fn deserialize<'de, T: PathContainer, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    T::Encoded::deserialize(deserializer).map(T::decode_paths)
}

impl PathContainer for PathBuf {
    type Encoded = OsString;

    fn encode_paths(&self) -> OsString {
        self.into()
    }

    fn decode_paths(encoded: OsString) -> Self {
        encoded.into()
    }
}

impl<T: PathContainer> PathContainer for Vec<T> {
    type Encoded = Vec<T::Encoded>;

    fn encode_paths(&self) -> Self::Encoded {
        self.iter().map(T::encode_paths).collect()
    }

    fn decode_paths(encoded: Self::Encoded) -> Self {
        encoded.into_iter().map(T::decode_paths).collect()
    }
}

impl PathContainer for Option<PathBuf> {
    type Encoded = Option<OsString>;

    fn encode_paths(&self) -> Self::Encoded {
        self.clone().map(Into::into)
    }

    fn decode_paths(encoded: Self::Encoded) -> Self {
        encoded.map(Into::into)
    }
}

impl<T: Clone + Serialize + DeserializeOwned> PathContainer for Option<(PathBuf, T)> {
    type Encoded = Option<(OsString, T)>;

    fn encode_paths(&self) -> Self::Encoded {
        self.clone().map(|(path, value)| (path.into(), value))
    }

    fn decode_paths(encoded: Self::Encoded) -> Self {
        encoded.map(|(path, value)| (path.into(), value))
    }
}
