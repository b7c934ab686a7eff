//! Selects a release's file from a Python index that implements PEP 691 (JSON) or PEP 503 (HTML).

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};

use pep440_rs::{Operator, Version, VersionSpecifiers};
use scraper::{Html, Selector};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::Artifact;
use super::digest::ExpectedDigest;
use super::error::RegistryError;
use super::fetch::{Document, RegistryFetcher};
use super::package_spec::PackageSpec;
use crate::model::text::{format_code, format_count};
use crate::source::package_name::normalize_python_name;

const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html; q=0.2, text/html; q=0.1";

#[derive(Deserialize)]
struct ProjectPage {
    files: Vec<IndexFile>,
}

#[derive(Deserialize)]
struct IndexFile {
    filename: String,
    url: String,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
    /// `true`, or the reason as a string.
    #[serde(default)]
    yanked: Value,
}

/// Ordered by pip's preference, from the lowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DistributionKind {
    ForeignWheel,
    Source,
    PureWheel,
    NativeWheel,
}

struct Distribution<'a> {
    file: &'a IndexFile,
    version: Version,
    kind: DistributionKind,
    /// A wheel's build tag, which breaks ties.
    build_number: u64,
    extension: &'static str,
}

/// Returns `None` if the index does not have the project.
pub fn resolve_artifact(
    spec: &PackageSpec,
    fetcher: &RegistryFetcher,
) -> Result<Option<Artifact>, RegistryError> {
    let specifiers: VersionSpecifiers = spec.requirement.parse().map_err(|_| {
        RegistryError::InvalidSpec(format!(
            "`{}` is not a PEP 440 version specifier",
            spec.requirement
        ))
    })?;
    let Some(document) = fetcher.fetch_document(&format!("{}/", spec.name), ACCEPT)? else {
        return Ok(None);
    };
    let (base_url, files) = parse_project_page(document)?;
    let mut distributions: Vec<_> = files
        .iter()
        .filter_map(|file| parse_file_name(file, &spec.name))
        .collect();
    let is_pinned = (specifiers.iter())
        .any(|specifier| matches!(specifier.operator(), Operator::Equal | Operator::ExactEqual));
    distributions
        .retain(|it| specifiers.contains(&it.version) && (is_pinned || !it.file.is_yanked()));
    let allows_prereleases = specifiers
        .iter()
        .any(|specifier| specifier.any_prerelease());
    let selected = distributions.iter().max_by_key(|it| {
        let sha256 = it.file.hashes.get("sha256").zip(spec.sha256.as_ref());
        (
            sha256.is_some_and(|(actual, expected)| actual.eq_ignore_ascii_case(expected)),
            !it.file.is_yanked(),
            allows_prereleases || !it.version.any_prerelease(),
            (&it.version, it.kind, it.build_number, &it.file.filename),
        )
    });
    let selected = selected.ok_or_else(|| RegistryError::VersionNotFound(spec.to_string()))?;
    let digests = (selected.file.hashes.iter())
        .filter_map(|(algorithm, text)| ExpectedDigest::from_hex(algorithm, text));
    let url = base_url.join(&selected.file.url);
    Ok(Some(Artifact {
        version: selected.version.to_string(),
        url: url
            .map_err(|_| RegistryError::InvalidResponse("a file's URL is not valid".to_owned()))?,
        extension: selected.extension,
        digest: digests.max().ok_or(RegistryError::NoDigest)?,
        remarks: vec![describe_selection(selected, &distributions)],
    }))
}

fn describe_selection(selected: &Distribution, distributions: &[Distribution]) -> String {
    let file_count = distributions
        .iter()
        .filter(|it| it.version == selected.version)
        .count();
    let mut remark = format!(
        "The checked file is {}",
        format_code(&selected.file.filename)
    );
    if file_count > 1 {
        remark += &format!(
            "; the release has {}",
            format_count(file_count - 1, "other file")
        );
    }
    remark
        + if selected.file.is_yanked() {
            ". It was yanked."
        } else {
            "."
        }
}

impl IndexFile {
    fn is_yanked(&self) -> bool {
        self.yanked == true || self.yanked.is_string()
    }
}

/// Returns the base URL of the files' URLs, and the files.
fn parse_project_page(document: Document) -> Result<(Url, Vec<IndexFile>), RegistryError> {
    if document.bytes.trim_ascii_start().starts_with(b"{") {
        let page: ProjectPage = serde_json::from_slice(&document.bytes).map_err(|error| {
            RegistryError::InvalidResponse(format!(
                "it is not a project page (line {})",
                error.line()
            ))
        })?;
        return Ok((document.url, page.files));
    }
    let html = Html::parse_document(&String::from_utf8_lossy(&document.bytes));
    let [base_selector, link_selector] =
        ["base[href]", "a[href]"].map(|text| Selector::parse(text).expect("the selector is valid"));
    let base_element = html.select(&base_selector).next();
    let base_url = base_element.and_then(|element| document.url.join(element.attr("href")?).ok());
    let files = html.select(&link_selector).filter_map(|link| {
        let href = link.attr("href")?;
        let (url, fragment) = href.split_once('#').unwrap_or((href, ""));
        let filename = url.split('?').next()?.rsplit('/').next()?;
        Some(IndexFile {
            filename: percent_encoding::percent_decode_str(filename)
                .decode_utf8_lossy()
                .into_owned(),
            url: url.to_owned(),
            hashes: url::form_urlencoded::parse(fragment.as_bytes())
                .into_owned()
                .collect(),
            yanked: link.attr("data-yanked").into(),
        })
    });
    Ok((base_url.unwrap_or(document.url), files.collect()))
}

/// Returns `None` unless `file` is a wheel or a source distribution of `project_name`.
fn parse_file_name<'a>(file: &'a IndexFile, project_name: &str) -> Option<Distribution<'a>> {
    let (stem, extension) = ["whl", "tar.gz", "zip"].into_iter().find_map(|extension| {
        Some((
            file.filename.strip_suffix(extension)?.strip_suffix('.')?,
            extension,
        ))
    })?;
    let (name, version, build_tag, kind) = match Vec::from_iter(stem.split('-'))[..] {
        _ if extension != "whl" => {
            let (name, version) = stem.rsplit_once('-')?;
            (name, version, "", DistributionKind::Source)
        }
        [name, version, _, _, platform] => (name, version, "", classify_wheel(platform)),
        [name, version, build_tag, _, _, platform] => {
            (name, version, build_tag, classify_wheel(platform))
        }
        _ => return None,
    };
    let build_digits = build_tag.split(|c: char| !c.is_ascii_digit()).next()?;
    (normalize_python_name(name) == project_name).then_some(Distribution {
        file,
        version: version.parse().ok()?,
        kind,
        build_number: build_digits.parse().unwrap_or_default(),
        extension,
    })
}

fn classify_wheel(platform_tag: &str) -> DistributionKind {
    let system_tag = match OS {
        "macos" => "macosx",
        "windows" => "win",
        _ => "manylinux",
    };
    let architecture_tags: &[&str] = match ARCH {
        "x86_64" => &["x86_64", "amd64", "universal2"],
        "aarch64" => &["aarch64", "arm64", "universal2"],
        _ => &[ARCH],
    };
    let is_native = |tag: &str| {
        tag.starts_with(system_tag) && architecture_tags.iter().any(|suffix| tag.ends_with(suffix))
    };
    match platform_tag {
        "any" => DistributionKind::PureWheel,
        _ if platform_tag.split('.').any(is_native) => DistributionKind::NativeWheel,
        _ => DistributionKind::ForeignWheel,
    }
}
