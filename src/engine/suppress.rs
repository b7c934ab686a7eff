//! Applies suppression comments and config entries to findings, and reports the unused ones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::{SuppressionReason, apply_severity_overrides, coverage, is_first_party};
use crate::config::Options;
use crate::config::accept::{AcceptedRisk, Grant};
use crate::config::suppress::{self, SuppressionComment};
use crate::model::finding::{Finding, Severity};
use crate::model::{InputKind, Server};
use crate::policy::DeclaredPolicy;
use crate::source::paths::is_in_installed_package;
use crate::source::{Location, SourceFile};
use crate::worker::schedule;

const UNUSED_SUPPRESSION_RULE_ID: &str = "unused-suppression";

/// Each finding, paired with its suppression reason if it is suppressed.
pub type ClassifiedFindings = Vec<(Finding, Option<SuppressionReason>)>;

pub fn apply_suppressions(
    findings: Vec<Finding>,
    server: &Server,
    options: &Options,
) -> ClassifiedFindings {
    let mut comments = SuppressionComments::from_server(server, options);
    let mut classified_findings: ClassifiedFindings = (findings.into_iter())
        .map(|mut finding| {
            let suppression = comments
                .match_finding(&finding)
                .or_else(|| find_config_suppression(&mut finding, server, options));
            (finding, suppression)
        })
        .collect();
    let unused_findings = comments
        .into_unused_findings(server)
        .into_iter()
        .chain(find_unused_acceptances(server, options));
    classified_findings.extend(unused_findings.map(|mut finding| {
        apply_severity_overrides(&mut finding, options);
        let suppression = find_config_suppression(&mut finding, server, options);
        (finding, suppression)
    }));
    classified_findings
}

/// If only an expired `[[accept]]` entry matches, says so in the help of `finding`.
fn find_config_suppression(
    finding: &mut Finding,
    server: &Server,
    options: &Options,
) -> Option<SuppressionReason> {
    let acceptance = (options.acceptances.iter())
        .filter(|acceptance| acceptance.matches_finding(finding, server))
        .min_by_key(|acceptance| acceptance.is_expired());
    if let Some(sentence) = acceptance.and_then(AcceptedRisk::describe_expiry) {
        finding.help = format!("{sentence} {}", finding.help);
    }
    match acceptance.filter(|acceptance| !acceptance.is_expired()) {
        Some(acceptance) => Some(SuppressionReason::Accepted {
            justification: acceptance.justification.clone(),
        }),
        None if !options.rule_selection.includes_rule(finding.rule) => {
            Some(SuppressionReason::Deselected)
        }
        None if (options.per_file_ignores.iter()).any(|it| {
            it.ignores_rule(
                finding.rule,
                &finding.location.path,
                &options.root_directory,
            )
        }) =>
        {
            Some(SuppressionReason::PerFileIgnore)
        }
        None => (options.severity_overrides.get(finding.rule) == Some(&None))
            .then_some(SuppressionReason::RuleDisabled),
    }
}

#[derive(Default)]
struct SuppressionComments {
    /// Each comment, with a flag that is set once it suppresses a finding.
    entries: Vec<(SuppressionComment, bool)>,
    /// Indices into `entries`, keyed by the path, line and rule ID that the comment covers.
    index_by_line: BTreeMap<(Arc<str>, u32, &'static str), usize>,
}

impl SuppressionComments {
    fn from_server(server: &Server, options: &Options) -> Self {
        let mut comments = Self::default();
        if !is_first_party(server, options) {
            return comments;
        }
        let paths: BTreeSet<_> = server.iter_source_names().collect();
        let paths = Vec::from_iter(paths);
        let parse_comments = |path: &&str| {
            load_source_file(path, options)
                .map(|source| suppress::find_suppression_comments(&source))
        };
        let comments_per_file = schedule::map_largest_first(
            &paths,
            |path| schedule::get_file_size(path.as_ref()),
            parse_comments,
        );
        for comment in comments_per_file.into_iter().flatten().flatten() {
            if let Ok(request) = &comment.directive {
                for line in comment.lines.clone() {
                    let key = (comment.location.path.clone(), line, request.rule);
                    comments.index_by_line.insert(key, comments.entries.len());
                }
            }
            comments.entries.push((comment, false));
        }
        comments
    }

    fn match_finding(&mut self, finding: &Finding) -> Option<SuppressionReason> {
        let key = (
            finding.location.path.clone(),
            finding.location.line,
            finding.rule,
        );
        let (comment, is_used) = &mut self.entries[*self.index_by_line.get(&key)?];
        *is_used = true;
        let reason = comment.directive.as_ref().ok()?.reason.clone();
        Some(SuppressionReason::Comment { reason })
    }

    fn into_unused_findings(self, server: &Server) -> Vec<Finding> {
        let mut has_inputs_by_rule = BTreeMap::new();
        let unused_comments = self.entries.into_iter().filter(|(_, is_used)| !is_used);
        let findings = unused_comments.filter_map(|(comment, _)| match comment.directive {
            Err(error) => {
                let message = format!("Invalid suppression comment: {}.", error.cause);
                Some(create_unused_finding(&comment.location, message, &error.help, &error.cause))
            }
            Ok(request) => {
                let rule = request.rule;
                let has_inputs = *has_inputs_by_rule.entry(rule).or_insert_with(|| coverage::has_required_inputs(rule, server));
                let line = comment.lines.end();
                let message = format!(
                    "No `{rule}` finding starts on line {line}, so this suppression comment is unused."
                );
                let help = "Delete the comment, or move it just above the line of the finding.";
                has_inputs.then(|| create_unused_finding(&comment.location, message, help, rule))
            }
        });
        findings.collect()
    }
}

/// Returns `None` if the file is a dependency's or cannot be read again. Its comments then suppress nothing.
pub fn load_source_file(name: &str, options: &Options) -> Option<Arc<SourceFile>> {
    let path = Path::new(name)
        .canonicalize()
        .unwrap_or_else(|_| name.into());
    if is_in_installed_package(&path) {
        return None;
    }
    let size_limit = options.limits.max_view_bytes;
    match options.unsaved_documents.get(&path) {
        Some(text) => SourceFile::read(name, text.as_bytes(), size_limit).ok(),
        None if path.is_file() => SourceFile::open(name, &path, size_limit).ok(),
        None => None,
    }
}

/// An acceptance is provably unused only if the run covers all of `options.root_directory`.
fn find_unused_acceptances(server: &Server, options: &Options) -> Vec<Finding> {
    let covers_whole_project = !options.acceptances.is_empty()
        && server.input_kind == InputKind::Project
        && Path::new(&server.name)
            .canonicalize()
            .is_ok_and(|directory| directory == options.root_directory)
        && coverage::has_required_inputs("unused-domain", server);
    if !covers_whole_project {
        return Vec::new();
    }
    let policies: Vec<_> = server
        .apps
        .iter()
        .map(|app| DeclaredPolicy::from_metadata(&app.metadata))
        .collect();
    let is_declared = |grant: &Grant| {
        policies.iter().any(|declared| match *grant {
            Grant::Domain(_) => {
                (declared.iter_entries()).any(|entry| grant.matches_entry(entry.text))
            }
            Grant::Permission(permission) => declared.requests_permission(permission),
        })
    };
    let create_finding = |acceptance: &AcceptedRisk| {
        let text = acceptance
            .grant
            .as_ref()
            .filter(|grant| !is_declared(grant))?
            .as_str();
        Some(create_unused_finding(
            &acceptance.location,
            format!("No app declares `{text}`, so this `[[accept]]` entry is unused."),
            "Delete this entry, or change it to match the value in the metadata.",
            text,
        ))
    };
    (options.acceptances.iter())
        .filter(|acceptance| {
            !acceptance.is_inherited && acceptance.matches_package(server, &server.name)
        })
        .filter_map(create_finding)
        .collect()
}

fn create_unused_finding(
    location: &Location,
    message: String,
    help: &str,
    subject: &str,
) -> Finding {
    Finding {
        rule: UNUSED_SUPPRESSION_RULE_ID,
        ..Finding::new(Severity::Warning, location, message, help).with_subject(subject)
    }
}
