//! Redacts and truncates a server's responses and failures for the snapshot.

use super::credentials::CredentialRedactor;
use super::error::ClientError;
use crate::protocol::snapshot::{Exchange, Failure, Snapshot, VERSION, truncate_text};

const MAX_STDERR_LINES: usize = 12;

pub fn create_failure_exchange(
    method: &str,
    error: &ClientError,
    stderr: &str,
    redactor: &CredentialRedactor,
) -> Exchange {
    let mut help = error.get_help().to_owned();
    // Redact before truncating, so that no partial credential remains.
    let stderr = redactor.redact_message(stderr);
    let lines: Vec<_> = stderr
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    if !lines.is_empty() {
        help += " Last lines of stderr:";
        for line in &lines[lines.len().saturating_sub(MAX_STDERR_LINES)..] {
            help += &format!("\n{}", truncate_text(line));
        }
    }
    let cause = redactor.redact_message(&error.to_string());
    Exchange {
        failure: Some(Failure {
            cause: truncate_text(&cause),
            help,
        }),
        ..Exchange::new(method)
    }
}

/// Sets the snapshot's version, date and server address, and redacts everything that is not linted.
pub fn finalize_snapshot(mut snapshot: Snapshot, redactor: &CredentialRedactor) -> Snapshot {
    for exchange in &mut snapshot.exchanges {
        let failed_result = exchange
            .result
            .as_mut()
            .filter(|result| result["isError"] == true && exchange.method == "tools/call");
        for error in failed_result.into_iter().chain(&mut exchange.error) {
            redactor.redact_error(error);
        }
    }
    for failure in snapshot
        .probes
        .iter_mut()
        .flat_map(|probe| &mut probe.failure)
    {
        *failure = redactor.redact_message(failure);
    }
    let timestamp = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
    Snapshot {
        snapshot_version: VERSION,
        audit_date: timestamp.split('T').next().map(str::to_owned),
        server: redactor.display_address.clone(),
        stray_output: snapshot
            .stray_output
            .map(|line| truncate_text(&redactor.redact_message(&line))),
        ..snapshot
    }
}
