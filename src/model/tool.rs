//! Accessors for the view bindings, visibility and annotations in a tool definition.

use rustc_hash::FxHashMap;

use super::{Json, JsonValue, Member, Server, Tool};
use crate::model::bridge::BridgeCall;

/// Legacy `_meta` keys that bind a view, superseded by `ui.resourceUri`.
pub const FLAT_BINDING: &str = "ui/resourceUri";
pub const OPENAI_BINDING: &str = "openai/outputTemplate";
/// The schema keyword that copies an argument into an HTTP header.
pub const HEADER_ANNOTATION: &str = "x-mcp-header";

impl Tool {
    /// Returns a top-level field of the `tools/list` entry. `null` counts as absent.
    pub fn get_field(&self, key: &str) -> Option<&Json> {
        let json = self
            .definition
            .get(key)
            .or(self.details.as_ref().and_then(|it| it.get(key)))?;
        (json.value != JsonValue::Null).then_some(json)
    }

    /// Whether the title, description or schema `key` is known to be absent.
    pub fn lacks_field(&self, key: &str) -> bool {
        self.get_field(key).is_none() && self.details.as_ref().is_some_and(|it| it.is_unset(&[key]))
    }

    /// Returns the value at `path` in `_meta`. `null` counts as absent.
    pub fn get_meta(&self, path: &[&str]) -> Option<&Json> {
        let json = self.definition.get("_meta")?.get_path(path)?;
        (json.value != JsonValue::Null).then_some(json)
    }

    /// Iterates over the bound view URIs: the standard key first, then the legacy keys.
    pub fn iter_bindings(&self) -> impl Iterator<Item = &Json> {
        [
            &["ui", "resourceUri"][..],
            &[FLAT_BINDING],
            &[OPENAI_BINDING],
        ]
        .into_iter()
        .filter_map(|path| self.get_meta(path))
    }

    /// Whether `ui.visibility` lets `caller` (`model` or `app`) call it, if that is known.
    pub fn is_visible_to(&self, caller: &str) -> Option<bool> {
        let Some(visibility) = self.get_meta(&["ui", "visibility"]) else {
            let is_default = self.definition.is_unset(&["_meta", "ui", "visibility"]);
            return is_default.then_some(true);
        };
        let is_listed = (visibility.items().iter()).any(|item| item.as_str() == Some(caller));
        let is_list = matches!(visibility.value, JsonValue::Array(_));
        (is_listed || is_list && visibility.is_known()).then_some(is_listed)
    }

    /// `None` where the annotations are computed at run time.
    pub fn is_read_only(&self) -> Option<bool> {
        let path = ["annotations", "readOnlyHint"];
        let hint = self.definition.get_path(&path).and_then(Json::as_bool);
        hint.or(self.definition.is_unset(&path).then_some(false))
    }

    /// Returns an explicit `destructiveHint: true`, unless read-only. Ignores the protocol's default.
    pub fn get_destructive_hint(&self) -> Option<&Json> {
        let hint = self
            .definition
            .get_path(&["annotations", "destructiveHint"])?;
        (hint.as_bool() == Some(true) && self.is_read_only() != Some(true)).then_some(hint)
    }

    /// Returns a capitalized label for the start of a message.
    pub fn format_label(&self) -> String {
        (self.name.as_ref()).map_or("This tool".to_owned(), |name| format!("Tool `{name}`"))
    }
}

impl Server {
    /// Source code can register one name more than once.
    pub fn group_tools_by_name(&self) -> FxHashMap<&str, Vec<&Tool>> {
        let mut tools: FxHashMap<_, Vec<_>> = Default::default();
        for tool in &self.tools {
            if let Some(name) = &tool.name {
                tools.entry(name.as_str()).or_default().push(tool);
            }
        }
        tools
    }
}

impl BridgeCall {
    /// Returns the name of the called tool, if it is known.
    pub fn get_tool_name(&self) -> Option<&str> {
        let params = self.params.as_ref()?;
        params
            .get("name")?
            .as_str()
            .filter(|_| self.method.as_str() == Some("tools/call"))
    }

    /// Whether this may be a `tools/call` with an unknown tool name.
    pub fn may_call_any_tool(&self) -> bool {
        self.get_tool_name().is_none()
            && self
                .method
                .as_str()
                .is_none_or(|method| method == "tools/call")
    }
}

impl Json {
    /// Whether `path` is known to be absent or `null`.
    pub fn is_unset(&self, path: &[&str]) -> bool {
        self.is_absent_at(path)
            || self
                .get_path(path)
                .is_some_and(|json| json.value == JsonValue::Null)
    }

    /// Compares values and ignores locations. Unknown values are equal to each other.
    pub fn eq_ignoring_location(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (JsonValue::Array(a), JsonValue::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.eq_ignoring_location(b))
            }
            (JsonValue::Object { members: a, .. }, JsonValue::Object { members: b, .. }) => {
                let is_equal = |(a, b): (&Member, &Member)| {
                    a.key == b.key && a.value.eq_ignoring_location(&b.value)
                };
                a.len() == b.len() && a.iter().zip(b).all(is_equal)
            }
            (a, b) => a == b,
        }
    }
}
