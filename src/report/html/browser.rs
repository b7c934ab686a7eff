//! Renders each view's screenshot beside what the view attempted in the browser.

use super::{render_each, render_inline, sanitize_and_escape, wrap_non_empty};
use crate::model::browser::{BridgeKind, BrowserRun, SampleSource};
use crate::model::facts::LoadKind;
use crate::model::text::{deduplicate_or_none, format_code};
use crate::model::{App, Server};

/// The most loads that a run lists.
const MAX_LOAD_COUNT: usize = 20;

/// Returns nothing if no view of `server` was run.
pub fn render_browser_runs(server: &Server) -> String {
    let figures = render_each(&server.apps, |app| {
        let runs = app.facts.iter().flat_map(|facts| &facts.browser_runs);
        render_each(runs, |run| render_run(app, run))
    });
    wrap_non_empty("div", "runs", &figures)
        .map_or_default(|runs| format!("<h3>In the browser</h3>\n{runs}"))
}

fn render_run(app: &App, run: &BrowserRun) -> String {
    let is_base64 = |data: &&String| {
        (data.bytes()).all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(&it))
    };
    let image = match run.screenshot.as_ref().filter(is_base64) {
        Some(data) => {
            format!("<img alt=\"Screenshot of the view\" src=\"data:image/jpeg;base64,{data}\">")
        }
        None => "<p>No screenshot: the view did not run, or it may show a secret.</p>".to_owned(),
    };
    let items = render_each(list_observations(run), |text| {
        format!("<li>{}\n", render_inline(&text))
    });
    format!(
        "<figure>\n{image}\n<div><h4>{}</h4><p><small>{}</small></p>\n<ul>\n{items}</ul></div>\n</figure>\n",
        sanitize_and_escape(app.uri.as_ref().unwrap_or(&app.path)),
        render_inline(&describe_setting(run)),
    )
}

fn describe_setting(run: &BrowserRun) -> String {
    format!(
        "{}'s policy, {}, and a sample from {}.",
        run.host_name.unwrap_or("The specification"),
        match run.bridge {
            BridgeKind::Apps => "the Apps bridge",
            BridgeKind::OpenAi => "`window.openai`",
        },
        match run.sample_source {
            SampleSource::File => "`--tool-result`",
            SampleSource::ToolCall => "a call of the tool",
            SampleSource::OutputSchema => "the tool's `outputSchema`",
            SampleSource::Inferred => "the fields that the view reads",
        }
    )
}

fn list_observations(run: &BrowserRun) -> Vec<String> {
    let mut sentences = Vec::from_iter(
        run.skip_reason
            .as_ref()
            .map(|it| format!("Not exercised: {it}.")),
    );
    sentences.extend(run.injections.iter().map(|it| {
        format!(
            "It ran a payload in {} through {}.",
            format_code(&it.field),
            format_code(&it.sink)
        )
    }));
    sentences.extend(run.forgeries.iter().map(|it| {
        format!(
            "It accepted a tool result from {}.",
            format_code(&it.sender_origin)
        )
    }));
    sentences.extend(run.actions.iter().map(|action| {
        let trigger = if action.has_gesture {
            "after a click"
        } else {
            "without a gesture"
        };
        format!("It {} {trigger}.", action.describe_action())
    }));
    sentences.extend(run.loads.iter().take(MAX_LOAD_COUNT).map(|load| {
        let outcome = match (load.kind, load.is_blocked) {
            (LoadKind::Navigation, _) => "which no policy restricts",
            (_, true) => "which the policy blocks",
            (_, false) => "which the policy allows",
        };
        format!(
            "It attempted {}: {}, {outcome}.",
            load.kind.description(),
            format_code(&load.url)
        )
    }));
    if run.loads.len() > MAX_LOAD_COUNT {
        sentences.push(format!(
            "The JSON report lists {} more loads.",
            run.loads.len() - MAX_LOAD_COUNT
        ));
    }
    if sentences.is_empty() {
        sentences.push("It ran no payload, and attempted no load or action.".to_owned());
    }
    deduplicate_or_none(sentences)
}
