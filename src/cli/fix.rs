//! `check --fix` and `check --diff`.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use super::{EXIT_FINDINGS, EXIT_INCOMPLETE, output};
use crate::engine::{Report, Verdict};
use crate::fix::{self, FileChange, FixPlan};
use crate::model::text;
use crate::model::text::format_count;
use crate::rules::INCOMPLETE_RULE_ID;

/// Applying one fix can expose another fixable finding.
const MAX_FIX_PASSES: usize = 5;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Fixes")]
pub struct Args {
    /// Apply safe fixes, and report the remaining findings
    #[arg(long, group = "fixing")]
    fix: bool,
    /// Print the fixes as a diff instead of the report, and write nothing
    #[arg(long, group = "fixing", conflicts_with_all = ["format", "output", "write_baseline"])]
    pub diff: bool,
    /// Also apply fixes that widen a policy or may change behavior
    #[arg(long, requires = "fixing")]
    unsafe_fixes: bool,
}

impl Args {
    /// Applies the fixes of `report` if `--fix` is set. Returns the report of the remaining findings,
    /// and whether a file could not be written.
    pub fn apply_fixes(
        &self,
        mut report: Report,
        lint: impl Fn() -> anyhow::Result<Report>,
    ) -> anyhow::Result<(Report, bool)> {
        if !self.fix {
            return Ok((report, false));
        }
        let mut failed_paths = HashSet::new();
        let mut plan = self.create_plan(&report);
        for _ in 0..MAX_FIX_PASSES {
            plan.changes
                .retain(|change| !failed_paths.contains(&change.path));
            if plan.changes.is_empty() {
                break;
            }
            for change in &plan.changes {
                if !write_change(change) {
                    failed_paths.insert(change.path.clone());
                }
            }
            report = lint()?;
            plan = self.create_plan(&report);
        }
        print_skipped_fixes(&plan);
        Ok((report, !failed_paths.is_empty()))
    }

    /// Returns exit status 1 if a file would change.
    pub fn print_diff(&self, report: &Report) -> anyhow::Result<ExitCode> {
        let plan = self.create_plan(report);
        for change in &plan.changes {
            let mut diff = change.to_unified_diff();
            // A pipe or a file gets the exact bytes, which `patch` needs.
            if io::stdout().is_terminal() {
                diff.bytes =
                    (text::sanitize_lines(&String::from_utf8_lossy(&diff.bytes)) + "\n").into();
            }
            output::write_output(None, diff.bytes)?;
            if let Some(limitation) = diff.limitation {
                print_line(&format!("The diff of {} {limitation}.", change.path));
            }
        }
        let fix_count = plan
            .changes
            .iter()
            .map(|change| change.fix_titles.len())
            .sum();
        output::print_to_stderr(&format!(
            "{} in {}.",
            format_count(fix_count, "change"),
            format_count(plan.changes.len(), "file")
        ));
        print_skipped_fixes(&plan);
        for finding in report
            .findings
            .iter()
            .filter(|finding| finding.rule == INCOMPLETE_RULE_ID)
        {
            print_line(&format!(
                "{}: {}",
                text::format_location(&finding.location),
                finding.message
            ));
        }
        Ok(match report.get_verdict() {
            Verdict::Incomplete => ExitCode::from(EXIT_INCOMPLETE),
            _ if fix_count > 0 => ExitCode::from(EXIT_FINDINGS),
            _ => ExitCode::SUCCESS,
        })
    }

    fn create_plan(&self, report: &Report) -> FixPlan {
        fix::plan_fixes(&report.servers, &report.findings, self.unsafe_fixes)
    }
}

/// Prints the outcome, and returns `false` if the file could not be written.
fn write_change(change: &FileChange) -> bool {
    if let Err(error) = change.write_to_disk() {
        print_line(&format!("error: cannot write {}: {error}", change.path));
        return false;
    }
    for title in &change.fix_titles {
        print_line(&format!("Fixed {}: {title}", change.path));
    }
    true
}

fn print_line(line: &str) {
    output::print_to_stderr(&text::sanitize_line(line));
}

fn print_skipped_fixes(plan: &FixPlan) {
    for (path, reason) in &plan.skipped_files {
        print_line(&format!("Skipped {path}: {reason}."));
    }
    if plan.skipped_opt_in_count > 0 {
        output::print_to_stderr(&format!(
            "`--unsafe-fixes` applies {}.",
            format_count(plan.skipped_opt_in_count, "more change")
        ));
    }
}
