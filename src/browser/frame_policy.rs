//! The Content Security Policy, permissions and sandbox flags that a host gives a view's frame.

use crate::model::Metadata;
use crate::model::facts::Permission;
use crate::policy::hosts::{Host, HostFeature};
use crate::policy::{DeclaredPolicy, DomainList};

/// Every known host sets these. None is known to allow pop-ups, dialogs or top navigation.
const SANDBOX_FLAGS: &str = "allow-scripts allow-same-origin allow-forms";

pub struct FramePolicy {
    pub csp: String,
    /// The frame's `allow` attribute.
    pub allow: String,
    /// The frame's `sandbox` attribute.
    pub sandbox: String,
    /// The entries of `resourceDomains` that the host keeps.
    pub resource_domains: Vec<String>,
}

impl FramePolicy {
    /// Uses the specification's policy if `host` is `None`. Entries are inserted unchecked, as its
    /// sample code does. What is unknown about `metadata` or `host` is allowed.
    pub fn new(metadata: &Metadata, host: Option<Host>) -> Self {
        let declared = DeclaredPolicy::from_metadata(metadata);
        let profile = host.map(Host::profile);
        let is_denied = |feature| profile.map(|it| it.find_feature_denial(feature).is_some());
        let keep_if_allowed = |feature, source| match is_denied(feature) {
            Some(false) => source,
            _ => "",
        };
        let csp = declared.get_effective_csp(host);
        let format_list = |list, feature: Option<HostFeature>, default: &str| {
            let mut entries = list_entries(&declared, list, host);
            if !csp.get_list(list).is_complete {
                entries.push("https: wss:".to_owned());
            }
            match entries.is_empty() || feature.and_then(is_denied) == Some(true) {
                true => default.to_owned(),
                false => entries.join(" "),
            }
        };
        let resources = format_list(DomainList::Resource, None, "");
        let connections = match format_list(DomainList::Connect, None, "") {
            list if list.is_empty() && csp.location.is_none() => "'none'".to_owned(),
            list => format!("'self' {list}"),
        };
        let directives = [
            "default-src 'none'".to_owned(),
            format!(
                "script-src 'self' 'unsafe-inline' {} {} {resources}",
                keep_if_allowed(HostFeature::Eval, "'unsafe-eval'"),
                keep_if_allowed(HostFeature::WebAssembly, "'wasm-unsafe-eval'"),
            ),
            format!("style-src 'self' 'unsafe-inline' {resources}"),
            format!(
                "img-src 'self' data: {} {resources}",
                keep_if_allowed(HostFeature::BlobImages, "blob:")
            ),
            format!("media-src 'self' data: {resources}"),
            format!(
                "font-src 'self' {} {resources}",
                keep_if_allowed(HostFeature::DataFonts, "data:")
            ),
            format!("connect-src {connections}"),
            format!(
                "frame-src {}",
                format_list(DomainList::Frame, Some(HostFeature::Frames), "'none'")
            ),
            "object-src 'none'".to_owned(),
            format!(
                "base-uri {}",
                format_list(DomainList::BaseUri, Some(HostFeature::BaseUri), "'self'")
            ),
            keep_if_allowed(HostFeature::BlobWorkers, "worker-src 'self' blob:").to_owned(),
        ];
        let granted_features = (declared.permissions.items.iter())
            .map(|requested| requested.permission)
            .filter(|&it| {
                profile.is_none_or(|profile| profile.find_permission_denial(it).is_none())
            })
            .map(|permission| match permission {
                Permission::ClipboardWrite => "clipboard-write *".to_owned(),
                _ => format!("{} *", permission.key()),
            });
        Self {
            // A header value has no control characters.
            csp: directives.join("; ").replace(char::is_control, " "),
            allow: granted_features.collect::<Vec<_>>().join("; "),
            sandbox: format!(
                "{SANDBOX_FLAGS} {}",
                keep_if_allowed(HostFeature::Downloads, "allow-downloads")
            ),
            resource_domains: list_entries(&declared, DomainList::Resource, host),
        }
    }
}

/// Returns the entries of `list` as `host` inserts them into its policy.
fn list_entries(declared: &DeclaredPolicy, list: DomainList, host: Option<Host>) -> Vec<String> {
    let profile = host.map(Host::profile);
    let entries = declared.get_effective_csp(host).get_list(list).items.iter();
    entries
        .map(|entry| entry.text)
        .filter(|text| profile.is_none_or(|it| it.find_entry_removal(text).is_none()))
        .map(|text| {
            let host_start = text.find("://").map_or(0, |index| index + "://".len());
            let path_start = text[host_start..].find('/');
            match path_start.filter(|_| profile.is_some_and(|it| it.strips_paths())) {
                Some(index) => text[..host_start + index].to_owned(),
                None => text.to_owned(),
            }
        })
        .collect()
}
