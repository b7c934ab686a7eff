//! Selects a version's tarball from an npm registry's package metadata.

use std::collections::BTreeMap;

use nodejs_semver::{Range, Version};
use serde::Deserialize;
use url::Url;

use super::Artifact;
use super::digest::ExpectedDigest;
use super::error::RegistryError;
use super::fetch::RegistryFetcher;
use super::package_spec::{Ecosystem, PackageSpec};

const ACCEPT: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Packument {
    #[serde(rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    versions: BTreeMap<String, Manifest>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    dist: Distribution,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Distribution {
    tarball: String,
    integrity: Option<String>,
    shasum: Option<String>,
}

/// Returns `None` if the registry does not have the package.
pub fn resolve_artifact(
    spec: &PackageSpec,
    fetcher: &RegistryFetcher,
) -> Result<Option<Artifact>, RegistryError> {
    let Some(document) = fetcher.fetch_document(&spec.name.replace('/', "%2f"), ACCEPT)? else {
        return Ok(None);
    };
    let packument: Packument = serde_json::from_slice(&document.bytes).map_err(|error| {
        RegistryError::InvalidResponse(format!(
            "it is not npm package metadata (line {})",
            error.line()
        ))
    })?;
    let requirement = if spec.requirement.is_empty() {
        "latest"
    } else {
        &spec.requirement
    };
    let (version, Manifest { dist }) = (packument.select_version(requirement))
        .and_then(|version| packument.versions.get_key_value(version))
        .ok_or_else(|| RegistryError::VersionNotFound(requirement.to_owned()))?;
    let url = document
        .url
        .join(&dist.tarball)
        .ok()
        .filter(|_| !dist.tarball.is_empty());
    let url = url
        .ok_or_else(|| RegistryError::InvalidResponse("`dist.tarball` is not a URL".to_owned()))?;
    let digest = (dist
        .integrity
        .as_deref()
        .and_then(ExpectedDigest::from_integrity))
    .or_else(|| ExpectedDigest::from_hex("sha1", dist.shasum.as_deref()?));
    Ok(Some(Artifact {
        version: version.clone(),
        url: replace_default_registry(url, &fetcher.registry.url),
        extension: "tgz",
        digest: digest.ok_or(RegistryError::NoDigest)?,
        remarks: Vec::new(),
    }))
}

impl Packument {
    /// Like npm, prefers the `latest` tag to a higher version in the range.
    fn select_version(&self, requirement: &str) -> Option<&String> {
        // A tag must not stand in for the version whose name it has.
        let Ok(range) = Range::parse(requirement) else {
            return self.tags.get(requirement);
        };
        let parse_if_matching = |text: &str| {
            Version::parse(text)
                .ok()
                .filter(|version| range.satisfies(version))
        };
        let latest = self
            .tags
            .get("latest")
            .filter(|text| parse_if_matching(text).is_some());
        latest.or_else(|| {
            let matches = self
                .versions
                .keys()
                .filter_map(|text| Some((parse_if_matching(text)?, text)));
            matches.max().map(|(_, text)| text)
        })
    }
}

/// A mirror may list the tarball URLs of the default registry. npm gets them from the mirror too.
fn replace_default_registry(url: Url, registry_url: &Url) -> Url {
    if url.host() != Ecosystem::Npm.get_default_registry().host() {
        return url;
    }
    let mut mirror_url = registry_url.clone();
    mirror_url.set_path(&format!(
        "{}{}",
        registry_url.path().trim_end_matches('/'),
        url.path()
    ));
    mirror_url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gets_default_registry_tarball_from_mirror() {
        let mirror_url = Url::parse("https://mirror.example/npm/").unwrap();
        let default_url = Ecosystem::Npm
            .get_default_registry()
            .join("a/-/a-1.0.0.tgz")
            .unwrap();
        assert_eq!(
            replace_default_registry(default_url, &mirror_url).as_str(),
            "https://mirror.example/npm/a/-/a-1.0.0.tgz"
        );
        let other_url = Url::parse("https://files.example/a.tgz").unwrap();
        assert_eq!(
            replace_default_registry(other_url.clone(), &mirror_url),
            other_url
        );
    }
}
