//! Resource loads, CSP matching, and the rules that compare a view's loads with its policy.

mod chromium;
mod domains;
mod hosts;
mod loads;
mod markup;
mod matching;
mod mitigations;
mod permissions;
mod secrets;
mod suggest;

use serde_json::{Value, json};

use crate::support::{CommandOutput, TestProject};

/// Checks `html` with `ui` as its `_meta.ui`, or with unknown metadata if `ui` is null.
fn check_view(html: &str, ui: &Value, args: &[&str]) -> CommandOutput {
    let project =
        TestProject::with_files(&[("view.html", html), ("meta.json", &format!("{ui:#}"))]);
    let meta_args: &[&str] = if ui.is_null() {
        &[]
    } else {
        &["--meta", "meta.json"]
    };
    project.run_check(&[&["view.html"], meta_args, args].concat())
}

fn build_ui_with_entry(list: &str, entry: &str) -> Value {
    json!({ "csp": { list: [entry] } })
}

/// Returns `field` of the only finding of `rule`.
fn get_single_finding_field(output: &CommandOutput, rule: &str, field: &str) -> String {
    let findings = output.get_findings(rule);
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings[0][field].as_str().unwrap().to_owned()
}
