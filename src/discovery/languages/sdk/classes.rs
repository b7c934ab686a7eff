//! Frameworks in which a class is a resource or tool: Laravel MCP, ActionMCP, fast-mcp, the Ruby SDK.

use std::rc::Rc;

use heck::{ToKebabCase, ToSnakeCase};

use super::signatures::{ENTRY, TOOL};
use crate::discovery::languages::interpreter::{Interpreter, Scope};
use crate::discovery::languages::ir::{Class, Kind, Span};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::role::{Role, get_role};
use crate::discovery::languages::value::{Data, Entry, Value};
use crate::model::MIME_TYPE;

const HANDLER_NAMES: [&str; 6] = [
    "handle", "resolve", "content", "contents", "read", "__invoke",
];
const DOMAIN_LISTS: [&str; 4] = [
    "connectDomains",
    "resourceDomains",
    "frameDomains",
    "baseUriDomains",
];

impl Interpreter<'_> {
    pub fn register_class(&mut self, class: &Rc<Class>) {
        let this = Value::new(Data::Class(class.clone()), &class.span);
        let ancestors = self.program.list_ancestors(class);
        let object = match class.span.get_language() {
            Some(Language::Php) => self.describe_php_class(&this, &ancestors),
            Some(Language::Ruby) => self.describe_ruby_class(&this, &ancestors),
            _ => None,
        };
        let Some(entry) = object.filter(|it| {
            it.as_object()
                .is_some_and(|it| it.borrow().type_name == ENTRY)
        }) else {
            return;
        };
        let handlers = HANDLER_NAMES
            .iter()
            .map(|name| self.program.find_member(class, name))
            .find(|it| !it.is_empty());
        let handler =
            self.read_definitions(&handlers.unwrap_or_default(), Some(&this), &class.span);
        let first_index = self.objects.len();
        self.serve_resource(&entry, &handler);
        // These frameworks copy `_meta.ui` of the entry to each item.
        let Some(ui) = entry.get("_meta").and_then(|it| it.get("ui")) else {
            return;
        };
        let objects = self.objects[first_index..].to_vec();
        for object in objects {
            if get_role(&object.borrow()) == Some(Role::Item) {
                self.set_meta_entry(
                    &Value::new(Data::Object(object.clone()), &class.span),
                    Entry::new("ui", ui.clone()),
                );
            }
        }
    }

    /// Runs the class macros of `ancestors`, such as `uri_template "ui://…"`, base class first.
    fn describe_ruby_class(&mut self, this: &Value, ancestors: &[Rc<Class>]) -> Option<Value> {
        let class = &ancestors[0];
        let is_tool = ancestors
            .iter()
            .flat_map(|it| &it.bases)
            .any(|it| it.ends_with("Tool"));
        let object =
            self.create_object(if is_tool { TOOL } else { ENTRY }, &get_class_header(class));
        let scope = Scope::new(Some(this.clone())).create_function_scope(Some(object.clone()));
        for member in ancestors.iter().rev().flat_map(|it| &it.members) {
            if !matches!(
                member.kind,
                Kind::Function(_) | Kind::Class(_) | Kind::Variable(_)
            ) {
                self.evaluate_expression(member, &scope);
            }
        }
        if is_tool && object.get("name").is_none() {
            let name = class.name.trim_end_matches("Tool").to_snake_case();
            let is_action_mcp = class.span.as_str().contains("renders_ui");
            self.set_sdk_field(
                &object,
                Entry::new(
                    "name",
                    if is_action_mcp {
                        Value::from_text(&name, &object.span)
                    } else {
                        Value::unknown(&object.span)
                    },
                ),
            );
        }
        object.get("uri").and(Some(object))
    }

    fn describe_php_class(&mut self, this: &Value, ancestors: &[Rc<Class>]) -> Option<Value> {
        let class = &ancestors[0];
        let annotations =
            self.evaluate_annotations(&class.annotations, &Scope::new(Some(this.clone())));
        if let Some(object) = self.create_annotated_object(&annotations) {
            return Some(object);
        }
        let has_base = |name: &str| {
            ancestors
                .iter()
                .any(|it| it.bases.iter().any(|base| base == name))
        };
        let (is_app, span) = (has_base("AppResource"), get_class_header(class));
        if span.as_str().contains("abstract ")
            || !is_app && !has_base("Resource") && !has_base("Tool")
        {
            return None;
        }
        let object = self.create_object(if has_base("Tool") { TOOL } else { ENTRY }, &span);
        let name = class.name.to_kebab_case();
        let mut entries = vec![Entry::new("name", Value::from_text(&name, &span))];
        if is_app {
            entries.push(Entry::new(
                "uri",
                Value::from_text(&format!("ui://resources/{name}"), &span),
            ));
            entries.push(Entry::new("mimeType", Value::from_text(MIME_TYPE, &span)));
        }
        for name in ["name", "uri", "mimeType", "meta"] {
            entries.extend(
                self.read_php_property(this, name)
                    .map(|value| Entry::new(name, value)),
            );
        }
        for annotation in &annotations {
            let argument = |name, index| annotation.get_argument(name, index).cloned();
            let flag = argument("value", 0)
                .unwrap_or_else(|| Value::new(Data::Bool(true), &annotation.span));
            match &*annotation.name {
                name @ ("Name" | "Uri" | "MimeType") => entries.push(Entry::new(name, flag)),
                "IsReadOnly" => entries.push(Entry::new("readOnly", flag)),
                "IsDestructive" => entries.push(Entry::new("destructive", flag)),
                "RendersApp" => {
                    let uri = argument("resource", 0).and_then(|it| self.get_resource_uri(&it));
                    let uri = uri.map_or(Data::Unknown, |it| it.data);
                    entries.push(Entry::new("resourceUri", Value::new(uri, &annotation.span)));
                    entries
                        .extend(argument("visibility", 1).map(|it| Entry::new("visibility", it)));
                }
                _ => {}
            }
        }
        entries
            .into_iter()
            .for_each(|entry| self.set_sdk_field(&object, entry));
        if is_app {
            let ui = self
                .read_php_property(this, "appMeta")
                .unwrap_or_else(|| self.read_app_meta_attribute(this, ancestors));
            self.set_meta_entry(&object, Entry::new("ui", ui));
        }
        Some(object)
    }

    /// Reads the property `name`, or calls the method that overrides it.
    fn read_php_property(&mut self, this: &Value, name: &str) -> Option<Value> {
        let definitions = self.resolve_member(this, name, &this.span).into_iter();
        let definition = definitions.max_by_key(|it| matches!(it.node.kind, Kind::Function(_)))?;
        let value = self.read_definitions(&[definition], Some(this), &this.span);
        Some(if matches!(value.data, Data::Closure(..)) {
            self.call_with_unknown_arguments(&value)
        } else {
            value
        })
    }

    fn get_resource_uri(&mut self, resource: &Value) -> Option<Value> {
        let Data::Class(class) = &resource.data else {
            return None;
        };
        let ancestors = self.program.list_ancestors(class);
        if ancestors
            .iter()
            .any(|it| it.bases.iter().any(|base| base == "Tool"))
        {
            return None;
        }
        self.describe_php_class(resource, &ancestors)?.get("uri")
    }

    fn read_app_meta_attribute(&mut self, this: &Value, ancestors: &[Rc<Class>]) -> Value {
        let scope = Scope::new(Some(this.clone()));
        let mut annotations = ancestors
            .iter()
            .flat_map(|it| self.evaluate_annotations(&it.annotations, &scope));
        let Some(annotation) = annotations.find(|it| it.name.starts_with("AppMeta")) else {
            return self.create_object("ui", &get_class_header(&ancestors[0]));
        };
        let (ui, csp) = (
            self.create_object("ui", &annotation.span),
            self.create_object("csp", &annotation.span),
        );
        let names =
            DOMAIN_LISTS
                .iter()
                .chain(&["permissions", "prefersBorder", "domain", "libraries"]);
        let positional = names
            .zip(&annotation.arguments.positional)
            .map(|(name, value)| Entry::new(name, value.clone()));
        for entry in positional.chain(annotation.arguments.named.iter().cloned()) {
            if DOMAIN_LISTS.contains(&&*entry.name) {
                self.set_sdk_field(&ui, Entry::new("csp", csp.clone()));
                self.set_sdk_field(&csp, entry);
            } else {
                self.set_sdk_field(&ui, entry);
            }
        }
        ui
    }
}

/// Returns the span of `class` up to its name.
fn get_class_header(class: &Class) -> Span {
    let text = class.span.as_str();
    let end = text
        .find(&format!("class {}", class.name))
        .map_or(0, |it| it + "class ".len() + class.name.len());
    let start = text[..end].rfind('\n').map_or(0, |it| it + 1);
    Span {
        source: class.span.source.clone(),
        bytes: class.span.bytes.start + start..class.span.bytes.start + end,
    }
}
