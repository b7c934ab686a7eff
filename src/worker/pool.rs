//! The worker pool: spawns workers on demand, reuses them, and reports abnormal exits.

use std::any::type_name;
use std::env;
use std::io::{self, BufReader};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{
    EXIT_OUT_OF_MEMORY, EXIT_TIMEOUT, Job, WORKER_FLAG, encode_frame, read_frame, write_frame,
};
use crate::source::limits::{Limits, MIB};
use crate::source::{AnalysisError, Location};

/// A pool of worker processes. Call `run` from several threads to run jobs in parallel.
pub struct WorkerPool {
    pub limits: Limits,
    /// The user's library models, which each view is analyzed with.
    pub library_models: Vec<String>,
    /// Keep the text of each view and the tools' schemas, which `--browser` needs.
    pub retains_pages: bool,
    idle_workers: Mutex<Vec<Worker>>,
}

/// A child process that exits when its stdin closes.
struct Worker {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl WorkerPool {
    pub fn new(limits: Limits, library_models: &[String]) -> Self {
        Self {
            limits,
            library_models: library_models.to_vec(),
            retains_pages: false,
            idle_workers: Mutex::default(),
        }
    }

    /// Runs `job` in a worker. If the worker exits, returns an error at `location`.
    pub fn run<J: Job>(&self, job: &J, location: &Location) -> Result<J::Output, AnalysisError> {
        let frame = encode_frame(&(type_name::<J>(), &self.limits, job)).map_err(|error| {
            AnalysisError::new(
                location.clone(),
                format!("failed to serialize the analysis job: {error}"),
                "Report this as a bug.",
            )
        })?;
        let idle_worker = self.lock_idle_workers().pop();
        let mut worker = idle_worker
            .map_or_else(|| Worker::spawn(job.is_small()), Ok)
            .map_err(|error| {
                AnalysisError::new(
                    location.clone(),
                    format!("failed to spawn the analysis worker: {error}"),
                    "Allow mcp-app-lint to spawn its own executable as a child process.",
                )
            })?;
        match worker.run_job::<J>(&frame) {
            Ok(output) => {
                self.lock_idle_workers().push(worker);
                Ok(output)
            }
            Err(_) => Err(self.create_exit_error(worker, location.clone())),
        }
    }

    fn lock_idle_workers(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle_workers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn create_exit_error(&self, worker: Worker, location: Location) -> AnalysisError {
        let Worker {
            mut process,
            input,
            output,
        } = worker;
        drop((input, output));
        let limit = match process.wait().ok().and_then(|status| status.code()) {
            Some(EXIT_TIMEOUT) => format!(
                "time limit of {} s",
                self.limits.analysis_timeout.as_secs_f64()
            ),
            Some(EXIT_OUT_OF_MEMORY) => {
                format!(
                    "memory limit of {} MiB",
                    self.limits.max_analysis_memory_bytes / MIB
                )
            }
            _ => {
                return AnalysisError::new(
                    location,
                    "the analysis worker crashed, possibly from a stack overflow on deeply nested code",
                    "Check for generated or malicious code. If there is none, report this as a bug.",
                );
            }
        };
        AnalysisError::new(
            location,
            format!("the analysis exceeded the {limit}"),
            "Check for generated or malicious code, or raise the limit with `--limit`.",
        )
    }
}

impl Worker {
    fn spawn(for_small_job: bool) -> io::Result<Self> {
        let mut process = Command::new(env::current_exe()?)
            .arg(WORKER_FLAG)
            .envs(for_small_job.then_some(("MIMALLOC_ALLOW_THP", "0")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(if cfg!(debug_assertions) {
                Stdio::inherit()
            } else {
                Stdio::null()
            })
            .spawn()?;
        let (input, output) = process
            .stdin
            .take()
            .zip(process.stdout.take())
            .ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            process,
            input,
            output: BufReader::new(output),
        })
    }

    fn run_job<J: Job>(&mut self, frame: &[u8]) -> io::Result<J::Output> {
        write_frame(&mut self.input, frame)?;
        postcard::from_bytes(&read_frame(&mut self.output)?).map_err(io::Error::other)
    }
}
