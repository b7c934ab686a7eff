//! A package with an added sink or disabled escaping is recognized, and the edit is detected.

use std::sync::LazyLock;

use mcp_app_lint::libraries::recognition::BundleIndex;
use regex::Regex;

use super::{build_bundle, find_assignments, parse_bundle};

static BUNDLE: LazyLock<String> = LazyLock::new(|| {
    let application = r#"
        import DOMPurify from "dompurify";
        import { escape, groupBy } from "lodash-es";
        import { marked } from "marked";
        import Mustache from "mustache";
        import { render } from "preact";
        globalThis.use(DOMPurify, escape, groupBy, marked, Mustache, render);
    "#;
    build_bundle("esbuild-unminified", application)
});

/// Replaces the first match of `pattern` in the bundle.
fn edit_bundle(pattern: &str, replacement: &str) -> String {
    let edited = Regex::new(pattern).unwrap().replace(&BUNDLE, replacement);
    assert!(edited != *BUNDLE, "`{pattern}` does not match");
    edited.into_owned()
}

fn count_added_sinks(code: &str, package: &str) -> usize {
    let tree = parse_bundle(code);
    let index = BundleIndex::new(&tree);
    let sinks = find_assignments(&tree, "innerHTML").into_iter();
    sinks
        .filter(|&sink| {
            index.find_package_at(sink) == Some(package) && !index.is_internal_sink(sink)
        })
        .count()
}

#[test]
fn added_sink_is_not_internal() {
    assert_eq!(count_added_sinks(&BUNDLE, "preact"), 0);
    for (package, pattern, replacement) in [
        ("preact", r"(?s)(/preact/.*?)\.data = ", "$1.innerHTML = "),
        (
            "preact",
            r"(\w+)\.innerHTML = (\w+\.__html)",
            "$1.innerHTML = $2, $1.innerHTML = $1.title",
        ),
        (
            "mustache",
            r"function parseTemplate\(.*\{",
            "$0 document.body.innerHTML = template;",
        ),
    ] {
        assert!(
            count_added_sinks(&edit_bundle(pattern, replacement), package) > 0,
            "{replacement}"
        );
    }
}

#[test]
fn unmodified_escaping_is_intact() {
    let tree = parse_bundle(&BUNDLE);
    let index = BundleIndex::new(&tree);
    assert_eq!(
        index.list_packages(),
        ["dompurify", "lodash", "marked", "mustache", "preact"]
    );
    assert!(
        index
            .list_packages()
            .iter()
            .all(|package| index.has_intact_escaping(package))
    );
}

#[test]
fn modified_escaping_is_detected() {
    let escape_html = r"function escapeHtml\(string\) \{";
    let sanitize = r"\.sanitize = function\(dirty\) \{";
    for (package, pattern, replacement) in [
        (
            "lodash",
            r#"(htmlEscapes = \{[^}]*"<": )"&lt;""#,
            r#"$1"<""#,
        ),
        ("lodash", r"(reUnescapedHtml = /\[&)<", "$1"),
        ("lodash", r"reHasUnescapedHtml\.test", "!$0"),
        ("mustache", r#"(entityMap = \{[^}]*)"<":"#, r#"$1"~":"#),
        ("mustache", r#"(?s)(function escapeHtml.*?/\[&)<"#, "$1"),
        ("mustache", escape_html, "$0 return string;"),
        (
            "marked",
            r#"(?s)(marked\.esm\.js.*?"<": )"&lt;""#,
            r#"$1"<""#,
        ),
        (
            "marked",
            r"(?s)(function \w+\((\w+), \w+\) \{)(\s*if \(\w+\) \{\s*if \(\w+\.escapeTest)",
            "$1 return $2;$3",
        ),
        (
            "marked",
            r"(?s)(function \w+\((\w+), \w+\) \{)\s*if \(\w+\) \{\s*if \(\w+\.escapeTest.*?\n\}",
            "$1 return $2; }",
        ),
        ("dompurify", sanitize, "$0 return dirty;"),
        (
            "dompurify",
            r"_sanitize = function ?\w*\(dirty\) \{",
            "$0 if (dirty.trim) return dirty;",
        ),
        (
            "dompurify",
            sanitize,
            r#"$0 if (dirty.includes("x")) return dirty;"#,
        ),
        (
            "dompurify",
            sanitize,
            ".sanitize = function(dirty) { return dirty; }; DOMPurify.unused = function(dirty) {",
        ),
        (
            "dompurify",
            r"if \(!DOMPurify\.isSupported\)",
            "if (DOMPurify.isSupported)",
        ),
    ] {
        let tree = parse_bundle(&edit_bundle(pattern, replacement));
        let index = BundleIndex::new(&tree);
        assert!(index.may_contain(package), "{package}: {replacement}");
        assert!(
            !index.has_intact_escaping(package),
            "{package}: `{pattern}` to `{replacement}`"
        );
    }
}
