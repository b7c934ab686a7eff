//! Resolves URLs that may contain holes.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use url::Url;

use super::domain_table::is_open_suffix;
use crate::source::HOLE;

/// Placeholder hostname of the host's sandbox, against which relative URLs resolve.
const SANDBOX_HOSTNAME: &str = "sandbox.invalid";
static SANDBOX_URL: LazyLock<Option<Url>> =
    LazyLock::new(|| Url::parse(&format!("https://{SANDBOX_HOSTNAME}/")).ok());

#[derive(Clone, Debug, PartialEq)]
pub enum ResolvedUrl {
    Unknown,
    /// A URL on the host's sandbox origin, which serves none of the app's files.
    Sandbox,
    /// A scheme that needs no network, such as `data` or `blob`.
    Local(String),
    Remote(RemoteUrl),
}

#[derive(Clone, Debug, PartialEq)]
pub struct RemoteUrl {
    pub scheme: String,
    pub hostname: UrlComponent,
    /// `None` if it is not known.
    pub port: Option<u16>,
    /// Percent-decoded.
    pub path: UrlComponent,
}

#[derive(Clone, Debug, PartialEq)]
pub enum UrlComponent {
    Known(String),
    /// The text before the first hole and after the last hole.
    Partial {
        prefix: String,
        suffix: String,
    },
}

impl ResolvedUrl {
    /// `url` may contain holes and template placeholders. `base` is the URL of a `<base>` element.
    pub fn resolve(url: &str, base: Option<&str>) -> Self {
        let parsed = match base {
            Some(base) => parse_url(base, SANDBOX_URL.as_ref()).map_or_else(
                || parse_url(url, None),
                |(base, _)| parse_url(url, Some(&base)),
            ),
            None => parse_url(url, SANDBOX_URL.as_ref()),
        };
        let Some((url, port_known)) = parsed else {
            return Self::Unknown;
        };
        match url.host_str() {
            Some(SANDBOX_HOSTNAME) => Self::Sandbox,
            Some(hostname) if is_network_scheme(url.scheme()) => Self::Remote(RemoteUrl {
                scheme: url.scheme().to_owned(),
                hostname: UrlComponent::new(hostname),
                port: url.port_or_known_default().filter(|_| port_known),
                path: UrlComponent::new(&percent_decode_str(url.path()).decode_utf8_lossy()),
            }),
            _ => Self::Local(url.scheme().to_owned()),
        }
    }

    pub fn as_remote(&self) -> Option<&RemoteUrl> {
        match self {
            Self::Remote(remote) => Some(remote),
            _ => None,
        }
    }
}

impl RemoteUrl {
    pub fn default_port(&self) -> u16 {
        if matches!(&*self.scheme, "https" | "wss") {
            443
        } else {
            80
        }
    }

    /// Returns the narrowest path-less entry that allows this URL, or `None` if the known part of the
    /// hostname does not identify a single owner.
    pub fn to_origin(&self) -> Option<String> {
        let hostname = match &self.hostname {
            UrlComponent::Known(hostname) => hostname.clone(),
            UrlComponent::Partial { suffix, .. } => {
                let (_, domain) = suffix.split_once('.')?;
                (!is_open_suffix(domain) && domain.contains('.')).then(|| format!("*.{domain}"))?
            }
        };
        let port = match self.port {
            Some(port) if port == self.default_port() => String::new(),
            Some(port) => format!(":{port}"),
            None => ":*".to_owned(),
        };
        Some(format!("{}://{hostname}{port}", self.scheme))
    }
}

impl UrlComponent {
    pub fn new(text: &str) -> Self {
        match text.split_once(HOLE).zip(text.rsplit_once(HOLE)) {
            Some(((prefix, _), (_, suffix))) => Self::Partial {
                prefix: prefix.to_owned(),
                suffix: suffix.to_owned(),
            },
            None => Self::Known(text.to_owned()),
        }
    }

    pub fn known_prefix(&self) -> &str {
        match self {
            Self::Known(prefix) | Self::Partial { prefix, .. } => prefix,
        }
    }
}

pub fn is_network_scheme(scheme: &str) -> bool {
    matches!(scheme, "http" | "https" | "ws" | "wss")
}

/// Returns the parsed URL and whether its port is known.
fn parse_url(url: &str, base: Option<&Url>) -> Option<(Url, bool)> {
    let mut url = replace_placeholders(url.trim());
    let mut port_known = true;
    if let Some((prefix, _)) = url.split_once(HOLE)
        && !prefix.contains(['/', ':', '?', '.'])
    {
        // The hole may be the scheme or its suffix.
        return None;
    }
    if let Some((scheme, rest)) = url
        .split_once("//")
        .filter(|(scheme, _)| !scheme.contains(['/', '?']))
    {
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let known = authority.trim_end_matches(HOLE);
        if known.len() < authority.len() {
            if let Some(hostname) = known.strip_suffix(':') {
                (url, port_known) = (format!("{scheme}//{hostname}/{HOLE}"), false);
            } else if is_complete_authority(known) {
                url = format!("{scheme}//{known}/{HOLE}{path}");
            }
        }
    }
    Some((Url::options().base_url(base).parse(&url).ok()?, port_known))
}

/// Whether a hole after `authority` can be treated as the path, as in `https://api.example.com${path}`.
fn is_complete_authority(authority: &str) -> bool {
    authority.contains(':')
        || authority.ends_with(|c: char| c.is_ascii_alphabetic())
            && authority.contains('.')
            && psl::suffix(authority.as_bytes()).is_some_and(|suffix| suffix.is_known())
}

/// Replaces template placeholders with holes: `{{ name }}`, `${name}`, `{s}`,
/// `<%= name %>`, `__NAME__`, `%NAME%` and `$NAME`.
fn replace_placeholders(url: &str) -> String {
    let mut output = String::new();
    let mut rest = url;
    while let Some(start) = rest.find(['{', '<', '$', '%', '_']) {
        output.push_str(&rest[..start]);
        rest = &rest[start..];
        let length = get_placeholder_length(rest);
        output.push_str(if length.is_some() { HOLE } else { &rest[..1] });
        rest = &rest[length.unwrap_or(1)..];
    }
    output + rest
}

fn get_placeholder_length(text: &str) -> Option<usize> {
    const MAX_PLACEHOLDER_BYTES: usize = 200;
    let text = &text[..text.floor_char_boundary(MAX_PLACEHOLDER_BYTES)];
    let name = text[1..]
        .split(|c: char| !c.is_ascii_uppercase() && c != '_')
        .next()?;
    let length_through = |terminator: &str| Some(text.find(terminator)? + terminator.len());
    match text.as_bytes() {
        [b'{', b'{', ..] => length_through("}}"),
        [b'{', ..] | [b'$', b'{', ..] => length_through("}"),
        [b'<', b'%' | b'?', ..] => length_through(">"),
        [b'%', b's', ..] => Some(2),
        [b'%', ..] if name.len() > 2 && text[1 + name.len()..].starts_with('%') => {
            Some(name.len() + 2)
        }
        [b'_', b'_', ..] if name.len() > 3 && name.ends_with("__") => Some(name.len() + 1),
        [b'$', ..] if name.len() > 2 => Some(name.len() + 1),
        _ => None,
    }
}
