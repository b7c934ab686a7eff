//! An organization's upper bounds on the domains and permissions that a view may declare.

use super::{DomainList, SourceExpression};
use crate::model::facts::Permission;
use crate::source::{HOLE, Location};

/// One key of an `[allow]` table.
#[derive(Clone, Debug)]
pub struct AllowList {
    pub grants: AllowedGrants,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub enum AllowedGrants {
    Domains(DomainList, Vec<SourceExpression>),
    Permissions(Vec<Permission>),
}

/// Whether `allowed_sources` cover every source in `entry`. Hosts copy an entry into the policy
/// as it is, so text after a separator counts too, and a hole may contain any source.
pub fn is_entry_allowed(entry: &str, allowed_sources: &[SourceExpression]) -> bool {
    let is_covered = |text: &str| {
        SourceExpression::parse(text).is_ok_and(|source| {
            (allowed_sources.iter()).any(|allowed| *allowed == source || allowed.covers(&source))
        })
    };
    let sources = entry.split(|c: char| c.is_whitespace() || ",;".contains(c));
    !entry.contains(HOLE) && sources.filter(|text| !text.is_empty()).all(is_covered)
}
