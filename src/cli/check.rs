//! The `check` command.

use std::path::PathBuf;
use std::process::ExitCode;

use super::browser::BrowserArgs;
use super::common::CommonArgs;
use super::inputs::{InputLoader, LoadedServer};
use super::{EXIT_INCOMPLETE, fix};
use crate::engine::{self, Report};

#[derive(clap::Args)]
pub struct Args {
    /// Views, source files, projects, archives, saved results, snapshots, directories of snapshots
    /// or archives, `npm:NAME[@VERSION]`, `pypi:NAME[==VERSION]`, a `server.json`, or `-`
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// The views' metadata: a `ui` object, a `_meta` object, a resource entry or a read result
    #[arg(long, value_name = "FILE")]
    meta: Option<PathBuf>,
    /// Treat the inputs as third-party: disregard their config, suppression comments and ignore files
    #[arg(long)]
    untrusted: bool,
    #[command(flatten)]
    fix: fix::Args,
    #[command(flatten)]
    common: CommonArgs,
    #[command(flatten)]
    browser: BrowserArgs,
}

pub fn run_check(args: Args) -> anyhow::Result<ExitCode> {
    let outputs = args.common.list_output_files(&[])?;
    outputs.protect_inputs(args.paths.iter().chain(&args.meta))?;
    outputs.protect_inputs(&args.browser.tool_result)?;
    let report = args.lint_inputs()?;
    outputs.protect_sources(&report.servers)?;
    if args.fix.diff {
        return args.fix.print_diff(&report);
    }
    let (report, has_write_error) = args.fix.apply_fixes(report, || args.lint_inputs())?;
    let exit_code = args.common.write_report(report)?;
    Ok(if has_write_error {
        ExitCode::from(EXIT_INCOMPLETE)
    } else {
        exit_code
    })
}

impl Args {
    fn lint_inputs(&self) -> anyhow::Result<Report> {
        let mut browser = self
            .browser
            .create_runner(self.common.get_browser_purpose())?;
        let loader = InputLoader {
            common: &self.common,
            metadata_path: self.meta.clone(),
            untrusted: self.untrusted,
            is_comparison: false,
            compares_server_json: false,
            retains_pages: browser.is_some(),
        };
        let mut servers = Vec::new();
        for LoadedServer {
            mut server,
            options,
            ..
        } in loader.load_arguments(&self.paths)?
        {
            if let Some(browser) = &mut browser {
                let is_third_party = options.untrusted || !server.input_kind.is_editable();
                browser.run_views(&mut server, &options.hosts, is_third_party, options.limits)?;
            }
            servers.push((server, options));
        }
        Ok(engine::lint_with_per_server_options(servers))
    }
}
