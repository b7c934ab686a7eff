//! The diagnostics that rules report.

use clap::builder::PossibleValue;

use super::Tool;
use crate::source::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// Set by the registry.
    pub rule: &'static str,
    pub severity: Severity,
    /// What is wrong and what can happen.
    pub message: String,
    /// How to fix it.
    pub help: String,
    pub location: Location,
    pub related: Vec<RelatedLocation>,
    /// Whether `related` is a flow path, ordered from source to sink.
    pub is_flow: bool,
    /// Indices of the server in the report, and of the app in the server.
    pub server_index: usize,
    pub app_index: Option<usize>,
    /// Whether `--strict` leaves `severity` unchanged.
    pub strict_exempt: bool,
    /// The affected entity (a domain, a tool, a sink), as text that is stable when lines move or
    /// code is minified. An input to `fingerprint`.
    pub subject: String,
    pub fingerprint: String,
    /// The path of `location`, relative to the input. The baseline records it.
    pub fingerprint_path: String,
    pub fix: Option<Fix>,
    /// How `--browser` reproduced the finding. `None` if it is not confirmed.
    pub evidence: Option<String>,
    /// The engine derives `fix` from it.
    pub missing_grant: Option<MissingGrant>,
    pub root_cause: Option<RootCause>,
    /// The other findings with the same root cause. Set by the engine.
    pub repeats: Vec<Finding>,
}

/// Findings of one rule and severity that have the same root cause are reported as one.
#[derive(Clone, Debug)]
pub struct RootCause {
    pub key: String,
    /// Whether findings in different apps of a server can have this root cause.
    pub spans_apps: bool,
    /// Names this finding's tool, URL or entry, where that differs between the findings.
    pub label: Option<String>,
    /// Whether this finding's code may never run. A group's primary finding is a reachable one.
    pub possibly_unreachable: bool,
}

/// A domain or permission whose addition to the app's metadata resolves a finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MissingGrant {
    /// The path in `_meta` of the domain list or permission.
    pub keys: Vec<&'static str>,
    /// The entry to add to the list. `None` for a permission.
    pub entry: Option<String>,
}

#[derive(Clone, Debug)]
pub struct RelatedLocation {
    pub location: Location,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
    /// The fix widens a policy or may change the app's behavior, so it is applied only on request.
    pub is_opt_in: bool,
}

/// Replaces `location.bytes` with `text`, which is already escaped for that location.
#[derive(Clone, Debug)]
pub struct Edit {
    pub location: Location,
    pub text: String,
}

impl Finding {
    pub fn new(
        severity: Severity,
        location: &Location,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self {
            rule: "",
            severity,
            message: message.into(),
            help: help.into(),
            location: location.clone(),
            related: Vec::new(),
            is_flow: false,
            server_index: 0,
            app_index: None,
            strict_exempt: false,
            subject: String::new(),
            fingerprint: String::new(),
            fingerprint_path: String::new(),
            fix: None,
            evidence: None,
            missing_grant: None,
            root_cause: None,
            repeats: Vec::new(),
        }
    }

    /// This finding, then its repeats.
    pub fn iter_occurrences(&self) -> impl Iterator<Item = &Finding> {
        std::iter::once(self).chain(&self.repeats)
    }

    /// The repeats, without those at the location of the previous occurrence.
    pub fn list_distinct_repeats(&self) -> Vec<&Finding> {
        (self.repeats.iter().zip(self.iter_occurrences()))
            .filter(|(repeat, previous)| repeat.location != previous.location)
            .map(|(repeat, _)| repeat)
            .collect()
    }

    pub fn with_root_cause(self, root_cause: RootCause) -> Self {
        Self {
            root_cause: Some(root_cause),
            ..self
        }
    }

    pub fn with_related(mut self, location: &Location, message: impl Into<String>) -> Self {
        self.related.push(RelatedLocation {
            location: location.clone(),
            message: message.into(),
        });
        self
    }

    pub fn with_subject(self, text: impl Into<String>) -> Self {
        Self {
            subject: text.into(),
            ..self
        }
    }

    pub fn with_strict_exemption(self) -> Self {
        Self {
            strict_exempt: true,
            ..self
        }
    }

    pub fn with_fix(self, optional_fix: Option<Fix>) -> Self {
        Self {
            fix: optional_fix,
            ..self
        }
    }
}

impl RootCause {
    pub fn in_app(key: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            spans_apps: false,
            label: None,
            possibly_unreachable: false,
        }
    }

    pub fn in_server(key: impl Into<String>) -> Self {
        Self {
            spans_apps: true,
            ..Self::in_app(key)
        }
    }

    pub fn with_label(self, label: impl Into<String>) -> Self {
        Self {
            label: Some(label.into()),
            ..self
        }
    }

    pub fn with_tool_label(self, tool: &Tool) -> Self {
        self.with_label(tool.name.as_deref().unwrap_or("…"))
    }
}

impl Severity {
    pub const DESCENDING: [Self; 3] = [Self::Error, Self::Warning, Self::Note];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl clap::ValueEnum for Severity {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::DESCENDING
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.as_str().into())
    }
}
