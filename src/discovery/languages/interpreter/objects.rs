//! Creates, reads and modifies collections and instances.

use std::cell::RefCell;
use std::rc::Rc;

use heck::ToLowerCamelCase;

use super::{Interpreter, Scope};
use crate::discovery::languages::ir::{Expr, Kind, Span, normalize_identifier};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::value::{Data, Entry, Object, Value};

impl Value {
    /// If `is_open` is set, records that unknown code may have added entries or items.
    pub fn set_open(&self, is_open: bool) {
        for object in self.get_alternatives().iter().filter_map(Value::as_object) {
            object.borrow_mut().is_open |= is_open;
        }
    }
}

impl Interpreter<'_> {
    pub fn create_object(&mut self, type_name: &str, span: &Span) -> Value {
        let object = Rc::new(RefCell::new(Object {
            type_name: type_name.to_owned(),
            class: None,
            items: None,
            entries: Default::default(),
            is_open: false,
            span: span.clone(),
            origin: self.context.clone(),
        }));
        self.objects.push(object.clone());
        Value::new(Data::Object(object), span)
    }

    pub fn create_list(&mut self, items: Vec<Value>, span: &Span) -> Value {
        // Copying is charged, so that repeated doubling exhausts the budget and not the memory.
        self.remaining_steps = self.remaining_steps.saturating_sub(items.len());
        let list = self.create_object("", span);
        list.as_object()
            .expect("the value is an object")
            .borrow_mut()
            .items = Some(items);
        list
    }

    /// Creates an empty map or list.
    pub fn create_collection(&mut self, is_map: bool, span: &Span) -> Value {
        if is_map {
            self.create_object("", span)
        } else {
            self.create_list(Vec::new(), span)
        }
    }

    pub fn create_map(&mut self, entries: impl IntoIterator<Item = Entry>, span: &Span) -> Value {
        let map = self.create_object("", span);
        entries
            .into_iter()
            .for_each(|entry| self.set_entry(&map, entry.name.clone(), entry));
        map
    }

    pub(super) fn evaluate_collection(
        &mut self,
        items: &[Expr],
        is_map: bool,
        scope: &Rc<Scope>,
        span: &Span,
    ) -> Value {
        let collection = self.create_collection(is_map, span);
        self.apply_initializer(&collection, items, scope);
        collection
    }

    /// Applies the items of a literal or initializer to `object`.
    pub fn apply_initializer(&mut self, object: &Value, items: &[Expr], scope: &Rc<Scope>) {
        for item in items {
            match &item.kind {
                Kind::Pair(key, value) => {
                    let (key, value) = (
                        self.evaluate_expression(key, scope),
                        self.evaluate_expression(value, scope),
                    );
                    self.set_index(object, &key, value);
                }
                Kind::Field(name, value) => {
                    let value = self.evaluate_expression(value, scope);
                    let is_named_map = object.as_object().is_some_and(|it| {
                        it.borrow().type_name.is_empty() && it.borrow().class.is_none()
                    });
                    // In a literal of a named Go map type, an identifier is a constant and not a field.
                    if is_named_map && name.is_in(Language::Go) {
                        let key = self.read_name(name.as_str(), scope, name);
                        self.set_index(object, &key, value);
                    } else {
                        self.set_field(
                            object,
                            Entry {
                                name: name.as_str().to_owned(),
                                name_span: name.clone(),
                                value,
                            },
                        );
                    }
                }
                Kind::Spread(source) => {
                    let source = self.evaluate_expression(source, scope);
                    // Rust's `..base` does not replace the fields before it.
                    self.extend_object(object, &source, !item.span.is_in(Language::Rust));
                }
                // Java's double-brace initialization.
                Kind::Block(_) if item.span.is_in(Language::Java) => {
                    self.evaluate_expression(
                        item,
                        &scope.create_function_scope(Some(object.clone())),
                    );
                }
                _ => {
                    let value = self.evaluate_expression(item, scope);
                    self.push_item(object, value);
                }
            }
        }
    }

    pub fn push_item(&mut self, list: &Value, item: Value) {
        let Some(mut list) = list.as_object().map(|it| it.borrow_mut()) else {
            return;
        };
        match &mut list.items {
            Some(items) => items.push(item),
            None => list.is_open = true,
        }
    }

    /// Copies the entries or items of `source` to `target`.
    pub fn extend_object(&mut self, target: &Value, source: &Value, replaces_entries: bool) {
        let alternatives = source.get_alternatives();
        for source in alternatives.iter().filter(|it| !it.is_null()) {
            let Some(source) = source.as_object().map(|it| it.borrow().clone()) else {
                target.set_open(true);
                continue;
            };
            target.set_open(source.is_open);
            self.remaining_steps = self
                .remaining_steps
                .saturating_sub(source.entries.len() + source.items.as_ref().map_or(0, Vec::len));
            source
                .items
                .into_iter()
                .flatten()
                .for_each(|item| self.push_item(target, item));
            for (key, entry) in source.entries {
                match replaces_entries || target.get(&key).is_none() {
                    true if alternatives.len() > 1 => {
                        self.run_conditionally(|it| it.set_entry(target, key, entry))
                    }
                    true => self.set_entry(target, key, entry),
                    false => {}
                }
            }
        }
    }

    /// Sets the entry with the serialized key `key`. An empty list becomes a map, as in PHP.
    pub fn set_entry(&mut self, object: &Value, key: String, mut entry: Entry) {
        let Some(mut object) = object.as_object().map(|it| it.borrow_mut()) else {
            return;
        };
        object.is_open |= object.items.take().is_some_and(|it| !it.is_empty());
        if let Some(current) = object
            .entries
            .get(&key)
            .filter(|_| object.origin.branch_id != self.context.branch_id)
        {
            entry.value = Value::from_alternatives(
                [current.value.clone(), entry.value.clone()],
                &entry.value.span,
            );
        }
        object.entries.insert(key, entry);
    }

    pub fn set_index(&mut self, object: &Value, key: &Value, value: Value) {
        match key.as_str() {
            Some(name) => self.set_entry(
                object,
                name.to_owned(),
                Entry {
                    name: name.to_owned(),
                    name_span: key.span.clone(),
                    value,
                },
            ),
            None if object.is_map() => object.set_open(true),
            None if key.is_null() || matches!(key.data, Data::Number(_)) => {
                self.push_item(object, value)
            }
            None => {
                // An empty literal with a computed key is a map, not a list.
                if let Some(object) = object.as_object() {
                    object.borrow_mut().items.take_if(|it| it.is_empty());
                }
                self.push_item(object, value);
            }
        }
    }

    /// Sets a field under the key that the type's serializer gives it.
    pub fn set_field(&mut self, object: &Value, entry: Entry) {
        let Some((class, is_library_type)) = object
            .as_object()
            .map(|it| (it.borrow().class.clone(), !it.borrow().type_name.is_empty()))
        else {
            return;
        };
        match class {
            Some(class) => {
                let key = self.get_serialized_key(&class, &entry);
                self.set_entry(object, key, entry);
            }
            None if is_library_type => self.set_sdk_field(object, entry),
            // The serializer of the C# SDK converts the fields of an anonymous type to camel case.
            None if entry.name_span.is_in(Language::CSharp) && !entry.name.contains('_') => {
                self.set_entry(object, entry.name.to_lower_camel_case(), entry);
            }
            None => self.set_entry(object, entry.name.clone(), entry),
        }
    }

    pub fn read_member(&mut self, object: &Value, name: &str, span: &Span) -> Value {
        if let Some(value) = object
            .as_object()
            .and_then(|it| it.borrow().get_field(name))
        {
            return self.substitute_request_uri(name, value);
        }
        let definitions = self.resolve_member(object, name, span);
        let is_unset = matches!(definitions.first().map(|it| &it.node.kind), Some(Kind::Variable(it)) if it.value.is_none() && it.annotations.iter().all(|it| it.span.is_in(Language::Go)));
        let value = match &object.data {
            Data::Object(it) if is_unset && !it.borrow().is_open && span.is_in(Language::Go) => {
                Value::new(Data::Null, span)
            }
            _ if !definitions.is_empty() => self.read_definitions(&definitions, Some(object), span),
            Data::Symbol(qualifier) => self.read_library_constant(qualifier, name, span),
            Data::File(_) => object.clone(),
            // These members of library types wrap the object itself.
            Data::Object(_)
                if matches!(
                    name,
                    "0" | "raw"
                        | "ProtocolTool"
                        | "ProtocolResource"
                        | "AdditionalFields"
                        | "Value"
                ) =>
            {
                object.clone()
            }
            Data::Object(it)
                if matches!(name, "values" | "Values") && it.borrow().items.is_none() =>
            {
                self.create_list(
                    object
                        .list_elements()
                        .0
                        .into_iter()
                        .map(|it| it.1)
                        .collect(),
                    span,
                )
            }
            Data::Object(_) if let Ok(index) = name.parse::<f64>() => {
                self.read_index(object, &Value::new(Data::Number(index), span), span)
            }
            // The caller may add entries to a `Meta` that was never set.
            Data::Object(it)
                if !it.borrow().type_name.is_empty() && normalize_identifier(name) == "meta" =>
            {
                let meta = self.create_object("", span);
                self.set_sdk_field(object, Entry::new(name, meta.clone()));
                meta
            }
            _ => Value::unknown(span),
        };
        self.substitute_request_uri(name, value)
    }

    pub fn read_index(&mut self, object: &Value, key: &Value, span: &Span) -> Value {
        let is_open = object.as_object().is_none_or(|it| it.borrow().is_open);
        match (key.as_str(), &key.data, object.get_items()) {
            (Some(key), ..) => match object.get(key) {
                Some(value) => value,
                None if is_open => self.substitute_request_uri(key, Value::unknown(span)),
                None => Value::new(Data::Null, span),
            },
            (_, Data::Number(index), Some(items)) if (*index as usize) < items.len() => {
                items[*index as usize].clone()
            }
            _ => {
                Value::from_alternatives(object.list_elements().0.into_iter().map(|it| it.1), span)
            }
        }
    }

    /// While a read request is simulated, an unknown variable or field named `uri` is its URI.
    pub fn substitute_request_uri(&self, name: &str, value: Value) -> Value {
        let request_uri = self.context.request_uri.as_ref();
        request_uri
            .filter(|_| value.is_unknown() && name.eq_ignore_ascii_case("uri"))
            .cloned()
            .unwrap_or(value)
    }
}
