//! Decides whether a rule of a model applies, given the options that the library was called with.

use super::model::{Condition, ValueTest};
use super::{LibraryResolver, PathMatch};
use crate::dataflow::{Evaluator, Term, Value, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Applicability {
    Never,
    /// An option has a value that the analysis could not determine.
    Possibly,
    Always,
}

impl Applicability {
    fn from_bool(holds: bool) -> Self {
        if holds { Self::Always } else { Self::Never }
    }

    fn to_negation(self) -> Self {
        match self {
            Self::Never => Self::Always,
            Self::Possibly => Self::Possibly,
            Self::Always => Self::Never,
        }
    }
}

impl Condition {
    fn matches_text(&self, text: &str) -> bool {
        self.equals.iter().any(|expected| expected == text)
            || (self.starts_with.iter()).any(|prefix| text.starts_with(prefix))
            || self.contains.iter().any(|part| text.contains(part))
    }
}

impl LibraryResolver<'_> {
    /// Whether all conditions in `when` hold, and none in `unless`.
    pub fn check_conditions<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        subject: &PathMatch<'t>,
        when: &'static [Condition],
        unless: &'static [Condition],
    ) -> Applicability {
        let mut applicability = Applicability::Always;
        for (conditions, is_negated) in [(when, false), (unless, true)] {
            for condition in conditions {
                let result = self.check_condition(evaluator, subject, condition);
                applicability = applicability.min(if is_negated {
                    result.to_negation()
                } else {
                    result
                });
                if applicability == Applicability::Never {
                    return applicability;
                }
            }
        }
        applicability
    }

    fn check_condition<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        subject: &PathMatch<'t>,
        condition: &'static Condition,
    ) -> Applicability {
        let assigned_names = condition.assigns.iter().map(String::as_str);
        if self.is_member_assigned(evaluator, subject.origin.model, assigned_names) {
            return Applicability::Possibly;
        }
        let mut values: Values = (condition.paths.iter())
            .flat_map(|path| self.eval_related_path(evaluator, subject, path))
            .collect();
        values.extend(values.is_empty().then_some(Value::Undefined));
        (values.iter())
            .map(|&value| self.test_value(evaluator, condition, value))
            .max()
            .unwrap_or(Applicability::Never)
    }

    fn test_value(
        &self,
        evaluator: &Evaluator,
        condition: &Condition,
        value: Value,
    ) -> Applicability {
        let has_test = |test| condition.is.contains(&test);
        match value {
            Value::Undefined => Applicability::from_bool(has_test(ValueTest::Missing)),
            Value::Literal(node) if condition.matches_text(evaluator.tree.name(node)) => {
                Applicability::Always
            }
            Value::External(id) if !condition.packages.is_empty() => {
                match self.find_model(evaluator, id) {
                    Some(model) => {
                        Applicability::from_bool(condition.packages.contains(&model.package))
                    }
                    None => Applicability::from_bool(
                        matches!(evaluator.get_root_term(id), Term::Package(name) if condition.packages.iter().any(|package| package == name)),
                    ),
                }
            }
            // A value from a library is an object or a function.
            Value::External(id) if self.find_model(evaluator, id).is_some() => {
                Applicability::from_bool(
                    has_test(ValueTest::Truthy) || has_test(ValueTest::Function),
                )
            }
            Value::Unknown
            | Value::External(_)
            | Value::Scalar
            | Value::Text(_)
            | Value::Tainted(_) => Applicability::Possibly,
            _ if value.is_callable() && has_test(ValueTest::Function) => Applicability::Always,
            _ => Applicability::from_bool(has_test(match evaluator.get_truthiness(value) {
                Some(false) => ValueTest::Falsy,
                _ => ValueTest::Truthy,
            })),
        }
    }
}
