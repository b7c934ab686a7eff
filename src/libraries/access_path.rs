//! Access paths: patterns that name a value by the steps that lead to it from a library's exports.

use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::Deserialize;
use smallvec::SmallVec;

use crate::dataflow::Term;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Member(Vec<String>),
    AnyMember,
    Element(usize),
    /// The property names of an object that the application supplies.
    Keys,
    /// A call of a library function. `Argument` selects an input of it; any other step its result.
    Call,
    Argument(RangeInclusive<usize>),
    /// The result of a function that the application supplies.
    Return,
    /// `None` stands for `this`.
    Parameter(Option<usize>),
    /// Any number of steps.
    Fuzzy,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct AccessPath {
    pub steps: Vec<Step>,
}

/// For each step of a pattern, the number of terms that are consumed after it.
pub type Alignment = SmallVec<usize, 8>;

impl TryFrom<String> for AccessPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl FromStr for AccessPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut steps, mut is_application_value, mut rest) = (Vec::new(), false, text);
        while !rest.is_empty() {
            let name_length = rest.find(['[', '.']).unwrap_or(rest.len());
            let (name, after) = rest.split_at(name_length);
            let (operand, after) = match after.strip_prefix('[').map(|after| after.split_once(']'))
            {
                Some(Some((operand, after))) => (Some(operand), after),
                Some(None) => return Err(format!("missing `]` in the access path `{text}`")),
                None => (None, after),
            };
            let step = parse_step(name, operand, is_application_value).ok_or_else(|| {
                format!(
                    "invalid step `{}` in the access path `{text}`",
                    &rest[..rest.len() - after.len()]
                )
            })?;
            match step {
                Step::Argument(_) => {
                    steps.push(Step::Call);
                    is_application_value = true;
                }
                Step::Parameter(_) => is_application_value = false,
                _ => {}
            }
            steps.push(step);
            rest = after.strip_prefix('.').unwrap_or(after);
        }
        Ok(Self { steps })
    }
}

fn parse_step(name: &str, operand: Option<&str>, is_application_value: bool) -> Option<Step> {
    Some(match (name, operand, is_application_value) {
        ("Member", Some(names), _) if !names.is_empty() => Step::Member(
            names
                .split(',')
                .map(|name| name.trim().to_owned())
                .collect(),
        ),
        ("AnyMember" | "Element", None, _) => Step::AnyMember,
        ("Element", Some(index), _) => Step::Element(index.parse().ok()?),
        ("Keys", None, true) => Step::Keys,
        ("ReturnValue", None, false) => Step::Call,
        ("ReturnValue", None, true) => Step::Return,
        ("Argument", Some(range), false) => {
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            let last = if last.is_empty() {
                usize::MAX
            } else {
                last.parse().ok()?
            };
            let first = first.parse::<u8>().ok()?.into();
            (first <= last).then_some(Step::Argument(first..=last))?
        }
        ("Parameter", Some(index), true) => Step::Parameter(Some(index.parse().ok()?)),
        ("This", None, true) => Step::Parameter(None),
        ("Fuzzy", None, false) => Step::Fuzzy,
        _ => return None,
    })
}

impl Step {
    fn matches_term(&self, term: Term) -> bool {
        match (self, term) {
            (Self::Member(names), Term::Member(_, name)) => {
                names.iter().any(|candidate| candidate == name)
            }
            (Self::AnyMember, Term::Member(..) | Term::Item(_) | Term::Element(..))
            | (Self::Element(_), Term::Item(_)) => true,
            (Self::Element(expected), Term::Element(_, index)) => *expected == index,
            (Self::Call, Term::Call(..) | Term::New(..)) | (Self::Return, Term::Return(_)) => true,
            (Self::Argument(range), Term::Argument(_, index)) => range.contains(&index),
            (Self::Parameter(expected), Term::Parameter(_, index)) => *expected == index,
            _ => false,
        }
    }
}

/// Matches all of `steps` with all of `terms`.
pub fn align_steps(steps: &[Step], terms: &[Term]) -> Option<Alignment> {
    let Some((last, earlier)) = steps.split_last() else {
        return terms.is_empty().then(Alignment::new);
    };
    let mut alignment = match last {
        Step::Fuzzy => (0..=terms.len())
            .rev()
            .find_map(|count| align_steps(earlier, &terms[..count]))?,
        _ => {
            let (&term, earlier_terms) = terms.split_last()?;
            last.matches_term(term)
                .then(|| align_steps(earlier, earlier_terms))??
        }
    };
    alignment.push(terms.len());
    Some(alignment)
}

impl AccessPath {
    /// Whether a prefix of the path that does not end in `Fuzzy` matches `terms`. With `is_proper`,
    /// further steps must follow it.
    pub fn has_prefix(&self, terms: &[Term], is_proper: bool) -> bool {
        // An `Argument` continues from a call, not from its result.
        let continues = |count| !matches!(self.steps.get(count), None | Some(Step::Argument(_)));
        let mut counts = (1..=self.steps.len()).filter(|&count| !is_proper || continues(count));
        counts.any(|count| {
            self.steps[count - 1] != Step::Fuzzy
                && align_steps(&self.steps[..count], terms).is_some()
        })
    }

    /// The index of each `Argument` step.
    pub fn iter_argument_steps(&self) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(|&index| matches!(self.steps[index], Step::Argument(_)))
    }

    /// Whether the path names an argument of a named export.
    pub fn is_export_argument(&self) -> bool {
        matches!(
            self.steps[..],
            [Step::Member(_), Step::Call, Step::Argument(_), ..]
        )
    }

    /// For a path that ends in `Member[…].Argument[…]`, the names of the members.
    pub fn iter_called_members(&self) -> impl Iterator<Item = &str> {
        let names = match &self.steps[..] {
            [.., Step::Member(names), Step::Call, Step::Argument(_)] => names.as_slice(),
            _ => &[],
        };
        names.iter().map(String::as_str)
    }

    pub fn get_last_argument_index(&self) -> usize {
        match self.steps.last() {
            Some(Step::Argument(range)) => *range.start(),
            _ => 0,
        }
    }

    pub fn is_fuzzy(&self) -> bool {
        self.steps.first() == Some(&Step::Fuzzy)
    }

    /// The length of the longest common prefix, of at most `max_count` steps, that ends at a value
    /// of the library.
    pub fn count_common_steps(&self, other: &Self, max_count: usize) -> usize {
        let count = self
            .steps
            .iter()
            .zip(&other.steps)
            .take(max_count)
            .take_while(|(a, b)| a == b)
            .count();
        match self.steps[..count]
            .iter()
            .rposition(|step| matches!(step, Step::Argument(_) | Step::Parameter(_)))
        {
            Some(index) if matches!(self.steps[index], Step::Argument(_)) => index,
            _ => count,
        }
    }
}
