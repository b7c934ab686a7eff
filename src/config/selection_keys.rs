//! Parses the config keys `select`, `ignore` and `per-file-ignores`.

use std::collections::BTreeMap;

use toml::Spanned;

use super::Options;
use super::file::ConfigParser;
use super::selection::{PerFileIgnore, RuleSelector};
use crate::source::AnalysisError;

pub type SelectorNames = Vec<Spanned<String>>;

impl ConfigParser<'_> {
    pub fn apply_rule_selection(
        &self,
        select: Option<&SelectorNames>,
        ignore: Option<&SelectorNames>,
        options: &mut Options,
    ) -> Result<(), AnalysisError> {
        let select = select.map(|names| self.parse_selectors(names, RuleSelector::parse));
        let ignore = ignore.map_or(&[][..], Vec::as_slice);
        let ignore = self.parse_selectors(ignore, RuleSelector::parse_ignored)?;
        (options.rule_selection).apply_selectors(select.transpose()?.as_deref(), &ignore);
        Ok(())
    }

    pub fn parse_per_file_ignores(
        &self,
        table: &BTreeMap<Spanned<String>, SelectorNames>,
    ) -> Result<Vec<PerFileIgnore>, AnalysisError> {
        let parse_entry = |(pattern, names): (&Spanned<String>, &SelectorNames)| {
            let ignore = self.parse_selectors(names, RuleSelector::parse_ignored)?;
            PerFileIgnore::new(pattern.get_ref(), &ignore)
                .map_err(|error| self.create_error(pattern, error.to_string(), ""))
        };
        table.iter().map(parse_entry).collect()
    }

    fn parse_selectors(
        &self,
        names: &[Spanned<String>],
        parse_selector: fn(&str) -> Result<RuleSelector, String>,
    ) -> Result<Vec<RuleSelector>, AnalysisError> {
        let parse_name = |name: &Spanned<String>| {
            parse_selector(name.get_ref()).map_err(|cause| self.create_error(name, cause, ""))
        };
        names.iter().map(parse_name).collect()
    }
}
