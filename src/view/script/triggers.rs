//! Determines what triggers a piece of code: an automatic event, a user gesture, or an unknown cause.

use rustc_hash::FxHashMap;

use super::{ScriptAnalyzer, sources, step_budget};
use crate::dataflow::{CallKind, Evaluator, Expr, Invocation, Value};
use crate::model::facts::Trigger;
use crate::syntax::{Kind, NodeId};

const GESTURE_EVENTS: &str = "click dblclick doubleclick auxclick contextmenu mousedown mouseup pointerdown pointerup touchstart touchend \
    keydown keyup keypress submit change input blur focusout drop dragend paste copy cut toggle press";

/// Events that fire without user intent. Events in neither list have an unknown trigger.
const AUTOMATIC_EVENTS: &str = "load domcontentloaded readystatechange pageshow visibilitychange message resize scroll error end \
    mousemove mouseover mouseenter pointermove pointerover pointerenter mount mounted openai:set_globals \
    beforeunload unload pagehide online \
    appcreated toolresult toolinput toolinputpartial toolcancelled hostcontextchanged teardown calltool listtools";

/// A script larger than this is treated as a bundle, whether or not it is minified.
const MIN_BUNDLE_BYTES: usize = 100_000;
/// Maximum depth of the caller chains that are analyzed.
const MAX_CALLER_DEPTH: usize = 16;

/// The `click()` calls, by the [`get_access_key`] of their receiver.
pub type ClickIndex<'a> = FxHashMap<&'a str, Vec<NodeId>>;

/// Returns text that is equal for all expressions with the same access path.
fn get_access_key<'t>(evaluator: &mut Evaluator<'t>, expr: Expr) -> &'t str {
    let tree = evaluator.tree;
    let (target, _) = evaluator.run_with_budget(step_budget::SHALLOW, |it| it.resolve_alias(expr));
    match tree.kind(target.node) {
        Kind::Name | Kind::Member => tree.name(target.node),
        _ => tree.source(target.node),
    }
}

fn contains_event(events: &str, event: &str) -> bool {
    events
        .split_whitespace()
        .any(|candidate| candidate.eq_ignore_ascii_case(event))
}

/// Returns the invocations of the function that contains `code` under which `code` can run.
fn find_feasible_invocations(evaluator: &mut Evaluator, code: Expr) -> Vec<Invocation> {
    let function =
        evaluator.restrict_context(evaluator.tree.enclosing_function(code.node), code.env);
    let closure = evaluator.exit_scope(function);
    let mut invocations = evaluator.find_context_invocation(function).map_or_else(
        || evaluator.find_invocations(closure).to_vec(),
        |invocation| vec![invocation],
    );
    invocations.retain(|&invocation| {
        evaluator
            .enter_function(closure, invocation)
            .is_none_or(|env| evaluator.is_feasible(Expr { env, ..code }))
    });
    invocations
}

impl ScriptAnalyzer<'_> {
    pub fn find_trigger(&mut self, code: Expr) -> Trigger {
        let mut step_budget = step_budget::MEDIUM;
        self.find_trigger_with_budget(code, MAX_CALLER_DEPTH, &mut step_budget)
    }

    pub fn is_bundled(&self, node: NodeId) -> bool {
        let text = &self.tree.script(node).text;
        text.as_str().len() > MIN_BUNDLE_BYTES || text.is_minified_at(self.tree.span(node).start)
    }

    /// Returns whether `node` is in a bundle and no execution path to it was found.
    pub fn may_not_run(&mut self, node: NodeId) -> bool {
        self.is_bundled(node) && self.find_trigger(Expr::without_context(node)) == Trigger::Unknown
    }

    /// Returns the invocations of the function that contains `code`.
    pub fn find_callers(&mut self, code: Expr) -> Vec<Invocation> {
        let function = self.tree.enclosing_function(code.node);
        if self.tree.kind(function) != Kind::Function {
            return Vec::new();
        }
        let query = |evaluator: &mut Evaluator| find_feasible_invocations(evaluator, code);
        self.evaluator.run_with_budget(step_budget::MEDIUM, query).0
    }

    fn find_trigger_with_budget(
        &mut self,
        code: Expr,
        remaining_depth: usize,
        step_budget: &mut u32,
    ) -> Trigger {
        let function = self.tree.enclosing_function(code.node);
        if self.tree.kind(function) == Kind::Script {
            return match self.code.handlers.get(&function) {
                Some((event, element_index))
                    if contains_event(GESTURE_EVENTS, event)
                        && self.page.elements[*element_index].is_invisible =>
                {
                    Trigger::HiddenControl
                }
                Some((event, _)) if contains_event(GESTURE_EVENTS, event) => Trigger::Gesture,
                Some((event, _)) if !contains_event(AUTOMATIC_EVENTS, event) => Trigger::Unknown,
                _ => Trigger::Automatic,
            };
        }
        if let Some(&cached) = self.trigger_cache.get(&code) {
            return cached;
        }
        if remaining_depth == 0 || *step_budget == 0 {
            return Trigger::Unknown;
        }
        *step_budget -= 1;
        self.trigger_cache.insert(code, Trigger::Unknown);
        let trigger = self.find_callers_trigger(code, remaining_depth - 1, step_budget);
        if trigger == Trigger::Unknown && *step_budget == 0 {
            self.trigger_cache.remove(&code);
        } else {
            self.trigger_cache.insert(code, trigger);
        }
        trigger
    }

    fn find_callers_trigger(
        &mut self,
        code: Expr,
        remaining_depth: usize,
        step_budget: &mut u32,
    ) -> Trigger {
        let tree = self.tree;
        let function = tree.enclosing_function(code.node);
        if sources::find_tool_handler_source(tree, function).is_some() {
            return self.find_trigger_with_budget(
                code.with_node(function),
                remaining_depth,
                step_budget,
            );
        }
        let query = |evaluator: &mut Evaluator| find_feasible_invocations(evaluator, code);
        let (invocations, steps_used) = self.evaluator.run_counting_steps(*step_budget, query);
        *step_budget -= steps_used;
        // An event emitter calls all subscribers from one site, so mixed triggers are inconclusive.
        let is_dispatch =
            tree.first_child(tree.first_child(function)).exists() && self.is_dynamic_dispatch(code);
        let mut triggers = Vec::new();
        for invocation in invocations {
            triggers.push(self.find_invocation_trigger(invocation, remaining_depth, step_budget));
            if triggers.contains(&Trigger::Automatic) && !is_dispatch {
                break;
            }
        }
        let is_mixed =
            triggers.contains(&Trigger::Automatic) && triggers.contains(&Trigger::Gesture);
        triggers
            .into_iter()
            .min()
            .filter(|_| !(is_dispatch && is_mixed))
            .unwrap_or(Trigger::Unknown)
    }

    /// Returns whether `code` calls a function selected by indexing or iteration.
    fn is_dynamic_dispatch(&self, code: Expr) -> bool {
        let tree = self.tree;
        let callee = tree.first_child(code.node);
        let in_loop = tree
            .ancestors(code.node)
            .take_while(|&ancestor| tree.kind(ancestor) != Kind::Function)
            .any(|ancestor| tree.kind(ancestor) == Kind::ForEach);
        tree.kind(callee) == Kind::Index || tree.name(callee) == "forEach" || in_loop
    }

    fn find_invocation_trigger(
        &mut self,
        invocation: Invocation,
        remaining_depth: usize,
        step_budget: &mut u32,
    ) -> Trigger {
        let (tree, site) = (self.tree, invocation.site);
        match self.get_event_name(invocation) {
            // The host or the model calls the view's own tools and request handlers.
            _ if invocation.call_kind == CallKind::Callback
                && sources::find_callback_source(tree, site.node).is_some() =>
            {
                self.find_trigger_with_budget(site, remaining_depth, step_budget)
            }
            Some(event) if contains_event(GESTURE_EVENTS, &event) => {
                self.find_gesture_trigger(site, remaining_depth, step_budget)
            }
            Some(event) if !contains_event(AUTOMATIC_EVENTS, &event) => Trigger::Unknown,
            // A conditional effect with dependencies may depend on state that a gesture sets.
            _ if tree.name(tree.first_child(site.node)).ends_with("Effect")
                && tree.first_child(tree.child(site.node, 2)).exists()
                && self.is_conditional(tree.child(site.node, 1)) =>
            {
                Trigger::Unknown
            }
            None if invocation.call_kind == CallKind::Callback && !self.is_scheduler(site) => {
                Trigger::Unknown
            }
            _ => self.find_trigger_with_budget(site, remaining_depth, step_budget),
        }
    }

    /// Returns whether the callee of `call` is a platform function, which is assumed to invoke its
    /// callback.
    pub(super) fn is_scheduler(&mut self, call: Expr) -> bool {
        let name = self.evaluator.get_callee_name(call.node);
        self.evaluator.is_modeled(name)
            || self
                .evaluator
                .run_with_budget(step_budget::SHALLOW, |evaluator| {
                    evaluator.eval_child(call, 0)
                })
                .0
                .iter()
                .any(|callee| matches!(callee, Value::External(_)))
    }

    fn is_conditional(&self, function: NodeId) -> bool {
        self.tree
            .local_descendants(function)
            .any(|node| self.tree.is_branch(node))
    }

    fn get_event_name(&mut self, invocation: Invocation) -> Option<String> {
        let (tree, site) = (self.tree, invocation.site);
        match invocation.call_kind {
            CallKind::Handler => {
                let key = tree.name(if tree.kind(site.node) == Kind::Property {
                    site.node
                } else {
                    tree.first_child(site.node)
                });
                Some(
                    key.trim_start_matches(['$', '_'])
                        .trim_start_matches("on")
                        .trim_end_matches("Capture")
                        .to_owned(),
                )
            }
            CallKind::Callback if tree.name(tree.first_child(site.node)) == "addEventListener" => {
                Some(
                    self.resolve_constant_string(site.with_node(tree.child(site.node, 1)))
                        .unwrap_or_default(),
                )
            }
            CallKind::Callback
                if !tree
                    .name(tree.first_child(site.node))
                    .starts_with("replace") =>
            {
                tree.arguments(site.node)
                    .take(2)
                    .find_map(|argument| tree.literal(argument))
                    .map(str::to_owned)
            }
            _ => None,
        }
    }

    /// Returns the `click()` calls whose receiver may be `control`.
    fn find_scripted_clicks(&mut self, control: Expr) -> Vec<NodeId> {
        let (tree, evaluator) = (self.tree, &mut self.evaluator);
        let index = self.click_index.get_or_insert_with(|| {
            let mut index = ClickIndex::default();
            let members = tree.key_nodes_named("click");
            for call in members.filter_map(|member| tree.find_call_by_callee(member)) {
                let key = get_access_key(evaluator, Expr::without_context(tree.receiver(call)));
                index.entry(key).or_default().push(call);
            }
            index
        });
        if index.is_empty() || !control.node.exists() {
            return Vec::new();
        }
        index
            .get(get_access_key(evaluator, control))
            .cloned()
            .unwrap_or_default()
    }

    fn find_gesture_trigger(
        &mut self,
        registration: Expr,
        remaining_depth: usize,
        step_budget: &mut u32,
    ) -> Trigger {
        let tree = self.tree;
        // A library control that the app never instantiates cannot receive a gesture.
        let in_class =
            tree.kind(tree.parent(tree.parent(tree.this_scope(registration.node)))) == Kind::Class;
        if in_class
            && tree.kind(registration.node) != Kind::Property
            && self.find_trigger_with_budget(registration, remaining_depth, step_budget)
                == Trigger::Unknown
        {
            return Trigger::Unknown;
        }
        let control = registration.with_node(tree.receiver(registration.node));
        for click in self.find_scripted_clicks(control) {
            let is_on_control = self
                .evaluator
                .run_with_budget(step_budget::SHALLOW, |evaluator| {
                    evaluator
                        .is_same_access_path(control, Expr::without_context(tree.receiver(click)))
                })
                .0;
            if is_on_control
                && self.find_trigger_with_budget(
                    Expr::without_context(click),
                    remaining_depth,
                    step_budget,
                ) == Trigger::Automatic
            {
                return Trigger::Automatic;
            }
        }
        if self
            .resolve_element(control)
            .is_some_and(|element| element.is_invisible)
        {
            Trigger::HiddenControl
        } else {
            Trigger::Gesture
        }
    }
}
