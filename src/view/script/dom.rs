//! Distinguishes windows from workers and ports, and resolves values to DOM elements.

use rustc_hash::FxHashMap;

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Expr, Key, Term, TermId, Value, Values};
use crate::model::facts::MessageReceiver;
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId, Op};
use crate::view::markup::{Element, Page};

/// Returns the window that `value` refers to. `event.source` is classified as unverified.
pub fn classify_window(evaluator: &Evaluator, value: Value) -> Option<MessageReceiver> {
    let classify_term = |id| classify_window(evaluator, Value::External(id));
    Some(match evaluator.get_external_term(value)? {
        Term::Window | Term::Member(_, "defaultView") => MessageReceiver::OwnWindow,
        Term::Global("parent") => MessageReceiver::Parent,
        Term::Global("top") => MessageReceiver::Top,
        Term::Global("opener") => MessageReceiver::Opener,
        Term::Member(inner, "parent" | "top") => {
            classify_term(inner).map(|_| MessageReceiver::Top)?
        }
        Term::Member(inner, "opener") => classify_term(inner).map(|_| MessageReceiver::Opener)?,
        Term::Member(_, "contentWindow") => MessageReceiver::Frame,
        Term::Member(inner, "source") if matches!(evaluator.get_term(inner), Term::Event(..)) => {
            MessageReceiver::UnverifiedSource
        }
        Term::Item(inner) | Term::Member(inner, _)
            if evaluator.get_qualified_name(inner).1 == "frames" =>
        {
            MessageReceiver::Frame
        }
        Term::Item(inner) => classify_term(inner).map(|_| MessageReceiver::Frame)?,
        Term::Call(callee, _) if evaluator.get_term(callee) == Term::Global("open") => {
            MessageReceiver::Frame
        }
        _ => return None,
    })
}

pub fn is_own_window(evaluator: &mut Evaluator, object: Expr) -> bool {
    !object.node.exists()
        || evaluator
            .eval(object)
            .iter()
            .any(|&value| classify_window(evaluator, value) == Some(MessageReceiver::OwnWindow))
}

/// Returns whether `node` is in a function that is stringified, as inline worker source is. In a
/// worker, `self` and unqualified globals do not refer to a window.
pub fn runs_in_worker(evaluator: &mut Evaluator, node: NodeId, object: NodeId) -> bool {
    let tree = evaluator.tree;
    let is_stringified = |alias: &Expr| {
        let parent = tree.parent(alias.node);
        tree.kind(parent) == Kind::Template
            || tree.op(parent) == Op::Add
            || tree.name(parent) == "toString"
            || tree.name(tree.first_child(parent)) == "String"
    };
    let has_workers = ["Worker", "SharedWorker"]
        .iter()
        .any(|name| tree.find_symbol(name).is_some());
    let mut functions = tree.ancestors(node).filter(|&ancestor| {
        tree.kind(ancestor) == Kind::Function && tree.kind(tree.parent(ancestor)) != Kind::Property
    });
    has_workers
        && tree.name(object) != "window"
        && functions.any(|function| {
            evaluator
                .run_with_budget(step_budget::SHALLOW * 4, |it| {
                    it.trace_forward_flow(Expr::without_context(function))
                })
                .0
                .iter()
                .any(is_stringified)
        })
}

pub fn index_elements_by_selector(page: &Page) -> FxHashMap<String, &Element> {
    let list_selectors = |element: &Element| {
        let classes = element.classes.iter().map(|class| format!(".{class}"));
        classes
            .chain(element.id.iter().map(|id| format!("#{id}")))
            .chain([element.tag.clone()])
            .collect::<Vec<_>>()
    };
    page.elements
        .iter()
        .rev()
        .flat_map(|element| {
            list_selectors(element)
                .into_iter()
                .map(move |selector| (selector, element))
        })
        .collect()
}

impl<'a> ScriptAnalyzer<'a> {
    pub fn is_own_window(&mut self, object: Expr, step_budget: u32) -> bool {
        self.evaluator
            .run_with_budget(step_budget, |evaluator| is_own_window(evaluator, object))
            .0
    }

    /// Returns the tag name of `element`, if it can be resolved.
    pub fn resolve_tag_name(&mut self, element: Expr) -> Option<String> {
        let values = self.evaluate_values(element, step_budget::SHALLOW);
        values.iter().find_map(|&value| self.get_tag_name(value))
    }

    pub fn get_tag_name(&mut self, value: Value) -> Option<String> {
        if let Some(element) = self.find_element(value) {
            return Some(element.tag.clone());
        }
        let (Term::Call(callee, site) | Term::New(callee, site)) =
            self.evaluator.get_external_term(value)?
        else {
            return None;
        };
        match self.get_callee_name(callee) {
            "Image" => Some("img".to_owned()),
            "Audio" => Some("audio".to_owned()),
            "createElement" | "createElementNS" | "querySelector" => {
                let index = 1 + usize::from(self.get_callee_name(callee) == "createElementNS");
                let selector = self
                    .resolve_constant_string(site.with_node(self.tree.child(site.node, index)))?;
                let tag_name = selector
                    .rsplit([' ', '>'])
                    .next()?
                    .split(['#', '.', '[', ':'])
                    .next()?;
                (!tag_name.is_empty()).then(|| tag_name.to_ascii_lowercase())
            }
            _ => None,
        }
    }

    /// Returns the values assigned to the attribute `name` of `element`, as a property or with
    /// `setAttribute`.
    pub fn resolve_attribute_values(&mut self, element: Expr, name: &'a str) -> Vec<String> {
        let tree = self.tree;
        let query = |evaluator: &mut Evaluator<'a>| {
            let mut values = Values::default();
            for element in evaluator
                .eval(element)
                .without(|value| !matches!(value, Value::External(_)))
            {
                values = evaluator.add_stored_values(values, element, Key::Named(name));
                for alias in evaluator.find_aliases(element).iter() {
                    match tree.find_method_call(alias.node) {
                        Some(("setAttribute", call))
                            if tree.literal(tree.child(call, 1)) == Some(name) =>
                        {
                            values.extend(evaluator.eval_child(alias.with_node(call), 2))
                        }
                        _ => {}
                    }
                }
            }
            evaluator.render_strings(&values)
        };
        self.evaluator
            .run_with_budget(step_budget::SHALLOW * 4, query)
            .0
    }

    /// Resolves the expression `element` to an element of the page.
    pub fn resolve_element(&mut self, element: Expr) -> Option<&'a Element> {
        let values = self.evaluate_values(element, step_budget::SHALLOW);
        values.iter().find_map(|&value| self.find_element(value))
    }

    fn find_element(&mut self, value: Value) -> Option<&'a Element> {
        let selector = match self.evaluator.get_external_term(value)? {
            Term::Global(id) => format!("#{id}"),
            Term::Call(callee, site) => {
                let prefix = match self.get_callee_name(callee) {
                    "getElementById" => "#",
                    "querySelector" => "",
                    _ => return None,
                };
                format!(
                    "{prefix}{}",
                    self.resolve_constant_string(site.with_node(self.tree.child(site.node, 1)))?
                )
            }
            _ => return None,
        };
        self.elements_by_selector.get(&selector).copied()
    }

    fn get_callee_name(&self, callee: TermId) -> &'a str {
        self.evaluator.get_qualified_name(callee).1
    }

    pub fn resolve_constant_string(&mut self, expr: Expr) -> Option<String> {
        let mut strings = self
            .evaluator
            .run_with_budget(step_budget::SHALLOW, |evaluator| {
                evaluator.eval_strings(expr)
            })
            .0;
        strings
            .pop()
            .filter(|string| strings.is_empty() && !string.contains(HOLE))
    }
}
