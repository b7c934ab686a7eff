//! Models the browser for the evaluator, by combining the sources, the DOM and the library models.

use super::component_templates::{is_render_function, resolve_template_variable};
use super::sources::{self, create_taint};
use super::{dom, dom_state, dom_strings};
use crate::dataflow::{
    CallKind, Evaluator, Expr, Intrinsic, Invocation, Key, Platform, SanitizationFlags, Taint,
    Term, TermId, Value, Values,
};
use crate::libraries::{LibraryResolver, find_intrinsic};
use crate::model::facts::TaintSource;
use crate::syntax::{Kind, NodeId};
use crate::view::script_loader::DocumentScripts;

pub const MESSAGE_EVENT: &str = "message";
/// The event passed to the handler being analyzed, as opposed to any earlier message.
pub const CURRENT_MESSAGE_EVENT: &str = "this message";
pub const OPENAI_GLOBALS_EVENT: &str = "openai:set_globals";
/// The pseudo-event for the component instance that a compiled template receives.
const RENDER_CONTEXT: &str = "being rendered";
/// The model of the standard globals.
const PLATFORM_PACKAGE: &str = "web-platform";

pub struct BrowserPlatform<'c> {
    code: &'c DocumentScripts,
    pub libraries: LibraryResolver<'c>,
    /// The props that are sinks, in order. Only a template that has one is resolved.
    pub sink_props: Vec<NodeId>,
}

impl<'c> BrowserPlatform<'c> {
    pub fn new(code: &'c DocumentScripts, libraries: LibraryResolver<'c>) -> Self {
        let tree = &code.tree;
        let keys = ["innerHTML", "srcdoc", "href", "src"]
            .into_iter()
            .flat_map(|key| tree.key_nodes_named(key));
        let mut sink_props: Vec<_> = keys
            .filter(|&node| tree.kind(node) == Kind::Property)
            .collect();
        sink_props.sort_unstable();
        Self {
            code,
            libraries,
            sink_props,
        }
    }

    /// Whether `id` may be a DOM node: it comes from the platform, or from a global without a model,
    /// which may be an element's id.
    pub fn is_platform_term(&self, evaluator: &Evaluator, id: TermId) -> bool {
        match self.libraries.find_model(evaluator, id) {
            Some(model) => model.package == PLATFORM_PACKAGE,
            None => !matches!(evaluator.get_root_term(id), Term::Package(_)),
        }
    }

    /// Whether `call` is `on` of a package without a model, whose events are not the DOM's.
    fn is_unmodeled_emitter(&self, evaluator: &mut Evaluator, call: Expr) -> bool {
        let callee = call.with_node(evaluator.tree.first_child(call.node));
        let is_subscription = evaluator.is_taint_mode() && evaluator.tree.name(callee.node) == "on";
        is_subscription
            && evaluator
                .eval_child(callee, 0)
                .iter()
                .filter_map(|emitter| emitter.as_external())
                .any(|id| {
                    !self.is_platform_term(evaluator, id)
                        && self.libraries.find_model(evaluator, id).is_none()
                })
    }

    fn has_sink_prop(&self, function: NodeId) -> bool {
        let next = self
            .sink_props
            .get(self.sink_props.partition_point(|&prop| prop < function));
        next.is_some_and(|&prop| self.code.tree.contains(function, prop))
    }
}

impl Platform for BrowserPlatform<'_> {
    fn get_intrinsic(&self, function_name: &str) -> Option<Intrinsic> {
        find_intrinsic(function_name)
    }

    fn resolve_library_value(&self, evaluator: &mut Evaluator, node: NodeId) -> Option<TermId> {
        self.libraries.resolve_bundled_value(evaluator, node)
    }

    fn is_library_code(&self, node: NodeId) -> bool {
        self.libraries.bundle.find_package_at(node).is_some()
    }

    fn unwrap_external(&self, evaluator: &mut Evaluator, term: TermId) -> Option<Values> {
        self.libraries.eval_summarized(evaluator, term)
    }

    fn is_modeled_path(&self, evaluator: &Evaluator, term: TermId) -> bool {
        self.libraries.is_library_method(evaluator, term)
    }

    fn eval_external(&self, evaluator: &mut Evaluator, term: TermId) -> Option<Values> {
        dom_strings::eval_concatenated_url(evaluator, term)
            .or_else(|| self.libraries.eval_external(evaluator, term))
    }

    fn eval_external_contents(&self, evaluator: &mut Evaluator, term: TermId) -> Values {
        match evaluator.get_root_term(term) {
            Term::Event(..) => Values::default(),
            _ if let Some(values) = dom_strings::eval_response_contents(evaluator, term) => values,
            _ => {
                let contents = self.libraries.eval_contents(evaluator, term);
                dom_strings::refine_url_contents(evaluator, term, contents)
            }
        }
    }

    fn eval_validated_field<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        taint: Taint,
        schema: TermId,
        key: Key<'t>,
    ) -> Option<Values> {
        self.libraries
            .eval_validated_field(evaluator, taint, schema, key)
    }

    fn eval_call(&self, evaluator: &mut Evaluator, site: Expr) -> Option<Values> {
        let tree = evaluator.tree;
        match tree.name(tree.first_child(site.node)) {
            _ if sources::is_request(tree, site.node) => {
                Some(create_taint(evaluator, TaintSource::ToolResult, site.node))
            }
            // Validation in the SDK is not part of any other fact, and is expensive to evaluate.
            "safeParse" if !evaluator.is_taint_mode() => Some(Values::unknown()),
            "getAttribute" if evaluator.is_taint_mode() => {
                let mut values =
                    dom_state::eval_attribute(evaluator, tree.literal(tree.child(site.node, 1))?);
                values.insert(evaluator.intern_external(Term::Event(site.node, "attribute")));
                Some(values)
            }
            _ => None,
        }
    }

    fn eval_external_call(
        &self,
        evaluator: &mut Evaluator,
        callee: TermId,
        site: Expr,
    ) -> Option<Values> {
        match evaluator.get_qualified_name(callee).1 {
            "createHTML" | "createScript" | "createScriptURL" => {
                Some(dom_strings::eval_policy_call(evaluator, callee, site))
            }
            "appendChild" => Some(evaluator.eval_child(site, 1)),
            _ if self
                .libraries
                .find_model(evaluator, callee)
                .is_some_and(|model| model.package != PLATFORM_PACKAGE) =>
            {
                None
            }
            name => sources::find_function_source(evaluator, name, site)
                .map(|source| create_taint(evaluator, source, site.node)),
        }
    }

    fn eval_method_call(
        &self,
        evaluator: &mut Evaluator,
        receiver: Value,
        name: &str,
        site: Expr,
    ) -> Option<Values> {
        (receiver == Value::Unknown && name == "callTool")
            .then(|| create_taint(evaluator, TaintSource::ToolResult, site.node))
    }

    fn eval_external_member<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        object: TermId,
        key: Key<'t>,
        access: Expr,
    ) -> Option<Values> {
        let source = match (evaluator.get_term(object), key) {
            (Term::Event(_, MESSAGE_EVENT | CURRENT_MESSAGE_EVENT), Key::Named("data")) => {
                TaintSource::Message
            }
            (Term::Event(..), Key::Named("originalEvent")) => {
                return Some(Value::External(object).into());
            }
            (Term::Event(_, OPENAI_GLOBALS_EVENT), Key::Named("detail"))
            | (Term::Global("openai"), Key::Any) => TaintSource::ToolResult,
            (Term::Event(_, RENDER_CONTEXT), Key::Named(name)) => {
                return Some(resolve_template_variable(evaluator, name));
            }
            (
                Term::Event(_, "error" | "unhandledrejection"),
                Key::Named(name @ ("message" | "error" | "reason")),
            ) if evaluator.is_taint_mode() => {
                let mut values = evaluator.eval_indexed_exceptions(access.node);
                values.extend(evaluator.eval_term(Term::Member(object, name)));
                return Some(values);
            }
            (Term::Event(_, event), Key::Named("detail")) => {
                return Some(dom_state::eval_event_detail(evaluator, event));
            }
            (Term::Global("openai"), Key::Named(name))
                if let Some(source) = sources::find_openai_source(name) =>
            {
                source
            }
            (_, Key::Named(name))
                if let Some(values) = sources::eval_persisted_state(evaluator, name) =>
            {
                return Some(values);
            }
            (Term::Call(callee, _), Key::Named("innerHTML" | "outerHTML"))
                if evaluator.get_qualified_name(callee).1 == "createElement" =>
            {
                return Some(dom_state::eval_serialized_element(
                    evaluator,
                    Value::External(object),
                    access,
                ));
            }
            (Term::New(class, site), Key::Named("innerHTML"))
                if evaluator.get_qualified_name(class).1 == "Option" =>
            {
                let text = evaluator.eval_part(site.with_node(evaluator.tree.child(site.node, 1)));
                return Some(evaluator.derive_string(text, SanitizationFlags::ANGLE_BRACKET));
            }
            // No sink has checked the markup of a parsed document.
            (_, Key::Named("innerHTML" | "outerHTML"))
                if dom_state::find_parse_call(evaluator, object).is_some() =>
            {
                return None;
            }
            // Reading markup back and assigning it again adds nothing to the first assignment.
            (_, Key::Named(name @ ("innerHTML" | "outerHTML"))) => {
                return Some(
                    evaluator
                        .intern_external(Term::Event(access.node, name))
                        .into(),
                );
            }
            (Term::Window, _) | (_, Key::Named("current")) => return None,
            (_, Key::Named(name))
                if evaluator.is_taint_mode() && self.is_platform_term(evaluator, object) =>
            {
                let mut values =
                    dom_state::eval_element_property(evaluator, object, name, access.node);
                if matches!(evaluator.get_term(object), Term::Event(..)) {
                    values.extend(dom_state::eval_event_field(evaluator, name));
                }
                if values.is_empty() {
                    return None;
                }
                values.extend(evaluator.eval_term(Term::Member(object, name)));
                return Some(values);
            }
            _ => return None,
        };
        Some(create_taint(evaluator, source, access.node))
    }

    fn eval_callback_argument(
        &self,
        evaluator: &mut Evaluator,
        invocation: Invocation,
        index: usize,
    ) -> Option<Values> {
        let (tree, site) = (evaluator.tree, invocation.site);
        let (event, target) = match (invocation.call_kind, tree.kind(site.node)) {
            _ if let Some(source) =
                sources::find_callback_source(tree, site.node).filter(|_| index == 0) =>
            {
                return Some(create_taint(evaluator, source, site.node));
            }
            _ if index > 0 => return None,
            (CallKind::Handler, Kind::Assign) => (
                tree.name(tree.first_child(site.node)).strip_prefix("on")?,
                tree.receiver(site.node),
            ),
            (CallKind::Handler, _) => (tree.name(site.node).strip_prefix("on")?, site.node),
            _ if !matches!(
                tree.name(tree.first_child(site.node)),
                "addEventListener" | "on"
            ) =>
            {
                return None;
            }
            _ => {
                let event = evaluator
                    .eval_child(site, 1)
                    .iter()
                    .filter_map(|&value| {
                        if let Value::Literal(node) = value {
                            Some(tree.name(node))
                        } else {
                            None
                        }
                    })
                    .max_by_key(|&name| name == MESSAGE_EVENT)?;
                (event, tree.receiver(site.node))
            }
        };
        if let Some(source) = sources::find_event_source(&event.to_ascii_lowercase()) {
            return Some(create_taint(evaluator, source, site.node));
        }
        if event != MESSAGE_EVENT && self.is_unmodeled_emitter(evaluator, site) {
            return None;
        }
        let is_wrapped =
            tree.name(tree.first_child(site.node)) == "on" && tree.kind(target) == Kind::Call;
        let target = if is_wrapped {
            tree.last_child(target)
        } else {
            target
        };
        let is_modeled = event != MESSAGE_EVENT
            || !self.code.is_in_worker_script(site.node)
                && !dom::runs_in_worker(evaluator, site.node, target)
                && dom::is_own_window(evaluator, site.with_node(target));
        is_modeled.then(|| {
            evaluator
                .intern_external(Term::Event(site.node, event))
                .into()
        })
    }

    fn eval_parameter(&self, evaluator: &mut Evaluator, function: Expr) -> Option<Values> {
        let tree = evaluator.tree;
        let property = tree.parent(function.node);
        if let Some(source) = sources::find_tool_handler_source(tree, function.node) {
            return Some(create_taint(evaluator, source, property));
        }
        if tree.name(property) == "attributeChangedCallback" {
            return Some(dom_state::eval_observed_attributes(
                evaluator,
                tree.parent(property),
            ));
        }
        (self.has_sink_prop(function.node) && is_render_function(evaluator, function)).then(|| {
            evaluator
                .intern_external(Term::Event(function.node, RENDER_CONTEXT))
                .into()
        })
    }

    fn is_boundary(&self, name: &str) -> bool {
        name.strip_prefix("on")
            .and_then(sources::find_event_source)
            .is_some()
            || sources::REQUEST_METHODS.contains(&name)
            || sources::SUBSCRIPTION_METHODS
                .iter()
                .any(|(method, _)| *method == name)
            || matches!(
                name,
                "onhostcontextchanged" | "onteardown" | "updateModelContext" | "safeParse"
            )
    }

    fn eval_global(&self, evaluator: &mut Evaluator, name: Expr) -> Option<Values> {
        let tree = evaluator.tree;
        let root = tree.script(name.node).root;
        if self.code.directives.contains(&root) {
            return Some(resolve_template_variable(evaluator, tree.name(name.node)))
                .filter(|values| !values.is_empty());
        }
        let (event, _) = self
            .code
            .handlers
            .get(&root)
            .filter(|_| tree.name(name.node) == "event")?;
        (event == MESSAGE_EVENT).then(|| {
            evaluator
                .intern_external(Term::Event(root, CURRENT_MESSAGE_EVENT))
                .into()
        })
    }
}
