//! Withholds the fixes for scripts that a page pins by hash, since the browser would block them.

use std::collections::HashSet;

use crate::model::Server;
use crate::model::facts::{LoadKind, ViewFacts};
use crate::model::finding::Finding;
use crate::policy::ResolvedUrl;
use crate::rules::documentation::Section;

pub fn remove_fixes_of_pinned_scripts(findings: &mut [Finding], server: &Server) {
    let views = server.apps.iter().filter_map(|app| app.facts.as_ref());
    let pinning_views = views.filter(|facts| facts.has_script_hashes || has_local_integrity(facts));
    let pinned_paths: HashSet<_> = pinning_views
        .flat_map(|facts| &facts.sources)
        .map(String::as_str)
        .collect();
    for finding in findings {
        let mut edits = finding.fix.iter().flat_map(|fix| &fix.edits);
        // The fixes of the other sections edit metadata, not the view's scripts.
        if edits.any(|edit| pinned_paths.contains(&*edit.location.path))
            && finding.get_rule_documentation().section == Section::Bridge
        {
            finding.fix = None;
        }
    }
}

fn has_local_integrity(facts: &ViewFacts) -> bool {
    facts.loads.iter().any(|load| {
        load.has_integrity
            && load.kind == LoadKind::Script
            && ResolvedUrl::resolve(&load.url, None).as_remote().is_none()
    })
}
