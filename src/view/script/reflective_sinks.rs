//! Sinks whose name does not appear at the call: computed methods, `Reflect.apply`, setters from
//! property descriptors and the constructors of functions.

use super::sinks::Sink;
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Expr, Term, TermId, Value};
use crate::source::HOLE;
use crate::syntax::Kind;

const CODE_FUNCTIONS: [&str; 2] = ["eval", "Function"];
const MARKUP_METHODS: [&str; 3] = [
    "insertAdjacentHTML",
    "setHTMLUnsafe",
    "createContextualFragment",
];
pub(super) const MARKUP_PROPERTIES: [&str; 3] = ["innerHTML", "outerHTML", "srcdoc"];

/// Whether the partly known string `pattern` may equal `name`.
fn may_equal(pattern: &str, name: &str) -> bool {
    match (pattern.split_once(HOLE), pattern.rsplit_once(HOLE)) {
        (Some((prefix, _)), Some((_, suffix))) => {
            name.starts_with(prefix) && name.ends_with(suffix)
        }
        _ => pattern == name,
    }
}

impl<'a> ScriptAnalyzer<'a> {
    /// Checks a `call` or `new` that has a tainted argument.
    pub(super) fn check_reflective_call(&mut self, call: Expr) {
        let tree = self.tree;
        let callee = call.with_node(tree.first_child(call.node));
        let is_reflect = tree.name(tree.receiver(call.node)) == "Reflect";
        let (function, is_indirect) = match (tree.kind(callee.node), tree.name(callee.node)) {
            (Kind::Member, "apply" | "construct") if is_reflect => {
                (call.with_node(tree.child(call.node, 1)), true)
            }
            (Kind::Member, name @ ("apply" | "call")) => {
                (call.with_node(tree.receiver(call.node)), name == "apply")
            }
            _ => (callee, false),
        };
        let function = self.evaluator.resolve_alias(function);
        let sink = match (tree.kind(function.node), tree.name(function.node)) {
            (Kind::Member, "constructor") if self.is_function_constructor(function) => {
                Sink::for_code("Function", call.node, call)
            }
            (Kind::Index, _) if self.may_select_sink_method(function) => Sink {
                is_uncertain: true,
                ..Sink::for_code("object[key]()", call.node, call)
            },
            _ if is_indirect && let Some(sink) = self.find_applied_sink(function, call) => sink,
            _ => return,
        };
        self.check_all_arguments(sink);
    }

    /// Checks the calls of a markup property's setter that was read from its descriptor.
    pub(super) fn check_descriptor_calls(&mut self) {
        let calls: Vec<_> = self.evaluator.flow_index.external_calls().collect();
        for call in calls {
            if let Some(site) = self.evaluator.get_term(call).call_site()
                && self.transfers.confirmed.contains(&site.node)
                && let Some(callee) = self.evaluator.get_term(call).base()
                && let Some(name) = self.find_setter_property(callee)
            {
                self.check_all_arguments(Sink::for_markup(name, site.node, site));
            }
        }
    }

    /// `sink.value` is the call whose arguments are checked.
    fn check_all_arguments(&mut self, sink: Sink) {
        let (values, _) = self
            .evaluator
            .run_with_budget(step_budget::DEEP, |evaluator| {
                evaluator.eval_all_arguments(sink.value)
            });
        self.check_sink(&Sink {
            selected_values: Some(values),
            ..sink
        });
    }

    /// The sink of `call`, which passes a list of arguments to `function`.
    fn find_applied_sink(&mut self, function: Expr, call: Expr) -> Option<Sink<'a>> {
        let values = self.evaluate_values(function, step_budget::SHALLOW * 4);
        let mut ids = values.iter().filter_map(|value| value.as_external());
        ids.find_map(|id| match self.evaluator.get_qualified_name(id) {
            ("", name) if CODE_FUNCTIONS.contains(&name) => {
                Some(Sink::for_code(name, call.node, call))
            }
            ("document", name @ ("write" | "writeln")) => {
                Some(Sink::for_markup(name, call.node, call))
            }
            (_, name) if MARKUP_METHODS.contains(&name) => {
                Some(Sink::for_markup(name, call.node, call))
            }
            _ => Some(Sink::for_markup(
                self.find_setter_property(id)?,
                call.node,
                call,
            )),
        })
    }

    /// The markup property whose descriptor is in the access path of `function`.
    fn find_setter_property(&mut self, function: TermId) -> Option<&'static str> {
        let evaluator = &self.evaluator;
        let key = evaluator.iter_term_chain(function).find_map(|id| {
            let Term::Call(callee, site) = evaluator.get_term(id) else {
                return None;
            };
            let index = match evaluator.get_qualified_name(callee).1 {
                "getOwnPropertyDescriptor" => 2,
                "__lookupSetter__" => 1,
                _ => return None,
            };
            Some(site.with_node(self.tree.child(site.node, index)))
        })?;
        let (keys, _) = self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, |evaluator| evaluator.eval_strings(key));
        (MARKUP_PROPERTIES.into_iter()).find(|name| keys.iter().any(|key| key == name))
    }

    /// Whether the `constructor` read `member` gives `Function`, or its async or generator variant.
    fn is_function_constructor(&mut self, member: Expr) -> bool {
        let tree = self.tree;
        let mut object =
            (self.evaluator).resolve_alias(member.with_node(tree.first_child(member.node)));
        if tree.kind(object.node) == Kind::Call
            && tree.name(tree.first_child(object.node)) == "getPrototypeOf"
        {
            object = object.with_node(tree.last_child(object.node));
        }
        tree.kind(object.node) == Kind::Member && tree.name(object.node) == "constructor"
            || (self.evaluate_values(object, step_budget::SHALLOW).iter())
                .any(|value| value.is_callable())
    }

    /// Whether the computed `member` of an element or the window may be a function that is a sink.
    fn may_select_sink_method(&mut self, member: Expr) -> bool {
        let tree = self.tree;
        let object = member.with_node(tree.first_child(member.node));
        let names: &[&str] = if self.is_element(object) {
            &MARKUP_METHODS
        } else if (self.evaluate_values(object, step_budget::SHALLOW).iter())
            .any(|&value| self.evaluator.get_external_term(value) == Some(Term::Window))
        {
            &CODE_FUNCTIONS
        } else {
            return false;
        };
        // `find_member_accesses` resolves a key that is a literal.
        let key = member.with_node(tree.last_child(member.node));
        let computed = (self.evaluate_values(key, step_budget::MEDIUM))
            .without(|value| matches!(value, Value::Literal(_)));
        self.may_be_any_name(&computed, names)
    }

    /// Whether the string form of any of `keys` may be one of `names`.
    pub(super) fn may_be_any_name(&mut self, keys: &[Value], names: &[&str]) -> bool {
        let (patterns, _) = self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, |evaluator| {
                evaluator.render_strings(keys)
            });
        (patterns.iter()).any(|pattern| names.iter().any(|name| may_equal(pattern, name)))
    }
}
