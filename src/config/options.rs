//! The settings that the engine lints a server with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::accept::AcceptedRisk;
use super::baseline::Baseline;
use super::selection::{PerFileIgnore, RuleSelection};
use crate::model::finding::Severity;
use crate::policy::AllowList;
use crate::policy::hosts::{Directory, Host};
use crate::rules::INCOMPLETE_RULE_ID;
use crate::source::limits::Limits;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub strict: bool,
    /// If empty, the specification's default policy applies.
    pub hosts: Vec<Host>,
    /// The app directories whose submission requirements are checked.
    pub directories: Vec<Directory>,
    /// Minimum severity that fails the run. `None` means `Severity::Error`.
    pub fail_on: Option<Severity>,
    /// If set, only these rules are reported. `diff` sets it.
    pub selected_rules: Option<&'static [&'static str]>,
    /// Keyed by rule ID. A value of `None` disables the rule.
    pub severity_overrides: BTreeMap<&'static str, Option<Severity>>,
    pub acceptances: Vec<AcceptedRisk>,
    pub rule_selection: RuleSelection,
    pub per_file_ignores: Vec<PerFileIgnore>,
    /// One for each key of each `[allow]` table. A grant must be within all that apply to it.
    pub allow_lists: Vec<AllowList>,
    pub baseline: Arc<Baseline>,
    /// Suppression comments have no effect, even in the user's own files.
    pub untrusted: bool,
    /// Name of the config file that these options were loaded from.
    pub config_name: Option<Arc<str>>,
    /// Canonical directory of the config file. Empty if there is no config file.
    pub root_directory: PathBuf,
    /// Unsaved editor buffers, keyed by canonical path.
    pub unsaved_documents: Arc<BTreeMap<PathBuf, String>>,
    pub limits: Limits,
}

impl Options {
    pub fn is_rule_selected(&self, rule: &str) -> bool {
        rule == INCOMPLETE_RULE_ID
            || self
                .selected_rules
                .is_none_or(|rules| rules.contains(&rule))
    }
}
