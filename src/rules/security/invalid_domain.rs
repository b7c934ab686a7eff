use super::create_entry_finding;
use super::redirect_domains::check_redirect_domains;
use crate::model::finding::Severity;
use crate::policy::hosts::{Host, HostFeature, cite_hosts};
use crate::policy::{
    DeclaredPolicy, DomainEntry, DomainList, HostnamePattern, PortPattern, SourceExpression,
    SourceExpressionError, is_network_scheme,
};
use crate::rules::{FindingCollector, RuleContext};

const FORMAT_HELP: &str =
    "Use the format `https://hostname`, with an optional `*.`, `:port` and `/path/`.";

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    for (index, app) in context.apps() {
        for finding in check_redirect_domains(&app.metadata) {
            findings.report_for_app(index, finding);
        }
        for entry in DeclaredPolicy::from_metadata(&app.metadata)
            .iter_entries()
            .filter(|entry| entry.find_csp_metacharacter().is_none())
        {
            if let Some((description, help)) =
                check_syntax(&entry).or_else(|| check_dropped_by_hosts(&entry, context.hosts))
            {
                findings.report_for_app(
                    index,
                    create_entry_finding(&entry, Severity::Warning, &description, help),
                );
            }
        }
    }
}

fn check_syntax(entry: &DomainEntry) -> Option<(String, String)> {
    let describe_invalid = |cause: &str, help: &str| {
        Some((
            format!("is invalid and has no effect: {cause}."),
            help.to_owned(),
        ))
    };
    if !entry.text.is_ascii() {
        return describe_invalid(
            "it is not ASCII, so browsers ignore the whole list",
            "Write the hostname in Punycode (`xn--…`), and percent-encode the path.",
        );
    }
    let expression = match SourceExpression::parse(entry.text) {
        Ok(expression) => expression,
        Err(SourceExpressionError::Unknown) => return None,
        Err(SourceExpressionError::Scheme) => {
            return describe_invalid("its scheme is malformed", FORMAT_HELP);
        }
        Err(SourceExpressionError::Port | SourceExpressionError::Hostname)
            if entry.text.contains('[') =>
        {
            return describe_invalid("CSP does not support IPv6 addresses", "Use a hostname.");
        }
        Err(SourceExpressionError::Port) => {
            return describe_invalid("the text after `:` is not a port number", FORMAT_HELP);
        }
        Err(SourceExpressionError::Hostname) => {
            return describe_invalid(
                "a hostname may contain only letters, digits, `-` and dots, and `*` only as its first label",
                FORMAT_HELP,
            );
        }
    };
    match (expression.scheme.as_deref(), &expression.hostname) {
        (Some("blob" | "data"), HostnamePattern::Any) => Some((
            "is a scheme, not an origin. Several hosts drop it and block the loads that rely on it.".to_owned(),
            "Remove it. Images and media may use `data:` already; serve other files from an origin.".to_owned(),
        )),
        (Some("ws" | "wss"), _) if entry.list != DomainList::Connect => describe_invalid("this scheme applies only to WebSockets", "Move it to `connectDomains`."),
        (Some(scheme), _) if !is_network_scheme(scheme) => describe_invalid("a view cannot load from this scheme", FORMAT_HELP),
        (None, HostnamePattern::Exact(name)) if matches!(&**name, "self" | "none" | "blob" | "data" | "https") || name.starts_with("unsafe-") && !name.contains('.') => {
            describe_invalid("it is parsed as a hostname, not as a keyword or scheme", "Remove it. The lists accept only origins.")
        }
        _ if matches!(expression.port, PortPattern::Number(65536..)) => describe_invalid("the port is greater than 65535", FORMAT_HELP),
        _ if expression.path.contains('*') => {
            describe_invalid("`*` in a path is a literal character, not a wildcard", "End the path in `/` to match it as a prefix.")
        }
        _ => None,
    }
}

fn check_dropped_by_hosts(entry: &DomainEntry, hosts: &[Host]) -> Option<(String, String)> {
    if SourceExpression::parse(entry.text)
        .is_ok_and(|it| it.scheme.is_none() && it.hostname != HostnamePattern::Any)
        && let Some(host_names) = cite_hosts(hosts, |it| {
            it.find_feature_denial(HostFeature::BareHostnames)
        })
    {
        return Some((
            format!("has no scheme, so it has no effect in {host_names}."),
            "Start it with `https://`.".to_owned(),
        ));
    }
    let host_names = cite_hosts(hosts, |profile| profile.find_entry_removal(entry.text))?;
    Some((
        format!("is dropped by {host_names}, so it has no effect there."),
        "List the exact origins instead.".to_owned(),
    ))
}
