//! CSP source expressions, parsed and matched as Chromium does.

use percent_encoding::percent_decode_str;

use super::resolved_url::{RemoteUrl, UrlComponent, is_network_scheme};
use crate::source::HOLE;

#[derive(Clone, Debug, PartialEq)]
pub struct SourceExpression {
    /// Lowercase. If `None`, the scheme of the host's sandbox applies.
    pub scheme: Option<String>,
    pub hostname: HostnamePattern,
    pub port: PortPattern,
    /// Percent-decoded. Matches as a prefix if it is empty or ends in `/`, and otherwise exactly.
    pub path: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HostnamePattern {
    /// `*`, or a bare scheme.
    Any,
    /// The domain after `*.`.
    Subdomains(String),
    Exact(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PortPattern {
    Default,
    Any,
    Number(u32),
}

/// Why a browser ignores an entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SourceExpressionError {
    Scheme,
    Hostname,
    Port,
    /// The scheme or hostname contains a hole, so the entry may be valid.
    Unknown,
}

/// Ordered so that `min` is "and" and `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchResult {
    No,
    Maybe,
    Yes,
}

impl From<bool> for MatchResult {
    fn from(matches: bool) -> Self {
        if matches { Self::Yes } else { Self::No }
    }
}

impl SourceExpression {
    /// A port or path that contains a hole is parsed as a wildcard.
    pub fn parse(text: &str) -> Result<Self, SourceExpressionError> {
        let (scheme, rest) = match text
            .split_once(':')
            .filter(|(scheme, _)| !scheme.contains('/'))
        {
            Some((scheme, "")) => return Ok(Self::new_wildcard(Some(parse_scheme(scheme)?))),
            Some((scheme, rest)) if rest.starts_with('/') => (
                Some(parse_scheme(scheme)?),
                rest.strip_prefix("//")
                    .ok_or(SourceExpressionError::Scheme)?,
            ),
            _ if text == "*" => return Ok(Self::new_wildcard(None)),
            _ => (None, text),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (hostname, port) = authority
            .split_once(':')
            .map_or((authority, None), |(hostname, port)| (hostname, Some(port)));
        let path = path.split(['?', '#']).next().unwrap_or_default();
        let path = path
            .split_once(HOLE)
            .map_or(path, |(known, _)| known.trim_end_matches(|c| c != '/'));
        Ok(Self {
            scheme,
            hostname: parse_hostname(hostname)?,
            port: port.map_or(Ok(PortPattern::Default), parse_port)?,
            path: percent_decode_str(path).decode_utf8_lossy().into_owned(),
        })
    }

    fn new_wildcard(scheme: Option<String>) -> Self {
        Self {
            scheme,
            hostname: HostnamePattern::Any,
            port: PortPattern::Any,
            path: String::new(),
        }
    }

    pub fn match_url(&self, url: &RemoteUrl) -> MatchResult {
        let hostname = self.hostname.match_hostname(&url.hostname);
        if hostname == MatchResult::No {
            return hostname;
        }
        let scheme_and_port = match &self.scheme {
            Some(scheme) => self.match_scheme_and_port(scheme, url),
            None if *self == Self::new_wildcard(None) => MatchResult::Yes,
            // Sandboxes are served over HTTPS, except in some desktop hosts.
            None if url.scheme == "http" => self
                .match_scheme_and_port("http", url)
                .min(MatchResult::Maybe),
            None => self.match_scheme_and_port("https", url),
        };
        hostname
            .min(scheme_and_port)
            .min(self.match_path(&url.path))
    }

    /// `http` also matches `https`, and `ws` matches `wss`, provided that the port is upgraded too.
    fn match_scheme_and_port(&self, scheme: &str, url: &RemoteUrl) -> MatchResult {
        let is_upgraded = is_scheme_upgrade(scheme, &url.scheme);
        if scheme != url.scheme && !is_upgraded {
            return MatchResult::No;
        }
        match (self.port, url.port) {
            (PortPattern::Any, _) => MatchResult::Yes,
            (_, None) => MatchResult::Maybe,
            (PortPattern::Default, Some(port)) => (port == url.default_port()).into(),
            (PortPattern::Number(80), Some(443)) => is_upgraded.into(),
            (PortPattern::Number(443), Some(443)) => (!is_upgraded || scheme == "http").into(),
            (PortPattern::Number(number), Some(port)) => {
                (number == u32::from(port) && !is_upgraded).into()
            }
        }
    }

    pub fn match_path(&self, path: &UrlComponent) -> MatchResult {
        let known = path.known_prefix();
        if self.is_prefix() && known.starts_with(&self.path) {
            return MatchResult::Yes;
        }
        match path {
            UrlComponent::Known(path) => (*path == self.path).into(),
            UrlComponent::Partial { .. } => {
                MatchResult::from(self.path.starts_with(known)).min(MatchResult::Maybe)
            }
        }
    }

    pub fn is_prefix(&self) -> bool {
        self.path.is_empty() || self.path.ends_with('/')
    }

    /// Whether `self` allows every URL that `other` allows.
    pub fn covers(&self, other: &Self) -> bool {
        if *self == Self::new_wildcard(None) {
            return other.scheme.as_deref().is_none_or(is_network_scheme);
        }
        let get_scheme = |expression: &Self| {
            expression
                .scheme
                .clone()
                .unwrap_or_else(|| "https".to_owned())
        };
        let (scheme, other_scheme) = (get_scheme(self), get_scheme(other));
        let is_upgraded = is_scheme_upgrade(&scheme, &other_scheme);
        let get_port = |expression: &Self, scheme: &str| match (expression.port, scheme) {
            (PortPattern::Number(443), "https" | "wss") => PortPattern::Default,
            (port, _) => port,
        };
        let (port, other_port) = (get_port(self, &scheme), get_port(other, &other_scheme));
        let hostname = match (&self.hostname, &other.hostname) {
            (HostnamePattern::Any, _) => true,
            (
                HostnamePattern::Subdomains(domain),
                HostnamePattern::Subdomains(name) | HostnamePattern::Exact(name),
            ) if is_subdomain(name, domain) => true,
            (hostname, other) => hostname == other,
        };
        *other != Self::new_wildcard(None)
            && (scheme == other_scheme || is_upgraded)
            && hostname
            && (port == PortPattern::Any
                || port == other_port && (port == PortPattern::Default || !is_upgraded))
            && (self.path == other.path
                || self.path == "/"
                || self.is_prefix() && other.path.starts_with(&self.path))
    }
}

impl HostnamePattern {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Any => None,
            Self::Subdomains(name) | Self::Exact(name) => Some(name),
        }
    }

    pub fn match_hostname(&self, hostname: &UrlComponent) -> MatchResult {
        match (self, hostname) {
            (Self::Any, _) => MatchResult::Yes,
            (Self::Exact(name), UrlComponent::Known(hostname)) => (name == hostname).into(),
            (Self::Exact(name), UrlComponent::Partial { prefix, suffix }) => {
                MatchResult::from(name.starts_with(prefix) && name.ends_with(suffix))
                    .min(MatchResult::Maybe)
            }
            (Self::Subdomains(domain), UrlComponent::Known(hostname)) => {
                is_subdomain(hostname, domain).into()
            }
            (Self::Subdomains(domain), UrlComponent::Partial { suffix, .. })
                if is_subdomain(suffix, domain) =>
            {
                MatchResult::Yes
            }
            (Self::Subdomains(domain), UrlComponent::Partial { suffix, .. }) => {
                MatchResult::from(format!(".{domain}").ends_with(suffix)).min(MatchResult::Maybe)
            }
        }
    }
}

/// Whether `hostname` is a subdomain of `domain`, at any depth.
pub fn is_subdomain(hostname: &str, domain: &str) -> bool {
    hostname
        .strip_suffix(domain)
        .is_some_and(|labels| labels.ends_with('.'))
}

fn is_scheme_upgrade(from: &str, to: &str) -> bool {
    matches!((from, to), ("http", "https") | ("ws", "wss"))
}

fn parse_scheme(scheme: &str) -> Result<String, SourceExpressionError> {
    if scheme.contains(HOLE) {
        return Err(SourceExpressionError::Unknown);
    }
    let is_valid = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    is_valid
        .then(|| scheme.to_ascii_lowercase())
        .ok_or(SourceExpressionError::Scheme)
}

fn parse_hostname(hostname: &str) -> Result<HostnamePattern, SourceExpressionError> {
    if hostname.contains(HOLE) {
        return Err(SourceExpressionError::Unknown);
    }
    let parse_name = |name: &str| {
        let mut labels = name.strip_suffix('.').unwrap_or(name).split('.');
        let is_valid = labels.all(|label| {
            !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        });
        is_valid
            .then(|| name.to_ascii_lowercase())
            .ok_or(SourceExpressionError::Hostname)
    };
    match hostname.strip_prefix("*.") {
        Some(domain) => parse_name(domain).map(HostnamePattern::Subdomains),
        None if hostname == "*" => Ok(HostnamePattern::Any),
        None => parse_name(hostname).map(HostnamePattern::Exact),
    }
}

fn parse_port(port: &str) -> Result<PortPattern, SourceExpressionError> {
    if port == "*" || port.contains(HOLE) {
        return Ok(PortPattern::Any);
    }
    let number = port.parse().ok().filter(|_| !port.starts_with('+'));
    number
        .map(PortPattern::Number)
        .ok_or(SourceExpressionError::Port)
}
