//! Selects the help for an HTML injection by the sink and the language of the marked code.

use std::path::Path;

use crate::model::facts::TaintFlow;

const SANITIZE: &str = "If the data must be rendered as HTML, sanitize it:";

pub fn format_view_help(flow: &TaintFlow) -> String {
    let (text_advice, example) = match (&*flow.sink, &*get_extension(flow)) {
        ("dangerouslySetInnerHTML", _) => (
            "Render the data as a JSX child, as in `<div>{value}</div>`.",
            "<div dangerouslySetInnerHTML={{ __html: DOMPurify.sanitize(value) }} />",
        ),
        ("v-html", _) if is_on_line(flow, "x-html") => (
            "Use `x-text` instead of `x-html`.",
            "<div x-html=\"DOMPurify.sanitize(value)\"></div>",
        ),
        (sink, _) if sink == "v-html" || is_on_line(flow, "v-html") => (
            "Use `{{ value }}` or `v-text` instead of `v-html`.",
            "<div v-html=\"DOMPurify.sanitize(value)\"></div>",
        ),
        (_, "svelte") if is_on_line(flow, "@html") => (
            "Use `{value}` instead of `{@html value}`.",
            "{@html DOMPurify.sanitize(value)}",
        ),
        ("innerHTML", "jsx" | "tsx") if is_on_line(flow, "innerHTML={") => (
            "Render the data as a JSX child, as in `<div>{value}</div>`.",
            "<div innerHTML={DOMPurify.sanitize(value)} />",
        ),
        ("unsafeHTML", _) => (
            "Interpolate the value into the template without `unsafeHTML`.",
            "unsafeHTML(DOMPurify.sanitize(value))",
        ),
        ("insertAdjacentHTML", _) => (
            "Use `insertAdjacentText`, or escape `&`, `<`, `>`, `\"` and `'` in every value.",
            "element.insertAdjacentHTML(position, DOMPurify.sanitize(html));",
        ),
        ("html", _) => (
            "Use `.text(value)`, or escape `&`, `<`, `>`, `\"` and `'` in every value.",
            ".html(DOMPurify.sanitize(html))",
        ),
        ("innerHTML" | "outerHTML", _) => (
            "Put the data in `textContent`, or escape `&`, `<`, `>`, `\"` and `'` in every value.",
            "DOMPurify.sanitize(html)",
        ),
        _ => (
            "Escape `&`, `<`, `>`, `\"` and `'` in every value.",
            "DOMPurify.sanitize(html)",
        ),
    };
    format!("{text_advice} {SANITIZE}\n{example}")
}

pub fn format_server_help(flow: &TaintFlow) -> String {
    let escaping_advice = match &*get_extension(flow) {
        "py" => "Pass every value through `html.escape`.",
        _ => "Escape `&`, `<`, `>`, `\"` and `'` in every value.",
    };
    format!(
        "{escaping_advice} Preferably, serve a static view and send the data as the tool's `structuredContent`."
    )
}

fn get_extension(flow: &TaintFlow) -> String {
    let extension = Path::new(&*flow.location.path).extension();
    extension.map_or_else(String::new, |it| it.to_string_lossy().to_lowercase())
}

/// Templates are lowered to `innerHTML`, so only the source text names the directive.
fn is_on_line(flow: &TaintFlow, text: &str) -> bool {
    flow.location.excerpt.text.contains(text)
}
