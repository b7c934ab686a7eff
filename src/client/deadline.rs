//! Deadlines for one request and for a whole audit.

use std::thread;
use std::time::{Duration, Instant};

use super::error::ClientError;

#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    instant: Instant,
    /// The configured timeout, for the error message.
    timeout: Duration,
    is_audit_deadline: bool,
}

impl Deadline {
    pub fn for_request(timeout: Duration) -> Self {
        Self {
            instant: Instant::now() + timeout,
            timeout,
            is_audit_deadline: false,
        }
    }

    pub fn for_audit(timeout: Duration) -> Self {
        Self {
            is_audit_deadline: true,
            ..Self::for_request(timeout)
        }
    }

    /// Returns the earlier of `self` and `timeout` from now.
    pub fn limit_to(self, timeout: Duration) -> Self {
        std::cmp::min_by_key(self, Self::for_request(timeout), |deadline| {
            deadline.instant
        })
    }

    pub fn extend_by(&mut self, duration: Duration) {
        self.instant += duration;
    }

    /// Returns a timeout error if the deadline has passed.
    pub fn get_remaining_time(self) -> Result<Duration, ClientError> {
        let remaining = self.instant.checked_duration_since(Instant::now());
        remaining
            .filter(|time| !time.is_zero())
            .ok_or_else(|| self.create_error())
    }

    /// Sleeps for `delay`. Returns `false` at once if that would pass the deadline.
    pub fn try_sleep(self, delay: Duration) -> bool {
        let has_time = self
            .get_remaining_time()
            .is_ok_and(|remaining| delay < remaining);
        if has_time {
            thread::sleep(delay);
        }
        has_time
    }

    pub fn create_error(self) -> ClientError {
        match self.is_audit_deadline {
            true => ClientError::AuditTimeout(self.timeout),
            false => ClientError::Timeout(self.timeout),
        }
    }
}
