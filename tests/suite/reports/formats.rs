use insta::assert_snapshot;
use mcp_app_lint::report::Format;
use scraper::{Html, Selector};
use serde_json::Value;

use super::sample::{create_sample_report, render_without_color};
use super::{CLEAN_VIEW, UNCHECKED_LISTENER, create_view, validate_against_schema};
use crate::support::TestProject;

#[test]
fn renders_human_format() {
    assert_snapshot!(render_without_color(
        &create_sample_report("cart", 1),
        Format::Human
    ));
}

#[test]
fn human_sums_up_several_servers() {
    let text = render_without_color(&create_sample_report("cart", 2), Format::Human);
    assert!(text.contains("error[html-injection] in cart-1\n"), "{text}");
    assert_snapshot!(text[text.find("Verdict  ").unwrap()..]);
}

#[test]
fn renders_review_format() {
    assert_snapshot!(render_without_color(
        &create_sample_report("cart", 1),
        Format::Review
    ));
}

#[test]
fn renders_json_format() {
    assert_snapshot!(render_without_color(
        &create_sample_report("cart", 1),
        Format::Json
    ));
}

#[test]
fn renders_github_format() {
    assert_snapshot!(render_without_color(
        &create_sample_report("cart", 1),
        Format::Github
    ));
}

#[test]
fn sarif_is_valid_and_has_what_code_scanning_reads() {
    let text = render_without_color(&create_sample_report("ui://a b/#1", 2), Format::Sarif);
    assert_eq!(validate_against_schema("sarif", &text), "");
    assert_ne!(
        validate_against_schema("sarif", &text.replace("\"level\"", "\"grade\"")),
        ""
    );

    let log: Value = serde_json::from_str(&text).unwrap();
    let run = &log["runs"][0];
    let flow = &run["results"][1];
    let rule = &run["tool"]["driver"]["rules"][flow["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(
        (&flow["ruleId"], &rule["id"]),
        (&"html-injection".into(), &"html-injection".into())
    );
    assert!(
        rule["help"]["markdown"]
            .as_str()
            .unwrap()
            .contains("## Good")
    );
    let tags = rule["properties"]["tags"].as_array().unwrap();
    assert!(tags.contains(&"security".into()) && tags.contains(&"external/cwe/cwe-079".into()));
    assert_eq!(
        flow["partialFingerprints"]["mcpAppLint/v2"],
        "html-injection-0"
    );
    let steps = flow["codeFlows"][0]["threadFlows"][0]["locations"]
        .as_array()
        .unwrap();
    let lines: Vec<_> = steps
        .iter()
        .map(|step| &step["location"]["physicalLocation"]["region"]["startLine"])
        .collect();
    assert_eq!(lines, [1, 2, 2]);
    assert_eq!(
        flow["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "ui%3A//a%20b/%231.html"
    );
    assert_eq!(run["properties"]["suppressed"], 2);
}

#[test]
fn sarif_scores_a_rule_by_its_worst_result() {
    let log: Value = serde_json::from_str(&render_without_color(
        &create_sample_report("cart", 1),
        Format::Sarif,
    ))
    .unwrap();
    let rules = log["runs"][0]["tool"]["driver"]["rules"]
        .as_array()
        .unwrap();
    let score = |id| &rules.iter().find(|rule| rule["id"] == id).unwrap()["properties"]["security-severity"];
    assert_eq!(
        [score("html-injection"), score("wildcard-target")],
        ["8.0", "5.0"]
    );
}

#[test]
fn html_pairs_allowed_and_observed_access() {
    let document = Html::parse_document(&render_without_color(
        &create_sample_report("cart", 1),
        Format::Html,
    ));
    let select_texts = |selector| -> Vec<String> {
        let join_text = |element: scraper::ElementRef| {
            element
                .text()
                .map(str::trim)
                .filter(|text| !text.is_empty())
                .collect::<Vec<_>>()
                .join(" | ")
        };
        document
            .select(&Selector::parse(selector).unwrap())
            .map(join_text)
            .collect()
    };
    assert_eq!(select_texts(".verdict strong"), ["reject"]);
    assert_eq!(select_texts("mark")[0], "onmessage");
    assert_eq!(
        select_texts("script, link, img, [src], a:not([href^='#'])"),
        [""; 0]
    );
    assert_snapshot!(select_texts(".link").join("\n"));
}

#[test]
fn checks_with_missing_input_do_not_pass() {
    let html = "<!doctype html><script src='https://cdn.example/app.js'></script>";
    let report = TestProject::with_files(&[("view.html", html)])
        .run_check(&["view.html"])
        .parse_json();
    let checks = report["servers"][0]["checks"].as_array().unwrap();
    let passed_checks: Vec<_> = checks
        .iter()
        .filter(|check| check["outcome"] == "passed")
        .map(|check| &check["name"])
        .collect();
    assert_eq!(passed_checks, [""; 0]);
    assert_eq!(report["apps"][0]["declared"], Value::Null);
}

#[test]
fn the_review_has_nine_headings_and_ends_with_the_riskiest_assumption() {
    let output = TestProject::with_files(&[("view.html", CLEAN_VIEW)]).run_cli(&[
        "check",
        "view.html",
        "--format",
        "review",
    ]);
    let headings: Vec<_> = output
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix("## "))
        .collect();
    assert_eq!(
        headings.join(", "),
        "Core Wire, Discovery, Tool, Resource, Result, Bridge, Security, Fallback, Verification"
    );
    assert!(
        output
            .stdout
            .lines()
            .last()
            .unwrap()
            .starts_with("**Riskiest assumption:** The verdict assumes that `view.html`")
    );
}

#[test]
fn truncates_long_line_excerpt_and_preserves_column() {
    let padding = "é=1;".repeat(250_000);
    let project = TestProject::with_files(&[(
        "view.html",
        &create_view(&format!("{padding}{UNCHECKED_LISTENER}{padding}")),
    )]);
    let output = project.run_cli(&["check", "view.html"]);
    assert!(
        output.stdout.contains("[view.html:3:1000001]"),
        "{output:?}"
    );
    assert!(
        output.stdout.contains("é=1;addEventListener('message'"),
        "{output:?}"
    );
    assert!(
        output
            .stdout
            .lines()
            .all(|line| line.chars().count() <= 110),
        "{output:?}"
    );
}

#[test]
fn distinguishes_empty_domain_list_from_unknown_list() {
    let project = TestProject::with_files(&[
        ("view.html", &create_view("fetch(window.name);")),
        ("meta.json", "{}"),
    ]);
    let render_review = |flags: &[&str]| {
        project
            .run_cli(&[&["check", "view.html", "--format", "review"], flags].concat())
            .stdout
    };
    let review_with_metadata = render_review(&["--meta", "meta.json"]);
    assert!(
        review_with_metadata
            .contains("`connectDomains`:\n    - none declared\n    - not checked: a computed URL"),
        "{review_with_metadata}"
    );
    assert!(
        review_with_metadata.contains("`frameDomains`: none declared")
            && render_review(&[]).contains("`frameDomains`: not checked")
    );
}
