use std::fmt::Write;
use std::fs;

use mcp_app_lint::rules::documentation::Section;
use mcp_app_lint::rules::{self, Rule};
use rayon::prelude::*;

use super::examples::{self, Example};
use crate::support::get_repository_path;

/// Config files, baselines and suppression comments refer to these ids, so they must not change.
const RELEASED_RULE_IDS: &str =
    "analysis-incomplete blocked-by-host broad-connect-domain broad-frame-domain
    broken-handshake code-injection credential-form csp-bypass csp-injection
    destructive-tool-exposed embedded-secret extension-not-advertised external-script
    hardcoded-host-origin html-injection insecure-domain invalid-app-domain invalid-domain
    invalid-envelope invalid-metadata invalid-resource invalid-visibility late-ui-binding
    legacy-metadata legacy-protocol metadata-mismatch misplaced-metadata missing-origin-check
    missing-resource missing-resources-list missing-text-fallback no-fallback notification-answered
    policy-drift resource-domain-allows-scripts source-only-check uncallable-tool unconsented-action
    undeclared-origin undeclared-permission unjustified-permission unknown-bridge-method
    unsafe-cache unused-domain unused-suppression weak-origin-check wildcard-target
    wire-probe-failed";

fn get_sorted_rules() -> Vec<&'static Rule> {
    let mut rules: Vec<_> = rules::iter_rules().collect();
    rules.sort_by_key(|rule| rule.id);
    rules
}

#[test]
fn released_rule_ids_exist() {
    for id in RELEASED_RULE_IDS.split_whitespace() {
        assert!(rules::find_rule(id).is_some(), "{id}");
    }
}

#[test]
fn every_documentation_file_has_rule() {
    for entry in fs::read_dir(get_repository_path("rules")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if let Some(id) = name.strip_suffix(".md").filter(|&id| id != "README") {
            assert!(rules::find_rule(id).is_some(), "{name} has no rule");
        }
    }
}

#[test]
fn documentation_has_required_sections() {
    for rule in rules::iter_rules() {
        let (id, documentation) = (rule.id, rule.documentation());
        assert!(
            documentation
                .render_markdown()
                .starts_with(&format!("# {id}\n")),
            "{id}: title"
        );
        assert!(documentation.summary.ends_with('.'), "{id}: summary");
        assert!(
            !documentation.help_text().is_empty() && !documentation.help_text().contains("## "),
            "{id}: help"
        );
        let examples = examples::parse_examples(rule);
        assert!(examples.iter().any(Example::is_bad), "{id}: no bad example");
        assert!(
            !examples.iter().all(Example::is_bad),
            "{id}: no good example"
        );
    }
}

#[test]
fn renders_file_names_above_code_blocks() {
    let body = rules::find_rule("analysis-incomplete")
        .unwrap()
        .documentation()
        .render_markdown();
    assert!(
        body.contains("## Bad\n\n`view.html`:\n\n```html\n<!doctype html>\n"),
        "{body}"
    );
}

#[test]
fn only_bad_examples_trigger_their_rule() {
    let cases: Vec<_> = rules::iter_rules()
        .flat_map(|rule| {
            examples::parse_examples(rule)
                .into_iter()
                .map(move |example| (rule, example))
        })
        .collect();
    let failures: Vec<_> = (cases.par_iter())
        .filter_map(|(rule, example)| {
            Some(format!(
                "{}, {}: {}",
                rule.id,
                example.heading,
                verify_example(rule, example)?
            ))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn verify_example(rule: &Rule, example: &Example) -> Option<String> {
    let output = example.run(&example.create_project(), &[]);
    let may_be_incomplete = example.is_bad() && rule.id == "analysis-incomplete";
    if output.exit_code == 2 && !may_be_incomplete {
        return Some(format!(
            "analysis incomplete: {}{}",
            output.stderr, output.stdout
        ));
    }
    let severities = output.get_severities(rule.id);
    let is_expected = match example.heading.as_str() {
        _ if example.is_bad() => !severities.is_empty(),
        heading if heading.starts_with("Good (a note)") => {
            !severities.is_empty() && severities.iter().all(|name| name == "note")
        }
        _ => severities.is_empty(),
    };
    (!is_expected).then(|| format!("unexpected severities {severities:?}"))
}

#[test]
fn index_lists_every_rule() {
    let path = get_repository_path("rules/README.md");
    let current_index = fs::read_to_string(&path).unwrap();
    let (introduction, _) = current_index.split_once("\n## ").unwrap();
    let expected_index = introduction.to_owned() + &render_rule_tables();
    if std::env::var_os("UPDATE_RULE_INDEX").is_some() {
        return fs::write(path, expected_index).unwrap();
    }
    assert!(
        current_index == expected_index,
        "rules/README.md is stale: run with UPDATE_RULE_INDEX=1"
    );
}

fn render_rule_tables() -> String {
    let mut tables = String::new();
    for section in Section::ALL {
        let header = "| Rule | Severity | Hard reject | Summary |\n|---|---|---|---|";
        writeln!(tables, "\n## {section}\n\n{header}").unwrap();
        for rule in get_sorted_rules() {
            let (id, documentation) = (rule.id, rule.documentation());
            if documentation.section == section {
                let severity = documentation.severity.as_str();
                let hard_reject = if documentation.hard_reject { "yes" } else { "" };
                let summary = &documentation.summary;
                writeln!(
                    tables,
                    "| [{id}]({id}.md) | {severity} | {hard_reject} | {summary} |"
                )
                .unwrap();
            }
        }
    }
    tables
}
