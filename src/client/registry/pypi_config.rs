//! Reads the Python package indexes from the settings of uv and pip.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::error::RegistryError;
use super::fetch::Registry;
use super::package_spec::Ecosystem;
use super::{ProjectConfigTrust, expand_home_directory, netrc, read_config_text, read_variable};

/// Keyed by option name, such as `index-url`.
type PipOptions = BTreeMap<String, String>;

/// The index settings of one source, in the shape of `uv.toml`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct IndexSettings {
    index: Vec<Index>,
    index_url: Option<String>,
    extra_index_url: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Index {
    name: Option<String>,
    url: String,
    default: bool,
    /// uv uses it only for the packages that a project pins to it.
    explicit: bool,
}

/// Returns the indexes in search order: every extra index, then the default index.
pub fn load_indexes(trust: ProjectConfigTrust) -> Result<Vec<Registry>, RegistryError> {
    let mut pip_options = read_pip_files()?;
    let ca_file = read_variable("PIP_CERT").or(pip_options.remove("cert"));
    let pip_extra_urls =
        read_variable("PIP_EXTRA_INDEX_URL").or(pip_options.remove("extra-index-url"));
    let mut sources = vec![read_uv_environment()];
    sources.push(IndexSettings {
        index_url: read_variable("PIP_INDEX_URL"),
        ..IndexSettings::default()
    });
    sources.extend(read_uv_files(trust)?);
    sources.push(IndexSettings {
        index: Vec::new(),
        index_url: pip_options.remove("index-url"),
        extra_index_url: split_words(pip_extra_urls),
    });
    let (default_indexes, extra_indexes): (Vec<_>, Vec<_>) = sources
        .into_iter()
        .flat_map(IndexSettings::into_indexes)
        .partition(|index| index.default);
    let public_index = Index::parse(Ecosystem::Pypi.get_default_registry().as_str(), true);
    let default_index = default_indexes.into_iter().next().unwrap_or(public_index);
    let registries = extra_indexes.iter().chain([&default_index]).map(|index| {
        Ok(Registry {
            ca_file: ca_file.as_deref().map(expand_home_directory),
            ..index.to_registry()?
        })
    });
    registries.collect()
}

impl IndexSettings {
    fn into_indexes(self) -> impl Iterator<Item = Index> {
        let indexes = self.index.into_iter().filter(|index| !index.explicit);
        indexes
            .chain(
                self.extra_index_url
                    .into_iter()
                    .map(|url| Index::parse(&url, false)),
            )
            .chain(self.index_url.map(|url| Index::parse(&url, true)))
    }
}

impl Index {
    /// Parses `URL` or `NAME=URL`.
    fn parse(text: &str, default: bool) -> Self {
        let named = text.split_once('=').filter(|(name, _)| !name.contains(':'));
        Self {
            name: named.map(|(name, _)| name.to_owned()),
            url: named.map_or(text, |(_, url)| url).to_owned(),
            default,
            explicit: false,
        }
    }

    /// The credentials are those in uv's variables for the index's name, in the URL, or in `.netrc`.
    fn to_registry(&self) -> Result<Registry, RegistryError> {
        let setting = if self.default {
            "index-url"
        } else {
            "extra-index-url"
        };
        let mut registry = Registry::parse(&self.url, setting)?;
        let [user_name, password] = ["USERNAME", "PASSWORD"].map(|suffix| {
            let name = self
                .name
                .as_ref()?
                .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            read_variable(&format!("UV_INDEX_{}_{suffix}", name.to_ascii_uppercase()))
        });
        if user_name.is_some() || password.is_some() {
            registry.add_login(
                &user_name.unwrap_or_default(),
                &password.unwrap_or_default(),
            );
        } else if registry.credentials.is_empty()
            && let Some((user_name, password)) =
                netrc::find_login(registry.url.host_str().unwrap_or_default())?
        {
            registry.add_login(&user_name, &password);
        }
        Ok(registry)
    }
}

fn split_words(text: Option<String>) -> Vec<String> {
    text.unwrap_or_default()
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

fn read_uv_environment() -> IndexSettings {
    let extra_indexes = split_words(read_variable("UV_INDEX"));
    IndexSettings {
        index: extra_indexes
            .iter()
            .map(|text| Index::parse(text, false))
            .collect(),
        index_url: read_variable("UV_DEFAULT_INDEX").or(read_variable("UV_INDEX_URL")),
        extra_index_url: split_words(read_variable("UV_EXTRA_INDEX_URL")),
    }
}

/// Returns the settings of the project, the user and the system, in this order.
fn read_uv_files(trust: ProjectConfigTrust) -> Result<Vec<IndexSettings>, RegistryError> {
    if let Some(path) = read_variable("UV_CONFIG_FILE") {
        return Ok(Vec::from_iter(read_uv_file(&expand_home_directory(&path))?));
    }
    if read_variable("UV_NO_CONFIG").is_some_and(|value| !matches!(&*value, "0" | "false")) {
        return Ok(Vec::new());
    }
    let current_directory = env::current_dir().unwrap_or_default();
    // An index's name selects the variables that hold its credentials, so this needs full trust.
    let project_directories = current_directory
        .ancestors()
        .filter(|_| trust == ProjectConfigTrust::Full);
    let project_settings = project_directories
        .flat_map(|directory| ["uv.toml", "pyproject.toml"].map(|name| directory.join(name)))
        .find_map(|path| read_uv_file(&path).transpose());
    let directories = [get_user_config_directory()]
        .into_iter()
        .chain(list_system_config_directories());
    let other_settings =
        directories.filter_map(|directory| read_uv_file(&directory.join("uv/uv.toml")).transpose());
    project_settings.into_iter().chain(other_settings).collect()
}

/// Returns `None` if the file is missing, or is a `pyproject.toml` without `[tool.uv]`.
fn read_uv_file(path: &Path) -> Result<Option<IndexSettings>, RegistryError> {
    // The parser's message may quote a password.
    let create_error = |_| {
        RegistryError::Config(format!(
            "`{}` has invalid TOML or index settings",
            path.display()
        ))
    };
    let root = toml::Value::Table(read_config_text(path)?.parse().map_err(create_error)?);
    let table = match path.ends_with("pyproject.toml") {
        true => root.get("tool").and_then(|tool| tool.get("uv")),
        false => path.is_file().then_some(&root),
    };
    table
        .map(|table| table.clone().try_into().map_err(create_error))
        .transpose()
}

/// A later file overrides an earlier one, and `[install]` overrides `[global]`.
fn read_pip_files() -> Result<PipOptions, RegistryError> {
    let mut sections = BTreeMap::<String, PipOptions>::new();
    for path in list_pip_files() {
        parse_pip_file(&read_config_text(&path)?, &mut sections);
    }
    let used_sections = ["global", "install"]
        .into_iter()
        .filter_map(|name| sections.remove(name));
    Ok(used_sections
        .flatten()
        .filter(|(_, value)| !value.is_empty())
        .collect())
}

fn list_pip_files() -> Vec<PathBuf> {
    let (file_name, legacy_directory, null_device) = match cfg!(windows) {
        true => ("pip.ini", "~/pip", "nul"),
        false => ("pip.conf", "~/.pip", "/dev/null"),
    };
    let explicit_path = read_variable("PIP_CONFIG_FILE").map(PathBuf::from);
    if explicit_path
        .as_ref()
        .is_some_and(|path| path == null_device)
    {
        return Vec::new();
    }
    let mut directories: Vec<_> = list_system_config_directories()
        .iter()
        .rev()
        .map(|directory| directory.join("pip"))
        .collect();
    directories.extend(cfg!(unix).then(|| "/etc".into()));
    if !explicit_path.as_ref().is_some_and(|path| path.exists()) {
        directories.extend([
            expand_home_directory(legacy_directory),
            get_user_config_directory().join("pip"),
        ]);
        directories.extend(
            cfg!(target_os = "macos")
                .then(|| expand_home_directory("~/Library/Application Support/pip")),
        );
    }
    directories.extend(read_variable("VIRTUAL_ENV").map(PathBuf::from));
    directories
        .iter()
        .map(|directory| directory.join(file_name))
        .chain(explicit_path)
        .collect()
}

/// Parses the syntax of Python's `configparser`, in which an indented line continues a value.
fn parse_pip_file(text: &str, sections: &mut BTreeMap<String, PipOptions>) {
    let (mut section_name, mut current_option) = (String::new(), None::<(String, usize)>);
    for line in text.lines() {
        let (content, indentation) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        let options = sections.entry(section_name.clone()).or_default();
        if let Some((key, _)) = current_option
            .as_ref()
            .filter(|(_, key_indentation)| indentation > *key_indentation)
        {
            options
                .entry(key.clone())
                .or_default()
                .extend([" ", content]);
        } else if let Some((name, _)) = content
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
        {
            (section_name, current_option) = (name.to_owned(), None);
        } else if let Some((key, value)) = content.split_once(['=', ':']) {
            let key = key
                .trim()
                .trim_start_matches("--")
                .replace('_', "-")
                .to_lowercase();
            options.insert(key.clone(), value.trim().to_owned());
            current_option = Some((key, indentation));
        }
    }
}

fn get_user_config_directory() -> PathBuf {
    let variable = if cfg!(windows) {
        "APPDATA"
    } else {
        "XDG_CONFIG_HOME"
    };
    read_variable(variable).map_or_else(|| expand_home_directory("~/.config"), PathBuf::from)
}

fn list_system_config_directories() -> Vec<PathBuf> {
    if cfg!(windows) {
        return Vec::from_iter(read_variable("PROGRAMDATA").map(PathBuf::from));
    }
    let xdg_directories = read_variable("XDG_CONFIG_DIRS").unwrap_or_else(|| "/etc/xdg".to_owned());
    let mut directories: Vec<_> = env::split_paths(&xdg_directories).collect();
    directories.push("/etc".into());
    directories.extend(cfg!(target_os = "macos").then(|| "/Library/Application Support".into()));
    directories
}
