//! Classifies the breadth of domain entries, using the domain classes of `rules/domains.toml`.

use std::net::Ipv4Addr;

use super::domain_table::{DOMAIN_TABLE, is_open_suffix};
use super::source_expression::{HostnamePattern, SourceExpression, is_subdomain};
use super::{DomainEntry, DomainList, RemoteUrl, UrlComponent, is_network_scheme};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breadth {
    Exact,
    /// A single multi-tenant domain. The value names its class, such as "a public CDN".
    Shared(&'static str),
    /// The subdomains of one owner.
    Wildcard,
    /// Matches domains that anyone can register.
    Unbounded,
}

impl DomainEntry<'_> {
    /// Parses the entry as a browser does: whitespace separates sources, and `;` or `,` ends the list.
    pub fn parse_expressions(&self) -> impl Iterator<Item = SourceExpression> {
        let source_list = self.text.split([';', ',']).next().unwrap_or_default();
        source_list
            .split_ascii_whitespace()
            .filter_map(|text| SourceExpression::parse(text).ok())
    }

    /// Returns the most severe character that a CSP parser treats as syntax, if the entry has one.
    pub fn find_csp_metacharacter(&self) -> Option<char> {
        let separator = [';', ',', '\'', '"']
            .into_iter()
            .find(|&c| self.text.contains(c));
        separator.or(self
            .text
            .chars()
            .find(|c| c.is_whitespace() || c.is_control()))
    }

    pub fn classify_breadth(&self) -> Breadth {
        let breadths = self
            .parse_expressions()
            .map(|expression| expression.classify_breadth(self.list));
        breadths.max().unwrap_or(Breadth::Exact)
    }
}

impl SourceExpression {
    fn classify_breadth(&self, list: DomainList) -> Breadth {
        if !self.scheme.as_deref().is_none_or(is_network_scheme) {
            return Breadth::Exact;
        }
        match &self.hostname {
            HostnamePattern::Any => Breadth::Unbounded,
            HostnamePattern::Subdomains(domain) if is_open_suffix(domain) => Breadth::Unbounded,
            HostnamePattern::Subdomains(_) => Breadth::Wildcard,
            HostnamePattern::Exact(hostname) => self
                .find_shared_class(hostname, list)
                .map_or(Breadth::Exact, Breadth::Shared),
        }
    }

    fn find_shared_class(&self, hostname: &str, list: DomainList) -> Option<&'static str> {
        let (class, owner_segments) = find_domain_class(hostname, list)?;
        let segments = self
            .path
            .split('/')
            .filter(|segment| !segment.is_empty())
            .count();
        (self.is_prefix() && segments < owner_segments).then_some(class)
    }

    /// Whether the hostname is a loopback or private-network address.
    pub fn is_private(&self) -> bool {
        let Some(hostname) = self.hostname.name().map(|name| name.trim_end_matches('.')) else {
            return false;
        };
        match hostname.parse::<Ipv4Addr>() {
            Ok(address) => {
                let is_carrier_grade_nat = matches!(address.octets(), [100, 64..128, ..]);
                address.is_loopback()
                    || address.is_private()
                    || address.is_link_local()
                    || address.is_unspecified()
                    || is_carrier_grade_nat
            }
            Err(_) => ["localhost", "local", "internal", "lan", "home.arpa"]
                .iter()
                .any(|domain| hostname == *domain || is_subdomain(hostname, domain)),
        }
    }
}

impl RemoteUrl {
    /// Returns the origin, followed by the owner's or package's path if the domain is multi-tenant.
    pub fn to_minimal_entry(&self, list: DomainList) -> Option<String> {
        Some(self.to_origin()? + self.get_owner_path(list).unwrap_or_default())
    }

    fn get_owner_path(&self, list: DomainList) -> Option<&str> {
        let (hostname, path) = (self.hostname.known_prefix(), self.path.known_prefix());
        let (_, segments) = find_domain_class(hostname, list)?;
        if DOMAIN_TABLE
            .module_rewriters
            .iter()
            .any(|rewriter| rewriter == hostname)
            || path.ends_with("/+esm")
        {
            return None;
        }
        let is_scoped = path
            .split('/')
            .nth(segments)
            .is_some_and(|name| name.starts_with('@'));
        let owner = match path
            .match_indices('/')
            .nth(segments + usize::from(is_scoped))
        {
            Some((slash_offset, _)) => &path[..=slash_offset],
            None if matches!(self.path, UrlComponent::Known(_)) && path != "/" => path,
            None => return None,
        };
        // Anything else would need escaping in a policy.
        owner
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/@._-+~".contains(c))
            .then_some(owner)
    }
}

/// Returns the class name and the number of path segments that identify a single owner.
fn find_domain_class(hostname: &str, list: DomainList) -> Option<(&'static str, usize)> {
    let hostname = hostname.trim_end_matches('.');
    let mut classes = DOMAIN_TABLE.class.iter().filter(|class| match list {
        DomainList::Connect => class.receives,
        DomainList::Resource => class.publishes,
        DomainList::Frame | DomainList::BaseUri => true,
    });
    classes.find_map(|class| {
        let (_, &segments) = class
            .hosts
            .iter()
            .find(|(pattern, _)| matches_hostname_pattern(hostname, pattern))?;
        Some((&*class.name, segments))
    })
}

/// A `*` in `pattern` matches one label.
fn matches_hostname_pattern(hostname: &str, pattern: &str) -> bool {
    match pattern.split_once('*') {
        Some((prefix, suffix)) => hostname
            .strip_prefix(prefix)
            .and_then(|rest| rest.strip_suffix(suffix))
            .is_some_and(|label| !label.contains('.')),
        None => hostname == pattern,
    }
}

/// Returns the hostname from which style sheets served by `hostname` load their fonts.
pub fn get_font_hostname(hostname: &str) -> Option<&'static str> {
    DOMAIN_TABLE
        .fonts_of_style_host
        .get(hostname)
        .map(String::as_str)
}
