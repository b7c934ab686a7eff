//! Attaches a fix, and help in the syntax of the source, to each finding with a missing grant.

use std::collections::HashMap;

use super::suppress::load_source_file;
use crate::config::Options;
use crate::fix::GrantEditor;
use crate::model::Server;
use crate::model::finding::Finding;

pub fn attach_grant_fixes(findings: &mut [Finding], server: &Server, options: &Options) {
    if !server.input_kind.is_editable() {
        return;
    }
    let mut editor = GrantEditor::new(|path| load_source_file(path, options));
    let mut results = HashMap::new();
    for finding in findings {
        let Some((app_index, grant)) = finding.app_index.zip(finding.missing_grant.clone()) else {
            continue;
        };
        let app = &server.apps[app_index];
        let (fix, help) = results
            .entry((app_index, grant))
            .or_insert_with_key(|(_, grant)| {
                let fix = editor.create_fixes([(app, grant)]).into_iter().next();
                (fix, editor.format_help(app, grant))
            });
        finding.fix.clone_from(fix);
        if let Some(help) = help {
            finding.help.clone_from(help);
        }
    }
}
