//! The access diagram: each grant of an app, paired with its observed use.

use super::ReviewField;
use crate::model::text::{format_code, format_list};

pub struct AccessDiagram {
    pub app_name: String,
    pub categories: Vec<AccessCategory>,
    pub tools: AccessCategory,
    /// Reasons why the diagram may be incomplete.
    pub caveats: Vec<String>,
}

/// One kind of access, such as requests, frames or tools.
pub struct AccessCategory {
    pub name: &'static str,
    /// The metadata key that controls this category.
    pub metadata_key: Option<&'static str>,
    pub edges: Vec<AccessEdge>,
}

pub struct AccessEdge {
    pub grant: Option<AccessGrant>,
    pub targets: Vec<AccessTarget>,
    pub state: EdgeState,
}

pub struct AccessGrant {
    pub names: Vec<String>,
    pub warning: Option<GrantWarning>,
    pub justification: Option<String>,
}

/// Explains why a grant is broader or riskier than it appears.
pub struct GrantWarning {
    pub description: String,
    pub is_unbounded: bool,
}

/// An origin, a device or a tool, and how the view uses it.
pub struct AccessTarget {
    pub name: String,
    pub usage: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EdgeState {
    Used,
    Unused,
    /// A callable tool that is not called. This is not a finding, as tools are callable by default.
    NotCalled,
    PossiblyUsed,
    Blocked,
    Ungoverned,
    /// The policy is known, but the URL is not.
    Unresolved,
    Unknown,
}

impl AccessCategory {
    /// If `is_known` is `false`, adds an `Unknown` edge, because an empty category means no access.
    pub fn new(
        name: &'static str,
        metadata_key: Option<&'static str>,
        mut edges: Vec<AccessEdge>,
        is_known: bool,
    ) -> Self {
        if !is_known && edges.iter().all(|edge| edge.state != EdgeState::Unknown) {
            edges.push(AccessEdge {
                grant: None,
                targets: Vec::new(),
                state: EdgeState::Unknown,
            });
        }
        Self {
            name,
            metadata_key,
            edges,
        }
    }

    /// Returns the text form of this category.
    pub fn to_review_field(&self) -> ReviewField {
        let label = self.metadata_key.map_or(self.name.to_owned(), format_code);
        let has_no_grant =
            |edge: &AccessEdge| matches!(edge.state, EdgeState::Blocked | EdgeState::Unresolved);
        let none = (self.edges.iter().all(has_no_grant)).then(|| "none declared".to_owned());
        ReviewField::from_values(
            &label,
            none.into_iter()
                .chain(self.edges.iter().map(AccessEdge::to_description)),
        )
    }
}

impl AccessEdge {
    fn to_description(&self) -> String {
        let targets = format_list(
            self.targets
                .iter()
                .map(|target| format!("{} ({})", target.name, target.usage)),
        );
        let Some(grant) = &self.grant else {
            return match self.state {
                EdgeState::Blocked => format!("blocked: {targets}"),
                EdgeState::Ungoverned => targets,
                EdgeState::Unresolved => format!("not checked: {targets}"),
                _ if self.targets.is_empty() => "not checked".to_owned(),
                _ => format!("not checked; the view accesses {targets}"),
            };
        };
        let usage = match (self.state, &self.targets[..]) {
            (EdgeState::Used, [target]) if grant.names.contains(&target.name) => {
                format!("used for {}", target.usage)
            }
            (EdgeState::Used, _) => format!("used for {targets}"),
            (EdgeState::Unused, _) => "unused".to_owned(),
            _ => "may be used (no use was resolved)".to_owned(),
        };
        let warning = grant
            .warning
            .iter()
            .map(|warning| warning.description.clone());
        let accepted = grant
            .justification
            .iter()
            .map(|justification| format!("accepted: “{justification}”"));
        let remarks: Vec<_> = warning.chain([usage]).chain(accepted).collect();
        format!("{}: {}", grant.names.join(", "), remarks.join("; "))
    }
}
