use super::{apply_mitigation, format_url, get_reachability_suffix};
use crate::model::facts::LoadKind;
use crate::model::finding::{Finding, MissingGrant, RootCause, Severity};
use crate::model::{App, Metadata};
use crate::policy::hosts::Host;
use crate::policy::{
    AccessSummary, CspVerdict, DeclaredPolicy, DomainEntry, DomainList, HostnamePattern,
    LoadVerdict, MatchResult, OPENAI_CSP, RemoteUrl, ResolvedUrl, SourceExpression, SourceLists,
};
use crate::rules::{FindingCollector, RuleContext};
use crate::source::{HOLE, Location};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        let declared = DeclaredPolicy::from_metadata(&app.metadata);
        let entries: Vec<_> = declared.iter_entries().collect();
        let policy = ParsedPolicy {
            sources: SourceLists::new(&entries, false),
            declared,
            entries,
        };
        let access = AccessSummary::from_app(app, context.hosts);
        for load_verdict in access
            .loads
            .iter()
            .filter(|load_verdict| load_verdict.verdict == CspVerdict::Blocked)
        {
            let finding = match (
                &load_verdict.resolved_url,
                load_verdict.kind.governing_list(),
            ) {
                (_, None) => Some(create_object_finding(load_verdict)),
                (ResolvedUrl::Remote(url), Some(list)) if is_added_by_framework(url, list, app) => {
                    None
                }
                (ResolvedUrl::Remote(url), Some(list)) => {
                    policy.create_blocked_load_finding(load_verdict, url, list)
                }
                (ResolvedUrl::Sandbox, _) => check_relative_url(load_verdict, app),
                // No entry can allow `blob:` or `data:`; `blocked-by-host` reports those.
                _ => None,
            };
            if let Some(finding) = finding {
                findings.report_for_app(index, apply_mitigation(finding, load_verdict.load));
            }
        }
    }
}

fn is_added_by_framework(url: &RemoteUrl, list: DomainList, app: &App) -> bool {
    (app.added_domains.iter().filter(|it| it.list == list.key()))
        .filter_map(|it| SourceExpression::parse(&it.domain).ok())
        .any(|expression| expression.match_url(url) != MatchResult::No)
}

struct ParsedPolicy<'a> {
    declared: DeclaredPolicy<'a>,
    entries: Vec<DomainEntry<'a>>,
    sources: SourceLists,
}

impl ParsedPolicy<'_> {
    fn create_blocked_load_finding(
        &self,
        load_verdict: &LoadVerdict,
        url: &RemoteUrl,
        list: DomainList,
    ) -> Option<Finding> {
        let csp = self.declared.get_effective_csp(load_verdict.host);
        let (parent_path, key, keys) = match list
            .openai_key()
            .filter(|_| std::ptr::eq(csp, &self.declared.openai_csp))
        {
            Some(key) => ("_meta[\"openai/widgetCSP\"]", key, vec![OPENAI_CSP, key]),
            None => ("_meta.ui.csp", list.key(), vec!["ui", "csp", list.key()]),
        };
        let (origin, load) = (load_verdict.origin.as_ref()?, load_verdict.load);
        let action = match load_verdict.kind {
            LoadKind::Connect => "The view sends a request to".to_owned(),
            LoadKind::Socket => "The view opens a WebSocket to".to_owned(),
            LoadKind::Base => "The view sets its base URL to".to_owned(),
            kind if kind != load.kind => "This style sheet loads its fonts from".to_owned(),
            kind => format!("The view loads {} from", kind.description()),
        };
        let host_name = load_verdict.host.map_or("the host", Host::name);
        let message = format!(
            "{action} `{origin}`, which is not allowed by `{key}`, so {host_name} blocks it.{}",
            get_reachability_suffix(load.possibly_unreachable)
        );
        let entry = url.to_minimal_entry(list)?;
        let help = format!("Add `\"{entry}\"` to `{parent_path}.{key}` on the resource.");
        // One edit of a policy that several apps share allows the load in all of them.
        let root_cause = match csp.location {
            Some(location) => RootCause::in_server(format!("{:?} {help}", location.sort_key())),
            None => RootCause::in_app(&help),
        };
        let mut finding = Finding::new(get_severity(load_verdict), &load.location, message, help)
            .with_root_cause(root_cause)
            .with_subject(format!("{} {origin}", list.key()));
        // `--unsafe-fixes` must not widen the policy for a load that the view does not need.
        finding.missing_grant = load.mitigation.is_none().then_some(MissingGrant {
            keys,
            entry: Some(entry),
        });
        let policy_location = csp
            .get_list(list)
            .location
            .or(csp.location)
            .map(|location| (location, "the policy that should allow it".to_owned()));
        let related = self.find_near_miss(url, list).or(policy_location);
        Some(
            related
                .into_iter()
                .fold(finding, |finding, (location, message)| {
                    finding.with_related(location, message)
                }),
        )
    }

    /// Finds an entry that was probably intended to allow `url`, and the reason that it does not.
    fn find_near_miss(&self, url: &RemoteUrl, list: DomainList) -> Option<(&Location, String)> {
        let lists = [list].into_iter().chain(DomainList::ALL);
        lists
            .flat_map(|list| self.sources.get_expressions(list))
            .find_map(|(index, expression)| {
                let entry = &self.entries[*index];
                let reason = if entry.list == list {
                    explain_mismatch(expression, url)?.to_owned()
                } else {
                    (expression.hostname.name().is_some()
                        && expression.match_url(url) == MatchResult::Yes)
                        .then(|| {
                            format!(
                                "it is in `{}`, which does not apply to this load",
                                entry.key
                            )
                        })?
                };
                Some((entry.location, reason))
            })
    }
}

fn explain_mismatch(expression: &SourceExpression, url: &RemoteUrl) -> Option<&'static str> {
    Some(
        if expression.hostname.match_hostname(&url.hostname) == MatchResult::No {
            let apex_wildcard = HostnamePattern::Subdomains(url.hostname.known_prefix().to_owned());
            (expression.hostname == apex_wildcard)
                .then_some("a wildcard matches subdomains, not the domain itself")?
        } else if expression.match_url(url) != MatchResult::No {
            "the host ignores this entry"
        } else if expression.match_path(&url.path) == MatchResult::No {
            "the path differs; only a path that ends in `/` matches as a prefix"
        } else if expression.scheme.as_deref().unwrap_or("https") != url.scheme {
            "the scheme differs"
        } else {
            "the port differs"
        },
    )
}

fn check_relative_url(load_verdict: &LoadVerdict, app: &App) -> Option<Finding> {
    let load = load_verdict.load;
    // Probably a library's default base directory, which its caller overrides with a URL.
    if load.possibly_unreachable && load.url.contains(HOLE) {
        return None;
    }
    // Without a registration, it is unknown whether the server transforms the view before serving it.
    let is_registered = !matches!(app.metadata, Metadata::Unknown);
    let (severity, consequence, help) = match (load.is_local_file, is_registered) {
        (true, false) => return None,
        (true, true) => (
            Severity::Note,
            "The file loads only if it is inlined first.",
            "Make sure that the build or the server inlines it.",
        ),
        (false, _) => (
            if is_registered {
                get_severity(load_verdict)
            } else {
                Severity::Warning
            },
            "The sandbox does not serve this path.",
            match load_verdict.kind.governing_list() {
                Some(DomainList::Connect) => {
                    "Call a tool instead, or use an absolute URL and add its origin to `connectDomains`."
                }
                _ => {
                    "Inline the file, or use an absolute URL and declare its origin in `_meta.ui.csp`."
                }
            },
        ),
    };
    let url = format_url(&load.url);
    let message = format!(
        "`{url}` is a relative URL, so it resolves against the host's sandbox instead of your server. {consequence}{}",
        get_reachability_suffix(load.possibly_unreachable)
    );
    Some(
        Finding::new(severity, &load.location, message, help)
            .with_root_cause(RootCause::in_app(help).with_label(&url))
            .with_subject(url),
    )
}

fn create_object_finding(load_verdict: &LoadVerdict) -> Finding {
    let url = format_url(&load_verdict.load.url);
    let message = format!(
        "The view loads `{url}` in an `<object>` or `<embed>` element, which hosts always block."
    );
    let help = "Use `<img>`, `<video>` or `<iframe>`, and declare its origin.";
    Finding::new(
        get_severity(load_verdict),
        &load_verdict.load.location,
        message,
        help,
    )
    .with_subject(url)
}

fn get_severity(load_verdict: &LoadVerdict) -> Severity {
    if load_verdict.load.possibly_unreachable {
        Severity::Warning
    } else {
        Severity::Error
    }
}
