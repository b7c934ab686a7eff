//! Merges the findings that have one root cause.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::model::finding::Finding;
use crate::model::text;

/// The most labels that a message lists.
const MAX_LABELS: usize = 12;

/// Moves each finding into the `repeats` of the first reachable finding with the same root cause.
pub fn group_by_root_cause(findings: Vec<Finding>) -> Vec<Finding> {
    let mut groups: Vec<Finding> = Vec::new();
    let mut indices_by_key = HashMap::<_, usize>::new();
    for finding in findings {
        let Some(root_cause) = &finding.root_cause else {
            groups.push(finding);
            continue;
        };
        let key = (
            finding.server_index,
            finding.app_index.filter(|_| !root_cause.spans_apps),
            finding.rule,
            finding.severity,
            root_cause.key.clone(),
        );
        match indices_by_key.entry(key) {
            Entry::Occupied(entry) => groups[*entry.get()].repeats.push(finding),
            Entry::Vacant(entry) => {
                entry.insert(groups.len());
                groups.push(finding);
            }
        }
    }
    for group in groups.iter_mut().filter(|it| !it.repeats.is_empty()) {
        promote_reachable_repeat(group);
        append_other_labels(group);
        let evidence = group.iter_occurrences().find_map(|it| it.evidence.clone());
        group.evidence = evidence;
    }
    groups
}

fn promote_reachable_repeat(group: &mut Finding) {
    let is_reachable = |finding: &Finding| {
        (finding.root_cause.as_ref()).is_some_and(|it| !it.possibly_unreachable)
    };
    if !is_reachable(group)
        && let Some(index) = group.repeats.iter().position(is_reachable)
    {
        let mut repeats = std::mem::take(&mut group.repeats);
        let former_primary = std::mem::replace(group, repeats.remove(index));
        repeats.insert(0, former_primary);
        group.repeats = repeats;
    }
}

fn append_other_labels(group: &mut Finding) {
    let labels = (group.iter_occurrences())
        .filter_map(|finding| finding.root_cause.as_ref()?.label.as_deref())
        .map(text::format_code);
    // The message already names the first label.
    let mut labels = text::deduplicate_or_none(labels).split_off(1);
    if labels.len() > MAX_LABELS {
        let omitted_count = labels.drain(MAX_LABELS - 1..).len();
        labels.push(format!("{omitted_count} more"));
    }
    let list = match labels.split_last() {
        None => return,
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    };
    group.message += &format!(" The same applies to {list}.");
}
