//! `[[accept]]` tables: the domains, permissions and rules whose risk the config accepts.

use std::path::Path;
use std::time::{Duration, SystemTime};

use clap::builder::PossibleValue;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::file::ConfigParser;
use super::names::CliValue;
use crate::model::Server;
use crate::model::facts::Permission;
use crate::model::finding::Finding;
use crate::model::text::format_location;
use crate::rules::INCOMPLETE_RULE_ID;
use crate::source::package_name::{find_package_name, normalize_python_name};
use crate::source::{AnalysisError, Location};

/// The rules that an accepted domain suppresses. Rules for malformed entries are excluded.
const DOMAIN_RULES: &[&str] = &[
    "broad-connect-domain",
    "broad-frame-domain",
    "resource-domain-allows-scripts",
    "insecure-domain",
    "unused-domain",
    "disallowed-grant",
];
const PERMISSION_RULES: &[&str] = &["unjustified-permission", "disallowed-grant"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend(
    "anyOf" = [{"required": ["domain"]}, {"required": ["permission"]}, {"required": ["rule"]}],
    "not" = {"required": ["domain", "permission"]},
))]
pub struct AcceptTable {
    /// An entry of a domain list, as the metadata has it.
    domain: Option<String>,
    /// A key of `permissions`.
    permission: Option<CliValue<Permission>>,
    /// Accept only this rule's findings. Without `domain` and `permission`, all of them.
    #[schemars(with = "Option<String>")]
    rule: Option<Spanned<String>>,
    /// Apply only to this package, or to the server with this URL or command.
    #[schemars(length(min = 1))]
    package: Option<String>,
    /// The last day on which the exception applies, in UTC, as YYYY-MM-DD.
    #[schemars(with = "Option<String>", extend("format" = "date"))]
    expires: Option<Spanned<toml::Value>>,
    /// Why the app needs it. The review prints this.
    #[schemars(length(min = 1))]
    justification: String,
}

#[derive(Clone, Debug)]
pub struct AcceptedRisk {
    /// `None` accepts every finding of `scope.rule`.
    pub grant: Option<Grant>,
    pub scope: AcceptanceScope,
    pub justification: String,
    pub location: Location,
    /// The entry is from an extended file, which other projects may use too.
    pub is_inherited: bool,
}

/// The default value sets no limit.
#[derive(Clone, Debug, Default)]
pub struct AcceptanceScope {
    rule: Option<&'static str>,
    package: Option<String>,
    expiry: Option<Expiry>,
}

#[derive(Clone, Debug)]
struct Expiry {
    date: String,
    /// The end of `date` in UTC.
    end_time: SystemTime,
}

#[derive(Clone, Debug)]
pub enum Grant {
    Domain(String),
    Permission(Permission),
}

impl AcceptedRisk {
    /// Whether the entry matches `finding`, regardless of its expiry.
    pub fn matches_finding(&self, finding: &Finding, server: &Server) -> bool {
        self.scope.rule.is_none_or(|rule| rule == finding.rule)
            && (self.grant.as_ref()).is_none_or(|grant| grant.covers_finding(finding))
            && self.matches_package(server, &finding.location.path)
    }

    /// Whether the entry is in effect for the domain or permission `entry`, declared in `file_name`.
    pub fn accepts_entry(&self, entry: &str, server: &Server, file_name: &str) -> bool {
        (self.grant.as_ref()).is_some_and(|grant| grant.matches_entry(entry))
            && !self.is_expired()
            && self.matches_package(server, file_name)
    }

    pub fn is_expired(&self) -> bool {
        (self.scope.expiry.as_ref()).is_some_and(|expiry| SystemTime::now() >= expiry.end_time)
    }

    /// Returns a sentence for the help of a finding that the entry no longer suppresses.
    pub fn describe_expiry(&self) -> Option<String> {
        let expiry = self.scope.expiry.as_ref().filter(|_| self.is_expired())?;
        Some(format!(
            "The `[[accept]]` entry at `{}` expired on {}.",
            format_location(&self.location),
            expiry.date
        ))
    }

    /// `file_name` is a file or directory of `server`. A live server's self-reported name never
    /// matches, since any server could claim it.
    pub fn matches_package(&self, server: &Server, file_name: &str) -> bool {
        let Some(package) = &self.scope.package else {
            return true;
        };
        let package_name = match server.input_kind.is_editable() {
            true => {
                (Path::new(file_name).canonicalize().ok()).and_then(|path| find_package_name(&path))
            }
            false => server.package_name.clone(),
        };
        *package == server.name
            || package_name.is_some_and(|name| matches_package_name(package, &name, &server.name))
    }
}

/// `pattern` is a package name, optionally prefixed by the registry in `input_name`.
fn matches_package_name(pattern: &str, package_name: &str, input_name: &str) -> bool {
    let pattern = match input_name.split_once(':') {
        Some((registry, _)) => pattern
            .strip_prefix(&format!("{registry}:"))
            .unwrap_or(pattern),
        None => pattern,
    };
    let is_python = input_name.starts_with("pypi:")
        || [".whl", ".tar.gz"]
            .iter()
            .any(|extension| input_name.ends_with(extension));
    pattern == package_name
        || is_python && normalize_python_name(pattern) == normalize_python_name(package_name)
}

impl Grant {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Domain(entry) => entry,
            Self::Permission(permission) => permission.key(),
        }
    }

    /// Whether this grant equals the domain entry or permission key. Wildcards are not expanded.
    pub fn matches_entry(&self, entry: &str) -> bool {
        self.as_str()
            .trim_end_matches('/')
            .eq_ignore_ascii_case(entry.trim_end_matches('/'))
    }

    fn get_rules(&self) -> &'static [&'static str] {
        match self {
            Self::Domain(_) => DOMAIN_RULES,
            Self::Permission(_) => PERMISSION_RULES,
        }
    }

    /// The subject of a domain finding is the list's key, a space and the entry. The whole entry is
    /// compared, since one that contains spaces holds several sources.
    fn covers_finding(&self, finding: &Finding) -> bool {
        let entry = match self {
            Self::Domain(_) => finding.subject.split_once(' ').map(|(_, entry)| entry),
            Self::Permission(_) => finding.subject.split(' ').next(),
        };
        self.get_rules().contains(&finding.rule)
            && entry.is_some_and(|entry| self.matches_entry(entry.trim()))
    }
}

impl ConfigParser<'_> {
    pub fn parse_accepted_risk(
        &self,
        entry: &Spanned<AcceptTable>,
    ) -> Result<AcceptedRisk, AnalysisError> {
        let table = entry.get_ref();
        let grant = match (&table.domain, table.permission) {
            (Some(domain), None) => Some(Grant::Domain(domain.trim().to_owned())),
            (None, Some(permission)) => Some(Grant::Permission(permission.0)),
            (None, None) if table.rule.is_some() => None,
            _ => {
                return Err(self.create_error(
                    entry,
                    "`[[accept]]` requires either `domain` or `permission`, or only `rule`",
                    "Write one `[[accept]]` table per domain or permission.",
                ));
            }
        };
        let justification = table.justification.trim().to_owned();
        if justification.is_empty() {
            let help = "Say why the app needs it.";
            return Err(self.create_error(entry, "the justification is empty", help));
        }
        let package = table.package.as_deref().map(str::trim);
        if package == Some("") {
            let help = "Remove `package` to accept the risk for every input.";
            return Err(self.create_error(entry, "`package` is empty", help));
        }
        let parse_rule = |id| self.parse_accepted_rule(id, grant.as_ref());
        let scope = AcceptanceScope {
            rule: table.rule.as_ref().map(parse_rule).transpose()?,
            package: package.map(str::to_owned),
            expiry: (table.expires.as_ref().map(|date| self.parse_expiry(date))).transpose()?,
        };
        Ok(AcceptedRisk {
            grant,
            scope,
            justification,
            location: self.source.locate(entry.span()),
            is_inherited: self.is_inherited,
        })
    }

    fn parse_accepted_rule(
        &self,
        id: &Spanned<String>,
        grant: Option<&Grant>,
    ) -> Result<&'static str, AnalysisError> {
        match (self.parse_rule(id)?.id, grant) {
            (INCOMPLETE_RULE_ID, _) => Err(self.create_error(
                id,
                format!("`{INCOMPLETE_RULE_ID}` cannot be accepted, since unanalyzed input must not pass"),
                "Raise a limit, or add the file to `exclude`.",
            )),
            (rule, Some(grant)) if !grant.get_rules().contains(&rule) => Err(self.create_error(
                id,
                format!("`{rule}` cannot be accepted for `{}`", grant.as_str()),
                &format!(
                    "Use one of: {}. To accept every finding of `{rule}`, give only `rule`.",
                    grant.get_rules().join(", ")
                ),
            )),
            (rule, _) => Ok(rule),
        }
    }

    /// Accepts a TOML date or a string.
    fn parse_expiry(&self, value: &Spanned<toml::Value>) -> Result<Expiry, AnalysisError> {
        let date = match value.get_ref() {
            toml::Value::String(text) => text.trim().to_owned(),
            toml::Value::Datetime(datetime) => datetime.to_string(),
            other => other.to_string(),
        };
        let start_time = humantime::parse_rfc3339(&format!("{date}T00:00:00Z")).map_err(|_| {
            let cause = format!("`expires` is `{date}`, which is not a date");
            self.create_error(value, cause, "Write it as YYYY-MM-DD.")
        })?;
        Ok(Expiry {
            date,
            end_time: start_time + Duration::from_hours(24),
        })
    }
}

impl clap::ValueEnum for Permission {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.key().into())
    }
}
