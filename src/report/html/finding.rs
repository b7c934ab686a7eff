//! Renders one finding as HTML.

use super::{
    escape_html, get_severity_class, render_badge, render_each, render_inline, sanitize_and_escape,
    wrap_non_empty,
};
use crate::model::finding::Finding;
use crate::model::text;
use crate::model::text::format_location;
use crate::report::snippet::Snippet;
use crate::report::summary;
use crate::source::Location;

const EXCERPT_WIDTH: usize = 160;

pub fn render_finding((finding, label): (&Finding, Option<&str>)) -> String {
    let color_class = get_severity_class(finding.severity);
    let related = render_each(&finding.related, |related| {
        format!(
            "<li><p>{}</p>{}\n",
            render_inline(&related.message),
            render_excerpt(&related.location)
        )
    });
    let (tag, class) = if finding.is_flow {
        ("ol", "flow")
    } else {
        ("ul", "related")
    };
    let (prose, example) = text::split_help(&finding.help);
    format!(
        "<div class=\"finding {color_class}\">\n<h4>{} {}{}</h4>\n<p>{}</p>\n{}\n{}{}<p><b>Fix:</b> {}</p>\n{}</div>\n",
        render_badge(color_class, finding.severity.as_str()),
        finding.rule,
        render_each(label, |label| format!(
            " <small>{}</small>",
            render_inline(label)
        )),
        render_inline(&finding.message)
            + &render_each(&finding.evidence, |evidence| {
                format!("<br><b>Confirmed.</b> {}", render_inline(evidence))
            }),
        render_excerpt(&finding.location),
        wrap_non_empty(tag, class, &related).unwrap_or_default(),
        render_each(summary::summarize_repeats(finding, usize::MAX), |line| {
            format!("<p>{}</p>\n", render_inline(&line))
        }),
        render_inline(prose),
        render_each(example, |code| format!(
            "<pre>{}</pre>\n",
            escape_html(&code)
        )),
    )
}

fn render_excerpt(location: &Location) -> String {
    let code = render_each(
        Snippet::from_excerpt(&location.excerpt, EXCERPT_WIDTH),
        |Snippet {
             text,
             highlight_range: mark,
         }| {
            let [before, highlighted, after] =
                [&text[..mark.start], &text[mark.clone()], &text[mark.end..]].map(escape_html);
            format!("<pre>{before}<mark>{highlighted}</mark>{after}</pre>")
        },
    );
    format!(
        "<div class=\"excerpt\"><cite>{}</cite>{code}</div>",
        sanitize_and_escape(&format_location(location))
    )
}
