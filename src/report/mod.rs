//! Renders a report, with one module per output format.

mod concise;
mod github;
mod html;
mod human;
mod json;
mod markdown;
mod repository_paths;
mod review;
mod sarif;
mod snippet;
mod summary;

pub use github::render_step_summary;
pub use html::is_html_report;
pub use human::{TerminalOptions, render_rule_documentation};

use crate::engine::Report;
use crate::model::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Diagnostics for a terminal
    Human,
    /// One line for each location
    Concise,
    /// Nine-section security review in Markdown
    Review,
    /// Security review as one self-contained HTML page
    Html,
    /// Machine-readable JSON
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

pub fn render_report(report: &Report, format: Format, terminal: &TerminalOptions) -> String {
    match format {
        Format::Human => human::render_report(report, terminal),
        Format::Concise => concise::render_report(report, terminal),
        Format::Review => markdown::render_report(report),
        Format::Html => text::escape_workflow_commands_in_html(&html::render_report(report)),
        Format::Json => json::render_report(report),
        Format::Sarif => sarif::render_report(report),
        Format::Github => github::render_report(report),
    }
}
