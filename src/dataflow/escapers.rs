//! Functions whose only job is to escape their argument.

use super::escaping::HTML_ENTITIES;
use super::{CallKind, Evaluator, Expr, Invocation, Part, SanitizationFlags, Value, Values};
use crate::model::facts::TaintSource;
use crate::syntax::{Kind, NodeId};

/// Maximum node count of a function that is treated as a pure escaper.
const MAX_ESCAPER_NODES: usize = 250;
/// Step budget for running an escaper on an arbitrary input.
const PROBE_STEP_BUDGET: u32 = 200;

impl Evaluator<'_> {
    /// The result of `invocation` if `function` is an escaper. Its argument then gets only a share
    /// of the budget, because the result is escaped whatever the argument is.
    pub(super) fn eval_escaper_call(
        &mut self,
        function: Expr,
        invocation: Invocation,
    ) -> Option<Values> {
        let sanitization = (self.is_taint_mode() && invocation.call_kind == CallKind::Direct)
            .then(|| self.get_escaper_flags(function))
            .filter(|flags| flags.contains(SanitizationFlags::ANGLE_BRACKET))?;
        let env = self.enter_function(function, invocation)?;
        let (mut values, is_complete) =
            self.run_with_optional_share(|evaluator| evaluator.eval_return_value(env));
        if !is_complete {
            values.insert(Value::Unknown);
            values = self.derive_string(
                Part {
                    node: invocation.site.node,
                    values,
                },
                sanitization,
            );
        }
        Some(values)
    }

    fn get_escaper_flags(&mut self, function: Expr) -> SanitizationFlags {
        let tree = self.tree;
        if tree.subtree_size(function.node) > MAX_ESCAPER_NODES {
            return SanitizationFlags::empty();
        }
        if let Some(&cached) = self.syntax_facts.escapers.get(&function.node) {
            return cached;
        }
        self.syntax_facts
            .escapers
            .insert(function.node, SanitizationFlags::empty());
        let is_escaping_step = |node| {
            tree.kind(node) == Kind::Member
                && matches!(tree.name(node), "replace" | "replaceAll" | "textContent")
        };
        if tree.children(tree.first_child(function.node)).count() != 1
            || !tree.local_descendants(function.node).any(is_escaping_step)
        {
            return SanitizationFlags::empty();
        }
        let input = self.create_tainted_value(TaintSource::ToolResult, function.node);
        let invocation = Invocation::new(function, CallKind::WithValue(input));
        let (results, is_complete) = self.run_with_budget(PROBE_STEP_BUDGET, |evaluator| {
            evaluator.invoke_callees(&[Value::Function(function)], invocation)
        });

        let get_flags = |result: &Value| match *result {
            Value::Tainted(taint) => taint.sanitization,
            Value::Literal(node) if tree.name(node).is_empty() => SanitizationFlags::all(),
            Value::Scalar | Value::Undefined | Value::Null => SanitizationFlags::all(),
            _ => SanitizationFlags::empty(),
        };
        let flags = results
            .iter()
            .map(get_flags)
            .reduce(|a, b| a & b)
            .filter(|_| is_complete && results.has_taint());
        flags
            .inspect(|&flags| _ = self.syntax_facts.escapers.insert(function.node, flags))
            .unwrap_or(SanitizationFlags::empty())
    }

    /// Sanitizes `values` according to the HTML entities that a character-by-character escaping loop
    /// in `function` emits. Value sets cannot model such a loop index by index.
    pub(super) fn apply_loop_escaper(&mut self, values: Values, function: Expr) -> Values {
        let tree = self.tree;
        let may_be_tainted = values
            .iter()
            .any(|value| matches!(value, Value::Tainted(_) | Value::Text(_)));
        if !may_be_tainted || tree.subtree_size(function.node) > MAX_ESCAPER_NODES {
            return values;
        }
        let is_loop = |node| {
            matches!(tree.kind(node), Kind::Loop | Kind::ForEach)
                || tree.kind(node) == Kind::Member && tree.name(node) == "map"
        };
        let writes_markup = |node| {
            tree.literal(node)
                .is_some_and(|text| text.len() > 1 && text.contains('<') && !text.contains('&'))
        };
        // An escaper compares each character with `<` or its code, or looks it up.
        let tests_character = |node| match tree.kind(node) {
            Kind::Number => tree.number(node) == f32::from(b'<'),
            kind => kind == Kind::Index || tree.name(node) == "<",
        };
        if !tree.subtree(function.node).any(is_loop)
            || !tree.subtree(function.node).any(tests_character)
            || tree.subtree(function.node).any(writes_markup)
        {
            return values;
        }
        let mut sanitization = SanitizationFlags::empty();
        // The effect of a `replace` is known exactly, and applies only to its own subject.
        let is_replacement = |&node: &NodeId| {
            let path = [node].into_iter().chain(tree.ancestors(node));
            path.take_while(|&inner| inner != function.node)
                .any(|inner| {
                    !tree.is_first_child(inner)
                        && tree
                            .name(tree.first_child(tree.parent(inner)))
                            .starts_with("replace")
                })
        };
        for node in tree
            .subtree(function.node)
            .filter(|node| !is_replacement(node))
        {
            let is_table = tree.kind(tree.parent(node)) == Kind::Index && tree.is_first_child(node);
            let source = if is_table {
                self.resolve_alias(function.with_node(node)).node
            } else {
                node
            };
            let texts = tree
                .subtree(source)
                .take(if is_table { MAX_ESCAPER_NODES } else { 1 })
                .filter_map(|node| tree.literal(node));
            for text in texts {
                let entity_entry = HTML_ENTITIES.iter().find(|(spellings, _)| {
                    spellings
                        .iter()
                        .any(|entity| entity.eq_ignore_ascii_case(text))
                });
                sanitization |= entity_entry.map_or(SanitizationFlags::empty(), |entry| entry.1);
            }
        }
        if sanitization == SanitizationFlags::empty() {
            values
        } else {
            self.derive_string(
                Part {
                    node: function.node,
                    values,
                },
                sanitization,
            )
        }
    }
}
