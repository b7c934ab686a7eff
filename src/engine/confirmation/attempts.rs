//! Confirms blocked loads and actions without a gesture. The observations are converted to
//! `ViewFacts`, so that the rules supply their severity and message.

use super::{AppFindings, is_on_stack};
use crate::model::bridge::CallDetails;
use crate::model::browser::{BrowserRun, ObservedAction};
use crate::model::facts::{BridgeCall, Trigger, ViewFacts};
use crate::model::finding::{Finding, Severity};
use crate::model::text::format_code;
use crate::model::{Json, JsonValue, Member};
use crate::rules::{self, RuleContext};

const BLOCKED_RULE: &str = "blocked-by-host";
const LOAD_RULES: [&str; 2] = ["undeclared-origin", BLOCKED_RULE];
const ACTION_RULE: &str = "unconsented-action";

pub fn confirm_attempts(findings: &mut Vec<Finding>, context: &RuleContext) {
    let mut observed_server = context.server.clone();
    for facts in observed_server
        .apps
        .iter_mut()
        .filter_map(|app| app.facts.as_mut())
    {
        *facts = create_observed_facts(&facts.browser_runs);
    }
    let observed_findings = rules::run_rules(&RuleContext {
        server: &observed_server,
        ..*context
    });
    for (app_index, _, facts) in context.views() {
        let mut app = AppFindings {
            findings,
            app_index,
        };
        let mut observed: Vec<_> = (observed_findings.iter())
            .filter(|finding| finding.app_index == Some(app_index))
            .collect();
        for run in &facts.browser_runs {
            let indices = app.find_indices(&[BLOCKED_RULE], |it| {
                is_on_stack(&it.location, &run.blocked_evaluations)
            });
            app.confirm_findings(&indices, "In the browser, the policy blocked this call.");
            for load in run.loads.iter().filter(|load| load.is_blocked) {
                let evidence = format!(
                    "In the browser, the policy blocked {}.",
                    format_code(&load.url)
                );
                let scheme_and_host = load.url.split('/').take(3).collect::<Vec<_>>().join("/");
                let is_match = |it: &mut &Finding| {
                    LOAD_RULES.contains(&it.rule)
                        && it.location == load.location
                        && (it.rule == BLOCKED_RULE || it.subject.ends_with(&scheme_and_host))
                };
                for finding in observed.extract_if(.., is_match) {
                    merge_finding(&mut app, finding.clone(), &evidence);
                }
            }
            for action in run.actions.iter().filter(|action| !action.has_gesture) {
                let evidence = format!(
                    "In the browser, the view {} before any click.",
                    action.describe_action()
                );
                let rule_finding = observed.iter().find(|it| {
                    it.rule == ACTION_RULE
                        && it.location == action.location
                        && (action.method != "tools/call" || it.subject == action.target)
                });
                let finding =
                    rule_finding.map_or_else(|| create_action_finding(action), |&it| it.clone());
                merge_finding(&mut app, finding, &evidence);
            }
        }
    }
}

/// Confirms the static findings with the rule and subject of `observed`, or else adds it.
fn merge_finding(app: &mut AppFindings, observed: Finding, evidence: &str) {
    let indices = app.find_indices(&[observed.rule], |it| it.subject == observed.subject);
    let is_reproduced =
        |&index: &usize| app.findings[index].location.line == observed.location.line;
    let same_line: Vec<_> = indices.iter().copied().filter(is_reproduced).collect();
    let indices = if same_line.is_empty() {
        &indices[..indices.len().min(1)]
    } else {
        &same_line
    };
    // The static severity may assume that the code is unreachable.
    for &index in indices {
        app.findings[index].severity = app.findings[index].severity.max(observed.severity);
    }
    if !app.confirm_findings(indices, evidence) {
        app.add_finding(observed.rule, evidence.to_owned(), observed);
    }
}

fn create_observed_facts(runs: &[BrowserRun]) -> ViewFacts {
    let blocked_loads = runs
        .iter()
        .flat_map(|run| &run.loads)
        .filter(|load| load.is_blocked);
    let actions = runs
        .iter()
        .flat_map(|run| &run.actions)
        .filter(|action| !action.has_gesture);
    let mut facts = ViewFacts {
        loads: blocked_loads.map(Into::into).collect(),
        ..ViewFacts::default()
    };
    facts.bridge.calls.extend(actions.map(create_bridge_call));
    facts
}

fn create_bridge_call(action: &ObservedAction) -> BridgeCall {
    let create_json = |value| Json {
        value,
        location: action.location.clone(),
    };
    let target = Member {
        key: if action.method == "tools/call" {
            "name"
        } else {
            "url"
        }
        .to_owned(),
        key_location: action.location.clone(),
        value: create_json(JsonValue::String(action.target.clone())),
    };
    BridgeCall {
        location: action.location.clone(),
        method: create_json(JsonValue::String(action.method.clone())),
        params: Some(create_json(JsonValue::Object {
            members: vec![target],
            is_open: true,
        })),
        trigger: Trigger::Automatic,
        is_handwritten: false,
        details: CallDetails::default(),
    }
}

/// Loading data with a tool call is normal, so that is only a note.
fn create_action_finding(action: &ObservedAction) -> Finding {
    let (severity, help) = match &*action.method {
        "tools/call" => (
            Severity::Note,
            "If the tool changes anything, call it only from a visible control.",
        ),
        _ => (
            Severity::Warning,
            "Do this only from a visible control whose label describes the action.",
        ),
    };
    let message = format!(
        "The view {} without a user gesture.",
        action.describe_action()
    );
    // The rule's own findings of links and messages have the method as their subject.
    let subject = match severity {
        Severity::Note => format!("{} {}", action.method, action.target),
        _ => action.method.clone(),
    };
    let finding = Finding {
        rule: ACTION_RULE,
        ..Finding::new(severity, &action.location, message, help)
    };
    finding.with_subject(subject).with_strict_exemption()
}
