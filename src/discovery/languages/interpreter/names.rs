//! Scopes, name resolution and assignment.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Interpreter;
use crate::discovery::languages::ir::{Class, Expr, Kind, Span, Variable, get_type_name};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::program::Definition;
use crate::discovery::languages::value::{Arguments, Data, Entry, Value};

/// The step budget of the first read of a global variable, whose value is cached.
const GLOBAL_STEP_BUDGET: usize = 20_000;

#[derive(Default)]
pub struct Scope {
    /// Each value with the branch that declared it.
    variables: RefCell<FxHashMap<String, (Value, usize)>>,
    parent: Option<Rc<Scope>>,
    /// The scope of a function, in which an assignment to an undeclared name declares it.
    is_function: bool,
    pub this: Option<Value>,
    /// The object that calls without a receiver configure, as in a Kotlin builder or a Ruby class.
    pub builder: Option<Value>,
}

impl Scope {
    pub fn new(this: Option<Value>) -> Rc<Self> {
        Rc::new(Self {
            this,
            is_function: true,
            ..Self::default()
        })
    }

    pub fn from_owner(owner: Option<&Rc<Class>>) -> Rc<Self> {
        Self::new(owner.map(|class| Value::new(Data::Class(class.clone()), &class.span)))
    }

    pub fn create_child(self: &Rc<Self>) -> Rc<Self> {
        self.create_nested_scope(false, self.builder.clone())
    }

    pub fn create_function_scope(self: &Rc<Self>, builder: Option<Value>) -> Rc<Self> {
        self.create_nested_scope(true, builder.or_else(|| self.builder.clone()))
    }

    fn create_nested_scope(self: &Rc<Self>, is_function: bool, builder: Option<Value>) -> Rc<Self> {
        let (parent, this) = (Some(self.clone()), self.this.clone());
        Rc::new(Self {
            variables: RefCell::default(),
            parent,
            is_function,
            this,
            builder,
        })
    }

    pub fn declare_variable(&self, name: &str, value: Value, branch_id: usize) {
        if !name.is_empty() {
            self.variables
                .borrow_mut()
                .insert(name.to_owned(), (value, branch_id));
        }
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.iter_ancestors()
            .find_map(|it| Some(it.variables.borrow().get(name)?.0.clone()))
    }

    pub(super) fn clear(&self) {
        self.iter_ancestors()
            .for_each(|it| drop(it.variables.take()));
    }

    fn iter_ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |it| it.parent.as_deref())
    }
}

impl Interpreter<'_> {
    pub fn read_name(&mut self, name: &str, scope: &Rc<Scope>, span: &Span) -> Value {
        if let Some(value) = scope.get(name) {
            return value;
        }
        if let Some(this) = &scope.this {
            if matches!(name, "this" | "Self") {
                return this.clone();
            }
            if let Some(value) = this.as_object().and_then(|it| it.borrow().get_field(name)) {
                return value;
            }
        }
        let definitions = self.resolve_name(name, scope, span);
        if definitions.is_empty() {
            return self.read_library_constant("", name, span);
        }
        let value = self.read_definitions(&definitions, scope.this.as_ref(), span);
        match value.data {
            // Ruby calls a method without parentheses.
            Data::Closure(..) if span.is_in(Language::Ruby) => {
                self.call_value(&value, Arguments::default(), span)
            }
            _ => value,
        }
    }

    /// Resolves an unqualified name that is not a local variable.
    pub(super) fn resolve_name(
        &mut self,
        name: &str,
        scope: &Scope,
        span: &Span,
    ) -> Vec<Definition> {
        let language = span.get_language();
        let has_implicit_this = !matches!(
            language,
            Some(Language::Go | Language::Rust | Language::Php)
        );
        if let Some(class) = scope
            .this
            .as_ref()
            .and_then(get_class)
            .filter(|_| has_implicit_this)
        {
            let members = self.program.find_member(&class, name);
            if !members.is_empty() {
                return members;
            }
        }
        // A constant of another type is in scope through a static import.
        let is_constant = name.len() > 2 && !name.contains(char::is_lowercase);
        self.program
            .find_definitions(name, span, |it| match &it.owner {
                _ if language == Some(Language::Go) => it.owner.is_none(),
                None => true,
                Some(owner) => {
                    matches!(it.node.kind, Kind::Class(_))
                        || has_implicit_this && (is_constant || owner.span.contains(span))
                }
            })
    }

    /// Resolves `name` as a member of a type, an instance, a Go package or a Rust module.
    pub fn resolve_member(&mut self, object: &Value, name: &str, span: &Span) -> Vec<Definition> {
        let Data::Symbol(qualifier) = &object.data else {
            return get_class(object)
                .map(|it| self.program.find_member(&it, name))
                .unwrap_or_default();
        };
        let is_go = span.is_in(Language::Go);
        let is_in_module = |path: &Path| {
            let names = [
                path.file_stem().filter(|_| !is_go),
                path.parent().and_then(Path::file_name),
            ];
            matches!(&**qualifier, "crate" | "super")
                || names.into_iter().flatten().any(|it| *it == **qualifier)
        };
        // A Go package cannot import itself, so its own name refers to a dependency.
        let own_directory = Path::new(&*span.source.path).parent().filter(|_| is_go);
        let is_visible =
            |path: &Path| is_in_module(path) && (!is_go || path.parent() != own_directory);
        self.program
            .find_definitions_in(name, span, is_visible, |it| it.owner.is_none())
    }

    pub fn read_definitions(
        &mut self,
        definitions: &[Definition],
        this: Option<&Value>,
        span: &Span,
    ) -> Value {
        let read_definition = |definition: &Definition| match &definition.node.kind {
            Kind::Function(function) => {
                let scope = match (this, &definition.owner) {
                    (Some(this), Some(_)) => Scope::new(Some(this.clone())),
                    (_, owner) => Scope::from_owner(owner.as_ref()),
                };
                Value::new(
                    Data::Closure(function.clone(), scope),
                    &definition.node.span,
                )
            }
            Kind::Class(class) => Value::new(Data::Class(class.clone()), span),
            _ => self
                .read_global(definition)
                .unwrap_or_else(|| Value::unknown(span)),
        };
        // Rust has one declaration of a type for each `impl` block.
        let count = match definitions.first().map(|it| &it.node.kind) {
            Some(Kind::Class(_)) => 1,
            _ => definitions.len(),
        };
        let values: Vec<_> = definitions[..count].iter().map(read_definition).collect();
        Value::from_alternatives(values, span)
    }

    /// The first read runs the initializer and each function that assigns the variable.
    fn read_global(&mut self, definition: &Definition) -> Option<Value> {
        let (Kind::Variable(variable), span) = (&definition.node.kind, &definition.node.span)
        else {
            return None;
        };
        let key = Rc::as_ptr(variable) as usize;
        if !self.globals.contains_key(&key) {
            self.globals.insert(key, None);
            let context = std::mem::take(&mut self.context);
            let remaining_steps = std::mem::replace(&mut self.remaining_steps, GLOBAL_STEP_BUDGET);
            let scope = Scope::from_owner(definition.owner.as_ref());
            let value =
                self.run_conditionally(|it| it.evaluate_initializer(variable, &scope, span));
            self.globals.insert(key, value);
            for function in self.program.find_assigning_functions(&variable.name, span) {
                if !context
                    .call_stack
                    .iter()
                    .any(|it| it.span.contains(&function.node.span))
                {
                    self.run_conditionally(|it| it.run_definition(&function));
                }
            }
            if self.remaining_steps == 0 {
                self.globals.insert(key, Some(Value::unknown(span)));
            }
            (self.context, self.remaining_steps) = (context, remaining_steps);
        }
        self.globals[&key]
            .clone()
            .or_else(|| self.create_unknown_instance(variable, span))
    }

    /// Evaluates a variable, or calls a function with unknown arguments.
    pub fn run_definition(&mut self, definition: &Definition) -> Value {
        let span = &definition.node.span;
        let value = self.read_definitions(std::slice::from_ref(definition), None, span);
        self.call_with_unknown_arguments(&value)
    }

    pub(super) fn evaluate_initializer(
        &mut self,
        variable: &Variable,
        scope: &Rc<Scope>,
        span: &Span,
    ) -> Option<Value> {
        (self.read_injected_value(variable, scope, span))
            .or_else(|| Some(self.evaluate_expression(variable.value.as_ref()?, scope)))
    }

    /// Returns an unknown instance of the type of `variable`, if the package declares that type.
    pub(super) fn create_unknown_instance(
        &mut self,
        variable: &Variable,
        span: &Span,
    ) -> Option<Value> {
        let name = get_type_name(&variable.type_name);
        // A collection is not an instance of its element type, and a qualified type may be a dependency's.
        if name.is_empty() || variable.type_name.contains(['[', '.']) {
            return None;
        }
        let class = self.program.find_class(name, span)?;
        Some(Value::new(Data::Class(class), span))
    }

    pub(super) fn create_zero_value(&mut self, variable: &Variable, span: &Span) -> Value {
        match get_type_name(&variable.type_name) {
            "Builder" | "Buffer" => Value::from_text("", span),
            _ if variable.type_name.starts_with("[]") => self.create_list(Vec::new(), span),
            // A call may fill a Go variable through a pointer.
            _ if span.is_in(Language::Go) && variable.type_name != "string" => Value::unknown(span),
            _ => Value::from_alternatives([], span),
        }
    }

    pub fn assign_value(&mut self, target: &Expr, value: Value, scope: &Rc<Scope>) {
        let span = &target.span;
        match &target.kind {
            Kind::Name(name) => self.assign_name(name, value, scope, span),
            Kind::Member(object, name) => {
                for object in self.evaluate_expression(object, scope).get_alternatives() {
                    if object.as_object().is_none() {
                        let definitions = self.resolve_member(object, name, span);
                        self.assign_globals(&definitions, &value);
                    }
                    self.set_field(
                        object,
                        Entry {
                            name: name.clone(),
                            name_span: span.clone(),
                            value: value.clone(),
                        },
                    );
                }
            }
            Kind::Index(container, key) => {
                let (mut object, key) = (
                    self.evaluate_expression(container, scope),
                    self.evaluate_expression(key, scope),
                );
                // PHP creates an array on assignment, and a nil Go map must have been replaced.
                if object.is_null() || object.is_unknown() && span.is_in(Language::Php) {
                    let is_open = object.is_unknown();
                    object = self.create_list(Vec::new(), span);
                    object.set_open(is_open);
                    self.assign_value(container, object.clone(), scope);
                }
                for object in object.get_alternatives() {
                    self.set_index(object, &key, value.clone());
                }
            }
            _ => {}
        }
    }

    fn assign_name(&mut self, name: &str, value: Value, scope: &Rc<Scope>, span: &Span) {
        for ancestor in scope.iter_ancestors() {
            if let Some((current, branch_id)) = ancestor.variables.borrow_mut().get_mut(name) {
                *current = match *branch_id == self.context.branch_id {
                    true => value,
                    false => Value::from_alternatives([current.clone(), value], span),
                };
                return;
            }
        }
        let is_dynamic = matches!(span.get_language(), Some(Language::Php | Language::Ruby));
        let definitions = if is_dynamic {
            Vec::new()
        } else {
            self.resolve_name(name, scope, span)
        };
        let is_field = definitions.iter().any(|it| it.owner.is_some());
        let instance = scope
            .this
            .as_ref()
            .filter(|it| is_field && it.as_object().is_some());
        match instance.or(scope
            .builder
            .as_ref()
            .filter(|_| !is_dynamic && definitions.is_empty()))
        {
            Some(object) => self.set_field(
                object,
                Entry {
                    name: name.to_owned(),
                    name_span: span.clone(),
                    value,
                },
            ),
            None if !definitions.is_empty() => self.assign_globals(&definitions, &value),
            None => {
                let function_scope = scope.iter_ancestors().find(|it| it.is_function);
                function_scope.unwrap_or(scope).declare_variable(
                    name,
                    value,
                    self.context.branch_id,
                );
            }
        }
    }

    fn assign_globals(&mut self, definitions: &[Definition], value: &Value) {
        for definition in definitions {
            if let Kind::Variable(variable) = &definition.node.kind {
                self.read_global(definition);
                let current = self
                    .globals
                    .entry(Rc::as_ptr(variable) as usize)
                    .or_default();
                *current = Some(Value::from_alternatives(
                    current.take().into_iter().chain([value.clone()]),
                    &value.span,
                ));
            }
        }
    }
}

fn get_class(value: &Value) -> Option<Rc<Class>> {
    match &value.data {
        Data::Class(class) => Some(class.clone()),
        Data::Object(object) => object.borrow().class.clone(),
        _ => None,
    }
}
