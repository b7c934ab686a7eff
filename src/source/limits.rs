//! Size limits and timeouts for untrusted input.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// Per view, script or source file.
    pub max_view_bytes: u64,
    /// Per message from a server.
    pub max_message_bytes: u64,
    /// Per archive, after extraction.
    pub max_archive_bytes: u64,
    pub max_list_pages: usize,
    pub max_html_depth: usize,
    pub request_timeout: Duration,
    /// Per server: all its requests, and separately the analysis of all its views.
    pub audit_timeout: Duration,
    /// Per worker job.
    pub analysis_timeout: Duration,
    pub max_analysis_memory_bytes: u64,
    /// Per load of a view in the browser.
    pub browser_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_view_bytes: 32 * MIB,
            max_message_bytes: 64 * MIB,
            max_archive_bytes: 1024 * MIB,
            max_list_pages: 10_000,
            max_html_depth: 512,
            request_timeout: Duration::from_secs(30),
            audit_timeout: Duration::from_mins(5),
            analysis_timeout: Duration::from_secs(10),
            max_analysis_memory_bytes: 2048 * MIB,
            browser_timeout: Duration::from_secs(30),
        }
    }
}
