//! The flags shared by the linting commands, and the steps from loaded servers to an exit status.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ColorChoice;

use super::overwrite::OutputFiles;
use super::{EXIT_FINDINGS, EXIT_INCOMPLETE, output};
use crate::browser::BrowserPurpose;
use crate::config::baseline::Baseline;
use crate::config::limits::LimitOverride;
use crate::config::selection::RuleSelector;
use crate::config::{Config, Options};
use crate::engine;
use crate::engine::{Report, SuppressionReason, Verdict};
use crate::model::Server;
use crate::model::finding::Severity;
use crate::model::text::format_count;
use crate::policy::hosts::{Directory, Host};
use crate::report::{self, Format, TerminalOptions};
use crate::worker::WorkerPool;

const REPORT_HEADING: &str = "Report";
const POLICY_HEADING: &str = "Policy";

#[derive(clap::Args, Clone)]
pub struct CommonArgs {
    /// The output format
    #[arg(long, value_enum, default_value_t = Format::Human, help_heading = REPORT_HEADING)]
    format: Format,
    /// Write the report to a file instead of standard output
    #[arg(long, short, value_name = "FILE", help_heading = REPORT_HEADING)]
    output: Option<PathBuf>,
    /// Show notes in the terminal too
    #[arg(long, short, help_heading = REPORT_HEADING)]
    verbose: bool,
    /// When to use color
    #[arg(long, value_name = "WHEN", default_value = "auto", help_heading = REPORT_HEADING)]
    color: ColorChoice,
    /// Make every hard reject an error
    #[arg(long, help_heading = POLICY_HEADING)]
    strict: bool,
    /// Check against this host instead of the specification's own policy (repeatable)
    #[arg(long = "host", value_enum, value_name = "HOST", value_delimiter = ',', ignore_case = true, help_heading = POLICY_HEADING)]
    hosts: Vec<Host>,
    /// Report only these rules: IDs, review sections such as `bridge`, or `ALL` (comma-separated)
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = RuleSelector::parse, help_heading = POLICY_HEADING)]
    select: Option<Vec<RuleSelector>>,
    /// Count the findings of these rules instead of reporting them (comma-separated)
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = RuleSelector::parse_ignored, help_heading = POLICY_HEADING)]
    ignore: Vec<RuleSelector>,
    /// Also check the submission requirements of this app directory (repeatable)
    #[arg(long = "directory", value_enum, value_name = "NAME", value_delimiter = ',', ignore_case = true, help_heading = POLICY_HEADING)]
    directories: Vec<Directory>,
    /// Exit with status 1 on a finding of this severity or higher [default: error]
    #[arg(long, value_enum, value_name = "SEVERITY", help_heading = POLICY_HEADING)]
    fail_on: Option<Severity>,
    /// Use this config file for every input
    #[arg(long, value_name = "FILE", help_heading = POLICY_HEADING)]
    pub(super) config: Option<PathBuf>,
    /// Count the findings recorded in this file instead of reporting them
    #[arg(long, value_name = "FILE", help_heading = POLICY_HEADING)]
    baseline: Option<PathBuf>,
    /// Record the current findings, so that `--baseline` fails only on new ones
    #[arg(long, value_name = "FILE", conflicts_with = "baseline", help_heading = POLICY_HEADING)]
    write_baseline: Option<PathBuf>,
    /// Override a limit, as in `view-size=64MiB` or `analysis-time=30s` (repeatable)
    #[arg(long = "limit", value_name = "NAME=VALUE", help_heading = POLICY_HEADING)]
    limits: Vec<LimitOverride>,
}

/// A config with the command-line overrides applied.
pub struct LintSession {
    pub workers: WorkerPool,
    pub options: Options,
    pub config: Config,
    args: CommonArgs,
}

impl CommonArgs {
    pub fn get_browser_purpose(&self) -> BrowserPurpose {
        match self.format {
            Format::Html => BrowserPurpose::FindingsAndScreenshots,
            _ => BrowserPurpose::Findings,
        }
    }

    /// Uses the file named by `--config`, or the default config.
    pub fn create_session(&self) -> anyhow::Result<LintSession> {
        self.create_session_with_config(self.config.as_deref())
    }

    pub fn create_session_with_config(
        &self,
        config_path: Option<&Path>,
    ) -> anyhow::Result<LintSession> {
        let mut config = config_path
            .map(Config::from_file)
            .transpose()?
            .unwrap_or_default();
        self.limits
            .iter()
            .for_each(|limit_override| limit_override.apply_to(&mut config.limits));
        if self.baseline.is_some() || self.write_baseline.is_some() {
            config.baseline = self.baseline.clone();
        }
        self.list_output_files(&[])?
            .protect_inputs(config.iter_file_paths())?;
        let mut options = config.load_options()?;
        options.strict |= self.strict;
        (options.rule_selection).apply_selectors(self.select.as_deref(), &self.ignore);
        options.fail_on = self.fail_on.or(options.fail_on);
        if !self.hosts.is_empty() {
            options.hosts = self.hosts.clone();
        }
        if !self.directories.is_empty() {
            options.directories = self.directories.clone();
        }
        Ok(LintSession {
            workers: WorkerPool::new(config.limits, &config.library_models),
            options,
            config,
            args: self.clone(),
        })
    }

    /// Returns the files of `--output`, `--write-baseline` and `other_outputs`. Fails if one of them
    /// is named twice, or is the file of `--config` or `--baseline`.
    pub fn list_output_files(&self, other_outputs: &[PathBuf]) -> anyhow::Result<OutputFiles> {
        let paths = self.output.iter().chain(&self.write_baseline);
        let outputs = OutputFiles::from_paths(paths.chain(other_outputs))?;
        outputs.protect_inputs(self.config.iter().chain(&self.baseline))?;
        Ok(outputs)
    }

    /// Writes the report and returns the exit status.
    pub fn write_report(&self, mut report: Report) -> anyhow::Result<ExitCode> {
        if let Some(path) = &self.write_baseline {
            write_baseline(&mut report, path)?;
        }
        let fails_on_notes = report
            .options
            .iter()
            .any(|options| options.fail_on == Some(Severity::Note));
        let terminal = TerminalOptions {
            show_notes: self.verbose || fails_on_notes || report.is_comparison(),
            ..output::detect_terminal(self.output.as_deref(), self.color)
        };
        output::write_output(
            self.output.as_deref(),
            report::render_report(&report, self.format, &terminal),
        )?;
        if self.format == Format::Github
            && let Some(markdown) = report::render_step_summary(&report)
        {
            output::append_to_step_summary(&markdown);
        }
        Ok(match report.get_verdict() {
            Verdict::Incomplete => ExitCode::from(EXIT_INCOMPLETE),
            _ if report.has_failing_finding() => ExitCode::from(EXIT_FINDINGS),
            _ => ExitCode::SUCCESS,
        })
    }
}

impl LintSession {
    /// Lints `servers`, writes the report and returns the exit status.
    pub fn lint_and_report(&self, servers: Vec<Server>) -> anyhow::Result<ExitCode> {
        self.args
            .write_report(engine::lint_servers(servers, &self.options))
    }
}

/// Writes nothing after an incomplete run, which would drop the entries of unanalyzed inputs.
fn write_baseline(report: &mut Report, path: &Path) -> anyhow::Result<()> {
    if report.get_verdict() == Verdict::Incomplete {
        output::print_to_stderr("The baseline was not written, since the analysis is incomplete.");
        return Ok(());
    }
    output::write_output(Some(path), Baseline::serialize_findings(&report.findings))?;
    let finding_count = format_count(report.iter_occurrences().count(), "finding");
    output::print_to_stderr(&format!("Recorded {finding_count} in {}.", path.display()));
    report.suppress_all(SuppressionReason::Baseline);
    Ok(())
}
