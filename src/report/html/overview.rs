//! Renders the summary of several servers: by verdict, by domain and by permission.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::access_diagram::get_state_class;
use super::{
    get_verdict_class, render_badge, render_each, render_title, render_verdict, sanitize_and_escape,
};
use crate::engine::{Report, ServerReport};
use crate::model::text;
use crate::report::review::access_index::{AccessIndex, AccessStatus, IndexEntry};
use crate::report::summary;

/// A longer list of servers in one cell is collapsed.
const MAX_EXPANDED_SERVERS: usize = 8;

pub fn render_overview(report: &Report, server_reports: &[ServerReport]) -> String {
    let index = AccessIndex::from_server_reports(server_reports);
    let links = Vec::from_iter(server_reports.iter().enumerate().map(|(index, it)| {
        let name = sanitize_and_escape(&it.server.get_display_name());
        format!("<a href=\"#s{index}\">{name}</a>")
    }));
    let caveat = match index.incomplete_servers.len() {
        0 => String::new(),
        count => format!(
            "<details class=\"caveat\"><summary>The policy of {} is not fully known, so this table may omit grants.</summary>{}</details>\n",
            text::format_count(count, "server"),
            join_links(index.incomplete_servers.iter(), &links),
        ),
    };
    let render_index = |heading: &str, access_heading: &str, entries: Vec<&IndexEntry>| {
        let rows = render_each(&entries, |entry| render_index_entry(entry, &links));
        let table = match entries.len() {
            0 => "<p>None found.</p>\n".to_owned(),
            _ => format!(
                "<table class=\"index\">\n<thead><tr><th>{heading}<th>{access_heading}<th>Status<th>Servers\n{rows}</table>\n"
            ),
        };
        let name = heading.to_lowercase();
        format!("<h2 id=\"by-{name}\">By {name}</h2>\n{caveat}{table}")
    };
    format!(
        "<article id=\"summary\">\n{}{}<nav><a href=\"#by-server\">By server ({})</a> <a href=\"#by-domain\">By domain ({})</a> <a href=\"#by-permission\">By permission ({})</a></nav>\n{}{}{}</article>\n",
        render_title(&text::format_count(server_reports.len(), "server"), ""),
        render_verdict(
            report.get_verdict(),
            &summary::summarize_verdicts(server_reports),
            &report.describe_riskiest_assumption()
        ),
        server_reports.len(),
        index.iter_domains().count(),
        index.iter_permissions().count(),
        render_server_table(server_reports, &links),
        render_index("Domain", "Access", index.iter_domains().collect()),
        render_index("Permission", "Use", index.iter_permissions().collect()),
    )
}

fn render_server_table(server_reports: &[ServerReport], links: &[String]) -> String {
    let mut servers: Vec<_> = server_reports.iter().zip(links).collect();
    servers.sort_by_cached_key(|(server_report, _)| Reverse(server_report.get_verdict()));
    let rows = render_each(servers, |(server_report, link)| {
        let verdict = server_report.get_verdict();
        format!(
            "<tr><td>{link}<td>{}<td>{}<td>{}\n",
            render_badge(get_verdict_class(verdict), verdict.as_str()),
            server_report.server.apps.len(),
            summary::summarize_findings(server_report.findings.iter().copied()),
        )
    });
    format!(
        "<h2 id=\"by-server\">By server</h2>\n<table>\n<thead><tr><th>Server<th>Verdict<th>Apps<th>Findings\n<tbody>\n{rows}</table>\n"
    )
}

fn render_index_entry(entry: &IndexEntry, links: &[String]) -> String {
    let rows = entry.servers.iter().map(|((access, status), servers)| {
        let color_class = match status {
            AccessStatus::Observed(state) => get_state_class(*state),
            AccessStatus::AddedByFramework => "info",
        };
        let badge = render_badge(color_class, status.get_label());
        format!(
            "<td>{access}<td>{badge}<td>{}\n",
            render_servers(servers, links)
        )
    });
    format!(
        "<tbody><tr><th scope=\"rowgroup\" rowspan=\"{}\"><code>{}</code> {}{}",
        entry.servers.len(),
        sanitize_and_escape(&entry.name),
        render_each(entry.is_unbounded.then_some("unbounded"), |label| {
            render_badge("bad", label)
        }),
        Vec::from_iter(rows).join("<tr>"),
    )
}

fn render_servers(servers: &BTreeSet<usize>, links: &[String]) -> String {
    let list = join_links(servers.iter(), links);
    match servers.len() {
        ..=MAX_EXPANDED_SERVERS => list,
        count => format!("<details><summary>{count} servers</summary>{list}</details>"),
    }
}

fn join_links<'a>(servers: impl Iterator<Item = &'a usize>, links: &[String]) -> String {
    Vec::from_iter(servers.map(|&index| links[index].as_str())).join(", ")
}
