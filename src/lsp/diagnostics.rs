//! Converts findings to LSP diagnostics.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gen_lsp_types::{
    Code, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location,
    PublishDiagnosticsParams, Uri,
};

use super::project::Project;
use super::workspace::{RefreshResult, Workspace};
use crate::model::finding::{Finding, RelatedLocation, Severity};
use crate::model::text;

pub const SERVER_NAME: &str = env!("CARGO_PKG_NAME");

/// Tracks the published diagnostics, so that only changes are sent.
#[derive(Default)]
pub struct DiagnosticPublisher {
    published: BTreeMap<PathBuf, (Uri, Vec<Diagnostic>)>,
}

impl DiagnosticPublisher {
    /// Always publishes for an edited document, so that the editor knows its diagnostics are current.
    pub fn collect_updates(
        &mut self,
        workspace: &Workspace,
        refresh: &RefreshResult,
    ) -> Vec<PublishDiagnosticsParams> {
        if !refresh.findings_changed && refresh.changed.is_empty() {
            return Vec::new();
        }
        let packages = &refresh.affected_packages;
        let is_edited =
            |path: &Path| refresh.changed.contains(path) && workspace.get_version(path).is_some();
        let mut diagnostics_by_path: BTreeMap<&Path, Vec<Diagnostic>> = (refresh.changed.iter())
            .filter(|path| is_edited(path))
            .map(|path| (path.as_path(), Vec::new()))
            .collect();
        for (path, project, finding) in workspace.iter_package_findings(packages) {
            (diagnostics_by_path.entry(path).or_default())
                .push(create_diagnostic(workspace, project, path, finding));
        }

        let mut messages = Vec::new();
        let mut previous = self.take_published(packages);
        for (path, diagnostics) in diagnostics_by_path {
            let Some(uri) = workspace.get_uri(path) else {
                continue;
            };
            let previous_entry = previous.remove(path);
            let current_entry = (uri, diagnostics);
            if is_edited(path) || previous_entry.as_ref() != Some(&current_entry) {
                // The editor's URI for an open file may differ from the one published earlier.
                let stale_uri = previous_entry
                    .map(|(uri, _)| uri)
                    .filter(|uri| *uri != current_entry.0);
                messages.extend(stale_uri.map(|uri| create_publish_params(uri, None, Vec::new())));
                messages.push(create_publish_params(
                    current_entry.0.clone(),
                    workspace.get_version(path),
                    current_entry.1.clone(),
                ));
            }
            if !current_entry.1.is_empty() {
                self.published.insert(path.to_owned(), current_entry);
            }
        }
        let cleared = previous.into_iter();
        messages.extend(cleared.map(|(path, (uri, _))| {
            create_publish_params(uri, workspace.get_version(&path), Vec::new())
        }));
        messages
    }

    /// Removes the entries in the directories `packages`, or all if it is empty.
    fn take_published(
        &mut self,
        packages: &[PathBuf],
    ) -> BTreeMap<PathBuf, (Uri, Vec<Diagnostic>)> {
        if packages.is_empty() {
            return std::mem::take(&mut self.published);
        }
        let list_paths = |package: &PathBuf| {
            let paths = self
                .published
                .range(package.clone()..)
                .map(|(path, _)| path.clone());
            Vec::from_iter(paths.take_while(|path| path.starts_with(package)))
        };
        let paths: Vec<_> = packages.iter().flat_map(list_paths).collect();
        (paths
            .iter()
            .filter_map(|path| self.published.remove_entry(path)))
        .collect()
    }
}

fn create_publish_params(
    uri: Uri,
    version: Option<i32>,
    diagnostics: Vec<Diagnostic>,
) -> PublishDiagnosticsParams {
    PublishDiagnosticsParams {
        uri,
        version,
        diagnostics,
    }
}

pub fn create_diagnostic(
    workspace: &Workspace,
    project: &Project,
    path: &Path,
    finding: &Finding,
) -> Diagnostic {
    let convert_related = |related: &RelatedLocation| {
        let path = project.resolve_path(&related.location.path)?;
        let range = workspace
            .get_text(path, project)
            .get_range(&related.location);
        Some(DiagnosticRelatedInformation {
            location: Location::new(workspace.get_uri(path)?, range),
            message: text::sanitize_line(&related.message),
        })
    };
    let related: Vec<_> = finding.related.iter().filter_map(convert_related).collect();
    Diagnostic {
        range: workspace
            .get_text(path, project)
            .get_first_line_range(&finding.location),
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::Error,
            Severity::Warning => DiagnosticSeverity::Warning,
            // The terminal report hides notes by default; `Hint` is the editor's equivalent.
            Severity::Note => DiagnosticSeverity::Hint,
        }),
        code: Some(Code::String(finding.rule.to_owned())),
        source: Some(SERVER_NAME.to_owned()),
        message: format!(
            "{}\n{}",
            text::sanitize_line(&finding.message),
            text::sanitize_lines(&finding.help)
        )
        .into(),
        related_information: (!related.is_empty()).then_some(related),
        code_description: None,
        tags: None,
        data: None,
    }
}
