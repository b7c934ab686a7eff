//! Finds the innermost container in the source code that exists on the path to a grant.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use regex::regex;

use super::SourceLoader;
use crate::model::spelling::{Tolerance, find_closest, normalize_name};
use crate::model::{App, Json, JsonValue, Member, Metadata};
use crate::source::{Location, SourceFile};

/// The method of the official Python SDK that takes the members of `ui` as keyword arguments.
pub const ADD_HTML_RESOURCE: &str = "add_html_resource";

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Json,
    JavaScript,
    Python,
}

pub enum Container {
    List,
    Object,
    /// The keyword arguments of a Python call. `callee` is unqualified.
    Call {
        callee: String,
    },
    /// A variable that holds the list. Other code may use it, so it is spread into a new list.
    Variable {
        is_shorthand: bool,
    },
}

pub struct Target {
    pub source: Arc<SourceFile>,
    pub language: Language,
    pub container: Container,
    /// The container's range in `source`, including its brackets and callee.
    pub bytes: Range<usize>,
    /// The keys to create inside the container.
    pub missing_keys: Vec<&'static str>,
    /// The source text of the container's first key.
    pub first_key: Option<String>,
    /// Names the container, unless its path in `_meta` describes the source code.
    pub description: Option<String>,
}

/// `keys` is a path in `meta`, which defaults to the effective metadata of `app`.
pub fn find_target(
    app: &App,
    meta: Option<&Json>,
    keys: &[&'static str],
    load_source: &mut SourceLoader,
) -> Option<Target> {
    let meta = match (meta, &app.metadata) {
        (Some(meta), _) | (None, Metadata::Known(meta)) => meta,
        (None, Metadata::Absent) => {
            return find_option_target(app, keys, load_source)
                .or_else(|| find_resource_target(app, keys, load_source));
        }
        (None, Metadata::Unknown) => return None,
    };
    let (mut parent, mut json, mut missing_keys) = (None, meta, keys);
    while let Some((key, rest)) = missing_keys.split_first()
        && let Some(member) = json.get_member(key)
        && member.value.value != JsonValue::Null
    {
        (parent, json, missing_keys) = (Some((json, member)), &member.value, rest);
    }
    let mut target = match (&json.value, parent) {
        (JsonValue::Array(_), Some((parent, member))) if missing_keys.is_empty() => {
            let mut target = create_list_target(member, load_source)?;
            let owner = create_object_target(parent, &[], load_source);
            if let Some(call) = owner.and_then(|owner| owner.description) {
                let key = target.first_key.as_deref().unwrap_or(&member.key);
                target.description = Some(format!("`{key}` in {call}"));
            }
            target
        }
        (JsonValue::Object { .. }, _) if missing_keys.is_empty() => return None,
        (JsonValue::Object { .. }, _) if is_synthesized(json) => {
            return find_option_target(app, keys, load_source).or_else(|| {
                find_resource_target(app, keys, load_source)
                    .filter(|target| target.get_callee() == Some(ADD_HTML_RESOURCE))
            });
        }
        (JsonValue::Object { .. }, _) => create_object_target(json, missing_keys, load_source)?,
        _ => return None,
    };
    // A framework builds `_meta` from its own options.
    if target.language == Language::JavaScript && is_synthesized(meta) {
        let (path, line) = (&target.source.path, json.location.line);
        target.description = parent.map(|(_, it)| format!("`{}` at `{path}:{line}`", it.key));
    }
    Some(target)
}

/// Finds the options of a framework to which `csp` or `permissions` can be added.
fn find_option_target(
    app: &App,
    keys: &[&'static str],
    load_source: &mut SourceLoader,
) -> Option<Target> {
    let keys = keys.strip_prefix(&["ui"])?;
    let option = app.unset_options.iter().find(|it| it.key == keys[0])?;
    let mut target = create_object_target(&option.owner, keys, load_source)?;
    let Location { path, line, .. } = &option.owner.location;
    target.description = Some(format!("the view's options at `{path}:{line}`"));
    Some(target)
}

/// Finds the read item or Python registration to which `_meta` can be added.
fn find_resource_target(
    app: &App,
    keys: &[&'static str],
    load_source: &mut SourceLoader,
) -> Option<Target> {
    let resources = app.item.iter().chain(&app.entry).enumerate();
    let mut targets = resources.filter_map(|(index, resource)| {
        let mut target = create_object_target(resource, &["_meta"], load_source)?;
        let text = target.get_text();
        let meta_key = match target.get_callee() {
            Some(ADD_HTML_RESOURCE) => {
                target.missing_keys = keys.strip_prefix(&["ui"])?.to_vec();
                return Some(target);
            }
            // FastMCP's `app=` overwrites the `ui` in `meta=`.
            Some(_) if regex!(r"(?-u)\bapp\s*=").is_match(text) => return None,
            Some("TextResourceContents" | "BlobResourceContents" | "Resource") => "_meta",
            Some(
                "resource"
                | "ResourceContent"
                | "ReadResourceContents"
                | "TextResource"
                | "FileResource"
                | "FunctionResource",
            ) => "meta",
            Some(_) => return None,
            None if target.language == Language::Json => "_meta",
            // Any other object holds the options of a library, which may not forward `_meta`.
            None if index == 0 && regex!(r#"(?-u)\b(text|blob)["']?\s*[:,}]"#).is_match(text) => {
                "_meta"
            }
            None => return None,
        };
        target.missing_keys = [&[meta_key], keys].concat();
        Some(target)
    });
    targets.next()
}

fn create_object_target(
    object: &Json,
    missing_keys: &[&'static str],
    load_source: &mut SourceLoader,
) -> Option<Target> {
    // `invalid-metadata` renames a misspelled key, which would then occur twice.
    let is_misspelled = |member: &Member| {
        let candidates = missing_keys.first().map(|&key| (key, ()));
        missing_keys.first() != Some(&&*member.key)
            && find_closest(&member.key, candidates, Tolerance::Typo).is_some()
    };
    if object.members().iter().any(is_misspelled) {
        return None;
    }
    let mut target = Target::new(&object.location, Container::Object, load_source)?;
    let text = target.get_text();
    if !(text.starts_with('{') && text.ends_with('}')) {
        let is_call = target.language == Language::Python && text.ends_with(')');
        let (callee, _) = text.split_once('(').filter(|_| is_call)?;
        let callee = callee.rsplit('.').next()?.to_owned();
        target.description = Some(format!("`{callee}(…)`"));
        target.container = Container::Call { callee };
    }
    let mut key_locations = object.members().iter().map(|member| &member.key_location);
    target.first_key = key_locations.find_map(|location| target.get_inner_text(location));
    target.missing_keys = missing_keys.to_vec();
    Some(target)
}

fn create_list_target(member: &Member, load_source: &mut SourceLoader) -> Option<Target> {
    let mut target = Target::new(&member.key_location, Container::List, load_source)?;
    let (key, key_end) = (target.get_text().to_owned(), target.bytes.end);
    let source = target.source.clone();
    let after_key = source.text[key_end..].trim_start();
    let value = after_key.strip_prefix([':', '=']).map(str::trim_start);
    match value.map(|value| (value, source.text.len() - value.len())) {
        Some((value, start)) if value.starts_with('[') => {
            let list = &member.value.location;
            target.bytes = (list.path == source.path && list.bytes.start == start)
                .then(|| list.bytes.clone())?;
        }
        Some((value, start)) => {
            let name = regex!(r"(?-u)^([\w$.]+)\s*[,})]").captures(value)?.get(1)?;
            target.bytes = start..start + name.len();
            target.container = Container::Variable {
                is_shorthand: false,
            };
        }
        None if after_key.starts_with([',', '}']) && key == member.key => {
            target.container = Container::Variable { is_shorthand: true };
        }
        None => return None,
    }
    let is_same_key = normalize_name(key.trim_matches(['"', '\''])) == normalize_name(&member.key);
    target.first_key = Some(key);
    is_same_key.then_some(target)
}

/// Whether discovery created `object` to convert a library's options to the wire format.
fn is_synthesized(object: &Json) -> bool {
    let mut members = object.members().iter();
    members.any(|it| [&it.key_location, &it.value.location].contains(&&object.location))
}

impl Target {
    /// Returns `None` if the file has changed since `location` was computed.
    fn new(
        location: &Location,
        container: Container,
        load_source: &mut SourceLoader,
    ) -> Option<Self> {
        let extension = Path::new(&*location.path).extension()?.to_ascii_lowercase();
        let language = match extension.to_str()? {
            "json" => Language::Json,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Language::JavaScript,
            "py" => Language::Python,
            _ => return None,
        };
        let source = load_source(&location.path)?;
        (source.locate(location.bytes.clone()) == *location).then(|| Self {
            source,
            language,
            container,
            bytes: location.bytes.clone(),
            missing_keys: Vec::new(),
            first_key: None,
            description: None,
        })
    }

    pub fn get_text(&self) -> &str {
        &self.source.text[self.bytes.clone()]
    }

    pub fn get_callee(&self) -> Option<&str> {
        match &self.container {
            Container::Call { callee } => Some(callee),
            _ => None,
        }
    }

    fn get_inner_text(&self, location: &Location) -> Option<String> {
        let is_inside =
            location.path == self.source.path && self.bytes.contains(&location.bytes.start);
        let text = self.source.text.get(location.bytes.clone());
        text.filter(|_| is_inside).map(str::to_owned)
    }
}
