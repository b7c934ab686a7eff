//! A condition domain that tracks what a message handler's conditions prove about the sender.

use super::browser::{CURRENT_MESSAGE_EVENT, MESSAGE_EVENT};
use super::message::{
    EventPart, classify_event_expression, classify_event_value, evaluate_with_budget,
    find_stored_origin_registration, reads_message_data, references_sender,
};
use super::null_source::admits_null_source;
use super::origins::{self, OriginComponent};
use super::{async_guards, dom};
use crate::dataflow::{AtomicCondition, ConditionDomain, Evaluator, Expr, Value, Values};
use crate::model::facts::NULL_SOURCE_BYPASS;
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId, Op};

/// Maximum nesting of the helpers that an awaited result is traced through.
const MAX_AWAIT_DEPTH: usize = 2;

/// Bit flags for the checks that one path through a handler has passed.
pub mod check_flags {
    pub const SOURCE: u32 = 1;
    pub const ORIGIN: u32 = 1 << 1;
    pub const LITERAL_ORIGIN: u32 = 1 << 2;
    /// The origin equals the origin stored from an earlier message.
    pub const PINNED_ORIGIN: u32 = 1 << 3;
    pub const WEAK_ORIGIN: u32 = 1 << 4;
    /// The path is control-dependent on the message data.
    pub const DATA_DEPENDENT: u32 = 1 << 5;
    /// A sender check failed.
    pub const REJECTED: u32 = 1 << 6;
}

/// A set of paths: bit `n` represents the paths whose combined [`check_flags`] flags equal `n`.
#[derive(Clone, Copy, PartialEq)]
pub struct PathSet(u128);

impl PathSet {
    const fn from_flags(flags: u32) -> Self {
        Self(1 << flags)
    }

    pub fn iter(self) -> impl Iterator<Item = u32> + Clone {
        std::iter::successors(Some(self.0), |&rest| Some(rest & rest.wrapping_sub(1)))
            .take_while(|&rest| rest != 0)
            .map(u128::trailing_zeros)
    }
}

#[derive(Default)]
pub struct SenderCheckDomain {
    pub weak_check: Option<(NodeId, String)>,
    pub literal_origins: Vec<String>,
    await_depth: usize,
}

impl SenderCheckDomain {
    fn classify_comparison(
        &mut self,
        evaluator: &mut Evaluator,
        part: EventPart,
        other: Expr,
        values: &Values,
    ) -> Option<u32> {
        let tree = evaluator.tree;
        let non_nullish = values.clone().without(Value::is_nullish);
        let is_event_part = |evaluator: &mut Evaluator, event_name| {
            non_nullish
                .iter()
                .all(|&value| classify_event_value(evaluator, value, event_name).is_some())
        };
        if non_nullish.has_taint()
            || !values.is_empty() && is_event_part(evaluator, CURRENT_MESSAGE_EVENT)
        {
            return None;
        }
        if part == EventPart::Source {
            if admits_null_source(evaluator, other, values) {
                return Some(self.record_null_source(tree.parent(other.node)));
            }
            // Comparing with a source stored from an earlier message would trust the first sender.
            return (values.is_empty() || !is_event_part(evaluator, MESSAGE_EVENT))
                .then_some(check_flags::SOURCE);
        }
        if non_nullish
            .iter()
            .any(|&value| find_stored_origin_registration(evaluator, value).is_some())
        {
            return Some(check_flags::PINNED_ORIGIN);
        }
        let strings = evaluator.render_strings(&non_nullish);
        if strings.iter().any(|origin| origin == "null") {
            self.weak_check = Some((tree.parent(other.node), "null".to_owned()));
            return Some(check_flags::WEAK_ORIGIN);
        }
        if strings.is_empty()
            || strings.iter().any(|origin| origin.contains(HOLE))
            || part != EventPart::OriginString(OriginComponent::Origin)
        {
            return Some(check_flags::ORIGIN);
        }
        for origin in strings {
            if !self.literal_origins.contains(&origin) {
                self.literal_origins.push(origin);
            }
        }
        Some(check_flags::LITERAL_ORIGIN)
    }

    fn analyze_equality(
        &mut self,
        evaluator: &mut Evaluator,
        left: Expr,
        right: Expr,
        is_equal: bool,
    ) -> Option<PathSet> {
        let tree = evaluator.tree;
        for (operand, other) in [(left, right), (right, left)] {
            let is_nullish = matches!(tree.kind(other.node), Kind::Null | Kind::Undefined)
                || tree.kind(other.node) == Kind::Name && tree.name(other.node) == "undefined";
            if is_nullish || tree.literal(other.node) == Some("") {
                let comparison = tree.source(tree.parent(other.node));
                let is_strict = comparison.contains("===") || comparison.contains("!==");
                let matches_null = tree.kind(other.node) == Kind::Null || is_nullish && !is_strict;
                return is_equal
                    .then(|| self.analyze_empty_case(evaluator, operand, matches_null))?;
            }
            if let Some(part) = classify_event_expression(evaluator, operand)
                .filter(|&part| part != EventPart::Event)
            {
                let flags = if is_shared_origin_pin(evaluator, other, part) {
                    check_flags::PINNED_ORIGIN
                } else {
                    let values = evaluator.eval(other);
                    self.classify_comparison(evaluator, part, other, &values)?
                };
                return Some(PathSet::from_flags(if is_equal {
                    flags
                } else {
                    check_flags::REJECTED
                }));
            }
        }
        let (left, right) = (
            evaluator.resolve_alias(left).node,
            evaluator.resolve_alias(right).node,
        );
        ((tree.literal(left)? == tree.literal(right)?) != is_equal).then_some(Self::UNREACHABLE)
    }

    /// Records that `check` passes a null source, which a sender gets by removing its own frame.
    fn record_null_source(&mut self, check: NodeId) -> u32 {
        self.weak_check
            .get_or_insert_with(|| (check, NULL_SOURCE_BYPASS.to_owned()));
        check_flags::WEAK_ORIGIN
    }

    /// Returns the paths that are possible when `expr` is empty, which includes null if `matches_null`.
    fn analyze_empty_case(
        &mut self,
        evaluator: &mut Evaluator,
        expr: Expr,
        matches_null: bool,
    ) -> Option<PathSet> {
        if !matches!(evaluator.tree.kind(expr.node), Kind::Name | Kind::Member) {
            return None;
        }
        if matches_null && classify_event_expression(evaluator, expr) == Some(EventPart::Source) {
            return Some(PathSet::from_flags(self.record_null_source(expr.node)));
        }
        analyze_empty_value(evaluator, expr)
    }

    fn classify_partial_match(&mut self, call: NodeId, bypass_origin: Option<String>) -> u32 {
        match bypass_origin {
            Some(origin) => {
                self.weak_check = Some((call, origin));
                check_flags::WEAK_ORIGIN
            }
            None => check_flags::ORIGIN,
        }
    }

    /// If `call` tests the sender, returns the flags that hold when it returns `true`.
    fn classify_call(
        &mut self,
        evaluator: &mut Evaluator,
        call: Expr,
        method: &str,
    ) -> Option<u32> {
        let tree = evaluator.tree;
        if !matches!(
            method,
            "includes"
                | "indexOf"
                | "lastIndexOf"
                | "startsWith"
                | "endsWith"
                | "match"
                | "search"
                | "test"
                | "exec"
                | "has"
        ) {
            return None;
        }
        let (receiver, argument) = (
            call.with_node(tree.receiver(call.node)),
            call.with_node(tree.child(call.node, 1)),
        );
        if let Some(EventPart::OriginString(component)) =
            classify_event_expression(evaluator, receiver)
        {
            let values = evaluator.eval(argument);
            let bypass_origin = values.iter().find_map(|&value| match (value, method) {
                (Value::Regex(node), _) => origins::find_regex_bypass(evaluator, node, component),
                _ => evaluator
                    .render_strings(&[value])
                    .iter()
                    .find_map(|text| match method {
                        "startsWith" => origins::find_prefix_bypass(text, component),
                        "endsWith" => origins::find_suffix_bypass(text),
                        _ => origins::find_substring_bypass(text),
                    }),
            });
            return Some(self.classify_partial_match(call.node, bypass_origin));
        }
        let part = classify_event_expression(evaluator, argument)
            .filter(|&part| part != EventPart::Event)?;
        let haystacks = evaluator.eval(receiver);
        if let (EventPart::OriginString(component), false) = (
            part,
            haystacks
                .iter()
                .all(|haystack| matches!(haystack, Value::List(_) | Value::Tainted(_))),
        ) {
            let bypass_origin = haystacks.iter().find_map(|&value| match value {
                Value::Regex(node) => origins::find_regex_bypass(evaluator, node, component),
                Value::Literal(node) => origins::find_containment_bypass(tree.name(node)),
                Value::External(id)
                    if matches!(evaluator.get_qualified_name(id).1, "referrer" | "href") =>
                {
                    origins::find_containment_bypass("https://host.example")
                }
                _ => None,
            });
            return Some(self.classify_partial_match(call.node, bypass_origin));
        }
        let allowed = evaluator.eval_elements(&haystacks);
        self.classify_comparison(evaluator, part, argument, &allowed)
    }
}

/// Matches `object.key ??= event.origin` where many handlers store into `key`, as after `--fix`.
/// Evaluating it would visit every store once for each handler.
fn is_shared_origin_pin(evaluator: &mut Evaluator, expr: Expr, part: EventPart) -> bool {
    const MIN_STORE_COUNT: usize = 16;
    let tree = evaluator.tree;
    let is_nullish_store = |target: NodeId| {
        let assignment = tree.parent(target);
        tree.kind(target) == Kind::Member
            && tree.kind(assignment) == Kind::Assign
            && tree.op(assignment) == Op::Nullish
            && tree.is_first_child(target)
    };
    let target = tree.first_child(expr.node);
    part == EventPart::OriginString(OriginComponent::Origin)
        && is_nullish_store(target)
        && tree
            .key_nodes(tree.symbol(target))
            .filter(|&node| is_nullish_store(node))
            .nth(MIN_STORE_COUNT - 1)
            .is_some()
        && classify_event_expression(evaluator, expr.with_node(tree.last_child(expr.node)))
            == Some(part)
}

/// Returns the paths that are possible when `expr` is nullish or empty.
fn analyze_empty_value(evaluator: &mut Evaluator, expr: Expr) -> Option<PathSet> {
    let values = evaluate_with_budget(evaluator, expr);
    // The stored origin is empty only for the first message, which sets it.
    if values
        .iter()
        .any(|&value| find_stored_origin_registration(evaluator, value).is_some())
    {
        return Some(PathSet::from_flags(check_flags::PINNED_ORIGIN));
    }
    let is_non_empty = |&value: &Value| {
        dom::classify_window(evaluator, value).is_some()
            || matches!(value, Value::Literal(node) if evaluator.tree.name(node).contains("://"))
    };
    let is_never_empty = values.iter().any(is_non_empty)
        && !values
            .iter()
            .any(|&value| evaluator.get_truthiness(value) == Some(false));
    (is_never_empty || classify_event_expression(evaluator, expr).is_some())
        .then_some(SenderCheckDomain::UNREACHABLE)
}

impl ConditionDomain for SenderCheckDomain {
    type Fact = PathSet;
    const UNCONSTRAINED: PathSet = PathSet::from_flags(0);
    const UNREACHABLE: PathSet = PathSet(0);

    fn conjoin(a: PathSet, b: PathSet) -> PathSet {
        PathSet(
            a.iter()
                .flat_map(|one| b.iter().map(move |other| 1 << (one | other)))
                .fold(0, |all, path| all | path),
        )
    }

    fn disjoin(a: PathSet, b: PathSet) -> PathSet {
        PathSet(a.0 | b.0)
    }

    fn interpret_condition(
        &mut self,
        evaluator: &mut Evaluator,
        test: AtomicCondition,
    ) -> Option<PathSet> {
        let tree = evaluator.tree;
        let to_path_set = |truth: bool, flags| {
            PathSet::from_flags(if truth { flags } else { check_flags::REJECTED })
        };
        match test {
            AtomicCondition::Equal(left, right, is_equal) => {
                self.analyze_equality(evaluator, left, right, is_equal)
            }
            AtomicCondition::IndexIsZero(call) => self
                .classify_call(evaluator, call, "startsWith")
                .map(PathSet::from_flags),
            AtomicCondition::Truthy(expr, truth) => {
                match (tree.kind(expr.node), tree.op(expr.node)) {
                    (Kind::Call, _) => self
                        .classify_call(evaluator, expr, tree.name(tree.first_child(expr.node)))
                        .map(|flags| to_path_set(truth, flags)),
                    (Kind::Index, _) => classify_event_expression(
                        evaluator,
                        expr.with_node(tree.last_child(expr.node)),
                    )
                    .map(|_| to_path_set(truth, check_flags::ORIGIN)),
                    (_, Op::In) => classify_event_expression(
                        evaluator,
                        expr.with_node(tree.first_child(expr.node)),
                    )
                    .map(|_| to_path_set(truth, check_flags::ORIGIN)),
                    (Kind::Name, _)
                        if self.await_depth < MAX_AWAIT_DEPTH
                            && let Some(call) =
                                async_guards::find_awaited_call(evaluator, expr) =>
                    {
                        self.await_depth += 1;
                        let paths = evaluator.assume_condition(self, call, truth);
                        self.await_depth -= 1;
                        Some(paths)
                    }
                    _ if truth => None,
                    _ => self.analyze_empty_case(evaluator, expr, true),
                }
            }
        }
    }

    fn should_enter_call(&mut self, evaluator: &mut Evaluator, call: Expr) -> bool {
        references_sender(evaluator, call) && !async_guards::is_unawaited_promise(evaluator, call)
    }

    fn interpret_opaque_condition(
        &mut self,
        evaluator: &mut Evaluator,
        test: AtomicCondition,
    ) -> PathSet {
        let (AtomicCondition::Truthy(one, _)
        | AtomicCondition::Equal(one, ..)
        | AtomicCondition::IndexIsZero(one)) = test;
        let other = if let AtomicCondition::Equal(_, other, _) = test {
            Some(other)
        } else {
            None
        };
        if [one]
            .into_iter()
            .chain(other)
            .any(|expr| reads_message_data(evaluator, expr))
        {
            PathSet::from_flags(check_flags::DATA_DEPENDENT)
        } else {
            Self::UNCONSTRAINED
        }
    }
}
