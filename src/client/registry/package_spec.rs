//! Package specifiers: `npm:NAME[@VERSION]` and `pypi:NAME[==VERSION]`.

use std::fmt;

use url::Url;

use super::error::RegistryError;
use crate::source::package_name::normalize_python_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ecosystem {
    Npm,
    Pypi,
}

impl Ecosystem {
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Npm, Self::Pypi]
            .into_iter()
            .find(|ecosystem| ecosystem.as_str().eq_ignore_ascii_case(name))
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pypi => "pypi",
        }
    }

    pub(super) fn get_default_registry(self) -> Url {
        let url = match self {
            Self::Npm => "https://registry.npmjs.org/",
            Self::Pypi => "https://pypi.org/simple/",
        };
        Url::parse(url).expect("the URL is valid")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PackageSpec {
    pub ecosystem: Ecosystem,
    /// Normalized for PyPI.
    pub name: String,
    /// An npm version, range or tag, or PEP 440 specifiers. Empty for the latest version.
    pub(super) requirement: String,
    /// The `fileSha256` of a `server.json`.
    pub(super) sha256: Option<String>,
    /// The `registryBaseUrl` of a `server.json`. It is never contacted.
    pub(super) listed_registry: Option<Url>,
}

impl PackageSpec {
    /// Returns `None` if `text` has no ecosystem prefix. The rest is validated on download.
    pub fn parse(text: &str) -> Option<Self> {
        let (prefix, rest) = text.split_once(':')?;
        let ecosystem = Ecosystem::from_name(prefix)?;
        let is_separator = |&(index, character): &(usize, char)| match ecosystem {
            Ecosystem::Npm => character == '@' && index > 0,
            Ecosystem::Pypi => "@=<>!~".contains(character),
        };
        let name_length = rest
            .char_indices()
            .find(is_separator)
            .map_or(rest.len(), |(index, _)| index);
        let (name, requirement) = rest.split_at(name_length);
        Some(Self::new(
            ecosystem,
            name,
            requirement.trim_start_matches('@'),
        ))
    }

    /// For PyPI, a `requirement` without an operator is an exact version.
    pub(super) fn new(ecosystem: Ecosystem, name: &str, requirement: &str) -> Self {
        let (name, requirement) = match (ecosystem, requirement.trim()) {
            (Ecosystem::Npm, requirement) => (name.trim().to_owned(), requirement.to_owned()),
            (Ecosystem::Pypi, requirement) => (
                // Extras select dependencies, which are not downloaded.
                normalize_python_name(name.split('[').next().unwrap_or_default().trim()),
                match requirement {
                    "" | "latest" => String::new(),
                    _ if requirement.starts_with(char::is_alphanumeric) => {
                        format!("=={requirement}")
                    }
                    _ => requirement.to_owned(),
                },
            ),
        };
        Self {
            ecosystem,
            name,
            requirement,
            sha256: None,
            listed_registry: None,
        }
    }

    /// Ensures that the name is one path segment of a URL, apart from an npm scope.
    pub(super) fn validate_name(&self) -> Result<(), RegistryError> {
        let is_segment = |text: &str| {
            let is_valid_character = |c: char| c.is_ascii_alphanumeric() || "-_.~".contains(c);
            !text.is_empty() && !text.starts_with('.') && text.chars().all(is_valid_character)
        };
        let scoped_name = self
            .name
            .strip_prefix('@')
            .and_then(|name| name.split_once('/'));
        let is_valid = match (self.ecosystem, scoped_name) {
            (Ecosystem::Npm, Some((scope, name))) => is_segment(scope) && is_segment(name),
            _ => is_segment(&self.name),
        };
        let create_error =
            || RegistryError::InvalidSpec("the package name is not valid".to_owned());
        is_valid.ok_or_else(create_error)
    }

    pub(super) fn format_with_version(&self, version: &str) -> String {
        Self::new(self.ecosystem, &self.name, version).to_string()
    }
}

impl fmt::Display for PackageSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let needs_separator = self.ecosystem == Ecosystem::Npm && !self.requirement.is_empty();
        let separator = if needs_separator { "@" } else { "" };
        write!(
            formatter,
            "{}:{}{separator}{}",
            self.ecosystem.as_str(),
            self.name,
            self.requirement
        )
    }
}
