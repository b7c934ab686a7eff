use crate::fix::edit;
use crate::model::finding::{Finding, Fix, Severity};
use crate::model::{Json, JsonValue};
use crate::rules::{FindingCollector, RuleContext};

const CALLERS: [&str; 2] = ["model", "app"];
const HELP: &str = r#"Use `["model"]`, `["app"]` or `["model", "app"]`, which is the default."#;

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for tool in &context.server.tools {
        let label = tool.format_label();
        let standard_findings = tool
            .get_meta(&["ui", "visibility"])
            .map(|json| check_visibility(json, &label));
        let openai_finding = tool
            .get_meta(&["openai/visibility"])
            .and_then(|json| check_openai_visibility(json, &label));
        for finding in standard_findings
            .into_iter()
            .flatten()
            .chain(openai_finding)
        {
            findings.report_for_server(finding.with_subject(&label));
        }
    }
}

fn check_visibility(visibility: &Json, tool_label: &str) -> Vec<Finding> {
    let create_error = |json: &Json, description: &str| {
        Finding::new(
            Severity::Error,
            &json.location,
            format!("{tool_label} has {description}."),
            HELP,
        )
    };
    // Both fixes can allow additional callers.
    let create_opt_in_fix =
        |title: &str, edit| Some(Fix::from_edits(title, [edit])?.with_opt_in(true));
    match &visibility.value {
        JsonValue::Unknown => Vec::new(),
        JsonValue::Array(items) if items.is_empty() => {
            vec![create_error(visibility, "an empty `visibility`, so nothing can call it")]
        }
        JsonValue::Array(items) => (items.iter().filter(|item| is_none_of(item, &CALLERS)))
            .map(|item| {
                let actual = item.as_str().map_or("a value".to_owned(), |text| format!("a value `{text}`"));
                let description = format!("{actual} in `visibility` that is neither `model` nor `app`, so hosts may hide or reject the tool");
                let intended_caller = CALLERS.into_iter().find(|caller| {
                    item.as_str().is_some_and(|text| text.trim().to_lowercase().trim_end_matches('s') == *caller)
                });
                let edit = intended_caller.and_then(|caller| edit::replace_string(item, caller));
                create_error(item, &description).with_fix(create_opt_in_fix("Correct the caller's name", edit))
            })
            .collect(),
        _ => {
            let description = "a `visibility` that is not an array, so hosts may expose the tool to unintended callers";
            let edit = edit::wrap_in_list(visibility).filter(|_| !is_none_of(visibility, &CALLERS));
            vec![create_error(visibility, description).with_fix(create_opt_in_fix("Make `visibility` a list", edit))]
        }
    }
}

fn check_openai_visibility(visibility: &Json, tool_label: &str) -> Option<Finding> {
    is_none_of(visibility, &["public", "private"]).then(|| {
        Finding::new(
            Severity::Error,
            &visibility.location,
            format!("{tool_label} has an `openai/visibility` that is neither `public` nor `private`, so the model may see the tool."),
            r#"Use `"public"`, or `"private"` to hide the tool from the model."#,
        )
    })
}

fn is_none_of(json: &Json, values: &[&str]) -> bool {
    json.is_known() && json.as_str().is_none_or(|text| !values.contains(&text))
}
