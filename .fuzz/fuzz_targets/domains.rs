//! Two CSP source expressions and a URL, one per line. If one expression covers the other, it
//! matches every URL that the other matches.
#![no_main]

use libfuzzer_sys::fuzz_target;
use mcp_app_lint::policy::{DomainEntry, DomainList, MatchResult, ResolvedUrl, SourceExpression};
use mcp_app_lint::source::Location;

fuzz_target!(|text: &str| {
    let mut lines = text.split('\n');
    let [outer, inner, url] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let url = ResolvedUrl::resolve(url, lines.next());
    for list in DomainList::ALL {
        let entry = DomainEntry {
            list,
            key: "",
            text: outer,
            location: &Location::file_start(""),
        };
        _ = (entry.classify_breadth(), entry.find_csp_metacharacter());
        _ = url.as_remote().map(|url| url.to_minimal_entry(list));
    }
    let (Ok(outer), Ok(inner)) = (
        SourceExpression::parse(outer),
        SourceExpression::parse(inner),
    ) else {
        return;
    };
    _ = outer.is_private();
    assert!(outer.covers(&outer));
    if let Some(url) = url.as_remote()
        && inner.match_url(url) == MatchResult::Yes
        && outer.covers(&inner)
    {
        assert_ne!(outer.match_url(url), MatchResult::No);
    }
});
