//! Models of the MCP SDKs and frameworks. Each builds objects in the shape of the wire format.

mod annotations;
mod classes;
mod fields;
pub mod signatures;
mod templates;

use heck::ToLowerCamelCase;

use self::signatures::{ENTRY, ITEM, OPTION, RESPONSE, Signature, TOOL, find_signature};
use super::interpreter::Interpreter;
use super::ir::{Span, normalize_identifier};
use super::language::Language;
use super::library::LibraryCall;
use super::prefilter::is_relevant_code;
use super::role::{Role, get_role, get_uri};
use super::value::{Data, Entry, Value};
use crate::model::MIME_TYPE;

impl Interpreter<'_> {
    /// Evaluates `qualifier.name`, which the package does not declare. `qualifier` may be empty.
    pub fn read_library_constant(&self, qualifier: &str, name: &str, span: &Span) -> Value {
        let is_enum = ["Visibility", "Permission", "Library"]
            .iter()
            .any(|it| qualifier.ends_with(it));
        let text = match &*normalize_identifier(name) {
            _ if is_enum => name.to_lower_camel_case(),
            "htmlmimetype" | "resourcemimetype" | "mcpappsmimetype" => MIME_TYPE.to_owned(),
            "mimetype" if qualifier.ends_with("Apps") => MIME_TYPE.to_owned(),
            "dir" if name.starts_with("__") => self
                .program
                .get_directory(span)
                .to_string_lossy()
                .into_owned(),
            "file" if name.starts_with("__") => {
                self.program.get_path(span).to_string_lossy().into_owned()
            }
            "basedirectory" | "contentrootpath" => ".".to_owned(),
            "directoryseparator" => "/".to_owned(),
            _ => return Value::new(Data::Symbol(name.into()), span),
        };
        Value::from_text(&text, span)
    }

    /// Evaluates a call that has a signature or a model of its own.
    pub fn call_sdk(&mut self, call: &LibraryCall) -> Option<Value> {
        let language = call.span.get_language()?;
        let arguments = &call.arguments.positional;
        match (&*call.name, &arguments[..]) {
            ("setappui" | "setresourceui", [target, ui]) => {
                self.set_meta_entry(target, Entry::new("ui", ui.clone()));
                return Some(target.clone());
            }
            ("view", [name, ..]) if language == Language::Php && call.syntax.receiver.is_none() => {
                return Some(self.render_view(name));
            }
            ("make", [response]) if call.qualifier == "response" => return Some(response.clone()),
            _ => {}
        }
        let qualified_name = format!("{}.{}", call.qualifier, call.name);
        let name = call.get_constructed_type().unwrap_or(&call.name);
        let signature =
            find_signature(language, &qualified_name).or_else(|| find_signature(language, name))?;
        // A builder's method may have the name of a type, as in `.tool(tool)` or `->csp($csp)`.
        let is_builder_method = call.syntax.initializer.is_none()
            && call.receiver.is_some()
            && !["add", "with", "define"]
                .iter()
                .any(|it| name.starts_with(it));
        let wraps_object =
            arguments.first().is_some_and(Value::is_map) && !signature.parameters.starts_with('*');
        (!is_builder_method && !wraps_object)
            .then(|| self.construct_sdk_object(call, signature.type_name, Some(signature)))
    }

    /// Evaluates the construction of any library type, and the setters of such a value.
    pub fn call_sdk_builder(&mut self, call: &LibraryCall) -> Option<Value> {
        let has_only_named_arguments =
            call.arguments.positional.is_empty() && !call.arguments.named.is_empty();
        let is_kotlin_constructor = call.span.is_in(Language::Kotlin)
            && call.syntax.name.starts_with(char::is_uppercase)
            && has_only_named_arguments;
        if let Some(type_name) = call
            .get_constructed_type()
            .or(is_kotlin_constructor.then_some(&call.name))
        {
            return Some(self.construct_sdk_object(
                call,
                if type_name.is_empty() {
                    "anonymous"
                } else {
                    type_name
                },
                None,
            ));
        }
        if call.span.is_in(Language::Go)
            && call.name.starts_with("with")
            && !call.qualifier.is_empty()
        {
            self.call_unknown_registration(call);
            return Some(self.create_object(
                if call.name.contains("meta") {
                    "anonymous"
                } else {
                    OPTION
                },
                call.span,
            ));
        }
        let is_class_macro = call.syntax.receiver.is_none() && call.span.is_in(Language::Ruby);
        let target =
            call.receiver
                .as_ref()
                .or(call.scope.builder.as_ref().filter(|_| is_class_macro))?;
        if target.as_object()?.borrow().type_name.is_empty() {
            return None;
        }
        self.call_setter(target, call);
        self.call_unknown_registration(call);
        Some(target.clone())
    }

    fn construct_sdk_object(
        &mut self,
        call: &LibraryCall,
        type_name: &str,
        signature: Option<&Signature>,
    ) -> Value {
        let object = self.create_object(type_name, call.span);
        if signature.is_some_and(|it| it.is_app) {
            self.set_sdk_field(
                &object,
                Entry::new("mimeType", Value::from_text(MIME_TYPE, call.span)),
            );
        }
        let parameters = signature.map_or("", |it| it.parameters);
        self.set_positional_fields(&object, parameters, &call.arguments.positional);
        call.arguments
            .named
            .iter()
            .for_each(|entry| self.set_sdk_field(&object, entry.clone()));
        object.set_open(call.arguments.is_open);
        self.apply_initializer(
            &object,
            call.syntax.initializer.as_deref().unwrap_or_default(),
            call.scope,
        );
        if let Some(html) = object.get("text").filter(|_| type_name == ENTRY) {
            self.create_response(&object, html);
        }
        let fields: Vec<_> = object
            .list_elements()
            .0
            .into_iter()
            .map(|it| it.1)
            .collect();
        let mut operands: Vec<_> = fields
            .into_iter()
            .chain(call.arguments.positional.iter().cloned())
            .collect();
        operands.extend(
            object
                .get("handler")
                .and_then(|it| self.resolve_php_callable(&it)),
        );
        operands.push(object.clone());
        self.run_handlers(&operands);
        object
    }

    fn set_positional_fields(&mut self, object: &Value, parameters: &str, arguments: &[Value]) {
        let mut names = parameters.split_ascii_whitespace().filter(|it| *it != "*");
        let is_tool = object
            .as_object()
            .is_some_and(|it| it.borrow().type_name == TOOL);
        for (index, argument) in arguments.iter().enumerate() {
            let type_name = argument.as_object().map(|it| it.borrow().type_name.clone());
            let is_last = index + 1 == arguments.len();
            let name = match (names.next(), type_name.as_deref(), &argument.data) {
                (Some(name), ..) => name,
                (_, _, Data::Closure(..)) => "handler",
                (_, _, Data::Null | Data::Number(_) | Data::Bool(_)) => continue,
                (_, _, Data::Text(text)) if text.mapped.as_str().starts_with("text/") => "mimeType",
                (_, _, Data::Text(_)) => continue,
                (_, Some(name), _)
                    if name == OPTION || name == "anonymous" || name.ends_with("createoptions") =>
                {
                    self.move_options(object, argument);
                    continue;
                }
                (_, Some("toolannotations"), _) => "annotations",
                // The map before a tool's metadata is its schema.
                (_, Some(""), _)
                    if argument.is_map()
                        && parameters.ends_with('*')
                        && is_last
                        && (!is_tool || index > 3) =>
                {
                    "meta"
                }
                _ => {
                    object.set_open(is_last || !parameters.ends_with('*'));
                    continue;
                }
            };
            self.set_sdk_field(object, Entry::new(name, argument.clone()));
        }
    }

    /// Empties `options`, which would otherwise be taken for a resource or tool of its own.
    fn move_options(&mut self, object: &Value, options: &Value) {
        self.extend_object(object, options, true);
        if let Some(options) = options
            .as_object()
            .filter(|it| it.borrow().type_name != OPTION)
        {
            options.borrow_mut().type_name = OPTION.to_owned();
        }
    }

    /// Treats a call without a model as a registration if it gets a view's URI and a handler or page.
    pub fn call_unknown_registration(&mut self, call: &LibraryCall) -> Option<Value> {
        let mut operands: Vec<_> = call.arguments.iter_values().cloned().collect();
        let page = operands
            .iter()
            .find(|it| {
                matches!(it.data, Data::File(_))
                    || it.as_pattern().is_some_and(|it| it.contains("</"))
            })
            .cloned();
        let has_handler = operands
            .iter()
            .any(|it| matches!(it.data, Data::Closure(..)))
            && call.name.contains("resource");
        let mut entry = None;
        if let Some(uri) = operands
            .iter()
            .find(|it| it.is_app_uri())
            .filter(|_| page.is_some() || has_handler)
        {
            let object = self.create_object(if page.is_some() { ITEM } else { ENTRY }, call.span);
            object.set_open(true);
            self.set_sdk_field(&object, Entry::new("uri", uri.clone()));
            page.into_iter()
                .for_each(|page| self.set_sdk_field(&object, Entry::new("text", page)));
            entry = Some(object);
        }
        operands.extend(entry.clone());
        self.run_handlers(&operands);
        entry
    }

    /// Calls the closures among `operands`, as the read handlers of an entry if there is one.
    fn run_handlers(&mut self, operands: &[Value]) {
        let is_entry = |it: &&Value| {
            it.as_object()
                .is_some_and(|it| get_role(&it.borrow()) == Some(Role::Entry))
        };
        let entry = operands.iter().rfind(is_entry);
        let mut handlers: Vec<_> = operands
            .iter()
            .flat_map(Value::get_alternatives)
            .filter(|it| matches!(it.data, Data::Closure(..)))
            .collect();
        handlers.dedup_by_key(|it| it.span.get_key());
        for handler in handlers {
            match entry {
                Some(entry) => self.serve_resource(entry, handler),
                None if is_relevant_code(handler.span.as_str()) => {
                    _ = self.run_conditionally(|it| it.call_with_unknown_arguments(handler))
                }
                None => {}
            }
        }
    }

    /// Simulates a `resources/read` request for `entry`, unless it is known not to be a view.
    pub fn serve_resource(&mut self, entry: &Value, handler: &Value) {
        let uri = entry
            .as_object()
            .and_then(|it| get_uri(&it.borrow()))
            .filter(|it| it.as_pattern().is_some());
        let is_html = entry
            .get("mimeType")
            .and_then(|it| Some(it.as_str()?.starts_with("text/html")));
        if !uri.as_ref().is_some_and(Value::is_app_uri) && !is_html.unwrap_or(uri.is_none()) {
            return;
        }
        let outer_uri = std::mem::replace(&mut self.context.request_uri, uri);
        let first_index = self.objects.len();
        let result = self.run_conditionally(|it| it.call_with_unknown_arguments(handler));
        let has_item = self.objects[first_index..]
            .iter()
            .any(|it| get_role(&it.borrow()) == Some(Role::Item));
        let returns_string = matches!(&handler.data, Data::Closure(function, _) if function.returns_string)
            && !handler.span.is_in(Language::Go);
        if !has_item && (result.may_be_text() || returns_string) {
            self.create_response(entry, result);
        }
        self.context.request_uri = outer_uri;
    }

    /// Creates the item that an SDK builds from a page alone.
    fn create_response(&mut self, entry: &Value, page: Value) {
        let response = self.create_object(RESPONSE, &entry.span);
        if let Some(uri) = entry.as_object().and_then(|it| get_uri(&it.borrow())) {
            self.set_sdk_field(&response, Entry::new("uri", uri));
        }
        // The C# SDK sends the metadata of a resource only in its listing.
        let is_listing_only =
            entry.span.is_in(Language::CSharp) && !entry.span.as_str().contains("Trigger");
        if let Some(meta) = entry.get("_meta").filter(|_| !is_listing_only) {
            self.set_sdk_field(&response, Entry::new("meta", meta));
        }
        self.set_sdk_field(&response, Entry::new("text", page));
    }

    /// Resolves `[Type::class, 'method']` or the name of an invokable class.
    fn resolve_php_callable(&mut self, callable: &Value) -> Option<Value> {
        let (class, name) = match callable.get_items().as_deref() {
            Some([class, name]) => (class.clone(), name.as_str()?.to_owned()),
            _ => (callable.clone(), "__invoke".to_owned()),
        };
        let definitions = self.resolve_member(&class, &name, &callable.span);
        Some(self.read_definitions(&definitions, Some(&class), &callable.span))
    }
}
