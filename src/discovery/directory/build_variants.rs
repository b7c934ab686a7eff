//! Matches the build variants of one app: its source, its builds, and the registration in each.

use std::mem;
use std::path::Path;

use super::fact_merging;
use crate::discovery::candidate::{AppCandidate, MergeRole, get_view_key};
use crate::discovery::layout::{BuildVariant, PackageVariant, get_view_names};
use crate::model::Metadata;
use crate::model::facts::ViewFacts;
use crate::source::FileRoot;

/// Whether `copy` repeats `original` in a later build variant or for another transport, without
/// adding to its policy.
pub fn is_duplicate_registration(copy: &AppCandidate, original: &AppCandidate) -> bool {
    if original.app.uri != copy.app.uri || original.variant.package != copy.variant.package {
        return false;
    }
    let has_same_policy = match (&original.app.metadata, &copy.app.metadata) {
        (Metadata::Known(original), Metadata::Known(copy)) => {
            fact_merging::subsumes_json(original, copy)
        }
        (_, copy) => !matches!(copy, Metadata::Known(_)),
    };
    let has_same_view = matches!((&original.view, &copy.view), (Some(a), Some(b)) if get_view_key(a) == get_view_key(b));
    has_same_policy
        && (original.variant.build_variant < copy.variant.build_variant
            || has_same_view && copy.app.late_binding.is_none())
}

/// The normalized names and the build variant of a view, used to match it with other variants.
pub struct ViewMatchKey {
    names: Vec<Vec<String>>,
    build_variant: BuildVariant,
    /// The view is a single-file bundle that includes the SDK.
    pub is_bundle: bool,
}

impl ViewMatchKey {
    pub fn from_candidate(candidate: &AppCandidate, files: &FileRoot) -> Self {
        let relative_path = Path::new(candidate.app.path.trim_start_matches(&files.display_prefix));
        let paths = (candidate.path_hints.iter().map(AsRef::as_ref))
            .chain(candidate.view.as_ref().map(|_| relative_path))
            .chain(candidate.app.uri.as_deref().map(Path::new));
        Self {
            names: paths.map(get_view_names).collect(),
            build_variant: match candidate.missing_html {
                Some(_) => BuildVariant::Built,
                None => {
                    PackageVariant::from_path(&files.root.join(relative_path), &files.root)
                        .build_variant
                }
            },
            is_bundle: (candidate.app.facts.as_ref()).is_some_and(|facts| {
                facts
                    .post_message_calls
                    .iter()
                    .any(|it| facts.bridge.uses_sdk && it.location.is_minified)
            }),
        }
    }

    pub fn is_source(&self) -> bool {
        self.build_variant == BuildVariant::Source && !self.is_bundle
    }

    /// Counts the names shared with `other`, from the file name upward. Returns `None` if both are
    /// the same build variant.
    pub fn score_match(&self, other: &Self) -> Option<usize> {
        let count_common_names = |own_names: &Vec<String>, other_names: &Vec<String>| {
            own_names
                .iter()
                .zip(other_names)
                .take_while(|(a, b)| a == b)
                .count()
        };
        let scores = (self.names.iter()).flat_map(|own_names| {
            other
                .names
                .iter()
                .map(move |other_names| count_common_names(own_names, other_names))
        });
        ((self.build_variant, self.is_bundle) != (other.build_variant, other.is_bundle))
            .then(|| scores.max().unwrap_or(0))
    }
}

/// Merges the facts of `other`, another build variant of the same view, into `target`.
pub fn merge_candidate(target: &mut AppCandidate, other: &AppCandidate, role: MergeRole) {
    let Some(mut facts) = other.app.facts.clone() else {
        return;
    };
    // A script that no page or build script names may be only a part of the view.
    let is_substitute = other.missing_html.is_none()
        && !other.is_script()
        && (role == MergeRole::Build || target.is_unresolved && target.view.is_none());
    if is_substitute && target.missing_html.take().is_some() {
        target.app.facts = None;
    }
    if let Some(target_facts) = &mut target.app.facts {
        return fact_merging::merge_facts(target_facts, facts, role);
    }
    if role == MergeRole::Source {
        facts
            .loads
            .retain(|load| !fact_merging::is_bundled_asset(load));
    }
    target.app.facts = Some(facts);
    target.app.path.clone_from(&other.app.path);
}

/// Relocates bridge facts from minified code to `module`, if it has identical facts.
pub fn remap_locations(facts: &mut ViewFacts, module: &AppCandidate) {
    let mut bundled = ViewFacts {
        post_message_calls: facts
            .post_message_calls
            .extract_if(.., |it| it.location.is_minified)
            .collect(),
        listeners: facts
            .listeners
            .extract_if(.., |it| it.location.is_minified)
            .collect(),
        sources: mem::take(&mut facts.sources),
        ..ViewFacts::default()
    };
    fact_merging::merge_facts(
        &mut bundled,
        module.app.facts.clone().unwrap_or_default(),
        MergeRole::Module,
    );
    facts
        .post_message_calls
        .append(&mut bundled.post_message_calls);
    facts.listeners.append(&mut bundled.listeners);
    facts.sources = bundled.sources;
}
