//! Evaluates calls of the package's functions, and delegates other calls to the library models.

use std::rc::Rc;

use super::{Completion, Interpreter, Scope};
use crate::discovery::languages::ir::{
    Call, Expr, Function, Kind, Span, Variable, normalize_identifier,
};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::library::LibraryCall;
use crate::discovery::languages::prefilter::is_relevant_code;
use crate::discovery::languages::value::{Arguments, Data, Entry, Value};

const MAX_CALL_DEPTH: usize = 32;
/// The step budget of a call that has no apparent relation to MCP.
const UNRELATED_CALL_STEP_BUDGET: usize = 2000;

impl Interpreter<'_> {
    pub(super) fn evaluate_call(&mut self, call: &Call, scope: &Rc<Scope>, span: &Span) -> Value {
        let receiver = call
            .receiver
            .as_ref()
            .map(|it| self.evaluate_expression(it, scope));
        let arguments = self.evaluate_arguments(&call.arguments, scope);
        let Some(receiver) = receiver else {
            return self.dispatch_call(call, None, arguments, scope, span);
        };
        // `?.` skips null, and any other call on null fails.
        let receiver = if receiver.is_null() {
            receiver
        } else {
            receiver.without_null()
        };
        let is_single = receiver.get_alternatives().len() == 1;
        receiver.map_alternatives(|receiver| {
            let run = |it: &mut Self| {
                it.dispatch_call(call, Some(receiver), arguments.clone(), scope, span)
            };
            if is_single {
                run(self)
            } else {
                self.run_conditionally(run)
            }
        })
    }

    fn dispatch_call(
        &mut self,
        call: &Call,
        receiver: Option<&Value>,
        arguments: Arguments,
        scope: &Rc<Scope>,
        span: &Span,
    ) -> Value {
        let mut callee = match receiver {
            Some(
                closure @ Value {
                    data: Data::Closure(..),
                    ..
                },
            ) if matches!(&*call.name, "call" | "invoke" | "Invoke" | "apply" | "get") => {
                Some(closure.clone())
            }
            Some(receiver) => {
                let definitions = self.resolve_member(receiver, &call.name, span);
                let field = receiver
                    .as_object()
                    .and_then(|it| it.borrow().get_field(&call.name));
                let is_accessor = arguments.iter_values().next().is_none();
                match field {
                    Some(field) if matches!(field.data, Data::Closure(..)) => Some(field),
                    Some(field) if is_accessor && definitions.is_empty() => return field,
                    _ => (!definitions.is_empty())
                        .then(|| self.read_definitions(&definitions, Some(receiver), span)),
                }
            }
            None if matches!(&*call.name, "Self" | "self" | "static") => scope.this.clone(),
            None => scope
                .get(&call.name)
                .filter(|it| !span.is_in(Language::Ruby) || !it.may_be_text())
                .or_else(|| {
                    let mut definitions = self.resolve_name(&call.name, scope, span);
                    definitions.retain(|it| {
                        call.initializer.is_none() || matches!(it.node.kind, Kind::Class(_))
                    });
                    if call.initializer.is_some() && definitions.is_empty() {
                        return Some(Value::new(
                            Data::Class(
                                self.program
                                    .find_class(&call.name, span)
                                    .filter(|_| !span.is_in(Language::Go))?,
                            ),
                            span,
                        ));
                    }
                    (!definitions.is_empty())
                        .then(|| self.read_definitions(&definitions, scope.this.as_ref(), span))
                }),
        };
        if callee.is_none() && matches!(&*call.name, "new" | "default") {
            callee = receiver
                .filter(|it| matches!(it.data, Data::Class(_)))
                .cloned();
        }
        match callee {
            Some(Value {
                data: Data::Class(class),
                ..
            }) => self.construct_class(
                &class,
                arguments,
                call.initializer.as_deref().unwrap_or_default(),
                scope,
                span,
            ),
            Some(callee) if !callee.is_unknown() => self.call_value(&callee, arguments, span),
            _ => {
                let (qualifier, receiver) = match receiver {
                    Some(Value {
                        data: Data::Symbol(name),
                        ..
                    }) => (normalize_identifier(name), None),
                    _ => (String::new(), receiver.cloned()),
                };
                let name = normalize_identifier(&call.name);
                self.call_library(LibraryCall {
                    syntax: call,
                    qualifier,
                    name,
                    receiver,
                    arguments,
                    scope,
                    span,
                })
            }
        }
    }

    pub fn evaluate_arguments(&mut self, exprs: &[Expr], scope: &Rc<Scope>) -> Arguments {
        let mut arguments = Arguments::default();
        for expr in exprs {
            match &expr.kind {
                Kind::Field(name, value) => {
                    let value = self.evaluate_expression(value, scope);
                    arguments.named.push(Entry {
                        name: name.as_str().to_owned(),
                        name_span: name.clone(),
                        value,
                    });
                }
                Kind::Spread(value) => {
                    let value = self.evaluate_expression(value, scope);
                    match value.as_object().map(|it| it.borrow()) {
                        Some(object) if object.items.is_none() => {
                            arguments.named.extend(object.entries.values().cloned());
                            arguments.is_open |= object.is_open;
                        }
                        _ => {
                            arguments.is_open |= value.as_object().is_none();
                            arguments
                                .positional
                                .extend(value.list_elements().0.into_iter().map(|it| it.1));
                        }
                    }
                }
                _ => arguments
                    .positional
                    .push(self.evaluate_expression(expr, scope)),
            }
        }
        arguments
    }

    pub fn call_with_unknown_arguments(&mut self, callee: &Value) -> Value {
        self.call_value(
            callee,
            Arguments {
                is_open: true,
                ..Arguments::default()
            },
            &callee.span,
        )
    }

    /// Calls each alternative of `callee`. Of several overloads, calls those that accept `arguments`.
    pub fn call_value(&mut self, callee: &Value, arguments: Arguments, span: &Span) -> Value {
        let argument_count = arguments.iter_values().count();
        let has_same_arity = |it: &Value| matches!(&it.data, Data::Closure(function, _) if function.parameters.len() == argument_count);
        let mut callees = callee.get_alternatives().to_vec();
        if callees.iter().any(has_same_arity) {
            callees.retain(|it| has_same_arity(it) || it.is_unknown());
        }
        let call = |callee: &Value| match &callee.data {
            Data::Closure(function, scope) => self.invoke_function(
                function,
                &scope.create_function_scope(None),
                arguments.clone(),
                span,
            ),
            _ => Value::unknown(span),
        };
        let values: Vec<_> = callees.iter().map(call).collect();
        Value::from_alternatives(values, span)
    }

    /// Calls `closure` with `builder` as its implicit receiver and as its argument.
    pub fn call_with_builder(&mut self, closure: &Value, builder: &Value) -> Value {
        let Data::Closure(function, scope) = &closure.data else {
            builder.set_open(true);
            return Value::unknown(&closure.span);
        };
        let scope = scope.create_function_scope(Some(builder.clone()));
        self.invoke_function(
            function,
            &scope,
            vec![builder.clone()].into(),
            &closure.span,
        )
    }

    fn invoke_function(
        &mut self,
        function: &Rc<Function>,
        scope: &Rc<Scope>,
        arguments: Arguments,
        span: &Span,
    ) -> Value {
        let call_stack = &self.context.call_stack;
        if call_stack.len() >= MAX_CALL_DEPTH
            || call_stack.iter().any(|it| Rc::ptr_eq(it, function))
        {
            arguments.iter_values().for_each(|it| it.set_open(true));
            return Value::unknown(span);
        }
        let is_related = call_stack.is_empty()
            || arguments
                .iter_values()
                .any(|it| it.is_app_uri() || it.as_object().is_some() && call_stack.len() < 4)
            || function.name.is_empty()
            || is_relevant_code(function.span.as_str());
        let reserved_steps = if is_related {
            0
        } else {
            self.remaining_steps
                .saturating_sub(UNRELATED_CALL_STEP_BUDGET)
        };
        self.remaining_steps -= reserved_steps;
        self.context.call_stack.push(function.clone());
        let mutable_arguments: Vec<_> = arguments
            .iter_values()
            .filter(|it| it.as_object().is_some())
            .cloned()
            .collect();
        self.bind_parameters(function, scope, arguments);
        let outer_values = std::mem::take(&mut self.returned_values);
        let outer_completion = std::mem::replace(&mut self.completion, Completion::Normal);
        let last_value = self.evaluate_expression(&function.body, scope);
        let mut values = std::mem::replace(&mut self.returned_values, outer_values);
        if std::mem::replace(&mut self.completion, outer_completion) == Completion::Normal {
            values.push(last_value);
        }
        if self.remaining_steps == 0 {
            values.push(Value::unknown(span));
            // The statements that did not run may have modified the arguments.
            mutable_arguments.iter().for_each(|it| it.set_open(true));
        }
        self.context.call_stack.pop();
        self.remaining_steps += reserved_steps;
        Value::from_alternatives(values, span)
    }

    fn bind_parameters(&mut self, function: &Function, scope: &Rc<Scope>, arguments: Arguments) {
        let (span, branch_id) = (&function.span, self.context.branch_id);
        if let (Some(receiver), Some(this)) = (&function.receiver, &scope.this) {
            scope.declare_variable(&receiver.name, this.clone(), branch_id);
        }
        if function.parameters.is_empty() && function.name.is_empty() {
            let argument = arguments.positional.first().cloned();
            scope.declare_variable(
                "it",
                argument.unwrap_or_else(|| Value::unknown(span)),
                branch_id,
            );
        }
        for (parameter, value) in function.parameters.iter().zip(self.match_arguments(
            &function.parameters,
            arguments,
            scope,
            span,
        )) {
            scope.declare_variable(&parameter.name, value, branch_id);
        }
    }

    /// Returns one value for each of `parameters`.
    pub(super) fn match_arguments(
        &mut self,
        parameters: &[Rc<Variable>],
        arguments: Arguments,
        scope: &Rc<Scope>,
        span: &Span,
    ) -> Vec<Value> {
        let Arguments {
            positional,
            named,
            is_open,
        } = arguments;
        let is_declared = |entry: &Entry| {
            parameters
                .iter()
                .any(|it| it.name.trim_start_matches('$') == entry.name)
        };
        let (named, mut undeclared): (Vec<_>, Vec<_>) = named.into_iter().partition(is_declared);
        let mut positional = positional.into_iter();
        let mut values = Vec::new();
        for parameter in parameters {
            let name = parameter.name.trim_start_matches('$');
            let argument = match named.iter().find(|it| it.name == name) {
                Some(entry) => Some(entry.value.clone()),
                // Ruby collects undeclared keyword arguments in a hash.
                None if positional.len() == 0 && !undeclared.is_empty() => {
                    Some(self.create_map(std::mem::take(&mut undeclared), span))
                }
                None if parameter.is_variadic && !(is_open && positional.len() == 0) => {
                    Some(self.create_list(positional.by_ref().collect(), span))
                }
                None => positional.next(),
            };
            let value = match argument {
                Some(value) => Some(value),
                None if is_open => self.read_injected_value(parameter, scope, span),
                None => self.evaluate_initializer(parameter, scope, span),
            };
            let value = match value {
                Some(value) if !matches!(value.data, Data::Unknown) => value,
                value => (self.create_unknown_instance(parameter, span)).unwrap_or_else(|| {
                    self.substitute_request_uri(name, value.unwrap_or_else(|| Value::unknown(span)))
                }),
            };
            values.push(value);
        }
        values
    }
}
