//! Measures the memory of the browser's process group. V8's heap limit does not cover buffers or the DOM.

use std::time::{Duration, Instant};

const MEASUREMENT_INTERVAL: Duration = Duration::from_millis(200);

pub struct MemoryMonitor {
    group_id: String,
    last_measurement: Instant,
}

impl MemoryMonitor {
    #[cfg(unix)]
    pub fn for_group_of(pid: i32) -> Option<Self> {
        let group_id = nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid))).ok()?;
        Some(Self {
            group_id: group_id.to_string(),
            last_measurement: Instant::now(),
        })
    }

    #[cfg(not(unix))]
    pub fn for_group_of(_pid: i32) -> Option<Self> {
        None
    }

    /// Returns the usage in bytes, or `None` if the last measurement is recent.
    pub fn poll_usage(&mut self) -> Option<u64> {
        if self.last_measurement.elapsed() < MEASUREMENT_INTERVAL {
            return None;
        }
        let kibibytes = measure_kibibytes(&self.group_id);
        self.last_measurement = Instant::now();
        Some(kibibytes? * 1024)
    }
}

/// Excludes mapped files, which the processes share.
#[cfg(target_os = "linux")]
fn measure_kibibytes(group_id: &str) -> Option<u64> {
    use std::fs;

    let measure_process = |entry: fs::DirEntry| {
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        // After the parenthesized name come the state, the parent and the group.
        let process_group_id = stat.rsplit_once(')')?.1.split_whitespace().nth(2)?;
        if process_group_id != group_id {
            return None;
        }
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        let sizes = status.lines().filter_map(|line| {
            let (name, size) = line.strip_suffix(" kB")?.split_once(':')?;
            matches!(name, "RssAnon" | "RssShmem" | "VmSwap")
                .then(|| size.trim().parse::<u64>().ok())?
        });
        Some(sizes.sum::<u64>())
    };
    let entries = fs::read_dir("/proc").ok()?.flatten();
    Some(entries.filter_map(measure_process).sum())
}

#[cfg(not(target_os = "linux"))]
fn measure_kibibytes(group_id: &str) -> Option<u64> {
    let mut command = std::process::Command::new("/bin/ps");
    let output = command.args(["-A", "-o", "pgid=", "-o", "rss="]).output();
    let table = String::from_utf8(output.ok()?.stdout).ok()?;
    let sizes = table.lines().filter_map(|line| {
        let (process_group_id, size) = line.trim().split_once(' ')?;
        (process_group_id == group_id).then(|| size.trim().parse::<u64>().ok())?
    });
    Some(sizes.sum())
}
