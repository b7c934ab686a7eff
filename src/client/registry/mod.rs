//! Downloads published packages from the user's configured registries. Runs no package code.

mod digest;
mod error;
mod fetch;
mod netrc;
mod npm;
mod npm_config;
mod package_spec;
mod pypi;
mod pypi_config;
mod server_json;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use digest::ExpectedDigest;
use error::RegistryError;
use fetch::{Registry, RegistryFetcher};
use npm_config::NpmConfig;
pub use package_spec::{Ecosystem, PackageSpec};
pub use server_json::{ServerListing, parse_server_json};
use url::Url;

use crate::source::limits::{Limits, MIB};
use crate::source::temporary::{TemporaryDirectory, run_uninterrupted};
use crate::source::{AnalysisError, Location, SourceFile};

const MAX_CONFIG_BYTES: u64 = 4 * MIB;

/// How much of the registry configuration in the working directory applies.
#[derive(Clone, Copy, PartialEq)]
pub enum ProjectConfigTrust {
    Full,
    /// The directory may be a third party's, so its config cannot read environment variables or
    /// select the recipient of the user's credentials.
    WithoutSecrets,
    Ignored,
}

/// One file of one version of a package, as a registry lists it.
struct Artifact {
    version: String,
    url: Url,
    /// The extension that selects the archive format.
    extension: &'static str,
    digest: ExpectedDigest,
    remarks: Vec<String>,
}

/// A verified archive, which is deleted on drop.
pub struct DownloadedPackage {
    /// The specifier of exactly this version, such as `npm:name@1.0.0`.
    pub display_name: String,
    pub version: String,
    pub path: PathBuf,
    pub remarks: Vec<String>,
    _directory: TemporaryDirectory,
}

type LazyConfig<T> =
    LazyLock<Result<T, RegistryError>, Box<dyn FnOnce() -> Result<T, RegistryError> + Send>>;

/// May be used from several threads. Each ecosystem's config is read on first use.
pub struct PackageDownloader {
    limits: Limits,
    npm_config: LazyConfig<NpmConfig>,
    python_indexes: LazyConfig<Vec<Registry>>,
    /// Keyed by the registry's ecosystem and URL, so that connections are reused.
    fetchers: Mutex<HashMap<(Ecosystem, Url), Arc<RegistryFetcher>>>,
}

impl PackageDownloader {
    pub fn new(trust: ProjectConfigTrust, limits: Limits) -> Self {
        Self {
            limits,
            npm_config: LazyLock::new(Box::new(move || NpmConfig::load(trust))),
            python_indexes: LazyLock::new(Box::new(move || pypi_config::load_indexes(trust))),
            fetchers: Mutex::default(),
        }
    }

    pub fn download_package(&self, spec: &PackageSpec) -> Result<DownloadedPackage, AnalysisError> {
        self.try_download_package(spec).map_err(|error| {
            let name = spec.to_string();
            let cause = format!("`{name}` could not be downloaded: {error}");
            AnalysisError::new(Location::file_start(&name), cause, error.get_help())
        })
    }

    fn try_download_package(&self, spec: &PackageSpec) -> Result<DownloadedPackage, RegistryError> {
        spec.validate_name()?;
        let (fetcher, mut artifact) = self.resolve_artifact(spec)?;
        let directory = TemporaryDirectory::create()?;
        let path = directory
            .path()
            .join(format!("package.{}", artifact.extension));
        let mut file = run_uninterrupted(|| File::create_new(&path))?;
        fetcher.download_file(&artifact.url, &mut file)?;
        artifact.digest.verify_file(&path, "the registry")?;
        if let Some(text) = &spec.sha256 {
            let digest = ExpectedDigest::from_hex("sha256", text).ok_or(RegistryError::NoDigest)?;
            digest.verify_file(&path, "`fileSha256`")?;
        }
        let is_configured = |url: &Url| {
            url.origin() == fetcher.registry.url.origin()
                || url.origin() == spec.ecosystem.get_default_registry().origin()
        };
        if let Some(url) = spec
            .listed_registry
            .as_ref()
            .filter(|url| !is_configured(url))
        {
            artifact.remarks.push(format!(
                "`registryBaseUrl` is `{}`, but the package was taken from your configured registry.",
                url.origin().ascii_serialization()
            ));
        }
        Ok(DownloadedPackage {
            display_name: spec.format_with_version(&artifact.version),
            version: artifact.version,
            path,
            remarks: artifact.remarks,
            _directory: directory,
        })
    }

    fn resolve_artifact(
        &self,
        spec: &PackageSpec,
    ) -> Result<(Arc<RegistryFetcher>, Artifact), RegistryError> {
        let registries = match spec.ecosystem {
            Ecosystem::Npm => {
                let config = self.npm_config.as_ref().map_err(Clone::clone)?;
                &vec![config.select_registry(&spec.name)?]
            }
            Ecosystem::Pypi => self.python_indexes.as_ref().map_err(Clone::clone)?,
        };
        // Only the first registry that has the package is used, which prevents dependency confusion.
        for registry in registries {
            let fetcher = self.get_fetcher(spec.ecosystem, registry)?;
            let artifact = match spec.ecosystem {
                Ecosystem::Npm => npm::resolve_artifact(spec, &fetcher)?,
                Ecosystem::Pypi => pypi::resolve_artifact(spec, &fetcher)?,
            };
            if let Some(artifact) = artifact {
                return Ok((fetcher, artifact));
            }
        }
        let origins = registries
            .iter()
            .map(|registry| registry.url.origin().ascii_serialization());
        Err(RegistryError::PackageNotFound(
            Vec::from_iter(origins).join(" or "),
        ))
    }

    fn get_fetcher(
        &self,
        ecosystem: Ecosystem,
        registry: &Registry,
    ) -> Result<Arc<RegistryFetcher>, RegistryError> {
        let mut fetchers = self.fetchers.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (ecosystem, registry.url.clone());
        if !fetchers.contains_key(&key) {
            let fetcher = RegistryFetcher::new(registry.clone(), self.limits)?;
            fetchers.insert(key.clone(), fetcher.into());
        }
        Ok(fetchers[&key].clone())
    }
}

/// Returns an empty string if `path` is not a regular file. An unreadable file is an error, since
/// ignoring it would send a private package's name to the public registry.
fn read_config_text(path: &Path) -> Result<String, RegistryError> {
    if !path.is_file() {
        return Ok(String::new());
    }
    let name = path.display().to_string();
    match SourceFile::open(&name, path, MAX_CONFIG_BYTES) {
        Ok(source) => Ok(source.text.clone()),
        Err(error) => Err(RegistryError::Config(format!("`{name}`: {}", error.cause))),
    }
}

/// Returns the environment variable `name`, unless it is empty.
fn read_variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

/// Expands a leading `~` to the home directory.
fn expand_home_directory(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(relative_path), Some(home)) => home.join(relative_path),
        _ => path.into(),
    }
}
