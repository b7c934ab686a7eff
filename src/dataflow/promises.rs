//! Promises and other thenables, each modeled as the value that it resolves to.

use super::{CallKind, Evaluator, Expr, Invocation, Term, TermId, Value, Values};
use crate::syntax::Kind;

impl Evaluator<'_> {
    /// A promise is modeled as its resolved value, so `then` is a direct call of the callback.
    pub(super) fn eval_promise_call(&mut self, site: Expr) -> Option<Values> {
        let callee = site.with_node(self.tree.first_child(site.node));
        match (self.tree.kind(callee.node), self.tree.name(callee.node)) {
            (Kind::Member, "then") => {
                let mut callbacks = self.eval_child(site, 1);
                let is_skipped = callbacks.iter().any(|callback| callback.is_nullish());
                callbacks.extend(self.eval_child(site, 2));
                let mut values =
                    self.invoke_callees(&callbacks, Invocation::new(site, CallKind::Callback));
                if is_skipped {
                    values.extend(self.eval_child(callee, 0));
                }
                Some(values)
            }
            (Kind::Member, "catch") if self.is_taint_mode() => {
                let (callbacks, mut values) =
                    (self.eval_child(site, 1), self.eval_child(callee, 0));
                values.extend(
                    self.invoke_callees(&callbacks, Invocation::new(site, CallKind::Callback)),
                );
                Some(values)
            }
            (Kind::Member, "catch" | "finally") => Some(self.eval_child(callee, 0)),
            // An async function that was transpiled to a generator.
            _ if self
                .tree
                .is_transpiled_async_body(self.tree.last_child(site.node)) =>
            {
                let body = Value::Function(site.with_node(self.tree.last_child(site.node)));
                Some(self.invoke_callees(&[body], Invocation::new(site, CallKind::Callback)))
            }
            _ => None,
        }
    }

    /// The arguments of the `resolve` calls of the promise created at `site`.
    pub(super) fn collect_resolved_values(&mut self, site: Expr) -> Values {
        let mut values = Values::default();
        for executor in self.eval_child(site, 1) {
            for env in self.enter_callee(executor, Invocation::new(site, CallKind::Callback)) {
                values.extend(self.eval_resolve_arguments(self.get_scope_expr(env)));
            }
        }
        // The `resolve` function is a parameter of this term, so it holds the indexed calls too.
        if self.is_taint_mode() {
            values.extend(self.eval_indexed_arguments(|evaluator, callee| {
matches!(callee, Term::Parameter(position, Some(0)) if evaluator.collect_call_sites(position).first().is_some_and(|promise| promise.node == site.node))
}));
        }
        if values.is_empty() {
            Values::unknown()
        } else {
            values
        }
    }

    /// Whether the external `call` invokes the `reject` parameter of a promise's executor.
    pub fn is_promise_rejection(&self, call: TermId) -> bool {
        let callee = self
            .get_term(call)
            .base()
            .map(|callee| self.get_term(callee));
        matches!(callee, Some(Term::Parameter(_, Some(1))))
            && self.get_root_term(call) == Term::Global("Promise")
    }

    /// The arguments of the calls to the first parameter of `executor`.
    fn eval_resolve_arguments(&mut self, executor: Expr) -> Values {
        let resolve =
            executor.with_node(self.tree.first_child(self.tree.first_child(executor.node)));
        let invocations = self.find_calls_of_expr(resolve).into_iter();
        invocations
            .flat_map(|invocation| self.eval_argument(invocation, 0))
            .collect()
    }

    /// `values`, and what those with a `then` method of their own resolve to.
    pub(super) fn resolve_thenables(&mut self, mut values: Values) -> Values {
        let tree = self.tree;
        let objects = values.clone().without(|value| {
            !self.is_taint_mode() || !matches!(value, Value::Object(_) | Value::Instance(_))
        });
        for object in objects {
            for method in self.eval_members(object, |&property| tree.name(property) == "then") {
                if let Value::Function(method) = method {
                    values.extend(self.eval_resolve_arguments(method));
                }
            }
        }
        values
    }

    /// The tainted values passed to `resolve` of the `Promise.withResolvers()` result `resolvers`.
    pub(super) fn eval_deferred_resolutions(&mut self, resolvers: TermId) -> Values {
        self.eval_indexed_arguments(|evaluator, callee| {
            matches!(callee, Term::Member(object, "resolve") if evaluator.is_same_external(object, resolvers))
        })
    }

    /// The first arguments of the indexed external calls whose callee `is_selected` accepts.
    fn eval_indexed_arguments(&mut self, is_selected: impl Fn(&Self, Term) -> bool) -> Values {
        let find_site = |call| match self.get_term(call) {
            Term::Call(callee, site) if is_selected(self, self.get_term(callee)) => Some(site),
            _ => None,
        };
        let sites: Vec<_> = self
            .flow_index
            .external_calls()
            .filter_map(find_site)
            .collect();
        let mut values = Values::default();
        for site in sites {
            let invocation = self.get_external_invocation(site);
            values.extend(self.eval_argument(invocation, 0));
        }
        values
    }
}
