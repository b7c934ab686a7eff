//! Scans the parts of a string for tainted data that is not escaped for its injection context.

use rustc_hash::{FxHashMap, FxHashSet};

use super::html_context::TokenizerState;
use super::injection::Injection;
use crate::dataflow::{Evaluator, Part, SanitizationFlags, Taint, Text, TextId, Value, Values};
use crate::model::facts::{InjectionContext, TaintFlow};
use crate::source::Location;
use crate::syntax::NodeId;

/// Maximum number of distinct tokenizer states tracked across branches.
const MAX_STATES: usize = 4;

/// Returns the first flow of tainted data in `markup` that is not escaped for its context.
pub fn find_injection(
    evaluator: &mut Evaluator,
    markup: &Part,
    sink: &str,
    location: Location,
) -> Option<TaintFlow> {
    let result = scan_string(evaluator, markup, &TokenizerState::default());
    Some(result.injection?.to_flow(evaluator, sink, location))
}

#[derive(Default)]
pub struct ScanResult {
    /// The first of the most certain injections.
    pub injection: Option<Injection>,
    /// The parts whose value is unknown and would be an injection if it were tainted.
    pub unknown_parts: Vec<NodeId>,
    /// The parts that are always `undefined`. No app prints that, so a definition was missed.
    pub undefined_parts: Vec<NodeId>,
    /// Some part comes from outside the analyzed code.
    pub has_external_part: bool,
}

pub fn scan_string(
    evaluator: &mut Evaluator,
    part: &Part,
    initial_state: &TokenizerState,
) -> ScanResult {
    let mut scanner = InjectionScanner {
        evaluator,
        state_cache: FxHashMap::default(),
        visited_containers: FxHashSet::default(),
        result: ScanResult::default(),
    };
    scanner.scan_part(part, initial_state, SanitizationFlags::empty());
    if part.values.is_empty() {
        scanner.result.undefined_parts.push(part.node);
    }
    scanner.result
}

struct InjectionScanner<'s, 't> {
    evaluator: &'s mut Evaluator<'t>,
    state_cache: FxHashMap<(TextId, TokenizerState, SanitizationFlags), Vec<TokenizerState>>,
    visited_containers: FxHashSet<(Value, TokenizerState, SanitizationFlags)>,
    result: ScanResult,
}

impl InjectionScanner<'_, '_> {
    /// Returns the possible tokenizer states after `part`.
    fn scan_part(
        &mut self,
        part: &Part,
        state: &TokenizerState,
        sanitization: SanitizationFlags,
    ) -> Vec<TokenizerState> {
        let mut states = Vec::new();
        if part.values.as_single() == Some(Value::Undefined)
            && state.find_injection_context(sanitization).is_some()
        {
            self.result.undefined_parts.push(part.node);
        }
        for &value in part.values.iter() {
            let next_states = self.scan_value(value, part.node, state, sanitization);
            merge_states(&mut states, next_states);
        }
        if states.is_empty() {
            vec![state.clone()]
        } else {
            states
        }
    }

    fn scan_value(
        &mut self,
        value: Value,
        node: NodeId,
        state: &TokenizerState,
        sanitization: SanitizationFlags,
    ) -> Vec<TokenizerState> {
        let is_injectable = || state.find_injection_context(sanitization).is_some();
        match value {
            _ if self.result.injection.is_some_and(Injection::is_conclusive) => {}
            Value::Literal(literal) => {
                return self.scan_text(state, sanitization, self.evaluator.tree.name(literal));
            }
            Value::Text(id) => return self.scan_composite_text(id, state, sanitization),
            Value::Tainted(taint) => {
                let taint = taint.with_sanitization(sanitization);
                match state.find_injection_context(taint.sanitization) {
                    Some(InjectionContext::UrlAttribute) => {
                        return self.scan_text(&state.with_link(taint, node), sanitization, "x");
                    }
                    Some(context) => self.record_injection(taint, context, node),
                    None => {}
                }
            }
            Value::Unknown if is_injectable() => self.result.unknown_parts.push(node),
            Value::List(_) | Value::Object(_) | Value::Instance(_) | Value::External(_)
                if is_injectable()
                    && self
                        .visited_containers
                        .insert((value, state.clone(), sanitization)) =>
            {
                self.result.has_external_part |= matches!(value, Value::External(_));
                let values = self
                    .eval_string_form(value, sanitization)
                    .without(|element| matches!(element, Value::Literal(_)));
                self.scan_part(&Part { node, values }, state, sanitization);
            }
            Value::Unknown
            | Value::List(_)
            | Value::Object(_)
            | Value::Instance(_)
            | Value::External(_) => {}
            // The string form of these values contains no data.
            Value::Undefined
            | Value::Null
            | Value::Bool(_)
            | Value::Number(_)
            | Value::Scalar
            | Value::Regex(_)
            | Value::Function(_)
            | Value::BoundFunction(_)
            | Value::Class(_)
            | Value::Namespace(_) => {}
        }
        self.scan_text(state, sanitization, "x")
    }

    /// The values that appear in the string form of `container`.
    fn eval_string_form(&mut self, container: Value, sanitization: SanitizationFlags) -> Values {
        let evaluator = &mut *self.evaluator;
        match container {
            _ if !evaluator.consume_step() => Values::unknown(),
            Value::External(id) => evaluator.eval_external_contents(id),
            // An object's properties appear only if a function such as `JSON.stringify` serialized it.
            Value::Object(_) | Value::Instance(_) => {
                let mut values = evaluator.eval_conversions(container);
                let assigned_methods = evaluator.read_named_property(&[container], "toString");
                values.extend(evaluator.invoke_protocol_methods(assigned_methods));
                if !sanitization.is_empty() {
                    values.extend(evaluator.eval_elements(&[container]));
                    values.extend(
                        evaluator
                            .eval_key_strings(container)
                            .without(|key| key == Value::Unknown),
                    );
                }
                values
            }
            _ => evaluator.eval_elements(&[container]),
        }
    }

    fn scan_composite_text(
        &mut self,
        id: TextId,
        state: &TokenizerState,
        sanitization: SanitizationFlags,
    ) -> Vec<TokenizerState> {
        let key = (id, state.clone(), sanitization);
        if let Some(states) = self.state_cache.get(&key) {
            return states.clone();
        }
        let states = match self.evaluator.get_text(id).clone() {
            Text::Mapped(text) => self.scan_text(state, sanitization, text.as_str()),
            Text::Derived {
                input,
                sanitization: added_flags,
            } => self.scan_part(&input, state, sanitization | added_flags),
            Text::Concatenation(parts) => parts.iter().fold(vec![state.clone()], |states, part| {
                let mut next_states = Vec::new();
                for state in &states {
                    merge_states(&mut next_states, self.scan_part(part, state, sanitization));
                }
                next_states
            }),
        };
        self.state_cache.insert(key, states.clone());
        states
    }

    fn scan_text(
        &mut self,
        state: &TokenizerState,
        sanitization: SanitizationFlags,
        text: &str,
    ) -> Vec<TokenizerState> {
        let mut next = state.clone();
        let is_escaped = sanitization.contains(SanitizationFlags::ANGLE_BRACKET);
        if let Some((taint, node)) = next.consume_text(if is_escaped { "x" } else { text }) {
            self.record_injection(taint, InjectionContext::UrlAttribute, node);
            next = TokenizerState::default();
        }
        vec![next]
    }

    fn record_injection(&mut self, taint: Taint, context: InjectionContext, node: NodeId) {
        let injection = Injection {
            taint,
            context,
            node,
        };
        // Code and URL sinks test for a string in order to accept functions and objects.
        let is_harmless = injection.is_non_string()
            && matches!(
                context,
                InjectionContext::Code | InjectionContext::Link | InjectionContext::Navigation
            );
        if !is_harmless
            && self
                .result
                .injection
                .is_none_or(|earlier| earlier.get_rank() < injection.get_rank())
        {
            self.result.injection = Some(injection);
        }
    }
}

fn merge_states(states: &mut Vec<TokenizerState>, additions: Vec<TokenizerState>) {
    for state in additions {
        if !states.contains(&state) && states.len() < MAX_STATES {
            states.push(state);
        }
    }
}
