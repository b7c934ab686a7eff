//! Annotations, attributes and directives that register a method or inject a file.

use std::rc::Rc;

use super::signatures::{ENTRY, TOOL};
use crate::discovery::languages::interpreter::{Interpreter, Scope};
use crate::discovery::languages::ir::{Expr, Function, Kind, Span, Variable};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::program::Definition;
use crate::discovery::languages::value::{Arguments, Data, Entry, Value};
use crate::source::words::contains_word;

const RESOURCE_ANNOTATIONS: &str = "McpServerResource McpResource McpResourceTemplate McpResourceTrigger Resource ResourceTemplate";
const TOOL_ANNOTATIONS: &str = "McpServerTool McpTool McpToolTrigger Tool tool";

pub(super) struct Annotation {
    pub name: String,
    pub arguments: Arguments,
    pub span: Span,
}

impl Annotation {
    /// Returns the argument named `name`, or else the one at `index`.
    pub fn get_argument(&self, name: &str, index: usize) -> Option<&Value> {
        let named = self.arguments.named.iter().find(|it| it.name == name);
        named
            .map(|it| &it.value)
            .or(self.arguments.positional.get(index))
    }
}

impl Interpreter<'_> {
    pub(super) fn evaluate_annotations(
        &mut self,
        annotations: &[Expr],
        scope: &Rc<Scope>,
    ) -> Vec<Annotation> {
        let evaluate = |expr: &Expr| match &expr.kind {
            Kind::Call(call) => Some(Annotation {
                name: call.name.clone(),
                arguments: self.evaluate_arguments(&call.arguments, scope),
                span: expr.span.clone(),
            }),
            _ => None,
        };
        annotations.iter().filter_map(evaluate).collect()
    }

    /// Returns the file that `//go:embed` or Spring's `@Value("classpath:…")` assigns to `variable`.
    pub fn read_injected_value(
        &mut self,
        variable: &Variable,
        scope: &Rc<Scope>,
        span: &Span,
    ) -> Option<Value> {
        let annotations = self.evaluate_annotations(&variable.annotations, scope);
        let annotation = annotations
            .iter()
            .find(|it| contains_word("embed Value ConfigProperty", &it.name))?;
        let path = annotation
            .get_argument("value", 0)
            .cloned()
            .unwrap_or_else(|| Value::unknown(span));
        let directory = self.program.get_directory(span);
        Some(match path.as_str() {
            _ if variable.type_name.ends_with("FS") => {
                Value::from_text(&directory.to_string_lossy(), span)
            }
            _ if annotation.name == "embed" => {
                self.create_file(&path, &[directory], &annotation.span)
            }
            Some(text) if text.starts_with("classpath:") => {
                self.create_classpath_resource(&path, &annotation.span)
            }
            _ => Value::unknown(&annotation.span),
        })
    }

    /// Registers the method `definition` if it is annotated as a resource or tool.
    /// Returns `true` for a resource, whose method it calls.
    pub fn register_method(&mut self, definition: &Definition, function: &Function) -> bool {
        // Azure Functions annotates a parameter.
        let parameter_annotations = function.parameters.iter().flat_map(|it| &it.annotations);
        let annotations: Vec<_> = function
            .annotations
            .iter()
            .chain(parameter_annotations)
            .cloned()
            .collect();
        let annotations =
            self.evaluate_annotations(&annotations, &Scope::from_owner(definition.owner.as_ref()));
        let Some(object) = self.create_annotated_object(&annotations) else {
            return false;
        };
        if object
            .as_object()
            .is_some_and(|it| it.borrow().type_name == TOOL)
        {
            // The C# SDK derives a name that differs from the method's.
            if object.get("name").is_none() && !function.span.is_in(Language::CSharp) {
                self.set_sdk_field(
                    &object,
                    Entry::new("name", Value::from_text(&function.name, &object.span)),
                );
            }
            return false;
        }
        let handler = self.read_definitions(std::slice::from_ref(definition), None, &function.span);
        self.serve_resource(&object, &handler);
        true
    }

    pub(super) fn create_annotated_object(&mut self, annotations: &[Annotation]) -> Option<Value> {
        let find_annotation = |names, type_name| {
            Some((
                annotations
                    .iter()
                    .find(|it| contains_word(names, &it.name))?,
                type_name,
            ))
        };
        let (primary, type_name) = find_annotation(RESOURCE_ANNOTATIONS, ENTRY)
            .or_else(|| find_annotation(TOOL_ANNOTATIONS, TOOL))?;
        let object = self.create_object(type_name, &primary.span);
        if let Some(value) = primary.arguments.positional.first() {
            self.set_sdk_field(
                &object,
                Entry::new(
                    if type_name == TOOL { "name" } else { "uri" },
                    value.clone(),
                ),
            );
        }
        for entry in &primary.arguments.named {
            let mut entry = entry.clone();
            if entry.name == "metaProvider" {
                entry = Entry {
                    name: "meta".to_owned(),
                    value: self.call_method(&entry.value, "getMeta"),
                    ..entry
                };
            }
            self.set_sdk_field(&object, entry);
        }
        annotations
            .iter()
            .for_each(|annotation| self.apply_meta_annotation(&object, annotation));
        Some(object)
    }

    fn apply_meta_annotation(&mut self, object: &Value, annotation: &Annotation) {
        let (key, value, is_json) = match &*annotation.name {
            "McpAppUi" => {
                return annotation
                    .arguments
                    .named
                    .iter()
                    .for_each(|it| self.set_sdk_field(object, it.clone()));
            }
            "McpMetadata" => {
                let json = annotation
                    .get_argument("json", 0)
                    .cloned()
                    .unwrap_or_else(|| Value::unknown(&annotation.span));
                let meta = self.parse_json(&json);
                return self.set_sdk_field(object, Entry::new("meta", meta));
            }
            "McpMeta" => {
                let value = annotation
                    .get_argument("JsonValue", usize::MAX)
                    .or(annotation.get_argument("value", 1));
                // The SDK's own sample passes JSON as the string value, and means it as a policy.
                let is_json = annotation.get_argument("JsonValue", usize::MAX).is_some()
                    || value
                        .and_then(Value::as_pattern)
                        .is_some_and(|it| it.trim_start().starts_with('{'));
                (annotation.get_argument("name", 0).cloned(), value, is_json)
            }
            // Quarkus MCP Server.
            "MetaField" => {
                let parts: Vec<_> = ["prefix", "name"]
                    .iter()
                    .filter_map(|it| annotation.get_argument(it, usize::MAX))
                    .cloned()
                    .collect();
                let is_json = matches!(annotation.get_argument("type", usize::MAX).map(|it| &it.data), Some(Data::Symbol(name)) if &**name != "STRING");
                (
                    Some(self.concatenate_values(&parts, &annotation.span)),
                    annotation.get_argument("value", usize::MAX),
                    is_json,
                )
            }
            _ => return,
        };
        match (key.as_ref().and_then(Value::as_str), value) {
            (Some(name), Some(value)) => {
                let value = if is_json {
                    self.parse_json(value)
                } else {
                    value.clone()
                };
                self.set_meta_entry(
                    object,
                    Entry {
                        name: name.to_owned(),
                        name_span: annotation.span.clone(),
                        value,
                    },
                );
            }
            (Some(_), None) => {}
            (None, _) => {
                self.set_meta_entry(object, Entry::new("ui", Value::unknown(&annotation.span)))
            }
        }
    }

    /// Calls the method `name` of `object` with unknown arguments.
    pub(super) fn call_method(&mut self, object: &Value, name: &str) -> Value {
        let definitions = self.resolve_member(object, name, &object.span);
        if definitions.is_empty() {
            return Value::unknown(&object.span);
        }
        let method = self.read_definitions(&definitions, Some(object), &object.span);
        self.call_with_unknown_arguments(&method)
    }
}
