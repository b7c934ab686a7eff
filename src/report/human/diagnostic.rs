//! Renders one finding with miette.
//!
//! miette would print an entire minified line, including control characters. It therefore receives
//! short, sanitized excerpts that report their original line and column.

use std::ops::Range;

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError,
    MietteSpanContents, SourceCode, SourceSpan, SpanContents,
};

use super::terminal::{CYAN, RED, TerminalOptions, YELLOW, wrap_line};
use crate::model::finding::{Finding, RelatedLocation, Severity};
use crate::model::text;
use crate::model::text::format_code;
use crate::report::snippet::Snippet;
use crate::source::Location;

/// Columns used by miette's gutter and `help:` prefix.
const MARGIN_WIDTH: usize = 10;
const MAX_REPEAT_LINES: usize = 6;

#[derive(Debug, thiserror::Error, Diagnostic)]
#[error("{message}")]
struct FindingDiagnostic {
    message: String,
    #[source]
    flow_path: Option<Box<FlowStepCause>>,
    #[source_code]
    excerpts: ExcerptBuffer,
    #[label(collection)]
    labels: Vec<LabeledSpan>,
    #[help]
    help: Option<String>,
}

/// One step of a flow path, modeled as an error cause because miette renders causes with arrows.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
struct FlowStepCause {
    text: String,
    #[source]
    next: Option<Box<FlowStepCause>>,
}

/// Concatenated single-line excerpts from any number of files.
#[derive(Debug, Default)]
struct ExcerptBuffer {
    text: String,
    lines: Vec<(Range<usize>, Location)>,
}

pub fn render_finding(
    finding: &Finding,
    server_name: Option<&str>,
    terminal: &TerminalOptions,
) -> String {
    let width = terminal.width - MARGIN_WIDTH;
    let mut excerpts = ExcerptBuffer::default();
    let mut labels = Vec::new();
    let span = excerpts.push_excerpt(&finding.location, width);
    labels.extend(span.map(|span| LabeledSpan::new_primary_with_span(None, span)));
    // If there is no excerpt to show the file name, the heading shows it.
    let context_names = span
        .is_none()
        .then_some(&*finding.location.path)
        .into_iter()
        .chain(server_name);
    let mut steps = Vec::new();
    for related in &finding.related {
        let span = (!finding.is_flow)
            .then(|| excerpts.push_excerpt(&related.location, width))
            .flatten();
        match span {
            Some(span) => labels.push(LabeledSpan::new_with_span(
                Some(text::sanitize_line(&related.message)),
                span,
            )),
            None => steps.push(format_related_step(related, &finding.location, width)),
        }
    }
    let (prose, example) = text::split_help(&finding.help);
    let example = example
        .iter()
        .flat_map(|code| code.lines())
        .map(|line| format!("\n  {line}"));
    let diagnostic = FindingDiagnostic {
        message: [&finding.message]
            .into_iter()
            .chain(&finding.evidence)
            .map(|paragraph| wrap_line(&text::sanitize_line(paragraph), width, ""))
            .collect::<Vec<_>>()
            .join("\n"),
        flow_path: steps.into_iter().rfold(None, |next, text| {
            Some(Box::new(FlowStepCause { text, next }))
        }),
        excerpts,
        labels,
        help: (!prose.is_empty()).then(|| {
            wrap_line(&text::sanitize_line(prose), width, "") + &example.collect::<String>()
        }),
    };
    let mut output = render_heading(finding, context_names, terminal);
    create_report_handler(finding.severity, terminal)
        .render_report(&mut output, &diagnostic)
        .expect("every label span is inside an excerpt");
    output + &render_repeats(finding, terminal)
}

/// One unwrapped `path:line:column` on each line, so that terminals can link it.
fn render_repeats(finding: &Finding, terminal: &TerminalOptions) -> String {
    let repeats = finding.list_distinct_repeats();
    let shown_count = match repeats.len() {
        count if terminal.show_notes || count <= MAX_REPEAT_LINES => count,
        _ => MAX_REPEAT_LINES - 1,
    };
    let (shown, omitted) = repeats.split_at(shown_count);
    let lines = (shown.iter())
        .map(|repeat| text::sanitize_line(&text::format_location(&repeat.location)))
        .chain(
            (!omitted.is_empty())
                .then(|| format!("and {} more (`--verbose` lists them)", omitted.len())),
        );
    let prefixes = std::iter::once("also:").chain(std::iter::repeat(""));
    (prefixes.zip(lines))
        .map(|(prefix, line)| format!("  {prefix:5} {line}\n"))
        .collect()
}

fn render_heading<'a>(
    finding: &Finding,
    context_names: impl Iterator<Item = &'a str>,
    terminal: &TerminalOptions,
) -> String {
    let style = match finding.severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Note => CYAN.bold(),
    };
    let title = terminal.apply_style(
        style,
        &format!("{}[{}]", finding.severity.as_str(), finding.rule),
    );
    let context_names: String = context_names
        .map(|name| format!(" in {}", text::sanitize_line(name)))
        .collect();
    let confirmation = finding.evidence.as_ref().map_or("", |_| " confirmed");
    format!("{title}{confirmation}{context_names}\n")
}

fn format_related_step(
    related: &RelatedLocation,
    primary_location: &Location,
    width: usize,
) -> String {
    let location = &related.location;
    let position = match location.path == primary_location.path && !location.is_minified {
        true => format!("line {}", location.line),
        false => text::format_location(location),
    };
    let highlighted = Snippet::get_highlighted_text(&location.excerpt, width / 2)
        .filter(|snippet| !related.message.contains(snippet));
    let highlighted = highlighted.map_or_else(String::new, |highlighted| {
        format!(": {}", format_code(&highlighted))
    });
    wrap_line(
        &text::sanitize_line(&format!("{position}, {}{highlighted}", related.message)),
        width,
        "",
    )
}

/// miette reads the severity only from the diagnostic's type, so `severity` is set in the theme.
fn create_report_handler(severity: Severity, terminal: &TerminalOptions) -> GraphicalReportHandler {
    let mut theme = match terminal.use_color {
        true => GraphicalTheme::unicode(),
        false => GraphicalTheme::unicode_nocolor(),
    };
    let (style, icon) = match severity {
        Severity::Error => (theme.styles.error, "×"),
        Severity::Warning => (theme.styles.warning, "!"),
        Severity::Note => (theme.styles.advice, "i"),
    };
    theme.styles.error = style;
    theme.styles.highlights = vec![style, theme.styles.help, theme.styles.help];
    theme.characters.error = icon.to_owned();
    GraphicalReportHandler::new_themed(theme).with_wrap_lines(false)
}

impl ExcerptBuffer {
    fn push_excerpt(&mut self, location: &Location, width: usize) -> Option<SourceSpan> {
        let Snippet {
            text,
            highlight_range: mark,
        } = Snippet::from_excerpt(&location.excerpt, width)?;
        let start = self.text.len();
        self.text += &text;
        self.text += "\n";
        self.lines.push((start..self.text.len(), location.clone()));
        Some((start + mark.start..start + mark.end).into())
    }
}

impl SourceCode for ExcerptBuffer {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _lines_before: usize,
        _lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let contains_span = |bytes: &Range<usize>| {
            bytes.contains(&span.offset()) && span.offset() + span.len() < bytes.end
        };
        let (bytes, location) = self
            .lines
            .iter()
            .find(|(bytes, _)| contains_span(bytes))
            .ok_or(MietteError::OutOfBounds)?;
        Ok(Box::new(MietteSpanContents::new_named(
            text::sanitize_line(&location.path),
            &self.text.as_bytes()[bytes.clone()],
            bytes.clone().into(),
            location.line as usize - 1,
            location.column as usize - 1,
            1,
        )))
    }
}
