//! Parsing and matching of CSP entries, on partially known URLs and on generated input.

use mcp_app_lint::policy::{DomainList, MatchResult, ResolvedUrl, SourceExpression, entry_covers};
use mcp_app_lint::source::HOLE;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

fn match_entry(entry: &str, url: &str) -> Option<MatchResult> {
    Some(
        SourceExpression::parse(entry)
            .ok()?
            .match_url(ResolvedUrl::resolve(url, None).as_remote()?),
    )
}

#[test]
fn hole_affects_only_its_url_component() {
    for (entry, url, expected) in [
        (
            "https://a.com",
            "https://a.com/v1/§",
            Some(MatchResult::Yes),
        ),
        ("https://a.com", "https://a.com§", Some(MatchResult::Yes)),
        ("https://b.com", "https://a.com§", Some(MatchResult::No)),
        (
            "https://a.com/v1/",
            "https://a.com/§",
            Some(MatchResult::Maybe),
        ),
        (
            "https://a.com/v1/",
            "https://a.com/v2/§",
            Some(MatchResult::No),
        ),
        (
            "https://a.com/v1",
            "https://a.com/v1?§",
            Some(MatchResult::Yes),
        ),
        (
            "https://a.com:8443",
            "https://a.com:§/a",
            Some(MatchResult::Maybe),
        ),
        (
            "https://*.a.com",
            "https://{s}.tile.a.com/{z}.png",
            Some(MatchResult::Yes),
        ),
        (
            "https://eu.a.com",
            "https://§.a.com",
            Some(MatchResult::Maybe),
        ),
        ("https://eu.b.com", "https://§.a.com", Some(MatchResult::No)),
        (
            "https://api.a.com",
            "https://api.§/v1",
            Some(MatchResult::Maybe),
        ),
        (
            "https://a.com:§",
            "https://a.com:8443",
            Some(MatchResult::Yes),
        ),
        ("a.com", "http://a.com", Some(MatchResult::Maybe)),
        ("*", "§/v1", None),
        ("*", "http§://a.com", None),
    ] {
        assert_eq!(
            match_entry(&entry.replace('§', HOLE), &url.replace('§', HOLE)),
            expected,
            "{entry} {url}"
        );
    }
}

fn concat_strategy(parts: &'static [&'static [&'static str]]) -> impl Strategy<Value = String> {
    parts
        .iter()
        .map(|&choices| select(choices))
        .collect::<Vec<_>>()
        .prop_map(|parts| parts.concat())
}

fn entry_strategy() -> impl Strategy<Value = String> {
    let host_source = concat_strategy(&[
        &["https://", "http://", "wss://", "ws://", ""],
        &["a.com", "*.a.com", "b.a.com", "*"],
        &["", "", ":*", ":443", ":80"],
        &["", "", "/", "/a", "/a/"],
    ]);
    prop_oneof![9 => host_source, 1 => concat_strategy(&[&["*", "https:", "ws:"]])]
}

fn url_strategy() -> impl Strategy<Value = String> {
    concat_strategy(&[
        &["https://", "http://", "wss://"],
        &["a.com", "b.a.com", "unpkg.com", "cdn.jsdelivr.net"],
        &["", "", ":443", ":80"],
        &["", "/a", "/a/b", "/@a/b@1/c", "/npm/a;b/c d"],
    ])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn parses_arbitrary_text_case_insensitively(entry in "(https|wss|[:/*.?#%@\\[aZ9é -]){0,12}", url in "(https://|__unknown__|[:/{}$%_<?.aZ9é\\\\]){0,12}") {
        let authority = entry.split('/').take(3).collect::<Vec<_>>().join("/");
        prop_assert_eq!(SourceExpression::parse(&authority).is_ok(), SourceExpression::parse(&authority.to_ascii_uppercase()).is_ok());
        prop_assert_eq!(match_entry("*", &url), ResolvedUrl::resolve(&url, None).as_remote().map(|_| MatchResult::Yes));
        prop_assert!(entry_covers(&entry, &entry));
    }

    #[test]
    fn minimal_entry_matches_its_url(url in url_strategy()) {
        let entry = ResolvedUrl::resolve(&url, None).as_remote().unwrap().to_minimal_entry(DomainList::Resource).unwrap();
        prop_assert!(!entry.contains([';', ' ']));
        prop_assert_eq!(match_entry(&entry, &url), Some(MatchResult::Yes), "{}", entry);
    }

    #[test]
    fn covering_entry_matches_all_urls_of_covered_entry(wide in entry_strategy(), narrow in entry_strategy(), urls in prop::collection::vec(url_strategy(), 16)) {
        for url in urls.iter().filter(|url| entry_covers(&wide, &narrow) && match_entry(&narrow, url) == Some(MatchResult::Yes)) {
            prop_assert_eq!(match_entry(&wide, url), Some(MatchResult::Yes), "{}", url);
        }
    }

    #[test]
    fn partial_path_match_is_consistent_with_full_url(entry in entry_strategy(), url in url_strategy(), prefix_length in 0..4_usize) {
        let path_offset = url.match_indices('/').nth(2).map_or(url.len(), |(slash, _)| slash);
        let partial_url = format!("{}{HOLE}", &url[..url.len().min(path_offset + prefix_length)]);
        let partial_match = match_entry(&entry, &partial_url);
        // The unknown suffix matters only if it extends the hostname, or if the entry restricts the path.
        let is_origin_known = prefix_length > 0 && path_offset < url.len();
        let entry_path = entry.rsplit("//").next().unwrap().split_once('/').map_or("", |(_, path)| path);
        if partial_match != Some(MatchResult::Maybe) || is_origin_known && entry_path.is_empty() {
            prop_assert_eq!(partial_match, match_entry(&entry, &url), "{}", partial_url);
        }
    }
}
