//! The rules. Each has a source file here, a documentation page in `rules/` and a line in the
//! `rules!` list of its directory.

/// Declares each rule's module and embeds its documentation.
macro_rules! rules {
    ($($module:ident: $id:literal,)*) => {
        $(mod $module;)*

        pub const RULES: &[crate::rules::Rule] = &[$(crate::rules::Rule {
            id: $id,
            documentation_source: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/", $id, ".md")),
            check: $module::check,
        },)*];
    };
}

mod bridge;
mod contract;
pub mod documentation;
mod loopback;
mod security;
mod wire;

use crate::model::facts::ViewFacts;
use crate::model::finding::Finding;
use crate::model::{App, Server};
use crate::policy::hosts::{Directory, Host};

/// ID of the one rule that cannot be disabled, downgraded or suppressed.
pub const INCOMPLETE_RULE_ID: &str = "analysis-incomplete";

pub struct Rule {
    pub id: &'static str,
    pub documentation_source: &'static str,
    check: fn(&RuleContext, &mut FindingCollector),
}

pub fn iter_rules() -> impl Iterator<Item = &'static Rule> {
    [wire::RULES, contract::RULES, bridge::RULES, security::RULES]
        .into_iter()
        .flatten()
}

pub fn find_rule(id: &str) -> Option<&'static Rule> {
    iter_rules().find(|rule| rule.id == id)
}

/// Runs every rule on one server.
pub fn run_rules(context: &RuleContext) -> Vec<Finding> {
    let mut collector = FindingCollector {
        rule_id: "",
        findings: Vec::new(),
    };
    for rule in iter_rules() {
        collector.rule_id = rule.id;
        (rule.check)(context, &mut collector);
    }
    collector.findings
}

/// The read-only input of a rule.
pub struct RuleContext<'a> {
    pub server: &'a Server,
    /// If empty, the specification's default policy applies.
    pub hosts: &'a [Host],
    pub directories: &'a [Directory],
    pub strict: bool,
    pub allow_lists: &'a [crate::policy::AllowList],
}

impl<'a> RuleContext<'a> {
    /// Every app, with its index.
    pub fn apps(&self) -> impl Iterator<Item = (usize, &'a App)> + use<'a> {
        self.server.apps.iter().enumerate()
    }

    /// The apps whose view was analyzed, each with its index and facts.
    pub fn views(&self) -> impl Iterator<Item = (usize, &'a App, &'a ViewFacts)> + use<'a> {
        self.apps()
            .filter_map(|(index, app)| Some((index, app, app.facts.as_ref()?)))
    }
}

pub struct FindingCollector {
    rule_id: &'static str,
    findings: Vec<Finding>,
}

impl FindingCollector {
    pub fn report_for_server(&mut self, finding: Finding) {
        self.findings.push(Finding {
            rule: self.rule_id,
            ..finding
        });
    }

    pub fn report_for_app(&mut self, app_index: usize, finding: Finding) {
        self.report_for_server(Finding {
            app_index: Some(app_index),
            ..finding
        });
    }
}
