//! Lowers the findings in code that a production build removes.

use crate::model::Server;
use crate::model::finding::{Finding, Severity};
use crate::rules::INCOMPLETE_RULE_ID;

/// Their findings matter even if the code does not run.
const EXEMPT_RULE_IDS: [&str; 2] = [INCOMPLETE_RULE_ID, "embedded-secret"];

pub fn lower_development_findings(findings: &mut [Finding], server: &Server) {
    for finding in findings {
        let location = &finding.location;
        let facts = (finding.app_index).and_then(|index| server.apps[index].facts.as_ref());
        let mut branches = facts.iter().flat_map(|facts| &facts.development_branches);
        let is_in_branch = branches.any(|branch| {
            branch.path == location.path
                && branch.bytes.contains(&location.bytes.start)
                && location.bytes.end <= branch.bytes.end
        });
        // Code that ran in the browser is not removed.
        if is_in_branch && finding.evidence.is_none() && !EXEMPT_RULE_IDS.contains(&finding.rule) {
            if finding.severity > Severity::Note {
                finding.message += " This code runs only in development.";
            }
            finding.severity = Severity::Note;
            finding.strict_exempt = true;
        }
    }
}
