//! Following the help of each rule leads to a pass. The cases are the examples on the rules' pages.

use mcp_app_lint::rules::{self, Rule};
use rayon::prelude::*;

use super::examples::{Example, parse_examples};

/// Runs `verify` on every bad or every good example, and fails with the messages that it returns.
fn verify_examples(is_bad: bool, verify: impl Fn(&Rule, &Example) -> Option<String> + Sync) {
    let cases = rules::iter_rules().flat_map(|rule| {
        let examples = parse_examples(rule).into_iter();
        examples
            .filter(move |it| it.is_bad() == is_bad)
            .map(move |it| (rule, it))
    });
    let failures: Vec<_> = (Vec::from_iter(cases).par_iter())
        .filter_map(|(rule, it)| {
            Some(format!(
                "{}, {}: {}",
                rule.id,
                it.heading,
                verify(rule, it)?
            ))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn good_examples_pass_every_rule() {
    verify_examples(false, |rule, example| {
        let is_strict =
            rule.documentation().hard_reject && !example.get_arguments().contains(&"--strict");
        let flags = Vec::from_iter(is_strict.then_some("--strict"));
        let report = example.run(&example.create_project(), &flags).parse_json();
        let findings = report["findings"].as_array().unwrap().iter();
        let failing_rules = findings
            .filter(|it| it["severity"] != "note")
            .map(|it| it["rule"].to_string());
        (report["verdict"] != "pass").then(|| Vec::from_iter(failing_rules).join(", "))
    });
}

#[test]
fn fixes_clear_their_rule_without_new_errors() {
    verify_examples(true, |rule, example| {
        let project = example.create_project();
        let before = example.run(&project, &[]);
        if !before
            .get_findings(rule.id)
            .iter()
            .any(|it| it["fixable"] == true)
        {
            return None;
        }
        let after = example
            .run(&project, &["--fix", "--unsafe-fixes"])
            .parse_json();
        let mut findings = after["findings"].as_array().unwrap().iter();
        let failure = findings.find(|it| {
            let is_new = before.get_findings(it["rule"].as_str().unwrap()).is_empty();
            it["rule"] == rule.id || is_new && it["severity"] == "error"
        });
        failure.map(|finding| format!("after the fix: {}", finding["message"]))
    });
}

#[test]
fn example_code_in_help_occurs_in_a_good_example() {
    let words = regex::regex!(r"[A-Za-z][A-Za-z0-9_]*");
    verify_examples(true, |rule, example| {
        let findings = example
            .run(&example.create_project(), &[])
            .get_findings(rule.id);
        let helps = findings
            .iter()
            .filter(|it| it["fixable"] == false)
            .map(|it| it["help"].as_str().unwrap());
        let good_examples =
            Vec::from_iter(parse_examples(rule).into_iter().filter(|it| !it.is_bad()));
        let mut snippets = helps.filter_map(|help| Some(help.split_once('\n')?.1));
        let missing = snippets.find(|code| {
            let has_code = |it: &Example| {
                words
                    .find_iter(code)
                    .all(|word| it.contains_text(word.as_str()))
            };
            !good_examples.iter().any(has_code)
        });
        missing.map(|code| format!("no good example has `{code}`"))
    });
}
