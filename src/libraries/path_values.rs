//! Evaluates access paths: finds the calls that a path names, and the values at its end.

use super::access_path::{Alignment, Step, align_steps};
use super::{AccessPath, LibraryResolver, Origin};
use crate::dataflow::{CallKind, Evaluator, Expr, Invocation, Key, Term, TermId, Value, Values};
use crate::syntax::NodeId;

/// An external value that matches the first steps of a path.
#[derive(Clone)]
pub struct PathMatch<'t> {
    pub origin: Origin<'t>,
    pub path: &'static AccessPath,
    alignment: Alignment,
}

/// Values, and the term that describes how the library reaches them.
struct Position {
    term: TermId,
    values: Values,
}

impl<'t> PathMatch<'t> {
    pub fn new(origin: &Origin<'t>, path: &'static AccessPath) -> Option<Self> {
        Self::from_prefix(origin, path, path.steps.len())
    }

    fn from_prefix(
        origin: &Origin<'t>,
        path: &'static AccessPath,
        step_count: usize,
    ) -> Option<Self> {
        let alignment = align_steps(&path.steps[..step_count], &origin.terms)?;
        Some(Self {
            origin: origin.clone(),
            path,
            alignment,
        })
    }

    /// Matches the call that receives the last `Argument` of `path`.
    pub fn from_call(call: &Origin<'t>, path: &'static AccessPath) -> Option<Self> {
        Self::from_prefix(call, path, path.iter_argument_steps().last()?)
    }

    /// The term that the first `step_count` steps of the path matched.
    fn get_bound_term(&self, step_count: usize) -> TermId {
        self.origin.get_prefix(
            step_count
                .checked_sub(1)
                .map_or(0, |index| self.alignment[index]),
        )
    }

    pub fn get_term(&self) -> TermId {
        self.get_bound_term(self.alignment.len())
    }

    fn count_bound_steps(&self, other: &AccessPath) -> usize {
        self.path.count_common_steps(other, self.alignment.len())
    }

    /// The values at the end of the path.
    pub fn eval_path(&self, evaluator: &mut Evaluator<'t>) -> Values {
        let positions = walk_steps(
            evaluator,
            self.get_term(),
            &self.path.steps[self.alignment.len()..],
        );
        positions
            .into_iter()
            .flat_map(|position| position.values)
            .collect()
    }
}

impl LibraryResolver<'_> {
    /// The matches of `path` that share the calls in its common prefix with `subject`. If
    /// `is_shared`, those of any call to the library.
    pub(super) fn find_related_matches<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        subject: &PathMatch<'t>,
        path: &'static AccessPath,
        is_shared: bool,
    ) -> Vec<PathMatch<'t>> {
        let bound_count = if is_shared {
            0
        } else {
            subject.count_bound_steps(path)
        };
        let last_call = path.steps.iter().rposition(|step| *step == Step::Call);
        let Some(call_count) = last_call
            .map(|index| index + 1)
            .filter(|&count| count > bound_count)
        else {
            let alignment = subject.alignment[..bound_count].into();
            return vec![PathMatch {
                origin: subject.origin.clone(),
                path,
                alignment,
            }];
        };
        let is_related = |other: &PathMatch| {
            let (a, b) = (
                subject.get_bound_term(bound_count),
                other.get_bound_term(bound_count),
            );
            let get_call_nodes = |id| {
                evaluator
                    .collect_call_sites(id)
                    .into_iter()
                    .map(|site| site.node)
            };
            get_call_nodes(a).eq(get_call_nodes(b))
        };
        (evaluator.flow_index.external_calls())
            .filter(|&call| {
                self.find_model(evaluator, call)
                    .is_some_and(|model| std::ptr::eq(model, subject.origin.model))
            })
            .filter_map(|call| {
                PathMatch::from_prefix(&self.find_origin(evaluator, call)?, path, call_count)
            })
            .filter(is_related)
            .collect()
    }

    /// The values at `path`, for the calls that it shares with `subject`.
    pub fn eval_related_path<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        subject: &PathMatch<'t>,
        path: &'static AccessPath,
    ) -> Values {
        let matches = self.find_related_matches(evaluator, subject, path, false);
        matches
            .iter()
            .flat_map(|related| related.eval_path(evaluator))
            .collect()
    }

    /// The functions that `call` passes to the library, each with the invocation that the model
    /// describes.
    pub fn find_callbacks(
        &self,
        evaluator: &mut Evaluator,
        call: TermId,
    ) -> Vec<(Value, Invocation)> {
        let mut callbacks = Vec::new();
        let (Some(origin), Some(site)) = (
            self.find_origin(evaluator, call),
            evaluator.get_term(call).call_site(),
        ) else {
            return callbacks;
        };
        let mut visited: Vec<&[Step]> = Vec::new();
        for path in origin.model.iter_paths() {
            for start in path.iter_argument_steps() {
                let length = path.steps[start..]
                    .iter()
                    .position(|step| matches!(step, Step::Parameter(_)));
                let Some(steps) = length.map(|length| &path.steps[start..start + length]) else {
                    continue;
                };
                if visited.contains(&steps)
                    || align_steps(&path.steps[..start], &origin.terms).is_none()
                {
                    continue;
                }
                visited.push(steps);
                for position in walk_steps(evaluator, call, steps) {
                    let invocation = Invocation::new(site, CallKind::External(position.term));
                    let functions = select_functions(evaluator, &position.values);
                    callbacks.extend(functions.into_iter().map(|function| (function, invocation)));
                }
            }
        }
        callbacks
    }
}

/// The last call on the way to the external value `id`.
pub(super) fn get_last_site(evaluator: &Evaluator, id: TermId) -> Expr {
    let sites = evaluator.collect_call_sites(id);
    (sites.first().copied()).unwrap_or(Expr::without_context(NodeId::NONE))
}

/// The callable values among `values`. JSX passes a function as the only item of `children`.
fn select_functions(evaluator: &mut Evaluator, values: &[Value]) -> Values {
    let values = evaluator.flat_map_values(values, |evaluator, value| match value {
        Value::List(_) => evaluator.eval_elements(&[value]),
        _ => value.into(),
    });
    values.without(|value| {
        !value.is_callable() && !matches!(value, Value::External(_) | Value::Unknown)
    })
}

fn walk_steps(evaluator: &mut Evaluator, start: TermId, steps: &'static [Step]) -> Vec<Position> {
    let mut positions = vec![Position {
        term: start,
        values: Value::External(start).into(),
    }];
    for step in steps {
        positions = positions
            .iter()
            .flat_map(|position| walk_step(evaluator, position, step))
            .collect();
    }
    positions
}

fn walk_step(
    evaluator: &mut Evaluator,
    Position { term, values }: &Position,
    step: &'static Step,
) -> Vec<Position> {
    let site = get_last_site(evaluator, *term);
    let read_member =
        |evaluator: &mut Evaluator, key: Key<'static>, next: Term<'static>| Position {
            term: evaluator.intern_term(next),
            values: evaluator.read_property(values, key, site),
        };
    match step {
        Step::Member(names) => names
            .iter()
            .map(|name| read_member(evaluator, Key::Named(name), Term::Member(*term, name)))
            .collect(),
        Step::AnyMember => vec![read_member(evaluator, Key::Any, Term::Item(*term))],
        Step::Element(index) => vec![read_member(
            evaluator,
            Key::Index(*index),
            Term::Element(*term, *index),
        )],
        Step::Keys => vec![Position {
            term: evaluator.intern_term(Term::Item(*term)),
            values: evaluator.flat_map_values(values, |evaluator, object| {
                evaluator.eval_key_strings(object)
            }),
        }],
        Step::Argument(range) => {
            let invocation = evaluator.get_external_invocation(site);
            // A missing argument matters only where a condition names it alone.
            let count = evaluator
                .collect_arguments(invocation)
                .len()
                .max(range.start() + 1);
            let to_position = |index| Position {
                term: evaluator.intern_term(Term::Argument(*term, index)),
                values: evaluator.eval_argument(invocation, index),
            };
            range
                .clone()
                .take_while(|&index| index < count)
                .map(to_position)
                .collect()
        }
        Step::Return => {
            let functions = select_functions(evaluator, values);
            let values = evaluator
                .invoke_callees(&functions, Invocation::new(site, CallKind::External(*term)));
            vec![Position {
                term: evaluator.intern_term(Term::Return(*term)),
                values,
            }]
        }
        Step::Parameter(index) => {
            let parameter = Term::Parameter(*term, *index);
            vec![Position {
                term: evaluator.intern_term(parameter),
                values: evaluator.eval_term(parameter),
            }]
        }
        // These steps select calls, which the caller has matched.
        Step::Call | Step::Fuzzy => Vec::new(),
    }
}
