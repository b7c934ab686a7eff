//! Groups the fixes of a report by file.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use super::{FileChange, GrantEditor, SkipReason, get_applicable_fix};
use crate::model::Server;
use crate::model::finding::{Finding, Fix};
use crate::source::SourceFile;

#[derive(Debug, Default)]
pub struct FixPlan {
    pub changes: Vec<FileChange>,
    /// Number of opt-in fixes that were skipped because `include_opt_in` was `false`.
    pub skipped_opt_in_count: usize,
    pub skipped_files: Vec<(Arc<str>, SkipReason)>,
}

/// Computes the changes for the fixes of `findings`. Reads the affected files and writes nothing.
pub fn plan_fixes(servers: &[Server], findings: &[Finding], include_opt_in: bool) -> FixPlan {
    let mut plan = FixPlan::default();
    let (mut fixes, mut grants) = (Vec::new(), Vec::new());
    for finding in findings.iter().flat_map(Finding::iter_occurrences) {
        let server = &servers[finding.server_index];
        let app = finding.app_index.map(|index| &server.apps[index]);
        match (
            get_applicable_fix(server, finding),
            app.zip(finding.missing_grant.as_ref()),
        ) {
            (None, _) => {}
            (Some(fix), _) if fix.is_opt_in && !include_opt_in => plan.skipped_opt_in_count += 1,
            (Some(_), Some(grant)) => grants.push(grant),
            (Some(fix), None) => fixes.push(fix),
        }
    }
    // The separate fixes for one list would overlap, and so need one pass each.
    let load_source = |path: &str| Some(SourceFile::decode(path, &fs::read(path).ok()?));
    let grant_fixes = GrantEditor::new(load_source).create_fixes(grants);
    let mut fixes_by_file: BTreeMap<&Arc<str>, Vec<&Fix>> = BTreeMap::new();
    for fix in fixes.into_iter().chain(&grant_fixes) {
        let path = &fix.edits[0].location.path;
        fixes_by_file.entry(path).or_default().push(fix);
    }
    for (path, fixes) in fixes_by_file {
        match FileChange::new(path, &fixes) {
            Ok(change) => plan.changes.push(change),
            Err(reason) => plan.skipped_files.push((path.clone(), reason)),
        }
    }
    plan
}
