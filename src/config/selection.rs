//! Rule selection: `select`, `ignore` and `per-file-ignores`.

use std::collections::BTreeSet;
use std::path::Path;

use globset::{Glob, GlobMatcher};

use crate::model::spelling::normalize_name;
use crate::rules::documentation::Section;
use crate::rules::{self, INCOMPLETE_RULE_ID, Rule};

/// Each rule that reports undecided input, with the verification checks that depend on that input.
const COVERAGE_RULES: [(&str, &[&str]); 2] = [
    ("unverified-sink", &["Tool data in HTML and code"]),
    (
        "unread-policy",
        &[
            "Resource metadata",
            "Domain lists",
            "Loads match the policy",
            "Permissions match their use",
        ],
    ),
];

/// `ALL`, the name of a review section, or a rule ID.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RuleSelector {
    All,
    Section(Section),
    Rule(&'static str),
}

impl RuleSelector {
    pub fn parse(name: &str) -> Result<Self, String> {
        let normalized_name = normalize_name(name);
        let is_named = |section: &Section| normalize_name(section.title()) == normalized_name;
        match Section::ALL.into_iter().find(is_named) {
            Some(section) => Ok(Self::Section(section)),
            None if normalized_name == "all" => Ok(Self::All),
            None => Rule::find_by_name(name.trim())
                .map(|rule| Self::Rule(rule.id))
                .map_err(|help| format!("unknown rule `{name}`. {help}")),
        }
    }

    /// Like [`Self::parse`], but rejects the rule that cannot be ignored.
    pub fn parse_ignored(name: &str) -> Result<Self, String> {
        match Self::parse(name)? {
            Self::Rule(INCOMPLETE_RULE_ID) => Err(format!(
                "`{INCOMPLETE_RULE_ID}` cannot be ignored, since unanalyzed input must not pass"
            )),
            selector => Ok(selector),
        }
    }

    /// Returns the selector's specificity, or `None` if it does not match `rule`.
    fn match_rule(self, rule: &Rule) -> Option<u8> {
        match self {
            Self::All => Some(0),
            Self::Section(section) => (rule.documentation().section == section).then_some(1),
            Self::Rule(id) => (id == rule.id).then_some(2),
        }
    }
}

/// The rules whose findings are reported. The default value selects all.
#[derive(Clone, Debug, Default)]
pub struct RuleSelection {
    deselected_ids: BTreeSet<&'static str>,
    /// The subset of `deselected_ids` that an `ignore` list names by ID.
    named_ids: BTreeSet<&'static str>,
}

impl RuleSelection {
    /// Applies the lists of one config file or of the command line. A `select` list replaces the
    /// current selection. The most specific selector wins, and `ignore` wins a tie.
    pub fn apply_selectors(&mut self, select: Option<&[RuleSelector]>, ignore: &[RuleSelector]) {
        if select.is_some() {
            *self = Self::default();
        }
        for rule in rules::iter_rules().filter(|rule| rule.id != INCOMPLETE_RULE_ID) {
            let get_specificity = |selectors: &[RuleSelector]| {
                selectors.iter().filter_map(|it| it.match_rule(rule)).max()
            };
            let is_selected = match select {
                Some(select) => get_specificity(select) > get_specificity(ignore),
                None => get_specificity(ignore).is_none(),
            };
            if !is_selected {
                self.deselected_ids.insert(rule.id);
            }
            if ignore.contains(&RuleSelector::Rule(rule.id)) {
                self.named_ids.insert(rule.id);
            }
        }
    }

    /// Returns a sentence that lists the selected or the deselected rules, whichever are fewer.
    pub fn describe_deselected_rules(&self) -> Option<String> {
        let ids = rules::iter_rules().map(|rule| rule.id);
        let (selected, deselected): (Vec<_>, Vec<_>) = ids.partition(|id| self.includes_rule(id));
        let (label, ids) = match deselected.len() {
            0 => return None,
            count if count < selected.len() => ("Ignored", deselected),
            _ => ("Selected", selected),
        };
        Some(format!("{label} rules: `{}`.", ids.join("`, `")))
    }

    /// A coverage rule stays selected while a selected rule depends on it, unless it is ignored by ID.
    pub fn includes_rule(&self, id: &str) -> bool {
        let has_selected_rule = |checks: &[&str]| {
            rules::iter_rules().any(|rule| {
                !self.deselected_ids.contains(rule.id)
                    && (rule.documentation().check.as_deref())
                        .is_some_and(|check| checks.contains(&check))
            })
        };
        !self.deselected_ids.contains(id)
            || !self.named_ids.contains(id)
                && (COVERAGE_RULES.iter())
                    .any(|(coverage_id, checks)| *coverage_id == id && has_selected_rule(checks))
    }
}

/// One entry of `per-file-ignores`.
#[derive(Clone, Debug)]
pub struct PerFileIgnore {
    matcher: GlobMatcher,
    is_negated: bool,
    selection: RuleSelection,
}

impl PerFileIgnore {
    /// A leading `!` in `pattern` ignores the rules in every file that does not match.
    pub fn new(pattern: &str, ignore: &[RuleSelector]) -> Result<Self, globset::Error> {
        let glob = pattern.strip_prefix('!').unwrap_or(pattern);
        let mut selection = RuleSelection::default();
        selection.apply_selectors(None, ignore);
        Ok(Self {
            matcher: Glob::new(glob.trim_start_matches("./"))?.compile_matcher(),
            is_negated: pattern.starts_with('!'),
            selection,
        })
    }

    /// The pattern is matched against the file's name and against its path from `root_directory`.
    pub fn ignores_rule(&self, id: &str, display_path: &str, root_directory: &Path) -> bool {
        if self.selection.includes_rule(id) {
            return false;
        }
        let path = Path::new(display_path);
        // An archive entry or a URI has no canonical path.
        let canonical_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let relative_path = (canonical_path.strip_prefix(root_directory)).unwrap_or(path);
        let is_match = self.matcher.is_match(relative_path)
            || (path.file_name()).is_some_and(|name| self.matcher.is_match(name));
        is_match != self.is_negated
    }
}
