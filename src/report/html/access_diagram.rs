//! Renders the access diagram: each grant of an app, connected to its observed use.

use super::{render_each, render_inline, sanitize_and_escape};
use crate::report::review::access_diagram::{
    AccessCategory, AccessDiagram, AccessEdge, AccessGrant, EdgeState,
};

/// A longer list of tools or domains is collapsed.
const MAX_EXPANDED_ITEMS: usize = 6;

const HEADER_ROW: &str = r#"<div class="lane head"><span></span>
<div class="link"><h3>Allowed access</h3><span></span><h3>Observed access</h3></div></div>"#;

pub fn render_diagram(diagram: &AccessDiagram) -> String {
    format!(
        "<figure>\n<figcaption>{}</figcaption>\n{HEADER_ROW}\n{}{}</figure>\n",
        sanitize_and_escape(&diagram.app_name),
        render_each(
            diagram.categories.iter().chain([&diagram.tools]),
            |category| render_category(category, diagram.caveats.is_empty())
        ),
        render_each(&diagram.caveats, |caveat| format!(
            "<p>{}</p>\n",
            render_inline(caveat)
        )),
    )
}

fn render_category(category: &AccessCategory, is_complete: bool) -> String {
    let observed = if is_complete {
        "none found"
    } else {
        "none in the analyzed code"
    };
    let edges = match category.edges[..] {
        [] => format!(
            "<div class=\"link closed\"><div>none</div><span></span><div>{observed}</div></div>"
        ),
        _ => render_each(&category.edges, render_edge),
    };
    format!(
        "<div class=\"lane\"><b>{}</b><div>\n{edges}</div></div>\n",
        category.name
    )
}

pub fn get_state_class(state: EdgeState) -> &'static str {
    match state {
        EdgeState::Used => "good",
        EdgeState::Unused | EdgeState::Ungoverned => "warn",
        EdgeState::Blocked => "bad",
        EdgeState::NotCalled
        | EdgeState::PossiblyUsed
        | EdgeState::Unresolved
        | EdgeState::Unknown => "unknown",
    }
}

fn render_edge(edge: &AccessEdge) -> String {
    let (line_class, edge_label) = match edge.state {
        EdgeState::Used => ("", "used"),
        EdgeState::Unused => (" broken", "unused"),
        EdgeState::NotCalled => (" broken", "not called"),
        EdgeState::PossiblyUsed => (" broken", "may be used"),
        EdgeState::Blocked => (" broken", "blocked"),
        EdgeState::Ungoverned => ("", "no policy"),
        EdgeState::Unresolved | EdgeState::Unknown => (" broken", "not checked"),
    };
    let class = get_state_class(edge.state).to_owned() + line_class;
    let render_placeholder = |label: &str| format!("<div class=\"empty\">{label}</div>");
    let allowed_cell = match (&edge.grant, edge.state) {
        (Some(access_grant), _) => render_grant(access_grant),
        (None, EdgeState::Blocked) => render_placeholder("not allowed"),
        (None, EdgeState::Ungoverned) => render_placeholder("unrestricted"),
        (None, EdgeState::Unresolved) => render_placeholder("only declared domains, if any"),
        (None, _) => render_placeholder("unknown"),
    };
    let targets = (edge.targets.iter()).map(|target| {
        format!(
            "<p>{} <small>{}</small></p>",
            render_inline(&target.name),
            render_inline(&target.usage)
        )
    });
    let observed_cell = match edge.targets[..] {
        [] if matches!(edge.state, EdgeState::PossiblyUsed) => render_placeholder("none resolved"),
        [] => render_placeholder("none found"),
        _ => format!(
            "<div class=\"end\">{}</div>",
            collapse_overflow(targets.collect())
        ),
    };
    format!(
        "<div class=\"link {class}\">{allowed_cell}<span class=\"wire\"><i>{edge_label}</i></span>{observed_cell}</div>\n"
    )
}

fn render_grant(grant: &AccessGrant) -> String {
    let class = render_each(&grant.warning, |warning| {
        if warning.is_unbounded {
            " bad filled"
        } else {
            " warn filled"
        }
        .to_owned()
    });
    let names = grant
        .names
        .iter()
        .map(|name| format!("<p>{}</p>", render_inline(name)));
    format!(
        "<div class=\"end{class}\">{}{}{}</div>",
        collapse_overflow(names.collect()),
        render_each(&grant.warning, |warning| format!(
            "<strong>{}</strong>",
            render_inline(&warning.description)
        )),
        render_each(&grant.justification, |justification| format!(
            "<p><small>Accepted: “{}”</small></p>",
            render_inline(justification)
        )),
    )
}

fn collapse_overflow(items: Vec<String>) -> String {
    match items.split_at_checked(MAX_EXPANDED_ITEMS) {
        Some((first, rest)) if rest.len() > 1 => format!(
            "{}<details><summary>{} more</summary>{}</details>",
            first.concat(),
            rest.len(),
            rest.concat()
        ),
        _ => items.concat(),
    }
}
