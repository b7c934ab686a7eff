//! Code actions: fix a finding, suppress it, or fix all in a file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use gen_lsp_types::{CodeAction, CodeActionKind, CodeActionParams, TextEdit, WorkspaceEdit};

use super::project::Project;
use super::workspace::Workspace;
use super::{comment, diagnostics};
use crate::fix::{self, Replacement};
use crate::model::finding::{Finding, Fix};
use crate::model::text;

const FIX_ALL: CodeActionKind = CodeActionKind::Custom(Cow::Borrowed("source.fixAll.mcp-app-lint"));
pub const KINDS: [CodeActionKind; 2] = [CodeActionKind::QuickFix, FIX_ALL];

pub fn get_code_actions(workspace: &Workspace, params: &CodeActionParams) -> Vec<CodeAction> {
    let Some((path, text)) = workspace.get_document(&params.text_document.uri) else {
        return Vec::new();
    };
    let builder = ActionBuilder { workspace, path };
    let mut actions = Vec::new();
    if is_kind_requested(&CodeActionKind::QuickFix, params) {
        // Match whole lines, since terminal editors show a finding in the gutter.
        let selected: Vec<_> = (workspace.iter_file_findings(path))
            .filter(|(_, finding)| {
                let range = text.get_range(&finding.location);
                range.start.line <= params.range.end.line
                    && params.range.start.line <= range.end.line
            })
            .collect();
        actions.extend(
            selected
                .iter()
                .filter_map(|(project, finding)| builder.create_fix_action(project, finding)),
        );
        let mut suppressible = selected;
        suppressible.dedup_by_key(|(_, finding)| (finding.rule, finding.location.line));
        actions.extend(
            suppressible
                .iter()
                .filter_map(|(project, finding)| builder.create_suppress_action(project, finding)),
        );
    }
    if is_kind_requested(&FIX_ALL, params) {
        actions.extend(builder.create_fix_all_action());
    }
    actions
}

/// A kind is requested by its own name or by a prefix, such as `source` or the empty kind.
fn is_kind_requested(kind: &CodeActionKind, params: &CodeActionParams) -> bool {
    let includes_kind = |only: &CodeActionKind| {
        *only == CodeActionKind::Empty || format!("{kind}.").starts_with(&format!("{only}."))
    };
    (params.context.only.as_ref()).is_none_or(|only| only.iter().any(includes_kind))
}

struct ActionBuilder<'a> {
    workspace: &'a Workspace,
    path: &'a Path,
}

impl ActionBuilder<'_> {
    /// The edit may target another file, such as the metadata file for a finding in a view.
    fn create_fix_action(&self, project: &Project, finding: &Finding) -> Option<CodeAction> {
        let (fix, path) = get_applicable_fix(project, finding)?;
        let text = self.workspace.get_text(path, project);
        let replacements = fix::compute_replacements(fix, path, text.as_str()).ok()?;
        Some(CodeAction {
            title: text::sanitize_line(&fix.title),
            is_preferred: Some(!fix.is_opt_in),
            edit: Some(self.create_workspace_edit(project, path, replacements)?),
            ..self.create_quick_fix(project, finding)
        })
    }

    fn create_suppress_action(&self, project: &Project, finding: &Finding) -> Option<CodeAction> {
        if !project.get_server(finding).input_kind.is_editable() {
            return None;
        }
        let text = self.workspace.get_text(self.path, project);
        let comment =
            comment::create_suppression_edit(finding, self.path, &text, &project.workers)?;
        Some(CodeAction {
            title: format!("Suppress {} on this line", finding.rule),
            edit: Some(self.create_workspace_edit(project, self.path, vec![comment])?),
            ..self.create_quick_fix(project, finding)
        })
    }

    /// Combines the fixes that `--fix` would apply to this file, so none widens a policy.
    fn create_fix_all_action(&self) -> Option<CodeAction> {
        let fixes: Vec<_> = (self.workspace.iter_findings())
            .filter_map(|(_, project, finding)| {
                Some((project, get_applicable_fix(project, finding)?))
            })
            .filter(|(_, (fix, path))| !fix.is_opt_in && *path == self.path)
            .collect();
        let (project, _) = fixes.first()?;
        let text = self.workspace.get_text(self.path, project);
        let fixes: Vec<_> = fixes.iter().map(|(_, (fix, _))| *fix).collect();
        let (_, replacements) = fix::merge_fixes(&fixes, self.path, text.as_str()).ok()?;
        Some(CodeAction {
            title: format!(
                "Fix all auto-fixable {} findings in this file",
                diagnostics::SERVER_NAME
            ),
            kind: Some(FIX_ALL),
            edit: Some(self.create_workspace_edit(project, self.path, replacements)?),
            ..CodeAction::default()
        })
    }

    fn create_quick_fix(&self, project: &Project, finding: &Finding) -> CodeAction {
        let diagnostic =
            diagnostics::create_diagnostic(self.workspace, project, self.path, finding);
        CodeAction {
            kind: Some(CodeActionKind::QuickFix),
            diagnostics: Some(vec![diagnostic]),
            ..CodeAction::default()
        }
    }

    fn create_workspace_edit(
        &self,
        project: &Project,
        path: &Path,
        replacements: Vec<Replacement>,
    ) -> Option<WorkspaceEdit> {
        let text = self.workspace.get_text(path, project);
        let edits = (replacements.into_iter()).map(|replacement| {
            TextEdit::new(
                text.convert_byte_range(&replacement.bytes),
                replacement.text,
            )
        });
        Some(WorkspaceEdit {
            changes: Some(HashMap::from([(
                self.workspace.get_uri(path)?,
                edits.collect(),
            )])),
            ..WorkspaceEdit::default()
        })
    }
}

/// Returns the fix of `finding` and the path of the file that it edits.
fn get_applicable_fix<'a>(
    project: &'a Project,
    finding: &'a Finding,
) -> Option<(&'a Fix, &'a Path)> {
    let fix = fix::get_applicable_fix(project.get_server(finding), finding)?;
    Some((
        fix,
        project.resolve_path(&fix.edits.first()?.location.path)?,
    ))
}
