//! The format of `mcp-app-lint.toml`. The fields' doc comments become JSON schema descriptions.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::ValueEnum;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use toml::Spanned;

use super::accept::AcceptTable;
use super::allow::AllowTable;
use super::limits::{LIMITS, LimitOverride};
use super::names::CliValue;
use super::selection_keys::SelectorNames;
use super::{Config, resolve_inside_root, suggest_name};
use crate::libraries::model::Model;
use crate::model::finding::Severity;
use crate::policy::hosts::{Directory, Host};
use crate::rules::{INCOMPLETE_RULE_ID, Rule};
use crate::source::{AnalysisError, SourceFile};

const VERSION: u32 = 1;

/// Settings for mcp-app-lint. Paths are relative to this file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "mcp-app-lint.toml")]
pub struct ConfigFile {
    /// The version of this format.
    #[schemars(extend("const" = VERSION), with = "Option<serde_json::Number>")]
    #[expect(dead_code, reason = "it is read before the rest")]
    version: Option<u32>,
    /// Config files to inherit from. This file's settings are applied after theirs.
    #[schemars(with = "Option<ExtendedFiles>")]
    extends: Option<Spanned<ExtendedFiles>>,
    /// `strict` makes every hard reject an error.
    policy: Option<CliValue<Policy>>,
    /// The hosts to check against, instead of the specification's own policy.
    hosts: Option<Vec<CliValue<Host>>>,
    /// The app directories whose submission requirements are checked.
    directories: Option<Vec<CliValue<Directory>>>,
    /// The minimum severity that causes exit status 1.
    fail_on: Option<CliValue<Severity>>,
    /// Globs to exclude when scanning directories.
    #[schemars(with = "Option<Vec<String>>")]
    exclude: Option<Vec<Spanned<String>>>,
    /// A file written by `--write-baseline`. Its findings are counted, not reported.
    #[schemars(with = "Option<String>")]
    baseline: Option<Spanned<String>>,
    /// A severity for every finding of a rule, or `off`, by the rule's id.
    #[schemars(with = "Option<BTreeMap<String, CliValue<RuleLevel>>>")]
    rules: Option<BTreeMap<Spanned<String>, CliValue<RuleLevel>>>,
    /// The rules to report: IDs, review sections such as `bridge`, or `ALL`, which is the default.
    #[schemars(with = "Option<Vec<String>>")]
    select: Option<SelectorNames>,
    /// The rules whose findings are counted instead of reported.
    #[schemars(with = "Option<Vec<String>>")]
    ignore: Option<SelectorNames>,
    /// The rules to ignore in the files that match each glob.
    #[schemars(with = "Option<BTreeMap<String, Vec<String>>>")]
    per_file_ignores: Option<BTreeMap<Spanned<String>, SelectorNames>>,
    /// Explicit pairs of a view and its metadata file.
    views: Option<Vec<ViewPair>>,
    /// Upper bounds on what a view may declare. A key that is absent sets no bound.
    allow: Option<AllowTable>,
    /// Exceptions: domains, permissions and rules whose risk is accepted.
    #[schemars(with = "Option<Vec<AcceptTable>>")]
    accept: Option<Vec<Spanned<AcceptTable>>>,
    /// Models of libraries, in the format of `docs/library-models.md`.
    #[schemars(with = "Option<Vec<serde_json::Map<String, serde_json::Value>>>")]
    library: Option<Vec<Spanned<toml::Table>>>,
    /// Sizes such as "64MiB", times such as "30s", and counts.
    #[schemars(with = "Option<LimitsSchema>")]
    limits: Option<BTreeMap<Spanned<String>, toml::Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`extends` must be a path or an array of paths")]
enum ExtendedFiles {
    One(String),
    Several(Vec<String>),
}

impl ConfigFile {
    pub fn iter_extended_files(&self) -> impl Iterator<Item = Spanned<&str>> {
        self.extends.iter().flat_map(|extends| {
            let paths = match extends.get_ref() {
                ExtendedFiles::One(path) => std::slice::from_ref(path),
                ExtendedFiles::Several(paths) => paths,
            };
            (paths.iter()).map(|path| Spanned::new(extends.span(), path.as_str()))
        })
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Policy {
    Default,
    Strict,
}

#[derive(Clone, Copy, ValueEnum)]
enum RuleLevel {
    Error,
    Warning,
    Note,
    Off,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ViewPair {
    /// The view's HTML file.
    #[schemars(with = "String")]
    html: Spanned<String>,
    /// A JSON file, as for `--meta`.
    #[schemars(with = "String")]
    meta: Spanned<String>,
}

struct LimitsSchema;

impl JsonSchema for LimitsSchema {
    fn schema_name() -> Cow<'static, str> {
        "Limits".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let value = serde_json::json!({"type": ["string", "number"]});
        let properties: BTreeMap<_, _> = LIMITS.iter().map(|limit| (limit.name, &value)).collect();
        json_schema!({"type": "object", "properties": properties, "additionalProperties": false})
    }
}

/// The JSON schema of the file.
pub fn generate_schema() -> serde_json::Value {
    let generator = SchemaSettings::draft07().into_generator();
    generator.into_root_schema_for::<ConfigFile>().to_value()
}

pub struct ConfigParser<'a> {
    pub source: &'a SourceFile,
    /// The canonical directory of `source`.
    pub root: PathBuf,
    /// `source` was loaded through `extends`.
    pub is_inherited: bool,
}

impl ConfigParser<'_> {
    /// Applies `file` to `config`, which holds the inherited settings.
    pub fn apply_settings(
        &self,
        file: ConfigFile,
        config: &mut Config,
    ) -> Result<(), AnalysisError> {
        for (name, value) in file.limits.iter().flatten() {
            let value = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            LimitOverride::new(name.get_ref(), &value)
                .map_err(|cause| self.create_error(name, cause, ""))?
                .apply_to(&mut config.limits);
        }
        for table in file.library.iter().flatten() {
            config
                .library_models
                .push(self.validate_library_model(table)?);
        }
        if let Some(path) = &file.baseline {
            config.baseline = Some(self.resolve_path(path)?);
        }
        for glob in file.exclude.into_iter().flatten() {
            config.exclude.push(self.validate_glob(glob)?);
        }
        for pair in file.views.iter().flatten() {
            let (html, meta) = (
                self.resolve_path(&pair.html)?,
                self.resolve_path(&pair.meta)?,
            );
            config
                .view_pairs
                .retain(|(inherited_html, _)| *inherited_html != html);
            config.view_pairs.push((html, meta));
        }
        let options = &mut config.options;
        if let Some(policy) = file.policy {
            options.strict = policy.0 == Policy::Strict;
        }
        options.fail_on = file.fail_on.map(|severity| severity.0).or(options.fail_on);
        if let Some(hosts) = file.hosts {
            options.hosts = hosts.into_iter().map(|host| host.0).collect();
        }
        if let Some(directories) = file.directories {
            options.directories = directories
                .into_iter()
                .map(|directory| directory.0)
                .collect();
        }
        for (id, level) in file.rules.iter().flatten() {
            let (rule, severity) = self.parse_severity_override(id, level.0)?;
            options.severity_overrides.insert(rule, severity);
        }
        if let Some(table) = file.allow {
            options.allow_lists.extend(self.parse_allow_lists(table)?);
        }
        for table in file.accept.iter().flatten() {
            options.acceptances.push(self.parse_accepted_risk(table)?);
        }
        self.apply_rule_selection(file.select.as_ref(), file.ignore.as_ref(), options)?;
        if let Some(table) = &file.per_file_ignores {
            (options.per_file_ignores).extend(self.parse_per_file_ignores(table)?);
        }
        options.config_name = Some(self.source.path.clone());
        options.root_directory.clone_from(&self.root);
        Ok(())
    }

    fn validate_library_model(
        &self,
        table: &Spanned<toml::Table>,
    ) -> Result<String, AnalysisError> {
        let text = table.get_ref().to_string();
        match Model::parse(&text) {
            Ok(_) => Ok(text),
            Err(error) => {
                let cause = format!("invalid library model: {}", error.message());
                Err(self.create_error(table, cause, ""))
            }
        }
    }

    pub fn parse_rule(&self, id: &Spanned<String>) -> Result<&'static Rule, AnalysisError> {
        Rule::find_by_name(id.get_ref())
            .map_err(|help| self.create_error(id, format!("unknown rule `{id}`"), &help))
    }

    pub fn create_error<T>(
        &self,
        spanned: &Spanned<T>,
        cause: impl Into<String>,
        help: &str,
    ) -> AnalysisError {
        AnalysisError::new(self.source.locate(spanned.span()), cause, help)
    }

    /// Checks `version` first, since a newer file would otherwise fail on unknown keys.
    pub fn parse_file(&self) -> Result<ConfigFile, AnalysisError> {
        #[derive(Deserialize)]
        struct VersionHeader {
            version: Option<Spanned<u32>>,
        }
        let convert_error = |error| self.convert_toml_error(&error);
        let header: VersionHeader = toml::from_str(&self.source.text).map_err(convert_error)?;
        match header.version {
            Some(version) if *version.get_ref() != VERSION => Err(self.create_error(
                &version,
                format!(
                    "this mcp-app-lint supports version {VERSION} of the config, not {version}"
                ),
                "Upgrade mcp-app-lint.",
            )),
            _ => toml::from_str(&self.source.text).map_err(convert_error),
        }
    }

    fn convert_toml_error(&self, error: &toml::de::Error) -> AnalysisError {
        let location = self.source.locate(error.span().unwrap_or_default());
        // serde exposes the expected keys only in its error message.
        let unknown_field = error.message().strip_prefix("unknown field ");
        match unknown_field.and_then(|rest| rest.rsplit_once(", expected ")) {
            Some((key, expected)) => AnalysisError::new(
                location,
                format!("unknown key {key}"),
                suggest_name(
                    key.trim_matches('`'),
                    expected.split('`').skip(1).step_by(2),
                ),
            ),
            None => AnalysisError::new(
                location,
                error.message().replace("missing field", "missing key"),
                "",
            ),
        }
    }

    fn resolve_path(&self, path: &Spanned<String>) -> Result<PathBuf, AnalysisError> {
        let resolved = resolve_inside_root(&self.root, path.get_ref()).ok_or_else(|| {
            let cause =
                format!("`{path}` is not a relative path inside the config file's directory");
            self.create_error(
                path,
                cause,
                "Move the config file to a parent directory that contains the path.",
            )
        })?;
        // Opening a FIFO would block.
        if resolved.exists() && !resolved.is_file() {
            return Err(self.create_error(path, format!("`{path}` is not a regular file"), ""));
        }
        Ok(resolved)
    }

    fn validate_glob(&self, glob: Spanned<String>) -> Result<String, AnalysisError> {
        match globset::Glob::new(glob.get_ref()) {
            Ok(_) => Ok(glob.into_inner()),
            Err(error) => Err(self.create_error(&glob, error.to_string(), "")),
        }
    }

    fn parse_severity_override(
        &self,
        id: &Spanned<String>,
        level: RuleLevel,
    ) -> Result<(&'static str, Option<Severity>), AnalysisError> {
        let rule = self.parse_rule(id)?;
        let severity = match level {
            RuleLevel::Error => Some(Severity::Error),
            RuleLevel::Warning => Some(Severity::Warning),
            RuleLevel::Note => Some(Severity::Note),
            RuleLevel::Off => None,
        };
        if rule.id == INCOMPLETE_RULE_ID && severity != Some(Severity::Error) {
            return Err(self.create_error(
                id,
                format!(
                    "the severity of `{INCOMPLETE_RULE_ID}` cannot be changed, since unanalyzed input must not pass"
                ),
                "Raise a limit, or add the file to `exclude`.",
            ));
        }
        Ok((rule.id, severity))
    }
}
