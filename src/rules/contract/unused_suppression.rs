use crate::rules::{FindingCollector, RuleContext};

/// A no-op: this rule needs the findings of all other rules, so the engine reports it when it applies
/// suppressions.
pub fn check(_: &RuleContext, _: &mut FindingCollector) {}
