//! The policy that a view's metadata declares, and how hosts enforce it.

mod access;
mod allow_list;
mod declared;
mod domain_table;
mod domains;
pub mod drift;
mod enforced;
pub mod hosts;
mod minimal_policy;
mod resolved_url;
mod source_expression;
mod source_lists;

pub use access::{AccessSummary, EntryUsage, LoadVerdict, UsageStatus};
pub use allow_list::{AllowList, AllowedGrants, is_entry_allowed};
pub use declared::{
    DeclaredCsp, DeclaredItems, DeclaredPolicy, DomainEntry, DomainList, OPENAI_CSP, PolicySummary,
    RequestedPermission, format_holes,
};
pub use domains::Breadth;
pub use enforced::CspVerdict;
pub use minimal_policy::MinimalPolicy;
pub use resolved_url::{RemoteUrl, ResolvedUrl, UrlComponent, is_network_scheme};
pub use source_expression::{
    HostnamePattern, MatchResult, PortPattern, SourceExpression, SourceExpressionError,
};
pub use source_lists::SourceLists;

/// Whether the entry `outer` allows every URL that the entry `inner` allows.
pub fn entry_covers(outer: &str, inner: &str) -> bool {
    match (
        SourceExpression::parse(outer),
        SourceExpression::parse(inner),
    ) {
        (Ok(outer), Ok(inner)) => outer.covers(&inner),
        _ => outer == inner,
    }
}
