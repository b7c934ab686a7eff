//! Narrows a tainted value by the path conditions at its use.

use super::escaping::MARKUP_DELIMITERS;
use super::{
    AtomicCondition, ConditionDomain, Evaluator, Expr, Part, RegexPattern, SanitizationFlags,
    StepKind, TaintFlags, Term, Value, Values,
};
use crate::syntax::{Kind, NodeId, Op};

impl Evaluator<'_> {
    pub(super) fn narrow_values(&mut self, values: Values, read: Expr) -> Values {
        let parent = self.tree.parent(read.node);
        let is_intermediate_member = self.tree.kind(parent) == Kind::Member
            && self.tree.find_call_by_callee(parent).is_none();
        let may_hold_taint =
            |value: &Value| matches!(value, Value::Text(_) | Value::External(_) | Value::Unknown);
        let is_argument_or_operand = self.tree.kind(parent) != Kind::Member
            && self.tree.find_call_by_callee(read.node).is_none();
        let is_narrowable = values.has_taint()
            || self.is_taint_mode() && is_argument_or_operand && values.iter().any(may_hold_taint);
        if is_intermediate_member || !is_narrowable {
            return values;
        }
        let sanitization =
            self.compute_path_condition(&mut NarrowingDomain { subject: read }, read);
        if sanitization.is_empty() {
            return values;
        }
        let is_not_string = sanitization.contains(SanitizationFlags::NOT_STRING);
        self.flat_map_values(&values, |evaluator, value| match value {
            Value::Tainted(_) | Value::Text(_) if sanitization.is_all() => Value::Scalar.into(),
            Value::Tainted(taint) if is_not_string && taint.flags.contains(TaintFlags::STRING) => {
                Values::default()
            }
            Value::Tainted(taint) if is_not_string => {
                let taint = evaluator
                    .flow_paths
                    .extend_path(taint, read.node, StepKind::NotString);
                Value::Tainted(taint.with_sanitization(sanitization)).into()
            }
            Value::Text(_) if is_not_string => Values::default(),
            Value::Unknown if is_argument_or_operand && !is_not_string || sanitization.is_all() => {
                evaluator.derive_string(
                    Part {
                        node: read.node,
                        values: value.into(),
                    },
                    sanitization,
                )
            }
            // An external value keeps its identity unless it passed a test for a safe URL or text.
            Value::External(_)
                if is_not_string
                    || sanitization.is_all()
                    || !sanitization.intersects(
                        SanitizationFlags::SCHEME | SanitizationFlags::ANGLE_BRACKET,
                    ) =>
            {
                value.into()
            }
            Value::Tainted(_) | Value::Text(_) | Value::External(_) => evaluator.derive_string(
                Part {
                    node: read.node,
                    values: value.into(),
                },
                sanitization,
            ),
            _ => value.into(),
        })
    }

    /// Whether `a` and `b` refer to the same variable, or to the same access path from one.
    pub fn is_same_access_path(&mut self, a: Expr, b: Expr) -> bool {
        let tree = self.tree;
        let (a, b) = (self.resolve_alias(a), self.resolve_alias(b));
        match (tree.kind(a.node), tree.kind(b.node)) {
            _ if a.node == b.node => true,
            (Kind::Name, Kind::Name) => {
                tree.symbol(a.node) == tree.symbol(b.node)
                    && self.bindings.resolve_variable(a.node)
                        == self.bindings.resolve_variable(b.node)
            }
            (Kind::Member, Kind::Member) => {
                tree.symbol(a.node) == tree.symbol(b.node)
                    && self.consume_step()
                    && self.is_same_access_path(
                        a.with_node(tree.first_child(a.node)),
                        b.with_node(tree.first_child(b.node)),
                    )
            }
            (Kind::Index, Kind::Index) => tree.source(a.node) == tree.source(b.node),
            (kind, other_kind) => kind == Kind::This && other_kind == Kind::This,
        }
    }
}

struct NarrowingDomain {
    subject: Expr,
}

impl NarrowingDomain {
    /// Whether `expr` is the subject, possibly wrapped in `String(x)`, `trim` or a case conversion.
    fn is_subject(&self, evaluator: &mut Evaluator, expr: Expr) -> bool {
        let tree = evaluator.tree;
        if evaluator.is_same_access_path(expr, self.subject) {
            return !self.is_assigned_after(evaluator, expr.node);
        }
        let expr = evaluator.resolve_alias(expr);
        match (tree.kind(expr.node), tree.name(tree.first_child(expr.node))) {
            _ if !evaluator.consume_step() => false,
            (Kind::Assign, _) => {
                self.is_subject(evaluator, expr.with_node(tree.first_child(expr.node)))
            }
            (Kind::Call, "String") => {
                self.is_subject(evaluator, expr.with_node(tree.child(expr.node, 1)))
            }
            (Kind::Call, "trim" | "toLowerCase" | "toUpperCase") => {
                self.is_subject(evaluator, expr.with_node(tree.receiver(expr.node)))
            }
            _ => false,
        }
    }

    /// Whether the subject is a variable that gets another value between `test` and its read.
    fn is_assigned_after(&self, evaluator: &mut Evaluator, test: NodeId) -> bool {
        let (tree, read) = (evaluator.tree, self.subject.node);
        if tree.kind(read) != Kind::Name || tree.symbol(read) != tree.symbol(test) {
            return false;
        }
        let variable = evaluator.bindings.resolve_variable(read);
        let is_between = |&write: &NodeId| {
            test < write
                && write < read
                && !tree.contains(tree.find_enclosing_assignment(write), read)
        };
        evaluator
            .bindings
            .get_writes(variable)
            .iter()
            .any(is_between)
    }

    fn interpret_equality(
        &self,
        evaluator: &mut Evaluator,
        left: Expr,
        right: Expr,
    ) -> Option<SanitizationFlags> {
        let tree = evaluator.tree;
        let operand = left.with_node(tree.first_child(left.node));
        let is_proven = match (tree.op(left.node), tree.kind(right.node)) {
            (Op::TypeOf, _) => {
                matches!(
                    tree.literal(right.node),
                    Some("number" | "boolean" | "bigint" | "undefined")
                ) && self.is_subject(evaluator, operand)
            }
            (
                _,
                Kind::Text | Kind::Number | Kind::Null | Kind::Undefined | Kind::True | Kind::False,
            ) if self.is_subject(evaluator, left) => true,
            (_, Kind::Text) if is_url_protocol(evaluator, left) => {
                return (!tree.name(right.node).starts_with("javascript"))
                    .then_some(SanitizationFlags::SCHEME);
            }
            // The origin of a `javascript:` URL is opaque.
            (_, Kind::Text | Kind::Name | Kind::Member) if is_url_origin(evaluator, left) => {
                return Some(SanitizationFlags::SCHEME);
            }
            (_, Kind::Name) => {
                tree.name(right.node) == "undefined" && self.is_subject(evaluator, left)
            }
            _ => false,
        };
        is_proven.then_some(SanitizationFlags::all())
    }

    fn interpret_call(
        &self,
        evaluator: &mut Evaluator,
        call: Expr,
        outcome: bool,
    ) -> Option<SanitizationFlags> {
        let tree = evaluator.tree;
        let (receiver, argument) = (
            call.with_node(tree.receiver(call.node)),
            call.with_node(tree.last_child(call.node)),
        );
        match (tree.name(tree.first_child(call.node)), outcome) {
            ("isFinite" | "isInteger" | "isSafeInteger", true) | ("isNaN", false)
                if self.is_subject(evaluator, argument) =>
            {
                Some(SanitizationFlags::all())
            }
            ("includes" | "indexOf" | "has" | "hasOwnProperty" | "hasOwn", true)
                if self.is_subject(evaluator, argument) =>
            {
                let is_static = tree.name(tree.first_child(call.node)) == "hasOwn";
                let collection = if is_static {
                    call.with_node(tree.child(call.node, 1))
                } else {
                    receiver
                };
                (!has_tainted_member(evaluator, collection)).then_some(SanitizationFlags::all())
            }
            ("includes" | "indexOf" | "has" | "test", true)
                if is_url_protocol(evaluator, argument) =>
            {
                Some(SanitizationFlags::SCHEME)
            }
            ("startsWith", true) if is_url_protocol(evaluator, receiver) => {
                Some(SanitizationFlags::SCHEME)
            }
            ("startsWith", true) if self.is_subject(evaluator, receiver) => {
                let admits_script = tree
                    .literal(argument.node)
                    .is_some_and(|prefix| "javascript:".starts_with(prefix));
                (!admits_script).then_some(SanitizationFlags::SCHEME)
            }
            ("test" | "exec", _) if self.is_subject(evaluator, argument) => {
                interpret_regex_test(evaluator, receiver, outcome)
            }
            ("match", _) if self.is_subject(evaluator, receiver) => {
                interpret_regex_test(evaluator, argument, outcome)
            }
            _ => None,
        }
    }
}

/// Whether `expr` is the `protocol` of a URL other than the page's own.
fn is_url_protocol(evaluator: &mut Evaluator, expr: Expr) -> bool {
    let tree = evaluator.tree;
    let mut node = evaluator.resolve_alias(expr).node;
    if tree.name(tree.first_child(node)) == "toLowerCase" {
        node = tree.receiver(node);
    }
    let property = evaluator
        .find_single_write(expr.with_node(node))
        .map(|write| tree.parent(write.node));
    tree.name(property.unwrap_or(node)) == "protocol"
        && tree.name(tree.first_child(node)) != "location"
}

/// Whether `expr` is the `origin` of a `URL`, rather than of a message.
fn is_url_origin(evaluator: &mut Evaluator, expr: Expr) -> bool {
    let tree = evaluator.tree;
    tree.kind(expr.node) == Kind::Member
        && tree.name(expr.node) == "origin"
        && evaluator.eval_child(expr, 0).iter().any(|&object| {
            matches!(evaluator.get_external_term(object), Some(Term::New(class, _)) if evaluator.get_qualified_name(class).1 == "URL")
        })
}

/// Whether a membership test on `collection` may succeed because it holds tool data.
fn has_tainted_member(evaluator: &mut Evaluator, collection: Expr) -> bool {
    let collections = evaluator.eval(collection);
    let members = evaluator.flat_map_values(&collections, |evaluator, value| match value {
        Value::List(_) => evaluator
            .eval_map_keys(value)
            .unwrap_or_else(|| evaluator.eval_elements(&[value])),
        Value::Object(_) => evaluator.eval_key_strings(value),
        _ => value.into(),
    });
    members.has_taint()
}

/// The `regex` of a `pattern` that is `RegExp(regex.source)`, if it has no flag that affects a test.
fn find_copied_regex(evaluator: &mut Evaluator, pattern: Expr) -> Option<Expr> {
    let tree = evaluator.tree;
    let call = evaluator.resolve_alias(pattern);
    (matches!(tree.kind(call.node), Kind::Call | Kind::New)
        && tree.name(tree.first_child(call.node)) == "RegExp"
        && tree.arguments(call.node).count() == 1)
        .then_some(())?;
    let source = tree.child(call.node, 1);
    (tree.kind(source) == Kind::Member && tree.name(source) == "source").then_some(())?;
    let original = call.with_node(tree.first_child(source));
    let Value::Regex(regex) = evaluator.eval(original).as_single()? else {
        return None;
    };
    matches!(RegexPattern::from_node(tree, regex).flags, "" | "g").then_some(original)
}

fn interpret_regex_test(
    evaluator: &mut Evaluator,
    pattern: Expr,
    outcome: bool,
) -> Option<SanitizationFlags> {
    let pattern = find_copied_regex(evaluator, pattern).unwrap_or(pattern);
    let Value::Regex(regex) = evaluator.eval(pattern).as_single()? else {
        return None;
    };
    let pattern = RegexPattern::from_node(evaluator.tree, regex);
    let constrains_scheme = if outcome {
        pattern.is_anchored() && pattern.source.contains(':')
    } else {
        pattern.source.contains("javascript")
    };
    let mut sanitization = if constrains_scheme {
        SanitizationFlags::SCHEME
    } else {
        SanitizationFlags::empty()
    };
    for (character, character_flag) in MARKUP_DELIMITERS {
        let is_absent = if outcome {
            pattern.excludes_character(character.as_bytes()[0])
        } else {
            evaluator.always_matches_character(regex, character)
        };
        if is_absent {
            sanitization |= character_flag;
        }
    }
    Some(if sanitization.contains(SanitizationFlags::SINGLE_QUOTE) {
        sanitization | SanitizationFlags::SCRIPT_STRING
    } else {
        sanitization
    })
}

impl ConditionDomain for NarrowingDomain {
    type Fact = SanitizationFlags;
    const UNCONSTRAINED: SanitizationFlags = SanitizationFlags::empty();
    const HAS_ASSERTION_CALLS: bool = false;
    const UNREACHABLE: SanitizationFlags = SanitizationFlags::all();

    fn conjoin(a: SanitizationFlags, b: SanitizationFlags) -> SanitizationFlags {
        a | b
    }

    fn disjoin(a: SanitizationFlags, b: SanitizationFlags) -> SanitizationFlags {
        a & b
    }

    fn interpret_condition(
        &mut self,
        evaluator: &mut Evaluator,
        test: AtomicCondition,
    ) -> Option<SanitizationFlags> {
        let tree = evaluator.tree;
        match test {
            AtomicCondition::Equal(left, right, true) => self
                .interpret_equality(evaluator, left, right)
                .or_else(|| self.interpret_equality(evaluator, right, left)),
            AtomicCondition::Equal(left, right, false)
                if tree.literal(right.node) == Some("javascript:")
                    && is_url_protocol(evaluator, left) =>
            {
                Some(SanitizationFlags::SCHEME)
            }
            AtomicCondition::Equal(left, right, false) => [(left, right), (right, left)]
                .into_iter()
                .find_map(|(test, type_name)| {
                    let is_type_test = tree.op(test.node) == Op::TypeOf
                        && tree.literal(type_name.node) == Some("string");
                    (is_type_test
                        && self.is_subject(evaluator, test.with_node(tree.first_child(test.node))))
                    .then_some(SanitizationFlags::NOT_STRING)
                }),
            AtomicCondition::IndexIsZero(call) => self
                .is_subject(evaluator, call.with_node(tree.receiver(call.node)))
                .then_some(SanitizationFlags::SCHEME),
            AtomicCondition::Truthy(expr, outcome) if tree.kind(expr.node) == Kind::Call => {
                self.interpret_call(evaluator, expr, outcome)
            }
            AtomicCondition::Truthy(expr, true) => {
                let is_key_test = tree.op(expr.node) == Op::In
                    && self.is_subject(evaluator, expr.with_node(tree.first_child(expr.node)))
                    && !has_tainted_member(evaluator, expr.with_node(tree.last_child(expr.node)));
                is_key_test.then_some(SanitizationFlags::all())
            }
            AtomicCondition::Truthy(expr, false) => self
                .is_subject(evaluator, expr)
                .then_some(SanitizationFlags::all()),
        }
    }

    fn should_enter_call(&mut self, evaluator: &mut Evaluator, call: Expr) -> bool {
        let tree = evaluator.tree;
        let is_test = !matches!(
            tree.kind(tree.parent(call.node)),
            Kind::Block | Kind::Script | Kind::Case
        );
        is_test
            && tree.arguments(call.node).any(|argument: NodeId| {
                evaluator.is_same_access_path(call.with_node(argument), self.subject)
            })
    }
}
