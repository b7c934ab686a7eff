//! The directories' requirements for views, their policies and the server's endpoint.

use url::Url;

use super::{Requirement, UNDETERMINED, Violation};
use crate::model::bridge::SandboxFeature;
use crate::model::facts::{LoadKind, ViewFacts};
use crate::model::wire::Transport;
use crate::model::{App, JsonValue, Metadata, Server};
use crate::policy::hosts::Directory;
use crate::policy::{Breadth, DeclaredPolicy, DomainEntry, DomainList, OPENAI_CSP, format_holes};
use crate::rules::contract::invalid_app_domain::has_claude_domain_format;
use crate::rules::loopback::is_loopback_url;

const MAX_INLINE_HEIGHT: f64 = 500.0;
const OPENAI_DOMAIN: &str = "openai/widgetDomain";
/// Hostnames that serve a payment provider's embedded checkout.
const CHECKOUT_HOSTNAMES: [&str; 6] = [
    "js.stripe.com",
    "buy.stripe.com",
    "www.paypal.com",
    "js.braintreegateway.com",
    "web.squarecdn.com",
    "cdn.paddle.com",
];

static DECLARED_CSP: Requirement = Requirement::new_blocking(
    "csp",
    "requires one, even if its lists are empty",
    "Add the policy that `mcp-app-lint suggest` prints to the resource's `_meta.ui`. The minimal policy is:\ncsp: { connectDomains: [], resourceDomains: [] }",
);
static OWN_DOMAINS: Requirement = Requirement::new_blocking(
    "broad-domain",
    "requires a policy that lists only the domains that you need and control",
    "List the exact origins that `mcp-app-lint suggest` prints.",
);
static FRAME_REASON: Requirement = Requirement::new_advisory(
    "frames",
    "requires a written reason for each frame domain",
    "Give the reason in the submission form, or remove the frame.",
);
static NO_FRAMES: Requirement = Requirement::new_blocking(
    "frames",
    "lists apps for a host that ignores `frameDomains`",
    "Show the content in the view itself, or open it with `ui/open-link`, and remove the entry.",
);
static APP_DOMAIN: Requirement = Requirement::new_blocking(
    "domain",
    "requires an HTTPS origin that is unique to the app",
    "Set `openai/widgetDomain` in the resource's `_meta` to an origin that you control, such as `https://orders.example.com`.",
);
static CLAUDE_DOMAIN: Requirement = Requirement::new_blocking(
    "domain",
    "accepts only no value, or a subdomain of `claudemcpcontent.com`",
    "Remove `ui.domain`. Put ChatGPT's origin in `openai/widgetDomain`.",
);
static NO_CHECKOUT: Requirement = Requirement::new_blocking(
    "checkout",
    "refuses an embedded third-party checkout",
    "Open the checkout on your own site with `ui/open-link`.",
);
static HOST_LINKS: Requirement = Requirement::new_blocking(
    "links",
    "requires that links go through the host",
    "Cancel the click and call `app.openLink({ url })`.",
);
static INLINE_HEIGHT: Requirement = Requirement::new_advisory(
    "height",
    "expects an inline view of at most 500 px",
    "Report a smaller height, and request `fullscreen` for more space.",
);
static COLOR_SCHEME: Requirement = Requirement::new_advisory(
    "color-scheme",
    "expects one, and a transparent background",
    "Add this to the page's head:\n<meta name=\"color-scheme\" content=\"light dark\">",
);
static HTTPS_ENDPOINT: Requirement = Requirement::new_blocking(
    "endpoint",
    "requires an HTTPS endpoint",
    "Serve it over HTTPS, and audit that URL.",
);
static STREAMABLE_HTTP: Requirement = Requirement::new_advisory(
    "transport",
    "prefers Streamable HTTP",
    "Serve it over Streamable HTTP.",
);

/// A loopback URL and stdio are development setups, which say nothing about the submitted endpoint.
pub fn check_endpoint(server: &Server, directory: Directory) -> Option<Violation<'_>> {
    let wire = server.wire.as_ref()?;
    let first_app = server.apps.first().map(|app| &app.location);
    let location = wire
        .handshake
        .as_ref()
        .map(|it| &it.location)
        .or(first_app)?;
    let url = wire.url.as_deref().unwrap_or_default();
    if url.starts_with("http://") && !is_loopback_url(url) {
        return Some(HTTPS_ENDPOINT.create_violation(location, "The server's URL is plain HTTP"));
    }
    (directory == Directory::Claude && wire.transport == Some(Transport::Sse))
        .then(|| STREAMABLE_HTTP.create_violation(location, "The server uses HTTP+SSE"))
}

pub fn check_app(app: &App, directory: Directory) -> Vec<Violation<'_>> {
    let declared = DeclaredPolicy::from_metadata(&app.metadata);
    let entries = declared.iter_entries();
    let mut violations: Vec<_> = entries
        .filter_map(|it| check_entry(it, directory))
        .collect();
    match directory {
        Directory::Chatgpt => {
            violations.extend(check_required_metadata(app));
            violations.extend(app.facts.iter().flat_map(find_checkouts));
        }
        Directory::Claude => {
            let is_invalid = |domain| !has_claude_domain_format(domain);
            let domain = declared
                .domain
                .filter(|it| it.as_str().is_some_and(is_invalid));
            violations.extend(domain.map(|it| {
                CLAUDE_DOMAIN.create_violation(&it.location, "`ui.domain` is an origin of your own")
            }));
            violations.extend(
                app.facts
                    .iter()
                    .flat_map(|facts| check_claude_view(app, facts)),
            );
        }
    }
    violations
}

fn check_entry(entry: DomainEntry<'_>, directory: Directory) -> Option<Violation<'_>> {
    let (requirement, predicate) = match (entry.list, directory) {
        _ if entry.classify_breadth() == Breadth::Unbounded => {
            (&OWN_DOMAINS, "matches domains that anyone can register")
        }
        (DomainList::Frame, Directory::Chatgpt) => (&FRAME_REASON, "allows a frame"),
        (DomainList::Frame, Directory::Claude) => (&NO_FRAMES, "allows a frame"),
        _ => return None,
    };
    let text = format_holes(entry.text);
    let description = format!("`{text}` in `{}` {predicate}", entry.key);
    Some(Violation {
        label: Some(text),
        ..requirement.create_violation(entry.location, description)
    })
}

fn check_required_metadata(app: &App) -> Vec<Violation<'_>> {
    let meta = match &app.metadata {
        Metadata::Known(meta) => Some(meta),
        Metadata::Absent => None,
        Metadata::Unknown => {
            return vec![
                UNDETERMINED.create_violation(&app.location, "The view's metadata is not known"),
            ];
        }
    };
    let location = meta.map_or(&app.location, |meta| &meta.location);
    let lacks_all =
        |paths: [&[&str]; 2]| meta.is_none_or(|meta| paths.iter().all(|it| meta.is_unset(it)));
    let mut violations = Vec::new();
    // A framework that adds domains also adds the policy and the origin.
    if app.added_domains.is_empty() {
        if lacks_all([&["ui", "csp"], &[OPENAI_CSP]]) {
            violations.push(DECLARED_CSP.create_violation(location, "The view declares no CSP"));
        }
        if lacks_all([&["ui", "domain"], &[OPENAI_DOMAIN]]) {
            violations.push(APP_DOMAIN.create_violation(location, "The view declares no domain"));
        }
    }
    let domain = meta.and_then(|meta| meta.get(OPENAI_DOMAIN).or(meta.get_path(&["ui", "domain"])));
    if let Some(json) = domain
        && let Some(text) = json.as_str()
        && !Url::parse(text).is_ok_and(|url| {
            url.scheme() == "https"
                && !matches!(
                    url.host_str(),
                    Some("chatgpt.com" | "web-sandbox.oaiusercontent.com")
                )
        })
    {
        violations.push(
            APP_DOMAIN.create_violation(&json.location, format!("The view's domain is `{text}`")),
        );
    }
    violations
}

fn find_checkouts(facts: &ViewFacts) -> impl Iterator<Item = Violation<'_>> {
    facts.loads.iter().filter_map(|load| {
        let url = Url::parse(&load.url).ok()?;
        let hostname = url.host_str()?;
        (matches!(load.kind, LoadKind::Frame | LoadKind::Script)
            && !load.possibly_unreachable
            && (hostname.starts_with("checkout.") || CHECKOUT_HOSTNAMES.contains(&hostname)))
        .then(|| {
            NO_CHECKOUT.create_violation(&load.location, format!("The view embeds `{hostname}`"))
        })
    })
}

fn check_claude_view<'a>(app: &'a App, facts: &'a ViewFacts) -> Vec<Violation<'a>> {
    let bridge = &facts.bridge;
    let links = bridge.sandbox_uses.iter().filter(|usage| {
        matches!(
            usage.feature,
            SandboxFeature::NewWindow | SandboxFeature::TopNavigation
        ) && !bridge.has_replacement(usage)
    });
    let mut violations: Vec<_> = links
        .map(|it| HOST_LINKS.create_violation(&it.location, format!("The view uses `{}`", it.api)))
        .collect();
    for call in bridge.iter_calls("ui/notifications/size-changed") {
        if let Some(json) = call.params.as_ref().and_then(|params| params.get("height"))
            && let JsonValue::Number(height) = json.value
            && height > MAX_INLINE_HEIGHT
        {
            let description = format!("The view reports a height of {height} px");
            violations.push(INLINE_HEIGHT.create_violation(&call.location, description));
        }
    }
    // A framework generates the page around a component.
    let is_page = app.added_domains.is_empty() && facts.errors.is_empty();
    if is_page && !bridge.declares_color_scheme {
        violations.push(
            COLOR_SCHEME
                .create_violation(&app.location, "The page has no `color-scheme` meta element"),
        );
    }
    violations
}
