//! The submission requirements of the app directories, for `submission-blocker`.

pub mod tools;
pub mod views;

use crate::model::finding::Severity;
use crate::source::Location;

pub struct Requirement {
    /// Part of the fingerprint.
    pub id: &'static str,
    pub severity: Severity,
    /// Completes the sentence "The directory …".
    pub statement: &'static str,
    pub help: &'static str,
}

pub struct Violation<'a> {
    pub requirement: &'static Requirement,
    pub location: &'a Location,
    /// What the server does, as a sentence without its period.
    pub description: String,
    /// The tool or domain.
    pub label: Option<String>,
}

impl Requirement {
    const fn new_blocking(id: &'static str, statement: &'static str, help: &'static str) -> Self {
        Self {
            id,
            severity: Severity::Error,
            statement,
            help,
        }
    }

    /// A recommendation, or a requirement that is met in the submission form.
    const fn new_advisory(id: &'static str, statement: &'static str, help: &'static str) -> Self {
        Self {
            severity: Severity::Note,
            ..Self::new_blocking(id, statement, help)
        }
    }

    fn create_violation<'a>(
        &'static self,
        location: &'a Location,
        description: impl Into<String>,
    ) -> Violation<'a> {
        Violation {
            requirement: self,
            location,
            description: description.into(),
            label: None,
        }
    }
}

static UNDETERMINED: Requirement = Requirement {
    id: "undetermined",
    severity: Severity::Warning,
    statement: "has requirements for it, which were not checked",
    help: "Run `audit` on the live server with the same `--directory`.",
};
