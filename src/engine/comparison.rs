//! Finds the errors that are new in a later version of a server.

use std::collections::HashMap;

use super::fingerprint::create_key;
use super::run_configured_rules;
use crate::config::Options;
use crate::model::Server;
use crate::model::comparison::{Change, ChangeDirection};
use crate::model::finding::{Finding, Severity};
use crate::policy::drift;
use crate::rules::INCOMPLETE_RULE_ID;

pub fn find_new_errors(old: &Server, new: &Server, options: &Options) -> Vec<Change> {
    // A view's URI may change, so its key is its index in `old`. Only snapshots have equal paths.
    let has_equal_paths = old.wire.is_some() && new.wire.is_some();
    let get_key = |finding: &Finding, old_index: Option<usize>| {
        let path = if old_index.is_some() || !has_equal_paths {
            ""
        } else {
            &finding.location.path
        };
        (old_index, create_key(finding, path))
    };
    let mut old_counts = HashMap::<_, usize>::new();
    for error in list_errors(old, options) {
        *old_counts
            .entry(get_key(&error, error.app_index))
            .or_default() += 1;
    }
    let old_indices = drift::pair_views(old, new);
    let mut errors = list_errors(new, options);
    errors.retain(|error| {
        let old_index = error
            .app_index
            .and_then(|index| old_indices.get(&index).copied());
        match old_counts.get_mut(&get_key(error, old_index)) {
            Some(count) if *count > 0 => {
                *count -= 1;
                false
            }
            _ => true,
        }
    });
    let to_change = |error: Finding| Change {
        subject: match error.app_index {
            Some(index) => drift::format_view_label(&new.apps[index]),
            None => "The server".to_owned(),
        },
        description: format!(
            "has a new `{}` error: {}",
            error.rule,
            error.message.trim_end_matches('.')
        ),
        direction: ChangeDirection::Wider,
        app_index: error.app_index,
        location: error.location,
    };
    errors.into_iter().map(to_change).collect()
}

fn list_errors(server: &Server, options: &Options) -> Vec<Finding> {
    let findings = run_configured_rules(server, options).into_iter();
    let reported =
        findings.filter_map(|(finding, suppression)| suppression.is_none().then_some(finding));
    reported
        .filter(|finding| finding.severity == Severity::Error && finding.rule != INCOMPLETE_RULE_ID)
        .collect()
}
