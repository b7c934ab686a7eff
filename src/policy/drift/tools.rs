//! Diffs the tools of two versions: visibility, bound views and annotations.

use std::collections::{BTreeMap, HashSet, VecDeque};

use super::Difference;
use crate::model::comparison::{Change, ChangeDirection};
use crate::model::{Json, Server, Tool};

/// Pairs the tools of `old` and `new` by name.
pub fn pair_tools<'a>(
    old: &'a Server,
    new: &'a Server,
) -> Vec<(Option<&'a Tool>, Option<&'a Tool>)> {
    let old_tools = pair_tool_indices(old, new)
        .into_iter()
        .map(|index| index.map(|index| &old.tools[index]));
    let mut pairs: Vec<_> = old_tools.zip(new.tools.iter().map(Some)).collect();
    let mut names: HashSet<_> = new.tools.iter().map(|tool| &tool.name).collect();
    let removed_tools = old.tools.iter().filter(|tool| names.insert(&tool.name));
    pairs.extend(removed_tools.map(|tool| (Some(tool), None)));
    pairs
}

/// Returns the index in `old` of each tool of `new`. Tools with equal names are paired in order.
pub fn pair_tool_indices(old: &Server, new: &Server) -> Vec<Option<usize>> {
    let mut old_indices = BTreeMap::<Option<String>, VecDeque<_>>::new();
    for (index, tool) in old.tools.iter().enumerate() {
        old_indices
            .entry(tool.name.clone())
            .or_default()
            .push_back(index);
    }
    let take_index = |tool: &Tool| match old_indices.get_mut(&tool.name)? {
        indices if indices.len() > 1 => indices.pop_front(),
        indices => indices.front().copied(),
    };
    new.tools.iter().map(take_index).collect()
}

pub fn diff_tools(old: &Server, new: &Server) -> Vec<Change> {
    let is_list_complete = new.all_tools_known || new.wire.is_none() && new.errors.is_empty();
    let changes = pair_tools(old, new).into_iter().flat_map(|pair| {
        let (tool, differences) = match pair {
            (Some(before), Some(tool)) => (tool, diff_tool(before, tool)),
            (None, Some(tool)) => (tool, vec![describe_new_tool(tool)]),
            (Some(tool), None) if is_list_complete => (
                tool,
                vec![create_tool_difference(
                    tool,
                    ChangeDirection::Narrower,
                    "is no longer listed",
                )],
            ),
            _ => return Vec::new(),
        };
        let changes = differences
            .into_iter()
            .map(|difference| difference.into_change(&tool.format_label(), None));
        changes.collect()
    });
    changes.collect()
}

fn describe_new_tool(tool: &Tool) -> Difference {
    let callers = get_allowed_callers(tool)
        .into_iter()
        .filter(|(_, allowed)| *allowed);
    let callers: Vec<_> = callers.map(|(caller, _)| caller).collect();
    let description = match callers[..] {
        [] => "is new".to_owned(),
        _ => format!("is new, and {} may call it", callers.join(" and ")),
    };
    create_tool_difference(tool, ChangeDirection::Other, description)
}

fn diff_tool(old: &Tool, new: &Tool) -> Vec<Difference> {
    let mut differences = Vec::new();
    let mut add_difference = |direction, description: String| {
        differences.push(create_tool_difference(new, direction, description))
    };
    for ((caller, was_allowed), (_, is_allowed)) in get_allowed_callers(old)
        .into_iter()
        .zip(get_allowed_callers(new))
    {
        match (was_allowed, is_allowed) {
            (false, true) => add_difference(
                ChangeDirection::Wider,
                format!("may now be called by {caller}"),
            ),
            (true, false) => add_difference(
                ChangeDirection::Narrower,
                format!("may no longer be called by {caller}"),
            ),
            _ => {}
        }
    }
    let (old_uris, new_uris) = (get_view_uris(old), get_view_uris(new));
    for uri in new_uris.iter().filter(|uri| !old_uris.contains(uri)) {
        add_difference(
            ChangeDirection::Other,
            format!("now shows the view `{uri}`"),
        );
    }
    if new_uris.is_empty() && !old_uris.is_empty() {
        add_difference(ChangeDirection::Narrower, "no longer shows a view".into());
    }
    if old.get_destructive_hint().is_some() != new.get_destructive_hint().is_some() {
        let adverb = if new.get_destructive_hint().is_some() {
            "now"
        } else {
            "no longer"
        };
        add_difference(
            ChangeDirection::Other,
            format!("is {adverb} marked destructive"),
        );
    } else if old.is_read_only() != new.is_read_only() {
        let adverb = if new.is_read_only() == Some(true) {
            "now"
        } else {
            "no longer"
        };
        add_difference(
            ChangeDirection::Other,
            format!("is {adverb} marked read-only"),
        );
    } else if is_marked_non_destructive(old) && !is_marked_non_destructive(new) {
        add_difference(
            ChangeDirection::Other,
            "is no longer marked non-destructive".into(),
        );
    }
    differences
}

/// `destructiveHint` defaults to `true`, and applies only to a tool that is not read-only.
fn is_marked_non_destructive(tool: &Tool) -> bool {
    let hint = (tool.definition).get_path(&["annotations", "destructiveHint"]);
    tool.is_read_only() == Some(true) || hint.and_then(Json::as_bool) == Some(false)
}

/// Returns whether each caller may call `tool`. The `openai/` keys apply if `ui.visibility` is absent.
fn get_allowed_callers(tool: &Tool) -> [(&'static str, bool); 2] {
    let get_openai_value = |name| {
        tool.get_meta(&[name])
            .filter(|_| tool.get_meta(&["ui", "visibility"]).is_none())
    };
    let is_private =
        get_openai_value("openai/visibility").and_then(Json::as_str) == Some("private");
    let is_inaccessible =
        get_openai_value("openai/widgetAccessible").and_then(Json::as_bool) == Some(false);
    [
        (
            "the model",
            !is_private && tool.is_visible_to("model") != Some(false),
        ),
        (
            "views",
            !is_inaccessible && tool.is_visible_to("app") != Some(false),
        ),
    ]
}

fn get_view_uris(tool: &Tool) -> Vec<&str> {
    let mut uris: Vec<_> = tool.iter_bindings().filter_map(Json::as_str).collect();
    uris.dedup();
    uris
}

fn create_tool_difference(
    tool: &Tool,
    direction: ChangeDirection,
    description: impl Into<String>,
) -> Difference {
    let definition = &tool.definition;
    Difference::new(
        direction,
        &definition.get("name").unwrap_or(definition).location,
        description,
    )
}
