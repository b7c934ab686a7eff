//! Values that the analyzed code does not define, represented by their access paths.

use std::iter::successors;

use super::{CallKind, Evaluator, Expr, Intrinsic, Invocation, Key, Term, TermId, Value, Values};
use crate::syntax::Kind;

/// Maximum length of an access path. A call chain in a fluent API uses two steps per call.
const MAX_TERM_DEPTH: usize = 64;
/// Maximum number of consecutive member reads, which bounds a loop such as `node = node.parent`.
const MAX_MEMBER_DEPTH: usize = 7;

impl<'t> Evaluator<'t> {
    pub fn get_term(&self, id: TermId) -> Term<'t> {
        self.arenas.terms[id.0 as usize]
    }

    pub fn get_external_term(&self, value: Value) -> Option<Term<'t>> {
        match value {
            Value::External(id) => Some(self.get_term(id)),
            _ => None,
        }
    }

    pub fn intern_external(&mut self, term: Term<'t>) -> Value {
        Value::External(self.intern_term(term))
    }

    /// The last two segments of an external term's access path: `("JSON", "parse")`,
    /// `("", "fetch")`, or `("fs", "readFile")` for an import.
    pub fn get_qualified_name(&self, id: TermId) -> (&'t str, &'t str) {
        match self.get_term(id) {
            Term::Global(name) | Term::Package(name) => ("", name),
            Term::Member(object, name) => (self.get_qualified_name(object).1, name),
            _ => ("", ""),
        }
    }

    pub fn intern_term(&mut self, term: Term<'t>) -> TermId {
        TermId(self.arenas.terms.insert_full(term).0 as u32)
    }

    /// `id`, and then each term that it extends, down to the root.
    pub fn iter_term_chain(&self, id: TermId) -> impl Iterator<Item = TermId> {
        successors(Some(id), |&id| self.get_term(id).base())
    }

    pub fn get_root_term(&self, id: TermId) -> Term<'t> {
        self.get_term(self.iter_term_chain(id).last().unwrap_or(id))
    }

    /// The calls in the access path of `id`, last first.
    pub fn collect_call_sites(&self, id: TermId) -> Vec<Expr> {
        self.iter_term_chain(id)
            .filter_map(|id| self.get_term(id).call_site())
            .collect()
    }

    /// The values of `term`: those that a model gives to it, or else the term itself.
    pub fn eval_term(&mut self, term: Term<'t>) -> Values {
        let id = self.intern_term(term);
        let is_read = |id: &TermId| matches!(self.get_term(*id), Term::Member(..) | Term::Item(_));
        if self.iter_term_chain(id).count() > MAX_TERM_DEPTH {
            return Values::unknown();
        }
        if self.iter_term_chain(id).take_while(is_read).count() > MAX_MEMBER_DEPTH {
            // The shorter path has the same root and calls, and so the same contents.
            return Values::from_iter(term.base().map(Value::External));
        }
        let compute = |evaluator: &mut Self| {
            let values = evaluator.platform.eval_external(evaluator, id);
            values.unwrap_or_else(|| Value::External(id).into())
        };
        self.memoize_free_query(|evaluator| &mut evaluator.caches.externals, id, compute)
    }

    pub(super) fn is_modeled_member(&mut self, object: TermId, name: &'t str) -> bool {
        let member = self.intern_term(Term::Member(object, name));
        self.platform.is_modeled_path(self, member)
    }

    /// The values on which the method `name` of the reactive cell `id` is called.
    pub(super) fn unwrap_receiver(&mut self, id: TermId, name: &'t str) -> Option<Values> {
        let contents = self.platform.unwrap_external(self, id)?;
        // A cell in a cell is not unwrapped again, since cells may refer to each other.
        (!self.is_modeled_member(id, name)).then(|| {
            self.flat_map_values(&contents, |evaluator, content| match content {
                Value::External(inner)
                    if evaluator
                        .platform
                        .unwrap_external(evaluator, inner)
                        .is_some() =>
                {
                    evaluator.collect_taints(&[content])
                }
                _ => content.into(),
            })
        })
    }

    pub fn eval_external_contents(&mut self, id: TermId) -> Values {
        let compute =
            |evaluator: &mut Self| evaluator.platform.eval_external_contents(evaluator, id);
        self.memoize_query(
            |evaluator| &mut evaluator.caches.external_contents,
            id,
            compute,
        )
        .unwrap_or_else(Values::unknown)
    }

    pub(super) fn eval_external_member(
        &mut self,
        id: TermId,
        key: Key<'t>,
        read_site: Expr,
    ) -> Values {
        let mut values = match (self.get_term(id), key) {
            (Term::Window, Key::Named(name)) => {
                return self.eval_global(name, Expr::without_context(read_site.node));
            }
            (Term::Call(class, site) | Term::New(class, site), Key::Named("message"))
                if self.get_qualified_name(class).1.ends_with("Error") =>
            {
                self.eval_child(site, 1)
            }
            (Term::Call(_, site), Key::Named("current"))
                if self.get_intrinsic(site.node) == Some(Intrinsic::Ref) =>
            {
                let mut initial = self.eval_child(site, 1);
                initial.extend(self.eval_imperative_handles(Value::External(id)));
                self.add_stored_values(initial, Value::External(id), key)
            }
            (Term::Call(callee, _), Key::Named("promise"))
                if self.get_qualified_name(callee) == ("Promise", "withResolvers") =>
            {
                let mut values = self.eval_deferred_resolutions(id);
                values.extend(self.eval_term(Term::Member(id, "promise")));
                values
            }
            (_, Key::Named(name)) => self.eval_term(Term::Member(id, name)),
            (Term::Call(..), Key::Index(index)) => self.eval_term(Term::Element(id, index)),
            (_, Key::Index(_) | Key::Any) => self.eval_term(Term::Item(id)),
        };
        values.extend(self.eval_external_stores(id, key));
        values
    }

    pub(super) fn eval_external_call(&mut self, callee: TermId, invocation: Invocation) -> Values {
        let site = invocation.site;
        if invocation.call_kind == CallKind::Direct
            && let Some(values) = self.platform.eval_external_call(self, callee, site)
        {
            return values;
        }
        if let Some(values) = self.eval_builtin_function(callee, invocation) {
            return values;
        }
        match invocation.call_kind {
            CallKind::Direct if self.tree.kind(site.node) == Kind::New => {
                self.eval_term(Term::New(callee, site))
            }
            // The call's syntax does not show the argument, as in `rows.map(escape)`.
            CallKind::WithValue(_) | CallKind::Callback | CallKind::External(_)
                if self.is_taint_mode() =>
            {
                let call = self.create_indirect_call(callee, invocation);
                self.eval_term(call)
            }
            _ => self.eval_term(Term::Call(callee, site)),
        }
    }

    /// A call of `callee` whose arguments do not appear at the site of `invocation`.
    pub fn create_indirect_call(&mut self, callee: TermId, invocation: Invocation) -> Term<'t> {
        let env = self.push_frame(invocation.site, invocation);
        Term::Call(
            callee,
            Expr {
                env,
                ..invocation.site
            },
        )
    }

    /// The invocation that supplies the arguments of the external call at `site`.
    pub fn get_external_invocation(&mut self, site: Expr) -> Invocation {
        let frame = self.get_frame(site.env);
        let callee = self.tree.first_child(site.node);
        match (self.tree.kind(callee), self.tree.name(callee)) {
            _ if frame.scope == site.node => frame.invocation,
            _ if self.is_element_creation(site) => Invocation::new(site, CallKind::Component),
            (Kind::Member, "call") => Invocation::new(site, CallKind::Call),
            (Kind::Member, "apply") => Invocation::new(site, CallKind::Apply),
            _ => Invocation::new(site, CallKind::Direct),
        }
    }

    /// All arguments of the external call at `site`, and the results of the functions in them.
    pub fn eval_external_call_inputs(&mut self, site: Expr) -> Values {
        match self.get_frame(site.env) {
            frame if frame.scope == site.node => self.eval_argument(frame.invocation, 0),
            _ => {
                let mut inputs = self.eval_call_inputs(site);
                let containers = inputs
                    .clone()
                    .without(|value| !matches!(value, Value::Object(_) | Value::List(_)));
                let members = self
                    .eval_elements(&containers)
                    .without(|value| !matches!(value, Value::Function(_)));
                inputs.extend(self.invoke_callees(
                    &members,
                    Invocation::new(site, CallKind::WithValue(Value::Undefined)),
                ));
                inputs
            }
        }
    }

    /// The parameter at `index` of a callback that the call at `site` passes to code that is not
    /// analyzed.
    pub(super) fn eval_unmodeled_callback_argument(&mut self, site: Expr, index: usize) -> Values {
        if !self.is_taint_mode() || !matches!(self.tree.kind(site.node), Kind::Call | Kind::New) {
            return Values::unknown();
        }
        let callees = self.eval_child(site, 0).without(Value::is_nullish);
        let mut values = Values::default();
        for &callee in callees.iter() {
            if let Value::External(callee) = callee {
                let call = self.intern_term(Term::Call(callee, site));
                // Which argument it is does not matter to any model, or the flow index would have it.
                let position = self.intern_term(Term::Argument(call, usize::MAX));
                values.extend(self.eval_term(Term::Parameter(position, Some(index))));
            }
        }
        if callees.is_empty() || callees.iter().any(|callee| callee.as_external().is_none()) {
            let mut inputs = self.eval_all_arguments(site);
            inputs.extend(self.eval(site.with_node(self.tree.receiver(site.node))));
            values.insert(Value::Unknown);
            values.extend(self.propagate_unverified(&inputs, site.node));
        }
        values
    }
}
