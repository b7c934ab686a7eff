//! Untrusted input must not change the structure of a report in any format.

use mcp_app_lint::report::Format;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser};
use scraper::Html;
use serde_json::Value;

use super::create_view;
use super::sample::{create_sample_report, render_without_color};
use crate::support::TestProject;

#[rustfmt::skip]
const MALICIOUS_FRAGMENTS: &[&str] = &[
    "\u{1b}[2J", "\u{1b}]8;;x\u{7}", "\u{9b}", "\r", "\u{8}", "\0", "\u{202e}", "\u{2066}", "\u{2028}", "\u{e0041}",
    "<script>", "</pre>", "<!--", "\"", "'", "&lt;", "`", "``", "```", "~~~", "|", "\\", "*", "_", "# ", "- ", "1. ",
    "> ", "---", "[a](b)", "![a](b)", "<http://a.b>", "::error::", "##[error]", "%0A", ",", ":", "{0}", " ", "\t",
    "é", "😀", "漢", "word", "a-word-long-enough-to-fill-much-of-a-line",
];

fn generate_malicious_line() -> impl Strategy<Value = String> {
    let fragments = prop::collection::vec(prop::sample::select(MALICIOUS_FRAGMENTS), 1..8);
    fragments.prop_map(|fragments| fragments.concat() + "x")
}

/// Only the example code in a finding's help may span several lines.
fn generate_malicious_lines() -> impl Strategy<Value = String> {
    (
        generate_malicious_line(),
        prop::option::of(generate_malicious_line()),
    )
        .prop_map(|(first, second)| match second {
            Some(second) => format!("{first}\n{second}"),
            None => first,
        })
}

fn is_sanitized(text: &str) -> bool {
    !text.contains(|c: char| {
        c != '\n' && c.is_control() || "\u{202e}\u{2066}\u{2028}\u{e0041}".contains(c)
    })
}

fn get_markdown_structure(input: &str) -> Vec<String> {
    let text = render_without_color(&create_sample_report(input, 2), Format::Review);
    let events = Parser::new_ext(&text, Options::all())
        .filter(|event| !matches!(event, Event::Text(_) | Event::Code(_)));
    events.map(|event| format!("{event:?}")).collect()
}

fn get_html_structure(input: &str) -> Vec<String> {
    let document = Html::parse_document(&render_without_color(
        &create_sample_report(input, 2),
        Format::Html,
    ));
    let elements = document
        .root_element()
        .descendent_elements()
        .map(|element| element.value());
    elements
        .filter(|element| element.name() != "code")
        .map(|element| {
            format!(
                "{} with {} attributes",
                element.name(),
                element.attrs().count()
            )
        })
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn all_formats_escape_control_characters(input in generate_malicious_lines()) {
        let report = create_sample_report(&input, 2);
        for format in [Format::Human, Format::Review, Format::Html, Format::Json, Format::Github] {
            prop_assert!(is_sanitized(&render_without_color(&report, format)), "{format:?}");
        }
    }

    #[test]
    fn markdown_structure_is_independent_of_input(input in generate_malicious_line()) {
        prop_assert_eq!(get_markdown_structure(&input), get_markdown_structure("x"));
    }

    #[test]
    fn html_structure_is_independent_of_input(input in generate_malicious_line()) {
        prop_assert_eq!(get_html_structure(&input), get_html_structure("x"));
    }

    #[test]
    fn json_round_trips_input(input in generate_malicious_lines()) {
        let json: Value = serde_json::from_str(&render_without_color(&create_sample_report(&input, 1), Format::Json)).unwrap();
        prop_assert_eq!(&json["apps"][0]["uri"], &format!("ui://shop/{input}"));
    }

    #[test]
    fn github_format_emits_one_workflow_command_per_finding(input in generate_malicious_lines()) {
        let report = create_sample_report(&input, 2);
        let text = render_without_color(&report, Format::Github);
        prop_assert_eq!(text.lines().count(), report.findings.len() + 1);
        for (line, finding) in text.lines().zip(&report.findings) {
            let (properties, _message) = line[2..].split_once("::").unwrap();
            prop_assert_eq!(properties.split(',').count(), 6);
            prop_assert!(properties.ends_with(finding.rule));
        }
    }

    #[test]
    fn human_format_escapes_workflow_commands(input in generate_malicious_lines()) {
        let text = render_without_color(&create_sample_report(&input, 2), Format::Human);
        prop_assert!(!text.lines().any(|line| line.trim_start().starts_with("::") || line.contains("##[")));
    }
}

#[test]
fn redacts_secret_in_all_formats_including_truncated_excerpts() {
    let secret = "Zq8Lm3Xv7Tb1Nc5Kd9Wf2Hs6Jy4Pr0Ga8UeB";
    let token = ["gh", "p_", secret].concat();
    let lines = (0..90).step_by(6).map(|padding_width| {
        let padding = " ".repeat(padding_width);
        format!("a('{token}');{padding}top.postMessage(1, '*');{padding}a('{token}');")
    });
    let script = lines.collect::<Vec<_>>().join("\n")
        + &format!("\nfetch('https://api.example/?key={token}');");
    let meta = format!(r#"{{"csp": {{"frameDomains": ["https://a.example/{token}"]}}}}"#);
    let project =
        TestProject::with_files(&[("view.html", &create_view(&script)), ("meta.json", &meta)]);
    for format in ["human", "review", "html", "json", "sarif", "github"] {
        let output = project.run_cli(&[
            "check",
            "view.html",
            "--meta",
            "meta.json",
            "-v",
            "--format",
            format,
        ]);
        assert!(
            output.stdout.contains("embedded-secret") && output.stdout.contains("wildcard-target"),
            "{format}"
        );
        for start in 0..=secret.len() - 6 {
            assert!(
                !output.stdout.contains(&secret[start..start + 6]),
                "{format}: {}",
                output.stdout
            );
        }
    }
}
