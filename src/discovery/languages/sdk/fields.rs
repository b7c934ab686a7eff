//! Maps the fields and setters of SDK types, and the fields of the package's types, to JSON keys.

use std::rc::Rc;

use heck::{ToLowerCamelCase, ToSnakeCase};

use super::signatures::{ENTRY, ITEM, RESPONSE, TOOL, UI_META};
use crate::discovery::languages::interpreter::{Interpreter, Scope};
use crate::discovery::languages::ir::{Class, Expr, Kind};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::library::LibraryCall;
use crate::discovery::languages::program::Definition;
use crate::discovery::languages::value::{Data, Entry, Value};
use crate::model::MIME_TYPE;
use crate::source::words::contains_word;

const UI_KEYS: &str = "csp permissions domain prefersBorder resourceUri visibility";
const RENAMING_ANNOTATIONS: &str =
    "json serde JsonProperty JsonPropertyName SerialName SerializedName";

impl Interpreter<'_> {
    pub fn set_sdk_field(&mut self, object: &Value, mut entry: Entry) {
        let Some(type_name) = object.as_object().map(|it| it.borrow().type_name.clone()) else {
            return;
        };
        let is_message = [ENTRY, ITEM, RESPONSE, TOOL, UI_META].contains(&&*type_name);
        let span = entry.value.span.clone();
        let key = entry.name.to_lower_camel_case();
        let key = match &*key {
            "meta" | "metadata" if type_name == UI_META => {
                return self.extend_object(object, &entry.value, false);
            }
            "meta" | "metadata" if span.is_in(Language::Ruby) && object.get("_meta").is_some() => {
                return self.extend_meta(object, &entry.value);
            }
            "meta" | "metadata" => "_meta",
            "uriTemplate" => "uri",
            "toolName" => "name",
            "toolAnnotations" => "annotations",
            "html" | "htmlString" => "text",
            "content" if type_name == ITEM => {
                entry.value = entry
                    .value
                    .get("htmlString")
                    .unwrap_or_else(|| Value::unknown(&span));
                "text"
            }
            "template" if type_name == RESPONSE => {
                entry.value = self.render_view(&entry.value);
                "text"
            }
            "resourcePath" if type_name == RESPONSE => {
                entry.value = self.create_file(
                    &entry.value,
                    &[self.program.package.join("resources")],
                    &span,
                );
                "text"
            }
            "mimeType" if entry.value.as_str() == Some("mcp_app") => {
                entry.value = Value::from_text(MIME_TYPE, &span);
                "mimeType"
            }
            "readOnly" | "readOnlyHint" | "destructive" | "destructiveHint"
                if !type_name.contains("annotation") =>
            {
                let annotations = self.get_or_create_map(object, "annotations", &entry);
                return self.set_entry(
                    &annotations,
                    format!("{}Hint", key.trim_end_matches("Hint")),
                    entry,
                );
            }
            "permissions" if !entry.value.is_unknown() && !span.is_in(Language::CSharp) => {
                entry.value = self.convert_permissions(&entry.value);
                "permissions"
            }
            "csp" if is_message => {
                entry.value = self.convert_keys_to_camel_case(&entry.value);
                "csp"
            }
            "domain" if matches!(entry.value.data, Data::Bool(false)) => return,
            key => key,
        };
        if is_message && contains_word(UI_KEYS, key) {
            let meta = if type_name == UI_META {
                object.clone()
            } else {
                self.get_or_create_map(object, "_meta", &entry)
            };
            let ui = self.get_or_create_map(&meta, "ui", &entry);
            return self.set_entry(&ui, key.to_owned(), entry);
        }
        self.set_entry(object, key.to_owned(), entry);
    }

    /// Evaluates a builder's method or a Ruby class macro.
    pub(super) fn call_setter(&mut self, target: &Value, call: &LibraryCall) {
        let (span, arguments) = (call.span, &call.arguments.positional);
        let snake_name = call.syntax.name.to_snake_case();
        let name = ["with_", "set_"]
            .iter()
            .find_map(|it| snake_name.strip_prefix(it))
            .unwrap_or(&snake_name);
        let keywords = (!call.arguments.named.is_empty())
            .then(|| self.create_map(call.arguments.named.clone(), span));
        let is_permission_set = target
            .as_object()
            .is_some_and(|it| it.borrow().type_name == "permissions");
        let value = match (name, &arguments[..], keywords) {
            ("meta", [key, value], _) => {
                let meta =
                    self.get_or_create_map(target, "_meta", &Entry::new("meta", value.clone()));
                return self.set_index(&meta, key, value.clone());
            }
            ("meta", [meta], _) if !span.is_in(Language::Rust) && target.get("_meta").is_some() => {
                return self.extend_meta(target, meta);
            }
            ("renders_ui", [uri], _) => {
                self.set_sdk_field(target, Entry::new("resourceUri", uri.clone()));
                return call
                    .arguments
                    .named
                    .iter()
                    .for_each(|entry| self.set_sdk_field(target, entry.clone()));
            }
            ("ui", [], Some(ui)) => return self.set_meta_entry(target, Entry::new("ui", ui)),
            ("ui", [ui], None) => return self.set_meta_entry(target, Entry::new("ui", ui.clone())),
            ("allow", ..) if is_permission_set => {
                let list = self.create_list(arguments.clone(), span);
                let permissions = self.convert_permissions(&list);
                return self.extend_object(target, &permissions, true);
            }
            ("libraries", ..) => self.create_list(arguments.clone(), span),
            (_, [], None)
                if is_permission_set
                    || contains_word("prefers_border read_only destructive", name) =>
            {
                Value::new(Data::Bool(true), span)
            }
            (_, [], Some(keywords)) => keywords,
            (_, [value], None) => value.clone(),
            _ => return target.set_open(name.contains("meta") || name.contains("csp")),
        };
        self.set_sdk_field(target, Entry::new(name, value));
    }

    /// Sets one key of `_meta`. An existing value is merged with the new one.
    pub(super) fn set_meta_entry(&mut self, object: &Value, entry: Entry) {
        let meta = self.get_or_create_map(object, "_meta", &entry);
        self.run_conditionally(|it| it.set_entry(&meta, entry.name.clone(), entry));
    }

    fn extend_meta(&mut self, object: &Value, source: &Value) {
        let meta = self.get_or_create_map(object, "_meta", &Entry::new("meta", source.clone()));
        self.run_conditionally(|it| it.extend_object(&meta, source, true));
    }

    /// Returns the map at `key` for `entry` to be added to. It is a copy, since maps can be shared.
    fn get_or_create_map(&mut self, object: &Value, key: &str, entry: &Entry) -> Value {
        let current = object.get(key);
        let map = self.create_object("", &current.as_ref().unwrap_or(&entry.value).span);
        current
            .iter()
            .for_each(|current| self.extend_object(&map, current, true));
        if let Some(object) = object.as_object() {
            let entry = Entry {
                name: key.to_owned(),
                name_span: entry.name_span.clone(),
                value: map.clone(),
            };
            object.borrow_mut().entries.insert(key.to_owned(), entry);
        }
        map
    }

    /// Converts a list of names or a map of flags to a map of empty objects.
    fn convert_permissions(&mut self, permissions: &Value) -> Value {
        let converted = self.create_object("", &permissions.span);
        for (key, value) in permissions.list_elements().0 {
            let name = if permissions.is_map() { &key } else { &value };
            if value.to_condition() != Some(false) {
                let name = name.as_str().map_or(name.clone(), |it| {
                    Value::from_text(&it.to_lower_camel_case(), &name.span)
                });
                let flag = self.create_object("", &name.span);
                self.set_index(&converted, &name, flag);
            }
        }
        converted
    }

    fn convert_keys_to_camel_case(&mut self, map: &Value) -> Value {
        let Some(object) = map
            .as_object()
            .map(|it| it.borrow().clone())
            .filter(|it| it.items.is_none())
        else {
            return map.clone();
        };
        let entries = object.entries.into_values().map(|it| Entry {
            name: it.name.to_lower_camel_case(),
            ..it
        });
        let converted = self.create_map(entries, &map.span);
        converted.set_open(object.is_open);
        converted
    }

    /// Returns the JSON key of the field `entry` of `class`, from its tag or annotation.
    pub fn get_serialized_key(&mut self, class: &Rc<Class>, entry: &Entry) -> String {
        let name = entry.name.trim_start_matches('@');
        // In Rust, `class` may be an `impl` block, which has no fields.
        let is_field = |it: &Definition| matches!(it.node.kind, Kind::Variable(_));
        let owner = self
            .program
            .find_member(class, name)
            .into_iter()
            .find(is_field)
            .and_then(|it| it.owner);
        let class = owner.as_ref().unwrap_or(class);
        let field = class.iter_fields().find(|it| it.name == name);
        if let Some(key) = field.and_then(|it| self.read_renaming(&it.annotations, "rename value"))
        {
            return key
                .split(',')
                .next()
                .filter(|it| !it.is_empty())
                .unwrap_or(name)
                .to_owned();
        }
        match self
            .read_renaming(&class.annotations, "rename_all")
            .as_deref()
        {
            Some("camelCase") if !name.starts_with('_') => name.to_lower_camel_case(),
            Some("snake_case") => name.to_snake_case(),
            _ if class.span.is_in(Language::CSharp) && !name.contains('_') => {
                name.to_lower_camel_case()
            }
            _ => name.to_owned(),
        }
    }

    /// Returns the first positional argument, or one of `argument_names`, of a serializer's annotation.
    fn read_renaming(&mut self, annotations: &[Expr], argument_names: &str) -> Option<String> {
        annotations
            .iter()
            .find_map(|annotation| match &annotation.kind {
                Kind::Call(call) if contains_word(RENAMING_ANNOTATIONS, &call.name) => {
                    let arguments = self.evaluate_arguments(&call.arguments, &Scope::new(None));
                    let named = arguments
                        .named
                        .iter()
                        .find(|it| contains_word(argument_names, &it.name));
                    named
                        .map(|it| &it.value)
                        .or(arguments.positional.first())?
                        .as_str()
                        .map(str::to_owned)
                }
                _ => None,
            })
    }
}
