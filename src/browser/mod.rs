//! Runs views in the user's Chromium, and records what they do. The engine turns that into findings.

mod devtools;
mod events;
mod executable;
mod exercise;
mod frame_policy;
mod memory;
mod observations;
pub mod pages;
mod payloads;
mod process;
mod remote;
mod requests;
mod sample;
mod schema;
mod stack;
mod tab;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::ensure;
pub use executable::find_executable;
use exercise::Exercise;
pub use frame_policy::FramePolicy;
use process::BrowserProcess;
use remote::RemoteScripts;
use requests::RequestHandler;
use sample::Sample;
use serde_json::Value;
use tab::Tab;
use url::Url;

use crate::model::browser::{BridgeKind, BrowserRun, ViewPage};
use crate::model::facts::{SenderCheck, ViewFacts};
use crate::model::text::format_code;
use crate::model::{Metadata, Server};
use crate::policy::hosts::Host;
use crate::source::limits::{Limits, MIB};
use crate::source::{AnalysisError, HOLE};

const MAX_ATTACKER_ORIGINS: usize = 4;

#[derive(Debug, thiserror::Error)]
enum BrowserError {
    #[error("the browser did not respond")]
    Timeout,
    #[error("the browser ran out of memory")]
    OutOfMemory,
    #[error("the view caused too many events in the browser")]
    EventFlood,
    #[error("the browser or its page crashed")]
    Crashed,
    #[error("the browser rejected a command: {0}")]
    Command(String),
}

pub struct BrowserOptions {
    pub executable: PathBuf,
    /// The sample `tools/call` result for every view.
    pub tool_result: Option<Value>,
    pub fetches_scripts: bool,
    /// The user turned Chromium's sandbox off.
    pub is_sandbox_disabled: bool,
    pub purpose: BrowserPurpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BrowserPurpose {
    Findings,
    FindingsAndScreenshots,
    /// Each view runs under a policy that allows every origin, and gets no payloads.
    Loads,
}

/// Starts one browser on first use, and replaces it only after a view has exceeded a limit.
pub struct BrowserRunner {
    options: BrowserOptions,
    browser: Option<BrowserProcess>,
}

/// One page under one host's policy.
struct PageJob<'a> {
    page: &'a ViewPage,
    host: Option<Host>,
    policy: FramePolicy,
    sample: &'a Sample,
    attacker_origins: &'a [String],
    limits: Limits,
}

impl BrowserRunner {
    pub fn new(options: BrowserOptions) -> Self {
        Self {
            options,
            browser: None,
        }
    }

    /// Fails if third-party views would run without Chromium's sandbox and the user has not agreed.
    pub fn ensure_third_party_allowed(&self) -> anyhow::Result<()> {
        ensure!(
            self.options.is_sandbox_disabled || !executable::is_root_user(),
            "Chromium's sandbox does not start as root, so `--browser` refuses third-party input. \
            Run as another user or, on a disposable machine, pass `--no-browser-sandbox`"
        );
        Ok(())
    }

    /// Runs each view of `server` under each of `hosts`, and stores the runs in its facts. Fails
    /// only if the browser may not or does not start.
    pub fn run_views(
        &mut self,
        server: &mut Server,
        hosts: &[Host],
        is_third_party: bool,
        limits: Limits,
    ) -> anyhow::Result<()> {
        if is_third_party {
            self.ensure_third_party_allowed()?;
        }
        let server_deadline = is_third_party.then(|| Instant::now() + limits.audit_timeout);
        let hosts: Vec<_> = (hosts.iter().copied().map(Some))
            .chain(hosts.is_empty().then_some(None))
            .collect();
        for app in &mut server.apps {
            let Some(facts) = &mut app.facts else {
                continue;
            };
            let (metadata, attacker_origins) = match self.options.purpose == BrowserPurpose::Loads {
                true => (&Metadata::Unknown, Vec::new()),
                false => (&app.metadata, list_attacker_origins(facts)),
            };
            let given_result = self.options.tool_result.as_ref();
            let sample =
                Sample::from_best_source(given_result, &server.recorded_tools, app.uri.as_deref());
            let pages = std::mem::take(&mut facts.pages);
            let pages: Vec<_> = pages.iter().filter(|page| !page.needs_build).collect();
            for (page, &host) in pages
                .iter()
                .flat_map(|page| hosts.iter().map(move |host| (page, host)))
            {
                if server_deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    facts.errors.push(AnalysisError::new(
                        page.html.locate(0..0),
                        "the server's other views used up the time limit for the browser",
                        "If you trust the server, raise `--limit audit-time`.",
                    ));
                    break;
                }
                let job = PageJob {
                    page,
                    host,
                    policy: FramePolicy::new(metadata, host),
                    sample: &sample,
                    attacker_origins: &attacker_origins,
                    limits,
                };
                self.run_job(&job, facts)?;
            }
            if pages.is_empty() {
                facts.browser_runs.push(BrowserRun {
                    skip_reason: Some("it has no built HTML page".to_owned()),
                    ..BrowserRun::default()
                });
            }
            let remark =
                describe_coverage_gap(app.uri.as_ref().unwrap_or(&app.path), &facts.browser_runs);
            server.remarks.extend(remark);
        }
        Ok(())
    }

    fn run_job(&mut self, job: &PageJob, facts: &mut ViewFacts) -> anyhow::Result<()> {
        let has_sandbox = !self.options.is_sandbox_disabled && !executable::is_root_user();
        let mut browser = match self.browser.take() {
            Some(browser) => browser,
            None => BrowserProcess::launch(&self.options.executable, has_sandbox, &job.limits)?,
        };
        let mut runs = Vec::new();
        match run_page(&mut browser, job, &self.options, &mut runs) {
            Ok(()) => self.browser = Some(browser),
            Err(error) => {
                let error = create_analysis_error(&error, job);
                (runs.iter_mut()).for_each(|run| run.skip_reason = Some(error.cause.clone()));
                facts.errors.push(error);
            }
        }
        // A view that does not use the bridge has no handshake to fail.
        let expects_handshake = facts.bridge.uses_sdk || facts.bridge.notification_wait.is_some();
        let is_complete_page =
            !job.page.html.as_str().contains(HOLE) && facts.unanalyzed_scripts.is_empty();
        for run in &mut runs {
            (run.handshake_failure)
                .take_if(|it| !(it.is_protocol_error || expects_handshake && is_complete_page));
            run.screenshot.take_if(|_| !facts.secrets.is_empty());
        }
        if self.options.purpose == BrowserPurpose::Loads {
            let loads = runs.iter().flat_map(|run| &run.loads);
            facts.loads.extend(
                loads
                    .filter(|it| it.kind.governing_list().is_some())
                    .map(Into::into),
            );
        }
        facts.browser_runs.append(&mut runs);
        Ok(())
    }
}

/// Runs a page over the Apps bridge, and again with `window.openai` if it looks for that.
fn run_page(
    browser: &mut BrowserProcess,
    job: &PageJob,
    options: &BrowserOptions,
    runs: &mut Vec<BrowserRun>,
) -> Result<(), BrowserError> {
    let mut remote_scripts = options
        .fetches_scripts
        .then(|| RemoteScripts::new(job.limits));
    let request_handler = RequestHandler {
        page: job.page,
        policy: &job.policy,
        host_pages: Default::default(),
        remote_scripts: remote_scripts.as_mut(),
    };
    let mut tab = Tab::open(browser, request_handler, job.limits)?;
    for bridge in [BridgeKind::Apps, BridgeKind::OpenAi] {
        let exercise = Exercise {
            tab: &mut tab,
            page: job.page,
            run: runs.push_mut(BrowserRun {
                host_name: job.host.map(Host::name),
                bridge,
                sample_source: job.sample.source,
                ..BrowserRun::default()
            }),
            sample: job.sample.clone(),
            attacker_origins: job.attacker_origins,
            needs_screenshot: options.purpose == BrowserPurpose::FindingsAndScreenshots,
            retry_deadline: Instant::now() + job.limits.browser_timeout,
            markers: Vec::new(),
        };
        exercise.run_view()?;
        if !runs[0].reads_openai {
            break;
        }
    }
    // A view for ChatGPT alone has nothing to report on the Apps bridge.
    if let [apps_run, _] = &runs[..]
        && (apps_run.handshake_failure.as_ref()).is_some_and(|it| !it.is_protocol_error)
    {
        runs.remove(0);
    }
    tab.close()
}

/// Returns an unrelated origin, then those that pass the view's weak sender checks.
fn list_attacker_origins(facts: &ViewFacts) -> Vec<String> {
    let bypass_origins =
        facts
            .listeners
            .iter()
            .filter_map(|listener| match &listener.sender_check {
                SenderCheck::Weak { bypass_origin, .. } => Url::parse(bypass_origin).ok(),
                _ => None,
            });
    let bypass_origins = (bypass_origins.filter(|url| url.scheme() == "https"))
        .map(|url| url.origin().ascii_serialization())
        .filter(|origin| origin != pages::VIEW_ORIGIN);
    let origins = [pages::OTHER_APP_ORIGIN.to_owned()]
        .into_iter()
        .chain(bypass_origins);
    origins.take(MAX_ATTACKER_ORIGINS).collect()
}

fn describe_coverage_gap(view_name: &str, runs: &[BrowserRun]) -> Option<String> {
    let name = format_code(view_name);
    if runs.iter().all(|run| run.skip_reason.is_some()) {
        let reason = runs.last()?.skip_reason.as_ref()?;
        return Some(format!(
            "{name} was not exercised in the browser: {reason}."
        ));
    }
    (runs.iter().all(|run| !run.is_sample_used)).then(|| {
        format!("{name} displayed no string of the sample in the browser. Pass a real result with `--tool-result` or `--call`.")
    })
}

fn create_analysis_error(error: &BrowserError, job: &PageJob) -> AnalysisError {
    let (cause, help) = match error {
        BrowserError::Timeout => (
            format!(
                "the view did not become idle in the browser within {}",
                humantime::format_duration(job.limits.browser_timeout)
            ),
            "Look for an endless loop. If the view is only slow, raise `--limit browser-time`.",
        ),
        BrowserError::OutOfMemory => (
            format!(
                "the browser used more than {} MiB of memory for the view",
                job.limits.max_analysis_memory_bytes / MIB
            ),
            "If you trust the view, raise `--limit analysis-memory`.",
        ),
        _ => (
            error.to_string(),
            "Run without `--browser` for the static findings alone.",
        ),
    };
    AnalysisError::new(job.page.html.locate(0..0), cause, help)
}
