//! Evaluates parameters from the arguments of each invocation.

use super::{CallKind, Evaluator, Expr, Invocation, Key, Term, Value, Values};
use crate::syntax::{Flags, Kind, NodeId};

impl<'t> Evaluator<'t> {
    pub(super) fn eval_parameter(&mut self, pattern: Expr) -> Values {
        let function = pattern.with_node(self.tree.enclosing_function(pattern.node));
        self.union_over_invocations(function, |evaluator, invocation| {
            evaluator.eval_passed_argument(pattern, invocation)
        })
    }

    pub(super) fn eval_arguments_object(&mut self, read: Expr) -> Values {
        let function = read.with_node(self.tree.this_scope(read.node));
        self.union_over_invocations(function, |evaluator, invocation| {
            evaluator.eval_rest_arguments(read, invocation, 0)
        })
    }

    fn union_over_invocations(
        &mut self,
        function: Expr,
        mut eval_invocation: impl FnMut(&mut Self, Invocation) -> Values,
    ) -> Values {
        if let Some(invocation) = self.find_context_invocation(function) {
            return eval_invocation(self, invocation);
        }
        if let Some(values) = self.platform.eval_parameter(self, function) {
            return values;
        }
        let invocations = self.find_invocations(self.exit_scope(function));
        if invocations.is_empty() {
            return Values::unknown();
        }
        self.eval_with_fair_shares(&invocations, eval_invocation)
            .into_iter()
            .flatten()
            .collect()
    }

    fn eval_passed_argument(&mut self, pattern: Expr, invocation: Invocation) -> Values {
        let tree = self.tree;
        let index = tree.child_index(pattern.node);
        let keywords = tree
            .keyword_arguments(invocation.site.node)
            .filter(|_| invocation.call_kind == CallKind::Direct);
        let keywords = keywords.map(|node| Value::Object(invocation.site.with_node(node)));
        match (tree.kind(pattern.node), keywords) {
            (Kind::Spread, _) if tree.has_flags(pattern.node, Flags::KEYWORDS) => {
                keywords.unwrap_or(Value::Undefined).into()
            }
            (Kind::Spread, _) => self.eval_rest_arguments(pattern, invocation, index),
            (kind, Some(keywords)) if self.collect_arguments(invocation).len() <= index => {
                let name = if kind == Kind::Default {
                    tree.first_child(pattern.node)
                } else {
                    pattern.node
                };
                self.read_property(&[keywords], Key::Named(tree.name(name)), pattern)
            }
            _ => self.eval_argument(invocation, index),
        }
    }

    fn eval_rest_arguments(
        &mut self,
        allocation_site: Expr,
        invocation: Invocation,
        start_index: usize,
    ) -> Values {
        let arguments = self.collect_arguments(invocation);
        let is_positional = matches!(invocation.call_kind, CallKind::Direct | CallKind::Call)
            && arguments
                .iter()
                .take(start_index)
                .all(|argument| self.tree.kind(argument.node) != Kind::Spread);
        if is_positional {
            return self
                .eval_list(allocation_site, arguments.into_iter().skip(start_index))
                .into();
        }
        let leading_items = (start_index..start_index + 4)
            .map(|index| super::Part {
                node: allocation_site.node,
                values: self.eval_argument(invocation, index),
            })
            .collect();
        self.create_list(allocation_site, leading_items, true)
            .into()
    }

    /// The explicit positional arguments of `invocation`, starting with those supplied by `bind`.
    pub fn collect_arguments(&self, invocation: Invocation) -> Vec<Expr> {
        let positional_arguments = |site: Expr, skip_count| {
            self.tree
                .arguments(site.node)
                .skip(skip_count)
                .filter(|&node| !self.tree.has_flags(node, Flags::KEYWORDS))
                .map(move |node| site.with_node(node))
        };
        let mut arguments: Vec<_> = invocation
            .bind_call
            .into_iter()
            .flat_map(|bind| positional_arguments(bind, 1))
            .collect();
        match invocation.call_kind {
            CallKind::Direct if self.tree.has_flags(invocation.site.node, Flags::TAGGED) => {
                let template = self.tree.last_child(invocation.site.node);
                let values = self.tree.children(template).skip(1).step_by(2);
                arguments.extend(
                    [template]
                        .into_iter()
                        .chain(values)
                        .map(|node| invocation.site.with_node(node)),
                );
            }
            CallKind::Direct => arguments.extend(positional_arguments(invocation.site, 0)),
            CallKind::Call => arguments.extend(positional_arguments(invocation.site, 1)),
            CallKind::Component => {
                arguments.extend(positional_arguments(invocation.site, 1).take(1))
            }
            _ => {}
        }
        arguments
    }

    pub fn eval_argument(&mut self, invocation: Invocation, index: usize) -> Values {
        let tree = self.tree;
        let arguments = self.collect_arguments(invocation);
        if let Some(spread_index) = arguments
            .iter()
            .take(index + 1)
            .position(|argument| tree.kind(argument.node) == Kind::Spread)
        {
            let lists = self.eval_child(arguments[spread_index], 0);
            let mut values = self.read_property(
                &lists,
                Key::Index(index - spread_index),
                arguments[spread_index],
            );
            // The spread's length decides the position of the later arguments.
            for &argument in &arguments[spread_index + 1..] {
                values.extend(self.eval_spread_operand(argument));
            }
            return values;
        }
        if let Some(&template) = arguments
            .first()
            .filter(|_| index == 0 && tree.has_flags(invocation.site.node, Flags::TAGGED))
        {
            let texts = tree
                .subtree(template.node)
                .take(1)
                .filter(|&node| tree.kind(node) == Kind::Text)
                .chain(tree.children(template.node).step_by(2));
            return self
                .eval_list(
                    Expr::without_context(NodeId::NONE),
                    texts.map(|text| template.with_node(text)),
                )
                .into();
        }
        if let Some(&argument) = arguments.get(index) {
            let mut values = self.eval(argument);
            if invocation.call_kind == CallKind::Component
                && self.has_child_arguments(invocation.site)
            {
                values.insert(Value::Object(invocation.site));
            }
            return self.record_flow_step(values, invocation.site.node);
        }
        let index = index - arguments.len();
        match invocation.call_kind {
            CallKind::Direct | CallKind::Call => Value::Undefined.into(),
            CallKind::Apply => {
                let lists = self.eval_child(invocation.site, 2);
                self.read_property(&lists, Key::Index(index), invocation.site)
            }
            CallKind::WithValue(value) if index == 0 => value.into(),
            CallKind::External(position) => self.eval_term(Term::Parameter(position, Some(index))),
            CallKind::Setter => self.eval_binding(invocation.site),
            CallKind::SetTrap => match index {
                1 if tree.kind(invocation.site.node) == Kind::Member => {
                    Value::Literal(invocation.site.node).into()
                }
                1 => self.eval_child(invocation.site, 1),
                2 => self.eval_binding(invocation.site),
                _ => self.eval_child(invocation.site, 0),
            },
            CallKind::TemplateComponent if index == 0 => Value::Object(
                invocation
                    .site
                    .with_node(tree.get_previous_sibling(invocation.site.node)),
            )
            .into(),
            CallKind::Unresolved => self.eval_unresolved_call(invocation.site, None),
            // `forwardRef` passes the `ref` prop after the props.
            CallKind::Component if index == 0 && self.is_taint_mode() => {
                let props = self
                    .eval_child(invocation.site, 2)
                    .without(|props| !matches!(props, Value::Object(_)));
                let mut values = self
                    .read_named_property(&props, "ref")
                    .without(Value::is_nullish);
                values.extend(values.is_empty().then_some(Value::Unknown));
                values
            }
            CallKind::WithValue(_) | CallKind::Callback | CallKind::Handler => self
                .platform
                .eval_callback_argument(self, invocation, index)
                .unwrap_or_else(|| self.eval_callback_argument(invocation.site, index)),
            CallKind::Any if invocation.bind_call.is_some() => Values::default(),
            CallKind::Component
            | CallKind::TemplateComponent
            | CallKind::Inherited(_)
            | CallKind::Any => Values::unknown(),
        }
    }

    /// The argument expression for a positional `parameter`, if its context fixes the invocation.
    pub(super) fn find_positional_argument(&self, parameter: Expr) -> Option<Expr> {
        let invocation = self.find_context_invocation(
            parameter.with_node(self.tree.enclosing_function(parameter.node)),
        )?;
        let arguments = self.collect_arguments(invocation);
        let has_spread_or_keywords = arguments
            .iter()
            .any(|argument| self.tree.kind(argument.node) == Kind::Spread)
            || self.tree.keyword_arguments(invocation.site.node).is_some();
        if has_spread_or_keywords
            || !matches!(invocation.call_kind, CallKind::Direct | CallKind::Call)
        {
            return None;
        }
        Some(
            arguments
                .get(self.tree.child_index(parameter.node))
                .copied()
                .unwrap_or(Expr::without_context(NodeId::NONE)),
        )
    }
}
