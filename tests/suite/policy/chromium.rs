//! Differential tests of generated policies and loads, with Chromium as the oracle.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::check_view;
use crate::rules::browser::{ScenarioResult, run_scenarios};
use crate::support::{TestProject, list_locations};

const POLICY_COUNT: usize = 48;
const SUGGEST_VIEW_COUNT: usize = 8;

/// Pairs of a URL scheme and markup that loads `URL`. Only `fetch` is tested with `http`: browsers
/// block or upgrade most other mixed content before they apply the CSP.
const LOADS: &[(&str, &str)] = &[
    ("https", "<img src='URL'>"),
    ("https", "<img srcset='URL 1x'>"),
    ("https", "<video src='URL'></video>"),
    ("https", "<link rel=stylesheet href='URL'>"),
    ("https", "<style>@import 'URL';</style>"),
    ("https", "<p style='background: url(URL)'>a</p>"),
    (
        "https",
        "<style>@font-face { font-family: f; src: url(URL) }</style><p style='font-family: f'>a</p>",
    ),
    ("https", "<iframe src='URL'></iframe>"),
    ("https", "<script src='URL'></script>"),
    ("https", "<script>import('URL').catch(() => {})</script>"),
    ("https", "<script>fetch('URL').catch(() => {})</script>"),
    ("https", "<script>navigator.sendBeacon('URL')</script>"),
    ("http", "<script>fetch('URL').catch(() => {})</script>"),
    (
        "wss",
        "<script>pending++; new WebSocket('URL').onerror = () => pending--</script>",
    ),
];

/// Generates CSP entries from the same few components as the URLs, so that near misses are common.
fn entry_strategy() -> impl Strategy<Value = String> {
    let host_source = (
        select(
            &[
                "https://", "https://", "https://", "HTTPS://", "http://", "wss://", "ws://", "",
            ][..],
        ),
        select(
            &[
                "a.test", "A.test", "*.a.test", "*.a.test", "b.a.test", "*.test", "*", "a.test.",
                "*a.test", "b.a.test", "*.a.test",
            ][..],
        ),
        select(&["", "", "", "", ":*", ":*", ":443", ":80", ":8443"][..]),
        select(
            &[
                "",
                "",
                "",
                "",
                "/",
                "/lib",
                "/lib/",
                "/lib/x.js",
                "/l%69b/",
                "/lib/?a",
                "/LIB/",
                "/*",
            ][..],
        ),
    );
    let scheme_source = select(&["*", "https:", "http:", "wss:", "ws:"][..]);
    prop_oneof![
        14 => host_source.prop_map(|(scheme, hostname, port, path)| [scheme, hostname, port, path].concat()),
        1 => scheme_source.prop_map(str::to_owned),
    ]
}

fn policy_strategy() -> impl Strategy<Value = Value> {
    let list_strategy = || prop::collection::vec(entry_strategy(), 1..5);
    (list_strategy(), list_strategy(), list_strategy()).prop_map(|(connect, resource, frame)| {
        json!({ "csp": { "connectDomains": connect, "resourceDomains": resource, "frameDomains": frame } })
    })
}

/// Generates one URL for each element of [`LOADS`], with its index as the query string.
fn urls_strategy() -> impl Strategy<Value = Vec<String>> {
    let url_strategy = |(index, (scheme, _)): (usize, &(&'static str, &str))| {
        let scheme = *scheme;
        let hostnames = select(
            &[
                "a.test",
                "a.test",
                "b.a.test",
                "b.a.test",
                "c.b.a.test",
                "ba.test",
                "a.test.",
            ][..],
        );
        let ports = select(&["", "", "", ":8443"][..]);
        let paths = select(
            &[
                "/",
                "/lib",
                "/lib/x.js",
                "/lib/x.js",
                "/%6Cib/y.js",
                "/library",
            ][..],
        );
        (hostnames, ports, paths).prop_map(move |(hostname, port, path)| {
            format!("{scheme}://{hostname}{port}{path}?{index}")
        })
    };
    LOADS
        .iter()
        .enumerate()
        .map(url_strategy)
        .collect::<Vec<_>>()
}

fn generate_values<T>(count: usize, strategy: &impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    (0..count)
        .map(|_| strategy.new_tree(&mut runner).unwrap().current())
        .collect()
}

/// The load at index `n` is on line `n + 2`.
fn build_view(urls: &[String]) -> String {
    let lines: Vec<_> = LOADS
        .iter()
        .zip(urls)
        .map(|((_, markup), url)| markup.replace("URL", url))
        .collect();
    format!(
        "<!doctype html><script>var pending = 0</script>\n{}",
        lines.join("\n")
    )
}

fn build_scenario(urls: &[String], ui: &Value) -> Value {
    json!({ "html": build_view(urls), "ui": ui, "until": "pending === 0 && document.fonts.status === 'loaded'" })
}

fn was_blocked(url: &str, outcome: &ScenarioResult) -> bool {
    if url.starts_with("http:") {
        return outcome
            .violations
            .iter()
            .any(|violation| violation.url == url);
    }
    !outcome.requests.iter().any(|request| request == url)
}

#[test]
fn blocked_loads_match_chromium() {
    let cases = generate_values(POLICY_COUNT, &(urls_strategy(), policy_strategy()));
    let scenarios: Vec<_> = cases
        .iter()
        .map(|(urls, ui)| build_scenario(urls, ui))
        .collect();
    let (mut blocked_count, mut allowed_count, mut mismatches) = (0, 0, Vec::new());
    for ((urls, ui), outcome) in cases.iter().zip(run_scenarios(&scenarios)) {
        let findings = check_view(&build_view(urls), ui, &[]).get_findings("undeclared-origin");
        // Whether a schemeless entry matches an `http:` URL depends on the sandbox's own scheme.
        let mut entries = ui["csp"]["connectDomains"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_str);
        let has_schemeless_entry =
            entries.any(|entry| !entry.contains("//") && !entry.ends_with(':'));
        for (line, url) in (2..)
            .zip(urls)
            .filter(|(_, url)| !(has_schemeless_entry && url.starts_with("http:")))
        {
            let is_predicted_blocked =
                (findings.iter().flat_map(list_locations)).any(|location| location["line"] == line);
            *(if is_predicted_blocked {
                &mut blocked_count
            } else {
                &mut allowed_count
            }) += 1;
            if is_predicted_blocked != was_blocked(url, &outcome) {
                mismatches.push(format!(
                    "{url} predicted blocked: {is_predicted_blocked}, under {ui}"
                ));
            }
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    assert!(
        blocked_count >= 200 && allowed_count >= 200,
        "{blocked_count} blocked, {allowed_count} allowed"
    );
}

#[test]
fn suggested_policy_causes_no_violation() {
    let views = generate_values(SUGGEST_VIEW_COUNT, &urls_strategy());
    let suggest_policy = |urls: &[String]| {
        TestProject::with_files(&[("view.html", &build_view(urls))])
            .run_cli(&["suggest", "view.html"])
            .parse_json()
    };
    let scenarios: Vec<_> = views
        .iter()
        .map(|urls| build_scenario(urls, &suggest_policy(urls)))
        .collect();
    for (urls, outcome) in views.iter().zip(run_scenarios(&scenarios)) {
        assert!(outcome.violations.is_empty(), "{:?}", outcome.violations);
        assert_eq!(urls.iter().find(|url| was_blocked(url, &outcome)), None);
    }
}

#[test]
fn special_schemes_and_elements_match_chromium() {
    let blob = "URL.createObjectURL(new Blob(['']))";
    let views = [
        "<img src='data:image/gif;base64,R0lGODlhAQABAAAAACw='><audio src='data:audio/wav,a'></audio>".to_owned(),
        "<iframe src=about:blank></iframe><iframe srcdoc=a></iframe><link rel=icon href=/a.ico>".to_owned(),
"<link rel=icon href=https://b.test/a>".to_owned(),
"<link rel=prefetch href=https://b.test/a>".to_owned(),
"<link rel=prefetch href=https://c.test/a>".to_owned(),
"<link rel=stylesheet type=text/less href=https://b.test/a>".to_owned(),
        "<iframe srcdoc='<img src=https://b.test/a>'></iframe>".to_owned(),
        "<iframe src='data:text/html,a'></iframe>".to_owned(),
        "<object data=https://a.test/a></object>".to_owned(),
        "<base href=https://b.test/>".to_owned(),
        "<script src='data:text/javascript,1'></script>".to_owned(),
        "<style>@font-face { font-family: f; src: url(data:font/woff2,a) }</style><p style='font-family: f'>a".to_owned(),
        "<script>fetch('data:,a').catch(() => {})</script>".to_owned(),
        format!("<script>new Image().src = {blob}</script>"),
        format!("<script>new Worker({blob})</script>"),
    ];
    let ui = json!({ "csp": { "resourceDomains": ["https://a.test"], "connectDomains": ["https://c.test"] } });
    let scenarios: Vec<_> = views
        .iter()
        .map(|html| json!({ "html": html, "ui": ui }))
        .collect();
    for (html, outcome) in views.iter().zip(run_scenarios(&scenarios)) {
        let output = check_view(html, &ui, &[]);
        let is_predicted_blocked = ["undeclared-origin", "blocked-by-host"]
            .iter()
            .any(|rule| !output.get_findings(rule).is_empty());
        assert_eq!(
            is_predicted_blocked,
            !outcome.violations.is_empty(),
            "{html}"
        );
    }
}
