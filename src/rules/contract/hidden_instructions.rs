use std::collections::BTreeSet;

use crate::model::finding::{Finding, RootCause, Severity};
use crate::model::hidden_text::{decode_tags, find_hidden_characters};
use crate::model::server_facts::HiddenText;
use crate::model::text::{format_code, format_count};
use crate::model::{Json, JsonValue, Metadata};
use crate::rules::{FindingCollector, RuleContext};
use crate::source::Location;

/// Maximum number of code points, and of decoded characters, in a message.
const MAX_CODE_POINTS: usize = 3;
const MAX_DECODED_CHARACTERS: usize = 200;

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let server = context.server;
    let mut evaluated_texts = Vec::new();
    for tool in &server.tools {
        for json in [&tool.definition].into_iter().chain(&tool.details) {
            collect_texts("name", json, &mut evaluated_texts);
        }
    }
    for (_, app) in context.apps() {
        if let Metadata::Known(meta) = &app.metadata {
            collect_texts("_meta", meta, &mut evaluated_texts);
        }
    }
    // `located_texts` have exact locations. `evaluated_texts` add keys and text read from files.
    let located_texts = &server.facts.hidden_texts;
    let located: BTreeSet<_> = located_texts
        .iter()
        .flat_map(|it| &it.hidden_characters)
        .collect();
    evaluated_texts.retain(|text| !text.hidden_characters.iter().all(|it| located.contains(it)));
    for text in located_texts.iter().chain(&evaluated_texts) {
        findings.report_for_server(create_finding(text));
    }
}

fn collect_texts(field: &str, json: &Json, texts: &mut Vec<HiddenText>) {
    let mut check_text = |text: &str, location: &Location| {
        let hidden_characters = find_hidden_characters(text);
        texts.extend((!hidden_characters.is_empty()).then(|| HiddenText {
            location: location.clone(),
            field: field.to_owned(),
            hidden_characters,
        }));
    };
    if let JsonValue::String(text) = &json.value {
        check_text(text, &json.location);
    }
    for member in json.members() {
        check_text(&member.key, &member.key_location);
    }
    (json.items().iter()).for_each(|item| collect_texts(field, item, texts));
    (json.members().iter()).for_each(|member| collect_texts(&member.key, &member.value, texts));
}

fn create_finding(text: &HiddenText) -> Finding {
    let characters = &text.hidden_characters;
    let code_points: Vec<_> = (BTreeSet::from_iter(characters).into_iter())
        .take(MAX_CODE_POINTS)
        .map(|&character| format!("U+{:04X}", u32::from(character)))
        .collect();
    let decoded: String = decode_tags(characters)
        .chars()
        .take(MAX_DECODED_CHARACTERS)
        .collect();
    let detail = match decoded.is_empty() {
        true => code_points.join(", "),
        false => format!("tags that spell {}", format_code(&decoded)),
    };
    let subject = format!("{} {}", text.field, code_points.join(" "));
    Finding::new(
        Severity::Error,
        &text.location,
        format!(
            "This {} has {} ({detail}). The model reads them, and a person who reviews the server does not see them.",
            format_code(&text.field),
            format_count(characters.len(), "invisible character"),
        ),
        "Remove the characters. If you did not write them, find out who did before you use the server.",
    )
    .with_root_cause(RootCause::in_server(format!("{subject} {decoded}")))
    .with_subject(subject)
}
