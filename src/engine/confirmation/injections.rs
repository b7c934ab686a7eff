//! Matches the markers that ran with the static injection findings.

use super::{AppFindings, format_setting, is_on_stack};
use crate::model::browser::{BrowserRun, InjectionKind, ObservedInjection};
use crate::model::facts::ViewFacts;
use crate::model::finding::{Finding, Severity};
use crate::model::text::format_code;
use crate::source::Location;

const INJECTION_RULES: [&str; 3] = ["html-injection", "url-injection", "code-injection"];
const UNVERIFIED_RULE: &str = "unverified-sink";
/// The subject of the finding that only a value that is not a string reproduces.
const ESCAPER_SUBJECT: &str = "escaper";

pub fn confirm_injections(app: &mut AppFindings, run: &BrowserRun, facts: &ViewFacts) {
    for injection in &run.injections {
        let evidence = format!(
            "{} a payload in {} reached {} and ran as script{}. The payload was {}.",
            format_setting(run),
            format_code(&injection.field),
            format_code(&injection.sink),
            if injection.needs_gesture {
                " after a click"
            } else {
                ""
            },
            format_code(injection.payload.trim_start()),
        );
        let (rule, finding) = create_finding(injection);
        match find_static_finding(app, injection, rule, facts) {
            Some(index) if app.findings[index].rule == UNVERIFIED_RULE => {
                let unverified = app.findings.remove(index);
                let upgraded = Finding {
                    location: unverified.location,
                    related: unverified.related,
                    ..finding
                };
                app.add_finding(rule, evidence, locate_sink(upgraded, injection));
            }
            Some(index) => drop(app.confirm_findings(&[index], &evidence)),
            None => app.add_finding(rule, evidence, finding),
        }
    }
}

/// Prefers the finding that is innermost on the sink's stack. A framework writes to the page after
/// the view's code has returned, so the fallbacks are the only finding whose code names the field,
/// and then the only one at a framework's sink.
fn find_static_finding(
    app: &AppFindings,
    injection: &ObservedInjection,
    rule: &str,
    facts: &ViewFacts,
) -> Option<usize> {
    let all_rules = [&INJECTION_RULES[..], &[UNVERIFIED_RULE]].concat();
    let is_server_flow = |finding: &Finding| {
        finding.is_flow
            && !facts
                .flows
                .iter()
                .any(|flow| flow.location == finding.location)
    };
    let is_candidate =
        |finding: &Finding| finding.subject != ESCAPER_SUBJECT && !is_server_flow(finding);
    let on_stack = injection.stack.chunks(1).find_map(|frame| {
        let indices = app.find_indices(&all_rules, |finding| {
            let other_sinks = finding.related.iter().filter(|_| !finding.is_flow);
            let mut locations = other_sinks
                .map(|it| &it.location)
                .chain([&finding.location]);
            is_candidate(finding) && locations.any(|location| is_on_stack(location, frame))
        });
        indices
            .into_iter()
            .min_by_key(|&index| app.findings[index].rule != rule)
    });
    let field_name = injection.field.trim_end_matches("[]").rsplit('.').next()?;
    on_stack.or_else(|| {
        // A `javascript:` URL can run from an HTML sink and a URL sink alike.
        let rules = match injection.kind {
            InjectionKind::Code => &[rule, UNVERIFIED_RULE][..],
            _ => &[INJECTION_RULES[0], INJECTION_RULES[1], UNVERIFIED_RULE],
        };
        let indices = app.find_indices(rules, |finding| {
            let steps = finding.related.iter().map(|it| &it.location);
            let mut locations = steps.chain([&finding.location]);
            is_candidate(finding) && locations.any(|location| has_identifier(location, field_name))
        });
        let indices = match indices.is_empty() {
            true => app.find_indices(&[rule], |it| {
                is_candidate(it) && is_indirect_sink(it, injection)
            }),
            false => indices,
        };
        (indices.len() == 1).then(|| indices[0])
    })
}

/// Returns whether the sink of `finding` can run without being on the stack: it is a framework's
/// property, or it is located in the source of the page that ran.
fn is_indirect_sink(finding: &Finding, injection: &ObservedInjection) -> bool {
    let excerpt = &finding.location.excerpt;
    let is_object_key =
        (excerpt.text.get(excerpt.highlight.end..)).is_some_and(|it| it.starts_with(':'));
    let is_in_other_file = injection
        .stack
        .iter()
        .all(|it| it.path != finding.location.path);
    finding.is_flow && (finding.subject != injection.sink || is_object_key || is_in_other_file)
}

/// Returns whether the code from the start of `location` to the end of its excerpt has the word `name`.
fn has_identifier(location: &Location, name: &str) -> bool {
    let code = location
        .excerpt
        .text
        .get(location.excerpt.highlight.start..);
    let mut words = code
        .unwrap_or_default()
        .split(|it: char| !it.is_alphanumeric() && it != '_');
    words.any(|word| word == name)
}

fn locate_sink(finding: Finding, injection: &ObservedInjection) -> Finding {
    let locations = finding.related.iter().map(|it| &it.location);
    let has_sink = locations
        .chain([&finding.location])
        .any(|it| is_on_stack(it, &injection.stack[..1]));
    match has_sink {
        true => finding,
        false => finding.with_related(&injection.stack[0], "the sink"),
    }
}

fn create_finding(injection: &ObservedInjection) -> (&'static str, Finding) {
    let (rule, effect, help) = match injection.kind {
        InjectionKind::Html => (
            "html-injection",
            "as markup",
            "Put the data in `textContent`, or escape `&`, `<`, `>`, `\"` and `'` in every value. \
            Pass HTML and rendered Markdown through a sanitizer.",
        ),
        InjectionKind::Url => (
            "url-injection",
            "as a URL with any scheme",
            "Use the URL only if `new URL(value).protocol === \"https:\"`.",
        ),
        InjectionKind::Code => (
            "code-injection",
            "as code",
            "Treat it as data: parse it with `JSON.parse`, or use it as a key into a fixed set of functions.",
        ),
    };
    let severity = match injection.kind == InjectionKind::Url && injection.needs_gesture {
        true => Severity::Warning,
        false => Severity::Error,
    };
    let message = format!(
        "Tool data reaches {} {effect}. An attacker who controls that data can run script in the view and call its tools.",
        format_code(&injection.sink)
    );
    let finding = Finding::new(severity, &injection.stack[0], message, help);
    (rule, finding.with_subject(&injection.sink))
}
