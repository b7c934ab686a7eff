use crate::model::finding::{Finding, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let server = context.server;
    let cache_settings = server.wire.iter().flat_map(|wire| &wire.cache_policies);
    for caching in cache_settings.filter(|caching| caching.scope.as_str() == Some("public")) {
        let facts = server.apps[caching.app_index].facts.as_ref();
        let secret = facts.and_then(|facts| facts.secrets.first());
        let reason = match secret {
            Some(secret) => format!("contains a credential ({})", secret.kind),
            None if caching.differs_by_caller => "differs by caller".to_owned(),
            None => continue,
        };
        let mut finding = Finding::new(
            Severity::Error,
            &caching.scope.location,
            format!(
                "`cacheScope` is `public` but the view {reason}, so a shared cache may serve it to other users."
            ),
            "Set `cacheScope` to `private`. Preferably, serve a static view and send per-user data in tool results.",
        );
        if let Some(secret) = secret {
            finding = finding.with_related(&secret.location, "the credential");
        }
        findings.report_for_app(caching.app_index, finding.with_subject("cacheScope"));
    }
}
