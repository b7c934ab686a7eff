//! The worker process: serves jobs until stdin closes, and exits if a job exceeds a limit.

use std::any::type_name;
use std::io::{self, StdoutLock};
use std::process::{self, ExitCode};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::{
    EXIT_OUT_OF_MEMORY, EXIT_TIMEOUT, Job, WORKER_FLAG, encode_frame, read_frame, write_frame,
};
use crate::source::limits::Limits;

/// Generated code nests deeply. Untouched stack pages use no physical memory.
const STACK_BYTES: usize = 256 << 20;
const WATCHDOG_INTERVAL: Duration = Duration::from_millis(25);

pub struct JobHandler {
    job_type: &'static str,
    run: fn(&[u8], &Limits, &mut StdoutLock) -> io::Result<()>,
}

impl JobHandler {
    pub fn new<J: Job>() -> Self {
        Self {
            job_type: type_name::<J>(),
            run: |bytes, limits, output| {
                let job: J = postcard::from_bytes(bytes).map_err(io::Error::other)?;
                write_frame(output, &encode_frame(&job.run(limits))?)
            },
        }
    }
}

/// Serves jobs if this process was started as a worker.
pub fn serve_if_worker(handlers: &[JobHandler]) -> Option<ExitCode> {
    if env::args_os().nth(1)? != WORKER_FLAG {
        return None;
    }
    let (limits_sender, limits_receiver) = mpsc::channel();
    thread::scope(|scope| {
        let job_thread = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, move || serve_jobs(handlers, &limits_sender));
        run_watchdog(&limits_receiver);
        match job_thread.map(thread::ScopedJoinHandle::join) {
            Ok(Ok(Ok(()))) => Some(ExitCode::SUCCESS),
            _ => Some(ExitCode::FAILURE),
        }
    })
}

fn serve_jobs(handlers: &[JobHandler], limits_sender: &Sender<Option<Limits>>) -> io::Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    while let Ok(frame) = read_frame(&mut input) {
        let ((job_type, limits), job) =
            postcard::take_from_bytes::<(&str, Limits)>(&frame).map_err(io::Error::other)?;
        let handler = handlers
            .iter()
            .find(|handler| handler.job_type == job_type)
            .ok_or(io::ErrorKind::Unsupported)?;
        limits_sender.send(Some(limits)).map_err(io::Error::other)?;
        (handler.run)(job, &limits, &mut output)?;
        limits_sender.send(None).map_err(io::Error::other)?;
    }
    Ok(())
}

fn run_watchdog(limits_receiver: &Receiver<Option<Limits>>) {
    while let Ok(Some(limits)) = limits_receiver.recv() {
        let start_time = Instant::now();
        while matches!(
            limits_receiver.recv_timeout(WATCHDOG_INTERVAL),
            Err(RecvTimeoutError::Timeout)
        ) {
            if start_time.elapsed() > limits.analysis_timeout {
                process::exit(EXIT_TIMEOUT);
            }
            if memory_stats::memory_stats()
                .is_some_and(|usage| usage.physical_mem as u64 > limits.max_analysis_memory_bytes)
            {
                process::exit(EXIT_OUT_OF_MEMORY);
            }
        }
    }
}
