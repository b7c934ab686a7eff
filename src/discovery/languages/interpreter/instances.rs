//! Constructs instances of the package's types.

use std::rc::Rc;

use super::{Interpreter, Scope};
use crate::discovery::languages::ir::{Class, Expr, Kind, Node, Span};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::program::Definition;
use crate::discovery::languages::value::{Arguments, Entry, Value};

impl Interpreter<'_> {
    pub(super) fn construct_class(
        &mut self,
        class: &Rc<Class>,
        arguments: Arguments,
        initializer: &[Expr],
        scope: &Rc<Scope>,
        span: &Span,
    ) -> Value {
        // A Go type that is not a struct is a collection or a conversion.
        if class.span.is_in(Language::Go) && !class.bases.is_empty() {
            let is_map = class.bases == ["map_type"];
            return arguments
                .positional
                .first()
                .cloned()
                .unwrap_or_else(|| self.evaluate_collection(initializer, is_map, scope, span));
        }
        let instance = self.create_object("", span);
        instance
            .as_object()
            .expect("the value is an object")
            .borrow_mut()
            .class = Some(class.clone());
        let class_scope = Scope::new(Some(instance.clone()));
        let values = self.match_arguments(&class.parameters, arguments.clone(), &class_scope, span);
        for (parameter, value) in class.parameters.iter().zip(values) {
            self.set_field(&instance, Entry::new(&parameter.name, value));
        }
        for member in class.members.iter().filter(|it| is_instance_field(it)) {
            if let Kind::Variable(field) = &member.kind
                && let Some(value) = self.evaluate_initializer(field, &class_scope, &member.span)
            {
                self.set_field(&instance, Entry::new(&field.name, value));
            }
        }
        for name in [&*class.name, "__construct", "initialize"] {
            let mut constructors = self.program.find_member(class, name);
            constructors.retain(|it| matches!(it.node.kind, Kind::Function(_)));
            for constructor in constructors.iter().filter(|_| name == "__construct") {
                self.promote_parameters(constructor, &instance, &arguments);
            }
            let constructor = self.read_definitions(&constructors, Some(&instance), span);
            self.call_value(&constructor, arguments.clone(), span);
        }
        // A Go literal without keys lists the fields in order.
        let (unkeyed, keyed): (Vec<_>, Vec<_>) = initializer
            .iter()
            .cloned()
            .partition(|it| span.is_in(Language::Go) && !matches!(it.kind, Kind::Field(..)));
        for (field, expr) in class.iter_fields().zip(unkeyed) {
            let value = self.evaluate_expression(&expr, scope);
            self.set_field(&instance, Entry::new(&field.name, value));
        }
        self.apply_initializer(&instance, &keyed, scope);
        instance
    }

    /// The parameters of a PHP constructor can declare fields.
    fn promote_parameters(
        &mut self,
        constructor: &Definition,
        instance: &Value,
        arguments: &Arguments,
    ) {
        if let Kind::Function(function) = &constructor.node.kind {
            let values = self.match_arguments(
                &function.parameters,
                arguments.clone(),
                &Scope::new(None),
                &function.span,
            );
            for (parameter, value) in function.parameters.iter().zip(values) {
                self.set_field(
                    instance,
                    Entry::new(parameter.name.trim_start_matches('$'), value),
                );
            }
        }
    }
}

fn is_instance_field(member: &Node) -> bool {
    let Kind::Variable(field) = &member.kind else {
        return false;
    };
    let header = member.span.as_str().split('=').next().unwrap_or_default();
    field.name.contains(char::is_lowercase)
        && !header
            .split_whitespace()
            .any(|it| matches!(it, "static" | "const"))
}
