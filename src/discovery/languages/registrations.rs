//! Converts protocol messages to registrations and tools.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::json::convert_to_json;
use super::program::{Program, measure_distance};
use super::request_data::collect_unverified_flows;
use super::role::{Role, get_role, get_uri};
use super::sdk::signatures::RESPONSE;
use super::value::{Data, Object, ObjectRef, Value};
use crate::discovery::registration::{AddedDomain, Page, Registration};
use crate::model::{Json, JsonValue, Member, Tool};
use crate::source::imports::is_script;
use crate::source::words::contains_word;
use crate::source::{HOLE, Location};

/// The keys that rules read, including those under which metadata is commonly misplaced.
const MESSAGE_KEYS: &str = "uri name mimeType annotations _meta meta ui ui/resourceUri openai/outputTemplate openai/widgetCSP";
/// The libraries of Laravel MCP and the origins that it adds for them.
const LIBRARY_DOMAINS: [(&str, &str); 2] = [
    ("tailwind", "https://cdn.tailwindcss.com"),
    ("alpine", "https://cdn.jsdelivr.net"),
];

/// The messages that one expression created for one URI.
type MessageGroup = Vec<ObjectRef>;

pub fn is_app(message: &Object) -> bool {
    let mime_type = message.get("mimeType");
    let mime_type = mime_type
        .as_ref()
        .and_then(Value::as_str)
        .unwrap_or_default();
    get_uri(message).is_some_and(|it| it.get_alternatives().iter().any(Value::is_app_uri))
        || mime_type.contains("profile=mcp-app")
        || mime_type.contains("skybridge")
}

pub fn is_fully_known(message: &ObjectRef) -> bool {
    let object = message.borrow();
    let is_known = |value: &Value| {
        value
            .get_alternatives()
            .iter()
            .all(|it| !it.is_unknown() && it.as_pattern().is_none_or(|it| !it.contains(HOLE)))
    };
    convert_messages(std::slice::from_ref(message)).is_known()
        && get_content(&object).is_none_or(|it| is_known(&it))
}

pub fn collect_tools(messages: &[ObjectRef]) -> Vec<Tool> {
    let groups = group_messages(messages, Role::Tool, |tool| vec![tool.get("name")]);
    let create_tool = |((name, _), group): ((Option<String>, _), MessageGroup)| {
        let tool = Tool {
            name: name.filter(|it| !it.contains(HOLE)),
            definition: convert_messages(&group),
            details: None,
        };
        (tool.name.is_some() || tool.iter_bindings().next().is_some()).then_some(tool)
    };
    groups.into_iter().filter_map(create_tool).collect()
}

pub fn collect_registrations(
    messages: &[ObjectRef],
    tools: &[Tool],
    program: &Program,
) -> Vec<Registration> {
    let list_uris = |message: &Object| match get_uri(message) {
        _ if !is_app(message) => Vec::new(),
        Some(uri) => uri.get_alternatives().iter().cloned().map(Some).collect(),
        None => vec![None],
    };
    let mut entries = IndexMap::<Option<String>, Vec<MessageGroup>>::new();
    for ((uri, _), group) in group_messages(messages, Role::Entry, list_uris) {
        entries.entry(uri).or_default().push(group);
    }
    let mut items = group_messages(messages, Role::Item, list_uris);
    // A handler whose conditions are unknown also yields the items of other resources.
    let html_uris: FxHashSet<_> = items
        .iter()
        .filter(|(_, it)| !has_other_type(&it[0]))
        .map(|(key, _)| key.0.clone())
        .collect();
    items.retain(|(uri, _), group| !has_other_type(&group[0]) || !html_uris.contains(uri));
    let mut registrations = Vec::new();
    for ((uri, _), group) in items {
        let span = group[0].borrow().span.clone();
        let candidates = entries.get(&uri).into_iter().flatten();
        let entry = candidates.min_by_key(|it| measure_distance(&span, &it[0].borrow().span));
        let registration = create_registration(uri, &group, entry, program);
        // An item with no URI, page or policy belongs to a generic handler.
        let has_page = registration
            .pages
            .iter()
            .any(|it| !matches!(it, Page::Unresolved(_)));
        let has_policy = registration
            .item
            .as_ref()
            .is_some_and(|it| it.get_path(&["_meta", "ui"]).is_some());
        if registration.uri.is_some() || has_page || has_policy {
            registrations.push(registration);
        }
    }
    let mut known_uris: FxHashSet<_> = registrations.iter().map(|it| it.uri.clone()).collect();
    for (uri, groups) in entries.into_iter().filter(|(uri, _)| uri.is_some()) {
        if known_uris.insert(uri.clone()) {
            registrations.push(create_unserved_registration(
                uri,
                convert_messages(&groups[0]),
                true,
            ));
        }
    }
    // A URI that no recognized code registers must not pass, unless only a tool's binding names it.
    let binding_locations: FxHashSet<_> = tools
        .iter()
        .flat_map(Tool::iter_bindings)
        .map(|it| &it.location)
        .collect();
    let has_registrations = !registrations.is_empty();
    let literals = program.list_uri_literals();
    let literal_texts: FxHashSet<_> = literals.iter().filter_map(Value::as_str).collect();
    for literal in &literals {
        let (uri, location) = (literal.as_str().map(str::to_owned), literal.span.locate());
        let text = literal.as_str().unwrap_or_default();
        // `ui://app/note` is not a part of the literal `ui://app/notes`, but another view.
        let extends_literal = |known_uri: &str| {
            known_uri.strip_prefix(text).is_some_and(|rest| {
                rest.starts_with(['/', '.', '?', '#']) || !literal_texts.contains(known_uri)
            })
        };
        let is_prefix = known_uris.contains(&uri)
            || known_uris
                .iter()
                .flatten()
                .any(|it| extends_literal(it) || matches_template(text, it));
        let is_binding = has_registrations
            && !known_uris.contains(&None)
            && binding_locations.contains(&location);
        if !is_prefix && !is_binding && known_uris.insert(uri.clone()) {
            registrations.push(create_unserved_registration(
                uri,
                Json {
                    value: JsonValue::Unknown,
                    location,
                },
                false,
            ));
        }
    }
    registrations
}

/// Whether `uri` starts with the part of `template` before its first variable or hole.
fn matches_template(uri: &str, template: &str) -> bool {
    let end = template
        .find('{')
        .into_iter()
        .chain(template.find(HOLE))
        .min();
    end.is_some_and(|end| uri.starts_with(&template[..end]))
}

/// Groups the messages of `role` by their location and by each string that `list_keys` returns.
fn group_messages(
    messages: &[ObjectRef],
    role: Role,
    list_keys: impl Fn(&Object) -> Vec<Option<Value>>,
) -> IndexMap<(Option<String>, Location), MessageGroup> {
    let mut groups = IndexMap::<_, MessageGroup>::new();
    for message in messages
        .iter()
        .filter(|it| get_role(&it.borrow()) == Some(role))
    {
        for key in list_keys(&message.borrow()) {
            let key = key.as_ref().and_then(Value::as_pattern).map(str::to_owned);
            groups
                .entry((key, message.borrow().span.locate()))
                .or_default()
                .push(message.clone());
        }
    }
    groups
}

fn create_registration(
    uri: Option<String>,
    items: &[ObjectRef],
    entry: Option<&MessageGroup>,
    program: &Program,
) -> Registration {
    let (mut item, mut entry) = (
        convert_messages(items),
        entry.map(|it| convert_messages(it)),
    );
    let mut registration = Registration::new(uri, entry.as_ref().unwrap_or(&item).location.clone());
    if items[0].borrow().type_name == RESPONSE && item.get("mimeType").is_none() {
        let inherited = entry
            .as_ref()
            .and_then(|it| it.get_member("mimeType"))
            .cloned();
        get_members(&mut item).extend(inherited);
    }
    let libraries = take_libraries(&mut item);
    entry.iter_mut().for_each(|entry| _ = take_libraries(entry));
    let domains = LIBRARY_DOMAINS
        .iter()
        .filter(|(name, _)| libraries.iter().any(|it| it.as_str() == Some(name)));
    registration.added_domains = domains
        .map(|it| AddedDomain {
            list: "resourceDomains".to_owned(),
            domain: it.1.to_owned(),
        })
        .collect();
    let span = items[0].borrow().span.clone();
    let contents = items
        .iter()
        .map(|it| get_content(&it.borrow()).unwrap_or_else(|| Value::unknown(&span)));
    for content in Value::from_alternatives(contents, &span).get_alternatives() {
        registration.pages.extend(list_pages(content, program));
    }
    merge_fallback_paths(&mut registration.pages);
    if registration.pages.is_empty() {
        registration
            .pages
            .push(Page::Unresolved(item.location.clone()));
    }
    registration.unverified_flows = collect_unverified_flows(&registration, items);
    (registration.item, registration.entry) = (Some(item), entry);
    registration
}

/// The item is unknown, so it may have the policy of `entry` or any other.
fn create_unserved_registration(uri: Option<String>, entry: Json, is_listed: bool) -> Registration {
    let mut members: Vec<Member> = entry.get_member("_meta").cloned().into_iter().collect();
    members
        .iter_mut()
        .for_each(|meta| mark_open(&mut meta.value));
    let item = Json {
        value: JsonValue::Object {
            members,
            is_open: true,
        },
        location: entry.location.clone(),
    };
    Registration {
        item: Some(item),
        entry: is_listed.then(|| entry.clone()),
        ..Registration::new(uri, entry.location)
    }
}

fn mark_open(json: &mut Json) {
    if let JsonValue::Object { members, is_open } = &mut json.value {
        *is_open = true;
        members.iter_mut().for_each(|it| mark_open(&mut it.value));
    }
}

fn list_pages(content: &Value, program: &Program) -> Vec<Page> {
    let location = content.span.locate();
    match &content.data {
        Data::Null => Vec::new(),
        Data::File(paths)
            if let [path] = &paths[..]
                && is_script(path)
                && path.is_file() =>
        {
            vec![Page::Module(path.clone())]
        }
        Data::File(paths) => vec![Page::File {
            paths: paths.to_vec(),
            location,
        }],
        Data::Text(text) => {
            let mut pages: Vec<_> = text
                .missing_files
                .iter()
                .flat_map(|it| list_pages(it, program))
                .collect();
            let html = text.mapped.as_str();
            let is_mount_point = matches!(pages[..], [Page::Module(_), ..])
                && !["<script", "<form", "<input", "src=", "href=", "url(", " on"]
                    .iter()
                    .any(|it| html.contains(it));
            if !is_mount_point
                && (html.contains('<') || !html.contains(HOLE) && !html.trim().is_empty())
            {
                pages.insert(
                    0,
                    Page::Inline {
                        text: text.mapped.clone(),
                        directory: Some(program.package.to_owned()),
                    },
                );
            } else if pages.is_empty() && html.contains(HOLE) {
                pages.push(Page::Unresolved(location));
            }
            pages
        }
        _ => vec![Page::Unresolved(location)],
    }
}

/// Merges reads of one relative path from several directories, of which only one has to exist.
fn merge_fallback_paths(pages: &mut Vec<Page>) {
    pages.dedup_by(|page, previous| match (page, previous) {
        (
            Page::File { paths, .. },
            Page::File {
                paths: previous_paths,
                ..
            },
        ) if paths.last() == previous_paths.last() => {
            previous_paths.append(paths);
            true
        }
        _ => false,
    });
}

fn get_content(item: &Object) -> Option<Value> {
    item.get("text").or_else(|| item.get("blob"))
}

pub fn has_other_type(item: &ObjectRef) -> bool {
    item.borrow()
        .get("mimeType")
        .is_some_and(|it| it.as_str().is_some_and(|it| !it.starts_with("text/html")))
}

/// Merges `messages` into one JSON object with the keys that rules read.
fn convert_messages(messages: &[ObjectRef]) -> Json {
    let span = messages[0].borrow().span.clone();
    let select_keys = |message: &ObjectRef| {
        let mut object = message.borrow().clone();
        object
            .entries
            .retain(|key, _| contains_word(MESSAGE_KEYS, key));
        Value::new(Data::Object(std::rc::Rc::new(object.into())), &span)
    };
    convert_to_json(&Value::new(
        Data::Union(messages.iter().map(select_keys).collect()),
        &span,
    ))
}

fn get_members(json: &mut Json) -> &mut Vec<Member> {
    match &mut json.value {
        JsonValue::Object { members, .. } => members,
        _ => unreachable!("a message is an object"),
    }
}

/// Removes `_meta.ui.libraries`, which Laravel MCP does not send, and returns its items.
fn take_libraries(json: &mut Json) -> Vec<Json> {
    let JsonValue::Object { members, .. } = &mut json.value else {
        return Vec::new();
    };
    let is_library_list =
        |it: &mut Member| it.key == "libraries" && it.key_location.path.ends_with(".php");
    let libraries: Vec<_> = members
        .extract_if(.., is_library_list)
        .flat_map(|it| it.value.items().to_vec())
        .collect();
    let children = members
        .iter_mut()
        .filter(|it| matches!(&*it.key, "_meta" | "ui"));
    libraries
        .into_iter()
        .chain(children.flat_map(|it| take_libraries(&mut it.value)))
        .collect()
}
