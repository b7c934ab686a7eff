//! The `explain` and `rules` commands.

use anyhow::anyhow;
use clap::ColorChoice;
use serde_json::{Value, json};

use super::output;
use crate::model::text;
use crate::report;
use crate::rules::documentation::Section;
use crate::rules::{self, Rule};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ListFormat {
    Human,
    Json,
}

pub fn render_rule_documentation(name: &str) -> anyhow::Result<String> {
    let rule = Rule::find_by_name(name)
        .map_err(|suggestion| anyhow!("unknown rule `{name}`. {suggestion}"))?;
    Ok(report::render_rule_documentation(
        rule,
        &output::detect_terminal(None, ColorChoice::Auto),
    ))
}

pub fn render_rule_list(format: ListFormat) -> String {
    match format {
        ListFormat::Human => render_rule_table(),
        ListFormat::Json => {
            text::to_sanitized_json(&rules::iter_rules().map(describe_rule).collect::<Value>())
        }
    }
}

fn render_rule_table() -> String {
    let width = rules::iter_rules()
        .map(|rule| rule.id.len())
        .max()
        .unwrap_or(0);
    let mut table = String::new();
    for section in Section::ALL {
        table += &format!("{section}\n");
        for rule in rules::iter_rules().filter(|rule| rule.documentation().section == section) {
            let documentation = rule.documentation();
            let hard_reject_marker = if documentation.hard_reject { "H" } else { " " };
            table += &format!(
                "  {:width$}  {:7} {hard_reject_marker}  {}\n",
                rule.id,
                documentation.severity.as_str(),
                documentation.summary
            );
        }
    }
    table
        + "\nEach rule's highest default severity is shown. H marks a hard reject, an error under --strict.\n\
        `mcp-app-lint explain RULE` shows a rule's documentation.\n"
}

fn describe_rule(rule: &Rule) -> Value {
    let documentation = rule.documentation();
    json!({
        "id": rule.id,
        "section": documentation.section.title(),
        "severity": documentation.severity.as_str(),
        "hardReject": documentation.hard_reject,
        "cwe": documentation.cwe,
        "summary": documentation.summary,
    })
}
