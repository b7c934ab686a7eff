//! The `[allow]` table.

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::file::ConfigParser;
use super::names::CliValue;
use crate::model::facts::Permission;
use crate::policy::{AllowList, AllowedGrants, DomainList, SourceExpression};
use crate::source::AnalysisError;

type DomainEntries = Option<Spanned<Vec<Spanned<String>>>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct AllowTable {
    /// The CSP sources that must cover each entry of `connectDomains`.
    #[schemars(with = "Option<Vec<String>>")]
    connect_domains: DomainEntries,
    /// The CSP sources that must cover each entry of `resourceDomains`.
    #[schemars(with = "Option<Vec<String>>")]
    resource_domains: DomainEntries,
    /// The CSP sources that must cover each entry of `frameDomains`.
    #[schemars(with = "Option<Vec<String>>")]
    frame_domains: DomainEntries,
    /// The CSP sources that must cover each entry of `baseUriDomains`.
    #[schemars(with = "Option<Vec<String>>")]
    base_uri_domains: DomainEntries,
    /// The permissions that a view may request.
    #[schemars(with = "Option<Vec<CliValue<Permission>>>")]
    permissions: Option<Spanned<Vec<CliValue<Permission>>>>,
}

impl ConfigParser<'_> {
    pub fn parse_allow_lists(&self, table: AllowTable) -> Result<Vec<AllowList>, AnalysisError> {
        let mut allow_lists = Vec::new();
        for (list, entries) in [
            (DomainList::Connect, table.connect_domains),
            (DomainList::Resource, table.resource_domains),
            (DomainList::Frame, table.frame_domains),
            (DomainList::BaseUri, table.base_uri_domains),
        ] {
            let Some(entries) = entries else { continue };
            let sources = entries
                .get_ref()
                .iter()
                .map(|entry| self.parse_source(entry));
            allow_lists.push(AllowList {
                grants: AllowedGrants::Domains(list, sources.collect::<Result<_, _>>()?),
                location: self.source.locate(entries.span()),
            });
        }
        allow_lists.extend(table.permissions.map(|permissions| AllowList {
            location: self.source.locate(permissions.span()),
            grants: AllowedGrants::Permissions(
                permissions.get_ref().iter().map(|value| value.0).collect(),
            ),
        }));
        Ok(allow_lists)
    }

    fn parse_source(&self, entry: &Spanned<String>) -> Result<SourceExpression, AnalysisError> {
        let text = entry.get_ref().trim();
        let has_separator = text.contains(|c: char| c.is_whitespace() || ",;".contains(c));
        let source = SourceExpression::parse(text)
            .ok()
            .filter(|_| !has_separator);
        source.ok_or_else(|| {
            self.create_error(
                entry,
                format!("`{entry}` is not a CSP source"),
                "Write one source per item, such as `https://api.example.com` or `https://*.example.com`.",
            )
        })
    }
}
