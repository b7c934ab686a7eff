//! Merges the candidates of one registration: its pages, and the source of each.

use std::path::Path;
use std::time::Duration;

use super::fact_merging;
use crate::discovery::candidate::{AppCandidate, MergeRole};
use crate::discovery::resolver::contains_loopback_url;
use crate::model::facts::ViewFacts;
use crate::model::{InputKind, Server};
use crate::source::imports::is_script;
use crate::source::{AnalysisError, FileRoot, Location};

/// A checkout writes files in any order, so a smaller difference in age means nothing.
const STALE_BUILD_TOLERANCE: Duration = Duration::from_secs(2);

/// Merges each candidate that has a `merge_role` into the one before it.
pub fn merge_pages(
    candidates: Vec<AppCandidate>,
    files: &FileRoot,
    server: &mut Server,
) -> Vec<AppCandidate> {
    let mut pages: Vec<AppCandidate> = Vec::new();
    for mut candidate in candidates {
        adjust_facts(&mut candidate);
        match (candidate.merge_role, pages.last_mut()) {
            (Some(MergeRole::Source), Some(page)) => {
                let remark = describe_stale_build(&candidate, files).filter(|remark| {
                    server.input_kind == InputKind::Project && !server.remarks.contains(remark)
                });
                server.remarks.extend(remark);
                merge_page(page, candidate, MergeRole::Source);
            }
            _ => pages.push(candidate),
        }
    }
    let mut apps: Vec<AppCandidate> = Vec::new();
    for page in pages {
        match (page.merge_role, apps.last_mut()) {
            (Some(role), Some(app)) => merge_page(app, page, role),
            _ => apps.push(page),
        }
    }
    apps
}

fn merge_page(target: &mut AppCandidate, other: AppCandidate, role: MergeRole) {
    target.missing_html = target.missing_html.take().or(other.missing_html);
    target.path_hints.extend(other.path_hints);
    match (&mut target.app.facts, other.app.facts) {
        (Some(facts), Some(other_facts)) => fact_merging::merge_facts(facts, other_facts, role),
        (facts @ None, other_facts) => *facts = other_facts,
        _ => {}
    }
}

/// Applies what is known about how the page is served to the facts of its own files.
fn adjust_facts(candidate: &mut AppCandidate) {
    let Some(facts) = &mut candidate.app.facts else {
        return;
    };
    (facts.unverified_flows).append(&mut candidate.unverified_flows);
    if candidate.is_source {
        (facts.loads).retain(|load| !fact_merging::is_bundled_asset(load));
        report_unresolved_imports(facts);
    }
    if candidate.is_for_development {
        (facts.loads).retain(|load| !contains_loopback_url(&load.url));
    }
    if candidate.is_served_verbatim {
        (facts.loads.iter_mut()).for_each(|load| load.is_local_file = false);
    }
}

/// Without a build, a local module that was not found is part of the view that nothing checked.
fn report_unresolved_imports(facts: &mut ViewFacts) {
    let create_error = |location: &Location| {
        let specifier = location
            .excerpt
            .text
            .get(location.excerpt.highlight.clone())?;
        let specifier = specifier.trim_matches(['"', '\'', '`']);
        let is_local = ["./", "../", "@/", "~/", "#", "/"]
            .iter()
            .any(|prefix| specifier.starts_with(prefix) && !specifier.starts_with("//"));
        let path = Path::new(specifier);
        let is_code = !specifier.contains('?') && (path.extension().is_none() || is_script(path));
        // A framework's bootstrap code is located at the start of the entry file.
        (is_local && is_code && location.bytes.start > 0).then(|| {
            AnalysisError::new(
                location.clone(),
                format!("the module `{specifier}` was not found"),
                "Correct the path or its alias. If a tool generates the module, build the project and check again.",
            )
        })
    };
    (facts.errors).extend(facts.unanalyzed_scripts.iter().filter_map(create_error));
}

fn describe_stale_build(source: &AppCandidate, files: &FileRoot) -> Option<String> {
    let build_path = source.build_path.as_ref()?;
    let get_modification_time = |path: &Path| path.metadata().ok()?.modified().ok();
    let (source_time, source_name) = (source.app.facts.as_ref()?.sources.iter())
        .filter_map(|name| {
            Some((
                get_modification_time(&files.resolve_display_path(name))?,
                name,
            ))
        })
        .max()?;
    let age = source_time.duration_since(get_modification_time(build_path)?);
    (age.ok()? > STALE_BUILD_TOLERANCE).then(|| {
        format!(
            "`{}` is stale: `{source_name}` is newer. Both were checked.",
            files.get_display_path(build_path)
        )
    })
}
