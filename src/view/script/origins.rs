//! Determines whether a weak origin check accepts an attacker's origin, and generates an example.

use crate::dataflow::{Evaluator, RegexPattern};
use crate::source::HOLE;
use crate::syntax::NodeId;

const ATTACKER_DOMAIN: &str = "attacker.example";

/// The component of the origin that a check tests.
#[derive(Clone, Copy, PartialEq)]
pub enum OriginComponent {
    Origin,
    /// The `host` or `hostname` of the origin's URL.
    Hostname,
}

fn fill_holes(text: &str) -> String {
    text.replace(HOLE, "https://host.example")
}

fn to_origin(text: &str) -> String {
    if text.contains("://") {
        text.to_owned()
    } else {
        format!("https://{text}")
    }
}

pub fn find_prefix_bypass(prefix: &str, component: OriginComponent) -> Option<String> {
    let prefix = fill_holes(prefix);
    match prefix.split_once("://") {
        Some((_, "")) => Some(format!("{prefix}{ATTACKER_DOMAIN}")),
        // The prefix ends the hostname, so only a port can follow.
        Some((_, host)) if host.contains([':', '/']) => None,
        None if component == OriginComponent::Origin => Some(format!("https://{ATTACKER_DOMAIN}")),
        _ => Some(to_origin(&format!(
            "{}.{ATTACKER_DOMAIN}",
            prefix.trim_end_matches('.')
        ))),
    }
}

pub fn find_suffix_bypass(suffix: &str) -> Option<String> {
    let suffix = suffix.replace(HOLE, "host.example");
    match suffix.strip_prefix('.') {
        Some(domain) => is_public_suffix(domain).then(|| format!("https://attacker{suffix}")),
        None => (!suffix.contains("//")).then(|| format!("https://attacker{suffix}")),
    }
}

pub fn find_substring_bypass(substring: &str) -> Option<String> {
    let substring = fill_holes(substring);
    find_prefix_bypass(
        &if substring.starts_with('.') {
            format!("a{substring}")
        } else {
            substring
        },
        OriginComponent::Hostname,
    )
}

/// Returns a bypass for `"https://host.example".includes(origin)`, which accepts any prefix of
/// `haystack`.
pub fn find_containment_bypass(haystack: &str) -> Option<String> {
    let first = haystack.split([' ', ',']).next()?;
    Some(first[..first.floor_char_boundary(first.len().checked_sub(1)?)].to_owned())
}

fn is_public_suffix(domain: &str) -> bool {
    psl::suffix(domain.as_bytes())
        .is_some_and(|suffix| suffix.is_known() && suffix.as_bytes() == domain.as_bytes())
}

/// Returns the registrable domain of `text`, which is an origin or a hostname.
fn get_registrable_domain(text: &str) -> Option<String> {
    let url = url::Url::parse(&to_origin(text)).ok()?;
    let host = url.host_str()?;
    Some(psl::domain_str(host).unwrap_or(host).to_owned())
}

/// Tests the regex at `node` against attacker origins derived from the origins it is meant to match.
pub fn find_regex_bypass(
    evaluator: &mut Evaluator,
    node: NodeId,
    component: OriginComponent,
) -> Option<String> {
    let regex = evaluator.compile_regex(node)?;
    let samples: Vec<_> = RegexPattern::from_node(evaluator.tree, node)
        .generate_samples()
        .iter()
        .map(|sample| to_origin(sample.trim_start_matches('.')))
        .collect();
    let intended_domains: Vec<_> = samples
        .iter()
        .filter_map(|sample| get_registrable_domain(sample))
        .collect();
    let attacker_origins = samples.iter().flat_map(|sample| {
        let (scheme, host) = sample.split_once("://").unwrap_or_default();
        let dot_offsets = host
            .match_indices('.')
            .map(|(offset, _)| offset)
            .filter(|&offset| host[offset + 1..].contains('.'));
        let dot_replaced =
            dot_offsets.map(|offset| format!("{}x{}", &host[..offset], &host[offset + 1..]));
        let label_prefixed = host
            .match_indices('.')
            .map(|(offset, _)| format!("attacker{}", &host[offset + 1..]))
            .filter(|host| host.contains('.'));
        let affixed = [
            format!("{host}.{ATTACKER_DOMAIN}"),
            format!("attacker{host}"),
            format!("a.{host}.{ATTACKER_DOMAIN}"),
            format!("{}.example", host.replace('.', "x")),
        ];
        affixed
            .into_iter()
            .chain(dot_replaced)
            .chain(label_prefixed)
            .map(move |host| format!("{scheme}://{host}"))
            .collect::<Vec<_>>()
    });
    [format!("https://{ATTACKER_DOMAIN}")]
        .into_iter()
        .chain(attacker_origins)
        .chain(["null".to_owned()])
        .find(|origin| {
            let input = if component == OriginComponent::Hostname {
                origin.split_once("://").map_or("", |parts| parts.1)
            } else {
                origin
            };
            regex.find(input).is_some()
                && (origin == "null"
                    || get_registrable_domain(origin)
                        .is_some_and(|domain| !intended_domains.contains(&domain)))
        })
}
