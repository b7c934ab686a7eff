//! Gives external values the meaning that their library's model defines.

use super::access_path::align_steps;
use super::model::{Endpoint, Model, Summary, to_sanitization};
use super::path_values::get_last_site;
use super::{AccessPath, Applicability, LibraryResolver, Origin, PathMatch};
use crate::dataflow::{CallKind, Evaluator, Invocation, Key, Part, Term, TermId, Value, Values};

impl LibraryResolver<'_> {
    /// The values of the member, call result or parameter `id`, if its model defines them.
    pub fn eval_external(&self, evaluator: &mut Evaluator, id: TermId) -> Option<Values> {
        let origin = self.find_origin(evaluator, id)?;
        let model = origin.model;
        let site = get_last_site(evaluator, id);
        let mut result: Option<Values> = None;
        let mut add_values = |values: Option<Values>| {
            if let Some(values) = values {
                result.get_or_insert_default().extend(values);
            }
        };
        for source in &model.sources {
            let subject = source
                .paths
                .iter()
                .find_map(|path| PathMatch::new(&origin, path));
            if subject.is_some_and(|subject| {
                self.check_conditions(evaluator, &subject, &source.when, &[])
                    != Applicability::Never
            }) {
                add_values(Some(
                    evaluator
                        .create_tainted_value(source.kind.into(), site.node)
                        .into(),
                ));
            }
        }
        let summaries = model.summaries.iter().map(|summary| (summary, false));
        for (summary, is_sanitizer) in
            summaries.chain(model.sanitizers.iter().map(|sanitizer| (sanitizer, true)))
        {
            for output in &summary.outputs {
                if let Some(subject) = PathMatch::new(&origin, &output.path) {
                    add_values(self.eval_summary(
                        evaluator,
                        &subject,
                        summary,
                        output,
                        is_sanitizer,
                    ));
                }
            }
        }
        for template in &model.templates {
            add_values(self.eval_template(evaluator, &origin, template));
        }
        for schema in &model.schemas {
            add_values(self.eval_validation(evaluator, &origin, schema));
        }
        let Some(mut values) = result else {
            return self.eval_undeclared_use(evaluator, &origin, id);
        };
        if let Term::Member(object, name) = evaluator.get_term(id)
            && find_unwrapped_member(&origin, 1) == Some(name)
        {
            values = evaluator.add_stored_values(values, Value::External(object), Key::Named(name));
        }
        // The value may also have members or be callable, as the model's other paths describe.
        if is_summarized(&origin, 0)
            && model
                .iter_paths()
                .any(|path| path.has_prefix(&origin.terms, true))
        {
            values.insert(Value::External(id));
        }
        Some(values)
    }

    fn eval_summary<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        subject: &PathMatch<'t>,
        summary: &'static Summary,
        output: &'static Endpoint,
        is_sanitizer: bool,
    ) -> Option<Values> {
        let applicability =
            self.check_conditions(evaluator, subject, &summary.when, &summary.unless);
        if applicability == Applicability::Never {
            return None;
        }
        let output_keys = output
            .key
            .as_ref()
            .map(|key| self.eval_related_path(evaluator, subject, key));
        let mut values = Values::default();
        for input in &summary.inputs {
            for related in
                self.find_related_matches(evaluator, subject, &input.path, summary.shared)
            {
                if let (Some(output_keys), Some(key)) = (&output_keys, &input.key) {
                    let input_keys = self.eval_related_path(evaluator, &related, key);
                    if !may_be_same_key(evaluator, &input_keys, output_keys) {
                        continue;
                    }
                }
                values.extend(match is_sanitizer {
                    true => eval_sanitizer_input(evaluator, &related),
                    false => related.eval_path(evaluator),
                });
            }
        }
        let node = get_last_site(evaluator, subject.get_term()).node;
        if summary.unverified {
            let taints = evaluator.propagate_unverified(&values, node);
            return taints.has_taint().then_some(taints);
        }
        if applicability == Applicability::Possibly
            || is_sanitizer && self.is_escaping_modified(evaluator, subject.get_term())
        {
            return Some(evaluator.propagate_unverified(&values, node));
        }
        if !summary.text && !is_sanitizer {
            return Some(values);
        }
        // Without tainted input, the term itself says more, as for a URL.
        let taints = if summary.decodes {
            evaluator.remove_sanitization(&values)
        } else {
            evaluator.collect_taints(&values)
        };
        (is_sanitizer || taints.has_taint()).then(|| {
            let mut text = evaluator.derive_string(
                Part {
                    node,
                    values: taints,
                },
                to_sanitization(&summary.escapes),
            );
            text.extend(text.is_empty().then_some(Value::Scalar));
            text
        })
    }

    /// A use of a summarized value that no path names applies to the values that it stands for.
    fn eval_undeclared_use<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        origin: &Origin<'t>,
        id: TermId,
    ) -> Option<Values> {
        if !is_summarized(origin, 1) || self.is_modeled_path(evaluator, id) {
            return None;
        }
        let (term, site) = (evaluator.get_term(id), get_last_site(evaluator, id));
        let contents = eval_unwrapped(evaluator, origin, 1);
        Some(match term {
            Term::Member(_, name) => evaluator.read_property(&contents, Key::Named(name), site),
            Term::Call(..) => {
                evaluator.invoke_callees(&contents, Invocation::new(site, CallKind::Direct))
            }
            _ => evaluator.eval_elements(&contents),
        })
    }

    pub fn is_modeled_path(&self, evaluator: &Evaluator, id: TermId) -> bool {
        let origin = self.find_origin(evaluator, id);
        origin.is_some_and(|origin| {
            origin
                .model
                .iter_paths()
                .any(|path| path.has_prefix(&origin.terms, false))
        })
    }

    /// Whether the member `id` is the library's own method, although arrays have one of that name.
    pub fn is_library_method(&self, evaluator: &Evaluator, id: TermId) -> bool {
        let has_fluent_api = |model: &Model| {
            model
                .sinks
                .iter()
                .flat_map(|sink| &sink.paths)
                .any(AccessPath::is_fuzzy)
        };
        self.is_modeled_path(evaluator, id)
            || matches!(evaluator.get_term(id), Term::Member(_, "map" | "join"))
                && self.find_model(evaluator, id).is_some_and(has_fluent_api)
    }

    /// The value of `id` as the receiver of a built-in method, if `id` is a reactive cell or only
    /// carries the members that its model adds to another value.
    pub fn eval_summarized(&self, evaluator: &mut Evaluator, id: TermId) -> Option<Values> {
        let origin = self
            .find_origin(evaluator, id)
            .filter(|origin| is_summarized(origin, 0))?;
        Some(eval_unwrapped(evaluator, &origin, 0))
    }

    /// The data that may be in the external value `id`. Unless its model says otherwise, that is
    /// the input of the calls that led to it, and of the other calls on the same object.
    pub fn eval_contents(&self, evaluator: &mut Evaluator, id: TermId) -> Values {
        if let Some(values) = self.eval_summarized(evaluator, id) {
            return values;
        }
        let origin = self.find_origin(evaluator, id);
        if origin.as_ref().is_some_and(is_safe) {
            return Values::default();
        }
        let (sites, root) = (
            evaluator.collect_call_sites(id),
            evaluator.get_root_term(id),
        );
        let is_related = |call: &TermId| match &origin {
            Some(origin) if origin.model.global_state => self
                .find_model(evaluator, *call)
                .is_some_and(|model| std::ptr::eq(model, origin.model)),
            Some(_) => (evaluator.iter_term_chain(*call))
                .filter_map(|id| evaluator.get_term(id).call_site())
                .any(|other| sites.iter().any(|site| site.node == other.node)),
            None => evaluator.get_root_term(*call) == root,
        };
        let related_calls = evaluator.flow_index.external_calls().filter(&is_related);
        let related_sites: Vec<_> = related_calls
            .filter_map(|call| evaluator.get_term(call).call_site())
            .collect();
        let stores = evaluator
            .flow_index
            .iter_external_stores()
            .filter(|(target, _)| {
                (origin.is_some() || matches!(root, Term::Package(_))) && is_related(target)
            });
        let stores: Vec<_> = stores.map(|(_, store)| store).collect();
        let mut contents = Values::default();
        for store in stores {
            let values = evaluator.eval_stored_value(store);
            contents.extend(
                evaluator
                    .propagate_unverified(&values, store)
                    .without(|value| value == Value::Unknown),
            );
        }
        for &site in &sites {
            let inputs = evaluator.eval_external_call_inputs(site);
            contents.extend(evaluator.propagate_unverified(&inputs, site.node));
        }
        // A call in the chain has been evaluated above, in its own context.
        for site in related_sites
            .into_iter()
            .filter(|other| sites.iter().all(|site| site.node != other.node))
        {
            let inputs = evaluator.eval_external_call_inputs(site);
            contents.extend(
                evaluator
                    .propagate_unverified(&inputs, site.node)
                    .without(|value| value == Value::Unknown),
            );
        }
        contents
    }

    /// Whether a model says that the external value `id` never contains its library's input.
    pub fn is_safe_value(&self, evaluator: &Evaluator, id: TermId) -> bool {
        self.find_origin(evaluator, id)
            .as_ref()
            .is_some_and(is_safe)
    }

    /// The arguments that the library call `call` stores data in, or `None` if it has no model.
    pub fn eval_mutated_arguments(
        &self,
        evaluator: &mut Evaluator,
        call: TermId,
    ) -> Option<Values> {
        let origin = self.find_origin(evaluator, call)?;
        let matches = origin
            .model
            .mutated
            .iter()
            .filter_map(|path| PathMatch::from_call(&origin, path));
        Some(
            matches
                .flat_map(|subject| subject.eval_path(evaluator))
                .collect(),
        )
    }
}

/// The result of a sanitizer is clean even if its input is not fully evaluated.
fn eval_sanitizer_input<'t>(evaluator: &mut Evaluator<'t>, input: &PathMatch<'t>) -> Values {
    let (mut taints, is_complete) = evaluator.run_with_optional_share(|evaluator| {
        let values = input.eval_path(evaluator);
        evaluator.collect_taints(&values)
    });
    taints.extend((!is_complete).then_some(Value::Unknown));
    taints
}

fn is_safe(origin: &Origin) -> bool {
    let is_prefix = |steps| {
        (0..=origin.terms.len()).any(|count| align_steps(steps, &origin.terms[..count]).is_some())
    };
    origin.model.safe.iter().any(|path| is_prefix(&path.steps))
}

/// The summaries whose output is `origin` without its last `skip_count` steps.
fn iter_summaries(origin: &Origin, skip_count: usize) -> impl Iterator<Item = &'static Summary> {
    let terms = origin
        .terms
        .len()
        .checked_sub(skip_count)
        .map(|count| &origin.terms[..count]);
    origin.model.summaries.iter().filter(move |summary| {
        let is_output = |output: &Endpoint| {
            terms.is_some_and(|terms| align_steps(&output.path.steps, terms).is_some())
        };
        !summary.text
            && !summary.unverified
            && summary.when.is_empty()
            && summary.unless.is_empty()
            && summary.outputs.iter().any(is_output)
    })
}

fn is_summarized(origin: &Origin, skip_count: usize) -> bool {
    iter_summaries(origin, skip_count).next().is_some()
}

fn find_unwrapped_member(origin: &Origin, skip_count: usize) -> Option<&'static str> {
    iter_summaries(origin, skip_count).find_map(|summary| summary.unwrap.as_deref())
}

fn eval_unwrapped(evaluator: &mut Evaluator, origin: &Origin, skip_count: usize) -> Values {
    let cell = Value::External(origin.get_prefix(origin.terms.len() - skip_count));
    find_unwrapped_member(origin, skip_count)
        .map(|name| evaluator.read_named_property(&[cell], name))
        .unwrap_or_default()
}

fn may_be_same_key(evaluator: &Evaluator, first: &[Value], second: &[Value]) -> bool {
    let tree = evaluator.tree;
    let may_be_same = |a: Value, b: Value| match (a, b) {
        (Value::Literal(a), Value::Literal(b)) => {
            tree.name(a) == tree.name(b) || [a, b].iter().any(|&node| tree.name(node) == "*")
        }
        (Value::External(a), Value::External(b)) => evaluator.is_same_external(a, b),
        _ if let (Some(a), Some(b)) =
            (evaluator.get_allocation(a), evaluator.get_allocation(b)) =>
        {
            a.node == b.node
        }
        (Value::Undefined | Value::Null, _) | (_, Value::Undefined | Value::Null) => false,
        _ => [a, b].iter().any(|value| {
            matches!(
                value,
                Value::Unknown
                    | Value::Text(_)
                    | Value::Tainted(_)
                    | Value::Scalar
                    | Value::Number(_)
            )
        }),
    };
    first
        .iter()
        .any(|&a| second.iter().any(|&b| may_be_same(a, b)))
}
