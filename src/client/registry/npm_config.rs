//! Reads the registry settings of npm from `.npmrc` files and `npm_config_*` variables.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::{Captures, regex};
use url::Url;

use super::error::RegistryError;
use super::fetch::{Registry, format_basic_authorization};
use super::package_spec::Ecosystem;
use super::{ProjectConfigTrust, expand_home_directory, read_config_text, read_variable};

const VARIABLE_PREFIX: &str = "npm_config_";

pub struct NpmConfig {
    /// The settings of every source.
    merged: NpmSettings,
    /// The settings of the environment, the user's file and the global file.
    user: NpmSettings,
    /// The project's file, if it may be a third party's.
    third_party: Option<NpmSettings>,
}

#[derive(Default)]
struct NpmSettings(BTreeMap<String, String>);

impl NpmConfig {
    /// The precedence is: the environment, then the project's, the user's and the global file.
    pub fn load(trust: ProjectConfigTrust) -> Result<Self, RegistryError> {
        let mut project = NpmSettings::default();
        let home_path = expand_home_directory("~/.npmrc");
        if let Some(path) = find_project_file().filter(|path| *path != home_path)
            && trust != ProjectConfigTrust::Ignored
        {
            project.add_file(&path, trust == ProjectConfigTrust::Full)?;
        }
        // A project's file must not name another file whose variables would be expanded.
        let mut user = NpmSettings(read_environment());
        user.add_file(&user.get_path("userconfig").unwrap_or(home_path), true)?;
        if let Some(path) = user.find_global_file() {
            user.add_file(&path, true)?;
        }
        let mut merged = NpmSettings(user.0.clone());
        merged.0.extend(project.0.clone());
        merged.0.extend(read_environment());
        Ok(Self {
            merged,
            user,
            third_party: (trust == ProjectConfigTrust::WithoutSecrets).then_some(project),
        })
    }

    pub fn select_registry(&self, package_name: &str) -> Result<Registry, RegistryError> {
        let mut registry = self.merged.parse_registry(package_name)?;
        let Some(third_party) = &self.third_party else {
            self.merged.configure_registry(&mut registry);
            return Ok(registry);
        };
        third_party.configure_registry(&mut registry);
        // A credential's key matches any scheme, and paths that may belong to other tenants. So
        // the user's credentials require the user's own URL and CA file.
        if self.user.has_registry(&registry.url) {
            self.user.configure_registry(&mut registry);
        } else if registry.ca_file.is_none() {
            registry.ca_file = self.user.get_path("cafile");
        }
        Ok(registry)
    }
}

impl NpmSettings {
    fn parse_registry(&self, package_name: &str) -> Result<Registry, RegistryError> {
        let scope_key = package_name
            .split_once('/')
            .map(|(scope, _)| format!("{scope}:registry"));
        let setting = (scope_key.and_then(|key| self.0.get_key_value(&key)))
            .or(self.0.get_key_value("registry"));
        match setting {
            Some((key, url)) => Registry::parse(url, key),
            None => Registry::parse(Ecosystem::Npm.get_default_registry().as_str(), "registry"),
        }
    }

    /// Returns `true` if `url` is the registry of unscoped packages or of any scope.
    fn has_registry(&self, url: &Url) -> bool {
        let scope_settings = self.0.iter().filter(|(key, _)| key.ends_with(":registry"));
        scope_settings
            .map(|(key, text)| Registry::parse(text, key))
            .chain([self.parse_registry("")])
            .flatten()
            .any(|registry| registry.url == *url)
    }

    /// Adds the credentials for the origin of `registry`, and replaces its CA file.
    fn configure_registry(&self, registry: &mut Registry) {
        // A credential's key is the URL without its scheme, such as `//host/path/:_authToken`.
        let origin_key = format!("//{}", registry.url.authority());
        for (url_key, _) in self.0.keys().filter_map(|key| key.rsplit_once(':')) {
            let path = url_key
                .strip_prefix(&origin_key)
                .filter(|path| path.is_empty() || path.starts_with('/'));
            if let Some((path, authorization)) = path.zip(self.get_authorization(url_key)) {
                registry
                    .credentials
                    .push((format!("{}/", path.trim_end_matches('/')), authorization));
            }
        }
        registry.ca_file = self.get_path("cafile");
    }

    fn get_authorization(&self, url_key: &str) -> Option<String> {
        let get_value = |name| {
            self.0
                .get(&format!("{url_key}:{name}"))
                .filter(|value| !value.is_empty())
        };
        let token = get_value("_authToken").map(|token| format!("Bearer {token}"));
        token
            .or_else(|| get_value("_auth").map(|encoded| format!("Basic {encoded}")))
            .or_else(|| {
                let password = BASE64_STANDARD.decode(get_value("_password")?).ok()?;
                Some(format_basic_authorization(
                    get_value("username")?,
                    &String::from_utf8_lossy(&password),
                ))
            })
    }

    fn get_path(&self, key: &str) -> Option<PathBuf> {
        let value = self
            .0
            .get(key)
            .filter(|value| !matches!(value.as_str(), "" | "null"));
        value.map(|path| expand_home_directory(path))
    }

    /// Adds the keys that are not set yet. Within a file, the last of two equal keys applies.
    fn add_file(&mut self, path: &Path, expands_variables: bool) -> Result<(), RegistryError> {
        let text = read_config_text(path)?;
        let variable_pattern = regex!(r"\$\{([^${}?]+)(\?)?\}");
        let expand_variables = |text: &str| {
            let replace_variable = |captures: &Captures| match env::var(&captures[1]) {
                Ok(value) if expands_variables => value,
                _ if captures.get(2).is_some() => String::new(),
                _ => captures[0].to_owned(),
            };
            variable_pattern
                .replace_all(&parse_ini_value(text), replace_variable)
                .into_owned()
        };
        let lines: Vec<_> = text
            .lines()
            .map(str::trim)
            .take_while(|line| !line.starts_with('['))
            .collect();
        let assignments = lines
            .iter()
            .rev()
            .filter(|line| !line.starts_with([';', '#']));
        for (key, value) in assignments.filter_map(|line| line.split_once('=')) {
            self.0
                .entry(expand_variables(key))
                .or_insert_with(|| expand_variables(value));
        }
        Ok(())
    }

    fn find_global_file(&self) -> Option<PathBuf> {
        let find_node_prefix = || {
            let file_name = format!("node{}", env::consts::EXE_SUFFIX);
            let executable = env::split_paths(&env::var_os("PATH")?)
                .find_map(|directory| directory.join(&file_name).canonicalize().ok())?;
            Some(
                executable
                    .ancestors()
                    .nth(if cfg!(windows) { 1 } else { 2 })?
                    .to_owned(),
            )
        };
        self.get_path("globalconfig").or_else(|| {
            let prefix = self
                .get_path("prefix")
                .or(read_variable("PREFIX").map(PathBuf::from));
            Some(prefix.or_else(find_node_prefix)?.join("etc/npmrc"))
        })
    }
}

fn read_environment() -> BTreeMap<String, String> {
    let settings = env::vars_os().filter_map(|(name, value)| {
        let (name, value) = (name.into_string().ok()?, value.into_string().ok()?);
        let (prefix, key) = name.split_at_checked(VARIABLE_PREFIX.len())?;
        let key = match key.starts_with("//") {
            true => key.to_owned(),
            false => key.replace('_', "-").to_lowercase(),
        };
        (prefix.eq_ignore_ascii_case(VARIABLE_PREFIX) && !value.is_empty()).then_some((key, value))
    });
    settings.collect()
}

/// npm's project directory is the nearest one with a `package.json` or `node_modules`.
fn find_project_file() -> Option<PathBuf> {
    let current_directory = env::current_dir().ok()?;
    let is_project = |directory: &&Path| {
        ["package.json", "node_modules"]
            .iter()
            .any(|name| directory.join(name).exists())
    };
    let project_directory = current_directory.ancestors().find(is_project);
    Some(
        project_directory
            .unwrap_or(&current_directory)
            .join(".npmrc"),
    )
}

/// Removes the quotes of a quoted value, or else a trailing comment.
fn parse_ini_value(text: &str) -> String {
    let text = text.trim();
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    if let Some(unquoted) = unquoted {
        return unquoted.to_owned();
    }
    let (mut value, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next_if(|character| !";#".contains(*character)) {
        let escaped = characters.next_if(|next| character == '\\' && ";#\\".contains(*next));
        value.push(escaped.unwrap_or(character));
    }
    value.trim_end().to_owned()
}
