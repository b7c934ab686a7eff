//! Selects the code to run, and returns the protocol messages that it creates.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::interpreter::{Interpreter, Scope};
use super::ir::{Expr, Kind, Span};
use super::prefilter::{contains_identifier, is_relevant_code, is_relevant_file, references_view};
use super::program::Definition;
use super::registrations::{has_other_type, is_app, is_fully_known};
use super::role::{Role, get_role, get_uri};
use super::value::{Object, ObjectRef, Value};
use crate::source::AnalysisError;

/// How many levels of callers are searched for the arguments of a helper function.
const MAX_CALLER_DEPTH: usize = 3;

/// The steps that all callers share. Without a caller, the arguments of a helper stay unknown.
const CALLER_STEP_BUDGET: usize = 100_000;

#[derive(Clone)]
enum EntryPoint {
    Definition(Definition),
    /// The top-level statements of a file.
    Script(Vec<Expr>, Span),
}

/// The first `seed_count` sources of the program are those that passed the prefilter.
pub fn collect_messages(interpreter: &mut Interpreter, seed_count: usize) -> Vec<ObjectRef> {
    let sources = interpreter.program.sources.clone();
    let indices =
        (0..sources.len()).filter(|&it| it < seed_count || is_relevant_file(&sources[it].text));
    let mut pending = list_entry_points(interpreter, indices.collect(), is_relevant_code);
    let (mut visited, mut dispatchers) = (FxHashSet::default(), Vec::new());
    let mut helper_names = list_constant_names(interpreter);
    let mut max_step_count = usize::MAX;
    for _ in 0..=MAX_CALLER_DEPTH {
        for entry_point in pending
            .into_iter()
            .filter(|it| visited.insert((it.get_span().get_key(), it.get_variable_name())))
        {
            if interpreter.step_count > max_step_count {
                break;
            }
            let messages = entry_point.run(interpreter, None);
            if messages.iter().any(needs_caller) {
                helper_names.extend(entry_point.get_callable_name());
            }
            if messages
                .iter()
                .any(|it| is_item_without_uri(it) && !has_other_type(it))
            {
                dispatchers.push(entry_point);
            }
        }
        max_step_count = max_step_count.min(interpreter.step_count + CALLER_STEP_BUDGET);
        let helper_names = std::mem::take(&mut helper_names);
        let calls_helper = |text: &str| {
            helper_names
                .iter()
                .any(|name| contains_identifier(text, name))
        };
        let indices = (0..sources.len()).filter(|&it| calls_helper(&sources[it].text));
        pending = list_entry_points(interpreter, indices.collect(), calls_helper);
    }
    // One handler may serve every URI, so it is run for each URI that has no item yet.
    for uri in list_unserved_uris(interpreter) {
        for dispatcher in &dispatchers {
            // An item of another type comes from a branch for other resources that was not ruled out.
            for message in dispatcher
                .run(interpreter, Some(uri.clone()))
                .iter()
                .filter(|it| has_other_type(it))
            {
                message.borrow_mut().origin.request_uri = None;
            }
        }
    }
    remove_superseded(
        interpreter
            .objects
            .iter()
            .filter(|it| get_role(&it.borrow()).is_some())
            .cloned()
            .collect(),
    )
}

impl EntryPoint {
    fn get_span(&self) -> &Span {
        match self {
            Self::Definition(definition) => &definition.node.span,
            Self::Script(_, span) => span,
        }
    }

    /// Distinguishes the variables of one declaration, which share a span.
    fn get_variable_name(&self) -> Option<String> {
        match self {
            Self::Definition(Definition { node, .. })
                if let Kind::Variable(variable) = &node.kind =>
            {
                Some(variable.name.clone())
            }
            _ => None,
        }
    }

    /// Returns the name of a function whose result depends on its arguments or its receiver.
    fn get_callable_name(&self) -> Option<String> {
        let Self::Definition(Definition { node, owner }) = self else {
            return None;
        };
        let Kind::Function(function) = &node.kind else {
            return None;
        };
        (!function.parameters.is_empty() || owner.is_some()).then(|| function.name.clone())
    }

    /// Returns the messages that were created.
    fn run(&self, interpreter: &mut Interpreter, request_uri: Option<Value>) -> Vec<ObjectRef> {
        interpreter.reset_state(request_uri);
        let first_index = interpreter.objects.len();
        match self {
            Self::Script(statements, span) => {
                _ = interpreter.evaluate_statements(statements, &Scope::new(None), span)
            }
            Self::Definition(definition) => match &definition.node.kind {
                Kind::Class(class) => interpreter.register_class(class),
                Kind::Function(function) if interpreter.register_method(definition, function) => {}
                _ => _ = interpreter.run_definition(definition),
            },
        }
        let objects = interpreter.objects[first_index..].iter();
        let messages: Vec<_> = objects
            .filter(|it| get_role(&it.borrow()).is_some())
            .cloned()
            .collect();
        if interpreter.remaining_steps == 0 && messages.iter().any(|it| is_app(&it.borrow())) {
            interpreter.program.errors.push(AnalysisError::new(
                self.get_span().locate(),
                "evaluating this code exceeded the step budget",
                "Use `audit` to check its views on the live server.",
            ));
        }
        messages
    }
}

/// Parses the files at `indices` and returns their entry points whose text satisfies `predicate`.
fn list_entry_points(
    interpreter: &mut Interpreter,
    indices: Vec<usize>,
    predicate: impl Fn(&str) -> bool,
) -> Vec<EntryPoint> {
    let (mut entry_points, mut paths) = (Vec::new(), FxHashSet::default());
    for index in indices {
        let Some(file) = interpreter.program.parse_file(index) else {
            continue;
        };
        let source = interpreter.program.sources[index].clone();
        paths.insert(source.path.clone());
        let is_statement = |it: &&Expr| {
            !matches!(
                it.kind,
                Kind::Function(_) | Kind::Class(_) | Kind::Variable(_)
            )
        };
        let statements: Vec<_> = file
            .statements
            .iter()
            .filter(is_statement)
            .cloned()
            .collect();
        if statements.iter().any(|it| predicate(it.span.as_str())) {
            entry_points.push(EntryPoint::Script(
                statements,
                Span {
                    source,
                    bytes: 0..0,
                },
            ));
        }
    }
    let is_selected = |definition: &&Definition| {
        // A Rust attribute is outside the span of its function.
        let annotations = if let Kind::Function(function) = &definition.node.kind {
            &function.annotations[..]
        } else {
            &[]
        };
        paths.contains(&definition.node.span.source.path)
            && annotations
                .iter()
                .chain([&definition.node])
                .any(|it| predicate(it.span.as_str()))
    };
    entry_points.extend(
        interpreter
            .program
            .definitions
            .iter()
            .filter(is_selected)
            .cloned()
            .map(EntryPoint::Definition),
    );
    entry_points
}

/// Whether the callers of the code that created `message` may supply a missing part of a view.
fn needs_caller(message: &ObjectRef) -> bool {
    let object = message.borrow();
    let ui = object.get("_meta").and_then(|it| it.get("ui"));
    match get_role(&object) {
        Some(Role::Tool) => ui
            .and_then(|it| it.get("resourceUri"))
            .is_some_and(|it| it.as_pattern().is_none()),
        _ => (is_app(&object) || ui.is_some()) && !is_fully_known(message),
    }
}

/// Returns the names of the constants that hold a view's URI or MIME type.
fn list_constant_names(interpreter: &Interpreter) -> FxHashSet<String> {
    let get_name = |definition: &Definition| match &definition.node.kind {
        Kind::Variable(variable) if references_view(variable.value.as_ref()?.span.as_str()) => {
            Some(variable.name.clone())
        }
        _ => None,
    };
    interpreter
        .program
        .definitions
        .iter()
        .filter_map(get_name)
        .collect()
}

fn is_item_without_uri(message: &ObjectRef) -> bool {
    let message = message.borrow();
    get_role(&message) == Some(Role::Item)
        && get_uri(&message).is_none_or(|it| it.as_str().is_none())
}

fn list_unserved_uris(interpreter: &Interpreter) -> Vec<Value> {
    let list_uris = |role| {
        let messages = interpreter
            .objects
            .iter()
            .filter(move |it| get_role(&it.borrow()) == Some(role));
        messages.filter_map(|it| get_uri(&it.borrow()))
    };
    let mut seen: FxHashSet<_> = list_uris(Role::Item)
        .filter_map(|it| it.as_str().map(str::to_owned))
        .collect();
    let uris = list_uris(Role::Entry).chain(interpreter.program.list_uri_literals());
    uris.filter(|uri| uri.is_app_uri() && uri.as_str().is_some_and(|it| seen.insert(it.to_owned())))
        .collect()
}

/// Removes each message that was created again with more context: from a caller or for a request.
fn remove_superseded(messages: Vec<ObjectRef>) -> Vec<ObjectRef> {
    let get_key = |message: &Object, skipped_count: usize| {
        let call_stack: Vec<_> = message.origin.call_stack[skipped_count..]
            .iter()
            .map(Rc::as_ptr)
            .collect();
        (
            message.span.get_key(),
            message.type_name.clone(),
            call_stack,
        )
    };
    let (mut called, mut requested) = (FxHashSet::default(), FxHashSet::default());
    for message in messages.iter().map(|it| it.borrow()) {
        called.extend((1..message.origin.call_stack.len()).map(|it| get_key(&message, it)));
        requested.extend(
            message
                .origin
                .request_uri
                .as_ref()
                .map(|_| message.span.get_key()),
        );
    }
    let is_superseded = |it: &ObjectRef| {
        let message = it.borrow();
        called.contains(&get_key(&message, 0))
            || is_item_without_uri(it)
                && message.origin.request_uri.is_none()
                && requested.contains(&message.span.get_key())
    };
    messages
        .into_iter()
        .filter(|it| !is_superseded(it))
        .collect()
}
