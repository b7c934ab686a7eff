//! Downloads a view's declared scripts and style sheets for `--fetch-scripts`.

use std::collections::HashMap;

use ureq::http::{HeaderMap, Method};
use url::Url;

use super::pages::VIEW_ORIGIN;
use crate::client::deadline::Deadline;
use crate::client::http::address::AddressScope;
use crate::client::http::client::{HttpClient, read_body};
use crate::policy::{MatchResult, ResolvedUrl, SourceExpression};
use crate::source::limits::Limits;

const MAX_DOWNLOAD_COUNT: usize = 200;

/// The downloads of one view.
pub struct RemoteScripts {
    client: HttpClient,
    limits: Limits,
    /// By URL. `None` if the download failed.
    bodies: HashMap<String, Option<Vec<u8>>>,
}

impl RemoteScripts {
    pub fn new(limits: Limits) -> Self {
        Self {
            client: HttpClient::with_address_scope(AddressScope::Public),
            limits,
            bodies: HashMap::new(),
        }
    }

    /// Returns the body of `url`, if it is a public HTTPS URL that `resource_domains` allows.
    pub fn fetch_declared(&mut self, url: &str, resource_domains: &[String]) -> Option<&[u8]> {
        // The browser's own check is not enough: a view can load through its same-origin proxy.
        if url.starts_with(VIEW_ORIGIN) || !is_declared(url, resource_domains) {
            return None;
        }
        if !self.bodies.contains_key(url) && self.bodies.len() < MAX_DOWNLOAD_COUNT {
            let body = self.download_file(url);
            self.bodies.insert(url.to_owned(), body);
        }
        self.bodies.get(url)?.as_deref()
    }

    fn download_file(&self, url: &str) -> Option<Vec<u8>> {
        let url = Url::parse(url).ok().filter(|url| url.scheme() == "https")?;
        // Behind a proxy, the client's resolver does not see the address.
        let literal_scope = AddressScope::from_literal_host(&url);
        AddressScope::Public.check_referral(literal_scope).ok()?;
        let deadline = Deadline::for_request(self.limits.request_timeout);
        let response =
            (self.client).send_request(&Method::GET, &url, &HeaderMap::new(), &[], deadline);
        let response = response.ok().filter(|it| it.status().is_success())?;
        let used_bytes: usize = self.bodies.values().flatten().map(Vec::len).sum();
        let max_bytes = self.limits.max_view_bytes.saturating_sub(used_bytes as u64);
        read_body(response.into_body(), max_bytes, deadline).ok()
    }
}

fn is_declared(url: &str, resource_domains: &[String]) -> bool {
    let resolved_url = ResolvedUrl::resolve(url, None);
    resolved_url.as_remote().is_some_and(|url| {
        (resource_domains.iter())
            .filter_map(|entry| SourceExpression::parse(entry).ok())
            .any(|expression| expression.match_url(url) == MatchResult::Yes)
    })
}
