//! Redacts secrets from findings before they reach a formatter or the language server.

use std::collections::BTreeMap;

use super::Report;
use super::suppress::ClassifiedFindings;
use crate::model::Server;
use crate::model::finding::Finding;
use crate::secrets::{self, KnownValue};
use crate::source::Location;

/// Byte ranges of the detected secrets, as a map from `(path, end offset)` to start offset.
type SecretRanges<'a> = BTreeMap<(&'a str, usize), usize>;

pub fn redact_findings(classified_findings: &mut ClassifiedFindings, server: &Server) {
    let facts = server.apps.iter().filter_map(|app| app.facts.as_ref());
    let secret_ranges: SecretRanges = (facts.flat_map(|facts| &facts.secrets))
        .chain(&server.facts.result_secrets)
        .map(|secret| {
            (
                (&*secret.location.path, secret.location.bytes.end),
                secret.location.bytes.start,
            )
        })
        .collect();
    for (finding, _) in classified_findings {
        mask_finding(
            finding,
            |text| *text = secrets::mask_secrets(text).into_owned(),
            |location| mask_excerpt(location, &secret_ranges),
        );
    }
}

impl Report {
    /// Replaces a server whose responses contain `credentials` with `redacted_server`, and masks
    /// them in its findings.
    pub fn redact_server(
        &mut self,
        server_index: usize,
        redacted_server: Server,
        credentials: &[KnownValue],
    ) {
        let mask_text = |text: &mut String| secrets::mask_fragments(text, credentials);
        let mask_location = |location: &mut Location| {
            let mut path = location.path.to_string();
            mask_text(&mut path);
            location.path = path.into();
            mask_text(&mut location.excerpt.text);
        };
        let redact_occurrence = |finding: &mut Finding| {
            mask_finding(finding, mask_text, mask_location);
            mask_text(&mut finding.fingerprint_path);
            finding.fix = None;
            finding.missing_grant = None;
            finding
                .app_index
                .take_if(|index| *index >= redacted_server.apps.len());
        };
        let suppressed = self
            .suppressed
            .iter_mut()
            .map(|suppressed| &mut suppressed.finding);
        let findings = self.findings.iter_mut().chain(suppressed);
        for finding in findings.filter(|finding| finding.server_index == server_index) {
            redact_occurrence(finding);
            finding.repeats.iter_mut().for_each(redact_occurrence);
        }
        self.servers[server_index] = redacted_server;
    }
}

fn mask_finding(
    finding: &mut Finding,
    mask_text: impl Fn(&mut String),
    mask_location: impl Fn(&mut Location),
) {
    mask_text(&mut finding.message);
    mask_text(&mut finding.help);
    mask_text(&mut finding.subject);
    finding.evidence.iter_mut().for_each(&mask_text);
    if let Some(label) = (finding.root_cause.as_mut()).and_then(|cause| cause.label.as_mut()) {
        mask_text(label);
    }
    mask_location(&mut finding.location);
    for related in &mut finding.related {
        mask_text(&mut related.message);
        mask_location(&mut related.location);
    }
}

/// A truncated secret may match no pattern, so `secret_ranges` are also masked by offset.
fn mask_excerpt(location: &mut Location, secret_ranges: &SecretRanges) {
    let mut text = secrets::mask_excerpt(&location.excerpt);
    let start = location
        .bytes
        .start
        .saturating_sub(location.excerpt.highlight.start);
    let end = start + text.len();
    let candidate_secrets =
        secret_ranges.range((&*location.path, start + 1)..=(&*location.path, usize::MAX));
    for (&(_, secret_end), &secret_start) in
        candidate_secrets.take_while(|&(_, &secret_start)| secret_start < end)
    {
        let bytes = text.floor_char_boundary(secret_start.saturating_sub(start))
            ..text.ceil_char_boundary(secret_end - start);
        text.replace_range(bytes.clone(), &"*".repeat(bytes.len()));
    }
    location.excerpt.text = text;
}
