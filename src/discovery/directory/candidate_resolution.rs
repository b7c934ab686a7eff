//! Resolves a directory's candidates into apps, after their facts have been collected.

use std::collections::{BTreeMap, BTreeSet};

use super::build_variants::ViewMatchKey;
use super::listing::FileListing;
use super::{build_variants, fact_merging, page_merging, unserved_pages, view_detection};
use crate::discovery::candidate::{AppCandidate, DiscoveryConfidence, MergeRole};
use crate::discovery::layout::{BuildVariant, PackageVariant};
use crate::model::{App, Metadata, Server, Tool};
use crate::source::{AnalysisError, FileRoot, Location};
use crate::view::View;

pub fn resolve_candidates(
    server: &mut Server,
    candidates: Vec<AppCandidate>,
    tools: Vec<(PackageVariant, Tool)>,
    listing: &FileListing,
) {
    let files = &listing.files;
    let mut candidates = page_merging::merge_pages(candidates, files, server);
    candidates.retain(|candidate| view_detection::is_view(candidate, listing));
    let is_specific_view = |it: &AppCandidate| {
        it.confidence != DiscoveryConfidence::Module && !view_detection::is_generic_shell(it)
    };
    if candidates.iter().any(is_specific_view) {
        candidates.retain(|candidate| !view_detection::is_generic_shell(candidate));
    }
    let mut apps = merge_candidates(candidates, files);
    let is_harness = |page| {
        apps.iter()
            .any(|app| view_detection::is_dev_harness(page, app))
    };
    let mut harness_flags = apps.iter().map(is_harness).collect::<Vec<_>>().into_iter();
    apps.retain(|_| harness_flags.next() != Some(true));
    if apps.is_empty() && server.errors.is_empty() {
        server.tools = deduplicate_tools(tools);
        return server.errors.push(AnalysisError::new(
            Location::file_start(&server.name),
            "nothing to lint: found no `ui://` resource in server source, and no HTML that communicates with an MCP Apps host",
            "Pass a view's HTML file, or run `audit` on the live server. Tests, ignored files and dependencies are skipped.",
        ));
    }
    if server.errors.is_empty() {
        unserved_pages::mark_unserved_pages(&mut apps, &tools, listing);
    }
    server.remarks.insert(0, format_summary(&apps));
    for app in apps.iter().map(|it| &it.app).filter(|it| it.is_unserved) {
        server.remarks.push(format!(
            "No resource serves `{}`, so its findings are notes.",
            app.path
        ));
    }
    for candidate in apps {
        let missing = candidate
            .missing_html
            .filter(|it| !server.errors.contains(it));
        server.errors.extend(missing);
        server.apps.push(candidate.app);
    }
    server.tools = deduplicate_tools(tools);
}

/// Merges the candidates that are build variants or parts of the same view into one app.
fn merge_candidates(mut candidates: Vec<AppCandidate>, files: &FileRoot) -> Vec<AppCandidate> {
    // Registered apps sort first, then built pages, since they contain the complete view.
    candidates.sort_by_key(|it| match it.confidence {
        DiscoveryConfidence::Registered | DiscoveryConfidence::Paired => {
            (0, it.variant.build_variant, false)
        }
        DiscoveryConfidence::Module => (3, it.variant.build_variant, false),
        _ if it.is_script() => (2, it.variant.build_variant, false),
        _ => (
            1,
            BuildVariant::Source,
            it.variant.build_variant != BuildVariant::Built,
        ),
    });
    let count_matching = |predicate: fn(DiscoveryConfidence) -> bool| {
        candidates
            .iter()
            .filter(|it| predicate(it.confidence))
            .count()
    };
    let is_only_unregistered = count_matching(|it| {
        matches!(
            it,
            DiscoveryConfidence::Likely | DiscoveryConfidence::Possible
        )
    }) == 1;
    let server_packages: BTreeSet<_> = (candidates
        .iter()
        .filter(|it| it.confidence == DiscoveryConfidence::Registered))
    .map(|it| it.variant.package.clone())
    .collect();
    let mut apps: Vec<(AppCandidate, ViewMatchKey)> = Vec::new();
    for candidate in candidates {
        let match_key = ViewMatchKey::from_candidate(&candidate, files);
        let role = if match_key.is_source() {
            MergeRole::Source
        } else {
            MergeRole::Build
        };
        // A package that registers no app may be bundled into another package.
        let is_in_related_package = |app: &AppCandidate| {
            app.variant.package == candidate.variant.package
                || !server_packages.contains(&candidate.variant.package)
        };
        match candidate.confidence {
            DiscoveryConfidence::Registered | DiscoveryConfidence::Paired => {
                match apps
                    .iter_mut()
                    .find(|(app, _)| build_variants::is_duplicate_registration(&candidate, app))
                {
                    Some((app, _)) => {
                        build_variants::merge_candidate(app, &candidate, MergeRole::Build)
                    }
                    None => apps.push((candidate, match_key)),
                }
            }
            _ if apps.iter().any(|(app, _)| is_included_in(&candidate, app)) => {}
            DiscoveryConfidence::Module => {
                let related_apps = apps
                    .iter_mut()
                    .filter(|(app, _)| is_in_related_package(app));
                (related_apps.filter_map(|(app, _)| app.app.facts.as_mut()))
                    .for_each(|facts| build_variants::remap_locations(facts, &candidate));
            }
            _ => {
                let scores = apps.iter().map(|(app, other_key)| {
                    match_key
                        .score_match(other_key)
                        .or((app.is_unresolved && app.view.is_none()).then_some(0))
                        .filter(|_| is_in_related_package(app))
                });
                let matching_indices =
                    select_best_matches(scores.collect(), &apps, is_only_unregistered);
                matching_indices.iter().for_each(|&index| {
                    build_variants::merge_candidate(&mut apps[index].0, &candidate, role)
                });
                if matching_indices.is_empty() {
                    apps.retain(|(app, _)| !app.is_script() || !is_included_in(app, &candidate));
                    apps.push((candidate, match_key));
                }
            }
        }
    }
    apps.into_iter().map(|(app, _)| app).collect()
}

/// Returns the indices of the apps with the highest score, if they all share one view. A score of 0
/// is accepted only if `is_only_unregistered` and the app's view is missing or is a bundle.
fn select_best_matches(
    scores: Vec<Option<usize>>,
    apps: &[(AppCandidate, ViewMatchKey)],
    is_only_unregistered: bool,
) -> Vec<usize> {
    let max_score = scores
        .iter()
        .flatten()
        .max()
        .filter(|&&score| score > 0 || is_only_unregistered);
    let indices: Vec<_> = (0..apps.len())
        .filter(|&index| max_score.is_some() && scores[index].as_ref() == max_score)
        .collect();
    let get_view_key = |index: usize| (&apps[index].0.app.path, &apps[index].0.path_hints);
    let is_one_view = indices
        .iter()
        .all(|&index| get_view_key(index) == get_view_key(indices[0]));
    let is_plausible = max_score != Some(&0)
        || indices
            .iter()
            .all(|&index| apps[index].0.missing_html.is_some() || apps[index].1.is_bundle);
    if is_one_view && is_plausible {
        indices
    } else {
        Vec::new()
    }
}

fn is_included_in(candidate: &AppCandidate, container: &AppCandidate) -> bool {
    matches!(candidate.view, Some(View::File { .. }))
        && (container.app.facts.as_ref())
            .is_some_and(|facts| facts.sources.contains(&candidate.app.path))
}

/// Removes each tool that an earlier build variant also defines.
fn deduplicate_tools(mut tools: Vec<(PackageVariant, Tool)>) -> Vec<Tool> {
    tools.sort_by_key(|(variant, _)| variant.clone());
    let mut by_name = BTreeMap::<_, Vec<&(PackageVariant, Tool)>>::new();
    let mut kept = Vec::new();
    for entry @ (variant, tool) in &tools {
        let earlier = by_name.entry((&variant.package, &tool.name)).or_default();
        if !earlier.iter().any(|(earlier_variant, original)| {
            earlier_variant.build_variant < variant.build_variant
                && fact_merging::subsumes_json(&original.definition, &tool.definition)
        }) {
            earlier.push(entry);
            kept.push(tool.clone());
        }
    }
    kept
}

fn format_summary(apps: &[AppCandidate]) -> String {
    let count_matching =
        |predicate: fn(&AppCandidate) -> bool| apps.iter().filter(|it| predicate(it)).count();
    let computed_count = count_matching(|it| {
        it.confidence == DiscoveryConfidence::Registered && has_unknown_policy(&it.app)
    });
    let unregistered_count = count_matching(|it| {
        matches!(
            it.confidence,
            DiscoveryConfidence::Likely | DiscoveryConfidence::Possible
        ) && has_unknown_policy(&it.app)
    });
    let mut text = match apps.len() {
        1 => "1 app".to_owned(),
        total => format!("{total} apps"),
    };
    if computed_count > 0 {
        text += &format!(", {computed_count} with metadata computed at run time");
    }
    if unregistered_count > 0 {
        text += &format!(", {unregistered_count} without a registration, with unknown metadata");
    }
    text + if computed_count + unregistered_count > 0 {
        "; `audit` will see it."
    } else {
        "."
    }
}

fn has_unknown_policy(app: &App) -> bool {
    match &app.metadata {
        Metadata::Unknown => true,
        Metadata::Absent => false,
        Metadata::Known(meta) => ["csp", "permissions"].iter().any(|key| {
            let path = ["ui", key];
            !meta.is_absent_at(&path) && !meta.get_path(&path).is_some_and(|it| it.is_known())
        }),
    }
}
