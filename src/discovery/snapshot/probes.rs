//! Compares the responses to `--probe` with those that the specification requires.

use serde_json::json;

use super::locations::{locate_key, to_located_json};
use crate::model::wire::{CheckOutcome, ProbeResult, Transport};
use crate::protocol::error_codes::{
    HEADER_MISMATCH, INVALID_PARAMS, METHOD_NOT_FOUND, MISSING_CAPABILITY, UNSUPPORTED_VERSION,
};
use crate::protocol::probe::{ProbeKind, ProbeResponse};

impl ProbeResponse {
    /// Returns a description of the expected response, and whether this response matches it.
    fn check_response(&self, stateless: bool) -> (&'static str, bool) {
        let has_status = |expected| self.status.is_none_or(|status| status == expected);
        let has_code = |expected| self.code == Some(expected);
        let is_rejected = matches!(self.status, Some(400..500));
        match self.probe {
            ProbeKind::HeaderMismatch => (
                "HTTP 400 and error -32020",
                has_status(400) && has_code(HEADER_MISMATCH),
            ),
            ProbeKind::UnsupportedVersion if stateless => (
                "error -32022, and over HTTP status 400",
                has_status(400) && has_code(UNSUPPORTED_VERSION),
            ),
            ProbeKind::UnsupportedVersion => ("HTTP 400", has_status(400)),
            ProbeKind::MissingCapabilities => (
                "error -32602, and over HTTP status 400",
                has_status(400) && (has_code(INVALID_PARAMS) || has_code(MISSING_CAPABILITY)),
            ),
            ProbeKind::UnknownMethod if stateless => (
                "error -32601, and over HTTP status 404",
                has_status(404) && has_code(METHOD_NOT_FOUND),
            ),
            ProbeKind::UnknownMethod => ("error -32601", has_code(METHOD_NOT_FOUND)),
            ProbeKind::ForeignOrigin => ("HTTP 403", has_status(403)),
            // A server that also supports 2025 clients returns 400 for the missing session id.
            ProbeKind::Get | ProbeKind::Delete => ("HTTP 405", has_status(405) || has_status(400)),
            ProbeKind::WrongContentType => ("HTTP 415", is_rejected),
            ProbeKind::WrongAccept => ("HTTP 406", is_rejected),
        }
    }

    fn format_response(&self) -> String {
        match (&self.failure, self.status, self.code) {
            (Some(failure), ..) => format!("no response ({failure})"),
            (_, Some(status), Some(code)) => format!("HTTP {status} and error {code}"),
            (_, Some(status), None) => format!("HTTP {status}"),
            (_, None, Some(code)) => format!("error {code}"),
            (_, None, None) => "a successful result".to_owned(),
        }
    }
}

/// Returns one result per probe kind, including unsent ones. Empty if `responses` is empty.
pub fn evaluate_probes(
    responses: &[ProbeResponse],
    transport: Transport,
    stateless: bool,
) -> Vec<ProbeResult> {
    let evaluate_probe = |kind: ProbeKind| {
        let (name, risk) = kind.get_name_and_risk();
        let response = responses.iter().find(|response| response.probe == kind);
        let (expected, outcome, detail) = match response {
            None => {
                let reason = kind
                    .get_skip_reason(transport, stateless)
                    .unwrap_or("it was not sent");
                ("", CheckOutcome::NotChecked, reason.to_owned())
            }
            Some(response) => match response.check_response(stateless) {
                // Authentication or rate limiting rejected the request before it was validated.
                (expected, _) if matches!(response.status, Some(401 | 429)) => (
                    expected,
                    CheckOutcome::NotChecked,
                    response.format_response(),
                ),
                (expected, true) if response.failure.is_none() => {
                    (expected, CheckOutcome::Passed, response.format_response())
                }
                (expected, _) => (expected, CheckOutcome::Failed, response.format_response()),
            },
        };
        ProbeResult {
            location: locate_key(&to_located_json("probes", &json!(response)), "probe"),
            name: name.to_owned(),
            outcome,
            detail,
            expected,
            risk,
            may_accept: kind == ProbeKind::WrongAccept,
        }
    };
    match responses {
        [] => Vec::new(),
        _ => ProbeKind::ALL.map(evaluate_probe).into(),
    }
}
