//! Runs parsers in child processes.
//!
//! Malicious input can overflow a parser's stack or make it run for hours, and neither is
//! recoverable in-process. If a worker crashes, only its current job fails.

mod child;
mod pool;
pub mod schedule;

use std::io::{self, Read, Write};

pub use child::{JobHandler, serve_if_worker};
pub use pool::WorkerPool;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::source::limits::Limits;

const WORKER_FLAG: &str = "--internal-worker";
const EXIT_TIMEOUT: i32 = 70;
const EXIT_OUT_OF_MEMORY: i32 = 71;

/// A task that processes untrusted text. `main` registers the job types that a worker serves.
pub trait Job: Serialize + DeserializeOwned {
    type Output: Serialize + DeserializeOwned;

    fn run(self, limits: &Limits) -> Self::Output;

    /// Whether the job is expected to take less time than zeroing a few huge pages.
    fn is_small(&self) -> bool {
        false
    }
}

fn encode_frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; 8];
    postcard::to_extend(message, &mut frame).map_err(io::Error::other)?;
    let length = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&length.to_le_bytes());
    Ok(frame)
}

fn write_frame(stream: &mut impl Write, frame: &[u8]) -> io::Result<()> {
    stream.write_all(frame)?;
    stream.flush()
}

fn read_frame(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u64::from_le_bytes(length) as usize];
    stream.read_exact(&mut frame)?;
    Ok(frame)
}
