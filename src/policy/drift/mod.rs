//! Diffs two versions of one server.

mod behavior;
mod coverage;
mod definitions;
mod grants;
mod tools;

use std::collections::{BTreeMap, HashSet};

use crate::model::comparison::{Change, ChangeDirection};
use crate::model::{App, Json, Server};
use crate::policy::format_holes;
use crate::source::{AnalysisError, Location};

/// One difference in a view or a tool.
struct Difference {
    location: Location,
    direction: ChangeDirection,
    description: String,
}

impl Difference {
    fn new(
        direction: ChangeDirection,
        location: &Location,
        description: impl Into<String>,
    ) -> Self {
        Self {
            location: location.clone(),
            direction,
            description: description.into(),
        }
    }

    fn into_change(self, subject: &str, app_index: Option<usize>) -> Change {
        Change {
            location: self.location,
            app_index,
            direction: self.direction,
            subject: subject.to_owned(),
            description: self.description,
        }
    }
}

/// Returns `new` with its differences from `old` in `comparison.changes`, and with what could not
/// be compared in `errors`.
pub fn compare_servers(old: &Server, mut new: Server) -> Server {
    new.errors.extend(coverage::find_comparison_gaps(old, &new));
    let mut changes = diff_views(old, &new);
    changes.extend(tools::diff_tools(old, &new));
    changes.extend(definitions::diff_tool_definitions(old, &new));
    changes.extend(definitions::diff_instructions(old, &new));
    new.comparison.changes = changes;
    new.errors.extend(iter_old_errors(old));
    new
}

/// Yields the errors of `old`, each with a cause that names the old version.
pub fn iter_old_errors(old: &Server) -> impl Iterator<Item = AnalysisError> {
    old.errors.iter().map(|error| AnalysisError {
        cause: format!("in the old version, {}", error.cause),
        ..error.clone()
    })
}

/// Describes a server that only one side of a comparison has.
pub fn create_server_change(
    server: &Server,
    direction: ChangeDirection,
    description: &str,
) -> Change {
    Difference::new(direction, &Location::file_start(&server.name), description)
        .into_change("The server", None)
}

pub fn format_view_label(app: &App) -> String {
    format!("View `{}`", format_holes(get_view_key(app)))
}

/// Returns the view's URI, or else its file name, since its directory differs between versions.
fn get_view_key(app: &App) -> &str {
    (app.uri.as_deref()).unwrap_or_else(|| app.path.rsplit(['/', '\\']).next().unwrap_or_default())
}

/// Maps the index of each analyzed view of `new` to that of the same view in `old`.
pub fn pair_views(old: &Server, new: &Server) -> BTreeMap<usize, usize> {
    let (mut before, after) = (index_views(old), index_views(new));
    let uri_renames = find_uri_renames(old, new);
    let pairs = after.iter().filter_map(|(&(uri, occurrence), &index)| {
        let old_uri = uri_renames
            .get(uri)
            .filter(|&&old_uri| !after.contains_key(&(old_uri, 0)));
        let old_index =
            (before.remove(&(uri, occurrence))).or_else(|| before.remove(&(*old_uri?, occurrence)));
        Some((index, old_index?))
    });
    let mut pairs: BTreeMap<_, _> = pairs.collect();
    // The only unpaired views are one view, if a file was renamed or only one side has its URI.
    let unpaired_indices = after.values().filter(|index| !pairs.contains_key(*index));
    if let (&[&old_index], &[&index]) = (
        &Vec::from_iter(before.values())[..],
        &Vec::from_iter(unpaired_indices)[..],
    ) && (old.apps[old_index].uri.is_none() || new.apps[index].uri.is_none())
    {
        pairs.insert(index, old_index);
    }
    pairs
}

fn diff_views(old: &Server, new: &Server) -> Vec<Change> {
    let old_indices = pair_views(old, new);
    let mut changes = Vec::new();
    for index in index_views(new).into_values() {
        let app = &new.apps[index];
        let mut differences = match old_indices.get(&index) {
            None => vec![describe_new_view(app)],
            Some(&old_index) => {
                let old_app = &old.apps[old_index];
                let mut differences =
                    grants::diff_grants(&old_app.metadata, &app.metadata, &app.location);
                differences.extend(grants::diff_listed_grants(old_app, app));
                differences.extend(definitions::diff_view_definitions(old_app, app));
                differences.extend(behavior::diff_behaviors(old_app, app));
                differences.extend(grants::diff_unread_grants(
                    old_app,
                    app,
                    has_same_source(old, new),
                ));
                differences
            }
        };
        let mut seen = HashSet::new();
        differences.retain(|difference| seen.insert(difference.description.clone()));
        let subject = format_view_label(app);
        changes.extend(
            differences
                .into_iter()
                .map(|difference| difference.into_change(&subject, Some(index))),
        );
    }
    // An incomplete audit may have missed views, so removals are reported only for a complete one.
    if new.errors.is_empty() {
        let paired_indices: HashSet<_> = old_indices.into_values().collect();
        let removed_views = index_views(old)
            .into_iter()
            .filter(|(_, index)| !paired_indices.contains(index));
        changes.extend(removed_views.map(|(_, index)| {
            let removal = Difference::new(
                ChangeDirection::Narrower,
                &old.apps[index].location,
                "is no longer served",
            );
            removal.into_change(&format_view_label(&old.apps[index]), None)
        }));
    }
    changes
}

/// Whether the server code is unchanged, or is no part of either input.
fn has_same_source(old: &Server, new: &Server) -> bool {
    old.comparison.source_digests == new.comparison.source_digests
}

fn describe_new_view(app: &App) -> Difference {
    let empty_app = App::new(app.location.clone());
    let grants = grants::diff_grants(&empty_app.metadata, &app.metadata, &app.location)
        .into_iter()
        .map(|grant| grant.description);
    let description = match grants
        .chain(behavior::find_added_behaviors(&empty_app, app))
        .collect::<Vec<_>>()
    {
        phrases if phrases.is_empty() => "is new".to_owned(),
        phrases => format!("is new: it {}", behavior::join_phrases(&phrases)),
    };
    Difference::new(
        ChangeDirection::Wider,
        &app.location,
        description.replace(" now ", " "),
    )
}

/// Maps (key, occurrence of that key) to the index of each analyzed view.
fn index_views(server: &Server) -> BTreeMap<(&str, usize), usize> {
    let mut counts = BTreeMap::new();
    let analyzed_apps = server
        .apps
        .iter()
        .enumerate()
        .filter(|(_, app)| app.facts.is_some());
    let keyed = analyzed_apps.map(|(index, app)| {
        let uri = get_view_key(app);
        (
            (
                uri,
                *counts
                    .entry(uri)
                    .and_modify(|count| *count += 1)
                    .or_insert(0),
            ),
            index,
        )
    });
    keyed.collect()
}

/// Maps each tool's new view URI to its old one. Many builds put a content hash in the URI.
fn find_uri_renames<'a>(old: &'a Server, new: &'a Server) -> BTreeMap<&'a str, &'a str> {
    let get_bound_uri = |tool: &'a crate::model::Tool| tool.iter_bindings().find_map(Json::as_str);
    let pairs = tools::pair_tools(old, new).into_iter();
    let still_bound: HashSet<_> = new.tools.iter().filter_map(get_bound_uri).collect();
    let renames =
        pairs.filter_map(|(before, after)| Some((get_bound_uri(after?)?, get_bound_uri(before?)?)));
    renames
        .filter(|(_, old_uri)| !still_bound.contains(old_uri))
        .collect()
}
