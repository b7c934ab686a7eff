//! Vue and Svelte sources, and in-DOM directives. The cases are in `testdata/components/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::support::{TestProject, get_repository_path, list_locations};

const HOST_MODULE: &str = "export function onResult(callback) {
  addEventListener('message', (event) => { if (event.source === parent) callback(event.data); });
}";
const RULES: [&str; 4] = [
    "html-injection",
    "code-injection",
    "missing-origin-check",
    "analysis-incomplete",
];

fn list_errors(report: &Value) -> BTreeSet<String> {
    let mut errors = BTreeSet::new();
    for finding in report["findings"].as_array().unwrap() {
        let rule = finding["rule"].as_str().unwrap();
        for location in list_locations(finding).filter(|_| RULES.contains(&rule)) {
            errors.insert(format!(
                "{}:{} {rule}",
                location["path"].as_str().unwrap(),
                location["line"]
            ));
        }
    }
    errors
}

fn check_cases(file_name: &str) {
    let text =
        fs::read_to_string(get_repository_path("testdata/components").join(file_name)).unwrap();
    for (name, files) in toml::from_str::<BTreeMap<String, toml::Table>>(&text).unwrap() {
        let project = TestProject::with_files(&[("host.js", HOST_MODULE)]);
        let mut expected = BTreeSet::new();
        for (path, text) in &files {
            project.write_file(path, text.as_str().unwrap());
            for (index, line) in text.as_str().unwrap().lines().enumerate() {
                let rules = RULES
                    .iter()
                    .filter(|rule| line.contains(&format!("ERROR {rule}")));
                expected.extend(rules.map(|rule| format!("{path}:{} {rule}", index + 1)));
            }
        }
        let entry = ["index.html", "App.vue", "App.svelte"]
            .into_iter()
            .find(|it| files.contains_key(*it));
        let report = project.run_check(&[entry.unwrap()]).parse_json();
        assert_eq!(list_errors(&report), expected, "case `{name}`");
    }
}

#[test]
fn reports_expected_lines_in_vue_and_alpine() {
    check_cases("vue.toml");
}

#[test]
fn reports_expected_lines_in_svelte() {
    check_cases("svelte.toml");
}

#[test]
fn locates_sink_at_its_attribute() {
    let component = "<script setup>import { onResult } from './host.js'; const s = {}; onResult((d) => s.d = d);</script>
<template><p title=\"é\" v-html=\"s.d.html\"></p></template>";
    let project = TestProject::with_files(&[("App.vue", component), ("host.js", HOST_MODULE)]);
    let location = &project
        .run_check(&["App.vue"])
        .get_findings("html-injection")[0]["location"];
    assert_eq!(
        [&location["line"], &location["column"]],
        [&json!(2), &json!(24)]
    );
}

#[test]
fn reports_loads_of_styles_and_elements() {
    let component = "<template><img src=\"https://images.example.com/a.png\"></template>
<style lang=\"scss\">@import 'variables'; p { background: url(https://styles.example.com/b.png) }</style>";
    let project = TestProject::with_files(&[
        ("App.vue", component),
        ("meta.json", r#"{"ui":{"csp":{}}}"#),
    ]);
    let findings = project
        .run_check(&["App.vue", "--meta", "meta.json"])
        .get_findings("undeclared-origin");
    let lines: Vec<_> = findings
        .iter()
        .map(|it| it["location"]["line"].clone())
        .collect();
    assert_eq!(lines, [1, 2]);
}
