//! The parsed entries of a policy, by list.

use super::{DeclaredPolicy, DomainEntry, DomainList, MatchResult, RemoteUrl, SourceExpression};
use crate::source::AnalysisError;

/// Bounds the cost of matching, since each load is matched against each source of its list.
pub(super) const MAX_SOURCES_PER_LIST: usize = 256;

/// Each expression is paired with the index of its entry.
pub struct SourceLists([Vec<(usize, SourceExpression)>; 4]);

impl SourceLists {
    pub fn new(entries: &[DomainEntry], strip_paths: bool) -> Self {
        let mut sources = Self(Default::default());
        for (index, entry) in entries.iter().enumerate() {
            for mut expression in entry.parse_expressions() {
                if strip_paths {
                    expression.path.clear();
                }
                sources.0[entry.list as usize].push((index, expression));
            }
        }
        sources
    }

    /// Whether `list` has more than `MAX_SOURCES_PER_LIST` sources, in which case matching skips it.
    pub fn exceeds_limit(&self, list: DomainList) -> bool {
        self.0[list as usize].len() > MAX_SOURCES_PER_LIST
    }

    pub fn get_expressions(&self, list: DomainList) -> &[(usize, SourceExpression)] {
        if self.exceeds_limit(list) {
            &[]
        } else {
            &self.0[list as usize]
        }
    }

    /// Returns the index of each entry that matches or may match `url`.
    pub fn find_matches(
        &self,
        list: DomainList,
        url: &RemoteUrl,
    ) -> impl Iterator<Item = (usize, MatchResult)> {
        let matches = self
            .get_expressions(list)
            .iter()
            .map(|(index, expression)| (*index, expression.match_url(url)));
        matches.filter(|(_, match_result)| *match_result != MatchResult::No)
    }

    /// Returns the index of each entry that is the bare `scheme`, such as `data:`.
    pub fn find_scheme_sources(
        &self,
        list: DomainList,
        scheme: &str,
    ) -> impl Iterator<Item = usize> {
        let scheme_sources = self
            .get_expressions(list)
            .iter()
            .filter(|(_, expression)| expression.hostname.name().is_none());
        scheme_sources
            .filter(move |(_, expression)| expression.scheme.as_deref() == Some(scheme))
            .map(|(index, _)| *index)
    }
}

impl DeclaredPolicy<'_> {
    /// Returns an error for each list with more than `MAX_SOURCES_PER_LIST` sources.
    pub fn find_limit_errors(&self) -> impl Iterator<Item = AnalysisError> {
        DomainList::ALL.into_iter().filter_map(|list| {
            let entries = self.get_entries(list);
            let mut sources = entries
                .iter()
                .flat_map(|entry| entry.parse_expressions().map(move |_| entry));
            let entry = sources.nth(MAX_SOURCES_PER_LIST)?;
            let cause = format!(
                "`{}` has more than the limit of {MAX_SOURCES_PER_LIST} sources",
                entry.key
            );
            Some(AnalysisError::new(
                entry.location.clone(),
                cause,
                "List only the origins that the view needs.",
            ))
        })
    }
}
